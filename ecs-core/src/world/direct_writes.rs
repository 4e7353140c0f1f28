//! A log of what the host changes between frames.

use std::any::TypeId;
use std::fmt;
use std::mem::discriminant;
use std::panic::Location;
use std::sync::Arc;

use super::{Outsider, QueueType, World};
use crate::access::{Data, ResourceType};
use crate::component::{ComponentInfo, Resource};
use crate::query::Description;

#[derive(Clone, Copy)]
pub(crate) enum Written {
    Component(&'static ComponentInfo),
    Resource(ResourceType),
    /// With the type of the event.
    Events(&'static QueueType, TypeId),
    /// It completes "the host has …".
    Other(&'static str),
}

impl Written {
    pub(super) const ENTITIES: Self =
        Self::Other("spawned, despawned or restored entities, or changed their components");

    pub(crate) fn data(self) -> Option<Data> {
        match self {
            Self::Component(info) => Some(Data::Component(info)),
            Self::Resource(resource) | Self::Events(&QueueType { resource, .. }, _) => Some(Data::Resource(resource)),
            Self::Other(_) => None,
        }
    }
}

/// A call by which the host may have changed the game. See [`World::log_direct_writes`]. Its text says what and where.
#[derive(Clone, Copy)]
pub struct DirectWrite {
    pub(crate) written: Written,
    is_left_out: bool,
    location: &'static Location<'static>,
}

/// A host seldom writes more types between two frames.
pub(super) type DirectWrites = smallvec::SmallVec<[DirectWrite; 2]>;

impl DirectWrite {
    /// Whether it has inserted, removed or borrowed this resource.
    pub fn is_resource<R: Resource>(&self) -> bool {
        matches!(self.written, Written::Resource(resource) if resource.id() == TypeId::of::<R>())
    }

    /// Whether it has sent events of this type.
    pub fn is_event<E: 'static>(&self) -> bool {
        matches!(self.written, Written::Events(_, id) if id == TypeId::of::<E>())
    }

    /// Whether what it has written is left out of snapshots.
    pub fn is_left_out(&self) -> bool {
        self.is_left_out
    }
}

impl fmt::Display for DirectWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.written {
            Written::Component(info) => write!(f, "the host has written the component `{info}`"),
            Written::Resource(resource) => write!(f, "the host has written the resource `{}`", resource.name()),
            Written::Events(queue, _) => write!(f, "the host has sent the event `{}`", (queue.event_name)()),
            Written::Other(deed) => write!(f, "the host has {deed}"),
        }?;
        write!(f, " (at {})", self.location)
    }
}

impl fmt::Debug for DirectWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl World {
    /// Begins a new log of the calls that may change the game. It is meant for the time between two frames.
    ///
    /// A mutable borrow counts as a write. Views, view data and the settings of the clock do not count.
    #[inline]
    pub fn log_direct_writes(&mut self) {
        // Structural changes then test no flag of their own.
        self.deaths.is_on = true;
        self.outside.expect_replays();
        self.direct_writes = Some(DirectWrites::new());
    }

    /// Ends that log, and gives its first call for each type. A left-out type is only in the first log that meets it. `None`
    /// if the world was not logging.
    #[inline]
    pub fn take_direct_writes(&mut self) -> Option<impl Iterator<Item = DirectWrite> + use<>> {
        self.direct_writes.take().map(IntoIterator::into_iter)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn note_direct_write(&mut self, written: Written) {
        if self.direct_writes.is_some() {
            self.add_direct_write(written, Location::caller());
        }
    }

    #[inline]
    pub(crate) fn direct_write_count(&self) -> usize {
        self.direct_writes.as_ref().map_or(0, DirectWrites::len)
    }

    /// Gives the caller's location to the write that followed the first `count`. A closure has logged it with its own.
    #[inline]
    #[track_caller]
    pub(crate) fn locate_direct_write(&mut self, count: usize) {
        if let Some(write) = self.direct_writes.as_mut().and_then(|log| log.get_mut(count)) {
            write.location = Location::caller();
        }
    }

    #[cold]
    pub(super) fn note_query_writes(&mut self, query: Arc<Description>, location: &'static Location<'static>) {
        let written = query.branches.iter().flat_map(|branch| branch.written());
        written.for_each(|component| self.add_direct_write(Written::Component(component), location));
    }

    #[cold]
    fn add_direct_write(&mut self, written: Written, location: &'static Location<'static>) {
        let is_left_out = match written.data() {
            _ if self.view.is_running => return,
            Some(data) if self.outside.has(data, false) => return,
            Some(Data::Component(info)) if info.is_view() => return,
            Some(Data::Component(info)) => self.leaves_out_component(info),
            Some(Data::Resource(resource)) => self.leaves_out_resource(resource.id()),
            _ => false,
        };
        let write = DirectWrite { written, is_left_out, location };
        if let Some(data) = written.data().filter(|_| is_left_out) {
            self.note_outside_write(data, &Outsider { deed: write.to_string().into(), is_view: false });
        }
        if let Some(log) = &mut self.direct_writes
            && log.iter().all(|known| {
                discriminant(&known.written) != discriminant(&written) || known.written.data() != written.data()
            })
        {
            log.push(write);
        }
    }
}
