//! The commands and events that a test has not taken yet.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;

use ecs_core::CommandRecord;
use ecs_core::inspect::Revision;
use ecs_core::prelude::*;

/// A world that logs its events keeps at least this many of a type, once it drops any.
const KEPT_EVENTS: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Logs {
    commands: Vec<CommandRecord>,
    /// An `EventCursor` for each type that was taken, and the value of `frames` at that time.
    cursors: HashMap<TypeId, (Box<dyn Any + Send + Sync>, u64)>,
    /// How many frames the harness has run.
    frames: u64,
    /// The world's, when it was last looked at.
    revision: Option<Revision>,
    /// The value of `frames` when the world's events were last replaced. Those not taken by then are gone.
    replaced_at: u64,
    /// Set when systems may have run on a world that was not logging.
    has_gap: bool,
}

impl Logs {
    pub(super) fn start(world: &mut World) {
        world.log_commands(true);
        world.log_events(true);
    }

    /// The test may have put another world in place.
    pub(super) fn begin_frame(&mut self, world: &mut World) {
        self.notice_replacement(world);
        Self::start(world);
    }

    pub(super) fn end_frame(&mut self, world: &mut World) {
        self.frames += 1;
        self.collect(world);
    }

    pub(super) fn accept_gap(&mut self, world: &mut World) {
        self.notice_replacement(world);
        self.collect(world);
        (self.has_gap, self.replaced_at) = (false, 0);
    }

    fn notice_replacement(&mut self, world: &World) {
        if self.revision.replace(world.revision()) != Some(world.revision()) || !world.logs_commands() {
            self.replaced_at = self.frames;
        }
    }

    fn collect(&mut self, world: &mut World) {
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
        self.notice_replacement(world);
        self.assert_whole(world);
        let (name, new) = (type_name::<E>(), || (Box::new(EventCursor::<E>::new()) as _, 0));
        let (cursor, taken_at) = self.cursors.entry(TypeId::of::<E>()).or_insert_with(new);
        assert!(
            *taken_at >= self.replaced_at,
            "the log of `{name}` has a gap, for a restore, a load or another world replaced events that were not taken; take them first, or call `accept_gap`"
        );
        *taken_at = self.frames;
        let mut reader = world.events::<E>(cursor.downcast_mut().expect("it was found by its type"));
        let lost = reader.lost();
        // With fewer left, the lost ones were gone before the test had this world.
        assert!(
            lost == 0 || reader.len() < KEPT_EVENTS,
            "{lost} events `{name}` were dropped unread; take them more often, or raise `World::keep_events`"
        );
        reader.read_all()
    }
}
