// A tuple of 17, wherever a tuple is taken.
use ecs_core::handles::{Handles, ParallelHandles, TablelessHandles};
use ecs_core::prelude::*;

#[derive(Component)] struct Tag;

type Long<T> = (T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T);
type Nested<T> = ((T, T, T, T, T, T, T, T, T, T, T, T, T, T, T, T), T);
type Filter = With<Tag>;

// The bounds of `SystemState`'s methods, without the closure, which would get an error of its own.
fn serial_job(_: impl TablelessHandles) {}
fn chunk_job(_: impl Handles) {}
fn parallel_job(_: impl ParallelHandles) {}

fn systems(schedule: &mut Schedule, all: Long<System>) { schedule.add(all); } //~ [all)] up to 16 systems | nest a longer
fn bundle(world: &mut World, all: Long<Tag>) { world.spawn(all); } //~ [all)] up to 16 | nest a longer
fn host(schedule: &mut Schedule, all: Long<&mut u8>) { _ = schedule.run_with(&mut World::new(), all); } //~ [all)] up to 16 | nest a longer
fn serial(all: Long<()>) { serial_job(all); } //~ [all)] up to 16 handles | nest a longer
fn chunked(all: Long<()>) { chunk_job(all); } //~ [all)] up to 16 handles | nest a longer
fn parallel(all: Long<()>) { parallel_job(all); } //~ [all)] up to 16 handles | nest a longer
#[system] fn data(_: Query<Long<Entity>>) {} //~ [Query] up to 16 | nest a longer
#[system] fn filters(_: Query<Entity, Long<Filter>>) {} //~ [Query] up to 16 filters | nest a longer
#[system] fn alternatives(_: Query<Entity, Or<Long<Filter>>>) {} //~ [Query] up to 16 filters | `Or<(Or<(a, b)>, c)>`
#[system] fn parameters(_: Long<Time>) {} //~ [Long] up to 16 | nest a longer
#[system(for_each)] fn row(_: Long<Entity>) {} //~ [Long] up to 16 | nest a longer

// The cure.
fn nested(world: &mut World, systems: Nested<System>, bundle: Nested<Tag>, host: Nested<&mut u8>) {
    world.spawn(bundle);
    _ = Schedule::new().add(systems).run_with(world, host);
}
fn nested_handles(state: &mut SystemState, all: Nested<()>) { _ = state.schedule(all, JobHandle::default(), |_| ()); }
#[system] fn nested_parameters(_: Query<Nested<Entity>, Nested<Filter>>, _: Nested<Time>) {}
#[system(for_each, filter = Or<(Or<(Filter, Filter)>, Filter)>)] fn nested_row(_: Nested<Entity>) {}
