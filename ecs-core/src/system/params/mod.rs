//! What a system's parameters have declared, and the state behind them.
//!
//! It is not generic, so checking, scheduling and bookkeeping are compiled once, not once for each system.

mod check;
mod context;
mod events;
mod fetch;
mod filter_watch;
mod host;
mod local;
mod query_set;
mod resource;
mod rng;
mod row;
mod single;
mod walk;
mod watch;

use std::any::{TypeId, type_name};
use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::Arc;

use crate::access::{Access, AccessSet, Data, DataAccess, Mode, ResourceType};
use crate::commands::{CommandBuffer, EndOfGroup, PlaybackPoint, TakenFlag};
use crate::jobs::Pieces;
use crate::query::{Description, QueryInfo, QueryState};
use crate::util::index::index_type;
use crate::world::PlaybackKey;

pub use context::{Abort, Context};
use events::EventParams;
pub(crate) use events::{Outgoing, ReaderIndex, ReaderState, Sender};
pub use fetch::{ProbeLocalCount, ReadOnlySystemParam, SystemFn, SystemParam};
pub(crate) use fetch::{bind, derived_param, system_param, watch_param};
use filter_watch::FilterWatch;
pub use host::{Host, HostData};
pub(crate) use host::{LentValue, lend, lent_values};
pub use local::{Local, LocalFacts, ProbeLocal};
pub(crate) use local::{LocalSlot, LocalType, clone_local};
pub use query_set::QuerySet;
pub use resource::{Res, ResMut};
pub(crate) use rng::RandomKey;
pub(crate) use row::repeated_param;
pub use row::{ParamList, RowParam};
pub use single::Single;
pub(crate) use walk::{WalkCall, WalkMemory};
pub use watch::WatchIndex;
pub(crate) use watch::{DoneTrackers, SharedTracker, Watch, WatchKind, WatchMemory, WatchSlot};

index_type! {
    /// A query's place among those of one system.
    pub QueryIndex
}
index_type! {
    /// A `Local`'s place among those of one system.
    pub LocalIndex
}
index_type! {
    /// A command buffer's place among those of one system.
    pub RecorderIndex
}

/// The buffer behind one `Commands` parameter.
pub(crate) struct Recorder {
    /// `None` is the end of the system's group.
    pub(crate) point: Option<(TypeId, &'static str)>,
    pub(crate) buffer: UnsafeCell<CommandBuffer>,
    /// What the pieces of a `for_each` system have recorded.
    pub(crate) pieces: Pieces<CommandBuffer>,
}

impl Recorder {
    pub(crate) fn point_in(&self, group: TypeId) -> PlaybackKey {
        self.point.map_or(PlaybackKey::Group(group), |(point, _)| PlaybackKey::Named(point))
    }
}

/// A parameter that takes the whole world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exclusive {
    World,
    SystemState,
}

/// The declarations of one system.
#[derive(Default)]
#[repr(C)] // What a routine run reads comes last: see `Runner`.
pub struct Params {
    /// The queries of each `QuerySet`, which may conflict with each other.
    pub(super) query_sets: Vec<Range<usize>>,
    /// Queries that together do the work of one, which tools are shown in their place.
    pub(crate) summaries: Vec<(Range<usize>, QueryInfo)>,
    pub(crate) resources: Vec<(ResourceType, Mode)>,
    /// Those of `resources` that stand for host data.
    pub(crate) hosts: Vec<ResourceType>,
    pub(crate) watches: Vec<WatchSlot>,
    pub(crate) recorders: Vec<Recorder>,
    pub(crate) locals: Vec<LocalSlot>,
    pub(crate) events: EventParams,
    pub(crate) exclusives: Vec<Exclusive>,
    /// The flag of the first recorder in the current run. The others follow.
    pub(crate) first_flag: TakenFlag,
    /// One for each `Propagate`.
    pub(crate) walks: Vec<WalkMemory>,
    pub(crate) takes_time: bool,
    pub(super) takes_threads: bool,
    /// Whether it takes a `ReadEvents`.
    pub(crate) has_job_readers: bool,
    pub(crate) main_thread: bool,
    /// Whether fetching one of them can say `Abort::Skip`.
    pub(crate) may_skip: bool,
    pub(crate) random: RandomKey,
    pub(crate) queries: Vec<QueryState>,
}

