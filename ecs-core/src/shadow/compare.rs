//! What a shadow keeps of a component, and when that counts as changed.

use std::hash::Hasher;
use std::marker::PhantomData;

use crate::component::{Component, StateHasher};
use crate::simd::unequal_rows;
use crate::storage::{CHUNK_ROWS, RowMask, offsets};

/// Up to this many rows of a chunk are compared one by one.
const FEW_ROWS: u32 = 32;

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

    /// Whether a column with this value may be searched by `unequal_bytes`.
    fn goes_by_bytes(_source: &Self::Source) -> bool {
        false
    }

    /// The rows of a chunk whose bytes differ, and perhaps others. `None` if that cannot be told.
    #[inline(always)]
    fn unequal_bytes(_kept: &[Self::Value], _sources: &[Self::Source]) -> Option<RowMask> {
        None
    }

    /// Takes the new values if it is sure that every one has changed, as after a loop that moves everything.
    #[inline(always)]
    fn take_if_all_differ(_kept: &mut [Self::Value], _sources: &[Self::Source]) -> bool {
        false
    }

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

    /// A clone of what owns memory has other bytes. And where a NaN has no hash, equal bytes would decide what is
    /// reported, and so would padding and the processor.
    fn goes_by_bytes(source: &T) -> bool {
        !std::mem::needs_drop::<T>() && state_hash(source, T::hash_fields).is_some()
    }

    #[inline(always)]
    fn unequal_bytes(kept: &[T], sources: &[T]) -> Option<RowMask> {
        unequal_rows::<T, CHUNK_ROWS>(kept.try_into().ok()?, sources.try_into().ok()?)
    }

    #[inline(always)]
    #[allow(clippy::eq_op, reason = "the test for NaN")]
    fn take_if_all_differ(kept: &mut [T], sources: &[T]) -> bool {
        let all_differ = kept.iter().zip(sources).all(|(kept, source)| kept != source && source == source);
        if all_differ {
            kept.clone_from_slice(sources);
        }
        all_differ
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
    new != new && old != old && state_hash(old, hash).is_some_and(|old| Some(old) == state_hash(new, hash))
}

#[cold]
fn state_hash<T>(value: &T, hash: fn(&T, &mut StateHasher)) -> Option<u64> {
    let mut hasher = StateHasher::new();
    hash(value, &mut hasher);
    hasher.opaque().is_none().then(|| hasher.finish())
}

/// A bit for each row of one chunk that may differ.
#[inline(always)]
pub(super) fn suspects<P: Projection>(kept: &[P::Value], sources: &[P::Source], by_bytes: bool) -> RowMask {
    // `!=` has a branch for each field, so it is several times slower than a look at the bytes.
    match by_bytes.then(|| P::unequal_bytes(kept, sources)).flatten() {
        Some(rows) if rows.count_ones() <= FEW_ROWS => {
            offsets(rows).filter(|&row| P::may_differ(&kept[row], &sources[row])).fold(0, |mask, row| mask | 1 << row)
        }
        _ => rows_where(kept, sources, P::may_differ),
    }
}

/// A bit for each row of one chunk that passes the test.
#[inline(always)]
fn rows_where<K, S>(kept: &[K], sources: &[S], test: impl Fn(&K, &S) -> bool) -> RowMask {
    // A byte for each row lets the compiler test several rows at once.
    let mut flags = [0_u8; CHUNK_ROWS];
    for ((flag, kept), source) in flags.iter_mut().zip(kept).zip(sources) {
        *flag = test(kept, source).into();
    }
    // The product gathers the lowest bits of eight bytes in its top byte.
    let bits = |eight: &[u8; 8]| (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    RowMask::from_le_bytes(std::array::from_fn(|byte| bits(&flags.as_chunks().0[byte])))
}
