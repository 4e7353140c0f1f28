//! Rolls back 7 frames among 100,000 entities, and weighs a ring of snapshots.
//!
//! `scripts/rollback.sh` builds it against two commits, so it keeps to the API that both have. It prints a line for each
//! world: its title, the median nanoseconds of a rollback, and the bytes of one snapshot and of the ring.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::time::Instant;

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_core::snapshot::Snapshot;

const ENTITIES: usize = 100_000;
const MOVERS: std::ops::Range<usize> = 50_000..51_000;
const RING: usize = 8;
const ROLLBACKS: usize = 41;

/// It counts only while asked to, so that the timed runs do not share a cache line.
struct Counting;

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static BYTES: AtomicIsize = AtomicIsize::new(0);

fn count(bytes: isize) {
    if IS_COUNTING.load(Relaxed) {
        BYTES.fetch_add(bytes, Relaxed);
    }
}

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[derive(Component, Clone, Copy)]
struct Position([f32; 3]);

#[derive(Component, Clone, Copy)]
struct Velocity([f32; 3]);

#[derive(Component, Clone, Copy)]
#[component(enableable)]
struct Awake;

#[system(for_each, filter = With<Awake>)]
fn fly(position: &mut Position, velocity: &Velocity) {
    position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis]);
}

#[system]
fn replace_one(sleepers: Query<Entity, (With<Position>, Without<Awake>)>, mut commands: Commands) {
    commands.despawn_batch(sleepers.iter().take(1));
    commands.spawn(body(0, 1.0));
}

fn body(index: usize, speed: f32) -> (Position, Velocity) {
    (Position([index as f32; 3]), Velocity([speed; 3]))
}

fn in_own_table(world: &mut World, _: &mut Schedule) -> Result {
    let all = world.spawn_batch((0..ENTITIES).map(|index| body(index, 1.0)));
    all[MOVERS].iter().try_for_each(|&entity| world.insert(entity, Awake))
}

fn among_the_others(world: &mut World, _: &mut Schedule) -> Result {
    let all = world.spawn_batch((0..ENTITIES).map(|index| (body(index, 1.0), Awake)));
    (0..ENTITIES).try_for_each(|index| world.set_enabled::<Awake>(all[index], MOVERS.contains(&index)))
}

fn with_churn(world: &mut World, schedule: &mut Schedule) -> Result {
    in_own_table(world, schedule.add(replace_one))
}

fn all_written(world: &mut World, _: &mut Schedule) -> Result {
    world.spawn_batch((0..ENTITIES).map(|index| (body(index, f32::from(MOVERS.contains(&index))), Awake)));
    Ok(())
}

fn all_moving(world: &mut World, _: &mut Schedule) -> Result {
    world.spawn_batch((0..ENTITIES).map(|index| (body(index, 1.0), Awake)));
    Ok(())
}

type Setup = fn(&mut World, &mut Schedule) -> Result;

const WORLDS: [(&str, Setup); 5] = [
    ("1,000 move, in a table of their own", in_own_table),
    ("1,000 neighbours move, by an enabled bit", among_the_others),
    ("1,000 move, and one is replaced each frame", with_churn),
    ("1,000 move, in a loop that writes all", all_written),
    ("All move", all_moving),
];

fn measure(threads: usize, setup: Setup) -> Result<[u128; 3]> {
    let (mut world, mut schedule) = (World::with_threads(threads), Schedule::new());
    setup(&mut world, schedule.add(fly))?;
    let mut ring: [Snapshot; RING] = Default::default();
    let mut sizes = Vec::with_capacity(RING);
    schedule.run(&mut world)?;
    BYTES.store(0, Relaxed);
    IS_COUNTING.store(true, Relaxed);
    for snapshot in &mut ring {
        schedule.run(&mut world)?;
        world.snapshot_into(&mut schedule, snapshot)?;
        sizes.push(BYTES.load(Relaxed) as u128);
    }
    IS_COUNTING.store(false, Relaxed);

    let (expected, mut times) = (world.checksum()?, Vec::new());
    for _ in 0..ROLLBACKS {
        let (start, mut checksum) = (Instant::now(), 0);
        world.restore(&mut schedule, &ring[0])?;
        for snapshot in &mut ring[1..] {
            schedule.run(&mut world)?;
            world.snapshot_into(&mut schedule, snapshot)?;
            checksum = black_box(world.checksum()?);
        }
        times.push(start.elapsed().as_nanos());
        assert_eq!(checksum, expected, "the frames went differently");
    }
    times.sort_unstable();
    Ok([times[ROLLBACKS / 2], sizes[0], sizes[RING - 1]])
}

fn main() -> Result {
    for (title, setup) in WORLDS {
        for threads in [1, 2] {
            let [nanos, one, ring] = measure(threads, setup)?;
            println!("{title} | {threads}\t{nanos}\t{one}\t{ring}");
        }
    }
    Ok(())
}
