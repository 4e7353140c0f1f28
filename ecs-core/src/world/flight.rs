//! The jobs in flight, and who must wait for which of them.
//!
//! Only the thread that holds `&mut World` launches jobs, in update order. Each finds the earlier jobs that it
//! conflicts with in the fences. Work that nothing holds up may instead run in place, and then leaves no trace here.

use std::sync::Arc;

use super::{Point, Remote, World};
use crate::access::{Data, Fences, Mode, Touch};
use crate::entity::TableId;
use crate::error::{Error, Result};
use crate::jobs::{Executor, FrameId, Holdup, Job, JobKind, Lane, Origin, Rank, Tracer, WaitCause, Work};

pub(crate) struct Flight {
    executor: Arc<Executor>,
    /// Jobs that may be unfinished, and those that failed in this frame.
    fences: Fences<Job>,
    /// Whether a job was queued since the last wait for all.
    busy: bool,
    frame: FrameId,
    /// Queued jobs that may record commands, with the point that will play them.
    recorders: Vec<(Point, Job)>,
    /// Queued jobs that only the frame's own thread can run.
    pinned: Vec<Job>,
    shuffle: Option<u64>,
}

/// A job that is about to be queued.
pub(crate) struct Ticket<'a> {
    pub(crate) origin: Origin,
    pub(crate) lane: Lane,
    pub(crate) footprint: &'a [Touch],
    /// What `blockers` gave for that footprint.
    pub(crate) blockers: &'a [Job],
    pub(crate) records_for: &'a [Point],
}

impl Flight {
    pub(super) fn new(executor: Arc<Executor>) -> Self {
        Self {
            executor,
            fences: Fences::default(),
            busy: false,
            frame: FrameId(0),
            recorders: Vec::new(),
            pinned: Vec::new(),
            shuffle: None,
        }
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
        self.fences.is_empty()
    }

    /// Whether no job is queued and none has failed in this frame, so that not even an explicit order holds work up.
    #[inline(always)]
    pub(crate) fn is_idle(&self) -> bool {
        !self.busy && !self.is_frame_spoiled()
    }

