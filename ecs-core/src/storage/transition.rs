//! Caches where a structural change takes an entity, and how the columns of the two tables line up.

use std::any::TypeId;

use hashbrown::HashMap;

use super::{ColumnIndex, Table, Tables};
use crate::component::{ComponentInfo, ComponentList, ComponentSet, Despawned, Requirement, Traits};
use crate::entity::TableId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TransitionKind {
    Insert,
    Remove,
    /// A removal that is made only if the source has all the components.
    Take,
    /// Leaves only the cleanup components, and adds [`Despawned`].
    Strip,
}

/// Where one component of a set goes, or comes from.
#[derive(Clone, Copy)]
pub(super) struct PartColumn {
    /// The column in the target for an insertion, in the source for a removal. `NONE` for a sparse component.
    pub(super) column: ColumnIndex,
    /// Whether the source has this component.
    pub(super) existed: bool,
}

/// A required component that an insertion has to make, and its column in the target, or `NONE` if it is sparse.
pub(super) type RequiredColumn = (&'static Requirement, ColumnIndex);

pub(super) struct Transition {
    pub(super) target: TableId,
    /// For each column of the source, its place in the target or `NONE`.
    pub(super) moves: Box<[ColumnIndex]>,
    /// One for each component of the set, in its order.
    pub(super) parts: Box<[PartColumn]>,
    /// The entity may have a sparse one already.
    pub(super) required: Box<[RequiredColumn]>,
}

/// The table that a transition leaves, which is `NONE` for a spawn, and what it does.
pub(super) type Edge = (TableId, TransitionKind);

/// The kind comes first, so that one comparison also tells whether there is a latest transition.
type Key = (TransitionKind, TypeId, TableId);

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
    /// Panics if the set repeats a component.
    #[inline(always)]
    pub(super) fn get(&mut self, tables: &mut Tables, edge: Edge, set: &impl ComponentSet) -> &Transition {
        self.try_get(tables, edge, set).expect("only taking can fail")
    }

    /// `None` if the source lacks something that is to be taken. Then no table is made, for their order is game state.
    #[inline(always)]
    pub(super) fn try_get<S: ComponentSet>(&mut self, tables: &mut Tables, edge: Edge, set: &S) -> Option<&Transition> {
        let Some(key) = S::KEY.map(|set| (edge.1, set, edge.0)) else {
            return Some(self.uncached.insert(Transition::new(tables, edge, &set.list())?));
        };
        let index = match self.latest {
            Some((latest, index)) if latest == key => index,
            _ => self.look_up(tables, key, &|| set.list())?,
        };
        Some(&self.list[index])
    }

    fn look_up(&mut self, tables: &mut Tables, key: Key, list: &dyn Fn() -> ComponentList) -> Option<usize> {
        let index = self.index.get(&key).copied().or_else(|| {
            self.list.push(Transition::new(tables, (key.2, key.0), &list())?);
            Some(*self.index.entry(key).or_insert(self.list.len() - 1))
        })?;
        self.latest = Some((key, index));
        Some(index)
    }
}

impl Transition {
    #[cold]
    fn new(tables: &mut Tables, (source, kind): Edge, set: &[&'static ComponentInfo]) -> Option<Self> {
        let before: Vec<_> = tables.as_slice().get(source.get()).into_iter().flat_map(Table::components).collect();
        let mut after = before.clone();
        // What is left of a despawned entity takes nothing new.
        let adds = kind == TransitionKind::Insert && !before.contains(&ComponentInfo::of::<Despawned>());
        let required = Requirement::missing(if adds { set } else { &[] }, &|info| before.contains(&info));
        let is_announced = |kind| set.iter().any(|part| part.requires_any(kind));
        let is_required = |kind| required.iter().any(|one| one.info().traits.has(kind));
        assert!([Traits::SHARED, Traits::SPARSE].into_iter().all(|kind| !is_required(kind) || is_announced(kind)));
        let lacks = |part: &&'static ComponentInfo| !part.is_sparse() && !before.contains(part);
        match kind {
            TransitionKind::Insert => {
                after.extend(set.iter().copied().chain(required.iter().map(|one| one.info())).filter(lacks))
            }
            TransitionKind::Take if set.iter().any(lacks) => return None,
            TransitionKind::Remove | TransitionKind::Take => {
                // Without its tag, what is left of a despawned entity would live again.
                after.retain(|info| !set.contains(info) || info.traits.has(Traits::DESPAWNED));
            }
            TransitionKind::Strip => {
                after.retain(|info| info.is_cleanup());
                after.push(ComponentInfo::of::<Despawned>());
            }
        }
        let new_shared_value = kind == TransitionKind::Insert && set.iter().any(|part| part.traits.has(Traits::SHARED));
        let stays = source != TableId::NONE && after == before && !new_shared_value;
        let target = if stays { source } else { tables.primary_for(after) };
        let column = |table: TableId, info: &ComponentInfo| tables[table].find(info).unwrap_or(ColumnIndex::NONE);
        let holder = if kind == TransitionKind::Insert { target } else { source };
        let part = |part| PartColumn { column: column(holder, part), existed: before.contains(&part) };
        let moves = before.iter().map(|info| column(target, info)).collect();
        let required = required.into_iter().map(|one| (one, column(target, one.info()))).collect();
        Some(Self { target, moves, parts: set.iter().copied().map(part).collect(), required })
    }
}
