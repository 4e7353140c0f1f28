//! Tells which chunks are as they were, so that snapshots, restores and checksums can skip them.
//!
//! Change versions cannot tell, for a restore winds them back and direct writes share one. So each update of the log gives
//! the chunks that were written a new *write epoch*. It finds them by the [stamps](super::stamp) that writers set anyway,
//! by the tables' lengths, and by the holes that were filled. A loop stamps all its rows, so a stamped chunk is first compared
//! with the latest image. The log is no game state.

use std::any::TypeId;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{MutexGuard, Weak};

use super::image::{Contents, TableImage};
use super::{CHUNK_ROWS, ChunkIndex, Presence, ReadView, Table};
use crate::component::ComponentInfo;
use crate::entity::{Entity, TableId};
use crate::jobs::{RowCost, RunOptions};
use crate::util::index::UniqueId;
use crate::util::lock::lock;

/// Two chunks in the same place with the same epoch hold the same, in any world or snapshot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct WriteEpoch(UniqueId);

impl WriteEpoch {
    /// Of a chunk that is to get a new one.
    pub(super) const UNKNOWN: Self = Self(UniqueId::NONE);
}

pub(crate) struct ChunkState {
    pub(super) epoch: WriteEpoch,
    /// 0 until it is known.
    hash: AtomicU64,
}

impl ChunkState {
    pub(super) fn new(epoch: WriteEpoch) -> Self {
        Self { epoch, hash: AtomicU64::new(0) }
    }

    #[inline]
    pub(crate) fn hash(&self) -> u64 {
        self.hash.load(Relaxed)
    }

    /// A hash that happens to be 0 is only computed again.
    #[inline]
    pub(crate) fn lacks_hash(&self) -> bool {
        self.hash() == 0
    }

    pub(crate) fn set_hash(&self, hash: u64) {
        self.hash.store(hash, Relaxed);
    }
}

#[derive(Default)]
pub(crate) struct TableLog {
    pub(super) len: usize,
    /// How many rows have left since then.
    holes: usize,
    pub(crate) ids: Vec<ChunkState>,
    pub(crate) columns: Vec<Vec<ChunkState>>,
    /// One for each of the table's presences. That of view data has no chunks.
    pub(crate) sparse: Vec<SparseLog>,
}

pub(crate) struct SparseLog {
    component: TypeId,
    /// The presence's count of edits at the last update.
    edits: u64,
    pub(crate) chunks: Vec<ChunkState>,
}

#[derive(Default)]
pub(crate) struct WriteLog {
    pub(crate) tables: Vec<TableLog>,
    /// The ids that the vacant slots will give, the last one first. They are cut into chunks as rows are.
    pub(crate) vacant: Vec<Entity>,
    pub(crate) vacant_chunks: Vec<ChunkState>,
    /// The image that was taken or restored last, with which the next shares its chunks.
    pub(super) latest: Weak<Contents>,
    pub(crate) hash_cost: RowCost,
    pub(super) copy_cost: RowCost,
}

/// Whether the values change only where they are stamped. Any other type can change through a shared reference.
fn is_skippable(component: &ComponentInfo) -> bool {
    (component.vtable.is_copy)() || component.layout.size() == 0
}

/// Makes `states` have `count` chunks, and gives the `epoch` to the new ones and those that `is_written` picks.
#[inline]
fn renew(
    states: &mut Vec<ChunkState>,
    count: usize,
    epoch: WriteEpoch,
    is_written: impl Fn(ChunkIndex, WriteEpoch) -> bool,
) {
    states.resize_with(count, || ChunkState::new(WriteEpoch::UNKNOWN));
    for (chunk, state) in (0..).map(ChunkIndex::new).zip(states) {
        if is_written(chunk, state.epoch) | (state.epoch == WriteEpoch::UNKNOWN) {
            *state = ChunkState::new(epoch);
        }
    }
}

