//! Work on whole cache lines: loads rows ahead of time, compares them, and writes rows past the cache.
//!
//! An ordinary store first fetches its cache line from memory, also when the whole line is about to be overwritten. A
//! streaming loop gives the body a copy of the value instead, and writes that back with stores that fetch nothing. If
//! the body does not look at the old value, the compiler drops the copying, and the memory traffic is halved.
#![allow(unsafe_code)]

const LINE_BYTES: usize = 64;
/// What one store writes, and how its address must be aligned.
const STORE_BYTES: usize = 16;
/// A smaller value is seldom overwritten whole, and a larger one does not fit in registers.
const SMALLEST_STREAMED_BYTES: usize = 32;
pub(super) const LARGEST_STREAMED_BYTES: usize = 128;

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
        // SAFETY: both lines lie within their arrays.
        let unequal = unsafe { unequal_bytes(left.as_ptr().cast(), right.as_ptr().cast(), start) };
        if unequal != 0 {
            let [first, last] =
                [unequal.trailing_zeros(), unequal.ilog2()].map(|byte| (start + byte as usize) / size_of::<T>());
            rows |= u128::MAX << first & u128::MAX >> (127 - last);
        }
    }
    rows
}

/// Whether two runs of `bytes` are known to be the same, padding included. That takes AVX2, and whole lines.
///
/// # Safety
/// Both may be read.
#[inline]
pub(crate) unsafe fn are_same_lines(_left: *const u8, _right: *const u8, _bytes: usize) -> bool {
    #[cfg(target_arch = "x86_64")]
    if _bytes.is_multiple_of(LINE_BYTES) && is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        unsafe fn compare(left: *const u8, right: *const u8, bytes: usize) -> bool {
            // SAFETY: each line lies within both runs.
            (0..bytes).step_by(LINE_BYTES).all(|start| unsafe { unequal_bytes(left, right, start) } == 0)
        }
        // SAFETY: the processor has AVX2, and the caller lends us the runs.
        return unsafe { compare(_left, _right, _bytes) };
    }
    false
}

/// A bit for each byte that differs, in the lines that begin `start` bytes after `left` and `right`.
///
/// # Safety
/// The processor has AVX2, and both lines may be read.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn unequal_bytes(left: *const u8, right: *const u8, start: usize) -> u64 {
    let (low, high): (u64, u64);
    // SAFETY: as the caller promises. Unlike the intrinsics, assembly may read padding and atomics.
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
    !(high << 32 | low)
}

/// The size of `T` if it can be streamed, else zero.
pub(super) const fn streamed_bytes<T>() -> usize {
    let size = size_of::<T>();
    let fits = SMALLEST_STREAMED_BYTES <= size && size <= LARGEST_STREAMED_BYTES && size.is_multiple_of(STORE_BYTES);
    if cfg!(target_arch = "x86_64") && fits { size } else { 0 }
}

/// Makes this thread's streaming stores visible when dropped. Until then their rows must be left alone.
pub(super) struct StoreFence;

/// # Safety
/// As for a copy of one value, for which `streamed_bytes` is not zero. The processor has AVX, and `to` is left alone
/// until a `StoreFence` is dropped.
#[inline(always)]
pub(super) unsafe fn stream<T>(from: *const T, to: *mut T) {
    #[cfg(target_arch = "x86_64")]
    if to.addr().is_multiple_of(STORE_BYTES) {
        for offset in (0..size_of::<T>() / STORE_BYTES).map(|store| store * STORE_BYTES) {
            // SAFETY: as the caller promises. Unlike the intrinsic, assembly may be given padding bytes.
            unsafe {
                let bytes =
                    from.byte_add(offset).cast::<std::mem::MaybeUninit<std::arch::x86_64::__m128>>().read_unaligned();
                std::arch::asm!("vmovntps [{}], {}", in(reg) to.byte_add(offset), in(xmm_reg) bytes, options(nostack, preserves_flags));
            }
        }
        return;
    }
    // SAFETY: as the caller promises.
    unsafe { std::ptr::copy_nonoverlapping(from, to, 1) };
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
