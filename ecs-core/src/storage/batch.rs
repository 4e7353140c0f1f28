//! Structural changes to many rows at once. Each ends as doing the rows one by one, in order, would.

use std::mem::{self, ManuallyDrop};
use std::ptr;

use super::edges::Change;
use super::{ColumnIndex, Storage, Tables, Version};
use crate::component::{Bundle, Traits, for_each_part, parts_of};
use crate::entity::{Allocator, Entity, Location, Row, TableId};
use crate::error::FirstPanic;
use crate::jobs::RunOptions;
use crate::util::prefetch::prefetch;

/// Stores that take turns between columns wait for each cache line in turn, unless it was asked for this far ahead.
const WRITE_AHEAD_BYTES: usize = 512;

/// Rows written past a table's end. They become entities when this is dropped, also if the iterator panics.
struct NewRows<'a> {
    tables: &'a mut Tables,
    entities: &'a mut Allocator,
    options: &'a RunOptions,
    table: TableId,
    count: usize,
    now: Version,
}

impl Drop for NewRows<'_> {
    fn drop(&mut self) {
        let table = &mut self.tables[self.table];
        let first = table.len();
        self.options.widened(
            #[inline(always)]
            || self.entities.allocate_rows(self.table, &mut table.entities, self.count),
        );
        table.stamp_arrivals(first..first + self.count, self.now);
        self.tables.note_occupancy(self.table);
    }
}

/// A count that can stay in a register, for it is stored only when this is dropped.
struct Tally<'a> {
    count: usize,
    total: &'a mut usize,
}

impl Drop for Tally<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.total = self.count;
    }
}

/// # Safety
/// There is a start for each part of `B`, in a column of its type that has room for `total` rows and all `bundles`.
#[inline(always)]
unsafe fn write_rows<B: Bundle>(bundles: impl Iterator<Item = B>, starts: &[*mut u8], total: &mut usize) {
    let mut rows = Tally { count: *total, total };
    // A `for` loop would pass each bundle through an `Option`, which keeps it out of registers.
    bundles.for_each(
        #[inline(always)]
        |bundle| {
            let (bundle, mut starts) = (ManuallyDrop::new(bundle), starts.iter());
            for_each_part::<B>(
                #[inline(always)]
                |info, offset| {
                    let (size, base) = (info.layout.size(), ptr::from_ref(&bundle).cast::<u8>());
                    // SAFETY: as the caller promises.
                    unsafe {
                        let place = starts.next().unwrap_unchecked().add(rows.count * size);
                        if size > 0 {
                            prefetch(place.wrapping_add(WRITE_AHEAD_BYTES));
                        }
                        ptr::copy_nonoverlapping(base.add(offset), place, size);
                    }
                },
            );
            rows.count += 1;
        },
    );
}

impl Storage {
    /// Spawns bundles that have no shared component, and returns their ids.
    #[inline]
    pub(crate) fn spawn_batch<B: Bundle>(
        &mut self,
        mut bundles: impl Iterator<Item = B>,
        expected: usize,
        options: &RunOptions,
        now: Version,
    ) -> &[Entity] {
        assert!(!B::PART_TRAITS.has(Traits::SHARED));
        let Some(mut next) = bundles.next() else { return &[] };
        let edge = self.edges.get::<B>(&mut self.tables, TableId::NONE, Change::Insert);
        let first = self.tables[edge.target].len();
        self.tables[edge.target].reserve(expected);
        loop {
            let table = &mut self.tables[edge.target];
            table.reserve(1);
            let (room, row) = (table.spare_rows(), table.len());
            let starts: Vec<*mut u8> = edge.parts.iter().map(|part| table.column(part.column).value(row)).collect();
            let Self { tables, entities, .. } = self;
            let mut new = NewRows { tables, entities, options, table: edge.target, count: 0, now };
            // SAFETY: the edge has a part for each of the bundle's, and the table has `room` spare rows.
            unsafe { write_rows(std::iter::once(next), &starts, &mut new.count) };
            let (starts, count) = (starts.as_slice(), &mut new.count);
            bundles = options.widened(
                #[inline(always)]
                move || {
                    let mut bundles = bundles;
                    // SAFETY: as above.
                    unsafe { write_rows(bundles.by_ref().take(room - 1), starts, count) };
                    bundles
                },
            );
            let is_full = new.count == room;
            drop(new);
            match is_full.then(|| bundles.next()).flatten() {
                Some(bundle) => next = bundle,
                None => break,
            }
        }
        &self.tables[edge.target].entities[first..]
    }

    pub(crate) fn reserve<B: Bundle>(&mut self, additional: usize) {
        let components = parts_of::<B>();
        if !B::PART_TRAITS.has(Traits::SHARED) {
            self.tables.reserve(components, additional);
        }
        self.entities.reserve(additional);
    }

