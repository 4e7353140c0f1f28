//! Saves, loads and replays the game.

use std::path::Path;

use ecs_core::app::App;
use ecs_core::prelude::*;
use ecs_core::recording::{Inputs, Replay};
use ecs_core::save::SaveTypes;
use ecs_core::{Error, Result};

use super::{Arena, Boid, Census, Colour, Input, MAX_BOIDS, Panicked, Position, Predator, Steering, Velocity};

/// The arena of the largest swarm is about half as wide.
const LONGEST_SIDE: f32 = 40_000.0;

fn types() -> SaveTypes {
    SaveTypes::new()
        .component::<Position>("position")
        .component::<Velocity>("velocity")
        .component::<Steering>("steering")
        .component::<Colour>("colour")
        .component::<Boid>("boid")
        .component::<Predator>("predator")
        .component::<Panicked>("panicked")
        .resource::<Arena>("arena")
        .resource::<Census>("census")
        .resource::<Input>("input")
}

/// What the players do between frames.
pub fn inputs() -> Inputs {
    Inputs::new().resource::<Input>("input")
}

/// The game's systems and the names of its types, on a world that has yet to be populated or loaded.
pub fn app(world: World) -> App {
    let mut app = App::new(world);
    app.schedule = super::schedule();
    app.name_types(|_| types());
    app
}

/// Opens a recording in a new [`app`].
///
/// # Errors
/// As for [`load`].
pub fn replay(mut app: App, path: &Path) -> Result<Replay> {
    super::grid::add_to(&mut app.world);
    let mut replay = Replay::open(path, app, &inputs())?;
    check_sizes(replay.seek(*replay.frames().start())?, path)?;
    Ok(replay)
}

/// Saves the game: as JSON if the name ends in `.json`, and otherwise in the binary form.
///
/// # Errors
/// If the file cannot be written.
pub fn save(world: &mut World, schedule: &mut Schedule, path: &Path) -> Result {
    world.save_file(schedule, &types(), path)
}

/// Loads a game into an empty world.
///
/// # Errors
/// If the file cannot be read, is no save of this game, or asks for more memory than the largest swarm.
pub fn load(world: &mut World, schedule: &mut Schedule, path: &Path) -> Result {
    super::grid::add_to(world);
    world.load_file(schedule, &types(), path)?;
    check_sizes(world, path)
}

fn check_sizes(world: &World, path: &Path) -> Result {
    let has_arena = world
        .resource::<Arena>()
        .is_some_and(|arena| arena.size.to_array().iter().all(|side| (1.0..=LONGEST_SIDE).contains(side)));
    if has_arena
        && world
            .resource::<Census>()
            .is_some_and(|census| census.wanted <= MAX_BOIDS as usize && census.hatched < 1 << 62)
    {
        return Ok(());
    }
    Err(Error::other(format!(
        "{}: a swarm needs an \"arena\" with sides from 1 to {LONGEST_SIDE}, and a \"census\" of at most {MAX_BOIDS} boids",
        path.display()
    )))
}