    /// The jobs that hold up work with this footprint and explicit order: unfinished, or failed in this frame.
    pub(crate) fn blockers<'a>(&'a self, footprint: &'a [Touch], after: impl Iterator<Item = &'a Job>) -> Vec<Job> {
        let conflicts = footprint.iter().flat_map(|touch| self.fences.conflicts(touch)).map(|(job, _)| job);
        let ours = after.filter(|job| Arc::ptr_eq(job.executor(), &self.executor));
        Job::distinct(conflicts.chain(ours).filter(|job| job.holds_up(self.frame)).cloned().collect())
    }

    /// Waits for `blockers`, and says whether none of them failed in this frame.
    pub(crate) fn wait_for_blockers(&self, blockers: &[Job]) -> bool {
        blockers.iter().for_each(|job| self.wait(job));
        !blockers.iter().any(|job| job.spoils(self.frame))
    }

    /// Waits until the caller may touch this.
    #[inline]
    #[track_caller]
    pub(crate) fn wait_for<'a>(&self, footprint: impl IntoIterator<Item = &'a Touch>) {
        if !self.is_clear() {
            for touch in footprint {
                self.wait_for_touch(touch);
            }
        }
    }

    #[cold]
    #[track_caller]
    fn wait_for_touch(&self, touch: &Touch) {
        self.wait_over(touch.data, &mut self.fences.conflicts(touch).map(|(job, _)| job));
    }

    #[cold]
    #[track_caller]
    fn wait_over(&self, data: Data, jobs: &mut dyn Iterator<Item = &Job>) {
        for job in jobs.filter(|job| !job.is_finished()) {
            self.assert_may_wait();
            job.wait_over(data, WaitCause::DirectAccess);
        }
    }

    /// Waits until the caller may touch one column of one table.
    #[inline(always)]
    #[track_caller]
    pub(super) fn wait_for_column(&self, data: Data, mode: Mode, table: TableId) {
        if !self.is_clear() {
            std::hint::cold_path();
            self.wait_over(data, &mut self.fences.conflicts_in(data, mode, table));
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
            self.land(cause);
        }
    }

    #[track_caller]
    pub(super) fn wait_for_all_shared(&self) {
        if self.busy {
            let _span = self.tracer().stop(WaitCause::DirectAccess, None);
            self.assert_may_wait();
            self.executor.wait_for_all();
        }
    }

    #[cold]
    #[track_caller]
    fn land(&mut self, cause: WaitCause) {
        let _span = self.tracer().stop(cause, None);
        self.assert_may_wait();
        self.executor.wait_for_all();
        self.busy = false;
        self.recorders.clear();
        self.pinned.clear();
        self.fences.retain(|job| job.spoils(self.frame));
    }

    /// Runs the `main_thread` jobs, which nobody else could do for us.
    pub(crate) fn wait_for_pinned(&self) {
        self.pinned.iter().for_each(|job| self.wait(job));
    }

    #[inline(always)]
    pub(super) fn has_recorders(&self) -> bool {
        !self.recorders.is_empty()
    }

    pub(super) fn wait_for_recorders(&mut self, plays: &dyn Fn(Point) -> bool) {
        let (due, later): (Vec<_>, Vec<_>) = self.recorders.drain(..).partition(|(point, _)| plays(*point));
        self.recorders = later;
        for (_, job) in due.iter().filter(|(_, job)| !job.is_finished()) {
            let _span = self.tracer().stop(WaitCause::Playback, Some(&job.origin().system));
            self.wait(job);
        }
    }

    fn wait(&self, job: &Job) {
        if !job.is_finished() {
            self.assert_may_wait();
            self.executor.wait(job);
        }
    }

    /// Those of `blockers` that are unfinished, with the data of `footprint` over which each holds it up.
    pub(crate) fn holdups(&self, footprint: &[Touch], blockers: &[Job]) -> Vec<Holdup> {
        let conflicts =
            footprint.iter().flat_map(|touch| self.fences.conflicts(touch).map(|(job, _)| (job, Some(touch.data))));
        let all = conflicts.chain(blockers.iter().map(|job| (job, None)));
        all.filter(|(job, _)| !job.is_finished()).map(|(job, data)| Holdup::by(job, data)).collect()
    }

    #[cold]
    fn traced(&self, ticket: &Ticket<'_>, work: Work) -> Work {
        let queueing = self.tracer().queueing(ticket.blockers, self.holdups(ticket.footprint, ticket.blockers));
        let (executor, system) = (self.executor.clone(), ticket.origin.system.clone());
        Box::new(move || {
            queueing.into_iter().for_each(|queueing| executor.tracer.dequeued(&system, queueing));
            let _span = executor.tracer.job(&system, JobKind::Queued);
            work()
        })
    }

    fn assert_may_wait(&self) {
        if let Err(error) = self.executor.may_wait("a `World` with jobs in flight") {
            panic!("{error}");
        }
    }

    /// Notes work that failed or was skipped without being queued, so that what depends on it is skipped too.
    #[cold]
    pub(crate) fn note_failure(&mut self, origin: Origin, footprint: &[Touch], error: Option<Error>) -> Job {
        let job = match error {
            Some(error) => self.executor.finished_job(origin, Err(error)),
            None => self.executor.skipped_job(origin),
        };
        self.fences.add(&job, footprint);
        job
    }

    #[inline]
    pub(crate) fn is_frame_spoiled(&self) -> bool {
        self.executor.is_spoiled(self.frame)
    }

    #[inline]
    pub(crate) fn take_failure(&self) -> Option<Error> {
        self.executor.take_failure().map(|(_, error)| error)
    }

    /// From here on, the failures so far hold nothing up.
    #[inline]
    pub(crate) fn end_frame(&mut self) {
        self.frame.0 += 1;
        if self.busy || !self.is_clear() {
            let _span = self.tracer().stop(WaitCause::EndOfFrame, None);
            self.wait_for_pinned();
            self.pinned.clear();
            self.fences.retain(|job| !job.is_finished());
            self.recorders.retain(|(_, job)| !job.is_finished());
        }
    }
}

impl World {
    /// The origin of one step of the system that is updating.
    pub(crate) fn origin(&self, system: &Arc<str>, step: u32) -> Origin {
        Origin { system: system.clone(), frame: self.flight.frame, rank: Rank { update: self.version.0, step } }
    }

    /// Leaves an error for the next `run`, `dispatch` or `complete_all`.
    #[cold]
    pub(crate) fn keep_failure(&self, error: Error) {
        self.flight.executor.keep_failure(Rank { update: self.version.0, step: u32::MAX }, error);
    }

    /// Queues `work`, which has the access of the ticket's footprint while it runs.
    pub(crate) fn launch(&mut self, ticket: Ticket<'_>, work: impl FnOnce(&Remote) -> Result + Send + 'static) -> Job {
        let (remote, flight) = (self.remote(), &mut self.flight);
        if flight.shuffle != self.options.shuffle {
            flight.shuffle = self.options.shuffle;
            flight.executor.set_shuffle(flight.shuffle);
        }
        flight.busy = true;
        let work: Work = Box::new(move || work(&remote));
        let work = if flight.tracer().is_on() { flight.traced(&ticket, work) } else { work };
        let job = flight.executor.submit(ticket.origin, ticket.lane, ticket.blockers, work);
        flight.fences.add(&job, ticket.footprint);
        flight.recorders.extend(ticket.records_for.iter().map(|&point| (point, job.clone())));
        if matches!(ticket.lane, Lane::Pinned(_)) {
            flight.pinned.push(job.clone());
        }
        job
    }
}
