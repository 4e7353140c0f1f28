//! The list of sources on each target, and the hooks that keep it in step with the links.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::marker::PhantomData;

use super::list::{Iter, LinkList};
use super::parts::set_prefab_tag;
use super::{check_link, has_just_died, is_living};
use crate::component::{
    ComponentInfo, PartsOf, Policy, Prefab, Relationship, Sparse, StateHasher, Traits, built_in_component,
};
use crate::entity::Entity;
use crate::error::{Result, accumulate};
use crate::storage::{RawSlice, Selection, Storage, Version};
use crate::world::change::Action;
use crate::world::{DerivedHooks, Followed, Hooks, LinkKind, Linked, Repair, ToOneIndex, World};

/// The entities that link to this one by `R`, in the order of linking. Nobody outside can name it. It is sparse, so a
/// link does not move its target, and it is never empty.
pub struct Sources<R>(LinkList<()>, PhantomData<fn() -> R>);

impl<R: Relationship> Sources<R> {
    fn of(sources: &[Entity]) -> Self {
        let mut list = LinkList::new();
        sources.iter().for_each(|&source| _ = list.insert(source, ()));
        Self(list, PhantomData)
    }

    #[inline]
    pub(crate) fn iter(this: Option<&Self>) -> impl DoubleEndedIterator<Item = Entity> + ExactSizeIterator {
        this.map_or_else(Iter::default, |sources| sources.0.iter()).map(|(source, ())| source)
    }

    /// The source after this one.
    pub(crate) fn after(&self, source: Entity) -> Option<Entity> {
        self.0.after(source)
    }

    /// Moves a source of `target` before another, or to the end.
    pub(crate) fn reorder(world: &mut World, target: Entity, source: Entity, next: Option<Entity>) {
        world.change_storage(|storage, now| {
            storage.value_mut::<Self>(target, now).into_iter().for_each(|sources| sources.0.move_before(source, next));
        });
    }
}

built_in_component!([R: Relationship] Sources<R> {
    type Storage = Sparse;
    const TRAITS: Traits = Traits::INDEX.with(Traits::IMMUTABLE).with(Traits::HOOKED);

    fn hooks() -> Option<&'static dyn Any> {
        Some(&const { Hooks::derived(index_hooks::<R>()) })
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(|this| Self(this.0.clone_with(|()| ()), PhantomData))
    }

    fn hash_fields(&self, hasher: &mut StateHasher) {
        (self.0.len() as u64).hash(hasher);
        Self::iter(Some(self)).for_each(|source| source.hash(hasher));
    }

    fn debug_text(&self) -> Option<String> {
        Some(format!("{:?}", Vec::from_iter(Self::iter(Some(self)))))
    }
});

const fn kind<R: Relationship>() -> &'static LinkKind {
    &const {
        LinkKind {
            holder: ComponentInfo::of::<R::Holder>,
            index: ComponentInfo::of::<Sources<R>>,
            policy: R::POLICY,
            is_acyclic: R::IS_ACYCLIC,
            list: |value, linked| match value.info().traits.has(Traits::INDEX) {
                true => linked.extend(Sources::<R>::iter(value.downcast().first())),
                false => linked.extend(R::__targets(&value.downcast()[0])),
            },
            push_index: |values, sources| values.push(Sources::<R>::of(sources)),
            add_index: |storage, target, sources, now| {
                storage.insert(row_of(storage, target), &mut Some(Sources::<R>::of(sources)), now)
            },
            drop_link: drop_link::<R>,
        }
    }
}

const fn index_hooks<R: Relationship>() -> &'static DerivedHooks {
    &const {
        DerivedHooks {
            admit: |_, _, _| Ok(()),
            linked: |world, target, linked| linked.extend(Sources::<R>::iter(world.get(target))),
            follow: follow_target::<R>,
            lists_parts: matches!(R::POLICY, Policy::Part),
            kind: Some(kind::<R>()),
            to_one: None,
        }
    }
}

/// Those of the component that holds the links of `R`.
pub const fn holder_hooks<R: Relationship>() -> &'static DerivedHooks {
    &const {
        DerivedHooks {
            admit: admit::<R>,
            linked: |world, source, linked| {
                world.get(source).into_iter().for_each(|holder| linked.extend(R::__targets(holder)))
            },
            follow: follow_source::<R>,
            lists_parts: false,
            kind: Some(kind::<R>()),
            to_one: if R::IS_TO_ONE {
                Some(ToOneIndex {
                    target_in: |value| R::__targets(&value.downcast()[0]).next().expect("it has one target"),
                    target_of: |storage, source, at| R::__targets(storage.value_at(source, at)?).next(),
                    relist: relist::<R>,
                })
            } else {
                None
            },
        }
    }
}

/// Lists the source on a living target, unless it is listed.
#[inline(never)]
pub(super) fn list_source<R: Relationship>(storage: &mut Storage, [source, target]: [Entity; 2], now: Version) {
    match storage.value_mut::<Sources<R>>(target, now) {
        Some(sources) => _ = sources.0.insert(source, ()),
        None => storage.insert(row_of(storage, target), &mut Some(Sources::<R>::of(&[source])), now),
    }
}

#[inline(always)]
pub(super) fn unlist_source<R: Relationship>(storage: &mut Storage, [source, target]: [Entity; 2], now: Version) {
    if let Some(sources) = storage.value_mut::<Sources<R>>(target, now)
        && sources.0.remove(source).is_some()
        && sources.0.len() == 0
    {
        drop_index::<R>(storage, target, now);
    }
}

