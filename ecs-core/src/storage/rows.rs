//! All rows are added by [`append_rows`], moved by [`move_rows`] and freed by [`free_rows`], which also keep the ids, the
//! occupancy of tables, the change versions, the enabled bits and the masks of sparse components in step. Only a restore
//! goes another way, by [`overwrite_rows`].
#![allow(unsafe_code)]

use std::mem;
use std::ops::Range;
use std::sync::Mutex;

use super::{
    CHUNK_ROWS, ChunkIndex, Column, ColumnIndex, Presence, RawSlice, RawVec, Table, Tables, Version, WriteLog,
};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Allocator, Entity, Location, Row, TableId, WhichIds};
use crate::error::FirstPanic;
use crate::jobs::{RowCost, RunOptions, Workers};
use crate::util::inlined;
use crate::util::lock::unshared;

/// The rows that a change is made to.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    Row(Location),
    Table(TableId),
}

impl Selection {
    /// For a call that is seldom made. This form goes in registers, so the usual path stores nothing for it.
    #[inline(always)]
    pub(crate) fn packed(self) -> Location {
        if let Self::Row(at) = self { at } else { Location { table: self.table(), row: Row::NONE } }
    }

    #[inline(always)]
    pub(crate) fn unpack(at: Location) -> Self {
        if at.row == Row::NONE { Self::Table(at.table) } else { Self::Row(at) }
    }

    #[inline(always)]
    pub(crate) fn table(self) -> TableId {
        let (Self::Row(Location { table, .. }) | Self::Table(table)) = self;
        table
    }

    /// The entities in `table`, which is the selection's own. Panics if the location is out of date.
    #[inline(always)]
    pub(crate) fn entities(self, table: &Table) -> &[Entity] {
        if let Self::Row(at) = self { std::slice::from_ref(&table.entities[at.row.get()]) } else { &table.entities }
    }

    #[inline(always)]
    pub(super) fn rows(self, tables: &Tables) -> Range<usize> {
        let first = if let Self::Row(at) = self { at.row.get() } else { 0 };
        first..first + self.entities(&tables[self.table()]).len()
    }
}

/// The ids that new rows get.
#[derive(Clone, Copy)]
pub(super) enum RowIds<'a> {
    /// One new id.
    New,
    /// New ids, in the widest loop that the options allow.
    Batch(&'a RunOptions),
    /// Ids that the allocator of a load already has in these rows.
    #[cfg_attr(not(feature = "serde"), expect(dead_code, reason = "only loads give ids"))]
    Given(&'a [Entity]),
}

/// Makes room for `room` rows, lets `write` fill some or all, and makes entities of those. With `now` it stamps
/// them, else `write` or a load does. Returns the id for `RowIds::New`.
///
/// # Safety
/// `write` fills as many spare rows as it returns, in every column, and as many as there are `ids`.
#[inline(always)]
pub(super) unsafe fn append_rows(
    (tables, entities): (&mut Tables, &mut Allocator),
    (target, room): (TableId, usize),
    ids: RowIds<'_>,
    now: Option<Version>,
    mut write: impl FnMut(&Tables, &Table) -> usize,
) -> Option<Entity> {
    tables[target].reserve(room);
    let count = write(tables, &tables[target]);
    let table = &mut tables[target];
    let first = table.len();
    debug_assert!(count <= table.spare_rows());
    if let Some(now) = now {
        table.stamp_arrivals(first, count, now);
    }
    let (at, mut new) = (Location { table: target, row: Row::new(first) }, None);
    match ids {
        RowIds::New => table.entities.push(*new.insert(entities.allocate(at))),
        RowIds::Batch(options) => {
            options.widened(inlined!(|| entities.allocate_rows(target, &mut table.entities, count)))
        }
        RowIds::Given(ids) => table.entities.extend_from_slice(ids),
    }
    debug_assert_eq!(table.len(), first + count);
    if first == 0 {
        tables.note_occupancy(target);
    }
    new
}

/// The table that rows go to, and how the columns of the two tables line up.
pub(super) type Route<'a> = (TableId, &'a [ColumnIndex]);

