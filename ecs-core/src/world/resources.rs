//! Adds and removes resources.

use super::World;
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
}
