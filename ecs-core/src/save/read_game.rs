//! Checks and decodes all of a whole game but its entities, and puts the game in place.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use hashbrown::HashSet;

use super::document::{Game, Value};
use super::invalid;
use super::read::Reading;
use super::required::MissingRequired;
use super::types::Found;
use crate::error::{FirstPanic, Result};
use crate::event::{QueueHeader, Retention};
use crate::schedule::Schedule;
use crate::snapshot::{RunnerState, install_memories};
use crate::storage::{BoxedResource, LoadedSiblings, Storage, Timeline, Version};
use crate::world::{Counters, EventNumber, QueueType, RecordedBuffer, Seed, Time, World};

/// The fixed steps that the first frame after a load may owe: three days' worth, at 60 a second.
const MAX_DUE_STEPS: u64 = 1 << 24;
/// No game counts this far, and one that starts from here cannot overflow.
const MAX_COUNT: u64 = 10_u64.pow(18);
/// The slots that a save may leave unlisted, beyond as many as it lists. They are never used again.
const SPARE_SLOTS: u64 = 1 << 16;

pub(super) struct LoadedGame {
    storage: Storage,
    counters: Counters,
    resources: Vec<BoxedResource>,
    /// The resources that the saved world is known to have lacked.
    absent: HashSet<TypeId>,
    pending: Vec<RecordedBuffer>,
    runner_states: Vec<Vec<RunnerState>>,
}

impl LoadedGame {
    pub(super) fn install(self, world: &mut World, schedules: Vec<&mut Schedule>) {
        let Self { mut storage, counters, resources, absent, pending, runner_states } = self;
        let readers = world.readers_before_jump();
        let mut old_resources = None;
        world.change_storage(|current, _| {
            old_resources = Some(current.resources.replace(resources, |id| !absent.contains(&id)));
            std::mem::swap(&mut storage.resources, &mut current.resources);
            storage.take_rules(current);
            std::mem::swap(&mut storage, current);
        });
        let mut panic = FirstPanic::default();
        panic.run(|| world.jump_to(counters, pending, readers));
        panic.run(|| world.begin_history());
        panic.run(|| install_memories(runner_states, schedules, world));
        panic.run(|| drop(storage));
        panic.run(|| drop(old_resources));
        panic.resume();
    }
}

pub(super) fn count(number: u64, place: impl fmt::Display) -> Result<u64> {
    if number > MAX_COUNT {
        Err(invalid(format_args!("{place} is {number}, which is more than any game reaches; the limit is 10^18")))
    } else {
        Ok(number)
    }
}

