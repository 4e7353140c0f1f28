//! A job as those who wait for it see it.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use super::Executor;
use super::sync::{AtomicU8, Ordering, per_thread};
use crate::error::{Error, ErrorKind, Result};
use crate::index::UniqueId;

/// Counts an executor's jobs. A job only ever waits for jobs with smaller ids, so there are no cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JobId(pub(super) u64);

impl JobId {
    /// For work that ran in place, and was never queued.
    pub(super) const IN_PLACE: Self = Self(u64::MAX);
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
    pub(crate) frame: FrameId,
    pub(crate) rank: Rank,
}

const UNFINISHED: u8 = 0;
const SUCCEEDED: u8 = 1;
const FAILED: u8 = 2;

struct Record {
    id: JobId,
    origin: Origin,
    executor: Arc<Executor>,
    /// Stored with release and loaded with acquire: who sees a job finished also sees what it wrote.
    status: AtomicU8,
    error: OnceLock<Error>,
}

#[derive(Clone)]
pub(crate) struct Job(Arc<Record>);

impl Job {
    pub(super) fn new(id: JobId, origin: Origin, executor: Arc<Executor>) -> Self {
        Self(Arc::new(Record { id, origin, executor, status: AtomicU8::new(UNFINISHED), error: OnceLock::new() }))
    }

    /// Drops repeats.
    pub(crate) fn distinct(mut jobs: Vec<Self>) -> Vec<Self> {
        jobs.sort_unstable_by_key(|job| Arc::as_ptr(&job.0));
        jobs.dedup_by_key(|job| Arc::as_ptr(&job.0));
        jobs
    }

    pub(super) fn id(&self) -> JobId {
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

    /// Whether it failed, or was skipped, in `frame`.
    pub(crate) fn spoils(&self, frame: FrameId) -> bool {
        self.0.status.load(Ordering::Acquire) == FAILED && self.0.origin.frame == frame
    }

    /// Whether a job of `frame` that depends on this one has to take notice of it.
    pub(crate) fn holds_up(&self, frame: FrameId) -> bool {
        !self.is_finished() || self.spoils(frame)
    }

    /// Meaningful once it has finished.
    pub(crate) fn outcome(&self) -> Result {
        self.0.error.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn finish(&self, outcome: Result) {
        let status = match outcome {
            Ok(()) => SUCCEEDED,
            Err(error) => {
                let error = self.0.error.get_or_init(|| error.in_system(&self.0.origin.system));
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
    static RUNNING: Cell<Running> = Cell::new(Running { executor: UniqueId::NONE, job: JobId::IN_PLACE });
}

impl Running {
    #[inline]
    pub(super) fn current() -> Self {
        RUNNING.with(Cell::get)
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

pub(crate) fn skipped() -> Error {
    Error::new(ErrorKind::Skipped, "skipped for this frame, because a job that it depends on failed")
}
