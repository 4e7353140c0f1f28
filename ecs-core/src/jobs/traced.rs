//! What jobs and parallel loops tell the trace.

use std::ops::Range;
use std::sync::Arc;

use super::{Job, Workers};
use crate::access::Data;
use crate::trace::{Holdup, JobKind, SystemSpan, WaitCause};

impl Job {
    /// The job as something that others wait for, perhaps over some data.
    pub(crate) fn holdup(&self, data: Option<Data>) -> Holdup {
        Holdup::new(self.origin().system.clone(), data)
    }

    /// Waits for the job, and tells the trace why. The caller has checked `may_wait`.
    #[track_caller]
    pub(crate) fn wait_over(&self, data: Data, cause: WaitCause) {
        let tracer = &self.executor().tracer;
        let span = tracer.stop(cause, None);
        if span.is_some() {
            tracer.held_up_by(vec![self.holdup(Some(data))]);
        }
        self.executor().wait(self);
    }
}

impl Workers<'_> {
    /// As `split`, with a span for each piece that another thread takes.
    #[cold]
    pub(super) fn split_traced(self, parts: usize, pieces: usize, body: &(dyn Fn(Range<usize>) + Sync)) {
        let (tracer, owner) = (&self.executor.tracer, std::thread::current().id());
        let systems = tracer.running().unwrap_or_else(|| [SystemSpan::of(&"parallel loop".into())].into());
        let systems: Arc<[SystemSpan]> = systems.iter().map(|span| SystemSpan { rows: None, ..span.clone() }).collect();
        self.share_pieces(parts, pieces, &|range| {
            let is_help = std::thread::current().id() != owner;
            let _span = is_help.then(|| tracer.job_of(systems.clone(), JobKind::Help, None, systems.len() > 1));
            body(range);
        });
    }
}
