//! The short way for a change that only the index of one to-one relationship has to hear of.

use super::change::{Change, is_observed};
use super::derived::ToOneIndex;
use super::hooks::hooks_of;
use super::{World, Written};
use crate::component::{ComponentInfo, ComponentSet, Traits};
use crate::entity::{Entity, Location};
use crate::storage::{RawSlice, RowSource, Storage};
use crate::util::inlined;

/// What a change does to an entity's link. It ends as the derived hooks would.
pub(crate) struct Relink {
    index: &'static ToOneIndex,
    /// `None` for a spawn.
    source: Option<Location>,
    target: Option<Entity>,
}

impl Relink {
    /// For a spawn, or an insertion at `source` that has been admitted.
    #[inline(always)]
    pub(super) fn to(storage: &Storage, source: Option<Location>, values: &impl RowSource) -> Option<Self> {
        let (holder, index) = only_hooked(storage, source, &values.set())?;
        let mut target = Entity::DANGLING;
        values.lend(inlined!(|value: RawSlice<'_>| if value.info().id == holder.id {
            target = (index.target_in)(value);
        }));
        // A dead target has a policy to apply, and a prefab a tag to spread.
        let is_plain = !storage.tables()[storage.locate(target)?.table].has(Traits::DESPAWNED.with(Traits::HIDES));
        is_plain.then_some(Self { index, source, target: Some(target) })
    }

    /// For a removal.
    #[inline(always)]
    pub(super) fn off(storage: &Storage, source: Location, set: &impl ComponentSet) -> Option<Self> {
        Some(Self { index: only_hooked(storage, Some(source), set)?.1, source: Some(source), target: None })
    }
}

/// The relationship in `set`, if no user code can run once the change has begun: no hook, `Drop` or shared value's `==`.
#[inline(always)]
fn only_hooked(
    storage: &Storage,
    source: Option<Location>,
    set: &impl ComponentSet,
) -> Option<(&'static ComponentInfo, &'static ToOneIndex)> {
    if !set.has(Traits::LINKS) || set.has(Traits::SHARED) {
        return None;
    }
    let (tables, mut hooked, mut others) = (storage.tables(), None, false);
    set.for_each(inlined!(|info: &'static ComponentInfo| {
        others |= info.traits.has(Traits::HOOKED) && hooked.replace(info).is_some();
        others |= info.requires_any(Traits::HOOKED) || (source.is_some() && info.traits.has(Traits::NEEDS_DROP));
    }));
    let (holder, hooks) = hooked.filter(|_| !others).map(|holder| (holder, hooks_of(holder)))?;
    let index =
        hooks.derived?.to_one.as_ref().filter(|_| hooks.on_add.or(hooks.on_replace).or(hooks.on_remove).is_none())?;
    let is_special = source.is_some_and(|at| tables[at.table].has(Traits::SHARED.with(Traits::HIDES)));
    (!(is_special || (tables.has_observed() && is_observed(storage, set)))).then_some((holder, index))
}

impl World {
    #[inline(always)]
    #[track_caller]
    pub(super) fn apply_relink(&mut self, change: impl Change, Relink { index, source, target }: Relink) -> Entity {
        self.note_direct_write(Written::ENTITIES);
        let (now, mut spawned, storage) = (self.version, Entity::DANGLING, self.storage_mut());
        let known = source.map(|at| (storage.tables()[at.table].entities()[at.row.get()], at));
        let old = known.and_then(|(entity, at)| (index.target_of)(storage, entity, at));
        change.make(storage, now, &mut spawned);
        if old != target {
            (index.relist)(storage, known.map_or(spawned, |(entity, _)| entity), [old, target], now);
        }
        spawned
    }
}
