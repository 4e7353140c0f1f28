//! The world: it owns the storage and the jobs in flight. Direct access waits for the jobs that it conflicts with.

mod batch;
mod borrow;
pub(crate) mod change;
mod command_log;
mod copy_state;
mod deaths;
mod delayed;
mod derived;
mod direct_writes;
mod entities;
mod follow_ups;
mod holder;
mod hook_run;
mod hooks;
mod info;
mod job_tracker;
mod new_ids;
mod observers;
mod outside;
mod pending;
mod precedence;
mod predictions;
mod queries;
mod readers;
mod relink;
mod required;
mod resources;
mod seed;
mod steps;
mod submit;
mod time;
mod timer;
mod trace;
mod view;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use rayon::ThreadPool;

use crate::error::Result;
use crate::jobs::{Executor, Pool, PoolOwner, RunOptions, Sharing, Workers};
use crate::storage::{Storage, Version, timeline};
use crate::trace::WaitCause;
use crate::util::impls::impl_debug;
use crate::util::index::UniqueId;

pub(crate) use borrow::JobWorld;
use borrow::{Shared, WorldRef};
pub use command_log::{CommandKind, CommandRecord};
pub use copy_state::Revision;
pub(crate) use copy_state::{CloneLocal, CopyRules, Counters};
use deaths::Deaths;
pub use derived::DerivedHooks;
pub(crate) use derived::{Followed, LinkKind, Linked, Repair, ToOneIndex};
pub use direct_writes::DirectWrite;
use direct_writes::DirectWrites;
pub(crate) use direct_writes::Written;
pub(crate) use holder::WeakWorld;
use hook_run::HookState;
pub use hooks::{Hook, Hooks};
pub use info::{EntityInfo, TableInfo};
pub(crate) use job_tracker::JobTracker;
pub(crate) use new_ids::IdInbox;
use new_ids::IdInboxes;
pub(crate) use observers::ObserverEdits;
use observers::Observers;
pub use observers::{Observer, ObserverId};
use outside::OutsideData;
pub(crate) use outside::Outsider;
pub(crate) use pending::{
    CommandView, CopyValue, FailureFlag, PendingBuffer, PendingCommands, PlayReport, PlaybackKey, RecordedBuffer,
};
pub(crate) use precedence::MemberWriters;
pub use precedence::Precedence;
use predictions::Confirmation;
pub use predictions::Outlet;
pub(crate) use predictions::{AnyEvent, FrameEvent, Verdict};
use queries::QueryCache;
pub(crate) use readers::{
    Branches, EventNumber, MOST_WAITING, Position, QueueType, ReaderKind, Readers, ReadersBefore, collecting_cursors,
};
pub(crate) use seed::Seed;
pub(crate) use steps::StepCallback;
use steps::Stepping;
pub use steps::{Detail, Update, UpdateKind};
pub(crate) use submit::{JobBatch, JobDesc, Work};
pub use time::Time;
#[cfg(feature = "serde")]
pub(crate) use time::TimeParts;
pub(crate) use time::{Moment, Phase, StepsTaken};
pub use timer::Timer;
use view::ViewState;
pub(crate) use view::view_data_in_game;

