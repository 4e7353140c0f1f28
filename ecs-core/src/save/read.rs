//! Checks and decodes the entities of a document. Nothing touches a world until all of it has passed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;

use hashbrown::{HashMap, HashSet};

use super::document::{Column, Document, Table};
use super::envelope::Envelope;
use super::guard::Checks;
use super::input::{Input, Purpose};
use super::links::{CHILDREN, DeadLink, LinkCheck, LoadedTable, PARENT, holder_name};
use super::new_entities::NewEntities;
use super::numbers::NumberKinds;
use super::payload::{Fault, List};
use super::saved_type::{AsComponent, Decoder, SavedType, Source};
use super::translation::Translation;
use super::types::Found;
use super::write::NonFinite;
use super::{SaveTypes, invalid};
use crate::component::Traits;
use crate::entity::Entity;
use crate::error::{Result, catch};
use crate::storage::{CHUNK_ROWS, ChunkMeta, LoadedColumn, RawVec, Version};
use crate::world::World;

/// An element of a collection takes a byte at least, unless it is empty and of version 1. This many may be.
const EMPTY_ELEMENTS: usize = 1 << 20;

pub(super) struct Reading<'a> {
    pub(super) types: &'a SaveTypes,
    envelope: &'a Envelope<'a>,
    pub(super) document: &'a Document<'a>,
    pub(super) version: u32,
    purpose: Cell<Purpose>,
    /// How many more elements collections and event queues may have.
    pub(super) budget: Cell<usize>,
    non_finite: RefCell<NonFinite>,
    types_with_doubles: HashSet<&'a str>,
}

/// A name from the save, looked up for one part that a type can play.
pub(super) struct Known<'a, P> {
    name: &'a str,
    pub(super) saved: &'a SavedType,
    pub(super) part: P,
    decode: Decoder<'a>,
}

impl<'a, P> Known<'a, P> {
    /// The same type, for values that were saved under another name.
    pub(super) fn reading(self, name: &'a str) -> Self {
        Self { name, ..self }
    }
}

