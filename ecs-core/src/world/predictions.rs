//! Tells views of each event once, however often its frame is replayed, and later whether it has really happened.
//!
//! A *feed* gets a copy of each event of one type as that is sent. It lies outside the game and holds no place in the
//! game's queue, so a slow view changes nothing there. A replayed event is known again by its frame and its hash.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, VecDeque};
use std::hash::Hasher;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::readers::{Branches, parting};
use super::{EventNumber, MOST_WAITING, QueueType, Readers, World};
use crate::component::StateHasher;
use crate::entity::{Entity, NewIds, WhichIds};
use crate::error::{Error, ErrorKind, Result, accumulate};
use crate::util::lock::lock;

/// A frame counts as confirmed once this many have followed it.
const MOST_PREDICTED_FRAMES: u64 = 256;

/// How many verdicts of a kind that no view reads are kept for one that comes later.
const UNREAD_VERDICTS: usize = 1024;

/// An event whose type the code does not know.
pub(crate) trait AnyEvent: Any + Send {
    /// Panics unless the type is `Clone`.
    fn copy(&self) -> Box<dyn AnyEvent>;

    fn hash(&self, hasher: &mut StateHasher);

    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity);
}

/// An event, with the frame that it counts for.
pub(crate) type FrameEvent = (u64, Box<dyn AnyEvent>);

/// What a view hears of an event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Predicted,
    Confirmed,
    Cancelled,
}

/// How one of a view's queues is filled.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Outlet {
    /// The game's queue.
    pub(crate) source: &'static QueueType,
    pub(crate) verdict: Verdict,
    /// The view's queue.
    pub(crate) queue: &'static QueueType,
    pub(crate) send: fn(&mut World, Vec<FrameEvent>),
}

struct Prediction {
    /// Its number in the game's queue, or 0 if that queue has been replaced by an unrelated one.
    number: EventNumber,
    frame: u64,
    /// From before its placeholders were replaced, if it may be the replay of an event that was undone before then.
    hash_when_sent: Option<u64>,
    is_heard: bool,
    /// Whether it was sent between two frames.
    is_from_host: bool,
    event: Box<dyn AnyEvent>,
}

/// How many predictions were undone before one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct UndoNumber(u64);

/// The events that a view has heard and a restore has undone, by frame and hash. A replay may bring them back.
type Undone = BTreeMap<(u64, u64, UndoNumber), Prediction>;

fn hashed(event: &dyn AnyEvent) -> StateHasher {
    let mut hasher = StateHasher::new();
    event.hash(&mut hasher);
    hasher
}

fn hash_of(event: &dyn AnyEvent) -> u64 {
    hashed(event).finish()
}

impl Prediction {
    /// Counts as heard from now on. Gives whether a view has yet to hear it, for it is no replay of an undone event.
    fn announce(&mut self, undone: &mut Undone) -> bool {
        if std::mem::replace(&mut self.is_heard, true) {
            return false;
        }
        let hashes = (!undone.is_empty()).then(|| hash_of(&*self.event)).into_iter().chain(self.hash_when_sent);
        let mut alike = hashes.map(|hash| (self.frame, hash, UndoNumber(0))..=(self.frame, hash, UndoNumber(u64::MAX)));
        !alike.any(|alike| undone.extract_if(alike, |_, _| true).next().is_some())
    }
}

struct Feed {
    source: &'static QueueType,
    outlets: Vec<Outlet>,
    /// The events of the unconfirmed frames as the game has them now, in order.
    live: VecDeque<Prediction>,
    /// How many of the last of those may not have been heard.
    fresh: usize,
    undone: Undone,
    next_undo: UndoNumber,
    /// What the next view is to hear, for each `Verdict`.
    due: [Vec<FrameEvent>; 3],
    has_lost: bool,
    /// The type of a field that could not be hashed in an undone event, until a view is told.
    opaque_field: Option<&'static str>,
}

impl Feed {
    fn add(&mut self, number: EventNumber, (frame, event): FrameEvent, is_from_host: bool) {
        let hash_when_sent = (!self.undone.is_empty()).then(|| hash_of(&*event));
        self.live.push_back(Prediction { number, frame, hash_when_sent, is_heard: false, is_from_host, event });
        self.fresh += 1;
        // It grows only while no view runs, and as far as events wait for any reader.
        if self.fresh + self.due[Verdict::Predicted as usize].len() > MOST_WAITING as usize {
            (self.live, self.fresh, self.due, self.has_lost) = (VecDeque::new(), 0, Default::default(), true);
        }
    }