#[inline(never)]
fn drop_index<R: Relationship>(storage: &mut Storage, target: Entity, now: Version) {
    storage.remove(row_of(storage, target), &PartsOf::<Sources<R>>::SET, now);
}

fn relist<R: Relationship>(storage: &mut Storage, source: Entity, [old, new]: [Option<Entity>; 2], now: Version) {
    if let Some(target) = old {
        unlist_source::<R>(storage, [source, target], now);
    }
    if let Some(target) = new {
        match storage.value_mut::<Sources<R>>(target, now) {
            Some(sources) => sources.0.push(source, ()),
            None => list_source::<R>(storage, [source, target], now),
        }
    }
    log_change::<R>(storage, source);
}

/// Tells the walks along `R`, if that kind can have any.
#[inline]
fn log_change<R: Relationship>(storage: &mut Storage, source: Entity) {
    if R::IS_ACYCLIC && R::IS_TO_ONE {
        storage.link_logs.note(TypeId::of::<R>(), source, storage.len());
    }
}

fn drop_link<R: Relationship>(storage: &mut Storage, [source, target]: [Entity; 2], now: Version) {
    if storage.value_mut::<R::Holder>(source, now).is_some_and(|holder| !R::__drop_link(holder, target)) {
        storage.remove(row_of(storage, source), &PartsOf::<R::Holder>::SET, now);
    }
}

#[inline]
fn row_of(storage: &Storage, entity: Entity) -> Selection {
    Selection::Row(storage.locate(entity).expect("the entity is alive"))
}

#[inline]
fn is_linked<R: Relationship>(world: &World, source: Entity, target: Entity) -> bool {
    world.get(source).is_some_and(|holder| R::__links_to(holder, target))
}

/// A target that has just died is admitted, and then treated as if the link had come first.
#[inline(always)]
fn admit<R: Relationship>(world: &mut World, source: Entity, value: RawSlice<'_>) -> Result {
    R::__targets(&value.downcast()[0]).try_for_each(|target| {
        check_link::<R>(world, source, target)
            .or_else(|refusal| if has_just_died(world, target) { Ok(()) } else { Err(refusal) })
    })
}

/// What the kind's policy does to a source whose target is gone.
fn repair<R: Relationship>(source: Entity, target: Entity) -> Repair {
    let run = |world: &mut World, source, target| match R::POLICY {
        _ if !is_linked::<R>(world, source, target) => Ok(()),
        Policy::Unlink => unlink::<R>(world, source, target),
        Policy::Cascade | Policy::Part => world.despawn_out_of_line(source),
    };
    Repair { component: ComponentInfo::of::<R::Holder>(), source, target, despawns: R::POLICY != Policy::Unlink, run }
}

/// Takes a link to a dead target off its source, between the hooks.
fn unlink<R: Relationship>(world: &mut World, source: Entity, target: Entity) -> Result {
    if world.get(source).is_some_and(|holder| R::__targets(holder).len() == 1) {
        return world.remove_at(world.storage().locate(source).expect("it has a link"), PartsOf::<R::Holder>::SET);
    }
    world.replace_in_place(source, ComponentInfo::of::<R::Holder>(), |world| {
        world.change_storage(|storage, now| drop_link::<R>(storage, [source, target], now));
    })
}

/// The sources keep their links until their own turn, so that their hooks find what they linked to.
fn follow_target<R: Relationship>(world: &mut World, change: &Followed<'_>) -> Result {
    if change.action == Action::Despawn {
        world.hooks.repairs.extend(change.old.iter().map(|&source| repair::<R>(source, change.entity)));
    }
    Ok(())
}

/// A copy or a loaded entity arrives with some of its links listed already.
fn follow_source<R: Relationship>(world: &mut World, change: &Followed<'_>) -> Result {
    let (&Followed { entity: source, old, is_new, .. }, mut new) = (change, Linked::new());
    if matches!(change.action, Action::Add | Action::Replace) {
        world.get(source).into_iter().for_each(|holder| new.extend(R::__targets(holder)));
    }
    if *new == *old && !new.is_empty() {
        return Ok(());
    }
    for &target in old {
        if new.is_empty() || !is_linked::<R>(world, source, target) {
            world.change_storage(|storage, now| unlist_source::<R>(storage, [source, target], now));
        }
    }
    let mut outcome = Ok(());
    for &target in &new {
        let is_listed = || world.get::<Sources<R>>(target).is_some_and(|sources| sources.0.get(source).is_some());
        if is_new && is_listed() {
            continue;
        }
        match if is_new || !is_living(world, target) { check_link::<R>(world, source, target) } else { Ok(()) } {
            Ok(()) => world.change_storage(|storage, now| list_source::<R>(storage, [source, target], now)),
            Err(_) if has_just_died(world, target) => {
                world.dropped_links += u64::from(R::POLICY == Policy::Unlink);
                world.hooks.repairs.push(repair::<R>(source, target));
            }
            Err(refusal) => {
                world.change_storage(|storage, now| drop_link::<R>(storage, [source, target], now));
                accumulate(&mut outcome, Err(refusal));
            }
        }
    }
    world.change_storage(|storage, _| log_change::<R>(storage, source));
    // A part that becomes a root is a prefab of its own.
    if let Some(&target) = new.first().filter(|_| R::POLICY == Policy::Part) {
        let is_part = world.has::<Prefab>(target);
        if is_part || old.first().is_some_and(|&old| world.has::<Prefab>(old)) {
            set_prefab_tag(world, vec![source], is_part);
        }
    }
    outcome
}
