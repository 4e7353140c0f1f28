//! What exact changes cost a writer and in memory, and how fast an index is.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;

use bench_harness::{Case, Digest, Threads, Workload, input, interleave, process, report, rules};
use bench_ours::components::{Position, Velocity, body, mover};
use bench_ours::systems::{Tally, integrate, only};
use bench_ours::{digest, filled};
use ecs_core::change::{Changes, Index, IndexKey};
use ecs_core::prelude::*;

use crate::{Result, checked};

/// A gap under 10% is a tie.
const TIE: f64 = 1.1;
const WEIGHED: u32 = 1_000_000;
const LOOK_UPS: u32 = 100_000;
const INDEX_TARGET: f64 = 0.7;

/// `WIDTH` entities start in each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Cell<const WIDTH: u32>(u32);

impl<const WIDTH: u32> IndexKey for Cell<WIDTH> {
    type Component = Position;

    #[inline]
    fn key(position: &Position) -> Self {
        Self(position.0.x as u32 / WIDTH)
    }
}

#[system]
fn count_changed(changed: Query<&Position, Changed<Position>>, mut tally: ResMut<Tally>) {
    tally.0 += changed.iter().count() as u32;
}

#[system]
fn count_changes(changes: Changes<Position>, mut tally: ResMut<Tally>) {
    tally.0 += changes.len() as u32;
}

#[system]
fn count_indexed(cells: Index<Cell<10>>, mut tally: ResMut<Tally>) {
    tally.0 += cells.iter().map(|(_, entities)| entities.len() as u32).sum::<u32>();
}

/// Systems that each count every entity, once all have moved.
struct Readers {
    schedule: Schedule,
    count: u32,
}

impl Readers {
    fn new(systems: &[fn() -> System]) -> Self {
        let mut schedule = Schedule::new();
        for (index, system) in systems.iter().enumerate() {
            schedule.add(system().named(index.to_string()));
        }
        Self { schedule, count: systems.len() as u32 }
    }

    fn run(&mut self, world: &mut World) {
        world.insert_resource(Tally(0));
        self.schedule.run(world).expect("counting cannot fail");
        let counted = world.resource::<Tally>().expect("it was inserted").0;
        assert_eq!(counted, self.count * world.len() as u32, "a reader has missed changes");
    }
}

pub fn writer(rounds: usize) -> Result<String> {
    let mut table = report::header(&["Entities", "No reader", "`Changed`, `Changes` and an `Index`", "Within 10%"]);
    for entities in [10_000, 1_000_000] {
        let expected = bench_plain::expected(Workload::Integrate(entities));
        let case = |is_watched| checked(process::with_default_heap(|| writer_case(entities, is_watched)), expected);
        let mut cases = [case(false)?, case(true)?];
        let times = interleave(&mut cases, rounds);
        table += &report::line(&[
            entities.to_string(),
            report::time(times[0]),
            format!("{} ({})", report::time(times[1]), report::ratio(times[1] / times[0])),
            report::verdict(times[1] <= TIE * times[0]),
        ]);
    }
    Ok(table)
}

/// A writer with no reader has them at work on a twin world, so that both cases find the caches in the same state.
fn writer_case(entities: u32, is_watched: bool) -> Case {
    let mut readers = Readers::new(&[count_changed, count_changes, count_indexed]);
    let (mut twin, _) = filled(Threads::One, entities, body);
    let (mut writer, mut twin_writer) = (only(integrate), only(integrate));
    Case::prepared(
        filled(Threads::One, entities, body).0,
        move |world| {
            twin_writer.run(&mut twin).expect("moving cannot fail");
            readers.run(if is_watched { world } else { &mut twin });
            // Only the readers of this world have brought its positions into the cache.
            let movers = world.query::<(&Position, &Velocity)>();
            black_box(movers.iter().map(|(position, velocity)| position.0 + velocity.0).fold(0, rules::tally));
        },
        move |world| writer.run(world).expect("moving cannot fail"),
        digest::<Position>,
    )
}

