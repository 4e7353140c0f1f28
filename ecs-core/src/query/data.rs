//! What a query fetches for each entity.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;

use super::description::Use;
use super::enabled::{Enabled, EnabledMut, EnabledSlice, EnabledSliceMut};
use super::values::{FromValue, Splits, ValueRows, Values};
use super::{FilterExpr, QueryBuilder, TableColumns};
use crate::component::{
    Component, ComponentInfo, EnableableComponent, assert_in_table, assert_mutable, differs_by_row,
};
use crate::entity::Entity;
use crate::simd::Rows;
use crate::storage::{Column, Version};
use crate::util::impls::impl_deref;
use crate::util::inlined;
use crate::util::tuples::for_each_tuple;

/// What a [`Query`](super::Query) yields: `&T`, `&mut T`, an `Option` of either, [`Entity`], [`Has<T>`],
/// [`Enabled<T>`], [`EnabledMut<T>`], [`Copied<T>`](super::Copied), [`CopiedMut<T>`](super::CopiedMut), [`Target`](super::Target), or a tuple of these.
///
/// A struct of them can derive it:
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Health(u32);
///
/// #[derive(QueryData)]
/// struct Unit<'w> { id: Entity, health: &'w Health }
///
/// let mut world = World::new();
/// let knight = world.spawn(Health(3));
/// assert!(world.query::<Unit>().iter().all(|unit| unit.id == knight && unit.health.0 == 3));
/// ```
///
/// # Safety
/// Not for implementing by hand. `describe` must declare `WIDTH` terms, `locate` must take that many columns in the
/// same order, and items must use each column only as declared.
#[diagnostic::on_unimplemented(
    message = "a query cannot fetch `{Self}`",
    label = "not query data",
    note = "write `&T` or `&mut T` for a type that has `#[derive(Component)]`; filters such as `With<T>` go in the query's second argument",
    note = "a tuple holds up to 16; nest a longer one, as in `((a, b), c)`"
)]
pub unsafe trait QueryData {
    /// One entity's data, from a query borrowed mutably for `'w`.
    type Item<'w>;

    /// One entity's data, from a query borrowed for `'s`. What the query never writes lasts for all of `'w`.
    type Ref<'w: 's, 's>;

    /// The data of neighbouring entities, as slices.
    type Slices<'w>;

    /// The data of neighbouring entities, for a loop.
    #[doc(hidden)]
    type Rows<'w>: Rows<Item = Self::Item<'w>>;

    /// Where the data lies in one table.
    #[doc(hidden)]
    type Pointers: Copy;

    #[doc(hidden)]
    const WIDTH: usize;

    /// Whether it is likely to match only some rows of a table. A loop then gets a version for scattered rows.
    #[doc(hidden)]
    const TESTS_ROWS: bool = false;

    #[doc(hidden)]
    fn describe(builder: &mut QueryBuilder);

    /// # Safety
    /// The next columns are those of this data's terms, in a table that matches.
    #[doc(hidden)]
    unsafe fn locate(columns: &mut TableColumns<'_>) -> Self::Pointers;

    /// # Safety
    /// The rows exist, and for `'w` the caller has the declared access to them. If `Rows` is split, it has that to
    /// all of their chunks.
    #[doc(hidden)]
    unsafe fn rows<'w>(pointers: Self::Pointers, start: usize, len: usize) -> Self::Rows<'w>;

    /// # Safety
    /// As for `rows`.
    #[doc(hidden)]
    unsafe fn slices<'w>(pointers: Self::Pointers, start: usize, len: usize) -> Self::Slices<'w>;

    /// # Safety
    /// The row exists. Nobody writes what this data reads for `'w`, or what it writes for `'s`.
    #[doc(hidden)]
    unsafe fn read<'w: 's, 's>(pointers: Self::Pointers, row: usize) -> Self::Ref<'w, 's>;

    /// Reads one field of a struct that derives read-only data. The bound is the proof that the struct writes nothing.
    ///
    /// # Safety
    /// The row exists, and nobody writes what this data reads for `'w`.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn read_item<'w>(pointers: Self::Pointers, row: usize) -> Self::Item<'w>
    where
        Self: ReadOnlyField,
    {
        // SAFETY: the row exists, and reading is all the access that this data declares.
        unsafe { Self::rows(pointers, row, 1).row(0) }
    }
}

/// Query data that writes nothing.
///
/// # Safety
/// Not for implementing by hand. No term may write.
#[diagnostic::on_unimplemented(
    message = "`{Self}` writes, and only a read-only query will do here",
    note = "on a world, use `query_mut`; in a `for_each` system or a run condition, fetch `&T` instead of `&mut T`"
)]
pub unsafe trait ReadOnlyQueryData: QueryData {
    /// The derive defines this, so that its `unsafe impl` fits no other trait that is given this name, such as `Sync`.
    #[doc(hidden)]
    const IS_READ_ONLY_DATA: () = ();
}

