//! Times a loop: what a row costs, and which shape is faster.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::Rows;
use super::shape::{LoopShape, ShapeKind};
use crate::jobs::{RowCost, Workers};
use crate::trace::LoopVersion;
use crate::util::stopwatch::Stopwatch;

const MOST_CANDIDATES: usize = 5;
/// Each shape gets this many runs in a row. The first, with cold caches and branch predictors, then hardly counts.
const RUNS_PER_CANDIDATE: u32 = 4;
/// The trial is repeated now and then, for the data may have changed its nature. That is likeliest as a game begins.
const RUNS_BETWEEN_TRIALS: [u32; 3] = [64, 512, 4096];
/// A smaller column may still be in a cache for its next reader, whose loss the trial would not see.
const SMALLEST_STREAM_BYTES: usize = 48 << 20;

/// What is measured of one candidate.
struct Score {
    /// In the current run, on all threads. The first candidate's also counts for runs outside a trial.
    nanos: AtomicU64,
    rows: AtomicU32,
    /// The lowest mean time for a row in any run of the trial.
    best: f32,
}

/// A run is `begin`, any number of `batch`es on any threads, and `end`.
#[repr(C)] // What a routine run reads comes first, to span few cache lines.
pub(crate) struct Tuner {
    cost: RowCost,
    runs: u32,
    /// What `batch` uses outside a trial.
    shape: LoopShape,
    fastest: LoopShape,
    /// Whether the latest run was on one thread, outside a trial.
    is_routine: bool,
    in_trial: bool,
    timed: bool,
    /// What the streaming shape would write for a row. Zero if the loop has no such shape.
    streamed_bytes: u8,
    /// Whether `Lookahead` stands in for `Blocks` or `LateLoads`, from which a loop with look-ups gains nothing.
    pub(crate) looks_up: bool,
    is_split: bool,
    copies: bool,
    /// Whether the latest trial could stream.
    may_stream: bool,
    /// How many of `shapes` take part in a trial. Zero before the first.
    candidates: u8,
    shapes: [LoopShape; MOST_CANDIDATES],
    /// A place in `RUNS_BETWEEN_TRIALS`.
    repeats: u8,
    rows_at_trial: usize,
    scores: [Score; MOST_CANDIDATES],
}

impl Tuner {
    #[inline]
    pub(crate) fn new<R: Rows>() -> Self {
        Self {
            is_split: R::IS_SPLIT,
            copies: R::COPIES,
            may_stream: false,
            shapes: [LoopShape::BASELINE; _],
            cost: RowCost::default(),
            runs: 0,
            rows_at_trial: 0,
            streamed_bytes: const { R::STREAMED_BYTES as u8 },
            looks_up: false,
            candidates: 0,
            repeats: 0,
            shape: LoopShape::BASELINE,
            fastest: LoopShape::BASELINE,
            in_trial: false,
            timed: false,
            is_routine: false,
            scores: [const { Score { nanos: AtomicU64::new(0), rows: AtomicU32::new(0), best: f32::INFINITY } }; _],
        }
    }

    #[inline]
    pub(crate) fn cost(&self) -> RowCost {
        self.cost
    }

    pub(crate) fn sample_next_run(&mut self) {
        self.cost.sample_next_run();
    }

