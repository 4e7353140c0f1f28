//! Newtypes for indices and for ids that are never reused.

use std::sync::atomic::{AtomicU64, Ordering};

/// Declares a 32-bit index, so that one kind cannot be passed for another.
macro_rules! index_type {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        #[allow(dead_code, reason = "not every kind of index needs every item")]
        impl $name {
            /// Stands for "none" where an `Option` would cost space.
            pub(crate) const NONE: Self = Self(u32::MAX);

            #[inline(always)]
            pub(crate) const fn new(index: usize) -> Self {
                debug_assert!(index <= u32::MAX as usize);
                Self(index as u32)
            }

            #[inline(always)]
            pub(crate) const fn get(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use index_type;

/// A number that this process hands out once. Later ones are greater. It is only ever compared, so it never
/// reaches a result. The default is `NONE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct UniqueId(u64);

impl UniqueId {
    /// Equal to no id that [`UniqueId::new`] gives.
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Scrambles a number, the same way on every platform (the finaliser of SplitMix64).
#[inline]
pub(crate) const fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