impl Params {
    pub(crate) fn add_query(&mut self, description: Description, random_access: bool) -> QueryIndex {
        let index = QueryIndex::new(self.queries.len());
        for filter in description.exact_filters() {
            self.add_watch(FilterWatch::new(filter, index));
        }
        // Most systems have one, and a state is large.
        self.queries.reserve_exact(1);
        self.queries.push(QueryState::new(description, random_access));
        index
    }

    /// The queries as the user sees them.
    pub(crate) fn descriptions(&self) -> impl Iterator<Item = &Arc<Description>> {
        let is_own = |index: &usize| self.summaries.iter().all(|(parts, _)| !parts.contains(index));
        let own = (0..self.queries.len()).filter(is_own).map(|index| &self.queries[index].description);
        own.chain(self.summaries.iter().map(|(_, summary)| &summary.0))
    }

    /// Whether a query asks for `Despawned` or a cleanup component.
    pub(crate) fn cleans_up(&self) -> bool {
        self.queries.iter().any(|query| query.description().asks_for_cleanup())
    }

    pub(crate) fn add_resource<R: 'static>(&mut self, mode: Mode) {
        self.resources.push((ResourceType::of::<R>(), mode));
    }

    pub(crate) fn add_local<T: Send + 'static>(&mut self) -> LocalIndex {
        let local = LocalType::of::<T>();
        self.locals.push(LocalSlot { ty: local, name: String::new(), value: UnsafeCell::new((local.unset)()) });
        LocalIndex::new(self.locals.len() - 1)
    }

    pub(crate) fn add_recorder<P: PlaybackPoint>(&mut self) -> RecorderIndex {
        let point = Some((TypeId::of::<P>(), type_name::<P>())).filter(|(id, _)| *id != TypeId::of::<EndOfGroup>());
        self.recorders.push(Recorder { point, buffer: UnsafeCell::default(), pieces: Pieces::default() });
        RecorderIndex::new(self.recorders.len() - 1)
    }

    pub(crate) fn declare(&self, access: &mut Access) {
        for query in &self.queries {
            let (description, has_targets) = (query.description(), !query.description().targets.is_empty());
            for term in description.uses().iter().chain(has_targets.then(|| description.target_uses()).iter().flatten())
            {
                if let Some(mode) = term.usage.mode() {
                    access.add(Data::Component(term.component), mode);
                }
            }
        }
        self.for_each_resource(&mut |resource, mode| access.add(Data::Resource(resource), mode));
        self.watches.iter().for_each(|slot| access.add(slot.watch.data(), Mode::Read));
        if self.exclusives.contains(&Exclusive::World) {
            access.add_whole_world();
        }
    }

    /// Adds what they touch in the world that the queries last saw.
    pub(crate) fn add_access(&self, access_set: &mut AccessSet) {
        self.queries.iter().for_each(|query| query.add_access(access_set));
        self.watches.iter().for_each(|slot| access_set.push(DataAccess::everywhere(slot.watch.data(), Mode::Read)));
        self.for_each_resource(&mut |resource, mode| {
            access_set.push(DataAccess::everywhere(Data::Resource(resource), mode))
        });
    }

    /// The queues of event writers count as resources.
    fn for_each_resource(&self, visit: &mut dyn FnMut(ResourceType, Mode)) {
        self.resources.iter().for_each(|&(resource, mode)| visit(resource, mode));
        self.events.written_queues().for_each(|queue| visit(queue.resource, Mode::Write));
    }
}
