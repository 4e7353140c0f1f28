//! Decodes the entities of a scene into tables. Nothing touches a world until all of it has passed.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;

use super::names::{Names, NodeIndex};
use super::nodes::{self, Node, NodeComponent};
use super::references::{self, References};
use super::{Scene, SpawnedScene, mistake, syntax};
use crate::component::{Component, ComponentInfo, ComponentList, Name, Prefab};
use crate::entity::Entity;
use crate::error::{Result, catch};
use crate::hierarchy::{LinkedGroup, Parent};
use crate::save::SaveTypes;
use crate::save::guard::Checks;
use crate::save::input::{Input, Purpose};
use crate::save::keys::repeated_keys;
use crate::save::links::{LinkCheck, LoadedTable};
use crate::save::new_entities::NewEntities;
use crate::save::payload::List;
use crate::save::saved_type::Source;
use crate::storage::{CHUNK_ROWS, ChunkMeta, LoadedColumn, RawVec, Version};
use crate::util::index::index_type;
use crate::util::sort::sort_by_key;
use crate::world::World;

index_type! {
    /// A table's place in the order in which the scene first uses them.
    TableIndex
}

pub(super) fn decode(
    scene: &Scene,
    types: &SaveTypes,
    world: &World,
    as_prefabs: bool,
) -> Result<(NewEntities, SpawnedScene)> {
    let file = syntax::parse(scene)?;
    let (mut nodes, names) = nodes::flatten(scene, &file, types)?;
    nodes.iter_mut().for_each(|node| node.is_prefab |= as_prefabs);
    let (mut tables, rows) = sort_into_tables(&nodes, &names, world);
    let ids: Arc<[Entity]> = rows.iter().map(|&(table, row)| tables[table.get()].entities[row]).collect();
    let names = Arc::new(names);

    // The entity that is being read, the one on which its component was written, and whether that is a linked group.
    let reading = Rc::new(Cell::new((NodeIndex::new(0), NodeIndex::new(0), false)));
    let find = {
        let (names, ids, reading) = (names.clone(), ids.clone(), reading.clone());
        move |path: &str| {
            let (node, written_on, is_group) = reading.get();
            let target = names.find(Some(written_on), path)?;
            let is_copied_too = node != written_on && names.root_of(target) == names.root_of(written_on);
            if is_group && node != written_on && !is_copied_too {
                let cure = "make that a child, or copy the prefab with `World::instantiate`";
                return Err(format!("a copy would own \"{path:.80}\" together with its prefab; {cure}"));
            }
            Ok(ids[if is_copied_too { target.get() + node.get() - written_on.get() } else { target.get() }])
        }
    };
    references::with(References::Read(Rc::new(find)), || {
        for (index, (node, &(table, row))) in nodes.iter().zip(&rows).enumerate() {
            let columns = &mut tables[table.get()].columns;
            for part in &node.components {
                let info = part.kind.component.info;
                reading.set((NodeIndex::new(index), part.written_on, info == ComponentInfo::of::<LinkedGroup>()));
                let column = column_of(columns, info);
                read_value(scene, types, part, &mut column.values)?;
                column.chunk_meta[row / CHUNK_ROWS].off |= u128::from(part.is_off) << (row % CHUNK_ROWS);
            }
            fill(columns, row, node.name.map(|name| Name::new(name.to_owned())));
            fill(columns, row, names.parents[index].map(|parent| Parent(ids[parent.get()])));
            fill(columns, row, node.is_prefab.then_some(Prefab));
        }
        Ok(())
    })?;

    let places: HashMap<Entity, usize> = ids.iter().copied().zip(0..).collect();
    let check = LinkCheck {
        is_partial: true,
        saved_id: &|id| id,
        loaded_id: &|id| id,
        types,
        on_loop: &|name, entity| {
            scene.mistake(
                nodes[places[&entity]].place,
                format_args!("the links \"{name}\" from this entity go round in a loop; drop one"),
            )
        },
        reorder: &|sources| sort_by_key(sources, |source| places[source]),
        now: world.version,
    };
    let dead_links = check.run(&mut tables)?;
    let roots = ids.iter().zip(&names.parents).filter(|(_, parent)| parent.is_none()).map(|(&id, _)| id).collect();
    Ok((NewEntities::new(tables, dead_links, ids.to_vec(), &|id| id)?, SpawnedScene { roots, ids, names }))
}

