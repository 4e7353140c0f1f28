//! What write groups do to a schedule as a whole: clashes between members, and what looks like a mistake.

mod check;
mod clash;
mod kinds;
mod unwritten;
mod warnings;

use std::sync::Arc;

use super::Graph;
use super::plan::{Plan, Step};
use super::slot::{Slot, SlotIndex};
use crate::query::{Branch, Description};
use crate::system::{RunMode, Runner, SystemKind};
use crate::world::World;

pub(super) use check::ClashCheck;
pub use clash::Clash;

/// One alternative of one query of a system.
#[derive(Clone)]
struct SystemQuery {
    slot: SlotIndex,
    system: Arc<str>,
    query: Arc<Description>,
    branch: usize,
}

impl SystemQuery {
    fn all_of(slot: SlotIndex, runner: &Runner, picks: fn(&Branch) -> bool) -> impl Iterator<Item = Self> {
        runner.descriptions().flat_map(move |query| {
            let picked = (0..query.branches.len()).filter(move |&branch| picks(&query.branches[branch]));
            picked.map(move |branch| Self { slot, system: runner.name.clone(), query: query.clone(), branch })
        })
    }

    fn branch(&self) -> &Branch {
        &self.query.branches[self.branch]
    }
}

/// Adds the clashes and the warnings to the graph of `plan`.
pub(super) fn describe(graph: &mut Graph, plan: &Plan, slots: &mut [Slot], world: &World) {
    let (mut enabled, mut knows_all_jobs) = (Vec::new(), true);
    Step::for_each_system(&plan.steps, &mut |index| {
        let runner = slots[index.get()].runner();
        knows_all_jobs &= runner.kind != SystemKind::SystemState || runner.has_updated;
        enabled.extend(SystemQuery::all_of(index, runner, |_| true));
    });
    // A test that switches systems off has not changed what the members are for.
    let mut all = enabled.clone();
    for (index, slot) in slots.iter_mut().enumerate().filter(|(_, slot)| !slot.is_enabled) {
        if slot.runner().run_mode == RunMode::EveryFrame {
            all.extend(SystemQuery::all_of(SlotIndex::new(index), slot.runner(), |_| true));
        }
    }
    graph.warnings.extend(unwritten::warnings(&enabled, world).into_iter().filter(|_| knows_all_jobs));
    graph.warnings.extend(warnings::of_members(&all, world, knows_all_jobs));
    enabled.retain(|query| query.branch().writes_for_a_member());
    graph.clashes = clash::possible(&enabled, world.storage().tables().precedence());
}

/// Each item once, in backticks, in a list that stays short.
fn listed(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    const MOST: usize = 4;
    let mut names: Vec<String> = Vec::new();
    for name in items.into_iter().map(|item| format!("`{item}`")) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.len() > MOST {
        let others = names.split_off(MOST - 1).len();
        names.push(format!("{others} more"));
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
