//! The loop over neighbouring rows, in each shape.
//!
//! Each column reaches the loop as an argument of its own, so the compiler knows that the columns do not alias.
#![allow(unsafe_code)]

use std::ops::Range;

use super::cache::{StoreFence, streamed_bytes};
use super::shape::ShapeKind;
use super::stage::{Stage, ValueStage};
use crate::component::words::LANES;
use crate::util::inlined;
use crate::util::tuples::for_each_tuple;

const BLOCK_ROWS: usize = 8;
const HALF_BLOCK_ROWS: usize = BLOCK_ROWS / 2;

/// One row of a run, counted both ways. Only a split column looks at the chunk and the lane.
#[derive(Clone, Copy)]
pub struct RowPlace {
    /// From the run's first row.
    pub(crate) index: usize,
    /// From the chunk of the run's first row.
    pub(super) chunk: usize,
    pub(super) lane: usize,
}

impl RowPlace {
    /// In a run that begins at row `start` of its table.
    #[inline(always)]
    pub(crate) fn new(start: usize, index: usize) -> Self {
        let row = start % LANES + index;
        Self { index, chunk: row / LANES, lane: row % LANES }
    }
}

/// Neighbouring rows that a loop can index: a slice, a value repeated for each row, or a tuple of such.
pub trait Rows: Sized {
    /// What one row yields.
    type Item;

    #[doc(hidden)]
    type Stage: Stage;

    /// Whether it has a split column, so that only `staged_row` can give an item.
    #[doc(hidden)]
    const IS_SPLIT: bool = false;

    /// Whether `ShapeKind::Copy` has anything to copy.
    #[doc(hidden)]
    const COPIES: bool = false;

    /// The bytes of a row that `ShapeKind::Streaming` writes past the cache.
    #[doc(hidden)]
    const STREAMED_BYTES: usize = 0;

    /// # Safety
    /// `index` is one of the rows, and is not asked for twice.
    unsafe fn row(&mut self, index: usize) -> Self::Item;

    /// Like `row`, but the item may point to copies on the stage.
    ///
    /// # Safety
    /// As for `row`. The stage is empty, stays where it is, and is dropped after the item is dead and before the next is
    /// taken. With `may_stream`, the processor has AVX, and the rows are left alone until a `StoreFence` is dropped.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn staged_row<const SHAPE: u8>(
        &mut self,
        at: RowPlace,
        _: &mut Self::Stage,
        _may_stream: bool,
    ) -> Self::Item {
        // SAFETY: as the caller promises.
        unsafe { self.row(at.index) }
    }

    /// Calls `body` for each row, in order, compiled as part of the caller. Only a split column cares where `rows` begins.
    ///
    /// # Safety
    /// These are the `rows` of their table, and the processor can run the shape that `SHAPE` numbers. If that shape has a
    /// stage or a column is split, `body` keeps no item.
    #[inline(always)]
    unsafe fn sweep<const SHAPE: u8>(self, rows: Range<usize>, mut body: impl FnMut(Self::Item)) {
        // SAFETY: as the caller promises.
        unsafe { (self,).sweep::<SHAPE>(rows, inlined!(|(item,)| body(item))) };
    }
}

impl<'a, T> Rows for &'a [T] {
    type Item = &'a T;
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> &'a T {
        // SAFETY: the row exists.
        unsafe { &*self.as_ptr().add(index) }
    }
}

impl<'a, T> Rows for &'a mut [T] {
    type Item = &'a mut T;
    type Stage = ValueStage<T>;
    const COPIES: bool = ValueStage::<T>::IS_WORTH_COPYING;
    const STREAMED_BYTES: usize = streamed_bytes::<T>();

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> &'a mut T {
        // SAFETY: the row exists, and is handed out once.
        unsafe { &mut *element(self, index) }
    }

    #[inline(always)]
    unsafe fn staged_row<const SHAPE: u8>(
        &mut self,
        at: RowPlace,
        stage: &mut ValueStage<T>,
        may_stream: bool,
    ) -> &'a mut T {
        let streams = const { Self::STREAMED_BYTES > 0 } && may_stream;
        // SAFETY: as the caller promises. What is copied or streamed fits the stage.
        unsafe {
            let row = element(self, at.index);
            &mut *if streams || const { Self::COPIES && ShapeKind::copies(SHAPE) } {
                stage.take(row, streams)
            } else {
                row
            }
        }
    }
}