/// [`ReadOnlyQueryData`], with the message for a field. It is not exported, so it has no other impl.
#[diagnostic::on_unimplemented(
    message = "`{Self}` writes, but the struct that holds it is read-only",
    label = "writes",
    note = "add `#[query_data(mutable)]` to the struct"
)]
pub trait ReadOnlyField {}

#[diagnostic::do_not_recommend]
impl<D: ReadOnlyQueryData> ReadOnlyField for D {}

/// Implements the items that `&T`, `&mut T` and their options spell the same way. `$slices` makes the slices from the
/// first value, if the table has the column.
macro_rules! component_values {
    ($usage:expr, $writes:literal, $required:literal, |$first:ident, $len:ident| $slices:expr) => {
        type Rows<'w> = ValueRows<T, Self::Slices<'w>>;
        type Pointers = Values<T>;
        const WIDTH: usize = 1;
        const TESTS_ROWS: bool = $required && differs_by_row::<T>();

        fn describe(builder: &mut QueryBuilder) {
            builder.fetch(ComponentInfo::of::<T>(), $usage);
            if $required {
                builder.required.push(FilterExpr::On(ComponentInfo::of::<T>()));
            }
        }

        #[inline(always)]
        unsafe fn locate(columns: &mut TableColumns<'_>) -> Values<T> {
            // SAFETY: our term is next.
            unsafe { columns.values::<T, $writes, $required>() }
        }

        #[inline(always)]
        unsafe fn rows<'w>(values: Values<T>, start: usize, $len: usize) -> Self::Rows<'w> {
            // SAFETY: as the caller promises. The closure runs only for a column that is not split.
            unsafe {
                values.rows(
                    start,
                    $len,
                    inlined!(|| {
                        let $first = values.column_from::<$required>(start);
                        $slices
                    }),
                )
            }
        }

        #[inline(always)]
        unsafe fn slices<'w>(values: Values<T>, start: usize, $len: usize) -> Self::Slices<'w> {
            assert_in_table::<T>();
            // SAFETY: as the caller promises, and the values are in a column.
            unsafe {
                let $first = values.column_from::<$required>(start);
                $slices
            }
        }

        #[inline(always)]
        unsafe fn read<'w: 's, 's>(values: Values<T>, row: usize) -> Self::Ref<'w, 's> {
            // SAFETY: as the caller promises.
            unsafe { FromValue::from_value(values.at(row)) }
        }
    };
}

// SAFETY: one term, which is read.
unsafe impl<T: Component> QueryData for &T {
    type Item<'w> = &'w T;
    type Ref<'w: 's, 's> = &'w T;
    type Slices<'w> = &'w [T];
    component_values!(Use::Read, false, true, |first, len| slice::from_raw_parts(
        first.unwrap_unchecked().as_ptr(),
        len
    ));
}
// SAFETY: it only reads.
unsafe impl<T: Component> ReadOnlyQueryData for &T {}

// SAFETY: one term, which is written.
unsafe impl<T: Component> QueryData for &mut T {
    type Item<'w> = &'w mut T;
    type Ref<'w: 's, 's> = &'s T;
    type Slices<'w> = &'w mut [T];
    component_values!(written::<T>(), true, true, |first, len| slice::from_raw_parts_mut(
        first.unwrap_unchecked().as_ptr(),
        len
    ));
}

pub(super) const fn written<T: Component>() -> Use {
    assert_mutable::<T>();
    Use::Write
}

