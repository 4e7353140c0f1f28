//! Lets snapshots and saves reach what a schedule's systems remember.

use std::any::TypeId;
use std::sync::Arc;

use super::Schedule;
use super::slot::{GroupCondition, Hooked, Owner, Slot, runners, runners_with_extras};
use super::states::States;
use crate::error::Result;
use crate::state::AnyState;
use crate::system::{HookEvent, Runner};
use crate::util::index::UniqueId;
use crate::world::World;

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
    /// The keys of the systems that this one has replaced.
    pub(crate) former_keys: Vec<RunnerKey>,
    pub(crate) runner: &'a mut Runner,
    /// Of a condition it means nothing.
    pub(crate) is_enabled: &'a mut bool,
    pub(crate) hook: Option<HookOwner<'a>>,
}

/// When a hook runs. Its text tells one from the others of its function.
#[derive(Clone, Copy)]
pub(crate) struct HookOwner<'a>(&'a Hooked, &'a States);

/// Tells a hook from the others of its function. Another schedule may number the same state otherwise.
pub(crate) struct HookId(Owner, Option<AnyState>, HookEvent);

impl<'a> HookOwner<'a> {
    pub(crate) fn state(self) -> Option<&'a AnyState> {
        if let Owner::State(state) = self.0.owner { Some(&self.1.with_hooks[state.get()]) } else { None }
    }

    pub(crate) fn id(self) -> HookId {
        HookId(self.0.owner.clone(), self.state().cloned(), self.0.event)
    }

    /// Whether it is that hook. The stop hook of a removed system no longer knows whose it was.
    pub(crate) fn is(self, HookId(owner, state, event): &HookId) -> bool {
        let is_same_owner = state.is_some() || self.0.owner == *owner || self.0.owner == Owner::Removed;
        self.0.event == *event && self.state() == state.as_ref() && is_same_owner
    }
}

#[cfg(feature = "serde")]
impl HookOwner<'_> {
    pub(crate) fn text(self) -> String {
        let (Hooked { owner, event, group }, short) = (self.0, disqualified::ShortName);
        let (of_state, of_others) = if *event == HookEvent::Start { ("enter", "start") } else { ("exit", "stop") };
        match owner {
            Owner::State(state) => format!("{of_state} {:?}", &*self.1.with_hooks[state.get()]),
            Owner::System(id) => format!("{of_others} {}", short(&id.name)),
            Owner::Group(_) | Owner::Removed => format!("{of_others} {}", short(group.map_or("", |group| group.name))),
        }
    }
}

impl Schedule {
    /// Visits each system, each run condition and each group condition, in the order of adding. Each has what it
    /// remembers about `world`.
    pub(crate) fn visit_runners(&mut self, world: &World, visit: &mut dyn FnMut(Visit<'_>) -> Result) -> Result {
        self.follow_game(world);
        runners(&mut self.slots, &mut self.conditions).for_each(|runner| runner.enter(world));
        share_trackers(&mut self.slots, &mut self.conditions);
        for slot in &mut self.slots {
            let (code, name, mut is_enabled) = (slot.id.code, slot.id.name.clone(), slot.is_enabled);
            let former =
                slot.former_ids.iter().map(|id| RunnerKey { code: id.code, name: id.name.clone(), condition: 0 });
            let former_keys = former.collect();
            slot.runner().translate_locals();
            visit(Visit {
                key: RunnerKey { code, name: name.clone(), condition: 0 },
                former_keys,
                runner: slot.cell.runner(),
                is_enabled: &mut is_enabled,
                hook: slot.hook.as_deref().map(|hook| HookOwner(hook, &self.states)),
            })?;
            // The plan leaves out disabled systems.
            if is_enabled != slot.is_enabled {
                (slot.is_enabled, self.plan) = (is_enabled, None);
            }
            visit_conditions(slot.runner(), code, visit)?;
        }
        for condition in &mut self.conditions {
            let code = if let Owner::System(id) = &condition.owner { id.code } else { condition.group.id };
            visit_conditions(condition.runner(), code, visit)?;
        }
        // The runners may just have left the world of the last frame.
        if let Some(plan) = self.plan.as_mut().filter(|plan| plan.attached_to != world.timeline) {
            plan.attached_to = UniqueId::NONE;
        }
        Ok(())
    }
}

/// Gives all `Changed` and `Added` filters of one component one tracker. The runners have entered their world.
pub(super) fn share_trackers(slots: &mut [Slot], conditions: &mut [GroupCondition]) {
    let mut watching: Vec<_> = runners_with_extras(slots, conditions)
        .filter(|runner| runner.has_watches() || runner.has_conditions())
        .collect();
    let mut trackers = Vec::new();
    // The trackers that are in use come first, wherever their systems are.
    for may_add in [false, true] {
        watching.iter_mut().for_each(|runner| runner.share_trackers(&mut trackers, may_add));
    }
}

fn visit_conditions(owner: &mut Runner, code: TypeId, visit: &mut dyn FnMut(Visit<'_>) -> Result) -> Result {
    let name = owner.name.clone();
    (1..).zip(&mut owner.conditions).try_for_each(|(condition, runner)| {
        visit(Visit {
            key: RunnerKey { code, name: name.clone(), condition },
            former_keys: Vec::new(),
            runner,
            is_enabled: &mut true,
            hook: None,
        })
    })
}
