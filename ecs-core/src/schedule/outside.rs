//! Which systems let data from outside the game into it.

use super::Schedule;
use super::plan::Plan;
use super::slot::{GroupCondition, Slot, runners};
use crate::access::{Access, Data};
use crate::error::{Error, ErrorKind, Result};
use crate::system::Runner;
use crate::util::index::UniqueId;
use crate::world::{DirectWrite, Outsider, Revision, World};

fn access_of(runner: &Runner) -> Access {
    let mut access = Access::default();
    runner.params.declare(&mut access);
    runner.declare_conditions(&mut access);
    access
}

/// One that writes a value can read it too.
fn can_read(runner: &Runner, access: &Access, data: Data) -> bool {
    access.mode_of(data).is_some() && !runner.only_sends(data)
}

/// Notes what a system writes that is in a view, or takes host data.
pub(super) fn note_outside_writes(runner: &Runner, is_view: bool, world: &mut World) {
    let place = if is_view { "is in a view" } else { "takes host data" };
    for data in access_of(runner).written() {
        let deed = format!("`{}` {place} and writes {data}", runner.name).into();
        world.note_outside_write(data, &Outsider { deed, is_view });
    }
}

/// Follows the world's outside data through the systems that cannot change the game, and gives `found` those that can.
pub(super) fn follow_outside_data(
    (slots, conditions): (&mut [Slot], &mut [GroupCondition]),
    world: &mut World,
    found: fn(&World, &Outsider, &dyn std::fmt::Display, Data) -> Result,
) -> Result {
    let systems: Vec<_> = runners(slots, conditions).map(|runner| (access_of(runner), &*runner)).collect();
    let mut next = 0;
    while let Some((data, outsider)) = world.outside.get(next) {
        for (access, runner) in systems.iter().filter(|(access, runner)| can_read(runner, access, data)) {
            match runner.may_change_game(world) {
                true => found(world, &outsider, &format_args!("`{}` can change the game and", runner.name), data)?,
                false => access.written().for_each(|written| world.note_outside_write(written, &outsider)),
            }
        }
        next += 1;
    }
    Ok(())
}

impl Schedule {
    /// The paths of the systems that can read what the host has written.
    pub fn readers_of(&mut self, write: &DirectWrite) -> Vec<String> {
        let reads =
            |runner: &&mut Runner| write.written.data().is_some_and(|data| can_read(runner, &access_of(runner), data));
        runners(&mut self.slots, &mut self.conditions).filter(reads).map(|runner| runner.name.to_string()).collect()
    }

    /// Checks that its systems depend on no host data, on nothing that `view` writes, and on no left-out data that the host
    /// has written while the world [logged](World::log_direct_writes) that. For reads through the world itself, see
    /// [`World::check_direct_reads`].
    ///
    /// # Errors
    /// If a system that can change the game takes such data, or what other systems make of it.
    pub fn check_isolated(&mut self, view: &mut Self, world: &mut World) -> Result {
        for runner in runners(&mut self.slots, &mut self.conditions).filter(|runner| !runner.params.hosts.is_empty()) {
            if runner.may_change_game(world) {
                let host = runner.params.hosts[0].name();
                let cure = "copy what the game needs into a resource between frames and declare that as an input, or move the system to the view";
                let message = format!("it takes `{host}` and can change the game; {cure}");
                return Err(Error::new(ErrorKind::UndeclaredInput, message).in_system(&runner.name));
            }
            note_outside_writes(runner, false, world);
        }
        runners(&mut view.slots, &mut view.conditions).for_each(|runner| note_outside_writes(runner, true, world));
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