    /// Adds the events that the game's queue has from `first` on, but for those of the `skipped` frames.
    fn add_from_queue(&mut self, world: &World, first: EventNumber, skipped: Range<u64>) {
        let (first, events) = world.read_queue(self.source, |grant| (self.source.copies)(grant, first));
        let events = (first.0..).map(EventNumber).zip(events).filter(|(_, (frame, _))| !skipped.contains(frame));
        events.for_each(|(number, (frame, event))| self.add(number, (frame, event), frame > world.time.frame()));
    }

    fn undo(&mut self, is_undone: impl Fn(&Prediction) -> bool) {
        let kept = self.live.iter().rposition(|one| !is_undone(one)).map_or(0, |last| last + 1);
        self.fresh = self.fresh.saturating_sub(self.live.len() - kept);
        for one in self.live.drain(kept..).filter(|one| one.is_heard) {
            let hasher = hashed(&*one.event);
            self.opaque_field = self.opaque_field.or(hasher.opaque());
            self.undone.insert((one.frame, hasher.finish(), self.next_undo), one);
            self.next_undo.0 += 1;
        }
    }

    /// `undo` for a queue that is not wound back. No replay sends the host's events again, so they move to the next frame.
    fn undo_frames_after(&mut self, frame: u64) {
        let is_moved = |one: &Prediction| one.is_from_host && one.frame > frame;
        let moved: VecDeque<_>;
        (moved, self.live) = self.live.drain(..).partition(is_moved);
        self.undo(|one| one.frame > frame);
        self.live.extend(moved.into_iter().map(|one| Prediction { frame: frame + 1, ..one }));
        self.fresh = self.live.len();
    }

    /// Takes back the undone events from `first` on that a restored queue has, but whose frames it has `forgotten`. They are
    /// known by their number and their hash, or by their number alone once the queue has dropped them. Those that this restore
    /// has undone, from `latest` on, are then the last choice. Gives the next number.
    fn redo(&mut self, world: &World, first: EventNumber, forgotten: u64, latest: UndoNumber) -> EventNumber {
        let old = self.undone.range(..=(forgotten, u64::MAX, UndoNumber(u64::MAX)));
        let mut old = Vec::from_iter(old.filter(|(_, one)| one.number >= first).map(|(&key, one)| (one.number, key)));
        if old.is_empty() {
            return first;
        }
        old.sort_by_key(|&(number, (.., undone))| (number, undone >= latest, std::cmp::Reverse(undone)));
        let (start, kept) = world.read_queue(self.source, |grant| (self.source.copies)(grant, first));
        let mut next = first;
        for alike in old.chunk_by(|left, right| left.0 == right.0) {
            let (number, is_dropped) = (alike[0].0, alike[0].0 < start);
            let hash = kept.get(number.0.wrapping_sub(start.0) as usize).map(|(_, event)| hash_of(&**event));
            let found = alike.iter().find(|(_, key)| is_dropped || Some(key.1) == hash);
            let Some(one) = found.and_then(|(_, key)| self.undone.remove(key)) else { break };
            self.live.push_back(one);
            (self.fresh, next) = (self.fresh + 1, EventNumber(number.0 + 1));
        }
        next
    }

    /// Gives up on the undone events of the frames up to `last`.
    fn cancel(&mut self, last: u64) {
        let mut cancelled: Vec<_> =
            self.undone.extract_if(..=(last, u64::MAX, UndoNumber(u64::MAX)), |_, _| true).collect();
        cancelled.sort_by_key(|&((frame, _, number), _)| (frame, number));
        self.due[Verdict::Cancelled as usize].extend(cancelled.into_iter().map(|(_, one)| (one.frame, one.event)));
    }

    /// Settles the events of the frames up to `last`.
    fn confirm(&mut self, last: u64) {
        while let Some(mut one) = self.live.pop_front_if(|one| one.frame <= last) {
            if one.announce(&mut self.undone) {
                self.due[Verdict::Predicted as usize].push((one.frame, one.event.copy()));
            }
            self.due[Verdict::Confirmed as usize].push((one.frame, one.event));
        }
        self.fresh = self.fresh.min(self.live.len());
        self.cancel(last);
    }

    fn predict(&mut self) {
        let first = self.live.len() - std::mem::take(&mut self.fresh);
        for one in self.live.range_mut(first..) {
            if one.announce(&mut self.undone) {
                self.due[Verdict::Predicted as usize].push((one.frame, one.event.copy()));
            }
        }
        // Events that are sent while no frame runs would never grow old.
        let oldest = self.live.drain(..self.live.len().saturating_sub(MOST_WAITING as usize));
        self.due[Verdict::Confirmed as usize].extend(oldest.map(|one| (one.frame, one.event)));
    }
}

