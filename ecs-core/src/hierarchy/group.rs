//! Parts of an entity that are not its children.

use std::any::Any;

use crate::component::{InTable, StateHash, StateHasher, Traits, built_in_component};
use crate::entity::{Entity, MapEntities};
use crate::relationship::owner_hooks;
use crate::world::{Hooks, World};

/// Entities that are copied and despawned with this one, as its children are, without being its children.
///
/// Despawning a member leaves it in the list. Removing the list lets the members live on.
///
/// ```
/// use ecs_core::prelude::*;
///
/// let mut world = World::new();
/// let health_bar = world.spawn(());
/// let knight = world.spawn(LinkedGroup(vec![health_bar]));
///
/// world.despawn(knight)?;
/// assert!(!world.contains(health_bar));
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LinkedGroup(pub Vec<Entity>);

impl LinkedGroup {
    pub(crate) fn of(world: &World, owner: Entity) -> &[Entity] {
        world.get::<Self>(owner).map_or(&[], |group| &group.0)
    }
}

built_in_component!([] LinkedGroup {
    type Storage = InTable;
    const TRAITS: Traits = Traits::HOOKED;

    fn hooks() -> Option<&'static dyn Any> {
        const HOOKS: Hooks = Hooks::derived(&owner_hooks::<LinkedGroup>(|world, owner, parts| {
            parts.extend_from_slice(LinkedGroup::of(world, owner))
        }));
        Some(&HOOKS)
    }

    fn map_entity_fields(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.0.map_entities(map);
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }

    fn hash_fields(&self, hasher: &mut StateHasher) {
        self.0.state_hash(hasher);
    }

    fn debug_text(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }
});
