//! Switches for how work is run.

use super::Sharing;

/// How a world runs its work. No setting changes a result, which tests and benchmarks use them to show.
///
/// ```
/// use ecs_core::prelude::*;
///
/// let mut world = World::with_threads(4);
/// world.options_mut().force_parallel = true;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunOptions {
    /// Lets release builds use the AVX2, AVX-512 and block versions of a loop. Off forces the baseline. On by default.
    pub tuned_loop: bool,
    /// Lets neighbouring `for_each` systems run tile by tile, while their rows are in cache. On by default.
    pub fusion: bool,
    /// Lets snapshots, restores and checksums skip the chunks that were not written. On by default.
    pub skip_unchanged: bool,
    /// Sends every job to the pool and splits every loop, however cheap they are. Off by default.
    pub force_parallel: bool,
    /// Like `force_parallel`, and takes ready jobs and the pieces of a loop in an order drawn from this seed.
    pub shuffle: Option<u64>,
    /// A schedule sets it for the length of a frame.
    pub(crate) sharing: Sharing,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            tuned_loop: true,
            fusion: true,
            skip_unchanged: true,
            force_parallel: false,
            shuffle: None,
            sharing: Sharing::Eager,
        }
    }
}

impl RunOptions {
    #[inline]
    pub(crate) fn is_forced(&self) -> bool {
        self.force_parallel || self.shuffle.is_some()
    }
}
