//! Caches where a structural change takes an entity, and how the columns of the two tables line up.

use std::any::TypeId;

use hashbrown::HashMap;

use super::{ColumnIndex, Table, Tables};
use crate::component::{ComponentInfo, ComponentList, ComponentSet, Despawned, Traits};
use crate::entity::TableId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TransitionKind {
    Insert,
    Remove,
    /// Leaves only the cleanup components, and adds [`Despawned`].
    Strip,
}

/// Where one component of a set goes, or comes from.
#[derive(Clone, Copy)]
pub(super) struct PartColumn {
    /// The column in the target for an insertion, in the source for a removal.
    pub(super) column: ColumnIndex,
    /// Whether the source has this component.
    pub(super) existed: bool,
}

pub(super) struct Transition {
    pub(super) target: TableId,
    /// For each column of the source, its place in the target or `NONE`.
    pub(super) moves: Box<[ColumnIndex]>,
    /// One for each component of the set, in its order.
    pub(super) parts: Box<[PartColumn]>,
    all_existed: bool,
}

type Key = (TypeId, TableId, TransitionKind);

#[derive(Default)]
pub(super) struct Transitions {
    list: Vec<Transition>,
    index: HashMap<Key, usize>,
    /// Changes come in runs of one kind, so the latest transition saves most look-ups.
    latest: Option<(Key, usize)>,
    /// The latest transition of a set that has no key.
    uncached: Option<Transition>,
}

impl Transitions {
    /// The transition out of `source`, which is `NONE` for a spawn. Panics if the set repeats a component.
    #[inline(always)]
    pub(super) fn get<S: ComponentSet>(
        &mut self,
        tables: &mut Tables,
        source: TableId,
        kind: TransitionKind,
        set: &S,
    ) -> &Transition {
        let Some(key) = S::KEY.map(|set| (set, source, kind)) else {
            return self.uncached.insert(Transition::new(tables, source, kind, &set.list()));
        };
        let index = match self.latest {
            Some((latest, index)) if latest == key => index,
            _ => self.look_up(tables, key, &|| set.list(), false).expect("any set will do"),
        };
        &self.list[index]
    }

    /// The transition that removes a set with a key, if `source` has all of it. Otherwise no table is made, for their
    /// order is game state.
    #[inline(always)]
    pub(super) fn get_whole_removal<S: ComponentSet>(
        &mut self,
        tables: &mut Tables,
        source: TableId,
        set: &S,
    ) -> Option<&Transition> {
        let key = (S::KEY?, source, TransitionKind::Remove);
        let index = match self.latest {
            Some((latest, index)) if latest == key => index,
            _ => self.look_up(tables, key, &|| set.list(), true)?,
        };
        Some(&self.list[index]).filter(|transition| transition.all_existed)
    }

    fn look_up(
        &mut self,
        tables: &mut Tables,
        key: Key,
        list: &dyn Fn() -> ComponentList,
        needs_all: bool,
    ) -> Option<usize> {
        let index = self.index.get(&key).copied().or_else(|| {
            let list = Some(list()).filter(|list| !needs_all || tables[key.1].has_all(list))?;
            self.list.push(Transition::new(tables, key.1, key.2, &list));
            self.index.insert(key, self.list.len() - 1);
            Some(self.list.len() - 1)
        })?;
        self.latest = Some((key, index));
        Some(index)
    }
}

impl Transition {
    #[cold]
    fn new(tables: &mut Tables, source: TableId, kind: TransitionKind, set: &[&'static ComponentInfo]) -> Self {
        let before: Vec<_> = tables.as_slice().get(source.get()).into_iter().flat_map(Table::components).collect();
        let mut after = before.clone();
        match kind {
            TransitionKind::Insert => after.extend(set.iter().filter(|part| !before.contains(part))),
            TransitionKind::Remove => after.retain(|info| !set.contains(info)),
            TransitionKind::Strip => {
                after.retain(|info| info.is_cleanup());
                after.push(ComponentInfo::of::<Despawned>());
            }
        }
        let new_shared_value = kind == TransitionKind::Insert && set.iter().any(|part| part.traits.has(Traits::SHARED));
        let stays = source != TableId::NONE && after == before && !new_shared_value;
        let target = if stays { source } else { tables.primary_for(after) };
        let column = |table: TableId, info: &ComponentInfo| tables[table].find(info).unwrap_or(ColumnIndex::NONE);
        let holder = if kind == TransitionKind::Remove { source } else { target };
        let part = |part| PartColumn { column: column(holder, part), existed: before.contains(&part) };
        let parts: Box<[PartColumn]> = set.iter().copied().map(part).collect();
        let moves = before.iter().map(|info| column(target, info)).collect();
        Self { target, moves, all_existed: parts.iter().all(|part| part.existed), parts }
    }
}
