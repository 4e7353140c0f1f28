//! What snapshots, checksums and saves need of a world.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{Recorded, Seed, Time, World};
use crate::error::Result;
use crate::index::UniqueId;
use crate::storage::{Fill, Settled, Version};

/// Clones the `Option<T>` behind a `Local<T>`.
pub type CloneLocal = fn(&(dyn Any + Send)) -> Box<dyn Any + Send>;

/// What the user has said about types, for snapshots, checksums and saves.
#[derive(Default)]
pub(crate) struct CopyRules {
    pub(crate) left_out_components: HashMap<TypeId, Fill>,
    pub(crate) left_out_resources: HashSet<TypeId>,
    /// `None` leaves the `Local`s of that type out.
    pub(crate) locals: HashMap<TypeId, Option<CloneLocal>>,
}

/// The state that a world keeps outside its storage and its outbox.
#[derive(Clone)]
pub(crate) struct Counters {
    pub(crate) time: Time,
    pub(crate) seed: Seed,
    pub(crate) version: Version,
    pub(crate) skipped_commands: Vec<(Arc<str>, u64)>,
}

impl World {
    /// Waits for every job, so that everything may be read.
    #[track_caller]
    pub(crate) fn settled(&self, what: &str) -> Result<Settled<'_>> {
        self.flight.executor().may_wait(what)?;
        self.flight.wait_for_all_shared();
        // SAFETY: no job is left, and nothing can write while the world is borrowed.
        Ok(unsafe { Settled::new(self.storage()) })
    }

    pub(crate) fn counters(&self) -> Counters {
        Counters {
            time: self.time,
            seed: self.seed,
            version: self.version,
            skipped_commands: self.skipped_commands.clone(),
        }
    }

    /// Versions from before this call mean nothing after it, so a new timeline begins.
    pub(crate) fn jump_to(&mut self, counters: Counters, pending: Vec<Recorded>) {
        self.flight.wait_for_all();
        Counters { time: self.time, seed: self.seed, version: self.version, skipped_commands: self.skipped_commands } =
            counters;
        (self.timeline, self.since) = (UniqueId::new(), Version::NEVER);
        drop(self.outbox().replace_pending(pending));
    }
}
