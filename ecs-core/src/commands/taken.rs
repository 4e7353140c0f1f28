//! Finds out whether anybody took a placeholder from a buffer, so that only then the world is searched for it.
//!
//! A `PendingEntity` is `Copy` and borrows nothing, so it cannot tell its buffer. Each recording has a number instead,
//! which is set in a table that the whole process shares. A later number in the same slot can make a flag look set. That
//! costs a search which finds nothing, and changes no result.

use crate::util::defer::defer;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The highest number that was set in each slot. Playback waits for all jobs, which is what orders the accesses.
static SLOTS: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

thread_local! {
    /// The flag of the buffer that is converting the target of a command, and so keeps that id to itself.
    static SHIELDED: Cell<TakenFlag> = const { Cell::new(TakenFlag(0)) };
}

/// Says whether a placeholder was taken from one recording of one command buffer. The default is always set.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct TakenFlag(u64);

impl TakenFlag {
    /// The first of `count` new flags.
    pub(crate) fn reserve(count: usize) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(count as u64, Relaxed))
    }

    #[inline]
    pub(crate) fn nth(self, position: usize) -> Self {
        Self(self.0 + position as u64)
    }

    #[inline]
    fn slot(self) -> &'static AtomicU64 {
        &SLOTS[(self.0 % SLOTS.len() as u64) as usize]
    }

    #[inline]
    pub(super) fn is_set(self) -> bool {
        self.slot().load(Relaxed) >= self.0
    }

    #[inline]
    pub(super) fn set(self) {
        if !self.is_set() && SHIELDED.get() != self {
            self.slot().fetch_max(self.0, Relaxed);
        }
    }

    /// Runs `convert`, during which this thread does not set the flag.
    #[inline(always)]
    pub(super) fn shielded<T>(self, convert: impl FnOnce() -> T) -> T {
        SHIELDED.set(self);
        let _reset = defer(|| SHIELDED.set(TakenFlag(0)));
        convert()
    }
}
