//! Whether a frame pays for tables that are empty, unmatched or new.

use bench_harness::input::TINY_ENTITIES;
use bench_harness::{Case, Threads, Workload, interleave, report};
use bench_ours::components::{HEALTH, slots};
use bench_ours::{digest_slots, frames, new_world, spawn_tagged, systems};
use ecs_core::prelude::*;

use crate::{Result, checked};

const SYSTEMS: u32 = 100;
/// The tables that hold the entities which the systems work on.
const BUSY: u32 = 10;
const MANY: u32 = 10_000;
/// A world that gains tables is made anew after this many, so that it keeps about its size.
const MOST_NEW: u32 = 100;

/// What fills a world up from [`BUSY`] tables to [`MANY`].
#[derive(Clone, Copy)]
enum Padding {
    None,
    /// Tables that every system matches.
    Empty,
    /// Tables with an entity each, that no system matches.
    Unmatched,
}

const SCENES: [(&str, Padding, bool); 5] = [
    ("10 tables", Padding::None, false),
    ("10,000, all but 10 empty", Padding::Empty, false),
    ("10,000, all but 10 unmatched", Padding::Unmatched, false),
    ("10, and a new one each frame", Padding::None, true),
    ("10,000 mostly empty, and a new one each frame", Padding::Empty, true),
];

pub fn run(rounds: usize) -> Result<String> {
    let expected = bench_plain::expected(Workload::TinySystems(SYSTEMS, Threads::One));
    let mut columns = Vec::new();
    for threads in [Threads::One, Threads::Many] {
        let mut cases = Vec::new();
        for (_, padding, growing) in SCENES {
            let case = match growing {
                true => growing_frames(threads, padding),
                false => frames(padded(threads, padding), systems::tiny(SYSTEMS), digest_slots),
            };
            cases.push(checked(case, expected)?);
        }
        columns.push(interleave(&mut cases, rounds));
    }

    let mut table = report::header(&["Tables", "One thread", "2 threads"]);
    for (scene, (title, ..)) in SCENES.iter().enumerate() {
        let cell =
            |times: &[f64]| format!("{} ({})", report::time(times[scene]), report::ratio(times[scene] / times[0]));
        table += &report::line(&[title.to_string(), cell(&columns[0]), cell(&columns[1])]);
    }
    Ok(table)
}

fn padded(threads: Threads, padding: Padding) -> World {
    let mut world = new_world(threads);
    for index in 0..TINY_ENTITIES {
        spawn_tagged(&mut world, index * BUSY / TINY_ENTITIES, slots(index));
    }
    match padding {
        Padding::None => {}
        Padding::Empty => {
            for archetype in BUSY..MANY {
                let entity = spawn_tagged(&mut world, archetype, slots(0));
                world.despawn(entity).unwrap();
            }
        }
        Padding::Unmatched => (0..MANY - BUSY).for_each(|archetype| _ = spawn_tagged(&mut world, archetype, HEALTH)),
    }
    world
}

/// A world in which one entity moves to a new table, which every system matches, before each frame.
struct Growing {
    world: World,
    schedule: Schedule,
    visitor: Option<Entity>,
    archetypes: std::ops::Range<u32>,
}

impl Growing {
    fn new(threads: Threads, padding: Padding) -> Self {
        let first = if let Padding::Empty = padding { MANY } else { BUSY };
        let (world, schedule) = (padded(threads, padding), systems::tiny(SYSTEMS));
        Self { world, schedule, visitor: None, archetypes: first..first + MOST_NEW }
    }

    fn dismiss_visitor(&mut self) {
        if let Some(visitor) = self.visitor.take() {
            self.world.despawn(visitor).unwrap();
        }
    }
}

fn growing_frames(threads: Threads, padding: Padding) -> Case {
    Case::prepared(
        Growing::new(threads, padding),
        move |state| {
            if state.archetypes.is_empty() {
                *state = Growing::new(threads, padding);
                // The first frame plans everything, which is not what is timed here.
                state.schedule.run(&mut state.world).unwrap();
            }
            state.dismiss_visitor();
            let archetype = state.archetypes.next().expect("renewed above");
            state.visitor = Some(spawn_tagged(&mut state.world, archetype, slots(0)));
        },
        |state| state.schedule.run(&mut state.world).unwrap(),
        |state| {
            state.dismiss_visitor();
            digest_slots(&mut state.world)
        },
    )
}
