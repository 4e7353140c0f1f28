//! Systems that schedule their own jobs, and frames that do not wait.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use ecs_core::prelude::*;
use ecs_core::{Error, ErrorKind, Result};
use ecs_tests::{Rendezvous, watchdog};

#[derive(Component, Clone, Debug, PartialEq)]
struct A(f32);
#[derive(Component, Clone, Debug, PartialEq)]
struct B(f32);
#[derive(Component)]
struct Apple;
#[derive(Component)]
struct Banana;
#[derive(Component)]
#[component(enableable)]
struct Lit;
#[derive(Resource, Default)]
struct Total(f32);

/// The body of `scripted`, so that a test can be one closure.
#[derive(Resource, Clone)]
struct Script(Arc<dyn Fn(&mut SystemState) -> Result + Send + Sync>);

#[system]
fn scripted(state: &mut SystemState) -> Result {
    state.world().resource::<Script>().unwrap().clone().0(state)
}

fn load(world: &mut World, body: impl Fn(&mut SystemState) -> Result + Send + Sync + 'static) -> Schedule {
    world.insert_resource(Script(Arc::new(body)));
    let mut schedule = Schedule::new();
    schedule.add(scripted);
    schedule
}

fn run(world: &mut World, body: impl Fn(&mut SystemState) -> Result + Send + Sync + 'static) -> Result {
    load(world, body).run(world)
}

fn forced(threads: usize) -> World {
    let mut world = World::with_threads(threads);
    world.options_mut().force_parallel = true;
    world
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let error: Error = result.err().expect("an error");
    assert_eq!(error.kind(), kind, "{error}");
    words.iter().for_each(|word| assert!(error.to_string().contains(word), "no `{word}` in: {error}"));
}

#[system]
fn accelerate(state: &mut SystemState) -> ecs_core::Result {
    let commands = state.commands::<BeginSimulation>();
    let a = state.write_handle::<A>();
    let b = state.read_handle::<B>();
    let query = state.query(QueryDesc::new().write::<A>().read::<B>().with::<Apple>().without::<Banana>())?;

    let job =
        state.schedule_parallel(&query, (a, b, commands), state.dependency(), |chunk, (a, b, mut commands)| {
            for (i, &entity) in chunk.entities().iter().enumerate() {
                a[i].0 += b[i].0;
                if a[i].0 > 100.0 {
                    commands.despawn(entity);
                }
            }
        })?;
    state.set_dependency(job);
    Ok(())
}

#[test]
fn despawns_of_a_parallel_job_happen_when_the_next_simulation_begins() -> Result {
    #[system(group = Initialization)]
    fn count_early(all: Query<&A>, mut total: ResMut<Total>) {
        total.0 = all.count() as f32;
    }
    for threads in [1, 4] {
        let mut world = forced(threads);
        world.insert_resource(Total::default());
        let fast = world.spawn((A(0.0), B(101.0), Apple));
        let slow = world.spawn((A(0.0), B(1.0), Apple));
        let exempt = world.spawn((A(0.0), B(101.0), Apple, Banana));
        let mut schedule = Schedule::new();
        schedule.add((count_early, accelerate)).run(&mut world)?;
        assert_eq!(world.get(fast), Some(&A(101.0)));
        schedule.run(&mut world)?;
        assert_eq!(world.resource::<Total>().unwrap().0, 3.0);
        assert_eq!([fast, slow, exempt].map(|entity| world.get::<A>(entity)), [None, Some(&A(2.0)), Some(&A(0.0))]);
    }
    Ok(())
}

