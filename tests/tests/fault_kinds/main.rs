//! Kinds of fault that other entity component systems have shipped, each shown to be absent here.

mod access;
mod commands;
mod destructors;
mod executor;
mod storage;
mod worlds;

use ecs_core::prelude::*;

#[derive(Component, Clone, Debug, PartialEq)]
struct A(u32);
#[derive(Component, Clone, Debug, PartialEq)]
struct B(u32);
#[derive(Component, Clone, Debug, PartialEq)]
struct C(u32);

fn values(world: &World) -> Vec<u32> {
    world.query::<&A>().iter().map(|a| a.0).collect()
}

/// Records commands in a system, and plays them.
fn play(world: &mut World, record: impl Fn(&mut Commands) + Send + Sync + 'static) -> ecs_core::Result {
    #[system]
    fn recorder(#[arg] ref record: Box<dyn Fn(&mut Commands) + Send + Sync>, mut commands: Commands) {
        record(&mut commands);
    }
    world.run_system(recorder(Box::new(record)))
}
