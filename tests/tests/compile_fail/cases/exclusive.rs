// What cannot stand beside `&mut World` or `&mut SystemState`.
use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;

#[derive(Component)] struct Position(f32);
#[derive(Component)] struct Depth(f32);
#[derive(Resource)] struct Score(u32);
#[derive(Event)] struct Hit;
#[derive(SystemParam)] struct Clock<'w>(Time, Local<'w, u8>);
#[derive(SystemParam)] struct Board<'w>(Clock<'w>, Res<'w, Score>);
type Scores<'w> = Res<'w, Score>;

#[system] fn resource(_: &mut World, _: Local<u8>, _: Res<Score>) {} //~ [Res] `&mut World` cannot also take | `world.resource()`
#[system] fn query_first(_: Query<&Position>, _: &mut World) {} //~ [Query] cannot also take
#[system] fn world_reader(_: &mut World, _: EventReader<Hit>) {} //~ [EventReader] `Local<EventCursor<E>>`
#[system] fn both(_: &mut World, _: &mut SystemState) {} //~ [&mut SystemState] cannot also take
#[system] fn one_tuple(_: (&mut World, Commands)) {} //~ [Commands] cannot also take

#[system] fn commands(_: &mut SystemState, _: Commands) {} //~ [Commands] `&mut SystemState` cannot also take | `state.commands()`
#[system] fn optional(_: &mut SystemState, _: Option<Res<Score>>) {} //~ [Option] `state.read_resource()`
#[system] fn single(_: &mut SystemState, _: Single<&Position>) {} //~ [Single] `state.query(..)`
#[system] fn set(_: &mut SystemState, _: QuerySet<(Query<&Position>,)>) {} //~ [QuerySet] cannot also take
#[system] fn reader(_: &mut SystemState, _: EventReader<Hit>) {} //~ [EventReader] take `ReadEvents<E>`
#[system] fn writer(_: &mut SystemState, _: EventWriter<Hit>) {} //~ [EventWriter] `state.send_events()`
#[system] fn threads(_: &mut SystemState, _: Threads) {} //~ [Threads] cannot also take
#[system] fn hierarchy(_: &mut SystemState, _: Hierarchy) {} //~ [Hierarchy] cannot also take
#[system] fn host(_: &mut SystemState, _: Host<u8>) {} //~ [Host] a system of their own
#[system] fn propagate(_: &mut SystemState, _: Propagate<&Position, Depth>) {} //~ [Propagate] a system of their own
#[system] fn tuple(_: &mut SystemState, _: (Time, (Rng, Res<Score>))) {} //~ [Res] cannot also take
#[system] fn alias(_: &mut SystemState, _: Scores) {} //~ [Scores] cannot also take
#[system] fn derived(_: &mut SystemState, _: Clock, _: Board) {} //~ [Board] cannot also take `Board

// What is no parameter at all gets only the error that says so.
#[system] fn no_parameter(_: &mut SystemState, _: Position) {} //~ [Position] a system cannot take `Position`
