//! One value of a world, for tools that do not know its type.

use std::fmt;

use super::checksum::{hash_resource, hash_values};
use super::rules::Role;
use crate::component::ComponentInfo;
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::{RawSlice, ResourceRef};
use crate::world::World;

#[derive(Clone, Copy)]
enum Value<'w> {
    /// With whether it is on.
    Component(RawSlice<'w>, bool),
    Resource(ResourceRef<'w>),
}

/// A component of one entity, a resource, or the recent events of one type. It displays as "the resource `game::Score`".
#[derive(Clone, Copy)]
pub struct ValueRef<'w>(Value<'w>);

impl ValueRef<'_> {
    /// Its type, if it is a component.
    pub fn component(&self) -> Option<&'static ComponentInfo> {
        if let Value::Component(value, _) = self.0 { Some(value.info()) } else { None }
    }

    /// A number that equal values share, as they count in [`World::checksum`]. It covers the enabled bit.
    ///
    /// # Errors
    /// As for that.
    pub fn checksum(&self) -> Result<u64> {
        match self.0 {
            Value::Component(value, is_on) => hash_values(value).map(|hash| hash ^ u64::from(is_on)),
            Value::Resource(resource) => hash_resource(resource),
        }
    }

    /// Its `Debug` text, or a note that it has none, and then " (off)" if it is switched off.
    pub fn text(&self) -> String {
        let (text, is_on) = match self.0 {
            Value::Component(value, is_on) => (value.debug_text(0), is_on),
            Value::Resource(resource) => (resource.debug_text(), true),
        };
        text.unwrap_or_else(|| "a value without `Debug`".to_owned()) + if is_on { "" } else { " (off)" }
    }
}

impl fmt::Display for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Component(value, _) => Role::Component(value.info().name()).fmt(f),
            Value::Resource(resource) => Role::of(resource).fmt(f),
        }
    }
}

impl fmt::Debug for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}: {}", self.text())
    }
}

impl World {
    /// Those components of an entity that a checksum covers, sorted by name, once every job has finished. A dead entity has
    /// none.
    ///
    /// # Errors
    /// Inside a job of this world.
    #[track_caller]
    pub fn component_values(&self, entity: Entity) -> Result<Vec<ValueRef<'_>>> {
        let read_view = self.read_view("`World::component_values`")?;
        let values = self.storage().locate(entity).map_or_else(Vec::new, |at| read_view.values_at(at)).into_iter();
        let counted = values.filter(|(value, _)| !self.leaves_out_component(value.info()));
        Ok(counted.map(|(value, is_on)| ValueRef(Value::Component(value, is_on))).collect())
    }

    /// Likewise, the resources and the events.
    ///
    /// # Errors
    /// Inside a job of this world.
    #[track_caller]
    pub fn resource_values(&self) -> Result<Vec<ValueRef<'_>>> {
        let resources = self.counted_resources(self.read_view("`World::resource_values`")?);
        Ok(resources.into_iter().map(|resource| ValueRef(Value::Resource(resource))).collect())
    }
}
