//! What parameters are fetched from.

use std::ptr::NonNull;

use super::{Exclusive, Params, RecorderIndex};
use crate::commands::Tag;
use crate::error::Error;
use crate::storage::{Grant, Version};
use crate::world::{JobWorld, Time};

/// Why a system's body did not run to a good end.
pub enum Abort {
    /// The system is not to run this time, which is no error. A `Single` gives the name of its type.
    Skip(Option<fn() -> &'static str>),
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

/// How much of the world a system gets.
#[derive(Clone, Copy)]
enum WorldReach<'w> {
    /// What the system's parameters declare.
    Declared(Grant<'w>),
    /// All of it: a `World` or a `SystemState`, as its one exclusive parameter says.
    Exclusive(Exclusive, NonNull<()>),
}

/// One run of one system. Only a runner makes it, and only while the system has the access that it declared.
pub struct Context<'w> {
    pub(crate) params: &'w Params,
    pub(crate) time: &'w Time,
    reach: WorldReach<'w>,
}

impl<'w> Context<'w> {
    /// The context of a system that last ran at `since`.
    #[inline(always)]
    pub(crate) fn declared(params: &'w Params, world: JobWorld<'w>, since: Version) -> Self {
        Self { params, time: world.time, reach: WorldReach::Declared(world.grant.changed_since(since)) }
    }

    /// The context of a system that takes all of `target`, which is of that `kind`.
    pub(crate) fn holding<T>(params: &'w Params, time: &'w Time, kind: Exclusive, target: &'w mut T) -> Self {
        Self { params, time, reach: WorldReach::Exclusive(kind, NonNull::from(target).cast()) }
    }

    #[inline(always)]
    pub(crate) fn grant(&self) -> Grant<'w> {
        match self.reach {
            WorldReach::Declared(grant) => grant,
            WorldReach::Exclusive(..) => unreachable!("`Params::check` keeps other parameters from an exclusive one"),
        }
    }

    #[inline]
    pub(super) fn tag(&self, recorder: RecorderIndex) -> Tag {
        Tag::new(self.grant().now, recorder.get() as u64, self.params.first_flag.nth(recorder.get()))
    }

    pub(super) fn exclusive<T>(&self, wanted: Exclusive) -> NonNull<T> {
        match self.reach {
            WorldReach::Exclusive(kind, pointer) if kind == wanted => pointer.cast(),
            _ => unreachable!("a system with an exclusive parameter gets an exclusive reach"),
        }
    }
}
