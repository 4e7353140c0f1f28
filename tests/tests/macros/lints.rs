//! Generated code trips no lint, and lifts none.

use ecs_core::prelude::*;

use crate::{Position, Velocity, positions, two_movers};

#[forbid(dead_code, drop_bounds, nonstandard_style, rust_2018_idioms, unused)]
#[forbid(missing_copy_implementations, missing_debug_implementations, missing_docs, unnameable_types)]
#[forbid(private_bounds, private_interfaces, redundant_imports, redundant_lifetimes, single_use_lifetimes)]
#[forbid(trivial_casts, unreachable_pub, unused_import_braces, unused_lifetimes, unused_qualifications, unused_results)]
#[forbid(clippy::all, clippy::pedantic, clippy::nursery, clippy::allow_attributes, clippy::undocumented_unsafe_blocks)]
mod strict {
    use ecs_core::prelude::*;

    use crate::{Position, Score, Velocity};

    #[derive(Component, Clone, PartialEq)]
    #[component(shared, clone, on_add = ignore)]
    #[write_group(Velocity)]
    struct Tank(u32);

    const fn ignore(_: Hook<'_>) {}

    #[derive(Component, Resource, Event)]
    enum Pipe<T> {
        Open(#[entities] Entity, T),
    }

    #[derive(Bundle)]
    struct Nothing;

    #[derive(Bundle)]
    struct Tower<T: Bundle> {
        tank: Tank,
        rest: T,
    }

    #[derive(QueryData)]
    struct Gauge<'w, T: Component>(&'w T);

    #[derive(QueryData)]
    #[query_data(mutable)]
    struct Level<'w> {
        position: &'w mut Position,
        gauge: Gauge<'w, Tank>,
    }

    #[derive(SystemParam)]
    struct Builder<'w>(Commands<'w, Built>);

    #[derive(SystemGroup)]
    #[system_group(last)]
    struct Filling;

    #[derive(PlaybackPoint)]
    struct Built;

    #[system(first)]
    fn build(
        mut builder: Builder<'_>,
        all: Query<'_, (Entity, Option<&Position>, Option<&Velocity>), (With<Position>, Without<Tank>)>,
        #[arg] ref sizes: Vec<u32>,
        #[arg] _spare: Option<u8>,
    ) {
        for (entity, ..) in &all {
            _ = builder.0.spawn(Tower { tank: Tank(sizes[0]), rest: (Position(0), Pipe::Open(entity, ()), Nothing) });
        }
    }

    #[system(for_each, group = Filling, filter = Without<T>)]
    fn fill<T: Component>(level: Level<'_>, _: Time, _: Time, _: Time, _: Time, _: Time, _: Time, _: Res<'_, Score>) {
        level.position.0 += level.gauge.0.0.cast_signed();
    }

    #[system(for_each)]
    fn halt(position: &mut Position, velocity: &Velocity) {
        position.0 = velocity.0;
    }

    /// Has docs, which the macro adds to.
    #[system(for_each, body = drain_one, filter = FilterWriteGroup, after = halt, run_if = |time: Time| time.tick() > 1)]
    fn drain(#[arg] ref rates: Vec<i32>, Position(level): &mut Position, _tank: &Tank, score: Res<'_, Score>) {
        *level -= rates[0] + score.0;
    }

    impl super::Waterworks {
        pub(super) fn systems() -> impl ecs_core::IntoSystems {
            (build(vec![7], None), playback::<Built>(), fill::<Velocity>, halt, drain(vec![1]))
        }
    }
}

struct Waterworks;

#[test]
fn every_macro_works_where_lints_are_forbidden() {
    let mut world = two_movers();
    Schedule::new().add(Waterworks::systems()).run(&mut world).unwrap();
    assert_eq!(positions(&world), [10, 20, 7, 7]);
}

mod retired {
    use ecs_core::prelude::*;

    use crate::{Position, Velocity};

    #[derive(Component, Resource, Event)]
    #[deprecated]
    pub struct Whole<T>(pub T);

    #[derive(Component)]
    pub enum Gait {
        #[deprecated]
        Skip(#[deprecated] u8),
    }

    #[derive(Component)]
    pub struct Pace {
        #[deprecated]
        pub steps: u8,
    }

    #[derive(Bundle)]
    #[deprecated]
    pub struct Kit(#[deprecated] pub Position, pub Gait, pub Pace, #[expect(deprecated)] pub Whole<u8>);

    #[derive(QueryData)]
    #[deprecated]
    #[allow(deprecated)]
    pub struct Seen<'w>(pub &'w Whole<u8>);

    #[derive(QueryData)]
    #[query_data(mutable)]
    #[deprecated]
    pub struct Mover<'w> {
        #[deprecated]
        pub position: &'w mut Position,
    }

    #[derive(SystemParam)]
    #[deprecated]
    pub struct Speeds<'w>(#[deprecated] pub Query<'w, &'static Velocity>);

    #[derive(SystemGroup, PlaybackPoint)]
    #[deprecated]
    pub struct Stage;

    #[system(for_each)]
    #[deprecated]
    pub fn reset(position: &mut Position) {
        position.0 = 0;
    }
}

#[test]
#[expect(deprecated, reason = "its users are still warned")]
fn deprecating_an_item_does_not_warn_at_its_definition() {
    use retired::{Gait, Kit, Mover, Pace, Seen, Speeds, Stage, Whole, reset};

    let mut world = World::new();
    world.spawn((Kit(Position(1), Gait::Skip(2), Pace { steps: 3 }, Whole(4)), Velocity(5)));
    let reset = reset.in_group::<Stage>().run_if(|speeds: Speeds| !speeds.0.is_empty());
    world.run_system(reset).unwrap();
    world.query_mut::<Mover>().for_each(|mover| mover.position.0 -= 1);
    assert_eq!((positions(&world), world.query::<Seen>().single().unwrap().0.0), (vec![-1], 4));
}

#[test]
fn a_lint_that_a_type_allows_stays_allowed() {
    #[derive(QueryData)]
    #[allow(non_snake_case, non_camel_case_types)]
    struct seen<'w, part: Component> {
        Part: &'w part,
    }
    assert_eq!(two_movers().query::<seen<Velocity>>().iter().map(|seen| seen.Part.0).sum::<i32>(), 30);
}

#[test]
fn a_system_with_a_plain_body_keeps_its_lint_levels() {
    #[system(for_each, body = crowded_one)]
    #[expect(dead_code, non_snake_case, unused_variables)]
    #[deprecated]
    fn Crowded(position: &mut Position, unused: Time, _: Time, _: Time, _: Time, _: Time, _: Time, _: Time) {
        position.0 = 0;
    }

    let (mut position, time) = (Position(1), Time::default());
    crowded_one(&mut position, time, time, time, time, time, time, time);
    assert_eq!(position, Position(0));
}