/// Unlike `as_mut_ptr`, it does not borrow the whole slice anew, which would end the rows that were handed out before.
///
/// # Safety
/// The element exists.
#[inline(always)]
unsafe fn element<T>(slice: &mut &mut [T], index: usize) -> *mut T {
    // SAFETY: as the caller promises.
    unsafe { (&raw mut **slice).cast::<T>().add(index) }
}

impl<R: Rows> Rows for Option<R> {
    type Item = Option<R::Item>;
    type Stage = R::Stage;
    const IS_SPLIT: bool = R::IS_SPLIT;
    const COPIES: bool = R::COPIES;

    #[inline(always)]
    #[allow(clippy::manual_map, reason = "`map` and its closure are not sure to be inlined")]
    unsafe fn row(&mut self, index: usize) -> Self::Item {
        match self {
            // SAFETY: as the caller promises.
            Some(rows) => Some(unsafe { rows.row(index) }),
            None => None,
        }
    }

    #[inline(always)]
    #[allow(clippy::manual_map, reason = "as above")]
    unsafe fn staged_row<const SHAPE: u8>(&mut self, at: RowPlace, stage: &mut R::Stage, _: bool) -> Self::Item {
        match self {
            // SAFETY: as the caller promises.
            Some(rows) => Some(unsafe { rows.staged_row::<SHAPE>(at, stage, false) }),
            None => None,
        }
    }
}

/// The same value for each row.
#[derive(Clone, Copy, Debug)]
pub struct Repeat<T>(pub T);

impl<T: Clone> Rows for Repeat<T> {
    type Item = T;
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) -> T {
        self.0.clone()
    }
}

impl Rows for () {
    type Item = ();
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) {}
}

/// Keeps LLVM's loop vectoriser, which shuffles rows of three floats badly, off the loop around it. The block inside
/// is then vectorised as straight-line code.
#[inline(always)]
fn end_block() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

const fn first_nonzero(sizes: &[usize]) -> usize {
    match sizes {
        [] => 0,
        [0, rest @ ..] => first_nonzero(rest),
        [size, ..] => *size,
    }
}

/// Whether the member of a tuple whose turn it is may stream. Only the first that can, does.
#[inline(always)]
fn takes_stream<R: Rows>(is_free: &mut bool) -> bool {
    R::STREAMED_BYTES > 0 && std::mem::take(is_free)
}

