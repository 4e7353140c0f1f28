//! Everything that is known about a schedule on a world, in one value.

mod chrome;
mod critical_path;
mod diagram;
mod html;
mod loops;
mod sync_points;

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::time::Duration;

use super::{
    GraphNode, Holdup, JobKind, JobSpan, LoopVersion, NodeKind, Skip, SkipReason, TableInfo, Trace, Wait, WaitCause,
};
use ecs_core::{Graph, Result, Schedule, World};

pub use chrome::to_chrome_trace;
pub use diagram::{to_dot, to_mermaid};
pub use loops::LoopSummary;
pub use sync_points::SyncPoint;

/// The graph, the trace and the tables of a schedule on a world, and what follows from them.
///
/// `Display` gives a summary for a terminal.
///
/// ```
/// use ecs_core::{inspect::Report, prelude::*};
///
/// #[derive(Component)] struct Heat(f32);
///
/// #[system(for_each)] fn warm(heat: &mut Heat) { heat.0 += 1.0; }
/// #[system] fn count(world: &mut World) { println!("{}", world.len()); }
///
/// let (mut world, mut schedule) = (World::new(), Schedule::new());
/// world.spawn(Heat(0.0));
/// schedule.add((warm, count));
///
/// world.start_trace(60);
/// schedule.run(&mut world)?;
/// let report = Report::new(&mut schedule, &mut world)?;
///
/// assert!(report.sync_points()[0].system().unwrap().ends_with("count"));
/// let page = report.to_html();
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Report {
    graph: Graph,
    trace: Trace,
    tables: Vec<TableInfo>,
    skipped_commands: Vec<(String, u64)>,
    /// Each system that did not run, once for each reason, with the number of frames.
    not_run: Vec<(Skip, usize)>,
    sync_points: Vec<SyncPoint>,
    loops: Vec<LoopSummary>,
    /// For each node of the graph, its mean time in a frame.
    node_times: Vec<Duration>,
    critical_path: Vec<usize>,
    /// As the page takes it.
    history: serde_json::Value,
}

impl Report {
    /// Takes stock. The times come from the world's running trace, which goes on; without one there are none.
    ///
    /// # Errors
    /// As for [`Schedule::graph`].
    pub fn new(schedule: &mut Schedule, world: &mut World) -> Result<Self> {
        let (graph, trace) = (schedule.graph(world)?, world.trace());
        let node_times = critical_path::node_times(&graph, &trace);
        Ok(Self {
            tables: world.tables().collect(),
            skipped_commands: world.skipped_commands().map(|(system, count)| (system.to_owned(), count)).collect(),
            not_run: if trace.frames().is_empty() { counted(&schedule.skipped()) } else { counted(trace.skips()) },
            sync_points: sync_points::ranked(&trace),
            loops: loops::summaries(&trace),
            critical_path: critical_path::longest_chain(&graph, &node_times),
            history: serde_json::Value::Null,
            node_times,
            graph,
            trace,
        })
    }

    /// Adds an entity's [history](crate::recording::Replay::history) to the page: its values over time, and who wrote each.
    #[cfg(feature = "recording")]
    #[must_use]
    pub fn with_history(self, history: &ecs_core::recording::History) -> Self {
        Self { history: html::history(history), ..self }
    }

    /// The sync points, most expensive first. The end of the frame, which every `run` has, comes last.
    pub fn sync_points(&self) -> &[SyncPoint] {
        &self.sync_points
    }

    /// Which version of each `for_each` loop ran, and what a row cost.
    pub fn loops(&self) -> &[LoopSummary] {
        &self.loops
    }

    /// The longest chain of nodes that wait for one another, first to last, each with its mean time in a frame.
    pub fn critical_path(&self) -> Vec<(&str, Duration)> {
        let nodes: Vec<_> = self.graph.nodes().collect();
        self.critical_path.iter().map(|&node| (nodes[node].name(), self.node_times[node])).collect()
    }

    /// One HTML page that needs no network.
    pub fn to_html(&self) -> String {
        html::page(self)
    }
}

/// Gathers the items with equal keys. The groups are in the order of their first items, and none is empty.
fn grouped<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> impl Iterator<Item = Vec<T>> {
    let (mut groups, mut indexes) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let index = *indexes.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups.into_iter()
}

/// The failures of one system count as one reason, for their texts may differ from frame to frame.
fn counted(skips: &[Skip]) -> Vec<(Skip, usize)> {
    let reason = |skip: &Skip| (!matches!(skip.reason(), SkipReason::Failed(_))).then(|| skip.reason().to_string());
    grouped(skips, |&skip| (skip.system(), reason(skip))).map(|group| (group[0].clone(), group.len())).collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "frames traced: {}", self.trace.frames().len())?;
        let nodes: Vec<_> = self.graph.nodes().collect();
        for &node in &self.critical_path {
            writeln!(f, "critical path: {:>9.1?}  {}", self.node_times[node], nodes[node].label())?;
        }
        for point in &self.sync_points {
            writeln!(f, "sync point: {point}\n  {}", point.advice())?;
        }
        self.loops.iter().try_for_each(|summary| writeln!(f, "loop: {summary}"))?;
        for (earlier, later) in self.graph.nodes().zip(self.graph.nodes().skip(1)) {
            if let Some(obstacle) = later.fusion_obstacle() {
                writeln!(f, "not fused: `{}` and `{}`: {obstacle}", earlier.name(), later.name())?;
            }
        }
        for (system, count) in &self.skipped_commands {
            writeln!(f, "commands of `{system}` that hit dead entities: {count}")?;
        }
        for (skip, frames) in &self.not_run {
            writeln!(f, "{skip} (frames: {frames})")?;
        }
        self.graph.clashes().iter().try_for_each(|clash| writeln!(f, "could clash: {clash}"))?;
        self.graph.warnings().iter().try_for_each(|warning| writeln!(f, "warning: {warning}"))
    }
}
