//! What snapshots, checksums and saves need of a world.

use std::any::{Any, TypeId};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{EventNumber, QueueType, ReaderKind, ReadersBefore, RecordedBuffer, Seed, Time, World};
use crate::component::ComponentInfo;
use crate::error::Result;
use crate::storage::{Fill, Timeline, Version};
use crate::util::index::UniqueId;

/// Clones the `Option<T>` behind a `Local<T>`.
pub type CloneLocal = fn(&(dyn Any + Send)) -> Box<dyn Any + Send>;

/// What the user has said about types, for snapshots, checksums and saves.
#[derive(Default)]
pub(crate) struct CopyRules {
    pub(crate) left_out_components: HashMap<TypeId, (&'static ComponentInfo, Fill)>,
    pub(crate) left_out_resources: HashSet<TypeId>,
    /// The queues among those to which a view sends.
    pub(crate) sent_by_views: HashSet<TypeId>,
    /// `None` leaves the `Local`s of that type out.
    pub(crate) locals: HashMap<TypeId, Option<CloneLocal>>,
}

impl CopyRules {
    /// It only grows.
    pub(crate) fn left_out_count(&self) -> usize {
        self.left_out_components.len() + self.left_out_resources.len() + self.sent_by_views.len()
    }

    pub(crate) fn leaves_out(&self, queue: &QueueType) -> bool {
        self.left_out_resources.contains(&queue.resource.id())
    }

    pub(crate) fn is_sent_by_views(&self, queue: &QueueType) -> bool {
        self.sent_by_views.contains(&queue.resource.id())
    }
}

/// The state that a world keeps outside its storage and its pending commands.
#[derive(Clone)]
pub(crate) struct Counters {
    pub(crate) time: Time,
    pub(crate) seed: Seed,
    pub(crate) version: Version,
    pub(crate) timeline: Timeline,
    /// Whether the user has marked a version in that timeline.
    pub(crate) has_marks: bool,
    pub(crate) skipped_commands: Vec<(Arc<str>, u64)>,
    /// The readers of the systems in `run_system`, each with that system's name.
    pub(crate) lone_readers: Vec<(Arc<str>, &'static QueueType, EventNumber)>,
    pub(crate) ran_before_load: Arc<[String]>,
}

/// Tells whether something is still the same, from [`World::revision`] or [`Schedule::revision`](crate::Schedule::revision).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(pub(crate) UniqueId);

impl World {
    /// Gives another value after a restore or a load, and for any other world.
    pub fn revision(&self) -> Revision {
        Revision(self.timeline)
    }

    /// Whether the component's values are no part of the game, so that a view may write them.
    pub(crate) fn leaves_out_component(&self, info: &ComponentInfo) -> bool {
        info.is_view() || self.copy_rules.left_out_components.contains_key(&info.id)
    }

    pub(crate) fn leaves_out_resource(&self, id: TypeId) -> bool {
        self.copy_rules.left_out_resources.contains(&id)
    }

    /// Waits for every job, and fails if the world holds the results of a frame that nobody knows to have failed.
    #[track_caller]
    pub(crate) fn check_fit_to_copy(&self, what: &str) -> Result {
        self.read_view(what)?;
        self.job_tracker.take_failures()?;
        if self.job_tracker.has_frame_failed() { Err(self.job_tracker.executor().skipped()) } else { Ok(()) }
    }

    pub(crate) fn counters(&self) -> Counters {
        let readers = self.lone_readers.iter().flat_map(|(system, positions)| {
            positions.iter().map(|position| (system.clone(), position.queue, position.next()))
        });
        Counters {
            time: self.time,
            seed: self.seed,
            version: self.version,
            timeline: self.storage().timeline.clone(),
            has_marks: self.has_marks,
            skipped_commands: self.skipped_commands.clone(),
            lone_readers: readers.filter(|(_, queue, _)| !self.copy_rules.leaves_out(queue)).collect(),
            ran_before_load: self.ran_before_load.clone(),
        }
    }

    /// Follows the replacing of the storage. Versions from before this call mean nothing after it, so a new timeline begins.
    pub(crate) fn jump_to(&mut self, counters: Counters, pending: Vec<RecordedBuffer>, readers: ReadersBefore) {
        let feeds = self.move_readers_after_jump(readers);
        let Counters { mut time, seed, version, timeline, has_marks, skipped_commands, lone_readers, ran_before_load } =
            counters;
        let (timeline, rules) = (timeline.branch(version, has_marks), &self.copy_rules);
        time.set_phase(self.time.phase());
        (self.time, self.seed, self.version, self.skipped_commands) = (time, seed, version, skipped_commands);
        self.skipped_places.clear();
        self.ran_before_load = ran_before_load;
        self.lone_readers.retain(|_, positions| {
            positions.retain(|position| rules.leaves_out(position.queue));
            !positions.is_empty()
        });
        for (system, queue, next) in lone_readers {
            let position = self.readers().add(queue, next, ReaderKind::RunSystem);
            self.lone_readers.entry(system).or_default().push(position);
        }
        self.storage_mut().resources.stamp_all(version);
        self.deaths.forget(version);
        (self.timeline, self.has_marks) = (timeline.id, false);
        self.set_since(Version::NEVER);
        self.storage_mut().timeline = timeline;
        let undone = self.pending().replace_pending(pending);
        self.update_feeds_after_jump(feeds);
        drop(undone);
    }
}
