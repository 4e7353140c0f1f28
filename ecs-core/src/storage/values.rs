//! Values of one component outside any table, and safe reading of those inside one.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ptr;

use super::{Column, ResourceRef, Storage};
use crate::component::{Bundle, Component, ComponentInfo, StateHasher};
use crate::entity::Entity;
use crate::entity::TableId;
use crate::error::FirstPanic;

/// A `Vec` of a component whose type the code does not know.
pub(crate) struct Values {
    column: Column,
    len: usize,
}

impl Values {
    pub(crate) fn new(info: &'static ComponentInfo) -> Self {
        Self { column: Column::new(info), len: 0 }
    }

    pub(crate) fn info(&self) -> &'static ComponentInfo {
        self.column.info()
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn view(&self) -> ValuesRef<'_> {
        ValuesRef { info: self.info(), first: self.column.value(0), len: self.len, borrow: PhantomData }
    }

    pub(crate) fn reserve(&mut self, additional: usize) {
        if self.len + additional > self.column.capacity() {
            self.column.set_capacity((self.len + additional).max(self.column.capacity() * 2));
        }
    }

    pub(crate) fn push<T: Component>(&mut self, value: T) {
        assert_eq!(self.info().id, TypeId::of::<T>());
        self.reserve(1);
        // SAFETY: the column is for this type, and has room.
        unsafe { self.column.value(self.len).cast::<T>().write(value) };
        self.len += 1;
    }

    /// Panics unless the type is `Clone`.
    pub(crate) fn push_clones(&mut self, values: ValuesRef<'_>) {
        self.reserve(values.len);
        // SAFETY: the room was just reserved.
        unsafe { values.clone_into(&self.column, self.len) };
        self.len += values.len;
    }

    pub(crate) fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        // SAFETY: we own that many values.
        unsafe { (self.info().copier.map_entities)(self.column.value(0), self.len, map) }
    }

    /// Exchanges one value with that in a row of a table.
    ///
    /// # Safety
    /// The row exists, and nobody else is using it.
    pub(super) unsafe fn swap(&mut self, index: usize, column: &Column, row: usize) {
        assert!(index < self.len && column.info() == self.info());
        // SAFETY: two values of one type, in different allocations.
        unsafe { ptr::swap_nonoverlapping(self.column.value(index), column.value(row), self.info().layout.size()) }
    }

    /// Gives all values away.
    ///
    /// # Safety
    /// `to` has room for them, aligned or not, and takes them for values of this type.
    pub(crate) unsafe fn move_to(&mut self, to: *mut u8) {
        let bytes = std::mem::take(&mut self.len) * self.info().layout.size();
        // SAFETY: as the caller promises.
        unsafe { ptr::copy_nonoverlapping(self.column.value(0), to, bytes) }
    }

    pub(crate) fn clear(&mut self) {
        let (len, mut panic) = (std::mem::take(&mut self.len), FirstPanic::default());
        if let Some(drop) = self.info().drop {
            // SAFETY: the values existed, and are no longer counted.
            unsafe { drop(self.column.value(0), len, &mut panic) };
        }
        panic.resume();
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        self.clear();
    }
}

/// A slice of a component whose type the code does not know.
#[derive(Clone, Copy)]
pub(crate) struct ValuesRef<'a> {
    info: &'static ComponentInfo,
    first: *const u8,
    len: usize,
    borrow: PhantomData<&'a ()>,
}

