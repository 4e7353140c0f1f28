//! What write groups do to a schedule as a whole: clashes between members, and what looks like a mistake.

mod check;
mod clash;
mod kinds;
mod unwritten;
mod warnings;

use std::sync::Arc;

use super::plan::{Plan, Step};
use super::slot::{Slot, SlotIndex};
use super::{Graph, Warning};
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

/// Adds the clashes and the warnings to the graph of `plan`. Until the schedule `has_run`, its jobs are unknown.
pub(super) fn describe(graph: &mut Graph, plan: &Plan, slots: &mut [Slot], world: &World, has_run: bool) {
    let (mut enabled, mut without_jobs, rules) = (Vec::new(), Vec::new(), world.storage().tables().precedence());
    Step::for_each_system(&plan.steps, &mut |index| {
        let runner = slots[index.get()].runner();
        if runner.kind == SystemKind::SystemState && runner.history.jobs.is_empty() {
            without_jobs.push(runner.name.clone());
        }
        let conflict = runner.conflict_under(rules).map(|error| error.in_system(&runner.name));
        graph.warnings.extend(conflict.map(|error| Warning(error.to_string())));
        enabled.extend(SystemQuery::all_of(index, runner, |_| true));
    });
    // A test that switches systems off has not changed what the members are for.
    let mut all = enabled.clone();
    for (index, slot) in slots.iter_mut().enumerate().filter(|(_, slot)| !slot.is_enabled) {
        if slot.runner().run_mode == RunMode::EveryFrame {
            all.extend(SystemQuery::all_of(SlotIndex::new(index), slot.runner(), |_| true));
        }
    }
    let [certain, lacking] = warnings::of_members(&all, world);
    if has_run || without_jobs.is_empty() {
        let doubt = match without_jobs.is_empty() {
            true => String::new(),
            false => format!(" (no job of {} is known yet)", listed(without_jobs)),
        };
        let lacking = unwritten::warnings(&enabled, world).into_iter().chain(lacking);
        graph.warnings.extend(lacking.map(|warning| Warning(warning.0 + &doubt)));
    }
    graph.warnings.extend(certain);
    enabled.retain(|query| query.branch().writes_for_a_member());
    graph.clashes = clash::possible(&enabled, rules);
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
