//! Work on whole cache lines: loads rows ahead of time, compares them, and writes rows past the cache.
//!
//! An ordinary store first fetches its cache line from memory, also when the whole line is about to be overwritten. A
//! streaming loop gives the body a copy of the value instead, and writes that back with stores that fetch nothing. If
//! the body does not look at the old value, the compiler drops the copying, and the memory traffic is halved.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr;

const LINE_BYTES: usize = 64;
/// What one store writes, and how its address must be aligned.
const STORE_BYTES: usize = 16;
/// A smaller value is seldom overwritten whole, and a larger one does not fit in registers.
const STAGED_BYTES: std::ops::RangeInclusive<usize> = 32..=128;

/// Starts to load the cache line at an address, which need not be valid. It does nothing but on x86-64.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch accepts any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

/// A bit for each row whose bytes differ, padding included, and for some rows between two such. `None` without AVX2.
#[inline(always)]
pub(crate) fn unequal_rows<T, const ROWS: usize>(_left: &[T; ROWS], _right: &[T; ROWS]) -> Option<u128> {
    const { assert!(ROWS <= 128 && ROWS.is_multiple_of(LINE_BYTES)) }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2, and the rows fill whole lines.
        return Some(unsafe { unequal_lines(_left, _right) });
    }
    None
}

/// # Safety
/// The processor has AVX2. There are at most 128 rows, and their size in all is a multiple of `LINE_BYTES`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn unequal_lines<T, const ROWS: usize>(left: &[T; ROWS], right: &[T; ROWS]) -> u128 {
    let mut rows = 0;
    for start in (0..size_of_val(left)).step_by(LINE_BYTES) {
        let (low, high): (u64, u64);
        // SAFETY: both lines lie within their arrays. Unlike the intrinsics, assembly may read padding and atomics.
        unsafe {
            std::arch::asm!(
                "vmovdqu {bytes}, [{left} + {start}]",
                "vpcmpeqb {bytes}, {bytes}, [{right} + {start}]",
                "vpmovmskb {low:e}, {bytes}",
                "vmovdqu {bytes}, [{left} + {start} + 32]",
                "vpcmpeqb {bytes}, {bytes}, [{right} + {start} + 32]",
                "vpmovmskb {high:e}, {bytes}",
                left = in(reg) left, right = in(reg) right, start = in(reg) start,
                bytes = out(ymm_reg) _, low = out(reg) low, high = out(reg) high,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        let unequal = !(high << 32 | low);
        if unequal != 0 {
            let [first, last] =
                [unequal.trailing_zeros(), unequal.ilog2()].map(|byte| (start + byte as usize) / size_of::<T>());
            rows |= u128::MAX << first & u128::MAX >> (127 - last);
        }
    }
    rows
}

/// Memory for the copy.
#[repr(align(64))]
pub(super) struct StageBuffer(MaybeUninit<[u8; *STAGED_BYTES.end()]>);

/// Holds at most one value away from its row, and puts it back when dropped, also after a panic.
pub struct Stage<'a> {
    room: &'a mut StageBuffer,
    row: *mut u8,
    /// Zero while it is empty.
    bytes: usize,
}

/// Makes this thread's streaming stores visible when dropped. Until then their rows must be left alone.
pub(super) struct StoreFence;

impl StageBuffer {
    pub(super) const EMPTY: Self = Self(MaybeUninit::uninit());
}

impl<'a> Stage<'a> {
    /// The size of `T` if it can be staged, else zero.
    pub(super) const fn bytes_of<T>() -> usize {
        let size = size_of::<T>();
        let fits = *STAGED_BYTES.start() <= size
            && size <= *STAGED_BYTES.end()
            && align_of::<T>() <= align_of::<StageBuffer>();
        if cfg!(target_arch = "x86_64") && fits && size.is_multiple_of(STORE_BYTES) { size } else { 0 }
    }

    #[inline(always)]
    pub(super) fn new(room: &'a mut StageBuffer, _: &'a StoreFence) -> Self {
        Self { room, row: ptr::null_mut(), bytes: 0 }
    }

    /// Where to use the value of `row`: here if it suits and the stage is free, else in its place.
    ///
    /// # Safety
    /// The processor has AVX. The caller has `row` to itself until the fence is dropped, and uses the value only
    /// through the result, and only until the stage is dropped.
    #[inline(always)]
    pub(super) unsafe fn offer<T>(&mut self, row: *mut T) -> *mut T {
        if const { Self::bytes_of::<T>() == 0 } || self.bytes > 0 {
            return row;
        }
        let copy = self.room.0.as_mut_ptr().cast::<T>();
        // SAFETY: the room is large and aligned enough for a `T`.
        unsafe { ptr::copy_nonoverlapping(row, copy, 1) };
        (self.row, self.bytes) = (row.cast(), size_of::<T>());
        copy
    }
}

impl Drop for Stage<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let copy = self.room.0.as_ptr().cast::<u8>();
        for offset in (0..self.bytes / STORE_BYTES).map(|store| store * STORE_BYTES) {
            // SAFETY: both places lie within their values, and `offer` was promised the rest.
            unsafe { stream(copy.add(offset), self.row.add(offset)) };
        }
    }
}

/// # Safety
/// As for a copy of `STORE_BYTES`. The processor has AVX, and `to` is left alone until a `StoreFence` is dropped.
#[inline(always)]
unsafe fn stream(from: *const u8, to: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    if to.addr().is_multiple_of(STORE_BYTES) {
        // SAFETY: as the caller promises. Unlike the intrinsic, assembly may be given padding bytes.
        return unsafe {
            let bytes = from.cast::<MaybeUninit<std::arch::x86_64::__m128>>().read_unaligned();
            std::arch::asm!("vmovntps [{}], {}", in(reg) to, in(xmm_reg) bytes, options(nostack, preserves_flags));
        };
    }
    // SAFETY: as the caller promises.
    unsafe { ptr::copy_nonoverlapping(from, to, STORE_BYTES) };
}

impl Drop for StoreFence {
    #[inline(always)]
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: it only orders stores.
        unsafe {
            std::arch::asm!("sfence", options(nostack, preserves_flags));
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use crate::simd::Rows;

    /// Streams over the rows where the processor can, and else uses the ordinary loop.
    fn stream<R: Rows>(rows: R, len: usize, body: impl FnMut(R::Item)) {
        // SAFETY: the tests pass the true length, and keep no item.
        unsafe { if is_x86_feature_detected!("avx") { rows.stream(len, body) } else { rows.sweep::<0>(len, body) } }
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
}
