//! Which version of each `for_each` loop ran, and what a row cost in it.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use super::{JobKind, LoopVersion, Trace};

/// The traced runs of one `for_each` system in the version that it has settled on.
#[derive(Clone, Debug)]
pub struct LoopSummary {
    system: String,
    version: LoopVersion,
    runs: usize,
    rows: usize,
    time: Duration,
}

impl LoopSummary {
    /// The system's name.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// The latest version that ran outside a trial, or `Trial` if the trace has no such run.
    pub fn version(&self) -> LoopVersion {
        self.version
    }

    /// The mean rows of a run.
    pub fn rows(&self) -> usize {
        self.rows / self.runs
    }

    /// The time of the runs divided by their rows. Threads that share a loop make it smaller.
    pub fn nanos_per_row(&self) -> f64 {
        self.time.as_secs_f64() * 1e9 / self.rows as f64
    }
}

impl fmt::Display for LoopSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}, {} rows, {:.2} ns a row", self.system, self.version, self.rows(), self.nanos_per_row())
    }
}

/// The loops that had rows, in the order of their first runs.
pub(super) fn summaries(trace: &Trace) -> Vec<LoopSummary> {
    let (mut all, mut places) = (Vec::new(), HashMap::new());
    for job in trace.jobs().iter().filter(|job| job.kind() != JobKind::Help) {
        let (Some(version), Some(rows @ 1..)) = (job.loop_version(), job.rows()) else { continue };
        let empty = || LoopSummary { system: job.system().to_owned(), version, runs: 0, rows: 0, time: Duration::ZERO };
        let place = *places.entry(job.system()).or_insert_with(|| {
            all.push(empty());
            all.len() - 1
        });
        let summary = &mut all[place];
        if version != summary.version && version != LoopVersion::Trial {
            *summary = empty();
        }
        if version == summary.version {
            (summary.runs, summary.rows, summary.time) =
                (summary.runs + 1, summary.rows + rows, summary.time + job.own_time());
        }
    }
    all
}
