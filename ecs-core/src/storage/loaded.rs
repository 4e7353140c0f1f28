//! Adds the tables of a save.

use std::hash::Hasher;

use hashbrown::HashMap;

use super::rows::RowIds;
use super::source::ColumnSource;
use super::tables::FEW_SIBLINGS;
use super::{CHUNK_ROWS, ChunkMeta, RawVec, Selection, Storage, Version};
use crate::component::{ComponentList, ComponentSet, StateHasher, Traits};
use crate::entity::{Allocator, Entity, Location, Row, TableId};
use crate::jobs::RunOptions;

/// One component of some entities.
pub(crate) struct LoadedColumn {
    pub(crate) values: RawVec,
    /// One for each chunk.
    pub(crate) chunk_meta: Vec<ChunkMeta>,
    /// The row of each value, no two alike, unless all rows have one.
    pub(crate) rows: Option<Vec<usize>>,
}

impl LoadedColumn {
    pub(crate) fn row(&self, index: usize) -> usize {
        self.rows.as_ref().map_or(index, |rows| rows[index])
    }

    /// A component may have been sparse when it was saved, and no longer be, or the reverse.
    fn is_of_table(&self) -> bool {
        self.rows.is_none() && !self.values.info().is_sparse()
    }
}

/// The loaded tables with shared values, by their archetype and the hash of those values. Among many, only those with one
/// hash are compared. Equal values that hash apart, which only an edit can bring about, then keep two tables.
#[derive(Default)]
pub(crate) struct LoadedSiblings(HashMap<(TableId, u64), Vec<TableId>>);

fn shared_hash(columns: &[LoadedColumn]) -> u64 {
    let shared =
        columns.iter().map(|column| &column.values).filter(|values| values.info().is_shared() && values.len() > 0);
    shared.fold(0, |sum, values| {
        let mut hasher = StateHasher::new();
        values.view().row(0).hash(&mut hasher);
        sum.wrapping_add(hasher.finish())
    })
}

impl Storage {
    /// A storage whose slots are all retired, except those that will give the ids in `free`.
    pub(crate) fn for_loading(slots: usize, free: &[Entity]) -> Self {
        Self { entities: Allocator::retired_but(slots, free), ..Self::new() }
    }

    /// Adds the next table of a saved world, whose ids have retired slots so far.
    pub(crate) fn adopt_loaded(
        &mut self,
        ids: &[Entity],
        columns: Vec<LoadedColumn>,
        seen: &mut LoadedSiblings,
        now: Version,
    ) {
        let (columns, others): (Vec<_>, _) = columns.into_iter().partition(LoadedColumn::is_of_table);
        let known = self.tables.as_slice().len();
        let mut target = self.primary_for_loaded(&columns);
        let is_primary_itself = target.get() >= known && ids.is_empty();
        if self.tables[target].has(Traits::SHARED) && !is_primary_itself {
            let alike = seen.0.entry((target, shared_hash(&columns))).or_default();
            let all = self.tables.siblings(target);
            if self.is_one_new_sibling(if all.len() > FEW_SIBLINGS { alike } else { all }, &columns) {
                target = self.tables.add_sibling(target);
                alike.push(target);
            }
        }
        let first = self.tables[target].len();
        for (row, &id) in (first..).zip(ids) {
            self.entities.adopt(id, Location { table: target, row: Row::new(row) });
        }
        self.append_loaded((target, ids.len()), RowIds::Given(ids), columns, (first > 0).then_some(now));
        self.add_loaded((target, first), others, first == 0, now);
        self.finish_loaded(target, now);
    }

    /// Spawns `count` entities, which take the `upcoming_ids`. `finish_loaded` must follow for the table that is returned.
    pub(crate) fn spawn_loaded(&mut self, count: usize, columns: Vec<LoadedColumn>, now: Version) -> TableId {
        let (columns, others): (Vec<_>, _) = columns.into_iter().partition(LoadedColumn::is_of_table);
        let target = self.primary_for_loaded(&columns);
        let first = self.tables[target].len();
        self.append_loaded((target, count), RowIds::Batch(&RunOptions::default()), columns, Some(now));
        self.add_loaded((target, first), others, false, now);
        target
    }

