//! Turns a world into a document.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use hashbrown::HashSet;

use super::document::{
    Buffer, Column, Command, Document, Events, Game, Local, System, Table, Time, Value, clock_name, function_name,
    system_name,
};
use super::links::{SourceList, index_name};
use super::payload::{Description, Fault, List, Single};
use super::saved_type::{AsComponent, SavedType};
use super::watches::WrittenShadows;
use super::{Format, SaveTypes, unsavable};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Entity, TableId};
use crate::error::{Error, Result, catch};
use crate::schedule::{Schedule, Visit};
use crate::snapshot::{Role, capture_watches, is_left_out, reader_positions};
use crate::storage::{CHUNK_ROWS, ChunkMeta, RawSlice, ReadView, Version};
use crate::world::{CommandKind, CommandView, Counters, EventNumber, Linked, PlaybackKey, RecordedBuffer, World};

/// Two passes do, unless a `Serialize` gives something else each time.
const MAX_PASSES: usize = 8;

/// By the name of a type: how many NaNs and infinities JSON has as text.
pub(super) type NonFinite = BTreeMap<String, u64>;

pub(super) struct Writing<'a> {
    world: &'a World,
    pub(super) read_view: ReadView<'a>,
    pub(super) types: &'a SaveTypes,
    pub(super) format: Format,
    descriptions: RefCell<BTreeMap<Arc<str>, Description>>,
}

impl<'a> Writing<'a> {
    pub(super) fn new(world: &'a World, read_view: ReadView<'a>, types: &'a SaveTypes, format: Format) -> Self {
        Self { world, read_view, types, format, descriptions: RefCell::default() }
    }

    /// With `schedules` it is of the whole game; with `only`, of those entities and all that hangs on them.
    pub(super) fn document(
        self,
        mut schedules: Option<&mut [&mut Schedule]>,
        only: Option<&[Entity]>,
    ) -> Result<(Document<'static>, NonFinite)> {
        if let Some(dead) = only.into_iter().flatten().find(|&&entity| !self.world.contains(entity)) {
            return Err(dead.dead("save"));
        }
        let only: Option<HashSet<Entity>> =
            only.map(|roots| roots.iter().copied().chain(self.world.linked_to_any(roots)).collect());
        for _ in 0..MAX_PASSES {
            let tables = self
                .read_view
                .storage()
                .tables()
                .ids()
                .filter_map(|table| self.table(table, only.as_ref()).transpose());
            let tables = tables.collect::<Result<_>>()?;
            let game = schedules.as_deref_mut().map(|schedules| self.game(schedules)).transpose()?;
            let mut descriptions = self.descriptions.borrow_mut();
            if descriptions.values_mut().map(|type_| type_.shape.take_outdated()).filter(|&is| is).count() > 0 {
                continue;
            }
            let (mut shapes, mut numbers, mut non_finite) = (BTreeMap::new(), BTreeMap::new(), NonFinite::new());
            for (name, Description { shape, json }) in std::mem::take(&mut *descriptions) {
                let json = json.into_inner();
                shapes.insert(name.to_string(), shape.finish());
                non_finite.insert(name.to_string(), json.non_finite);
                numbers.extend(Some((name.to_string(), json.kinds)).filter(|(_, kinds)| !kinds.is_empty()));
            }
            return Ok((Document { tables, game, shapes, numbers }, non_finite));
        }
        Err(unsavable("a `Serialize` gives another kind of value each time; make it depend on the value alone"))
    }

    fn component(&self, info: &'static ComponentInfo) -> Result<(&'a SavedType, AsComponent)> {
        self.types.of_component(info.id).ok_or_else(|| match info.traits.has(Traits::LINKS) {
            true => {
                unsavable(format_args!("the relationship `{info}` has no name; add it with `SaveTypes::component`"))
            }
            false => unlisted(Role::Component(info.name()), "component"),
        })
    }