// SAFETY: one term, which is read where the table has it.
unsafe impl<T: Component> QueryData for Option<&T> {
    type Item<'w> = Option<&'w T>;
    type Ref<'w: 's, 's> = Option<&'w T>;
    type Slices<'w> = Option<&'w [T]>;
    component_values!(Use::Read, false, false, |first, len| first
        .map(|first| slice::from_raw_parts(first.as_ptr(), len)));
}
// SAFETY: it only reads.
unsafe impl<T: Component> ReadOnlyQueryData for Option<&T> {}

// SAFETY: one term, which is written where the table has it.
unsafe impl<T: Component> QueryData for Option<&mut T> {
    type Item<'w> = Option<&'w mut T>;
    type Ref<'w: 's, 's> = Option<&'s T>;
    type Slices<'w> = Option<&'w mut [T]>;
    component_values!(written::<T>(), true, false, |first, len| first
        .map(|first| slice::from_raw_parts_mut(first.as_ptr(), len)));
}

/// For data whose slices a loop can index as they are.
macro_rules! rows_are_slices {
    () => {
        type Rows<'w> = Self::Slices<'w>;

        #[inline(always)]
        unsafe fn rows<'w>(pointers: Self::Pointers, start: usize, len: usize) -> Self::Rows<'w> {
            // SAFETY: as the caller promises.
            unsafe { Self::slices(pointers, start, len) }
        }
    };
}

/// The ids of neighbouring entities. It derefs to a slice of them.
#[derive(Clone, Copy, Debug)]
pub struct EntitySlice<'w>(&'w [Entity]);

impl_deref!([] EntitySlice<'_> => [Entity], 0);

impl<'w> EntitySlice<'w> {
    /// The ids, for as long as the query lends them.
    #[inline]
    pub fn as_slice(self) -> &'w [Entity] {
        self.0
    }
}

impl<'w> IntoIterator for EntitySlice<'w> {
    type Item = &'w Entity;
    type IntoIter = slice::Iter<'w, Entity>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl Rows for EntitySlice<'_> {
    type Item = Entity;
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Entity {
        // SAFETY: as the caller promises.
        *unsafe { self.0.row(index) }
    }
}

// SAFETY: no term. Ids change only with the structure, which is fixed while a query exists.
unsafe impl QueryData for Entity {
    type Item<'w> = Self;
    type Ref<'w: 's, 's> = Self;
    type Slices<'w> = EntitySlice<'w>;
    rows_are_slices!();
    type Pointers = NonNull<Self>;
    const WIDTH: usize = 0;

    fn describe(_: &mut QueryBuilder) {}

    #[inline(always)]
    unsafe fn locate(columns: &mut TableColumns<'_>) -> NonNull<Self> {
        NonNull::from(columns.entities()).cast()
    }

    #[inline(always)]
    unsafe fn slices<'w>(first: NonNull<Self>, start: usize, len: usize) -> Self::Slices<'w> {
        // SAFETY: the rows exist.
        EntitySlice(unsafe { slice::from_raw_parts(first.as_ptr().add(start), len) })
    }

    #[inline(always)]
    unsafe fn read<'w: 's, 's>(first: NonNull<Self>, row: usize) -> Self::Ref<'w, 's> {
        // SAFETY: the row exists.
        unsafe { first.add(row).read() }
    }
}
// SAFETY: it only reads.
unsafe impl ReadOnlyQueryData for Entity {}

/// Query data that yields whether the entity has a `T`, be it on or off. It waits for no writer of `T`.
#[derive(Debug)]
pub struct Has<T>(PhantomData<T>);

/// Whether neighbouring entities have a component. The answer is the same for all of them.
#[derive(Clone, Copy, Debug)]
pub struct HasSlice(bool);

impl HasSlice {
    /// Whether they have it.
    #[inline]
    pub fn get(self) -> bool {
        self.0
    }
}

impl Rows for HasSlice {
    type Item = bool;
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) -> bool {
        self.0
    }
}

impl<T> Splits<T> for HasSlice {
    type Split = Self;

    #[inline(always)]
    unsafe fn split(column: Option<NonNull<T>>, _: usize, _: usize) -> Self {
        Self(column.is_some())
    }
}

