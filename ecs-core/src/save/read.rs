//! Checks and decodes the entities of a document. Nothing touches a world until all of it has passed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use hashbrown::{HashMap, HashSet};

use super::document::{CHUNK_ROWS, Column, Document, Table};
use super::envelope::Envelope;
use super::payload::{Fault, Input, List};
use super::types::{Decoder, Found, SavedType, Source};
use super::{SaveTypes, family, invalid};
use crate::entity::Entity;
use crate::error::{Result, catch};
use crate::hierarchy::Parent;
use crate::storage::{ChunkMarks, LoadedColumn, Version};
use crate::world::World;

/// An element of a collection takes a byte at least, unless its type is empty. This many may be.
const EMPTY_ELEMENTS: usize = 1 << 20;

pub(super) struct LoadedTable {
    pub(super) entities: Vec<Entity>,
    pub(super) columns: Vec<LoadedColumn>,
}

pub(super) struct Reading<'a> {
    pub(super) types: &'a SaveTypes,
    envelope: &'a Envelope<'a>,
    /// How many more elements collections and event queues may have.
    pub(super) budget: Cell<usize>,
}

/// A name from the save, looked up for one part that a type can play.
pub(super) struct Known<'a, P> {
    pub(super) saved: &'a SavedType,
    pub(super) part: P,
    decode: Decoder<'a>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(types: &'a SaveTypes, envelope: &'a Envelope<'a>) -> Self {
        Self { types, envelope, budget: Cell::new(envelope.len() + EMPTY_ELEMENTS) }
    }

    /// `None` if the name is discarded. `role` is the name of the method that adds such a type.
    pub(super) fn look_up<P>(
        &self,
        name: &str,
        role: &str,
        part: fn(&SavedType) -> Option<P>,
        place: &dyn fmt::Display,
    ) -> Result<Option<Known<'a, P>>> {
        match self.types.find(name) {
            Found::Type(saved, decode) if let Some(part) = part(saved) => Ok(Some(Known { saved, part, decode })),
            Found::Discarded => Ok(None),
            _ => Err(invalid(format_args!(
                "{place} has the unknown type \"{name}\"; add it with `SaveTypes::{role}`, or use `rename`, `migrate` or `discard`"
            ))),
        }
    }

    /// `place` says where the value with a given index is.
    pub(super) fn decode<P, T>(
        &self,
        known: &Known<'_, P>,
        list: &List<'_>,
        read: impl FnOnce(&mut Source<'_>) -> Result<T, Fault>,
        place: &dyn Fn(usize) -> String,
    ) -> Result<T> {
        const CURE: &str = "if the type has changed, give it a new name and `migrate` from this one";
        let mut source = Source { input: Input::new(list, &self.budget), decode: known.decode };
        let fault = match read(&mut source) {
            Ok(value) if !source.input.has_unread_bytes() => return Ok(value),
            Ok(_) => "bytes are left over".to_owned(),
            Err(fault) => fault,
        };
        let line = source.input.text().and_then(|text| self.envelope.line_of(text));
        let line = line.map(|line| format!(" on line {line}")).unwrap_or_default();
        Err(invalid(format_args!("{}{line}: {fault}; {CURE}", place(source.input.taken.saturating_sub(1)))))
    }

    pub(super) fn tables(&self, document: &Document<'_>) -> Result<Vec<LoadedTable>> {
        check_ids(document)?;
        let now = document.game.as_ref().map_or(u64::MAX, |game| game.change_version);
        let mut tables = Vec::new();
        for (index, table) in document.tables.iter().enumerate() {
            // A type that no entity has any more need not be known.
            let is_unknown = |column: &Column<'_>| matches!(self.types.find(&column.r#type), Found::Unknown);
            if !(table.entities.is_empty()
                && table.columns.iter().all(|column| column.values.len() == 0)
                && table.columns.iter().any(is_unknown))
            {
                tables.push(self.table(index, table, now)?);
            }
        }
        family::link(&mut tables, document.game.is_none())?;
        Ok(tables)
    }

    fn table(&self, index: usize, Table { entities, columns }: &Table<'_>, now: u64) -> Result<LoadedTable> {
        let has_off = columns.iter().any(|column| !column.off.is_empty());
        let rows: HashMap<Entity, usize> =
            if has_off { entities.iter().copied().zip(0..).collect() } else { HashMap::new() };
        let mut loaded: Vec<LoadedColumn> = Vec::new();
        for column in columns {
            let name = &column.r#type;
            let Some(known) =
                self.look_up(name, "component", |saved| saved.component, &format_args!("table {index}"))?
            else {
                continue;
            };
            let fault = |what: fmt::Arguments<'_>| invalid(format_args!("\"{name}\" in table {index} {what}"));
            if column.values.len() != entities.len() as u64 {
                return Err(fault(format_args!("has {} values for {} entities", column.values.len(), entities.len())));
            }
            if loaded.iter().any(|earlier| earlier.values.info() == known.part.info) {
                return Err(fault(format_args!("is the second column of `{}`", known.part.info)));
            }
            if let Some(version) = column.changed.iter().chain(&column.toggled).find(|&&version| version > now) {
                return Err(fault(format_args!("was changed at version {version}, which is after the game's {now}")));
            }
            let marks = (0..entities.len().div_ceil(CHUNK_ROWS)).map(|chunk| ChunkMarks {
                changed: Version(column.changed.get(chunk).copied().unwrap_or(now)),
                toggled: Version(column.toggled.get(chunk).copied().unwrap_or(0)),
                off: 0,
            });
            let mut marks: Vec<_> = marks.collect();
            for entity in &column.off {
                let row = rows
                    .get(entity)
                    .ok_or_else(|| fault(format_args!("is off for entity {entity}, which is not in that table")))?;
                marks[row / CHUNK_ROWS].off |= 1 << (row % CHUNK_ROWS);
            }
            let place = |row: usize| match entities.get(row) {
                Some(entity) => format!("\"{name}\" of entity {entity}"),
                None => format!("\"{name}\" in table {index}"),
            };
            loaded.push(LoadedColumn { values: self.decode(&known, &column.values, known.part.read, &place)?, marks });
        }
        Ok(LoadedTable { entities: entities.clone(), columns: loaded })
    }
}

