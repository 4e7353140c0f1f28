//! Reading events, each once.

use std::fmt;
use std::iter::FusedIterator;
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use super::EventQueue;
use crate::util::impls::impl_debug;
use crate::world::{EventNumber, Position};

/// Reads the events that this reader has not read yet, oldest first. Other readers get them too.
///
/// Up to a million events wait for a reader, however seldom it runs, and 16,384 for one in `World::run_system`. Past
/// that the oldest go, and its next run fails unless it asks how many it [`lost`](Self::lost). See
/// [`Event`](super::Event) for an example.
pub struct EventReader<'w, E> {
    kept: &'w [E],
    first: EventNumber,
    /// Never beyond the end of `kept`. It stays before `first` until the reader reads.
    position: &'w Position,
    lost: u64,
}

impl<'w, E> EventReader<'w, E> {
    #[inline]
    pub(crate) fn new<const FOR_VIEW: bool>(
        queue: Option<&'w EventQueue<E, FOR_VIEW>>,
        position: &'w Position,
    ) -> Self {
        let (kept, first) = queue.map_or((&[][..], EventNumber(0)), |queue| (&queue.events, queue.header.first));
        // Only a position from an edited save can be ahead.
        let next = position.next().min(EventNumber(first.0 + kept.len() as u64));
        position.move_to(next);
        position.unaware_of_loss.store(next.max(position.first_owed) < first, Relaxed);
        Self { kept, first, lost: first.0.saturating_sub(next.0), position }
    }

    /// Takes the unread events one by one. Those that the iterator does not get to stay unread.
    #[inline]
    pub fn read(&mut self) -> EventIter<'w, '_, E> {
        let next = self.first.max(self.position.next());
        self.position.move_to(next);
        EventIter { events: self.unread().iter(), next, position: self.position }
    }

    /// Takes all unread events at once.
    #[inline]
    pub fn read_all(&mut self) -> &'w [E] {
        let unread = self.unread();
        self.position.move_to(EventNumber(self.first.0 + self.kept.len() as u64));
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

    /// How many events were dropped before this reader got to them. Asking accepts the loss, so that the run does not
    /// fail. Reading does not change the answer within a run.
    #[inline]
    pub fn lost(&self) -> u64 {
        self.position.unaware_of_loss.store(false, Relaxed);
        self.lost
    }

    #[inline]
    fn unread(&self) -> &'w [E] {
        &self.kept[self.position.next().0.saturating_sub(self.first.0) as usize..]
    }
}

impl_debug!([E] EventReader<'_, E>, |this| unread = this.len(), lost = this.lost);

/// The iterator of [`EventReader::read`].
#[must_use = "an event counts as read only once the iterator has yielded it"]
pub struct EventIter<'w, 'r, E> {
    events: slice::Iter<'w, E>,
    next: EventNumber,
    position: &'r Position,
}

impl<E: fmt::Debug> fmt::Debug for EventIter<'_, '_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventIter").field(&self.events.as_slice()).finish()
    }
}

impl<'w, E> Iterator for EventIter<'w, '_, E> {
    type Item = &'w E;

    #[inline]
    fn next(&mut self) -> Option<&'w E> {
        let event = self.events.next()?;
        self.next.0 += 1;
        self.position.move_to(self.next);
        Some(event)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.events.size_hint()
    }
}

impl<E> ExactSizeIterator for EventIter<'_, '_, E> {}

impl<E> FusedIterator for EventIter<'_, '_, E> {}
