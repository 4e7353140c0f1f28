//! Replaces placeholders with the ids that a playback has given them.

use std::any::TypeId;
use std::sync::Arc;

use super::{CHUNK_ROWS, ChunkIndex, Storage, Version, offsets};
use crate::component::Traits;
use crate::entity::{NewIds, WhichIds};

impl Storage {
    /// The components with a column that was written at `since` or later.
    pub(crate) fn written_since(&self, since: Version) -> Vec<TypeId> {
        let (mut written, before) = (Vec::new(), Version(since.0.saturating_sub(1)));
        for table in self.tables.as_slice().iter().filter(|table| table.len() > 0) {
            for column in table.columns() {
                let is_written = column.first_changed(0..table.len().div_ceil(CHUNK_ROWS), before).is_some();
                if is_written && !written.contains(&column.info().id) {
                    written.push(column.info().id);
                }
            }
        }
        written
    }

    /// Translates the placeholders in the chunks and resources that were written at `since` or later. A chunk that had one
    /// counts as changed. With `only`, no other columns can have one.
    pub(crate) fn translate_written(
        &mut self,
        ids: &[Arc<NewIds>],
        [since, now]: [Version; 2],
        only: Option<&[TypeId]>,
    ) {
        let mut reshared = Vec::new();
        for id in self.tables.ids() {
            let (table, before) = (&mut self.tables[id], Version(since.0.saturating_sub(1)));
            for column in 0..table.columns.len() {
                if only.is_some_and(|only| !only.contains(&table.types[column])) {
                    continue;
                }
                let mut chunks = 0..table.len().div_ceil(CHUNK_ROWS);
                while let Some(chunk) = table.columns[column].first_changed(chunks.clone(), before) {
                    let (first, mut had_one) = (chunk.first_row(), false);
                    table.map_entities(column, chunk.rows(table.len()), WhichIds::Placeholders, &mut |id| {
                        let real = NewIds::translate(ids, id);
                        had_one |= real != id;
                        real
                    });
                    if had_one {
                        table.columns[column].stamp_row(first, now);
                        reshared.extend(
                            (first == 0 && table.columns[column].info().traits.has(Traits::SHARED)).then_some(id),
                        );
                    }
                    chunks.start = chunk.get() + 1;
                }
            }
            for presence in table.presences().iter().filter(|presence| !presence.traits.has(Traits::INDEX)) {
                let chunks = (0..presence.chunk_count()).map(ChunkIndex::new);
                for chunk in chunks.filter(|&chunk| presence.version(chunk) > before) {
                    for row in offsets(presence.mask(chunk)).map(|offset| chunk.first_row() + offset) {
                        self.sparse[presence.set].map_entities(table.entities[row], &mut |id| {
                            let real = NewIds::translate(ids, id);
                            if real != id {
                                presence.stamp_rows(row..row + 1, now);
                            }
                            real
                        });
                    }
                }
            }
        }
        self.resources.map_written(since, now, &|id| NewIds::translate(ids, id));
        reshared.into_iter().for_each(|table| self.merge_with_equal_sibling(table, now));
    }
}
