//! Handles that reach a component on any entity.
#![allow(unsafe_code)]

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use super::claims::Claims;
use super::handles::{JobCall, JobContext, token};
use super::{Handles, ParallelHandles, TablelessHandles};
use crate::access::{Data, DataAccess, Mode};
use crate::component::words::{with_value, with_value_mut};
use crate::component::{Component, ComponentInfo, EnableableComponent, assert_not_split};
use crate::entity::Entity;
use crate::storage::{Cell, Grant};
use crate::util::impls::impl_deref;
use crate::util::index::UniqueId;

token! {
    /// Gives a job a [`Lookup`].
    ReadLookup;
    /// Gives a job a [`LookupMut`].
    WriteLookup;
}

/// Reads `T` on any entity, whatever its enabled bit, tags or write groups.
pub struct Lookup<'a, T> {
    grant: &'a Grant<'a>,
    /// Invariant, for a supertype of `T` is another component, which the job has not claimed.
    component: PhantomData<fn(T) -> T>,
}

impl<T: Component> Lookup<'_, T> {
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
        let (start, row) = self.grant.cell::<T>(entity, Mode::Read)?.place();
        // SAFETY: the row holds a `T`, which the job could write only through `&mut` of this look-up.
        Some(unsafe { with_value(start, row, |value: &T| *value) })
    }

    /// Whether the component is on, if the entity is alive and has it.
    #[inline]
    pub fn is_enabled(&self, entity: Entity) -> Option<bool> {
        self.grant.cell::<T>(entity, Mode::Read).map(Cell::is_on)
    }
}

/// Reads and writes `T` on any entity. It derefs to a [`Lookup`].
pub struct LookupMut<'a, T>(Lookup<'a, T>);

impl<T: Component> LookupMut<'_, T> {
    /// The component, if the entity is alive and has it.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        assert_not_split::<T>();
        let cell = self.0.grant.cell::<T>(entity, Mode::Write)?;
        cell.stamp(self.0.grant.now);
        // SAFETY: the row holds a `T`, the job has every `T` to itself, and the reference borrows the look-up.
        Some(unsafe { &mut *cell.value() })
    }

    /// Overwrites the component, also a split one, and says whether the entity is alive and has it.
    #[inline]
    #[must_use]
    pub fn write(&mut self, entity: Entity, value: T) -> bool
    where
        T: Copy,
    {
        let Some(cell) = self.0.grant.cell::<T>(entity, Mode::Write) else { return false };
        cell.stamp(self.0.grant.now);
        let (start, row) = cell.place();
        // SAFETY: the row holds a `T`, the job has every `T` to itself, and the look-up is borrowed mutably.
        unsafe { with_value_mut(start, row, |old| *old = value) };
        true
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

macro_rules! lookup_handle {
    ($name:ident, $mode:expr, $item:ident, $wrap:path) => {
        // SAFETY: it claims the component in every table, and an item borrows the piece.
        unsafe impl<T: Component> Handles for $name<T> {
            type Item<'a> = $item<'a, T>;
            type Piece<'j> = &'j JobContext<'j>;

            fn declare(&mut self, claims: &mut Claims) {
                self.declare_world(claims);
                claims.others.push(DataAccess::everywhere(Data::Component(ComponentInfo::of::<T>()), $mode));
            }

            fn open<'j>(&'j self, job: &'j JobContext<'j>) -> Self::Piece<'j> {
                job
            }

            #[inline(always)]
            unsafe fn item<'a>(job: &'a mut Self::Piece<'_>, _: JobCall<'a>) -> Self::Item<'a> {
                $wrap(Lookup { grant: &job.grant, component: PhantomData })
            }
        }

        impl<T: Component> TablelessHandles for $name<T> {}
    };
}
lookup_handle!(ReadLookup, Mode::Read, Lookup, std::convert::identity);
lookup_handle!(WriteLookup, Mode::Write, LookupMut, LookupMut);

// SAFETY: it only reads.
unsafe impl<T: Component> ParallelHandles for ReadLookup<T> {}
