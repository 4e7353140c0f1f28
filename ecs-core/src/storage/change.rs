//! Structural changes. A change to a whole table ends as doing its rows one by one, in order, would.
#![allow(unsafe_code)]

use std::mem;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::rows::{Route, RowIds, append_rows, free_rows, move_rows};
use super::source::{ColumnSource, RowSource, read_bundle, write_bundles, write_columns, write_required, write_values};
use super::transition::{PartColumn, RequiredColumn, Transition, TransitionKind};
use super::{ColumnIndex, RawSlice, RawVec, Selection, SparseSets, Storage, Table, Tables, Version};
use crate::component::{Bundle, ComponentInfo, ComponentSet, Despawned, PartsOf, Traits};
use crate::entity::{Entity, Location, Row, TableId};
use crate::error::FirstPanic;
use crate::jobs::RunOptions;
use crate::util::inlined;

/// The values of the sparse ones among `required` that the entity lacks.
#[inline(always)]
fn make_sparse(
    set: &impl ComponentSet,
    required: &[RequiredColumn],
    has: impl Fn(&ComponentInfo) -> bool,
) -> Option<Vec<RawVec>> {
    if !(set.has(Traits::SPARSE) && set.has(Traits::REQUIRES)) {
        return None;
    }
    let missing = required.iter().filter(|(one, column)| *column == ColumnIndex::NONE && !has(one.info()));
    Some(missing.map(|(one, _)| RawVec::required(one)).collect())
}

/// Like `write_values`, for one row of `values` of which some are sparse, and for the sparse values in `required`.
///
/// # Safety
/// As for `write_values`.
#[inline(always)]
unsafe fn write_with_sparse(
    (tables, sets): (&mut Tables, &mut SparseSets),
    (at, parts): (Location, &[PartColumn]),
    (values, required): (&mut impl RowSource, Option<Vec<RawVec>>),
    (now, replace): (Version, Option<&mut FirstPanic>),
) {
    assert!(values.rows() == 1);
    let (row, mut panic) = (at.row.get(), FirstPanic::default());
    values.set().for_each(inlined!(|info: &'static ComponentInfo| if info.is_sparse() {
        tables.presence_for(at.table, info, sets).insert(row, now);
    }));
    let (table, entity) = (&tables[at.table], tables[at.table].entities[row]);
    // SAFETY: as the caller promises. Each value goes to the set of its own type.
    unsafe {
        let put = inlined!(|info: &ComponentInfo, from| {
            let (stored, place) = sets[table.presence(info).expect("it was just marked").set].entry(entity);
            stored.put(place, info, from, &mut panic);
        });
        write_values((table, row), parts, values, (now, replace), put);
    }
    required.into_iter().flatten().for_each(|value| add_sparse((tables, sets), at, value, now));
    panic.resume();
}

/// Gives a row one sparse value.
pub(super) fn add_sparse((tables, sets): (&mut Tables, &mut SparseSets), at: Location, value: RawVec, now: Version) {
    assert!(value.len() == 1 && value.info().is_sparse());
    let entity = tables[at.table].entities[at.row.get()];
    let presence = tables.presence_for(at.table, value.info(), sets);
    presence.insert(at.row.get(), now);
    sets[presence.set].extend([entity], value);
}

impl Storage {
    #[inline(always)]
    pub(crate) fn spawn(&mut self, values: &mut impl RowSource, now: Version) -> Entity {
        let (Self { tables, sparse, entities, transitions, .. }, set) = (&mut *self, values.set());
        assert!(values.rows() == 1);
        let &Transition { target, ref parts, ref required, .. } =
            transitions.get(tables, (TableId::NONE, TransitionKind::Insert), &set);
        let sparse_required = make_sparse(&set, required, |_| false);
        // SAFETY: the transition is that of these values, and a spawn replaces nothing. Where some are sparse, the row
        // is filled as soon as it has its id, with nothing in between.
        let entity = unsafe {
            let write = inlined!(|_: &Tables, table: &Table| {
                if set.has(Traits::REQUIRES) {
                    write_required(table, (&set, required), 1);
                }
                if !set.has(Traits::SPARSE) {
                    write_values((table, table.len()), parts, values, (now, None), |_, _| ());
                }
                1
            });
            let entity = append_rows((tables, entities), (target, 1), RowIds::New, Some(now), write);
            if set.has(Traits::SPARSE) {
                let at = Location { table: target, row: Row::new(tables[target].len() - 1) };
                write_with_sparse((tables, sparse), (at, parts), (values, sparse_required), (now, None));
            }
            entity
        };
        if set.has(Traits::SHARED) {
            self.place_shared(target, now);
        }
        entity.expect("a row was added")
    }

