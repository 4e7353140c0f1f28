//! One query's view of one table, for code that visits rows in an order of its own.

use super::row_test::RowTest;
use super::state::MatchIndex;
use super::{QueryState, TableColumns};
use crate::entity::TableId;
use crate::storage::{ChunkIndex, Column, RowMask, Table, Tables, Version};

#[derive(Clone, Copy)]
pub(crate) struct TableMatch<'a> {
    state: &'a QueryState,
    matched: MatchIndex,
    table: &'a Table,
    test: Option<&'a RowTest>,
}

impl QueryState {
    /// `None` if no row of the table can match. The query must be one that looks entities up.
    pub(crate) fn in_table<'a>(&'a self, id: TableId, tables: &'a Tables) -> Option<TableMatch<'a>> {
        self.find(id).map(|matched| TableMatch { state: self, matched, table: &tables[id], test: self.test(matched) })
    }
}

impl<'a> TableMatch<'a> {
    /// Whether every row matches.
    pub(crate) fn is_whole(&self) -> bool {
        self.test.is_none()
    }

    /// The rows that match, where every chunk counts as changed. Bits past the table's end mean nothing.
    pub(crate) fn rows(&self, chunk: ChunkIndex) -> RowMask {
        self.test.map_or(RowMask::MAX, |test| test.mask(self.table, chunk, Version::NEVER))
    }

    pub(crate) fn columns(&self, now: Version) -> TableColumns<'a> {
        TableColumns::new(self.state.places(), self.matched, self.state.description().terms.len(), self.table, now)
    }

    /// The columns whose values or bits the query's data looks at.
    pub(crate) fn read_columns(&self) -> impl Iterator<Item = &'a Column> {
        let terms = &self.state.description().terms;
        let columns = terms.iter().zip(&self.state.places()[self.matched.get() * terms.len()..]);
        columns
            .filter(|(term, _)| term.usage.mode().is_some())
            .filter_map(|(_, at)| self.table.columns().get(at.column.get()))
    }

    /// The columns that decide which rows match.
    pub(crate) fn tested_columns(&self) -> Vec<&'a Column> {
        let mut columns = Vec::new();
        self.test.inspect(|test| test.for_each_column(&mut |index| columns.push(self.table.column(index))));
        columns
    }
}