    /// What the latest run used.
    pub(crate) fn version(&self) -> LoopVersion {
        match self.shape.kind() {
            _ if self.in_trial => LoopVersion::Trial,
            ShapeKind::Baseline => LoopVersion::Baseline,
            ShapeKind::Copy if self.is_split => LoopVersion::Split,
            ShapeKind::LateLoads => LoopVersion::Split,
            ShapeKind::Copy if self.copies => LoopVersion::Copy,
            ShapeKind::Plain | ShapeKind::Copy => LoopVersion::Plain,
            ShapeKind::Wide if self.is_split => LoopVersion::WideSplit,
            ShapeKind::Wide => LoopVersion::Wide,
            ShapeKind::Blocks => LoopVersion::Blocks,
            ShapeKind::Streaming => LoopVersion::Streaming,
            ShapeKind::Lookahead => LoopVersion::Lookahead,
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
        self.shape = if workers.options.tuned_loop { self.fastest } else { LoopShape::BASELINE };
        Some(self.shape)
    }

    /// `is_reread` says that what a batch writes is used again straight after it.
    pub(crate) fn begin(&mut self, workers: Workers<'_>, rows: usize, is_reread: bool) {
        let may_stream = !is_reread && rows.saturating_mul(self.streamed_bytes.into()) >= SMALLEST_STREAM_BYTES;
        let is_due = self.runs >= RUNS_BETWEEN_TRIALS[usize::from(self.repeats)];
        self.repeats = (self.repeats + u8::from(is_due)).min(RUNS_BETWEEN_TRIALS.len() as u8 - 1);
        if is_due || rows / 4 > self.rows_at_trial || may_stream != self.may_stream || self.candidates == 0 {
            (self.runs, self.rows_at_trial, self.may_stream) = (0, rows, may_stream);
            self.pick_candidates();
            self.scores.iter_mut().for_each(|score| score.best = f32::INFINITY);
        }
        self.shape = if workers.options.tuned_loop { self.fastest } else { LoopShape::BASELINE };
        self.in_trial = self.runs < RUNS_PER_CANDIDATE * u32::from(self.candidates)
            && workers.options.default_shape() != LoopShape::BASELINE;
        self.timed = self.cost.wants_sample() || self.in_trial;
    }

    /// Runs some `rows` of the loop. `number` tells the batches of one run apart.
    #[inline]
    pub(crate) fn batch<T>(&self, rows: usize, number: usize, run: impl FnOnce(LoopShape) -> T) -> T {
        let candidate =
            self.in_trial.then(|| ((self.runs / RUNS_PER_CANDIDATE) as usize + number) % usize::from(self.candidates));
        let stopwatch = self.timed.then(Stopwatch::start);
        let result = run(candidate.map_or(self.shape, |candidate| self.shapes[candidate]));
        if let Some(stopwatch) = stopwatch {
            let score = &self.scores[candidate.unwrap_or(0)];
            score.nanos.fetch_add(stopwatch.nanos(), Relaxed);
            score.rows.fetch_add(rows as u32, Relaxed);
        }
        result
    }

    fn pick_candidates(&mut self) {
        let kinds = [
            Some(ShapeKind::Copy),
            Some(match (self.looks_up, self.is_split) {
                (true, _) => ShapeKind::Lookahead,
                (_, true) => ShapeKind::LateLoads,
                _ => ShapeKind::Blocks,
            }),
            Some(ShapeKind::Baseline),
            ShapeKind::Wide.is_supported().then_some(ShapeKind::Wide),
            self.may_stream.then_some(ShapeKind::Streaming),
        ];
        self.candidates = 0;
        for kind in kinds.into_iter().flatten() {
            self.shapes[usize::from(self.candidates)] = LoopShape::detect(kind);
            self.candidates += 1;
        }
    }

    pub(crate) fn is_split(&self) -> bool {
        self.is_split
    }

    /// What a row costs, by the `rows` that a timed run has had so far.
    pub(crate) fn cost_so_far(&self, rows: usize) -> RowCost {
        let nanos: u64 = self.scores.iter().map(|score| score.nanos.load(Relaxed)).sum();
        RowCost::spread(Some(nanos as f32), rows)
    }

    #[inline]
    pub(crate) fn end(&mut self, rows: usize, was_one_piece: bool) {
        self.runs += 1;
        self.is_routine = was_one_piece && !self.in_trial;
        if self.timed {
            self.take_scores(rows);
        }
    }

    fn take_scores(&mut self, all_rows: usize) {
        let (mut all_nanos, mut lowest, mut fastest) = (0, f32::INFINITY, None);
        for (score, shape) in self.scores.iter_mut().zip(self.shapes) {
            let (nanos, rows) = (std::mem::take(score.nanos.get_mut()), std::mem::take(score.rows.get_mut()));
            all_nanos += nanos;
            if self.in_trial && rows > 0 {
                score.best = score.best.min(nanos as f32 / rows as f32);
            }
            if self.in_trial && score.best < lowest {
                (lowest, fastest) = (score.best, Some(shape));
            }
        }
        self.fastest = fastest.unwrap_or(self.fastest);
        self.cost.record(all_rows, all_nanos);
    }
}
