//! Query data for enabled bits.

use std::fmt;
use std::marker::PhantomData;

use crate::storage::{Column, Version};
use crate::util::impls::impl_deref;

/// Query data that tells whether `T` is on. The query then matches entities that have `T`, on or off.
pub struct Enabled<T> {
    pub(super) is_on: bool,
    pub(super) component: PhantomData<T>,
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
    pub(super) column: &'w Column,
    pub(super) row: usize,
    pub(super) now: Version,
    pub(super) component: PhantomData<T>,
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
    pub(super) column: &'w Column,
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) now: Version,
    pub(super) component: PhantomData<T>,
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
pub struct EnabledSliceMut<'w, T>(pub(super) EnabledSlice<'w, T>);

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

impl_deref!(['w, T] EnabledSliceMut<'w, T> => EnabledSlice<'w, T>, 0);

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
