//! The way back to an image. It leaves the chunks that are as they were there.

use super::image::{Chunks, ColumnImage, Contents, TableImage};
use super::rows::{ColumnPatch, TablePatch, overwrite_rows};
use super::write_log::{ChunkState, TableLog, WriteEpoch, WriteLog};
use super::{CHUNK_ROWS, ChunkIndex, Image, RawVec, ReadView, Storage, Transitions, Version, offsets};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Allocator, Entity, Location, Row, TableId};
use crate::error::FirstPanic;
use crate::jobs::Workers;
use crate::util::lock::unshared;

/// An entity with view data that no row is marked for, while its chunk is overwritten.
type Unplaced = (Entity, &'static ComponentInfo);

fn chunks(count: usize) -> impl Iterator<Item = ChunkIndex> {
    (0..count).map(ChunkIndex::new)
}

/// Gives `states` the image's epochs. A chunk that has its own already keeps its hash.
fn adopt<T>(states: &mut Vec<ChunkState>, image: Option<&Chunks<T>>) {
    states.resize_with(image.map_or(0, |image| image.epochs().len()), || ChunkState::new(WriteEpoch::UNKNOWN));
    let pairs = states.iter_mut().zip(image.into_iter().flat_map(Chunks::epochs));
    pairs.filter(|(state, epoch)| state.epoch != *epoch).for_each(|(state, epoch)| *state = ChunkState::new(epoch));
}

impl TableImage {
    /// `chunk` is one of the table's.
    fn ids_in(&self, chunk: ChunkIndex) -> &[Entity] {
        self.ids.data(chunk).expect("a table has no empty chunk")
    }

    fn stale_ids(&self, log: &TableLog) -> impl Iterator<Item = ChunkIndex> {
        chunks(self.len.div_ceil(CHUNK_ROWS)).filter(|&chunk| !self.ids.matches(&log.ids, chunk))
    }
}

impl Storage {
    /// Makes the entities and tables those of the image. View data stays on the entities that live on, and is stamped
    /// `now`. After a panic there are no entities.
    pub(crate) fn restore(&mut self, image: &Image, workers: Workers<'_>, now: Version) {
        self.restores += 1;
        let mut log = std::mem::take(unshared(&mut self.tables.write_log));
        log.update(ReadView::exclusive(self), workers.options);
        let (mut escaped, mut caught) = (FirstPanic::default(), FirstPanic::default());
        escaped.run(|| self.overwrite(&image.0, &mut log, (workers, now), &mut caught));
        if escaped.happened() || caught.happened() {
            self.entities = Allocator::new();
            self.keep_tables(0, &mut caught);
            self.sparse.clear(&mut caught);
        } else {
            self.log_restore(&image.0, &mut log);
            log.latest = std::sync::Arc::downgrade(&image.0);
            *unshared(&mut self.tables.write_log) = log;
        }
        escaped.resume();
        caught.resume();
    }

    /// How many of the first tables have the components of the image's.
    pub(super) fn tables_in_common(&self, image: &Contents) -> usize {
        image.tables.iter().zip(self.tables.as_slice()).take_while(|(image, ours)| image.types == ours.types).count()
    }

    /// A panic leaves each table and each set whole, but not in step with the others or the allocator.
    fn overwrite(
        &mut self,
        image: &Contents,
        log: &mut WriteLog,
        (workers, now): (Workers<'_>, Version),
        panic: &mut FirstPanic,
    ) {
        let (common, blank) = (self.tables_in_common(image), TableLog::default());
        let known = |id: TableId| log.tables[..common].get(id.get()).unwrap_or(&blank);
        let tables = || (0..).map(TableId::new).zip(&image.tables);

        // Values that are left out are taken from where their entities are now.
        let (mut patches, mut sparse) = (Vec::new(), Vec::new());
        for (id, table) in tables() {
            patches.extend(self.patch(id, table, known(id)));
            sparse.extend(table.sparse.iter().map(|column| self.sparse_patch(id, table, column, known(id))));
        }
        let mut unplaced = Vec::new();
        for id in self.tables.ids() {
            let table = image.tables[..common].get(id.get());
            self.vacate(id, table, &log.tables[id.get()], &mut unplaced, panic);
        }
        let vacant_kept =
            chunks(log.vacant_chunks.len()).take_while(|&one| image.vacant.matches(&log.vacant_chunks, one));
        let vacant_kept = vacant_kept.count();
        log.vacant.drain(log.vacant.len().min(vacant_kept * CHUNK_ROWS)..).for_each(|id| self.entities.retire(id));

        self.keep_tables(common, panic);
        for (id, table) in tables().skip(common) {
            let primary = self.tables.primary_for(table.columns.iter().map(|column| column.info).collect());
            if primary != id {
                self.tables.add_sibling(primary);
            }
        }
        overwrite_rows(&mut self.tables, patches, (workers, &mut log.copy_cost), panic);

        self.entities.resize(image.slots, image.alive);
        for (id, table) in tables() {
            for chunk in table.stale_ids(known(id)) {
                let places = (chunk.first_row()..).map(|row| Location { table: id, row: Row::new(row) });
                table.ids_in(chunk).iter().zip(places).for_each(|(&entity, at)| self.entities.place(entity, at));
            }
            self.restore_chunk_meta(id, table, now);
            if table.len > 0 && self.tables.is_transient(id) {
                self.tables.note_stranded_rows();
            }
        }
        let first_new = log.vacant.len();
        log.vacant.extend(
            chunks(image.vacant.epochs().len()).skip(vacant_kept).flat_map(|one| image.vacant.data(one)).flatten(),
        );
        self.entities.set_vacant_list(&log.vacant, first_new);
        for (entities, values) in sparse {
            let set = self.sparse.id_for(values.info());
            self.sparse[set].extend(entities, values);
        }
        self.place_view_data(unplaced, now, panic);
    }

    /// What the table with this id lacks to be the image's, if anything.
    fn patch<'a>(&mut self, id: TableId, table: &'a TableImage, log: &TableLog) -> Option<TablePatch<'a>> {
        let ids: Vec<_> = table.stale_ids(log).map(|chunk| (chunk, table.ids_in(chunk))).collect();
        let has_same_rows = ids.is_empty() && table.len == log.len;
        let all_chunks = || chunks(table.len.div_ceil(CHUNK_ROWS));
        let mut columns = Vec::new();
        for (index, column) in table.columns.iter().enumerate().filter(|_| table.len.max(log.len) > 0) {
            let states = log.columns.get(index).map_or(&[][..], Vec::as_slice);
            let stale = all_chunks().filter(|&chunk| !column.values.matches(states, chunk));
            let values = |chunk| column.values.data(chunk).expect("a table has no empty chunk").view();
            let mut whole = RawVec::new(column.info);
            columns.push(match &column.fill {
                Some(_) if has_same_rows => ColumnPatch::Chunks(Vec::new()),
                Some(fill) => {
                    for (index, &entity) in all_chunks().flat_map(|chunk| table.ids_in(chunk)).enumerate() {
                        fill(&mut whole);
                        if let Some(at) = self.locate(entity) {
                            self.tables[at.table].swap_value(at.row.get(), &mut whole, index);
                        }
                    }
                    ColumnPatch::Whole(whole)
                }
                None if column.info.traits.has(Traits::NEEDS_DROP) => {
                    whole.reserve(table.len);
                    all_chunks().for_each(|chunk| whole.push_clones(values(chunk)));
                    ColumnPatch::Whole(whole)
                }
                None => ColumnPatch::Chunks(stale.map(|chunk| (chunk, values(chunk))).collect()),
            });
        }
        let is_empty = |column: &ColumnPatch<'_>| matches!(column, ColumnPatch::Chunks(chunks) if chunks.is_empty());
        (!has_same_rows || !columns.iter().all(is_empty)).then_some(TablePatch {
            table: id,
            len: table.len,
            ids,
            columns,
        })
    }

    /// The values of a sparse component in the chunks that differ, with their entities. For one that the image did not
    /// copy, they are those that the entities have now, or stand-ins.
    fn sparse_patch(
        &mut self,
        id: TableId,
        table: &TableImage,
        column: &ColumnImage,
        log: &TableLog,
    ) -> (Vec<Entity>, RawVec) {
        let place = self.tables.as_slice().get(id.get()).and_then(|ours| ours.presence_place(column.info));
        let states = place.and_then(|place| log.sparse.get(place)).map_or(&[][..], |log| &log.chunks);
        let (mut entities, mut values, set) = (Vec::new(), RawVec::new(column.info), self.sparse.id_for(column.info));
        for (chunk, meta) in (0..).map(ChunkIndex::new).zip(&column.chunk_meta) {
            if !column.values.matches(states, chunk) {
                entities.extend(offsets(!meta.off).map(|offset| table.ids_in(chunk)[offset]));
                column.values.data(chunk).into_iter().for_each(|chunk| values.push_clones(chunk.view()));
            }
        }
        if let Some(fill) = &column.fill {
            for (index, &entity) in entities.iter().enumerate() {
                fill(&mut values);
                self.sparse[set].swap_value(entity, &mut values, index);
            }
        }
        (entities, values)
    }

    /// Takes the entities in the chunks that differ from `image` out of the allocator, and drops their sparse values.
    fn vacate(
        &mut self,
        id: TableId,
        image: Option<&TableImage>,
        log: &TableLog,
        unplaced: &mut Vec<Unplaced>,
        panic: &mut FirstPanic,
    ) {
        let table = &mut self.tables[id];
        let has_other_rows = |&chunk: &ChunkIndex| image.is_none_or(|image| !image.ids.matches(&log.ids, chunk));
        for chunk in chunks(log.ids.len()).filter(has_other_rows) {
            table.entities[chunk.rows(table.len())].iter().for_each(|&entity| self.entities.retire(entity));
        }
        for (place, states) in log.sparse.iter().enumerate() {
            let (info, set) = (table.presences()[place].info(), table.presences()[place].set);
            let column = image.and_then(|image| image.sparse(info));
            let is_stale = |chunk: &ChunkIndex| match info.is_view() {
                true => has_other_rows(chunk),
                false => column.is_none_or(|column| !column.values.matches(&states.chunks, *chunk)),
            };
            for chunk in chunks(table.presences()[place].chunk_count()).filter(is_stale) {
                for row in offsets(table.presences()[place].mask(chunk)).map(|offset| chunk.first_row() + offset) {
                    table.presences_mut()[place].forget(row);
                    match info.is_view() {
                        true => unplaced.push((table.entities[row], info)),
                        false => self.sparse[set].remove(table.entities[row], panic),
                    }
                }
            }
        }
        let len = image.map_or(0, |image| image.len);
        table.presences_mut().iter_mut().for_each(|presence| presence.truncate(len));
    }

    /// In an empty table too: rows that came and went since may have left versions from a future that is being undone.
    /// Values that are left out have not gone back, so they count as changed, as after a load.
    fn restore_chunk_meta(&mut self, id: TableId, image: &TableImage, now: Version) {
        let table = &mut self.tables[id];
        for (column, from) in table.columns_to_restamp().iter_mut().zip(&image.columns) {
            column.set_chunk_meta(&from.chunk_meta);
            from.fill.iter().for_each(|_| column.stamp_whole(now));
        }
        table.presences_mut().iter_mut().filter(|one| !one.info().is_view()).for_each(|presence| presence.clear());
        for from in &image.sparse {
            let presence = self.tables.presence_for(id, from.info, &mut self.sparse);
            presence.set_chunk_meta(&from.chunk_meta);
            from.fill.iter().for_each(|_| presence.stamp_rows(0..image.len, now));
        }
    }

    fn place_view_data(&mut self, unplaced: Vec<Unplaced>, now: Version, panic: &mut FirstPanic) {
        for (entity, info) in unplaced {
            match self.locate(entity).filter(|at| !self.tables[at.table].has(Traits::DESPAWNED)) {
                Some(at) => self.tables.presence_for(at.table, info, &mut self.sparse).insert(at.row.get(), now),
                None => {
                    let set = self.sparse.id_for(info);
                    self.sparse[set].remove(entity, panic);
                }
            }
        }
    }

    /// Tells the log that each chunk is now the image's. One that the image did not copy gets a new epoch later.
    fn log_restore(&self, image: &Contents, log: &mut WriteLog) {
        adopt(&mut log.vacant_chunks, Some(&image.vacant));
        log.tables.resize_with(image.tables.len(), TableLog::default);
        for ((log, from), table) in log.tables.iter_mut().zip(&image.tables).zip(self.tables.as_slice()) {
            log.catch_up(table);
            adopt(&mut log.ids, Some(&from.ids));
            log.columns.iter_mut().zip(&from.columns).for_each(|(states, from)| adopt(states, Some(&from.values)));
            for (log, presence) in log.sparse.iter_mut().zip(table.presences()) {
                adopt(&mut log.chunks, from.sparse(presence.info()).map(|from| &from.values));
            }
        }
        self.tables.log_records();
    }

    /// Drops all tables but the first `count`. The ids of their entities are the caller's business.
    fn keep_tables(&mut self, count: usize, panic: &mut FirstPanic) {
        if count < self.tables.as_slice().len() {
            self.transitions = Transitions::default();
            self.tables.truncate(count, panic);
        }
    }
}
