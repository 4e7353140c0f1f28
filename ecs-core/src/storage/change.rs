//! Structural changes. All rows are added by [`append_rows`], moved by [`move_rows`] and freed by [`free_rows`], which
//! also keep the ids, the occupancy of tables, the change versions and the enabled bits in step.
//!
//! A change to a whole table ends as doing its rows one by one, in order, would.
#![allow(unsafe_code)]

use std::ops::Range;
use std::{iter, mem, ptr};

use super::source::{ColumnSource, RowSource, read_bundle, write_bundles, write_columns, write_values};
use super::transition::{Transition, TransitionKind};
use super::{ChunkIndex, ColumnIndex, RawSlice, Storage, Table, Tables, Version};
use crate::component::{Bundle, ComponentInfo, ComponentSet, Despawned, PartsOf, Traits};
use crate::entity::{Allocator, Entity, Location, Row, TableId};
use crate::error::FirstPanic;
use crate::jobs::RunOptions;

/// The rows that a change is made to.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    Row(Location),
    Table(TableId),
}

impl Selection {
    #[inline(always)]
    pub(crate) fn table(self) -> TableId {
        let (Self::Row(Location { table, .. }) | Self::Table(table)) = self;
        table
    }

    /// Panics if the location is out of date.
    #[inline(always)]
    pub(crate) fn entities(self, tables: &Tables) -> &[Entity] {
        match self {
            Self::Row(at) => std::slice::from_ref(&tables[at.table].entities[at.row.get()]),
            Self::Table(table) => &tables[table].entities,
        }
    }

    #[inline(always)]
    fn rows(self, tables: &Tables) -> Range<usize> {
        let first = if let Self::Row(at) = self { at.row.get() } else { 0 };
        first..first + self.entities(tables).len()
    }
}

