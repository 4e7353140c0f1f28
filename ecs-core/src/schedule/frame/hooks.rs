//! The frame's part in start and stop hooks.

use super::Frame;
use crate::schedule::hooks::HOOK_GROUP;
use crate::schedule::plan::Step;
use crate::schedule::slot::SlotIndex;
use crate::system::Moment;
use crate::world::Point;

impl Frame<'_> {
    /// `runs` says whether the owner of `hooks` takes this turn.
    #[inline(never)]
    pub(super) fn run_hooks(&mut self, hooks: &[SlotIndex], runs: bool) {
        let now = if runs { Moment::Start } else { Moment::Stop };
        for &index in hooks {
            if self.halted {
                return;
            }
            let slot = &mut self.slots[index.get()];
            if slot.hook.as_ref().is_some_and(|hook| hook.moment != now) {
                slot.runner().has_updated = false;
            } else if !slot.runner().has_updated {
                self.run_system(index);
                self.world.play_back(&|point| point == Point::Group(HOOK_GROUP));
            }
        }
    }

    /// Stops whatever has hooks among steps that a condition has closed. A group comes before its members.
    #[inline(never)]
    pub(super) fn stop_steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Hooks { hooks, .. } => self.run_hooks(hooks, false),
                Step::Gated(_, steps) | Step::Fixed(steps) => self.stop_steps(steps),
                Step::Systems(_) | Step::Playback(_) => {}
            }
        }
    }
}
