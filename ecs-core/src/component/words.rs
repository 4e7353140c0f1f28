//! The layout of a split column: for each chunk, the first words of its rows lie side by side, then the second, and so on.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use super::Component;
use crate::util::defer::defer;

/// It may hold padding.
pub(crate) type Word = MaybeUninit<u32>;

pub(crate) const WORD_BYTES: usize = size_of::<Word>();
/// The rows of a chunk. A row's *lane* is its place among them.
pub(crate) const LANES: usize = 128;

/// Where the words of some neighbouring values lie, be that in a split column or one value after another.
#[derive(Clone, Copy)]
pub(crate) struct Words {
    /// The start of the column or of the values.
    start: *mut u8,
    row: usize,
    is_split: bool,
}

impl Words {
    /// The values from `row` on.
    #[inline(always)]
    pub(crate) fn new(start: *const u8, row: usize, is_split: bool) -> Self {
        Self { start: start.cast_mut(), row, is_split }
    }

    #[inline(always)]
    pub(crate) fn of_value(value: *const u8) -> Self {
        Self::new(value, 0, false)
    }

    #[inline(always)]
    pub(crate) fn skip(self, rows: usize) -> Self {
        Self { row: self.row + rows, ..self }
    }

    /// The first word of the first value, which has `size` bytes.
    #[inline(always)]
    pub(crate) fn first(self, size: usize) -> *mut Word {
        let lane = if self.is_split { self.row % LANES } else { 0 };
        self.start.wrapping_add((self.row - lane) * size + lane * WORD_BYTES).cast()
    }

    /// How many words lie from one word of a value to its next.
    #[inline(always)]
    fn step(self) -> usize {
        if self.is_split { LANES } else { 1 }
    }

    /// Copies the first value. With a constant `size`, this is a move for each word.
    ///
    /// # Safety
    /// Both have room for one value of `size` bytes, a multiple of a word, and those do not overlap.
    #[inline(always)]
    pub(crate) unsafe fn copy_one(self, to: Self, size: usize) {
        // SAFETY: as the caller promises.
        unsafe { copy_words((self.first(size), self.step()), (to.first(size), to.step()), size / WORD_BYTES) };
    }

    /// Copies `count` values.
    ///
    /// # Safety
    /// As for `copy_one`, for each of them.
    pub(crate) unsafe fn copy(mut self, mut to: Self, size: usize, mut count: usize) {
        let words = size / WORD_BYTES;
        let row_step = |side: Self| if side.is_split { 1 } else { words };
        while count > 0 {
            let rows = count.min(LANES - self.row % LANES).min(LANES - to.row % LANES);
            for word in 0..words {
                let [from_word, to_word] = [self, to].map(|side| side.first(size).wrapping_add(word * side.step()));
                // SAFETY: these rows lie within one chunk on each side.
                unsafe { copy_words((from_word, row_step(self)), (to_word, row_step(to)), rows) };
            }
            (self, to, count) = (self.skip(rows), to.skip(rows), count - rows);
        }
    }
}

/// Each side is its first word, and how many words lie from one to the next.
///
/// # Safety
/// Both have `count` such words, aligned or not.
#[inline(always)]
pub(crate) unsafe fn copy_words(from: (*const Word, usize), to: (*mut Word, usize), count: usize) {
    let mut index = 0;
    while index < count {
        // SAFETY: as the caller promises.
        unsafe { to.0.add(index * to.1).write_unaligned(from.0.add(index * from.1).read_unaligned()) };
        index += 1;
    }
}

/// Lends the value in `row` of a column, or a copy of it if the component is split.
///
/// # Safety
/// `start` is that of a column of `T`, which has the row. The caller may read it.
#[inline(always)]
pub(crate) unsafe fn with_value<T: Component, R>(start: *const T, row: usize, read: impl FnOnce(&T) -> R) -> R {
    // SAFETY: as the caller promises.
    unsafe {
        if const { super::is_split::<T>() } {
            with_copy::<T, R, false>(start, row, |copy| read(copy))
        } else {
            read(&*start.add(row))
        }
    }
}

/// Like `with_value`, to write. A copy goes back afterwards, also after a panic.
///
/// # Safety
/// As for `with_value`, and the caller has the row to itself.
#[inline(always)]
pub(crate) unsafe fn with_value_mut<T: Component, R>(start: *mut T, row: usize, edit: impl FnOnce(&mut T) -> R) -> R {
    // SAFETY: as the caller promises.
    unsafe {
        if const { super::is_split::<T>() } {
            with_copy::<T, R, true>(start, row, edit)
        } else {
            edit(&mut *start.add(row))
        }
    }
}

/// A function of its own, or a debug build would keep room for the copy of a component that is not split.
///
/// # Safety
/// `T` is split, and so is `Copy`. Otherwise as for `with_value`, or with `WRITES` as for `with_value_mut`.
#[inline]
unsafe fn with_copy<T, R, const WRITES: bool>(start: *const T, row: usize, work: impl FnOnce(&mut T) -> R) -> R {
    let mut room = MaybeUninit::<T>::uninit();
    let (copy, in_column) = (room.as_mut_ptr(), Words::new(start.cast(), row, true));
    // SAFETY: the row's words make up a `T`, and the reference is dead before they go back.
    unsafe {
        in_column.copy_one(Words::of_value(copy.cast()), size_of::<T>());
        let _write_back = defer(move || {
            if WRITES {
                Words::of_value(copy.cast()).copy_one(in_column, size_of::<T>());
            }
        });
        work(&mut *copy)
    }
}