// SAFETY: one term, whose column is not touched.
unsafe impl<T: Component> QueryData for Has<T> {
    type Item<'w> = bool;
    type Ref<'w: 's, 's> = bool;
    type Slices<'w> = HasSlice;
    component_values!(Use::Presence, false, false, |first, _len| HasSlice(first.is_some()));
}

// SAFETY: it touches nothing.
unsafe impl<T: Component> ReadOnlyQueryData for Has<T> {}

impl<T> Rows for EnabledSlice<'_, T> {
    type Item = Enabled<T>;
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Enabled<T> {
        Enabled { is_on: self.column.is_on(self.start + index), component: PhantomData }
    }
}

impl<'w, T> Rows for EnabledSliceMut<'w, T> {
    type Item = EnabledMut<'w, T>;
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Self::Item {
        EnabledMut { column: self.0.column, row: self.0.start + index, now: self.0.now, component: PhantomData }
    }
}

macro_rules! bit_data {
    ($usage:expr, $slice:ident, $wrap:path) => {
        type Ref<'w: 's, 's> = Enabled<T>;
        type Slices<'w> = $slice<'w, T>;
        rows_are_slices!();
        type Pointers = (NonNull<Column>, Version);
        const WIDTH: usize = 1;

        fn describe(builder: &mut QueryBuilder) {
            builder.fetch(ComponentInfo::of::<T>(), $usage);
            builder.required.push(FilterExpr::Present(ComponentInfo::of::<T>()));
        }

        #[inline(always)]
        unsafe fn locate(columns: &mut TableColumns<'_>) -> Self::Pointers {
            // SAFETY: our term is next, and is required.
            (NonNull::from(unsafe { columns.column() }), columns.now)
        }

        #[inline(always)]
        unsafe fn slices<'w>((column, now): Self::Pointers, start: usize, len: usize) -> Self::Slices<'w> {
            // SAFETY: the column outlives the access to its rows.
            $wrap(EnabledSlice { column: unsafe { column.as_ref() }, start, len, now, component: PhantomData })
        }

        #[inline(always)]
        unsafe fn read<'w: 's, 's>((column, _): Self::Pointers, row: usize) -> Self::Ref<'w, 's> {
            // SAFETY: the column outlives the access to its rows.
            Enabled { is_on: unsafe { column.as_ref() }.is_on(row), component: PhantomData }
        }
    };
}

// SAFETY: one term, whose bit is read.
unsafe impl<T: EnableableComponent> QueryData for Enabled<T> {
    type Item<'w> = Self;
    bit_data!(Use::ReadBit, EnabledSlice, std::convert::identity);
}
// SAFETY: it only reads.
unsafe impl<T: EnableableComponent> ReadOnlyQueryData for Enabled<T> {}

// SAFETY: one term, whose bit is written.
unsafe impl<T: EnableableComponent> QueryData for EnabledMut<'_, T> {
    type Item<'w> = EnabledMut<'w, T>;
    bit_data!(Use::WriteBit, EnabledSliceMut, EnabledSliceMut);
}

macro_rules! data_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        // SAFETY: the terms of the members, in order.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<$($T: QueryData),*> QueryData for ($($T,)*) {
            type Item<'w> = ($($T::Item<'w>,)*);
            type Ref<'w: 's, 's> = ($($T::Ref<'w, 's>,)*);
            type Slices<'w> = ($($T::Slices<'w>,)*);
            type Rows<'w> = ($($T::Rows<'w>,)*);
            type Pointers = ($($T::Pointers,)*);
            const WIDTH: usize = 0 $(+ $T::WIDTH)*;
            const TESTS_ROWS: bool = false $(|| $T::TESTS_ROWS)*;

            fn describe(builder: &mut QueryBuilder) {
                $($T::describe(builder);)*
            }

            #[inline(always)]
            unsafe fn locate(columns: &mut TableColumns<'_>) -> Self::Pointers {
                // SAFETY: each member takes its own columns, in order.
                unsafe { ($($T::locate(columns),)*) }
            }

            #[inline(always)]
            unsafe fn rows<'w>(pointers: Self::Pointers, start: usize, len: usize) -> Self::Rows<'w> {
                // SAFETY: as the caller promises. A query whose members alias is refused before it runs.
                unsafe { ($($T::rows(pointers.$i, start, len),)*) }
            }

            #[inline(always)]
            unsafe fn slices<'w>(pointers: Self::Pointers, start: usize, len: usize) -> Self::Slices<'w> {
                // SAFETY: as for `rows`.
                unsafe { ($($T::slices(pointers.$i, start, len),)*) }
            }

            #[inline(always)]
            unsafe fn read<'w: 's, 's>(pointers: Self::Pointers, row: usize) -> Self::Ref<'w, 's> {
                // SAFETY: as the caller promises.
                unsafe { ($($T::read(pointers.$i, row),)*) }
            }
        }
        // SAFETY: no member writes.
        unsafe impl<$($T: ReadOnlyQueryData),*> ReadOnlyQueryData for ($($T,)*) {}
    };
}
data_tuple!();
for_each_tuple!(data_tuple);