pub fn memory(_rounds: usize) -> Result<String> {
    type Systems = [fn() -> System];
    let scenes: [(&str, &Systems); 5] = [
        ("None", &[]),
        ("One `Changed` filter", &[count_changed]),
        ("Ten `Changed` filters", &[count_changed as fn() -> System; 10]),
        ("One `Changes`", &[count_changes]),
        ("An `Index` with ten entities for each key", &[count_indexed]),
    ];
    let mut table = report::header(&["Readers", "Bytes for each entity, beyond the world's"]);
    for (title, systems) in scenes {
        let (mut world, _) = filled(Threads::One, WEIGHED, mover);
        let before = process::allocated_bytes();
        let mut readers = Readers::new(systems);
        // The second run follows a change to every entity, so that all lists are at their longest.
        readers.run(&mut world);
        world.run_system(integrate)?;
        readers.run(&mut world);
        let grown = before.zip(process::allocated_bytes()).map(|(before, after)| after.saturating_sub(before));
        let each = grown.map(|bytes| report::bytes(bytes as f64 / f64::from(WEIGHED)));
        table += &report::line(&[title, each.as_deref().unwrap_or(report::BLANK)]);
    }
    Ok(table)
}

pub fn index(rounds: usize) -> Result<String> {
    let titles =
        ["Entities for each key", "`HashMap`", "With the index's hasher", "`Index`", "Speed, of the faster map's"];
    let header = report::header(&[&titles[..], &["At least 0.7×"]].concat());
    Ok(header + &index_line::<1>(rounds)? + &index_line::<10>(rounds)?)
}

fn index_line<const WIDTH: u32>(rounds: usize) -> Result<String> {
    let (mut world, entities) = filled(Threads::One, LOOK_UPS, mover);
    let cell = |index| Cell::<WIDTH>::key(&mover(index).0);
    let pairs = Vec::from_iter((0..LOOK_UPS).map(cell).zip(entities));
    let wanted = input::shuffled((0..LOOK_UPS).map(cell).collect());

    let mut sip = map_case::<WIDTH, RandomState>(&pairs, wanted.clone());
    let fast = map_case::<WIDTH, hashbrown::DefaultHashBuilder>(&pairs, wanted.clone());
    world.insert_resource(Tally(0));
    let mut schedule = Schedule::new();
    schedule.add(look_up::<WIDTH>(wanted));
    let ours = Case::repeated(
        world,
        move |world| schedule.run(world).expect("a look-up cannot fail"),
        |world| Digest::of(world.resource::<Tally>().expect("it was inserted").0),
    );

    let expected = sip.result();
    let times = interleave(&mut [sip, checked(fast, expected)?, checked(ours, expected)?], rounds);
    let speed = times[0].min(times[1]) / times[2];
    let mut cells = vec![WIDTH.to_string()];
    cells.extend(times.into_iter().map(report::time));
    cells.extend([report::ratio(speed), report::verdict(speed >= INDEX_TARGET)]);
    Ok(report::line(&cells))
}

#[system]
fn look_up<const WIDTH: u32>(#[arg] ref wanted: Vec<Cell<WIDTH>>, cells: Index<Cell<WIDTH>>, mut tally: ResMut<Tally>) {
    tally.0 = wanted.iter().map(|cell| cells.get(cell)).fold(0, tally_found);
}

fn map_case<const WIDTH: u32, S: BuildHasher + Default + 'static>(
    pairs: &[(Cell<WIDTH>, Entity)],
    wanted: Vec<Cell<WIDTH>>,
) -> Case {
    let mut map = HashMap::<_, Vec<Entity>, S>::default();
    pairs.iter().for_each(|&(cell, entity)| map.entry(cell).or_default().push(entity));
    Case::repeated(
        (map, 0),
        move |(map, sum)| {
            *sum = wanted.iter().map(|cell| map.get(cell).map_or(&[][..], Vec::as_slice)).fold(0, tally_found);
        },
        |(_, sum)| Digest::of(*sum),
    )
}

/// It reads an id, as any user of the answer would.
#[inline]
fn tally_found(sum: u32, found: &[Entity]) -> u32 {
    let last = found.last().map_or(0, |entity| entity.to_bits());
    sum.wrapping_add(found.len() as u32).wrapping_add((last ^ (last >> 32)) as u32)
}
