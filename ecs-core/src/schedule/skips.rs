//! Tells why a system did not run, from what the latest frame has left in the runners.

use std::any::TypeId;

use super::Schedule;
use super::order::Order;
use super::slot::{Owner, SlotIndex};
use crate::error::Result;
use crate::state::allows;
use crate::system::{FixedStep, GroupInfo, RunMode, SystemKind, SystemName};
use crate::trace::{Skip, SkipReason, Tracer};

/// What a schedule remembers of its latest frame.
#[derive(Default)]
pub(super) struct LatestFrame {
    /// `None` before the first.
    pub(super) tick: Option<u64>,
    pub(super) took_step: bool,
}

impl Schedule {
    /// Why a system did not do its work in the latest frame, or `None` if it did. Of several fixed steps, the last
    /// counts. It waits for the system's jobs.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Player;
    /// #[system] fn steer(_player: Single<&Player>) {}
    ///
    /// let mut schedule = Schedule::new();
    /// schedule.add(steer).run(&mut World::new())?;
    /// assert!(schedule.why_skipped(steer)?.unwrap().to_string().contains("Player"));
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the system is not in the schedule.
    pub fn why_skipped<Marker>(&mut self, system: impl SystemName<Marker>) -> Result<Option<SkipReason>> {
        let index = self.find(system.neighbour().0)?;
        Ok(self.skip_reason(index))
    }

    /// The same for all systems, in the order of adding. Startup systems that are done are left out.
    pub fn skipped(&mut self) -> Vec<Skip> {
        (0..self.slots.len()).filter_map(|index| self.skip(SlotIndex::new(index))).collect()
    }

    /// Ends a frame. A system whose jobs are in flight tells the trace once somebody has waited for those.
    #[cold]
    pub(super) fn trace_skips(&mut self, tracer: &Tracer) {
        for index in (0..self.slots.len()).map(SlotIndex::new) {
            if self.slots[index.get()].is_finished() {
                self.skip(index).into_iter().for_each(|skip| tracer.skipped(skip));
            } else {
                self.slots[index.get()].untraced_tick = self.latest.tick;
            }
        }
    }

    fn skip(&mut self, index: SlotIndex) -> Option<Skip> {
        let slot = &self.slots[index.get()];
        let system = Some(slot.id.name.clone())
            .filter(|_| slot.hook.is_none() && !matches!(slot.kind, SystemKind::Playback(_)))?;
        let reason = self.skip_reason(index).filter(|reason| !matches!(reason, SkipReason::StartupIsOver))?;
        Some(Skip { system, tick: self.latest.tick.unwrap_or(0), reason })
    }

    fn skip_reason(&mut self, index: SlotIndex) -> Option<SkipReason> {
        let slot = &mut self.slots[index.get()];
        if !slot.is_enabled {
            return Some(SkipReason::Disabled);
        }
        if self.latest.tick.is_none() {
            return Some(SkipReason::NoTurnYet);
        }
        let (own, has_updated) = (slot.runner().skip_reason().cloned(), slot.runner().has_updated);
        if slot.runner().run_mode == RunMode::Startup && has_updated {
            return own;
        }
        // The outermost cause comes first, for what lies within it has kept the reason of an older turn.
        let groups = groups_around(slot.placement.group).into_iter().rev().map(|group| {
            let given = self.states.of_groups.iter().filter(|(id, _)| *id == group.id).map(|(_, state)| state.clone());
            (Owner::Group(group.id), Some(group.name), (group.placement)().states.into_iter().chain(given).collect())
        });
        let current = self.plan.as_ref().and_then(|plan| Some(&plan.states.as_ref()?.current));
        for (owner, group, states) in
            groups.chain([(Owner::System(slot.id.clone()), None, slot.placement.states.clone())])
        {
            if current.is_some_and(|current| !allows(&states, current)) {
                return Some(SkipReason::OutsideStates {
                    states: states.iter().map(ToString::to_string).collect(),
                    group,
                });
            }
            if owner == Owner::Group(TypeId::of::<FixedStep>()) && !self.latest.took_step {
                return Some(SkipReason::NoFixedStep);
            }
            let Some(condition) = self.conditions.iter_mut().find(|condition| condition.owner == owner) else {
                continue;
            };
            if let Some(mut reason) = condition.runner().skip_reason().cloned() {
                if let (SkipReason::Condition { group, .. }, Owner::Group(_)) = (&mut reason, owner) {
                    *group = Some(condition.group.name);
                }
                return Some(reason);
            }
        }
        own.or((!has_updated).then_some(SkipReason::NoTurnYet))
    }
}

/// From `group` outwards.
pub(super) fn groups_around(mut group: GroupInfo) -> Vec<GroupInfo> {
    let mut groups: Vec<GroupInfo> = Vec::new();
    while groups.iter().all(|known| known.id != group.id) {
        groups.push(group);
        if Order::root_groups().iter().all(|root| root.id != group.id) {
            group = (group.placement)().group;
        }
    }
    groups
}
