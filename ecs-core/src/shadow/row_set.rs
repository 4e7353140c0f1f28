//! A set of rows, with a bit for each.

use crate::entity::{Location, Row, TableId};
use crate::storage::{CHUNK_ROWS, ChunkIndex, RowMask, offsets};

/// For each table, a mask for each chunk up to the last that has had a row since the table's masks were cleared.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowSet(Vec<Vec<RowMask>>);

impl RowSet {
    #[inline]
    pub(crate) fn masks(&self, table: TableId) -> &[RowMask] {
        self.0.get(table.get()).map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(crate) fn mask(&self, table: TableId, chunk: ChunkIndex) -> RowMask {
        self.masks(table).get(chunk.get()).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn add_mask(&mut self, table: TableId, chunk: ChunkIndex, rows: RowMask) {
        if rows != 0 {
            if self.0.len() <= table.get() {
                self.0.resize_with(table.get() + 1, Vec::new);
            }
            let masks = &mut self.0[table.get()];
            if masks.len() <= chunk.get() {
                masks.resize(chunk.get() + 1, 0);
            }
            masks[chunk.get()] |= rows;
        }
    }

    #[inline]
    pub(crate) fn insert(&mut self, at: Location) {
        self.add_mask(at.table, ChunkIndex::of(at.row.get()), bit(at));
    }

    /// Adds the rows of a table from `first` up to `end`.
    pub(crate) fn insert_rows(&mut self, table: TableId, first: usize, end: usize) {
        for chunk in (first / CHUNK_ROWS..end.div_ceil(CHUNK_ROWS)).rev().map(ChunkIndex::new) {
            self.add_mask(table, chunk, chunk.mask(end) & !chunk.mask(first));
        }
    }

    #[inline]
    pub(crate) fn contains(&self, at: Location) -> bool {
        self.mask(at.table, ChunkIndex::of(at.row.get())) & bit(at) != 0
    }

    /// Says whether the row was in the set.
    #[inline]
    pub(crate) fn remove(&mut self, at: Location) -> bool {
        let was_in = self.contains(at);
        if was_in {
            self.0[at.table.get()][ChunkIndex::of(at.row.get()).get()] ^= bit(at);
        }
        was_in
    }

    pub(crate) fn remove_all(&mut self, other: &Self) {
        self.narrow(|table, masks| masks.iter_mut().zip(other.masks(table)).for_each(|(mask, rows)| *mask &= !rows));
    }

    /// Keeps its memory.
    pub(crate) fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    /// The tables that may have rows in the set.
    pub(crate) fn tables(&self) -> impl Iterator<Item = (TableId, &[RowMask])> {
        let all = self.0.iter().enumerate().map(|(table, masks)| (TableId::new(table), &masks[..]));
        all.filter(|(_, masks)| !masks.is_empty())
    }

    /// Lets `narrow` take rows out of each table that may have some.
    pub(crate) fn narrow(&mut self, mut narrow: impl FnMut(TableId, &mut Vec<RowMask>)) {
        for (table, masks) in self.0.iter_mut().enumerate().filter(|(_, masks)| !masks.is_empty()) {
            narrow(TableId::new(table), masks);
            masks.truncate(masks.iter().rposition(|&mask| mask != 0).map_or(0, |last| last + 1));
        }
    }

    /// The chunks that have rows in the set, in the order of iteration.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = (TableId, ChunkIndex, RowMask)> {
        self.tables().flat_map(|(table, masks)| {
            let filled = masks.iter().enumerate().filter(|(_, mask)| **mask != 0);
            filled.map(move |(chunk, &mask)| (table, ChunkIndex::new(chunk), mask))
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Location> {
        self.chunks().flat_map(|(table, chunk, mask)| rows_of(table, chunk, mask))
    }
}

#[inline]
fn bit(at: Location) -> RowMask {
    1 << (at.row.get() % CHUNK_ROWS)
}

/// The place of the first mask that has a row.
#[inline]
pub(crate) fn first_filled(masks: &[RowMask]) -> Option<usize> {
    if *masks.first()? != 0 {
        return Some(0);
    }
    // Sixteen at a time, with one branch.
    let is_empty = |group: &&[RowMask; 16]| group.iter().fold(0, |rows, mask| rows | mask) == 0;
    let skipped = masks.as_chunks().0.iter().take_while(is_empty).count() * 16;
    Some(skipped + masks[skipped..].iter().position(|&mask| mask != 0)?)
}

/// The rows whose bits are set, in order.
#[inline]
pub(crate) fn rows_of(table: TableId, chunk: ChunkIndex, mask: RowMask) -> impl Iterator<Item = Location> {
    offsets(mask).map(move |offset| Location { table, row: Row::new(chunk.first_row() + offset) })
}
