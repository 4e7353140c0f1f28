//! What a runner does for its watches, before and after each run.

use std::any::TypeId;

use super::{Runner, SystemKind};
use crate::storage::{Grant, Version};
use crate::system::{Params, SharedTracker, WatchSlot};

impl Runner {
    pub(crate) fn has_watches(&self) -> bool {
        !self.params.watches.is_empty()
    }

    /// Tells its watches, and those of its conditions, whether the system may write their data.
    pub(super) fn note_written_watches(&mut self) {
        let is_job = self.kind == SystemKind::Job;
        for index in 0..self.params.watches.len() {
            self.params.watches[index].is_written = self.params.writes(self.params.watches[index].watch.data());
        }
        for slot in self.conditions.iter_mut().flat_map(|condition| &mut condition.params.watches) {
            slot.is_written = !is_job || self.params.writes(slot.watch.data());
        }
    }

    pub(super) fn prepare_watches(&mut self, grant: Grant<'_>) {
        let Params { watches, queries, .. } = &mut self.params;
        for WatchSlot { watch, is_written } in watches {
            watch.prepare(grant, Version(grant.now.0 - u64::from(*is_written)), queries);
        }
    }

    /// Follows a run that has done its work. `has_run` is false for the condition of a body that is still to come.
    pub(super) fn commit_watches(&mut self, grant: Grant<'_>, has_run: bool) {
        self.params.watches.iter_mut().for_each(|slot| slot.watch.commit(grant, has_run && slot.is_written));
    }

    /// Visits its own watches, and then those of its conditions.
    pub(super) fn for_each_watch(&mut self, visit: &mut dyn FnMut(&mut WatchSlot)) {
        let of_conditions = self.conditions.iter_mut().flat_map(|condition| &mut condition.params.watches);
        self.params.watches.iter_mut().chain(of_conditions).for_each(visit);
    }

    pub(crate) fn share_trackers(&mut self, trackers: &mut Vec<(TypeId, SharedTracker)>, may_add: bool) {
        self.for_each_watch(&mut |slot| slot.watch.share(trackers, may_add));
    }
}
