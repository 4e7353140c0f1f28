//! Whether ten times the size costs about ten times the time and memory.

use bench_harness::input::TINY_ENTITIES;
use bench_harness::{Case, Threads, Workload, interleave, process, report};
use bench_ours::components::{Health, slots};
use bench_ours::{digest, filled, fragments, systems};

use crate::{Result, checked};

/// The most that one step may multiply a cost by, unless the data has outgrown a cache.
const STEEPEST: f64 = 12.0;

pub fn entities(rounds: usize) -> Result<String> {
    let mut table = Table::new("Entities", &[10_000, 100_000, 1_000_000, 10_000_000], rounds);
    table.time("`spawn_batch`", |count| ours(Workload::SpawnBatch(count)))?;
    table.time("`despawn`, one by one", |count| ours(Workload::Despawn(count)))?;
    table.time("A frame of one system", |count| ours(Workload::Integrate(count)))?;
    table.weigh("Memory, 24 bytes of data each", |count| Ok(bench_ours::cases(Workload::HoldMovers(count))))?;
    Ok(table.markdown)
}

pub fn tables(rounds: usize) -> Result<String> {
    let mut table = Table::new("Tables of one entity", &[10, 100, 1_000, 10_000], rounds);
    table.time("A frame of one system", |archetypes| ours(Workload::Fragmented { archetypes, each: 1 }))?;
    // It takes more tags to tell more tables apart, and each tag is a column to make and to hold.
    table.divisor = |count| (0..count).map(|tags| f64::from(1 + tags.count_ones())).sum::<f64>() / f64::from(count);
    table.time("Making them ÷ a table's mean columns", |count| {
        let make = move |world: &mut Option<_>| *world = Some(fragments(count, 1));
        let case = Case::fresh(|| None, make, |world| digest::<Health>(world.as_mut().unwrap()));
        checked(case, bench_plain::expected(Workload::HoldArchetypes(count)))
    })?;
    table.weigh("Memory ÷ a table's mean columns", |count| Ok(fragments(count, 1)))?;
    Ok(table.markdown)
}

pub fn systems(rounds: usize) -> Result<String> {
    let mut table = Table::new("Tiny systems", &[10, 100, 1_000, 10_000], rounds);
    table.time("Adding them, and the first frame", |count| ours(Workload::AddSystems(count)))?;
    table.time("A frame, one thread", |count| ours(Workload::TinySystems(count, Threads::One)))?;
    table.time("A frame, 2 threads", |count| ours(Workload::TinySystems(count, Threads::Many)))?;
    table.weigh("Memory, with the world", |count| {
        let (mut world, _) = filled(Threads::One, TINY_ENTITIES, slots);
        let mut schedule = systems::tiny(count);
        schedule.run(&mut world)?;
        Ok((world, schedule))
    })?;
    Ok(table.markdown)
}

fn ours(workload: Workload) -> Result<Case> {
    checked(bench_ours::cases(workload).swap_remove(0), bench_plain::expected(workload))
}

/// A column for each size, and a line for each cost.
struct Table {
    sizes: &'static [u32],
    rounds: usize,
    /// What the costs at a size are divided by.
    divisor: fn(u32) -> f64,
    markdown: String,
}

impl Table {
    fn new(noun: &str, sizes: &'static [u32], rounds: usize) -> Self {
        let mut titles = vec![noun.to_owned()];
        titles.extend(sizes.iter().map(u32::to_string));
        titles.push(format!("{STEEPEST}× a step at most"));
        Self { sizes, rounds, divisor: |_| 1.0, markdown: report::header(&titles) }
    }

    fn time(&mut self, title: &str, case: impl Fn(u32) -> Result<Case>) -> Result {
        let mut cases = self.sizes.iter().copied().map(case).collect::<Result<Vec<_>>>()?;
        self.push(title, &interleave(&mut cases, self.rounds), report::time);
        Ok(())
    }

    /// Counts the bytes that stay allocated while what `make` gives is alive.
    fn weigh<T>(&mut self, title: &str, make: impl Fn(u32) -> Result<T>) -> Result {
        let mut weights = Vec::new();
        for &size in self.sizes {
            let before = process::allocated_bytes();
            let _alive = make(size)?;
            let Some((before, after)) = before.zip(process::allocated_bytes()) else { return Ok(()) };
            weights.push(after.saturating_sub(before) as f64);
        }
        self.push(title, &weights, report::bytes);
        Ok(())
    }

    fn push(&mut self, title: &str, costs: &[f64], show: fn(f64) -> String) {
        let costs = Vec::from_iter(costs.iter().zip(self.sizes).map(|(cost, &size)| cost / (self.divisor)(size)));
        let steps = || costs.windows(2).map(|pair| (pair[1], pair[1] / pair[0]));
        let mut cells = vec![title.to_owned(), show(costs[0])];
        cells.extend(steps().map(|(cost, step)| format!("{} ({})", show(cost), report::ratio(step))));
        cells.push(report::verdict(steps().all(|(_, step)| step <= STEEPEST)));
        self.markdown += &report::line(&cells);
    }
}
