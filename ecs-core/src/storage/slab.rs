//! Keeps the small columns of one component side by side in memory.
//!
//! A query over many small tables then reads one stream, where separate allocations would be scattered over the heap.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;

/// Larger columns are a stream by themselves, and get their own allocation.
pub(super) const LARGEST_BLOCK: usize = 2048;
const LARGEST_PAGE: usize = 64 << 10;
/// Each block is aligned to this or to its size, whichever is less.
pub(super) const CACHE_LINE: usize = 64;

/// The class for `size` bytes, and the size of its blocks: a power of two up to a cache line, and whole lines above.
const fn class_of(size: usize) -> (usize, usize) {
    if size <= CACHE_LINE {
        (size.next_power_of_two().ilog2() as usize, size.next_power_of_two())
    } else {
        (CACHE_LINE.ilog2() as usize + size.div_ceil(CACHE_LINE) - 1, size.next_multiple_of(CACHE_LINE))
    }
}

/// Blocks of one size.
#[derive(Default)]
struct Class {
    /// The next block to hand out is last. An `AtomicPtr` is a pointer that is `Send`.
    free: Vec<AtomicPtr<u8>>,
    blocks: usize,
}

#[derive(Default)]
pub(super) struct Slab {
    /// The classes up to the largest that was asked for.
    classes: Vec<Class>,
    /// The blocks lie in the spare capacity of these. Each allocation keeps its slab alive.
    pages: Vec<Vec<CacheLine>>,
}

#[repr(align(64))]
struct CacheLine {
    _bytes: [u8; CACHE_LINE],
}

impl Slab {
    /// Whether an allocation belongs in a slab. `--cfg ecs_no_slab` lets a sanitizer see each column's bounds.
    pub(super) fn takes(layout: Layout) -> bool {
        !cfg!(ecs_no_slab) && (1..=LARGEST_BLOCK).contains(&layout.size()) && layout.align() <= CACHE_LINE
    }

    /// A block that fits a layout which a slab `takes`, and whose size is a multiple of its alignment.
    pub(super) fn allocate(&mut self, layout: Layout) -> NonNull<u8> {
        let (class, size) = class_of(layout.size());
        if self.classes.len() <= class {
            self.classes.resize_with(class + 1, Class::default);
        }
        let class = &mut self.classes[class];
        if class.free.is_empty() {
            let bytes = (class.blocks * size).clamp(size.max(CACHE_LINE), LARGEST_PAGE);
            self.pages.push(Vec::with_capacity(bytes.div_ceil(CACHE_LINE)));
            let page = self.pages.last_mut().expect("a page was just added").as_mut_ptr().cast::<u8>();
            class.blocks += bytes / size;
            class.free.extend((0..bytes / size).rev().map(|block| AtomicPtr::new(page.wrapping_add(block * size))));
        }
        class.free.pop().and_then(|block| NonNull::new(block.into_inner())).expect("a page has at least one block")
    }

    /// Takes back a block that `allocate` gave for this layout.
    pub(super) fn free(&mut self, block: NonNull<u8>, layout: Layout) {
        self.classes[class_of(layout.size()).0].free.push(AtomicPtr::new(block.as_ptr()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_do_not_overlap() {
        let mut slab = Slab::default();
        let layouts = [(1, 1), (12, 4), (24, 8), (64, 64), (65, 1), (192, 64), (1500, 4), (2048, 16)].repeat(100);
        let mut blocks = Vec::new();
        for (size, align) in layouts {
            let start = slab.allocate(Layout::from_size_align(size, align).unwrap()).addr().get();
            assert!(start.is_multiple_of(align));
            blocks.push(start..start + size);
        }
        blocks.sort_by_key(|block| block.start);
        assert!(blocks.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }
}
