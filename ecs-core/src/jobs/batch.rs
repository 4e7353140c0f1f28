//! Puts new jobs on the board, several under one lock.

use std::sync::Arc;

use smallvec::SmallVec;

use super::job::JobId;
use super::sync::lock;
use super::{Blockers, Executor, Job, Lane, Origin};
use crate::error::Result;

/// New jobs, which can start once this is dropped. Until then nobody may wait for them, or make other jobs.
pub(crate) struct Batch {
    executor: Arc<Executor>,
    next: JobId,
    entries: SmallVec<[Entry; 1]>,
}

struct Entry {
    job: Option<Job>,
    lane: Lane,
    blockers: Blockers,
}

impl Executor {
    /// An empty batch with room for `jobs`.
    pub(crate) fn batch(self: &Arc<Self>, jobs: usize) -> Batch {
        Batch { executor: self.clone(), next: self.next_job(), entries: SmallVec::with_capacity(jobs) }
    }
}

impl Batch {
    /// Adds a job behind `blockers`, which are this executor's.
    pub(crate) fn add(
        &mut self,
        origin: Origin,
        lane: Lane,
        blockers: Blockers,
        work: impl FnOnce() -> Result + Send + 'static,
    ) -> Job {
        let job = Job::new(self.next, origin, self.executor.clone(), work);
        self.next.0 += 1;
        self.entries.push(Entry { job: Some(job.clone()), lane, blockers });
        job
    }
}

/// With no pool, the jobs have run when this returns.
impl Drop for Batch {
    fn drop(&mut self) {
        if self.entries.is_empty() {
            return;
        }
        let (mut board, mut all_cheap) = (lock(&self.executor.board), true);
        for Entry { job, lane, blockers } in &mut self.entries {
            board.add(job.take().expect("a batch is dropped once"), *lane, blockers);
            all_cheap &= *lane == Lane::Cheap;
        }
        self.executor.start_new_jobs(board, all_cheap);
    }
}
