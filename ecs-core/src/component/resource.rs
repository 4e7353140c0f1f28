//! Data of which a world has at most one.

use super::StateHasher;
use crate::entity::Entity;

/// Data that belongs to the world and to no entity. Derive it; the hidden items are not for use by hand.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)]
/// struct Score(u32);
///
/// let mut world = World::new();
/// world.insert_resource(Score(3));
/// assert_eq!(world.resource::<Score>().unwrap().0, 3);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a resource",
    label = "not a resource",
    note = "add `#[derive(Resource)]` to a type of your own; wrap any other in a struct that has it",
    note = "`Time` and `Rng` need no `Res`: a system takes `time: Time` or `mut rng: Rng`; a world has `time()`, and `time_mut()` to set the clock"
)]
pub trait Resource: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    fn map_entity_fields(&mut self, _map: &mut dyn FnMut(Entity) -> Entity) {}

    #[doc(hidden)]
    #[inline]
    fn hash_fields(&self, _hasher: &mut StateHasher) {}

    #[doc(hidden)]
    fn debug_text(&self) -> Option<String> {
        None
    }

    /// For a queue of events, drops those that are old. It is given the world's time and readers.
    #[doc(hidden)]
    const DROP_OLD: Option<fn(&mut Self, &dyn std::any::Any)> = None;

    /// Whether having it is the same as lacking it.
    #[doc(hidden)]
    fn is_blank(&self) -> bool {
        false
    }

    #[doc(hidden)]
    fn cloner() -> Option<fn(&Self) -> Self> {
        None
    }
}
