//! The entities that were despawned lately.
//!
//! Two correct systems can race for an entity: one despawns it, and the other copies it or gives it a child. An id that
//! has long been dead is a mistake instead. This log tells the two apart.

use std::ops::RangeInclusive;

use hashbrown::HashMap;

use super::World;
use crate::entity::Entity;
use crate::storage::Version;

/// Commands can wait for ever, as for a fixed step that is paused. The log does not grow past this for them.
const MOST_CARRIED: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Deaths {
    entities: Vec<Entity>,
    /// For each version at which some died, the position of the first of them.
    starts: Vec<(Version, usize)>,
    /// The last version in `starts`, or `NEVER`.
    latest: Version,
    /// The positions of the first of `entities`. It is filled only when somebody asks.
    positions: HashMap<Entity, usize>,
    indexed: usize,
    /// The position at which the running frame began, if one is running.
    frame_start: Option<usize>,
    /// The version at which the latest frame began.
    frame_version: Version,
    /// The versions of each past frame that had deaths, and whose commands may still wait.
    past_frames: Vec<RangeInclusive<Version>>,
    /// Set during a frame, and after it while commands wait.
    pub(super) is_on: bool,
    /// The log lacks some deaths that followed commands which were recorded before this.
    complete_from: Version,
    /// When the commands that are being played were recorded.
    pub(super) playing: Option<Version>,
}

impl Deaths {
    pub(super) fn new() -> Self {
        Self { frame_version: Version::FIRST, complete_from: Version::FIRST, ..Self::default() }
    }

    /// Whether a frame is running, or a system alone.
    pub(super) fn is_in_frame(&self) -> bool {
        self.frame_start.is_some()
    }

    #[inline(always)]
    pub(super) fn note(&mut self, entities: &[Entity], now: Version) {
        if !entities.is_empty() && self.is_on {
            if self.latest != now || self.entities.capacity() - self.entities.len() < entities.len() {
                self.make_room(entities.len(), now);
            }
            self.entities.extend_from_slice(entities);
        }
    }

    /// Makes room for `count` deaths at `now`.
    #[cold]
    fn make_room(&mut self, count: usize, now: Version) {
        if self.frame_start.is_none() && self.entities.len() > MOST_CARRIED {
            self.forget(now);
        }
        if self.latest != now {
            self.starts.push((now, self.entities.len()));
            self.latest = now;
        }
        self.entities.reserve(count);
    }

    /// The position of the first death after `version`.
    fn first_after(&self, version: Version) -> usize {
        let later = self.starts.partition_point(|&(start, _)| start <= version);
        self.starts.get(later).map_or(self.entities.len(), |&(_, position)| position)
    }

    /// The position of the first death in the frame of `version`, or after it.
    fn first_in_frame_of(&self, version: Version) -> usize {
        let frame = self.past_frames.get(self.past_frames.partition_point(|frame| *frame.end() < version));
        match frame.filter(|frame| frame.contains(&version)) {
            Some(frame) => self.first_after(Version(frame.start().0.saturating_sub(1))),
            None => self.first_after(version),
        }
    }

    fn is_listed_from(&mut self, entity: Entity, first: usize) -> bool {
        self.positions.extend(self.entities[self.indexed..].iter().copied().zip(self.indexed..));
        self.indexed = self.entities.len();
        self.positions.get(&entity).is_some_and(|&position| position >= first)
    }

    fn drop_first(&mut self, count: usize) {
        self.entities.drain(..count);
        self.starts.retain_mut(|(_, position)| position.checked_sub(count).map(|rest| *position = rest).is_some());
        if self.entities.is_empty() {
            self.starts.clear();
        }
        let oldest = self.starts.first().map(|&(version, _)| version);
        self.past_frames.retain(|frame| oldest.is_some_and(|oldest| oldest <= *frame.end()));
        self.latest = self.starts.last().map_or(Version::NEVER, |&(version, _)| version);
        self.positions.clear();
        self.indexed = 0;
    }

    /// Empties the log. Whatever earlier commands find dead is then taken to have died after them.
    #[cold]
    pub(super) fn forget(&mut self, now: Version) {
        self.drop_first(self.entities.len());
        (self.complete_from, self.frame_start) = (now, self.frame_start.map(|_| 0));
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.entities.shrink_to_fit();
        (self.positions, self.indexed) = Default::default();
    }
}

impl World {
    /// Precedes a frame, or a system that runs alone, outside any other.
    #[inline]
    pub(crate) fn open_death_log(&mut self) {
        (self.deaths.frame_start, self.deaths.is_on) = (Some(self.deaths.entities.len()), true);
        self.deaths.frame_version = self.version;
    }

    /// Follows that frame, and keeps only the deaths that waiting commands may ask about.
    #[inline]
    pub(crate) fn close_death_log(&mut self) {
        (self.deaths.frame_start, self.deaths.is_on) = (None, self.may_have_commands());
        if !self.deaths.starts.is_empty() {
            self.trim_death_log();
        }
    }

    fn trim_death_log(&mut self) {
        let (oldest, deaths) = (self.oldest_waiting_commands(), &mut self.deaths);
        if oldest.is_some() && deaths.latest >= deaths.frame_version {
            // The current version is that of the next frame's first system.
            deaths.past_frames.push(deaths.frame_version..=Version(self.version.0 - 1));
        }
        let spare = oldest.map_or(deaths.entities.len(), |oldest| deaths.first_in_frame_of(oldest));
        if spare > 0 {
            self.deaths.drop_first(spare);
        }
        if self.deaths.entities.len() > MOST_CARRIED {
            self.deaths.forget(self.version);
        }
    }

    /// Lets later commands take [`Entity::DANGLING`] for an entity that has just died.
    pub(crate) fn note_failed_spawn(&mut self) {
        self.deaths.note(&[Entity::DANGLING], self.version);
    }

    /// Whether a dead entity was still alive when the commands that are being played were recorded.
    pub(crate) fn died_after_recording(&mut self, entity: Entity) -> bool {
        let deaths = &mut self.deaths;
        deaths.playing.is_some_and(|recorded| {
            recorded < deaths.complete_from || deaths.is_listed_from(entity, deaths.first_after(recorded))
        })
    }

    /// Whether a dead entity died in this frame, or since the frame that recorded the commands that are being played.
    pub(crate) fn died_lately(&mut self, entity: Entity) -> bool {
        let deaths = &mut self.deaths;
        let recording_start = deaths.playing.map(|recorded| deaths.first_in_frame_of(recorded));
        deaths.frame_start.into_iter().chain(recording_start).any(|start| deaths.is_listed_from(entity, start))
            || self.died_after_recording(entity)
    }
}