/// The loop over a tuple of columns, as a function for one instruction set. Each has one caller, so LLVM inlines it, and
/// late enough to keep what its arguments say about aliasing. Forced inlining comes too early for that.
macro_rules! sweep_function {
    ($(#[$attribute:meta])* $name:ident: $($T:ident $t:ident $i:tt),*) => {
        #[inline]
        $(#[$attribute])*
        unsafe fn $name<const SHAPE: u8, $($T: Rows),*>($(mut $t: $T,)* start: usize, len: usize, mut body: impl FnMut(($($T::Item,)*))) {
            let mut done = 0;
            if const { false $(|| $T::IS_SPLIT)* || SHAPE == ShapeKind::Streaming as u8 || (ShapeKind::copies(SHAPE) && (false $(|| $T::COPIES)*)) } {
                let _fence = if const { SHAPE == ShapeKind::Streaming as u8 } { Some(StoreFence) } else { None };
                // Within a chunk, each word of a split column is an array. Without one, the whole run counts as a chunk.
                let (mut chunk, mut lane, lanes) = if const { false $(|| $T::IS_SPLIT)* } { (0, start % LANES, LANES) } else { (0, 0, len) };
                while done < len {
                    let (end, first_index) = (lanes.min(lane + len - done), done.wrapping_sub(lane));
                    done += end - lane;
                    while lane < end {
                        let (at, mut may_stream) = (RowPlace { index: first_index.wrapping_add(lane), chunk, lane }, SHAPE == ShapeKind::Streaming as u8);
                        let mut stage = ($($T::Stage::empty(),)*);
                        // SAFETY: each row, once, and its item is dead before the stage is dropped.
                        body(unsafe { ($($t.staged_row::<SHAPE>(at, &mut stage.$i, takes_stream::<$T>(&mut may_stream)),)*) });
                        lane += 1;
                    }
                    (chunk, lane) = (chunk + 1, 0);
                }
                return;
            }
            if const { SHAPE == ShapeKind::Blocks as u8 } {
                while done + BLOCK_ROWS <= len {
                    for offset in 0..BLOCK_ROWS {
                        // SAFETY: each row of the whole blocks, once.
                        body(unsafe { ($($t.row(done + offset),)*) });
                    }
                    end_block();
                    done += BLOCK_ROWS;
                }
                if len & HALF_BLOCK_ROWS != 0 {
                    for offset in 0..HALF_BLOCK_ROWS {
                        // SAFETY: each row of the half block after them, once.
                        body(unsafe { ($($t.row(done + offset),)*) });
                    }
                    done += HALF_BLOCK_ROWS;
                }
            }
            // In a debug build, each step of a `for` takes several calls.
            while done < len {
                // SAFETY: each of the other rows, once.
                body(unsafe { ($($t.row(done),)*) });
                if const { SHAPE == ShapeKind::Blocks as u8 } {
                    // The masked stores that would cover these few rows are slower than they are.
                    end_block();
                }
                done += 1;
            }
        }
    };
}

macro_rules! rows_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        #[allow(clippy::too_many_arguments, reason = "only arguments are known not to alias")]
        impl<$($T: Rows),*> Rows for ($($T,)*) {
            type Item = ($($T::Item,)*);
            type Stage = ($($T::Stage,)*);
            const IS_SPLIT: bool = false $(|| $T::IS_SPLIT)*;
            const COPIES: bool = false $(|| $T::COPIES)*;
            const STREAMED_BYTES: usize = first_nonzero(&[$($T::STREAMED_BYTES),*]);

            #[inline(always)]
            unsafe fn row(&mut self, index: usize) -> Self::Item {
                // SAFETY: as the caller promises.
                unsafe { ($(self.$i.row(index),)*) }
            }

            #[inline(always)]
            unsafe fn staged_row<const SHAPE: u8>(&mut self, at: RowPlace, stage: &mut Self::Stage, mut may_stream: bool) -> Self::Item {
                // SAFETY: as the caller promises.
                unsafe { ($(self.$i.staged_row::<SHAPE>(at, &mut stage.$i, takes_stream::<$T>(&mut may_stream)),)*) }
            }

            #[inline(always)]
            unsafe fn sweep<const SHAPE: u8>(self, rows: Range<usize>, body: impl FnMut(Self::Item)) {
                sweep_function!(baseline: $($T $t $i),*);
                sweep_function!(#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2"))] tuned: $($T $t $i),*);
                sweep_function!(#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx512f,avx512vl,avx512dq,avx512bw,bmi1,bmi2"))] wide: $($T $t $i),*);
                let (start, len) = (rows.start, rows.end - rows.start);

                // SAFETY: the caller vouches for the rows and the processor.
                unsafe {
                    if const { SHAPE == ShapeKind::Baseline as u8 } {
                        baseline::<SHAPE, $($T),*>($(self.$i,)* start, len, body);
                    } else if const { SHAPE == ShapeKind::Wide as u8 } {
                        wide::<SHAPE, $($T),*>($(self.$i,)* start, len, body);
                    } else {
                        tuned::<SHAPE, $($T),*>($(self.$i,)* start, len, body);
                    }
                }
            }
        }
    };
}
for_each_tuple!(rows_tuple);