impl Reading<'_> {
    pub(super) fn game(&self, schedules: &mut [&mut Schedule], world: &World) -> Result<LoadedGame> {
        let game = (self.document)
            .game
            .as_ref()
            .ok_or_else(|| invalid("it holds only some entities, and no game; use `World::load_entities`"))?;
        let (resources, mut counters, (tables, dead_links)) =
            (self.resources(game)?, self.counters(game)?, self.tables(None)?);

        let ids = || tables.iter().flat_map(|table| &table.entities).chain(&game.free);
        let slots = ids().map(|id| u64::from(id.index()) + 1).fold(game.slots, u64::max);
        let listed = ids().count() as u64;
        if slots > (2 * listed + SPARE_SLOTS).min(1 << 31) {
            return Err(invalid(format_args!(
                "`slots` or its highest id asks for {slots} entity slots, but it lists only {listed} ids"
            )));
        }
        let mut storage = Storage::for_loading(slots as usize, &game.free);
        let missing = MissingRequired::make(&tables, |entity| entity);
        let (pending, runner_states) = (
            self.pending(&game.pending, game.time.tick)?,
            self.runner_states(game, schedules, world, &missing, &mut counters)?,
        );
        let mut siblings = LoadedSiblings::default();
        for table in tables {
            storage.adopt_loaded(&table.entities, table.columns, &mut siblings, counters.version);
        }
        dead_links.into_iter().for_each(|link| link.drop_from(&mut storage, counters.version));
        missing.add_to(&mut storage, counters.version);

        let named = |name: &String| if let Found::Type(saved, _) = self.types.find(name) { Some(saved) } else { None };
        let absent_resources = game.absent_resources.iter().filter_map(named).map(|saved| saved.id);
        let absent_events = game.absent_events.iter().filter_map(|name| Some(named(name)?.event?.queue.resource.id()));
        Ok(LoadedGame {
            storage,
            counters,
            resources,
            absent: absent_resources.chain(absent_events).collect(),
            pending,
            runner_states,
        })
    }

    fn resources(&self, game: &Game<'_>) -> Result<Vec<BoxedResource>> {
        let mut loaded: Vec<BoxedResource> = Vec::new();
        let mut add = |resource: BoxedResource, name: &str| {
            if loaded.iter().any(|earlier| earlier.view().id() == resource.view().id()) {
                return Err(invalid(format_args!("\"{name}\" is listed twice among its resources or events")));
            }
            loaded.push(resource);
            Ok(())
        };
        for Value { r#type: name, value } in &game.resources {
            if let Some(known) = self.look_up(name, "resource", |saved| saved.resource, &"`resources`")? {
                add(self.decode(&known, &value.0, known.part.read, &|_| format!("the resource \"{name}\""))?, name)?;
            }
        }
        for events in &game.events {
            let name = &events.r#type;
            let Some(known) = self.look_up(name, "event", |saved| saved.event, &"`events`")? else { continue };
            let length = events.values.len();
            let left = usize::try_from(length).ok().and_then(|length| self.budget.get().checked_sub(length));
            let too_many =
                || invalid(format_args!("{length} events \"{name}\" are more than a save of this size can hold"));
            let left = left.ok_or_else(too_many)?;
            let queue = QueueHeader::new(
                EventNumber(count(events.first, format_args!("`first` of the events \"{name}\""))?),
                events.frames.iter().map(|&(tick, first)| (tick, EventNumber(first))).collect(),
                Retention { frames: events.keep_frames, latest: events.keep_latest },
            );
            let read = known.part.read;
            let place = |index| format!("event {index} of \"{name}\"");
            add(self.decode(&known, &events.values, |source| read(queue, source), &place)?, name)?;
            // An event that is itself a collection has been paid for.
            self.budget.set(self.budget.get().min(left));
        }
        Ok(loaded)
    }

    /// Events that were saved have been looked up already, so an unknown name had none.
    pub(super) fn queue_named(&self, name: &str) -> Option<&'static QueueType> {
        Some(self.look_up(name, "event", |saved| saved.event, &"").ok()??.part.queue)
    }

    fn counters(&self, game: &Game<'_>) -> Result<Counters> {
        count(game.time.tick, "`tick`")?;
        count(game.time.steps.unwrap_or(0), "`steps`")?;
        let time = Time::from_parts(game.time).ok_or_else(|| {
            invalid("in `time`, `stepped_ns` is beyond `elapsed_ns`, `fixed_delta_ns` is not from 1 µs to 100 years, or `scale` is not from 0 to 1,000,000")
        })?;
        let due = time.due_steps();
        if due > MAX_DUE_STEPS {
            return Err(invalid(format_args!(
                "its next frame would take {due} fixed steps, and the limit is {MAX_DUE_STEPS}; lower the catch-up, `max_catch_up_ns`"
            )));
        }
        let seed = crate::util::hexadecimal::parse(&game.seed);
        let seed = seed
            .ok_or_else(|| invalid(format_args!("`seed` is \"{}\", and not a number such as \"0x2a\"", game.seed)))?;
        let skipped = game
            .skipped_commands
            .iter()
            .map(|(system, skipped)| Ok((system.as_str().into(), count(*skipped, "a count in `skipped_commands`")?)));
        let lone_reader = |(system, event, next): &(String, String, u64)| {
            let system =
                self.types.renamed_system(system, |new| game.lone_readers.iter().any(|reader| reader.0 == new));
            Some((system.into(), self.queue_named(event)?, EventNumber(*next)))
        };
        Ok(Counters {
            time,
            seed: Seed { value: seed, lone_runs: game.lone_runs },
            version: Version(count(game.change_version, "`change_version`")?).max(Version::FIRST),
            timeline: Timeline::new(),
            has_marks: false,
            skipped_commands: skipped.collect::<Result<_>>()?,
            lone_readers: game.lone_readers.iter().filter_map(lone_reader).collect(),
            ran_before_load: Arc::default(),
        })
    }
}