/// Moves rows to the end of `target`, and returns the first of them there. Values that have no column there and need
/// dropping are left just past the source's new end.
///
/// # Safety
/// The rows exist, and `moves` maps their table's columns to those of the same type in `target`. The caller fills the
/// target's other columns before anyone looks at them.
#[inline(always)]
pub(super) unsafe fn move_rows(
    tables: &mut Tables,
    ids: &mut Allocator,
    rows: Selection,
    route: Route<'_>,
    now: Version,
) -> usize {
    let fits = |(info, &to): (_, &ColumnIndex)| to == ColumnIndex::NONE || tables[route.0].column(to).info() == info;
    debug_assert!(tables[rows.table()].components().zip(route.1).all(fits));
    // SAFETY: as the caller promises.
    unsafe {
        match rows {
            Selection::Row(from) => move_row(tables, ids, from, route, now),
            Selection::Table(source) => move_table(tables, ids, source, route, now),
        }
    }
}

/// Drops rows, cleanup components or not, and frees their ids. Their sparse values are the caller's business.
#[inline(always)]
pub(super) fn free_rows(tables: &mut Tables, entities: &mut Allocator, rows: Selection) {
    let (table, log) = tables.with_log_mut(rows.table());
    rows.entities(table).iter().for_each(|&entity| entities.free(entity));
    if let Selection::Row(at) = rows {
        let (last, needs_drop) = (table.len() - 1, table.has(Traits::NEEDS_DROP));
        if table.has_extras() {
            std::hint::cold_path();
            fill_hole_in_extras((table, log), at);
        }
        for column in &mut table.columns {
            // SAFETY: the row exists, as `entities` has checked.
            unsafe { column.memory.fill_hole(at.row.get(), last, needs_drop) };
            column.carry_version(last, at.row.get());
        }
        close_row(tables, entities, at);
        if needs_drop {
            let mut panic = FirstPanic::default();
            // SAFETY: `fill_hole` kept the row's values just past the end.
            unsafe { tables[at.table].drop_leftovers(1, |_| true, &mut panic) };
            panic.resume();
        }
    } else {
        let mut panic = FirstPanic::default();
        table.clear(&mut panic);
        tables.note_occupancy(rows.table());
        panic.resume();
    }
}

/// [`move_rows`] for one row, with the same contract.
unsafe fn move_row(tables: &mut Tables, ids: &mut Allocator, from: Location, route: Route<'_>, now: Version) -> usize {
    let (target, moves) = route;
    let ([source, destination], log) = tables.pair_mut(from.table, target);
    destination.reserve(1);
    let (row, last, new_row) = (from.row.get(), source.len() - 1, destination.len());
    if source.has_extras() {
        carry_bits((source, row), (destination, new_row), moves, now);
        fill_hole_in_extras((source, log), from);
    }
    let targets = &mut *destination.columns;
    for (column, to) in source.columns.iter_mut().zip(moves) {
        // SAFETY: the rows exist or are reserved, and the two columns hold one type.
        unsafe {
            match targets.get_mut(to.get()) {
                Some(to) => column.memory.move_out(row, last, &mut to.memory, new_row),
                None => column.memory.fill_hole(row, last, true),
            }
        }
    }
    if row / CHUNK_ROWS < last / CHUNK_ROWS {
        source.columns.iter_mut().for_each(|column| column.carry_version(last, row));
    }
    let entity = source.entities[row];
    destination.entities.push(entity);
    destination.stamp_arrivals(new_row, 1, now);
    ids.relocate(entity, Location { table: target, row: Row::new(new_row) });
    if new_row == 0 {
        tables.note_occupancy(target);
    }
    close_row(tables, ids, from);
    new_row
}

/// [`move_rows`] for a whole table, with the same contract. An empty target takes over the allocations, so that nothing
/// is copied.
unsafe fn move_table(
    tables: &mut Tables,
    ids: &mut Allocator,
    source: TableId,
    route: Route<'_>,
    now: Version,
) -> usize {
    let (target, moves) = route;
    let ([from, to], _) = tables.pair_mut(source, target);
    let (first, count) = (to.len(), from.len());
    to.reserve(count);
    from.stop_logging();
    if first == 0 {
        to.stop_logging();
    }
    for (column, place) in from.columns.iter_mut().zip(moves) {
        match to.columns.get_mut(place.get()) {
            Some(place) if first == 0 => mem::swap(column, place),
            Some(place) => {
                // SAFETY: the two columns hold one type, and the target has room.
                unsafe { column.memory.copy_values(0, (&place.memory, first), count) };
                if column.info().is_enableable() {
                    (0..count).for_each(|row| place.carry_bit(first + row, column.is_on(row)));
                }
            }
            None => {}
        }
        column.enable_all();
    }
    for presence in from.presences_mut() {
        presence.rows().for_each(|row| carry_presence(presence, to, first + row, now));
        presence.clear();
    }
    if first == 0 {
        // The source is emptied, so the occupancy epoch tells queries that the columns have moved.
        mem::swap(&mut from.entities, &mut to.entities);
        from.recount_capacity();
        to.recount_capacity();
    } else {
        to.entities.append(&mut from.entities);
    }
    for (row, &entity) in to.entities.iter().enumerate().skip(first) {
        ids.relocate(entity, Location { table: target, row: Row::new(row) });
    }
    to.stamp_arrivals(first, count, now);
    tables.note_occupancy(source);
    tables.note_occupancy(target);
    first
}