impl Reading<'_> {
    /// Parses a save, and lends it to `read`. The `types` include those that the world leaves out.
    pub(super) fn open<T>(
        save: &[u8],
        types: &SaveTypes,
        purpose: Purpose,
        read: impl FnOnce(&Reading<'_>) -> Result<T>,
    ) -> Result<T> {
        let envelope = &Envelope::open(save)?;
        let document = &envelope.document()?;
        let doubles = document.numbers.iter().filter(|(_, kinds)| kinds.values().flatten().any(|kind| kind == "f64"));
        read(&Reading {
            types,
            envelope,
            document,
            version: envelope.version,
            purpose: Cell::new(purpose),
            budget: Cell::new(envelope.len() + EMPTY_ELEMENTS),
            non_finite: RefCell::default(),
            types_with_doubles: doubles.map(|(name, _)| name.as_str()).collect(),
        })
    }

    /// `None` if the name is discarded. `role` is the name of the method that adds such a type.
    pub(super) fn look_up<'n, P>(
        &'n self,
        name: &'n str,
        role: &str,
        part: fn(&SavedType) -> Option<P>,
        place: &dyn fmt::Display,
    ) -> Result<Option<Known<'n, P>>> {
        match self.types.find(name) {
            Found::Type(saved, decode) if let Some(part) = part(saved) => Ok(Some(Known { name, saved, part, decode })),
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
        const NO_NUMBERS: &NumberKinds = &NumberKinds::new();
        let checks = Checks {
            discarded_fields: self.types.discarded_fields_of(known.name, known.saved),
            number_kinds: (self.version > 1 && self.envelope.is_json())
                .then(|| self.document.numbers.get(known.name).unwrap_or(NO_NUMBERS)),
            has_doubles: self.types_with_doubles.contains(known.name),
            ..Checks::new(&self.budget)
        };
        let shape = self.document.shapes.get(known.name);
        if shape.is_none() && self.version > 1 && !self.envelope.is_json() {
            return Err(invalid(format_args!("it does not describe the type \"{}\"", known.name)));
        }
        let mut source = Source { input: Input::new(list, shape, self.purpose.get(), checks), decode: known.decode };
        let fault = match read(&mut source) {
            Ok(value) if !source.input.has_unread_bytes() => {
                if let count @ 1.. = source.input.checks.non_finite.get() {
                    *self.non_finite.borrow_mut().entry(known.name.to_owned()).or_default() += count;
                }
                return Ok(value);
            }
            Ok(_) => "bytes are left over; if the type has changed, give it a new name and `migrate` from this one"
                .to_owned(),
            Err(fault) => fault,
        };
        let line = source.input.fault_text().filter(|_| self.purpose.get() == Purpose::Load);
        let line = line.and_then(|text| self.envelope.line_of(text)).map(|line| format!(" on line {line}"));
        Err(invalid(format_args!(
            "{}{}: {fault}",
            place(source.input.taken.saturating_sub(1)),
            line.unwrap_or_default()
        )))
    }

    pub(super) fn components(
        &self,
        known: &Known<'_, AsComponent>,
        list: &List<'_>,
        place: &dyn Fn(usize) -> String,
    ) -> Result<RawVec> {
        let mut values = RawVec::new(known.part.info);
        // A column is as long as its table, whose ids have been read.
        values.reserve(list.len() as usize);
        self.decode(known, list, |source| (known.part.read)(source, &mut values), place).map(|()| values)
    }

    /// Fails if a NaN or an infinity that was written as text has come back as text.
    pub(super) fn check_non_finite(&self, written: &NonFinite) -> Result {
        let read = self.non_finite.borrow();
        written.iter().find(|&(name, &count)| count > read.get(name).copied().unwrap_or(0)).map_or(Ok(()), |(name, _)| {
            Err(invalid(format_args!(
                "\"{name}\" has a NaN or an infinity under `flatten`, or in an untagged or internally tagged enum, which JSON cannot hold; use the binary form"
            )))
        })
    }

    /// With a `translation`, all ids are new but those of the tables themselves.
    pub(super) fn tables(&self, translation: Option<&Translation>) -> Result<(Vec<LoadedTable>, Vec<DeadLink>)> {
        let document = self.document;
        check_ids(document)?;
        let now = document.game.as_ref().map_or(u64::MAX, |game| game.change_version);
        let mut tables = Vec::new();
        for (index, table) in document.tables.iter().enumerate() {
            // A type that no entity has any more need not be known.
            if !(table.entities.is_empty()
                && table.columns.iter().all(|column| column.values.len() == 0)
                && table.columns.iter().any(|column| self.is_unknown(column)))
            {
                tables.push(self.table(index, table, now, translation)?);
            }
        }
        let saved_ids = std::cell::LazyCell::new(|| translation.map(Translation::reversed));
        let check = LinkCheck {
            is_partial: document.game.is_none(),
            saved_id: &|id| saved_ids.as_ref().map_or(id, |ids| ids.get(&id).copied().unwrap_or(Entity::DANGLING)),
            loaded_id: &|id| translation.map_or(id, |ids| ids.translate(id)),
            types: self.types,
            on_loop: &|name, entity| {
                invalid(format_args!("the links \"{name}\" of entity {entity} go round in a loop"))
            },
            reorder: &|_| (),
            now: Version(now),
        };
        let dead = check.run(&mut tables)?;
        Ok((tables, dead))
    }

    fn is_unknown(&self, column: &Column<'_>) -> bool {
        matches!(self.types.find(holder_name(&column.r#type).unwrap_or(&column.r#type)), Found::Unknown)
    }

    fn table(
        &self,
        index: usize,
        table: &Table<'_>,
        now: u64,
        translation: Option<&Translation>,
    ) -> Result<LoadedTable> {
        let Table { entities, columns, digest } = table;
        let has_marks = self.purpose.get() == Purpose::Load && translation.is_none();
        let is_edited = has_marks && self.version > 1 && self.envelope.is_json() && *digest != table.current_digest();
        let names_rows = columns.iter().any(|column| !column.off.is_empty() || column.only.is_some());
        let rows: HashMap<Entity, usize> =
            if names_rows { entities.iter().copied().zip(0..).collect() } else { HashMap::new() };
        let mut loaded = LoadedTable { entities: entities.clone(), ..LoadedTable::default() };
        let is_unused =
            |column: &Column<'_>| column.only.as_ref().is_some_and(Vec::is_empty) && self.is_unknown(column);
        for column in columns.iter().filter(|column| !is_unused(column)) {
            let name = &column.r#type;
            let look_up =
                |name| self.look_up(name, "component", |saved| saved.component, &format_args!("table {index}"));
            let Some(mut known) = look_up(holder_name(name).unwrap_or(name))? else { continue };
            let listed_kind = holder_name(name).map(|_| known.part.info);
            match listed_kind {
                // The type is no relationship any more.
                Some(holder) if !holder.traits.has(Traits::LINKS) => continue,
                Some(_) => known = look_up(CHILDREN)?.expect("the library's names cannot be discarded"),
                None if (!column.listed && name != PARENT) || !known.decode.is_own => {
                    loaded.unlisted.push(known.part.info)
                }
                None => {}
            }
            let fault = |what: fmt::Arguments<'_>| invalid(format_args!("\"{name}\" in table {index} {what}"));
            let owners = column.only.as_ref().unwrap_or(entities);
            if column.values.len() != owners.len() as u64 {
                return Err(fault(format_args!("has {} values for {} entities", column.values.len(), owners.len())));
            }
            let is_repeat = match listed_kind {
                Some(holder) => loaded.lists.iter().any(|(earlier, _)| *earlier == holder),
                None => loaded.columns.iter().any(|earlier| earlier.values.info() == known.part.info),
            };
            if is_repeat {
                return Err(fault(format_args!("is the second column of `{}`", known.part.info)));
            }
            let mut seen = HashSet::new();
            let row_of = |entity: &Entity| {
                let row = rows.get(entity).copied().filter(|&row| seen.insert(row));
                row.ok_or_else(|| {
                    fault(format_args!("has entity {entity} twice in `only`, or that is not in the table"))
                })
            };
            let only = column.only.as_ref().filter(|only| *only != entities);
            let only = only.map(|only| only.iter().map(row_of).collect::<Result<_>>()).transpose()?;
            if let Some(version) = column.changed.iter().chain(&column.toggled).find(|&&version| version > now) {
                return Err(fault(format_args!("was changed at version {version}, which is after the game's {now}")));
            }
            let chunk_meta = (0..entities.len().div_ceil(CHUNK_ROWS)).map(|chunk| ChunkMeta {
                changed: Version(column.changed.get(chunk).copied().filter(|_| !is_edited).unwrap_or(now)),
                toggled: Version(match column.toggled.get(chunk) {
                    _ if is_edited && (known.part.info.is_enableable() || column.only.is_some()) => now,
                    toggled => toggled.copied().unwrap_or(0),
                }),
                off: 0,
            });
            let mut chunk_meta: Vec<_> = chunk_meta.collect();
            for entity in &column.off {
                let row = rows
                    .get(entity)
                    .ok_or_else(|| fault(format_args!("is off for entity {entity}, which is not in that table")))?;
                chunk_meta[row / CHUNK_ROWS].off |= 1 << (row % CHUNK_ROWS);
            }
            if let Some(entity) = column.off.first().filter(|_| !known.part.info.is_enableable()) {
                let (info, cure) = (known.part.info, "load it as an enableable type, and convert that afterwards");
                return Err(fault(format_args!("is off for entity {entity}, but `{info}` is not enableable; {cure}")));
            }
            let place = |row: usize| match owners.get(row) {
                Some(entity) => format!("\"{name}\" of entity {entity}"),
                None => format!("\"{name}\" in table {index}"),
            };
            let budget = self.budget.get();
            let read = |is_again: bool| {
                self.budget.set(budget);
                let purpose = self.purpose.replace(if is_again { Purpose::Translate } else { self.purpose.get() });
                let values = self.components(&known, &column.values, &place);
                self.purpose.set(purpose);
                values
            };
            let values =
                translation.filter(|_| listed_kind.is_none()).map_or_else(|| read(false), |ids| ids.column(&read))?;
            let column = LoadedColumn { values, chunk_meta, rows: only };
            match listed_kind {
                Some(holder) => loaded.lists.push((holder, column)),
                None => loaded.columns.push(column),
            }
        }
        Ok(loaded)
    }

    /// Spawns the entities under new ids, and gives those by the old ones.
    pub(super) fn add_to_world(&self, world: &mut World) -> Result<BTreeMap<Entity, Entity>> {
        let old_ids = self.document.tables.iter().flat_map(|table| &table.entities).copied();
        let ids: Vec<(Entity, Entity)> = old_ids.zip(world.storage().allocator().upcoming_ids()).collect();
        let translation = Translation::new(ids.iter().copied());
        let (new_ids, ids) = (Vec::from_iter(ids.iter().map(|&(_, new)| new)), BTreeMap::from_iter(ids));
        let (tables, dead_links) = catch("loading a value", || self.tables(Some(&translation)))?;
        NewEntities::new(tables, dead_links, new_ids, &|old| ids[&old])?.spawn(world);
        Ok(ids)
    }
}

fn check_ids(document: &Document<'_>) -> Result {
    let living = document.tables.iter().enumerate().map(|(index, table)| (Some(index), &table.entities));
    // A set of slots, in words of 64: most ids come in runs.
    let mut slots: HashMap<u32, u64> = HashMap::new();
    let mut is_repeated = |slot: u32| {
        let (word, bit) = (slots.entry(slot / 64).or_default(), 1 << (slot % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    };
    for (table, ids) in living.chain(document.game.iter().map(|game| (None, &game.free))) {
        for id in ids {
            let fault = match () {
                () if id.is_placeholder() => "can never be alive",
                () if is_repeated(id.index()) => "repeats the slot of an earlier id",
                () => continue,
            };
            let place = table.map_or("`free`".to_owned(), |index| format!("table {index}"));
            return Err(invalid(format_args!("the id {id} in {place} {fault}")));
        }
    }
    Ok(())
}
