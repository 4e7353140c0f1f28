//! What a system's parameters have declared, and the state behind them.
//!
//! It is not generic, so checking, scheduling and bookkeeping are compiled once, not once for each system.

mod context;
mod events;
mod fetch;
mod host;
mod local;
mod query_set;
mod resource;
mod rng;
mod row;
mod single;

use std::any::{Any, TypeId, type_name};
use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::Arc;

use crate::access::{Access, AccessSet, Data, DataAccess, Mode, ResourceType};
use crate::commands::{CommandBuffer, EndOfGroup, PlaybackPoint, TakenFlag};
use crate::component::{ComponentInfo, PrecedenceRules};
use crate::error::{Error, ErrorKind, Result};
use crate::jobs::Pieces;
use crate::query::{Description, QueryInfo, QueryState, find_conflict};
use crate::util::index::index_type;
use crate::world::PlaybackKey;

pub use context::{Abort, Context};
use events::EventPorts;
pub(crate) use events::{Outgoing, ReaderIndex, ReaderState, Sender};
pub use fetch::{ProbeLocalCount, ReadOnlySystemParam, SystemFn, SystemParam};
pub(crate) use fetch::{bind, derived_param, system_param};
pub use host::{Host, HostData};
pub(crate) use host::{LentValue, lend, lent_values};
pub use local::{Local, LocalFacts, ProbeLocal};
pub(crate) use local::{LocalType, clone_local};
pub use query_set::QuerySet;
pub use resource::{Res, ResMut};
pub(crate) use rng::RandomKey;
pub(crate) use row::repeated_param;
pub use row::{ParamList, RowParam};
pub use single::Single;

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
    pub(crate) recorders: Vec<Recorder>,
    /// Each is an `Option<T>`, which is filled on the first run.
    pub(crate) locals: Vec<UnsafeCell<Box<dyn Any + Send>>>,
    pub(crate) events: EventPorts,
    pub(crate) local_types: Vec<LocalType>,
    /// The parameter of each, as in `timers.wave`. It is empty where no macro has seen one.
    pub(crate) local_names: Vec<String>,
    pub(crate) exclusives: Vec<Exclusive>,
    /// The flag of the first recorder in the current run. The others follow.
    pub(crate) first_flag: TakenFlag,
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
        // Most systems have one, and a state is large.
        self.queries.reserve_exact(1);
        self.queries.push(QueryState::new(description, random_access));
        QueryIndex::new(self.queries.len() - 1)
    }

    /// The queries as the user sees them.
    pub(crate) fn descriptions(&self) -> impl Iterator<Item = &Arc<Description>> {
        let is_own = |index: &usize| self.summaries.iter().all(|(parts, _)| !parts.contains(index));
        let own = (0..self.queries.len()).filter(is_own).map(|index| &self.queries[index].description);
        own.chain(self.summaries.iter().map(|(_, summary)| &summary.0))
    }

    /// Whether a query asks for `Despawned` or a cleanup component.
    pub(crate) fn cleans_up(&self) -> bool {
        self.queries.iter().any(|query| query.description().finds_remains())
    }

    pub(crate) fn add_resource<R: 'static>(&mut self, mode: Mode) {
        self.resources.push((ResourceType::of::<R>(), mode));
    }

    pub(crate) fn add_local<T: Send + 'static>(&mut self) -> LocalIndex {
        let local = LocalType::of::<T>();
        self.locals.push(UnsafeCell::new((local.unset)()));
        self.local_types.push(local);
        self.local_names.push(String::new());
        LocalIndex::new(self.locals.len() - 1)
    }

    pub(crate) fn add_recorder<P: PlaybackPoint>(&mut self) -> RecorderIndex {
        let point = Some((TypeId::of::<P>(), type_name::<P>())).filter(|(id, _)| *id != TypeId::of::<EndOfGroup>());
        self.recorders.push(Recorder { point, buffer: UnsafeCell::default(), pieces: Pieces::default() });
        RecorderIndex::new(self.recorders.len() - 1)
    }

    pub(crate) fn pin_to_main_thread(&mut self) {
        self.main_thread = true;
    }

    pub(crate) fn declare(&self, access: &mut Access) {
        for query in &self.queries {
            for term in &query.description().uses() {
                if let Some(mode) = term.usage.mode() {
                    access.add(Data::Component(term.component), mode);
                }
            }
        }
        self.for_each_resource(&mut |resource, mode| access.add(Data::Resource(resource), mode));
        if self.exclusives.contains(&Exclusive::World) {
            access.add_whole_world();
        }
    }

    /// Adds what they touch in the world that the queries last saw.
    pub(crate) fn add_access(&self, access_set: &mut AccessSet) {
        self.queries.iter().for_each(|query| query.add_access(access_set));
        self.for_each_resource(&mut |resource, mode| {
            access_set.push(DataAccess::everywhere(Data::Resource(resource), mode))
        });
    }

    /// The queues of event writers count as resources.
    fn for_each_resource(&self, visit: &mut dyn FnMut(ResourceType, Mode)) {
        self.resources.iter().for_each(|&(resource, mode)| visit(resource, mode));
        self.events.written_queues().for_each(|queue| visit(queue, Mode::Write));
    }

    /// Fails if two of them could alias. It goes by types and filters, so it fails on the first frame or never.
    pub(crate) fn check(&self, is_for_each: bool, rules: &PrecedenceRules) -> Result {
        let conflict = |message: String| Err(Error::new(ErrorKind::Conflict, message));
        let others = self.queries.len()
            + self.resources.len()
            + usize::from(self.events.has_writers())
            + self.recorders.len()
            + self.exclusives.len().saturating_sub(1);
        if let Some(exclusive) = self.exclusives.first().filter(|_| others > 0 || self.takes_threads) {
            return conflict(format!(
                "only `Local`, `Time` and `Rng` may stand beside `&mut {exclusive:?}`; get the rest through it"
            ));
        }
        if self.has_job_readers && self.exclusives != [Exclusive::SystemState] {
            let cure = "take an `EventReader`, or beside `&mut World` keep an `EventCursor` in a `Local`";
            return conflict(format!("`ReadEvents` is for the jobs of a system that takes `&mut SystemState`; {cure}"));
        }
        for (index, &(resource, mode)) in self.resources.iter().enumerate() {
            if self.resources[..index]
                .iter()
                .any(|&(other, other_mode)| other == resource && mode.conflicts_with(other_mode))
            {
                return conflict(format!(
                    "it takes the resource `{}` twice, and writes it; keep only one `ResMut`",
                    resource.name()
                ));
            }
        }
        for (index, query) in self.queries.iter().map(QueryState::description).enumerate() {
            query.check_aliasing()?;
            let own_set = self.query_sets.iter().find(|set| set.contains(&index));
            for earlier in self.queries[..own_set.map_or(index, |set| set.start)].iter().map(QueryState::description) {
                if let Some(component) = find_conflict(earlier, query, rules) {
                    return conflict(query_conflict(earlier, query, component, is_for_each));
                }
            }
        }
        Ok(())
    }
}

