//! Changes to the systems of a schedule, between frames.

use super::Schedule;
use super::order::Order;
use super::slot::{Owner, SlotIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::system::{GroupInfo, HookEvent, IntoSystem, SystemGroup, SystemId, SystemKind, SystemName, Target};

impl Schedule {
    /// Switches a system off, or on again. It keeps its place and its state, and then sees the changes that it missed.
    ///
    /// The next frame works out the plan anew, so for a switch that flips in most frames prefer `run_if`.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[system] fn draw_gizmos() { panic!("not in this frame") }
    ///
    /// let mut schedule = Schedule::new();
    /// schedule.add(draw_gizmos);
    /// schedule.set_enabled(draw_gizmos, false)?;
    /// schedule.run(&mut World::new())?;
    /// assert_eq!(schedule.is_enabled(draw_gizmos), Some(false));
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the system is not in the schedule.
    pub fn set_enabled<Marker>(&mut self, system: impl SystemName<Marker>, on: bool) -> Result {
        let index = self.find(system.neighbour().0)?;
        if std::mem::replace(&mut self.slots[index.get()].is_enabled, on) != on {
            self.plan = None;
        }
        Ok(())
    }

    /// Whether a system is switched on, or `None` if it is not in the schedule.
    pub fn is_enabled<Marker>(&self, system: impl SystemName<Marker>) -> Option<bool> {
        self.find(system.neighbour().0).ok().map(|index| self.slots[index.get()].is_enabled)
    }

    /// Takes a system out, and drops its state. If it was running, its stop hooks run at the start of the next frame.
    ///
    /// # Errors
    /// If the system is not in the schedule.
    pub fn remove<Marker>(&mut self, system: impl SystemName<Marker>) -> Result {
        let index = self.find(system.neighbour().0)?;
        let removed = self.slots.remove(index.get());
        self.forget(&removed.id);
        self.drop_spent_hooks();
        Ok(())
    }

    /// Removes `old` and puts `new` in its place.
    ///
    /// `new` takes over the group, the order and the switch of `old`, and the constraints that other systems have on
    /// `old`. Its event readers go on where those of `old` were. It keeps its own `before` and `after`, conditions and
    /// hooks. It runs in the states of `old`, unless it names its own.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[system(group = Initialization)] fn read_keyboard() {}
    /// #[system(after = read_keyboard)] fn steer() {}
    /// #[system] fn read_replay() {}
    ///
    /// let mut schedule = Schedule::new();
    /// schedule.add((read_keyboard, steer));
    /// schedule.replace(read_keyboard, read_replay)?;
    /// assert!(schedule.graph(&mut World::new())?.waits_for(steer, read_replay));
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `old` is not in the schedule, or `new` is another system that already is. Then nothing changes.
    pub fn replace<Marker>(&mut self, old: impl SystemName<Marker>, new: impl IntoSystem) -> Result {
        let (index, mut new) = (self.find(old.neighbour().0)?, new.into_system());
        let (old, is_flush) = (&self.slots[index.get()], new.cell.runner().is_flush());
        if !is_flush && new.id != old.id && self.added.contains(&new.id) {
            let message = format!("`{}` is in the schedule already; remove it, or give it another name", new.id.name);
            return Err(Error::new(ErrorKind::Order, message));
        }
        let (old_id, is_enabled, mut former_ids) = (old.id.clone(), old.is_enabled, old.former_ids.clone());
        let own = std::mem::replace(&mut new.placement, old.placement.clone());
        if !own.states.is_empty() {
            new.placement.states = own.states;
        }
        for constraint in own.constraints {
            if !new.placement.has(&constraint) {
                new.placement.constraints.push(constraint);
            }
        }
        if !former_ids.contains(&old_id) {
            former_ids.push(old_id.clone());
        }
        let mut positions = self.slots[index.get()].runner().take_positions();
        let old_condition =
            self.conditions.iter_mut().find(|condition| condition.owner == Owner::System(old_id.clone()));
        positions.extend(old_condition.into_iter().flat_map(|condition| condition.runner().take_positions()));
        new.cell.runner().give_positions(positions);
        self.forget(&old_id);
        self.added.extend((!is_flush).then(|| new.id.clone()));
        let mut slot = self.unpack(new);
        (slot.is_enabled, slot.former_ids) = (is_enabled, former_ids);
        let replaced = std::mem::replace(&mut self.slots[index.get()], slot);
        self.drop_spent_hooks();
        drop(replaced);
        Ok(())
    }

    /// Disables each system that is neither in the group `G` nor in a group within it. Playback steps stay.
    ///
    /// # Errors
    /// If the order cannot hold, or no system is in that group. Then nothing changes.
    pub fn disable_outside<G: SystemGroup>(&mut self) -> Result {
        let group = GroupInfo::of::<G>();
        let inside = Order::new(&self.slots)?.systems_in_group(group.id);
        if inside.is_empty() {
            let message = format!("the schedule has no system in `{}`; add those first", group.name);
            return Err(Error::new(ErrorKind::MissingSystem, message));
        }
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let is_system = slot.hook.is_none() && !matches!(slot.runner().kind, SystemKind::Playback(_));
            if is_system && slot.is_enabled && !inside.contains(&SlotIndex::new(index)) {
                (slot.is_enabled, self.plan) = (false, None);
            }
        }
        Ok(())
    }

    pub(super) fn find(&self, target: Target) -> Result<SlotIndex> {
        let (name, id) = match &target {
            Target::System(id) => (&*id.name, Some(id)),
            Target::Path(path) => (*path, None),
            Target::Function(make) => return self.find(make().0),
            Target::Group(group) => (group.name, None),
        };
        let is_named = |other: &SystemId| *other.name == *name && id.is_none_or(|id| id == other);
        self.slots.iter().position(|slot| slot.hook.is_none() && is_named(&slot.id)).map(SlotIndex::new).ok_or_else(
            || {
                let cure = "add it first; one that was added under `named` needs the same `named` here";
                Error::new(ErrorKind::MissingSystem, format!("`{name}` is not in the schedule; {cure}"))
            },
        )
    }

    /// Lets go of what belongs to a system that is leaving.
    fn forget(&mut self, id: &SystemId) {
        let owner = Owner::System(id.clone());
        self.plan = None;
        self.added.remove(id);
        self.refused.retain(|(refused, _)| refused != id);
        for hook in self.slots.iter_mut().filter_map(|slot| slot.hook.as_mut()).filter(|hook| hook.owner == owner) {
            hook.owner = Owner::Removed;
        }
        self.conditions.retain(|condition| condition.owner != owner);
    }

    fn drop_spent_hooks(&mut self) {
        self.slots.retain_mut(|slot| match &slot.hook {
            Some(hook) if hook.owner == Owner::Removed => hook.event == HookEvent::Stop && !slot.runner().has_updated,
            _ => true,
        });
    }
}
