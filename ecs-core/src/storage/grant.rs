//! Proofs of the right to use values in a shared storage.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

use super::{Cell, ChunkIndex, Column, Presence, RawSlice, ResourceRef, SparseSet, Storage, Table, Version, offsets};
use crate::access::{Data, DataAccess, Mode, ResourceType, TableSet};
use crate::component::words::{Words, with_value, with_value_mut};
use crate::component::{Component, ComponentInfo, Name, Resource, is_split};
use crate::entity::{Entity, Location, TableId};
use crate::jobs::Workers;
use crate::util::sort::sort_by_key;

/// The storage as one piece of work sees it, while nobody does anything that conflicts with the work's access set.
///
/// Only the world makes one: for a job, or once a direct call has waited. Debug builds check each use against the set.
#[derive(Clone, Copy)]
pub(crate) struct Grant<'w> {
    pub(crate) storage: &'w Storage,
    pub(crate) workers: Workers<'w>,
    /// What writes are stamped with.
    pub(crate) now: Version,
    /// What `ChunkChanged` compares with.
    pub(crate) since: Version,
    /// `None` if nothing else is running.
    #[cfg(debug_assertions)]
    held: Option<&'w [DataAccess]>,
}

impl<'w> Grant<'w> {
    /// # Safety
    /// During `'w` nothing that conflicts with `held` is done to the storage, or with `None` with anything that the
    /// work does.
    #[inline(always)]
    #[cfg_attr(not(debug_assertions), expect(unused_variables))]
    pub(crate) unsafe fn new(
        storage: &'w Storage,
        workers: Workers<'w>,
        (now, since): (Version, Version),
        held: Option<&'w [DataAccess]>,
    ) -> Self {
        Self {
            storage,
            workers,
            now,
            since,
            #[cfg(debug_assertions)]
            held,
        }
    }

    #[inline(always)]
    pub(crate) fn changed_since(self, since: Version) -> Self {
        Self { since, ..self }
    }

    /// In a debug build, panics unless the access set covers all that `wanted` gives.
    #[inline(always)]
    #[cfg_attr(not(debug_assertions), expect(unused_variables))]
    pub(crate) fn check<I: IntoIterator<Item = DataAccess>>(self, wanted: impl FnOnce() -> I) {
        #[cfg(debug_assertions)]
        if let Some(held) = self.held {
            for access in wanted() {
                let covers =
                    |own: &DataAccess| own.data == access.data && own.mode >= access.mode && own.covers(&access.tables);
                assert!(
                    held.iter().any(covers),
                    "a job {} {}, which it was not granted",
                    access.mode.verb(),
                    access.data
                );
            }
        }
    }

    /// The column of `T` in a table, if that has one.
    #[inline(always)]
    pub(crate) fn column<T: Component>(self, id: TableId, mode: Mode) -> Option<&'w Column> {
        let (table, info) = (&self.storage.tables[id], ComponentInfo::of::<T>());
        let column = table.column(table.find(info)?);
        self.check(|| [DataAccess { data: Data::Component(info), mode, tables: Some(TableSet::only(id)) }]);
        Some(column)
    }

    /// Reads the values of `T` in a table, if that has any column for them. The work is not writing them.
    #[inline]
    pub(crate) fn values<T: Component>(self, id: TableId) -> Option<(&'w Column, ColumnValues<'w, T>)> {
        let (column, rows) = (self.column::<T>(id, Mode::Read)?, self.storage.tables[id].len());
        // The access set keeps other writers away, and whoever writes through this grant must rule out readers.
        Some((column, ColumnValues { start: column.data().cast(), len: rows, borrow: PhantomData }))
    }

    /// An entity's `T`, on or off.
    #[inline(always)]
    pub(crate) fn cell<T: Component>(self, entity: Entity, mode: Mode) -> Option<Cell<'w>> {
        let (at, info) = (self.storage.locate(entity)?, ComponentInfo::of::<T>());
        let cell = self.storage.cell(entity, at, info)?;
        self.check(|| [DataAccess { data: Data::Component(info), mode, tables: Some(TableSet::only(at.table)) }]);
        Some(cell)
    }

    /// Reads an entity's `T`, which the work is not writing.
    #[inline(always)]
    pub(crate) fn get<T: Component>(self, entity: Entity) -> Option<&'w T> {
        // SAFETY: the cell holds a `T`. The access set keeps other writers away, and whoever writes through this grant
        // must rule out readers.
        self.cell::<T>(entity, Mode::Read).map(|cell| unsafe { &*cell.value() })
    }

    /// Like `get`, but gives a copy, and so also works for a split component.
    #[inline(always)]
    pub(crate) fn read<T: Component + Copy>(self, entity: Entity) -> Option<T> {
        let (start, row) = self.cell::<T>(entity, Mode::Read)?.place();
        // SAFETY: as for `get`.
        Some(unsafe { with_value(start, row, |value: &T| *value) })
    }

    /// Where a resource lies. For a writer it counts as changed.
    #[inline(always)]
    pub(crate) fn resource_pointer<R: Resource>(self, mode: Mode) -> Option<NonNull<R>> {
        self.check(|| [DataAccess::everywhere(Data::Resource(ResourceType::of::<R>()), mode)]);
        if mode == Mode::Write { self.storage.resources.get_stamped(self.now) } else { self.storage.resources.get() }
    }

    /// Reads a resource that the work is not writing.
    #[inline(always)]
    pub(crate) fn resource<R: Resource>(self) -> Option<&'w R> {
        // SAFETY: the access set keeps other writers away, and whoever writes through this grant must rule out readers.
        self.resource_pointer(Mode::Read).map(|resource| unsafe { resource.as_ref() })
    }
}

