//! Adds and removes resources.

use super::{World, Written};
use crate::access::{Data, ResourceType};
use crate::component::Resource;

impl World {
    /// Adds a resource, or replaces the one of its type.
    #[track_caller]
    pub fn insert_resource<R: Resource>(&mut self, resource: R) {
        self.note_direct_write(Written::Resource(ResourceType::of::<R>()));
        self.insert_unlogged(resource);
    }

    /// For a resource whose coming is no change to the game.
    #[track_caller]
    pub(crate) fn insert_unlogged<R: Resource>(&mut self, resource: R) {
        let now = self.version;
        self.storage_mut().resources.insert(resource, now);
    }

    /// Takes a resource out of the world.
    #[track_caller]
    pub fn remove_resource<R: Resource>(&mut self) -> Option<R> {
        self.note_read(Data::Resource(ResourceType::of::<R>()));
        self.note_direct_write(Written::Resource(ResourceType::of::<R>()));
        self.storage_mut().resources.remove()
    }
}
