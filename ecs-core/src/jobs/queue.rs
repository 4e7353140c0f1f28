//! The executor's state: unfinished jobs, their edges and the ready queues. All of it sits behind one lock.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::Job;
use super::job::{FailureCause, FrameId, JobId};
use super::split::OpenLoop;
use super::sync::{ThreadId, thread};
use crate::util::index::scramble;

/// Who should run a job once it is ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Affinity {
    /// Cheaper than a hand-over, so nobody is woken for it while the thread that released it can take it.
    Cheap,
    Pool,
    /// Only this thread may run it.
    Pinned(ThreadId),
}

impl Affinity {
    pub(crate) fn this_thread() -> Self {
        Self::Pinned(thread::current().id())
    }
}

/// A job that one thread has taken, and must run and then pass to `finish`.
pub(super) struct ReadyJob {
    pub(super) job: Job,
    pub(super) skip: Option<FailureCause>,
}

struct JobNode {
    /// `None` once taken.
    task: Option<ReadyJob>,
    frame: FrameId,
    affinity: Affinity,
    finished: bool,
    blockers: SmallVec<[JobId; 3]>,
    unfinished_blockers: usize,
    dependents: SmallVec<[JobId; 3]>,
}

/// Which jobs a thread may run.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    /// A pool thread: any that is not pinned.
    Pooled,
    /// A thread that waits for everything.
    All,
    /// A thread that waits for these.
    Only(&'a Ancestry),
}

/// A job, and every unfinished job that it waits for, directly or not.
pub(super) struct Ancestry {
    first: JobId,
    /// For each job from `first` on.
    includes: Vec<bool>,
}

impl Wanted<'_> {
    pub(super) fn includes(self, job: JobId) -> bool {
        match self {
            Self::Pooled | Self::All => true,
            Self::Only(Ancestry { first, includes }) => {
                usize::try_from(job.0.wrapping_sub(first.0)).is_ok_and(|index| includes.get(index) == Some(&true))
            }
        }
    }
}

#[derive(Default)]
pub(super) struct JobQueue {
    /// The jobs from `first` on. Finished ones leave at the front.
    nodes: VecDeque<JobNode>,
    first: u64,
    cheap: VecDeque<JobId>,
    pooled: VecDeque<JobId>,
    pinned: VecDeque<JobId>,
    pub(super) loops: Vec<OpenLoop>,
    pub(super) shuffle: Option<u64>,
    /// Our tasks on the pool, started or not.
    pub(super) workers: usize,
    /// Threads that will look at the ready queues without being asked: idle workers, and those who wait for all.
    pub(super) searchers: usize,
    /// Threads asleep on the condition variable.
    pub(super) sleepers: usize,
}

impl JobQueue {
    pub(super) fn next_id(&self) -> JobId {
        JobId(self.first + self.nodes.len() as u64)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// How many jobs there are from the oldest unfinished one on.
    pub(super) fn backlog(&self) -> usize {
        self.nodes.len()
    }

    /// Adds the job with the next id.
    pub(super) fn add(&mut self, job: Job, affinity: Affinity, blockers: &[Job]) {
        let (id, frame) = (job.id(), job.origin().frame);
        assert_eq!(id, self.next_id(), "only one thread at a time makes jobs");
        let mut skip = None;
        let mut unfinished = SmallVec::new();
        for blocker in blockers {
            // A job is marked finished before its thread takes the lock, so an unfinished one will see this edge.
            if blocker.is_finished() {
                if blocker.failed_in(frame) {
                    blocker.cause().into_iter().for_each(|cause| cause.merge_into(&mut skip));
                }
            } else {
                self.node(blocker.id()).dependents.push(id);
                unfinished.push(blocker.id());
            }
        }
        let unfinished_blockers = unfinished.len();
        let task = Some(ReadyJob { job, skip });
        self.nodes.push_back(JobNode {
            task,
            frame,
            affinity,
            finished: false,
            blockers: unfinished,
            unfinished_blockers,
            dependents: SmallVec::new(),
        });
        if unfinished_blockers == 0 {
            self.make_ready(id, affinity);
        }
    }

    pub(super) fn finish(&mut self, id: JobId, failed: Option<FailureCause>) {
        let node = self.node(id);
        node.finished = true;
        let frame = node.frame;
        for &dependent in &std::mem::take(&mut node.dependents) {
            let node = self.node(dependent);
            node.unfinished_blockers -= 1;
            if let (Some(task), Some(failed), true) = (&mut node.task, &failed, node.frame == frame) {
                failed.clone().merge_into(&mut task.skip);
            }
            if node.unfinished_blockers == 0 {
                let affinity = node.affinity;
                self.make_ready(dependent, affinity);
            }
        }
        while self.nodes.pop_front_if(|node| node.finished).is_some() {
            self.first += 1;
        }
    }

    /// Takes a ready job: one that only this thread can run, else a cheap one, else the oldest.
    pub(super) fn take(&mut self, wanted: Wanted<'_>) -> Option<ReadyJob> {
        if let Some(state) = &mut self.shuffle {
            *state = scramble(state.wrapping_add(1));
            self.pooled.rotate_left(*state as usize % self.pooled.len().max(1));
        }
        let Self { nodes, first, pinned, cheap, pooled, .. } = self;
        let index = |job: JobId| (job.0 - *first) as usize;
        let may_run = |job: JobId| match nodes[index(job)].affinity {
            Affinity::Pinned(owner) => !matches!(wanted, Wanted::Pooled) && owner == thread::current().id(),
            Affinity::Cheap | Affinity::Pool => true,
        };
        for queue in [pinned, cheap, pooled] {
            if let Some(position) = (0..queue.len()).find(|&at| wanted.includes(queue[at]) && may_run(queue[at])) {
                let job = if position == 0 { queue.pop_front() } else { queue.remove(position) }?;
                return nodes[index(job)].task.take();
            }
        }
        None
    }

    /// How many threads the ready jobs could keep busy.
    pub(super) fn demand(&self) -> usize {
        self.pooled.len().max(usize::from(!self.cheap.is_empty()))
    }

    pub(super) fn ancestry(&self, job: JobId) -> Ancestry {
        let mut includes = vec![false; (job.0 + 1).saturating_sub(self.first) as usize];
        let mut unvisited = vec![job];
        while let Some(id) = unvisited.pop() {
            if let Some(index) = id.0.checked_sub(self.first).map(|index| index as usize)
                && !self.nodes[index].finished
                && !std::mem::replace(&mut includes[index], true)
            {
                unvisited.extend_from_slice(&self.nodes[index].blockers);
            }
        }
        Ancestry { first: JobId(self.first), includes }
    }

    fn make_ready(&mut self, id: JobId, affinity: Affinity) {
        match affinity {
            Affinity::Cheap => self.cheap.push_back(id),
            Affinity::Pool => self.pooled.push_back(id),
            Affinity::Pinned(_) => self.pinned.push_back(id),
        }
    }

    fn node(&mut self, id: JobId) -> &mut JobNode {
        &mut self.nodes[(id.0 - self.first) as usize]
    }
}