/// Every kind of job, none of which is given a handle to wait for.
#[system]
fn careless(state: &mut SystemState, shares: Local<JobData<Vec<f32>>>) -> Result {
    let query = state.query(QueryDesc::new().write::<A>().write::<B>())?;
    let (read_a, write_a, write_b) = (state.read_handle::<A>(), state.write_handle::<A>(), state.write_handle::<B>());
    state.schedule_parallel(&query, (read_a, shares.write_rows()), JobHandle::default(), |_, (a, shares)| {
        shares.iter_mut().zip(a).for_each(|(share, a)| *share = a.0 * 0.37);
    })?;
    state.schedule_parallel_for(shares.write(), (), JobHandle::default(), |index, share: &mut f32, ()| {
        *share += index as f32
    })?;
    let total = state.write_resource::<Total>();
    state.schedule((shares.read(), total), JobHandle::default(), |(shares, total)| {
        total.0 = shares.iter().sum::<f32>() % 7.0
    })?;
    let (total, commands) = (state.read_resource::<Total>(), state.commands::<BeginSimulation>());
    state.schedule_parallel(
        &query,
        (write_b, total, commands),
        JobHandle::default(),
        |chunk, (b, total, mut commands)| {
            b.iter_mut().for_each(|b| b.0 = b.0 * 0.5 + total.0);
            commands.despawn(chunk.entities()[0]);
            let child = commands.spawn(A(b[0].0));
            commands.insert(child, B(child.placeholder().to_bits() as u16 as f32));
        },
    )?;
    let mut carry = 0.0;
    state.schedule_chunks(&query, write_a, JobHandle::default(), move |_, a| {
        a.iter_mut().for_each(|a| a.0 += std::mem::replace(&mut carry, a.0 * 0.1));
    })?;
    Ok(())
}

#[test]
fn jobs_given_no_dependency_match_the_in_order_run_under_run_and_dispatch() -> Result {
    #[system(for_each)]
    fn mix(a: &mut A, b: &B) {
        a.0 = (a.0 + b.0) % 13.0;
    }
    let play = |threads, dispatch: bool, shuffle| -> Result<Vec<_>> {
        let mut world = World::with_threads(threads);
        world.options_mut().shuffle = shuffle;
        world.insert_resource(Total::default());
        world.spawn_batch((0..700).map(|i| (A(i as f32), B(1.0))));
        world.spawn_batch((0..300).map(|i| (A(0.5), B(i as f32), Apple)));
        let mut schedule = Schedule::new();
        schedule.add((careless, mix));
        (0..20).try_for_each(|_| if dispatch { schedule.dispatch(&mut world) } else { schedule.run(&mut world) })?;
        Ok(world
            .query::<(Entity, &A, &B)>()
            .iter()
            .map(|(entity, a, b)| (entity, a.0.to_bits(), b.0.to_bits()))
            .collect())
    };
    let in_order = play(1, false, None)?;
    assert_eq!(in_order.len(), 1000);
    for threads in [1, 2, 8] {
        for (dispatch, shuffle) in [(false, None), (true, None), (false, Some(1)), (true, Some(2))] {
            assert_eq!(play(threads, dispatch, shuffle)?, in_order, "{threads} threads, dispatch {dispatch}");
        }
    }
    Ok(())
}

#[test]
fn reader_of_one_job_finishes_while_another_job_of_that_system_is_held_open() -> Result {
    #[system]
    fn read_a(a: Query<&A>, meeting: Res<Rendezvous>) {
        assert_eq!(a.single().unwrap().0, 1.0);
        meeting.meet();
    }
    let mut world = forced(2);
    world.insert_resource(Rendezvous::new(2));
    world.spawn((A(0.0), B(0.0)));
    let mut schedule = load(&mut world, |state| {
        let query = state.query(QueryDesc::new().write::<A>().write::<B>())?;
        let held = (state.write_handle::<B>(), state.read_resource::<Rendezvous>());
        let on_b = state.schedule_chunks(&query, held, state.dependency(), |_, (_, meeting)| meeting.meet())?;
        let on_a = state.schedule_chunks(&query, state.write_handle::<A>(), state.dependency(), |_, a| a[0].0 = 1.0)?;
        state.set_dependency(JobHandle::combine([on_a, on_b]));
        Ok(())
    });
    schedule.add(read_a).run(&mut world)?;
    let graph = schedule.graph(&mut world)?;
    assert!(graph.explain(read_a, scripted).unwrap().to_string().contains("explicit_jobs::A"));
    assert!(graph.access(scripted).unwrap().writes::<B>());
    Ok(())
}

