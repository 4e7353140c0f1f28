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
mod links;
mod plan;
mod propagate;
mod view;
mod walk;

pub use group::LinkedGroup;
pub use links::Parent;
pub(crate) use links::{Links, is_living};
pub use propagate::Propagate;
pub use view::Hierarchy;
