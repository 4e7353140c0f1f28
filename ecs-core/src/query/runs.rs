//! Finds the runs of neighbouring rows that match a query. Every kind of loop is a loop over runs.

use std::ops::Range;

use smallvec::SmallVec;

use super::state::{ActiveTable, MatchIndex};
use super::{QueryState, RowScope};
use crate::entity::{Row, TableId};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Column, Grant, RowMask, Storage, Table, Version};

/// Neighbouring rows of one table, all of which match. Never empty.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub(crate) table: TableId,
    pub(crate) matched: MatchIndex,
    start: Row,
    len: u32,
}

impl Run {
    #[inline(always)]
    pub(crate) fn new(active: ActiveTable, rows: Range<usize>) -> Self {
        let ActiveTable { table, matched } = active;
        Self { table, matched, start: Row::new(rows.start), len: (rows.end - rows.start) as u32 }
    }

    #[inline(always)]
    pub(crate) fn start(self) -> usize {
        self.start.get()
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(crate) fn rows(self) -> Range<usize> {
        self.start()..self.start() + self.len()
    }

    /// The same table, other rows.
    #[inline(always)]
    pub(crate) fn with_rows(self, rows: Range<usize>) -> Self {
        Self::new(ActiveTable { table: self.table, matched: self.matched }, rows)
    }

    /// Cuts the run wherever a row's number is a multiple of `rows`.
    pub(crate) fn cut_every(self, rows: usize) -> impl Iterator<Item = Self> {
        let Range { start, end } = self.rows();
        (start / rows..end.div_ceil(rows))
            .map(move |part| self.with_rows(start.max(part * rows)..end.min((part + 1) * rows)))
    }

    /// Marks a column of the run's table as changed in these rows.
    #[inline(always)]
    pub(crate) fn stamp_column(self, table: &Table, column: &Column, now: Version) {
        if self.len() == table.len() { column.stamp_whole(now) } else { column.stamp_rows(self.rows(), now) }
    }
}

/// Where the search stands in a table whose rows are tested.
#[derive(Clone, Copy)]
struct PartialTable {
    active: ActiveTable,
    /// The first chunk that has not been tested.
    next_chunk: usize,
    /// The rows of the chunk before it that match, and are not handed out yet.
    pending: RowMask,
}

/// Yields a query's runs in order.
#[derive(Clone)]
pub(crate) struct RunCursor<'a> {
    state: &'a QueryState,
    storage: &'a Storage,
    since: Version,
    remaining: std::slice::Iter<'a, ActiveTable>,
    partial: Option<PartialTable>,
}

impl<'a> RunCursor<'a> {
    /// `active` is some or all of the state's active tables.
    #[inline(always)]
    pub(crate) fn new(state: &'a QueryState, active: &'a [ActiveTable], grant: Grant<'a>) -> Self {
        Self { state, storage: grant.storage, since: grant.since, remaining: active.iter(), partial: None }
    }

    /// Bounds on the rows that are still to come.
    pub(super) fn rows_left(&self) -> (usize, usize) {
        let rows = |active: &ActiveTable| self.storage.tables()[active.table].len();
        let most =
            self.remaining.clone().map(rows).sum::<usize>() + self.partial.map_or(0, |partial| rows(&partial.active));
        (if self.state.is_dense() { most } else { 0 }, most)
    }

    #[inline(never)]
    fn next_tested(&mut self) -> Option<Run> {
        loop {
            if let Some(run) = self.next_in_partial() {
                return Some(run);
            }
            self.partial = None;
            let active = *self.remaining.next()?;
            if self.state.test(active.matched).is_none() {
                return Some(Run::new(active, 0..self.storage.tables()[active.table].len()));
            }
            self.partial = Some(PartialTable { active, next_chunk: 0, pending: 0 });
        }
    }

    fn next_in_partial(&mut self) -> Option<Run> {
        let partial = self.partial.as_mut()?;
        let (table, test) = (&self.storage.tables()[partial.active.table], self.state.test(partial.active.matched)?);
        let scope = RowScope { state: self.state, storage: self.storage, since: self.since };
        let chunk_count = table.len().div_ceil(CHUNK_ROWS);
        let load = |partial: &mut PartialTable, chunk: ChunkIndex| {
            partial.pending = test.mask(scope, partial.active.table, chunk, chunk.mask(table.len()));
            partial.next_chunk = chunk.get() + 1;
        };
        while partial.pending == 0 {
            load(partial, test.first_candidate(table, partial.next_chunk..chunk_count, self.since)?);
        }
        let mut offset = partial.pending.trailing_zeros();
        let start = (partial.next_chunk - 1) * CHUNK_ROWS + offset as usize;
        let mut end = start;
        loop {
            let ones = (partial.pending >> offset).trailing_ones();
            end += ones as usize;
            partial.pending &= RowMask::MAX.checked_shl(offset + ones).unwrap_or(0);
            if end != partial.next_chunk * CHUNK_ROWS || partial.next_chunk == chunk_count {
                return Some(Run::new(partial.active, start..end));
            }
            load(partial, ChunkIndex::new(partial.next_chunk));
            offset = 0;
        }
    }
}

