//! A copy of one component, whose rows lie as those of the tables do.
//!
//! A shadow stands for what its reader knows: the rows that are not `unseen`, and the `departed` entities with the
//! values that they had. [`Shadow::align`] catches up with the tables, and leaves that knowledge as it is. So it can be
//! called at any time, and `departed` and `unseen` then hold all that the reader has to learn.

use std::mem;

use smallvec::SmallVec;

use super::compare::suspects;
use super::sparse::SparseTable;
use super::{Projection, RowSet, rows_of};
use crate::component::{Component, ComponentInfo, StorageKind, Traits};
use crate::entity::{Entity, Location, Row, TableId};
use crate::storage::{
    CHUNK_ROWS, ChunkIndex, Column, ColumnValues, Grant, HistoryEpoch, RowMask, RowsEpoch, Storage, Version,
};
use crate::util::index::index_type;
use crate::util::inlined;

/// In a table with fewer, asking whether its bytes may be compared could cost more than it saves.
const FEW_CHUNKS: usize = 8;

index_type! {
    /// A set's place among the marks of one shadow.
    pub(crate) MarkIndex
}

pub(crate) struct Shadow<P: Projection> {
    /// Indexed by table id.
    tables: Vec<ShadowTable<P::Value>>,
    /// Takes the place of `tables` for a sparse component.
    pub(super) sparse: Vec<SparseTable<P::Value>>,
    /// The tables that have the component, among the first `tables_seen`.
    watched: Vec<TableId>,
    tables_seen: usize,
    /// What it was last aligned with. `None` while it is not known to fit any tables, as after a panic.
    aligned: Option<(HistoryEpoch, RowsEpoch)>,
    /// No write up to this version is still to come.
    synced: Version,
    /// Whether an entity that queries skip counts as one without the component. Its row then stays unseen.
    skips_hidden: bool,
    pub(crate) unseen: RowSet,
    /// At most one for each entity.
    pub(crate) departed: Vec<Departed<P::Value>>,
    /// Sets of seen rows, which follow the entities.
    pub(crate) marks: Vec<RowSet>,
}

struct ShadowTable<V> {
    entities: Vec<Entity>,
    values: Vec<V>,
}

/// An entity that has left the row in which the reader knew it, or has another value there.
pub(crate) struct Departed<V> {
    pub(crate) entity: Entity,
    pub(crate) value: V,
    pub(crate) marks: SmallVec<[MarkIndex; 2]>,
}

/// One table as it is now. That of a table which is gone, or lacks the component, is empty.
struct Current<'w, T> {
    id: TableId,
    entities: &'w [Entity],
    values: ColumnValues<'w, T>,
}

impl<P: Projection> Shadow<P> {
    const IS_SPARSE: bool = <<P::Source as Component>::Storage as StorageKind>::IS_SPARSE;

    pub(crate) fn new(skips_hidden: bool) -> Self {
        let (tables, sparse, watched, tables_seen, aligned, synced, unseen, departed, marks) = Default::default();
        Self { tables, sparse, watched, tables_seen, aligned, synced, skips_hidden, unseen, departed, marks }
    }

    #[inline]
    pub(crate) fn entity(&self, at: Location) -> Entity {
        if Self::IS_SPARSE { self.kept(at).0 } else { self.tables[at.table.get()].entities[at.row.get()] }
    }

    #[inline]
    pub(crate) fn value(&self, at: Location) -> &P::Value {
        if Self::IS_SPARSE { &self.kept(at).1 } else { &self.tables[at.table.get()].values[at.row.get()] }
    }

    fn kept(&self, at: Location) -> &(Entity, P::Value) {
        self.sparse[at.table.get()].get(at.row.get()).expect("the shadow has the row")
    }

    /// Where an aligned shadow has the entity, unless it is hidden.
    #[inline]
    pub(crate) fn find(&self, storage: &Storage, entity: Entity) -> Option<Location> {
        let at = storage.locate(entity)?;
        let has_row = match Self::IS_SPARSE {
            true => self.sparse.get(at.table.get())?.get(at.row.get()).is_some(),
            false => !self.tables.get(at.table.get())?.entities.is_empty(),
        };
        let chunk = ChunkIndex::of(at.row.get());
        (has_row && self.hidden_rows(storage, at.table, chunk) >> (at.row.get() % CHUNK_ROWS) & 1 == 0).then_some(at)
    }

