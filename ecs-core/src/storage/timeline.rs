//! Which marked versions still mean something, now that a restore or a load can wind the version back.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::util::index::UniqueId;

/// Bounds the memory of a game that marks versions and rolls back all day.
const MOST_ANCESTORS: usize = 4096;

/// A moment in a world's history, from [`World::mark_version`](crate::World::mark_version), to look for changes from.
///
/// If a restore or a load has undone that moment, or it is from another world, everything counts as changed since.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Version {
    number: u64,
    /// `NONE` in one that was loaded. It differs between peers, so comparisons and checksums leave it out.
    #[cfg_attr(feature = "serde", serde(skip))]
    timeline: UniqueId,
}

/// A stretch of play with no restore or load in it. Versions can be compared only within one, and with its ancestors.
#[derive(Clone)]
pub(crate) struct Timeline {
    pub(crate) id: UniqueId,
    /// The earlier timelines that lead here and in which a version was marked, each with the version at which it was left.
    ancestors: Arc<[(UniqueId, super::Version)]>,
    /// The latest ancestor that is no longer listed. A mark that is as old as that is trusted.
    forgotten: UniqueId,
}

impl Timeline {
    pub(crate) fn new() -> Self {
        Self { id: UniqueId::new(), ancestors: Arc::default(), forgotten: UniqueId::NONE }
    }

    /// A new timeline that goes on from this one at `version`.
    pub(crate) fn branch(&self, version: super::Version, has_marks: bool) -> Self {
        let mut branch = Self { id: UniqueId::new(), ..self.clone() };
        if has_marks {
            let (forgotten, kept) = self.ancestors.split_at(self.ancestors.len() / MOST_ANCESTORS);
            branch.forgotten = forgotten.last().map_or(self.forgotten, |&(id, _)| id);
            branch.ancestors = kept.iter().copied().chain([(self.id, version)]).collect();
        }
        branch
    }

    pub(crate) fn mark(&self, version: super::Version) -> Version {
        Version { number: version.0, timeline: self.id }
    }

    /// What stamps are to be compared with, to find the changes since `mark`.
    pub(crate) fn since(&self, mark: Version) -> super::Version {
        let leads_here = |&(id, end): &(UniqueId, super::Version)| id == mark.timeline && mark.number < end.0;
        let holds =
            mark.timeline == self.id || mark.timeline <= self.forgotten || self.ancestors.iter().rev().any(leads_here);
        if holds { super::Version(mark.number) } else { super::Version::NEVER }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Version {}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.number.cmp(&other.number)
    }
}

impl Hash for Version {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

/// The number also counts what one peer alone has run or looked up.
impl crate::component::StateHash for Version {
    fn state_hash(&self, _: &mut crate::component::StateHasher) {}
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Version").field(&self.number).finish()
    }
}