#[test]
fn after_dispatch_direct_access_waits_only_for_what_it_conflicts_with() {
    #[derive(Resource, Clone)]
    struct Gates([Rendezvous; 2]);
    #[system(for_each, filter = Without<Apple>)]
    fn held(a: &mut A, gates: Res<Gates>) {
        gates.0.iter().for_each(Rendezvous::meet);
        a.0 = 1.0;
    }
    watchdog(|| {
        let (mut world, gates) = (forced(2), Gates([Rendezvous::new(2), Rendezvous::new(2)]));
        world.insert_resource(gates.clone());
        let (entity, elsewhere) = (world.spawn((A(0.0), B(2.0))), world.spawn((A(3.0), Apple)));
        Schedule::new().add(held).dispatch(&mut world).unwrap();
        gates.0[0].meet();
        assert_eq!((world.get(entity), world.get(elsewhere)), (Some(&B(2.0)), Some(&A(3.0))));
        world.get_mut::<B>(entity).unwrap().0 = 4.0;
        assert_eq!(world.query::<&B>().count(), 1);
        let release = std::thread::spawn(move || gates.0[1].meet());
        assert_eq!(world.get(entity), Some(&A(1.0)));
        release.join().unwrap();
    });
}

#[test]
fn job_of_one_frame_overlaps_an_earlier_system_of_the_next() -> Result {
    #[system]
    fn early(time: Time, meeting: Res<Rendezvous>) {
        (time.tick() == 2).then(|| meeting.meet());
    }
    #[system]
    fn late(time: Time, meeting: Res<Rendezvous>) {
        (time.tick() == 1).then(|| meeting.meet());
    }
    let mut world = forced(3);
    world.insert_resource(Rendezvous::new(2));
    let mut schedule = Schedule::new();
    schedule.add((early, late)).dispatch(&mut world)?;
    schedule.dispatch(&mut world)?;
    world.complete_all()
}

#[test]
fn previous_jobs_of_a_system_are_complete_before_its_next_update() -> Result {
    let (mut world, previous) = (forced(4), Mutex::new(JobHandle::default()));
    let mut schedule = load(&mut world, move |state| {
        assert!(previous.lock().unwrap().is_complete());
        *previous.lock().unwrap() = state.schedule((), state.dependency(), |()| std::thread::yield_now())?;
        Ok(())
    });
    (0..200).try_for_each(|_| schedule.dispatch(&mut world))?;
    world.complete_all()
}

#[test]
fn jobs_that_share_job_data_are_ordered_with_no_handle() -> Result {
    run(&mut forced(8), |state| {
        let (log, seen) = (JobData::new(Vec::new()), Arc::new(AtomicUsize::new(0)));
        for step in 0..100 {
            state.schedule(log.write(), JobHandle::default(), move |log| log.push(step))?;
            let seen = seen.clone();
            state.schedule(log.read(), JobHandle::default(), move |log| {
                _ = seen.fetch_add(usize::from(log.len() == step + 1), SeqCst)
            })?;
        }
        state.schedule(log.write(), JobHandle::default(), |_| ())?;
        assert_eq!(*log.get()?, (0..100).collect::<Vec<_>>());
        assert_eq!(seen.load(SeqCst), 100);
        Ok(())
    })
}

#[test]
fn handles_add_an_order_that_the_data_does_not_show() -> Result {
    run(&mut forced(8), |state| {
        let (log, mut previous) = (Arc::new(Mutex::new(Vec::new())), JobHandle::default());
        for step in 0..100 {
            let log = log.clone();
            previous = state.schedule((), JobHandle::combine([previous.clone(), previous]), move |()| {
                log.lock().unwrap().push(step)
            })?;
        }
        previous.complete()?;
        assert!(previous.is_complete());
        assert_eq!(*log.lock().unwrap(), (0..100).collect::<Vec<_>>());
        Ok(())
    })
}

#[test]
fn dependency_carries_the_explicit_order_and_completes_what_taken_handles_conflict_with() -> Result {
    static ORDERED: AtomicBool = AtomicBool::new(false);
    static WRITTEN: AtomicBool = AtomicBool::new(false);
    #[system(before = scripted)]
    fn ordered() {
        (0..1000).for_each(|_| std::thread::yield_now());
        ORDERED.store(true, SeqCst);
    }
    #[system(first)]
    fn writer(_: Query<&mut A>) {
        (0..3000).for_each(|_| std::thread::yield_now());
        WRITTEN.store(true, SeqCst);
    }
    let mut world = forced(4);
    world.spawn(A(0.0));
    let mut schedule = load(&mut world, |state| {
        state.schedule((), state.dependency(), |()| assert!(ORDERED.load(SeqCst)))?;
        state.read_handle::<A>();
        state.dependency().complete()?;
        assert!(WRITTEN.load(SeqCst));
        Ok(())
    });
    schedule.add((writer, ordered)).run(&mut world)
}

