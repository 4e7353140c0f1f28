//! Structural changes. All rows are added by [`append_rows`], moved by [`move_rows`] and freed by [`free_rows`], which
//! also keep the ids, the occupancy of tables, the change versions and the enabled bits in step.
//!
//! A change to a whole table ends as doing its rows one by one, in order, would.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{mem, ptr};

use super::source::{ColumnSource, RowSource, read_bundle, write_bundles, write_columns, write_values};
use super::transition::{Transition, TransitionKind};
use super::{CHUNK_ROWS, ColumnIndex, RawSlice, Storage, Table, Tables, Version};
use crate::component::{Bundle, ComponentInfo, ComponentSet, Despawned, PartsOf, Traits};
use crate::entity::{Allocator, Entity, Location, Row, TableId};
use crate::error::FirstPanic;
use crate::jobs::RunOptions;
use crate::util::inlined;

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

    /// The entities in `table`, which is the selection's own. Panics if the location is out of date.
    #[inline(always)]
    pub(crate) fn entities(self, table: &Table) -> &[Entity] {
        if let Self::Row(at) = self { std::slice::from_ref(&table.entities[at.row.get()]) } else { &table.entities }
    }

    #[inline(always)]
    fn rows(self, tables: &Tables) -> Range<usize> {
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
    /// Ids that the allocator of a load or a restore already has in these rows.
    Given(&'a [Entity]),
}

/// Makes room for `room` rows, lets `write` fill some or all, and makes entities of those. With `now` it stamps
/// them, else `write` or a restore does. Returns the id for `RowIds::New`.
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
type Route<'a> = (TableId, &'a [ColumnIndex]);