#[inline(never)]
fn carry_bits(
    (source, row): (&Table, usize),
    (destination, new_row): (&mut Table, usize),
    moves: &[ColumnIndex],
    now: Version,
) {
    if source.has(Traits::ENABLEABLE) {
        for (column, to) in source.columns.iter().zip(moves) {
            if let Some(to) = destination.columns.get_mut(to.get()) {
                to.carry_bit(new_row, column.is_on(row));
            }
        }
    }
    for presence in source.presences().iter().filter(|presence| presence.has(row)) {
        carry_presence(presence, destination, new_row, now);
    }
}

fn carry_presence(from: &Presence, destination: &mut Table, new_row: usize, now: Version) {
    if destination.presence(from.info()).is_none() {
        destination.add_presence(Presence::new(from.info(), from.traits, from.set));
    }
    destination.presence_mut(from.info()).expect("it was just added").insert(new_row, now);
}

/// Moves the enabled bits and sparse components of the table's last row to the one that is about to go, and logs both.
#[inline(never)]
fn fill_hole_in_extras((table, log): (&mut Table, &mut Mutex<WriteLog>), at: Location) {
    let (hole, last) = (at.row.get(), table.len() - 1);
    if table.is_logged() {
        table.columns.iter().for_each(|column| column.unlog([hole, last]));
        if !unshared(log).note_hole(at.table, [hole, last]) {
            table.stop_logging();
        }
    }
    if table.has(Traits::ENABLEABLE) {
        let enableable = table.columns.iter_mut().filter(|column| column.info().is_enableable());
        enableable.for_each(|column| column.fill_bit_hole(hole, last));
    }
    table.presences_mut().iter_mut().for_each(|presence| presence.fill_hole(hole, last));
}

/// Takes a row off its table, once each column has moved its last value and version into the hole.
#[inline(always)]
fn close_row(tables: &mut Tables, entities: &mut Allocator, at: Location) {
    let rows = &mut tables[at.table].entities;
    rows.swap_remove(at.row.get());
    match rows.get(at.row.get()) {
        Some(&moved) => entities.relocate(moved, at),
        None if rows.is_empty() => tables.note_occupancy(at.table),
        None => {}
    }
}

impl Table {
    /// Replaces the ids in some values of a column.
    #[inline(always)]
    pub(super) fn map_entities(
        &mut self,
        column: usize,
        rows: Range<usize>,
        which: WhichIds,
        map: &mut dyn FnMut(Entity) -> Entity,
    ) {
        assert!(rows.end <= self.len());
        let memory = &self.columns[column].memory;
        // SAFETY: the rows exist, and the table is borrowed mutably.
        unsafe { (memory.info.vtable.map_entities)(memory.value(0), memory.is_split, rows, which, map) }
    }

    /// Exchanges `values[index]` with the value in `row`, if the table has that component.
    pub(super) fn swap_value(&mut self, row: usize, values: &mut RawVec, index: usize) {
        if let Some(column) = self.find(values.info()).filter(|_| row < self.len()) {
            // SAFETY: the row holds a value of this type, and the table is borrowed mutably.
            unsafe { values.swap_with_row(index, &self.column(column).memory, row) };
        }
    }

    /// Drops `count` values past the table's end, in the columns that `chosen` picks.
    ///
    /// # Safety
    /// Those values exist, and nothing else owns them.
    pub(super) unsafe fn drop_leftovers(&self, count: usize, chosen: impl Fn(usize) -> bool, panic: &mut FirstPanic) {
        for (index, column) in self.columns.iter().enumerate() {
            if let Some(drop) = column.info().vtable.drop
                && chosen(index)
            {
                // SAFETY: `drop` is for this column's type, and the caller gives us the values.
                unsafe { drop(column.value(self.len()), count, panic) };
            }
        }
    }

