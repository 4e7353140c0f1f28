//! Entities that are copied, saved and despawned with another, and that get and lose the tag [`Prefab`] with it.

use std::any::Any;

use hashbrown::HashSet;

use super::is_living;
use crate::component::{Bundle, Component, ComponentInfo, InTable, PartsOf, Prefab, Traits, built_in_component};
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::Selection;
use crate::world::change::{Action, Insert, Remove};
use crate::world::{DerivedHooks, Followed, Hooks, Linked, Repair, World};

/// Those of a component that lists its entity's parts itself, and so needs no index and may be written in place.
pub(crate) const fn owner_hooks<T: Component>(linked: fn(&World, Entity, &mut Linked)) -> DerivedHooks {
    let follow = |world: &mut World, &Followed { entity, action, old, .. }: &Followed<'_>| {
        let run =
            |world: &mut World, part, _| if is_living(world, part) { world.despawn_out_of_line(part) } else { Ok(()) };
        let repair =
            |&source| Repair { component: ComponentInfo::of::<T>(), source, target: entity, despawns: true, run };
        match action {
            Action::Despawn => world.hooks.repairs.extend(old.iter().map(repair)),
            Action::Add | Action::Replace if world.has::<Prefab>(entity) => {
                set_prefab_tag(world, parts(world, entity), true)
            }
            _ => {}
        }
        Ok(())
    };
    DerivedHooks { admit: |_, _, _| Ok(()), linked, follow, lists_parts: true, kind: None, to_one: None }
}

impl World {
    /// The entity, and all that is copied and despawned with it, depth first: its children, the sources of its other
    /// `part` relationships and its [`LinkedGroup`](crate::LinkedGroup), then theirs. It is empty if the entity is dead.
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

built_in_component!([] Prefab {
    type Storage = InTable;
    const TRAITS: Traits = Traits::HIDES.with(Traits::HOOKED);

    fn hooks() -> Option<&'static dyn Any> {
        const HOOKS: Hooks = Hooks::derived(&DerivedHooks {
            admit: |_, _, _| Ok(()),
            linked: |_, _, _| (),
            follow: |world, &Followed { entity, action, is_new, .. }| {
                // What cleanup components keep of a despawned prefab has lost the tag.
                if action != Action::Replace && !is_new && world.contains(entity) {
                    world.note_retagged(entity);
                }
                if action != Action::Despawn {
                    set_prefab_tag(world, parts(world, entity), world.has::<Prefab>(entity));
                }
                Ok(())
            },
            lists_parts: false,
            kind: None,
            to_one: None,
        });
        Some(&HOOKS)
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }
});

/// The parts of a living entity, last first.
fn parts(world: &World, entity: Entity) -> Vec<Entity> {
    let (at, mut parts) = (world.storage().locate(entity).expect("the entity is alive"), Linked::new());
    for component in world.storage().sorted_components_at(at, |info| info.traits.has(Traits::HOOKED)) {
        if let Some(derived) = component.derived().filter(|derived| derived.lists_parts) {
            (derived.linked)(world, entity, &mut parts);
        }
    }
    parts.into_iter().rev().collect()
}

/// Adds or removes the tag on these entities, taken from the back, and on all their parts. It runs no hook of
/// its own, but the observers hear of it.
pub(super) fn set_prefab_tag(world: &mut World, mut pending: Vec<Entity>, is_prefab: bool) {
    while let Some(entity) = pending.pop() {
        if is_living(world, entity) && world.has::<Prefab>(entity) != is_prefab {
            let row = Selection::Row(world.storage().locate(entity).expect("the entity is alive"));
            match is_prefab {
                true => world.apply_silently(Insert(row, &mut Some(Prefab))),
                false => world.apply_silently(Remove(row, PartsOf::<Prefab>::SET)),
            }
            world.note_retagged(entity);
            pending.extend(parts(world, entity));
        }
    }
}
