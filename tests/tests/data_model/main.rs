//! The kinds of component, and changes to many entities at once.

mod batches;
mod cleanup;
mod enabled;
mod hooks;
mod shared;

use ecs_core::prelude::*;

#[derive(Component, Clone, Debug, PartialEq)]
struct Health(u32);

fn healths(world: &World) -> Vec<u32> {
    world.query::<&Health>().iter().map(|health| health.0).collect()
}

/// Records commands in a system, and plays them.
fn play(world: &mut World, record: impl Fn(&mut Commands) + Send + Sync + 'static) -> ecs_core::Result {
    #[system]
    fn recorder(#[arg] ref record: Box<dyn Fn(&mut Commands) + Send + Sync>, mut commands: Commands) {
        record(&mut commands);
    }
    world.run_system(recorder(Box::new(record)))
}
