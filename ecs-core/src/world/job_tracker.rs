//! The jobs in flight, and who must wait for which of them.
//!
//! Only the thread that holds `&mut World` submits jobs, in update order. Each finds the earlier jobs that it conflicts
//! with in the dependency tracker. Work that runs in place leaves no trace here.

use std::sync::Arc;

use super::{PlaybackKey, World};
use crate::access::{Data, DataAccess, DependencyTracker, Mode, TableSet};
use crate::entity::TableId;
use crate::error::{Error, Result};
use crate::jobs::{Affinity, Blockers, Executor, FailureCause, FrameId, Job, Origin, Rank, Submission};
use crate::query::QueryState;
use crate::trace::{Holdup, Tracer, WaitCause};

/// The step of a failure that no job had. It comes after those of the latest update, and before those of the next.
const DIRECT_CALL: u32 = u32::MAX;

pub(crate) struct JobTracker {
    executor: Arc<Executor>,
    /// Jobs that may be unfinished, and those that failed in this frame.
    dependencies: DependencyTracker<Job>,
    /// Whether a job was queued since the last wait for all.
    busy: bool,
    frame: FrameId,
    /// Queued jobs that may record commands, with the point that will play them.
    recorders: Vec<(PlaybackKey, Job)>,
    /// Queued jobs that only the frame's own thread can run.
    pinned: Vec<Job>,
    shuffle: Option<u64>,
}

impl JobTracker {
    pub(super) fn new(executor: Arc<Executor>) -> Self {
        let (dependencies, recorders, pinned) = Default::default();
        Self { executor, dependencies, busy: false, frame: FrameId(0), recorders, pinned, shuffle: None }
    }

    #[inline(always)]
    pub(crate) fn executor(&self) -> &Arc<Executor> {
        &self.executor
    }

    #[inline(always)]
    pub(crate) fn tracer(&self) -> &Tracer {
        &self.executor.tracer
    }

    /// Whether no access can have to wait.
    #[inline(always)]
    pub(crate) fn is_clear(&self) -> bool {
        self.dependencies.is_empty()
    }

    /// Whether no job is queued and none has failed in this frame, so that not even an explicit order holds work up.
    #[inline(always)]
    pub(crate) fn is_idle(&self) -> bool {
        !self.busy && !self.has_frame_failed()
    }

    /// The jobs that hold up work with this access set and explicit order: unfinished, or failed in this frame.
    pub(crate) fn blockers(&self, access_set: &[DataAccess], after: &[Job]) -> Blockers {
        let mut blockers = Blockers::new();
        let mut add = |job: &Job| {
            // A repeat does no harm, so only the usual ones are looked for.
            if job.holds_up(self.frame) && !blockers.iter().rev().take(4).any(|known| known.is(job)) {
                blockers.push(job.clone());
            }
        };
        access_set.iter().for_each(|access| self.dependencies.for_each_conflict(access, |job, _| add(job)));
        after.iter().filter(|job| Arc::ptr_eq(job.executor(), &self.executor)).for_each(add);
        blockers
    }

    /// Waits for `blockers`. If one of them failed in this frame, the caller's work is skipped.
    pub(crate) fn wait_for_blockers(&self, blockers: &[Job]) -> Result {
        blockers.iter().for_each(|job| self.wait(job));
        let (failed, mut first) = (blockers.iter().filter(|job| job.failed_in(self.frame)), None);
        failed.filter_map(Job::cause).for_each(|cause| cause.merge_into(&mut first));
        first.map_or(Ok(()), |cause| Err(FailureCause::error(Some(&cause))))
    }

    /// Waits until the caller may touch this.
    #[inline]
    #[track_caller]
    pub(crate) fn wait_for(&self, access_set: &[DataAccess]) {
        if !self.is_clear() {
            for access in access_set {
                self.wait_for_access(access);
            }
        }
    }

    #[cold]
    #[track_caller]
    fn wait_for_access(&self, access: &DataAccess) {
        for job in self.blockers(std::slice::from_ref(access), &[]).iter() {
            if !job.is_finished() {
                self.assert_may_wait();
                job.wait_over(access.data, WaitCause::DirectAccess);
            }
        }
    }

    #[cold]
    #[track_caller]
    fn wait_for_table(&self, data: Data, mode: Mode, table: TableId) {
        self.wait_for_access(&DataAccess { data, mode, tables: Some(TableSet::only(table)) });
    }

    #[cold]
    #[track_caller]
    pub(super) fn wait_for_query(&self, query: &QueryState) {
        self.wait_for(&query.access_set());
    }