impl Iterator for RunCursor<'_> {
    type Item = Run;

    #[inline(always)]
    fn next(&mut self) -> Option<Run> {
        if self.state.is_dense() {
            self.remaining.next().map(|&active| Run::new(active, 0..self.storage.tables()[active.table].len()))
        } else {
            // A copy, so that the cursor's address does not escape and it can stay in registers.
            let mut cursor = self.clone();
            let run = cursor.next_tested();
            *self = cursor;
            run
        }
    }
}

/// All runs of a query, found before a loop starts, so that the loop can be cut anywhere.
#[derive(Default)]
pub(crate) struct RunList {
    runs: SmallVec<[Run; 2]>,
    /// For each run, the rows in the runs before it.
    rows_before: SmallVec<[usize; 2]>,
    rows: usize,
}

impl RunList {
    pub(crate) fn refill(&mut self, runs: impl Iterator<Item = Run>) {
        self.clear();
        // Pushing to a `SmallVec` one by one takes several times as long.
        self.runs.extend(runs.filter(|run| run.len() > 0));
        let mut rows = 0;
        self.rows_before.extend(self.runs.iter().map(|run| {
            rows += run.len();
            rows - run.len()
        }));
        self.rows = rows;
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.runs.clear();
        self.rows_before.clear();
        self.rows = 0;
    }

    /// An empty run is left out.
    #[inline]
    pub(super) fn push(&mut self, run: Run) {
        if run.len() > 0 {
            self.runs.push(run);
            self.rows_before.push(self.rows);
            self.rows += run.len();
        }
    }

    #[inline(always)]
    pub(crate) fn as_slice(&self) -> &[Run] {
        &self.runs
    }

    #[inline(always)]
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// Marks what the query writes as changed, before threads share the rows.
    pub(crate) fn stamp(&self, state: &QueryState, grant: Grant<'_>) {
        for run in self.runs.iter().take_while(|_| !state.writes_nothing()) {
            let table = &grant.storage.tables()[run.table];
            for (column, component) in state.written_columns(run.matched) {
                match table.columns().get(column.get()) {
                    Some(column) => run.stamp_column(table, column, grant.now),
                    None => table
                        .presence(component)
                        .into_iter()
                        .for_each(|sparse| sparse.stamp_rows(run.rows(), grant.now)),
                }
            }
        }
    }

    /// The parts of its runs that lie within `bounds`, whose own query does not matter.
    pub(crate) fn within(&self, bounds: Run) -> impl Iterator<Item = Run> {
        let Range { start, end } = bounds.rows();
        let first = self.runs.partition_point(|run| (run.table, run.rows().end) <= (bounds.table, start));
        let overlapping =
            self.runs[first..].iter().take_while(move |run| run.table == bounds.table && run.start() < end);
        overlapping.map(move |run| run.with_rows(run.start().max(start)..run.rows().end.min(end)))
    }

    /// Moves both ends of some rows of the query back to where their chunks begin, so that neighbours share no chunk.
    pub(crate) fn by_whole_chunks(&self, rows: Range<usize>) -> Range<usize> {
        let border = |row: usize| {
            let Some(at) = self.part(row..self.rows.min(row + 1)).next() else { return self.rows };
            let chunk_start = at.start() - at.start() % CHUNK_ROWS;
            let first = self.runs.partition_point(|run| (run.table, run.rows().end) <= (at.table, chunk_start));
            self.rows_before[first] + chunk_start.saturating_sub(self.runs[first].start())
        };
        border(rows.start)..border(rows.end)
    }

    /// The runs that make up some rows of the query.
    pub(crate) fn part(&self, rows: Range<usize>) -> impl Iterator<Item = Run> {
        let first = self.rows_before.partition_point(|&before| before <= rows.start).saturating_sub(1);
        let runs = self.runs[first..].iter().zip(&self.rows_before[first..]);
        runs.take_while(move |(_, before)| **before < rows.end && rows.start < rows.end).map(move |(run, &before)| {
            let (skipped, taken) = (rows.start.saturating_sub(before), run.len().min(rows.end - before));
            run.with_rows(run.start() + skipped..run.start() + taken)
        })
    }
}

impl FromIterator<Run> for RunList {
    fn from_iter<I: IntoIterator<Item = Run>>(runs: I) -> Self {
        let mut list = Self::default();
        list.refill(runs.into_iter());
        list
    }
}
