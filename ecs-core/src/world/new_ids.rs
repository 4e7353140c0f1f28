//! Replaces the placeholders that systems have kept, once their entities exist.

use std::any::TypeId;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::World;
use crate::entity::NewIds;
use crate::storage::Version;
use crate::util::lock::lock;

/// The new ids that the `Local`s of one system have yet to get. The world cannot reach those, so the system fetches.
#[derive(Default)]
pub(crate) struct IdInbox {
    /// A system that has not run since a recording has none of its placeholders, so its inbox does not grow.
    latest_run: AtomicU64,
    waiting: Mutex<Vec<Arc<NewIds>>>,
}

impl IdInbox {
    pub(crate) fn note_run(&self, now: Version) {
        self.latest_run.store(now.0, Relaxed);
    }

    pub(crate) fn take(&self) -> Vec<Arc<NewIds>> {
        std::mem::take(&mut lock(&self.waiting))
    }
}

#[derive(Default)]
pub(super) struct IdInboxes(Mutex<Vec<Weak<IdInbox>>>);

impl World {
    /// An inbox that gets this world's new ids until it is dropped.
    pub(crate) fn new_id_inbox(&self) -> Arc<IdInbox> {
        let inbox = Arc::new(IdInbox::default());
        super::readers::push_pruning(&mut lock(&self.id_inboxes.0), &inbox);
        inbox
    }

    /// Translates all that was written since the update that recorded the placeholders. That covers what other systems
    /// have copied from there. `only` is as for `translate_written`.
    pub(super) fn spread_new_ids(&mut self, ids: &[Arc<NewIds>], recorded: Version, only: Option<&[TypeId]>) {
        for inbox in lock(&self.id_inboxes.0).iter().filter_map(Weak::upgrade) {
            if inbox.latest_run.load(Relaxed) >= recorded.0 {
                NewIds::extend(&mut lock(&inbox.waiting), ids);
            }
        }
        if self.readers().feeds.has_any() {
            self.readers().feeds.translate(ids, self.playing_commands_of.unwrap_or(0));
        }
        let now = self.version;
        self.storage_mut().translate_written(ids, [recorded, now], only);
    }
}
