//! What a system's update tells the trace.
#![allow(unsafe_code)]

use super::{Body, Runner, Update};
use crate::error::Result;
use crate::jobs::{Span, SystemSpan, Tracer, WaitCause};
use crate::query::{QueryState, Scope};
use crate::world::World;

impl Runner {
    /// # Safety
    /// As for `update`.
    #[cold]
    pub(super) unsafe fn update_traced(&mut self, update: Update<'_>) -> Result {
        let tracer = &update.scope.workers.executor.tracer;
        let _span = tracer.job_if_in_place(&self.name, false);
        // SAFETY: as the caller promises.
        let outcome = unsafe { self.update_untraced(update) };
        if self.since == update.scope.now {
            tracer.describe(vec![self.part(update.scope)]);
        }
        outcome
    }

    /// Tells the trace that the frame's thread is about to wait for what it reads.
    pub(crate) fn stop_for_condition(&self, world: &World) -> Option<Span> {
        let span = world.job_tracker.tracer().stop(WaitCause::Condition, Some(&self.name))?;
        world.job_tracker.tracer().held_up_by(world.job_tracker.holdups(&self.access_set(), &[]));
        Some(span)
    }

    pub(crate) fn is_for_each(&self) -> bool {
        matches!(self.body, Body::ForEach(_))
    }

    /// What its latest run did.
    fn part(&self, scope: Scope<'_>) -> SystemSpan {
        let part = SystemSpan::of(&self.name);
        if let Body::ForEach(for_each) = &self.body {
            let (rows, tuner) = (for_each.runs.rows(), &for_each.tuner);
            let weight = tuner.cost().nanos_for(rows).unwrap_or(rows as f32);
            return SystemSpan { rows: Some(rows), version: Some(tuner.version()), weight, ..part };
        }
        let tables = self.params.queries.iter().flat_map(QueryState::active);
        let rows = tables.map(|active| scope.storage.tables()[active.table].len()).sum();
        SystemSpan { rows: (!self.params.queries.is_empty()).then_some(rows), ..part }
    }
}

/// Says who the job on this thread is for, and what each of them did in its latest run.
#[cold]
pub(super) fn describe_fused(tracer: &Tracer, members: &[&mut Runner], scope: Scope<'_>) {
    tracer.describe(members.iter().map(|member| member.part(scope)).collect());
}
