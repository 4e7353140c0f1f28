//! Loops over a query that are shared between threads.
#![allow(unsafe_code)]

use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Query, QueryData, QueryFilter, RunList};
use crate::jobs::{Rows, Stopwatch, Workers};

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// Calls `body` for each entity in the tuned loop, on as many of the world's threads as pay off.
    #[track_caller]
    pub fn par_for_each<'s>(&'s mut self, body: impl Fn(D::Item<'s>) + Sync) {
        let site = Location::caller();
        let runs: RunList = self.runs().collect();
        runs.stamp(self.state, self.scope);
        let (workers, rows) = (self.scope.workers, runs.rows());
        let pieces = workers.pieces_for(rows, self.state.with_loop_cost(site, |cost| *cost));
        let nanos = AtomicU64::new(0);
        workers.split(pieces, &|piece| {
            let stopwatch = Stopwatch::start();
            for run in runs.part(Workers::share(rows, piece, pieces)) {
                // SAFETY: the pieces do not overlap, and the items borrow the whole query.
                unsafe {
                    self.slices(run).drive(
                        run.len(),
                        workers.default_shape(),
                        #[inline(always)]
                        |item| body(item),
                    );
                }
            }
            nanos.fetch_add(stopwatch.nanos(), Relaxed);
        });
        self.state.with_loop_cost(site, |cost| cost.record(rows, nanos.into_inner()));
    }
}