    /// Spawns bundles that have no shared or sparse component, and returns their ids. If the iterator panics, those before stay.
    #[inline]
    pub(crate) fn spawn_batch<B: Bundle>(
        &mut self,
        bundles: &mut Option<impl Iterator<Item = B>>,
        expected: usize,
        options: &RunOptions,
        now: Version,
    ) -> &[Entity] {
        assert!(!B::PART_TRAITS.has(Traits::SHARED.with(Traits::SPARSE)));
        let mut upcoming @ Some(_) = bundles.as_mut().and_then(Iterator::next) else { return &[] };
        let Self { tables, entities, transitions, .. } = self;
        let &Transition { target, ref parts, ref required, .. } =
            transitions.get(tables, (TableId::NONE, TransitionKind::Insert), &PartsOf::<B>::SET);
        let (first, mut outcome) = (tables[target].len(), Ok(()));
        tables[target].reserve(expected);
        while upcoming.is_some() {
            let fill_spare_rows = |_: &Tables, table: &Table| {
                let starts: Vec<_> = parts.iter().map(|part| table.column(part.column).value(0)).collect();
                let (starts, room, mut end) = (starts.as_slice(), table.spare_rows(), table.len());
                outcome = catch_unwind(AssertUnwindSafe(|| {
                    let written = &mut end;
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
                    upcoming = bundles.as_mut().filter(|_| end - table.len() == room).and_then(Iterator::next);
                }));
                let mut count = end - table.len();
                // SAFETY: the transition leads to this table, whose rows so far hold the bundles' parts.
                let fill_required = move || unsafe { write_required(table, (&PartsOf::<B>::SET, required), count) };
                if B::PART_TRAITS.has(Traits::REQUIRES)
                    && let Err(panic) = catch_unwind(AssertUnwindSafe(fill_required))
                {
                    let is_part = |column| parts.iter().any(|part| part.column == ColumnIndex::new(column));
                    // SAFETY: those values were written just above, and no row will own them.
                    unsafe { table.drop_leftovers(mem::take(&mut count), is_part, &mut FirstPanic::default()) };
                    (outcome, upcoming) = (Err(panic), None);
                }
                count
            };
            // SAFETY: `write_bundles` counts the rows that it has filled.
            unsafe { append_rows((tables, entities), (target, 1), RowIds::Batch(options), Some(now), fill_spare_rows) };
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
        &tables[target].entities[first..]
    }

    /// Adds `count` rows, given column by column in the table's order.
    #[cfg(feature = "serde")]
    pub(super) fn append_columns<'a>(
        &mut self,
        (target, count): (TableId, usize),
        ids: RowIds<'_>,
        now: Option<Version>,
        mut source: impl FnMut(usize) -> ColumnSource<'a>,
    ) {
        assert!(matches!(ids, RowIds::Batch(_)) || matches!(ids, RowIds::Given(ids) if ids.len() == count));
        // SAFETY: `write_columns` fills the rows or panics, and the storage is borrowed mutably.
        unsafe {
            append_rows((&mut self.tables, &mut self.entities), (target, count), ids, now, |_, table| {
                write_columns(table, count, &mut source);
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
                let value = |index| RawSlice::of_rows(&column(index).memory, row..row + 1);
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

    /// Adds or replaces components, with one row of `values` for each of `rows`. Sparse ones come row by row.
    #[inline(always)]
    pub(crate) fn insert(&mut self, rows: Selection, values: &mut impl RowSource, now: Version) {
        let (Self { tables, sparse, entities, transitions, .. }, set) = (&mut *self, values.set());
        let (Range { start: mut first, end }, mut panic) = (rows.rows(tables), FirstPanic::default());
        assert!(end - first == values.rows());
        if set.is_lone_sparse() {
            assert!(end - first == 1);
            let entity = tables[rows.table()].entities[first];
            values.take_apart(inlined!(|info: &'static ComponentInfo, from, _| {
                let presence = tables.presence_for(rows.table(), info, sparse);
                presence.insert(first, now);
                let (stored, place) = sparse[presence.set].entry(entity);
                // SAFETY: the value is given away, to the set of its own type.
                unsafe { stored.put(place, info, from, &mut panic) };
            }));
            return panic.resume();
        }
        let &Transition { target, ref moves, ref parts, ref required } =
            transitions.get(tables, (rows.table(), TransitionKind::Insert), &set);
        assert!(end - first == 1 || !set.has(Traits::SPARSE));
        let has = |info: &_| tables[rows.table()].presence(info).is_some_and(|presence| presence.has(first));
        let sparse_required = make_sparse(&set, required, has);
        // SAFETY: the transition leaves the rows' table and is that of these values, which with the required ones fill
        // the columns that it adds. The rows will lie where those were made.
        unsafe {
            if target != rows.table() {
                if set.has(Traits::REQUIRES) {
                    tables[target].reserve(end - first);
                    write_required(&tables[target], (&set, required), end - first);
                }
                first = move_rows(tables, entities, rows, (target, moves), now);
            }
            if set.has(Traits::SPARSE) {
                let (at, mut replaced) = (Location { table: target, row: Row::new(first) }, FirstPanic::default());
                let (values, stamp) = ((values, sparse_required), (now, Some(&mut replaced)));
                panic.run(|| write_with_sparse((tables, sparse), (at, parts), values, stamp));
                panic.run(|| replaced.resume());
            } else {
                write_values((&tables[target], first), parts, values, (now, Some(&mut panic)), |_, _| ());
            }
            if tables[target].has(Traits::SHARED) {
                self.place_shared(target, now);
            }
        }
        panic.resume();
    }

    /// Moves `B` from a row into `taken`. If a part is missing, nothing changes.
    #[inline(always)]
    pub(crate) fn take<B: Bundle>(&mut self, entity: Entity, from: Location, taken: &mut Option<B>, now: Version) {
        let set = PartsOf::<B>::SET;
        if set.is_lone_sparse() && !set.has(Traits::CLEANUP) {
            return self.take_lone_sparse(entity, from, taken, now);
        }
        if set.has(Traits::SPARSE)
            && set.any(inlined!(|info: &ComponentInfo| info.is_sparse() && !self.has(from, info)))
        {
            return;
        }
        let Self { tables, sparse, entities, transitions, .. } = self;
        let (row, edge) = (Selection::Row(from).rows(tables).start, (from.table, TransitionKind::Take));
        let Some(&Transition { target, ref moves, ref parts, .. }) = transitions.try_get(tables, edge, &set) else {
            return;
        };
        let (table, mut bundle) = (&tables[from.table], mem::MaybeUninit::uninit());
        // SAFETY: the transition takes `B` from the row's table, and adds no column. The row has each sparse part. A
        // bundle is nothing but its parts.
        unsafe {
            let take = inlined!(|info: &ComponentInfo, to| {
                let (stored, place) = sparse[table.presence(info).expect("the row has it").set].vacate(entity);
                stored.swap_remove_to(place, info, to);
            });
            read_bundle(table, row, parts, &mut bundle, take);
            set.for_each(inlined!(|info: &ComponentInfo| if info.is_sparse() {
                tables[from.table].presence_mut(info).map(|presence| presence.remove(row, now));
            }));
            if target != from.table {
                move_rows(tables, entities, Selection::Row(from), (target, moves), now);
            }
            *taken = Some(bundle.assume_init_read());
        }
        if target != from.table {
            self.finish_arrivals(target, now);
        } else if set.has(Traits::CLEANUP) {
            self.free_if_cleaned_up(from);
        }
    }

    #[inline(always)]
    fn take_lone_sparse<B: Bundle>(&mut self, entity: Entity, from: Location, taken: &mut Option<B>, now: Version) {
        let (table, mut bundle) = (&mut self.tables[from.table], mem::MaybeUninit::<B>::uninit());
        debug_assert!(table.entities[from.row.get()] == entity);
        B::visit_parts(
            0,
            &mut inlined!(|info: &ComponentInfo, offset| if let Some(presence) = table.presence_mut(info)
                && presence.remove(from.row.get(), now)
            {
                let (stored, place) = self.sparse[presence.set].vacate(entity);
                // SAFETY: a bundle is nothing but its parts, and this one has one, at this offset.
                unsafe {
                    stored.swap_remove_to(place, info, bundle.as_mut_ptr().cast::<u8>().add(offset));
                    *taken = Some(bundle.assume_init_read());
                }
            }),
        );
    }

    /// Drops those of the components that the rows have. Sparse ones go row by row.
    #[inline(always)]
    pub(crate) fn remove(&mut self, rows: Selection, set: &impl ComponentSet, now: Version) {
        if !set.has(Traits::SPARSE) {
            return self.remove_columns(rows, TransitionKind::Remove, set, now);
        }
        let Selection::Row(at) = rows else { unreachable!("sparse components are removed entity by entity") };
        let (Self { tables, sparse, .. }, mut panic) = (&mut *self, FirstPanic::default());
        let (entity, table) = (tables[at.table].entities[at.row.get()], &mut tables[at.table]);
        set.for_each(inlined!(|info: &ComponentInfo| if info.is_sparse()
            && let Some(presence) = table.presence_mut(info)
            && presence.remove(at.row.get(), now)
        {
            sparse[presence.set].remove(entity, &mut panic);
        }));
        if !set.is_lone_sparse() {
            panic.run(|| self.remove_columns(rows, TransitionKind::Remove, set, now));
        }
        if set.has(Traits::CLEANUP) {
            self.locate(entity).map(|at| self.free_if_cleaned_up(at));
        }
        panic.resume();
    }

    /// Frees the entities, or leaves their cleanup components if they have any. Such entities come one by one.
    #[inline(always)]
    pub(crate) fn despawn(&mut self, rows: Selection, now: Version) {
        if self.tables[rows.table()].has(Traits::CLEANUP.with(Traits::SPARSE)) {
            self.despawn_slowly(rows.packed(), now);
        } else {
            free_rows(&mut self.tables, &mut self.entities, rows);
        }
    }

    #[inline(never)]
    fn despawn_slowly(&mut self, rows: Location, now: Version) {
        let rows = Selection::unpack(rows);
        let (has_cleanup, mut panic) = (self.any_has(rows, Traits::CLEANUP), FirstPanic::default());
        let table = &mut self.tables[rows.table()];
        for index in 0..table.presences().len() {
            let (presence, set) = (&table.presences()[index], table.presences()[index].set);
            let mut drop = |row: usize| self.sparse[set].remove(table.entities[row], &mut panic);
            match rows {
                Selection::Table(_) => presence.rows().for_each(drop),
                Selection::Row(at) if presence.has(at.row.get()) && !presence.info().is_cleanup() => {
                    drop(at.row.get());
                    table.presences_mut()[index].forget(at.row.get());
                }
                Selection::Row(_) => {}
            }
        }
        panic.run(|| match (has_cleanup, rows) {
            (false, _) => free_rows(&mut self.tables, &mut self.entities, rows),
            (true, Selection::Row(at)) => self.strip(at, now),
            (true, Selection::Table(_)) => unreachable!("cleanup components are kept entity by entity"),
        });
        panic.resume();
    }

    #[cold]
    fn strip(&mut self, at: Location, now: Version) {
        if !self.tables[at.table].has(Traits::DESPAWNED) {
            self.tables[at.table].columns.iter().for_each(|column| column.toggle(at.row.get(), true, now));
            self.remove_columns(Selection::Row(at), TransitionKind::Strip, &PartsOf::<()>::SET, now);
        }
    }

    /// Follows a transition that leaves columns behind, and drops their values.
    #[inline(always)]
    fn remove_columns(&mut self, rows: Selection, kind: TransitionKind, set: &impl ComponentSet, now: Version) {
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
        self.finish_arrivals(target, now);
        panic.resume();
    }

    /// Follows the arrival of rows. It frees the last ones while they are what is left of despawned entities with no
    /// cleanup component, or sorts them by their shared values.
    #[inline]
    pub(crate) fn finish_arrivals(&mut self, table: TableId, now: Version) {
        if self.tables[table].has(Traits::CLEANUP.with(Traits::SHARED)) {
            self.finish_arrivals_slowly(table, now);
        }
    }

    #[cold]
    fn finish_arrivals_slowly(&mut self, table: TableId, now: Version) {
        let has_only_despawned = self.has_only_despawned(table);
        if has_only_despawned && self.tables[table].presences().iter().all(|presence| presence.is_empty()) {
            free_rows(&mut self.tables, &mut self.entities, Selection::Table(table));
        } else if has_only_despawned {
            while let Some(last) = self.tables[table].len().checked_sub(1)
                && self.free_if_cleaned_up(Location { table, row: Row::new(last) })
            {}
        } else if self.tables[table].has(Traits::SHARED) {
            self.place_shared(table, now);
        }
    }

    /// Whether `Despawned` is the table's only column.
    fn has_only_despawned(&self, table: TableId) -> bool {
        *self.tables[table].types == [ComponentInfo::of::<Despawned>().id]
    }

    /// Frees what is left of a despawned entity if that has no cleanup component, and says whether it did.
    #[cold]
    pub(super) fn free_if_cleaned_up(&mut self, at: Location) -> bool {
        let is_spent = self.has_only_despawned(at.table) && self.components_at(at).count() == 1;
        if is_spent {
            free_rows(&mut self.tables, &mut self.entities, Selection::Row(at));
        }
        is_spent
    }

    /// Follows a change to all shared values of a table. Each set of values must stay in one table, as it would after a load.
    #[cold]
    pub(super) fn merge_with_equal_sibling(&mut self, table: TableId, now: Version) {
        let Self { tables, entities, .. } = self;
        if let Some(sibling) = (tables[table].len() > 0).then(|| tables.sibling_that_agrees(table)).flatten() {
            let moves: Vec<_> = (0..tables[table].columns.len()).map(ColumnIndex::new).collect();
            // SAFETY: siblings have the same columns in the same order.
            unsafe { move_rows(tables, entities, Selection::Table(table), (sibling, &moves), now) };
        }
    }

    /// Empties a primary table into its siblings, by the rows' shared values.
    #[cold]
    fn place_shared(&mut self, table: TableId, now: Version) {
        let Self { tables, entities, .. } = self;
        if tables[table].primary == table && tables[table].has(Traits::SHARED) {
            let moves: Vec<_> = (0..tables[table].columns.len()).map(ColumnIndex::new).collect();
            let mut panic = FirstPanic::default();
            panic.run(|| {
                while tables[table].len() > 0 {
                    let (first, sibling) = (Location { table, row: Row::new(0) }, tables.sibling_for_first_row(table));
                    // SAFETY: the row exists, and siblings have the same columns in the same order.
                    unsafe { move_rows(tables, entities, Selection::Row(first), (sibling, &moves), now) };
                }
            });
            if panic.happened() {
                tables.note_stranded_rows();
            }
            panic.resume();
        }
    }
}
