//! Puts new jobs in the queue, several under one lock.

use std::sync::Arc;

use smallvec::SmallVec;

use super::job::JobId;
use super::sync::lock;
use super::{Affinity, Blockers, Executor, Job, Origin};
use crate::error::Result;

/// New jobs, which can start once this is dropped. Until then nobody may wait for them, or make other jobs.
pub(crate) struct Submission {
    executor: Arc<Executor>,
    next: JobId,
    entries: SmallVec<[Entry; 1]>,
}

struct Entry {
    job: Option<Job>,
    affinity: Affinity,
    blockers: Blockers,
}

impl Executor {
    /// An empty batch with room for `jobs`.
    pub(crate) fn batch(self: &Arc<Self>, jobs: usize) -> Submission {
        Submission { executor: self.clone(), next: self.next_job(), entries: SmallVec::with_capacity(jobs) }
    }
}

impl Submission {
    /// The id of the job that is added next.
    pub(crate) fn next_id(&self) -> JobId {
        self.next
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Adds a job behind `blockers`, which are this executor's.
    pub(crate) fn add(
        &mut self,
        origin: Origin,
        affinity: Affinity,
        blockers: Blockers,
        work: impl FnOnce() -> Result + Send + 'static,
    ) -> Job {
        let job = Job::new(self.next, origin, self.executor.clone(), work);
        self.next.0 += 1;
        self.entries.push(Entry { job: Some(job.clone()), affinity, blockers });
        job
    }
}

/// With no pool, the jobs have run when this returns.
impl Drop for Submission {
    fn drop(&mut self) {
        if self.entries.is_empty() {
            return;
        }
        let (mut queue, mut all_cheap) = (lock(&self.executor.queue), true);
        for Entry { job, affinity, blockers } in &mut self.entries {
            queue.add(job.take().expect("a batch is dropped once"), *affinity, blockers);
            all_cheap &= *affinity == Affinity::Cheap;
        }
        self.executor.start_new_jobs(queue, all_cheap);
    }
}
