//! Asks Linux to back large columns with huge pages.
//!
//! A pass over such a column then takes 512 times fewer page faults and address translations.

use std::ptr::NonNull;

/// From this size on, an allocation holds at least one whole huge page wherever it begins.
pub(super) const LARGE_BYTES: usize = 4 << 20;

/// Only a hint: where the system has no huge pages, or has them switched off, nothing happens.
pub(super) fn prefer_huge(start: NonNull<u8>, bytes: usize) {
    if bytes >= LARGE_BYTES {
        advise(start, bytes);
    }
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
fn advise(start: NonNull<u8>, bytes: usize) {
    use std::ffi::{c_int, c_void};

    const PAGE: usize = 4096;
    const MADV_HUGEPAGE: c_int = 14;
    // The standard library links it already, so one call needs no crate.
    unsafe extern "C" {
        fn madvise(start: *mut c_void, bytes: usize, advice: c_int) -> c_int;
    }

    // Rounding outwards keeps the allocator's mapping in one piece, so that it can still grow in place.
    let before = start.addr().get() % PAGE;
    // SAFETY: this advice changes neither the contents of memory nor who may reach it.
    unsafe { madvise(start.as_ptr().wrapping_sub(before).cast(), before + bytes, MADV_HUGEPAGE) };
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri))))]
fn advise(_: NonNull<u8>, _: usize) {}