/// The feeds of one world. Jobs reach them as they send.
#[derive(Default)]
pub(crate) struct Feeds {
    list: Mutex<Vec<Feed>>,
    /// Changed only while no job is in flight.
    has_any: AtomicBool,
}

impl Feeds {
    #[inline(always)]
    pub(crate) fn has_any(&self) -> bool {
        self.has_any.load(Relaxed)
    }

    /// Shows the feed of a queue, if there is one, the events that were just sent. The first has that `number`.
    pub(crate) fn hear(
        &self,
        queue: TypeId,
        (frame, number): (u64, EventNumber),
        is_from_host: bool,
        sent: &mut dyn Iterator<Item = &dyn AnyEvent>,
    ) {
        if let Some(feed) = lock(&self.list).iter_mut().find(|feed| feed.source.resource.id() == queue) {
            (number.0..)
                .map(EventNumber)
                .zip(sent)
                .for_each(|(number, event)| feed.add(number, (frame, event.copy()), is_from_host));
        }
    }

    pub(super) fn translate(&self, ids: &[Arc<NewIds>], first_frame: u64) {
        for feed in lock(&self.list).iter_mut() {
            for one in feed.live.iter_mut().rev().take_while(|one| one.frame >= first_frame) {
                one.event.map_entities(&mut |id| WhichIds::Placeholders.map(id, &mut |id| NewIds::translate(ids, id)));
            }
        }
    }

    /// Drops the feeds whose views are gone.
    pub(super) fn sweep(&self, readers: &Readers) {
        let mut list = lock(&self.list);
        list.retain(|feed| feed.outlets.iter().any(|outlet| readers.has_reader(outlet.queue)));
        self.has_any.store(!list.is_empty(), Relaxed);
    }
}

/// How far the frames are final.
#[derive(Default)]
pub(super) struct Confirmation {
    confirmed: u64,
    /// The frames up to this one were not played here, so a new view does not hear their events.
    joined: u64,
    /// Until the world has taken or restored a snapshot, no frame can be undone.
    can_roll_back: bool,
}

/// The branches of each feed's queue, and the frame, from just before a restore or a load.
pub(super) struct FeedsBefore(Vec<Branches>, u64);

impl World {
    /// Promises that no rollback will undo the frames up to this one, as [`Time::frame`](crate::Time::frame) counts them.
    /// The next view hears their events as [`Confirmed`](crate::view::Confirmed) or [`Cancelled`](crate::view::Cancelled).
    ///
    /// Frames that have not been played yet are not confirmed. Without this call, a frame is confirmed after 256 more,
    /// or at once in a world that has never taken or restored a snapshot.
    /// A restore to before a confirmed frame begins a new history, whose events views hear anew.
    ///
    /// From the first call on, the game may not take what a view writes, for that differs between peers.
    pub fn confirm_frame(&mut self, frame: u64) {
        self.outside.expect_peers();
        self.confirm_up_to(frame);
    }

    fn confirm_up_to(&mut self, frame: u64) {
        self.confirmation.confirmed = self.confirmation.confirmed.max(frame.min(self.time.frame()));
    }

    /// From here on, frames wait to be confirmed.
    pub(crate) fn expect_rollbacks(&mut self) {
        self.confirm_old_frames();
        self.confirmation.can_roll_back = true;
    }

    fn confirm_old_frames(&mut self) -> u64 {
        let predicted = if self.confirmation.can_roll_back { MOST_PREDICTED_FRAMES } else { 0 };
        self.confirm_up_to(self.time.frame().saturating_sub(predicted));
        self.confirmation.confirmed
    }

    /// The first event of the game's queue that a new view is to hear.
    pub(crate) fn first_for_view(&self, queue: &QueueType) -> EventNumber {
        let frame = self.confirmation.joined.max(self.time.frame().saturating_sub(MOST_PREDICTED_FRAMES));
        self.read_queue(queue, |grant| (queue.first_after)(grant, frame))
    }

