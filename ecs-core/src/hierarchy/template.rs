//! Keeps the tag [`Prefab`] on all that is copied with a template, so that no part of one is in the game.

use std::any::Any;

use super::links::is_living;
use super::{LinkedGroup, Links};
use crate::component::{Component, PartsOf, Prefab, Traits};
use crate::entity::Entity;
use crate::storage::Selection;
use crate::world::change::{Insert, Remove};
use crate::world::{DerivedHooks, World};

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
                true => world.apply_silently(Insert(row, Prefab)),
                false => world.apply_silently(Remove(row, PartsOf::<Prefab>::SET)),
            }
            pending.extend(parts(world, entity));
        }
    }
}
