//! Runs a world's jobs on a rayon pool and on the threads that wait for them.
//!
//! # Protocol
//!
//! One lock guards the [`Board`]. Taking it orders a job's writes before those of the jobs that it releases. No user
//! code runs under it.
//!
//! Whoever changes the board in a way that an idle thread may care about calls `announce` before unlocking: that
//! advances `signal`, wakes sleepers, and starts as many workers as the ready jobs need. An idle thread reads
//! `signal` under the lock, spins on it for a moment, and takes the lock again. If `signal` has not moved by then,
//! nothing has happened since it last looked, so a worker may leave and a waiter may sleep. Only a new cheap job is
//! not announced: no waiter can want it yet, and a worker looks at the queues once more before it leaves.
//!
//! A waiter runs the ready jobs that it waits for. It therefore sleeps only while those are running on other
//! threads, and never depends on the pool having a free thread.
//!
//! `.ci/loom` checks this protocol against the models in `models/`.

use std::sync::{Arc, OnceLock};

use rayon::ThreadPool;

use super::Tracer;
use super::apart::Apart;
use super::board::{Board, Task, Wanted};
use super::job::{self, FrameId, Job, JobId, Origin, Rank, Running};
use super::sync::{self, AtomicBool, AtomicU64, Condvar, Mutex, MutexGuard, Ordering::Relaxed, lock};
use crate::error::{Error, ErrorKind, FirstPanic, Result, catch};
use crate::index::UniqueId;

pub(crate) enum Pool {
    /// The caller alone.
    None,
    /// Rayon's global pool, which is not touched before there is work for it.
    Global,
    /// A pool, and how many threads should share one loop, the caller included.
    Given(Arc<ThreadPool>, usize),
}

/// A backlog of this many jobs for each thread at work counts as a crowd.
const CROWD_PER_THREAD: usize = 4;

pub(crate) struct Executor {
    id: UniqueId,
    pool: Pool,
    pub(crate) tracer: Tracer,
    global_threads: OnceLock<usize>,
    /// Those of the loops over slices.
    pub(crate) loop_costs: super::LoopCosts,
    pub(super) board: Apart<Mutex<Board>>,
    signal: Apart<AtomicU64>,
    /// The board's next id, for the one thread that makes jobs, which then needs no lock to read it.
    next_job: Apart<AtomicU64>,
    signalled: Condvar,
    /// The earliest error that nobody has collected.
    failure: Mutex<Option<(Rank, Error)>>,
    has_failure: AtomicBool,
    /// One more than the latest frame in which a job failed.
    spoiled_frame: AtomicU64,
}

pub(super) type Locked<'a> = MutexGuard<'a, Board>;

