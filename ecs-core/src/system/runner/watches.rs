//! What a runner does for its watches, before and after each run.

use std::any::TypeId;

use super::{RunMode, Runner, SystemKind};
use crate::access::{DataAccess, Mode};
use crate::entity::Entity;
use crate::error::{Result, catch};
use crate::storage::{Grant, Storage, Version};
use crate::system::{Params, SharedTracker, WatchSlot};
use crate::world::{JobWorld, World};

impl Runner {
    pub(crate) fn has_watches(&self) -> bool {
        !self.params.watches.is_empty()
    }

    /// Whether it or one of its conditions reads changes.
    pub(crate) fn compares_with_last_run(&self) -> bool {
        self.params.watches.iter().any(|slot| slot.watch.kind().is_some())
            || self.conditions.iter().any(Self::compares_with_last_run)
    }

    /// See `Watch::renewed`.
    pub(crate) fn renew_in_watches(&mut self, entities: &[Entity], storage: &Storage) {
        self.for_each_watch(&mut |slot| {
            if let Some(renewed) = slot.watch.renewed() {
                renewed.extend_from_slice(entities);
                // A system may go without a run for any length of time.
                renewed.retain(|&entity| storage.locate(entity).is_some());
                renewed.sort_unstable();
                renewed.dedup();
            }
        });
    }

    /// Tells its watches, and those of its conditions, whether the system may write their data.
    pub(super) fn note_written_watches(&mut self) {
        self.is_watching = self.has_watches() || self.conditions.iter().any(Self::has_watches);
        let is_job = self.kind == SystemKind::Job;
        for index in 0..self.params.watches.len() {
            self.params.watches[index].is_written = self.params.writes(self.params.watches[index].watch.data());
        }
        for slot in self.conditions.iter_mut().flat_map(|condition| &mut condition.params.watches) {
            slot.is_written = !is_job || self.params.writes(slot.watch.data());
        }
    }

    /// Like `call_tracked`, for a body that needs its watches prepared.
    #[inline(never)]
    pub(super) fn call_watching(&mut self, world: JobWorld<'_>) -> Result<bool> {
        let ran = self.call_tracked(world.grant.now, |runner| {
            runner.prepare_watches(world.grant);
            runner.call_body(world)
        });
        self.params.watches.iter_mut().for_each(|slot| slot.watch.release());
        ran
    }

    fn prepare_watches(&mut self, grant: Grant<'_>) {
        let Params { watches, queries, .. } = &mut self.params;
        for WatchSlot { watch, is_written } in watches.iter_mut() {
            watch.prepare(grant, Version(grant.now.0 - u64::from(*is_written)), queries);
        }
        watches.iter_mut().for_each(|slot| slot.watch.finish_preparing(grant, queries));
    }

    /// Follows a run that has done its work.
    #[inline(never)]
    pub(super) fn commit_watches(&mut self, grant: Grant<'_>) {
        self.for_each_watch(&mut |slot| slot.watch.commit(grant, slot.is_written));
    }

    /// Follows conditions that have held on the frame's thread. Those of a single system wait for its end.
    pub(super) fn commit_tested_watches(&mut self, grant: Grant<'_>) {
        if !self.guards_one_system && !matches!(self.kind, SystemKind::World | SystemKind::SystemState) {
            self.for_each_watch(&mut |slot| slot.watch.commit(grant, false));
        }
    }

    /// Whether it holds the conditions of a system with hooks, and has watches to commit once that system has run.
    pub(crate) fn commits_after_its_system(&self) -> bool {
        self.is_watching && self.guards_one_system
    }

    /// A startup system that has run will not look again.
    pub(crate) fn is_spent(&self) -> bool {
        self.run_mode == RunMode::Startup && self.has_updated
    }

    /// Stops its filters from collecting marks.
    pub(crate) fn leave_trackers(&mut self) {
        self.for_each_watch(&mut |slot| slot.watch.leave_world());
    }

    /// Follows a body that ran apart from its conditions. It waits for the jobs that write what those watch.
    pub(crate) fn commit_watches_on(&mut self, world: &World) -> Result {
        catch("it", || {
            self.for_each_watch(&mut |slot| {
                let access_set = [DataAccess::everywhere(slot.watch.data(), Mode::Read)];
                slot.watch.commit(world.wait_for_grant(&access_set), true);
            });
            Ok(())
        })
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
