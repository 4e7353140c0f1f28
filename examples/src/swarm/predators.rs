//! Predators chase boids, scare them and eat them.

use ecs_core::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::motion::cruise;
use super::{Grid, Panicked, Position, Steering, Velocity};

/// How many predators can be steered through [`Input`].
pub const PLAYERS: usize = 2;

pub(super) const SPEED: f32 = 80.0;
const AGILITY: f32 = 2.5;
const OBEDIENCE: f32 = 10.0;
const SIGHT: f32 = 48.0;
const MENACE: f32 = 20.0;
const BITE: f32 = 4.0;

/// Marks a hunter.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predator {
    /// The player who may steer it.
    pub player: Option<usize>,
}

/// What the players ask for. Set it before a frame.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// The point in the arena to which each player leads a predator. With `None` it hunts by itself.
    pub targets: [Option<Vec2>; PLAYERS],
}

#[system(for_each)]
pub(super) fn hunt(
    steering: &mut Steering,
    position: &Position,
    velocity: &Velocity,
    predator: &Predator,
    input: Res<Input>,
    grid: Res<Grid>,
) {
    steering.0 = if let Some(target) = predator.player.and_then(|player| *input.targets.get(player)?) {
        // It slows down as it arrives. At full speed it would circle the target for ever.
        (((target - position.0) * AGILITY).clamp_length_max(SPEED) - velocity.0) * OBEDIENCE
    } else {
        let chase = |prey: Vec2| ((prey - position.0).normalize_or_zero() * SPEED - velocity.0) * AGILITY;
        grid.nearest(position.0, SIGHT).map_or(Vec2::ZERO, |boid| chase(boid.position)) + cruise(velocity.0, SPEED)
    };
}

#[system(for_each, filter = With<Predator>)]
pub(super) fn scare(position: &Position, grid: Res<Grid>, calm: Query<(), Without<Panicked>>, mut commands: Commands) {
    for boid in grid.within(position.0, MENACE).filter(|boid| calm.contains(boid.entity)) {
        commands.insert(boid.entity, Panicked::by(position.0));
    }
}

/// Two predators may catch the same boid. The second command then does nothing.
#[system(for_each, filter = With<Predator>)]
pub(super) fn eat(position: &Position, grid: Res<Grid>, mut commands: Commands) {
    if let Some(boid) = grid.nearest(position.0, BITE) {
        commands.despawn(boid.entity);
    }
}
