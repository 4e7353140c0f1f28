//! The data that boids and predators have in common.

use ecs_core::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};

use crate::canvas::Rgb;

/// A place in the [`Arena`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position(pub Vec2);

/// Units a second.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Velocity(pub Vec2);

/// The acceleration that a creature has decided on in this frame.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steering(pub Vec2);

/// How a creature is drawn.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Colour(pub Rgb);

/// Marks the prey.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Boid;

/// The field of play. Whoever leaves it on one side comes back on the other.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arena {
    /// Its width and height.
    pub size: Vec2,
}
