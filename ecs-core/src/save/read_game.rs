//! Checks and decodes all of a whole game but its entities, and puts the game in place.

use std::any::TypeId;
use std::fmt;

use hashbrown::HashSet;

use super::counters::MoreCounters;
use super::document::{Document, Game, System, Value, system_name};
use super::invalid;
use super::read::Reading;
use super::types::Found;
use crate::error::{FirstPanic, Result};
use crate::event::{Ledger, Retention};
use crate::schedule::Schedule;
use crate::snapshot::{LocalValue, Memory, install_memories};
use crate::storage::{BoxedResource, Storage, Timeline, Version};
use crate::system::{Cadence, Progress};
use crate::world::{Counters, EventNumber, MOST_WAITING, QueueType, Recorded, Seed, Time, TimeParts, World};

/// No game counts this far, and one that starts from here cannot overflow.
const MAX_COUNT: u64 = 1 << 62;
/// The slots that a save may leave unlisted, beyond as many as it lists. They are never used again.
const SPARE_SLOTS: u64 = 1 << 16;

pub(super) struct LoadedGame {
    storage: Storage,
    counters: Counters,
    resources: Vec<BoxedResource>,
    /// The resources that the saved world is known to have lacked.
    absent: HashSet<TypeId>,
    pending: Vec<Recorded>,
    memories: Vec<Vec<Memory>>,
}

impl LoadedGame {
    pub(super) fn install(self, world: &mut World, schedules: Vec<&mut Schedule>) {
        let Self { mut storage, counters, resources, absent, pending, memories } = self;
        let readers = world.readers_before_jump();
        let old_resources = world.storage_mut().resources.replace(resources, |id| !absent.contains(&id));
        std::mem::swap(&mut storage.resources, &mut world.storage_mut().resources);
        std::mem::swap(&mut storage, world.storage_mut());
        let mut panic = FirstPanic::default();
        panic.run(|| world.jump_to(counters, pending, readers));
        panic.run(|| install_memories(memories, schedules, world));
        panic.run(|| drop(storage));
        panic.run(|| drop(old_resources));
        panic.resume();
    }
}

fn count(number: u64, place: impl fmt::Display) -> Result<u64> {
    if number > MAX_COUNT {
        Err(invalid(format_args!("{place} is {number}, which is more than any game reaches")))
    } else {
        Ok(number)
    }
}