    /// An empty table is saved too, for it fixes where its future entities come in the order of iteration.
    fn table(&self, id: TableId, only: Option<&HashSet<Entity>>) -> Result<Option<Table<'static>>> {
        let is_saved = |entity: &Entity| only.is_none_or(|only| only.contains(entity));
        let all = self.read_view.storage().tables()[id].entities();
        let rows: Vec<usize> = (0..all.len()).filter(|&row| is_saved(&all[row])).collect();
        if rows.is_empty()
            && (only.is_some() || self.read_view.columns(id).any(|(column, _)| self.component(column.info()).is_err()))
        {
            return Ok(None);
        }
        let (mut columns, chunks) = (Vec::new(), if only.is_some() { 0 } else { all.len().div_ceil(CHUNK_ROWS) });
        let ids = |rows: &[usize]| rows.iter().map(|&row| all[row]).collect::<Vec<_>>();
        for (column, values) in self.read_view.columns(id) {
            let chunk_meta: Vec<_> = column.chunk_meta(chunks * CHUNK_ROWS).collect();
            let off = rows.iter().filter(|&&row| !column.is_on(row)).map(|&row| all[row]).collect();
            columns
                .push(Column { off, ..self.column(values, &rows, &|index| all[rows[index]], &chunk_meta, &is_saved)? });
        }
        for column in self.read_view.sparse_columns(id).filter(|column| !column.values.info().is_view()) {
            let mut rows: Vec<_> = column.presence.rows().filter(|&row| is_saved(&all[row])).collect();
            // A link from an entity that is not saved is no concern of this save, and its kind needs no name.
            let info = column.values.info();
            if let Some(kind) = info.link_kind().filter(|_| only.is_some() && info.traits.has(Traits::INDEX)) {
                rows.retain(|&row| {
                    let mut sources = Linked::new();
                    column.place(row).into_iter().for_each(|place| (kind.list)(column.values.row(place), &mut sources));
                    sources.iter().any(is_saved)
                });
            }
            let places: Vec<_> = rows.iter().filter_map(|&row| column.place(row)).collect();
            let never = ChunkMeta { changed: Version::NEVER, toggled: Version::NEVER, off: 0 };
            let chunk_meta: Vec<_> =
                column.presence.chunk_meta().chain(std::iter::repeat(never)).take(chunks).collect();
            // One that no row has still tells when rows lost it, if its type has a name. Otherwise it must leave no trace,
            // for it may be from frames that were undone.
            if rows.is_empty() && chunk_meta.iter().all(|meta| meta.changed.max(meta.toggled) == Version::NEVER) {
                continue;
            }
            match self.column(column.values, &places, &|index| all[rows[index]], &chunk_meta, &is_saved) {
                Err(_) if rows.is_empty() => {}
                column => columns.push(Column { only: Some(ids(&rows)), ..column? }),
            }
        }
        columns.sort_by(|left, right| left.r#type.cmp(&right.r#type));
        let table = Table { entities: ids(&rows), columns, digest: None };
        Ok(Some(Table { digest: (self.format == Format::Json).then(|| table.current_digest()).flatten(), ..table }))
    }

