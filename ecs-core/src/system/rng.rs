//! [`Rng`] as a system parameter.
#![allow(unsafe_code)]

use super::{Abort, Context, Params, RowParam, SystemParam};
use crate::entity::Entity;
use crate::jobs::Rows;
use crate::query::{Run, TableColumns};
use crate::random::{Rng, hash_name, split_mix};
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
    parameters: usize,
}

impl Default for RandomKey {
    fn default() -> Self {
        Self { runs: Self::NOT_STARTED, seed_and_name: 0, parameters: 0 }
    }
}

impl RandomKey {
    /// The `runs` of a system that has been in no frame. It is the largest number that every JSON tool keeps exact.
    pub(crate) const NOT_STARTED: u64 = (1 << 53) - 1;

    /// A system that joins a world after `frames` counts on from a number that no earlier one of its name has reached.
    pub(super) fn start(&mut self, frames: u64) {
        if self.runs == Self::NOT_STARTED {
            self.runs = u64::from(frames as u32) << 20;
        }
    }
    #[inline]
    pub(super) fn refresh(&mut self, seed: u64, name: &str) {
        if self.parameters > 0 {
            self.seed_and_name = split_mix(seed, hash_name(name));
        }
    }

    #[inline]
    fn of(&self, parameter: RngIndex) -> u64 {
        split_mix(split_mix(self.seed_and_name, self.runs), parameter.get() as u64)
    }
}

// SAFETY: it is a copy.
unsafe impl SystemParam for Rng {
    type Item<'w> = Self;
    type State = RngIndex;

    fn declare(params: &mut Params) -> RngIndex {
        params.random.parameters += 1;
        RngIndex::new(params.random.parameters - 1)
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w RngIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        Ok(Self::new(context.params.random.of(*index)))
    }
}

pub struct RngRows<'w> {
    key: u64,
    entities: &'w [Entity],
}

impl Rows for RngRows<'_> {
    type Item = Rng;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Rng {
        // SAFETY: the row exists.
        Rng::keyed(self.key, unsafe { self.entities.row(index) }.to_bits())
    }
}

// SAFETY: it reads only the id of its own row.
unsafe impl RowParam for Rng {
    type Item<'w> = Self;
    type State = RngIndex;
    type Piece<'w> = u64;
    type Rows<'w> = RngRows<'w>;

    fn declare_state(params: &mut Params) -> RngIndex {
        Self::declare(params)
    }

    #[inline(always)]
    unsafe fn begin_piece<'w>(index: &'w RngIndex, context: &'w Context<'w>) -> Result<Self::Piece<'w>, Abort> {
        Ok(context.params.random.of(*index))
    }

    #[inline(always)]
    unsafe fn rows<'w>(key: &mut Self::Piece<'w>, columns: &mut TableColumns<'w>, run: Run) -> Self::Rows<'w> {
        RngRows { key: *key, entities: &columns.entities()[run.rows()] }
    }
}
