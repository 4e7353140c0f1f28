//! Query data for enabled bits.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::description::Use;
use super::{FilterExpr, QueryBuilder, QueryData, ReadOnlyQueryData, TableColumns};
use crate::component::{ComponentInfo, EnableableComponent};
use crate::simd::Rows;
use crate::storage::{Column, Version};

/// Query data that tells whether `T` is on. The query then matches entities that have `T`, on or off.
pub struct Enabled<T> {
    is_on: bool,
    component: PhantomData<T>,
}

impl<T> Clone for Enabled<T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Enabled<T> {}

impl<T> Enabled<T> {
    /// Whether the component is on.
    #[inline]
    pub fn get(&self) -> bool {
        self.is_on
    }
}

/// Query data that switches `T` on and off. The query then matches entities that have `T`, on or off.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] #[component(enableable)] struct Stunned { frames: u32 }
///
/// #[system(for_each, filter = With<Stunned>)]
/// fn recover(stunned: &mut Stunned, mut switch: EnabledMut<Stunned>) {
///     stunned.frames -= 1;
///     switch.set(stunned.frames > 0);
/// }
///
/// let mut world = World::new();
/// let unit = world.spawn(Stunned { frames: 1 });
/// world.run_system(recover)?;
/// assert_eq!(world.is_enabled::<Stunned>(unit), Some(false));
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct EnabledMut<'w, T> {
    column: &'w Column,
    row: usize,
    now: Version,
    component: PhantomData<T>,
}

impl<T> EnabledMut<'_, T> {
    /// Whether the component is on.
    #[inline]
    pub fn get(&self) -> bool {
        self.column.is_on(self.row)
    }

    /// Switches the component. Its value stays, and the entity does not move.
    #[inline]
    pub fn set(&mut self, on: bool) {
        self.column.toggle(self.row, on, self.now);
    }
}

impl<T> fmt::Debug for Enabled<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Enabled").field(&self.get()).finish()
    }
}

impl<T> fmt::Debug for EnabledMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EnabledMut").field(&self.get()).finish()
    }
}

/// Whether `T` is on, for each of some neighbouring entities.
pub struct EnabledSlice<'w, T> {
    column: &'w Column,
    start: usize,
    len: usize,
    now: Version,
    component: PhantomData<T>,
}

impl<T> EnabledSlice<'_, T> {
    /// Whether it is on for the entity at `index`.
    ///
    /// # Panics
    /// If the index is beyond the slice.
    #[inline]
    #[track_caller]
    pub fn get(&self, index: usize) -> bool {
        self.column.is_on(self.row_at(index))
    }

    /// Whether it is on, entity by entity.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = bool> {
        (0..self.len).map(|index| self.get(index))
    }

    #[inline]
    #[track_caller]
    fn row_at(&self, index: usize) -> usize {
        assert!(index < self.len, "the index is {index}, but the slice has {} enabled bits", self.len);
        self.start + index
    }
}

/// Switches `T` on and off, for each of some neighbouring entities. It derefs to an [`EnabledSlice`].
pub struct EnabledSliceMut<'w, T>(EnabledSlice<'w, T>);

impl<T> EnabledSliceMut<'_, T> {
    /// Switches it for the entity at `index`.
    ///
    /// # Panics
    /// If the index is beyond the slice.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, index: usize, on: bool) {
        self.0.column.toggle(self.0.row_at(index), on, self.0.now);
    }
}

impl<'w, T> Deref for EnabledSliceMut<'w, T> {
    type Target = EnabledSlice<'w, T>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> fmt::Debug for EnabledSlice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<T> fmt::Debug for EnabledSliceMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> Rows for EnabledSlice<'_, T> {
    type Item = Enabled<T>;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Enabled<T> {
        Enabled { is_on: self.column.is_on(self.start + index), component: PhantomData }
    }
}

impl<'w, T> Rows for EnabledSliceMut<'w, T> {
    type Item = EnabledMut<'w, T>;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Self::Item {
        EnabledMut { column: self.0.column, row: self.0.start + index, now: self.0.now, component: PhantomData }
    }
}

macro_rules! bit_data {
    ($usage:expr, $slice:ident, $wrap:path) => {
        type Ref<'w: 's, 's> = Enabled<T>;
        type Slices<'w> = $slice<'w, T>;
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
