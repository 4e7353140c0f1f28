//! The one place that lends out the storage and its values: to a structural change, to a direct call, or to a job.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::steps::StepCallback;
use super::{PendingCommands, Readers, Time, World, Written};
use crate::access::{Data, DataAccess, Mode, ResourceType};
use crate::component::words::{with_value, with_value_mut};
use crate::component::{Component, ComponentInfo, Resource, assert_mutable, assert_not_split};
use crate::entity::Entity;
use crate::error::Result;
use crate::jobs::{Executor, Job, RunOptions, Workers};
use crate::query::{Query, QueryData, QueryFilter, QueryState, ReadOnlyQueryData};
use crate::storage::{Grant, ReadView, Storage, Version};
use crate::trace::WaitCause;
use crate::util::defer::defer;
use crate::util::index::UniqueId;
use crate::util::inlined;

/// The part of a world that its jobs keep alive.
///
/// The alignment keeps the count of its `Arc` off the lines that running jobs read.
#[repr(align(64))]
pub(super) struct Shared {
    storage: UnsafeCell<Storage>,
    pub(super) pending: PendingCommands,
    pub(super) readers: Arc<Readers>,
    /// See `World::since`. It lies here so that a system can reset it in a world that it has swapped out.
    pub(super) since: AtomicU64,
}

// SAFETY: `Storage` is `Sync`, and `World::storage_mut` lends it mutably only while nobody else can reach it.
unsafe impl Sync for Shared where Storage: Sync {}

impl Shared {
    pub(super) fn new() -> Self {
        let (storage, since) = (UnsafeCell::new(Storage::new()), AtomicU64::new(Version::NEVER.0));
        Self { storage, pending: PendingCommands::default(), readers: Arc::default(), since }
    }

    #[inline(always)]
    fn job_world<'w>(&'w self, grant: Grant<'w>, time: &'w Time) -> JobWorld<'w> {
        JobWorld { grant, time, pending: &self.pending, readers: &self.readers }
    }

    #[inline(always)]
    pub(super) fn storage(&self) -> &Storage {
        // SAFETY: the caller borrows the world or is one of its jobs, and either rules out `storage_mut`.
        unsafe { &*self.storage.get() }
    }
}

impl World {
    /// Waits for every job, and lends the storage for a structural change.
    #[inline(always)]
    #[track_caller]
    pub(super) fn storage_mut(&mut self) -> &mut Storage {
        self.job_tracker.wait_for_all();
        // SAFETY: the world is borrowed mutably, and a `QueuedWorld` is used only by a job, of which none is left.
        let storage = unsafe { &mut *self.shared.storage.get() };
        storage.advance_rows_epoch();
        storage
    }

