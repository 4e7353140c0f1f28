//! The kinds of component, and changes to many entities at once.

mod batches;
mod cleanup;
mod enabled;
mod hooks;
mod scattered;
mod shared;

use ecs_core::prelude::*;
use ecs_tests::play;

#[derive(Component, Clone, Debug, PartialEq)]
struct Health(u32);

fn healths(world: &World) -> Vec<u32> {
    world.query::<&Health>().iter().map(|health| health.0).collect()
}
