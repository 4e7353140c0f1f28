//! Query data for enabled bits.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::description::Use;
use super::{Builder, Condition, QueryData, ReadOnlyQueryData, TableColumns};
use crate::component::{ComponentInfo, EnableableComponent};
use crate::jobs::Rows;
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

/// The bits of neighbouring rows, each to be handed out as an `I`.
pub struct Bits<'w, I> {
    column: &'w Column,
    start: usize,
    now: Version,
    item: PhantomData<I>,
}

impl<T> Rows for Bits<'_, Enabled<T>> {
    type Item = Enabled<T>;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Enabled<T> {
        Enabled { is_on: self.column.is_on(self.start + index), component: PhantomData }
    }
}

impl<'w, T> Rows for Bits<'w, EnabledMut<'w, T>> {
    type Item = EnabledMut<'w, T>;

    #[inline(always)]
    unsafe fn row(&mut self, index: usize) -> Self::Item {
        EnabledMut { column: self.column, row: self.start + index, now: self.now, component: PhantomData }
    }
}

macro_rules! bit_data {
    ($usage:expr) => {
        type Ref<'w: 's, 's> = Enabled<T>;
        type Slices<'w> = Bits<'w, Self::Item<'w>>;
        type Pointers = (NonNull<Column>, Version);
        const WIDTH: usize = 1;

        fn describe(builder: &mut Builder) {
            builder.fetch(ComponentInfo::of::<T>(), $usage);
            builder.required.push(Condition::Present(ComponentInfo::of::<T>()));
        }

        #[inline(always)]
        unsafe fn locate(columns: &mut TableColumns<'_>) -> Self::Pointers {
            // SAFETY: our term is next, and is required.
            (NonNull::from(unsafe { columns.required() }), columns.now)
        }

        #[inline(always)]
        unsafe fn slices<'w>((column, now): Self::Pointers, start: usize, _: usize) -> Self::Slices<'w> {
            // SAFETY: the column outlives the access to its rows.
            Bits { column: unsafe { column.as_ref() }, start, now, item: PhantomData }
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
    bit_data!(Use::ReadBit);
}
// SAFETY: it only reads.
unsafe impl<T: EnableableComponent> ReadOnlyQueryData for Enabled<T> {}

// SAFETY: one term, whose bit is written.
unsafe impl<T: EnableableComponent> QueryData for EnabledMut<'_, T> {
    type Item<'w> = EnabledMut<'w, T>;
    bit_data!(Use::WriteBit);
}