#[test]
fn chunks_hold_matching_rows_only_and_know_their_place() -> Result {
    let mut world = forced(4);
    let lit = world.spawn_batch((0..300).map(|_| (A(0.0), Lit)));
    world.spawn((A(0.0), B(7.0), Lit));
    [&lit[10..11], &lit[128..256]]
        .concat()
        .into_iter()
        .try_for_each(|entity| world.set_enabled::<Lit>(entity, false))?;
    run(&mut world, |state| {
        let (query, calls) = (state.query(QueryDesc::new().read::<A>().with::<Lit>())?, JobData::new(Vec::new()));
        let handles = (state.read_handle::<A>(), state.read_handle::<B>().optional(), calls.write());
        state.schedule_chunks(&query, handles, state.dependency(), |chunk, (a, b, calls)| {
            assert_eq!(a.len(), chunk.entities().len());
            calls.push((chunk.index(), chunk.first_index(), a.len(), b.is_some()));
        })?;
        assert_eq!(*calls.get()?, [(0, 0, 10, false), (0, 10, 117, false), (2, 127, 44, false), (3, 171, 1, true)]);
        Ok(())
    })
}

#[test]
fn chunk_reports_the_changes_of_others_but_not_its_own() -> Result {
    let (mut world, changed) = (World::with_threads(2), JobData::new(Vec::new()));
    let entities = world.spawn_batch((0..300).map(|_| A(0.0)));
    let log = changed.clone();
    let mut schedule = load(&mut world, move |state| {
        let query = state.query(QueryDesc::new().write::<A>())?;
        let handles = (state.write_handle::<A>(), log.write());
        state
            .schedule_chunks(&query, handles, state.dependency(), |chunk, (_, log)| log.push(chunk.changed::<A>()))
            .map(drop)
    });
    schedule.run(&mut world)?;
    world.get_mut::<A>(entities[200]);
    schedule.run(&mut world)?;
    assert_eq!(*changed.get()?, [true, true, true, false, true, false]);
    Ok(())
}

#[test]
fn lookups_reach_entities_outside_the_query() -> Result {
    #[derive(Component)]
    struct Aim(Entity);
    let mut world = forced(4);
    let target = world.spawn((A(10.0), Lit, Disabled));
    let shooter = world.spawn((Aim(target), B(0.0)));
    run(&mut world, move |state| {
        let query = state.query(QueryDesc::new().read::<Aim>().write::<B>())?;
        let aims = state.read_handle::<Aim>();
        let handles = (aims, state.write_lookup::<A>(), state.write_lookup::<Lit>());
        state.schedule_chunks(&query, handles, state.dependency(), move |_, (aims, mut a, mut lit)| {
            a.get_mut(aims[0].0).unwrap().0 -= 1.0;
            assert!(lit.set_enabled(aims[0].0, false) && a.get(shooter).is_none());
        })?;
        let handles = (aims, state.read_lookup::<A>(), state.write_handle::<B>());
        state
            .schedule_parallel(&query, handles, state.dependency(), |_, (aims, a, b)| {
                b[0].0 = a.get(aims[0].0).unwrap().0
            })
            .map(drop)
    })?;
    assert_eq!((world.get(shooter), world.is_enabled::<Lit>(target)), (Some(&B(9.0)), Some(false)));
    Ok(())
}

#[test]
fn parallel_job_runs_on_several_threads() -> Result {
    let mut world = forced(3);
    world.insert_resource(Rendezvous::new(3));
    world.spawn_batch((0..1000).map(|_| A(0.0)));
    run(&mut world, |state| {
        let query = state.query(QueryDesc::new().read::<A>())?;
        state
            .schedule_parallel(&query, state.read_resource::<Rendezvous>(), state.dependency(), |_, meeting| {
                meeting.meet()
            })
            .map(drop)
    })
}

