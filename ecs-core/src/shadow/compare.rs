//! What a shadow keeps of a component, and when that counts as changed.

use std::hash::Hasher;
use std::marker::PhantomData;

use crate::component::{Component, StateHasher};
use crate::storage::{CHUNK_ROWS, RowMask};

/// A type whose changes can be found by value: any that is `Clone + PartialEq`.
#[diagnostic::on_unimplemented(
    message = "the changes of `{Self}` cannot be found by value, for it is not `Clone + PartialEq`",
    label = "cannot be compared",
    note = "derive both for it, or filter by `ChunkChanged<{Self}>`, which goes by write access and needs neither"
)]
pub trait Comparable: Clone + PartialEq {}

#[diagnostic::do_not_recommend]
impl<T: Clone + PartialEq> Comparable for T {}

/// Makes the value that a shadow keeps for each row.
pub(crate) trait Projection: 'static {
    type Source: Component;
    type Value: Send + Sync + 'static;

    fn project(source: &Self::Source) -> Self::Value;

    /// The test for every row of a written chunk. It may be true in vain.
    fn may_differ(kept: &Self::Value, source: &Self::Source) -> bool;

    /// The last word, for the rows that `may_differ`.
    #[inline(always)]
    fn differs(_kept: &Self::Value, _source: &Self::Source) -> bool {
        true
    }
}

/// Keeps a clone of the component.
pub(crate) struct Whole<T>(PhantomData<fn() -> T>);

impl<T: Component + Comparable> Projection for Whole<T> {
    type Source = T;
    type Value = T;

    #[inline(always)]
    fn project(source: &T) -> T {
        source.clone()
    }

    #[inline(always)]
    fn may_differ(kept: &T, source: &T) -> bool {
        kept != source
    }

    #[inline(always)]
    fn differs(kept: &T, source: &T) -> bool {
        !is_same_nan(kept, source, T::hash_fields)
    }
}

pub(crate) fn differs<T: PartialEq>(old: &T, new: &T, hash: fn(&T, &mut StateHasher)) -> bool {
    old != new && !is_same_nan(old, new, hash)
}

/// A value with a NaN equals nothing, so two such go by their state hashes, for which all NaNs are one.
#[inline(always)]
#[allow(clippy::eq_op, reason = "the test for NaN")]
fn is_same_nan<T: PartialEq>(old: &T, new: &T, hash: fn(&T, &mut StateHasher)) -> bool {
    let hash = |value| {
        let mut hasher = StateHasher::new();
        hash(value, &mut hasher);
        hasher.opaque().is_none().then(|| hasher.finish())
    };
    new != new && old != old && hash(old).is_some_and(|old| Some(old) == hash(new))
}

/// A bit for each row of one chunk that may differ.
#[inline(always)]
pub(super) fn suspects<P: Projection>(kept: &[P::Value], sources: &[P::Source]) -> RowMask {
    // A byte for each row lets the compiler compare several rows at once.
    let mut flags = [0_u8; CHUNK_ROWS];
    for ((flag, kept), source) in flags.iter_mut().zip(kept).zip(sources) {
        *flag = P::may_differ(kept, source).into();
    }
    // The product gathers the lowest bits of eight bytes in its top byte.
    let bits = |eight: &[u8; 8]| (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    RowMask::from_le_bytes(std::array::from_fn(|byte| bits(&flags.as_chunks().0[byte])))
}
