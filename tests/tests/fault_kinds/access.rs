//! Access analysis, and caches of matched tables.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, assert_error, each_world};

use crate::{A, B, C, values};

#[derive(Resource)]
struct R;

#[derive(Component)]
#[component(enableable)]
struct Switch;

/// Checks each pair of parameters in both orders, bare and inside a derived struct.
macro_rules! pairs {
    ($check:expr; $($first:ty, $second:ty;)+) => {$({
        #[derive(SystemParam)]
        struct Wrapped<'w> { _inner: First<'w> }
        type First<'w> = ($first, Local<'w, ()>);
        type Second<'w> = ($second, Local<'w, ()>);
        #[system] fn forward(_: First, _: Second) {}
        #[system] fn backward(_: Second, _: First) {}
        #[system] fn wrapped_first(_: Wrapped, _: Second) {}
        #[system] fn wrapped_last(_: Second, _: Wrapped) {}
        for system in [forward, backward, wrapped_first, wrapped_last] {
            $check(Schedule::new().add(system).graph(&mut World::new()), stringify!($first, $second));
        }
    })+};
}

fn refused(graph: Result<Graph>, pair: &str) {
    assert!(graph.is_err(), "{pair}");
    assert_error(graph, ErrorKind::Conflict, &["access::"]);
}

#[test]
fn only_what_holds_in_every_branch_keeps_queries_apart() {
    pairs! { refused;
        Query<'w, (&'w mut A, Option<&'w B>)>, Query<'w, &'w mut A, Without<B>>;
        Query<'w, &'w mut A, Or<(With<B>, With<A>)>>, Query<'w, &'w mut A, Without<B>>;
        Query<'w, &'w mut A, With<Switch>>, Query<'w, &'w mut A, Without<Switch>>;
    }
}

#[test]
fn queries_that_cannot_meet_are_accepted() {
    pairs! { |graph: Result<Graph>, pair| assert!(graph.is_ok(), "{pair}");
        Query<'w, &'w mut A, Or<(With<B>, With<C>)>>, Query<'w, &'w mut A, (Without<B>, Without<C>)>;
        Query<'w, &'w mut A, With<Switch>>, Query<'w, &'w mut A, Absent<Switch>>;
        Query<'w, &'w mut A, With<Disabled>>, Query<'w, &'w mut A>;
        Query<'w, &'w mut A>, Query<'w, Has<A>, With<A>>;
    }
}

#[test]
fn conflict_is_found_in_either_order_and_through_wrappers() {
    pairs! { refused;
        ResMut<'w, R>, Res<'w, R>;
        ResMut<'w, R>, Option<ResMut<'w, R>>;
        Query<'w, &'w mut A>, Query<'w, Option<&'w A>>;
        Query<'w, &'w mut A>, Query<'w, (), ChunkChanged<A>>;
        Query<'w, EnabledMut<'w, Switch>>, Query<'w, (), Without<Switch>>;
        &'w mut World, ResMut<'w, R>;
        &'w mut World, Query<'w, &'w A>;
        &'w mut World, Commands<'w>;
        &'w mut World, &'w mut World;
        &'w mut World, &'w mut SystemState<'w>;
        &'w mut SystemState<'w>, Res<'w, R>;
    }
}

#[system]
fn count_with<T: Component>(query: Query<(&A, &T)>, log: ResMut<Log>) {
    log.push(query.iter().count());
}

#[test]
fn readers_of_overlapping_types_each_see_their_own_tables() -> Result {
    for mut world in each_world() {
        let log = Log::of(&mut world);
        world.spawn((A(0), B(0)));
        world.spawn_batch(vec![(A(0), C(0)); 3]);
        Schedule::new().add((count_with::<B>, count_with::<C>)).run(&mut world)?;
        assert_eq!(log.take(), "1 3");
    }
    Ok(())
}

#[system(run_if = |time: Time| time.tick() == 2)]
fn spawn_in_second_frame(mut commands: Commands) {
    commands.spawn((A(1), B(0), C(0)));
}

#[test]
fn table_made_mid_frame_is_seen_once_also_by_a_long_idle_system() -> Result {
    #[system]
    fn look<const EVERY: u64>(all: Query<Entity>, lookup: Query<&A>, log: ResMut<Log>) {
        log.push(format!("{EVERY}:{}", all.iter().filter_map(|entity| lookup.get(entity)).count()));
    }

    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        world.spawn(A(0));
        schedule.add((spawn_in_second_frame, flush, look::<1>.run_if(|time: Time| time.tick() <= 3)));
        schedule.add(look::<99>.run_if(|time: Time| time.tick() % 99 == 1));
        (0..100).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(log.take(), "1:1 99:1 1:2 1:2 99:2");
    }
    Ok(())
}

#[test]
fn table_made_mid_frame_orders_two_writers_in_that_frame() -> Result {
    #[system(for_each, filter = With<B>)]
    fn double(a: &mut A) {
        std::thread::yield_now();
        a.0 *= 2;
    }
    #[system(for_each, filter = With<C>)]
    fn add(a: &mut A) {
        a.0 += 1;
    }

    for (seed, mut world) in (0..10).flat_map(|seed| each_world().map(move |world| (seed, world))) {
        world.options_mut().shuffle = Some(seed);
        let mut schedule = Schedule::new();
        schedule.add((spawn_in_second_frame, flush, double, add));
        (0..2).try_for_each(|_| schedule.dispatch(&mut world))?;
        assert_eq!(values(&world), [3]);
    }
    Ok(())
}

#[test]
fn writers_on_tables_x_y_x_keep_the_order_of_first_and_third() -> Result {
    #[system(for_each, filter = With<T>)]
    fn append<T: Component, const DIGIT: u32>(a: &mut A) {
        std::thread::yield_now();
        a.0 = a.0 * 10 + DIGIT;
    }

    for (seed, mut world) in (0..10).flat_map(|seed| each_world().map(move |world| (seed, world))) {
        world.options_mut().shuffle = Some(seed);
        world.options_mut().fusion = seed % 2 == 0;
        world.spawn((A(0), B(0)));
        world.spawn((A(0), C(0)));
        Schedule::new().add((append::<B, 1>, append::<C, 2>, append::<B, 3>)).run(&mut world)?;
        assert_eq!(values(&world), [13, 2]);
    }
    Ok(())
}
