//! Measures work, to decide whether another thread is worth waking for it.

use std::panic::Location;
use std::sync::Mutex;

use super::Sharing;
use crate::util::lock::lock;
use crate::util::stopwatch::Stopwatch;

/// Reading the clock on every run would show in the time, and the more so the shorter the work is.
const RUNS_BETWEEN_SAMPLES: u8 = 7;
const RUNS_BETWEEN_TINY_SAMPLES: u8 = 255;
const TINY_NANOS: f32 = 5_000.0;

/// The lower of the last two samples, so that one interruption does not make cheap work look expensive.
#[derive(Clone, Copy, Debug, Default)]
struct Estimate {
    value: Option<f32>,
    latest: Option<f32>,
    runs_until_sample: u8,
}

impl Estimate {
    #[inline]
    fn wants_sample(&mut self) -> bool {
        let due = self.runs_until_sample == 0;
        self.runs_until_sample = self.runs_until_sample.saturating_sub(1);
        due
    }

    fn record(&mut self, sample: f32, total_nanos: f32) {
        let is_steady = self.latest.is_some_and(|latest| sample < 2.0 * latest && latest < 2.0 * sample);
        self.value = Some(self.latest.map_or(sample, |latest| latest.min(sample)));
        self.latest = Some(sample);
        self.runs_until_sample = match total_nanos < TINY_NANOS {
            true => RUNS_BETWEEN_TINY_SAMPLES,
            false if is_steady => RUNS_BETWEEN_SAMPLES,
            false => 0,
        };
    }
}

/// What one run of a job costs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct JobCost(Estimate);

impl JobCost {
    pub(crate) fn sample_next_run(&mut self) {
        self.0.runs_until_sample = 0;
    }

    /// A job that was never measured is not cheap.
    #[inline]
    pub(crate) fn is_cheap(&self, sharing: Sharing) -> bool {
        self.0.value.is_some_and(|nanos| nanos < sharing.shortest_nanos())
    }

    /// Whether the job is cheap and its next run need not be timed. A yes counts as that run.
    #[inline(always)]
    pub(crate) fn take_untimed_cheap_run(&mut self) -> bool {
        self.is_cheap(Sharing::Eager) && !self.0.wants_sample()
    }

    /// A stopwatch for `finish`, if this run is to be timed. Without a pool there is nothing to decide, so none is.
    #[inline(always)]
    pub(crate) fn start(&mut self, has_pool: bool) -> Option<Stopwatch> {
        (has_pool && self.0.wants_sample()).then(Stopwatch::start)
    }

    #[inline(always)]
    pub(crate) fn finish(&mut self, stopwatch: Option<Stopwatch>) {
        if let Some(stopwatch) = stopwatch {
            let nanos = stopwatch.nanos() as f32;
            self.0.record(nanos, nanos);
        }
    }
}

/// Notices a frame that is much longer than the one before. Tiny work is seldom timed, and may be the cause.
#[derive(Default)]
pub(crate) struct FrameCost(u64);

impl FrameCost {
    #[inline]
    pub(crate) fn has_jumped(&mut self, nanos: u64) -> bool {
        let slack = 2 * Sharing::Eager.shortest_nanos() as u64;
        let before = std::mem::replace(&mut self.0, nanos);
        // The first frame has timed everything, and has none to be compared with.
        before > 0 && nanos > before + before / 2 + slack
    }
}

/// What one row of a loop costs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowCost(Estimate);

impl RowCost {
    pub(crate) fn sample_next_run(&mut self) {
        self.0.runs_until_sample = 0;
    }

    /// The cost of a row, if `rows` of them take `nanos`.
    pub(crate) fn spread(nanos: Option<f32>, rows: usize) -> Self {
        Self(Estimate { value: nanos.map(|nanos| nanos / rows.max(1) as f32), ..Estimate::default() })
    }

    #[inline]
    pub(crate) fn nanos_for(&self, rows: usize) -> Option<f32> {
        self.0.value.map(|per_row| per_row * rows as f32)
    }

    /// Whether to time the run that is starting.
    #[inline]
    pub(crate) fn wants_sample(&mut self) -> bool {
        self.0.wants_sample()
    }

    /// `nanos` is the sum over all threads.
    pub(crate) fn record(&mut self, rows: usize, nanos: u64) {
        self.0.record(nanos as f32 / rows.max(1) as f32, nanos as f32);
    }
}

/// What a row costs, for each place in the source that has a parallel loop.
#[derive(Default)]
pub(crate) struct LoopCosts(Mutex<Vec<(&'static Location<'static>, RowCost)>>);

impl Clone for LoopCosts {
    fn clone(&self) -> Self {
        Self(Mutex::new(lock(&self.0).clone()))
    }
}

impl LoopCosts {
    pub(crate) fn sample_next_runs(&self) {
        lock(&self.0).iter_mut().for_each(|(_, cost)| cost.sample_next_run());
    }

    /// Lends `run` the cost of the loop at `site`, with no lock held.
    pub(crate) fn measure(&self, site: &'static Location<'static>, run: impl FnOnce(&mut RowCost)) {
        let mut cost = self.at(site, |cost| *cost);
        run(&mut cost);
        self.at(site, |kept| *kept = cost);
    }

    fn at<T>(&self, site: &'static Location<'static>, visit: impl FnOnce(&mut RowCost) -> T) -> T {
        let mut costs = lock(&self.0);
        let index = costs.iter().position(|(known, _)| *known == site).unwrap_or_else(|| {
            costs.push((site, RowCost::default()));
            costs.len() - 1
        });
        visit(&mut costs[index].1)
    }
}