impl Reading<'_> {
    pub(super) fn game(
        &self,
        document: &Document<'_>,
        schedules: &mut [&mut Schedule],
        world: &World,
    ) -> Result<LoadedGame> {
        let game = document
            .game
            .as_ref()
            .ok_or_else(|| invalid("it holds only some entities, and no game; use `World::load_entities`"))?;
        let mut resources = self.resources(game)?;
        let more = resources.extract_if(.., |resource| resource.view().id() == TypeId::of::<MoreCounters>()).next();
        let counters =
            self.counters(game, more.as_ref().map_or(&MoreCounters::default(), |more| more.view().downcast()))?;
        let tables = self.tables(document)?;

        let ids = || tables.iter().flat_map(|table| &table.entities).chain(&game.free);
        let slots = ids().map(|id| u64::from(id.index()) + 1).fold(game.slots, u64::max);
        let listed = ids().count() as u64;
        if slots > (2 * listed + SPARE_SLOTS).min(1 << 31) {
            return Err(invalid(format_args!(
                "`slots` or its highest id asks for {slots} entity slots, but it lists only {listed} ids"
            )));
        }
        let mut storage = Storage::for_loading(slots as usize, &game.free);
        tables.into_iter().for_each(|table| storage.adopt_loaded(&table.entities, table.columns, counters.version));

        let named = |name: &String| if let Found::Type(saved, _) = self.types.find(name) { Some(saved) } else { None };
        let absent_resources = game.absent_resources.iter().filter_map(named).map(|saved| saved.id);
        let absent_events = game.absent_events.iter().filter_map(|name| Some(named(name)?.event?.queue.resource.id()));
        let memories = schedules.iter_mut().enumerate().map(|(index, schedule)| {
            self.memories(game.schedules.get(index).map_or(&[], Vec::as_slice), schedule, game, world)
        });
        Ok(LoadedGame {
            storage,
            counters,
            resources,
            absent: absent_resources.chain(absent_events).collect(),
            pending: self.pending(&game.pending)?,
            memories: memories.collect::<Result<_>>()?,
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
            let queue = Ledger::new(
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

    /// What each runner of the schedule is to remember.
    fn memories(
        &self,
        saved: &[System<'_>],
        schedule: &mut Schedule,
        game: &Game<'_>,
        world: &World,
    ) -> Result<Vec<Memory>> {
        let renamed =
            |system: &System<'_>| system_name(self.types.system_names.get(&system.name).unwrap_or(&system.name));
        let mut unused: Vec<_> = saved.iter().rev().map(|system| (renamed(system), system)).collect();
        let mut memories = Vec::new();
        schedule.visit_runners(world, &mut |visit| {
            let wanted = (system_name(&visit.key.name), visit.key.condition);
            let found = unused.iter().rposition(|(name, system)| *name == wanted.0 && system.condition == wanted.1);
            let mut blank = Memory::blank(&visit);
            // A startup system that was renamed must not set the game up a second time.
            blank.progress.has_updated |= !matches!(visit.runner.cadence, Cadence::Hook(_)) && game.time.tick > 0;
            memories.push(found.map_or(Ok(blank), |index| self.memory(unused.remove(index).1, game))?);
            Ok(())
        })?;
        Ok(memories)
    }

    fn memory(&self, system: &System<'_>, game: &Game<'_>) -> Result<Memory> {
        let place = format_args!("the system `{}`", system.name);
        if system.since > game.change_version {
            return Err(invalid(format_args!("`since` of {place} is after the game's `change_version`")));
        }
        let progress = Progress {
            since: Version(system.since),
            has_updated: system.updated,
            runs: count(system.runs, format_args!("`runs` of {place}"))?,
        };
        let mut locals = Vec::new();
        for Value { r#type: name, value } in &system.locals {
            if let Some(known) = self.look_up(name, "local", |saved| saved.local, &place)? {
                let value =
                    self.decode(&known, &value.0, known.part.read, &|_| format!("the local \"{name}\" of {place}"))?;
                locals.push(LocalValue { id: known.saved.id, value });
            }
        }
        let reader = |(name, next): &(String, u64)| {
            let queue = self.queue_named(name)?;
            // Version 1 was first written by a release that dropped events while a reader was still waiting for them.
            let events = game.events.iter().find(|events| events.r#type == *name);
            let first = events.filter(|events| events.values.len() < MOST_WAITING).map_or(0, |events| events.first);
            Some((queue.resource.id(), EventNumber(first.max(*next))))
        };
        let readers = system.readers.iter().filter_map(reader).collect();
        Ok(Memory { progress, is_enabled: system.enabled, locals, readers })
    }

    /// Events that were saved have been looked up already, so an unknown name had none.
    fn queue_named(&self, name: &str) -> Option<&'static QueueType> {
        Some(self.look_up(name, "event", |saved| saved.event, &"").ok()??.part.queue)
    }

    fn counters(&self, game: &Game<'_>, more: &MoreCounters) -> Result<Counters> {
        let time = Time::from_parts(TimeParts {
            tick: count(game.time.tick, "`tick`")?,
            elapsed: game.time.elapsed_ns,
            stepped: game.time.stepped_ns,
            delta: game.time.delta_ns,
            fixed_delta: game.time.fixed_delta_ns,
            max_catch_up: game.time.max_catch_up_ns,
            steps: more.steps.map(|steps| count(steps, "`steps`")).transpose()?,
            steps_are_claimed: more.steps_are_claimed,
        });
        let time = time.ok_or_else(|| {
            invalid("in `time`, `stepped_ns` is beyond `elapsed_ns`, or `fixed_delta_ns` is not from 0.1 ms to 10 s")
        })?;
        let seed = game.seed.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let seed = seed
            .ok_or_else(|| invalid(format_args!("`seed` is \"{}\", and not a number such as \"0x2a\"", game.seed)))?;
        let skipped = game
            .skipped_commands
            .iter()
            .map(|(system, skipped)| Ok((system.as_str().into(), count(*skipped, "a count in `skipped_commands`")?)));
        let lone_reader = |(system, event, next): &(String, String, u64)| {
            let system = self.types.system_names.get(system).unwrap_or(system);
            Some((system.as_str().into(), self.queue_named(event)?, EventNumber(*next)))
        };
        Ok(Counters {
            time,
            seed: Seed { value: seed, lone_runs: game.lone_runs },
            version: Version(count(game.change_version, "`change_version`")?).max(Version::FIRST),
            timeline: Timeline::new(),
            has_marks: false,
            skipped_commands: skipped.collect::<Result<_>>()?,
            lone_readers: more.readers.iter().filter_map(lone_reader).collect(),
        })
    }
}
