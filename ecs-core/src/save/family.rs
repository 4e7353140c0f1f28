//! The hierarchy in a save: a list of children for each entity, so that the links can change without the format.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::invalid;
use crate::component::{ComponentInfo, Despawned};
use crate::entity::Entity;
use crate::error::Result;
use crate::hierarchy::{Links, Parent};
use crate::storage::{LoadedColumn, RawVec};
use ecs_macros::Component;

pub(super) struct LoadedTable {
    pub(super) entities: Vec<Entity>,
    pub(super) columns: Vec<LoadedColumn>,
}

/// Stands in for `Links` in a save, and never enters a world.
#[derive(Component, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Children(pub(super) Vec<Entity>);

fn each<T: crate::component::Component>(tables: &[LoadedTable]) -> impl Iterator<Item = (Entity, &T)> {
    tables.iter().flat_map(|table| {
        let column = table.columns.iter().find(|column| column.values.info() == ComponentInfo::of::<T>());
        table.entities.iter().copied().zip(column.map_or(&[][..], |column| column.values.view().downcast()))
    })
}

/// Checks that parents and children agree and form trees, and turns the lists into links.
///
/// With `may_have_orphans`, a `Parent` may be an entity that has no list.
pub(super) fn link(tables: &mut [LoadedTable], may_have_orphans: bool) -> Result {
    let parents: HashMap<Entity, Entity> = each::<Parent>(tables).map(|(child, parent)| (child, parent.0)).collect();
    let lists: HashMap<Entity, &[Entity]> = each::<Children>(tables).map(|(parent, list)| (parent, &*list.0)).collect();
    if let Some((dead, _)) =
        each::<Despawned>(tables).find(|(id, _)| parents.contains_key(id) || lists.contains_key(id))
    {
        return Err(invalid(format_args!(
            "entity {dead} has \"ecs.despawned\", so it can have no \"ecs.parent\" and no \"ecs.children\""
        )));
    }
    let mut links: HashMap<Entity, Links> = lists.iter().map(|(&entity, list)| (entity, Links::above(list))).collect();

    for (parent, Children(children)) in each(tables) {
        for (index, child) in children.iter().enumerate() {
            let free =
                links.get_mut(child).filter(|links| links.parent.is_none() && parents.get(child) == Some(&parent));
            let Some(links) = free else {
                return Err(invalid(format_args!(
                    "\"ecs.children\" of entity {parent} lists {child} twice, or that lacks \"ecs.children\" or the matching \"ecs.parent\""
                )));
            };
            links.place(parent, children, index);
        }
    }
    for (child, &Parent(parent)) in each(tables) {
        let is_listed = links.get(&child).is_some_and(|links| links.parent.is_some());
        let is_orphan = may_have_orphans && !lists.contains_key(&parent);
        if !(is_listed || is_orphan) {
            return Err(invalid(format_args!(
                "entity {child} has the parent {parent}, whose \"ecs.children\" does not list it"
            )));
        }
    }

    let mut unreached = lists.clone();
    let mut pending: Vec<Entity> =
        links.iter().filter(|(_, links)| links.parent.is_none()).map(|(&root, _)| root).collect();
    while let Some(entity) = pending.pop() {
        pending.extend(unreached.remove(&entity).unwrap_or_default());
    }
    if let Some(entity) = unreached.keys().min() {
        return Err(invalid(format_args!("the parents of entity {entity} go round in a loop")));
    }

    drop((lists, unreached));

    for LoadedTable { entities, columns } in tables {
        if let Some(column) = columns.iter_mut().find(|column| column.values.info() == ComponentInfo::of::<Children>())
        {
            column.values = RawVec::new(ComponentInfo::of::<Links>());
            entities.iter().for_each(|entity| column.values.push(links[entity]));
        }
    }
    Ok(())
}