    /// The rows of a table with the component that count as having none.
    #[inline]
    pub(super) fn hidden_rows(&self, storage: &Storage, id: TableId, chunk: ChunkIndex) -> RowMask {
        let (table, component) = (&storage.tables()[id], ComponentInfo::of::<P::Source>());
        if !self.skips_hidden {
            0
        } else if hides(storage, id, component) {
            RowMask::MAX
        } else {
            table.find(component).filter(|_| component.is_enableable()).map_or(0, |at| table.column(at).off_rows(chunk))
        }
    }

    /// The unseen rows of an aligned shadow that are not hidden, in the order of iteration.
    pub(crate) fn arrivals(&self, storage: &Storage) -> impl Iterator<Item = Location> {
        let component = ComponentInfo::of::<P::Source>();
        let tables = self.unseen.tables().filter(move |(id, _)| !self.skips_hidden || !hides(storage, *id, component));
        tables.flat_map(move |(id, masks)| {
            let filled = (0..).map(ChunkIndex::new).zip(masks).filter(|(_, mask)| **mask != 0);
            filled.flat_map(move |(chunk, mask)| rows_of(id, chunk, mask & !self.hidden_rows(storage, id, chunk)))
        })
    }

    /// Notes that the reader has learnt all that there was to learn. Nothing has changed since the shadow was aligned.
    pub(crate) fn settle(&mut self, storage: &Storage) {
        let mut unseen = mem::take(&mut self.unseen);
        unseen.narrow(|id, masks| {
            if !self.skips_hidden || !hides(storage, id, ComponentInfo::of::<P::Source>()) {
                (0..)
                    .zip(masks)
                    .for_each(|(chunk, mask)| *mask &= self.hidden_rows(storage, id, ChunkIndex::new(chunk)));
            }
        });
        self.unseen = unseen;
        clear_list(&mut self.departed);
    }

    pub(super) fn all_rows(&self) -> RowSet {
        let mut rows = RowSet::default();
        for (id, table) in self.tables.iter().enumerate() {
            rows.insert_rows(TableId::new(id), 0, table.entities.len());
        }
        for (id, table) in self.sparse.iter().enumerate() {
            table.masks().for_each(|(chunk, mask)| rows.add_mask(TableId::new(id), chunk, mask));
        }
        rows
    }

    /// Catches up with the tables. The grant may read the component everywhere, and no write up to `synced` is to come.
    ///
    /// With `marking`, a seen row that has another value is put in those sets, and its old value is dropped.
    pub(crate) fn align(&mut self, grant: Grant<'_>, synced: Version, marking: Option<&[MarkIndex]>) {
        let (storage, known) = (grant.storage, self.aligned.take());
        let (history, rows_epoch) = (storage.history_epoch(), storage.rows_epoch());
        let since = known.filter(|(known, _)| *known == history).map(|_| self.synced);
        if Self::IS_SPARSE {
            self.align_sparse(grant, since, marking);
        } else {
            self.align_tables(grant, since, known != Some((history, rows_epoch)), marking);
        }
        let synced = storage.settled(synced);
        self.synced = since.map_or(synced, |since| since.max(synced));
        self.aligned = Some((history, rows_epoch));
    }

    fn align_tables(
        &mut self,
        grant: Grant<'_>,
        since: Option<Version>,
        has_moved: bool,
        marking: Option<&[MarkIndex]>,
    ) {
        let storage = grant.storage;
        if since.is_none() {
            self.forget_layout(grant);
        }
        self.watch_new_tables(storage);
        for index in 0..self.watched.len() {
            let id = self.watched[index];
            let (entities, (column, values)) =
                (storage.tables()[id].entities(), grant.values(id).expect("it is watched"));
            self.align_table(grant, &Current { id, entities, values }, (column, since), has_moved, marking);
        }
    }

    /// Empties the tables whose ids no longer stand for tables with the component.
    fn forget_layout(&mut self, grant: Grant<'_>) {
        (self.watched, self.tables_seen) = (Vec::new(), 0);
        for id in (0..self.tables.len()).map(TableId::new) {
            let table = grant.storage.tables().as_slice().get(id.get());
            if table.is_none_or(|table| table.find(ComponentInfo::of::<P::Source>()).is_none()) {
                self.truncate(id, 0, &mut |_| ());
            }
        }
        self.forget_empty_masks();
    }

