//! Writes entities out as a scene.

use std::cell::RefCell;
use std::fmt::Write as _;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use super::nodes::{MAX_LEVELS, is_usable_name};
use super::references::{self, DANGLING_NAME, References};
use super::syntax::VERSION;
use super::value;
use crate::component::{ComponentInfo, Name, Prefab, Traits};
use crate::entity::Entity;
use crate::error::{Result, catch};
use crate::hierarchy::Parent;
use crate::relationship::is_living;
use crate::save::payload::{Description, List};
use crate::save::write::unnamed_type;
use crate::save::{SaveTypes, unsavable};
use crate::snapshot::Role;
use crate::world::World;

/// How one entity is written.
struct Entry {
    /// Its `Name`, if that tells it from its siblings.
    name: Option<String>,
    /// What references call it: that name if no other entity has it, and else an id.
    reference: String,
    /// Whether it stands among the `children` of its parent.
    is_nested: bool,
    is_among_prefabs: bool,
}

type Entries = HashMap<Entity, Entry>;

pub(super) fn write(world: &World, roots: &[Entity], types: &SaveTypes) -> Result<String> {
    if let Some(dead) = roots.iter().find(|&&entity| !is_living(world, entity)) {
        return Err(dead.dead("write"));
    }
    let all = world.linked_to_any(&Vec::from_iter(roots.iter().rev().copied()));
    let (entries, levels) = lay_out(world, &all);
    let (entries, mentioned) = (Rc::new(entries), Rc::new(RefCell::new(HashSet::new())));
    let name_of = {
        let (entries, mentioned) = (entries.clone(), mentioned.clone());
        move |entity| {
            mentioned.borrow_mut().insert(entity);
            Ok(entries.get(&entity).map_or(DANGLING_NAME, |entry| &entry.reference).to_owned())
        }
    };
    let (mut bodies, mut referenced) = (Vec::new(), HashSet::new());
    references::with(References::Write(Rc::new(name_of)), || {
        for &(entity, _) in &levels {
            bodies.push(catch("writing a value", || body(world, types, entity, &entries))?);
            let is_outside = |target: &&Entity| !entries.contains_key(*target) && is_living(world, **target);
            if let Some(&target) = mentioned.borrow().iter().filter(is_outside).min() {
                let [entity, target] = [entity, target].map(|entity| world.storage().label(entity));
                return Err(unsavable(format_args!(
                    "entity {entity} names entity {target}, which is not in the scene; write that one too"
                )));
            }
            referenced.extend(mentioned.take());
        }
        Ok(())
    })?;

    let mut text = format!("(\n    version: {VERSION},\n");
    for (list, wants_prefabs) in [("prefabs", true), ("entities", false)] {
        _ = writeln!(text, "    {list}: [");
        for (place, (&(entity, level), body)) in levels.iter().zip(&bodies).enumerate() {
            let entry = &entries[&entity];
            if entry.is_among_prefabs == wants_prefabs {
                let id = Some(&entry.reference)
                    .filter(|&id| referenced.contains(&entity) && entry.name.as_ref() != Some(id));
                let keys = [("name", entry.name.as_ref()), ("id", id)];
                let keys = keys.into_iter().filter_map(|(key, text)| Some(format!("{key}: {},", quoted(text?))));
                let next_level = levels.get(place + 1).map_or(0, |&(_, next)| next);
                add_entity(&mut text, keys.chain(body.iter().cloned()), [level, next_level]);
            }
        }
        text += "    ],\n";
    }
    Ok(text + ")\n")
}

fn quoted(text: &str) -> String {
    value::write(&text).expect("any string can be written")
}

/// Adds an entity, and opens or closes lists of children down to the level of the next.
fn add_entity(text: &mut String, lines: impl Iterator<Item = String>, [level, next_level]: [usize; 2]) {
    let indent = |level: usize| "        ".repeat(level + 1);
    let own = indent(level);
    _ = writeln!(text, "{own}(");
    lines.for_each(|line| _ = writeln!(text, "{own}    {line}"));
    if next_level > level {
        _ = writeln!(text, "{own}    children: [");
    } else {
        _ = writeln!(text, "{own}),");
        (next_level..level).rev().map(indent).for_each(|outer| _ = writeln!(text, "{outer}    ],\n{outer}),"));
    }
}