    /// Waits for every job, so that everything may be read.
    #[track_caller]
    pub(crate) fn read_view(&self, what: &str) -> Result<ReadView<'_>> {
        self.job_tracker.executor().may_wait(what)?;
        self.job_tracker.wait_for_all_shared(WaitCause::DirectAccess);
        // SAFETY: no job is left, and nothing can write while the world is borrowed.
        Ok(unsafe { ReadView::new(self.storage()) })
    }

    /// Reads a component, on or off, once the jobs that write it in the entity's table have finished.
    #[inline]
    #[track_caller]
    pub fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        assert_not_split::<T>();
        self.assert_direct_read::<T>();
        self.note_read(Data::Component(ComponentInfo::of::<T>()));
        let cell = self.wait_for_cell(entity, ComponentInfo::of::<T>(), Mode::Read)?;
        // SAFETY: the row holds a `T`, its writers have finished, and nothing can write while the world is borrowed.
        Some(unsafe { &*cell.value() })
    }

    /// Writes a component, on or off, once the jobs that use it in the entity's table have finished.
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> Option<&mut T> {
        assert_mutable::<T>();
        assert_not_split::<T>();
        self.assert_direct_read::<T>();
        self.note_read(Data::Component(ComponentInfo::of::<T>()));
        self.note_direct_write(Written::Component(ComponentInfo::of::<T>()));
        let cell = self.wait_for_cell(entity, ComponentInfo::of::<T>(), Mode::Write)?;
        cell.stamp(self.version);
        // SAFETY: the row holds a `T`, its users have finished, and the world is borrowed mutably.
        Some(unsafe { &mut *cell.value() })
    }

    /// Like [`get`](Self::get), but gives a copy, and so also works for a split component.
    #[inline]
    #[track_caller]
    pub fn read<T: Component + Copy>(&self, entity: Entity) -> Option<T> {
        self.assert_direct_read::<T>();
        self.note_read(Data::Component(ComponentInfo::of::<T>()));
        let (start, row) = self.wait_for_cell(entity, ComponentInfo::of::<T>(), Mode::Read)?.place();
        // SAFETY: as for `get`.
        Some(unsafe { with_value(start, row, |value: &T| *value) })
    }

    /// Overwrites a component in place, as through [`get_mut`](Self::get_mut), but also a split one. No hook runs, and
    /// its enabled bit stays.
    ///
    /// # Errors
    /// If the entity is dead, or lacks the component.
    #[inline]
    #[track_caller]
    pub fn write<T: Component + Copy>(&mut self, entity: Entity, value: T) -> Result {
        self.assert_direct_read::<T>();
        self.edit(entity, |old| *old = value).ok_or_else(|| self.lacks(entity, "write", ComponentInfo::of::<T>()))
    }

    /// Like `get_mut`, for any kind of storage.
    #[inline]
    #[track_caller]
    pub(crate) fn edit<T: Component>(&mut self, entity: Entity, edit: impl FnOnce(&mut T)) -> Option<()> {
        assert_mutable::<T>();
        self.note_direct_write(Written::Component(ComponentInfo::of::<T>()));
        let cell = self.wait_for_cell(entity, ComponentInfo::of::<T>(), Mode::Write)?;
        cell.stamp(self.version);
        let (start, row) = cell.place();
        // SAFETY: as for `get_mut`.
        unsafe { with_value_mut(start, row, edit) };
        Some(())
    }

    /// Reads a resource, once the jobs that write it have finished.
    #[inline]
    #[track_caller]
    pub fn resource<R: Resource>(&self) -> Option<&R> {
        self.note_read(Data::Resource(ResourceType::of::<R>()));
        // SAFETY: its writers have finished, and nothing can write while the world is borrowed.
        self.wait_for_resource(Mode::Read).map(|resource| unsafe { resource.as_ref() })
    }

    /// Writes a resource, once the jobs that use it have finished.
    #[inline]
    #[track_caller]
    pub fn resource_mut<R: Resource>(&mut self) -> Option<&mut R> {
        self.note_read(Data::Resource(ResourceType::of::<R>()));
        self.note_direct_write(Written::Resource(ResourceType::of::<R>()));
        // SAFETY: its users have finished, and the world is borrowed mutably.
        self.wait_for_resource(Mode::Write).map(|mut resource| unsafe { resource.as_mut() })
    }

    /// Like `resource_mut`, with what a queue of events needs of the world to take new ones.
    #[inline]
    pub(crate) fn resource_for_sending<R: Resource>(&mut self) -> Option<(&mut R, &Time, &Readers)> {
        // SAFETY: its users have finished, and the world is borrowed mutably.
        Some((unsafe { self.wait_for_resource(Mode::Write)?.as_mut() }, &self.time, self.readers()))
    }

    #[inline]
    #[track_caller]
    fn wait_for_resource<R: Resource>(&self, mode: Mode) -> Option<NonNull<R>> {
        let access_set = [DataAccess::everywhere(Data::Resource(ResourceType::of::<R>()), mode)];
        self.wait_for_grant(&access_set).resource_pointer(mode)
    }

    /// A query that reads. It first waits for the jobs that write what it reads.
    #[inline]
    #[track_caller]
    pub fn query<D: ReadOnlyQueryData + 'static>(&self) -> Query<'_, D> {
        self.query_filtered()
    }

    /// Like [`query`](Self::query), with a filter.
    #[inline]
    #[track_caller]
    pub fn query_filtered<D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static>(&self) -> Query<'_, D, F> {
        let state = self.queries.current::<D, F>(self.storage().tables());
        // SAFETY: the state is `D`'s and current, and a shared world is enough for reading.
        unsafe { self.open_query(state) }
    }

    /// A query that may write. It first waits for the jobs that it conflicts with.
    ///
    /// # Panics
    /// If `D` asks twice for a component that it writes.
    #[inline]
    #[track_caller]
    pub fn query_mut<D: QueryData + 'static>(&mut self) -> Query<'_, D> {
        self.query_filtered_mut()
    }

    /// Like [`query_mut`](Self::query_mut), with a filter.
    #[inline]
    #[track_caller]
    pub fn query_filtered_mut<D: QueryData + 'static, F: QueryFilter + 'static>(&mut self) -> Query<'_, D, F> {
        let state = self.queries.current_mut::<D, F>(self.shared.storage().tables());
        // SAFETY: the state is `D`'s and current, and the query borrows the world mutably. The log is no part of the cache.
        unsafe {
            if self.direct_writes.is_some() {
                self.note_query_writes((*state).description.clone(), Location::caller());
            }
            self.open_query(state)
        }
    }

    /// # Safety
    /// `state` is the cache's current one for `D`. If `D` writes, the caller has the world borrowed mutably.
    #[inline(always)]
    #[track_caller]
    unsafe fn open_query<D: QueryData, F: QueryFilter>(&self, state: *const QueryState) -> Query<'_, D, F> {
        // SAFETY: the cache keeps a current state as it is while the world is borrowed.
        let state = unsafe { &*state };
        if let Some(component) = state.view_data {
            self.assert_not_in_frame(component);
        }
        self.note_query_reads(&state.description);
        if !self.job_tracker.is_clear() {
            self.job_tracker.wait_for_query(state);
        }
        // SAFETY: the jobs that conflict have finished, and no new one starts while the world is borrowed.
        unsafe { Query::new(state, self.grant(None)) }
    }

    /// Waits for the jobs that conflict with `access_set`. Writing through the grant takes a world that is borrowed
    /// mutably.
    #[inline]
    #[track_caller]
    pub(crate) fn wait_for_grant<'a>(&'a self, access_set: &'a [DataAccess]) -> Grant<'a> {
        self.job_tracker.wait_for(access_set);
        // SAFETY: those jobs have finished, and no new one starts while the world is borrowed.
        unsafe { self.grant(Some(access_set)) }
    }

    /// Runs work on this thread as a job. The caller has found that no unfinished job conflicts with `access_set`, or
    /// with `None` that no job uses any data.
    #[inline(always)]
    pub(super) fn run_in_place<T>(
        &mut self,
        access_set: Option<&[DataAccess]>,
        work: impl FnOnce(JobWorld<'_>) -> Result<T>,
    ) -> Result<T> {
        let tracker = &self.job_tracker;
        debug_assert!(access_set.map_or(tracker.is_clear() || tracker.is_idle(), |access_set| {
            tracker.blockers(access_set, &[]).iter().all(Job::is_finished)
        }));
        // SAFETY: as just checked, and the world is borrowed mutably.
        let grant = unsafe { self.grant(access_set) };
        tracker.executor().run_in_place(inlined!(|| work(self.shared.job_world(grant, &self.time))))
    }

    /// # Safety
    /// As for `Grant::new`.
    #[inline(always)]
    unsafe fn grant<'a>(&'a self, held: Option<&'a [DataAccess]>) -> Grant<'a> {
        // SAFETY: as the caller promises.
        unsafe { Grant::new(self.storage(), self.workers(), (self.version, self.since()), held) }
    }

    /// The time and options that a batch of `jobs` sees. Single jobs share one copy, to save an allocation. A larger
    /// batch gets its own, so that the frame's thread and the workers do not count references in one cache line.
    pub(super) fn world_ref(&mut self, jobs: usize) -> Arc<WorldRef> {
        let fits = |latest: &&Arc<WorldRef>| jobs == 1 && (latest.options, latest.time) == (self.options, self.time);
        if let Some(latest) = self.latest_world_ref.as_ref().filter(fits) {
            return latest.clone();
        }
        let (shared, executor) = (self.shared.clone(), self.job_tracker.executor().clone());
        let new = Arc::new(WorldRef { shared, executor, options: self.options, time: self.time });
        self.latest_world_ref.insert(new).clone()
    }
}