    /// Masks that are all zero would still list tables that may be gone.
    pub(super) fn forget_empty_masks(&mut self) {
        self.marks.iter_mut().chain([&mut self.unseen]).for_each(|set| set.narrow(|_, _| ()));
    }

    fn watch_new_tables(&mut self, storage: &Storage) {
        let all = storage.tables().as_slice();
        for (id, table) in all.iter().enumerate().skip(self.tables_seen) {
            if table.find(ComponentInfo::of::<P::Source>()).is_some() {
                self.watched.push(TableId::new(id));
                let empty = || ShadowTable { entities: Vec::new(), values: Vec::new() };
                self.tables.resize_with(self.tables.len().max(id + 1), empty);
            }
        }
        self.tables_seen = all.len();
    }

    /// With no `since`, every chunk is compared.
    fn align_table(
        &mut self,
        grant: Grant<'_>,
        now: &Current<'_, P::Source>,
        (column, since): (&Column, Option<Version>),
        has_moved: bool,
        marking: Option<&[MarkIndex]>,
    ) {
        // Filling a hole stamps no chunk. But the row that filled it has left the table's end, which is either gone or
        // stamped, and so leads to the hole.
        let mut holes = Vec::new();
        let mut follow = |entity| holes.extend(grant.storage.locate(entity).filter(|at| at.table == now.id));
        self.truncate(now.id, now.entities.len(), &mut follow);
        let kept = self.tables[now.id.get()].entities.len();
        let (mut next, chunks) = (0, kept.div_ceil(CHUNK_ROWS));
        let mut by_bytes = (chunks < FEW_CHUNKS).then_some(false);
        let first_written = |from: usize| match since {
            Some(since) if from < chunks && column.version(ChunkIndex::new(from)) <= since => {
                column.first_changed(from..chunks, since)
            }
            _ => (from < chunks).then(|| ChunkIndex::new(from)),
        };
        let mut room = Vec::new();
        grant.workers.options.widened(inlined!(|| {
            while let Some(chunk) = first_written(next) {
                let rows = chunk.rows(kept);
                if has_moved && !is_same(&self.tables[now.id.get()].entities[rows.clone()], &now.entities[rows.clone()])
                {
                    rows.clone().filter_map(|row| self.replace_if_moved(now, row)).for_each(&mut follow);
                }
                let (old, new) =
                    (&mut self.tables[now.id.get()].values[rows.clone()], now.values.slice(rows, &mut room));
                let all = chunk.mask(kept);
                if let Some(sets) = marking.filter(|_| P::take_if_all_differ(old, new)) {
                    let seen = all & !self.unseen.mask(now.id, chunk);
                    sets.iter().for_each(|set| self.marks[set.get()].add_mask(now.id, chunk, seen));
                } else {
                    let suspects = suspects::<P>(old, new, *by_bytes.get_or_insert_with(|| P::goes_by_bytes(&new[0])));
                    let hidden = self.hidden_rows(grant.storage, now.id, chunk) & all;
                    if suspects | hidden != 0 {
                        self.update_chunk(now, chunk, (suspects, hidden), marking);
                    }
                }
                next = chunk.get() + 1;
            }
        }));
        while let Some(hole) = holes.pop() {
            let left = (hole.row.get() < kept).then(|| self.replace_if_moved(now, hole.row.get())).flatten();
            holes.extend(left.and_then(|entity| grant.storage.locate(entity)).filter(|at| at.table == now.id));
        }
        if kept < now.entities.len() {
            let table = &mut self.tables[now.id.get()];
            // A panic may have left more values than entities.
            table.values.truncate(kept);
            table.values.extend((kept..now.entities.len()).map(|row| now.values.with(row, P::project)));
            table.entities.extend_from_slice(&now.entities[kept..]);
            self.unseen.insert_rows(now.id, kept, now.entities.len());
        }
    }

