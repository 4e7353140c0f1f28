//! Links between entities, indexed both ways, which never dangle.
//!
//! A link goes from a *source* to a *target*. A source has one link of a to-one kind, which is a component with
//! `#[relationship]`, and any number of a to-many kind, which is a [`Link`].
//!
//! ```
//! use ecs_core::prelude::*;
//!
//! #[derive(Component)] #[relationship] struct OwnedBy(Entity);
//!
//! let mut world = World::new();
//! let knight = world.spawn(());
//! let [sword, shield] = [(); 2].map(|()| world.spawn(OwnedBy(knight)));
//! assert!(world.relations::<OwnedBy>().sources(knight).eq([sword, shield]));
//!
//! world.despawn(knight)?;
//! assert!(world.contains(sword) && !world.has::<OwnedBy>(sword));
//! # Ok::<(), ecs_core::Error>(())
//! ```

mod check;
mod index;
mod list;
mod many;
mod parts;
mod ring;
mod view;

pub use ecs_macros::Link;

pub use crate::component::{Acyclic, Link, Relationship, ToOne};
pub use crate::query::{Target, TargetMatches};
use check::check_link;
pub(crate) use check::{has_just_died, is_living};
pub(crate) use index::Sources;
#[doc(hidden)]
pub use index::holder_hooks;
pub use many::{Links, LinksMut};
pub(crate) use parts::owner_hooks;
pub(crate) use view::HiddenToo;
pub use view::Relations;
