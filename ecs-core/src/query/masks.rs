//! The rows of a query as bits, for a loop whose runs would be too short to pay for setting each up.

use std::ops::Range;

use super::{QueryState, RowScope, Run, RunList};
use crate::storage::{CHUNK_ROWS, ChunkIndex, Grant};

const WORD_ROWS: usize = 64;

/// Below this mean length, a run's set-up costs more than its vectorised loop saves.
const SHORTEST_RUN: usize = 12;

/// Whether a loop over `rows` in that many `runs` is better off with masks.
pub(crate) fn are_scattered(rows: usize, runs: usize) -> bool {
    runs > 4 && rows < runs * SHORTEST_RUN
}

/// They go with a list of *spans*: runs of whole chunks, each of which has a row that matches.
#[derive(Default)]
pub(crate) struct RowMasks {
    /// A bit for each row of each matched table that has rows. Those outside the spans are stale.
    words: Vec<u64>,
    /// For each matched table, the place of its first word.
    starts: Vec<usize>,
    /// How many rows match, and how many runs those would be.
    pub(crate) rows: usize,
    pub(crate) runs: usize,
}

impl RowMasks {
    pub(crate) fn refill(&mut self, spans: &mut RunList, state: &QueryState, grant: Grant<'_>) {
        let (scope, mut start) = (RowScope { state, storage: grant.storage, since: grant.since }, 0);
        (self.rows, self.runs) = (0, 0);
        self.starts.resize(state.matched_count(), 0);
        spans.clear();
        for &active in state.active() {
            let (table, test) = (&grant.storage.tables()[active.table], state.test(active.matched));
            let chunks = table.len().div_ceil(CHUNK_ROWS);
            self.starts[active.matched.get()] = start;
            self.words.resize(self.words.len().max(start + 2 * chunks), 0);
            let (words, mut next, mut span) = (self.words[start..].as_chunks_mut::<2>().0, 0, 0..0);
            let first_candidate = |from: usize| match test {
                Some(test) => test.first_candidate(table, from..chunks, grant.since),
                None => (from < chunks).then(|| ChunkIndex::new(from)),
            };
            while let Some(chunk) = first_candidate(next) {
                let (rows, all) = (chunk.rows(table.len()), chunk.mask(table.len()));
                let mask = test.map_or(all, |test| test.mask(scope, active.table, chunk, all));
                next = chunk.get() + 1;
                if mask != 0 {
                    words[chunk.get()] = [mask as u64, (mask >> WORD_ROWS) as u64];
                    self.rows += mask.count_ones() as usize;
                    self.runs += (mask & !(mask << 1)).count_ones() as usize;
                    if span.end != rows.start {
                        spans.push(Run::new(active, std::mem::replace(&mut span, rows.clone())));
                    }
                    span.end = rows.end;
                }
            }
            spans.push(Run::new(active, span));
            start += 2 * chunks;
        }
    }

    /// Calls `visit` with each row that matches in some or all of a span, counted from the start of that part.
    #[inline(always)]
    pub(crate) fn for_each_row(&self, part: Run, mut visit: impl FnMut(usize)) {
        let (Range { start, end }, words) = (part.rows(), &self.words[self.starts[part.matched.get()]..]);
        for first in (start - start % WORD_ROWS..end).step_by(WORD_ROWS) {
            let within = u64::MAX << start.saturating_sub(first) & u64::MAX >> (first + WORD_ROWS).saturating_sub(end);
            let (mut bits, base) = (words[first / WORD_ROWS] & within, first.wrapping_sub(start));
            while bits != 0 {
                visit(base.wrapping_add(bits.trailing_zeros() as usize));
                bits &= bits - 1;
            }
        }
    }
}