impl<'a> ValuesRef<'a> {
    /// Lends each of the bundle's components that is `wanted`.
    pub(crate) fn lend_parts<B: Bundle>(
        bundle: &mut B,
        wanted: impl Fn(&'static ComponentInfo) -> bool,
        mut read: impl FnMut(ValuesRef<'_>),
    ) {
        let start = ptr::from_mut(bundle).cast::<u8>();
        B::visit_parts(0, &mut |info, offset| {
            if wanted(info) {
                // SAFETY: a bundle has this component at this offset, and it is borrowed mutably.
                unsafe { Self::lend_unaligned(info, start.add(offset), &mut read) }
            }
        });
    }

    /// Lends a value that may be unaligned, by way of a copy that goes back afterwards, in case `read` changed it
    /// through a `Mutex` or the like.
    ///
    /// # Safety
    /// `value` points to a value of this type that nobody else is using.
    pub(crate) unsafe fn lend_unaligned<R>(
        info: &'static ComponentInfo,
        value: *mut u8,
        read: impl FnOnce(ValuesRef<'_>) -> R,
    ) -> R {
        // SAFETY: as the caller promises.
        unsafe { Self::edit_unaligned(info, value, |values| read(values.view())) }
    }

    /// # Safety
    /// As for `lend_unaligned`, and `edit` leaves one value.
    pub(crate) unsafe fn edit_unaligned<R>(
        info: &'static ComponentInfo,
        value: *mut u8,
        edit: impl FnOnce(&mut Values) -> R,
    ) -> R {
        struct Loan(Values, *mut u8);
        impl Drop for Loan {
            fn drop(&mut self) {
                // SAFETY: the value goes back to where it came from.
                unsafe { self.0.move_to(self.1) }
            }
        }
        let mut aligned = Values::new(info);
        aligned.reserve(1);
        // SAFETY: there is room for one value, and the original is not touched until the loan ends.
        unsafe { ptr::copy_nonoverlapping(value, aligned.column.value(0), info.layout.size()) };
        aligned.len = 1;
        edit(&mut Loan(aligned, value).0)
    }

    pub(crate) fn info(self) -> &'static ComponentInfo {
        self.info
    }

    pub(crate) fn row(self, row: usize) -> Self {
        assert!(row < self.len);
        Self { first: self.first.wrapping_add(row * self.info.layout.size()), len: 1, ..self }
    }

    pub(crate) fn downcast<T: Component>(self) -> &'a [T] {
        assert_eq!(self.info.id, TypeId::of::<T>());
        // SAFETY: that many values of this type are borrowed.
        unsafe { std::slice::from_raw_parts(self.first.cast(), self.len) }
    }

    pub(crate) fn hash(self, hasher: &mut StateHasher) {
        let (hash, size) = (self.info.hash, self.info.layout.size());
        // SAFETY: each is a borrowed value of the function's type.
        (0..self.len).for_each(|row| unsafe { hash(self.first.add(row * size), hasher) });
    }

    /// Whether all values could share a table.
    #[cfg(feature = "serde")]
    pub(super) fn agree(self) -> bool {
        // SAFETY: the first value is among those that are borrowed.
        self.len == 0 || unsafe { self.all_share(self.first) }
    }

    /// Whether all values could share a table with `other`.
    ///
    /// # Safety
    /// `other` points to a value of this type that nobody is writing.
    #[cfg(feature = "serde")]
    pub(super) unsafe fn all_share(self, other: *const u8) -> bool {
        let Some(same) = self.info.same_shared_value else { return true };
        // SAFETY: both are values of the function's type.
        (0..self.len).all(|row| unsafe { same(other, self.row(row).first) })
    }

    /// After a panic, the rows hold no value.
    ///
    /// # Safety
    /// The rows from `first_row` on hold no value, and nobody else is using them.
    pub(super) unsafe fn clone_into(self, column: &Column, first_row: usize) {
        assert!(column.info() == self.info && first_row + self.len <= column.capacity());
        if self.len > 0 {
            // SAFETY: the values are borrowed, and the column is for their type and has room.
            unsafe { (self.info.copier.clone)(self.first, column.value(first_row), self.len) }
        }
    }
}

/// A storage in which nothing is being written, so that all of it may be read.
#[derive(Clone, Copy)]
pub(crate) struct ReadView<'a>(&'a Storage);

impl<'a> ReadView<'a> {
    /// # Safety
    /// Nothing writes to the storage during `'a`.
    pub(crate) unsafe fn new(storage: &'a Storage) -> Self {
        Self(storage)
    }

    pub(crate) fn storage(self) -> &'a Storage {
        self.0
    }

    pub(crate) fn columns(self, table: TableId) -> impl Iterator<Item = (&'a Column, ValuesRef<'a>)> {
        let table = &self.0.tables[table];
        table.columns.iter().map(|column| {
            (column, ValuesRef { info: column.info(), first: column.value(0), len: table.len(), borrow: PhantomData })
        })
    }

    /// Sorted by name.
    pub(crate) fn resources(self) -> Vec<ResourceRef<'a>> {
        // SAFETY: nothing is being written.
        unsafe { self.0.resources.read_all() }
    }
}
