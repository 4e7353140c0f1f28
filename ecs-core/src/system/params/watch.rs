//! The state behind parameters and filters that compare values with what their system saw last.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex};

use super::Params;
use crate::access::{Data, Mode};
use crate::entity::Entity;
use crate::query::QueryState;
use crate::shadow::{Extent, SharedBaseline, Tracker};
use crate::storage::{Grant, Version};
use crate::util::index::index_type;

index_type! {
    /// A watch's place among those of one system.
    pub WatchIndex
}

/// It reads one component in all tables, or one resource, before the body runs and perhaps after. The body gets copies,
/// so it may write the same data. Each grant may read that data.
pub(crate) trait Watch: Any + Send + Sync {
    fn data(&self) -> Data;

    /// Finds what the run to come is to see. No write up to `synced` is still to come.
    fn prepare(&mut self, grant: Grant<'_>, synced: Version, queries: &mut [QueryState]);

    /// Follows the `prepare` of all the system's watches.
    fn finish_preparing(&mut self, _grant: Grant<'_>, _queries: &[QueryState]) {}

    /// Follows each run of the body, however that went.
    fn release(&mut self) {}

    /// Notes that the system has done its work on what `prepare` found, and whether it may have written the data since.
    fn commit(&mut self, _grant: Grant<'_>, _has_written: bool) {}

    /// The entities that its next run is to take for new ones, in order, if it reports entities.
    fn renewed(&mut self) -> Option<&mut Vec<Entity>> {
        None
    }

    /// Precedes the first run in another world.
    fn leave_world(&mut self) {}

    /// Takes the tracker that the schedule has for its component, or lists its own. With `may_add` it makes one if need be.
    fn share(&mut self, _trackers: &mut Vec<(TypeId, SharedTracker)>, _may_add: bool) {}

    /// `None` if all that it keeps follows from the world.
    fn kind(&self) -> Option<WatchKind> {
        None
    }

    /// What it remembers, between frames. `None` if it is as new.
    fn capture(&mut self, _grant: Grant<'_>, _extent: Extent, _done: &mut DoneTrackers) -> Option<WatchMemory> {
        None
    }

    /// Follows a restore or a load.
    fn install(&mut self, _grant: Grant<'_>, _memory: Option<&WatchMemory>, _done: &mut DoneTrackers) {}
}

pub(crate) type SharedTracker = Arc<Mutex<dyn Tracker>>;

/// The trackers that one snapshot or restore has dealt with, each with its baseline.
pub(crate) type DoneTrackers = Vec<(SharedTracker, SharedBaseline)>;

/// What a watch is behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WatchKind {
    Added,
    Changed,
    Changes,
    Resource,
}

/// A watch in a snapshot or a save.
#[derive(Clone)]
pub(crate) struct WatchMemory {
    /// The component or the resource.
    pub(crate) watched: TypeId,
    pub(crate) kind: WatchKind,
    /// `None` if the watch knows the resource as it is.
    pub(crate) baseline: Option<SharedBaseline>,
    /// The entities to report, whatever their values.
    pub(crate) marked: Vec<Entity>,
}

pub(crate) struct WatchSlot {
    pub(crate) watch: Box<dyn Watch>,
    /// Whether the system, or the one that has this condition, may write the data.
    pub(crate) is_written: bool,
}

impl WatchSlot {
    pub(crate) fn watched(&self) -> TypeId {
        match self.watch.data() {
            Data::Component(info) => info.id,
            Data::Resource(resource) => resource.id(),
            Data::JobData(..) => unreachable!("a watch is of a component or a resource"),
        }
    }
}

impl Params {
    pub(crate) fn add_watch(&mut self, watch: impl Watch) -> WatchIndex {
        self.watches.push(WatchSlot { watch: Box::new(watch), is_written: true });
        WatchIndex::new(self.watches.len() - 1)
    }

    #[inline]
    pub(crate) fn watch<W: Watch>(&self, index: WatchIndex) -> &W {
        (&*self.watches[index.get()].watch as &dyn Any).downcast_ref().expect("a watch keeps its type")
    }

    /// Whether a query or a resource parameter writes `data`.
    pub(crate) fn writes(&self, data: Data) -> bool {
        match data {
            Data::Component(info) => {
                self.queries.iter().flat_map(|query| &query.description().branches).any(|branch| branch.writes(info))
            }
            Data::Resource(resource) => self.resources.contains(&(resource, Mode::Write)),
            Data::JobData(..) => false,
        }
    }
}
