//! The entities' part of a checksum. It goes chunk by chunk, and the write log keeps each hash until its chunk is written.

use std::hash::{Hash, Hasher};

use super::checksum::{finish, named, occupied_tables};
use super::rules::Role;
use crate::component::{ComponentInfo, StateHasher};
use crate::entity::{Entity, TableId};
use crate::error::Result;
use crate::storage::{ChunkIndex, ChunkState, Column, RawSlice, ReadView, SparseColumn, WriteLog};
use crate::world::World;

/// Something that is cut into chunks.
#[derive(Clone, Copy)]
enum Part<'a> {
    Ids(&'a [Entity]),
    Column(&'a Column, RawSlice<'a>),
    Sparse(SparseColumn<'a>),
}

impl Part<'_> {
    fn component(self) -> Option<&'static ComponentInfo> {
        match self {
            Self::Ids(_) => None,
            Self::Column(_, values) | Self::Sparse(SparseColumn { values, .. }) => Some(values.info()),
        }
    }

    fn name(self) -> &'static str {
        self.component().map_or("", ComponentInfo::name)
    }

    /// How many chunks a presence has depends on the rows that it once had, so those without any must not count.
    fn has_rows_in(self, chunk: ChunkIndex) -> bool {
        !matches!(self, Self::Sparse(column) if column.presence.mask(chunk) == 0)
    }

    /// It covers the chunk's place too, so that the hashes of a part can be added up.
    fn hash(self, chunk: ChunkIndex) -> Result<u64> {
        let mut hasher = StateHasher::new();
        hasher.write_u64(chunk.get() as u64 + 1);
        match self {
            Self::Ids(ids) => ids[chunk.rows(ids.len())].hash(&mut hasher),
            Self::Column(column, values) => {
                values.rows(chunk.rows(values.len())).hash(&mut hasher);
                column.off_rows(chunk).hash(&mut hasher);
            }
            Self::Sparse(column) => {
                column.values_in(chunk).for_each(|value| value.hash(&mut hasher));
                column.presence.mask(chunk).hash(&mut hasher);
            }
        }
        finish(&hasher, || Role::Component(self.name()))
    }
}

fn sum(states: &[ChunkState]) -> u64 {
    states.iter().map(ChunkState::hash).fold(0, u64::wrapping_add)
}

impl World {
    /// Covers the tables that have rows, and the ids that the vacant slots will give.
    pub(super) fn hash_entities(&self, read_view: ReadView<'_>) -> Result<u64> {
        let workers = self.workers();
        let mut log = read_view.write_log(workers.options);
        let (mut cost, mut stale) = (log.hash_cost, Vec::new());
        let parts = occupied_tables(read_view).flat_map(|table| self.counted_parts(read_view, &log, table));
        for (part, states) in parts.chain([(Part::Ids(&log.vacant), &*log.vacant_chunks)]) {
            let chunks = (0..).map(ChunkIndex::new).zip(states);
            let chunks = chunks.filter(|&(chunk, state)| state.lacks_hash() && part.has_rows_in(chunk));
            stale.extend(chunks.map(|(chunk, state)| (part, chunk, state)));
        }
        workers.try_for_each(&mut cost, stale.len(), &|index| {
            let (part, chunk, state) = stale[index];
            part.hash(chunk).map(|hash| state.set_hash(hash))
        })?;
        log.hash_cost = cost;

        let mut hasher = StateHasher::new();
        for table in occupied_tables(read_view) {
            // Types are sorted by name, which is neither unique nor the same on every platform.
            let parts = self.counted_parts(read_view, &log, table);
            hasher.write_u64(
                parts.map(|(part, states)| named(part.name(), sum(states)).finish()).fold(0, u64::wrapping_add),
            );
        }
        hasher.write_u64(sum(&log.vacant_chunks));
        Ok(hasher.finish())
    }

    fn counted_parts<'a>(
        &'a self,
        read_view: ReadView<'a>,
        log: &'a WriteLog,
        table: TableId,
    ) -> impl Iterator<Item = (Part<'a>, &'a [ChunkState])> {
        let (ids, log) = (read_view.storage().tables()[table].entities(), &log.tables[table.get()]);
        let columns = read_view.columns(table).zip(&log.columns);
        let sparse = read_view.sparse_columns(table).zip(&log.sparse).filter(|(column, _)| !column.presence.is_empty());
        let components = (columns.map(|((column, values), states)| (Part::Column(column, values), &**states)))
            .chain(sparse.map(|(column, log)| (Part::Sparse(column), &*log.chunks)))
            .filter(|(part, _)| part.component().is_none_or(|info| !self.leaves_out_component(info)));
        [(Part::Ids(ids), &*log.ids)].into_iter().chain(components)
    }
}
