//! Times a loop: what a row costs, and which shape is faster.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::{LoopShape, LoopVersion, RowCost, Stopwatch, Workers};

const CANDIDATES: [LoopShape; 3] = [LoopShape::Plain, LoopShape::Blocks, LoopShape::Baseline];
/// Each shape gets this many runs in a row. The first, with cold caches and branch predictors, then hardly counts.
const RUNS_PER_TURN: u32 = 4;
const TRIAL_RUNS: u32 = RUNS_PER_TURN * CANDIDATES.len() as u32;
/// The trial is repeated now and then, for the data may have changed its nature.
const RUNS_BETWEEN_TRIALS: u32 = 4096;

/// A run is `begin`, any number of `batch`es on any threads, and `end`.
pub(crate) struct Tuner {
    cost: RowCost,
    runs: u32,
    rows_at_trial: usize,
    /// What `batch` uses outside a trial.
    shape: LoopShape,
    fastest: LoopShape,
    in_trial: bool,
    timed: bool,
    /// Whether the latest run was on one thread, outside a trial.
    is_routine: bool,
    nanos: AtomicU64,
    /// For each candidate, the bits of its lowest time for a row. Positive floats sort as their bits do.
    best: [AtomicU32; CANDIDATES.len()],
}

impl Tuner {
    pub(crate) fn new() -> Self {
        Self {
            cost: RowCost::default(),
            runs: 0,
            rows_at_trial: 0,
            shape: LoopShape::Baseline,
            fastest: LoopShape::Baseline,
            in_trial: false,
            timed: false,
            is_routine: false,
            nanos: AtomicU64::new(0),
            best: [const { AtomicU32::new(u32::MAX) }; _],
        }
    }

    #[inline]
    pub(crate) fn cost(&self) -> RowCost {
        self.cost
    }

    /// What the latest run used.
    pub(crate) fn version(&self) -> LoopVersion {
        match self.shape {
            _ if self.in_trial => LoopVersion::Trial,
            LoopShape::Baseline => LoopVersion::Baseline,
            LoopShape::Plain => LoopVersion::Plain,
            LoopShape::Blocks => LoopVersion::Blocks,
        }
    }

    /// The shape for a whole run over the same rows as the latest, if there is nothing to decide or measure in it.
    /// Such a run needs no `begin` or `end`.
    #[inline(always)]
    pub(crate) fn routine(&mut self, workers: Workers<'_>) -> Option<LoopShape> {
        if !self.is_routine || workers.options.is_forced() || self.cost.wants_sample() {
            return None;
        }
        self.runs += 1;
        self.shape = if workers.options.tuned_loop { self.fastest } else { LoopShape::Baseline };
        Some(self.shape)
    }

    pub(crate) fn begin(&mut self, workers: Workers<'_>, rows: usize) {
        if self.runs >= RUNS_BETWEEN_TRIALS || rows / 4 > self.rows_at_trial {
            self.runs = 0;
            self.rows_at_trial = rows;
            self.best = [const { AtomicU32::new(u32::MAX) }; _];
        }
        self.shape = if workers.options.tuned_loop { self.fastest } else { LoopShape::Baseline };
        self.in_trial = self.runs < TRIAL_RUNS && workers.default_shape() != LoopShape::Baseline;
        self.timed = self.cost.wants_sample() || self.in_trial;
    }

    /// Runs some `rows` of the loop. `turn` tells the batches of one run apart.
    #[inline]
    pub(crate) fn batch<T>(&self, rows: usize, turn: usize, run: impl FnOnce(LoopShape) -> T) -> T {
        let candidate = ((self.runs / RUNS_PER_TURN) as usize + turn) % CANDIDATES.len();
        let stopwatch = self.timed.then(Stopwatch::start);
        let result = run(if self.in_trial { CANDIDATES[candidate] } else { self.shape });
        if let Some(stopwatch) = stopwatch {
            let nanos = stopwatch.nanos();
            self.nanos.fetch_add(nanos, Relaxed);
            if self.in_trial {
                self.best[candidate].fetch_min((nanos as f32 / rows.max(1) as f32).to_bits(), Relaxed);
            }
        }
        result
    }

    /// What a row costs, by the `rows` that a timed run has had so far.
    pub(crate) fn cost_so_far(&self, rows: usize) -> RowCost {
        RowCost::spread(Some(self.nanos.load(Relaxed) as f32), rows)
    }

    #[inline]
    pub(crate) fn end(&mut self, rows: usize, was_one_piece: bool) {
        self.runs += 1;
        self.is_routine = was_one_piece && !self.in_trial;
        if self.timed {
            self.cost.record(rows, std::mem::take(self.nanos.get_mut()));
            if self.in_trial {
                let times = self.best.iter().map(|best| best.load(Relaxed));
                self.fastest =
                    times.zip(CANDIDATES).min_by_key(|(time, _)| *time).map_or(self.fastest, |(_, shape)| shape);
            }
        }
    }
}