    /// Waits until the caller may touch one column of one table.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn wait_for_column(&self, data: Data, mode: Mode, table: TableId) {
        if !self.is_clear() {
            self.wait_for_table(data, mode, table);
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn wait_for_all(&mut self) {
        self.wait_for_all_because(WaitCause::StructuralChange);
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn wait_for_all_because(&mut self, cause: WaitCause) {
        if self.busy {
            self.wait_all(cause);
        }
    }

    #[track_caller]
    pub(super) fn wait_for_all_shared(&self, cause: WaitCause) {
        if self.busy {
            let _span = self.tracer().stop(cause, None);
            self.assert_may_wait();
            self.executor.wait_for_all();
        }
    }

    #[cold]
    #[track_caller]
    fn wait_all(&mut self, cause: WaitCause) {
        self.wait_for_all_shared(cause);
        self.busy = false;
        self.recorders.clear();
        self.pinned.clear();
        self.dependencies.retain(|job| job.failed_in(self.frame));
    }

    /// Runs the `main_thread` jobs, which nobody else could do for us.
    pub(crate) fn wait_for_pinned(&self) {
        self.pinned.iter().for_each(|job| self.wait(job));
    }

    #[inline(always)]
    pub(super) fn has_recorders(&self) -> bool {
        !self.recorders.is_empty()
    }

    /// The earliest update that has a queued job which may record commands.
    pub(super) fn oldest_recorder(&self) -> Option<u64> {
        self.recorders.iter().map(|(_, job)| job.origin().rank.update).min()
    }

    pub(super) fn wait_for_recorders(&mut self, plays: &dyn Fn(PlaybackKey) -> bool) {
        for (point, job) in &self.recorders {
            if plays(*point) && !job.is_finished() {
                let _span = self.tracer().stop(WaitCause::Playback, Some(&job.origin().system));
                self.wait(job);
            }
        }
        self.recorders.retain(|(point, _)| !plays(*point));
    }

    fn wait(&self, job: &Job) {
        if !job.is_finished() {
            self.assert_may_wait();
            self.executor.wait(job);
        }
    }

    /// The unfinished jobs among `blockers`, each with the data of `access_set` that the wait is over.
    pub(crate) fn holdups(&self, access_set: &[DataAccess], blockers: &[Job]) -> Vec<Holdup> {
        let mut holdups = Vec::new();
        let mut add = |job: &Job, data: Option<Data>| {
            if !job.is_finished() {
                holdups.push(job.holdup(data));
            }
        };
        for access in access_set {
            self.dependencies.for_each_conflict(access, |job, _| add(job, Some(access.data)));
        }
        blockers.iter().for_each(|job| add(job, None));
        holdups
    }

    /// Room for `jobs` that are to be queued together.
    pub(super) fn begin_batch(&mut self, jobs: usize, shuffle: Option<u64>) -> Submission {
        if std::mem::replace(&mut self.shuffle, shuffle) != shuffle {
            self.executor.set_shuffle(shuffle);
        }
        self.executor.batch(jobs)
    }

    pub(super) fn note_queued(
        &mut self,
        job: &Job,
        affinity: Affinity,
        access_set: &[DataAccess],
        points: &[PlaybackKey],
    ) {
        self.busy = true;
        self.dependencies.add(job, access_set);
        points.iter().for_each(|&point| self.recorders.push((point, job.clone())));
        if matches!(affinity, Affinity::Pinned(_)) {
            self.pinned.push(job.clone());
        }
    }

    fn assert_may_wait(&self) {
        if let Err(error) = self.executor.may_wait("a `World` with jobs in flight") {
            panic!("{error}");
        }
    }

    /// Notes work that failed or was skipped without being queued, so that what depends on it is skipped too.
    #[cold]
    pub(crate) fn note_failure(&mut self, origin: Origin, access_set: &[DataAccess], error: Error) -> Job {
        let job = self.executor.finished_job(origin, Err(error));
        self.dependencies.add(&job, access_set);
        job
    }

    #[inline]
    pub(crate) fn has_frame_failed(&self) -> bool {
        self.executor.has_failed_in(self.frame)
    }

    #[inline]
    pub(crate) fn take_failures(&self) -> Result {
        self.executor.take_failures()
    }

    /// From here on, the failures so far hold nothing up.
    #[inline]
    pub(crate) fn end_frame(&mut self) {
        self.frame.0 += 1;
        if self.busy || !self.is_clear() {
            let _span = self.tracer().stop(WaitCause::EndOfFrame, None);
            self.wait_for_pinned();
            self.pinned.clear();
            self.dependencies.retain(|job| !job.is_finished());
            self.recorders.retain(|(_, job)| !job.is_finished());
        }
    }
}

impl World {
    /// The origin of one step of the system that is updating.
    pub(crate) fn origin(&self, system: Arc<str>, step: u32) -> Origin {
        Origin { system, job: None, frame: self.job_tracker.frame, rank: Rank { update: self.version.0, step } }
    }

    /// Leaves an error for the next call that returns failures, such as `run` or `complete_all`.
    #[cold]
    pub(crate) fn keep_failure(&self, error: Error) {
        self.job_tracker.executor.keep_failure(Rank { update: self.version.0 - 1, step: DIRECT_CALL }, error);
    }

    /// The failures that `keep_failure` has left, without those of jobs.
    pub(crate) fn take_direct_failures(&self) -> Result {
        self.job_tracker.executor.take_failures_if(&|rank| rank.step == DIRECT_CALL)
    }

    /// Puts back failures that were taken so that they would not be mistaken for later ones.
    pub(crate) fn return_failures(&self, earlier: Result) {
        earlier.unwrap_or_else(|error| self.job_tracker.executor.keep_failure(Rank::EARLIEST, error));
    }
}
