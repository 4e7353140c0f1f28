//! What a system remembers of a walk from one run to the next. The walk may skip what is unchanged only if it is made again
//! as it was then.

use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// How a walk was called. Saves hold these numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct WalkCall(u32);

impl WalkCall {
    /// The run has not walked.
    pub(crate) const NONE: Self = Self(0);
    /// The run is from a save that does not tell.
    pub(crate) const UNKNOWN: Self = Self(1);
    /// The caller has chosen whether to skip.
    pub(crate) const EXPLICIT: Self = Self(2);

    /// The place of a call stands for its closure.
    pub(crate) fn at(place: &Location<'_>) -> Self {
        Self(place.line() << 10 | place.column() & 0x3ff)
    }
}

pub(crate) struct WalkMemory(AtomicU32);

impl Default for WalkMemory {
    fn default() -> Self {
        Self::from_bits(WalkCall::UNKNOWN.0)
    }
}

impl WalkMemory {
    pub(crate) fn from_bits(bits: u32) -> Self {
        Self(bits.into())
    }

    pub(crate) fn bits(&self) -> u32 {
        self.0.load(Relaxed)
    }

    /// Only the running system calls it.
    #[inline]
    pub(crate) fn replace(&self, call: WalkCall) -> WalkCall {
        let before = WalkCall(self.bits());
        self.0.store(call.0, Relaxed);
        before
    }
}
