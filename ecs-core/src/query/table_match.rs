//! One query's view of one table, for code that visits rows in an order of its own.

use super::row_test::RowTest;
use super::state::MatchIndex;
use super::{QueryState, RowScope, TableColumns};
use crate::component::ComponentInfo;
use crate::entity::TableId;
use crate::storage::{ChunkIndex, RowMask, Storage, Table, Version};

#[derive(Clone, Copy)]
pub(crate) struct TableMatch<'a> {
    /// Every chunk counts as changed in it.
    scope: RowScope<'a>,
    matched: MatchIndex,
    id: TableId,
    test: Option<&'a RowTest>,
}

impl QueryState {
    /// `None` if no row of the table can match. The query must be one that looks entities up.
    pub(crate) fn in_table<'a>(&'a self, id: TableId, storage: &'a Storage) -> Option<TableMatch<'a>> {
        let scope = RowScope { state: self, storage, since: Version::NEVER };
        self.find(id).map(|matched| TableMatch { scope, matched, id, test: self.test(matched) })
    }
}

impl<'a> TableMatch<'a> {
    fn table(&self) -> &'a Table {
        &self.scope.storage.tables()[self.id]
    }

    /// Whether every row matches.
    pub(crate) fn is_whole(&self) -> bool {
        self.test.is_none()
    }

    /// The rows that match. Bits past the table's end mean nothing.
    pub(crate) fn rows(&self, chunk: ChunkIndex) -> RowMask {
        self.test.map_or(RowMask::MAX, |test| test.mask(self.scope, self.id, chunk, RowMask::MAX))
    }

    pub(crate) fn columns(&self, now: Version) -> TableColumns<'a> {
        let state = self.scope.state;
        TableColumns::new(self.scope, state.places(), self.matched, state.description().terms.len(), self.table(), now)
    }

    /// The components whose values or bits the query's data looks at. The table may lack some.
    pub(crate) fn read_components(&self) -> impl Iterator<Item = &'static ComponentInfo> + use<'a> {
        let terms = self.scope.state.description().terms.iter();
        terms.filter(|term| term.usage.mode().is_some()).map(|term| term.component)
    }

    /// The components that a row can gain, lose or switch without moving, and whose doing so the query notices.
    pub(crate) fn for_each_switch(&self, visit: &mut dyn FnMut(&'static ComponentInfo)) {
        let terms = self.scope.state.description().terms.iter();
        terms.filter(|term| term.component.is_sparse()).for_each(|term| visit(term.component));
        if let Some(test) = self.test {
            test.for_each_column(&mut |index| visit(self.table().column(index).info()));
            test.for_each_sparse(visit);
        }
    }
}
