//! What parameters are fetched from.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::ptr::NonNull;

use super::Params;
use super::params::RecorderIndex;
use crate::commands::Tag;
use crate::error::Error;
use crate::query::Scope;
use crate::storage::Version;
use crate::world::{JobWorld, PendingCommands, Readers, Time, World};

/// Why a system's body did not run to a good end.
pub enum Abort {
    /// It is not to run this time, which is no error.
    Skip,
    /// A parameter is not to be had, so the body did not start. The frame is to return this.
    Refuse(Error),
    /// The body failed. The frame is to return this.
    Fail(Error),
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::Refuse(error)
    }
}

/// One update of a system that shares the world with others.
#[derive(Clone, Copy)]
pub(crate) struct Update<'w> {
    pub(crate) scope: Scope<'w>,
    pub(crate) time: &'w Time,
    pub(crate) pending: &'w PendingCommands,
    pub(crate) readers: &'w Readers,
    /// The group at whose end its plain commands are played.
    pub(crate) group: TypeId,
}

impl<'w> Update<'w> {
    #[inline(always)]
    pub(crate) fn in_place(world: &'w World, group: TypeId) -> Self {
        Self { scope: world.scope(), time: world.time_ref(), pending: world.pending(), readers: world.readers(), group }
    }

    pub(crate) fn queued(job_world: &'w JobWorld, group: TypeId) -> Self {
        Self {
            scope: job_world.scope(),
            time: job_world.time(),
            pending: job_world.pending(),
            readers: job_world.readers(),
            group,
        }
    }
}

/// How much of the world a system gets.
#[derive(Clone, Copy)]
pub(super) enum WorldReach<'w> {
    /// What its parameters declare.
    Declared(Scope<'w>),
    /// All of it: a `World` or a `SystemState`, as its one exclusive parameter says.
    Exclusive(NonNull<()>),
}

/// One run of one system. Only a runner makes it, and only while the system has the access that it declared.
pub struct Context<'w> {
    pub(crate) params: &'w Params,
    pub(crate) time: &'w Time,
    pub(super) reach: WorldReach<'w>,
}

// SAFETY: only the pieces of a `for_each` system share a context. Its parameters are `RowParam`s, which use neither
// the `UnsafeCell`s in `Params` nor an exclusive reach.
unsafe impl Sync for Context<'_> {}

impl<'w> Context<'w> {
    /// The context of a system that last ran at `since`.
    #[inline(always)]
    pub(super) fn declared(params: &'w Params, update: Update<'w>, since: Version) -> Self {
        Self { params, time: update.time, reach: WorldReach::Declared(Scope { since, ..update.scope }) }
    }

    #[inline(always)]
    pub(crate) fn scope(&self) -> Scope<'w> {
        match self.reach {
            WorldReach::Declared(scope) => scope,
            WorldReach::Exclusive(_) => unreachable!("`Params::check` keeps other parameters from an exclusive one"),
        }
    }

    #[inline]
    pub(super) fn tag(&self, recorder: RecorderIndex) -> Tag {
        Tag::new(self.scope().now, recorder.get() as u64, self.params.first_flag.nth(recorder.get()))
    }

    pub(super) fn exclusive<T>(&self) -> NonNull<T> {
        match self.reach {
            WorldReach::Exclusive(pointer) => pointer.cast(),
            WorldReach::Declared(_) => unreachable!("a system with an exclusive parameter gets an exclusive reach"),
        }
    }
}