/// The ids that new rows get.
#[derive(Clone, Copy)]
pub(super) enum RowIds<'a> {
    /// One new id.
    New,
    /// New ids, in the widest loop that the options allow.
    Batch(&'a RunOptions),
    /// Ids whose slots a load has retired so far.
    #[cfg(feature = "serde")]
    Adopted(&'a [Entity]),
    /// Ids that a restored allocator already has in these rows.
    Restored(&'a [Entity]),
}

/// Makes room for `room` rows, lets `write` fill some or all, and makes entities of those. With `now` they count as
/// changed. Returns the first.
///
/// # Safety
/// `write` fills as many spare rows as it returns, in every column, and as many as there are `ids`.
#[inline(always)]
unsafe fn append_rows(
    (tables, entities): (&mut Tables, &mut Allocator),
    (target, room): (TableId, usize),
    ids: RowIds<'_>,
    now: Option<Version>,
    write: impl FnOnce(&Tables, &Table) -> usize,
) -> usize {
    tables[target].reserve(room);
    let count = write(tables, &tables[target]);
    let table = &mut tables[target];
    let first = table.len();
    debug_assert!(count <= table.spare_rows());
    if let Some(now) = now {
        table.stamp_arrivals(first, count, now);
    }
    match ids {
        RowIds::New => table.entities.push(entities.allocate(Location { table: target, row: Row::new(first) })),
        RowIds::Batch(options) => options.widened(
            #[inline(always)]
            || entities.allocate_rows(target, &mut table.entities, count),
        ),
        #[cfg(feature = "serde")]
        RowIds::Adopted(ids) => {
            (first..)
                .zip(ids)
                .for_each(|(row, &id)| entities.adopt(id, Location { table: target, row: Row::new(row) }));
            table.entities.extend_from_slice(ids);
        }
        RowIds::Restored(ids) => table.entities.extend_from_slice(ids),
    }
    debug_assert_eq!(table.len(), first + count);
    if first == 0 {
        tables.note_occupancy(target);
    }
    first
}

/// Moves rows to the end of `target`, and returns the first of them there. Values that have no column there and need
/// dropping are left just past the source's new end.
///
/// # Safety
/// The rows exist, and `moves` maps their table's columns to those of the same type in `target`. The caller fills the
/// target's other columns before anyone looks at them.
#[inline(always)]
unsafe fn move_rows(
    (tables, entities): (&mut Tables, &mut Allocator),
    rows: Selection,
    (target, moves): (TableId, &[ColumnIndex]),
    now: Version,
) -> usize {
    debug_assert!(tables[rows.table()].components().eq(
        moves.iter().zip(tables[rows.table()].components()).map(|(&to, info)| if to == ColumnIndex::NONE {
            info
        } else {
            tables[target].column(to).info()
        })
    ));
    // SAFETY: as the caller promises.
    unsafe {
        match rows {
            Selection::Row(from) => move_row(tables, entities, from, target, moves, now),
            Selection::Table(source) => move_table(tables, entities, source, target, moves, now),
        }
    }
}

/// Drops rows, cleanup components or not, and frees their ids. A restore gives no allocator, for it has replaced that.
#[inline(always)]
pub(super) fn free_rows(tables: &mut Tables, mut entities: Option<&mut Allocator>, rows: Selection) {
    let (freed, mut panic) = (rows.entities(tables), FirstPanic::default());
    if let Some(entities) = &mut entities {
        freed.iter().for_each(|&entity| entities.free(entity));
    }
    let table = &mut tables[rows.table()];
    if let Selection::Row(at) = rows {
        let (last, needs_drop) = (table.len() - 1, table.has(Traits::NEEDS_DROP));
        for column in &mut table.columns {
            // SAFETY: the row exists, as `entities` has checked.
            unsafe { column.memory.fill_hole(at.row.get(), last, needs_drop) };
        }
        close_row(tables, entities.expect("a restore frees whole tables"), at);
        if needs_drop {
            // SAFETY: `fill_hole` kept the row's values just past the end.
            unsafe { tables[at.table].drop_leftovers(1, |_| true, &mut panic) };
            panic.resume();
        }
    } else {
        table.clear(&mut panic);
        tables.note_occupancy(rows.table());
        panic.resume();
    }
}

/// [`move_rows`] for one row, with the same contract.
unsafe fn move_row(
    tables: &mut Tables,
    entities: &mut Allocator,
    from: Location,
    target: TableId,
    moves: &[ColumnIndex],
    now: Version,
) -> usize {
    let [source, destination] = tables.pair_mut(from.table, target);
    destination.reserve(1);
    let (row, last, new_row) = (from.row.get(), source.len() - 1, destination.len());
    if source.has(Traits::ENABLEABLE) {
        carry_bits(source, row, destination, new_row, moves);
    }
    let targets = &mut *destination.columns;
    for (column, to) in source.columns.iter_mut().zip(moves) {
        // SAFETY: the rows exist or are reserved, and the two columns hold one type.
        unsafe {
            match targets.get_mut(to.get()) {
                Some(to) => column.memory.move_out(row, last, &mut to.memory, new_row),
                None => column.memory.fill_hole(row, last, column.info().vtable.drop.is_some()),
            }
        }
    }
    let entity = source.entities[row];
    destination.entities.push(entity);
    destination.stamp_arrivals(new_row, 1, now);
    entities.relocate(entity, Location { table: target, row: Row::new(new_row) });
    if new_row == 0 {
        tables.note_occupancy(target);
    }
    close_row(tables, entities, from);
    new_row
}

/// [`move_rows`] for a whole table, with the same contract. An empty target takes over the allocations, so that nothing
/// is copied.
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
                let bytes = count * column.info().layout.size();
                // SAFETY: the two columns hold one type, and the target has room.
                unsafe { ptr::copy_nonoverlapping(column.value(0), place.value(first), bytes) };
                if column.info().is_enableable() {
                    (0..count).for_each(|row| place.carry_bit(first + row, column.is_on(row)));
                }
            }
            None => {}
        }
        column.enable_all();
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
        entities.relocate(entity, Location { table: target, row: Row::new(row) });
    }
    to.stamp_arrivals(first, count, now);
    tables.note_occupancy(source);
    tables.note_occupancy(target);
    first
}