/// The right to write `T` on any entity.
pub(crate) struct WriteGrant<'w, T>(&'w Grant<'w>, PhantomData<fn(T) -> T>);

impl<'w, T: Component> WriteGrant<'w, T> {
    /// # Safety
    /// The work has every `T` to itself, and reads one only while this is not borrowed mutably.
    #[inline(always)]
    pub(crate) unsafe fn new(grant: &'w Grant<'w>) -> Self {
        Self(grant, PhantomData)
    }

    /// Panics if `T` is split.
    #[inline(always)]
    pub(crate) fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        let cell = self.0.cell::<T>(entity, Mode::Write)?;
        cell.stamp(self.0.now);
        // SAFETY: the cell holds a `T`, and the reference borrows the right to it.
        Some(unsafe { &mut *cell.value() })
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, entity: Entity, value: T) -> Option<()> {
        let cell = self.0.cell::<T>(entity, Mode::Write)?;
        cell.stamp(self.0.now);
        let (start, row) = cell.place();
        // SAFETY: as for `get_mut`.
        unsafe { with_value_mut(start, row, |old| *old = value) };
        Some(())
    }
}

/// A box whose value a grant can lend, also for writing, while the box is shared.
pub(super) struct SharedBox<T: ?Sized>(NonNull<T>);

// SAFETY: it owns its value, as a `Box` does.
unsafe impl<T: ?Sized + Send> Send for SharedBox<T> {}
// SAFETY: a shared one hands out only a pointer, by which any thread may come to read or write the value.
unsafe impl<T: ?Sized + Send + Sync> Sync for SharedBox<T> {}

impl<T: ?Sized> SharedBox<T> {
    pub(super) fn new(value: Box<T>) -> Self {
        Self(NonNull::from(Box::leak(value)))
    }

    #[inline(always)]
    pub(super) fn pointer(&self) -> NonNull<T> {
        self.0
    }

    pub(super) fn get_mut(&mut self) -> &mut T {
        // SAFETY: it owns the value, and is borrowed mutably.
        unsafe { self.0.as_mut() }
    }

    pub(super) fn into_box(self) -> Box<T> {
        // SAFETY: the pointer is from a box, and is not dropped here.
        unsafe { Box::from_raw(ManuallyDrop::new(self).0.as_ptr()) }
    }
}

impl<T: ?Sized> Drop for SharedBox<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is from a box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// The values of one table's column, which nobody writes during `'w`.
pub(crate) struct ColumnValues<'w, T> {
    start: NonNull<T>,
    len: usize,
    borrow: PhantomData<&'w [T]>,
}

impl<T: Component> ColumnValues<'_, T> {
    /// Where the value of a row begins, to prefetch it.
    #[inline(always)]
    pub(crate) fn address(&self, row: usize) -> *const u8 {
        Words::new(self.start.as_ptr().cast(), row, is_split::<T>()).first(size_of::<T>()).cast()
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, row: usize, read: impl FnOnce(&T) -> R) -> R {
        assert!(row < self.len);
        // SAFETY: the row holds a `T`, and is borrowed.
        unsafe { with_value(self.start.as_ptr(), row, read) }
    }

    /// Some rows in one piece. Those of a split column are put together in `room`.
    #[inline(always)]
    pub(crate) fn slice<'a>(&'a self, rows: Range<usize>, room: &'a mut Vec<T>) -> &'a [T] {
        assert!(rows.start <= rows.end && rows.end <= self.len);
        // SAFETY: the rows hold values, and are borrowed. A split component is `Copy`, and the room fits them.
        unsafe {
            if const { !is_split::<T>() } {
                return std::slice::from_raw_parts(self.start.as_ptr().add(rows.start), rows.len());
            }
            room.clear();
            room.reserve(rows.len());
            let (from, to) =
                (Words::new(self.start.as_ptr().cast(), rows.start, true), Words::of_value(room.as_mut_ptr().cast()));
            (0..rows.len()).for_each(|row| from.skip(row).copy_one(to.skip(row), size_of::<T>()));
            room.set_len(rows.len());
        }
        room
    }
}

