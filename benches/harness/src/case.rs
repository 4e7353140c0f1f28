use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::Digest;

/// How long one case is sampled in one round, its untimed preparation included.
const TURN: Duration = Duration::from_millis(20);
const FEWEST_SAMPLES: usize = 3;
/// Shorter runs are timed in batches, so that reading the clock does not count.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(20);
const LONGEST_REPEATED: Duration = Duration::from_millis(100);
const CHECKED_RUNS: usize = 2;

/// One way to do one workload: its state, the timed step, and how to read the result.
pub struct Case {
    /// What sets this case apart from the library's others for the workload.
    pub idiom: &'static str,
    steps: Box<dyn Steps>,
}

impl Case {
    /// Times `run` again and again on the same state.
    pub fn repeated<S: 'static>(
        state: S,
        run: impl FnMut(&mut S) + 'static,
        digest: impl FnMut(&mut S) -> Digest + 'static,
    ) -> Self {
        Self::new(state, None, run, digest)
    }

    /// Like [`Self::repeated`], with an untimed `prepare` before each run.
    pub fn prepared<S: 'static>(
        state: S,
        prepare: impl FnMut(&mut S) + 'static,
        run: impl FnMut(&mut S) + 'static,
        digest: impl FnMut(&mut S) -> Digest + 'static,
    ) -> Self {
        Self::new(state, Some(Box::new(prepare)), run, digest)
    }

    /// Times `run` on a new state each time. Making and dropping the state is not timed.
    pub fn fresh<S: 'static>(
        mut make: impl FnMut() -> S + 'static,
        mut run: impl FnMut(&mut S) + 'static,
        mut digest: impl FnMut(&mut S) -> Digest + 'static,
    ) -> Self {
        Self::prepared(
            None,
            move |state| {
                // Dropped first, so that the new state reuses its memory.
                *state = None;
                *state = Some(make());
            },
            move |state| run(state.as_mut().expect("prepared before each run")),
            move |state| digest(state.as_mut().expect("run before it is read")),
        )
    }

    /// Only keeps `state` alive, for its memory to be measured.
    pub fn held<S: 'static>(state: S, digest: impl FnMut(&mut S) -> Digest + 'static) -> Self {
        Self::repeated(state, |_| {}, digest)
    }

    fn new<S: 'static>(
        state: S,
        prepare: Option<Prepare<S>>,
        run: impl FnMut(&mut S) + 'static,
        digest: impl FnMut(&mut S) -> Digest + 'static,
    ) -> Self {
        let steps = Box::new(Closures { state, prepare, run, digest });
        Self { idiom: "", steps }
    }

    /// Names the idiom.
    pub fn named(self, idiom: &'static str) -> Self {
        Self { idiom, ..self }
    }

    /// The result of a few runs. Call it first: timing runs each case a different number of times.
    pub fn result(&mut self) -> Digest {
        for _ in 0..CHECKED_RUNS {
            self.steps.time(1);
        }
        self.steps.digest()
    }

    /// The median of one turn's samples, in seconds for one run.
    fn median(&mut self) -> f64 {
        // The first run only brings the data back into the cache, unless it is too long to repeat.
        let first = self.steps.time(1);
        if first > LONGEST_REPEATED {
            return first.as_secs_f64();
        }
        let mut runs = 1;
        let mut samples = Vec::new();
        let start = Instant::now();
        while samples.len() < FEWEST_SAMPLES || start.elapsed() < TURN {
            let elapsed = self.steps.time(runs);
            if elapsed < SHORTEST_SAMPLE && self.steps.can_batch() {
                runs *= 2;
                samples.clear();
            } else {
                samples.push(elapsed.as_secs_f64() / f64::from(runs));
            }
        }
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    }
}

/// Times the cases in turns, and gives each one's lowest median, in seconds for one run.
///
/// A machine's speed drifts, so only figures from one call can be compared.
pub fn interleave(cases: &mut [Case], rounds: usize) -> Vec<f64> {
    let mut lowest = vec![f64::INFINITY; cases.len()];
    for round in 0..rounds {
        for turn in 0..cases.len() {
            let index = (round + turn) % cases.len();
            lowest[index] = lowest[index].min(cases[index].median());
        }
    }
    lowest
}

trait Steps {
    fn time(&mut self, runs: u32) -> Duration;
    fn can_batch(&self) -> bool;
    fn digest(&mut self) -> Digest;
}

type Prepare<S> = Box<dyn FnMut(&mut S)>;

struct Closures<S, R, D> {
    state: S,
    prepare: Option<Prepare<S>>,
    run: R,
    digest: D,
}

impl<S, R: FnMut(&mut S), D: FnMut(&mut S) -> Digest> Steps for Closures<S, R, D> {
    fn time(&mut self, runs: u32) -> Duration {
        if let Some(prepare) = &mut self.prepare {
            prepare(&mut self.state);
        }
        let start = Instant::now();
        timed_runs(runs, &mut self.state, &mut self.run);
        start.elapsed()
    }

    fn can_batch(&self) -> bool {
        self.prepare.is_none()
    }

    fn digest(&mut self) -> Digest {
        (self.digest)(&mut self.state)
    }
}

/// A function of its own, so that a profiler can tell the runs from their preparation.
#[inline(never)]
fn timed_runs<S>(runs: u32, state: &mut S, run: &mut impl FnMut(&mut S)) {
    for _ in 0..runs {
        run(black_box(state));
    }
}