/// The rows of a term that wraps each `&mut T`.
pub struct WrappedRows<'w, T: Component, Item>(ValueRows<T, &'w mut [T]>, PhantomData<Item>);

/// What a term makes of each `&mut T`.
pub trait Wraps<'w, T> {
    fn wrap(value: &'w mut T) -> Self;
}

impl<'w, T: Component, Item: Wraps<'w, T>> Rows for WrappedRows<'w, T, Item> {
    type Item = Item;
    type Stage = ();

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Item {
        // SAFETY: as the caller promises.
        Item::wrap(unsafe { self.0.row(index) })
    }
}

impl<'w, T: Component, Item> WrappedRows<'w, T, Item> {
    /// # Safety
    /// As for `QueryData::rows` of `&mut T`.
    #[inline(always)]
    pub(crate) unsafe fn new(values: Values<T>, start: usize, len: usize) -> Self {
        // SAFETY: as the caller promises.
        Self(unsafe { <&mut T>::rows(values, start, len) }, PhantomData)
    }

    /// Declares the term, which may write an immutable `T`, for its item guards what must not change.
    pub(crate) fn describe(builder: &mut QueryBuilder) {
        builder.fetch(ComponentInfo::of::<T>(), Use::Write);
        builder.required.push(FilterExpr::On(ComponentInfo::of::<T>()));
    }
}

/// Implements `QueryData` for a type that `Wraps` a sparse component: `[generics] type => its item, the component`.
macro_rules! wrapped_data {
    ([$($generics:tt)*] $type:ty => $item:ty, $component:ty) => {
        #[allow(unsafe_code)]
        // SAFETY: one term, which is written, as for `&mut` of the component.
        unsafe impl<$($generics)*> $crate::query::QueryData for $type {
            type Item<'w> = $item;
            type Ref<'w: 's, 's> = &'s $component;
            type Slices<'w> = &'w [$component];
            type Rows<'w> = $crate::query::WrappedRows<'w, $component, $item>;
            type Pointers = <&'static mut $component as $crate::query::QueryData>::Pointers;
            const WIDTH: usize = 1;

            fn describe(builder: &mut $crate::query::QueryBuilder) {
                Self::Rows::describe(builder);
            }

            #[inline(always)]
            unsafe fn locate(columns: &mut $crate::query::TableColumns<'_>) -> Self::Pointers {
                // SAFETY: as the caller promises, here and below.
                unsafe { <&mut $component>::locate(columns) }
            }

            #[inline(always)]
            unsafe fn rows<'w>(pointers: Self::Pointers, start: usize, len: usize) -> Self::Rows<'w> {
                // SAFETY: as above.
                unsafe { $crate::query::WrappedRows::new(pointers, start, len) }
            }

            unsafe fn slices<'w>(pointers: Self::Pointers, start: usize, len: usize) -> Self::Slices<'w> {
                // SAFETY: as above.
                unsafe { <&$component>::slices(pointers, start, len) }
            }

            #[inline(always)]
            unsafe fn read<'w: 's, 's>(pointers: Self::Pointers, row: usize) -> Self::Ref<'w, 's> {
                // SAFETY: as above.
                unsafe { <&mut $component>::read(pointers, row) }
            }
        }
    };
}
pub(crate) use wrapped_data;