    /// Drops every row. The ids and the sparse values are the caller's business.
    pub(super) fn clear(&mut self, panic: &mut FirstPanic) {
        let rows = self.len();
        self.stop_logging();
        self.entities.clear();
        self.columns_to_restamp().iter_mut().for_each(Column::enable_all);
        self.presences_mut().iter_mut().for_each(Presence::clear);
        // SAFETY: the rows existed, and the table no longer counts them.
        unsafe { self.drop_leftovers(rows, |_| true, panic) };
    }
}

/// What a restore changes in one table. Each list of chunks is in order.
pub(super) struct TablePatch<'a> {
    pub(super) table: TableId,
    pub(super) len: usize,
    pub(super) ids: Vec<(ChunkIndex, &'a [Entity])>,
    pub(super) columns: Vec<ColumnPatch<'a>>,
}

pub(super) enum ColumnPatch<'a> {
    /// The values to clone into some chunks. If they need dropping, there are none, and the table keeps its length.
    Chunks(Vec<(ChunkIndex, RawSlice<'a>)>),
    /// A value for each row.
    Whole(RawVec),
}

impl TablePatch<'_> {
    /// Whether it leaves each row of the table with one value in each column.
    fn fits(&self, table: &Table) -> bool {
        let covers = |chunks: &mut dyn Iterator<Item = (ChunkIndex, usize)>| {
            let (mut next, mut filled) = (0, table.len());
            for (chunk, len) in chunks {
                let rows = chunk.rows(self.len);
                if rows.start < next || rows.start > filled || rows.len() != len || len == 0 {
                    return false;
                }
                (next, filled) = (rows.end, filled.max(rows.end));
            }
            filled >= self.len
        };
        let fits = |(patch, info): (&ColumnPatch<'_>, &ComponentInfo)| match patch {
            ColumnPatch::Whole(values) => values.info() == info && values.len() == self.len,
            ColumnPatch::Chunks(chunks) if info.traits.has(Traits::NEEDS_DROP) => {
                chunks.is_empty() && self.len == table.len()
            }
            ColumnPatch::Chunks(chunks) => covers(&mut chunks.iter().map(|(chunk, values)| (*chunk, values.len()))),
        };
        covers(&mut self.ids.iter().map(|(chunk, ids)| (*chunk, ids.len())))
            && self.columns.len() == table.columns.len()
            && self.columns.iter().zip(table.components()).all(fits)
    }
}

/// Applies patches, in the order of their tables. Slots, versions, bits and sparse values are the caller's business.
pub(super) fn overwrite_rows(
    tables: &mut Tables,
    patches: Vec<TablePatch<'_>>,
    (workers, cost): (Workers<'_>, &mut RowCost),
    panic: &mut FirstPanic,
) {
    assert!(patches.is_sorted_by(|earlier, later| earlier.table < later.table));
    for patch in &patches {
        let table = &mut tables[patch.table];
        assert!(patch.fits(table));
        table.reserve(patch.len.saturating_sub(table.len()));
    }
    let mut clones = Vec::new();
    for patch in &patches {
        for (column, patch) in tables[patch.table].columns.iter().zip(&patch.columns) {
            if let ColumnPatch::Chunks(chunks) = patch {
                clones.extend(chunks.iter().map(|&(chunk, values)| (column, chunk, values)));
            }
        }
    }
    workers.split_measured(cost, clones.len(), clones.len(), &|share| {
        for &(column, chunk, values) in &clones[share] {
            // SAFETY: each chunk is listed once, and the tables are borrowed mutably. Its old values need no dropping, so
            // a panic leaves each row with an old or a new one.
            unsafe { values.clone_into(&column.memory, chunk.first_row()) };
        }
    });
    for TablePatch { table: id, len, ids, mut columns } in patches {
        let table = &mut tables[id];
        let mut entities = mem::take(&mut table.entities);
        // SAFETY: the table counts no row meanwhile, and nothing here unwinds. It has room, and the patch fits it.
        unsafe {
            table.drop_leftovers(entities.len(), |column| matches!(columns[column], ColumnPatch::Whole(_)), panic);
            for (column, patch) in table.columns.iter().zip(&mut columns) {
                if let ColumnPatch::Whole(values) = patch {
                    values.move_to_rows(&column.memory, 0);
                }
            }
        }
        entities.resize(len, Entity::DANGLING);
        ids.into_iter().for_each(|(chunk, ids)| entities[chunk.rows(len)].copy_from_slice(ids));
        table.entities = entities;
        tables.note_occupancy(id);
    }
}