    /// From now on the outlet's queue is filled before each view. No job is in flight.
    pub(crate) fn open_outlet(&mut self, outlet: Outlet) {
        self.copy_rules.left_out_resources.insert(outlet.queue.resource.id());
        let feeds = &self.readers().feeds;
        let mut list = lock(&feeds.list);
        let place = list.iter().position(|feed| feed.source.resource == outlet.source.resource).unwrap_or_else(|| {
            let (outlets, live, fresh, undone, next_undo, due, has_lost, opaque_field) = Default::default();
            let mut feed =
                Feed { source: outlet.source, outlets, live, fresh, undone, next_undo, due, has_lost, opaque_field };
            feed.add_from_queue(self, self.first_for_view(outlet.source), 0..0);
            list.push(feed);
            list.len() - 1
        });
        if list[place].outlets.iter().all(|known| known.verdict != outlet.verdict) {
            list[place].outlets.push(outlet);
        }
        feeds.has_any.store(true, Relaxed);
    }

    /// Precedes a view: sends what is due to its queues. It may run a user's `Clone` or `Drop`.
    pub(crate) fn feed_views(&mut self) -> Result {
        let (confirmed, mut batches, mut outcome) = (self.confirm_old_frames(), Vec::new(), Ok(()));
        for feed in lock(&self.readers().feeds.list).iter_mut() {
            feed.confirm(confirmed);
            feed.predict();
            let Feed { outlets, due, .. } = feed;
            batches
                .extend(outlets.iter().map(|outlet| (outlet.send, std::mem::take(&mut due[outlet.verdict as usize]))));
            due.iter_mut().for_each(|unread| drop(unread.drain(..unread.len().saturating_sub(UNREAD_VERDICTS))));
            if std::mem::take(&mut feed.has_lost) {
                accumulate(&mut outcome, Err(feed.source.loss(None)));
            }
            if let Some(field) = feed.opaque_field.take() {
                let event = (feed.source.event_name)();
                let message = format!(
                    "a view cannot tell whether a replayed `{event}` is the one that it has heard, for `{field}` in it cannot be compared; derive `Debug` or `Hash` for that"
                );
                accumulate(&mut outcome, Err(Error::new(ErrorKind::NotCopyable, message)));
            }
        }
        batches.into_iter().filter(|(_, events)| !events.is_empty()).for_each(|(send, events)| send(self, events));
        outcome
    }

    pub(super) fn feeds_before_jump(&mut self) -> FeedsBefore {
        self.confirm_old_frames();
        let list = lock(&self.readers().feeds.list);
        let branches = list.iter().map(|feed| self.read_queue(feed.source, feed.source.branches));
        FeedsBefore(branches.collect(), self.time.frame())
    }

    /// Undoes the predictions that the game no longer has. The world has its new time.
    pub(super) fn update_feeds_after_jump(&mut self, FeedsBefore(branches, old_frame): FeedsBefore) {
        let (frame, confirmed) = (self.time.frame(), self.confirmation.confirmed);
        for (feed, old) in lock(&self.readers().feeds.list).iter_mut().zip(branches) {
            feed.confirm(confirmed);
            if self.copy_rules.leaves_out(feed.source) {
                feed.undo_frames_after(frame);
                continue;
            }
            let first_after = |frame| self.read_queue(feed.source, |grant| (feed.source.first_after)(grant, frame));
            let first_unconfirmed = first_after(confirmed.min(frame));
            let forgotten = self.read_queue(feed.source, feed.source.last_forgotten_frame).min(frame);
            if let Some(parting) = parting(&old, &self.read_queue(feed.source, feed.source.branches)) {
                let latest = feed.next_undo;
                feed.undo(|one| one.number >= parting);
                let next = feed.redo(self, parting, forgotten, latest);
                feed.add_from_queue(self, next.max(first_unconfirmed), 0..0);
            } else {
                // Another world's queue decides on the frames that it remembers. Those never played here stay unheard.
                feed.undo(|one| one.frame > forgotten);
                feed.live.iter_mut().for_each(|one| one.number = EventNumber(0));
                feed.add_from_queue(self, first_after(forgotten).max(first_unconfirmed), old_frame + 1..frame + 1);
            }
        }
        if frame < confirmed {
            self.begin_history();
        } else if frame > old_frame && !self.readers().feeds.has_any() {
            self.confirmation.joined = frame;
        }
    }

    /// Follows a jump after which no frame is a replay.
    pub(crate) fn begin_history(&mut self) {
        for feed in lock(&self.readers().feeds.list).iter_mut() {
            // What the new game has too is not cancelled.
            feed.predict();
            feed.cancel(u64::MAX);
        }
        let frame = self.time.frame();
        (self.confirmation.confirmed, self.confirmation.joined) = (self.confirmation.confirmed.min(frame), frame);
    }
}
