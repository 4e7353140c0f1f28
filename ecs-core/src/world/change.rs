//! [`World::apply`], through which every structural change goes, and the changes that the world's own calls make.

use smallvec::SmallVec;

use super::hooks::{Hooks, hooks_of};
use super::relink::Relink;
use super::{World, Written};
use crate::component::{Bundle, ComponentInfo, ComponentSet, Requirement, Traits};
use crate::entity::{Entity, Location};
use crate::error::Result;
use crate::storage::{RowSource, Selection, Storage, Version};

/// Whether hooks hear of a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notify {
    Now,
    /// For a restore, for the updating of derived data, and for entities that `run_arrival_hooks` announces together.
    Never,
}

/// What a change does to one component of an entity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Add,
    Replace,
    Remove,
    Despawn,
}

pub(crate) type Actions = SmallVec<[(&'static ComponentInfo, Action, &'static Hooks); 4]>;

/// Something that adds, moves or frees rows.
pub(crate) trait Change: Sized {
    /// Whether a hook may have to hear of the change. One that is made to several entities must not need any.
    #[inline(always)]
    fn is_hooked(&self, _: &Storage) -> bool {
        false
    }

    /// For a hooked change, lists what happens to the hooked components. Gives the entity, unless it is yet to be spawned.
    fn list_actions(&self, _: &Storage, _: &mut Actions) -> Option<Entity> {
        None
    }

    /// For a hooked change, what it does if that concerns nothing but one link.
    #[inline(always)]
    fn relink(&self, _: &Storage) -> Option<Relink> {
        None
    }

    #[inline(always)]
    fn despawns<'a>(&self, _: &'a Storage) -> &'a [Entity] {
        &[]
    }

    /// Whether it concerns nothing but view data.
    #[inline(always)]
    fn is_view_only(&self) -> bool {
        false
    }

    /// A change that points to values passes a moved copy on. Their address then stays private, so that without hooks
    /// they can stay in registers.
    #[inline(always)]
    #[track_caller]
    fn make_with_hooks(self, world: &mut World) -> (Entity, Result) {
        world.apply_with_hooks(self)
    }

    /// A change that spawns a single entity leaves that in `spawned`.
    fn make(self, storage: &mut Storage, now: Version, spawned: &mut Entity);
}

impl World {
    /// Waits for every job, and makes a change between its hooks. Gives the entity if the change spawns a single one, and
    /// the error of a hook or of what one queued.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn apply(&mut self, change: impl Change, notify: Notify) -> (Entity, Result) {
        if notify == Notify::Now && change.is_hooked(self.storage()) {
            return change.make_with_hooks(self);
        }
        let (now, mut spawned) = (self.version, Entity::DANGLING);
        if self.deaths.is_on {
            self.deaths.note(change.despawns(self.shared.storage()), now);
            if !change.is_view_only() {
                self.note_direct_write(Written::ENTITIES);
            }
        }
        change.make(self.storage_mut(), now, &mut spawned);
        (spawned, Ok(()))
    }

    /// [`apply`](Self::apply) with no hooks, and so with no error.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn apply_silently(&mut self, change: impl Change) {
        _ = self.apply(change, Notify::Never);
    }

    /// Makes any change that no hook hears of, such as a batch of plain spawns, a copy of a prefab, a load or a restore.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn change_storage(&mut self, change: impl FnOnce(&mut Storage, Version)) {
        self.apply_silently(Bulk(change));
    }

    /// [`apply`](Self::apply) for a call that has no `Result` to put a hook's error in.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn apply_keeping_failure(&mut self, change: impl Change) -> Entity {
        let (spawned, outcome) = self.apply(change, Notify::Now);
        outcome.unwrap_or_else(|error| self.keep_failure(error));
        spawned
    }
}

#[inline(always)]
fn is_view_only(set: &impl ComponentSet) -> bool {
    set.has(Traits::VIEW) && !set.any(|component| !component.is_view())
}

/// Whether a change to these components, or to those that they require, may be heard of.
#[inline(always)]
pub(super) fn is_hooked(storage: &Storage, set: &impl ComponentSet) -> bool {
    set.has(Traits::HOOKED) || (storage.tables().has_observed() && is_observed(storage, set))
}

