//! Keeps the tag [`Prefab`] on all that is copied with a template, so that no part of one is in the game.

use std::any::Any;

use super::links::is_living;
use super::{LinkedGroup, Links};
use crate::component::{Component, Prefab, Traits};
use crate::entity::Entity;
use crate::world::{DerivedHooks, World};

impl Component for Prefab {
    const TRAITS: Traits = Traits::HIDES.with(Traits::HOOKED);

    fn hooks() -> Option<&'static dyn Any> {
        const UPKEEP: DerivedHooks = DerivedHooks {
            follow: |world, entity| {
                set_template(world, parts(world, entity), world.has::<Prefab>(entity));
                Ok(())
            },
            admit: |_, _, _| Ok(()),
        };
        Some(&UPKEEP)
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
            let (at, now) = (world.storage().locate(entity).expect("it is alive"), world.version);
            match is_template {
                true => world.storage_mut().insert(at, Prefab, now),
                false => world.storage_mut().discard::<Prefab>(at, now),
            }
            pending.extend(parts(world, entity));
        }
    }
}
