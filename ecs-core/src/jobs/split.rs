//! Shares one loop between threads.
#![allow(unsafe_code)]

use std::any::Any;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use super::executor::Locked;
use super::job::{JobId, Running};
use super::queue::Wanted;
use super::shares::{Shares, share_of};
use super::sync::{AtomicU64, Mutex, Ordering::Relaxed, lock};
use super::{Executor, RowCost, RunOptions};
use crate::error::{FirstPanic, Result};
use crate::util::index::scramble;
use crate::util::stopwatch::Stopwatch;

/// More pieces even out the threads' loads; each costs a little.
const PIECES_PER_THREAD: usize = 24;
/// A first run may well be tiny.
const UNMEASURED_PIECES_PER_THREAD: usize = 2;
/// A piece should outlast the cost of claiming it many times over.
const MIN_PIECE_NANOS: f32 = 3_000.0;

/// The threads that a loop may use, and the options that say how.
#[derive(Clone, Copy)]
pub(crate) struct Workers<'a> {
    pub(crate) executor: &'a Arc<Executor>,
    pub(crate) options: &'a RunOptions,
}

impl Workers<'_> {
    /// Into how many pieces to cut `rows`. One means that sharing them would not pay.
    #[inline]
    pub(crate) fn pieces_for(self, rows: usize, cost: RowCost) -> usize {
        if !self.executor.has_pool() {
            return 1;
        }
        let worthwhile = match cost.nanos_for(rows).filter(|_| !self.options.is_forced()) {
            Some(nanos) if nanos < self.options.sharing.shortest_nanos() => return 1,
            Some(nanos) => (nanos / MIN_PIECE_NANOS) as usize,
            None if self.options.is_forced() => usize::MAX,
            None => self.executor.width() * UNMEASURED_PIECES_PER_THREAD,
        };
        match self.executor.width() {
            1 => 1,
            width => worthwhile.min(width * PIECES_PER_THREAD).min(rows).max(1),
        }
    }

    /// How many of its `rows` a loop should run and time alone, before it decides whether to share the rest.
    ///
    /// Only an unmeasured loop among many waiting jobs does, for the other threads then have work of their own.
    pub(crate) fn rows_to_probe(self, rows: usize, cost: RowCost) -> usize {
        let probes = cost.nanos_for(rows).is_none() && !self.options.is_forced() && Running::has_long_backlog();
        if probes { rows.div_ceil(self.pieces_for(rows, cost)) } else { 0 }
    }

    /// Whether a loop with this many parts is sure to run as one piece.
    #[inline]
    pub(crate) fn cannot_split(self, parts: usize) -> bool {
        parts <= 1 || !self.executor.has_pool()
    }

    /// Like `split`, into as many pieces as pay off at this `cost`, which it brings up to date. The parts hold `rows`.
    pub(crate) fn split_measured(
        self,
        cost: &mut RowCost,
        rows: usize,
        parts: usize,
        body: &(dyn Fn(Range<usize>) + Sync),
    ) {
        if self.cannot_split(parts) {
            return body(0..parts);
        }
        let nanos = AtomicU64::new(0);
        self.split(parts, self.pieces_for(rows, *cost), &|range| {
            let stopwatch = Stopwatch::start();
            body(range);
            nanos.fetch_add(stopwatch.nanos(), Relaxed);
        });
        cost.record(rows, nanos.load(Relaxed));
    }

    /// Calls `task` for each of `0..count`, on as many threads as pay off. It gives the error of the lowest that has one.
    pub(crate) fn try_for_each(
        self,
        cost: &mut RowCost,
        count: usize,
        task: &(dyn Fn(usize) -> Result + Sync),
    ) -> Result {
        let errors = Mutex::new(Vec::new());
        self.split_measured(cost, count, count, &|mut share| {
            if let Some(failed) = share.find_map(|index| Some((index, task(index).err()?))) {
                lock(&errors).push(failed);
            }
        });
        lock(&errors).drain(..).min_by_key(|(index, _)| *index).map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Cuts `0..parts` into at most that many pieces, and calls `body` once for each, here and on idle threads. When
    /// all have ended, it resumes the panic of the lowest piece that had one. Every parallel loop runs through this.
    pub(crate) fn split(self, parts: usize, pieces: usize, body: &(dyn Fn(Range<usize>) + Sync)) {
        match pieces.min(parts) {
            pieces if self.cannot_split(pieces) => body(0..parts),
            pieces if self.executor.tracer.is_on() => self.split_traced(parts, pieces, body),
            pieces => self.share_pieces(parts, pieces, body),
        }
    }

    pub(super) fn share_pieces(self, parts: usize, pieces: usize, body: &(dyn Fn(Range<usize>) + Sync)) {
        let shared = SharedLoop {
            body: &|piece| body(share_of(parts, piece, pieces)),
            shares: Shares::new(pieces, self.executor.width()),
            rotation: self.options.shuffle.map(|seed| (scramble(seed) as usize % pieces, pieces)),
            owner: Running::current(),
            panic: Mutex::new(None),
        };
        self.executor.share_loop(&shared, pieces);
        if let Some((_, payload)) = lock(&shared.panic).take() {
            panic::resume_unwind(payload);
        }
    }
}

