//! Structural changes to one entity. Each takes the entity's current location.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use super::edges::{Change, Edge, Part};
use super::{ChunkIndex, ColumnIndex, Storage, Table, Tables, Version};
use crate::component::{Bundle, ComponentInfo, Despawned, Traits, for_each_part};
use crate::entity::{Allocator, Entity, Location, Row, TableId};
use crate::error::FirstPanic;

impl Storage {
    #[inline]
    pub(crate) fn spawn<B: Bundle>(&mut self, bundle: B, now: Version) -> Entity {
        let edge = self.edges.get::<B>(&mut self.tables, TableId::NONE, Change::Insert);
        let (target, table) = (edge.target, &mut self.tables[edge.target]);
        let row = table.len();
        table.reserve(1);
        let entity = self.entities.allocate(Location { table: target, row: Row::new(row) });
        // SAFETY: the edge is `B`'s and the row is reserved. A spawn replaces nothing.
        unsafe { write_bundle::<B, false>(table, &edge.parts, row, &mut ManuallyDrop::new(bundle), now) };
        table.entities.push(entity);
        if row == 0 {
            self.tables.note_occupancy(target);
        }
        if B::PART_TRAITS.has(Traits::SHARED) {
            self.place_shared(target, now);
        }
        entity
    }

    #[inline]
    pub(crate) fn insert<B: Bundle>(&mut self, from: Location, bundle: B, now: Version) {
        assert_occupied(&self.tables, from);
        let edge = self.edges.get::<B>(&mut self.tables, from.table, Change::Insert);
        let mut at = from;
        if edge.target != from.table {
            // SAFETY: the edge leaves `from`, and the columns that it adds are written just below.
            at = unsafe { move_row(&mut self.tables, &mut self.entities, from, edge.target, &edge.moves, now) };
        }
        let mut bundle = ManuallyDrop::new(bundle);
        let mut panic = FirstPanic::default();
        // SAFETY: the edge is `B`'s, and `at` is a row of its target that holds exactly the parts that existed.
        unsafe {
            write_bundle::<B, true>(&self.tables[at.table], &edge.parts, at.row.get(), &mut bundle, now);
            if edge.any_existed {
                drop_replaced(&edge.parts, &mut bundle, &mut panic);
            }
        }
        if self.tables[at.table].has(Traits::SHARED) {
            self.place_shared(at.table, now);
        }
        panic.resume();
    }

    /// Removes `B` and returns it. If a part is missing, nothing changes.
    #[inline]
    pub(crate) fn take<B: Bundle>(&mut self, from: Location, now: Version) -> Option<B> {
        assert_occupied(&self.tables, from);
        let edge = self.edges.get_for_taking::<B>(&mut self.tables, from.table)?;
        let mut bundle = MaybeUninit::<B>::uninit();
        let (table, base, mut parts) = (&self.tables[from.table], bundle.as_mut_ptr().cast::<u8>(), edge.parts.iter());
        for_each_part::<B>(
            #[inline(always)]
            |info, offset| {
                let size = info.layout.size();
                // SAFETY: the edge has a part for each of `B`'s, in a column of that type, and the row exists.
                unsafe {
                    let column = table.column(parts.next().unwrap_unchecked().column);
                    ptr::copy_nonoverlapping(column.data().as_ptr().add(from.row.get() * size), base.add(offset), size);
                }
            },
        );
        let target = edge.target;
        if target != from.table {
            // SAFETY: the edge leaves `from` and adds no column. The values left behind were copied out above.
            unsafe { move_row(&mut self.tables, &mut self.entities, from, target, &edge.moves, now) };
        }
        // SAFETY: a bundle is nothing but its parts, and each was written.
        let bundle = unsafe { bundle.assume_init() };
        self.after_removal(target, now);
        Some(bundle)
    }

    /// Drops those parts of `B` that the entity has.
    #[inline]
    pub(crate) fn discard<B: Bundle>(&mut self, from: Location, now: Version) {
        self.shed::<B>(from, Change::Remove, now);
    }

    /// Frees the entity, or leaves its cleanup components if it has any.
    #[inline]
    pub(crate) fn despawn(&mut self, entity: Entity, at: Location, now: Version) {
        let table = &self.tables[at.table];
        if !table.has(Traits::CLEANUP) {
            self.free(entity, at);
        } else if !table.has(Traits::DESPAWNED) {
            table.columns.iter().for_each(|column| column.toggle(at.row.get(), true, now));
            self.shed::<()>(at, Change::Strip, now);
        }
    }

    #[inline]
    fn free(&mut self, entity: Entity, at: Location) {
        let table = &mut self.tables[at.table];
        assert!(table.entities[at.row.get()] == entity, "a location is out of date");
        self.entities.free(entity);
        let (last, needs_drop) = (table.len() - 1, table.has(Traits::NEEDS_DROP));
        for column in &mut table.columns {
            // SAFETY: the row exists, as the indexing above showed.
            unsafe { column.fill_hole(at.row.get(), last, needs_drop) };
        }
        close_row(&mut self.tables, &mut self.entities, at);
        if needs_drop {
            let mut panic = FirstPanic::default();
            // SAFETY: `fill_hole` kept the row's values just past the end.
            unsafe { self.tables[at.table].drop_leftovers(last..last + 1, |_| true, &mut panic) };
            panic.resume();
        }
    }