#[inline(never)]
fn carry_bits(source: &Table, row: usize, destination: &mut Table, new_row: usize, moves: &[ColumnIndex]) {
    for (column, to) in source.columns.iter().zip(moves) {
        if let Some(to) = destination.columns.get_mut(to.get()) {
            to.carry_bit(new_row, column.is_on(row));
        }
    }
}

/// Takes a row off its table, once each column has moved its last value into the hole. That value's versions and
/// enabled bits follow it here.
#[inline(always)]
fn close_row(tables: &mut Tables, entities: &mut Allocator, at: Location) {
    let table = &mut tables[at.table];
    let (hole, last) = (at.row.get(), table.len() - 1);
    if ChunkIndex::of(hole) != ChunkIndex::of(last) {
        table.columns.iter_mut().for_each(|column| column.carry_version(ChunkIndex::of(last), ChunkIndex::of(hole)));
    }
    if table.has(Traits::ENABLEABLE) {
        std::hint::cold_path();
        let enableable = table.columns.iter_mut().filter(|column| column.info().is_enableable());
        enableable.for_each(|column| column.fill_bit_hole(hole, last));
    }
    let rows = &mut table.entities;
    rows.swap_remove(at.row.get());
    match rows.get(at.row.get()) {
        Some(&moved) => entities.relocate(moved, at),
        None if rows.is_empty() => tables.note_occupancy(at.table),
        None => {}
    }
}

impl Storage {
    #[inline(always)]
    pub(crate) fn spawn(&mut self, values: impl RowSource, now: Version) -> Entity {
        let (Self { tables, entities, transitions, .. }, set) = (&mut *self, values.set());
        assert!(values.rows() == 1);
        let &Transition { target, ref parts, .. } =
            transitions.get(tables, TableId::NONE, TransitionKind::Insert, &set);
        // SAFETY: the transition is that of these values, and a spawn replaces nothing.
        let row = unsafe {
            append_rows(
                (tables, entities),
                (target, 1),
                RowIds::New,
                Some(now),
                #[inline(always)]
                |_, table| {
                    write_values((table, table.len()), parts, values, None);
                    1
                },
            )
        };
        let entity = tables[target].entities[row];
        if set.has(Traits::SHARED) {
            self.place_shared(target, now);
        }
        entity
    }

    /// Spawns bundles that have no shared component, and returns their ids. If the iterator panics, those before stay.
    #[inline]
    pub(crate) fn spawn_batch<B: Bundle>(
        &mut self,
        mut bundles: impl Iterator<Item = B>,
        expected: usize,
        options: &RunOptions,
        now: Version,
    ) -> &[Entity] {
        assert!(!B::PART_TRAITS.has(Traits::SHARED));
        let Some(next) = bundles.next() else { return &[] };
        let Self { tables, entities, transitions, .. } = self;
        let &Transition { target, ref parts, .. } =
            transitions.get(tables, TableId::NONE, TransitionKind::Insert, &PartsOf::<B>::SET);
        let (first, mut rest, mut panic) = (tables[target].len(), Some((next, bundles)), FirstPanic::default());
        tables[target].reserve(expected);
        while let Some((next, bundles)) = rest.take() {
            let fill_spare_rows = |_: &Tables, table: &Table| {
                let starts: Vec<_> = parts.iter().map(|part| table.column(part.column).value(table.len())).collect();
                let (starts, room, mut count) = (starts.as_slice(), table.spare_rows(), 0);
                panic.run(|| {
                    let written = &mut count;
                    // SAFETY: there is a start for each of the bundle's parts, and the table has `room` spare rows.
                    unsafe { write_bundles(iter::once(next), starts, written) };
                    let mut bundles = options.widened(
                        #[inline(always)]
                        move || {
                            let mut bundles = bundles;
                            // SAFETY: as above.
                            unsafe { write_bundles(bundles.by_ref().take(room - 1), starts, written) };
                            bundles
                        },
                    );
                    rest = (count == room).then(|| bundles.next()).flatten().map(|next| (next, bundles));
                });
                count
            };
            // SAFETY: `write_bundles` counts the rows that it has filled.
            unsafe { append_rows((tables, entities), (target, 1), RowIds::Batch(options), Some(now), fill_spare_rows) };
        }
        panic.resume();
        &tables[target].entities[first..]
    }