#[inline(never)]
pub(super) fn is_observed(storage: &Storage, set: &impl ComponentSet) -> bool {
    fn reaches(storage: &Storage, component: &ComponentInfo) -> bool {
        storage.tables().is_observed(component) || component.required().any(|required| reaches(storage, required))
    }
    set.any(|component| reaches(storage, component))
}

/// Evaluates `$work` with `$values` in another place, unless they are so large that a copy would burden a debug build's
/// stack. A closure would lose the caller's location.
macro_rules! moved {
    ($values:ident: $type:ty => $work:expr) => {
        if const { size_of::<$type>() > 256 } {
            $work
        } else {
            let mut own = std::mem::take($values);
            let outcome = {
                let $values = &mut own;
                $work
            };
            *$values = own;
            outcome
        }
    };
}

/// The entity in a single row, and where it is.
#[inline]
fn only_row(storage: &Storage, rows: Selection) -> (Entity, Location) {
    let Selection::Row(at) = rows else { unreachable!("hooks run for one entity at a time") };
    (storage.tables()[at.table].entities()[at.row.get()], at)
}

#[inline]
fn list_action(storage: &Storage, component: &'static ComponentInfo, action: Option<Action>, actions: &mut Actions) {
    if let Some(action) = action.filter(|_| storage.tables().is_hooked(component)) {
        actions.push((component, action, hooks_of(component)));
    }
}

/// Those of an insertion at `at`, or of a spawn: first for `set`, then for what that requires.
#[inline]
fn list_insertions(storage: &Storage, at: Option<Location>, set: &impl ComponentSet, actions: &mut Actions) {
    let has = |info: &ComponentInfo| at.is_some_and(|at| storage.has(at, info));
    set.for_each(|info| {
        list_action(storage, info, Some(if has(info) { Action::Replace } else { Action::Add }), actions)
    });
    let requires_hooked = || set.any(|info| info.requires_any(Traits::HOOKED)) || storage.tables().has_observed();
    if set.has(Traits::REQUIRES)
        && requires_hooked()
        && at.is_none_or(|at| !storage.tables()[at.table].has(Traits::DESPAWNED))
    {
        for required in Requirement::missing(&set.list(), &has) {
            list_action(storage, required.info(), Some(Action::Add), actions);
        }
    }
}

#[inline]
fn list_removals(storage: &Storage, rows: Selection, set: &impl ComponentSet, actions: &mut Actions) -> Option<Entity> {
    let (entity, at) = only_row(storage, rows);
    set.for_each(|info| list_action(storage, info, storage.has(at, info).then_some(Action::Remove), actions));
    Some(entity)
}

pub(crate) struct Spawn<'a, V>(pub(crate) &'a mut V);

impl<V: RowSource> Change for Spawn<'_, V> {
    #[inline(always)]
    fn is_hooked(&self, storage: &Storage) -> bool {
        is_hooked(storage, &self.0.set())
    }

    fn list_actions(&self, storage: &Storage, actions: &mut Actions) -> Option<Entity> {
        list_insertions(storage, None, &self.0.set(), actions);
        None
    }

    #[inline(always)]
    fn relink(&self, storage: &Storage) -> Option<Relink> {
        Relink::to(storage, None, self.0)
    }

    #[inline(always)]
    fn make_with_hooks(self, world: &mut World) -> (Entity, Result) {
        let Self(values) = self;
        moved!(values: V => world.apply_with_hooks(Spawn(values)))
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, spawned: &mut Entity) {
        *spawned = storage.spawn(self.0, now);
    }
}

pub(crate) struct Insert<'a, V>(pub(crate) Selection, pub(crate) &'a mut V);

