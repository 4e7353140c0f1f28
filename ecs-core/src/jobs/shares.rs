//! Deals out the pieces of a parallel loop.
//!
//! Each thread begins with the same share in every frame, so its rows are still in its own cache. Where cores do not
//! share a cache, rows that change hands cost as much as the second thread gains.

use std::ops::Range;

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

use super::sync::{AtomicU64, Ordering::Relaxed};

/// The part of `0..count` that one of `takers` gets.
pub(super) fn share_of(count: usize, taker: usize, takers: usize) -> Range<usize> {
    let border = |taker: usize| count / takers * taker + count % takers * taker / takers;
    border(taker)..border(taker + 1)
}

/// Holds the pieces that nobody has claimed: the start of a range in the high half, its end in the low half.
pub(super) struct Shares(SmallVec<[CachePadded<AtomicU64>; 4]>);

impl Shares {
    pub(super) fn new(pieces: usize, threads: usize) -> Self {
        assert!(u32::try_from(pieces).is_ok(), "a loop has fewer than 2^32 pieces");
        let count = threads.min(pieces).max(1);
        let mut shares = SmallVec::with_capacity(count);
        for share in 0..count {
            let range = share_of(pieces, share, count);
            shares.push(CachePadded::new(AtomicU64::new((range.start as u64) << 32 | range.end as u64)));
        }
        Self(shares)
    }

    /// Claims pieces until none is left: this thread's share from its front, then each other from its back.
    /// `pool_thread` is the thread's number in its pool, if it has one.
    pub(super) fn for_each_claim(&self, pool_thread: Option<usize>, mut visit: impl FnMut(usize)) {
        let count = self.0.len();
        // The first share is kept for the frame's own thread.
        let own = pool_thread.map_or(0, |number| (1 + number % (count - 1).max(1)) % count);
        for step in 0..count {
            let from_front = step == 0;
            let shrink = |range: u64| {
                (range >> 32 < range & 0xffff_ffff).then(|| if from_front { range + (1 << 32) } else { range - 1 })
            };
            while let Ok(range) = self.0[(own + step) % count].fetch_update(Relaxed, Relaxed, shrink) {
                visit(if from_front { range >> 32 } else { (range & 0xffff_ffff) - 1 } as usize);
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_begins_with_its_own_share_and_then_empties_the_others() {
        let claims = |pool_thread| {
            let mut claims = Vec::new();
            Shares::new(7, 3).for_each_claim(pool_thread, |piece| claims.push(piece));
            claims
        };
        assert_eq!(claims(None), [0, 1, 3, 2, 6, 5, 4]);
        assert_eq!(claims(Some(0)), [2, 3, 6, 5, 4, 1, 0]);
        assert_eq!(claims(Some(1)), [4, 5, 6, 1, 0, 3, 2]);
        assert_eq!(claims(Some(2)), claims(Some(0)));
    }
}
