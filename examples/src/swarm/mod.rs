//! Boids flock, predators eat them, and new boids hatch.
//!
//! All of the game's state is in the [`World`]. No system keeps any, so any [`schedule`] can carry on any world.

mod components;
mod duel;
mod flocking;
mod grid;
mod motion;
mod panic;
mod picture;
mod population;
mod predators;
mod saves;

use ecs_core::prelude::*;

pub use components::{Arena, Boid, Colour, Position, Steering, Velocity};
pub use duel::{Duel, Game};
pub use grid::Grid;
pub use panic::Panicked;
pub use picture::picture;
pub use population::{Census, MAX_BOIDS, populate};
pub use predators::{Input, PLAYERS, Predator};
pub use saves::{app, inputs, load, replay, save};

/// The systems of one frame. Their parameters decide which of them run at the same time.
pub fn schedule() -> Schedule {
    let mut schedule = Schedule::new();
    schedule
        .add(grid::sort_into_cells)
        .add((flocking::flock, panic::flee, predators::hunt))
        .add((predators::scare, predators::eat))
        .add(motion::fly)
        .add((flocking::tint, panic::blanch, panic::calm_down))
        .add(population::hatch);
    schedule
}
