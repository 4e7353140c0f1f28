//! Entities that are copied and despawned together, and that get and lose the tag [`Prefab`] together.

use std::any::Any;

use hashbrown::HashSet;

use super::links::{Links, is_living};
use crate::component::{Bundle, Component, PartsOf, Prefab, Traits};
use crate::entity::Entity;
use crate::error::{FirstPanic, Result, accumulate};
use crate::storage::Selection;
use crate::world::change::{Insert, Remove};
use crate::world::{DerivedHooks, Hook, World};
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
#[component(on_add = group_comes, on_replace = group_comes, on_remove = group_goes)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LinkedGroup(pub Vec<Entity>);

impl LinkedGroup {
    pub(crate) fn of(world: &World, owner: Entity) -> &[Entity] {
        world.get::<Self>(owner).map_or(&[], |group| &group.0)
    }
}

fn group_comes(mut hook: Hook<'_>) {
    let owner = hook.entity();
    if hook.world().has::<Prefab>(owner) {
        hook.repair(move |world| {
            set_template(world, parts(world, owner), true);
            Ok(())
        });
    }
}

/// The hook of `Links`, where there is one, sees to the group too: no hook may run until the links are mended.
fn group_goes(mut hook: Hook<'_>) {
    let (world, owner) = (hook.world(), hook.entity());
    if !world.has::<Links>(owner) && world.hooks.parts_are_handled != Some(owner) {
        let members = parts(world, owner);
        hook.repair(move |world| if is_living(world, owner) { Ok(()) } else { despawn_dependants(world, members) });
    }
}

/// Despawns these, taken from the back, and all that hangs on them, depth first and without recursion.
pub(super) fn despawn_dependants(world: &mut World, mut pending: Vec<Entity>) -> Result {
    // A `Drop` that panics must not leave the rest alive without their parents.
    let (mut panic, mut outcome) = (FirstPanic::default(), Ok(()));
    while let Some(entity) = pending.pop() {
        if is_living(world, entity) {
            pending.extend(parts(world, entity));
            world.hooks.parts_are_handled = Some(entity);
            panic.run(|| accumulate(&mut outcome, world.despawn(entity)));
        }
    }
    panic.resume();
    outcome
}

impl World {
    /// The entity, and all that is copied and despawned with it: its children and its [`LinkedGroup`], then theirs,
    /// depth first. It is empty if the entity is dead.
    pub fn linked_entities(&self, root: Entity) -> Vec<Entity> {
        self.linked_to_any(&[root])
    }

    pub(crate) fn linked_to_any(&self, roots: &[Entity]) -> Vec<Entity> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), roots.to_vec());
        while let Some(entity) = pending.pop() {
            if is_living(self, entity) && seen.insert(entity) {
                found.push(entity);
                pending.extend(parts(self, entity));
            }
        }
        found
    }

    /// Inserts a clone of the bundle on each of the [`linked_entities`](Self::linked_entities), say
    /// [`Disabled`](crate::Disabled).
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

impl Component for Prefab {
    const TRAITS: Traits = Traits::HIDES.with(Traits::HOOKED);

    fn hooks() -> Option<&'static dyn Any> {
        const HOOKS: DerivedHooks = DerivedHooks {
            follow: |world, entity| {
                set_template(world, parts(world, entity), world.has::<Prefab>(entity));
                Ok(())
            },
            admit: |_, _, _| Ok(()),
        };
        Some(&HOOKS)
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }
}

/// The children and the linked group of an entity, last first.
pub(super) fn parts(world: &World, entity: Entity) -> Vec<Entity> {
    let mut parts: Vec<Entity> = LinkedGroup::of(world, entity).iter().rev().copied().collect();
    parts.extend(std::iter::successors(Links::of(world, entity).last_child, |&child| Links::of(world, child).previous));
    parts
}

/// Adds or removes the tag on these entities, taken from the back, and on all their parts. It runs no hook.
pub(super) fn set_template(world: &mut World, mut pending: Vec<Entity>, is_template: bool) {
    while let Some(entity) = pending.pop() {
        if is_living(world, entity) && world.has::<Prefab>(entity) != is_template {
            let row = Selection::Row(world.storage().locate(entity).expect("the entity is alive"));
            match is_template {
                true => world.apply_silently(Insert(row, &mut Some(Prefab))),
                false => world.apply_silently(Remove(row, PartsOf::<Prefab>::SET)),
            }
            pending.extend(parts(world, entity));
        }
    }
}
