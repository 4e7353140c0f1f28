//! What the derives know about a kind of link. The module `relationship` keeps the links.

use super::{Component, StateHasher};
use crate::entity::Entity;

/// What becomes of the source of a link when its target is despawned.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Unlink,
    Cascade,
    /// As `Cascade`. The source is also copied, saved and made a prefab with its target.
    Part,
}

/// A kind of link from a *source* entity to a *target*: a component with `#[relationship]`, or a [`Link`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a relationship",
    note = "add `#[relationship]` to a component that holds one target, or `#[derive(Link)]` to the data of a link that an entity can have many of"
)]
pub trait Relationship: Send + Sync + 'static {
    /// The component on the source.
    #[doc(hidden)]
    type Holder: Component;

    #[doc(hidden)]
    const POLICY: Policy;

    #[doc(hidden)]
    const IS_ACYCLIC: bool;

    #[doc(hidden)]
    const IS_TO_ONE: bool;

    #[doc(hidden)]
    fn __targets(holder: &Self::Holder) -> impl DoubleEndedIterator<Item = Entity> + ExactSizeIterator;

    #[doc(hidden)]
    #[inline]
    fn __links_to(holder: &Self::Holder, target: Entity) -> bool {
        Self::__targets(holder).any(|own| own == target)
    }

    /// Drops one link, unless it is the last, and says whether it did.
    #[doc(hidden)]
    #[inline]
    fn __drop_link(_holder: &mut Self::Holder, _target: Entity) -> bool {
        false
    }
}

/// A relationship with one target for each source, from `#[relationship]` on a component.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a to-one relationship",
    note = "add `#[relationship]` to a component that holds one target; for a `Link`, read `&Links<{Self}>` and look each target up"
)]
pub trait ToOne: Component + Relationship<Holder = Self> {
    /// The entity that it links to.
    fn target(&self) -> Entity;
}

/// A relationship in which no entity can lead back to itself, from the option `acyclic`. To implement it by hand
/// is no substitute:
///
/// ```compile_fail,E0080
/// # use ecs_core::{hierarchy::Propagate, prelude::*};
/// #[derive(Component)] #[relationship] struct Under(Entity);
/// impl ecs_core::relationship::Acyclic for Under {}
///
/// #[derive(Component)] struct Depth(u32);
/// #[system] fn measure(_: Propagate<(), Depth, Under>) {}
/// Schedule::new().add(measure);
/// ```
#[diagnostic::on_unimplemented(
    message = "the links of `{Self}` may form a cycle, so they have no order from parents to children",
    note = "write `#[relationship(acyclic)]`"
)]
pub trait Acyclic: Relationship {}

/// The data on a link of which a source can have many, one for each target. Derive it; see
/// [`Links`](crate::relationship::Links) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of to-many link",
    note = "add `#[derive(Link)]`; a component with `#[relationship]` is inserted and removed instead"
)]
pub trait Link: Sized + Relationship {
    #[doc(hidden)]
    fn map_entity_fields(&mut self, map: &mut dyn FnMut(Entity) -> Entity);

    #[doc(hidden)]
    fn cloner() -> Option<fn(&Self) -> Self>;

    #[doc(hidden)]
    #[inline]
    fn hash_fields(&self, _hasher: &mut StateHasher) {}

    #[doc(hidden)]
    fn debug_text(&self) -> Option<String>;
}
