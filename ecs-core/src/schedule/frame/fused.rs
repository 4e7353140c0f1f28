//! The frame's part in fusion: keeping the decisions current, and launching fused jobs.

use super::{BODY, Frame, prefers_in_place};
use crate::access::AccessSet;
use crate::error::Result;
use crate::jobs::{self, Affinity, Blockers, Origin};
use crate::schedule::Graph;
use crate::schedule::plan::Plan;
use crate::schedule::slot::SlotIndex;
use crate::system::fused::{self, Members};
use crate::system::{Runner, RunnerGuard, Update};
use crate::world::JobDesc;

impl Frame<'_> {
    pub(super) fn plan_fusion(&mut self, plan: &mut Plan) {
        // After `dispatch`, a direct read would wait for members that it has nothing to do with.
        let overlaps =
            self.world.job_tracker.executor().has_pool() && (self.detached || !self.world.job_tracker.is_clear());
        self.fuses = self.world.options().fusion && !overlaps;
        if self.fuses && plan.fusion.refresh(self.slots, self.world) {
            let graph = Graph::new(plan, self.slots, self.gates, self.world, &[]);
            self.slots.iter_mut().zip(graph.fusion).for_each(|(slot, fusion)| slot.fused = fusion.needs);
        }
    }

    pub(super) fn run_fused(&mut self, members: &[SlotIndex]) {
        let (mut access_set, mut blockers, mut in_place) = (AccessSet::new(), Blockers::new(), true);
        for &member in members {
            let runner = self.slots[member.get()].runner();
            runner.prepare(self.world);
            in_place &= prefers_in_place(self.world, runner, self.detached);
            let mut own = runner.access_set();
            blockers.append(&mut self.blockers(member, &own));
            access_set.append(&mut own);
        }
        // After a failure, only some of them may have to be skipped.
        if self.world.job_tracker.has_frame_failed() {
            return members.iter().for_each(|&member| self.run_system(member));
        }

        let first = &self.slots[members[0].get()];
        let (group, needs, origin) = (first.group, first.fused.clone(), self.world.origin(&first.id.name, BODY));
        let mut loans: Vec<RunnerGuard> = members.iter().map(|member| self.slots[member.get()].lend()).collect();
        let job = if in_place && blockers.is_empty() {
            let executor = self.world.job_tracker.executor();
            // SAFETY: the members are prepared and were found fit to fuse, and no job that conflicts is unfinished.
            let outcome = executor
                .run_in_place(|| unsafe { update(&mut loans, &needs, &origin, Update::in_place(self.world, group)) });
            drop(loans);
            outcome.err().map(|error| self.world.job_tracker.note_failure(origin, &access_set, Some(error)))
        } else {
            let desc = JobDesc {
                origin: origin.clone(),
                affinity: Affinity::Pool,
                access_set: &access_set,
                blockers,
                records_for: &[],
                is_fused: true,
            };
            // SAFETY: as above, but the job has the footprints, and a structural change waits for it.
            Some(self.world.launch(desc, move |job_world| unsafe {
                update(&mut loans, &needs, &origin, Update::queued(job_world, group))
            }))
        };
        for member in members {
            job.iter().for_each(|job| self.slots[member.get()].jobs.push(job.clone()));
            self.world.advance_version();
        }
    }
}

/// A member's failure is reported under that member's name. The job itself then counts as skipped.
///
/// # Safety
/// As for [`fused::update`].
unsafe fn update(loans: &mut [RunnerGuard], needs: &[Members], origin: &Origin, update: Update<'_>) -> Result {
    let mut runners: Vec<&mut Runner> = loans.iter_mut().map(RunnerGuard::runner).collect();
    // SAFETY: as the caller promises.
    let failures = unsafe { fused::update(&mut runners, needs, update) };
    let outcome = if failures.is_empty() { Ok(()) } else { Err(jobs::skipped()) };
    for (position, error) in failures {
        update.scope.workers.executor.report(origin, error.in_system(&runners[position].name));
    }
    outcome
}
