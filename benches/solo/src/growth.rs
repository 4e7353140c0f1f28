//! Whether ten times the size costs about ten times the time and memory.

use bench_harness::input::TINY_ENTITIES;
use bench_harness::{Case, Threads, Workload, interleave, process, report};
use bench_ours::components::{Health, slots};
use bench_ours::{digest, filled, fragments, systems};

use crate::{Result, checked};

/// The most that one step may multiply a cost by, unless the data has outgrown a cache.
const STEEPEST: f64 = 12.0;

/// What grows, and the costs that are watched meanwhile.
pub struct Axis {
    pub noun: &'static str,
    pub sizes: &'static [u32],
    pub lines: &'static [Line],
}

pub struct Line {
    pub title: &'static str,
    pub case: fn(size: u32) -> Result<Case>,
    /// What the cost at a size is divided by.
    pub divisor: fn(size: u32) -> f64,
    /// Whether it runs on one thread, so that its instructions do not depend on timing.
    pub is_countable: bool,
}

const fn line(title: &'static str, case: fn(u32) -> Result<Case>) -> Line {
    Line { title, case, divisor: |_| 1.0, is_countable: true }
}

pub const ENTITIES: Axis = Axis {
    noun: "Entities",
    sizes: &[10_000, 100_000, 1_000_000, 10_000_000],
    lines: &[
        line("`spawn_batch`", |count| ours(Workload::SpawnBatch(count))),
        line("`despawn`, one by one", |count| ours(Workload::Despawn(count))),
        line("A frame of one system", |count| ours(Workload::Integrate(count))),
    ],
};

pub const TABLES: Axis = Axis {
    noun: "Tables of one entity",
    sizes: &[10, 100, 1_000, 10_000],
    lines: &[
        line("A frame of one system", |archetypes| ours(Workload::Fragmented { archetypes, each: 1 })),
        Line { divisor: mean_columns, ..line("Making them ÷ a table's mean columns", making_tables) },
    ],
};

pub const SYSTEMS: Axis = Axis {
    noun: "Tiny systems",
    sizes: &[10, 100, 1_000, 10_000],
    lines: &[
        line("Adding them and the first frame, one thread", adding_systems),
        Line { is_countable: false, ..line("The same, 2 threads", |count| ours(Workload::AddSystems(count))) },
        line("A later frame, one thread", |count| ours(Workload::TinySystems(count, Threads::One))),
        Line {
            is_countable: false,
            ..line("The same, 2 threads", |count| ours(Workload::TinySystems(count, Threads::Many)))
        },
    ],
};

pub fn entities(rounds: usize) -> Result<String> {
    let mut table = Table::timed(&ENTITIES, rounds)?;
    let hold = |count| Ok(bench_ours::cases(Workload::HoldMovers(count)));
    table.weigh("Memory, 24 bytes of data each", |_| 1.0, hold)?;
    Ok(table.markdown)
}

pub fn tables(rounds: usize) -> Result<String> {
    let mut table = Table::timed(&TABLES, rounds)?;
    table.weigh("Memory ÷ a table's mean columns", mean_columns, |count| Ok(fragments(count, 1)))?;
    Ok(table.markdown)
}

pub fn systems(rounds: usize) -> Result<String> {
    let mut table = Table::timed(&SYSTEMS, rounds)?;
    let hold = |count| {
        let (mut world, _) = filled(Threads::One, TINY_ENTITIES, slots);
        let mut schedule = systems::tiny(count);
        schedule.run(&mut world)?;
        Ok((world, schedule))
    };
    table.weigh("Memory, with the world", |_| 1.0, hold)?;
    Ok(table.markdown)
}

/// It takes more tags to tell more tables apart, and each tag is a column to make and to hold.
fn mean_columns(tables: u32) -> f64 {
    (0..tables).map(|tags| f64::from(1 + tags.count_ones())).sum::<f64>() / f64::from(tables)
}

fn making_tables(count: u32) -> Result<Case> {
    let make = move |world: &mut Option<_>| *world = Some(fragments(count, 1));
    let case = Case::fresh(|| None, make, |world| digest::<Health>(world.as_mut().unwrap()));
    checked(case, bench_plain::expected(Workload::HoldArchetypes(count)))
}

fn adding_systems(count: u32) -> Result<Case> {
    checked(bench_ours::add_systems(count, Threads::One), bench_plain::expected(Workload::AddSystems(count)))
}

fn ours(workload: Workload) -> Result<Case> {
    checked(bench_ours::cases(workload).swap_remove(0), bench_plain::expected(workload))
}

/// A column for each size, and a line for each cost.
pub struct Table {
    sizes: &'static [u32],
    pub markdown: String,
}

impl Table {
    pub fn new(axis: &Axis) -> Self {
        let mut titles = vec![axis.noun.to_owned()];
        titles.extend(axis.sizes.iter().map(u32::to_string));
        titles.push(format!("{STEEPEST}× a step at most"));
        Self { sizes: axis.sizes, markdown: report::header(&titles) }
    }

    fn timed(axis: &Axis, rounds: usize) -> Result<Self> {
        let mut table = Self::new(axis);
        for line in axis.lines {
            let mut cases = axis.sizes.iter().copied().map(line.case).collect::<Result<Vec<_>>>()?;
            table.push(line.title, &interleave(&mut cases, rounds), line.divisor, report::time);
        }
        Ok(table)
    }

    /// Counts the bytes that stay allocated while what `make` gives is alive.
    fn weigh<T>(&mut self, title: &str, divisor: fn(u32) -> f64, make: impl Fn(u32) -> Result<T>) -> Result {
        let mut weights = Vec::new();
        for &size in self.sizes {
            let before = process::allocated_bytes();
            let _alive = make(size)?;
            let Some((before, after)) = before.zip(process::allocated_bytes()) else { return Ok(()) };
            weights.push(after.saturating_sub(before) as f64);
        }
        self.push(title, &weights, divisor, report::bytes);
        Ok(())
    }

    pub fn push(&mut self, title: &str, costs: &[f64], divisor: fn(u32) -> f64, show: fn(f64) -> String) {
        let costs = Vec::from_iter(costs.iter().zip(self.sizes).map(|(cost, &size)| cost / divisor(size)));
        let steps = || costs.windows(2).map(|pair| (pair[1], pair[1] / pair[0]));
        let mut cells = vec![title.to_owned(), show(costs[0])];
        cells.extend(steps().map(|(cost, step)| format!("{} ({})", show(cost), report::ratio(step))));
        cells.push(report::verdict(steps().all(|(_, step)| step <= STEEPEST)));
        self.markdown += &report::line(&cells);
    }
}
