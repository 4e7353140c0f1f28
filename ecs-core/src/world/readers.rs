//! Where each reader of events is, so that a queue keeps what they wait for and a restore can move them.

use std::any::TypeId;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use hashbrown::HashMap;

use super::predictions::{Feeds, FeedsBefore};
use super::{FrameEvent, Outlet, Time, World};
use crate::access::{Data, DataAccess, Mode, ResourceType};
use crate::error::{Error, ErrorKind, Result, catch};
use crate::storage::Grant;
use crate::trace::WaitCause;
use crate::util::defer::defer;
use crate::util::index::UniqueId;
use crate::util::lock::lock;
use crate::util::sort::sort_by_key;

const FRAMES_BETWEEN_SWEEPS: u64 = 256;

/// How many events wait for a reader, beyond those that their queue keeps anyway.
pub(crate) const MOST_WAITING: u64 = 1 << 20;

/// The same for a system in `World::run_system`, which may never be run again.
const MOST_WAITING_FOR_RUN_SYSTEM: u64 = 1 << 14;

/// Who reads at a position.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReaderKind {
    Scheduled,
    RunSystem,
    Cursor,
    /// A system in a view that reads the game's own queue. No event waits for it.
    Passive,
}

/// How many events of its type were sent before one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EventNumber(pub(crate) u64);