    /// The values at `places`, each of the entity that `owner` gives for its index among those.
    fn column(
        &self,
        values: RawSlice<'_>,
        places: &[usize],
        owner: &dyn Fn(usize) -> Entity,
        chunk_meta: &[ChunkMeta],
        is_saved: &dyn Fn(&Entity) -> bool,
    ) -> Result<Column<'static>> {
        let info = values.info();
        let place = |index: usize| format!("`{info}` of entity {}", self.read_view.storage().label(owner(index)));
        let (name, list) = match info.link_kind().filter(|_| info.traits.has(Traits::INDEX)) {
            Some(kind) => {
                let name = index_name(&self.component((kind.holder)())?.0.name);
                let sources = |place: usize| {
                    let mut sources = Linked::new();
                    (kind.list)(values.row(place), &mut sources);
                    SourceList(sources.into_iter().filter(is_saved).collect())
                };
                let list =
                    self.list(self.component(ComponentInfo::of::<SourceList>())?.0, &place, |list, description| {
                        places.iter().try_for_each(|&place| list.push(&sources(place), description))
                    });
                (name, list?)
            }
            None => {
                let (saved, component) = self.component(info)?;
                let list =
                    self.list(saved, &place, |list, description| (component.write)(values, places, list, description));
                (saved.name.to_string(), list?)
            }
        };
        // A view may have written a component that is left out, at a version that the game has not reached.
        let changed = |chunk_meta: &ChunkMeta| match self.world.leaves_out_component(info) {
            true => self.world.version,
            false => chunk_meta.changed,
        };
        let can_toggle = info.is_enableable() || info.is_sparse();
        Ok(Column {
            r#type: name,
            values: list,
            only: None,
            listed: info.traits.has(Traits::LINKS),
            off: Vec::new(),
            changed: chunk_meta.iter().map(|chunk_meta| changed(chunk_meta).0).collect(),
            toggled: chunk_meta.iter().filter(|_| can_toggle).map(|chunk_meta| chunk_meta.toggled.0).collect(),
        })
    }

    fn game(&self, schedules: &mut [&mut Schedule]) -> Result<Game<'static>> {
        let Counters { time, seed, version, skipped_commands, lone_readers, .. } = self.world.counters();
        let lone_readers = lone_readers.iter().filter_map(|(system, queue, next)| {
            Some((system.to_string(), self.types.of_queue(queue.resource.id())?.0.name.to_string(), next.0))
        });
        let (time, allocator) = (time.to_parts(), self.read_view.storage().allocator());
        let mut shadows = WrittenShadows::new();
        let mut game = Game {
            time: Time {
                tick: time.tick,
                elapsed_ns: time.elapsed,
                stepped_ns: time.stepped,
                delta_ns: time.delta,
                fixed_delta_ns: time.fixed_delta,
                max_catch_up_ns: time.max_catch_up,
                steps: time.steps,
                steps_are_claimed: time.steps_are_claimed,
                scale: Some(time.scale).filter(|&scale| scale != 1.0),
                paused: time.is_paused,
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
            Some(role) => Err(unlisted(role, if matches!(role, Role::Event(_)) { "event" } else { "resource" })),
            None => Ok(()),
        }
    }

    fn systems(&self, schedule: &mut Schedule, shadows: &mut WrittenShadows) -> Result<Vec<System<'static>>> {
        let (mut systems, mut done) = (Vec::new(), Vec::new());
        schedule.visit_runners(self.world, &mut |Visit { key, runner, is_enabled, .. }| {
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
                    None => Err(unlisted(role, "local")),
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
                enabled: *is_enabled,
                updated: progress.has_updated,
                since: progress.since.0,
                runs: progress.runs,
                locals,
                readers,
                watches: watches.map_err(|error| error.in_system(&key.name))?,
            });
            Ok(())
        })?;
        Ok(systems)
    }

    fn buffer(
        &self,
        RecordedBuffer { point, frame, system, buffer, .. }: &mut RecordedBuffer,
    ) -> Result<Buffer<'static>> {
        let named = match *point {
            PlaybackKey::Named(id) => {
                self.types.of_type(id).filter(|saved| saved.is_point).map(|saved| (&*saved.name, None))
            }
            PlaybackKey::Due(due) => Some((clock_name(due.in_steps), Some(due.nanos))),
            PlaybackKey::Group(_) => None,
        };
        let Some((point, due_ns)) = named else {
            let fault =
                "its commands wait for a playback point that has no name; add that with `SaveTypes::playback_point`";
            return Err(unsavable(fault).in_system(system));
        };
        let mut commands = Vec::new();
        buffer.outline(&mut |outline| commands.push(self.command(&outline)));
        let commands = commands.into_iter().filter_map(Result::transpose).collect::<Result<_>>();
        let commands = commands.map_err(|error| error.in_system(system))?;
        Ok(Buffer { system: system.to_string(), point: point.to_owned(), due_ns, frame: Some(*frame), commands })
    }

    fn command(&self, outline: &CommandView<'_>) -> Result<Option<Command<'static>>> {
        let [entity, placeholder] = [outline.target, outline.placeholder].map(|id| id.unwrap_or(Entity::DANGLING));
        let components = || {
            let mut values = Vec::new();
            for (index, &info) in outline.components.iter().enumerate() {
                let (saved, component) = self.component(info)?;
                let place = |_| format!("`{info}` in a command");
                (outline.lend)(index, &mut |value| {
                    let list =
                        self.list(saved, &place, |list, description| (component.write)(value, &[0], list, description));
                    values.push(list.map(|list| Value { r#type: saved.name.to_string(), value: Single(list) }));
                });
            }
            values.into_iter().collect::<Result<Vec<_>>>()
        };
        // No saved entity has a component that is not in the list.
        let listed = outline.components.iter().filter_map(|info| self.component(info).ok());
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
        let list =
            self.list(saved, &|_| place.to_string(), |list, description| (saved.encode)(value, list, description))?;
        Ok(Value { r#type: saved.name.to_string(), value: Single(list) })
    }

    /// `place` says where the value with a given index is.
    pub(super) fn list(
        &self,
        saved: &SavedType,
        place: &dyn Fn(usize) -> String,
        fill: impl FnOnce(&mut List<'_>, &mut Description) -> Result<(), Fault>,
    ) -> Result<List<'static>> {
        let (mut list, mut descriptions) = (List::new(self.format), self.descriptions.borrow_mut());
        match fill(&mut list, descriptions.entry(saved.name.clone()).or_default()) {
            Ok(()) => Ok(list),
            Err(fault) => Err(unsavable(format_args!("{}: {fault}", place(list.len() as usize)))),
        }
    }
}

pub(super) fn unlisted(role: Role, method: &str) -> Error {
    unsavable(format_args!(
        "{role} has no name; add it with `SaveTypes::{method}`, or leave it out with {}",
        role.leave_out()
    ))
}