impl Storage {
    /// Writes an entity's `T`, even an immutable one.
    #[inline(always)]
    pub(crate) fn value_mut<T: Component>(&mut self, entity: Entity, now: Version) -> Option<&mut T> {
        let cell = self.cell(entity, self.locate(entity)?, ComponentInfo::of::<T>())?;
        cell.stamp(now);
        // SAFETY: the cell holds a `T`, and the storage is borrowed mutably.
        Some(unsafe { &mut *cell.value() })
    }

    /// `at` is where the entity is. The borrow is mutable to rule writers out.
    #[inline(always)]
    pub(crate) fn value_at<T: Component>(&mut self, entity: Entity, at: Location) -> Option<&T> {
        assert!(self.tables[at.table].entities()[at.row.get()] == entity);
        // SAFETY: the row exists, the cell holds a `T`, and the storage is borrowed mutably.
        self.cell(entity, at, ComponentInfo::of::<T>()).map(|cell| unsafe { &*cell.value() })
    }
}

impl Table {
    /// The id in `row` for a message, with the entity's name if it has one.
    #[cold]
    pub(crate) fn label(&self, row: usize) -> String {
        let entity = self.entities[row];
        let Some(names) = self.find(ComponentInfo::of::<Name>()) else { return entity.to_string() };
        // SAFETY: the row exists, and names are never written in place.
        let name = unsafe { &*self.column(names).value(row).cast::<Name>() };
        format!("{entity} {:?}", name.as_str())
    }

    /// The value of a shared component for all rows, which is that of the first.
    pub(crate) fn shared_value(&self, component: &ComponentInfo) -> Option<RawSlice<'_>> {
        let column = self.column(self.find(component).filter(|_| component.is_shared() && self.len() > 0)?);
        // SAFETY: the first row exists, and shared values are never written in place.
        Some(unsafe { RawSlice::new(column.info(), column.value(0), 1) })
    }
}

/// A storage in which nothing is being written, so that all of it may be read.
#[derive(Clone, Copy)]
pub(crate) struct ReadView<'a>(&'a Storage);

impl<'a> ReadView<'a> {
    /// # Safety
    /// Nothing writes to the storage during `'a`.
    pub(crate) unsafe fn new(storage: &'a Storage) -> Self {
        Self(storage)
    }

    pub(super) fn exclusive(storage: &'a mut Storage) -> Self {
        Self(storage)
    }

    pub(crate) fn storage(self) -> &'a Storage {
        self.0
    }

    pub(crate) fn columns(self, table: TableId) -> impl Iterator<Item = (&'a Column, RawSlice<'a>)> {
        let table = &self.0.tables[table];
        // SAFETY: a column has a value for each row, and nothing is being written.
        table.columns.iter().map(|column| (column, unsafe { RawSlice::of_rows(&column.memory, 0..table.len()) }))
    }

    /// The sparse components that rows of the table have had.
    pub(crate) fn sparse_columns(self, table: TableId) -> impl Iterator<Item = SparseColumn<'a>> {
        let table = &self.0.tables[table];
        table.presences().iter().map(move |presence| {
            let set = self.0.set_of(presence);
            SparseColumn { presence, values: set.values(self), set, entities: table.entities() }
        })
    }

    /// Each component of an entity, sorted by name, with its value and whether it is on.
    pub(crate) fn values_at(self, at: Location) -> Vec<(RawSlice<'a>, bool)> {
        let row = at.row.get();
        let in_table = self.columns(at.table).map(|(column, values)| (values.row(row), column.is_on(row)));
        let sparse = self.sparse_columns(at.table).filter_map(|column| Some(column.values.row(column.place(row)?)));
        let mut values: Vec<_> = in_table.chain(sparse.map(|value| (value, true))).collect();
        sort_by_key(&mut values, |(value, _)| value.info().name());
        values
    }

    /// The resources, sorted by name.
    pub(crate) fn resources(self) -> Vec<ResourceRef<'a>> {
        // SAFETY: the storage owns them, and nothing is being written.
        self.0.resources.all().map(|resource| unsafe { resource.as_ref() }).collect()
    }
}

/// One sparse component in one table.
#[derive(Clone, Copy)]
pub(crate) struct SparseColumn<'a> {
    pub(crate) presence: &'a Presence,
    /// Those of all tables.
    pub(crate) values: RawSlice<'a>,
    set: &'a SparseSet,
    entities: &'a [Entity],
}

impl<'a> SparseColumn<'a> {
    /// The value of each row of the chunk that has one, in order.
    pub(crate) fn values_in(self, chunk: ChunkIndex) -> impl Iterator<Item = RawSlice<'a>> {
        let rows = offsets(self.presence.mask(chunk)).map(move |offset| chunk.first_row() + offset);
        rows.map(move |row| self.values.row(self.place(row).expect("the row has one")))
    }

    /// Where in `values` the row's is, if it has one.
    pub(crate) fn place(self, row: usize) -> Option<usize> {
        self.set.place(self.entities[row])
    }
}
