//! What the world holds on to, by the count of an allocator of our own.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::forced_world;

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
/// The count is the whole process's, so the tests take turns.
static TURN: Mutex<()> = Mutex::new(());

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller promises.
        unsafe { std::alloc::System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        ALLOCATED.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as the caller promises.
        unsafe { std::alloc::System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static COUNTING: Counting = Counting;

/// For table headers, and for what the test harness allocates meanwhile.
const SLACK: usize = 64 * 1024;

#[derive(Component, Clone)]
struct Bulk<const KIND: u8>([u64; 4]);

#[test]
fn shrinking_gives_back_all_but_the_ids() {
    const COUNT: usize = 1_000_000;
    fn fill_and_empty<const KIND: u8>(world: &mut World) -> usize {
        world.spawn_batch(std::iter::repeat_n(Bulk::<KIND>([0; 4]), COUNT));
        let full = ALLOCATED.load(Relaxed);
        world.despawn_matching::<()>();
        world.shrink_to_fit();
        full
    }

    let _turn = TURN.lock();
    let (mut world, start) = (World::with_threads(1), ALLOCATED.load(Relaxed));
    let (first, second) = (fill_and_empty::<0>(&mut world), fill_and_empty::<1>(&mut world));
    assert!(first > start + 40 * COUNT && second < first + SLACK);
    assert!(ALLOCATED.load(Relaxed) < start + 12 * COUNT + SLACK);
    drop(world);
    assert!(ALLOCATED.load(Relaxed) < start + SLACK);
}

#[derive(Component)]
struct Life(u64, #[allow(dead_code, reason = "a heap value to leak")] String);

#[derive(Component, PartialEq)]
#[component(shared)]
struct Cohort(u64);

#[derive(Component)]
#[component(cleanup)]
struct Grave;

/// Panics without a message on every `period`th frame.
fn plant(time: Time, period: u64) {
    if time.tick().is_multiple_of(period) {
        resume_unwind(Box::new("planted"));
    }
}

#[system]
fn hatch(time: Time, mut commands: Commands<BeginSimulation>) {
    let life = |span: u64| Life(time.tick() + span, time.tick().to_string());
    commands.spawn_batch((1..=10).map(life));
    commands.spawn((life(5), Cohort(time.tick()), Grave));
    commands.queue(move |_| plant(time, 31));
    commands.spawn(life(3));
    plant(time, 37);
}

#[system(for_each)]
fn expire(entity: Entity, life: &Life, grave: Option<&Grave>, time: Time, mut commands: Commands) {
    if life.0 <= time.tick() {
        commands.despawn(entity);
        if grave.is_none() {
            commands.insert(entity, Life(0, "too late".into()));
        }
        plant(time, 41);
    }
}

#[system]
fn bury(state: &mut SystemState, time: Time) -> Result {
    let remains = state.query(QueryDesc::new().with::<Despawned>())?;
    let (scratch, commands) = (JobData::new(vec![0u8; 100]), state.commands::<EndSimulation>());
    state.schedule(scratch.write(), state.dependency(), move |_| plant(time, 43))?;
    state.schedule_parallel(&remains, (scratch.read(), commands), state.dependency(), |chunk, (_, mut commands)| {
        commands.remove_batch::<Grave>(chunk.entities().iter().copied());
    })?;
    Ok(())
}

/// Spawns, despawns and fails, by `run` and `dispatch` in turn, and compares the memory after each tenth of the frames.
fn soak(frames: u64, threads: usize) {
    let _turn = TURN.lock();
    let (mut world, mut schedule) = (forced_world(threads), Schedule::new());
    schedule.add((hatch, expire, bury));
    let (mut failures, mut samples) = (0, [0; 10]);
    for sample in &mut samples {
        for frame in 0..frames / 10 {
            let outcome = if frame % 64 < 32 { schedule.run(&mut world) } else { schedule.dispatch(&mut world) };
            failures += u64::from(outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Panic)).is_err());
        }
        *sample = ALLOCATED.load(Relaxed);
    }
    println!("{frames} frames on {threads} threads, {failures} of them failed; bytes in use: {samples:?}");
    assert!(failures > frames / 20 && (1..200).contains(&world.len()));
    assert!(samples.iter().all(|&sample| sample < samples[0] + SLACK), "{samples:?}");
}

#[test]
fn memory_stays_flat_through_churn_and_panics() {
    soak(2000, 2);
}

#[test]
#[ignore = "a soak run: cargo test --test memory -- --ignored --nocapture"]
fn memory_stays_flat_for_a_hundred_thousand_frames() {
    [1, 2, 8].into_iter().for_each(|threads| soak(100_000, threads));
}

#[test]
fn dropped_worlds_leave_nothing_on_a_busy_pool() {
    #[system]
    fn idle() {}

    let _turn = TURN.lock().unwrap();
    let pool = std::sync::Arc::new(ecs_core::rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    let kept = pool.install(|| {
        let (_first, before) = (World::with_pool(pool.clone()), ALLOCATED.load(Relaxed));
        (0..5000).for_each(|_| Schedule::new().add(idle).run(&mut World::with_pool(pool.clone())).unwrap());
        ALLOCATED.load(Relaxed).saturating_sub(before)
    });
    assert!(kept < SLACK, "{kept} bytes");
}

#[test]
fn descriptions_that_were_used_once_are_dropped() -> Result {
    let _turn = TURN.lock().unwrap();
    let mut world = World::with_threads(1);
    world.spawn(());
    let before = ALLOCATED.load(Relaxed);
    let mut kept = Vec::with_capacity(2);
    for bits in 0..1 << 13 {
        let mut desc = QueryDesc::new();
        macro_rules! exclude {
            ($($kind:literal)*) => { $(desc = if bits >> $kind & 1 == 1 { desc.without::<Bulk<$kind>>() } else { desc.absent::<Bulk<$kind>>() };)* };
        }
        exclude!(0 1 2 3 4 5 6 7 8 9 10 11 12);
        world.matching(&desc)?;
        if bits % 4096 == 4000 {
            kept.push(ALLOCATED.load(Relaxed).saturating_sub(before));
        }
    }
    assert!(kept[1] < kept[0] + SLACK, "{kept:?}");
    world.shrink_to_fit();
    assert!(ALLOCATED.load(Relaxed) < before + SLACK);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn the_advice_for_huge_pages_ends_with_its_column() {
    let advised_mappings = || {
        let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap();
        mappings.lines().filter(|line| line.starts_with("VmFlags:") && line.contains(" hg")).count()
    };
    let _turn = TURN.lock();
    // Once it has freed a block this large, glibc serves smaller ones from a heap that stays mapped.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(24 << 20)));
    let (before, mut world) = (advised_mappings(), World::with_threads(1));
    world.spawn_batch(std::iter::repeat_n(Bulk::<0>([0; 4]), 200_000));
    drop(world);
    assert_eq!(advised_mappings(), before);
}

/// How often `work` allocates on this thread.
fn allocations(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn a_hook_that_queues_nothing_allocates_nothing() {
    #[derive(Component)]
    #[component(on_add = |_| {}, on_remove = |_| {})]
    struct Watched;

    let _turn = TURN.lock();
    let mut world = World::with_threads(1);
    let (entity, parent) = (world.spawn(()), world.spawn(()));
    let mut churn = || {
        world.insert(entity, (Watched, Parent(parent))).unwrap();
        world.insert(entity, Watched).unwrap();
        world.remove::<Watched>(entity).unwrap();
    };
    assert!(allocations(|| (0..2).for_each(|_| churn())) > 0);
    assert_eq!(allocations(|| (0..100).for_each(|_| churn())), 0);
}

#[test]
fn only_a_table_that_a_system_matches_has_fusion_planned_again() {
    #[system(for_each)]
    fn stir(bulk: &mut Bulk<0>) {
        bulk.0[0] += 1;
    }

    let _turn = TURN.lock();
    let costs = |fusion| {
        let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
        world.options_mut().fusion = fusion;
        world.spawn_batch(std::iter::repeat_n(Bulk::<0>([0; 4]), 5000));
        (0..20).for_each(|number| _ = schedule.add(stir.named(format!("stir {number}"))));
        (0..30).for_each(|_| schedule.run(&mut world).unwrap());
        let quiet = allocations(|| schedule.run(&mut world).unwrap());
        world.spawn(Cohort(0));
        let unmatched = allocations(|| schedule.run(&mut world).unwrap());
        world.spawn((Cohort(0), Bulk::<0>([0; 4])));
        (unmatched - quiet, allocations(|| schedule.run(&mut world).unwrap()) - quiet)
    };
    let (fused, apart) = (costs(true), costs(false));
    assert_eq!(fused.0, apart.0);
    assert!(fused.1 > apart.1 + 20, "{fused:?} {apart:?}");
}

#[derive(Component, Clone, PartialEq)]
struct Watched([u64; 8]);

#[system]
fn notice(_changed: Query<(), Changed<Watched>>) {}

#[test]
fn ten_filters_share_one_copy_and_a_component_that_nobody_watches_has_none() {
    const COUNT: usize = 50_000;
    /// A value and an id for each row.
    const COPY: usize = COUNT * (size_of::<Watched>() + size_of::<Entity>());
    #[system]
    fn greet(_added: Query<&Bulk<0>, Added<Watched>>) {}
    #[system(for_each)]
    fn stir(watched: &mut Watched, bulk: &mut Bulk<0>) {
        (watched.0[0], bulk.0[0]) = (watched.0[0] + 1, bulk.0[0] + 1);
    }

    let _turn = TURN.lock();
    let cost = |filters: usize| {
        let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
        world.spawn_batch(std::iter::repeat_n((Watched([0; 8]), Bulk::<0>([0; 4])), COUNT));
        let start = ALLOCATED.load(Relaxed);
        schedule.add(stir);
        // One at a time, so that each has to find the copy that is in use.
        for number in 0..filters {
            schedule.run(&mut world).unwrap();
            schedule.add(if number % 2 == 0 { notice() } else { greet() }.named(format!("filter {number}")));
        }
        schedule.run(&mut world).unwrap();
        ALLOCATED.load(Relaxed).saturating_sub(start)
    };
    let [none, one, ten] = [0, 1, 10].map(cost);
    assert!(none < SLACK, "{none}");
    assert!((COPY..COPY + 2 * SLACK).contains(&one), "{one}");
    // A filter has a few bits for each row.
    assert!(ten < one + 9 * COUNT / 2 + SLACK, "{ten} {one}");
}

#[test]
fn watcher_that_is_paused_queues_nothing() -> Result {
    #[system]
    fn follow(_changes: ecs_core::change::Changes<Watched>) {}

    let _turn = TURN.lock();
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    let mut entities = world.spawn_batch(std::iter::repeat_n(Watched([0; 8]), 8));
    schedule.add((notice().named("awake"), notice().named("paused"), follow)).run(&mut world)?;
    schedule.set_enabled(notice().named("paused"), false)?;
    schedule.set_enabled(follow, false)?;
    let mut start = 0;
    for frame in 0..10_000 {
        world.despawn(entities[frame % 8])?;
        entities[frame % 8] = world.spawn(Watched([0; 8]));
        world.get_mut::<Watched>(entities[(frame + 3) % 8]).unwrap().0[0] += 1;
        schedule.run(&mut world)?;
        if frame == 100 {
            start = ALLOCATED.load(Relaxed);
        }
    }
    assert!(ALLOCATED.load(Relaxed) < start + SLACK);
    Ok(())
}

#[test]
fn a_burst_of_commands_or_events_is_not_kept() {
    const COUNT: usize = 100_000;

    #[derive(Event)]
    struct Laid(#[allow(dead_code, reason = "only its size counts")] [u64; 8]);

    #[system]
    fn build(time: Time, mut commands: Commands, mut events: EventWriter<Laid>) {
        if time.tick() <= 2 {
            commands.spawn_batch(std::iter::repeat_n(Bulk::<0>([0; 4]), COUNT));
            events.send_batch((0..COUNT).map(|_| Laid([0; 8])));
        }
    }

    let _turn = TURN.lock();
    let (mut world, mut schedule, start) = (World::with_threads(1), Schedule::new(), ALLOCATED.load(Relaxed));
    schedule.add(build);
    (0..300).for_each(|_| schedule.run(&mut world).unwrap());
    world.clear();
    world.shrink_to_fit();
    let kept = ALLOCATED.load(Relaxed) - start;
    assert!(kept < 2 * 12 * COUNT + 1_000_000, "{kept} bytes");
}
