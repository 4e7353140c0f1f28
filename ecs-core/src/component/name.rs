//! What people call an entity.

use std::borrow::Cow;
use std::fmt;

use ecs_macros::Component;

/// The name of an entity, by which [`World::find`](crate::World::find) finds it. Errors and the report show it.
///
/// Several entities may have one name, as the copies of a prefab do. To rename an entity, insert another.
///
/// ```
/// use ecs_core::{Name, prelude::*};
///
/// let mut world = World::new();
/// let tank = world.spawn(Name::new("tank"));
/// let turret = world.spawn((Name::new("turret"), Parent(tank)));
/// assert_eq!(world.find("tank/turret")?, turret);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Component, Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[component(immutable)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Name(Cow<'static, str>);

impl Name {
    /// Takes a `&'static str`, with no allocation, or a `String`.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self(name.into())
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