impl<V: RowSource> Change for Insert<'_, V> {
    #[inline(always)]
    fn is_view_only(&self) -> bool {
        is_view_only(&self.1.set())
    }

    #[inline(always)]
    fn is_hooked(&self, storage: &Storage) -> bool {
        is_hooked(storage, &self.1.set())
    }

    fn list_actions(&self, storage: &Storage, actions: &mut Actions) -> Option<Entity> {
        let (entity, at) = only_row(storage, self.0);
        list_insertions(storage, Some(at), &self.1.set(), actions);
        Some(entity)
    }

    #[inline(always)]
    fn relink(&self, storage: &Storage) -> Option<Relink> {
        Relink::to(storage, Some(only_row(storage, self.0).1), self.1)
    }

    #[inline(always)]
    fn make_with_hooks(self, world: &mut World) -> (Entity, Result) {
        let Self(rows, values) = self;
        moved!(values: V => world.apply_with_hooks(Insert(rows, values)))
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        storage.insert(self.0, self.1, now);
    }
}

/// Drops those of the components that the rows have.
pub(crate) struct Remove<S>(pub(crate) Selection, pub(crate) S);

impl<S: ComponentSet> Change for Remove<S> {
    #[inline(always)]
    fn is_view_only(&self) -> bool {
        is_view_only(&self.1)
    }

    #[inline(always)]
    fn is_hooked(&self, storage: &Storage) -> bool {
        is_hooked(storage, &self.1)
    }

    fn list_actions(&self, storage: &Storage, actions: &mut Actions) -> Option<Entity> {
        list_removals(storage, self.0, &self.1, actions)
    }

    #[inline(always)]
    fn relink(&self, storage: &Storage) -> Option<Relink> {
        Relink::off(storage, only_row(storage, self.0).1, &self.1)
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        storage.remove(self.0, &self.1, now);
    }
}

/// Moves a bundle out of an entity, if that has all of it.
pub(crate) struct Take<'a, B> {
    pub(crate) entity: Entity,
    pub(crate) at: Location,
    pub(crate) taken: &'a mut Option<B>,
}

impl<B: Bundle> Take<'_, B> {
    #[inline(always)]
    fn has_all(&self, storage: &Storage) -> bool {
        !self.taken.set().any(|part| !storage.has(self.at, part))
    }
}

impl<B: Bundle> Change for Take<'_, B> {
    #[inline(always)]
    fn is_view_only(&self) -> bool {
        is_view_only(&self.taken.set())
    }

    #[inline(always)]
    fn is_hooked(&self, storage: &Storage) -> bool {
        is_hooked(storage, &self.taken.set())
    }

    fn list_actions(&self, storage: &Storage, actions: &mut Actions) -> Option<Entity> {
        if self.has_all(storage) {
            list_removals(storage, Selection::Row(self.at), &self.taken.set(), actions);
        }
        Some(self.entity)
    }

    #[inline(always)]
    fn relink(&self, storage: &Storage) -> Option<Relink> {
        // To take a link that is not there changes nothing either way.
        let set = self.taken.set();
        Relink::off(storage, self.at, &set).filter(|_| set.len() == 1 || self.has_all(storage))
    }

    #[inline(always)]
    fn make_with_hooks(self, world: &mut World) -> (Entity, Result) {
        let Self { entity, at, taken } = self;
        moved!(taken: Option<B> => world.apply_with_hooks(Take { entity, at, taken }))
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        storage.take(self.entity, self.at, self.taken, now);
    }
}

/// Despawns entities that are not despawned yet.
pub(crate) struct Despawn(pub(crate) Selection);

impl Change for Despawn {
    #[inline(always)]
    fn is_hooked(&self, storage: &Storage) -> bool {
        storage.any_has(self.0, Traits::HOOKED)
    }

    fn list_actions(&self, storage: &Storage, actions: &mut Actions) -> Option<Entity> {
        let (entity, at) = only_row(storage, self.0);
        let hooked = storage.sorted_components_at(at, |info| !info.is_cleanup() && storage.tables().is_hooked(info));
        actions.extend(hooked.into_iter().map(|info| (info, Action::Despawn, hooks_of(info))));
        Some(entity)
    }

    #[inline(always)]
    fn despawns<'a>(&self, storage: &'a Storage) -> &'a [Entity] {
        self.0.entities(&storage.tables()[self.0.table()])
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        storage.despawn(self.0, now);
    }
}

struct Bulk<F>(F);

impl<F: FnOnce(&mut Storage, Version)> Change for Bulk<F> {
    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        self.0(storage, now);
    }
}
