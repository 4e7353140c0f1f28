//! Gives a loop's body a copy of a value in place of the value itself.
//!
//! The copy lives in registers and is always stored back, so a conditional store becomes a select, which vectorises. For a
//! split column there is no other way, and the compiler takes the copy apart again into a vector for each word.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{MaybeUninit, needs_drop};
use std::ptr;

use super::cache::{LARGEST_STREAMED_BYTES, stream};
use super::rows::{RowPlace, Rows};
use super::shape::ShapeKind;
use crate::component::words::{LANES, WORD_BYTES, Word, copy_words};
use crate::util::tuples::for_each_tuple;

/// A larger value does not fit in registers.
const LARGEST_COPIED_BYTES: usize = 64;

/// Room for the copies that one row's item points to. Dropping it puts them back, also after a panic.
pub trait Stage {
    /// A stage that holds nothing yet.
    fn empty() -> Self;
}

macro_rules! stage_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($T: Stage),*> Stage for ($($T,)*) {
            #[inline(always)]
            fn empty() -> Self {
                ($($T::empty(),)*)
            }
        }
    };
}
stage_tuple!();
for_each_tuple!(stage_tuple);

/// The stage of a value that lies in one piece. Its size does not depend on `T`, which may be huge.
#[repr(C)]
pub struct ValueStage<T> {
    alignment: [T; 0],
    room: MaybeUninit<[u8; LARGEST_STREAMED_BYTES]>,
    /// Null while the stage is empty.
    row: *mut T,
    streams: bool,
}

impl<T> Stage for ValueStage<T> {
    #[inline(always)]
    fn empty() -> Self {
        Self { alignment: [], room: MaybeUninit::uninit(), row: ptr::null_mut(), streams: false }
    }
}

impl<T> ValueStage<T> {
    /// What owns memory is seldom vectorised.
    pub(super) const IS_WORTH_COPYING: bool = matches!(size_of::<T>(), 1..=LARGEST_COPIED_BYTES) && !needs_drop::<T>();

    /// Takes the value of `row`, and gives its place here.
    ///
    /// # Safety
    /// The value fits the room. The caller has `row` to itself, and until the stage is dropped uses the value only through
    /// the result. With `streams`, it also keeps the rules of [`stream`].
    #[inline(always)]
    pub(super) unsafe fn take(&mut self, row: *mut T, streams: bool) -> *mut T {
        let copy = self.room.as_mut_ptr().cast::<T>();
        // SAFETY: the room is large and aligned enough for a `T`.
        unsafe { ptr::copy_nonoverlapping(row, copy, 1) };
        (self.row, self.streams) = (row, streams);
        copy
    }
}

impl<T> Drop for ValueStage<T> {
    #[inline(always)]
    fn drop(&mut self) {
        let copy = self.room.as_ptr().cast::<T>();
        // SAFETY: the room holds the row's value, and `take` was promised the rest.
        unsafe {
            if self.streams {
                stream(copy, self.row);
            } else if !self.row.is_null() {
                ptr::copy_nonoverlapping(copy, self.row, 1);
            }
        }
    }
}

/// The stage of a value from a split column.
pub struct SplitStage<T> {
    value: MaybeUninit<T>,
    /// Null unless the value is to go back.
    first_word: *mut Word,
}

impl<T> Stage for SplitStage<T> {
    #[inline(always)]
    fn empty() -> Self {
        Self { value: MaybeUninit::uninit(), first_word: ptr::null_mut() }
    }
}

impl<T> SplitStage<T> {
    const WORDS: usize = size_of::<T>() / WORD_BYTES;

    /// Puts a row's value together, and gives its first word in the column and its place here.
    ///
    /// # Safety
    /// `chunks` are those of a split column of `T` that `at` counts, and the caller may read that row.
    #[inline(always)]
    unsafe fn gather<const SHAPE: u8>(&mut self, chunks: *const [Word], at: RowPlace) -> (*const Word, *mut T) {
        let (offset, value) = (at.chunk * LANES * Self::WORDS + at.lane, self.value.as_mut_ptr());
        if Self::WORDS == 0 {
            return (ptr::null(), value);
        }
        // SAFETY: as the caller promises.
        unsafe {
            let first_word = chunks.cast::<Word>().add(offset);
            copy_words((first_word, LANES), (value.cast(), 1), Self::WORDS);
            if const { SHAPE != ShapeKind::LateLoads as u8 } {
                // LLVM moves no load past an assumption. Without one, it may make a choice between two words a load from
                // a chosen address, which does not vectorise.
                std::hint::assert_unchecked(offset < chunks.len());
            }
            (first_word, value)
        }
    }
}

impl<T> Drop for SplitStage<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.first_word.is_null() {
            // SAFETY: the value came from there, and the row is still the loop's alone.
            unsafe { copy_words((self.value.as_ptr().cast(), 1), (self.first_word, LANES), Self::WORDS) };
        }
    }
}

