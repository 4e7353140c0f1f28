//! The events of one type that a world still keeps.
//!
//! A queue is a resource that users cannot name, so it is ordered, copied and saved as resources are. It keeps its recent
//! events whoever reads them, and older ones while a reader waits for them.

use std::any::{Any, TypeId, type_name};
use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::Arc;

use super::Event;
use crate::access::ResourceType;
use crate::component::{Resource, StateHasher};
use crate::entity::Entity;
use crate::util::index::UniqueId;
use crate::world::{AnyEvent, Branches, EventNumber, FrameEvent, MOST_WAITING, QueueType, Readers, Time};

/// While no frame runs, no event grows old. The queue then looks for events to drop each time it has got this many,
/// and keeps at least as many.
const BETWEEN_FRAMES: u64 = 1 << 14;

/// An event is recent until it is both older than `frames` and not among the `latest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Retention {
    pub(crate) frames: u32,
    pub(crate) latest: u32,
}

/// All of a queue but its events.
#[derive(Clone)]
pub(crate) struct QueueHeader {
    /// The number of the oldest event.
    pub(crate) first: EventNumber,
    /// The recent frames in which events were sent, each with its first event. Those that are sent between two frames
    /// count for the later.
    pub(crate) frames: VecDeque<(u64, EventNumber)>,
    pub(crate) retention: Retention,
    /// A copy of a queue may go on differently, so its new events begin a branch. Two queues hold the same events as far
    /// as they share one. Each is listed with its first event.
    branches: VecDeque<(UniqueId, EventNumber)>,
    /// Whether the last branch is this queue's own to extend.
    owns_branch: bool,
}

impl QueueHeader {
    pub(crate) fn new(first: EventNumber, frames: VecDeque<(u64, EventNumber)>, retention: Retention) -> Self {
        Self { first, frames, retention, branches: [(UniqueId::new(), first)].into(), owns_branch: true }
    }

    /// An event from before the recent frames counts for the latest frame that it can be from.
    fn frame_of(&self, event: EventNumber) -> u64 {
        match self.frames.partition_point(|&(_, first)| first <= event).checked_sub(1) {
            Some(index) => self.frames[index].0,
            None => self.frames.front().map_or(0, |(oldest, _)| oldest.saturating_sub(1)),
        }
    }

    /// `end` is the number of the next event.
    fn last_forgotten_frame(&self, end: EventNumber) -> u64 {
        let (frame, first) = self.frames.front().copied().unwrap_or((u64::MAX, end));
        let oldest_recent =
            self.frames.back().map_or(frame, |(latest, _)| latest.saturating_sub(self.retention.frames.into()));
        if first == EventNumber(0) { 0 } else { frame.min(oldest_recent).saturating_sub(1) }
    }

    /// The first event that is known to count for a later frame than this.
    fn first_after(&self, frame: u64) -> Option<EventNumber> {
        let later = self.frames.iter().find(|(sent, _)| *sent > frame).map(|&(_, first)| first);
        later.map(|later| if frame == 0 { self.first } else { later })
    }
}

/// With `FOR_VIEW` it is the second queue of its type, from which views hear each event once.
pub(crate) struct EventQueue<E, const FOR_VIEW: bool = false> {
    pub(crate) events: Vec<E>,
    pub(crate) header: QueueHeader,
}

const DEFAULT_RETENTION: Retention = Retention { frames: 16, latest: 1024 };

impl<E, const FOR_VIEW: bool> Default for EventQueue<E, FOR_VIEW> {
    fn default() -> Self {
        Self { events: Vec::new(), header: QueueHeader::new(EventNumber(0), VecDeque::new(), DEFAULT_RETENTION) }
    }
}

/// The frame that an event counts for if it is sent now.
#[inline]
fn frame_of(time: &Time) -> u64 {
    time.frame() + u64::from(!time.is_in_frame())
}

