//! The place of a reader that is no system parameter.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Event, EventQueue, EventReader};
use crate::world::{EventNumber, Position, World};

/// How far code outside a system has read.
///
/// It starts at the oldest event that the world keeps, and so it does again in another world. From its first use on,
/// the world keeps events for it until it is dropped. After a restore it hears what is sent from there on.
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
    position: Option<Arc<Position>>,
    /// Invariant, for a supertype of `E` has another queue.
    event: PhantomData<fn(E) -> E>,
}

impl<E> EventCursor<E> {
    /// A cursor that has read nothing.
    pub const fn new() -> Self {
        Self { position: None, event: PhantomData }
    }

    fn next(&self) -> EventNumber {
        self.position.as_ref().map_or(EventNumber(0), |position| position.next())
    }
}

impl World {
    /// A reader of the events that `cursor` has not seen, once the jobs that send them have finished.
    #[track_caller]
    pub fn events<'w, E: Event>(&'w self, cursor: &'w mut EventCursor<E>) -> EventReader<'w, E> {
        const { assert!(!E::IS_VERDICT, "only a system in a view can read `Confirmed` and `Cancelled`") };
        let (queue, readers) = (self.resource::<EventQueue<E>>(), self.readers());
        // One that was loaded on its own belongs to no world yet, and keeps its place.
        cursor.position.iter().filter(|position| !position.has_world()).for_each(|position| readers.adopt(position));
        cursor.position.take_if(|position| !position.is_in(readers));
        let first = queue.map_or(EventNumber(0), |queue| queue.header.first);
        let position = cursor.position.get_or_insert_with(|| readers.add_cursor(EventQueue::<E>::TYPE, first));
        let reader = EventReader::new(queue, position);
        if position.unaware_of_loss.load(Relaxed) {
            readers.cursor_has_lost.store(true, Relaxed);
        }
        reader
    }
}

impl<E> Default for EventCursor<E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<E> Clone for EventCursor<E> {
    fn clone(&self) -> Self {
        let copy = |original: &Arc<Position>| Position::copied(original.queue, original.next(), Some(original));
        Self { position: self.position.as_ref().map(copy), event: PhantomData }
    }
}

impl<E> fmt::Debug for EventCursor<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventCursor").field(&self.next().0).finish()
    }
}

#[cfg(feature = "serde")]
impl<E> serde::Serialize for EventCursor<E> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.next().0.serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de, E: Event> serde::Deserialize<'de> for EventCursor<E> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let next = EventNumber(u64::deserialize(deserializer)?);
        let position = (next.0 > 0).then(|| Position::copied(EventQueue::<E>::TYPE, next, None));
        Ok(Self { position, event: PhantomData })
    }
}
