//! Links between entities, names, and the walk over any acyclic kind.

mod cascades;
mod commands;
mod copies;
mod game;
mod kinds;
mod links;
mod naive;
mod names;
mod queries;
mod saves;
mod walk;

use ecs_core::prelude::*;
use ecs_core::relationship::Relationship;
use ecs_core::save::Format;
use ecs_core::{ErrorKind, Result};

const FORMATS: [Format; 2] = [Format::Binary, Format::Json];

/// Enough to overflow the stack of anything that recurses, and to stall anything quadratic.
const MANY: usize = if cfg!(miri) { 100 } else { 18_000 };

fn spawn<const N: usize>(world: &mut World) -> [Entity; N] {
    [(); N].map(|()| world.spawn(()))
}

fn sources<R: Relationship>(world: &World, target: Entity) -> Vec<Entity> {
    world.relations::<R>().sources(target).collect()
}

fn targets<R: Relationship>(world: &World, source: Entity) -> Vec<Entity> {
    world.relations::<R>().targets(source).collect()
}

fn skipped(world: &World) -> u64 {
    world.skipped_commands().map(|(_, count)| count).sum()
}

/// Also the hidden ones, in the order of their ids.
fn living(world: &World) -> Vec<Entity> {
    let all = world.query_filtered::<Entity, (Allow<Disabled>, Allow<Prefab>, Without<Despawned>)>();
    let mut all = Vec::from_iter(all.iter());
    all.sort_unstable();
    all
}

fn is_hidden(world: &World, entity: Entity) -> bool {
    world.has::<Disabled>(entity) || world.has::<Prefab>(entity)
}

/// Asserts that `change` fails with an error that names these entities, and leaves the world as it was.
#[track_caller]
fn assert_refused<T>(world: &mut World, kind: ErrorKind, named: &[Entity], change: impl Fn(&mut World) -> Result<T>) {
    let (before, named) = (world.checksum().unwrap(), Vec::from_iter(named.iter().map(Entity::to_string)));
    ecs_tests::assert_error(change(world), kind, &Vec::from_iter(named.iter().map(String::as_str)));
    assert_eq!(world.checksum().unwrap(), before, "the refused change left a trace");
}
