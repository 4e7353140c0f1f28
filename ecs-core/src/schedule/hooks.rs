//! Start and stop hooks: systems that run when another system or a group begins or ceases to run, or a state to hold.
//!
//! A hook is a slot outside the update order. It is due while its runner's `has_updated` is false, and the opposite
//! change of its owner makes it due again. So a hook that a failure held back runs later, and a rollback restores it.

use std::any::TypeId;

use hashbrown::HashMap;

use super::Schedule;
use super::slot::{GroupCondition, Hooked, Owner, Slot, SlotIndex};
use crate::system::{GroupInfo, HookEvent, IntoSystem, RunMode, System, SystemGroup};

/// Stands in for a hook's group, so that its plain commands can be played straight after it.
pub(super) const HOOK_GROUP: TypeId = TypeId::of::<Hooked>();

impl Schedule {
    /// Runs `hook` before the first turn of the group `G`, and before each turn after a pause.
    ///
    /// See [`IntoSystem::on_start`].
    pub fn on_group_start<G: SystemGroup>(&mut self, hook: impl IntoSystem) -> &mut Self {
        self.add_group_hook(GroupInfo::of::<G>(), HookEvent::Start, hook.into_system())
    }

    /// Runs `hook` at the first turn that the group `G` misses, before the stop hooks of its members.
    ///
    /// See [`IntoSystem::on_stop`].
    pub fn on_group_stop<G: SystemGroup>(&mut self, hook: impl IntoSystem) -> &mut Self {
        self.add_group_hook(GroupInfo::of::<G>(), HookEvent::Stop, hook.into_system())
    }

    fn add_group_hook(&mut self, group: GroupInfo, event: HookEvent, hook: System) -> &mut Self {
        self.add_hook(Owner::Group(group.id), Some(group), event, hook);
        self
    }

    /// Gives `system` a slot, and returns it. Its hooks get slots of their own.
    #[inline]
    pub(super) fn unpack(&mut self, mut system: System) -> Slot {
        let hooks = std::mem::take(&mut system.hooks);
        let mut slot = Slot::new(system);
        if !hooks.is_empty() {
            let (owner, group) = (Owner::System(slot.id.clone()), slot.placement.group);
            // The frame's thread has to know their outcome, to launch the hooks.
            if slot.runner().has_conditions() {
                let mut condition = GroupCondition::new(owner.clone(), group, slot.id.name.clone());
                slot.runner().conditions.drain(..).for_each(|test| condition.runner().add_condition(test));
                self.conditions.push(condition);
            }
            hooks.into_iter().for_each(|(event, hook)| self.add_hook(owner.clone(), None, event, hook));
        }
        slot
    }

    pub(super) fn add_hook(&mut self, owner: Owner, group: Option<GroupInfo>, event: HookEvent, hook: System) {
        if !hook.hooks.is_empty() {
            let message =
                format!("`{}` is a hook, so its own hooks would never run; give them to its owner", hook.name());
            self.refuse(if let Owner::System(id) = &owner { id } else { &hook.id }, message);
        }
        let mut slot = Slot::new(hook);
        let run_mode = RunMode::Hook(event);
        (slot.runner().run_mode, slot.runner().has_updated) = (run_mode, run_mode.starts_as_done());
        (slot.group, slot.hook) = (HOOK_GROUP, Some(Box::new(Hooked { owner, event, group })));
        self.slots.push(slot);
        self.plan = None;
    }
}

/// Makes a system's hooks share its explicit order, and take turns with it.
pub(super) fn add_waits(slots: &mut [Slot]) {
    if slots.iter().all(|slot| slot.hook.is_none()) {
        return;
    }
    let systems = (0..).map(SlotIndex::new).zip(&*slots).filter(|(_, slot)| slot.hook.is_none());
    let owners: HashMap<_, _> = systems.clone().map(|(index, slot)| (slot.id.clone(), index)).collect();
    let mut followers = vec![Vec::new(); slots.len()];
    for (index, slot) in systems {
        for earlier in &slot.after {
            let known: &mut Vec<_> = &mut followers[earlier.get()];
            known.extend((known.last() != Some(&index)).then_some(index));
        }
    }
    for hook in (0..slots.len()).map(SlotIndex::new) {
        let Some(Hooked { owner: Owner::System(id), .. }) = slots[hook.get()].hook.as_deref() else { continue };
        let Some(&owner) = owners.get(id) else { continue };
        slots[hook.get()].after = [&slots[owner.get()].after[..], &[owner]].concat();
        slots[owner.get()].after.push(hook);
        followers[owner.get()].iter().for_each(|follower| slots[follower.get()].after.push(hook));
    }
}

/// One function may be the hook of several owners, and must not draw the same numbers for each.
pub(super) fn number_instances(slots: &mut [Slot]) {
    let draws = |slot: &mut Slot| slot.hook.is_some() && slot.runner().params.random.parameters > 0;
    if slots.iter_mut().any(draws) {
        let systems = slots.iter().filter(|slot| slot.hook.is_none());
        let mut counts: HashMap<_, u64> = systems.map(|slot| (slot.id.name.clone(), 1)).collect();
        for slot in slots.iter_mut().filter(|slot| slot.hook.is_some()) {
            let count = counts.entry(slot.id.name.clone()).or_default();
            slot.runner().params.random.instance = std::mem::replace(count, *count + 1);
        }
    }
}
