//! The threads that a world borrows from rayon, or starts for itself.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Executor, global_pool, sync};
use crate::util::lock::{lock, unshared};

/// A task that a system has spawned on the world's pool may never end, so a drop waits only this long for the threads.
const LONGEST_JOIN: Duration = Duration::from_secs(1);

/// An executor's way to its threads. It does not keep them alive: the world's `PoolOwner` does.
pub(crate) enum Pool {
    /// The caller alone.
    None,
    /// Rayon's global pool, which is not touched before there is work for it.
    Global,
    Given {
        requests: Arc<WorkerRequests>,
        threads: usize,
        /// How many threads should share one loop, the caller included.
        width: usize,
        /// Whether others than the world can give it tasks.
        is_shared: bool,
    },
}

/// The executors that wait for a thread of one pool.
///
/// Rayon cannot take a task back. So a task belongs to no executor until it starts, and one that a dropped world has left
/// on a busy pool serves the next world that asks.
pub(crate) struct WorkerRequests {
    /// `None` is the global pool.
    pool: Option<Weak<ThreadPool>>,
    queue: Mutex<RequestQueue>,
}

#[derive(Default)]
struct RequestQueue {
    executors: VecDeque<Arc<Executor>>,
    /// Our tasks on the pool that have not started. There is one for each request at least.
    tasks: usize,
}

static GLOBAL_REQUESTS: LazyLock<Arc<WorkerRequests>> = LazyLock::new(|| WorkerRequests::new(None));

impl WorkerRequests {
    fn new(pool: Option<Weak<ThreadPool>>) -> Arc<Self> {
        Arc::new(Self { pool, queue: Mutex::default() })
    }

    /// The same for all worlds on one pool.
    fn shared(pool: &Arc<ThreadPool>) -> Arc<Self> {
        static KNOWN: Mutex<Vec<Weak<WorkerRequests>>> = Mutex::new(Vec::new());
        let mut known = lock(&KNOWN);
        known.retain(|requests| requests.strong_count() > 0);
        let is_ours =
            |requests: &Arc<Self>| requests.pool.as_ref().is_some_and(|ours| ours.as_ptr() == Arc::as_ptr(pool));
        known.iter().filter_map(Weak::upgrade).find(is_ours).unwrap_or_else(|| {
            let requests = Self::new(Some(Arc::downgrade(pool)));
            known.push(Arc::downgrade(&requests));
            requests
        })
    }

    fn add(self: &Arc<Self>, executor: Arc<Executor>) {
        // Without its pool, an executor's jobs are run by those who wait for them.
        let Some(pool) = self.pool.as_ref().map_or(Some(None), |pool| pool.upgrade().map(Some)) else { return };
        let mut queue = lock(&self.queue);
        queue.executors.push_back(executor);
        if queue.tasks < queue.executors.len() {
            queue.tasks += 1;
            drop(queue);
            let requests = self.clone();
            let task = move || requests.serve_next();
            match pool {
                Some(pool) => sync::spawn(Some(&pool), task),
                None => global_pool::reach(|| sync::spawn(None, task)),
            }
        }
    }

    fn serve_next(&self) {
        let mut queue = lock(&self.queue);
        queue.tasks -= 1;
        let executor = queue.executors.pop_front();
        drop(queue);
        executor.into_iter().for_each(Executor::serve);
    }
}

impl Pool {
    /// A pool that others may use too.
    pub(crate) fn shared(pool: &Arc<ThreadPool>, width: usize) -> Self {
        Self::Given {
            requests: WorkerRequests::shared(pool),
            threads: pool.current_num_threads(),
            width,
            is_shared: true,
        }
    }

    pub(super) fn unshared(pool: &Arc<ThreadPool>, width: usize) -> Self {
        let requests = WorkerRequests::new(Some(Arc::downgrade(pool)));
        Self::Given { requests, threads: pool.current_num_threads(), width, is_shared: false }
    }

    pub(super) fn threads(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Global => global_pool::threads(),
            Self::Given { threads, .. } => *threads,
        }
    }

    /// Whether this thread belongs to a pool on which the world's jobs meet the tasks of others.
    pub(super) fn shares_current_thread(&self) -> bool {
        match self {
            Self::Global => global_pool::may_own_current_thread(),
            Self::Given { requests, is_shared: true, .. } => {
                let pool = requests.pool.as_ref().and_then(Weak::upgrade);
                pool.is_some_and(|pool| pool.current_thread_index().is_some())
            }
            Self::None | Self::Given { .. } => false,
        }
    }

    fn requests(&self) -> Option<&Arc<WorkerRequests>> {
        match self {
            Self::None => None,
            Self::Global => Some(&GLOBAL_REQUESTS),
            Self::Given { requests, .. } => Some(requests),
        }
    }

    /// Has a thread of the pool call `serve` on the executor.
    pub(super) fn request_worker(&self, executor: &Arc<Executor>) {
        self.requests().inspect(|requests| requests.add(executor.clone()));
    }

    /// Withdraws the requests of an executor that will get no more jobs.
    pub(super) fn withdraw(&self, executor: &Arc<Executor>) {
        self.requests()
            .inspect(|requests| lock(&requests.queue).executors.retain(|other| !Arc::ptr_eq(other, executor)));
    }
}

/// Keeps the pool of a world alive. If the threads are the world's own, dropping it waits for them to end.
#[derive(Default)]
pub(crate) struct PoolOwner {
    pool: Option<Arc<ThreadPool>>,
    /// The world's own threads, and a channel that closes when the last of them ends. The mutex makes it `Sync`.
    own: Option<(Vec<JoinHandle<()>>, Mutex<Receiver<()>>)>,
}

impl PoolOwner {
    pub(crate) fn of(pool: Arc<ThreadPool>) -> Self {
        Self { pool: Some(pool), own: None }
    }

    /// Starts a pool so that, with the caller, there are `threads`. There is none if that is 1, or they cannot start.
    pub(crate) fn start(threads: usize) -> (Self, Pool) {
        if threads <= 1 {
            return (Self::default(), Pool::None);
        }
        let ((running, ended), mut handles) = (mpsc::channel(), Vec::new());
        let built = ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .spawn_handler(|worker| {
                let (running, name) = (running.clone(), format!("ecs-worker-{}", worker.index()));
                handles.push(thread::Builder::new().name(name).stack_size(global_pool::stack_bytes()).spawn(
                    move || {
                        worker.run();
                        drop::<mpsc::Sender<()>>(running);
                    },
                )?);
                Ok(())
            })
            .build();
        // Waiting for threads reads the clock, and wasm32 has neither.
        let own = (!handles.is_empty()).then(|| (handles, Mutex::new(ended)));
        let owner = Self { pool: built.ok().map(Arc::new), own };
        let pool = owner.pool.as_ref().map_or(Pool::None, |pool| Pool::unshared(pool, threads));
        (owner, pool)
    }

    /// Lets the threads end on their own, for a drop that they may be waiting for.
    pub(crate) fn detach(&mut self) {
        self.own = None;
    }
}

impl Drop for PoolOwner {
    fn drop(&mut self) {
        let is_own_thread = self.pool.take().is_some_and(|pool| pool.current_thread_index().is_some());
        if let Some((handles, mut ended)) = self.own.take().filter(|_| !is_own_thread)
            && unshared(&mut ended).recv_timeout(LONGEST_JOIN) == Err(RecvTimeoutError::Disconnected)
        {
            handles.into_iter().for_each(|handle| drop(handle.join()));
        }
    }
}
