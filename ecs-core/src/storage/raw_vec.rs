//! A `Vec` and a slice of a component whose type the code does not know.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;

use smallvec::SmallVec;

use super::allocation::Allocation;
use crate::component::words::{WORD_BYTES, Word, Words};
use crate::component::{Bundle, Component, ComponentInfo, Requirement, StateHasher};
use crate::entity::{Entity, WhichIds};
use crate::error::FirstPanic;
use crate::simd::are_same_lines;

/// Values of one component outside any table.
pub(crate) struct RawVec {
    memory: Allocation,
    len: usize,
}

impl RawVec {
    pub(crate) fn new(info: &'static ComponentInfo) -> Self {
        Self { memory: Allocation::new(info, false), len: 0 }
    }

    pub(crate) fn info(&self) -> &'static ComponentInfo {
        self.memory.info
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn view(&self) -> RawSlice<'_> {
        RawSlice {
            info: self.info(),
            first: self.memory.value(0),
            len: self.len,
            split_from: None,
            borrow: PhantomData,
        }
    }

    /// Where the first value lies, or would lie.
    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.memory.start.0.as_ptr()
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.memory.reallocate(self.len, None);
    }

    /// Each component of a bundle, as a list of one.
    pub(crate) fn parts_of<B: Bundle>(bundle: B) -> Vec<Self> {
        let (bundle, mut parts) = (ManuallyDrop::new(bundle), Vec::new());
        B::visit_parts(0, &mut |info, offset| {
            let mut part = Self::new(info);
            part.reserve(1);
            // SAFETY: the bundle has a value of this type there, which moves once, for the bundle is never dropped.
            unsafe {
                let value = (&raw const *bundle).cast::<u8>().add(offset);
                ptr::copy_nonoverlapping(value, part.memory.value(0), info.layout.size());
            }
            part.len = 1;
            parts.push(part);
        });
        parts
    }

    /// The value of a required component.
    pub(crate) fn required(requirement: &Requirement) -> Self {
        let mut value = Self::new(requirement.info());
        value.reserve(1);
        // SAFETY: the memory is for this type, and has room.
        unsafe { requirement.constructor.fill(value.start(), 1) };
        value.len = 1;
        value
    }

    /// Replaces the value at `index`, or adds one if that is the length. `info` lets the size be a constant.
    ///
    /// # Safety
    /// `info` is the vector's type, and `from` gives a value of it away.
    #[inline(always)]
    pub(super) unsafe fn put(&mut self, index: usize, info: &ComponentInfo, from: *const u8, panic: &mut FirstPanic) {
        let (size, is_new) = (info.layout.size(), index >= self.len);
        if is_new {
            assert!(index == self.len);
            self.reserve(1);
            self.len += 1;
        }
        // SAFETY: there is room at `index`, where an old value is dropped once. That cannot unwind.
        unsafe {
            let to = self.start().add(index * size);
            if let Some(drop) = info.vtable.drop.filter(|_| !is_new) {
                drop(to, 1, panic);
            }
            ptr::copy_nonoverlapping(from, to, size);
        }
    }

    /// Like `put`, for each of `values` and the next of `indices`.
    pub(super) fn put_each(&mut self, mut values: Self, indices: impl Iterator<Item = usize>) {
        let (info, count, mut panic) = (values.info(), values.len, FirstPanic::default());
        assert!(info == self.info());
        let first = values.release();
        for (from, index) in (0..count).zip(indices) {
            // SAFETY: the vector has given these values away.
            unsafe { self.put(index, info, first.add(from * info.layout.size()), &mut panic) };
        }
        panic.resume();
    }

    /// Drops one value, and moves the last into its place.
    #[inline(always)]
    pub(super) fn swap_remove(&mut self, index: usize, panic: &mut FirstPanic) {
        assert!(index < self.len);
        self.len -= 1;
        // SAFETY: both values exist. The first is dropped once, which cannot unwind, and is then overwritten.
        unsafe {
            if let Some(drop) = self.info().vtable.drop {
                drop(self.memory.value(index), 1, panic);
            }
            self.memory.fill_hole(index, self.len, false);
        }
    }

    /// Like `swap_remove`, but moves the value out.
    ///
    /// # Safety
    /// `info` is the vector's type, and `to` has room for a value of it.
    #[inline(always)]
    pub(super) unsafe fn swap_remove_to(&mut self, index: usize, info: &ComponentInfo, to: *mut u8) {
        assert!(index < self.len);
        self.len -= 1;
        let size = info.layout.size();
        // SAFETY: both values exist, and each ends up with one owner.
        unsafe {
            ptr::copy_nonoverlapping(self.start().add(index * size), to, size);
            ptr::copy(self.start().add(self.len * size), self.start().add(index * size), size);
        }
    }

    /// A vector of one for each value, in order.
    #[cfg(feature = "serde")]
    pub(super) fn into_singles(mut self) -> Vec<Self> {
        let mut singles = Vec::new();
        while self.len > 0 {
            let mut single = Self::new(self.info());
            single.reserve(1);
            // SAFETY: the two have one type, and there is room for the value.
            unsafe { self.swap_remove_to(self.len - 1, single.info(), single.start()) };
            single.len = 1;
            singles.push(single);
        }
        singles.reverse();
        singles
    }

    #[inline]
    pub(crate) fn reserve(&mut self, additional: usize) {
        if self.len + additional > self.memory.capacity() {
            self.memory.reallocate((self.len + additional).max(self.memory.capacity() * 2), None);
        }
    }

    pub(crate) fn push<T: Component>(&mut self, value: T) {
        assert_eq!(self.info().id, TypeId::of::<T>());
        self.reserve(1);
        // SAFETY: the memory is for this type, and has room.
        unsafe { self.memory.value(self.len).cast::<T>().write(value) };
        self.len += 1;
    }

    /// Panics unless the type is `Clone`.
    pub(crate) fn push_clones(&mut self, values: RawSlice<'_>) {
        self.reserve(values.len);
        // SAFETY: the rows past the end are ours, and hold no value.
        unsafe { values.clone_into(&self.memory, self.len) };
        self.len += values.len;
    }

    pub(crate) fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.map_entities_in(0..self.len, map);
    }

    pub(super) fn map_entities_in(&mut self, rows: Range<usize>, map: &mut dyn FnMut(Entity) -> Entity) {
        assert!(rows.end <= self.len);
        // SAFETY: we own those values.
        unsafe { (self.info().vtable.map_entities)(self.start(), false, rows, WhichIds::All, map) }
    }

    pub(super) fn swap(&mut self, index: usize, other: &mut Self, theirs: usize) {
        assert!(self.info() == other.info() && index < self.len && theirs < other.len);
        // SAFETY: these are two values of one type, in different allocations.
        unsafe {
            ptr::swap_nonoverlapping(self.memory.value(index), other.memory.value(theirs), self.info().layout.size())
        }
    }

    /// # Safety
    /// `row` of the column holds a value of this type, which nobody else is using.
    pub(super) unsafe fn swap_with_row(&mut self, index: usize, column: &Allocation, row: usize) {
        assert!(index < self.len);
        // SAFETY: as the caller promises. The room past the end takes the row's value on its way.
        unsafe {
            self.reserve(1);
            column.copy_values(row, (&self.memory, self.len), 1);
            self.memory.copy_values(index, (column, row), 1);
            self.memory.copy_values(self.len, (&self.memory, index), 1);
        }
    }

    /// # Safety
    /// The column is for this type, and its rows from `first` on have room for all values and hold none.
    pub(super) unsafe fn move_to_rows(&mut self, column: &Allocation, first: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.memory.copy_values(0, (column, first), std::mem::take(&mut self.len)) };
    }

    /// Gives the values away, and returns where they lie until the vector is used again.
    pub(super) fn release(&mut self) -> *const u8 {
        self.len = 0;
        self.memory.value(0)
    }

    /// # Safety
    /// `to` has room for all values, aligned or not, and takes them for values of this type.
    pub(crate) unsafe fn move_to(&mut self, to: *mut u8) {
        let bytes = self.len * self.info().layout.size();
        // SAFETY: as the caller promises.
        unsafe { ptr::copy_nonoverlapping(self.release(), to, bytes) }
    }

    /// Lends a value that may be unaligned, by way of a copy that goes back afterwards.
    ///
    /// # Safety
    /// `value` points to a value of this type that nobody else is using, and `edit` leaves one value.
    pub(crate) unsafe fn lend_unaligned<R>(
        info: &'static ComponentInfo,
        value: *mut u8,
        edit: impl FnOnce(&mut Self) -> R,
    ) -> R {
        struct WriteBack(RawVec, *mut u8);
        impl Drop for WriteBack {
            fn drop(&mut self) {
                // SAFETY: the value goes back to where it came from.
                unsafe { self.0.move_to(self.1) }
            }
        }
        let mut aligned = Self::new(info);
        aligned.reserve(1);
        // SAFETY: there is room for one value, and the original is not touched until it is written back.
        unsafe { ptr::copy_nonoverlapping(value, aligned.memory.value(0), info.layout.size()) };
        aligned.len = 1;
        edit(&mut WriteBack(aligned, value).0)
    }

    pub(crate) fn clear(&mut self) {
        let (len, mut panic) = (std::mem::take(&mut self.len), FirstPanic::default());
        if let Some(drop) = self.info().vtable.drop {
            // SAFETY: the values existed, and are no longer counted.
            unsafe { drop(self.memory.value(0), len, &mut panic) };
        }
        panic.resume();
    }
}

