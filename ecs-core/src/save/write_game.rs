//! Writes all of a whole game but its entities.

use std::any::{Any, TypeId};
use std::fmt;

use super::document::{Events, Game, Local, System, Value, function_name, system_name};
use super::payload::Single;
use super::saved_type::SavedType;
use super::watches::WrittenShadows;
use super::write::{Writing, unnamed_type};
use crate::error::{Result, catch};
use crate::schedule::{Schedule, Visit};
use crate::snapshot::{Role, capture_watches, is_left_out, reader_positions};
use crate::world::{Counters, EventNumber};

impl Writing<'_> {
    pub(super) fn game(&self, schedules: &mut [&mut Schedule]) -> Result<Game<'static>> {
        let Counters { time, seed, version, skipped_commands, lone_readers, .. } = self.world.counters();
        let lone_readers = lone_readers.iter().filter_map(|(system, queue, next)| {
            Some((system.to_string(), self.types.of_queue(queue.resource.id())?.0.name.to_string(), next.0))
        });
        let allocator = self.read_view.storage().allocator();
        let mut shadows = WrittenShadows::new();
        let mut game = Game {
            time: time.to_parts(),
            seed: format!("{:#x}", seed.value),
            lone_runs: seed.lone_runs,
            change_version: version.0,
            slots: allocator.slot_count() as u64,
            free: allocator.vacant_ids().collect(),
            resources: Vec::new(),
            events: Vec::new(),
            absent_resources: Vec::new(),
            absent_events: Vec::new(),
            schedules: schedules
                .iter_mut()
                .map(|schedule| self.systems(schedule, &mut shadows))
                .collect::<Result<_>>()?,
            pending: self.world.pending().with_pending(|pending| {
                catch("saving a value", || pending.iter_mut().map(|recorded| self.buffer(recorded)).collect())
            })?,
            skipped_commands: skipped_commands.iter().map(|(system, count)| (system.to_string(), *count)).collect(),
            lone_readers: lone_readers.collect(),
            shadows: shadows.into_iter().map(|(_, shadow)| shadow).collect(),
        };
        self.add_resources(&mut game)?;
        Ok(game)
    }

    fn add_resources(&self, game: &mut Game<'static>) -> Result {
        let mut unsaved = self.read_view.resources();
        unsaved.retain(|resource| !resource.is_blank());
        let mut take = |id| unsaved.iter().position(|resource| resource.id() == id).map(|index| unsaved.remove(index));
        for saved in self.types.all() {
            let name = || saved.name.to_string();
            match saved.resource.map(|part| (part, take(saved.id))) {
                Some((part, Some(resource))) => {
                    game.resources.push(self.value(saved, (part.value)(resource), &Role::of(resource))?)
                }
                Some((_, None)) => game.absent_resources.push(name()),
                None => {}
            }
            match saved.event.map(|part| (part, take(part.queue.resource.id()))) {
                Some((part, Some(resource))) => {
                    let (queue, events) = (part.split)(resource);
                    self.descriptions.borrow_mut().entry(saved.name.clone()).or_default().shape.require_a_byte();
                    let values = self.list(saved, &|_| Role::of(resource).to_string(), |list, description| {
                        events.into_iter().try_for_each(|event| (saved.encode)(event, list, description))
                    })?;
                    game.events.push(Events {
                        r#type: name(),
                        values,
                        first: queue.first.0,
                        frames: queue.frames.iter().map(|&(tick, first)| (tick, first.0)).collect(),
                        keep_frames: queue.retention.frames,
                        keep_latest: queue.retention.latest,
                    });
                }
                Some((_, None)) => game.absent_events.push(name()),
                None => {}
            }
        }
        match unsaved.into_iter().find(|resource| !self.world.leaves_out_resource(resource.id())).map(Role::of) {
            Some(role) => Err(unnamed_type(role, if matches!(role, Role::Event(_)) { "event" } else { "resource" })),
            None => Ok(()),
        }
    }

    fn systems(&self, schedule: &mut Schedule, shadows: &mut WrittenShadows) -> Result<Vec<System<'static>>> {
        let (mut systems, mut done) = (Vec::new(), Vec::new());
        schedule.visit_runners(self.world, &mut |Visit { key, runner, is_enabled, hook, .. }| {
            let named =
                |(queue, next): (TypeId, EventNumber)| Some((self.types.of_queue(queue)?.0.name.to_string(), next.0));
            let readers = reader_positions(runner).into_iter().filter_map(named).collect();
            let (progress, mut locals) = (runner.progress(self.world), Vec::new());
            let function = function_name(runner.function);
            for (parameter, local, slot) in runner.named_locals() {
                let role = Role::Local((local.name)());
                let value = match self.types.of_type(local.id).and_then(|saved| Some((saved, saved.local?))) {
                    Some((saved, part)) => {
                        (part.value)(&**slot).map(|value| self.value(saved, value, &role)).transpose()
                    }
                    None if is_left_out(local.id, self.world) => Ok(None),
                    None => Err(unnamed_type(role, "local")),
                };
                let value = value.map_err(|error| error.in_system(&key.name))?;
                locals.extend(value.map(|Value { r#type, value }| Local { name: parameter.to_owned(), r#type, value }));
            }
            let watches = capture_watches(runner, self.world, &|watched| self.extent_of(watched), &mut done).and_then(
                |memories| {
                    memories
                        .into_iter()
                        .filter_map(|(data, memory)| self.watch(data, memory, shadows).transpose())
                        .collect()
                },
            );
            systems.push(System {
                name: system_name(&key.name),
                condition: key.condition,
                function,
                hook: hook.map_or_else(String::new, |hook| hook.text()),
                enabled: *is_enabled,
                updated: progress.has_updated,
                since: progress.since.0,
                runs: progress.runs,
                walks: progress.walks,
                locals,
                readers,
                watches: watches.map_err(|error| error.in_system(&key.name))?,
            });
            Ok(())
        })?;
        Ok(systems)
    }

    fn value(&self, saved: &SavedType, value: &dyn Any, place: &dyn fmt::Display) -> Result<Value<'static>> {
        let list =
            self.list(saved, &|_| place.to_string(), |list, description| (saved.encode)(value, list, description))?;
        Ok(Value { r#type: saved.name.to_string(), value: Single(list) })
    }
}
