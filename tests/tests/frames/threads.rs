//! Which threads do the work, and that it makes no difference to the result.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use ecs_core::prelude::*;
use ecs_core::{Result, rayon};
use ecs_tests::{Rendezvous, each_world, forced_world, watchdog};

#[derive(Component, Debug, PartialEq)]
struct Count(u32);

#[system(for_each)]
fn count_together(count: &mut Count, rendezvous: Res<Rendezvous>) {
    rendezvous.meet();
    count.0 += 1;
}

#[system]
fn loop_together(mut counts: Query<&mut Count>, rendezvous: Res<Rendezvous>) {
    counts.par_for_each(|count| {
        rendezvous.meet();
        count.0 += 1;
    });
}

fn assert_shared_by(threads: usize, mut world: World, rows: u32, system: fn() -> System) {
    let rendezvous = Rendezvous::new(threads);
    world.insert_resource(rendezvous.clone());
    world.spawn_batch((0..rows).map(Count));
    world.run_system(system).unwrap();
    assert_eq!(rendezvous.threads(), threads);
    assert!(world.query::<&Count>().iter().map(|count| count.0).eq(1..=rows));
}

#[test]
fn loop_is_shared_by_exactly_the_threads_asked_for() {
    for threads in [1, 2, 8] {
        assert_shared_by(threads, forced_world(threads), 1000, count_together);
        assert_shared_by(threads, forced_world(threads), 1000, loop_together);
    }
}

#[test]
fn few_rows_of_unknown_cost_get_a_thread_each() {
    assert_shared_by(4, World::with_threads(4), 4, count_together);
}

#[derive(Resource)]
struct Caller(ThreadId);

impl Caller {
    fn assert_is_here(&self) {
        assert_eq!(thread::current().id(), self.0);
    }
}

#[test]
fn one_thread_is_the_caller_alone() -> Result {
    #[system(for_each)]
    fn here(_: &Count, caller: Res<Caller>) {
        caller.assert_is_here();
    }

    let mut world = forced_world(1);
    world.insert_resource(Caller(thread::current().id()));
    world.spawn_batch((0..1000).map(Count));
    Schedule::new().add(here).dispatch(&mut world)?;
    world.complete_all()
}

#[test]
fn main_thread_systems_run_on_the_caller_behind_jobs_on_the_pool() -> Result {
    #[system(for_each)]
    fn before(count: &mut Count) {
        count.0 += 1;
    }
    #[system(main_thread)]
    fn whole(mut counts: Query<&mut Count>, caller: Res<Caller>) {
        caller.assert_is_here();
        counts.for_each(|count| count.0 *= 2);
    }
    #[system(for_each, main_thread)]
    fn rows(count: &mut Count, caller: Res<Caller>) {
        // Gives idle threads the chance to take rows, if any are on offer.
        thread::yield_now();
        caller.assert_is_here();
        count.0 += 1;
    }

    for mut world in each_world() {
        world.insert_resource(Caller(thread::current().id()));
        world.spawn_batch((0..200).map(|_| Count(0)));
        let mut schedule = Schedule::new();
        schedule.add((before, whole, rows)).run(&mut world)?;
        schedule.dispatch(&mut world)?;
        world.complete_all()?;
        assert!(world.query::<&Count>().iter().all(|count| count.0 == 9));
    }
    Ok(())
}

#[test]
fn dispatch_returns_early_and_direct_access_waits_only_for_what_it_touches() -> Result {
    #[derive(Component)]
    struct Other(u32);

    let (mut world, rendezvous) = (World::with_threads(2), Rendezvous::new(2));
    world.insert_resource(rendezvous.clone());
    let entity = world.spawn((Count(0), Other(0)));
    Schedule::new().add(count_together).dispatch(&mut world)?;
    world.get_mut::<Other>(entity).unwrap().0 += 1;
    assert_eq!((world.len(), world.query::<&Other>().single()?.0), (1, 1));
    rendezvous.meet();
    assert_eq!(world.get(entity), Some(&Count(1)));
    world.complete_all()
}

#[test]
fn frame_finishes_from_inside_the_only_thread_of_its_own_pool() {
    #[system(for_each)]
    fn count(count: &mut Count) {
        count.0 += 1;
    }

    let total = watchdog(|| {
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let mut world = World::with_pool(pool.clone());
        world.options_mut().force_parallel = true;
        world.spawn_batch((0..100).map(|_| Count(0)));
        pool.install(|| Schedule::new().add(count).run(&mut world)).unwrap();
        world.query::<&Count>().iter().map(|count| count.0).sum::<u32>()
    });
    assert_eq!(total, 100);
}

#[derive(Component, Clone, Copy)]
struct Position([f32; 3]);
#[derive(Component, Clone, Copy)]
struct Velocity([f32; 3]);

/// Has the products and sums that a contracted or reordered loop would round differently.
#[inline(always)]
fn advance(position: &mut Position, velocity: &mut Velocity, delta: f32) {
    let pull = 1.0 / (position.0.iter().map(|x| x * x).sum::<f32>() + 0.1).sqrt();
    for (x, v) in position.0.iter_mut().zip(&mut velocity.0) {
        *v = (*v - *x * pull * delta).clamp(-9.0, 9.0);
        *x += *v * delta;
    }
}

/// Only release builds have the tuned loop. Twenty frames let each of its shapes have a turn.
#[test]
fn every_shape_of_the_loop_gives_the_bits_of_a_plain_one() -> Result {
    #[system(for_each)]
    fn rows(position: &mut Position, velocity: &mut Velocity, time: Time) {
        advance(position, velocity, time.delta_secs());
    }
    #[system]
    fn loops(mut bodies: Query<(&mut Position, &mut Velocity)>, time: Time) {
        bodies.for_each(|(position, velocity)| advance(position, velocity, time.delta_secs()));
        bodies.par_for_each(|(position, velocity)| advance(position, velocity, time.delta_secs()));
    }

    for count in [1, 7, 8, 9, 1003] {
        let body =
            |row: u16| (Position([f32::from(row).sin(), 0.3, 1e-3]), Velocity([0.7, f32::from(row).cos(), -0.1]));
        let mut expected: Vec<_> = (0..count).map(body).collect();
        (0..60)
            .for_each(|_| expected.iter_mut().for_each(|(position, velocity)| advance(position, velocity, 1.0 / 60.0)));
        for (tuned_loop, mut world) in
            [true, false].into_iter().flat_map(|on| each_world().map(move |world| (on, world)))
        {
            world.options_mut().tuned_loop = tuned_loop;
            world.spawn_batch((0..count).map(body));
            let mut schedule = Schedule::new();
            schedule.add((rows, loops));
            (0..20).try_for_each(|_| schedule.run(&mut world))?;
            let bits = |position: &Position| position.0.map(f32::to_bits);
            assert!(world.query::<&Position>().iter().map(bits).eq(expected.iter().map(|body| bits(&body.0))));
        }
    }
    Ok(())
}
