//! The part of a world that its jobs keep alive, and the one place that lends the storage out.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::Arc;

use super::{Outbox, Readers, Time, World};
use crate::jobs::{Executor, RunOptions, Workers};
use crate::query::Scope;
use crate::storage::{Storage, Version};

/// The alignment keeps the count of its `Arc` off the lines that running jobs read.
#[repr(align(64))]
pub(super) struct Shared {
    storage: UnsafeCell<Storage>,
    pub(super) outbox: Outbox,
    pub(super) readers: Arc<Readers>,
}

// SAFETY: `Storage` is `Sync`, and `World::storage_mut` lends it mutably only while nobody else can reach it.
unsafe impl Sync for Shared where Storage: Sync {}

impl Shared {
    pub(super) fn new() -> Self {
        Self { storage: UnsafeCell::new(Storage::new()), outbox: Outbox::default(), readers: Arc::default() }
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
    pub(crate) fn storage_mut(&mut self) -> &mut Storage {
        self.flight.wait_for_all();
        // SAFETY: the world is borrowed mutably, and a `Remote` is used only by a job, of which none is left.
        let storage = unsafe { &mut *self.shared.storage.get() };
        storage.revise();
        storage
    }

    /// Those for a batch of `jobs`. Single jobs share theirs, to save an allocation. A larger batch gets its own, so
    /// that the frame's thread and the workers do not count references in one cache line.
    pub(super) fn surroundings(&mut self, jobs: usize) -> Arc<Surroundings> {
        let fits =
            |latest: &&Arc<Surroundings>| jobs == 1 && (latest.options, latest.time) == (self.options, self.time);
        if let Some(latest) = self.latest_surroundings.as_ref().filter(fits) {
            return latest.clone();
        }
        let (shared, executor) = (self.shared.clone(), self.flight.executor().clone());
        let new = Arc::new(Surroundings { shared, executor, options: self.options, time: self.time });
        self.latest_surroundings.insert(new).clone()
    }
}

/// What queued jobs keep alive, and know of their world.
pub(super) struct Surroundings {
    shared: Arc<Shared>,
    pub(super) executor: Arc<Executor>,
    options: RunOptions,
    time: Time,
}

/// What a queued job has instead of the world. It is only ever lent to a running job.
pub(crate) struct Remote {
    pub(super) surroundings: Arc<Surroundings>,
    pub(super) now: Version,
}

impl Remote {
    pub(crate) fn scope(&self) -> Scope<'_> {
        let Surroundings { shared, executor, options, .. } = &*self.surroundings;
        Scope {
            storage: shared.storage(),
            workers: Workers { executor, options },
            now: self.now,
            since: Version::NEVER,
        }
    }

    pub(crate) fn time(&self) -> &Time {
        &self.surroundings.time
    }

    pub(crate) fn readers(&self) -> &Readers {
        &self.surroundings.shared.readers
    }

    pub(crate) fn outbox(&self) -> &Outbox {
        &self.surroundings.shared.outbox
    }
}