impl Executor {
    pub(crate) fn new(pool: Pool) -> Arc<Self> {
        Arc::new(Self {
            id: UniqueId::new(),
            pool,
            tracer: Tracer::default(),
            global_threads: OnceLock::new(),
            loop_costs: super::LoopCosts::default(),
            board: Apart::default(),
            signal: Apart::default(),
            next_job: Apart::default(),
            signalled: Condvar::new(),
            failure: Mutex::new(None),
            has_failure: AtomicBool::new(false),
            spoiled_frame: AtomicU64::new(0),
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
            Pool::Global => self.pool_threads(),
            Pool::Given(_, width) => width,
        }
    }

    fn pool_threads(&self) -> usize {
        match &self.pool {
            Pool::None => 0,
            Pool::Global => *self.global_threads.get_or_init(rayon::current_num_threads),
            Pool::Given(pool, _) => pool.current_num_threads(),
        }
    }

    pub(super) fn next_job(&self) -> JobId {
        JobId(self.next_job.load(Relaxed))
    }

    /// Follows the adding of jobs to the board.
    pub(super) fn start_new_jobs<'a>(self: &'a Arc<Self>, mut board: Locked<'a>, all_cheap: bool) {
        self.next_job.store(board.next_id().0, Relaxed);
        if all_cheap {
            // A spinning worker finds them when its spin ends, together with those that have followed by then.
            self.start_workers(&mut board, 0);
        } else {
            self.announce(&mut board, 0);
        }
        if !self.has_pool() {
            self.work_until(board, Wanted::All, &Board::is_empty);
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

    pub(crate) fn skipped_job(self: &Arc<Self>, origin: Origin) -> Job {
        self.finished_job(origin, Err(job::skipped()))
    }

    pub(crate) fn set_shuffle(&self, seed: Option<u64>) {
        lock(&self.board).shuffle = seed;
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

    /// Returns when `job` has finished. The caller has checked `may_wait`.
    #[track_caller]
    pub(crate) fn wait(self: &Arc<Self>, job: &Job) {
        if !job.is_finished() {
            let _span = self.tracer.blocked(Some(job));
            let board = lock(&self.board);
            let ancestry = board.ancestry(job.id());
            self.work_until(board, Wanted::Only(&ancestry), &|_| job.is_finished());
        }
    }

    /// Returns when every job has finished. The caller has checked `may_wait`.
    pub(crate) fn wait_for_all(self: &Arc<Self>) {
        let _span = self.tracer.blocked(None);
        self.work_until(lock(&self.board), Wanted::All, &Board::is_empty);
    }

    fn work_until<'a>(self: &'a Arc<Self>, mut board: Locked<'a>, wanted: Wanted<'_>, done: &dyn Fn(&Board) -> bool) {
        let searching = usize::from(matches!(wanted, Wanted::All));
        while !done(&board) {
            board = self.work_once(board, wanted).unwrap_or_else(|mut board| {
                board.searchers += searching;
                board = self.await_signal(board);
                board.searchers -= searching;
                board
            });
        }
    }

    /// What our tasks on the pool do.
    fn serve(self: Arc<Self>) {
        let mut board = lock(&self.board);
        board.searchers -= 1;
        loop {
            board = match self.work_once(board, Wanted::Pooled) {
                Ok(board) => board,
                Err(mut board) => {
                    board.searchers += 1;
                    let (mut board, signalled) = self.spin_for_signal(board);
                    board.searchers -= 1;
                    if !signalled && board.demand() == 0 {
                        board.workers -= 1;
                        return;
                    }
                    board
                }
            };
        }
    }

    /// Runs one job, or helps with one loop. `Err` says that there was nothing to do.
    fn work_once<'a>(self: &'a Arc<Self>, mut board: Locked<'a>, wanted: Wanted<'_>) -> Result<Locked<'a>, Locked<'a>> {
        let Some(Task { job, skip }) = board.take(wanted) else {
            return self.help_with_loop(board, wanted);
        };
        // We may have been counted on for a job other than the one that we took.
        self.start_workers(&mut board, 0);
        let in_crowd = board.backlog() >= CROWD_PER_THREAD * (board.workers + 1);
        drop(board);

        let id = job.id();
        let outcome = Running { executor: self.id, job: id }.during_queued(in_crowd, || catch("it", || job.run(skip)));
        let failed = outcome.is_err();
        job.finish(outcome);
        drop(job);

        let mut board = lock(&self.board);
        board.finish(id, failed);
        self.announce(&mut board, usize::from(!matches!(wanted, Wanted::Only(_))));
        Ok(board)
    }

    /// Tells idle threads that the board has changed. `volunteers` is 1 if this thread takes any ready job next.
    pub(super) fn announce(self: &Arc<Self>, board: &mut Board, volunteers: usize) {
        self.signal.store(self.signal.load(Relaxed) + 1, Relaxed);
        if board.sleepers > 0 {
            self.signalled.notify_all();
        }
        self.start_workers(board, volunteers);
    }

    fn start_workers(self: &Arc<Self>, board: &mut Board, volunteers: usize) {
        while board.searchers + volunteers < board.demand() && self.start_worker(board) {}
    }

    /// Says whether the pool had a thread left.
    pub(super) fn start_worker(self: &Arc<Self>, board: &mut Board) -> bool {
        if board.workers >= self.pool_threads() {
            return false;
        }
        board.workers += 1;
        board.searchers += 1;
        let executor = self.clone();
        let pool = match &self.pool {
            Pool::Given(pool, _) => Some(&**pool),
            Pool::Global | Pool::None => None,
        };
        sync::spawn(pool, move || executor.serve());
        true
    }

    fn spin_for_signal<'a>(&'a self, board: Locked<'a>) -> (Locked<'a>, bool) {
        let seen = self.signal.load(Relaxed);
        drop(board);
        sync::spin_until(|| self.signal.load(Relaxed) != seen);
        let board = lock(&self.board);
        (board, self.signal.load(Relaxed) != seen)
    }

    /// May return early; callers look at the board again.
    pub(super) fn await_signal<'a>(&'a self, board: Locked<'a>) -> Locked<'a> {
        let (mut board, signalled) = self.spin_for_signal(board);
        if !signalled {
            board.sleepers += 1;
            board = sync::sleep(&self.signalled, board);
            board.sleepers -= 1;
        }
        board
    }

    /// Notes that a job failed, which skips its dependents for the rest of its frame.
    pub(crate) fn report(&self, origin: &Origin, error: Error) {
        self.spoiled_frame.fetch_max(origin.frame.0 + 1, Relaxed);
        if error.kind() != ErrorKind::Skipped {
            self.keep_failure(origin.rank, error);
        }
    }

    /// Keeps `error` for `take_failure`, unless one that comes earlier in the in-order run is waiting there.
    pub(crate) fn keep_failure(&self, rank: Rank, error: Error) {
        let mut failure = lock(&self.failure);
        let is_earliest = failure.as_ref().is_none_or(|(kept, _)| rank < *kept);
        let displaced = if is_earliest { failure.replace((rank, error)) } else { Some((rank, error)) };
        self.has_failure.store(true, Relaxed);
        drop(failure);
        // The error is the user's, and a pool thread must not unwind.
        FirstPanic::default().run(|| drop(displaced));
    }

    #[inline]
    pub(crate) fn take_failure(&self) -> Option<(Rank, Error)> {
        if !self.has_failure.load(Relaxed) {
            return None;
        }
        let mut failure = lock(&self.failure);
        self.has_failure.store(false, Relaxed);
        failure.take()
    }

    /// Whether a job of `frame` has failed. Exact once they have all finished.
    #[inline]
    pub(crate) fn is_spoiled(&self, frame: FrameId) -> bool {
        self.spoiled_frame.load(Relaxed) > frame.0
    }
}

#[cold]
pub(crate) fn inside_job(what: &str) -> Error {
    let cure = "name what the job needs among its handles, or pass the handle as `after`";
    Error::new(ErrorKind::InsideJob, format!("{what} cannot be used inside a job of the same world; {cure}"))
}
