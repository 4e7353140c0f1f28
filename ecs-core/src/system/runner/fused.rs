//! Runs several `for_each` systems as one: all of them over a tile of rows that fits in the cache, then the next tile.
//!
//! Each touches only its own row, so every row still meets the systems in update order.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::traced::describe_fused;
use crate::access::Mode;
use crate::component::ComponentInfo;
use crate::error::{Error, catch};
use crate::jobs::{Pieces, RowCost};
use crate::query::{Run, RunList};
use crate::storage::{CHUNK_ROWS, Grant};
use crate::system::for_each::{ForEach, own_query, run_tiles};
use crate::system::{Abort, Body, Context, Runner};
use crate::trace::MemberSpans;
use crate::util::sort::sort_by_key;
use crate::world::JobWorld;

/// A bit for each member of a fused job.
pub(crate) type Members = u32;

/// Half of a small second-level cache.
const TILE_BYTES: usize = 256 << 10;
/// Below this the rows stay in the cache anyway.
pub(crate) const FEWEST_ROWS: usize = 4096;
/// A body that takes longer for a row hardly waits for memory. The times of a debug build say nothing about that.
const HEAVIEST_ROW_NANOS: f32 = if cfg!(debug_assertions) { f32::INFINITY } else { 1000.0 };

impl Runner {
    /// Why the system can never be fused, if it cannot.
    pub(crate) fn fusion_obstacle(&self) -> Option<&'static str> {
        let Body::ForEach(for_each) = &self.body else { return Some("is not a `for_each` system") };
        let bars = [
            (for_each.fallible, "returns a `Result`"),
            (self.has_conditions(), "has a run condition"),
            (self.params.main_thread, "runs on the main thread"),
            (!self.params.recorders.is_empty(), "records commands"),
            (self.params.events.has_writers(), "sends events"),
            (self.has_watches(), "compares values, or looks them up in an index"),
            (own_query(&self.params).description().has_moving_rows(), "filters by changes, or switches enabled bits"),
        ];
        bars.into_iter().find_map(|(applies, bar)| applies.then_some(bar))
    }

    /// Whether the system's latest runs had many light rows, for which fusion pays.
    #[inline]
    pub(crate) fn gains_from_fusion(&self) -> bool {
        let Body::ForEach(for_each) = &self.body else { return false };
        for_each.matching_rows() >= FEWEST_ROWS
            && for_each.tuner.cost().nanos_for(1).is_some_and(|nanos| nanos < HEAVIEST_ROW_NANOS)
    }

    /// A component that this `for_each` system reads on other entities, and that `other` writes.
    pub(crate) fn reads_rows_written_by(&self, other: &Self) -> Option<&'static ComponentInfo> {
        let terms = &own_query(&other.params).description().terms;
        let is_written =
            |component| terms.iter().any(|term| term.component == component && term.usage.mode() == Some(Mode::Write));
        let foreign = self.params.queries[1..].iter().flat_map(|query| query.description().uses());
        let foreign = foreign.chain(self.params.queries.iter().flat_map(|query| query.description().target_uses()));
        foreign
            .filter(|term| term.usage.mode().is_some())
            .map(|term| term.component)
            .find(|&component| is_written(component))
    }

    /// Whether the own rows of two prepared `for_each` systems have a table in common.
    pub(crate) fn shares_table_with(&self, other: &Self) -> bool {
        own_query(&self.params).shares_table_with(own_query(&other.params))
    }

    fn for_each(&mut self) -> (&mut ForEach, &crate::system::Params) {
        match &mut self.body {
            Body::ForEach(for_each) => (for_each, &self.params),
            _ => unreachable!("only `for_each` systems are fused"),
        }
    }
}

