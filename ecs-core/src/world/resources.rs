//! Direct access to resources.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::{Readers, Time, World};
use crate::access::{Data, DataAccess, Mode, ResourceType};
use crate::component::Resource;

impl World {
    /// Adds a resource, or replaces the one of its type.
    #[track_caller]
    pub fn insert_resource<R: Resource>(&mut self, resource: R) {
        let now = self.version;
        self.storage_mut().resources.insert(resource, now);
    }

    /// Takes a resource out of the world.
    #[track_caller]
    pub fn remove_resource<R: Resource>(&mut self) -> Option<R> {
        self.storage_mut().resources.remove()
    }

    /// Reads a resource, once the jobs that write it have finished.
    #[inline]
    #[track_caller]
    pub fn resource<R: Resource>(&self) -> Option<&R> {
        // SAFETY: its writers have finished, and nothing can write while the world is borrowed.
        self.wait_for_resource(Mode::Read).map(|resource| unsafe { resource.as_ref() })
    }

    /// Writes a resource, once the jobs that use it have finished.
    #[inline]
    #[track_caller]
    pub fn resource_mut<R: Resource>(&mut self) -> Option<&mut R> {
        // SAFETY: its users have finished, and the world is borrowed mutably.
        self.wait_for_resource(Mode::Write).map(|mut resource| unsafe { resource.as_mut() })
    }

    /// Like `resource_mut`, with what a queue of events needs of the world to take new ones.
    #[inline]
    pub(crate) fn resource_for_sending<R: Resource>(&mut self) -> Option<(&mut R, &Time, &Readers)> {
        // SAFETY: its users have finished, and the world is borrowed mutably.
        Some((unsafe { self.wait_for_resource(Mode::Write)?.as_mut() }, &self.time, self.readers()))
    }

    #[inline]
    #[track_caller]
    fn wait_for_resource<R: Resource>(&self, mode: Mode) -> Option<NonNull<R>> {
        self.job_tracker.wait_for(&[DataAccess::everywhere(Data::Resource(ResourceType::of::<R>()), mode)]);
        let resources = &self.storage().resources;
        if mode == Mode::Write { resources.get_stamped(self.version) } else { resources.get() }
    }
}
