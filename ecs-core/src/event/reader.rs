//! Reading events, each once.

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::slice;

use super::{EventNumber, EventQueue};
use crate::index::UniqueId;

/// Reads the events that this reader has not read yet, oldest first. Other readers get them too.
///
/// A reader that stays away for longer than [`World::keep_events`](crate::World::keep_events) allows is told how many
/// it [`lost`](Self::lost). See [`Event`](super::Event) for an example.
pub struct EventReader<'w, E> {
    kept: &'w [E],
    first: EventNumber,
    /// Never beyond the end of `kept`. It stays before `first` until the reader reads.
    next: &'w mut EventNumber,
    lost: u64,
}

impl<'w, E> EventReader<'w, E> {
    #[inline]
    pub(crate) fn new(queue: Option<&'w EventQueue<E>>, next: &'w mut EventNumber) -> Self {
        let (kept, first) = queue.map_or((&[][..], EventNumber(0)), |queue| (&queue.events, queue.first));
        // A cursor is ahead if the world was rolled back without it.
        next.0 = next.0.min(first.0 + kept.len() as u64);
        Self { kept, first, lost: first.0.saturating_sub(next.0), next }
    }

    /// Takes the unread events one by one. Those that the iterator does not get to stay unread.
    #[inline]
    pub fn read(&mut self) -> EventIter<'w, '_, E> {
        *self.next = self.first.max(*self.next);
        EventIter { events: self.unread().iter(), next: self.next }
    }

    /// Takes all unread events at once.
    #[inline]
    pub fn read_all(&mut self) -> &'w [E] {
        let unread = self.unread();
        self.next.0 = self.first.0 + self.kept.len() as u64;
        unread
    }

    /// How many events wait to be read.
    #[inline]
    pub fn len(&self) -> usize {
        self.unread().len()
    }

    /// Whether no event waits to be read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.unread().is_empty()
    }

    /// How many events were dropped unread since the last run in which this reader read. Reading does not change
    /// the answer within a run.
    #[inline]
    pub fn lost(&self) -> u64 {
        self.lost
    }

    #[inline]
    fn unread(&self) -> &'w [E] {
        &self.kept[self.next.0.saturating_sub(self.first.0) as usize..]
    }
}

impl<E> fmt::Debug for EventReader<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventReader").field("unread", &self.len()).field("lost", &self.lost).finish()
    }
}

/// The iterator of [`EventReader::read`].
#[must_use = "an event counts as read only once the iterator has yielded it"]
#[derive(Debug)]
pub struct EventIter<'w, 'r, E> {
    events: slice::Iter<'w, E>,
    next: &'r mut EventNumber,
}

impl<'w, E> Iterator for EventIter<'w, '_, E> {
    type Item = &'w E;

    #[inline]
    fn next(&mut self) -> Option<&'w E> {
        self.events.next().inspect(|_| self.next.0 += 1)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.events.size_hint()
    }
}

impl<E> ExactSizeIterator for EventIter<'_, '_, E> {}

impl<E> FusedIterator for EventIter<'_, '_, E> {}

/// How far code outside a system has read. It starts before the first event, and so it does again in another world.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Event, Debug, PartialEq)] struct Beep(u8);
///
/// let (mut world, mut heard) = (World::new(), EventCursor::<Beep>::new());
/// world.send_event(Beep(1));
/// assert_eq!(world.events(&mut heard).read_all(), [Beep(1)]);
/// assert!(world.events(&mut heard).is_empty());
/// ```
pub struct EventCursor<E> {
    next: EventNumber,
    world: UniqueId,
    event: PhantomData<fn() -> E>,
}

impl<E> EventCursor<E> {
    /// A cursor that has read nothing.
    pub const fn new() -> Self {
        Self { next: EventNumber(0), world: UniqueId::NONE, event: PhantomData }
    }

    #[inline]
    pub(super) fn next_in(&mut self, world: UniqueId) -> &mut EventNumber {
        if self.world != world {
            // One that was loaded belongs to no world yet, and keeps its place.
            let next = if self.world == UniqueId::NONE { self.next } else { EventNumber(0) };
            *self = Self { next, world, event: PhantomData };
        }
        &mut self.next
    }
}

impl<E> Default for EventCursor<E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<E> Clone for EventCursor<E> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<E> fmt::Debug for EventCursor<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventCursor").field(&self.next.0).finish()
    }
}

#[cfg(feature = "serde")]
impl<E> serde::Serialize for EventCursor<E> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.next.0.serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de, E> serde::Deserialize<'de> for EventCursor<E> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u64::deserialize(deserializer).map(|next| Self { next: EventNumber(next), ..Self::new() })
    }
}
