//! [`World::apply`], through which every structural change goes, and the changes that the world's own calls make.

use smallvec::SmallVec;

use super::World;
use crate::component::{Bundle, ComponentInfo, ComponentSet, Traits};
use crate::entity::{Entity, Location};
use crate::error::Result;
use crate::storage::{RowSource, Selection, Storage, Table, Version};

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

pub(crate) type Actions = SmallVec<[(&'static ComponentInfo, Action); 8]>;

/// Something that adds, moves or frees rows.
pub(crate) trait Change {
    /// Whether a hook may have to hear of the change. One that is made to several entities must not need any.
    #[inline(always)]
    fn is_hooked(&self, _: &Storage) -> bool {
        false
    }

    /// For a hooked change, the entity, unless it is yet to be spawned, and what happens to its components.
    fn actions(&self, _: &Storage) -> (Option<Entity>, Actions) {
        Default::default()
    }

    #[inline(always)]
    fn despawns<'a>(&self, _: &'a Storage) -> &'a [Entity] {
        &[]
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
            return self.apply_with_hooks(change);
        }
        let (now, mut spawned) = (self.version, Entity::DANGLING);
        if self.deaths.is_on {
            self.deaths.note(change.despawns(self.shared.storage()), now);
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

    /// [`apply`](Self::apply) for a call that has no `Result` to put a hook's error in.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn apply_keeping_failure(&mut self, change: impl Change) -> Entity {
        let (spawned, outcome) = self.apply(change, Notify::Now);
        outcome.unwrap_or_else(|error| self.keep_failure(error));
        spawned
    }
}

/// The entity in a single row, and the action that `action` picks for each of `components`.
fn actions_on(
    storage: &Storage,
    rows: Selection,
    components: impl IntoIterator<Item = &'static ComponentInfo>,
    action: impl Fn(&Table, &ComponentInfo) -> Option<Action>,
) -> (Option<Entity>, Actions) {
    let table = &storage.tables()[rows.table()];
    let entities = rows.entities(table);
    assert!(entities.len() == 1, "hooks run for one entity at a time");
    let hooked = components.into_iter().filter(|info| info.traits.has(Traits::HOOKED));
    (Some(entities[0]), hooked.filter_map(|info| Some((info, action(table, info)?))).collect())
}

pub(crate) struct Spawn<'a, V>(pub(crate) &'a mut V);

impl<V: RowSource> Change for Spawn<'_, V> {
    #[inline(always)]
    fn is_hooked(&self, _: &Storage) -> bool {
        self.0.set().has(Traits::HOOKED)
    }

    fn actions(&self, _: &Storage) -> (Option<Entity>, Actions) {
        (None, self.0.set().list().into_iter().map(|info| (info, Action::Add)).collect())
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, spawned: &mut Entity) {
        *spawned = storage.spawn(self.0, now);
    }
}

pub(crate) struct Insert<'a, V>(pub(crate) Selection, pub(crate) &'a mut V);

impl<V: RowSource> Change for Insert<'_, V> {
    #[inline(always)]
    fn is_hooked(&self, _: &Storage) -> bool {
        self.1.set().has(Traits::HOOKED)
    }

    fn actions(&self, storage: &Storage) -> (Option<Entity>, Actions) {
        let action = |table: &Table, info: &_| Some(table.find(info).map_or(Action::Add, |_| Action::Replace));
        actions_on(storage, self.0, self.1.set().list(), action)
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
    fn is_hooked(&self, _: &Storage) -> bool {
        self.1.has(Traits::HOOKED)
    }

    fn actions(&self, storage: &Storage) -> (Option<Entity>, Actions) {
        actions_on(storage, self.0, self.1.list(), |table, info| table.find(info).map(|_| Action::Remove))
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        storage.remove(self.0, &self.1, now);
    }
}

/// Moves a bundle out of an entity, if that has all of it.
pub(super) struct Take<'a, B>(pub(super) Location, pub(super) &'a mut Option<B>);

impl<B: Bundle> Change for Take<'_, B> {
    #[inline(always)]
    fn is_hooked(&self, storage: &Storage) -> bool {
        B::PART_TRAITS.has(Traits::HOOKED) && storage.tables()[self.0.table].has_all(&self.1.set().list())
    }

    fn actions(&self, storage: &Storage) -> (Option<Entity>, Actions) {
        actions_on(storage, Selection::Row(self.0), self.1.set().list(), |_, _| Some(Action::Remove))
    }

    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        storage.take(self.0, self.1, now);
    }
}

/// Despawns entities that are not despawned yet.
pub(crate) struct Despawn(pub(crate) Selection);

impl Change for Despawn {
    #[inline(always)]
    fn is_hooked(&self, storage: &Storage) -> bool {
        storage.tables()[self.0.table()].has(Traits::HOOKED)
    }

    fn actions(&self, storage: &Storage) -> (Option<Entity>, Actions) {
        let components = storage.tables()[self.0.table()].components();
        actions_on(storage, self.0, components, |_, info| (!info.is_cleanup()).then_some(Action::Despawn))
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

/// A change to many entities that no hook hears of: a batch of plain spawns, a copy of a prefab, a load or a restore.
pub(crate) struct Bulk<F>(pub(crate) F);

impl<F: FnOnce(&mut Storage, Version)> Change for Bulk<F> {
    #[inline(always)]
    fn make(self, storage: &mut Storage, now: Version, _: &mut Entity) {
        self.0(storage, now);
    }
}