/// The chunks of a split column that a run lies in, as a slice `S` of words.
///
/// A loop borrows them whole, for only a reference tells the compiler that columns do not alias. Without that, it would
/// store the words that the body never wrote.
pub struct SplitRows<S, T>(S, PhantomData<T>);

macro_rules! split_rows {
    ($slice:ty, $item:ty, $from_raw_parts:ident, $shape:ident, |$this:ident, $stage:ident, $at:ident| $staged:expr) => {
        impl<'w, T> SplitRows<$slice, T> {
            /// # Safety
            /// `column` is the start of a split column of `T`, which has the rows. For `'w`, nobody else writes the chunks
            /// that they lie in, or reads them if the slice is mutable.
            #[inline(always)]
            pub(crate) unsafe fn new(column: *mut T, start: usize, len: usize) -> Self {
                let (first, chunk_words) = (start / LANES, LANES * SplitStage::<T>::WORDS);
                let chunks = (start + len).div_ceil(LANES) - first;
                // SAFETY: as the caller promises. Such a column has room for whole chunks, and any bytes are words.
                let words = unsafe {
                    std::slice::$from_raw_parts(column.cast::<Word>().add(first * chunk_words), chunks * chunk_words)
                };
                Self(words, PhantomData)
            }
        }

        impl<'w, T: 'w> Rows for SplitRows<$slice, T> {
            type Item = $item;
            type Stage = SplitStage<T>;
            const IS_SPLIT: bool = true;

            unsafe fn row(&mut self, _: usize) -> $item {
                unreachable!("a split component is lent only from a stage")
            }

            #[inline(always)]
            unsafe fn staged_row<const $shape: u8>(
                &mut self,
                $at: RowPlace,
                $stage: &mut SplitStage<T>,
                _: bool,
            ) -> $item {
                let $this = self;
                // SAFETY: the row is in these chunks, and its item is dead before the stage is dropped.
                unsafe { $staged }
            }
        }
    };
}
split_rows!(&'w [Word], &'w T, from_raw_parts, SHAPE, |this, stage, at| &*stage.gather::<SHAPE>(this.0, at).1);
split_rows!(&'w mut [Word], &'w mut T, from_raw_parts_mut, SHAPE, |this, stage, at| {
    let (first_word, value) = stage.gather::<SHAPE>(&raw mut *this.0, at);
    stage.first_word = first_word.cast_mut();
    &mut *value
});

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use crate::simd::{Rows, ShapeKind};

    /// Streams over the rows where the processor can, and else uses the ordinary loop.
    fn stream<R: Rows>(rows: R, len: usize, body: impl FnMut(R::Item)) {
        // SAFETY: the tests pass the true length, and keep no item.
        unsafe {
            match ShapeKind::Streaming.is_supported() {
                true => rows.sweep::<{ ShapeKind::Streaming as u8 }>(0..len, body),
                false => rows.sweep::<{ ShapeKind::Baseline as u8 }>(0..len, body),
            }
        }
    }

    #[test]
    fn changes_reach_the_rows_at_any_alignment_and_in_each_column() {
        for skipped in 0..4 {
            let (mut words, mut second) = (Vec::from_iter(0..100u32), [[1u64; 4]; 5]);
            let first = &mut words[skipped..].as_chunks_mut::<16>().0[..5];
            stream((first, &mut second[..]), 5, |(first, second)| {
                first.iter_mut().for_each(|word| *word += 1000);
                second[3] = 7;
            });
            let expected = (0..100).map(|at| at as u32 + if (skipped..skipped + 80).contains(&at) { 1000 } else { 0 });
            assert_eq!((words, second), (expected.collect(), [[1, 1, 1, 7]; 5]));
        }
    }

    #[test]
    fn a_panic_leaves_each_row_as_the_body_left_it() {
        let mut rows = ["a", "b", "c"].map(|text| (text.to_owned(), 0u8));
        let body = |row: &mut (String, u8)| assert_ne!(std::mem::replace(row, ("new".to_owned(), 1)).0, "b");
        assert!(catch_unwind(AssertUnwindSafe(|| stream(&mut rows[..], 3, body))).is_err());
        assert_eq!(rows, [("new".to_owned(), 1), ("new".to_owned(), 1), ("c".to_owned(), 0)]);
    }

    #[test]
    fn a_panic_in_a_copy_leaves_each_row_as_the_body_left_it() {
        let mut rows = [[1, 0], [2, 0], [3, 0]];
        let body = |row: &mut [u32; 2]| {
            row[1] = 9;
            assert_ne!(row[0], 2);
        };
        // SAFETY: the length is true, the processor can run the shape, and the body keeps no item.
        let sweep = || unsafe {
            match ShapeKind::Copy.is_supported() {
                true => rows.as_mut_slice().sweep::<{ ShapeKind::Copy as u8 }>(0..3, body),
                false => rows.as_mut_slice().sweep::<{ ShapeKind::Baseline as u8 }>(0..3, body),
            }
        };
        assert!(catch_unwind(AssertUnwindSafe(sweep)).is_err());
        assert_eq!(rows, [[1, 9], [2, 9], [3, 0]]);
    }
}
