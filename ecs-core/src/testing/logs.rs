//! The commands and events that a test has not taken yet.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;

use ecs_core::CommandRecord;
use ecs_core::prelude::*;

/// A world that logs its events keeps at least this many of a type, once it drops any.
const KEPT_EVENTS: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Logs {
    commands: Vec<CommandRecord>,
    /// An `EventCursor` for each type that was taken.
    cursors: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    /// Set when systems may have run on a world that was not logging.
    pub(super) has_gap: bool,
}

impl Logs {
    /// Precedes each frame, for the test may have put another world in place.
    pub(super) fn start(world: &mut World) {
        world.log_commands(true);
        world.log_events(true);
    }

    /// Follows each frame.
    pub(super) fn collect(&mut self, world: &mut World) {
        self.has_gap |= !world.logs_commands();
        self.commands.append(&mut world.take_command_log());
        Self::start(world);
    }

    #[track_caller]
    fn assert_whole(&mut self, world: &mut World) {
        self.collect(world);
        assert!(
            !self.has_gap,
            "the logs have a gap, for the world was replaced or its log switched off; if that is meant, call `accept_gap`"
        );
    }

    #[track_caller]
    pub(super) fn take_commands(&mut self, world: &mut World) -> Vec<CommandRecord> {
        self.assert_whole(world);
        std::mem::take(&mut self.commands)
    }

    #[track_caller]
    pub(super) fn take_events<'w, E: Event>(&'w mut self, world: &'w mut World) -> &'w [E] {
        self.assert_whole(world);
        let cursor = self.cursors.entry(TypeId::of::<E>()).or_insert_with(|| Box::new(EventCursor::<E>::new()));
        let mut reader = world.events::<E>(cursor.downcast_mut().expect("it was found by its type"));
        let (lost, name) = (reader.lost(), type_name::<E>());
        // With fewer left, the lost ones were gone before the test had this world.
        assert!(
            lost == 0 || reader.len() < KEPT_EVENTS,
            "{lost} events `{name}` were dropped unread; take them more often, or raise `World::keep_events`"
        );
        reader.read_all()
    }
}
