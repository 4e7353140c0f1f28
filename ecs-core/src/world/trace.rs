//! Switches the trace on and off.

use super::World;
use crate::trace::{Trace, WaitCause};

impl World {
    /// Records from now on what runs where and what waits for what, and keeps the latest `frames` frames of that (at
    /// least one). It forgets an earlier trace, and first waits for the jobs in flight.
    pub fn start_trace(&mut self, frames: usize) {
        self.job_tracker.wait_for_all();
        self.job_tracker.tracer().start(frames.max(1));
    }

    /// A copy of what has been recorded so far, without the jobs that are still in flight. Empty if no trace is on.
    pub fn trace(&self) -> Trace {
        self.job_tracker.tracer().snapshot(self.job_tracker.executor().width())
    }

    /// Waits for the jobs in flight, ends the trace and returns it.
    #[track_caller]
    pub fn stop_trace(&mut self) -> Trace {
        self.job_tracker.wait_for_all_because(WaitCause::Completion);
        let trace = self.trace();
        self.job_tracker.tracer().end();
        trace
    }
}
