//! Memory for the values of one component. It does not know which of them exist.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use super::pages;
use super::record::ComponentRecord;
use super::slab::{CACHE_LINE, LARGEST_BLOCK, Slab};
use crate::component::ComponentInfo;
use crate::util::inlined;
use crate::util::lock::lock;

/// Allocations of these sizes begin on a cache line, so that no vector load straddles two. Smaller ones are aligned by
/// their slab. Larger ones wait for memory anyway, and gain more from growing in place, which alignment would forbid.
/// The exception is a value that fills whole lines, which a streaming loop can then write one line at a time.
const LINE_ALIGNED_BYTES: Range<usize> = LARGEST_BLOCK + 1..pages::LARGE_BYTES;

/// Where some values begin. Whoever follows the address must have the right to them.
#[derive(Clone, Copy)]
pub(crate) struct Address(pub(crate) NonNull<u8>);

// SAFETY: an address gives no access by itself, and components are `Send + Sync`.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

pub(super) struct Allocation {
    pub(super) start: Address,
    pub(super) info: &'static ComponentInfo,
    /// As wide as a row's number, so that it shares a word with the flag below.
    capacity: u32,
    /// Owns the slab that small allocations come from. `None` outside a table.
    pub(super) record: Option<Arc<ComponentRecord>>,
    prefers_huge_pages: bool,
}

impl Allocation {
    pub(super) fn new(info: &'static ComponentInfo) -> Self {
        Self { start: Address(dangling(info)), info, capacity: 0, record: None, prefers_huge_pages: false }
    }

    #[inline(always)]
    pub(super) fn capacity(&self) -> usize {
        self.capacity as usize
    }

    /// Where the value of `row` lies, or would lie.
    #[inline(always)]
    pub(super) fn value(&self, row: usize) -> *mut u8 {
        debug_assert!(row <= self.capacity());
        self.start.0.as_ptr().wrapping_add(row * self.info.layout.size())
    }

    /// Moves the values to memory for `capacity` of them, which comes from `record` if it is small.
    pub(super) fn reallocate(&mut self, capacity: usize, record: Option<Arc<ComponentRecord>>) {
        let (old, new, start) = (self.layout_for(self.capacity()), self.layout_for(capacity), self.start.0);
        let old_slab = self.record.as_ref().filter(|_| Slab::takes(old)).map(|record| &record.slab);
        let new_slab = record.as_ref().filter(|_| Slab::takes(new)).map(|record| &record.slab);
        if std::mem::take(&mut self.prefers_huge_pages) {
            // Advice sticks to addresses, so the allocator would hand it on to whatever it puts there next.
            advise(start, old.size(), Advice::SmallPages);
        }
        let mut checked = |data: *mut u8| {
            let data = NonNull::new(data).unwrap_or_else(|| alloc::handle_alloc_error(new));
            self.prefers_huge_pages = pages::huge_pages_help(new.size());
            if self.prefers_huge_pages {
                advise(data, new.size(), Advice::HugePages);
            }
            data
        };
        // SAFETY: `start` came from `old_slab` if there is one, else from the heap unless `old` is empty. Nothing empty
        // is allocated, and the copy fits both allocations.
        self.start.0 = unsafe {
            if old_slab.is_none() && new_slab.is_none() && old.size().min(new.size()) > 0 && old.align() == new.align()
            {
                checked(alloc::realloc(start.as_ptr(), old, new.size()))
            } else {
                let data = match new_slab {
                    Some(slab) => lock(slab).allocate(new),
                    None if new.size() > 0 => checked(alloc::alloc(new)),
                    None => dangling(self.info),
                };
                data.copy_from_nonoverlapping(start, old.size().min(new.size()));
                match old_slab {
                    Some(slab) => lock(slab).free(start, old),
                    None if old.size() > 0 => alloc::dealloc(start.as_ptr(), old),
                    None => {}
                }
                data
            }
        };
        // Queries keep the address.
        record.iter().for_each(|record| record.occupancy_epoch.advance());
        (self.capacity, self.record) = (capacity as u32, record);
    }

