//! The rows that one call of a chunk job works on.

use std::any::type_name;
use std::fmt;

use super::claims::ColumnClaim;
use crate::access::Mode;
use crate::component::{Component, ComponentInfo};
use crate::entity::Entity;
use crate::query::{QueryState, Run, RunCursor, RunList};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Grant, Table};

/// Up to 128 neighbouring entities, all of which match the job's query.
///
/// Where enabled bits leave gaps in a chunk, the job is called once for each run between them.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub(super) grant: &'a Grant<'a>,
    table: &'a Table,
    pub(super) part: &'a ChunkRows,
    columns: &'a [ColumnClaim],
}

impl<'a> Chunk<'a> {
    /// The entities, in the order of the handles' slices.
    #[inline]
    pub fn entities(&self) -> &'a [Entity] {
        &self.table.entities()[self.part.run.rows()]
    }

    /// The chunk's place among all chunks of the query's tables. Filters leave gaps.
    #[inline]
    pub fn index(&self) -> usize {
        self.part.index
    }

    /// How many entities of the query come before these.
    #[inline]
    pub fn first_index(&self) -> usize {
        self.part.first_index
    }

    /// Whether `T` may have changed in this chunk since the system last ran, and before this job.
    ///
    /// # Panics
    /// If the job has no component handle for `T`, for then nothing orders it after the writers.
    #[track_caller]
    pub fn changed<T: Component>(&self) -> bool {
        let Some(position) = self.columns.iter().position(|column| column.component == ComponentInfo::of::<T>()) else {
            panic!("`Chunk::changed` needs a handle for `{}`; add one to the job", type_name::<T>());
        };
        self.part.unchanged.checked_shr(position as u32).is_none_or(|bits| bits & 1 == 0)
    }
}

impl fmt::Debug for Chunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk").field("index", &self.index()).field("entities", &self.entities()).finish()
    }
}

/// The matching rows of one chunk, or one run of them.
pub(super) struct ChunkRows {
    pub(super) run: Run,
    index: usize,
    first_index: usize,
    /// A bit for each of the job's first 64 columns.
    unchanged: u64,
}

/// All calls of one chunk job.
pub(super) struct Chunks<'a> {
    grant: Grant<'a>,
    columns: &'a [ColumnClaim],
    pub(super) parts: Vec<ChunkRows>,
    pub(super) rows: usize,
}

impl<'a> Chunks<'a> {
    /// Finds the rows, notes what has changed in them, and then stamps the columns that the job writes.
    pub(super) fn claim(query: &QueryState, grant: Grant<'a>, columns: &'a [ColumnClaim]) -> Self {
        let tables = grant.storage.tables();
        let runs: RunList = RunCursor::new(query, query.active(), grant).collect();
        grant.workers.executor.tracer.amend(&|part| part.rows = Some(runs.rows()));
        let (mut parts, mut first_index) = (Vec::new(), 0);
        let (mut earlier_tables, mut chunks_before) = (query.active().iter().peekable(), 0);
        for run in runs.as_slice() {
            while let Some(earlier) = earlier_tables.next_if(|active| active.table != run.table) {
                chunks_before += tables[earlier.table].len().div_ceil(CHUNK_ROWS);
            }
            let table = &tables[run.table];
            for run in run.cut_every(CHUNK_ROWS) {
                let chunk = ChunkIndex::of(run.start());
                let is_unchanged = |claim: &ColumnClaim| {
                    table.find(claim.component).is_none_or(|column| table.column(column).version(chunk) <= grant.since)
                };
                let unchanged = (0..u64::BITS)
                    .zip(columns)
                    .fold(0, |bits, (bit, claim)| bits | u64::from(is_unchanged(claim)) << bit);
                parts.push(ChunkRows { run, index: chunks_before + chunk.get(), first_index, unchanged });
                first_index += run.len();
            }
        }
        for claim in columns.iter().filter(|claim| claim.mode == Mode::Write) {
            for run in runs.as_slice() {
                let table = &tables[run.table];
                table
                    .find(claim.component)
                    .into_iter()
                    .for_each(|column| run.stamp_column(table, table.column(column), grant.now));
            }
        }
        Self { grant, columns, parts, rows: runs.rows() }
    }

    #[inline(always)]
    pub(super) fn chunk<'s>(&'s self, part: &'s ChunkRows) -> Chunk<'s> {
        let table = &self.grant.storage.tables()[part.run.table];
        Chunk { grant: &self.grant, table, part, columns: self.columns }
    }
}
