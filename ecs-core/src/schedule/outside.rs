//! Which systems let data from outside the game into it.

use std::sync::Arc;

use super::Schedule;
use super::plan::Plan;
use super::view::runners;
use crate::access::{Access, Data, Mode};
use crate::error::{Error, ErrorKind, Result};
use crate::system::Runner;
use crate::util::index::UniqueId;
use crate::world::{DirectWrite, World};

/// What a schedule consists of at one time, from [`Schedule::revision`]. Those of schedules that cannot run are all equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(UniqueId);

fn access_of(runner: &Runner) -> Access {
    let mut access = Access::default();
    runner.params.declare(&mut access);
    runner.declare_conditions(&mut access);
    access
}

impl Schedule {
    /// The paths of the systems that can change the game, and that read what the host has written, or what other systems
    /// make of it. One that writes it too does not count, for it may only be filling it for the host.
    pub fn readers_of(&mut self, write: &DirectWrite, world: &World) -> Vec<String> {
        write.written.data().map_or_else(Vec::new, |data| self.readers_of_data(data, world))
    }

    fn readers_of_data(&mut self, data: Data, world: &World) -> Vec<String> {
        let (mut reached, mut readers) = (vec![data], Vec::new());
        let mut systems: Vec<_> =
            runners(&mut self.slots, &mut self.conditions).map(|runner| (access_of(runner), &*runner)).collect();
        while let Some(data) = reached.pop() {
            for (access, runner) in systems.extract_if(.., |(access, _)| access.mode_of(data) == Some(Mode::Read)) {
                match runner.may_change_game(world) {
                    true => readers.push(runner.name.to_string()),
                    false => reached.extend(access.written()),
                }
            }
        }
        readers
    }

    /// Checks that its frames depend on no host data, and on nothing that `view` writes.
    ///
    /// # Errors
    /// If a system takes a `Host` and can change the game, or a system that can change the game reads what such a system or
    /// the view writes.
    pub fn check_isolated(&mut self, view: &mut Self, world: &World) -> Result {
        let refuse =
            |system: &Arc<str>, message: String| Err(Error::new(ErrorKind::UndeclaredInput, message).in_system(system));
        let mut outsiders = Vec::new();
        for runner in runners(&mut self.slots, &mut self.conditions).filter(|runner| !runner.params.hosts.is_empty()) {
            if runner.may_change_game(world) {
                let host = runner.params.hosts[0].name();
                let cure = "copy what the game needs into a resource between frames and declare that as an input, or move the system to the view";
                return refuse(&runner.name, format!("it takes `{host}` and can change the game; {cure}"));
            }
            outsiders.push((runner.name.clone(), access_of(runner)));
        }
        let in_view = runners(&mut view.slots, &mut view.conditions);
        outsiders.extend(in_view.map(|runner| (runner.name.clone(), access_of(runner))));
        for (writer, access) in &outsiders {
            for data in access.written() {
                if let Some(reader) = self.readers_of_data(data, world).first() {
                    let cure = "let the host write it between frames, and declare it as an input";
                    return refuse(
                        writer,
                        format!("it is outside the game, but writes {data}, which `{reader}` reads; {cure}"),
                    );
                }
            }
        }
        Ok(())
    }

    /// Gives another value once systems were added, removed, replaced or switched, and for any other schedule.
    pub fn revision(&mut self) -> Revision {
        let plan = Plan::get(&mut self.plan, &mut self.slots, &mut self.conditions, &self.refused, &self.states);
        Revision(plan.map_or(UniqueId::NONE, |plan| plan.id))
    }
}