    #[inline]
    fn update_chunk(
        &mut self,
        now: &Current<'_, P::Source>,
        chunk: ChunkIndex,
        (suspects, hidden): (RowMask, RowMask),
        marking: Option<&[MarkIndex]>,
    ) {
        let (mut changed, unseen) = (suspects, self.unseen.mask(now.id, chunk));
        for at in rows_of(now.id, chunk, suspects)
            .filter(|&at| !now.values.with(at.row.get(), |new| P::differs(self.value(at), new)))
        {
            changed ^= 1 << (at.row.get() % CHUNK_ROWS);
        }
        let leaving = (hidden | if marking.is_some() { 0 } else { changed }) & !unseen;
        marking.into_iter().flatten().for_each(|set| self.marks[set.get()].add_mask(now.id, chunk, changed & !unseen));
        let values = &mut self.tables[now.id.get()].values;
        for row in rows_of(now.id, chunk, changed & !leaving).map(|at| at.row.get()) {
            values[row] = now.values.with(row, P::project);
        }
        rows_of(now.id, chunk, leaving).for_each(|at| _ = self.replace(now, at.row.get()));
    }

    /// Drops the rows from `len` on, and shows `follow` the entity of each.
    fn truncate(&mut self, id: TableId, len: usize, follow: &mut dyn FnMut(Entity)) {
        while let table = &mut self.tables[id.get()]
            && table.entities.len() > len
        {
            table.values.truncate(table.entities.len());
            let (entity, value) = table.entities.pop().zip(table.values.pop()).expect("each entity has a value");
            let at = Location { table: id, row: Row::new(table.entities.len()) };
            self.depart(at, entity, value);
            follow(entity);
        }
        let table = &mut self.tables[id.get()];
        // Room for the next rows, but not for many that have gone.
        if table.entities.capacity() > 8 * len.max(CHUNK_ROWS) {
            table.entities.shrink_to(2 * len);
            table.values.shrink_to(2 * len);
        }
    }

    /// Gives the entity that the row held, if it holds another now.
    fn replace_if_moved(&mut self, now: &Current<'_, P::Source>, row: usize) -> Option<Entity> {
        (self.tables[now.id.get()].entities[row] != now.entities[row]).then(|| self.replace(now, row))
    }

    /// Makes a row an unseen copy of the table's, and gives the entity that it held.
    fn replace(&mut self, now: &Current<'_, P::Source>, row: usize) -> Entity {
        let (table, at) = (&mut self.tables[now.id.get()], Location { table: now.id, row: Row::new(row) });
        let value = mem::replace(&mut table.values[row], now.values.with(row, P::project));
        let entity = mem::replace(&mut table.entities[row], now.entities[row]);
        self.depart(at, entity, value);
        self.unseen.insert(at);
        entity
    }

    /// Makes a row unseen, as if its entity had left it and come back.
    pub(crate) fn unsee(&mut self, at: Location)
    where
        P::Value: Clone,
    {
        self.depart(at, self.entity(at), self.value(at).clone());
        self.unseen.insert(at);
    }

    pub(super) fn depart(&mut self, at: Location, entity: Entity, value: P::Value) {
        let sets = self.marks.iter_mut().enumerate();
        let marks = sets.filter_map(|(index, set)| set.remove(at).then(|| MarkIndex::new(index))).collect();
        if !self.unseen.remove(at) {
            self.departed.push(Departed { entity, value, marks });
        }
    }
}

/// Keeps room for a list like this one, but not for a burst that is over.
pub(crate) fn clear_list<T>(list: &mut Vec<T>) {
    let usual = list.len().max(CHUNK_ROWS);
    list.clear();
    if list.capacity() > 8 * usual {
        list.shrink_to(2 * usual);
    }
}

/// Whether a tag hides the table from a query for `component` alone.
#[inline]
fn hides(storage: &Storage, id: TableId, component: &ComponentInfo) -> bool {
    let table = &storage.tables()[id];
    table.has(Traits::HIDES) && table.components().any(|tag| tag.traits.has(Traits::HIDES) && tag != component)
}

/// Unlike `==`, it has no branch for each id.
#[inline(always)]
fn is_same(left: &[Entity], right: &[Entity]) -> bool {
    left.iter().zip(right).fold(0, |bits, (left, right)| bits | left.to_bits() ^ right.to_bits()) == 0
}