/// Moves rows to the end of `target`, and returns the first of them there. Values that have no column there and need
/// dropping are left just past the source's new end.
///
/// # Safety
/// The rows exist, and `moves` maps their table's columns to those of the same type in `target`. The caller fills the
/// target's other columns before anyone looks at them.
#[inline(always)]
unsafe fn move_rows(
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

/// Drops rows, cleanup components or not, and frees their ids. A restore gives no allocator, for it has replaced that.
#[inline(always)]
pub(super) fn free_rows(tables: &mut Tables, mut entities: Option<&mut Allocator>, rows: Selection) {
    let table = &mut tables[rows.table()];
    if let Some(entities) = &mut entities {
        rows.entities(table).iter().for_each(|&entity| entities.free(entity));
    }
    if let Selection::Row(at) = rows {
        let (last, needs_drop) = (table.len() - 1, table.has(Traits::NEEDS_DROP));
        for column in &mut table.columns {
            // SAFETY: the row exists, as `entities` has checked.
            unsafe { column.memory.fill_hole(at.row.get(), last, needs_drop) };
        }
        close_row(tables, entities.expect("a restore frees whole tables"), at);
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
        ids.relocate(entity, Location { table: target, row: Row::new(row) });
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
    if hole / CHUNK_ROWS < last / CHUNK_ROWS {
        table.columns.iter_mut().for_each(|column| column.carry_version(last, hole));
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
    pub(crate) fn spawn(&mut self, values: &mut impl RowSource, now: Version) -> Entity {
        let (Self { tables, entities, transitions, .. }, set) = (&mut *self, values.set());
        assert!(values.rows() == 1);
        let &Transition { target, ref parts, .. } =
            transitions.get(tables, (TableId::NONE, TransitionKind::Insert), &set);
        // SAFETY: the transition is that of these values, and a spawn replaces nothing.
        let entity = unsafe {
            append_rows(
                (tables, entities),
                (target, 1),
                RowIds::New,
                None,
                #[inline(always)]
                |_, table| {
                    write_values((table, table.len()), parts, values, (now, None));
                    1
                },
            )
        };
        if set.has(Traits::SHARED) {
            self.place_shared(target, now);
        }
        entity.expect("a row was added")
    }

    /// Spawns bundles that have no shared component, and returns their ids. If the iterator panics, those before stay.
    #[inline]
    pub(crate) fn spawn_batch<B: Bundle>(
        &mut self,
        bundles: &mut Option<impl Iterator<Item = B>>,
        expected: usize,
        options: &RunOptions,
        now: Version,
    ) -> &[Entity] {
        assert!(!B::PART_TRAITS.has(Traits::SHARED));
        let mut upcoming @ Some(_) = bundles.as_mut().and_then(Iterator::next) else { return &[] };
        let Self { tables, entities, transitions, .. } = self;
        let &Transition { target, ref parts, .. } =
            transitions.get(tables, (TableId::NONE, TransitionKind::Insert), &PartsOf::<B>::SET);
        let (first, mut outcome) = (tables[target].len(), Ok(()));
        tables[target].reserve(expected);
        while upcoming.is_some() {
            let fill_spare_rows = |_: &Tables, table: &Table| {
                let starts: Vec<_> = parts.iter().map(|part| table.column(part.column).value(table.len())).collect();
                let (starts, room, mut count) = (starts.as_slice(), table.spare_rows(), 0);
                outcome = catch_unwind(AssertUnwindSafe(|| {
                    let written = &mut count;
                    // SAFETY: there is a start for each of the bundle's parts, and the table has `room` spare rows.
                    unsafe { write_bundles(upcoming.take().into_iter(), starts, written) };
                    options.widened(inlined!(|| {
                        // As a local, the iterator can stay in registers.
                        let mut local = bundles.take();
                        // SAFETY: as above.
                        unsafe {
                            write_bundles(local.as_mut().expect("it gave a bundle").take(room - 1), starts, written)
                        };
                        *bundles = local;
                    }));
                    upcoming = bundles.as_mut().filter(|_| count == room).and_then(Iterator::next);
                }));
                count
            };
            // SAFETY: `write_bundles` counts the rows that it has filled.
            unsafe { append_rows((tables, entities), (target, 1), RowIds::Batch(options), Some(now), fill_spare_rows) };
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
        &tables[target].entities[first..]
    }

    /// Adds `count` rows, given column by column in the table's order.
    pub(super) fn append_columns<'a>(
        &mut self,
        (target, count): (TableId, usize),
        ids: RowIds<'_>,
        now: Option<Version>,
        source: impl FnMut(usize) -> ColumnSource<'a>,
    ) {
        assert!(matches!(ids, RowIds::Batch(_)) || matches!(ids, RowIds::Given(ids) if ids.len() == count));
        // SAFETY: `write_columns` fills the rows or panics, and the storage is borrowed mutably.
        unsafe {
            append_rows((&mut self.tables, &mut self.entities), (target, count), ids, now, |_, table| {
                write_columns(table, count, source);
                count
            });
        }
    }

    /// Adds a clone of a row, with its enabled bits. `columns` has the row's column for each one of `target`.
    pub(super) fn append_clone(&mut self, from: Location, (target, columns): Route<'_>, now: Version) -> Entity {
        let row = Selection::Row(from).rows(&self.tables).start;
        // SAFETY: the row exists and is no spare one. `write_columns` checks the types, and fills the new row or
        // panics.
        let copy = unsafe {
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
        copy.expect("a row was added")
    }

    /// Adds or replaces components, with one row of `values` for each of `rows`.
    #[inline(always)]
    pub(crate) fn insert(&mut self, rows: Selection, values: &mut impl RowSource, now: Version) {
        let Self { tables, entities, transitions, .. } = self;
        let (Range { start: mut first, end }, mut panic) = (rows.rows(tables), FirstPanic::default());
        assert!(end - first == values.rows());
        let &Transition { target, ref moves, ref parts, .. } =
            transitions.get(tables, (rows.table(), TransitionKind::Insert), &values.set());
        // SAFETY: the transition leaves the rows' table and is that of these values, which fill the columns that it
        // adds.
        unsafe {
            if target != rows.table() {
                first = move_rows(tables, entities, rows, (target, moves), now);
            }
            let table = &tables[target];
            write_values((table, first), parts, values, (now, Some(&mut panic)));
            if table.has(Traits::SHARED) {
                self.place_shared(target, now);
            }
        }
        panic.resume();
    }

    /// Moves `B` from a row into `taken`. If a part is missing, nothing changes.
    #[inline(always)]
    pub(crate) fn take<B: Bundle>(&mut self, from: Location, taken: &mut Option<B>, now: Version) {
        let Self { tables, entities, transitions, .. } = self;
        let (row, edge) = (Selection::Row(from).rows(tables).start, (from.table, TransitionKind::Take));
        let Some(transition) = transitions.try_get(tables, edge, &PartsOf::<B>::SET) else { return };
        let (target, mut bundle) = (transition.target, mem::MaybeUninit::uninit());
        // SAFETY: the transition takes `B` from the row's table, and adds no column. A bundle is nothing but its parts.
        unsafe {
            read_bundle(&tables[from.table], row, &transition.parts, &mut bundle);
            if target != from.table {
                move_rows(tables, entities, Selection::Row(from), (target, &transition.moves), now);
            }
            *taken = Some(bundle.assume_init_read());
        }
        self.tidy(target, now);
    }

    /// Drops those of the components that the rows have.
    #[inline(always)]
    pub(crate) fn remove(&mut self, rows: Selection, set: &impl ComponentSet, now: Version) {
        self.shed(rows, TransitionKind::Remove, set, now);
    }

    /// Frees the entities, or leaves their cleanup components if they have any. Such entities come one by one.
    #[inline(always)]
    pub(crate) fn despawn(&mut self, rows: Selection, now: Version) {
        match (self.tables[rows.table()].has(Traits::CLEANUP), rows) {
            (false, _) => free_rows(&mut self.tables, Some(&mut self.entities), rows),
            (true, Selection::Row(at)) => self.strip(at, now),
            (true, Selection::Table(_)) => unreachable!("cleanup components are kept entity by entity"),
        }
    }

    #[cold]
    fn strip(&mut self, at: Location, now: Version) {
        if !self.tables[at.table].has(Traits::DESPAWNED) {
            self.tables[at.table].columns.iter().for_each(|column| column.toggle(at.row.get(), true, now));
            self.shed(Selection::Row(at), TransitionKind::Strip, &PartsOf::<()>::SET, now);
        }
    }

    /// Follows a transition that leaves columns behind, and drops their values.
    #[inline(always)]
    fn shed(&mut self, rows: Selection, kind: TransitionKind, set: &impl ComponentSet, now: Version) {
        let Self { tables, entities, transitions, .. } = self;
        let (count, mut panic) = (rows.rows(tables).len(), FirstPanic::default());
        let &Transition { target, ref moves, .. } = transitions.get(tables, (rows.table(), kind), set);
        if target == rows.table() {
            return;
        }
        // SAFETY: the transition leaves the rows' table. The only column that it can add is `Despawned`, which has no
        // bytes. What it leaves behind lies just past the source's end.
        unsafe {
            move_rows(tables, entities, rows, (target, moves), now);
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
                unsafe { move_rows(tables, entities, Selection::Row(first), (sibling, &moves), now) };
            }
        }
    }
}
