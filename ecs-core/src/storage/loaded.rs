//! Structural changes whose components are known only at run time, as those from a save are.

use super::edges::{Change, Edge};
use super::rows::move_row;
use super::{CHUNK_ROWS, ChunkMeta, ColumnIndex, Storage, Values, Version};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Allocator, Entity, Location, Row, TableId};
use crate::error::FirstPanic;

/// One component of some entities.
pub(crate) struct LoadedColumn {
    pub(crate) values: Values,
    /// One for each chunk.
    pub(crate) marks: Vec<ChunkMeta>,
}

/// Panics if one is repeated.
fn distinct(components: impl Iterator<Item = &'static ComponentInfo>) -> Vec<&'static ComponentInfo> {
    let list: Vec<_> = components.collect();
    assert!(list.iter().enumerate().all(|(index, info)| !list[..index].contains(info)));
    list
}

impl Storage {
    /// A storage whose slots are all retired, except those that will give the ids in `free`.
    pub(crate) fn for_loading(slots: usize, free: &[Entity]) -> Self {
        Self { entities: Allocator::retired_but(slots, free), ..Self::new() }
    }

    /// Adds the next table of a saved world, whose ids have retired slots so far.
    pub(crate) fn adopt_loaded(&mut self, ids: &[Entity], columns: Vec<LoadedColumn>, now: Version) {
        let known = self.tables.as_slice().len();
        let mut target = self.tables.primary_for(distinct(columns.iter().map(|column| column.values.info())));
        let is_primary_itself = target.get() >= known && ids.is_empty();
        if self.tables[target].has(Traits::SHARED) && !is_primary_itself && self.is_one_new_sibling(target, &columns) {
            target = self.tables.add_sibling(target);
        }
        let first = self.tables[target].len();
        self.tables[target].reserve(ids.len());
        for (row, &id) in (first..).zip(ids) {
            self.entities.adopt(id, Location { table: target, row: Row::new(row) });
        }
        self.write_rows(target, ids.len(), columns, if first == 0 { None } else { Some(now) });
        self.tables[target].entities.extend(ids);
        self.tables.note_occupancy(target);
        self.tidy_loaded(target, now);
    }

    /// Spawns `count` entities, which take the `upcoming_ids`. `tidy_loaded` must follow for the table that it gives.
    pub(crate) fn spawn_loaded(&mut self, count: usize, columns: Vec<LoadedColumn>, now: Version) -> TableId {
        let target = self.tables.primary_for(distinct(columns.iter().map(|column| column.values.info())));
        self.write_rows(target, count, columns, Some(now));
        self.entities.allocate_rows(target, &mut self.tables[target].entities, count);
        self.tables.note_occupancy(target);
        target
    }

    /// Sorts new rows by their shared values, and frees remains whose cleanup components were not loaded.
    pub(crate) fn tidy_loaded(&mut self, table: TableId, now: Version) {
        self.after_removal(table, now);
    }

    /// A migration or an edit may have left rows that belong apart, or with an earlier table.
    fn is_one_new_sibling(&self, primary: TableId, columns: &[LoadedColumn]) -> bool {
        let shared = || columns.iter().map(|column| column.values.view()).filter(|values| values.info().is_shared());
        let has_these_values = |&sibling: &TableId| {
            let sibling = &self.tables[sibling];
            let column = |info| sibling.column(sibling.find(info).expect("siblings have the same columns"));
            // SAFETY: the first row exists, and shared values are never written in place.
            sibling.len() > 0 && shared().all(|values| unsafe { values.all_share(column(values.info()).value(0)) })
        };
        columns.iter().all(|column| column.values.len() == 0)
            || (shared().all(|values| values.agree()) && !self.tables.siblings(primary).iter().any(has_these_values))
    }

    /// Fills `count` rows past the table's end, for the caller to give ids to. With `now` they count as changed;
    /// without, the table is empty and takes the columns' marks.
    fn write_rows(&mut self, table: TableId, count: usize, columns: Vec<LoadedColumn>, now: Option<Version>) {
        let table = &mut self.tables[table];
        assert!(columns.len() == table.columns.len() && columns.iter().all(|column| column.values.len() == count));
        let first = table.len();
        table.reserve(count);
        for LoadedColumn { mut values, marks } in columns {
            let index = table.find(values.info()).expect("the table is for these components");
            let column = &mut table.columns[index.get()];
            // SAFETY: the column is for this type, and has room.
            unsafe { values.move_to(column.value(first)) };
            if now.is_none() {
                column.set_marks(&marks);
                continue;
            }
            let off = (0..count).filter(|row| {
                marks.get(row / CHUNK_ROWS).is_some_and(|marks| marks.off >> (row % CHUNK_ROWS) & 1 == 1)
            });
            off.for_each(|row| column.carry_bit(first + row, false));
        }
        now.into_iter().for_each(|now| table.stamp_arrivals(first..first + count, now));
    }

    /// Like `spawn`, with one value of each component.
    pub(crate) fn spawn_values(&mut self, values: Vec<Values>, now: Version) -> Entity {
        let columns = values.into_iter().map(|values| LoadedColumn { values, marks: Vec::new() }).collect();
        let table = self.spawn_loaded(1, columns, now);
        let entity = *self.tables[table].entities.last().expect("it was just spawned");
        self.tidy_loaded(table, now);
        entity
    }

    /// Like `insert`, with one value of each component.
    pub(crate) fn insert_values(&mut self, from: Location, mut values: Vec<Values>, now: Version) {
        assert!(from.row.get() < self.tables[from.table].len() && values.iter().all(|value| value.len() == 1));
        let edge = Edge::new(&mut self.tables, from.table, Change::Insert, &distinct(values.iter().map(Values::info)));
        let mut at = from;
        if edge.target != from.table {
            // SAFETY: the edge leaves `from`, and the columns that it adds are written just below.
            at = unsafe { move_row(&mut self.tables, &mut self.entities, from, edge.target, &edge.moves, now) };
        }
        for (value, part) in values.iter_mut().zip(&edge.parts) {
            let (column, row) = (self.tables[at.table].column(part.column), at.row.get());
            // SAFETY: the column is for this type, and its row holds a value exactly if the part existed.
            unsafe { if part.existed { value.swap(0, column, row) } else { value.move_to(column.value(row)) } }
            column.stamp_row(row, now);
            column.toggle(row, true, now);
        }
        if self.tables[at.table].has(Traits::SHARED) {
            self.place_shared(at.table, now);
        }
    }

    /// Like `discard`.
    pub(crate) fn discard_components(&mut self, from: Location, components: &[&'static ComponentInfo], now: Version) {
        let last = self.tables[from.table].len() - 1;
        assert!(from.row.get() <= last);
        let Edge { target, moves, .. } = Edge::new(&mut self.tables, from.table, Change::Remove, components);
        if target != from.table {
            let mut panic = FirstPanic::default();
            // SAFETY: the edge leaves `from` and adds no column. What it leaves behind lies just past the source's end.
            unsafe {
                move_row(&mut self.tables, &mut self.entities, from, target, &moves, now);
                self.tables[from.table].drop_leftovers(
                    last..last + 1,
                    |column| moves[column] == ColumnIndex::NONE,
                    &mut panic,
                );
            }
            self.after_removal(target, now);
            panic.resume();
        }
    }
}
