//! Runs a world's jobs on a rayon pool and on the threads that wait for them.
//!
//! # Protocol
//!
//! One lock guards the [`JobQueue`]. Taking it orders a job's writes before those of the jobs that it releases. No user
//! code runs under it.
//!
//! Whoever changes the queue in a way that an idle thread may care about calls `announce` before unlocking: that
//! advances `signal`, wakes sleepers, and starts as many workers as the ready jobs need. An idle thread reads
//! `signal` under the lock, spins on it for a moment, and takes the lock again. If `signal` has not moved by then,
//! nothing has happened since it last looked, so a worker may leave and a waiter may sleep. Only a new cheap job is
//! not announced: no waiter can want it yet, and a worker looks at the queues once more before it leaves.
//!
//! A waiter runs the ready jobs that it waits for. It therefore sleeps only while those are running on other
//! threads, and never depends on the pool having a free thread.
//!
//! `.ci/loom` checks this protocol against the models in `models/`.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::Pool;
use super::job::{FailureCause, FrameId, Job, JobId, Origin, Rank, Running};
use super::queue::{JobQueue, ReadyJob, Wanted};
use super::sync::{self, AtomicBool, AtomicU64, Condvar, Mutex, MutexGuard, Ordering::Relaxed, lock};
use crate::error::{Error, ErrorKind, Result, catch};
use crate::trace::Tracer;
use crate::util::index::UniqueId;

/// A backlog of this many jobs for each thread at work is a long one.
const LONG_BACKLOG_PER_THREAD: usize = 4;

pub(crate) struct Executor {
    id: UniqueId,
    pool: Pool,
    pub(crate) tracer: Tracer,
    /// The costs of the loops over slices.
    pub(crate) loop_costs: super::LoopCosts,
    pub(super) queue: CachePadded<Mutex<JobQueue>>,
    signal: CachePadded<AtomicU64>,
    /// The queue's next id, for the one thread that makes jobs, which then needs no lock to read it.
    next_job: CachePadded<AtomicU64>,
    signalled: Condvar,
    /// The errors that nobody has collected, in the order of the in-order run.
    failures: Mutex<Vec<(Rank, Error)>>,
    has_failure: AtomicBool,
    /// One more than the latest frame in which a job failed.
    failed_frame: AtomicU64,
    /// That frame, and its earliest failure.
    first_failure: Mutex<(FrameId, Option<FailureCause>)>,
}

pub(super) type Locked<'a> = MutexGuard<'a, JobQueue>;

impl Executor {
    pub(crate) fn new(pool: Pool) -> Arc<Self> {
        Arc::new(Self {
            id: UniqueId::new(),
            pool,
            tracer: Tracer::default(),
            loop_costs: super::LoopCosts::default(),
            queue: CachePadded::default(),
            signal: CachePadded::default(),
            next_job: CachePadded::default(),
            signalled: Condvar::new(),
            failures: Mutex::new(Vec::new()),
            has_failure: AtomicBool::new(false),
            failed_frame: AtomicU64::new(0),
            first_failure: Mutex::new((FrameId(0), None)),
        })
    }

    /// Also the id of its world.
    #[inline]
    pub(crate) fn id(&self) -> UniqueId {
        self.id
    }

    #[inline]
    pub(crate) fn has_pool(&self) -> bool {
        !matches!(self.pool, Pool::None)
    }

    /// How many threads share one loop, the one that owns it included.
    pub(crate) fn width(&self) -> usize {
        match self.pool {
            Pool::None => 1,
            Pool::Global => self.pool.threads().max(1),
            Pool::Given { width, .. } => width,
        }
    }

    /// Whether this thread belongs to a pool on which our jobs meet the tasks of others. A job that waits inside rayon
    /// runs such tasks meanwhile, and one of those must never have to wait for that job.
    #[inline]
    pub(crate) fn is_on_shared_pool(&self) -> bool {
        self.pool.shares_current_thread()
    }

    /// Takes the executor's requests for workers off the pool. No job is left, and none will come.
    pub(crate) fn close(self: &Arc<Self>) {
        if lock(&self.queue).workers > 0 {
            self.pool.withdraw(self);
        }
    }

    pub(super) fn next_job(&self) -> JobId {
        JobId(self.next_job.load(Relaxed))
    }