/// Updates `members` as if one after another, the first at the update's version. `needs` has, for each, the earlier
/// members that it depends on. Gives the first failure of each member that had one, with its position.
pub(crate) fn update(members: &mut [&mut Runner], needs: &[Members], world: JobWorld<'_>) -> Vec<(usize, Error)> {
    let workers = world.grant.workers;
    debug_assert!(members.iter().all(|member| member.fusion_obstacle().is_none()
        && members.iter().all(|other| std::ptr::eq(member, other) || member.reads_rows_written_by(other).is_none())));
    let at = |position: usize| {
        let mut world = world;
        world.grant.now.0 += position as u64;
        world
    };
    let tracer = Some(&workers.executor.tracer).filter(|tracer| tracer.is_on());
    let spans = MemberSpans::new(members.iter().map(|member| &*member.name));
    // Once for the threads that help, and again when the rows and loops are known.
    tracer.inspect(|tracer| describe_fused(tracer, members, world.grant));
    let reread = reread_members(members);
    let (mut loops, mut skips, mut skipped): (_, _, Members) = (Vec::new(), Vec::new(), 0);
    for (position, member) in members.iter_mut().enumerate() {
        let (since, had_updated) = (member.since, member.has_updated);
        member.begin_run();
        let (for_each, params) = member.for_each();
        for_each.find_runs(own_query(params), at(position).grant);
        let context = Context::declared(params, at(position), since);
        if let Err(skip) = for_each.check_skip(&context) {
            skips.push((position, skip, had_updated));
            skipped |= 1 << position;
        } else {
            for_each.stamp(own_query(params), at(position).grant);
        }
        for_each.tuner.begin(workers, for_each.runs.rows(), reread & 1 << position != 0);
        loops.push((&*for_each, context));
    }

    let (all_rows, cached_rows) = tiling(&loops, world.grant);
    let nanos =
        loops.iter().map(|(for_each, _)| for_each.tuner.cost().nanos_for(for_each.runs.rows())).sum::<Option<f32>>();
    let pieces = workers.pieces_for(all_rows.rows(), RowCost::spread(nanos, all_rows.rows()));
    let tile_rows = cached_rows.min(all_rows.rows().div_ceil(pieces).max(1).next_multiple_of(CHUNK_ROWS));
    let tiles = all_rows.rows().div_ceil(tile_rows).max(1);
    let (failed, mut failures) = (AtomicU32::new(0), Pieces::default());
    run_tiles(&loops, (&all_rows, tile_rows), pieces, &|tile, position, run| {
        if failed.load(Relaxed) & (needs[position] | 1 << position) != 0 {
            return;
        }
        let run = || match run() {
            Err(Abort::Refuse(error) | Abort::Fail(error)) => Err(error),
            Ok(()) | Err(Abort::Skip(_)) => Ok(()),
        };
        if let Err(error) = catch("it", || spans.take(position, run)) {
            failed.fetch_or(1 << position, Relaxed);
            failures.push(position * tiles + tile, (position, error));
        }
    });

    let failed = failed.into_inner();
    for (position, skip, had_updated) in skips {
        members[position].has_updated = had_updated;
        _ = members[position].finish(Err(skip));
    }
    for (position, member) in members.iter_mut().enumerate() {
        let (for_each, _) = member.for_each();
        for_each.tuner.end(for_each.runs.rows(), false);
        if failed & needs[position] == 0 && (failed | skipped) & 1 << position == 0 {
            member.since = at(position).grant.now;
        }
    }
    tracer.inspect(|tracer| describe_fused(tracer, members, world.grant));
    let mut failures: Vec<_> = failures.drain().collect();
    failures.dedup_by_key(|(position, _)| *position);
    // A member behind a failed one may have begun, but counts as skipped.
    failures.retain(|(position, _)| failed & needs[*position] == 0);
    failures
}

/// The members that write a component which a later member uses, and so should leave it in the cache.
fn reread_members(members: &[&mut Runner]) -> Members {
    let terms = |position: usize| own_query(&members[position].params).description().terms.as_slice();
    let mut reread = 0;
    for position in 0..members.len() {
        for written in terms(position).iter().filter(|term| term.usage.mode() == Some(Mode::Write)) {
            let uses_it = |later: usize| terms(later).iter().any(|term| term.component == written.component);
            reread |= Members::from((position + 1..members.len()).any(uses_it)) << position;
        }
    }
    reread
}

/// Every row of the tables that a member works in, and how many of them fit in the cache.
fn tiling(loops: &[(&ForEach, Context<'_>)], grant: Grant<'_>) -> (RunList, usize) {
    let mut tables: Vec<Run> = loops.iter().flat_map(|(for_each, _)| for_each.runs.as_slice()).copied().collect();
    sort_by_key(&mut tables, |run| run.table);
    tables.dedup_by_key(|run| run.table);
    let all_rows = tables.into_iter().map(|run| run.with_rows(0..grant.storage.tables()[run.table].len())).collect();

    let mut components: Vec<&ComponentInfo> = Vec::new();
    for term in loops.iter().flat_map(|(_, context)| &own_query(context.params).description().terms) {
        if !components.contains(&term.component) {
            components.push(term.component);
        }
    }
    let row_bytes: usize = components.iter().map(|component| component.layout().size()).sum();
    (all_rows, (TILE_BYTES / row_bytes.max(1)).clamp(CHUNK_ROWS, FEWEST_ROWS) / CHUNK_ROWS * CHUNK_ROWS)
}
