//! Which version of each `for_each` loop ran, and what a row cost in it.

use std::fmt;
use std::time::Duration;

use super::{JobKind, JobSpan, LoopVersion, Trace, grouped};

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
    let jobs = trace.jobs().iter().filter(|job| job.kind() != JobKind::Help);
    let runs = jobs.filter_map(|job| Some((job, job.loop_version()?, job.rows().filter(|&rows| rows > 0)?)));
    grouped(runs, |&(job, ..)| job.system()).map(summary).collect()
}

/// Each run comes with its version and its rows.
fn summary(mut runs: Vec<(&JobSpan, LoopVersion, usize)>) -> LoopSummary {
    if runs.iter().any(|&(_, version, _)| version != LoopVersion::Trial) {
        runs.retain(|&(_, version, _)| version != LoopVersion::Trial);
    }
    let latest = runs.chunk_by(|one, next| one.1 == next.1).next_back().expect("a group is not empty");
    let (job, version, _) = latest[0];
    LoopSummary {
        system: job.system().to_owned(),
        version,
        runs: latest.len(),
        rows: latest.iter().map(|(.., rows)| rows).sum(),
        time: latest.iter().map(|(job, ..)| job.own_time()).sum(),
    }
}
