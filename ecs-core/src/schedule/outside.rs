//! Which systems let data from outside the game into it.

use super::Schedule;
use super::plan::Plan;
use super::slot::{GroupCondition, Slot};
use crate::access::{Access, Data};
use crate::error::{Error, ErrorKind, Result};
use crate::system::{RunMode, Runner};
use crate::util::index::UniqueId;
use crate::world::{DirectWrite, Outsider, Revision, World};

fn written_by(runner: &Runner) -> Vec<Data> {
    let mut access = Access::default();
    runner.params.declare(&mut access);
    access.written().collect()
}

fn enabled_runners<'a>(
    slots: &'a mut [Slot],
    conditions: &'a mut [GroupCondition],
) -> impl Iterator<Item = &'a Runner> {
    let systems = slots.iter_mut().filter(|slot| slot.is_enabled).map(Slot::runner);
    systems.chain(conditions.iter_mut().map(GroupCondition::runner)).map(|runner| &*runner)
}

fn note_writes(runner: &Runner, is_view: bool, world: &mut World) {
    let place = if is_view { "is in a view" } else { "takes host data" };
    for data in written_by(runner) {
        let deed = format!("`{}` {place} and writes {data}", runner.name).into();
        world.note_outside_write(data, &Outsider { deed, is_view });
    }
}

pub(super) fn note_writes_of_view(slots: &mut [Slot], world: &mut World) {
    enabled_runners(slots, &mut []).for_each(|runner| note_writes(runner, true, world));
}

/// Follows the world's outside data through the systems that cannot change the game, and gives `found` those that can.
pub(super) fn follow_outside_data(
    (slots, conditions): (&mut [Slot], &mut [GroupCondition]),
    world: &mut World,
    found: fn(&World, &Outsider, &dyn std::fmt::Display, Data) -> Result,
) -> Result {
    let (systems, mut next) = (Vec::from_iter(enabled_runners(slots, conditions)), 0);
    while let Some((data, outsider)) = world.outside.written.get(next).cloned() {
        for runner in systems.iter().filter(|runner| runner.can_read(data)) {
            // A startup system may set up what a view goes on to write.
            let is_over = outsider.is_view || (runner.is_in(world) && runner.is_spent());
            match runner.may_change_game(world) {
                _ if runner.run_mode == RunMode::Startup && is_over => {}
                true => found(world, &outsider, &format_args!("`{}` can change the game and", runner.name), data)?,
                false => {
                    written_by(runner).into_iter().for_each(|written| world.note_outside_write(written, &outsider))
                }
            }
        }
        next += 1;
    }
    Ok(())
}

/// A state decides which systems run and which entities go, so the schedule itself takes it.
pub(super) fn check_states(plan: &Plan, world: &World) -> Result {
    let state_types = || plan.states.iter().flat_map(|states| &states.state_types);
    let is_state = |data: Data| state_types().any(|state_type| Data::Resource(state_type.sample.resource()) == data);
    let mut written = world.outside.written.iter().filter(|(data, _)| is_state(*data));
    written.try_for_each(|(data, outsider)| {
        world.note_outside_read(outsider, &"the game's schedule has that state, and so", *data)
    })
}

impl Schedule {
    /// The paths of the systems that can read what the host has written.
    pub fn readers_of(&mut self, write: &DirectWrite) -> Vec<String> {
        let reads = |runner: &&Runner| write.written.data().is_some_and(|data| runner.can_read(data));
        enabled_runners(&mut self.slots, &mut self.conditions)
            .filter(reads)
            .map(|runner| runner.name.to_string())
            .collect()
    }

    /// Checks that its systems depend on no host data, on nothing that `view` writes, and on no left-out data that the host
    /// has written while the world [logged](World::log_direct_writes) that. For reads through the world itself, see
    /// [`World::check_outside_reads`].
    ///
    /// # Errors
    /// If a system that can change the game takes such data, or what other systems make of it.
    pub fn check_isolated(&mut self, view: &mut Self, world: &mut World) -> Result {
        // The plan tells the startup systems. An error in it is for the next frame to return.
        self.revision();
        let known = world.outside.written.len();
        self.find_leak(view, world).inspect_err(|_| world.outside.written.truncate(known))
    }

    fn find_leak(&mut self, view: &mut Self, world: &mut World) -> Result {
        for runner in enabled_runners(&mut self.slots, &mut []).filter(|runner| !runner.params.hosts.is_empty()) {
            if runner.may_change_game(world) {
                let host = runner.params.hosts[0].name();
                let cure = "copy what the game needs into a resource between frames and declare that as an input, or move the system to the view";
                let message = format!("it takes `{host}` and can change the game; {cure}");
                return Err(Error::new(ErrorKind::UndeclaredInput, message).in_system(&runner.name));
            }
            note_writes(runner, false, world);
        }
        note_writes_of_view(&mut view.slots, world);
        follow_outside_data((&mut self.slots, &mut self.conditions), world, |_, outsider, reader, data| {
            Err(outsider.reaches(ErrorKind::UndeclaredInput, reader, data))
        })
    }

    /// Gives another value once systems were added, removed, replaced or switched, and for any other schedule. Those of
    /// schedules that cannot run are all equal.
    pub fn revision(&mut self) -> Revision {
        let plan = Plan::get(&mut self.plan, &mut self.slots, &mut self.conditions, &self.refused, &self.states);
        Revision(plan.map_or(UniqueId::NONE, |plan| plan.id))
    }
}
