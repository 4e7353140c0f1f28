//! What the macros accept, and what the code that they generate does.
#![forbid(unsafe_code)]
#![deny(warnings)]
#![warn(clippy::pedantic, unused_qualifications, unused_lifetimes, unused_import_braces, trivial_casts)]

mod arguments;
mod bodies;
mod derives;
mod lints;
mod names;
mod query_data;
mod signatures;
mod system_param;

use ecs_core::prelude::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Position(i32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Velocity(i32);

#[derive(Resource, Debug, PartialEq)]
struct Score(i32);

fn positions(world: &World) -> Vec<i32> {
    world.query::<&Position>().iter().map(|position| position.0).collect()
}

fn score(world: &World) -> i32 {
    world.resource::<Score>().unwrap().0
}

/// A score of 0, and two entities at 1 and 2 with the velocities 10 and 20.
fn two_movers() -> World {
    let mut world = World::new();
    world.insert_resource(Score(0));
    world.spawn_batch([(Position(1), Velocity(10)), (Position(2), Velocity(20))]);
    world
}