#[test]
fn handles_that_do_not_fit_are_refused_by_name() -> Result {
    run(&mut World::with_threads(2), |state| {
        let query = state.query(QueryDesc::new().write::<A>().read::<B>())?;
        let (read, write, none) = (state.read_handle::<A>(), state.write_handle::<A>(), JobHandle::default);
        assert_refused(
            state.schedule_chunks(&query, (read, write), none(), |_, _| ()),
            ErrorKind::Conflict,
            &["::A`", "two jobs"],
        );
        assert_refused(
            state.schedule_chunks(&query, (write, state.read_lookup::<A>()), none(), |_, _| ()),
            ErrorKind::Conflict,
            &["::A`"],
        );
        assert_refused(
            state.schedule_chunks(&query, state.read_handle::<Apple>(), none(), |_, _| ()),
            ErrorKind::InvalidQuery,
            &["Apple", "optional"],
        );
        assert_refused(
            state.schedule_chunks(&query, state.write_handle::<B>(), none(), |_, _| ()),
            ErrorKind::InvalidQuery,
            &["::B`", "only reads"],
        );
        assert_refused(
            state.schedule(state.read_resource::<Total>(), none(), |_| ()),
            ErrorKind::MissingResource,
            &["Total", "insert_resource"],
        );
        let data = JobData::new(0_u8);
        assert_refused(
            state.schedule((data.write(), data.read()), none(), |_| ()),
            ErrorKind::Conflict,
            &["JobData<u8>"],
        );
        let guard = data.get()?;
        assert_refused(
            state.schedule(data.write(), none(), |_| ()),
            ErrorKind::Conflict,
            &["JobData<u8>", "drop the guard"],
        );
        state.schedule(data.read(), none(), |_| ())?;
        drop(guard);
        state.schedule(data.write(), none(), |value| *value = 1)?;
        assert_eq!(*data.get()?, 1);
        Ok(())
    })
}

#[test]
fn queries_handles_and_job_data_of_another_world_are_refused() -> Result {
    let (mut first, data, meeting) = (forced(2), JobData::new(0_u8), Rendezvous::new(2));
    let kept = Arc::new(Mutex::new(None));
    let (keep, shared, held) = (kept.clone(), data.clone(), meeting.clone());
    load(&mut first, move |state| {
        let held = held.clone();
        let job = state.schedule(shared.read(), state.dependency(), move |_| held.meet())?;
        *keep.lock().unwrap() = Some((state.query(QueryDesc::new().read::<A>())?, state.read_handle::<A>(), job));
        Ok(())
    })
    .dispatch(&mut first)?;
    let (query, handle, job) = kept.lock().unwrap().take().unwrap();
    run(&mut World::with_threads(1), move |state| {
        let (own, none) = (state.query(QueryDesc::new().read::<A>())?, JobHandle::default);
        assert_refused(state.schedule_chunks(&query, (), none(), |_, ()| ()), ErrorKind::WrongWorld, &["query"]);
        assert_refused(state.schedule_chunks(&own, handle, none(), |_, _| ()), ErrorKind::WrongWorld, &["::A`"]);
        assert_refused(state.schedule((), job.clone(), |()| ()), ErrorKind::WrongWorld, &["JobHandle"]);
        assert_refused(state.schedule(data.write(), none(), |_| ()), ErrorKind::WrongWorld, &["JobData<u8>"]);
        Ok(())
    })?;
    meeting.meet();
    first.complete_all()
}

#[test]
fn waiting_inside_a_job_is_an_error_at_any_thread_count() {
    for threads in [1, 4] {
        let completed = run(&mut forced(threads), |state| {
            let earlier = state.schedule((), state.dependency(), |()| ())?;
            earlier.complete()?;
            state.schedule((), state.dependency(), move |()| earlier.complete()).map(drop)
        });
        assert_refused(completed, ErrorKind::InsideJob, &["scripted", "complete", "`after`"]);
        let read = run(&mut forced(threads), |state| {
            let data = JobData::new(0_u8);
            state.schedule(data.write(), state.dependency(), move |_| data.get().map(drop)).map(drop)
        });
        assert_refused(read, ErrorKind::InsideJob, &["JobData<u8>"]);
    }
}

