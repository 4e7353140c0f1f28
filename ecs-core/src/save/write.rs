//! Turns a world into a document.

use std::any::{Any, TypeId};
use std::fmt;

use hashbrown::HashSet;

use super::counters::MoreCounters;
use super::document::{Buffer, Column, Command, Document, Events, Game, System, Table, Time, Value, system_name};
use super::family::Children;
use super::payload::{List, Single};
use super::types::{AsComponent, SavedType};
use super::{Format, SaveTypes, unsavable};
use crate::component::ComponentInfo;
use crate::entity::{Entity, TableId};
use crate::error::{Error, Result, catch};
use crate::hierarchy::Links;
use crate::schedule::{Schedule, Visit};
use crate::snapshot::{Role, is_left_out, reader_positions};
use crate::storage::Settled;
use crate::world::{CommandKind, Counters, EventNumber, Outline, Point, Recorded, World};

pub(super) struct Writing<'a> {
    pub(super) world: &'a World,
    pub(super) settled: Settled<'a>,
    pub(super) types: &'a SaveTypes,
    pub(super) format: Format,
}

impl<'a> Writing<'a> {
    /// With `schedules` it is of the whole game; with `only`, of those entities.
    pub(super) fn document(
        &self,
        schedules: Option<&mut [&mut Schedule]>,
        only: Option<&[Entity]>,
    ) -> Result<Document<'static>> {
        if let Some(dead) = only.into_iter().flatten().find(|&&entity| !self.world.contains(entity)) {
            return Err(dead.dead("save"));
        }
        let only: Option<HashSet<Entity>> = only.map(|entities| entities.iter().copied().collect());
        let tables =
            self.settled.storage().tables().ids().filter_map(|table| self.table(table, only.as_ref()).transpose());
        Ok(Document {
            tables: tables.collect::<Result<_>>()?,
            game: schedules.map(|schedules| self.game(schedules)).transpose()?,
        })
    }

    /// `None` if it is left out.
    fn component(&self, info: &'static ComponentInfo) -> Result<Option<(&'a SavedType, AsComponent)>> {
        let saved_as = if info == ComponentInfo::of::<Links>() { ComponentInfo::of::<Children>() } else { info };
        match self.types.of_type(saved_as.id).and_then(|saved| Some((saved, saved.component?))) {
            None if !self.world.leaves_out_component(info) => Err(unlisted(Role::Component(info.name()), "component")),
            found => Ok(found),
        }
    }

    /// An empty table is saved too, for it fixes where its future entities come in the order of iteration.
    fn table(&self, id: TableId, only: Option<&HashSet<Entity>>) -> Result<Option<Table<'static>>> {
        let is_saved = |entity: &Entity| only.is_none_or(|only| only.contains(entity));
        let all = self.settled.storage().tables()[id].entities();
        let rows: Vec<usize> = (0..all.len()).filter(|&row| is_saved(&all[row])).collect();
        if rows.is_empty()
            && (only.is_some() || self.settled.columns(id).any(|(column, _)| self.component(column.info()).is_err()))
        {
            return Ok(None);
        }
        let mut columns = Vec::new();
        for (column, values) in self.settled.columns(id) {
            let (info, mut list) = (column.info(), List::new(self.format));
            let Some((saved, component)) = self.component(info)? else { continue };
            for &row in &rows {
                let place = format_args!("`{info}` of entity {}", all[row]);
                if component.info == info {
                    encode(saved, (component.row)(values, row), &mut list, &place)?;
                } else {
                    let children = Children(self.world.hierarchy().children(all[row]).filter(is_saved).collect());
                    encode(saved, &children, &mut list, &place)?;
                }
            }
            let marks = || column.marks(if only.is_some() { 0 } else { all.len() });
            columns.push(Column {
                r#type: saved.name.to_string(),
                values: list,
                off: rows.iter().filter(|&&row| !column.is_on(row)).map(|&row| all[row]).collect(),
                changed: marks().map(|marks| marks.changed.0).collect(),
                toggled: marks().filter(|_| info.is_enableable()).map(|marks| marks.toggled.0).collect(),
            });
        }
        columns.sort_by(|left, right| left.r#type.cmp(&right.r#type));
        Ok(Some(Table { entities: rows.iter().map(|&row| all[row]).collect(), columns }))
    }

    fn game(&self, schedules: &mut [&mut Schedule]) -> Result<Game<'static>> {
        let counters = self.world.counters();
        let more = MoreCounters::of(&counters, self.types);
        let Counters { time, seed, version, skipped_commands, .. } = counters;
        let (time, allocator) = (time.to_parts(), self.settled.storage().allocator());
        let mut game = Game {
            time: Time {
                tick: time.tick,
                elapsed_ns: time.elapsed,
                stepped_ns: time.stepped,
                delta_ns: time.delta,
                fixed_delta_ns: time.fixed_delta,
                max_catch_up_ns: time.max_catch_up,
            },
            seed: format!("{:#x}", seed.value),
            lone_runs: seed.lone_runs,
            change_version: version.0,
            slots: allocator.slot_count() as u64,
            free: allocator.vacant_ids().collect(),
            resources: Vec::new(),
            events: Vec::new(),
            absent_resources: Vec::new(),
            absent_events: Vec::new(),
            schedules: schedules.iter_mut().map(|schedule| self.systems(schedule)).collect::<Result<_>>()?,
            pending: self.world.outbox().with_pending(|pending| {
                catch("saving a value", || pending.iter_mut().map(|recorded| self.buffer(recorded)).collect())
            })?,
            skipped_commands: skipped_commands.iter().map(|(system, count)| (system.to_string(), *count)).collect(),
        };
        self.add_resources(&mut game)?;
        if let Some((more, saved)) = more.zip(self.types.of_type(TypeId::of::<MoreCounters>())) {
            game.resources.push(self.value(saved, &more, &MoreCounters::NAME)?);
        }
        Ok(game)
    }

    fn add_resources(&self, game: &mut Game<'static>) -> Result {
        let mut unsaved = self.settled.resources();
        unsaved.retain(|resource| !resource.is_blank());
        let mut take = |id| unsaved.iter().position(|resource| resource.id() == id).map(|index| unsaved.remove(index));
        for saved in self.types.all().into_iter().filter(|saved| saved.id != TypeId::of::<MoreCounters>()) {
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
                    let ((queue, events), mut values) = ((part.split)(resource), List::new(self.format));
                    events.into_iter().try_for_each(|event| encode(saved, event, &mut values, &Role::of(resource)))?;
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
            Some(role) => Err(unlisted(role, if matches!(role, Role::Event(_)) { "event" } else { "resource" })),
            None => Ok(()),
        }
    }

    fn systems(&self, schedule: &mut Schedule) -> Result<Vec<System<'static>>> {
        let mut systems = Vec::new();
        schedule.visit_runners(self.world, &mut |Visit { key, runner, is_enabled, .. }| {
            let named =
                |(queue, next): (TypeId, EventNumber)| Some((self.types.of_queue(queue)?.0.name.to_string(), next.0));
            let readers = reader_positions(runner).into_iter().filter_map(named).collect();
            let (progress, mut locals) = (runner.progress(self.world), Vec::new());
            for (local, slot) in runner.locals() {
                let role = Role::Local((local.name)());
                let value = match self.types.of_type(local.id).and_then(|saved| Some((saved, saved.local?))) {
                    Some((saved, part)) => {
                        (part.value)(&**slot).map(|value| self.value(saved, value, &role)).transpose()
                    }
                    None if is_left_out(&local, self.world) => Ok(None),
                    None => Err(unlisted(role, "local")),
                };
                locals.extend(value.map_err(|error| error.in_system(&key.name))?);
            }
            systems.push(System {
                name: system_name(&key.name),
                condition: key.condition,
                enabled: *is_enabled,
                updated: progress.has_updated,
                since: progress.since.0,
                runs: progress.runs,
                locals,
                readers,
            });
            Ok(())
        })?;
        Ok(systems)
    }

    fn buffer(&self, Recorded { point, system, buffer, .. }: &mut Recorded) -> Result<Buffer<'static>> {
        let (Point::Named(id) | Point::Group(id)) = *point;
        let Some(point) = self.types.of_type(id).filter(|saved| saved.is_point && *point == Point::Named(id)) else {
            let fault =
                "its commands wait for a playback point that has no name; add that with `SaveTypes::playback_point`";
            return Err(unsavable(fault).in_system(system));
        };
        let mut commands = Vec::new();
        buffer.outline(&mut |outline| commands.push(self.command(&outline)));
        let commands = commands.into_iter().filter_map(Result::transpose).collect::<Result<_>>();
        let commands = commands.map_err(|error| error.in_system(system))?;
        Ok(Buffer { system: system.to_string(), point: point.name.to_string(), commands })
    }

    fn command(&self, outline: &Outline<'_>) -> Result<Option<Command<'static>>> {
        let [entity, placeholder] = [outline.target, outline.placeholder].map(|id| id.unwrap_or(Entity::DANGLING));
        let components = || {
            let mut values = Vec::new();
            for (index, &info) in outline.components.iter().enumerate() {
                if let Some((saved, component)) = self.component(info)? {
                    let place = format_args!("`{info}` in a command");
                    (outline.lend)(index, &mut |value| {
                        values.push(self.value(saved, (component.row)(value, 0), &place))
                    });
                }
            }
            values.into_iter().collect::<Result<Vec<_>>>()
        };
        // No saved entity has a component that is not in the list.
        let listed = outline.components.iter().filter_map(|info| self.component(info).ok().flatten());
        let mut names = listed.map(|(saved, _)| saved.name.to_string());
        Ok(Some(match outline.kind {
            CommandKind::Spawn => Command::Spawn { placeholder, components: components()? },
            CommandKind::Instantiate => Command::Instantiate { placeholder, prefab: entity, components: components()? },
            CommandKind::Despawn => Command::Despawn { entity },
            CommandKind::Insert => Command::Insert { entity, components: components()? },
            CommandKind::Remove => Command::Remove { entity, types: names.collect() },
            CommandKind::Enable | CommandKind::Disable => {
                let on = outline.kind == CommandKind::Enable;
                return Ok(names.next().map(|r#type| Command::SetEnabled { entity, r#type, on }));
            }
            CommandKind::Edit | CommandKind::Other => {
                return Err(unsavable(
                    "a command that is not a spawn, instantiate, despawn, insert, remove or set_enabled is still to be played; record it with `Commands` that play within the frame",
                ));
            }
        }))
    }

    fn value(&self, saved: &SavedType, value: &dyn Any, place: &dyn fmt::Display) -> Result<Value<'static>> {
        let mut list = List::new(self.format);
        encode(saved, value, &mut list, place)?;
        Ok(Value { r#type: saved.name.to_string(), value: Single(list) })
    }
}

fn encode(saved: &SavedType, value: &dyn Any, list: &mut List<'_>, place: &dyn fmt::Display) -> Result {
    (saved.encode)(value, list).map_err(|fault| unsavable(format_args!("{place}: {fault}")))
}

fn unlisted(role: Role, method: &str) -> Error {
    unsavable(format_args!(
        "{role} has no name; add it with `SaveTypes::{method}`, or leave it out with {}",
        role.leave_out()
    ))
}
