//! Turns a world into a document, and its entities into the tables of that.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashSet;

use super::document::{Column, Document, Table};
use super::links::{SourceList, index_name};
use super::payload::{Description, Fault, List};
use super::saved_type::{AsComponent, SavedType};
use super::{Format, SaveTypes, unsavable};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Entity, TableId};
use crate::error::{Error, Result};
use crate::schedule::Schedule;
use crate::snapshot::Role;
use crate::storage::{CHUNK_ROWS, ChunkMeta, RawSlice, ReadView, Version};
use crate::world::{Linked, World};

/// Two passes do, unless a `Serialize` gives something else each time.
const MAX_PASSES: usize = 8;

/// By the name of a type: how many NaNs and infinities JSON has as text.
pub(super) type NonFinite = BTreeMap<String, u64>;

pub(super) struct Writing<'a> {
    pub(super) world: &'a World,
    pub(super) read_view: ReadView<'a>,
    pub(super) types: &'a SaveTypes,
    pub(super) format: Format,
    pub(super) descriptions: RefCell<BTreeMap<Arc<str>, Description>>,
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
        let storage = self.read_view.storage();
        let mut places = Vec::from_iter(only.iter().flatten().filter_map(|&entity| storage.locate(entity)));
        places.sort_unstable_by_key(|at| (at.table, at.row));
        for _ in 0..MAX_PASSES {
            let whole = storage.tables().ids().take_while(|_| only.is_none());
            let whole = whole.map(|table| (table, Vec::from_iter(0..storage.tables()[table].len())));
            let some = places.chunk_by(|left, right| left.table == right.table);
            let some = some.map(|places| (places[0].table, places.iter().map(|at| at.row.get()).collect()));
            let tables = whole.chain(some).map(|(table, rows)| self.table(table, rows, only.as_ref()));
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

    pub(super) fn component(&self, info: &'static ComponentInfo) -> Result<(&'a SavedType, AsComponent)> {
        self.types.of_component(info.id).ok_or_else(|| match info.traits.has(Traits::LINKS) {
            true => {
                unsavable(format_args!("the relationship `{info}` has no name; add it with `SaveTypes::component`"))
            }
            false => unnamed_type(Role::Component(info.name()), "component"),
        })
    }

    /// An empty table of a whole game is saved too, for it fixes where its future entities come in the order of
    /// iteration. So its types need names as well.
    fn table(&self, id: TableId, rows: Vec<usize>, only: Option<&HashSet<Entity>>) -> Result<Table<'static>> {
        let is_saved = |entity: &Entity| only.is_none_or(|only| only.contains(entity));
        let all = self.read_view.storage().tables()[id].entities();
        let (mut columns, chunks) = (Vec::new(), if only.is_some() { 0 } else { all.len().div_ceil(CHUNK_ROWS) });
        let ids = |rows: &[usize]| rows.iter().map(|&row| all[row]).collect::<Vec<_>>();
        for (column, values) in self.read_view.columns(id) {
            let chunk_meta: Vec<_> = column.chunk_meta(chunks * CHUNK_ROWS).collect();
            let off = rows.iter().filter(|&&row| !column.is_on(row)).map(|&row| all[row]).collect();
            columns
                .push(Column { off, ..self.column(values, &rows, &|index| all[rows[index]], &chunk_meta, &is_saved)? });
        }
        for column in self.read_view.sparse_columns(id).filter(|column| !column.values.info().is_view()) {
            let mut rows: Vec<_> = match only {
                Some(_) => rows.iter().copied().filter(|&row| column.presence.has(row)).collect(),
                None => column.presence.rows().collect(),
            };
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
        Ok(Table { digest: (self.format == Format::Json).then(|| table.current_digest()).flatten(), ..table })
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

pub(super) fn unnamed_type(role: Role, method: &str) -> Error {
    unsavable(format_args!(
        "{role} has no name; add it with `SaveTypes::{method}`, or leave it out with {}",
        role.leave_out()
    ))
}
