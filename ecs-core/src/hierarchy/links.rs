//! The links between parents and children, and the hooks that keep them whole.
//!
//! [`Links`] is the truth, and nobody outside can name it. [`Parent`] is its public face: whenever that comes, goes or
//! changes, the two are brought into line before any other code sees the world.

use std::any::Any;
use std::hash::Hash;

use super::group::{despawn_dependants, parts, set_template};
use crate::component::{Component, PartsOf, Prefab, StateHasher, Traits};
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::{RawSlice, Selection};
use crate::world::change::{Insert, Remove};
use crate::world::{DerivedHooks, Hook, World};
use ecs_macros::Component;

/// The parent of an entity. Spawn, insert and remove it like any component; the parent's children follow at once.
///
/// A new child comes last among its siblings. One that is given to a parent which died in this frame dies with it. Any
/// other dead parent, the entity itself or one of its descendants is refused: the entity keeps the parent that it had,
/// and the change fails as it does when a hook fails.
///
/// ```
/// use ecs_core::prelude::*;
///
/// let mut world = World::new();
/// let hull = world.spawn(());
/// let turret = world.spawn(Parent(hull));
///
/// assert!(world.insert(hull, Parent(turret)).is_err());
/// assert_eq!(world.query_filtered::<Entity, Without<Parent>>().single()?, hull);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Parent(pub Entity);

// By hand, because the derive offers only hooks, which come too late for the hooks of other components.
impl Component for Parent {
    const TRAITS: Traits = Traits::IMMUTABLE.with(Traits::HOOKED);

    fn hooks() -> Option<&'static dyn Any> {
        Some(&DerivedHooks { follow: follow_parent, admit: admit_parent })
    }

    fn map_entity_fields(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.0 = map(self.0);
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }

    fn hash_fields(&self, hasher: &mut StateHasher) {
        self.0.hash(hasher);
    }
}

/// An entity's neighbours. It comes with the first parent or child, and stays.
///
/// Siblings form a doubly linked list, so that one leaves or moves without a look at the others.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[component(on_remove = despawning)]
pub struct Links {
    pub(crate) parent: Option<Entity>,
    pub(super) previous: Option<Entity>,
    pub(super) next: Option<Entity>,
    pub(super) first_child: Option<Entity>,
    pub(super) last_child: Option<Entity>,
    pub(super) child_count: u32,
}

impl Links {
    pub(super) fn of(world: &World, entity: Entity) -> Self {
        world.get(entity).copied().unwrap_or_default()
    }

    /// The links of a root with these children.
    #[cfg(feature = "serde")]
    pub(crate) fn above(children: &[Entity]) -> Self {
        let (first_child, last_child) = (children.first().copied(), children.last().copied());
        Self { first_child, last_child, child_count: children.len() as u32, ..Self::default() }
    }

    /// Makes its entity `siblings[index]`, without telling the others.
    #[cfg(feature = "serde")]
    pub(crate) fn place(&mut self, parent: Entity, siblings: &[Entity], index: usize) {
        let (previous, next) = (siblings[..index].last().copied(), siblings.get(index + 1).copied());
        (self.parent, self.previous, self.next) = (Some(parent), previous, next);
    }

    /// Forgets the parent and the siblings, without telling them.
    pub(crate) fn uproot(&mut self) {
        (self.parent, self.previous, self.next) = (None, None, None);
    }
}

/// Whether the entity is alive, and more than the remains of a despawned one.
pub(crate) fn is_living(world: &World, entity: Entity) -> bool {
    world.storage().locate(entity).is_some_and(|at| !world.holds_despawned(at.table))
}

/// Whether `parent` was despawned so lately that whoever gives it a child cannot have known.
pub(super) fn has_just_died(world: &mut World, parent: Entity) -> bool {
    !is_living(world, parent) && world.died_lately(parent)
}

/// A parent that has just died is admitted, and takes the child with it.
fn admit_parent(world: &mut World, child: Entity, value: RawSlice<'_>) -> Result {
    let Parent(parent) = value.downcast::<Parent>()[0];
    check_parent(world, child, parent)
        .or_else(|refusal| if has_just_died(world, parent) { Ok(()) } else { Err(refusal) })
}

