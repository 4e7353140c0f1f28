//! The loop over neighbouring rows, in each shape.
//!
//! Each column reaches the loop as an argument of its own, so the compiler knows that the columns do not alias.
#![allow(unsafe_code)]

use super::cache::{Stage, StageBuffer, StoreFence};
use super::shape::{Loop, LoopShape, ShapeKind};
use crate::util::inlined;
use crate::util::tuples::for_each_tuple;

const BLOCK_ROWS: usize = 8;
const HALF_BLOCK_ROWS: usize = BLOCK_ROWS / 2;

/// Neighbouring rows that a loop can index: a slice, a value repeated for each row, or a tuple of such.
pub trait Rows: Sized {
    /// What one row yields.
    type Item;

    /// # Safety
    /// `index` is one of the rows, and is not asked for twice.
    unsafe fn row(&mut self, index: usize) -> Self::Item;

    /// The bytes of a row that `stream` writes past the cache.
    #[doc(hidden)]
    const STREAMED_BYTES: usize = 0;

    /// Like `row`, but what is written may lie on the stage.
    ///
    /// # Safety
    /// As for `row` and `Stage::offer`.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn staged_row(&mut self, index: usize, _stage: &mut Stage<'_>) -> Self::Item {
        // SAFETY: as the caller promises.
        unsafe { self.row(index) }
    }

    /// The loop of `ShapeKind::Streaming`.
    ///
    /// # Safety
    /// There are `len` rows, the processor has AVX, and `body` keeps no item.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn stream(mut self, len: usize, mut body: impl FnMut(Self::Item)) {
        let fence = StoreFence;
        for index in 0..len {
            let mut room = StageBuffer::EMPTY;
            let mut stage = Stage::new(&mut room, &fence);
            // SAFETY: each row, once, and its item is dead before the stage is dropped.
            body(unsafe { self.staged_row(index, &mut stage) });
        }
    }

    /// Calls `body` for each row, in order, compiled as part of the caller.
    ///
    /// # Safety
    /// There are `len` rows, and the processor can run the shape that `SHAPE` numbers.
    #[inline(always)]
    unsafe fn sweep<const SHAPE: u8>(self, len: usize, mut body: impl FnMut(Self::Item)) {
        // SAFETY: as the caller promises.
        unsafe { (self,).sweep::<SHAPE>(len, inlined!(|(item,)| body(item))) };
    }

    /// Calls `body` for each row, in order, in one version of the loop.
    ///
    /// # Safety
    /// There are `len` rows.
    #[inline(always)]
    unsafe fn drive(self, len: usize, shape: LoopShape, body: impl FnMut(Self::Item)) {
        // SAFETY: as the caller promises.
        unsafe { shape.run(OneSweep(self, len, body)) };
    }
}

struct OneSweep<R, F>(R, usize, F);

impl<R: Rows, F: FnMut(R::Item)> Loop for OneSweep<R, F> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<const SHAPE: u8>(self) {
        // SAFETY: `drive` was promised the rows.
        unsafe { self.0.sweep::<SHAPE>(self.1, self.2) };
    }
}

impl<'a, T> Rows for &'a [T] {
    type Item = &'a T;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> &'a T {
        // SAFETY: the row exists.
        unsafe { &*self.as_ptr().add(index) }
    }
}

impl<'a, T> Rows for &'a mut [T] {
    type Item = &'a mut T;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> &'a mut T {
        // SAFETY: the row exists, and is handed out once.
        unsafe { &mut *element(self, index) }
    }

    const STREAMED_BYTES: usize = Stage::bytes_of::<T>();

    #[inline(always)]
    unsafe fn staged_row(&mut self, index: usize, stage: &mut Stage<'_>) -> &'a mut T {
        // SAFETY: as the caller promises.
        unsafe { &mut *stage.offer(element(self, index)) }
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

    #[inline(always)]
    #[allow(clippy::manual_map, reason = "`map` and its closure are not sure to be inlined")]
    unsafe fn row(&mut self, index: usize) -> Self::Item {
        match self {
            // SAFETY: as the caller promises.
            Some(rows) => Some(unsafe { rows.row(index) }),
            None => None,
        }
    }
}

/// The same value for each row.
#[derive(Clone, Copy, Debug)]
pub struct Repeat<T>(pub T);

impl<T: Clone> Rows for Repeat<T> {
    type Item = T;

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) -> T {
        self.0.clone()
    }
}

impl Rows for () {
    type Item = ();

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

macro_rules! rows_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        #[allow(clippy::too_many_arguments, reason = "only arguments are known not to alias")]
        impl<$($T: Rows),*> Rows for ($($T,)*) {
            type Item = ($($T::Item,)*);

            #[inline(always)]
            unsafe fn row(&mut self, index: usize) -> Self::Item {
                // SAFETY: as the caller promises.
                unsafe { ($(self.$i.row(index),)*) }
            }

            const STREAMED_BYTES: usize = first_nonzero(&[$($T::STREAMED_BYTES),*]);

            #[inline(always)]
            unsafe fn staged_row(&mut self, index: usize, stage: &mut Stage<'_>) -> Self::Item {
                // SAFETY: as the caller promises.
                unsafe { ($(self.$i.staged_row(index, stage),)*) }
            }

            #[inline(always)]
            unsafe fn sweep<const SHAPE: u8>(self, len: usize, body: impl FnMut(Self::Item)) {
                // Each has one caller, so LLVM inlines it, and late enough to keep what its arguments say about
                // aliasing. Forced inlining comes too early for that.
                #[inline]
                unsafe fn baseline<$($T: Rows),*>($(mut $t: $T,)* len: usize, mut body: impl FnMut(($($T::Item,)*))) {
                    // In a debug build, each step of a `for` takes several calls.
                    let mut index = 0;
                    while index < len {
                        // SAFETY: each row, once.
                        body(unsafe { ($($t.row(index),)*) });
                        index += 1;
                    }
                }

                #[inline]
                #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2"))]
                unsafe fn tuned<const SHAPE: u8, $($T: Rows),*>($(mut $t: $T,)* len: usize, mut body: impl FnMut(($($T::Item,)*))) {
                    let mut done = 0;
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

                // SAFETY: the caller vouches for the rows and the processor.
                unsafe {
                    if const { SHAPE == ShapeKind::Baseline as u8 } {
                        baseline($(self.$i,)* len, body);
                    } else {
                        tuned::<SHAPE, $($T),*>($(self.$i,)* len, body);
                    }
                }
            }
        }
    };
}
for_each_tuple!(rows_tuple);
