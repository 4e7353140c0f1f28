//! Hangs, nested parallelism, panics in the executor, and idle cost.

use std::sync::Arc;

use ecs_core::prelude::*;
use ecs_core::rayon::prelude::*;
use ecs_core::rayon::{ThreadPool, ThreadPoolBuilder};
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, Rendezvous, assert_error, each_world, forced_world, watchdog};

use crate::{A, B, values};

fn pool(threads: usize) -> Arc<ThreadPool> {
    Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}

fn forced_on(pool: &Arc<ThreadPool>) -> World {
    let mut world = World::with_pool(pool.clone());
    world.options_mut().force_parallel = true;
    world
}

#[test]
fn systems_may_hold_their_commands_across_inner_parallel_loops() {
    #[system(for_each)]
    fn nested<const N: u32>(_: &B, mut commands: Commands) {
        let pending = commands.spawn(());
        commands.insert(pending, A((0..64).into_par_iter().map(|_| N).sum()));
    }

    for threads in [1, 2, 8] {
        let spawned = watchdog(move || {
            let pool = pool(threads);
            let mut world = forced_on(&pool);
            world.spawn_batch(vec![B(0); 50]);
            let systems = || (nested::<1>, nested::<2>, nested::<3>, nested::<4>);
            pool.install(|| Schedule::new().add(systems()).run(&mut world)).unwrap();
            values(&world)
        });
        assert_eq!(spawned, [64, 128, 192, 256].map(|sum| [sum; 50]).concat());
    }
}

#[test]
fn more_parallel_loops_than_threads_finish_frame_after_frame() {
    #[system]
    fn spread<const N: u8>(mut query: Query<&A>) {
        query.par_for_each(|_| {});
    }

    for threads in 1..=3 {
        let ticks = watchdog(move || {
            let (mut world, mut schedule) = (forced_world(threads), Schedule::new());
            world.spawn_batch((0..4).map(A));
            let systems = [spread::<0>, spread::<1>, spread::<2>, spread::<3>];
            systems[..=threads].iter().for_each(|system| _ = schedule.add(system));
            (0..10_000).try_for_each(|_| schedule.run(&mut world)).map(|()| world.time().tick())
        });
        assert_eq!(ticks.unwrap(), 10_000);
    }
}

#[test]
fn schedule_runs_inside_a_system_of_another_world_on_the_same_pool() {
    #[derive(Resource)]
    struct Inner(World, Schedule);
    #[system(for_each)]
    fn count(a: &mut A) {
        a.0 += 1;
    }
    #[system]
    fn step_inner(mut inner: ResMut<Inner>) -> Result {
        let Inner(world, schedule) = &mut *inner;
        schedule.run(world)
    }

    for threads in [1, 2, 8] {
        let counted = watchdog(move || {
            let pool = pool(threads);
            let (mut outer, mut inner) = (forced_on(&pool), Inner(forced_on(&pool), Schedule::new()));
            inner.0.spawn_batch(vec![A(0); 100]);
            inner.1.add(count);
            outer.insert_resource(inner);
            let mut schedule = Schedule::new();
            schedule.add(step_inner);
            (0..50).try_for_each(|_| schedule.dispatch(&mut outer)).unwrap();
            values(&outer.resource::<Inner>().unwrap().0)
        });
        assert_eq!(counted, [50; 100]);
    }
}

#[test]
fn panic_joins_the_independent_job_and_skips_the_dependent_one() {
    #[system]
    fn whole(_: Query<&mut A>, rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
        panic!("planted");
    }
    #[system]
    fn one_batch(mut query: Query<&mut A>, rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
        query.par_for_each(|a| assert_ne!(a.0, 500, "planted"));
    }
    #[system]
    fn dependent(_: Query<&A>, log: Res<Log>) {
        log.push("dependent");
    }
    #[system]
    fn slow(rendezvous: Res<Rendezvous>, log: Res<Log>) {
        rendezvous.meet();
        (0..100).for_each(|_| std::thread::yield_now());
        log.push("slow");
    }

    for (threads, faulty) in [(2, whole()), (8, whole()), (2, one_batch()), (8, one_batch())] {
        watchdog(move || {
            let mut world = forced_world(threads);
            let (log, name) = (Log::of(&mut world), faulty.name().to_owned());
            world.insert_resource(Rendezvous::new(2));
            world.spawn_batch((0..1000).map(A));
            let ran = Schedule::new().add((faulty, dependent, slow)).run(&mut world);
            assert_error(ran, ErrorKind::Panic, &[&name, "planted"]);
            assert_eq!(log.take(), "slow");
        });
    }
}

#[test]
fn panic_payload_that_panics_when_dropped_aborts_nothing() {
    struct Spiteful;
    impl Drop for Spiteful {
        fn drop(&mut self) {
            panic!("planted");
        }
    }
    #[system(for_each)]
    fn throw(_: &A) {
        std::panic::panic_any(Spiteful);
    }

    for mut world in each_world() {
        world.spawn_batch((0..20).map(A));
        assert_error(world.run_system(throw), ErrorKind::Panic, &["throw"]);
    }
}

#[test]
fn trivial_frames_stop_going_to_the_pool() -> Result {
    #[system]
    fn trivial(log: Res<Log>) {
        log.push("job");
    }
    #[system]
    fn walker(state: &mut SystemState) {
        state.world().resource::<Log>().unwrap().push("walker");
    }

    // The pool's only thread is held, so a job that is handed to it runs at the frame's end, after the walker.
    let (pool, release) = (pool(1), Rendezvous::new(2));
    let held = release.clone();
    pool.spawn(move || held.meet());
    let (mut world, mut schedule) = (World::with_pool(pool), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add((trivial, walker)).run(&mut world)?;
    assert_eq!(log.take(), "walker job");
    let mut in_place = || schedule.run(&mut world).is_ok() && log.take() == "job walker";
    assert!((0..1000).any(|_| (0..100).all(|_| in_place())));
    release.meet();
    Ok(())
}