    /// Inserts one of `bundles` on each entity of a table. Neither may have a shared component.
    pub(crate) fn insert_table<B: Bundle>(
        &mut self,
        source: TableId,
        mut bundles: Vec<B>,
        now: Version,
        panic: &mut FirstPanic,
    ) {
        assert_eq!(bundles.len(), self.tables[source].len());
        let edge = self.edges.get::<B>(&mut self.tables, source, Change::Insert);
        let mut first = 0;
        if edge.target != source {
            // SAFETY: the edge leaves `source`, and the columns that it adds are written just below.
            first = unsafe { move_table(&mut self.tables, &mut self.entities, source, edge.target, &edge.moves, now) };
        }
        let (table, count) = (&self.tables[edge.target], bundles.len());
        let (base, mut parts) = (bundles.as_mut_ptr().cast::<u8>(), edge.parts.iter());
        // SAFETY: the parts are moved out or dropped below, and the vector only frees its memory.
        unsafe { bundles.set_len(0) };
        for_each_part::<B>(
            #[inline(always)]
            |info, offset| {
                let part = parts.next().expect("the edge has a part for each of the bundle's");
                let (column, size) = (table.column(part.column), info.layout.size());
                let start = column.value(first);
                // SAFETY: the column is for this part, and its rows hold values exactly if it existed. A `Drop` cannot
                // unwind out of here or reach the storage, so nobody sees the rows that are not written.
                unsafe {
                    if let Some(drop) = info.drop.filter(|_| part.existed) {
                        drop(start, count, panic);
                    }
                    (0..count).for_each(|row| {
                        ptr::copy_nonoverlapping(base.add(row * size_of::<B>() + offset), start.add(row * size), size)
                    });
                }
                column.stamp_rows(first..first + count, now);
                if part.existed && info.is_enableable() {
                    (first..first + count).for_each(|row| column.toggle(row, true, now));
                }
            },
        );
    }

    /// Drops those parts of `B` that a table without shared components has, from all its entities.
    pub(crate) fn discard_table<B: Bundle>(&mut self, source: TableId, now: Version, panic: &mut FirstPanic) {
        let edge = self.edges.get::<B>(&mut self.tables, source, Change::Remove);
        let (target, rows) = (edge.target, 0..self.tables[source].len());
        if target != source {
            // SAFETY: the edge leaves `source` and adds no column. The values left behind stay where they were.
            unsafe {
                move_table(&mut self.tables, &mut self.entities, source, target, &edge.moves, now);
                self.tables[source].drop_leftovers(rows, |column| edge.moves[column] == ColumnIndex::NONE, panic);
            }
            self.after_removal(target, now);
        }
    }

    /// Frees every entity of a table, cleanup components or not.
    pub(crate) fn free_table(&mut self, table: TableId, panic: &mut FirstPanic) {
        self.tables[table].entities.iter().for_each(|&entity| self.entities.free(entity));
        self.tables[table].clear(panic);
        self.tables.note_occupancy(table);
    }
}

/// Moves all rows to the end of `target`, and returns the first of them there. Values that have no column there stay
/// where they were. An empty target takes over the allocations, so that nothing is copied.
///
/// # Safety
/// `moves` maps the source's columns to those of the same type in `target`. The caller fills the target's other
/// columns before anyone looks at them.
unsafe fn move_table(
    tables: &mut Tables,
    entities: &mut Allocator,
    source: TableId,
    target: TableId,
    moves: &[ColumnIndex],
    now: Version,
) -> usize {
    let [from, to] = tables.pair_mut(source, target);
    let (first, count) = (to.len(), from.len());
    to.reserve(count);
    for (column, place) in from.columns.iter_mut().zip(moves) {
        match to.columns.get_mut(place.get()) {
            Some(place) if first == 0 => mem::swap(column, place),
            Some(place) => {
                // SAFETY: the two columns hold one type, and the target has room.
                unsafe {
                    ptr::copy_nonoverlapping(column.value(0), place.value(first), count * column.info().layout.size())
                };
                if column.info().is_enableable() {
                    (0..count).for_each(|row| place.carry_bit(first + row, column.is_on(row)));
                }
            }
            None => {}
        }
        column.switch_all_on();
    }
    if first == 0 {
        // The source is emptied, so the turnover tells queries that the columns have moved.
        mem::swap(&mut from.entities, &mut to.entities);
        from.recount_capacity();
        to.recount_capacity();
    } else {
        to.entities.append(&mut from.entities);
    }
    for (row, &entity) in to.entities.iter().enumerate().skip(first) {
        entities.relocate(entity, Location { table: target, row: Row::new(row) });
    }
    to.stamp_arrivals(first..first + count, now);
    tables.note_occupancy(source);
    tables.note_occupancy(target);
    first
}
