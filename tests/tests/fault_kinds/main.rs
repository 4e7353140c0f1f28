//! Kinds of fault that other entity component systems have shipped, each shown to be absent here.

mod access;
mod commands;
mod destructors;
mod executor;
mod restores;
mod storage;
mod worlds;

use ecs_core::prelude::*;
use ecs_tests::play;

#[derive(Component, Clone, Debug, PartialEq)]
struct A(u32);
#[derive(Component, Clone, Debug, PartialEq)]
struct B(u32);
#[derive(Component, Clone, Debug, PartialEq)]
struct C(u32);

fn values(world: &World) -> Vec<u32> {
    world.query::<&A>().iter().map(|a| a.0).collect()
}
