//! Relationships in a save. Each target has a plain list of its sources, so that the index can change without the format.

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{SaveTypes, invalid};
use crate::component::{ComponentInfo, Despawned, Traits};
use crate::entity::Entity;
use crate::error::{Error, Result};
use crate::storage::{CHUNK_ROWS, ChunkMeta, LoadedColumn, RawSlice, RawVec, Storage, Version};
use crate::world::{LinkKind, Linked};
use ecs_macros::Component;

pub(super) const PARENT: &str = "ecs.parent";
/// The lists of `Parent` go by this name, and those of all kinds are saved in its shape.
pub(super) const CHILDREN: &str = "ecs.children";
/// The lists of any other kind go by this and its name.
const SOURCES: &str = "ecs.sources.";

pub(super) fn index_name(holder: &str) -> String {
    if holder == PARENT { CHILDREN.to_owned() } else { format!("{SOURCES}{holder}") }
}

pub(super) fn holder_name(index: &str) -> Option<&str> {
    if index == CHILDREN { Some(PARENT) } else { index.strip_prefix(SOURCES) }
}

/// Stands in for an index in a save, and never enters a world.
#[derive(Component, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct SourceList(pub(super) Vec<Entity>);

#[derive(Default)]
pub(super) struct LoadedTable {
    pub(super) entities: Vec<Entity>,
    pub(super) columns: Vec<LoadedColumn>,
    /// Columns of `SourceList`, each with the holder of its kind.
    pub(super) lists: Vec<(&'static ComponentInfo, LoadedColumn)>,
    /// The holders that were saved as another type, or as no relationship. Lists give only the order of their links.
    pub(super) unlisted: Vec<&'static ComponentInfo>,
}

impl LoadedTable {
    fn column(&self, component: &ComponentInfo) -> Option<&LoadedColumn> {
        self.columns.iter().find(|column| column.values.info() == component)
    }

    fn values<'a>(&'a self, column: &'a LoadedColumn) -> impl Iterator<Item = (Entity, RawSlice<'a>)> {
        (0..column.values.len()).map(|index| (self.entities[column.row(index)], column.values.view().row(index)))
    }
}

/// A link whose target did not come along.
pub(super) struct DeadLink(&'static LinkKind, [Entity; 2]);

impl DeadLink {
    pub(super) fn drop_from(self, storage: &mut Storage, now: Version) {
        (self.0.drop_link)(storage, self.1, now);
    }
}

pub(super) struct LinkCheck<'a> {
    /// Whether a link may lead to an entity that was not saved.
    pub(super) is_partial: bool,
    /// The saved id for one that a holder has, and the reverse. The lists and the tables have the saved ones.
    pub(super) saved_id: &'a dyn Fn(Entity) -> Entity,
    pub(super) loaded_id: &'a dyn Fn(Entity) -> Entity,
    pub(super) types: &'a SaveTypes,
    /// The error for a cycle of the links with this name, which the entity lies on or below.
    pub(super) on_loop: &'a dyn Fn(&str, Entity) -> Error,
    /// Puts the sources of one target in another order than the lists and the tables give.
    pub(super) reorder: &'a dyn Fn(&mut [Entity]),
    pub(super) now: Version,
}

