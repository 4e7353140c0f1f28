//! Runs some systems apart from the rest of a game.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::time::Duration;

use ecs_core::prelude::*;
use ecs_core::{CommandRecord, IntoSystems, Result};

/// A world on one thread, with the systems under test. See the [module](super) for an example.
#[derive(Debug)]
pub struct Harness {
    world: World,
    schedule: Schedule,
    /// An `EventCursor` for each type that was read.
    cursors: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
}

impl Harness {
    /// For one system, or a tuple of them.
    pub fn new(systems: impl IntoSystems) -> Self {
        let mut schedule = Schedule::new();
        schedule.add(systems);
        Self::with(schedule)
    }

    /// For those systems of a game's schedule that are in the group `G`, or in a group within it.
    ///
    /// # Errors
    /// If the schedule's order cannot hold, or it has no system in that group.
    pub fn for_group<G: SystemGroup>(mut schedule: Schedule) -> Result<Self> {
        schedule.disable_outside::<G>()?;
        Ok(Self::with(schedule))
    }

    fn with(schedule: Schedule) -> Self {
        let mut world = World::with_threads(1);
        world.log_commands(true);
        world.log_events(true);
        Self { world, schedule, cursors: HashMap::new() }
    }

    /// The world, to look at.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The world, to set up.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Runs that many frames, each `delta` long.
    ///
    /// # Errors
    /// That of the first frame which fails. No later one is run.
    pub fn run(&mut self, frames: u32, delta: Duration) -> Result {
        self.world.time_mut().set_delta(delta);
        (0..frames).try_for_each(|_| self.schedule.run(&mut self.world))
    }

    /// The commands that the systems have recorded since the last call, played or not.
    pub fn take_commands(&mut self) -> Vec<CommandRecord> {
        self.world.take_command_log()
    }

    /// The events of one type that were sent since the last call.
    ///
    /// # Panics
    /// If more than a million were waiting, so that the world has dropped some.
    #[track_caller]
    pub fn take_events<E: Event>(&mut self) -> &[E] {
        let cursor = self.cursors.entry(TypeId::of::<E>()).or_insert_with(|| Box::new(EventCursor::<E>::new()));
        let mut reader = self.world.events::<E>(cursor.downcast_mut().expect("it was found by its type"));
        let (lost, name) = (reader.lost(), type_name::<E>());
        assert!(
            lost == 0,
            "{lost} events `{name}` were dropped unread; take them more often, or raise `World::keep_events`"
        );
        reader.read_all()
    }
}
