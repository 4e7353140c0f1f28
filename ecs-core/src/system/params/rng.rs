//! What is behind a system's `Rng` parameters.

use crate::random::{hash_name, split_mix};
use crate::util::index::index_type;

index_type! {
    /// An `Rng`'s place among those of one system.
    pub RngIndex
}

/// What one system's random numbers are keyed on.
pub(crate) struct RandomKey {
    /// How often its body was started. The rest follows from the world and the system, so only this is state.
    pub(crate) runs: u64,
    seed_and_name: u64,
    /// Tells a hook from the systems and the earlier hooks of its name.
    pub(crate) instance: u64,
    pub(crate) parameters: usize,
}

impl Default for RandomKey {
    fn default() -> Self {
        Self { runs: Self::NOT_STARTED, seed_and_name: 0, instance: 0, parameters: 0 }
    }
}

impl RandomKey {
    /// The `runs` of a system that has been in no frame. It is the largest number that every JSON tool keeps exact.
    pub(crate) const NOT_STARTED: u64 = (1 << 53) - 1;

    /// A system that joins a world after `frames` counts on from a number that no earlier one of its name has reached.
    pub(crate) fn start(&mut self, frames: u64) {
        if self.runs == Self::NOT_STARTED {
            self.runs = u64::from(frames as u32) << 20;
        }
    }

    #[inline]
    pub(crate) fn refresh(&mut self, seed: u64, name: &str) {
        if self.parameters > 0 {
            self.seed_and_name = split_mix(seed, hash_name(name));
        }
    }

    pub(super) fn add_parameter(&mut self) -> RngIndex {
        self.parameters += 1;
        RngIndex::new(self.parameters - 1)
    }

    #[inline]
    pub(super) fn of(&self, parameter: RngIndex) -> u64 {
        split_mix(split_mix(self.seed_and_name.wrapping_add(self.instance), self.runs), parameter.get() as u64)
    }
}
