//! What a job reaches a component on any entity by.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use crate::access::Mode;
use crate::component::{Component, EnableableComponent, assert_not_split};
use crate::entity::Entity;
use crate::storage::{Cell, Grant, WriteGrant};
use crate::util::impls::impl_deref;

/// Reads `T` on any entity, whatever its enabled bit, tags or write groups.
pub struct Lookup<'a, T> {
    grant: &'a Grant<'a>,
    /// Invariant, for a supertype of `T` is another component, which the job has not claimed.
    component: PhantomData<fn(T) -> T>,
}

impl<'a, T: Component> Lookup<'a, T> {
    #[inline(always)]
    pub(super) fn new(grant: &'a Grant<'a>) -> Self {
        Self { grant, component: PhantomData }
    }

    /// The component, if the entity is alive and has it.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&T> {
        assert_not_split::<T>();
        // The job could write it only through `&mut` of this look-up.
        self.grant.get(entity)
    }

    /// Like [`get`](Self::get), but gives a copy, and so also works for a split component.
    #[inline]
    pub fn read(&self, entity: Entity) -> Option<T>
    where
        T: Copy,
    {
        self.grant.read(entity)
    }

    /// Whether the component is on, if the entity is alive and has it.
    #[inline]
    pub fn is_enabled(&self, entity: Entity) -> Option<bool> {
        self.grant.cell::<T>(entity, Mode::Read).map(Cell::is_on)
    }
}

/// Reads and writes `T` on any entity. It derefs to a [`Lookup`].
pub struct LookupMut<'a, T>(pub(super) Lookup<'a, T>, pub(super) WriteGrant<'a, T>);

impl<T: Component> LookupMut<'_, T> {
    /// The component, if the entity is alive and has it.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        assert_not_split::<T>();
        self.1.get_mut(entity)
    }

    /// Overwrites the component, also a split one, and says whether the entity is alive and has it.
    #[inline]
    #[must_use]
    pub fn write(&mut self, entity: Entity, value: T) -> bool
    where
        T: Copy,
    {
        self.1.write(entity, value).is_some()
    }

    /// Switches the component on or off, and says whether the entity is alive and has it.
    #[must_use]
    pub fn set_enabled(&mut self, entity: Entity, on: bool) -> bool
    where
        T: EnableableComponent,
    {
        self.0.grant.cell::<T>(entity, Mode::Write).map(|cell| cell.toggle(on, self.0.grant.now)).is_some()
    }
}

impl_deref!(['a, T] LookupMut<'a, T> => Lookup<'a, T>, 0);

impl<T> fmt::Debug for Lookup<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lookup<{}>", type_name::<T>())
    }
}

impl<T> fmt::Debug for LookupMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LookupMut<{}>", type_name::<T>())
    }
}