/// Also gives the entities in the order of the file, each with its level from 0.
fn lay_out(world: &World, all: &[Entity]) -> (Entries, Vec<(Entity, usize)>) {
    let (included, hierarchy): (HashSet<_>, _) = (all.iter().copied().collect(), world.hierarchy());
    let parent_of =
        |entity| world.get::<Parent>(entity).map(|parent| parent.0).filter(|parent| included.contains(parent));
    let mut tops = Vec::from_iter(all.iter().copied().filter(|&entity| parent_of(entity).is_none()));
    let (mut levels, mut next) = (Vec::new(), 0);
    while let Some(&top) = tops.get(next) {
        let mut pending = vec![(top, 0)];
        while let Some((entity, level)) = pending.pop() {
            levels.push((entity, level));
            match level + 1 < MAX_LEVELS {
                true => pending.extend(
                    Vec::from_iter(hierarchy.children(entity)).into_iter().rev().map(|child| (child, level + 1)),
                ),
                false => tops.extend(hierarchy.children(entity)),
            }
        }
        next += 1;
    }

    let usable = |entity| {
        world.get::<Name>(entity).map(Name::as_str).filter(|name| is_usable_name(name) && !name.starts_with('#'))
    };
    let among_siblings = |entity, level: usize| Some((parent_of(entity).filter(|_| level > 0), usable(entity)?));
    let (mut siblings, mut everywhere) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for key in levels.iter().filter_map(|&(entity, level)| among_siblings(entity, level)) {
        *siblings.entry(key).or_default() += 1;
        *everywhere.entry(key.1).or_default() += 1;
    }
    let (mut entries, mut is_among_prefabs) = (Entries::new(), false);
    for (number, &(entity, level)) in levels.iter().enumerate() {
        let name = among_siblings(entity, level).filter(|key| siblings[key] == 1).map(|(_, name)| name.to_owned());
        let reference = name.clone().filter(|name| everywhere[&**name] == 1).unwrap_or_else(|| format!("#{number}"));
        is_among_prefabs = if level == 0 { world.has::<Prefab>(entity) } else { is_among_prefabs };
        entries.insert(entity, Entry { name, reference, is_nested: level > 0, is_among_prefabs });
    }
    (entries, levels)
}

/// The lines of an entity's `components` and `off`.
fn body(world: &World, types: &SaveTypes, entity: Entity, entries: &Entries) -> Result<Vec<String>> {
    let (entry, at) = (&entries[&entity], world.storage().locate(entity).expect("it is alive"));
    let has_written_parent = world.get::<Parent>(entity).is_some_and(|parent| entries.contains_key(&parent.0));
    let implied = [
        entry.name.is_some().then(ComponentInfo::of::<Name>),
        (entry.is_nested || !has_written_parent).then(ComponentInfo::of::<Parent>),
        entry.is_among_prefabs.then(ComponentInfo::of::<Prefab>),
    ];
    let (mut lines, mut off) = (Vec::new(), Vec::new());
    for (value, is_on) in world.read_view("`World::write_scene`")?.values_at(at) {
        let info = value.info();
        if implied.contains(&Some(info)) || info.traits.has(Traits::NOT_COPIED) {
            continue;
        }
        let Some((saved, component)) = types.of_component(info.id) else {
            if world.leaves_out_component(info) {
                continue;
            }
            return Err(unnamed_type(Role::Component(info.name()), "component"));
        };
        let mut list = List::Ron(Vec::new());
        (component.write)(value, &[0], &mut list, &mut Description::default()).map_err(|fault| {
            unsavable(format_args!("`{info}` of entity {}: {fault}", world.storage().label(entity)))
        })?;
        let List::Ron(texts) = list else { unreachable!("a list keeps its form") };
        lines.push(format!("    {}: {},", quoted(&saved.name), texts[0]));
        off.extend((!is_on).then(|| quoted(&saved.name)));
    }
    lines.sort();
    if !lines.is_empty() {
        lines.insert(0, "components: {".to_owned());
        lines.push("},".to_owned());
    }
    lines.extend((!off.is_empty()).then(|| format!("off: [{}],", off.join(", "))));
    Ok(lines)
}