impl<E: Event, const FOR_VIEW: bool> EventQueue<E, FOR_VIEW> {
    pub(crate) const TYPE: &'static QueueType = &QueueType {
        resource: ResourceType::of::<Self>(),
        event_name: type_name::<E>,
        kept: |grant| grant.resource::<Self>().map_or_else(Default::default, |queue| queue.header.first..queue.end()),
        first_fresh: |grant, time| grant.resource::<Self>().map_or(EventNumber(0), |queue| queue.first_fresh(time)),
        first_after: |grant, frame| grant.resource::<Self>().map_or(EventNumber(0), |queue| queue.first_after(frame)),
        last_forgotten_frame: |grant| {
            grant.resource::<Self>().map_or(0, |queue| queue.header.last_forgotten_frame(queue.end()))
        },
        can_clone: || E::cloner().is_some(),
        copies: |grant, first| grant.resource::<Self>().map_or_else(Default::default, |queue| queue.copies(first)),
        outlet: E::outlet,
        is_verdict: E::IS_VERDICT,
        is_for_view: FOR_VIEW,
        branches: |grant| grant.resource::<Self>().map_or_else(Vec::new, Self::branch_ends),
    };

    #[inline]
    pub(crate) fn append(&mut self, time: &Time, readers: &Readers, events: impl IntoIterator<Item = E>) {
        let (frame, start) = (frame_of(time), self.end());
        let is_new_frame = self.header.frames.back().is_none_or(|&(latest, _)| latest != frame);
        if is_new_frame {
            self.header.frames.push_back((frame, start));
        }
        if !std::mem::replace(&mut self.header.owns_branch, true) {
            self.header.branches.push_back((UniqueId::new(), start));
        }
        self.events.extend(events);
        if !FOR_VIEW && readers.feeds.has_any() {
            let sent = &mut self.since(start).iter().map(|event| event as &dyn AnyEvent);
            readers.feeds.hear(TypeId::of::<Self>(), (frame, start), !time.is_in_frame(), sent);
        }
        if is_new_frame {
            self.forget_old_frames(time);
            self.drop_unawaited(readers);
        }
        if !time.is_in_frame() && start.0 / BETWEEN_FRAMES != self.end().0 / BETWEEN_FRAMES {
            self.drop_between_frames(time, readers, start);
        }
    }

    #[inline]
    fn end(&self) -> EventNumber {
        EventNumber(self.header.first.0 + self.events.len() as u64)
    }

    fn first_fresh(&self, time: &Time) -> EventNumber {
        self.header.frames.back().filter(|(frame, _)| *frame == frame_of(time)).map_or(self.end(), |&(_, first)| first)
    }

    fn first_after(&self, frame: u64) -> EventNumber {
        self.header.first_after(frame).unwrap_or_else(|| self.end()).max(self.first_recent())
    }

    fn copies(&self, first: EventNumber) -> (EventNumber, Vec<FrameEvent>) {
        let first = first.max(self.header.first);
        let events = (first.0..).map(EventNumber).zip(self.since(first));
        (first, events.map(|(number, event)| (self.header.frame_of(number), event.copy())).collect())
    }

    fn branch_ends(&self) -> Branches {
        let ends = self.header.branches.iter().skip(1).map(|&(_, start)| start).chain([self.end()]);
        self.header.branches.iter().map(|&(id, _)| id).zip(ends).collect()
    }

    fn first_recent(&self) -> EventNumber {
        let QueueHeader { first, frames, retention, .. } = &self.header;
        let among_latest = EventNumber(self.end().0.saturating_sub(retention.latest.into()));
        frames.front().map_or(among_latest, |&(_, recent)| recent.min(among_latest)).max(*first)
    }

    /// Those of the events from `first` on that it keeps.
    pub(crate) fn since(&self, first: EventNumber) -> &[E] {
        &self.events[(first.clamp(self.header.first, self.end()).0 - self.header.first.0) as usize..]
    }

    fn forget_old_frames(&mut self, time: &Time) {
        let QueueHeader { frames, retention, .. } = &mut self.header;
        let is_old = |frame: u64| frame.abs_diff(frame_of(time)) > u64::from(retention.frames);
        while frames.pop_front_if(|(frame, _)| is_old(*frame)).is_some() {}
    }

    fn drop_unawaited(&mut self, readers: &Readers) {
        let recent = self.first_recent();
        if self.is_worth_dropping_to(recent) {
            let awaited = readers.oldest_awaited(TypeId::of::<Self>(), self.end(), true);
            self.drop_to(awaited.map_or(recent, |awaited| awaited.min(recent)));
        }
    }

    /// Drops what all readers have read, if many events were sent since the last frame. Without a reader it keeps a
    /// million, for the first frame to come. The events from `newest` on have just been sent.
    #[cold]
    fn drop_between_frames(&mut self, time: &Time, readers: &Readers, newest: EventNumber) {
        let all_but = |count: u64| EventNumber(newest.0.saturating_sub(count.max(self.header.retention.latest.into())));
        if all_but(BETWEEN_FRAMES) > self.first_fresh(time) {
            let awaited = readers.oldest_awaited(TypeId::of::<Self>(), newest, false);
            // A world that runs frames keeps all that a reader waits for in the frames that are recent.
            let limit = if awaited.is_some() && time.frame() > 0 { EventNumber(0) } else { all_but(MOST_WAITING) };
            self.drop_to(awaited.map_or(limit, |awaited| awaited.max(limit)).min(all_but(BETWEEN_FRAMES)));
        }
    }

    /// The queue waits until half of its events can go, so that each is moved about once.
    fn is_worth_dropping_to(&self, first: EventNumber) -> bool {
        first > self.header.first && 2 * (first.0 - self.header.first.0) >= self.events.len() as u64
    }

    fn drop_to(&mut self, first: EventNumber) {
        if self.is_worth_dropping_to(first) {
            let spare = first.0 - std::mem::replace(&mut self.header.first, first).0;
            while self.header.branches.get(1).is_some_and(|&(_, start)| start <= first) {
                self.header.branches.pop_front();
            }
            self.events.drain(..spare as usize);
            // Room for the next round, but not for a burst that is long gone.
            self.events.shrink_to(self.events.len().saturating_mul(8));
        }
    }
}

