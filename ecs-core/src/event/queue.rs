//! The events of one type that a world still keeps.
//!
//! A queue is a resource that users cannot name, so it is ordered, copied and saved as resources are. It knows
//! nothing of its readers.

use std::collections::VecDeque;
use std::hash::Hash;

use super::Event;
use crate::component::{Resource, StateHasher};
use crate::entity::Entity;

/// How many events of its type were sent before one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EventNumber(pub(crate) u64);

/// An event may be dropped once it is both older than `frames` and not among the `latest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Retention {
    pub(crate) frames: u32,
    pub(crate) latest: u32,
}

pub(crate) struct EventQueue<E> {
    pub(crate) events: Vec<E>,
    /// The number of `events[0]`.
    pub(crate) first: EventNumber,
    /// The recent frames in which events were sent, each with its first event.
    pub(crate) frames: VecDeque<(u64, EventNumber)>,
    pub(crate) retention: Retention,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        let retention = Retention { frames: 16, latest: 1024 };
        Self { events: Vec::new(), first: EventNumber(0), frames: VecDeque::new(), retention }
    }
}

impl<E> EventQueue<E> {
    #[inline]
    pub(crate) fn append(&mut self, frame: u64, events: impl IntoIterator<Item = E>) {
        let is_new_frame = self.frames.back().is_none_or(|&(latest, _)| latest != frame);
        if is_new_frame {
            self.frames.push_back((frame, EventNumber(self.first.0 + self.events.len() as u64)));
        }
        self.events.extend(events);
        if is_new_frame {
            self.drop_old(frame);
        }
    }

    /// It waits until half of the events can go, so that each is moved about once.
    fn drop_old(&mut self, now: u64) {
        let is_old = |&mut (frame, _): &mut (u64, EventNumber)| frame.abs_diff(now) > u64::from(self.retention.frames);
        while self.frames.pop_front_if(is_old).is_some() {}
        let old = self.frames.front().map_or(0, |(_, recent)| recent.0.saturating_sub(self.first.0));
        let spare = old.min(self.events.len().saturating_sub(self.retention.latest as usize) as u64);
        if spare > 0 && 2 * spare >= self.events.len() as u64 {
            self.first.0 += spare;
            self.events.drain(..spare as usize);
            // Room for the next round, but not for a burst that is long gone.
            self.events.shrink_to(self.events.len().saturating_mul(8));
        }
    }
}

impl<E: Event> Resource for EventQueue<E> {
    fn map_entity_fields(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.events.iter_mut().for_each(|event| event.map_entity_fields(map));
    }

    fn hash_fields(&self, hasher: &mut StateHasher) {
        (self.first, self.events.len(), &self.frames, self.retention).hash(hasher);
        self.events.iter().for_each(|event| event.hash_fields(hasher));
    }

    fn is_blank(&self) -> bool {
        self.events.is_empty() && self.first.0 == 0 && self.retention == Self::default().retention
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        E::cloner()?;
        Some(|queue| Self {
            events: queue.events.iter().map(E::cloner().expect("a type has a cloner always or never")).collect(),
            frames: queue.frames.clone(),
            ..*queue
        })
    }
}