#[test]
fn failed_job_loses_its_commands_and_skips_only_its_dependents() {
    for threads in [1, 4] {
        let (mut world, results) = (forced(threads), [JobData::new(0), JobData::new(0)]);
        let [spoiled, independent] = results.clone();
        let outcome = run(&mut world, move |state| {
            let handles = (spoiled.write(), state.commands::<EndSimulation>());
            let failed = state.schedule(handles, state.dependency(), |(_, mut commands)| {
                commands.spawn(Apple);
                Err(Error::other("out of fuel"))
            })?;
            let skipped = state.schedule(spoiled.write(), state.dependency(), |value| *value = 1)?;
            state.schedule(independent.write(), state.dependency(), |value| *value = 2)?;
            assert_refused(failed.complete(), ErrorKind::Other, &["out of fuel"]);
            assert_refused(skipped.complete(), ErrorKind::Skipped, &[]);
            Ok(())
        });
        assert_refused(outcome, ErrorKind::Other, &["scripted", "out of fuel"]);
        assert_eq!((results.map(|result| *result.get().unwrap()), world.len()), ([0, 2], 0));
    }
}

#[test]
fn failure_after_dispatch_is_returned_once_by_the_next_call() {
    let (mut world, meeting) = (forced(2), Rendezvous::new(2));
    let held = meeting.clone();
    let mut schedule = load(&mut world, move |state| {
        let (held, tick) = (held.clone(), state.world().time().tick());
        state
            .schedule((), state.dependency(), move |()| assert!(tick > 1 || (held.meet(), false).1, "too early"))
            .map(drop)
    });
    schedule.dispatch(&mut world).unwrap();
    meeting.meet();
    assert_refused(schedule.run(&mut world), ErrorKind::Panic, &["scripted", "too early"]);
    schedule.run(&mut world).unwrap();
}

#[test]
fn dropping_swapping_or_forgetting_with_jobs_in_flight_is_harmless() {
    #[derive(Component)]
    struct Heap(Vec<u32>);
    #[derive(Resource)]
    struct Done(Arc<AtomicUsize>);
    #[system(for_each)]
    fn grow(heap: &mut Heap, done: Res<Done>) {
        std::thread::yield_now();
        heap.0.push(1);
        done.0.fetch_add(1, SeqCst);
    }
    /// Stays reachable, so that a leak checker accepts what is never dropped.
    static FORGOTTEN: Mutex<Option<(World, Schedule)>> = Mutex::new(None);
    watchdog(|| {
        let done = Arc::new(AtomicUsize::new(0));
        let start = || {
            let (mut world, mut schedule) = (forced(3), Schedule::new());
            world.insert_resource(Done(done.clone()));
            world.spawn_batch((0..100).map(|_| Heap(Vec::new())));
            schedule.add(grow).dispatch(&mut world).unwrap();
            (world, schedule)
        };
        drop(start());
        assert_eq!(done.load(SeqCst), 100);

        let ((mut first, mut schedule), (mut second, other)) = (start(), start());
        drop(other);
        std::mem::swap(&mut first, &mut second);
        schedule.run(&mut first).unwrap();
        let lengths = |world: &World| world.query::<&Heap>().iter().map(|heap| heap.0.len()).sum::<usize>();
        assert_eq!((lengths(&first), lengths(&second)), (200, 100));

        *FORGOTTEN.lock().unwrap() = Some(start());
        while done.load(SeqCst) < 500 {
            std::thread::yield_now();
        }
    });
}

#[test]
fn world_replaced_through_the_state_refuses_the_old_handles() {
    let mut world = forced(2);
    world.spawn(A(0.0));
    let outcome = run(&mut world, |state| {
        let (query, handle) = (state.query(QueryDesc::new().write::<A>())?, state.write_handle::<A>());
        state.schedule_parallel(&query, handle, state.dependency(), |_, a| a[0].0 = 1.0)?;
        let old = std::mem::replace(state.world_mut(), forced(2));
        assert_eq!(old.query::<&A>().single()?.0, 1.0);
        state.schedule_parallel(&query, handle, state.dependency(), |_, _| ()).map(drop)
    });
    assert_refused(outcome, ErrorKind::WrongWorld, &["scripted"]);
    assert!(world.is_empty());
}
