//! An engine that moves and draws things. It knows neither its game nor any mod.

use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use serde::{Deserialize, Serialize};

/// Where an entity is, along one axis.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position(pub i32);

/// How far it goes in one fixed step.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speed(pub i32);

/// What the camera follows.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Focus;

/// The host's window.
#[derive(Debug, Default)]
pub struct Window {
    /// The position in its middle.
    pub centre: i32,
}

/// Moves each entity that nothing has taken over.
#[system(for_each, group = FixedStep, filter = FilterWriteGroup)]
pub fn walk(position: &mut Position, speed: &Speed) {
    position.0 += speed.0;
}

/// Keeps the window on the entity in focus.
#[system(group = Presentation)]
pub fn follow(focus: Single<&Position, With<Focus>>, mut window: Host<Window>) {
    window.centre = focus.0;
}

/// Adds the engine's systems.
pub fn install(_: &mut World, schedule: &mut Schedule) {
    schedule.add((walk, follow));
}

/// The names of its types in a save.
pub fn save_types() -> SaveTypes {
    SaveTypes::new().component::<Position>("position").component::<Speed>("speed").component::<Focus>("focus")
}
