//! Proofs of the right to use values in a shared storage.
#![allow(unsafe_code)]

use super::{Column, RawSlice, ResourceRef, Storage};
use crate::entity::TableId;

/// A storage in which nothing is being written, so that all of it may be read.
#[derive(Clone, Copy)]
pub(crate) struct ReadView<'a>(&'a Storage);

impl<'a> ReadView<'a> {
    /// # Safety
    /// Nothing writes to the storage during `'a`.
    pub(crate) unsafe fn new(storage: &'a Storage) -> Self {
        Self(storage)
    }

    pub(crate) fn storage(self) -> &'a Storage {
        self.0
    }

    pub(crate) fn columns(self, table: TableId) -> impl Iterator<Item = (&'a Column, RawSlice<'a>)> {
        let table = &self.0.tables[table];
        // SAFETY: a column has a value for each row, and nothing is being written.
        table
            .columns
            .iter()
            .map(|column| (column, unsafe { RawSlice::new(column.info(), column.value(0), table.len()) }))
    }

    /// The resources, sorted by name.
    pub(crate) fn resources(self) -> Vec<ResourceRef<'a>> {
        // SAFETY: nothing is being written.
        unsafe { self.0.resources.read_all() }
    }
}