impl Drop for RawVec {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Borrowed values of one component.
#[derive(Clone, Copy)]
pub(crate) struct RawSlice<'a> {
    info: &'static ComponentInfo,
    /// The first value, or the start of a split column.
    first: *const u8,
    len: usize,
    /// The first row, if the values lie in a split column.
    split_from: Option<u32>,
    borrow: PhantomData<&'a ()>,
}

// SAFETY: it stands for a shared slice of components, which are `Sync`.
unsafe impl Send for RawSlice<'_> {}
// SAFETY: as above.
unsafe impl Sync for RawSlice<'_> {}

impl<'a> RawSlice<'a> {
    /// # Safety
    /// `first` points to `len` aligned values of this type, which nobody writes during `'a`.
    pub(super) unsafe fn new(info: &'static ComponentInfo, first: *const u8, len: usize) -> Self {
        debug_assert!(first.addr().is_multiple_of(info.layout.align()));
        Self { info, first, len, split_from: None, borrow: PhantomData }
    }

    /// # Safety
    /// Those rows of the column hold values, which nobody writes during `'a`.
    #[inline]
    pub(super) unsafe fn of_rows(column: &Allocation, rows: Range<usize>) -> Self {
        let split_from = column.is_split.then_some(rows.start as u32);
        let first = column.value(if column.is_split { 0 } else { rows.start });
        Self { info: column.info, first, len: rows.len(), split_from, borrow: PhantomData }
    }