struct SharedLoop<'a> {
    body: &'a (dyn Fn(usize) + Sync),
    shares: Shares,
    rotation: Option<(usize, usize)>,
    owner: Running,
    panic: Mutex<Option<(usize, Box<dyn Any + Send>)>>,
}

impl SharedLoop<'_> {
    /// Never unwinds.
    fn work(&self) {
        self.shares.for_each_claim(rayon::current_thread_index(), |claimed| {
            let piece = self.rotation.map_or(claimed, |(by, pieces)| (claimed + by) % pieces);
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (self.body)(piece))) {
                let mut kept = lock(&self.panic);
                let is_lowest = kept.as_ref().is_none_or(|(lowest, _)| piece < *lowest);
                let displaced = if is_lowest { kept.replace((piece, payload)) } else { Some((piece, payload)) };
                drop(kept);
                // A payload is the user's, and its `Drop` may panic too.
                FirstPanic::default().run(|| drop(displaced));
            }
        });
    }
}

/// A loop in the queue. It lives on its owner's stack, and the owner stays until the last helper has left.
pub(super) struct OpenLoop {
    shared: *const SharedLoop<'static>,
    job: JobId,
    has_pieces: bool,
    helpers: usize,
    /// More would take turns on the cores, and one of them would hold the others up.
    most_helpers: usize,
}

// SAFETY: the pointer is used as a shared reference, and `SharedLoop` is `Sync`.
unsafe impl Send for OpenLoop {}

impl Executor {
    fn share_loop(self: &Arc<Self>, shared: &SharedLoop<'_>, pieces: usize) {
        let address = std::ptr::from_ref(shared).cast::<SharedLoop<'static>>();
        let job = if shared.owner.executor == self.id() { shared.owner.job } else { JobId::IN_PLACE };
        let wanted_helpers = self.width().min(pieces) - 1;

        let mut queue = lock(&self.queue);
        // Nothing may unwind once the loop is in the queue. `announce` does not, and `work` catches each panic.
        while queue.workers < wanted_helpers && self.start_worker(&mut queue) {}
        queue.loops.push(OpenLoop { shared: address, job, has_pieces: true, helpers: 0, most_helpers: wanted_helpers });
        self.announce(&mut queue, 0);
        drop(queue);

        shared.work();

        let mut queue = lock(&self.queue);
        loop {
            let index = position(&queue, address);
            queue.loops[index].has_pieces = false;
            if queue.loops[index].helpers == 0 {
                queue.loops.remove(index);
                return;
            }
            queue = self.await_signal(queue);
        }
    }

    /// Works on the oldest wanted loop until its pieces run out. `Err` says that there is none.
    pub(super) fn help_with_loop<'a>(
        self: &'a Arc<Self>,
        mut queue: Locked<'a>,
        wanted: Wanted<'_>,
    ) -> Result<Locked<'a>, Locked<'a>> {
        let Some(open) = queue
            .loops
            .iter_mut()
            .find(|open| open.has_pieces && open.helpers < open.most_helpers && wanted.includes(open.job))
        else {
            return Err(queue);
        };
        open.helpers += 1;
        let address = open.shared;
        drop(queue);

        {
            // SAFETY: the owner does not return while we are counted among the helpers.
            let shared = unsafe { &*address };
            shared.owner.during(|| shared.work());
        }

        let mut queue = lock(&self.queue);
        let index = position(&queue, address);
        queue.loops[index].has_pieces = false;
        queue.loops[index].helpers -= 1;
        self.announce(&mut queue, usize::from(!matches!(wanted, Wanted::Only(_))));
        Ok(queue)
    }
}

fn position(queue: &Locked<'_>, address: *const SharedLoop<'static>) -> usize {
    queue
        .loops
        .iter()
        .position(|open| open.shared == address)
        .expect("a loop stays in the queue until its owner leaves")
}