thread_local! {
    /// The callback of the innermost stepped frame on this thread's stack, with its world. A world that is swapped out in
    /// the middle of that frame thus takes no pointer along.
    static STEP_CALLBACK: Cell<Option<(UniqueId, NonNull<StepCallback<'static>>)>> = const { Cell::new(None) };
}

/// Lets `with_step_callback` reach the callback while `run` runs.
pub(super) fn lend_step_callback<T>(world: UniqueId, look: &mut StepCallback<'_>, run: impl FnOnce() -> T) -> T {
    // SAFETY: only the lifetime changes, and the result is no reference.
    let erased = unsafe {
        std::mem::transmute::<NonNull<StepCallback<'_>>, NonNull<StepCallback<'static>>>(NonNull::from(look))
    };
    let outer = STEP_CALLBACK.replace(Some((world, erased)));
    let _restore = defer(|| STEP_CALLBACK.set(outer));
    run()
}

/// Lends the callback of the stepped frame that this thread is running on that world, if there is one.
pub(super) fn with_step_callback(world: UniqueId, call: impl FnOnce(&mut StepCallback<'_>)) {
    let taken = STEP_CALLBACK.take();
    let _restore = defer(|| STEP_CALLBACK.set(taken));
    if let Some((_, mut look)) = taken.filter(|(id, _)| *id == world) {
        // SAFETY: `lend_step_callback` is further up this thread's stack, and nobody else has the pointer until it is put back.
        call(unsafe { look.as_mut() });
    }
}

/// What queued jobs keep alive, and know of their world.
pub(super) struct WorldRef {
    shared: Arc<Shared>,
    pub(super) executor: Arc<Executor>,
    options: RunOptions,
    time: Time,
}

/// What a queued job has instead of the world.
pub(super) struct QueuedWorld {
    pub(super) world_ref: Arc<WorldRef>,
    now: Version,
    /// Kept only for the checks of a debug build.
    held: Option<Vec<DataAccess>>,
}

impl QueuedWorld {
    /// The caller gives it to a job that the tracker knows by this access set.
    pub(super) fn new(world_ref: Arc<WorldRef>, now: Version, access_set: &[DataAccess]) -> Self {
        Self { world_ref, now, held: cfg!(debug_assertions).then(|| access_set.to_vec()) }
    }

    pub(super) fn open(&self) -> JobWorld<'_> {
        let WorldRef { shared, executor, options, time } = &*self.world_ref;
        let (workers, held) = (Workers { executor, options }, self.held.as_deref());
        // SAFETY: the job runs after those that conflict with it, and before any later one or a structural change.
        shared.job_world(unsafe { Grant::new(shared.storage(), workers, (self.now, Version::NEVER), held) }, time)
    }
}

/// The world as a running job sees it, be that queued or in place.
#[derive(Clone, Copy)]
pub(crate) struct JobWorld<'w> {
    pub(crate) grant: Grant<'w>,
    pub(crate) time: &'w Time,
    pub(crate) pending: &'w PendingCommands,
    pub(crate) readers: &'w Readers,
}