    /// Follows an edge that leaves columns behind, and drops their values.
    #[inline]
    fn shed<B: Bundle>(&mut self, from: Location, change: Change, now: Version) {
        assert_occupied(&self.tables, from);
        let Edge { target, moves, .. } = self.edges.get::<B>(&mut self.tables, from.table, change);
        let target = *target;
        if target == from.table {
            return;
        }
        let mut panic = FirstPanic::default();
        // SAFETY: the edge leaves `from`. The only column that it can add is `Despawned`, which has no bytes.
        // `move_row` keeps what it leaves behind just past the source's end.
        unsafe {
            move_row(&mut self.tables, &mut self.entities, from, target, moves, now);
            let source = &self.tables[from.table];
            if source.has(Traits::NEEDS_DROP) {
                source.drop_leftovers(
                    source.len()..source.len() + 1,
                    |column| moves[column] == ColumnIndex::NONE,
                    &mut panic,
                );
            }
        }
        self.after_removal(target, now);
        panic.resume();
    }

    #[inline]
    pub(super) fn after_removal(&mut self, target: TableId, now: Version) {
        let table = &self.tables[target];
        if table.has(Traits::CLEANUP) && *table.types == [ComponentInfo::of::<Despawned>().id] {
            self.free_table(target, &mut FirstPanic::default());
        } else if table.has(Traits::SHARED) {
            self.place_shared(target, now);
        }
    }
}

#[inline(always)]
fn assert_occupied(tables: &Tables, at: Location) {
    assert!(at.row.get() < tables[at.table].len(), "a location is out of date");
}

/// Moves the bundle's values into `row`. With `REPLACE`, values that the row had take their places in the bundle.
///
/// # Safety
/// `parts` is from an insertion edge of `B` into `table`. `row` is within its capacity, and holds values in exactly
/// the columns that existed. The bundle is not used again, except for `drop_replaced`.
#[inline(always)]
unsafe fn write_bundle<B: Bundle, const REPLACE: bool>(
    table: &Table,
    parts: &[Part],
    row: usize,
    bundle: &mut ManuallyDrop<B>,
    now: Version,
) {
    let (base, mut parts) = (ptr::from_mut(bundle).cast::<u8>(), parts.iter());
    for_each_part::<B>(
        #[inline(always)]
        |info, offset| {
            let size = info.layout.size();
            // SAFETY: as the caller promises; the edge has a part for each of `B`'s, in a column of that type.
            unsafe {
                let part = parts.next().unwrap_unchecked();
                let column = table.columns.get_unchecked(part.column.get());
                let place = column.data().as_ptr().add(row * size);
                if REPLACE && part.existed && info.drop.is_some() {
                    ptr::swap_nonoverlapping(base.add(offset), place, size);
                } else {
                    ptr::copy_nonoverlapping(base.add(offset), place, size);
                }
                column.stamp_row(row, now);
                if REPLACE && info.is_enableable() {
                    column.toggle(row, true, now);
                }
            }
        },
    );
}

/// # Safety
/// `write_bundle` has just swapped old values into `bundle`, by these `parts`.
#[inline]
unsafe fn drop_replaced<B: Bundle>(parts: &[Part], bundle: &mut ManuallyDrop<B>, panic: &mut FirstPanic) {
    if std::mem::needs_drop::<B>() {
        let (base, mut parts) = (ptr::from_mut(bundle).cast::<u8>(), parts.iter());
        for_each_part::<B>(|info, offset| {
            if let (Some(Part { existed: true, .. }), Some(drop)) = (parts.next(), info.drop) {
                // SAFETY: the old value lies there, and nothing else owns it.
                unsafe { drop(base.add(offset), 1, panic) };
            }
        });
    }
}

/// Moves a row to the end of `target`. Values that have no column there and need dropping are left just past the
/// source's new end.
///
/// # Safety
/// The row exists, and `moves` maps its table's columns to those of the same type in `target`. The caller fills
/// the target's other columns before any user code runs.
pub(super) unsafe fn move_row(
    tables: &mut Tables,
    entities: &mut Allocator,
    from: Location,
    target: TableId,
    moves: &[ColumnIndex],
    now: Version,
) -> Location {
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
                Some(to) => column.move_out(row, last, to, new_row),
                None => column.fill_hole(row, last, column.info().drop.is_some()),
            }
        }
    }
    let (entity, to) = (source.entities[row], Location { table: target, row: Row::new(new_row) });
    destination.entities.push(entity);
    destination.columns.iter().for_each(|column| column.stamp_row(new_row, now));
    entities.relocate(entity, to);
    if new_row == 0 {
        tables.note_occupancy(target);
    }
    close_row(tables, entities, from);
    to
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
        enableable.for_each(|column| column.fill_switch_hole(hole, last));
    }
    let rows = &mut table.entities;
    rows.swap_remove(at.row.get());
    match rows.get(at.row.get()) {
        Some(&moved) => entities.relocate(moved, at),
        None if rows.is_empty() => tables.note_occupancy(at.table),
        None => {}
    }
}
