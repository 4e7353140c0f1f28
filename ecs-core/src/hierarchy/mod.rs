//! Parents and children, linked groups, and a parallel walk from parents to children.
//!
//! ```
//! use ecs_core::prelude::*;
//!
//! let mut world = World::new();
//! let hull = world.spawn(());
//! let turret = world.spawn(Parent(hull));
//! let barrel = world.spawn(Parent(turret));
//! assert!(world.hierarchy().depth_first(hull).eq([hull, turret, barrel]));
//!
//! world.despawn(turret)?;
//! assert!(!world.contains(barrel));
//! assert_eq!(world.hierarchy().children(hull).len(), 0);
//! # Ok::<(), ecs_core::Error>(())
//! ```

mod edit;
mod group;
mod kernel;
mod names;
mod outdated;
mod plan;
mod propagate;
mod row_cache;
mod view;

use ecs_macros::Component;

use crate::entity::Entity;

pub use group::LinkedGroup;
pub use names::Names;
pub use propagate::Propagate;
pub use view::Hierarchy;

/// The parent of an entity. Spawn, insert and remove it like any component; the parent's children follow at once.
///
/// A new child comes last among its siblings. One that is given to a parent which died in this frame dies with it. Any
/// other dead parent, the entity itself or one of its descendants is refused: the entity keeps the parent that it had,
/// and the change fails as it does when a hook fails.
///
/// ```
/// use ecs_core::prelude::*;
///
/// let mut world = World::new();
/// let hull = world.spawn(());
/// let turret = world.spawn(Parent(hull));
///
/// assert!(world.insert(hull, Parent(turret)).is_err());
/// assert_eq!(world.query_filtered::<Entity, Without<Parent>>().single()?, hull);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[relationship(acyclic, part)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Parent(pub Entity);