/// Entities, their components, resources, and the threads that work on them.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Health(u32);
/// #[derive(Component)] struct Poisoned;
///
/// let mut world = World::new();
/// let knight = world.spawn(Health(10));
/// world.insert(knight, Poisoned)?;
///
/// for health in world.query_filtered_mut::<&mut Health, With<Poisoned>>() {
///     health.0 -= 3;
/// }
/// assert_eq!(world.get::<Health>(knight).unwrap().0, 7);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct World {
    shared: Arc<Shared>,
    latest_world_ref: Option<Arc<WorldRef>>,
    pub(crate) job_tracker: JobTracker,
    options: RunOptions,
    time: Time,
    pub(crate) seed: Seed,
    /// What a write is stamped with. It is newer than anything that a system has seen.
    pub(crate) version: Version,
    /// The id of the storage's timeline.
    pub(crate) timeline: UniqueId,
    /// Whether the user has marked a version in it.
    has_marks: bool,
    pub(crate) copy_rules: CopyRules,
    queries: QueryCache,
    pub(crate) hooks: HookState,
    observers: Observers,
    pub(crate) observer_edits: ObserverEdits,
    /// The links that the commands being played did not make, because their targets had just died.
    pub(crate) dropped_links: u64,
    /// The frame that recorded the commands which are being played.
    pub(crate) playing_commands_of: Option<u64>,
    /// How many command buffers have been played and hooks of systems have run.
    unplanned_runs: u64,
    deaths: Deaths,
    id_inboxes: IdInboxes,
    /// Set during a stepped frame.
    stepping: Option<Box<Stepping>>,
    /// Set while they are logged.
    direct_writes: Option<DirectWrites>,
    pub(crate) outside: OutsideData,
    view: ViewState,
    confirmation: Confirmation,
    /// The types of state that a schedule changes, of those that the world has met.
    pub(crate) owned_states: hashbrown::HashSet<&'static str>,
    /// Those of each schedule that has looked for a clash here.
    member_writers: Mutex<Vec<Weak<MemberWriters>>>,
    /// Where the readers of the systems in `run_system` are, by the system's name.
    pub(crate) lone_readers: BTreeMap<Arc<str>, Vec<Arc<Position>>>,
    /// The systems that had run in the loaded game, and were in no schedule that the load was given.
    pub(crate) ran_before_load: Arc<[String]>,
    skipped_commands: Vec<(Arc<str>, u64)>,
    /// Each system's place among those. It is filled again when it is found empty.
    skipped_places: hashbrown::HashMap<Arc<str>, usize>,
    /// Dropped last, for a task on the world's threads may be waiting for the drop of a resource.
    pool: PoolOwner,
}

impl World {
    /// An empty world that runs its jobs on rayon's global pool.
    pub fn new() -> Self {
        Self::on(if cfg!(target_arch = "wasm32") { Pool::None } else { Pool::Global }, PoolOwner::default())
    }

    /// An empty world with `threads` threads of its own, of which the caller is one.
    ///
    /// Each has 8 MiB of stack, and they end with the world. With 1 or 0, or where threads cannot be started, the caller
    /// works alone. The results are the same.
    pub fn with_threads(threads: usize) -> Self {
        let (owner, pool) = PoolOwner::start(threads);
        Self::on(pool, owner)
    }

    /// An empty world that runs its jobs on `pool`, and on the thread that waits for them.
    pub fn with_pool(pool: Arc<ThreadPool>) -> Self {
        let (threads, cores) =
            (pool.current_num_threads(), std::thread::available_parallelism().map_or(1, usize::from));
        // The caller takes a pool thread's place in a loop, unless there is a core for both.
        Self::on(Pool::shared(&pool, threads + usize::from(threads < cores)), PoolOwner::of(pool))
    }

    fn on(pool: Pool, owner: PoolOwner) -> Self {
        let shared = Arc::new(Shared::new());
        Self {
            timeline: shared.storage().timeline.id,
            has_marks: false,
            shared,
            latest_world_ref: None,
            job_tracker: JobTracker::new(Executor::new(pool)),
            options: RunOptions::default(),
            time: Time::default(),
            seed: Seed::default(),
            version: Version::FIRST,
            copy_rules: CopyRules::default(),
            queries: QueryCache::default(),
            hooks: HookState::default(),
            observers: Observers::default(),
            observer_edits: ObserverEdits::default(),
            dropped_links: 0,
            playing_commands_of: None,
            unplanned_runs: 0,
            deaths: Deaths::new(),
            id_inboxes: IdInboxes::default(),
            stepping: None,
            direct_writes: None,
            outside: OutsideData::default(),
            view: ViewState::default(),
            confirmation: Confirmation::default(),
            owned_states: hashbrown::HashSet::new(),
            member_writers: Mutex::default(),
            lone_readers: BTreeMap::new(),
            ran_before_load: Arc::default(),
            skipped_commands: Vec::new(),
            skipped_places: hashbrown::HashMap::new(),
            pool: owner,
        }
    }

