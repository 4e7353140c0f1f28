//! Caches where a bundle takes an entity, and how the columns of the two tables line up.

use std::any::TypeId;

use hashbrown::HashMap;

use super::{ColumnIndex, Table, Tables};
use crate::component::{Bundle, ComponentInfo, Despawned, Traits, parts_of};
use crate::entity::TableId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Insert,
    Remove,
    /// Leaves only the cleanup components, and adds [`Despawned`].
    Strip,
}

/// Where one component of a bundle goes, or comes from.
#[derive(Clone, Copy)]
pub(super) struct Part {
    /// In the target for an insertion, in the source for a removal.
    pub(super) column: ColumnIndex,
    /// Whether the source has this component.
    pub(super) existed: bool,
}

pub(super) struct Edge {
    pub(super) target: TableId,
    /// For each column of the source, its place in the target or `NONE`.
    pub(super) moves: Box<[ColumnIndex]>,
    pub(super) parts: Box<[Part]>,
    pub(super) any_existed: bool,
    pub(super) all_existed: bool,
}

type Key = (TypeId, TableId, Change);

#[derive(Default)]
pub(super) struct Edges {
    list: Vec<Edge>,
    index: HashMap<Key, usize>,
    /// Changes come in runs of one kind, so this saves most look-ups.
    latest: Option<(Key, usize)>,
}

impl Edges {
    /// The edge out of `source`, which is `NONE` for a spawn. Panics if `B` repeats a type.
    #[inline(always)]
    pub(super) fn get<B: Bundle>(&mut self, tables: &mut Tables, source: TableId, change: Change) -> &Edge {
        let key = (TypeId::of::<B>(), source, change);
        let index = match self.latest {
            Some((latest, index)) if latest == key => index,
            _ => self.look_up(tables, key, parts_of::<B>),
        };
        &self.list[index]
    }

    /// The edge that removes `B`, if `source` has all of it. Otherwise it makes no table, for their order is game state.
    #[inline(always)]
    pub(super) fn get_for_taking<B: Bundle>(&mut self, tables: &mut Tables, source: TableId) -> Option<&Edge> {
        let key = (TypeId::of::<B>(), source, Change::Remove);
        let index = match self.latest {
            Some((latest, index)) if latest == key => index,
            _ => self.look_up_for_taking(tables, key, parts_of::<B>)?,
        };
        Some(&self.list[index]).filter(|edge| edge.all_existed)
    }

    fn look_up_for_taking(
        &mut self,
        tables: &mut Tables,
        key: Key,
        parts: fn() -> Vec<&'static ComponentInfo>,
    ) -> Option<usize> {
        if let Some(&index) = self.index.get(&key) {
            self.latest = Some((key, index));
            return Some(index);
        }
        parts().iter().all(|part| tables[key.1].find(part).is_some()).then(|| self.look_up(tables, key, parts))
    }

    fn look_up(&mut self, tables: &mut Tables, key: Key, parts: fn() -> Vec<&'static ComponentInfo>) -> usize {
        let index = self.index.get(&key).copied().unwrap_or_else(|| {
            self.list.push(Edge::new(tables, key.1, key.2, &parts()));
            self.index.insert(key, self.list.len() - 1);
            self.list.len() - 1
        });
        self.latest = Some((key, index));
        index
    }
}

impl Edge {
    #[cold]
    pub(super) fn new(tables: &mut Tables, source: TableId, change: Change, bundle: &[&'static ComponentInfo]) -> Self {
        let before: Vec<_> = tables.as_slice().get(source.get()).into_iter().flat_map(Table::components).collect();
        let mut after = before.clone();
        match change {
            Change::Insert => after.extend(bundle.iter().filter(|part| !before.contains(part))),
            Change::Remove => after.retain(|info| !bundle.contains(info)),
            Change::Strip => {
                after.retain(|info| info.is_cleanup());
                after.push(ComponentInfo::of::<Despawned>());
            }
        }
        let new_shared_value = change == Change::Insert && bundle.iter().any(|part| part.traits.has(Traits::SHARED));
        let stays = source != TableId::NONE && after == before && !new_shared_value;
        let target = if stays { source } else { tables.primary_for(after) };

        let column = |table: TableId, info: &ComponentInfo| tables[table].find(info).unwrap_or(ColumnIndex::NONE);
        let holder = if change == Change::Remove { source } else { target };
        let parts: Box<[Part]> =
            bundle.iter().map(|part| Part { column: column(holder, part), existed: before.contains(part) }).collect();
        Self {
            target,
            moves: before.iter().map(|info| column(target, info)).collect(),
            any_existed: parts.iter().any(|part| part.existed),
            all_existed: parts.iter().all(|part| part.existed),
            parts,
        }
    }
}
