//! What a system remembers about each world, for a schedule that runs on several in turn.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::error::{Error, ErrorKind};
use crate::storage::{RowsEpoch, Version};
use crate::system::{HookEvent, RandomKey, Runner};
use crate::util::index::UniqueId;
use crate::util::portable_name::portable_name;
use crate::world::{Position, ReaderKind, WeakWorld, World};

/// When a system is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RunMode {
    EveryFrame,
    /// Until the system has run in the world.
    Startup,
    /// From this change of its owner until it has run.
    Hook(HookEvent),
}

impl RunMode {
    /// The `has_updated` of a system that is new to a world.
    pub(crate) fn starts_as_done(self) -> bool {
        self == Self::Hook(HookEvent::Stop)
    }
}

/// What a runner has left behind in the worlds that it ran on before.
#[derive(Default)]
pub(super) struct Worlds {
    pub(super) current: WeakWorld,
    others: Option<Box<HashMap<UniqueId, Parked>>>,
    /// Whether it has come back to the current one, and has had no frame, restore or load there since.
    pub(super) has_returned: bool,
}

struct Parked {
    world: WeakWorld,
    has_updated: bool,
    runs: u64,
    positions: Vec<Arc<Position>>,
}

impl Runner {
    /// Readies the system for a world, which from now on keeps events for it. Waits for the jobs that send those.
    pub(crate) fn attach(&mut self, world: &World) {
        self.enter(world);
        if std::mem::take(&mut self.worlds.has_returned) && self.compares_with_last_run() {
            let message = "it reads changes, and has run on another world since its last frame in this one; build a schedule for each world";
            world.keep_failure(Error::new(ErrorKind::Order, message).in_system(&self.name));
        }
        self.params.random.start(world.time().frame());
        if self.is_spent() {
            self.take_positions();
        } else {
            self.start_readers(world, ReaderKind::Scheduled);
        }
    }

    pub(crate) fn is_in(&self, world: &World) -> bool {
        self.world == world.id()
    }

    /// Swaps what it knows about its last world for what it knows about this one.
    pub(crate) fn enter(&mut self, world: &World) {
        if self.is_in(world) {
            return;
        }
        let is_remembered = self.run_mode != RunMode::EveryFrame
            || self.has_readers()
            || self.compares_with_last_run()
            || self.params.random.parameters > 0;
        if self.world != UniqueId::NONE && is_remembered {
            let parked = Parked {
                world: self.worlds.current.clone(),
                has_updated: self.has_updated,
                runs: self.params.random.runs,
                positions: self.take_positions(),
            };
            let others = self.worlds.others.get_or_insert_default();
            if others.len() == others.capacity() {
                others.retain(|_, parked| parked.world.is_alive());
            }
            others.insert(self.world, parked);
            let known = others.remove(&world.id());
            self.worlds.has_returned = known.is_some();
            self.has_updated = known.as_ref().map_or(self.run_mode.starts_as_done(), |known| known.has_updated);
            self.params.random.runs = known.as_ref().map_or(RandomKey::NOT_STARTED, |known| known.runs);
            self.give_positions(known.map(|known| known.positions).unwrap_or_default());
        }
        // A startup system or an entry must not set up a loaded game a second time.
        if !self.worlds.has_returned && !world.ran_before_load.is_empty() {
            let own = portable_name(&self.name);
            self.has_updated |= world.ran_before_load.iter().any(|name| *name == own);
        }
        self.translate_locals();
        self.local_failure = None;
        if self.world != UniqueId::NONE {
            self.leave_trackers();
        }
        self.id_inbox = self.params.keeps_ids().then(|| world.new_id_inbox());
        self.worlds.current = world.downgrade();
        (self.world, self.timeline, self.since) = (world.id(), UniqueId::NONE, Version::NEVER);
        (self.rows_epoch, self.routine_at) = (RowsEpoch::NONE, RowsEpoch::NONE);
    }
}
