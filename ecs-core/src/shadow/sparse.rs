//! The part of a shadow that is for a sparse component. It keeps only the rows that have one.

use super::MarkIndex;
use super::{Projection, Shadow};
use crate::component::ComponentInfo;
use crate::entity::{Entity, Location, Row, TableId};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Grant, RowMask, Version, offsets};

pub(super) struct SparseTable<V> {
    chunks: Vec<SparseChunk<V>>,
    /// The count of edits of the table's masks when it was aligned.
    edits: u64,
}

struct SparseChunk<V> {
    rows: RowMask,
    /// One for each of `rows`, in order.
    kept: Vec<(Entity, V)>,
}

impl<V> SparseChunk<V> {
    #[inline]
    fn place(&self, offset: usize) -> usize {
        (self.rows & ((1 << offset) - 1)).count_ones() as usize
    }
}

impl<V> SparseTable<V> {
    #[inline]
    pub(super) fn get(&self, row: usize) -> Option<&(Entity, V)> {
        let (chunk, offset) = (self.chunks.get(row / CHUNK_ROWS)?, row % CHUNK_ROWS);
        (chunk.rows >> offset & 1 == 1).then(|| &chunk.kept[chunk.place(offset)])
    }

    pub(super) fn masks(&self) -> impl Iterator<Item = (ChunkIndex, RowMask)> {
        (0..).map(ChunkIndex::new).zip(self.chunks.iter().map(|chunk| chunk.rows))
    }
}

impl<P: Projection> Shadow<P> {
    /// `align` for a sparse component. With no `since`, every chunk is compared.
    pub(super) fn align_sparse(&mut self, grant: Grant<'_>, since: Option<Version>, marking: Option<&[MarkIndex]>) {
        let (tables, component) = (grant.storage.tables().as_slice(), ComponentInfo::of::<P::Source>());
        for id in (0..tables.len().max(self.sparse.len())).map(TableId::new) {
            let presence = tables.get(id.get()).and_then(|table| table.presence(component));
            let chunks = presence.map_or(0, |presence| presence.chunk_count());
            if chunks > 0 && self.sparse.len() <= id.get() {
                self.sparse.resize_with(id.get() + 1, || SparseTable { chunks: Vec::new(), edits: 0 });
            }
            let Some(table) = self.sparse.get_mut(id.get()) else { continue };
            table.chunks.resize_with(chunks.max(table.chunks.len()), || SparseChunk { rows: 0, kept: Vec::new() });
            let edits = table.edits;
            for chunk in (0..table.chunks.len()).map(ChunkIndex::new) {
                let is_current = since.zip(presence).is_some_and(|(since, presence)| {
                    presence.version(chunk) <= since && !presence.is_edited_since(chunk, edits)
                });
                if !is_current {
                    self.align_chunk(grant, (id, chunk), presence.map_or(0, |presence| presence.mask(chunk)), marking);
                }
            }
            let table = &mut self.sparse[id.get()];
            table.chunks.truncate(chunks);
            table.edits = presence.map_or(0, |presence| presence.edits());
        }
        if since.is_none() {
            self.forget_empty_masks();
        }
    }

    /// It goes row by row, and calls the user's code before it changes anything, so a panic leaves the shadow whole.
    fn align_chunk(
        &mut self,
        grant: Grant<'_>,
        (id, index): (TableId, ChunkIndex),
        present: RowMask,
        marking: Option<&[MarkIndex]>,
    ) {
        // After a restore, a hidden table can have the id of one that was not, and the entity the same row.
        let hidden = if present == 0 { 0 } else { self.hidden_rows(grant.storage, id, index) };
        let newly_hidden = hidden & !self.unseen.mask(id, index);
        for offset in offsets(present | self.sparse[id.get()].chunks[index.get()].rows) {
            let (row, bit) = (index.first_row() + offset, 1 << offset);
            let now = (present & bit != 0).then(|| grant.storage.tables()[id].entities()[row]);
            let now = now.map(|entity| (entity, grant.get::<P::Source>(entity).expect("its row has one")));
            let (at, chunk) =
                (Location { table: id, row: Row::new(row) }, &mut self.sparse[id.get()].chunks[index.get()]);
            let place = chunk.place(offset);
            let kept = chunk.kept.get_mut(place).filter(|_| chunk.rows & bit != 0);
            let left = match (kept, now) {
                (Some(kept), Some((entity, value))) if kept.0 == entity && newly_hidden & bit == 0 => {
                    if !(P::may_differ(&kept.1, value) && P::differs(&kept.1, value)) {
                        continue;
                    }
                    let old = std::mem::replace(&mut kept.1, P::project(value));
                    if let Some(sets) = marking {
                        let sets = sets.iter().filter(|_| !self.unseen.contains(at));
                        sets.for_each(|set| self.marks[set.get()].insert(at));
                        continue;
                    }
                    Some((entity, old))
                }
                (Some(kept), Some((entity, value))) => Some(std::mem::replace(kept, (entity, P::project(value)))),
                (Some(_), None) => Some(chunk.kept.remove(place)),
                (None, now) => {
                    chunk.kept.splice(place..place, now.map(|(entity, value)| (entity, P::project(value))));
                    None
                }
            };
            chunk.rows = chunk.rows & !bit | present & bit;
            if chunk.rows == 0 {
                chunk.kept = Vec::new();
            }
            if let Some((entity, value)) = left {
                self.depart(at, entity, value);
            }
            if now.is_some() {
                self.unseen.insert(at);
            }
        }
    }
}