/// Says that two queries conflict, and how to keep them apart. In a `for_each` system only the own row can write, so
/// that is `first`.
#[cold]
fn query_conflict(first: &Description, second: &Description, component: &ComponentInfo, is_for_each: bool) -> String {
    let (subject, places, other_cure) = match is_for_each {
        true => (
            "its own row".to_owned(),
            ["`filter = ..` in its `#[system(..)]`", "the query's filter"],
            "drop `for_each` and take both as `Query`s in one `QuerySet`",
        ),
        false => (
            format!("`{}`", first.name),
            ["the first", "the second"],
            "take both as `Query`s in one `QuerySet`, or split the system in two",
        ),
    };
    let (second, cure) = (second.name, separation(first, second, places));
    format!(
        "{subject} and `{second}` can both reach `{component}` on one entity, and one of them writes it; {cure}, or {other_cure}"
    )
}

/// The filters that keep two queries apart. `places` says where the filter of each is written.
fn separation(first: &Description, second: &Description, places: [&str; 2]) -> String {
    // One that cannot be switched off gives the simpler cure.
    let mut best: Option<(&ComponentInfo, &str)> = None;
    for (ours, theirs, place) in [(second, first, places[0]), (first, second, places[1])] {
        for info in ours.required() {
            if !theirs.requires(info) && best.is_none_or(|(kept, _)| kept.is_enableable() && !info.is_enableable()) {
                best = Some((info, place));
            }
        }
    }
    match best {
        Some((info, place)) if info.is_enableable() => {
            format!("add `Absent<{info}>` to {place} (`Without` proves nothing about an enableable component)")
        }
        Some((info, place)) => format!("add `Without<{info}>` to {place}"),
        None => format!("add `Without<Tag>` to {} and `With<Tag>` to {}, for a tag of your own", places[0], places[1]),
    }
}
