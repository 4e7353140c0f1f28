//! Sorts the entities of an archetype into tables by their shared values.
//!
//! Edges lead to the archetype's primary table, where a row stays only until it is settled into a sibling. Each row
//! keeps its own copy of a shared value, so a table's values are those of its first row. An empty sibling therefore
//! holds nothing alive, and is free for any values.

use super::rows::move_row;
use super::{ColumnIndex, Storage, Table, Version};
use crate::entity::{Location, Row, TableId};

impl Storage {
    /// Empties `table` into its siblings, if it is a primary table.
    #[cold]
    pub(super) fn place_shared(&mut self, table: TableId, now: Version) {
        if self.tables[table].primary != table {
            return;
        }
        let moves: Vec<_> = (0..self.tables[table].columns.len()).map(ColumnIndex::new).collect();
        while self.tables[table].len() > 0 {
            let home = self.home_of_first_row(table);
            let from = Location { table, row: Row::new(0) };
            // SAFETY: the row exists, and siblings have the same columns in the same order.
            unsafe { move_row(&mut self.tables, &mut self.entities, from, home, &moves, now) };
        }
    }

    fn home_of_first_row(&mut self, primary: TableId) -> TableId {
        let siblings = || self.tables.siblings(primary).iter().copied();
        siblings()
            .find(|&sibling| first_rows_agree(&self.tables[primary], &self.tables[sibling]))
            .or_else(|| siblings().find(|&sibling| self.tables[sibling].len() == 0))
            .unwrap_or_else(|| self.tables.add_sibling(primary))
    }
}

fn first_rows_agree(ours: &Table, sibling: &Table) -> bool {
    ours.len() > 0
        && sibling.len() > 0
        && ours.columns.iter().zip(&sibling.columns).all(|(ours, theirs)| {
            // SAFETY: both rows exist and hold this type, and shared values are never written in place.
            ours.info().same_shared_value.is_none_or(|same| unsafe { same(ours.value(0), theirs.value(0)) })
        })
}
