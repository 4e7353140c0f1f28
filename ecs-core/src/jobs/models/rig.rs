//! What the models are built from.
use std::sync::{Arc, Mutex};

use loom::cell::Cell;

use crate::error::Result;
use crate::jobs::{Affinity, Executor, FrameId, Job, Origin, Pool, Rank, RunOptions, Workers};
use crate::util::lock::lock;

/// Memory that only the executor's promises guard. Loom panics if two accesses, one a write, are not ordered. The
/// standard mutex only makes the cell `Sync`: loom does not see it, so it orders nothing.
#[derive(Clone)]
pub(super) struct Plain(Arc<Mutex<Cell<u32>>>);

impl Plain {
    pub(super) fn zeros<const N: usize>() -> [Self; N] {
        std::array::from_fn(|_| Self(Arc::new(Mutex::new(Cell::new(0)))))
    }

    pub(super) fn get(&self) -> u32 {
        lock(&self.0).get()
    }

    pub(super) fn add(&self, amount: u32) {
        let sum = self.get() + amount;
        lock(&self.0).set(sum);
    }

    /// A job's code that adds one, and the values of `inputs`.
    pub(super) fn bump(&self, inputs: &[&Self]) -> impl FnOnce() -> Result + Send + use<> {
        let (output, inputs): (Self, Vec<Self>) = (self.clone(), inputs.iter().copied().cloned().collect());
        move || {
            output.add(1 + inputs.iter().map(Self::get).sum::<u32>());
            Ok(())
        }
    }
}

/// A fresh executor, for one run of a model.
pub(super) struct Rig {
    pub(super) executor: Arc<Executor>,
    pub(super) frame: FrameId,
    updates: u64,
}

impl Rig {
    pub(super) fn origin(&mut self) -> Origin {
        self.updates += 1;
        Origin { system: "model".into(), job: None, frame: self.frame, rank: Rank { update: self.updates, step: 0 } }
    }

    pub(super) fn submit(
        &mut self,
        affinity: Affinity,
        after: &[&Job],
        work: impl FnOnce() -> Result + Send + 'static,
    ) -> Job {
        self.executor.batch(1).add(self.origin(), affinity, after.iter().copied().cloned().collect(), work)
    }

    /// Waits for every job. A race inside one shows up here, for the executor catches loom's panic.
    pub(super) fn finish(&self) {
        self.executor.wait_for_all();
        if let Err(error) = self.executor.take_failures() {
            panic!("{error}");
        }
    }
}

/// Runs `model` once for each interleaving of its threads. Loom fails a run in which all of them are blocked.
pub(super) fn check(pool_threads: usize, model: fn(&mut Rig)) {
    // The executor only asks this pool for its size.
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(pool_threads).build().unwrap());
    loom::model(move || {
        let executor = Executor::new(Pool::unshared(&pool, pool_threads + 1));
        model(&mut Rig { executor, frame: FrameId(0), updates: 0 });
    });
}

/// Shares a loop with a piece for each of `cells`, and checks on return that each piece has run once.
pub(super) fn bump_each_in_a_loop(executor: &Arc<Executor>, cells: &[Plain]) {
    Workers { executor, options: &RunOptions::default() }
        .split(cells.len(), cells.len(), &|piece| cells[piece.start].add(1));
    assert!(cells.iter().all(|cell| cell.get() == 1));
}