    /// The time of the current or latest frame.
    #[inline]
    pub fn time(&self) -> Time {
        self.time
    }

    /// The clock, to set how long frames and fixed steps are.
    #[inline]
    pub fn time_mut(&mut self) -> &mut Time {
        &mut self.time
    }

    /// How the world runs its work.
    #[inline]
    pub fn options(&self) -> RunOptions {
        // The sharing depends on timing, which no system may see.
        RunOptions { sharing: Sharing::Eager, ..self.options }
    }

    /// Changes how the world runs its work, from the next job on.
    pub fn options_mut(&mut self) -> &mut RunOptions {
        &mut self.options
    }

    /// A moment that [`Query::changed_since`](crate::Query::changed_since) can look for later changes from.
    #[inline]
    pub fn mark_version(&mut self) -> timeline::Version {
        let marked = self.storage().timeline.mark(self.version);
        self.has_marks = true;
        self.advance_version();
        marked
    }

    #[inline(always)]
    pub(crate) fn advance_version(&mut self) {
        self.version.0 += 1;
    }

    /// Waits for every job in flight, and helps to run them.
    ///
    /// # Errors
    /// The failures that no call has returned yet: the earliest, with the [`others`](crate::Error::others).
    #[track_caller]
    pub fn complete_all(&mut self) -> Result {
        self.job_tracker.executor().may_wait("`World::complete_all`")?;
        self.job_tracker.wait_for_all_because(WaitCause::Completion);
        self.job_tracker.take_failures()
    }

    /// How many commands of each system did nothing, because their entity or the target of their link was dead by the time they were played.
    pub fn skipped_commands(&self) -> impl Iterator<Item = (&str, u64)> {
        self.skipped_commands.iter().map(|(system, count)| (&**system, *count))
    }

    #[inline]
    pub(crate) fn id(&self) -> UniqueId {
        self.job_tracker.executor().id()
    }

    #[inline(always)]
    pub(crate) fn workers(&self) -> Workers<'_> {
        Workers { executor: self.job_tracker.executor(), options: &self.options }
    }

    /// The structure. To touch a value, wait for the jobs that conflict with that first.
    #[inline(always)]
    pub(crate) fn storage(&self) -> &Storage {
        self.shared.storage()
    }

    #[inline(always)]
    pub(crate) fn pending(&self) -> &PendingCommands {
        &self.shared.pending
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl_debug!([] World, |this| entities = this.len(), tables = this.tables().len(), frame = this.time.frame());

impl Drop for World {
    fn drop(&mut self) {
        // Inside one of its own jobs the world cannot wait. The jobs then keep the storage alive.
        if self.job_tracker.executor().may_wait("").is_err() {
            return self.pool.detach();
        }
        self.job_tracker.wait_for_all();
        self.job_tracker.executor().close();
        // No caller is left to return a failure to.
        if let Err(error) = self.job_tracker.take_failures() {
            eprintln!("ecs-core: a world was dropped with a failure that no call had returned: {error}");
        }
    }
}

/// A value that stays the same while the world changes only as the access of the systems in a plan foretells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct UnplannedChanges(crate::storage::RowsEpoch, u64);

impl World {
    pub(crate) fn unplanned_changes(&self) -> UnplannedChanges {
        UnplannedChanges(self.storage().rows_epoch(), self.unplanned_runs)
    }

    pub(crate) fn note_unplanned_change(&mut self) {
        self.unplanned_runs += 1;
    }
}
