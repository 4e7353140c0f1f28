//! The executor's state: unfinished jobs, their edges and the ready queues. All of it sits behind one lock.

use std::collections::{BTreeSet, VecDeque};

use super::Job;
use super::job::{FrameId, JobId};
use super::split::OpenLoop;
use super::sync::{ThreadId, thread};
use crate::error::Result;
use crate::index::scramble;

/// A job's code. It is dropped without being called if the job is skipped.
pub(crate) type Work = Box<dyn FnOnce() -> Result + Send>;

/// Who should run a job once it is ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Cheaper than a hand-over, so nobody is woken for it while the thread that released it can take it.
    Cheap,
    Pool,
    /// Only this thread may run it.
    Pinned(ThreadId),
}

impl Lane {
    pub(crate) fn this_thread() -> Self {
        Self::Pinned(thread::current().id())
    }
}

/// A job that one thread has taken, and must run and then pass to `finish`.
pub(super) struct Task {
    pub(super) job: Job,
    pub(super) work: Work,
    pub(super) skip: bool,
}

struct Node {
    /// `None` once taken.
    task: Option<Task>,
    frame: FrameId,
    lane: Lane,
    finished: bool,
    blockers: Vec<JobId>,
    unfinished_blockers: usize,
    dependents: Vec<JobId>,
}

/// Which jobs a thread may run.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    /// A pool thread: any that is not pinned.
    Pooled,
    /// A thread that waits for everything.
    All,
    /// A thread that waits for these.
    Only(&'a BTreeSet<JobId>),
}

impl Wanted<'_> {
    pub(super) fn includes(self, job: JobId) -> bool {
        match self {
            Self::Pooled | Self::All => true,
            Self::Only(jobs) => jobs.contains(&job),
        }
    }
}

#[derive(Default)]
pub(super) struct Board {
    /// The jobs from `first` on. Finished ones leave at the front.
    nodes: VecDeque<Node>,
    first: u64,
    cheap: VecDeque<JobId>,
    pooled: VecDeque<JobId>,
    pinned: VecDeque<(JobId, ThreadId)>,
    pub(super) loops: Vec<OpenLoop>,
    pub(super) shuffle: Option<u64>,
    /// Our tasks on the pool, started or not.
    pub(super) workers: usize,
    /// Threads that will look at the ready queues without being asked: idle workers, and those who wait for all.
    pub(super) searchers: usize,
    /// Threads asleep on the condition variable.
    pub(super) sleepers: usize,
}

impl Board {
    pub(super) fn next_id(&self) -> JobId {
        JobId(self.first + self.nodes.len() as u64)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Adds the job with the next id.
    pub(super) fn add(&mut self, job: Job, lane: Lane, blockers: &[Job], work: Work) {
        let (id, frame) = (job.id(), job.origin().frame);
        let mut skip = false;
        let mut unfinished = Vec::new();
        for blocker in blockers {
            // A job is marked finished before its thread takes the lock, so an unfinished one will see this edge.
            if blocker.is_finished() {
                skip |= blocker.spoils(frame);
            } else {
                self.node(blocker.id()).dependents.push(id);
                unfinished.push(blocker.id());
            }
        }
        let unfinished_blockers = unfinished.len();
        let task = Some(Task { job, work, skip });
        self.nodes.push_back(Node {
            task,
            frame,
            lane,
            finished: false,
            blockers: unfinished,
            unfinished_blockers,
            dependents: Vec::new(),
        });
        if unfinished_blockers == 0 {
            self.make_ready(id, lane);
        }
    }

    pub(super) fn finish(&mut self, id: JobId, failed: bool) {
        let node = self.node(id);
        node.finished = true;
        let frame = node.frame;
        for dependent in std::mem::take(&mut node.dependents) {
            let node = self.node(dependent);
            node.unfinished_blockers -= 1;
            if let Some(task) = &mut node.task {
                task.skip |= failed && node.frame == frame;
            }
            if node.unfinished_blockers == 0 {
                let lane = node.lane;
                self.make_ready(dependent, lane);
            }
        }
        while self.nodes.pop_front_if(|node| node.finished).is_some() {
            self.first += 1;
        }
    }

    /// Takes a ready job: one that only this thread can run, else a cheap one, else the oldest.
    pub(super) fn take(&mut self, wanted: Wanted<'_>) -> Option<Task> {
        if let Some(state) = &mut self.shuffle {
            *state = scramble(state.wrapping_add(1));
            self.pooled.rotate_left(*state as usize % self.pooled.len().max(1));
        }
        let is_ours = |&(job, owner): &(JobId, ThreadId)| {
            !matches!(wanted, Wanted::Pooled) && wanted.includes(job) && owner == thread::current().id()
        };
        let id = take_first(&mut self.pinned, is_ours)
            .map(|(job, _)| job)
            .or_else(|| take_first(&mut self.cheap, |&job| wanted.includes(job)))
            .or_else(|| take_first(&mut self.pooled, |&job| wanted.includes(job)))?;
        self.node(id).task.take()
    }

    /// How many threads the ready jobs could keep busy.
    pub(super) fn demand(&self) -> usize {
        self.pooled.len().max(usize::from(!self.cheap.is_empty()))
    }

    /// `job` and every unfinished job that it waits for, directly or not.
    pub(super) fn ancestry(&self, job: JobId) -> BTreeSet<JobId> {
        let mut found = BTreeSet::new();
        let mut unvisited = vec![job];
        while let Some(id) = unvisited.pop() {
            let node = id.0.checked_sub(self.first).and_then(|index| self.nodes.get(index as usize));
            if let Some(node) = node.filter(|node| !node.finished)
                && found.insert(id)
            {
                unvisited.extend(&node.blockers);
            }
        }
        found
    }

    fn make_ready(&mut self, id: JobId, lane: Lane) {
        match lane {
            Lane::Cheap => self.cheap.push_back(id),
            Lane::Pool => self.pooled.push_back(id),
            Lane::Pinned(owner) => self.pinned.push_back((id, owner)),
        }
    }

    fn node(&mut self, id: JobId) -> &mut Node {
        &mut self.nodes[(id.0 - self.first) as usize]
    }
}

fn take_first<T>(queue: &mut VecDeque<T>, accept: impl Fn(&T) -> bool) -> Option<T> {
    queue.remove(queue.iter().position(accept)?)
}