    /// Follows the adding of jobs to the queue.
    pub(super) fn start_new_jobs<'a>(self: &'a Arc<Self>, mut queue: Locked<'a>, all_cheap: bool) {
        self.next_job.store(queue.next_id().0, Relaxed);
        if all_cheap {
            // A spinning worker finds them when its spin ends, together with those that have followed by then.
            self.start_workers(&mut queue, 0);
        } else {
            self.announce(&mut queue, 0);
        }
        if !self.has_pool() {
            self.work_until(queue, Wanted::All, &JobQueue::is_empty);
        }
    }

    /// Runs user code here and now, as a job that nothing holds up.
    #[inline(always)]
    pub(crate) fn run_in_place<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        Running::in_place(self.id).during(|| catch("it", work))
    }

    /// A job for work that has already ended, so that others can depend on how it went.
    pub(crate) fn finished_job(self: &Arc<Self>, origin: Origin, outcome: Result) -> Job {
        let job = Job::new(JobId::IN_PLACE, origin, self.clone(), || Ok(()));
        job.finish(outcome);
        job
    }

    /// The error of work that depends on all of a frame that has failed.
    #[cold]
    pub(crate) fn skipped(&self) -> Error {
        FailureCause::error(lock(&self.first_failure).1.as_ref())
    }

    pub(crate) fn set_shuffle(&self, seed: Option<u64>) {
        lock(&self.queue).shuffle = seed;
    }

    /// Fails inside one of this executor's jobs, where a wait could be for that very job.
    #[inline]
    pub(crate) fn may_wait(&self, what: &str) -> Result {
        if Self::running() == Some(self.id) { Err(inside_job(what)) } else { Ok(()) }
    }

    /// The executor whose job this thread is working for.
    #[inline]
    pub(crate) fn running() -> Option<UniqueId> {
        Some(Running::current().executor).filter(|id| *id != UniqueId::NONE)
    }

    /// Whether the innermost code of ours on this thread is a job, and not the body of a system that holds its world.
    pub(crate) fn is_in_job() -> bool {
        Self::running().is_some() && Running::current().job != JobId::HOLDS_WORLD
    }

    /// Runs the body of a system that holds its world. Another world's job may lie below it on the stack.
    pub(crate) fn outside_jobs<T>(body: impl FnOnce() -> T) -> T {
        match Self::running() {
            Some(executor) => Running { executor, job: JobId::HOLDS_WORLD }.during(body),
            None => body(),
        }
    }

    /// Returns when `job` has finished. The caller has checked `may_wait`.
    #[track_caller]
    pub(crate) fn wait(self: &Arc<Self>, job: &Job) {
        if !job.is_finished() {
            let _span = self.tracer.blocked(Some(&|| job.holdup(None)));
            let queue = lock(&self.queue);
            let ancestry = queue.ancestry(job.id());
            self.work_until(queue, Wanted::Only(&ancestry), &|_| job.is_finished());
        }
    }

    /// Returns when every job has finished. The caller has checked `may_wait`.
    pub(crate) fn wait_for_all(self: &Arc<Self>) {
        let _span = self.tracer.blocked(None);
        self.work_until(lock(&self.queue), Wanted::All, &JobQueue::is_empty);
    }

    fn work_until<'a>(
        self: &'a Arc<Self>,
        mut queue: Locked<'a>,
        wanted: Wanted<'_>,
        done: &dyn Fn(&JobQueue) -> bool,
    ) {
        let searching = usize::from(matches!(wanted, Wanted::All));
        while !done(&queue) {
            queue = self.work_once(queue, wanted).unwrap_or_else(|mut queue| {
                queue.searchers += searching;
                queue = self.await_signal(queue);
                queue.searchers -= searching;
                queue
            });
        }
    }

    /// What our tasks on the pool do.
    pub(super) fn serve(self: Arc<Self>) {
        let mut queue = lock(&self.queue);
        queue.searchers -= 1;
        loop {
            queue = match self.work_once(queue, Wanted::Pooled) {
                Ok(queue) => queue,
                Err(mut queue) => {
                    queue.searchers += 1;
                    let (mut queue, signalled) = self.spin_for_signal(queue);
                    queue.searchers -= 1;
                    if !signalled && queue.demand() == 0 {
                        queue.workers -= 1;
                        return;
                    }
                    queue
                }
            };
        }
    }

    /// Runs one job, or helps with one loop. `Err` says that there was nothing to do.
    fn work_once<'a>(self: &'a Arc<Self>, mut queue: Locked<'a>, wanted: Wanted<'_>) -> Result<Locked<'a>, Locked<'a>> {
        let Some(ReadyJob { job, skip }) = queue.take(wanted) else {
            return self.help_with_loop(queue, wanted);
        };
        // We may have been counted on for a job other than the one that we took.
        self.start_workers(&mut queue, 0);
        let has_long_backlog = queue.backlog() >= LONG_BACKLOG_PER_THREAD * (queue.workers + 1);
        drop(queue);

        let id = job.id();
        let outcome = Running { executor: self.id, job: id }
            .during_queued(has_long_backlog, || catch("it", || job.run(skip.as_ref())));
        job.finish(outcome);
        let failed = job.cause();
        drop(job);

        let mut queue = lock(&self.queue);
        queue.finish(id, failed);
        self.announce(&mut queue, usize::from(!matches!(wanted, Wanted::Only(_))));
        Ok(queue)
    }

    /// Tells idle threads that the queue has changed. `volunteers` is 1 if this thread takes any ready job next.
    pub(super) fn announce(self: &Arc<Self>, queue: &mut JobQueue, volunteers: usize) {
        self.signal.store(self.signal.load(Relaxed) + 1, Relaxed);
        if queue.sleepers > 0 {
            self.signalled.notify_all();
        }
        self.start_workers(queue, volunteers);
    }

    fn start_workers(self: &Arc<Self>, queue: &mut JobQueue, volunteers: usize) {
        while queue.searchers + volunteers < queue.demand() && self.start_worker(queue) {}
    }

    /// Says whether the pool had a thread left.
    pub(super) fn start_worker(self: &Arc<Self>, queue: &mut JobQueue) -> bool {
        if queue.workers >= self.pool.threads() {
            return false;
        }
        queue.workers += 1;
        queue.searchers += 1;
        self.pool.request_worker(self);
        true
    }

    fn spin_for_signal<'a>(&'a self, queue: Locked<'a>) -> (Locked<'a>, bool) {
        let seen = self.signal.load(Relaxed);
        drop(queue);
        sync::spin_until(|| self.signal.load(Relaxed) != seen);
        let queue = lock(&self.queue);
        (queue, self.signal.load(Relaxed) != seen)
    }

    /// May return early; callers look at the queue again.
    pub(super) fn await_signal<'a>(&'a self, queue: Locked<'a>) -> Locked<'a> {
        let (mut queue, signalled) = self.spin_for_signal(queue);
        if !signalled {
            queue.sleepers += 1;
            queue = sync::sleep(&self.signalled, queue);
            queue.sleepers -= 1;
        }
        queue
    }

    /// Notes that a job failed, which skips its dependents for the rest of its frame.
    pub(crate) fn report(&self, origin: &Origin, error: Error) {
        self.failed_frame.fetch_max(origin.frame.0 + 1, Relaxed);
        if error.kind() != ErrorKind::Skipped {
            let mut first = lock(&self.first_failure);
            if first.0 < origin.frame {
                *first = (origin.frame, None);
            }
            if first.0 == origin.frame {
                FailureCause::new(origin.rank, &error).merge_into(&mut first.1);
            }
            drop(first);
            self.keep_failure(origin.rank, error);
        }
    }

    /// Keeps `error` for `take_failures`.
    pub(crate) fn keep_failure(&self, rank: Rank, mut error: Error) {
        // Merging may drop a user's error, so it is done outside the lock.
        let same_rank = lock(&self.failures).extract_if(.., |(kept, _)| *kept == rank).next();
        if let Some((_, earlier)) = same_rank {
            error = earlier.and(error);
        }
        let mut failures = lock(&self.failures);
        let position = failures.partition_point(|(kept, _)| *kept <= rank);
        failures.insert(position, (rank, error));
        self.has_failure.store(true, Relaxed);
    }

    /// All failures that nobody has collected, as one error.
    #[inline]
    pub(crate) fn take_failures(&self) -> Result {
        if self.has_failure.load(Relaxed) { self.take_failures_if(&|_| true) } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn take_failures_if(&self, picks: &dyn Fn(Rank) -> bool) -> Result {
        let mut failures = lock(&self.failures);
        let taken: Vec<_> = failures.extract_if(.., |(rank, _)| picks(*rank)).collect();
        self.has_failure.store(!failures.is_empty(), Relaxed);
        drop(failures);
        taken.into_iter().map(|(_, error)| error).reduce(Error::and).map_or(Ok(()), Err)
    }

    /// Whether a job of `frame` has failed. Exact once they have all finished.
    #[inline]
    pub(crate) fn has_failed_in(&self, frame: FrameId) -> bool {
        self.failed_frame.load(Relaxed) > frame.0
    }
}

#[cold]
pub(crate) fn inside_job(what: &str) -> Error {
    let cure = "name what the job needs among its handles, or pass the handle as `after`";
    Error::new(ErrorKind::InsideJob, format!("{what} cannot be used inside a job of the same world; {cure}"))
}
