//! Switches the trace on and off.

use super::World;
use crate::jobs::{Trace, WaitCause};

impl World {
    /// Records from now on what runs where and what waits for what, and keeps the latest `frames` frames of that (at
    /// least one). It forgets an earlier trace, and first waits for the jobs in flight.
    pub fn start_trace(&mut self, frames: usize) {
        self.flight.wait_for_all();
        self.flight.tracer().start(frames.max(1));
    }

    /// A copy of what has been recorded so far, without the jobs that are still in flight. Empty if no trace is on.
    pub fn trace(&self) -> Trace {
        self.flight.tracer().snapshot(self.flight.executor().width())
    }

    /// Waits for the jobs in flight, ends the trace and returns it.
    #[track_caller]
    pub fn stop_trace(&mut self) -> Trace {
        self.flight.wait_for_all_because(WaitCause::Completion);
        let trace = self.trace();
        self.flight.tracer().end();
        trace
    }
}
