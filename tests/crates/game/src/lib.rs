//! A game in which some enemies fly. It knows the engine, and no mod.

use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use serde::{Deserialize, Serialize};
use test_engine::{Position, Speed};

/// Takes an entity's movement over from the engine.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize)]
#[write_group(Position)]
pub struct Flying {
    /// What it multiplies the speed by.
    pub boost: i32,
}

/// Whether the pause menu is open.
#[derive(Resource, Clone, Debug, Serialize, Deserialize)]
pub struct Paused(pub bool);

/// The condition of the game's systems.
pub fn playing(paused: Res<Paused>) -> bool {
    !paused.0
}

/// Moves each entity that flies.
#[system(for_each, group = FixedStep, filter = FilterWriteGroup, run_if = playing, body = fly_one)]
pub fn fly(position: &mut Position, speed: &Speed, flying: &Flying) {
    assert!(flying.boost > 0, "wings cannot go backwards");
    position.0 += speed.0 * flying.boost;
}

/// Sets the engine and the game up.
pub fn install(world: &mut World, schedule: &mut Schedule) {
    test_engine::install(world, schedule);
    world.insert_resource(Paused(false));
    schedule.add(fly);
}

/// The names of its types, and of the engine's, in a save.
pub fn save_types() -> SaveTypes {
    test_engine::save_types().component::<Flying>("flying").resource::<Paused>("paused")
}

#[cfg(test)]
mod tests;
