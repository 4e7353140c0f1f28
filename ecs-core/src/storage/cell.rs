//! One entity's components, wherever each is kept.

use std::ptr::NonNull;

use super::{Column, Presence, Selection, SparseSet, Storage, Version};
use crate::component::{Component, ComponentInfo, ComponentList, Traits, is_split};
use crate::entity::{Entity, Location};
use crate::util::sort::sort_by_key;

/// One component of one entity. Whoever follows its pointer must have the right to the value.
#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    InTable(&'a Column, usize),
    Sparse(&'a Presence, usize, NonNull<u8>),
}

impl Cell<'_> {
    /// `T` is the component's type. Panics if that is split.
    #[inline(always)]
    pub(crate) fn value<T: Component>(self) -> *mut T {
        assert!(const { !is_split::<T>() });
        let (start, row) = self.place::<T>();
        start.wrapping_add(row)
    }

    /// The start of a column and a row in it, as `with_value` takes them. A sparse value is a column of one.
    #[inline(always)]
    pub(crate) fn place<T>(self) -> (*mut T, usize) {
        match self {
            Self::InTable(column, row) => (column.data().cast().as_ptr(), row),
            Self::Sparse(.., value) => (value.cast().as_ptr(), 0),
        }
    }

    #[inline(always)]
    pub(crate) fn stamp(self, now: Version) {
        match self {
            Self::InTable(column, row) => column.stamp_row(row, now),
            Self::Sparse(presence, row, _) => presence.stamp_row(row, now),
        }
    }

    #[inline]
    pub(crate) fn is_on(self) -> bool {
        if let Self::InTable(column, row) = self { column.is_on(row) } else { true }
    }

    #[inline]
    pub(crate) fn toggle(self, on: bool, now: Version) {
        if let Self::InTable(column, row) = self {
            column.toggle(row, on, now);
        }
    }
}

impl Storage {
    /// `at` is where the entity is.
    #[inline(always)]
    pub(crate) fn cell(&self, entity: Entity, at: Location, component: &ComponentInfo) -> Option<Cell<'_>> {
        let table = &self.tables[at.table];
        if component.is_sparse() {
            let presence = table.presence(component)?;
            Some(Cell::Sparse(presence, at.row.get(), self.set_of(presence).value(entity, component.layout.size())?))
        } else {
            Some(Cell::InTable(table.column(table.find(component)?), at.row.get()))
        }
    }

    #[inline(always)]
    pub(crate) fn set_of(&self, presence: &Presence) -> &SparseSet {
        &self.sparse[presence.set]
    }

    #[inline(always)]
    pub(crate) fn has(&self, at: Location, component: &ComponentInfo) -> bool {
        let table = &self.tables[at.table];
        match component.is_sparse() {
            true => table.presence(component).is_some_and(|presence| presence.has(at.row.get())),
            false => table.find(component).is_some(),
        }
    }

    /// Whether any component of the rows has any of `traits`.
    #[inline(always)]
    pub(crate) fn any_has(&self, rows: Selection, traits: Traits) -> bool {
        let table = &self.tables[rows.table()];
        table.may_have(traits) && (table.has(traits) || self.any_sparse_has(rows.packed(), traits))
    }

    #[inline(never)]
    fn any_sparse_has(&self, rows: Location, traits: Traits) -> bool {
        let rows = Selection::unpack(rows);
        let mut presences = self.tables[rows.table()].presences().iter().filter(|presence| presence.traits.has(traits));
        presences.any(
            |presence| if let Selection::Row(at) = rows { presence.has(at.row.get()) } else { !presence.is_empty() },
        )
    }

    /// The entity's components: first those in its table, then the sparse ones.
    #[inline]
    pub(crate) fn components_at(&self, at: Location) -> impl Iterator<Item = &'static ComponentInfo> {
        let table = &self.tables[at.table];
        let sparse = table.presences().iter().filter(move |presence| presence.has(at.row.get()));
        table.components().chain(sparse.map(Presence::info))
    }

    /// Those of them that `picks` wants: the indexes of links, and then the others by name, however they are kept.
    pub(crate) fn sorted_components_at(
        &self,
        at: Location,
        picks: impl Fn(&'static ComponentInfo) -> bool,
    ) -> ComponentList {
        let mut components: ComponentList = self.components_at(at).filter(|info| picks(info)).collect();
        if components.last().is_some_and(|last| last.is_sparse()) {
            sort_by_key(&mut components, |info| (!info.traits.has(Traits::INDEX), info.name()));
        }
        components
    }

    /// The entity's id for a message, with its name if it has one.
    #[cold]
    pub(crate) fn label(&self, entity: Entity) -> String {
        self.locate(entity).map_or_else(|| entity.to_string(), |at| self.tables[at.table].label(at.row.get()))
    }
}