/// The queue of one type of event, for code that does not know the type. A queue that is missing is empty.
pub(crate) struct QueueType {
    pub(crate) resource: ResourceType,
    pub(crate) event_name: fn() -> &'static str,
    /// The events that it keeps.
    pub(crate) kept: fn(Grant<'_>) -> Range<EventNumber>,
    /// The first event that was sent since the last frame ended.
    pub(crate) first_fresh: fn(Grant<'_>, &Time) -> EventNumber,
    /// The first recent event that counts for a later frame than this.
    pub(crate) first_after: fn(Grant<'_>, u64) -> EventNumber,
    /// It has all events of the frames after this one.
    pub(crate) last_forgotten_frame: fn(Grant<'_>) -> u64,
    pub(crate) branches: fn(Grant<'_>) -> Branches,
    pub(crate) can_clone: fn() -> bool,
    /// Copies of the events from one on, as far as it keeps those, and the number of the first. The type is `Clone`.
    pub(crate) copies: fn(Grant<'_>, EventNumber) -> (EventNumber, Vec<FrameEvent>),
    /// How a view hears its events.
    pub(crate) outlet: fn() -> Outlet,
    /// Whether its events are `Confirmed` or `Cancelled` ones.
    pub(crate) is_verdict: bool,
    /// Whether an outlet fills it.
    pub(crate) is_for_view: bool,
}

/// A queue's branches, oldest first, each with its end.
pub(crate) type Branches = Vec<(UniqueId, EventNumber)>;

/// The first event that two queues do not share, unless they have no past in common.
pub(super) fn parting(old: &Branches, new: &Branches) -> Option<EventNumber> {
    new.iter().rev().find_map(|(id, end)| old.iter().find(|old| old.0 == *id).map(|old| old.1.min(*end)))
}

/// How far one reader has read. Only that reader moves it, but for a restore or a load.
pub(crate) struct Position {
    pub(crate) queue: &'static QueueType,
    next: AtomicU64,
    /// The events before this one were gone when the reader came, and are no loss to it.
    pub(crate) first_owed: EventNumber,
    kind: ReaderKind,
    /// Set while the reader has lost events and has not asked.
    pub(crate) unaware_of_loss: AtomicBool,
    /// Unset in a copy, until a restore or a load brings that into a world.
    owner: OnceLock<Weak<Readers>>,
}

thread_local! {
    /// Set while a snapshot, a restore or a load copies values on this thread.
    static COPIES: RefCell<Option<Vec<Arc<Position>>>> = const { RefCell::new(None) };
}

impl Position {
    fn new(queue: &'static QueueType, next: EventNumber, kind: ReaderKind) -> Self {
        let (next, unaware_of_loss) = (AtomicU64::new(next.0), AtomicBool::new(false));
        Self { queue, next, first_owed: EventNumber(0), kind, unaware_of_loss, owner: OnceLock::new() }
    }

    /// A position for a cursor that is cloned from `original`, or with `None` loaded.
    pub(crate) fn copied(queue: &'static QueueType, next: EventNumber, original: Option<&Self>) -> Arc<Self> {
        let first_owed = original.map_or(next, |original| original.first_owed);
        let copy = Arc::new(Self { first_owed, ..Self::new(queue, next, ReaderKind::Cursor) });
        let is_collected =
            COPIES.with_borrow_mut(|copies| copies.as_mut().map(|list| list.push(copy.clone())).is_some());
        if let Some(owner) = original.and_then(|original| original.owner.get()).filter(|_| !is_collected) {
            match owner.upgrade() {
                Some(readers) => readers.adopt(&copy),
                None => _ = copy.owner.set(owner.clone()),
            }
        }
        copy
    }

    /// Another reader at the same place, unless the world is gone.
    pub(crate) fn fork(&self) -> Option<Arc<Self>> {
        Some(self.owner.get()?.upgrade()?.add(self.queue, self.next(), self.kind))
    }

    #[inline(always)]
    pub(crate) fn next(&self) -> EventNumber {
        EventNumber(self.next.load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn move_to(&self, next: EventNumber) {
        self.next.store(next.0, Relaxed);
    }

    #[inline]
    pub(crate) fn is_in(&self, readers: &Arc<Readers>) -> bool {
        self.owner.get().is_some_and(|owner| owner.as_ptr() == Arc::as_ptr(readers))
    }

    pub(crate) fn is_passive(&self) -> bool {
        self.kind == ReaderKind::Passive
    }

    pub(crate) fn has_world(&self) -> bool {
        self.owner.get().is_some()
    }

    /// Fails, once, if the reader has lost events and has not asked.
    #[inline]
    pub(crate) fn check_loss(&self) -> Result {
        if !self.unaware_of_loss.load(Relaxed) {
            return Ok(());
        }
        self.unaware_of_loss.store(false, Relaxed);
        Err(self.queue.loss(Some("ask `lost()` to accept the loss")))
    }
}

impl QueueType {
    #[cold]
    pub(crate) fn loss(&self, other_cure: Option<&str>) -> Error {
        let mut message = format!(
            "events `{}` were dropped before a reader got to them; read them more often, or keep more with `World::keep_events`",
            (self.event_name)()
        );
        message.extend(other_cure.into_iter().flat_map(|cure| [", or ", cure]));
        Error::new(ErrorKind::LostEvents, message)
    }
}

/// Runs `copy`, and also gives the positions of the cursors that it cloned or loaded. They belong to no world.
pub(crate) fn collecting_cursors<T>(copy: impl FnOnce() -> T) -> (T, Vec<Arc<Position>>) {
    let outer = COPIES.replace(Some(Vec::new()));
    let _restore = defer(|| COPIES.set(outer));
    (copy(), COPIES.take().unwrap_or_default())
}

/// The readers of one world, by the type of their queue. A reader leaves by dropping its position.
#[derive(Default)]
pub(crate) struct Readers {
    positions: Mutex<HashMap<TypeId, Vec<Weak<Position>>>>,
    /// Set when a cursor has lost events. Nothing sees a cursor's run end, so the end of the frame checks on it.
    pub(crate) cursor_has_lost: AtomicBool,
    /// Whether all events wait for a cursor that is yet to come.
    pub(crate) expects_cursors: AtomicBool,
    pub(crate) feeds: Feeds,
}

/// Adds to a list of weak references, which thus stays within twice the most that were alive at once.
pub(super) fn push_pruning<T>(list: &mut Vec<Weak<T>>, new: &Arc<T>) {
    if list.len() == list.capacity() {
        list.retain(|weak| weak.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(Arc::downgrade(new));
}

impl Readers {
    pub(crate) fn add(
        self: &Arc<Self>,
        queue: &'static QueueType,
        next: EventNumber,
        kind: ReaderKind,
    ) -> Arc<Position> {
        let position = Arc::new(Position::new(queue, next, kind));
        self.adopt(&position);
        position
    }

    /// A cursor that has read nothing, of a queue whose oldest event is `first`.
    pub(crate) fn add_cursor(self: &Arc<Self>, queue: &'static QueueType, first: EventNumber) -> Arc<Position> {
        let position =
            Arc::new(Position { first_owed: first, ..Position::new(queue, EventNumber(0), ReaderKind::Cursor) });
        self.adopt(&position);
        position
    }

    pub(crate) fn adopt(self: &Arc<Self>, position: &Arc<Position>) {
        if position.owner.set(Arc::downgrade(self)).is_ok() {
            push_pruning(lock(&self.positions).entry(position.queue.resource.id()).or_default(), position);
        }
    }

    /// The oldest event that a reader waits for, of a queue that ends at `end`. `None` if it has no reader. With
    /// `within_limits`, a reader waits only for as many as it may.
    pub(crate) fn oldest_awaited(&self, queue: TypeId, end: EventNumber, within_limits: bool) -> Option<EventNumber> {
        let earliest = |most| EventNumber(if within_limits { end.0.saturating_sub(most) } else { 0 });
        let awaited = |position: Arc<Position>| {
            let most = if position.kind == ReaderKind::RunSystem { MOST_WAITING_FOR_RUN_SYSTEM } else { MOST_WAITING };
            // Whoever reads outside a schedule may never come back, and no frame need come to end the wait.
            let outside = if position.kind == ReaderKind::Scheduled { 0 } else { end.0.saturating_sub(MOST_WAITING) };
            position.next().max(earliest(most)).max(EventNumber(outside))
        };
        let positions = lock(&self.positions);
        let readers = positions.get(&queue).into_iter().flatten().filter_map(Weak::upgrade);
        let oldest = readers.filter(|position| !position.is_passive()).map(awaited).min();
        if self.expects_cursors.load(Relaxed) { Some(earliest(MOST_WAITING)) } else { oldest }
    }

    pub(super) fn has_reader(&self, queue: &QueueType) -> bool {
        lock(&self.positions)
            .get(&queue.resource.id())
            .into_iter()
            .flatten()
            .any(|position| position.strong_count() > 0)
    }

    /// Sorted by the name of the event.
    fn all(&self) -> Vec<Arc<Position>> {
        let mut all: Vec<_> = lock(&self.positions).values().flatten().filter_map(Weak::upgrade).collect();
        sort_by_key(&mut all, |position| (position.queue.event_name)());
        all
    }
}

/// The readers of a world, with the branches of their queues, from just before a restore or a load.
pub(crate) struct ReadersBefore(Vec<(Arc<Position>, Branches)>, FeedsBefore);

impl World {
    #[inline(always)]
    pub(crate) fn readers(&self) -> &Arc<Readers> {
        &self.shared.readers
    }

    /// The position of a new reader in a system, once the jobs that send its events have finished.
    pub(crate) fn add_fresh_reader(&self, queue: &'static QueueType, kind: ReaderKind) -> Arc<Position> {
        let next = self.read_queue(queue, |grant| (queue.first_fresh)(grant, &self.time));
        self.readers().add(queue, next, kind)
    }

    pub(super) fn read_queue<T>(&self, queue: &QueueType, read: impl FnOnce(Grant<'_>) -> T) -> T {
        read(self.wait_for_grant(&[DataAccess::everywhere(Data::Resource(queue.resource), Mode::Read)]))
    }

    /// Leaves an error for each cursor that has lost events and has not asked.
    #[inline]
    pub(crate) fn check_cursors(&self) {
        if self.readers().cursor_has_lost.load(Relaxed) {
            self.readers().cursor_has_lost.store(false, Relaxed);
            for cursor in self.readers().all().iter().filter(|position| position.kind == ReaderKind::Cursor) {
                cursor.check_loss().unwrap_or_else(|error| self.keep_failure(error));
            }
        }
    }

    /// Begins a frame. A queue drops old events when it gets new ones, and here now and then, in case it gets no more.
    #[inline]
    pub(crate) fn sweep_events(&mut self) {
        if self.time().frame().is_multiple_of(FRAMES_BETWEEN_SWEEPS) && self.storage().resources.has_queues() {
            std::hint::cold_path();
            self.job_tracker.wait_for_all_because(WaitCause::PreviousUpdate);
            let given = (self.time(), self.shared.readers.clone());
            let swept = catch("dropping an old event", || {
                self.storage_mut().resources.drop_old(&given);
                given.1.feeds.sweep(&given.1);
                Ok(())
            });
            swept.unwrap_or_else(|error| self.keep_failure(error));
        }
    }

    /// Runs a restore or a load. The cursors that come with the game are this world's from then on.
    pub(crate) fn adopting_cursors(&mut self, jump: impl FnOnce(&mut Self) -> Result) -> Result {
        let (outcome, cursors) = collecting_cursors(|| jump(self));
        cursors.iter().for_each(|cursor| self.readers().adopt(cursor));
        outcome
    }

    pub(crate) fn readers_before_jump(&mut self) -> ReadersBefore {
        self.job_tracker.wait_for_all();
        let feeds = self.feeds_before_jump();
        let with_branches =
            |position: Arc<Position>| (position.clone(), self.read_queue(position.queue, position.queue.branches));
        ReadersBefore(self.readers().all().into_iter().map(with_branches).collect(), feeds)
    }

    /// Takes each reader back to where the old and the new queue part. If they have nothing in common, or the new one
    /// begins later than that, it hears what is sent from now on.
    pub(super) fn move_readers_after_jump(&mut self, ReadersBefore(readers, feeds): ReadersBefore) -> FeedsBefore {
        self.job_tracker.wait_for_all();
        for (position, old) in readers {
            let (new, kept) = self
                .read_queue(position.queue, |grant| ((position.queue.branches)(grant), (position.queue.kept)(grant)));
            let parting = parting(&old, &new).filter(|&parting| parting >= kept.start);
            position.move_to(parting.map_or(kept.end, |parting| parting.min(position.next())));
        }
        feeds
    }
}
