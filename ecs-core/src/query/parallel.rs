//! Loops over a query that are shared between threads.
#![allow(unsafe_code)]

use std::panic::Location;

use super::{Query, QueryData, QueryFilter, RunList};
use crate::jobs::{LoopCosts, Rows, Workers};

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// Calls `body` for each entity in the tuned loop, on as many of the world's threads as pay off.
    /// [`par`](Self::par) can do more.
    #[track_caller]
    pub fn par_for_each<'s>(&'s mut self, body: impl Fn(D::Item<'s>) + Sync) {
        let (runs, (workers, costs)) = (self.stamped_runs(), self.workers());
        workers.split_measured(costs, Location::caller(), runs.rows(), runs.rows(), &|rows| {
            for run in runs.part(rows) {
                // SAFETY: the pieces do not overlap, and the items borrow the whole query.
                unsafe {
                    self.slices(run).drive(
                        run.len(),
                        workers.options.default_shape(),
                        #[inline(always)]
                        #[allow(clippy::redundant_closure, reason = "it carries the attribute")]
                        |item| body(item),
                    );
                }
            }
        });
    }

    /// Its runs, marked as changed before any thread begins.
    pub(crate) fn stamped_runs(&self) -> RunList {
        let runs: RunList = self.runs().collect();
        runs.stamp(self.state, self.scope);
        runs
    }

    pub(crate) fn workers(&self) -> (Workers<'w>, &'w LoopCosts) {
        (self.scope.workers, &self.state.loop_costs)
    }
}