    /// Adds `count` rows, given column by column in the table's order, and returns the first.
    pub(super) fn append_columns<'a>(
        &mut self,
        (target, count): (TableId, usize),
        ids: RowIds<'_>,
        now: Option<Version>,
        source: impl FnMut(usize) -> ColumnSource<'a>,
    ) -> usize {
        match ids {
            RowIds::New => assert!(count == 1),
            RowIds::Batch(_) => {}
            #[cfg(feature = "serde")]
            RowIds::Adopted(ids) => assert!(count == ids.len()),
            RowIds::Restored(ids) => assert!(count == ids.len()),
        }
        // SAFETY: `write_columns` fills the rows or panics, and the storage is borrowed mutably.
        unsafe {
            append_rows((&mut self.tables, &mut self.entities), (target, count), ids, now, |_, table| {
                write_columns(table, count, source);
                count
            })
        }
    }

    /// Adds a clone of a row, with its enabled bits. `columns` has the row's column for each one of `target`.
    pub(super) fn append_clone(
        &mut self,
        from: Location,
        target: TableId,
        columns: &[ColumnIndex],
        now: Version,
    ) -> Entity {
        let row = Selection::Row(from).rows(&self.tables).start;
        // SAFETY: the row exists and is no spare one. `write_columns` checks the types, and fills the new row or panics.
        let new_row = unsafe {
            append_rows((&mut self.tables, &mut self.entities), (target, 1), RowIds::New, Some(now), |tables, table| {
                let source = &tables[from.table];
                let column = |index: usize| source.column(columns[index]);
                let value = |index| RawSlice::new(column(index).info(), column(index).value(row), 1);
                write_columns(table, 1, |index| ColumnSource::Cloned(value(index)));
                if table.has(Traits::ENABLEABLE) {
                    (0..)
                        .zip(&table.columns)
                        .for_each(|(index, to)| to.carry_bit(table.len(), column(index).is_on(row)));
                }
                1
            })
        };
        self.tables[target].entities[new_row]
    }

    /// Adds or replaces components, with one row of `values` for each of `rows`.
    #[inline(always)]
    pub(crate) fn insert(&mut self, rows: Selection, values: impl RowSource, now: Version) {
        let Self { tables, entities, transitions, .. } = self;
        let (Range { start: mut first, end }, mut panic) = (rows.rows(tables), FirstPanic::default());
        assert!(end - first == values.rows());
        let &Transition { target, ref moves, ref parts, .. } =
            transitions.get(tables, rows.table(), TransitionKind::Insert, &values.set());
        // SAFETY: the transition leaves the rows' table and is that of these values, which fill the columns that it adds.
        unsafe {
            if target != rows.table() {
                first = move_rows((tables, entities), rows, (target, moves), now);
            }
            write_values((&tables[target], first), parts, values, Some((now, &mut panic)));
        }
        if tables[target].has(Traits::SHARED) {
            self.place_shared(target, now);
        }
        panic.resume();
    }

    /// Removes `B` and returns it. If a part is missing, nothing changes.
    #[inline(always)]
    pub(crate) fn take<B: Bundle>(&mut self, from: Location, now: Version) -> Option<B> {
        let Self { tables, entities, transitions, .. } = self;
        let row = Selection::Row(from).rows(tables).start;
        let &Transition { target, ref moves, ref parts, .. } =
            transitions.get_whole_removal(tables, from.table, &PartsOf::<B>::SET)?;
        // SAFETY: the transition removes `B` from the row's table, and adds no column.
        let bundle = unsafe {
            let bundle = mem::ManuallyDrop::new(read_bundle::<B>((&tables[from.table], row), parts));
            if target != from.table {
                move_rows((tables, entities), Selection::Row(from), (target, moves), now);
            }
            mem::ManuallyDrop::into_inner(bundle)
        };
        self.tidy(target, now);
        Some(bundle)
    }

    /// Drops those of the components that the rows have.
    #[inline(always)]
    pub(crate) fn remove(&mut self, rows: Selection, set: &impl ComponentSet, now: Version) {
        self.shed(rows, TransitionKind::Remove, set, now);
    }

    /// Frees the entities, or leaves their cleanup components if they have any.
    #[inline(always)]
    pub(crate) fn despawn(&mut self, rows: Selection, now: Version) {
        if self.tables[rows.table()].has(Traits::CLEANUP) {
            self.strip(rows, now);
        } else {
            free_rows(&mut self.tables, Some(&mut self.entities), rows);
        }
    }

    #[cold]
    fn strip(&mut self, rows: Selection, now: Version) {
        let table = &self.tables[rows.table()];
        if !table.has(Traits::DESPAWNED) {
            table
                .columns
                .iter()
                .for_each(|column| rows.rows(&self.tables).for_each(|row| column.toggle(row, true, now)));
            self.shed(rows, TransitionKind::Strip, &PartsOf::<()>::SET, now);
        }
    }

    /// Follows a transition that leaves columns behind, and drops their values.
    #[inline(always)]
    fn shed(&mut self, rows: Selection, kind: TransitionKind, set: &impl ComponentSet, now: Version) {
        let Self { tables, entities, transitions, .. } = self;
        let (count, mut panic) = (rows.entities(tables).len(), FirstPanic::default());
        let &Transition { target, ref moves, .. } = transitions.get(tables, rows.table(), kind, set);
        if target == rows.table() {
            return;
        }
        // SAFETY: the transition leaves the rows' table. The only column that it can add is `Despawned`, which has no
        // bytes. What it leaves behind lies just past the source's end.
        unsafe {
            move_rows((tables, entities), rows, (target, moves), now);
            if tables[rows.table()].has(Traits::NEEDS_DROP) {
                tables[rows.table()].drop_leftovers(count, |column| moves[column] == ColumnIndex::NONE, &mut panic);
            }
        }
        self.tidy(target, now);
        panic.resume();
    }

    /// Frees what is left of despawned entities that have no cleanup component, or sorts rows by their shared values.
    #[inline]
    pub(crate) fn tidy(&mut self, table: TableId, now: Version) {
        if self.tables[table].has(Traits::CLEANUP.with(Traits::SHARED)) {
            self.tidy_slowly(table, now);
        }
    }

    #[cold]
    fn tidy_slowly(&mut self, table: TableId, now: Version) {
        if *self.tables[table].types == [ComponentInfo::of::<Despawned>().id] {
            free_rows(&mut self.tables, Some(&mut self.entities), Selection::Table(table));
        } else if self.tables[table].has(Traits::SHARED) {
            self.place_shared(table, now);
        }
    }

    /// Empties a primary table into its siblings, by the rows' shared values.
    #[cold]
    fn place_shared(&mut self, table: TableId, now: Version) {
        let Self { tables, entities, .. } = self;
        if tables[table].primary == table {
            let moves: Vec<_> = (0..tables[table].columns.len()).map(ColumnIndex::new).collect();
            while tables[table].len() > 0 {
                let (first, sibling) = (Location { table, row: Row::new(0) }, tables.sibling_for_first_row(table));
                // SAFETY: the row exists, and siblings have the same columns in the same order.
                unsafe { move_rows((tables, entities), Selection::Row(first), (sibling, &moves), now) };
            }
        }
    }
}
