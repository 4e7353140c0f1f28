//! Lets snapshots and saves reach what a schedule's systems remember.

use std::any::TypeId;
use std::sync::Arc;

use super::Schedule;
use crate::error::Result;
use crate::system::Runner;

/// Tells one runner from the others of its schedule, unless a system may be added several times.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct RunnerKey {
    pub(crate) code: TypeId,
    /// Of the system, or of the group that has the condition.
    pub(crate) name: Arc<str>,
    /// 0 for a system, and from 1 for the conditions of a system or a group.
    pub(crate) condition: u32,
}

impl Schedule {
    /// Visits each system, each run condition and each group condition, in the order of adding.
    pub(crate) fn visit_runners(&mut self, visit: &mut dyn FnMut(RunnerKey, &mut Runner) -> Result) -> Result {
        for slot in &mut self.slots {
            let (code, name) = (slot.id.code, slot.id.name.clone());
            let runner = slot.runner();
            let had_updated = runner.has_updated;
            visit(RunnerKey { code, name: name.clone(), condition: 0 }, runner)?;
            if had_updated && !runner.has_updated {
                // The plan has struck it off the startup systems.
                self.plan = None;
            }
            for (condition, runner) in (1..).zip(runner.conditions_mut()) {
                visit(RunnerKey { code, name: name.clone(), condition }, runner)?;
            }
        }
        for index in 0..self.gates.len() {
            let code = self.gates[index].group.id;
            let condition = self.gates[..=index].iter().filter(|gate| gate.group.id == code).count() as u32;
            let runner = self.gates[index].condition();
            visit(RunnerKey { code, name: runner.name.clone(), condition }, runner)?;
        }
        Ok(())
    }
}
