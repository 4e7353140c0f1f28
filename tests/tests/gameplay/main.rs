//! Events, random numbers, the extras of queries, and parallel loops.

mod event_conditions;
mod events;
mod parallel;
mod queries;
mod random;
mod single;
mod waiting_events;

use std::fmt::Debug;

use ecs_core::prelude::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Number(u32);

#[derive(Component)]
struct Marked;

/// What systems have seen, in order.
#[derive(Resource, Default)]
struct Log(Vec<u64>);

fn logging(mut world: World) -> World {
    world.insert_resource(Log::default());
    world
}

fn log(world: &World) -> &[u64] {
    &world.resource::<Log>().unwrap().0
}

fn run(schedule: &mut Schedule, world: &mut World, frames: usize) {
    (0..frames).for_each(|_| schedule.run(world).unwrap());
}

/// The numbers `0..count` in query order, spread over two tables.
fn spawn_numbers(world: &mut World, count: u32) -> Vec<Entity> {
    let mut entities = world.spawn_batch((0..count / 3).map(Number));
    entities.extend(world.spawn_batch((count / 3..count).map(|number| (Number(number), Marked))));
    entities
}

/// Plays a game on one thread, and on several with every loop split and shuffled. All must give the same.
fn same_at_any_split<T: PartialEq + Debug>(game: impl Fn(World) -> T) -> T {
    let expected = game(logging(World::with_threads(1)));
    for (threads, shuffle) in [(2, None), (3, Some(1)), (8, Some(2))] {
        let mut world = World::with_threads(threads);
        (world.options_mut().force_parallel, world.options_mut().shuffle) = (true, shuffle);
        assert_eq!(game(logging(world)), expected, "on {threads} threads");
    }
    expected
}