impl TableLog {
    fn update(&mut self, (from, id): (ReadView<'_>, TableId), latest: Option<&TableImage>, epoch: WriteEpoch) {
        let table = &from.storage().tables[id];
        if !table.start_logging() {
            *self = Self::default();
        }
        self.holes = 0;
        let chunks = table.len().div_ceil(CHUNK_ROWS);
        if self.len != table.len() {
            self.ids.truncate(self.len.min(table.len()) / CHUNK_ROWS);
            self.len = table.len();
        }
        renew(&mut self.ids, chunks, epoch, |_, _| false);
        self.fit(table);
        let has_other_rows = |chunk: ChunkIndex| self.ids[chunk.get()].epoch == epoch;
        for (index, (states, (column, values))) in self.columns.iter_mut().zip(from.columns(id)).enumerate() {
            let (is_all_stamped, is_skippable) = (column.log_whole(), is_skippable(column.info()));
            let is_as_it_was = |chunk: ChunkIndex, old| {
                let (rows, off) = (values.rows(chunk.rows(table.len())), column.off_rows(chunk));
                latest.is_some_and(|latest| latest.columns[index].holds((chunk, old), rows, off))
            };
            renew(states, chunks, epoch, |chunk, old| {
                let is_stamped = column.log_chunk(chunk) | is_all_stamped;
                !is_skippable || has_other_rows(chunk) || (is_stamped && !is_as_it_was(chunk, old))
            });
        }
        for (log, presence) in self.sparse.iter_mut().zip(table.presences()).filter(|(_, one)| !one.info().is_view()) {
            let (all, edits) = (!is_skippable(presence.info()), std::mem::replace(&mut log.edits, presence.edits()));
            renew(&mut log.chunks, presence.chunk_count(), epoch, |chunk, _| {
                presence.log_chunk(chunk) | all | presence.is_edited_since(chunk, edits) | has_other_rows(chunk)
            });
        }
    }

    /// Gives it a list for each column and presence of the table.
    fn fit(&mut self, table: &Table) {
        self.columns.resize_with(table.columns().len(), Vec::new);
        for (place, Presence { id, .. }) in table.presences().iter().enumerate() {
            if self.sparse.get(place).is_none_or(|log| log.component != *id) {
                self.sparse.insert(place, SparseLog { component: *id, edits: 0, chunks: Vec::new() });
            }
        }
    }

    /// Counts all writes to the table as known. The caller sets the epochs.
    pub(super) fn catch_up(&mut self, table: &Table) {
        if !table.start_logging() {
            *self = Self::default();
        }
        self.fit(table);
        (self.len, self.holes) = (table.len(), 0);
        let chunks = |count: usize| (0..count).map(ChunkIndex::new);
        for column in table.columns() {
            column.log_whole();
            chunks(table.len().div_ceil(CHUNK_ROWS)).for_each(|chunk| _ = column.log_chunk(chunk));
        }
        for (log, presence) in self.sparse.iter_mut().zip(table.presences()) {
            log.edits = presence.edits();
            chunks(presence.chunk_count()).for_each(|chunk| _ = presence.log_chunk(chunk));
        }
    }
}

impl WriteLog {
    /// Notes that a hole in a logged table is filled with its last row. Gives whether the table is still worth logging: a
    /// checksum now and then should not slow each despawn.
    pub(super) fn note_hole(&mut self, table: TableId, rows: [usize; 2]) -> bool {
        let Some(log) = self.tables.get_mut(table.get()) else { return true };
        for row in rows {
            log.ids.get_mut(row / CHUNK_ROWS).into_iter().for_each(|state| state.epoch = WriteEpoch::UNKNOWN);
        }
        log.holes += 1;
        log.holes <= log.len / 4
    }

    pub(super) fn update(&mut self, from: ReadView<'_>, options: &RunOptions) {
        if !options.skip_unchanged {
            (self.tables, self.vacant, self.vacant_chunks) = Default::default();
        }
        let (storage, latest) = (from.storage(), self.latest.upgrade());
        let (epoch, tables) = (WriteEpoch(UniqueId::new()), storage.tables.as_slice());
        self.tables.resize_with(tables.len(), TableLog::default);
        for ((id, log), table) in storage.tables.ids().zip(&mut self.tables).zip(tables) {
            if log.len == 0 && table.len() == 0 {
                log.fit(table);
            } else {
                log.update((from, id), latest.as_ref().and_then(|latest| latest.table(id, &table.types)), epoch);
            }
        }
        storage.tables.log_records();

        let (before, kept) = (self.vacant.len(), storage.entities.update_vacant_list(&mut self.vacant));
        if kept < before.max(self.vacant.len()) {
            self.vacant_chunks.truncate(kept / CHUNK_ROWS);
            renew(&mut self.vacant_chunks, self.vacant.len().div_ceil(CHUNK_ROWS), epoch, |_, _| false);
        }
    }
}

impl<'a> ReadView<'a> {
    /// The log, brought up to date. Several threads may ask a shared world for its checksum, and take turns here.
    pub(crate) fn write_log(self, options: &RunOptions) -> MutexGuard<'a, WriteLog> {
        let mut log = lock(&self.storage().tables.write_log);
        log.update(self, options);
        log
    }
}
