// What `#[system]` can tell from its tokens alone.
use ecs_core::prelude::*;

#[derive(Component)] struct Position(f32);
#[derive(Component)] struct Velocity(f32);

#[system(foreach)] fn unknown_option(_: &Position) {} //~ [foreach] unknown option `foreach` | `for_each`
#[system(filter = With<Position>, foreach)] fn unknown_option_after_filter(_: &Position) {} //~ [foreach] unknown option
#[system(for_each = true)] fn value_on_flag(_: &Position) {} //~ [for_each] takes no value
#[system(after)] fn missing_value() {} //~ [after] write `after = ..`
#[system(after(twice))] fn value_in_parentheses() {} //~ [after] write `after = ..`
#[system(after = "twice")] fn quoted_name() {} //~ ["twice"] without quotes
#[system(group = "Startup")] fn quoted_group() {} //~ ["Startup"] without quotes
#[system(group = Startup, group = Simulation)] fn twice() {} //~ [group = Simulation] given twice; remove one
#[system(first, last)] fn both_ends() {} //~ [last)] both `first` and `last` | keep one
#[system(filter = With<Position>)] fn stray_filter() {} //~ [With] add `for_each`
#[system(body = same)] fn same() {} //~ [same)] give the body another
#[system(body = tests::step)] fn body_path() {} //~ [::step] the name for a new function
#[system(body = refused_now)] async fn refused() {} //~ [async fn] cannot be `async`
#[system] struct NoFunction; //~ [#[system]] goes on a function

#[system] async fn asynchronous() { async {}.await } //~ [async fn] cannot be `async`; remove it
#[system] unsafe fn dangerous() {} //~ [unsafe] use an `unsafe` block
#[system] const fn constant() {} //~ [const fn] cannot be `const`; remove it
#[system] extern "C" fn foreign() {} //~ [extern] cannot be `extern`; remove it
#[system] fn anonymous(_: Query<impl ecs_core::QueryData>) {} //~ [impl] name a type parameter
#[system] fn opaque() -> impl Sized {} //~ [impl] return `()`
#[system] fn endless() -> ! { loop {} } //~ [!] return `()`

impl Position {
    #[system] fn method(&mut self) { self.0 = 0.0; } //~ [&mut self] cannot take `self` | `Local`
    #[system(for_each)] fn own_type(_: &mut Self) {} //~ [Self] write the name of the type
}

#[system(for_each)] fn aliased(_: &mut Position, _: &Position) {} //~ [&Position] keep one `&mut Position`
#[system(for_each)] fn aliased_later(_: Option<&Position>, _: (Entity, &mut Position)) {} //~ [&mut Position] taken twice
#[system] fn aliased_in_query(_: Query<(&mut Position, &Velocity, &Position)>) {} //~ [&Position] taken twice
#[system(for_each)] fn kept_row(_: &'static Position) {} //~ ['static] leave the lifetime out
#[system] fn kept_world(_: &'static mut World) {} //~ ['static] leave the lifetime out

#[system] fn argument_option(#[arg(ref)] _count: u32) {} //~ [#[arg(] write `ref name`
#[system] fn changing_argument(#[arg] ref mut _count: u32) {} //~ [ref mut] keep state in a `Local`

#[system]
fn crowded(
    _: Time, _: Time, _: Time, _: Time, _: Time, _: Time, _: Time, _: Time,
    _: Time, _: Time, _: Time, _: Time, _: Time, _: Time, _: Time, _: Time,
    _: Local<u8>, //~ [Local] at most 16 parameters | `#[derive(SystemParam)]`
    _: Time,
) {}

// A refused system causes no further errors where it is used.
fn add(schedule: &mut Schedule) {
    schedule.add((unknown_option, asynchronous, dangerous, anonymous, aliased, crowded, argument_option(1)));
}