fn check_ids(document: &Document<'_>) -> Result {
    let living = document.tables.iter().enumerate().map(|(index, table)| (Some(index), &table.entities));
    let mut slots = HashSet::new();
    for (table, ids) in living.chain(document.game.iter().map(|game| (None, &game.free))) {
        for id in ids {
            let fault = match () {
                () if id.is_placeholder() => "can never be alive",
                () if !slots.insert(id.index()) => "repeats the slot of an earlier id",
                () => continue,
            };
            let place = table.map_or("`free`".to_owned(), |index| format!("table {index}"));
            return Err(invalid(format_args!("the id {id} in {place} {fault}")));
        }
    }
    Ok(())
}

/// Spawns the entities under new ids, and gives those by the old ones.
pub(super) fn add_to_world(world: &mut World, mut tables: Vec<LoadedTable>) -> Result<BTreeMap<Entity, Entity>> {
    tables.retain(|table| !table.entities.is_empty());
    let old_ids = tables.iter().flat_map(|table| &table.entities).copied();
    let (old_ids, new_ids): (Vec<_>, Vec<_>) = old_ids.zip(world.storage().allocator().upcoming_ids()).unzip();
    let ids: BTreeMap<Entity, Entity> = old_ids.into_iter().zip(new_ids.iter().copied()).collect();
    catch("translating the ids in a value", || {
        let mut translate = |old| ids.get(&old).copied().unwrap_or(Entity::DANGLING);
        tables
            .iter_mut()
            .flat_map(|table| &mut table.columns)
            .for_each(|column| column.values.map_entities(&mut translate));
        Ok(())
    })?;

    let (now, storage) = (world.version, world.storage_mut());
    let filled: Vec<_> =
        tables.into_iter().map(|table| storage.spawn_loaded(table.entities.len(), table.columns, now)).collect();
    filled.into_iter().for_each(|table| storage.tidy_loaded(table, now));
    for &entity in &new_ids {
        if world.get(entity) == Some(&Parent(Entity::DANGLING))
            && let Some(at) = world.storage().locate(entity)
        {
            world.storage_mut().discard::<Parent>(at, now);
        }
    }
    world.run_arrival_hooks(&new_ids);
    Ok(ids)
}
