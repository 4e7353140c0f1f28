//! Entities that are copied and despawned together.

use hashbrown::HashSet;

use super::links::{Links, is_living, isolate};
use crate::component::Bundle;
use crate::entity::Entity;
use crate::error::Result;
use crate::world::{Hook, World};
use ecs_macros::Component;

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
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Hash)]
#[component(on_remove = group_goes)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LinkedGroup(pub Vec<Entity>);

impl LinkedGroup {
    pub(crate) fn of(world: &World, owner: Entity) -> &[Entity] {
        world.get::<Self>(owner).map_or(&[], |group| &group.0)
    }
}

/// The hook of `Links`, where there is one, sees to the group too: no hook may run until the links are mended.
fn group_goes(mut hook: Hook<'_>) {
    let owner = hook.entity();
    let members = LinkedGroup::of(hook.world(), owner);
    if !members.is_empty() && !hook.world().has::<Links>(owner) {
        let members = members.to_vec();
        hook.repair(move |world| if is_living(world, owner) { Ok(()) } else { despawn_dependants(world, members) });
    }
}

/// Despawns these and all that hangs on them, depth first. Every link is cut beforehand, so that nothing recurses.
pub(super) fn despawn_dependants(world: &mut World, mut pending: Vec<Entity>) -> Result {
    let mut doomed = Vec::new();
    pending.reverse();
    while let Some(entity) = pending.pop() {
        if world.contains(entity) {
            doomed.push(entity);
            let members = world.get_mut::<LinkedGroup>(entity).map(std::mem::take).unwrap_or_default();
            pending.extend(members.0.into_iter().rev());
            pending.extend(isolate(world, entity).into_iter().rev());
        }
    }
    // A `Drop` that panics must not leave the rest alive without their links.
    let (mut panic, mut outcome) = (crate::error::FirstPanic::default(), Ok(()));
    for entity in doomed {
        if world.contains(entity) {
            panic.run(|| outcome = std::mem::replace(&mut outcome, Ok(())).and(world.despawn(entity)));
        }
    }
    panic.resume();
    outcome
}

impl World {
    /// The entity, and all that is copied and despawned with it: its children and its [`LinkedGroup`], then theirs,
    /// depth first. It is empty if the entity is dead.
    pub fn linked_entities(&self, root: Entity) -> Vec<Entity> {
        let hierarchy = self.hierarchy();
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![root]);
        while let Some(entity) = pending.pop() {
            if is_living(self, entity) && seen.insert(entity) {
                found.push(entity);
                pending.extend(LinkedGroup::of(self, entity).iter().rev());
                pending.extend(hierarchy.children(entity).rev());
            }
        }
        found
    }

    /// Inserts a clone of the bundle on each of the [`linked_entities`](Self::linked_entities), say
    /// [`Prefab`](crate::Prefab) or [`Disabled`](crate::Disabled).
    ///
    /// # Errors
    /// If `root` is dead, or a hook failed.
    pub fn insert_linked(&mut self, root: Entity, bundle: impl Bundle + Clone) -> Result {
        let entities = self.living_group(root, "insert components on the group of")?;
        self.insert_batch(entities.into_iter().map(|entity| (entity, bundle.clone())))
    }

    /// Drops the components of `B` from each of the [`linked_entities`](Self::linked_entities).
    ///
    /// # Errors
    /// If `root` is dead, or a hook failed.
    pub fn remove_linked<B: Bundle>(&mut self, root: Entity) -> Result {
        let entities = self.living_group(root, "remove components from the group of")?;
        self.remove_batch::<B>(entities)
    }

    pub(crate) fn living_group(&self, root: Entity, action: &str) -> Result<Vec<Entity>> {
        Some(self.linked_entities(root)).filter(|group| !group.is_empty()).ok_or_else(|| root.dead(action))
    }
}