    fn words(self) -> Words {
        Words::new(self.first, self.split_from.unwrap_or(0) as usize, self.split_from.is_some())
    }

    /// Lends each value. Those of a split column are put together first.
    #[inline]
    fn for_each(self, mut read: impl FnMut(*const u8)) {
        let size = self.info.layout.size();
        if self.split_from.is_some() {
            return self.for_each_copy(&mut read);
        }
        (0..self.len).for_each(|row| read(self.first.wrapping_add(row * size)));
    }

    #[inline(never)]
    fn for_each_copy(self, read: &mut dyn FnMut(*const u8)) {
        let size = self.info.layout.size();
        let mut room = SmallVec::<[Word; 16]>::from_elem(Word::uninit(), size / WORD_BYTES);
        let copy = room.as_mut_ptr().cast::<u8>();
        for row in 0..self.len {
            // SAFETY: the row is borrowed, and the room fits a value, whose alignment is at most that of a word.
            unsafe { self.words().skip(row).copy_one(Words::of_value(copy), size) };
            read(copy);
        }
    }

    pub(crate) fn info(self) -> &'static ComponentInfo {
        self.info
    }

    pub(crate) fn len(self) -> usize {
        self.len
    }

    pub(crate) fn row(self, row: usize) -> Self {
        self.rows(row..row + 1)
    }

    #[inline]
    pub(crate) fn rows(self, Range { start, end }: Range<usize>) -> Self {
        assert!(start <= end && end <= self.len);
        let len = end - start;
        match self.split_from {
            Some(first) => Self { split_from: Some(first + start as u32), len, ..self },
            None => Self { first: self.first.wrapping_add(start * self.info.layout.size()), len, ..self },
        }
    }

    /// Lends one value, however it is stored.
    #[cfg(feature = "serde")]
    #[inline]
    pub(crate) fn with<T: Component, R>(self, row: usize, read: impl FnOnce(&T) -> R) -> R {
        assert!(self.info.id == TypeId::of::<T>() && row < self.len);
        match self.split_from {
            // SAFETY: the row of this column is borrowed.
            Some(first) => unsafe {
                crate::component::words::with_value(self.first.cast(), first as usize + row, read)
            },
            None => read(&self.downcast()[row]),
        }
    }

    /// Panics for the rows of a split column.
    pub(crate) fn downcast<T: Component>(self) -> &'a [T] {
        assert!(self.info.id == TypeId::of::<T>() && self.split_from.is_none());
        // SAFETY: that many values of this type are borrowed.
        unsafe { std::slice::from_raw_parts(self.first.cast(), self.len) }
    }

    pub(crate) fn hash(self, hasher: &mut StateHasher) {
        let hash = self.info.vtable.hash;
        // SAFETY: each is a borrowed value of the function's type.
        self.for_each(|value| unsafe { hash(value, hasher) });
    }

    /// The text of one value, if the type is `Debug`.
    pub(crate) fn debug_text(self, row: usize) -> Option<String> {
        let mut text = None;
        // SAFETY: it is a borrowed value of the function's type.
        self.row(row).for_each(|value| text = unsafe { (self.info.vtable.debug_text)(value) });
        text
    }

    /// Whether the two are known to have the same bytes. Equal values need not be.
    #[inline]
    pub(super) fn has_bytes_of(self, other: RawSlice<'_>) -> bool {
        let is_alike =
            self.info == other.info && self.len == other.len && self.split_from.or(other.split_from).is_none();
        // SAFETY: both borrow that many bytes.
        is_alike && unsafe { are_same_lines(self.first, other.first, self.len * self.info.layout.size()) }
    }

    /// Whether all values could share a table with the first of `other`.
    pub(super) fn all_share(self, other: RawSlice<'_>) -> bool {
        assert!(self.info == other.info);
        let Some(same) = self.info.vtable.same_shared_value else { return true };
        // SAFETY: both are borrowed values of the function's type, which is shared and so not split.
        (0..self.len).all(|row| unsafe { same(other.row(0).first, self.row(row).first) })
    }

    /// After a panic, the rows hold no value that needs dropping.
    ///
    /// # Safety
    /// The rows from `first_row` on hold no such value, and nobody else is using them.
    #[inline]
    pub(super) unsafe fn clone_into(self, memory: &Allocation, first_row: usize) {
        assert!(memory.info == self.info && first_row + self.len <= memory.capacity());
        if self.split_from.is_some() || memory.is_split {
            // SAFETY: the values are borrowed and `Copy`, and the memory is for their type and has room.
            unsafe { self.words().copy(memory.words(first_row), self.info.layout.size(), self.len) }
        } else if self.len > 0 {
            // SAFETY: the values are borrowed, and the memory is for their type and has room.
            unsafe { (self.info.vtable.clone)(self.first, memory.value(first_row), self.len) }
        }
    }
}
