// What the traits of a system's types refuse.
use std::rc::Rc;

use ecs_core::prelude::*;

#[derive(Component)] struct Position(f32);
#[derive(Component, PartialEq)] #[component(shared)] struct Team(u8);
#[derive(Component)] #[component(immutable)] struct Serial(u8);
#[derive(Resource)] struct Score(u32);
#[derive(SystemParam)] struct Clock(Time);
struct Underived;
type Flag = Has<Position>;

#[system] fn bare_component(_: Time, position: Position) { _ = position.0; } //~ [Position] cannot take `Position` | `Query<&T>`
#[system] fn forgot_for_each(_: &mut Position) {} //~ [&mut Position] `#[system(for_each)]`
#[system] fn bare_resource(_: &Score) {} //~ [&Score] `Res<R>`
#[system] fn shared_world(_: &World) {} //~ [&World] `&mut World`
#[system] fn forgot_arg(_count: u32) {} //~ [u32] `#[arg]`
#[system] fn underived_component(query: Query<&Underived>) { drop(query); } //~ [Query] `Underived` is not a component | add `#[derive(Component)]`
#[system] fn underived_resource(score: Res<Underived>) { _ = &*score; } //~ [Res] `Underived` is not a resource | add `#[derive(Resource)]`
#[system] fn underived_point(_: Commands<Underived>) {} //~ [Commands] `#[derive(PlaybackPoint)]`
#[system] fn missing_reference(_: Query<(Entity, Position)>) {} //~ [Query] cannot fetch `Position` | `&T`
#[system] fn filter_as_data(_: Query<With<Position>>) {} //~ [Query] second argument
#[system] fn data_as_filter(_: Query<Entity, &Position>) {} //~ [Query] not a query filter | `With<T>`
#[system] fn local_without_default(_: Local<Underived>) {} //~ [Local] Default
#[system] fn not_enableable(_: Query<Enabled<Position>>) {} //~ [Query] add `#[component(enableable)]`
#[system] fn underived_event(_: EventWriter<Underived>) {} //~ [EventWriter] add `#[derive(Event)]`
#[system] fn unknown_type(_: Res<Misspelt>) {} //~ [Misspelt] E04
#[system(body = unknown_now)] fn unknown_in_body(_: Res<Misspelt>) {} //~ [Misspelt] E04
#[system(body = underived_now)] fn underived_in_body(_: Res<Underived>) {} //~ [Res] is not a resource
impl Position { #[system(body = step_now)] fn step() {} } //~ [step_now] E0425

#[system(for_each)] fn row_by_value(_: Position) {} //~ [Position] cannot take `Position` | `&T`
#[system(for_each)] fn row_underived(_: &Position, _: &mut Underived) {} //~ [&mut Underived] `#[derive(Component)]`
#[system(for_each)] fn row_res_mut(_: &Position, mut score: ResMut<Score>) { score.0 += 1; } //~ [ResMut] drop `for_each`
#[system(for_each)] fn row_local(_: &Position, _: Local<u32>) {} //~ [Local] drop `for_each`
#[system(for_each)] fn row_world(_: &Position, _: &mut World) {} //~ [&mut World] drop `for_each`
#[derive(SystemParam)] struct Counter<'w>(Clock, Local<'w, u32>);
#[system(for_each)] fn row_bundle(_: &Position, _: Clock, _: Counter) {} //~ [Counter] drop `for_each`
#[system(for_each)] fn row_has(_: Entity, _: Has<Position>) {} //~ [Has] `Option<&T>`
#[system(for_each)] fn row_has_alias(_: Entity, _: Flag) {} //~ [Flag] `Option<&T>`
#[system(for_each)] fn row_filter(_: Entity, _: With<Position>) {} //~ [With] filter = With<T>
#[system(for_each)] fn row_writing_query(_: Entity, _: Query<&mut Position>) {} //~ [Query] drop `for_each`
#[system(for_each, filter = Position)] fn bad_filter(_: Entity) {} //~ [Position] not a query filter | `With<T>`

#[system(for_each)] fn writes_shared(_: &mut Team) {} //~ [Team] insert a new value
#[system(for_each)] fn writes_immutable(_: Option<&mut Serial>) {} //~ [Serial] insert a new value
#[system] fn queries_shared(_: Query<(Entity, &mut Team)>) {} //~ [Team] insert a new value

#[system] fn returns_number() -> u32 { 0 } //~ [u32] cannot return `u32` | return `()`
#[system(for_each)] fn returns_value(_: Entity) -> Result<u8, String> { Ok(0) } //~ [Result] cannot return
#[system] fn returns_no_error() -> Result<(), Underived> { Ok(()) } //~ [Result] converts to

#[system] fn unique_argument(#[arg] _value: Underived) {} //~ [Underived] `#[arg] ref name: Underived`
#[system] fn local_argument(#[arg] _value: Rc<u8>) {} //~ [Rc] use `Arc`

fn plain() {}
fn writing(_: ResMut<Score>) -> bool { true }

#[system(group = Underived)] fn underived_group() {} //~ [Underived] `#[derive(SystemGroup)]`
#[system(after = plain)] fn after_plain_function() {} //~ [plain)] put `#[system]` on the function
#[system(before = Simulation)] fn before_a_group() {} //~ [Simulation] `before_group`
#[system(run_if = plain)] fn condition_without_answer() {} //~ [plain] returns `bool`
#[system(run_if = writing)] fn writing_condition() {} //~ [writing)] `Res`
