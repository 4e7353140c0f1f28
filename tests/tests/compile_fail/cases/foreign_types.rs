// Types on which the user cannot put a derive.
use ecs_core::prelude::*;

#[system] fn read_time(_: Res<Time>) {} //~ [Res] is not a resource | a system takes `time: Time`
#[system] fn write_time(_: ResMut<Time>) {} //~ [ResMut] `time_mut()`
#[system] fn draw(_: ResMut<Rng>) {} //~ [ResMut] `mut rng: Rng`
#[system] fn borrow_time(_: &Time) {} //~ [&Time] `Time` and `Rng` by value
#[system(for_each)] fn row_time(_: Entity, _: Res<Time>) {} //~ [Res] write `time: Time`
#[system(run_if = |_: Res<Time>| true)] fn condition_time() {} //~ [|_] write `time: Time`
fn world_time(world: &World) { world.resource::<Time>(); } //~ [Time] a world has `time()`

#[system] fn borrow_id(_: Query<&Entity>) {} //~ [Query] `Entity`, with no `&`
#[system] fn resource(_: Res<String>) {} //~ [Res] wrap any other in a struct
#[system] fn component(_: Query<&f32>) {} //~ [Query] wrap any other in a struct
#[system] fn event(_: EventWriter<Entity>) {} //~ [EventWriter] wrap any other in a struct
#[system] fn switch(_: Query<Enabled<Parent>>) {} //~ [Query] insert and remove any other
#[system] fn group_as_point(_: Commands<Simulation>) {} //~ [Commands] a type of your own | `BeginSimulation`
fn spawn(world: &mut World) { world.spawn(1.0_f32); } //~ [1.0] wrap any other type in a component

// The cures.
#[derive(Component, Resource, Event)] struct Wrapped(String);
#[system] fn bare(_: Time, _: Rng, _: Res<Wrapped>, _: Query<(Entity, &Wrapped)>, _: EventWriter<Wrapped>) {}
#[system(for_each, run_if = |_: Time| true)] fn bare_in_row(_: Entity, _: Time, _: Rng) {}
#[system] fn set_clock(world: &mut World) { let delta = world.time().delta(); world.time_mut().set_delta(delta); }
