//! Runs the systems between two other steps: fused, in a streak, or one by one.

use super::Frame;
use crate::schedule::slot::SlotIndex;
use crate::system::Update;

impl Frame<'_> {
    #[inline(always)]
    pub(super) fn run_neighbours(&mut self, mut rest: &[SlotIndex]) {
        while !self.halted {
            rest = &rest[self.run_streak(rest)..];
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

    /// Runs the first of `systems` in place for as long as there is nothing to decide about them, and says how many
    /// had their turn. They share the set-up that would otherwise cost a tiny system more than its work.
    #[inline(always)]
    fn run_streak(&mut self, systems: &[SlotIndex]) -> usize {
        let (world, slots, fuses) = (&*self.world, &mut *self.slots, self.fuses);
        let (executor, revision) = (world.flight.executor(), world.storage().revision());
        let has_pool = executor.has_pool();
        if !world.flight.is_idle()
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
                if is_fused || !runner.take_routine_turn(revision, has_pool) {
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
            self.world.mark_version();
            done += 1;
        }
        done
    }
}
