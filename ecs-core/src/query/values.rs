//! The values of one component for the rows of one table, be they in a column or in a sparse set.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::component::{Component, StorageKind};
use crate::entity::Entity;
use crate::simd::{Rows, Stage};
use crate::storage::SparseSet;
use crate::util::{known, some};

/// Where they are. It gives no access by itself.
pub struct Values<T> {
    /// The column's first value, or the set. `None` if no row has one.
    start: Option<NonNull<T>>,
    /// The table's ids, by which a set finds its values.
    entities: NonNull<Entity>,
}

impl<T> Clone for Values<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Values<T> {}

impl<T: Component> Values<T> {
    pub(super) const IS_SPARSE: bool = <T::Storage as StorageKind>::IS_SPARSE;

    #[inline(always)]
    pub(super) fn in_column(first: Option<NonNull<T>>) -> Self {
        Self { start: first, entities: NonNull::dangling() }
    }

    #[inline(always)]
    pub(super) fn in_set(set: Option<&SparseSet>, entities: &[Entity]) -> Self {
        Self { start: set.map(|set| NonNull::from(set).cast()), entities: NonNull::from(entities).cast() }
    }

    /// The value in `row`, if there is one. In a column, the later rows follow it.
    ///
    /// # Safety
    /// It was made by the function for `T`'s kind of storage, the structure has not changed since, and the row exists.
    #[inline(always)]
    pub(super) unsafe fn at(self, row: usize) -> Option<NonNull<T>> {
        let start = some!(self.start);
        // SAFETY: as the caller promises.
        unsafe {
            if Self::IS_SPARSE {
                let value = start.cast::<SparseSet>().as_ref().value(self.entities.add(row).read(), size_of::<T>());
                value.map(NonNull::cast)
            } else {
                Some(start.add(row))
            }
        }
    }

    /// The rows from `first` on: what `in_column` gives, or a look-up for each.
    #[inline(always)]
    pub(super) fn rows<A: Rows>(self, first: usize, in_column: impl FnOnce() -> A) -> ValueRows<T, A> {
        ValueRows(T::Storage::either(in_column, || SparseRows { values: self, first, item: PhantomData }))
    }
}

/// What a term yields for a value, or for the lack of one.
pub trait FromValue<T> {
    /// # Safety
    /// The caller may use the value in this way, for as long as the result lives. A reference needs one to exist.
    unsafe fn from_value(value: Option<NonNull<T>>) -> Self;
}

macro_rules! from_value {
    ($($item:ty: |$value:ident| $make:expr;)*) => {$(
        impl<T> FromValue<T> for $item {
            #[inline(always)]
            #[allow(unused_unsafe, reason = "a `bool` follows no pointer")]
            unsafe fn from_value($value: Option<NonNull<T>>) -> Self {
                // SAFETY: as the caller promises.
                unsafe { $make }
            }
        }
    )*};
}

from_value! {
    &T: |value| known!(value).as_ref();
    &mut T: |value| known!(value).as_mut();
    Option<&T>: |value| value.map(|value| value.as_ref());
    Option<&mut T>: |value| value.map(|mut value| value.as_mut());
    bool: |value| value.is_some();
}

struct SparseRows<T, Item> {
    values: Values<T>,
    first: usize,
    item: PhantomData<Item>,
}

/// For a component in a table it is `A` and nothing else, so that a loop still knows that its slices do not alias.
pub struct ValueRows<T: Component, A: Rows>(<T::Storage as StorageKind>::Either<A, SparseRows<T, A::Item>>);

impl<T: Component, A: Rows<Item: FromValue<T>>> Rows for ValueRows<T, A> {
    type Item = A::Item;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> A::Item {
        // SAFETY: the row exists and is asked for once, and whoever made these rows has the access that they stand for.
        unsafe {
            if Values::<T>::IS_SPARSE {
                let rows = T::Storage::sparse(&mut self.0);
                A::Item::from_value(rows.values.at(rows.first + index))
            } else {
                T::Storage::in_table(&mut self.0).row(index)
            }
        }
    }

    const STREAMED_BYTES: usize = if Values::<T>::IS_SPARSE { 0 } else { A::STREAMED_BYTES };

    #[inline(always)]
    unsafe fn staged_row(&mut self, index: usize, stage: &mut Stage<'_>) -> A::Item {
        // SAFETY: as the caller promises.
        unsafe {
            if Values::<T>::IS_SPARSE {
                self.row(index)
            } else {
                T::Storage::in_table(&mut self.0).staged_row(index, stage)
            }
        }
    }
}