/// Gives tables with ids and empty columns, and each node's table and row.
fn sort_into_tables(nodes: &[Node<'_>], names: &Names, world: &World) -> (Vec<LoadedTable>, Vec<(TableIndex, usize)>) {
    let (mut places, mut archetypes) = (HashMap::new(), Vec::<(ComponentList, usize)>::new());
    let place = |(node, parent): (&Node<'_>, &Option<NodeIndex>)| {
        let implied = [
            node.name.map(|_| ComponentInfo::of::<Name>()),
            parent.map(|_| ComponentInfo::of::<Parent>()),
            node.is_prefab.then(ComponentInfo::of::<Prefab>),
        ];
        let mut components: ComponentList = node.components.iter().map(|part| part.kind.component.info).collect();
        for info in implied.into_iter().flatten() {
            components.extend((!components.contains(&info)).then_some(info));
        }
        sort_by_key(&mut components, |info| info.name());
        let table = *places.entry(components).or_insert_with_key(|components| {
            archetypes.push((components.clone(), 0));
            TableIndex::new(archetypes.len() - 1)
        });
        archetypes[table.get()].1 += 1;
        (table, archetypes[table.get()].1 - 1)
    };
    let rows = nodes.iter().zip(&names.parents).map(place).collect();

    let mut ids = world.storage().allocator().upcoming_ids();
    let table = |(components, count): (ComponentList, usize)| {
        let column = |&info| {
            let mut values = RawVec::new(info);
            values.reserve(count);
            let new = ChunkMeta { changed: world.version, toggled: Version::NEVER, off: 0 };
            LoadedColumn { values, chunk_meta: vec![new; count.div_ceil(CHUNK_ROWS)], rows: None }
        };
        let (entities, columns) = (ids.by_ref().take(count).collect(), components.iter().map(column).collect());
        LoadedTable { entities, columns, lists: Vec::new(), unlisted: components.into_vec() }
    };
    (archetypes.into_iter().map(table).collect(), rows)
}

fn column_of<'a>(columns: &'a mut [LoadedColumn], info: &ComponentInfo) -> &'a mut LoadedColumn {
    columns.iter_mut().find(|column| column.values.info() == info).expect("the table was chosen by its components")
}

/// Adds a value that follows from the entity's place in the file, unless the entity has spelled one out.
fn fill<T: Component>(columns: &mut [LoadedColumn], row: usize, value: Option<T>) {
    if let Some(value) = value {
        let values = &mut column_of(columns, ComponentInfo::of::<T>()).values;
        if values.len() == row {
            values.push(value);
        }
    }
}

fn read_value(
    scene: &Scene,
    types: &SaveTypes,
    NodeComponent { kind, text, .. }: &NodeComponent<'_>,
    values: &mut RawVec,
) -> Result {
    // Each element takes some text, so they need no budget of their own.
    let (list, budget) = (List::Ron(vec![(*text).into()]), Cell::new(usize::MAX));
    let checks = Checks {
        discarded_fields: types.discarded_fields_of(kind.name, kind.saved),
        ron: Some(text),
        ..Checks::new(&budget)
    };
    let mut source = Source { input: Input::new(&list, None, Purpose::Load, checks), decode: kind.decode };
    let outcome = catch("reading it", || Ok((kind.component.read)(&mut source, values)));
    outcome.unwrap_or_else(|panic| Err(panic.to_string())).map_err(|fault| {
        let line = scene.line_of(text) + source.input.checks.fault_line.get();
        mistake(&scene.file, line, format_args!("\"{}\": {fault}", kind.name))
    })?;
    // The ids of all dead entities are written alike.
    repeated_keys(text)
        .into_iter()
        .find(|key| key.trim_matches('"') != references::DANGLING_NAME)
        .map_or(Ok(()), |key| {
            Err(scene.mistake(key, format_args!("\"{}\": the key `{key:.80}` is given twice; keep one", kind.name)))
        })
}
