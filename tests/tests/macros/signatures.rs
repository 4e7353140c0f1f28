//! The forms of function that `#[system]` accepts.

use std::fmt::Debug;

use ecs_core::prelude::*;

use crate::{Position, Score, Velocity, positions, score, two_movers};

/// Runs it once on [`two_movers`].
fn after(system: impl IntoSystem) -> World {
    let mut world = two_movers();
    world.run_system(system).unwrap();
    world
}

#[system]
fn tally<T, const WEIGHT: i32>(all: Query<&T>, mut calls: Local<i32>, mut score: ResMut<Score>)
where
    T: Component + Debug,
{
    *calls += 1;
    score.0 += WEIGHT * *calls * all.iter().map(|_| 1).sum::<i32>();
}

#[test]
fn instances_of_a_generic_system_have_their_own_state_and_identity() {
    #[system(before = tally::<T, 1>)]
    fn opening<T: Component + Debug>() {}

    let (mut world, mut schedule) = (two_movers(), Schedule::new());
    schedule.add((tally::<Position, 1>, tally::<Position, 10>, tally::<Velocity, 1>, opening::<Velocity>));
    let graph = schedule.graph(&mut world).unwrap();
    assert!(graph.warnings().is_empty());
    assert!(graph.waits_for(tally::<Velocity, 1>, opening::<Velocity>));
    assert!(!graph.waits_for(tally::<Position, 1>, opening::<Velocity>));
    schedule.run(&mut world).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(score(&world), (1 + 10 + 1) * (1 + 2) * 2);
}

#[test]
fn a_filter_and_a_query_may_be_generic() {
    #[system(for_each, filter = Without<T>)]
    fn count<T: Component, D: ecs_core::ReadOnlyQueryData + 'static>(position: &mut Position, others: Query<D>) {
        position.0 = others.iter().map(|_| 1).sum();
    }
    assert_eq!(positions(&after(count::<Disabled, &Velocity>)), [2, 2]);
    assert_eq!(positions(&after(count::<Velocity, Entity>)), [1, 2]);
}

#[test]
fn lifetimes_may_have_names() {
    #[system]
    fn whole<'w, 's: 'w, T>(all: Query<'w, &'s T>, mut score: ResMut<'s, Score>)
    where
        T: Component + 's,
        for<'any> &'any T: Copy,
    {
        let kept: Vec<&'w T> = all.iter().collect();
        score.0 = kept.len().try_into().unwrap();
    }

    #[system(for_each)]
    fn row<'a>(position: &'a mut Position, velocity: &'a Velocity) {
        let speed: &'a i32 = &velocity.0;
        position.0 = *speed;
    }
    assert_eq!(score(&after(whole::<Position>)), 2);
    assert_eq!(positions(&after(row)), [10, 20]);
}

#[test]
fn a_parameter_that_is_configured_out_adds_no_access() {
    #[system(for_each)]
    fn conditional(
        #[cfg(not(test))] missing: &mut NoSuchType,
        #[cfg(not(test))] position: &Position,
        #[cfg(test)] position: &mut Position,
        #[cfg(test)]
        #[cfg(not(test))]
        velocity: &Velocity,
        #[cfg(test)]
        #[arg]
        value: i32,
    ) {
        position.0 = value;
    }
    assert!(!conditional(0).access().reads::<Velocity>());
    assert_eq!(positions(&after(conditional(5))), [5, 5]);
}

#[test]
fn parameters_may_be_patterns() {
    #[system(for_each)]
    fn patterns(Position(at): &mut Position, (_, &Velocity(mut speed)): (Entity, &Velocity), _: Time, (): ()) {
        speed += 1;
        *at += speed;
    }
    assert_eq!(positions(&after(patterns)), [12, 23]);
}

#[test]
fn types_mean_the_same_under_any_name() {
    use ecs_core::Res as ResMut;

    type Place<'a> = &'a mut Position;
    type Query<'a> = Option<&'a Velocity>;

    #[derive(Component)]
    struct World;

    #[system(for_each)]
    fn renamed(place: Place, velocity: Query, score: ResMut<Score>, _: Option<&mut World>) {
        place.0 = velocity.unwrap().0 + score.0;
    }
    let system = renamed();
    assert!(system.access().writes::<Position>() && !system.access().writes::<Velocity>());
    assert_eq!(positions(&after(system)), [10, 20]);
}

