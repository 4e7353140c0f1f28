//! [`World::submit`], the one way to run a job: in place if wanted and nothing holds it up, else from the queue.

use std::sync::Arc;

use super::borrow::{QueuedWorld, WorldRef};
use super::{JobWorld, PlaybackKey, World};
use crate::access::{AccessSet, DataAccess};
use crate::error::Result;
use crate::jobs::{Affinity, Blockers, Job, Origin, Submission};
use crate::trace::{JobKind, QueuedJob, WaitCause};

/// Queueing this many jobs takes about as long as waking a thread.
const LARGEST_BATCH: usize = 32;

/// What a job does. It may touch only what its access set says.
pub(crate) trait Work {
    fn access_set(&mut self) -> AccessSet;

    fn describe(&mut self) -> JobDesc;

    fn run_in_place(&mut self, world: JobWorld<'_>) -> Result;

    fn into_queued(self) -> impl FnOnce(JobWorld<'_>) -> Result + Send + 'static;
}

#[derive(Clone)]
pub(crate) struct JobDesc {
    /// The system that the job is for, or the first of those that it fuses.
    pub(crate) system: Arc<str>,
    /// Set for a job that the system has scheduled.
    pub(crate) job: Option<Arc<str>>,
    /// The job's place among those of the system's update.
    pub(crate) step: u32,
    pub(crate) affinity: Affinity,
    /// The points that will play what the job records.
    pub(crate) points: Vec<PlaybackKey>,
    pub(crate) is_fused: bool,
}

impl JobDesc {
    /// For a cheap job of the library's own, which belongs to no system.
    pub(crate) fn internal(name: &Arc<str>, step: u32) -> Self {
        Self { system: name.clone(), job: None, step, affinity: Affinity::Cheap, points: Vec::new(), is_fused: false }
    }
}

/// Queued jobs that cannot start until this is flushed, full or dropped. Until then the world must not wait for
/// anything.
///
/// Handing jobs over one at a time would have the threads fight for the queue's lock. The batches start with one job,
/// so that work begins at once, and double.
#[derive(Default)]
pub(crate) struct JobBatch {
    open: Option<(Submission, Arc<WorldRef>)>,
    /// The size of the last batch, unless that was flushed.
    last_size: usize,
}

impl JobBatch {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.open.is_none()
    }

    #[inline(always)]
    pub(crate) fn flush(&mut self) {
        (self.open, self.last_size) = (None, 0);
    }
}

impl World {
    /// Runs `work` after the jobs that conflict with it and those in `after`. Gives a job for later work to depend on,
    /// unless the work has run in place and succeeded.
    #[inline(always)]
    pub(crate) fn submit(
        &mut self,
        batch: &mut JobBatch,
        mut work: impl Work,
        after: &[Job],
        prefers_in_place: bool,
    ) -> Option<Job> {
        if prefers_in_place && after.is_empty() && self.job_tracker.is_clear() {
            return self.run_now(batch, work, None);
        }
        let access_set = work.access_set();
        let blockers = self.job_tracker.blockers(&access_set, after);
        if prefers_in_place && blockers.is_empty() {
            self.run_now(batch, work, Some(&access_set))
        } else {
            Some(self.queue(batch, work, &access_set, blockers))
        }
    }

    fn run_now(&mut self, batch: &mut JobBatch, mut work: impl Work, access_set: Option<&[DataAccess]>) -> Option<Job> {
        batch.flush();
        let tracer = self.job_tracker.tracer();
        let span = tracer
            .is_on()
            .then(|| work.describe())
            .and_then(|desc| tracer.job(&desc.system, JobKind::InPlace, desc.is_fused));
        let error = self.run_in_place(access_set, |world| work.run_in_place(world)).err()?;
        drop(span);
        let desc = work.describe();
        let origin = Origin { job: desc.job, ..self.origin(desc.system, desc.step) };
        Some(self.job_tracker.note_failure(origin, &work.access_set(), error))
    }

    fn queue(
        &mut self,
        batch: &mut JobBatch,
        mut work: impl Work,
        access_set: &[DataAccess],
        blockers: Blockers,
    ) -> Job {
        let (desc, executor) = (work.describe(), self.job_tracker.executor());
        // A trace would not show the time that a job spends in a batch.
        let may_grow = executor.has_pool() && !executor.tracer.is_on();
        let size = if may_grow { (batch.last_size * 2).clamp(1, LARGEST_BATCH) } else { 1 };
        let (submission, world_ref) = batch
            .open
            .get_or_insert_with(|| (self.job_tracker.begin_batch(size, self.options.shuffle), self.world_ref(size)));
        let tracer = self.job_tracker.tracer();
        let note = tracer.is_on().then(|| {
            let (system, number, since) = (desc.system.clone(), submission.next_id(), tracer.now());
            let holdups = self.job_tracker.holdups(access_set, &blockers);
            let blockers = blockers.iter().map(Job::id).collect();
            Box::new(QueuedJob { system, number, is_fused: desc.is_fused, since, blockers, holdups })
        });
        let (world, work) = (QueuedWorld::new(world_ref.clone(), self.version, access_set), work.into_queued());
        let origin = Origin { job: desc.job, ..self.origin(desc.system, desc.step) };
        let job = submission.add(origin, desc.affinity, blockers, move || {
            let _span = note.and_then(|job| world.world_ref.executor.tracer.dequeued(*job));
            work(world.open())
        });
        self.job_tracker.note_queued(&job, desc.affinity, access_set, &desc.points);
        if submission.len() >= size {
            (batch.open, batch.last_size) = (None, size);
        }
        job
    }

    /// The fast path of `submit`, for systems that share its set-up. It runs `work` in place if no job is queued, none
    /// has failed in this frame and no trace is on.
    #[inline(always)]
    pub(crate) fn run_if_idle(&mut self, work: impl FnOnce(JobWorld<'_>) -> Result) -> Result {
        if self.job_tracker.is_idle() && !self.job_tracker.tracer().is_on() {
            self.run_in_place(None, work)
        } else {
            Ok(())
        }
    }

    /// Tests the conditions of `system` on this thread, once the jobs that hold them up have finished.
    pub(crate) fn wait_and_test<T>(
        &mut self,
        system: &Arc<str>,
        (access_set, after): (&[DataAccess], &[Job]),
        test: impl FnOnce(JobWorld<'_>) -> Result<T>,
    ) -> Result<T> {
        let (tracker, blockers) = (&self.job_tracker, self.job_tracker.blockers(access_set, after));
        let span = blockers.first().and_then(|_| tracker.tracer().stop(WaitCause::Condition, Some(system)));
        if span.is_some() {
            tracker.tracer().held_up_by(tracker.holdups(access_set, &[]));
        }
        tracker.wait_for_blockers(&blockers)?;
        self.run_in_place(Some(access_set), test)
    }
}
