//! A job as those who wait for it see it.

use std::cell::Cell;
use std::sync::{Arc, Mutex, OnceLock};

use smallvec::SmallVec;

use super::Executor;
use super::sync::{AtomicU8, Ordering, per_thread};
use crate::error::{Error, Result};
pub(super) use crate::trace::JobId;
use crate::util::index::UniqueId;
use crate::util::lock::lock;
use crate::util::sort::sort_by_key;

impl JobId {
    /// For work that ran in place, and was never queued.
    pub(super) const IN_PLACE: Self = Self(u64::MAX);
    /// For the body of a system that holds another world.
    pub(super) const HOLDS_WORLD: Self = Self(u64::MAX - 1);
}

/// Counts a world's frames. A failure skips dependent jobs of its own frame only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FrameId(pub(crate) u64);

/// A place in the in-order run: a system's update, then a step within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub(crate) update: u64,
    pub(crate) step: u32,
}

impl Rank {
    pub(crate) const EARLIEST: Self = Self { update: 0, step: 0 };
}

/// Where a job comes from.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub(crate) system: Arc<str>,
    /// Set for a job that the system has scheduled.
    pub(crate) job: Option<Arc<str>>,
    pub(crate) frame: FrameId,
    pub(crate) rank: Rank,
}

/// The failure for which work is skipped. Unlike the error, it holds nothing of the user's, so it may go under a lock.
#[derive(Clone)]
pub(crate) struct FailureCause(Arc<(Rank, Option<Arc<str>>)>);

impl FailureCause {
    #[cold]
    pub(super) fn new(rank: Rank, error: &Error) -> Self {
        Self(Arc::new((rank, error.failed_system())))
    }

    /// Keeps the earlier of two in the in-order run, whichever thread was faster.
    #[cold]
    pub(crate) fn merge_into(self, kept: &mut Option<Self>) {
        if kept.as_ref().is_none_or(|kept| self.0.0 < kept.0.0) {
            *kept = Some(self);
        }
    }

    #[cold]
    pub(crate) fn error(cause: Option<&Self>) -> Error {
        Error::skipped(cause.and_then(|cause| cause.0.1.clone()))
    }
}

const UNFINISHED: u8 = 0;
const SUCCEEDED: u8 = 1;
const FAILED: u8 = 2;

/// A job's code. It lies in the job's record, so that the thread that runs it has no memory to free.
trait JobFn: Send + Sync {
    /// Calls the code, or with `skip` only drops it.
    fn run_once(&self, skip: Option<&FailureCause>) -> Result;
}

impl<F: FnOnce() -> Result + Send> JobFn for Mutex<Option<F>> {
    fn run_once(&self, skip: Option<&FailureCause>) -> Result {
        let work = lock(self).take();
        work.filter(|_| skip.is_none()).map_or_else(|| Err(FailureCause::error(skip)), |work| work())
    }
}

struct JobRecord<W: ?Sized> {
    id: JobId,
    origin: Origin,
    executor: Arc<Executor>,
    /// Stored with release and loaded with acquire: who sees a job finished also sees what it wrote.
    status: AtomicU8,
    error: OnceLock<Error>,
    work: W,
}

#[derive(Clone)]
pub(crate) struct Job(Arc<JobRecord<dyn JobFn>>);

/// The jobs of a handle or of a system, which is usually one.
pub(crate) type Jobs = SmallVec<[Job; 1]>;
/// The jobs that hold another up.
pub(crate) type Blockers = SmallVec<[Job; 4]>;

impl Job {
    pub(super) fn new(
        id: JobId,
        origin: Origin,
        executor: Arc<Executor>,
        work: impl FnOnce() -> Result + Send + 'static,
    ) -> Self {
        let (status, error) = (AtomicU8::new(UNFINISHED), OnceLock::new());
        Self(Arc::new(JobRecord { id, origin, executor, status, error, work: Mutex::new(Some(work)) }))
    }

    /// Drops repeats.
    pub(crate) fn distinct(mut jobs: Jobs) -> Jobs {
        sort_by_key(&mut jobs, Self::address);
        jobs.dedup_by_key(|job| job.address());
        jobs
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.address() == other.address()
    }

    fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Runs the job's code, or with `skip` drops that. It may unwind.
    pub(super) fn run(&self, skip: Option<&FailureCause>) -> Result {
        self.0.work.run_once(skip)
    }

    pub(crate) fn id(&self) -> JobId {
        self.0.id
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.0.origin
    }

    pub(crate) fn executor(&self) -> &Arc<Executor> {
        &self.0.executor
    }

    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.0.status.load(Ordering::Acquire) != UNFINISHED
    }

    /// Whether the job failed, or was skipped, in `frame`.
    pub(crate) fn failed_in(&self, frame: FrameId) -> bool {
        self.0.status.load(Ordering::Acquire) == FAILED && self.0.origin.frame == frame
    }

    /// Whether a job of `frame` that depends on this one has to take notice of it.
    pub(crate) fn holds_up(&self, frame: FrameId) -> bool {
        !self.is_finished() || self.failed_in(frame)
    }

    /// Set once the job has failed, or was skipped.
    #[inline]
    pub(crate) fn error(&self) -> Option<&Error> {
        self.0.error.get()
    }

    /// What those that depend on it are skipped for, if it has failed or was skipped.
    #[inline]
    pub(crate) fn cause(&self) -> Option<FailureCause> {
        self.error().map(|error| FailureCause::new(self.origin().rank, error))
    }

    /// Meaningful once it has finished.
    pub(crate) fn outcome(&self) -> Result {
        self.error().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn finish(&self, outcome: Result) {
        let status = match outcome {
            Ok(()) => SUCCEEDED,
            Err(error) => {
                let error = self
                    .0
                    .error
                    .get_or_init(|| error.in_system(&self.0.origin.system).in_job(self.0.origin.job.as_ref()));
                self.0.executor.report(&self.0.origin, error.clone());
                FAILED
            }
        };
        self.0.status.store(status, Ordering::Release);
    }
}

/// The job that this thread is working for.
#[derive(Clone, Copy)]
pub(super) struct Running {
    pub(super) executor: UniqueId,
    pub(super) job: JobId,
}

per_thread! {
    static RUNNING: Cell<Running> = Cell::new(Running::in_place(UniqueId::NONE));
}
per_thread! {
    static HAS_LONG_BACKLOG: Cell<bool> = Cell::new(false);
}

impl Running {
    #[inline(always)]
    pub(super) const fn in_place(executor: UniqueId) -> Self {
        Self { executor, job: JobId::IN_PLACE }
    }

    #[inline]
    pub(super) fn current() -> Self {
        RUNNING.with(Cell::get)
    }

    /// Whether many jobs were waiting for their turn when this thread took its current one from the queue.
    pub(super) fn has_long_backlog() -> bool {
        HAS_LONG_BACKLOG.with(Cell::get)
    }

    /// Like `during`, for a job from the queue.
    pub(super) fn during_queued<T>(self, has_long_backlog: bool, work: impl FnOnce() -> T) -> T {
        let outer = HAS_LONG_BACKLOG.with(|flag| flag.replace(has_long_backlog));
        let result = self.during(work);
        HAS_LONG_BACKLOG.with(|flag| flag.set(outer));
        result
    }

    /// Makes this the current job while `work` runs, which must not unwind.
    #[inline(always)]
    pub(super) fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = RUNNING.with(|running| running.replace(self));
        let result = work();
        RUNNING.with(|running| running.set(outer));
        result
    }
}
