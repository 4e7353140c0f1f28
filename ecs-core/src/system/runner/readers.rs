//! What a runner does for its event readers: it gives them their positions, and settles those after each run.

use std::sync::Arc;

use super::Runner;
use crate::access::{AccessSet, Data, DataAccess, Mode};
use crate::error::{Result, accumulate};
use crate::storage::Grant;
use crate::system::ReaderState;
use crate::world::{EventNumber, Position, ReaderKind, World};

impl Runner {
    /// The system's own readers, without those of its conditions.
    pub(crate) fn readers(&mut self) -> &mut [ReaderState] {
        &mut self.params.events.readers
    }

    fn positions(&self) -> impl Iterator<Item = &Position> {
        self.params.events.readers.iter().filter_map(|reader| reader.position.as_deref())
    }

    /// Visits the system's own readers, and then those of its conditions.
    fn for_each_reader(&mut self, visit: &mut dyn FnMut(&mut ReaderState)) {
        self.readers().iter_mut().for_each(&mut *visit);
        self.conditions.iter_mut().for_each(|condition| condition.for_each_reader(visit));
    }

    pub(crate) fn has_readers(&self) -> bool {
        !self.params.events.readers.is_empty() || self.conditions.iter().any(Self::has_readers)
    }

    /// Whether both the system and its conditions have readers.
    pub(crate) fn shares_events_with_conditions(&self) -> bool {
        !self.params.events.readers.is_empty() && self.conditions.iter().any(Self::has_readers)
    }

    /// Starts each reader that has no position in the world. It waits for the jobs that send that reader's events.
    pub(crate) fn start_readers(&mut self, world: &World, kind: ReaderKind) {
        self.for_each_reader(&mut |reader| {
            reader.position.take_if(|position| !position.is_in(world.readers()));
            reader.position.get_or_insert_with(|| world.add_fresh_reader(reader.queue, kind));
        });
    }

    /// Readies the system for one run outside any schedule. The world keeps its readers' positions for the next.
    pub(crate) fn attach_alone(&mut self, world: &mut World) {
        self.enter(world);
        if self.has_readers() {
            let known = world.lone_readers.get(&self.name).cloned().unwrap_or_default();
            self.give_positions(known);
            self.start_readers(world, ReaderKind::RunSystem);
            let mut positions = Vec::new();
            self.for_each_reader(&mut |reader| positions.extend(reader.position.clone()));
            world.lone_readers.insert(self.name.clone(), positions);
        }
    }

    /// Takes the positions from its readers and those of its conditions. Events stop waiting once they are dropped.
    pub(crate) fn take_positions(&mut self) -> Vec<Arc<Position>> {
        let mut positions = Vec::new();
        self.for_each_reader(&mut |reader| positions.extend(reader.position.take()));
        positions
    }

    /// Gives each reader the next of the positions for its type of event, if there is one.
    pub(crate) fn give_positions(&mut self, mut positions: Vec<Arc<Position>>) {
        self.for_each_reader(&mut |reader| {
            // A new reader names the game's queue until it first runs in a view.
            let queues = [reader.queue.resource, (reader.declared.outlet)().queue.resource];
            let found = positions.iter().position(|position| queues.contains(&position.queue.resource));
            reader.position = found.map(|index| positions.remove(index));
        });
        // A condition that is new must see the events that wait for its system.
        let own = &self.params.events.readers;
        for reader in self.conditions.iter_mut().flat_map(Self::readers).filter(|reader| reader.position.is_none()) {
            let mut same = own.iter().filter(|own| own.queue.resource == reader.queue.resource);
            reader.position = same.find_map(|own| own.position.as_ref()?.fork());
        }
    }

    /// Follows a run. It fails if a reader has lost events and did not ask. Either way the next run hears no more of it.
    pub(super) fn check_losses(&self, grant: Grant<'_>) -> Result {
        let mut outcome = Ok(());
        for position in self.positions() {
            position.move_to(position.next().max((position.queue.kept)(grant).start));
            accumulate(&mut outcome, position.check_loss());
        }
        outcome
    }

    /// Precedes the test of a condition.
    pub(super) fn note_positions(&mut self) {
        for reader in self.readers() {
            reader.before_test = reader.position.as_ref().map_or(EventNumber(0), |position| position.next());
        }
    }

    /// Gives a condition back the events that its latest test read.
    pub(super) fn unread_events(&mut self) {
        for reader in self.readers() {
            reader.position.iter().for_each(|position| position.move_to(reader.before_test));
        }
    }

    /// Counts all events as seen by a condition that has looked at them, and read none.
    pub(super) fn skip_events(&self, grant: Grant<'_>) {
        for ReaderState { queue, position, before_test, .. } in &self.params.events.readers {
            if let Some(position) = position.as_ref().filter(|position| position.next() == *before_test) {
                position.move_to((queue.kept)(grant).end);
            }
        }
    }

    /// The queues of the system's readers, and those of its conditions.
    pub(crate) fn queues_read(&mut self) -> AccessSet {
        let mut queues = AccessSet::new();
        self.for_each_reader(&mut |reader| {
            queues.push(DataAccess::everywhere(Data::Resource(reader.queue.resource), Mode::Read));
        });
        queues
    }

    /// Counts all events as read by the system and its conditions. The grant covers `queues_read`.
    pub(crate) fn pass_events(&mut self, grant: Grant<'_>) {
        self.for_each_reader(&mut |ReaderState { queue, position, .. }| {
            position.iter().for_each(|position| position.move_to((queue.kept)(grant).end));
        });
    }

    /// Keeps the conditions open for the events that `guarded` has left unread. One with a `Local` may have noted what
    /// it read, and must not get it twice.
    pub(crate) fn keep_open_for(&self, guarded: &Self) {
        let forgetful = self.conditions.iter().filter(|condition| condition.params.locals.is_empty());
        for ReaderState { queue, position, before_test, .. } in forgetful.flat_map(|test| &test.params.events.readers) {
            let Some(position) = position else { continue };
            for unread in guarded.positions().filter(|unread| unread.queue.resource == queue.resource) {
                position.move_to(position.next().min(unread.next().max(*before_test)));
            }
        }
    }
}