    /// An edit or a migration may have left despawned entities with no cleanup component anywhere in the table.
    pub(crate) fn finish_loaded(&mut self, table: TableId, now: Version) {
        self.finish_arrivals(table, now);
        if self.tables[table].has(Traits::DESPAWNED) {
            (0..self.tables[table].len())
                .rev()
                .for_each(|row| _ = self.free_if_cleaned_up(Location { table, row: Row::new(row) }));
        }
    }

    /// Gives the rows from `first` on their sparse components, and then those that only some of them have, which moves
    /// those. Without `keeps_versions` all count as changed.
    fn add_loaded(
        &mut self,
        (table, first): (TableId, usize),
        columns: Vec<LoadedColumn>,
        keeps_versions: bool,
        now: Version,
    ) {
        let mut later = Vec::new();
        for column in columns {
            let rows: Vec<_> = (0..column.values.len()).map(|index| first + column.row(index)).collect();
            let entities: Vec<_> = rows.iter().map(|&row| self.tables[table].entities[row]).collect();
            let LoadedColumn { values, mut chunk_meta, .. } = column;
            if !values.info().is_sparse() {
                later.extend(entities.into_iter().zip(values.into_singles()));
                continue;
            }
            let presence = self.tables.presence_for(table, values.info(), &mut self.sparse);
            if keeps_versions {
                chunk_meta.iter_mut().for_each(|meta| meta.off = !0);
                rows.iter().for_each(|row| chunk_meta[row / CHUNK_ROWS].off ^= 1 << (row % CHUNK_ROWS));
                presence.set_chunk_meta(&chunk_meta);
            } else {
                rows.iter().for_each(|&row| presence.insert(row, now));
            }
            self.sparse[presence.set].extend(entities, values);
        }
        for (entity, value) in later {
            self.insert(Selection::Row(self.locate(entity).expect("it was just loaded")), &mut vec![value], now);
        }
    }

    fn primary_for_loaded(&mut self, columns: &[LoadedColumn]) -> TableId {
        let components: ComponentList = columns.iter().map(|column| column.values.info()).collect();
        self.tables.primary_for(components.list().into_vec())
    }

    /// A migration or an edit may have left rows that belong apart, or with an earlier table.
    fn is_one_new_sibling(&self, earlier: &[TableId], columns: &[LoadedColumn]) -> bool {
        let shared = || columns.iter().map(|column| column.values.view()).filter(|values| values.info().is_shared());
        let has_these_values = |&sibling: &TableId| {
            let sibling = &self.tables[sibling];
            shared().all(|values| sibling.shared_value(values.info()).is_some_and(|value| values.all_share(value)))
        };
        columns.iter().all(|column| column.values.len() == 0)
            || (shared().all(|values| values.all_share(values)) && !earlier.iter().any(has_these_values))
    }

    /// With `now` the rows count as changed. Without, the table is empty and takes the saved change versions.
    fn append_loaded(
        &mut self,
        (target, count): (TableId, usize),
        ids: RowIds<'_>,
        mut columns: Vec<LoadedColumn>,
        now: Option<Version>,
    ) {
        columns.sort_by_key(|column| self.tables[target].find(column.values.info()));
        let (values, metas): (Vec<_>, Vec<_>) =
            columns.into_iter().map(|column| (column.values, column.chunk_meta)).unzip();
        let (mut values, first) = (values.into_iter().map(ColumnSource::Moved), self.tables[target].len());
        self.append_columns((target, count), ids, now, |_| values.next().expect("the table is for these"));
        for (column, meta) in self.tables[target].columns_to_restamp().iter_mut().zip(metas) {
            let is_off = |row: &usize| meta[row / CHUNK_ROWS].off >> (row % CHUNK_ROWS) & 1 == 1;
            match now {
                Some(_) => (0..count).filter(is_off).for_each(|row| column.carry_bit(first + row, false)),
                None => column.set_chunk_meta(&meta),
            }
        }
    }
}