impl LinkCheck<'_> {
    /// Checks that links and lists agree, and that acyclic kinds have no cycle, and turns the lists into indexes.
    pub(super) fn run(&self, tables: &mut [LoadedTable]) -> Result<Vec<DeadLink>> {
        let mut holders = Vec::new();
        for table in &*tables {
            let components =
                table.columns.iter().map(|column| column.values.info()).filter(|info| info.traits.has(Traits::LINKS));
            for holder in components.chain(table.lists.iter().map(|(holder, _)| *holder)) {
                if !holders.contains(&holder) {
                    holders.push(holder);
                }
            }
        }
        let mut is_living = HashMap::new();
        for table in tables.iter().filter(|_| !holders.is_empty()) {
            let living = table.column(ComponentInfo::of::<Despawned>()).is_none();
            is_living.extend(table.entities.iter().map(|&entity| (entity, living)));
        }
        let mut dead = Vec::new();
        for kind in holders.into_iter().filter_map(ComponentInfo::link_kind) {
            let mut sources = self.sources(kind, tables, &is_living, &mut dead)?;
            if let Some(entity) = kind.is_acyclic.then(|| find_loop(&sources)).flatten() {
                return Err((self.on_loop)(self.name(kind), entity));
            }
            sources.values_mut().for_each(|list| (self.reorder)(list));
            tables.iter_mut().for_each(|table| self.add_index(kind, table, &sources));
        }
        Ok(dead)
    }

    fn name(&self, kind: &LinkKind) -> &str {
        self.types.of_type((kind.holder)().id).map_or("", |saved| &saved.name)
    }

    /// The sources of each target that has any, in order.
    fn sources(
        &self,
        kind: &'static LinkKind,
        tables: &[LoadedTable],
        is_living: &HashMap<Entity, bool>,
        dead: &mut Vec<DeadLink>,
    ) -> Result<HashMap<Entity, Linked>> {
        let (holder, mut links, mut targets) = ((kind.holder)(), Vec::new(), Linked::new());
        let (name, list_name) = (self.name(kind), index_name(self.name(kind)));
        let despawned = |entity| {
            invalid(format_args!(
                "entity {entity} has \"ecs.despawned\", so it can have no \"{name}\" and no \"{list_name}\""
            ))
        };
        for (table, column) in tables.iter().filter_map(|table| Some((table, table.column(holder)?))) {
            let is_unlisted = table.unlisted.contains(&holder);
            for (source, value) in table.values(column) {
                if !is_living[&source] {
                    return Err(despawned(source));
                }
                (kind.list)(value, &mut targets);
                for loaded in targets.drain(..) {
                    let target = (self.saved_id)(loaded);
                    match is_living.get(&target) {
                        None if self.is_partial || is_unlisted => {
                            dead.push(DeadLink(kind, [(self.loaded_id)(source), loaded]))
                        }
                        Some(false) if is_unlisted => dead.push(DeadLink(kind, [(self.loaded_id)(source), loaded])),
                        _ => links.push((source, target, is_unlisted)),
                    }
                }
            }
        }
        let mut missing: HashSet<_> = links.iter().map(|&(source, target, _)| (source, target)).collect();
        let mut sources = HashMap::<Entity, Linked>::new();
        let may_differ = tables.iter().any(|table| table.unlisted.contains(&holder));
        for table in tables {
            let columns = table.lists.iter().filter(|(of, _)| *of == holder);
            for (target, list) in columns.flat_map(|(_, column)| table.values(column)) {
                if !is_living[&target] {
                    return Err(despawned(target));
                }
                for &source in &list.downcast::<SourceList>()[0].0 {
                    if missing.remove(&(source, target)) {
                        sources.entry(target).or_default().push(source);
                    } else if !may_differ {
                        return Err(invalid(format_args!(
                            "\"{list_name}\" of entity {target} lists {source} twice, or that lacks the matching \"{name}\""
                        )));
                    }
                }
            }
        }
        for (source, target, is_unlisted) in
            links.into_iter().filter(|link| !missing.is_empty() && missing.contains(&(link.0, link.1)))
        {
            if !is_unlisted {
                return Err(invalid(format_args!(
                    "entity {source} has a link \"{name}\" to {target}, whose \"{list_name}\" does not list it"
                )));
            }
            sources.entry(target).or_default().push(source);
        }
        Ok(sources)
    }

    fn add_index(&self, kind: &LinkKind, table: &mut LoadedTable, sources: &HashMap<Entity, Linked>) {
        let (mut values, mut rows) = (RawVec::new((kind.index)()), Vec::new());
        for (row, list) in
            table.entities.iter().enumerate().filter_map(|(row, entity)| Some((row, sources.get(entity)?)))
        {
            (kind.push_index)(&mut values, &list.iter().map(|&source| (self.loaded_id)(source)).collect::<Linked>());
            rows.push(row);
        }
        let saved = table.lists.iter().find(|(holder, _)| *holder == (kind.holder)());
        if saved.is_some() || !rows.is_empty() {
            let new = vec![
                ChunkMeta { changed: self.now, toggled: self.now, off: 0 };
                table.entities.len().div_ceil(CHUNK_ROWS)
            ];
            let chunk_meta = saved.map_or(new, |(_, column)| column.chunk_meta.clone());
            table.columns.push(LoadedColumn { values, chunk_meta, rows: Some(rows) });
        }
    }
}

/// An entity that lies on a cycle, or below one.
fn find_loop(sources: &HashMap<Entity, Linked>) -> Option<Entity> {
    let mut targets_left = HashMap::<Entity, usize>::new();
    sources.values().flatten().for_each(|&source| *targets_left.entry(source).or_default() += 1);
    let mut pending: Vec<_> = sources.keys().filter(|target| !targets_left.contains_key(*target)).collect();
    while let Some(target) = pending.pop() {
        for source in sources.get(target).into_iter().flatten() {
            let left = targets_left.get_mut(source).expect("each source was counted");
            *left -= 1;
            if *left == 0 {
                pending.push(source);
            }
        }
    }
    targets_left.into_iter().filter(|&(_, left)| left > 0).map(|(source, _)| source).min()
}
