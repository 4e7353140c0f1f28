//! A schedule as text.

use std::fmt;

use super::Schedule;
use super::plan::{SecondRun, Step};
use super::slot::Slot;

/// A line for each system, with what it writes and reads: in update order once a frame or a graph has settled that,
/// and in the order of adding until then.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(plan) = &self.plan else {
            f.write_str("schedule, in the order of adding")?;
            return self.slots.iter().try_for_each(|slot| write_slot(f, slot, 1));
        };
        f.write_str("schedule, in update order")?;
        self.write_block(f, "once, at startup", &plan.startup, 1)?;
        self.write_steps(f, plan.states.as_ref().map_or(&plan.steps, |states| &states.all_steps), 1)
    }
}

impl Schedule {
    fn write_steps(&self, f: &mut fmt::Formatter<'_>, steps: &[Step], depth: usize) -> fmt::Result {
        steps.iter().try_for_each(|step| match step {
            Step::Systems(systems) => {
                systems.iter().try_for_each(|index| write_slot(f, &self.slots[index.get()], depth))
            }
            Step::Playback(_) | Step::Hooks { .. } | Step::NoteRun(_) | Step::PassEvents(_) => Ok(()),
            Step::SecondRun(SecondRun { is_last: false, .. }) => Ok(()),
            Step::SecondRun(SecondRun { system, .. }) => {
                write!(
                    f,
                    "\n{}{}; again, if its work may be out of date",
                    "  ".repeat(depth),
                    self.slots[system.get()].id.name
                )
            }
            Step::Conditional(condition, steps) => {
                let title = format!("if the condition of {} holds", self.conditions[condition.get()].owner_name());
                self.write_block(f, &title, steps, depth)
            }
            Step::InStates(gate) => {
                let states = Vec::from_iter(gate.states.iter().map(ToString::to_string));
                self.write_block(f, &format!("only in {}", states.join(", ")), &gate.steps, depth)
            }
            Step::Fixed(steps) => self.write_block(f, "for each fixed step", steps, depth),
        })
    }

    fn write_block(&self, f: &mut fmt::Formatter<'_>, title: &str, steps: &[Step], depth: usize) -> fmt::Result {
        if steps.iter().all(|step| matches!(step, Step::Playback(_) | Step::Hooks { .. })) {
            return Ok(());
        }
        write!(f, "\n{}{title}:", "  ".repeat(depth))?;
        self.write_steps(f, steps, depth + 1)
    }
}

fn write_slot(f: &mut fmt::Formatter<'_>, slot: &Slot, depth: usize) -> fmt::Result {
    let access = slot.access();
    let written: Vec<_> =
        access.components_written().map(|info| info.name()).chain(access.resources_written()).collect();
    let touched = access.components_read().map(|info| info.name()).chain(access.resources_read());
    let read: Vec<_> = touched.filter(|name| !written.contains(name)).collect();
    write!(f, "\n{}{}", "  ".repeat(depth), slot.id.name)?;
    if access.is_whole_world() {
        f.write_str("; takes the whole world")?;
    }
    let mut lists = [("writes", written), ("reads", read)].into_iter().filter(|(_, names)| !names.is_empty());
    lists.try_for_each(|(verb, names)| write!(f, "; {verb} {}", names.join(", ")))
}
