//! The world's share in its systems' random numbers.

use super::{World, Written};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Seed {
    pub(crate) value: u64,
    /// The calls of `run_system` with an `Rng` since the seed was set. Their systems are fresh, and cannot count their own runs.
    pub(crate) lone_runs: u64,
}

impl Seed {
    /// The run count that a system starts with in `run_system`. No system in a schedule gets that far.
    pub(crate) fn next_lone_run(&mut self) -> u64 {
        self.lone_runs = self.lone_runs.wrapping_add(1);
        (1 << 63) | (self.lone_runs.wrapping_sub(1))
    }
}

impl World {
    /// What the [`Rng`](crate::Rng) of every system is keyed on. It is 0 until set.
    pub fn seed(&self) -> u64 {
        self.seed.value
    }

    /// Sets the seed, once every job has finished.
    #[track_caller]
    pub fn set_seed(&mut self, seed: u64) {
        self.note_direct_write(Written::Other("set the seed"));
        // A new rows epoch makes each system look at the seed again.
        self.storage_mut();
        self.seed = Seed { value: seed, lone_runs: 0 };
    }
}
