//! The part of a world that its jobs keep alive, and the one place that lends the storage out.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::Arc;

use super::{PendingCommands, Readers, Time, World};
use crate::jobs::{Executor, RunOptions, Workers};
use crate::query::Scope;
use crate::storage::{Storage, Version};

/// The alignment keeps the count of its `Arc` off the lines that running jobs read.
#[repr(align(64))]
pub(super) struct Shared {
    storage: UnsafeCell<Storage>,
    pub(super) pending: PendingCommands,
    pub(super) readers: Arc<Readers>,
}

// SAFETY: `Storage` is `Sync`, and `World::storage_mut` lends it mutably only while nobody else can reach it.
unsafe impl Sync for Shared where Storage: Sync {}

impl Shared {
    pub(super) fn new() -> Self {
        Self { storage: UnsafeCell::new(Storage::new()), pending: PendingCommands::default(), readers: Arc::default() }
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
        // SAFETY: the world is borrowed mutably, and a `JobWorld` is used only by a job, of which none is left.
        let storage = unsafe { &mut *self.shared.storage.get() };
        storage.advance_rows_epoch();
        storage
    }

    /// Those for a batch of `jobs`. Single jobs share theirs, to save an allocation. A larger batch gets its own, so
    /// that the frame's thread and the workers do not count references in one cache line.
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

/// What queued jobs keep alive, and know of their world.
pub(super) struct WorldRef {
    shared: Arc<Shared>,
    pub(super) executor: Arc<Executor>,
    options: RunOptions,
    time: Time,
}

/// What a queued job has instead of the world. It is only ever lent to a running job.
pub(crate) struct JobWorld {
    pub(super) world_ref: Arc<WorldRef>,
    pub(super) now: Version,
}

impl JobWorld {
    pub(crate) fn scope(&self) -> Scope<'_> {
        let WorldRef { shared, executor, options, .. } = &*self.world_ref;
        Scope {
            storage: shared.storage(),
            workers: Workers { executor, options },
            now: self.now,
            since: Version::NEVER,
        }
    }

    pub(crate) fn time(&self) -> &Time {
        &self.world_ref.time
    }

    pub(crate) fn readers(&self) -> &Readers {
        &self.world_ref.shared.readers
    }

    pub(crate) fn pending(&self) -> &PendingCommands {
        &self.world_ref.shared.pending
    }
}
