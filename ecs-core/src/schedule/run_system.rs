//! Runs one system with no schedule.

use std::any::TypeId;

use super::frame::Frame;
use super::slot::Slot;
use super::{nesting, outside};
use crate::error::{Error, ErrorKind, Result, both};
use crate::system::IntoSystem;
use crate::world::World;

impl World {
    /// Runs a system once, with fresh state, and plays its plain commands. Time does not advance. Its event readers go on
    /// from where the last call for a system of that name left them.
    ///
    /// # Errors
    /// If its parameters conflict, or it fails; and any failure that a call such as `spawn` has left since the last
    /// frame. Called by a command in a frame that has failed, it is skipped.
    pub fn run_system(&mut self, system: impl IntoSystem) -> Result {
        struct RunSystem;
        self.job_tracker.executor().may_wait("`World::run_system`")?;
        let system = system.into_system();
        if !system.hooks.is_empty() {
            let message = "`World::run_system` runs no start or stop hook; run those with calls of their own";
            return Err(Error::new(ErrorKind::Order, message).in_system(&system.id.name));
        }
        if system.has_arguments && !system.id.is_renamed() && self.lone_readers.contains_key(&system.id.name) {
            let message = "it reads events and has been run before, perhaps with other arguments; give each reader a name of its own with `named`, under which it keeps its place";
            return Err(Error::new(ErrorKind::Order, message).in_system(&system.id.name));
        }
        let mut slots = [Slot::new(system)];
        slots[0].group = TypeId::of::<RunSystem>();
        slots[0].check()?;
        if self.guards_outside_data() {
            outside::follow_outside_data((&mut slots, &mut []), self, Self::note_outside_read)?;
        }
        let runner = slots[0].runner();
        runner.check_for_game()?;
        // Only a call that draws numbers counts, so that one peer can look at the world or dress it, and another not.
        if runner.params.random.parameters > 0 {
            runner.params.random.runs = self.seed.next_lone_run();
        }
        runner.attach_alone(self);

        // A program may run no frame that would return these.
        let left = if nesting::is_inside(self) { Ok(()) } else { self.take_direct_failures() };
        // A dispatched frame's failure is not this system's, and stays for the call that will ask for it.
        let earlier = self.complete_all();
        let outcome = nesting::frame(self, None, |world| Frame::run_alone(world, &mut slots));
        let outcome =
            outcome.unwrap_or_else(|| Err(self.job_tracker.executor().skipped().in_system(&slots[0].id.name)));
        self.return_failures(earlier);
        both(left, outcome)
    }
}
