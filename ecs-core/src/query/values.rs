//! The values of one component for the rows of one table, be they in a column or in a sparse set.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::component::words::Word;
use crate::component::{Component, StorageKind, is_split};
use crate::entity::Entity;
use crate::simd::{RowPlace, Rows, SplitRows, Stage};
use crate::storage::SparseSet;
use crate::util::{inlined, known, some};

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

    /// The value in `row`, if there is one. In a column, the later rows follow it. In a split one, it tells only that there
    /// is a value.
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

    /// Like `at`, for a column. With `REQUIRED` it has no test for a missing one, which would stay in the loop over tables.
    ///
    /// # Safety
    /// As for `at`, but the row may be the table's end. With `REQUIRED`, there is a column.
    #[inline(always)]
    pub(super) unsafe fn column_from<const REQUIRED: bool>(self, row: usize) -> Option<NonNull<T>> {
        // SAFETY: as the caller promises.
        unsafe { Some(if REQUIRED { known!(self.start) } else { some!(self.start) }.add(row)) }
    }

    /// Like `at`, as `with_value` takes it.
    ///
    /// # Safety
    /// As for `at`.
    #[inline(always)]
    pub(super) unsafe fn place(self, row: usize) -> Option<(*mut T, usize)> {
        Some(if Self::IS_SPARSE {
            // SAFETY: as the caller promises.
            (some!(unsafe { self.at(row) }).as_ptr(), 0)
        } else {
            (some!(self.start).as_ptr(), row)
        })
    }

    /// Some rows: what `in_column` gives, a look-up for each, or their chunks in a split column.
    ///
    /// # Safety
    /// As for `QueryData::rows`.
    #[inline(always)]
    pub(super) unsafe fn rows<A: Splits<T>>(
        self,
        first: usize,
        len: usize,
        in_column: impl FnOnce() -> A,
    ) -> ValueRows<T, A> {
        let sparse = || SparseRows { values: self, first, item: PhantomData };
        // SAFETY: as the caller promises.
        ValueRows(T::Storage::one_of(in_column, sparse, inlined!(|| unsafe { A::split(self.start, first, len) })))
    }
}

/// The rows of a term in an ordinary column, which have a counterpart for a split one.
pub trait Splits<T>: Rows {
    type Split: Rows<Item = Self::Item>;

    /// # Safety
    /// As for `SplitRows::new`. A slice needs a column.
    unsafe fn split(column: Option<NonNull<T>>, start: usize, len: usize) -> Self::Split;
}

macro_rules! splits {
    ($($slice:ty => $words:ty),*) => {$(
        impl<'w, T> Splits<T> for $slice {
            type Split = SplitRows<$words, T>;

            #[inline(always)]
            unsafe fn split(column: Option<NonNull<T>>, start: usize, len: usize) -> Self::Split {
                // SAFETY: as the caller promises.
                unsafe { Self::Split::new(known!(column).as_ptr(), start, len) }
            }
        }
    )*};
}
splits!(&'w [T] => &'w [Word], &'w mut [T] => &'w mut [Word]);

impl<T, A: Splits<T>> Splits<T> for Option<A> {
    type Split = Option<A::Split>;

    #[inline(always)]
    unsafe fn split(column: Option<NonNull<T>>, start: usize, len: usize) -> Self::Split {
        // SAFETY: as the caller promises, and there is a column.
        Some(unsafe { A::split(Some(some!(column)), start, len) })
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

/// It is the rows for its kind of storage and nothing else, so that a loop still knows that its slices do not alias.
pub struct ValueRows<T: Component, A: Splits<T>>(
    <T::Storage as StorageKind>::OneOf<A, SparseRows<T, A::Item>, A::Split>,
);

/// The stage for a component's kind of storage.
pub struct KindStage<T: Component, A: Splits<T>>(
    <T::Storage as StorageKind>::OneOf<A::Stage, (), <A::Split as Rows>::Stage>,
);

impl<T: Component, A: Splits<T>> Stage for KindStage<T, A> {
    #[inline(always)]
    fn empty() -> Self {
        Self(T::Storage::one_of(inlined!(|| Stage::empty()), || (), inlined!(|| Stage::empty())))
    }
}

impl<T: Component, A: Splits<T, Item: FromValue<T>>> Rows for ValueRows<T, A> {
    type Item = A::Item;
    type Stage = KindStage<T, A>;
    const IS_SPLIT: bool = is_split::<T>() && A::Split::IS_SPLIT;
    const COPIES: bool = !Values::<T>::IS_SPARSE && !is_split::<T>() && A::COPIES;
    const STREAMED_BYTES: usize = if Values::<T>::IS_SPARSE || is_split::<T>() { 0 } else { A::STREAMED_BYTES };

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> A::Item {
        // SAFETY: the row exists and is asked for once, and whoever made these rows has the access that they stand for.
        unsafe {
            if Values::<T>::IS_SPARSE {
                let rows = T::Storage::sparse(&mut self.0);
                A::Item::from_value(rows.values.at(rows.first + index))
            } else if const { is_split::<T>() } {
                T::Storage::split(&mut self.0).row(index)
            } else {
                T::Storage::in_table(&mut self.0).row(index)
            }
        }
    }

    #[inline(always)]
    unsafe fn staged_row<const SHAPE: u8>(
        &mut self,
        at: RowPlace,
        stage: &mut Self::Stage,
        may_stream: bool,
    ) -> A::Item {
        // SAFETY: as the caller promises.
        unsafe {
            if Values::<T>::IS_SPARSE {
                self.row(at.index)
            } else if const { is_split::<T>() } {
                T::Storage::split(&mut self.0).staged_row::<SHAPE>(at, T::Storage::split(&mut stage.0), may_stream)
            } else {
                T::Storage::in_table(&mut self.0).staged_row::<SHAPE>(
                    at,
                    T::Storage::in_table(&mut stage.0),
                    may_stream,
                )
            }
        }
    }
}
