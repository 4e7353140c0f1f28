//! The table's rows and their targets.

use bench_harness::Linking::{Follow, Gather, Link, Relink, Unlink};
use bench_harness::Threads::{Many, One};
use bench_harness::Workload::{self, *};
use bench_harness::Writes::{Loop, Neighbours, Scattered};
use bench_harness::arena::Form::{Flat, Tree};

#[derive(Clone, Copy)]
pub enum Target {
    /// The best peer's time divided by ours is at least this.
    Faster(f64),
    /// It is timed, and has no target.
    Reported,
    /// Resident bytes divided by `items` are at most `bytes`.
    Smaller { bytes: f64, items: u32 },
}

pub struct Row {
    pub id: &'static str,
    pub title: &'static str,
    pub workload: Workload,
    pub target: Target,
    /// A sparse set has no such work to do, so it is shown but does not count as the best peer.
    pub archetypes_only: bool,
    /// The same work on one thread, and how many times as fast as that ours must be.
    pub scaling: Option<(Workload, f64)>,
}

impl Row {
    const fn new(id: &'static str, title: &'static str, workload: Workload, target: Target) -> Self {
        Self { id, title, workload, target, archetypes_only: false, scaling: None }
    }

    const fn archetypes_only(self) -> Self {
        Self { archetypes_only: true, ..self }
    }

    const fn scaling(self, one_thread: Workload, speed_up: f64) -> Self {
        Self { scaling: Some((one_thread, speed_up)), ..self }
    }
}

const fn timed(id: &'static str, title: &'static str, workload: Workload, ratio: f64) -> Row {
    Row::new(id, title, workload, Target::Faster(ratio))
}

const fn fragmented(id: &'static str, title: &'static str, archetypes: u32, each: u32, ratio: f64) -> Row {
    timed(id, title, Fragmented { archetypes, each }, ratio).archetypes_only()
}

/// A debug build runs only these, for people spend their day in one.
#[rustfmt::skip]
pub const DEBUG_ROWS: &[Row] = &[
    timed("arena-1k", "The arena, 1,000 units, in a debug build", Arena(1_000, Flat), 1.0),
    timed("trees-1k", "The arena with a hierarchy, 1,000 units, in a debug build", Arena(1_000, Tree), 3.0),
];

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    timed("arena-1k", "The arena, 1,000 units", Arena(1_000, Flat), 1.5),
    timed("arena-20k", "The arena, 20,000 units", Arena(20_000, Flat), 2.5),
    timed("arena-200k", "The arena, 200,000 units", Arena(200_000, Flat), 2.5),
    timed("trees-1k", "The arena with a hierarchy, 1,000 units", Arena(1_000, Tree), 3.0),
    timed("trees-20k", "The arena with a hierarchy, 20,000 units", Arena(20_000, Tree), 4.0),
    timed("trees-100k", "The arena with a hierarchy, 100,000 units", Arena(100_000, Tree), 4.0),
    timed("iter-10k", "`position += velocity * dt`, 10,000 entities", Integrate(10_000), 4.0),
    timed("iter-1m", "`position += velocity * dt`, 1,000,000 entities", Integrate(1_000_000), 2.0),
    timed("frame-100k", "8 light systems, 100,000 entities, 2 threads", Frame(100_000), 1.6),
    timed("frame-2m", "8 light systems, 2,000,000 entities, 2 threads", Frame(2_000_000), 1.5),
    timed("invert", "1,000 entities × 100 matrix inversions, 2 threads", Invert(1_000, Many), 1.0)
        .scaling(Invert(1_000, One), 1.8),
    timed("tiny-2t", "100 tiny systems, 2 threads", TinySystems(100, Many), 8.0),
    timed("tiny-1t", "100 tiny systems, one thread", TinySystems(100, One), 1.5),
    timed("build", "Add 1,000 systems and run the first frame", AddSystems(1_000), 1.0),
    fragmented("frag-26", "Double one `f32`, 26 archetypes × 20 entities", 26, 20, 1.0),
    fragmented("frag-1k", "Double one `f32`, 1,024 archetypes × 100", 1_024, 100, 1.5),
    fragmented("frag-10k", "Double one `f32`, 10,000 archetypes × 1", 10_000, 1, 1.5),
    timed("spawn-batch", "`spawn_batch`, 10,000 of four components", SpawnBatch(10_000), 1.0),
    timed("spawn-each", "`spawn`, 10,000 one by one", Spawn(10_000), 1.2),
    timed("despawn", "`despawn`, 10,000 one by one", Despawn(10_000), 1.2),
    timed("insert-each", "Insert a component on 10,000, one by one", Insert(10_000), 1.5).archetypes_only(),
    timed("remove", "Remove a component from 10,000, one by one", Remove(10_000), 1.5).archetypes_only(),
    timed("sparse-insert", "Insert a sparse component on 10,000, one by one", InsertSparse(10_000), 0.7),
    timed("sparse-remove", "Remove a sparse component from 10,000, one by one", RemoveSparse(10_000), 0.7),
    timed("links-link", "Link 10,000 to 1,000 targets, one by one", Links(10_000, Link), 2.0),
    timed("links-unlink", "Unlink 5,000 of them, one by one", Links(10_000, Unlink), 2.0),
    timed("links-relink", "Give all of them another target, one by one", Links(10_000, Relink), 2.0),
    timed("links-follow", "Read a component of the target of each", Links(10_000, Follow), 2.0),
    Row::new("links-gather", "Read a component of the sources of each target", Links(10_000, Gather), Target::Reported),
    timed("insert-query", "Insert a component on a whole query of 10,000", InsertAll(10_000), 3.0),
    timed("lookup", "100,000 shuffled look-ups", LookUp(100_000), 1.0),
    timed("cmd-spawn", "Record and play 100,000 spawns", RecordSpawns(100_000), 3.0),
    timed("cmd-despawn", "Record and play 100,000 despawns", RecordDespawns(100_000), 1.5),
    timed("changed", "`ChunkChanged`, 10,000 neighbours of 1,000,000", ReadChanged(1_000_000), 20.0),
    timed("exact-near", "`Changed`, 10,000 neighbours of 1,000,000", ReadExact(1_000_000, Neighbours), 10.0),
    timed("exact-random", "`Changed`, 10,000 of 1,000,000 at random", ReadExact(1_000_000, Scattered), 1.0),
    Row::new("exact-loop", "`Changed`, 10,000 at random, after a loop took all 1,000,000 as `&mut`",
        ReadExact(1_000_000, Loop), Target::Reported),
    Row::new("mem-entity", "Resident bytes for each of 1,000,000 entities of 24 bytes",
        HoldMovers(1_000_000), Target::Smaller { bytes: 45.0, items: 1_000_000 }),
    Row::new("mem-archetype", "Resident bytes for each of 10,000 archetypes",
        HoldArchetypes(10_000), Target::Smaller { bytes: 2_000.0, items: 10_000 }).archetypes_only(),
];