#[test]
fn a_system_may_have_sixteen_parameters() {
    macro_rules! wide {
        ($($name:ident)*) => {
            #[system]
            fn whole(mut score: ResMut<Score>, $($name: Query<&Velocity>),*) {
                score.0 = 0 $(+ $name.iter().next().unwrap().0)*;
            }

            #[system(for_each)]
            fn row(position: &mut Position, $($name: &Velocity),*) {
                position.0 = 0 $(+ $name.0)*;
            }
        };
    }
    wide!(v1 v2 v3 v4 v5 v6 v7 v8 v9 v10 v11 v12 v13 v14 v15);
    assert_eq!(score(&after(whole)), 150);
    assert_eq!(positions(&after(row)), [150, 300]);
}

#[test]
fn a_macro_may_supply_any_part_of_a_system() {
    macro_rules! make {
        ($(#[$attribute:meta])* $visibility:vis $name:ident($pattern:pat, $ty:ty) $filter:ty, $earlier:path, $body:block) => {
            $(#[$attribute])*
            #[system(for_each, filter = $filter, after = $earlier, run_if = || true)]
            $visibility fn $name($pattern: $ty, #[arg] unused: u8) $body
        };
    }
    make!(#[allow(unused_variables)] pub negate(unused, &mut Position) With<Velocity>, tally::<Position, 1>, {
        unused.0 = -unused.0;
    });
    assert_eq!(positions(&after(negate(0))), [-1, -2]);
}

#[test]
fn attributes_reach_the_part_that_they_are_about() {
    /// Docs, which need no `#[allow]`.
    #[expect(unused_variables, reason = "fulfilled by a parameter")]
    #[inline]
    #[system(for_each)]
    #[expect(unused_mut, reason = "fulfilled by the body")]
    fn inlined(position: &mut Position, velocity: &Velocity, #[allow(non_snake_case)] _Time: Time) {
        #![expect(clippy::needless_return, reason = "an inner attribute")]
        let mut one = 1;
        position.0 += one;
        return;
    }

    #[system(for_each)]
    #[inline(never)]
    #[cold]
    fn outlined(position: &mut Position) {
        position.0 += 2;
    }

    #[system]
    #[expect(dead_code, reason = "a system that is never added is reported like any function")]
    fn forgotten() {}

    #[system]
    #[cfg(not(test))]
    fn outlined(_: NoSuchType) {}

    assert_eq!(positions(&after(inlined)), [2, 3]);
    assert_eq!(positions(&after(outlined)), [3, 4]);
}

#[test]
fn the_users_names_do_not_clash_with_generated_ones() {
    #[system(run_if = move || condition0)]
    fn r#loop(#[arg] input1: i32, mut input0: ResMut<Score>, #[arg] condition0: bool, #[arg] r#loop: i32) {
        input0.0 = input1 + r#loop + i32::from(condition0);
    }
    assert_eq!(score(&after(r#loop(10, true, 100))), 111);
}

#[test]
fn a_body_may_name_its_own_system() {
    #[system]
    fn countdown(world: &mut World, #[arg] left: i32) -> ecs_core::Result {
        world.resource_mut::<Score>().unwrap().0 += left;
        if left > 0 { world.run_system(countdown(left - 1)) } else { Ok(()) }
    }
    assert_eq!(score(&after(countdown(3))), 6);
}

#[test]
fn a_system_may_be_an_associated_function() {
    struct Physics;

    impl Physics {
        #[system(for_each)]
        fn reset(position: &mut Position) {
            position.0 = 0;
        }
    }
    assert_eq!(positions(&after(Physics::reset)), [0, 0]);
}

#[test]
fn any_error_that_can_be_boxed_may_be_returned() {
    #[system(for_each)]
    fn refuse(_: &Position) -> Result<(), &'static str> {
        Err("no room")
    }

    #[system]
    fn parse() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        "x".parse::<u8>()?;
        Ok(())
    }
    assert!(two_movers().run_system(refuse).unwrap_err().to_string().contains("no room"));
    assert!(two_movers().run_system(parse).unwrap_err().to_string().contains("invalid digit"));
}