impl<E: Event, const FOR_VIEW: bool> Resource for EventQueue<E, FOR_VIEW> {
    const DROP_OLD: Option<fn(&mut Self, &dyn Any)> = Some(|queue, given| {
        let (time, readers): &(Time, Arc<Readers>) = given.downcast_ref().expect("the world gives these");
        // What is recent is game state, and a few old events are not worth a change of that.
        if queue.since(queue.first_recent()).len() > 2 * queue.header.retention.latest as usize {
            queue.forget_old_frames(time);
        }
        queue.drop_unawaited(readers);
    });

    fn map_entity_fields(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.events.iter_mut().for_each(|event| event.map_entity_fields(map));
    }

    /// Only the recent events count, for a reader outside the game must not change a checksum by being slow.
    fn hash_fields(&self, hasher: &mut StateHasher) {
        let first = self.first_recent();
        let recent = self.since(first);
        (first, recent.len(), &self.header.frames, self.header.retention).hash(hasher);
        recent.iter().for_each(|event| event.hash_fields(hasher));
    }

    fn debug_text(&self) -> Option<String> {
        let events: Option<Vec<String>> = self.since(self.first_recent()).iter().map(E::debug_text).collect();
        Some(format!("[{}]", events?.join(", ")))
    }

    fn is_blank(&self) -> bool {
        self.events.is_empty() && self.header.first.0 == 0 && self.header.retention == DEFAULT_RETENTION
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        E::cloner()?;
        Some(|queue| Self {
            events: queue.events.iter().map(E::cloner().expect("a type has a cloner always or never")).collect(),
            header: QueueHeader { owns_branch: false, ..queue.header.clone() },
        })
    }
}