/// A copy or a loaded entity arrives with its links made, and then there is nothing to do.
fn follow_parent(world: &mut World, child: Entity) -> Result {
    let (wanted, linked) = (world.get::<Parent>(child).map(|parent| parent.0), Links::of(world, child).parent);
    if wanted == linked {
        return Ok(());
    }
    if let Some(parent) = wanted
        && let Err(refusal) = check_parent(world, child, parent)
    {
        let row = Selection::Row(world.storage().locate(child).expect("the child has a `Parent`"));
        match linked {
            Some(old) => world.apply_silently(Insert(row, &mut Some(Parent(old)))),
            None => world.apply_silently(Remove(row, PartsOf::<Parent>::SET)),
        }
        if !has_just_died(world, parent) {
            return Err(refusal);
        }
        world.hooks.doomed.push(child);
        return Ok(());
    }
    unlink(world, child);
    if let Some(parent) = wanted {
        for entity in [parent, child] {
            if !world.has::<Links>(entity) {
                world.insert(entity, Links::default())?;
            }
        }
        link(world, child, parent, None);
    }
    let [was_part, is_part] = [linked, wanted].map(|parent| parent.is_some_and(|parent| world.has::<Prefab>(parent)));
    // A part that becomes a root is a prefab of its own.
    if is_part || (was_part && wanted.is_some()) {
        set_template(world, vec![child], is_part);
    }
    Ok(())
}

/// The children keep their links until their own turn, so that their hooks find them as `Parent` says.
fn despawning(mut hook: Hook<'_>) {
    let (world, entity) = (hook.world(), hook.entity());
    let links = Links::of(world, entity);
    let parts = if world.hooks.parts_are_handled == Some(entity) { Vec::new() } else { parts(world, entity) };
    if links.parent.is_some() || !parts.is_empty() {
        hook.repair(move |world| {
            close_gap(world, links);
            despawn_dependants(world, parts)
        });
    }
}

pub(super) fn check_parent(world: &World, child: Entity, parent: Entity) -> Result {
    if !is_living(world, child) {
        return Err(child.dead(format_args!("give the parent {parent} to")));
    }
    if !is_living(world, parent) {
        return Err(parent.dead(format_args!("make entity {child} a child of")));
    }
    let fault = if child == parent {
        "itself; choose another parent".to_owned()
    } else if is_below(world, parent, child) {
        format!("entity {parent}, which is its descendant; move {parent} out from under it first")
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::ParentCycle, format!("cannot make entity {child} a child of {fault}")))
}

/// An ancestor `n` steps up has more than `n` entities in its subtree, so the shorter of the two walks settles it.
fn is_below(world: &World, entity: Entity, top: Entity) -> bool {
    Links::of(world, top).child_count > 0 && {
        let hierarchy = world.hierarchy();
        hierarchy.ancestors(entity).zip(hierarchy.depth_first(top)).any(|(ancestor, _)| ancestor == top)
    }
}

fn edit(world: &mut World, entity: Option<Entity>, change: impl FnOnce(&mut Links)) {
    entity.and_then(|entity| world.get_mut(entity)).map(change);
}

/// Makes two children of `parent` neighbours. `None` stands for an end of the list.
fn join(world: &mut World, parent: Option<Entity>, left: Option<Entity>, right: Option<Entity>) {
    match left {
        Some(_) => edit(world, left, |links| links.next = right),
        None => edit(world, parent, |links| links.first_child = right),
    }
    match right {
        Some(_) => edit(world, right, |links| links.previous = left),
        None => edit(world, parent, |links| links.last_child = left),
    }
}

/// Puts an unlinked child before `next`, or last.
pub(super) fn link(world: &mut World, child: Entity, parent: Entity, next: Option<Entity>) {
    let previous = next.map_or_else(|| Links::of(world, parent).last_child, |next| Links::of(world, next).previous);
    let (child, parent) = (Some(child), Some(parent));
    edit(world, child, |links| links.parent = parent);
    join(world, parent, previous, child);
    join(world, parent, child, next);
    edit(world, parent, |links| links.child_count += 1);
}

pub(super) fn unlink(world: &mut World, child: Entity) {
    let links = Links::of(world, child);
    if links.parent.is_some() {
        close_gap(world, links);
        edit(world, Some(child), Links::uproot);
    }
}

/// Mends the list that the owner of `gone` was in.
fn close_gap(world: &mut World, gone: Links) {
    if gone.parent.is_some() {
        join(world, gone.parent, gone.previous, gone.next);
        edit(world, gone.parent, |links| links.child_count = links.child_count.saturating_sub(1));
    }
}
