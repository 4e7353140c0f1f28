//! Query data, filters and descriptions.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, QueryFilter, Result};
use ecs_tests::{assert_error, panic_message};

#[derive(Component, Debug, PartialEq)]
struct A(u32);
#[derive(Component, Debug, PartialEq)]
struct B(u32);
#[derive(Component)]
#[component(enableable)]
struct Switch;

/// `A(0)` is bare, `A(1)` has a `B`, `A(2)` a `Switch` that is on and `A(3)` one that is off.
fn sample() -> (World, [Entity; 4]) {
    let mut world = World::new();
    let entities =
        [world.spawn(A(0)), world.spawn((A(1), B(10))), world.spawn((A(2), Switch)), world.spawn((A(3), Switch))];
    world.set_enabled::<Switch>(entities[3], false).unwrap();
    (world, entities)
}

#[track_caller]
fn assert_matches<F: QueryFilter + 'static>(description: QueryDesc, expected: &[usize]) {
    let (world, entities) = sample();
    let expected: Vec<_> = expected.iter().map(|&index| entities[index]).collect();
    let query = world.query_filtered::<Entity, F>();
    assert_eq!(Vec::from_iter(&query), expected);
    assert_eq!((query.count(), query.is_empty()), (expected.len(), expected.is_empty()));
    assert!(entities.iter().all(|entity| query.get(*entity).is_some() == expected.contains(entity)));
    assert_eq!(world.matching(&description).unwrap(), expected);
}

#[test]
fn filters_tell_on_from_off_from_absent() {
    let all = QueryDesc::new;
    assert_matches::<()>(all(), &[0, 1, 2, 3]);
    assert_matches::<With<Switch>>(all().with::<Switch>(), &[2]);
    assert_matches::<Without<Switch>>(all().without::<Switch>(), &[0, 1, 3]);
    assert_matches::<Off<Switch>>(all().off::<Switch>(), &[3]);
    assert_matches::<Present<Switch>>(all().present::<Switch>(), &[2, 3]);
    assert_matches::<Absent<Switch>>(all().absent::<Switch>(), &[0, 1]);
    assert_matches::<(Absent<Switch>, Without<B>)>(all().absent::<Switch>().without::<B>(), &[0]);
}

#[test]
fn alternatives_are_a_true_union_within_one_table() {
    let all = QueryDesc::new;
    assert_matches::<Or<(With<B>, With<Switch>)>>(all().any_read::<B>().any_write::<Switch>(), &[1, 2]);
    assert_matches::<Or<(With<Switch>, Off<Switch>)>>(all().with::<Switch>().or(all().off::<Switch>()), &[2, 3]);
    assert_matches::<Or<(With<A>, With<B>)>>(all().read::<A>().or(all().read::<B>()), &[0, 1, 2, 3]);
}

#[test]
fn option_and_has_go_by_presence_and_narrow_nothing() {
    let (mut world, _) = sample();
    world.query_mut::<Option<&mut B>>().into_iter().flatten().for_each(|b| b.0 += 1);
    let query = world.query::<(Option<&B>, Has<Switch>, Option<&Switch>)>();
    let rows: Vec<_> = query.iter().map(|(b, has, switch)| (b.map(|b| b.0), has, switch.is_some())).collect();
    assert_eq!(rows, [(None, false, false), (Some(11), false, false), (None, true, true), (None, true, true)]);
}

#[test]
fn single_wants_exactly_one() -> Result {
    let (mut world, _) = sample();
    world.query_mut::<&mut B>().single_mut()?.0 = 5;
    let b = world.query::<&B>().single()?;
    assert_eq!(b, &B(5));
    assert_error(world.query::<&A>().single(), ErrorKind::NotSingle, &["queries::A", "4 entities"]);
    assert_error(world.query::<(&B, &Switch)>().single(), ErrorKind::NotSingle, &["0 entities"]);
    Ok(())
}

#[test]
fn size_hint_stays_true_while_iterating() {
    fn check(mut rows: impl Iterator, mut left: usize) {
        loop {
            let (least, most) = rows.size_hint();
            assert!(least <= left && left <= most.unwrap());
            if rows.next().is_none() {
                return assert_eq!(left, 0);
            }
            left -= 1;
        }
    }

    let (world, _) = sample();
    check(world.query::<&A>().iter(), 4);
    check(world.query_filtered::<&A, Without<Switch>>().iter(), 3);
}

#[test]
fn world_query_that_aliases_itself_panics_with_the_type() {
    let (mut world, _) = sample();
    assert!(panic_message(|| world.query_mut::<(&mut A, Option<&A>)>().count()).contains("queries::A"));
    assert_eq!(world.query::<(&A, &A)>().count(), 4);
}

#[test]
fn description_that_contradicts_itself_is_an_error() {
    let (world, all) = (World::new(), QueryDesc::new);
    assert_error(world.matching(&all().read::<A>().write::<A>()), ErrorKind::InvalidQuery, &["queries::A"]);
    assert_error(world.matching(&all().with::<A>().without::<A>()), ErrorKind::InvalidQuery, &["queries::A"]);
    assert_error(world.matching(&all().off::<A>()), ErrorKind::NotEnableable, &["queries::A", "enableable"]);
}

#[test]
fn bundles_and_queries_reach_twelve() -> Result {
    #[derive(Component, Default)]
    struct N<const I: u8>(u8);
    #[derive(Bundle, Default)]
    struct Pair(N<10>, (N<11>, ()));
    type Ten = (N<0>, N<1>, N<2>, N<3>, N<4>, N<5>, N<6>, N<7>, N<8>, N<9>);

    let mut world = World::new();
    let entity = world.spawn((Ten::default(), Pair(N(3), (N(4), ()))));
    let row = world
        .query::<(&N<0>, &N<1>, &N<2>, &N<3>, &N<4>, &N<5>, &N<6>, &N<7>, &N<8>, &N<9>, &N<10>, &N<11>)>()
        .single()?;
    assert_eq!((row.0.0, row.10.0, row.11.0), (0, 3, 4));
    assert_eq!(world.remove::<Pair>(entity)?.1.0.0, 4);
    Ok(())
}