    fn layout_for(&self, capacity: usize) -> Layout {
        let size = self.info.layout.size().checked_mul(capacity).filter(|_| u32::try_from(capacity).is_ok());
        let fills_lines = self.info.layout.size().is_multiple_of(CACHE_LINE);
        let is_line_aligned = |size| LINE_ALIGNED_BYTES.contains(&size) || fills_lines && size > LARGEST_BLOCK;
        let align = |size| self.info.layout.align().max(if is_line_aligned(size) { CACHE_LINE } else { 1 });
        size.and_then(|size| Layout::from_size_align(size, align(size)).ok())
            .unwrap_or_else(|| panic!("{capacity} values of `{}` do not fit in memory", self.info))
    }

    /// Moves the last value into `hole`. With `keep`, the hole's value goes where the last one was; without, it is
    /// overwritten.
    ///
    /// # Safety
    /// `hole <= last < capacity`.
    #[inline(always)]
    pub(super) unsafe fn fill_hole(&mut self, hole: usize, last: usize, keep: bool) {
        let (from, to, size) = (self.value(last), self.value(hole), self.info.layout.size());
        if hole != last {
            // SAFETY: two different rows of the allocation.
            unsafe {
                if keep {
                    ptr::swap_nonoverlapping(from, to, size)
                } else {
                    with_size(size, inlined!(|size, width| move_bytes(from, to, size, width)))
                }
            };
        }
    }

    /// Moves the value of `hole` to `row` of another allocation, and the last value into the hole.
    ///
    /// # Safety
    /// `hole <= last < capacity`. The other allocation is for the same type, and has room for `row`.
    #[inline(always)]
    pub(super) unsafe fn move_out(&mut self, hole: usize, last: usize, to: &mut Self, row: usize) {
        let (data, other) = (self.value(0), to.value(0));
        with_size(
            self.info.layout.size(),
            // SAFETY: different rows of the two allocations.
            inlined!(|size, width| unsafe {
                move_bytes(data.add(hole * size), other.add(row * size), size, width);
                if hole != last {
                    move_bytes(data.add(last * size), data.add(hole * size), size, width);
                }
            }),
        );
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.reallocate(0, self.record.clone());
    }
}

fn dangling(info: &ComponentInfo) -> NonNull<u8> {
    NonNull::new(ptr::without_provenance_mut(info.layout.align())).expect("an alignment is not zero")
}

/// Calls `work` with the size and, if two overlapping moves of some width cover it, that width as a constant. Most
/// components are small, and two such moves beat a call to `memcpy`.
#[inline(always)]
fn with_size(size: usize, work: impl Fn(usize, Option<usize>)) {
    match size {
        8..=16 => work(size, Some(8)),
        4..8 => work(size, Some(4)),
        0 => {}
        17..=32 => work(size, Some(16)),
        33..=64 => work(size, Some(32)),
        _ => work(size, None),
    }
}

/// # Safety
/// As for `ptr::copy_nonoverlapping` of `size` bytes. `width` is from `with_size`.
#[inline(always)]
unsafe fn move_bytes(from: *const u8, to: *mut u8, size: usize, width: Option<usize>) {
    // SAFETY: `width <= size`, so both moves lie within the value.
    unsafe {
        let Some(width) = width else { return ptr::copy_nonoverlapping(from, to, size) };
        ptr::copy_nonoverlapping(from, to, width);
        ptr::copy_nonoverlapping(from.add(size - width), to.add(size - width), width);
    }
}

/// The values of `MADV_HUGEPAGE` and `MADV_NOHUGEPAGE`.
enum Advice {
    HugePages = 14,
    SmallPages = 15,
}

#[cfg(target_os = "linux")]
fn advise(start: NonNull<u8>, bytes: usize, advice: Advice) {
    use std::ffi::{c_int, c_void};

    // The standard library links it already, so one call needs no crate.
    unsafe extern "C" {
        fn madvise(start: *mut c_void, bytes: usize, advice: c_int) -> c_int;
    }

    // Rounding outwards keeps the allocator's mapping in one piece, so that it can still grow in place.
    let before = start.addr().get() % pages::PAGE_BYTES;
    // SAFETY: neither advice changes the contents of memory or who may reach it.
    unsafe { madvise(start.as_ptr().wrapping_sub(before).cast(), before + bytes, advice as c_int) };
}

#[cfg(not(target_os = "linux"))]
fn advise(_: NonNull<u8>, _: usize, _: Advice) {}
