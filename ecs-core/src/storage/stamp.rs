//! The version at which some rows were last written.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Version;

/// Set once the [write log](super::WriteLog) knows of the latest write. No version has this bit, so a writer clears it
/// at no cost.
const LOGGED: u64 = 1 << 63;

/// It is atomic, for threads that share rows stamp them. It orders nothing: the executor does that.
#[derive(Default)]
pub(super) struct ChangeStamp(AtomicU64);

impl ChangeStamp {
    #[inline(always)]
    pub(super) fn get(&self) -> Version {
        Version(self.0.load(Relaxed) & !LOGGED)
    }

    /// It takes one branch. No version reaches the bit below `LOGGED`, so that is the sign of a difference.
    #[inline(always)]
    pub(super) fn any_after(stamps: &[Self; 8], since: Version) -> bool {
        stamps.iter().fold(0, |bits, stamp| bits | since.0.wrapping_sub(stamp.0.load(Relaxed))) & LOGGED >> 1 != 0
    }

    #[inline(always)]
    pub(super) fn set(&self, now: Version) {
        self.0.store(now.0, Relaxed);
    }

    /// Like `set`, but leaves the cache line alone if it can, for threads that share it.
    #[inline(always)]
    pub(super) fn set_once(&self, now: Version) {
        if self.0.load(Relaxed) != now.0 {
            self.set(now);
        }
    }

    /// The version of a stamp that is not logged, with no step to mask the bit.
    #[inline(always)]
    pub(super) fn unlogged_mut(&mut self) -> &mut u64 {
        debug_assert!(self.is_unlogged());
        self.0.get_mut()
    }

    #[inline]
    pub(super) fn is_unlogged(&self) -> bool {
        self.0.load(Relaxed) & LOGGED == 0
    }

    /// Says whether it was set since the last call. Nobody may be setting it.
    #[inline]
    pub(super) fn log(&self) -> bool {
        let is_unlogged = self.is_unlogged();
        if is_unlogged {
            self.0.store(self.0.load(Relaxed) | LOGGED, Relaxed);
        }
        is_unlogged
    }

    pub(super) fn unlog(&self) {
        self.set(self.get());
    }
}
