//! Runs the systems between two other steps: fused, in a streak in place, queued in batches, or one by one.

use super::{Frame, prefers_in_place};
use crate::schedule::slot::SlotIndex;
use crate::system::{SystemKind, Update};

/// Queueing this many systems takes about as long as waking a thread.
const LARGEST_BATCH: usize = 32;

impl Frame<'_> {
    #[inline(always)]
    pub(super) fn run_neighbours(&mut self, mut rest: &[SlotIndex]) {
        while !self.halted {
            rest = &rest[self.run_streak(rest)..];
            if rest.len() > 1 {
                rest = &rest[self.queue_streak(rest)..];
            }
            let Some(&first) = rest.first() else { return };
            let count = if self.fuses { self.slots[first.get()].fused.len().max(1) } else { 1 };
            if count == 1 {
                self.run_system(first)
            } else {
                self.run_fused(&rest[..count])
            }
            rest = &rest[count..];
        }
    }

    /// Queues the first of `systems` for as long as that is their lot, and says how many had their turn. Handing over
    /// one at a time would have the threads fight for the board. The batches start small, so that work begins at once.
    #[inline(never)]
    fn queue_streak(&mut self, systems: &[SlotIndex]) -> usize {
        let executor = self.world.job_tracker.executor();
        // A trace would not show the time that a job spends in a batch.
        if !executor.has_pool() || executor.tracer.is_on() {
            return 0;
        }
        let (mut done, mut room) = (0, 1);
        while done < systems.len() {
            let mut batch = None;
            for &index in systems[done..].iter().take(room) {
                let slot = &mut self.slots[index.get()];
                if self.fuses && !slot.fused.is_empty() || !slot.is_settled() {
                    return done;
                }
                let runner = slot.runner();
                if runner.kind != SystemKind::Job || !runner.prepare_without_waiting(self.world) {
                    return done;
                }
                let would_run_here = prefers_in_place(self.world, runner, self.detached);
                if would_run_here && self.world.job_tracker.is_idle() {
                    return done;
                }
                let access_set = runner.access_set();
                let blockers = self.blockers(index, &access_set);
                if would_run_here && blockers.is_empty() {
                    return done;
                }
                let batch = batch.get_or_insert_with(|| self.world.batch(room));
                self.queue(batch, index, &access_set, blockers);
                self.world.advance_version();
                done += 1;
            }
            room = LARGEST_BATCH.min(room * 2);
        }
        done
    }

    /// Runs the first of `systems` in place for as long as there is nothing to decide about them, and says how many
    /// had their turn. They share the set-up that would otherwise cost a tiny system more than its work.
    #[inline(always)]
    fn run_streak(&mut self, systems: &[SlotIndex]) -> usize {
        let (world, slots, fuses) = (&*self.world, &mut *self.slots, self.fuses);
        let (executor, rows_epoch) = (world.job_tracker.executor(), world.storage().rows_epoch());
        let has_pool = executor.has_pool();
        if !world.job_tracker.is_idle()
            || executor.tracer.is_on()
            || has_pool && (self.detached || world.options().is_forced())
        {
            return 0;
        }
        let mut done = 0;
        let outcome = executor.run_in_place(|| {
            for index in systems {
                let slot = &mut slots[index.get()];
                let (mut update, is_fused) = (Update::in_place(world, slot.group), fuses && !slot.fused.is_empty());
                let Some(runner) = slot.idle_runner() else { break };
                if is_fused || !runner.take_routine_turn(rows_epoch, has_pool) {
                    break;
                }
                update.scope.now.0 += done as u64;
                // SAFETY: a routine runner is prepared, and no job is in flight.
                unsafe { runner.call(update) }?;
                done += 1;
            }
            Ok(())
        });
        self.world.version.0 += done as u64;
        if let Err(error) = outcome {
            self.fail(systems[done], Some(error));
            self.world.advance_version();
            done += 1;
        }
        done
    }
}
