//! Finds the jobs that an explicit order makes a system wait for.

use std::sync::{Arc, LazyLock};

use super::{BODY, Frame};
use crate::access::AccessSet;
use crate::error::Result;
use crate::jobs::Jobs;
use crate::schedule::slot::SlotIndex;
use crate::world::{JobBatch, JobDesc, JobWorld, Work};

/// Fewer waits cost less than a job that joins them.
const FEWEST_JOINED: usize = 16;

/// A system among the neighbours that are being submitted, and what stands for the jobs that it is ordered after.
pub(super) type Joined = (SlotIndex, Jobs);

impl Frame<'_> {
    /// The jobs of the systems that these are ordered after.
    #[inline(always)]
    pub(super) fn jobs_before(&self, systems: &[SlotIndex]) -> Jobs {
        let mut jobs = Jobs::new();
        for earlier in systems.iter().flat_map(|system| &self.slots[system.get()].after) {
            self.slots[earlier.get()].jobs.iter().for_each(|job| jobs.push(job.clone()));
        }
        jobs
    }

    /// Like `jobs_before`, but neighbours that are ordered after one large group share a job that waits for it. Otherwise
    /// the waits would number the product of both sides. A trace gets them all, to name each.
    #[inline(always)]
    pub(super) fn joined_jobs_before(
        &mut self,
        batch: &mut JobBatch,
        joined: &mut Option<Joined>,
        system: SlotIndex,
    ) -> Jobs {
        match self.slots[system.get()].after.len() < FEWEST_JOINED || self.world.job_tracker.tracer().is_on() {
            true => self.jobs_before(&[system]),
            false => self.join(batch, joined, system),
        }
    }

    #[inline(never)]
    fn join(&mut self, batch: &mut JobBatch, joined: &mut Option<Joined>, system: SlotIndex) -> Jobs {
        if self.world.job_tracker.is_idle() {
            return Jobs::new();
        }
        let after = |system: SlotIndex| &self.slots[system.get()].after;
        if let Some((_, jobs)) = joined.as_ref().filter(|(earlier, _)| after(*earlier) == after(system)) {
            return jobs.clone();
        }
        let earlier = self.jobs_before(&[system]);
        let jobs = Jobs::from_iter(self.world.submit(batch, Join, &earlier, true));
        joined.insert((system, jobs)).1.clone()
    }
}

struct Join;

impl Work for Join {
    fn access_set(&mut self) -> AccessSet {
        AccessSet::new()
    }

    fn describe(&mut self) -> JobDesc {
        static NAME: LazyLock<Arc<str>> = LazyLock::new(|| "an explicit order".into());
        JobDesc::internal(&NAME, BODY)
    }

    fn run_in_place(&mut self, _: JobWorld<'_>) -> Result {
        Ok(())
    }

    fn into_queued(self) -> impl FnOnce(JobWorld<'_>) -> Result + Send + 'static {
        |_| Ok(())
    }
}
