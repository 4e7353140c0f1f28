//! Lets snapshots and saves reach what a schedule's systems remember.

use std::any::TypeId;
use std::sync::Arc;

use super::Schedule;
use super::hooks::Owner;
use super::slot::Gate;
use crate::error::Result;
use crate::system::{Moment, Runner};

/// Tells one runner from the others of its schedule, unless a system may be added several times.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct RunnerKey {
    pub(crate) code: TypeId,
    /// Of the system, or of the group that has the condition.
    pub(crate) name: Arc<str>,
    /// 0 for a system, and from 1 for the conditions of a system or a group.
    pub(crate) condition: u32,
}

/// One runner, with what the schedule knows about it.
pub(crate) struct Visit<'a> {
    pub(crate) key: RunnerKey,
    pub(crate) runner: &'a mut Runner,
    /// Of a condition it means nothing.
    pub(crate) is_enabled: &'a mut bool,
    /// When it runs, if it is a start or stop hook.
    pub(crate) hook: Option<Moment>,
}

impl Schedule {
    /// Visits each system, each run condition and each group condition, in the order of adding.
    pub(crate) fn visit_runners(&mut self, visit: &mut dyn FnMut(Visit<'_>) -> Result) -> Result {
        for slot in &mut self.slots {
            let (code, name, hook) = (slot.id.code, slot.id.name.clone(), slot.hook.as_ref().map(|hook| hook.moment));
            let key = |condition| RunnerKey { code, name: name.clone(), condition };
            let (mut is_enabled, had_updated) = (slot.is_enabled, slot.runner().has_updated);
            visit(Visit { key: key(0), runner: slot.runner(), is_enabled: &mut is_enabled, hook })?;
            // The plan leaves out disabled systems, and the startup systems that have had their turn.
            if is_enabled != slot.is_enabled || (had_updated && !slot.runner().has_updated && hook.is_none()) {
                (slot.is_enabled, self.plan) = (is_enabled, None);
            }
            for (condition, runner) in (1..).zip(slot.runner().conditions_mut()) {
                visit(Visit { key: key(condition), runner, is_enabled: &mut true, hook: None })?;
            }
        }
        for index in 0..self.gates.len() {
            let Gate { owner, group, .. } = &self.gates[index];
            let condition = self.gates[..=index].iter().filter(|gate| gate.owner == *owner).count() as u32;
            let key = match owner {
                Owner::System(id) => RunnerKey { code: id.code, name: id.name.clone(), condition },
                _ => RunnerKey { code: group.id, name: group.name.into(), condition },
            };
            visit(Visit { key, runner: self.gates[index].condition(), is_enabled: &mut true, hook: None })?;
        }
        Ok(())
    }
}
