//! Holds delayed commands until their time comes.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::{Moment, PendingBuffer, PlaybackKey, RecordedBuffer, World, Written};
use crate::jobs::Rank;
use crate::util::lock::lock;

/// How many buffers were delayed before one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Arrival(u64);

/// A buffer, with the frame and the system that recorded it.
type Delayed = (u64, Arc<str>, Box<dyn PendingBuffer>);

#[derive(Default)]
struct Queue {
    /// One for each clock, by the nanosecond at which they are due.
    buffers: [BTreeMap<(u64, Arrival), Delayed>; 2],
    next: Arrival,
    /// No buffer is from a later frame.
    latest_frame: u64,
}

pub(super) struct DelayQueue {
    queue: Mutex<Queue>,
    /// The first nanosecond of each clock at which any is due. It is all that a frame looks at until then.
    earliest: [AtomicU64; 2],
    /// How often all were cancelled.
    cancellations: AtomicU64,
}

impl Default for DelayQueue {
    fn default() -> Self {
        Self {
            queue: Mutex::default(),
            earliest: [const { AtomicU64::new(u64::MAX) }; 2],
            cancellations: AtomicU64::new(0),
        }
    }
}

impl DelayQueue {
    pub(super) fn push(&self, due: Moment, frame: u64, system: Arc<str>, buffer: Box<dyn PendingBuffer>) {
        let (Queue { buffers, next, latest_frame }, clock) = (&mut *lock(&self.queue), usize::from(due.in_steps));
        buffers[clock].insert((due.nanos, *next), (frame, system, buffer));
        (next.0, *latest_frame) = (next.0 + 1, frame.max(*latest_frame));
        self.earliest[clock].fetch_min(due.nanos, Relaxed);
    }

    /// Lets no buffer count for a later frame than this.
    pub(super) fn backdate(&self, last: u64) {
        let Queue { buffers, latest_frame, .. } = &mut *lock(&self.queue);
        if std::mem::replace(latest_frame, last) > last {
            buffers.iter_mut().flat_map(BTreeMap::values_mut).for_each(|(frame, ..)| *frame = last.min(*frame));
        }
    }

    /// Those of one clock that are due by `now`, earliest first.
    fn take_due(&self, now: Moment) -> Vec<RecordedBuffer> {
        let (mut queue, clock, mut due) = (lock(&self.queue), usize::from(now.in_steps), Vec::new());
        let buffers = &mut queue.buffers[clock];
        while let Some(first) = buffers.first_entry().filter(|first| first.key().0 <= now.nanos) {
            let ((nanos, _), (frame, system, buffer)) = first.remove_entry();
            // With the lowest rank, whatever they find dead has died since they were recorded.
            let (point, rank) = (PlaybackKey::Due(Moment { nanos, ..now }), Rank::EARLIEST);
            due.push(RecordedBuffer { point, rank, frame, system, buffer, failed: None });
        }
        self.earliest[clock].store(buffers.keys().next().map_or(u64::MAX, |(nanos, _)| *nanos), Relaxed);
        due
    }

    pub(super) fn oldest_frame(&self) -> Option<u64> {
        lock(&self.queue).buffers.iter().flat_map(BTreeMap::values).map(|(frame, ..)| *frame).min()
    }

    pub(super) fn take_all(&self) -> impl Iterator<Item = RecordedBuffer> {
        [false, true].map(|in_steps| self.take_due(Moment { in_steps, nanos: u64::MAX })).into_iter().flatten()
    }
}

impl World {
    /// Begins a frame or a fixed step.
    #[inline(always)]
    pub(crate) fn play_due_commands(&mut self) {
        let now = self.time.now();
        if self.pending().delayed.earliest[usize::from(now.in_steps)].load(Relaxed) <= now.nanos {
            std::hint::cold_path();
            self.play_buffers(self.pending().delayed.take_due(now));
        }
    }

    /// Drops all [delayed commands](crate::Commands::after) that are waiting, as at the end of a level.
    #[track_caller]
    pub fn cancel_delayed_commands(&mut self) {
        self.note_direct_write(Written::Other("cancelled the delayed commands"));
        self.pending().delayed.cancellations.fetch_add(1, Relaxed);
        drop(self.pending().delayed.take_all());
    }
}

/// The commands that the playback of one buffer has put off, on their way to the queue.
#[derive(Default)]
pub(crate) struct NewDelays {
    buffers: Vec<(Moment, Box<dyn PendingBuffer>)>,
    /// The queue's count when the latest was added.
    cancellations: u64,
}

impl NewDelays {
    /// Those that no later command has cancelled.
    pub(crate) fn buffers(&mut self, world: &World) -> &mut Vec<(Moment, Box<dyn PendingBuffer>)> {
        let cancellations = world.pending().delayed.cancellations.load(Relaxed);
        if std::mem::replace(&mut self.cancellations, cancellations) != cancellations {
            self.buffers.clear();
        }
        &mut self.buffers
    }
}
