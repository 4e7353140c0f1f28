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
use crate::component::words::{LANES, WORD_BYTES, Words};
use crate::util::inlined;
use crate::util::lock::lock;

/// Allocations of these sizes begin on a cache line, so that no vector load straddles two. Smaller ones are aligned by
/// their slab. Larger ones wait for memory anyway, and gain more from growing in place, which alignment would forbid.
/// The exceptions are a split column, and a value that fills whole lines, which a streaming loop can then write one line
/// at a time.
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
    /// As wide as a row's number, so that it shares a word with the small fields below.
    capacity: u32,
    /// Owns the slab that small allocations come from. `None` outside a table.
    pub(super) record: Option<Arc<ComponentRecord>>,
    prefers_huge_pages: bool,
    /// Only a column is. It then has room for whole chunks.
    pub(super) is_split: bool,
    /// The size of a value, or `u8::MAX` if that is larger or the column is split.
    small_size: u8,
}

impl Allocation {
    pub(super) fn new(info: &'static ComponentInfo, is_split: bool) -> Self {
        let small_size = u8::try_from(info.layout.size()).ok().filter(|_| !is_split).unwrap_or(u8::MAX);
        Self {
            start: Address(dangling(info)),
            info,
            capacity: 0,
            record: None,
            prefers_huge_pages: false,
            is_split,
            small_size,
        }
    }

    #[inline(always)]
    pub(super) fn capacity(&self) -> usize {
        self.capacity as usize
    }

    /// Where the value of `row` lies, or would lie, unless the column is split.
    #[inline(always)]
    pub(super) fn value(&self, row: usize) -> *mut u8 {
        debug_assert!(row <= self.capacity() && (row == 0 || !self.is_split));
        self.start.0.as_ptr().wrapping_add(row * self.info.layout.size())
    }

    /// The values from `row` on, of a component that is split in its columns.
    #[inline(always)]
    pub(super) fn words(&self, row: usize) -> Words {
        debug_assert!(row <= self.capacity() && self.info.is_split());
        Words::new(self.start.0.as_ptr(), row, self.is_split)
    }

    /// Copies the bytes of `count` values from `first` on to the rows from `row` on of `to`.
    ///
    /// # Safety
    /// The two are for one type and have those rows, which do not overlap.
    #[inline(never)]
    pub(super) unsafe fn copy_values(&self, first: usize, (to, row): (&Self, usize), count: usize) {
        let size = self.info.layout.size();
        // SAFETY: as the caller promises.
        unsafe {
            match (self.is_split || to.is_split, count) {
                (true, 1) => self.words(first).copy_one(to.words(row), size),
                (true, _) => self.words(first).copy(to.words(row), size, count),
                (false, _) => ptr::copy_nonoverlapping(self.value(first), to.value(row), count * size),
            }
        }
    }

    /// Moves the values to memory for `capacity` of them, which comes from `record` if it is small.
    pub(super) fn reallocate(&mut self, capacity: usize, record: Option<Arc<ComponentRecord>>) {
        let capacity = if self.is_split { capacity.next_multiple_of(LANES) } else { capacity };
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
        let fills_lines = self.is_split || self.info.layout.size().is_multiple_of(CACHE_LINE);
        let is_line_aligned = |size| LINE_ALIGNED_BYTES.contains(&size) || fills_lines && size > LARGEST_BLOCK;
        let align = |size| least_alignment(self.info).max(if is_line_aligned(size) { CACHE_LINE } else { 1 });
        size.and_then(|size| Layout::from_size_align(size, align(size)).ok())
            .unwrap_or_else(|| panic!("{capacity} values of `{}` do not fit in memory", self.info))
    }

    /// Moves the last value into `hole`. With `keep`, a value there that needs dropping goes where the last one was;
    /// any other is overwritten.
    ///
    /// # Safety
    /// `hole <= last < capacity`.
    #[inline(always)]
    pub(super) unsafe fn fill_hole(&mut self, hole: usize, last: usize, keep: bool) {
        let data = self.start.0.as_ptr();
        if hole != last {
            // SAFETY: two different rows of the allocation. What needs dropping is not split.
            unsafe {
                if keep && self.info.vtable.drop.is_some() {
                    ptr::swap_nonoverlapping(self.value(last), self.value(hole), self.info.layout.size());
                } else {
                    with_size(
                        self.small_size,
                        inlined!(|size, width| move_bytes(data.add(last * size), data.add(hole * size), size, width)),
                        inlined!(|| self.copy_values(last, (self, hole), 1)),
                    );
                }
            };
        }
    }

    /// Moves the value of `hole` to `row` of another column, and the last value into the hole.
    ///
    /// # Safety
    /// `hole <= last < capacity`. Both are columns of one type, and the other has room for `row`.
    #[inline(always)]
    pub(super) unsafe fn move_out(&mut self, hole: usize, last: usize, to: &mut Self, row: usize) {
        let (data, other) = (self.start.0.as_ptr(), to.start.0.as_ptr());
        // SAFETY: different rows of the two allocations.
        unsafe {
            with_size(
                self.small_size,
                inlined!(|size, width| {
                    move_bytes(data.add(hole * size), other.add(row * size), size, width);
                    if hole != last {
                        move_bytes(data.add(last * size), data.add(hole * size), size, width);
                    }
                }),
                inlined!(|| {
                    self.copy_values(hole, (to, row), 1);
                    if hole != last {
                        self.copy_values(last, (self, hole), 1);
                    }
                }),
            );
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.reallocate(0, self.record.clone());
    }
}

fn least_alignment(info: &ComponentInfo) -> usize {
    if info.is_split() { WORD_BYTES } else { info.layout.align() }
}

fn dangling(info: &ComponentInfo) -> NonNull<u8> {
    NonNull::new(ptr::without_provenance_mut(least_alignment(info))).expect("an alignment is not zero")
}

/// Calls `small` with the size and, as a constant, the width of two overlapping moves that cover it, or else `other`.
/// Most components are small, and two such moves beat a call to `memcpy`.
#[inline(always)]
fn with_size(size: u8, small: impl Fn(usize, usize), other: impl Fn()) {
    match usize::from(size) {
        size @ 8..=16 => small(size, 8),
        size @ 4..8 => small(size, 4),
        0 => {}
        size @ 17..=32 => small(size, 16),
        size @ 33..=64 => small(size, 32),
        _ => other(),
    }
}

/// # Safety
/// As for `ptr::copy_nonoverlapping` of `size` bytes. `width` is from `with_size`.
#[inline(always)]
unsafe fn move_bytes(from: *const u8, to: *mut u8, size: usize, width: usize) {
    // SAFETY: `width <= size`, so both moves lie within the value.
    unsafe {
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
