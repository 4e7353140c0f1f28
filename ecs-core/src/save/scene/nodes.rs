//! Turns the entries of a file into a flat list of entities, with the copies of prefabs spelled out.

use hashbrown::HashMap;

use super::names::{NameIndex, Names, NodeIndex};
use super::references::DANGLING_NAME;
use super::syntax::{Entry, File, Text};
use super::{Scene, nearest};
use crate::component::{ComponentInfo, Despawned, Name};
use crate::error::Result;
use crate::hierarchy::Parent;
use crate::save::SaveTypes;
use crate::save::links::SourceList;
use crate::save::saved_type::{AsComponent, Decoder, SavedType};
use crate::save::types::Found;

pub(super) const MAX_LEVELS: usize = 64;
/// With the copies of prefabs, by which a small file could ask for any amount.
const MAX_SIZE: Size = Size { entities: 1 << 22, components: 1 << 25, bytes: 1 << 30 };

#[derive(Clone)]
pub(super) struct Node<'a> {
    /// Its `Name`.
    pub(super) name: Option<&'a str>,
    /// What references can call it.
    keys: [Option<NameIndex>; 2],
    pub(super) components: Vec<NodeComponent<'a>>,
    pub(super) is_prefab: bool,
    /// A part of the file, for errors.
    pub(super) place: &'a str,
    /// 1 at the top of the file.
    level: usize,
}

/// One component of one entity.
#[derive(Clone, Copy)]
pub(super) struct NodeComponent<'a> {
    pub(super) kind: ComponentType<'a>,
    pub(super) text: &'a str,
    /// Where its references are looked up. In a copy, that is an entity of the prefab.
    pub(super) written_on: NodeIndex,
    pub(super) is_off: bool,
}

/// What the name of a type means.
#[derive(Clone, Copy)]
pub(super) struct ComponentType<'a> {
    pub(super) name: &'a str,
    pub(super) saved: &'a SavedType,
    pub(super) component: &'a AsComponent,
    pub(super) decode: Decoder<'a>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    entities: usize,
    components: usize,
    bytes: usize,
}

pub(super) fn flatten<'a>(
    scene: &'a Scene,
    file: &'a File<'a>,
    types: &'a SaveTypes,
) -> Result<(Vec<Node<'a>>, Names)> {
    let mut list = Flattening { scene, types, nodes: Vec::new(), names: Names::default(), prefabs: HashMap::new() };
    list.check_size(file)?;
    for entry in &file.prefabs {
        let root = list.add(entry, None, true)?;
        list.prefabs.insert(root, list.nodes.len() - root.get());
    }
    file.entities.iter().try_for_each(|entry| list.add(entry, None, false).map(drop))?;
    Ok((list.nodes, list.names))
}

struct Flattening<'a> {
    scene: &'a Scene,
    types: &'a SaveTypes,
    nodes: Vec<Node<'a>>,
    names: Names,
    /// The prefabs that are complete, with how many entities each has.
    prefabs: HashMap<NodeIndex, usize>,
}

impl<'a> Flattening<'a> {
    /// Refuses what would be too large, before any of it is made.
    fn check_size(&self, file: &File<'_>) -> Result {
        fn add(total: &mut Size, entry: &Entry<'_>, prefabs: &HashMap<&str, Size>) {
            let base = entry.prefab.as_ref().and_then(|name| prefabs.get(&*name.value).copied());
            let base = base.unwrap_or(Size { entities: 1, ..Size::default() });
            let values = entry.components.0.iter().map(|(_, value)| value.len());
            let bytes: usize = values.chain(entry.name.iter().map(|name| name.value.len())).sum();
            total.entities = total.entities.saturating_add(base.entities);
            total.components = total.components.saturating_add(base.components + entry.components.0.len());
            total.bytes = total.bytes.saturating_add(base.bytes + bytes);
            entry.children.iter().for_each(|child| add(total, child, prefabs));
        }
        let (mut total, mut prefabs) = (Size::default(), HashMap::new());
        for (index, entry) in file.prefabs.iter().chain(&file.entities).enumerate() {
            let before = total;
            add(&mut total, entry, &prefabs);
            if total.entities > MAX_SIZE.entities
                || total.components > MAX_SIZE.components
                || total.bytes > MAX_SIZE.bytes
            {
                let message = "with its copies of prefabs, the scene goes past the limit of 4,194,304 entities, 33,554,432 components or 1 GiB of values; split it, or make the copies in the game";
                return Err(self.scene.mistake(entry.place().unwrap_or(&self.scene.text), message));
            }
            if index < file.prefabs.len() {
                let own = Size {
                    entities: total.entities - before.entities,
                    components: total.components - before.components,
                    bytes: total.bytes - before.bytes,
                };
                prefabs.extend([&entry.name, &entry.id].into_iter().flatten().map(|name| (&*name.value, own)));
            }
        }
        Ok(())
    }

    fn add(&mut self, entry: &'a Entry<'a>, parent: Option<NodeIndex>, is_prefab: bool) -> Result<NodeIndex> {
        let index = NodeIndex::new(self.nodes.len());
        let (level, outer) = parent
            .map_or((0, &*self.scene.text), |parent| (self.nodes[parent.get()].level, self.nodes[parent.get()].place));
        let place = entry.place().unwrap_or(outer);
        let mut node = Node { name: None, keys: [None; 2], components: Vec::new(), is_prefab, place, level: level + 1 };
        let base = entry.prefab.as_ref().map(|name| self.prefab(name)).transpose()?;
        if let Some((base, _)) = base {
            (node.name, node.components) = (self.nodes[base.get()].name, self.nodes[base.get()].components.clone());
        }
        if let Some(name) = &entry.name {
            node.name = Some(&name.value);
            node.components.retain(|inherited| inherited.kind.component.info != ComponentInfo::of::<Name>());
        }
        self.add_components(&mut node.components, entry, index)?;
        let explicit_parent =
            node.components.iter().find(|part| part.kind.component.info == ComponentInfo::of::<Parent>());
        if let Some(part) = explicit_parent.filter(|_| parent.is_some()) {
            return Err(self
                .scene
                .mistake(part.text, "this entity is among the `children` of another; delete its \"ecs.parent\""));
        }
        self.push(node, parent)?;
        for (slot, name) in [&entry.name, &entry.id].into_iter().enumerate() {
            self.nodes[index.get()].keys[slot] = name.as_ref().map(|name| self.add_name(name, index)).transpose()?;
        }
        if let Some((base, count)) = base {
            self.copy_descendants(base, count, index)?;
        }
        entry.children.iter().try_for_each(|child| self.add(child, Some(index), is_prefab).map(drop))?;
        Ok(index)
    }

    fn push(&mut self, node: Node<'a>, parent: Option<NodeIndex>) -> Result {
        if node.level > MAX_LEVELS {
            let message = format!(
                "children go more than {MAX_LEVELS} levels deep; list the deeper ones at the top, with an \"ecs.parent\""
            );
            return Err(self.scene.mistake(node.place, message));
        }
        self.nodes.push(node);
        self.names.parents.push(parent);
        Ok(())
    }

    /// The copies lie behind `copy` as the originals do behind `base`, by which references find their counterparts.
    fn copy_descendants(&mut self, base: NodeIndex, count: usize, copy: NodeIndex) -> Result {
        let shifted = |original: usize| NodeIndex::new(original - base.get() + copy.get());
        let Node { is_prefab, place, level, .. } = self.nodes[copy.get()];
        for original in base.get() + 1..base.get() + count {
            let node = self.nodes[original].clone();
            let (keys, level) = (node.keys, node.level + level - 1);
            self.push(
                Node { is_prefab, place, level, ..node },
                self.names.parents[original].map(|parent| shifted(parent.get())),
            )?;
            keys.into_iter().flatten().for_each(|name| _ = self.names.insert(name, shifted(original)));
        }
        Ok(())
    }

    fn prefab(&self, Text { value: name, source }: &Text<'_>) -> Result<(NodeIndex, usize)> {
        let find = |name| self.names.child(None, name).and_then(|root| Some((root, *self.prefabs.get(&root)?)));
        find(name).ok_or_else(|| {
            let hint = nearest(name, self.names.all().filter(|known| find(known).is_some()));
            let cure = "correct the name, or list it in `prefabs`, above those that use it";
            self.scene.mistake(source, format_args!("no prefab is called \"{name:.80}\"{hint}; {cure}"))
        })
    }

    fn add_name(&mut self, Text { value: name, source }: &Text<'_>, node: NodeIndex) -> Result<NameIndex> {
        if !is_usable_name(name) {
            let message = format!(
                "\"{name:.80}\" is empty, has a `/` or is kept for \"no entity\"; choose another name, or give it as \"ecs.name\""
            );
            return Err(self.scene.mistake(source, message));
        }
        let index = self.names.index_of(name);
        self.names.insert(index, node).map_or(Ok(index), |first| {
            let line = self.scene.line_of(self.nodes[first.get()].place);
            Err(self.scene.mistake(
                source,
                format_args!("the name \"{name:.80}\" is taken by the entity on line {line}; rename one"),
            ))
        })
    }

    /// The entry's components replace those of its prefab.
    fn add_components(
        &self,
        components: &mut Vec<NodeComponent<'a>>,
        entry: &'a Entry<'a>,
        written_on: NodeIndex,
    ) -> Result {
        components.reserve_exact(entry.components.0.len());
        for (name, text) in &entry.components.0 {
            let Some(kind) = self.kind(name, text)? else { continue };
            let part = NodeComponent { kind, text, written_on, is_off: false };
            match components.iter_mut().find(|earlier| earlier.kind.saved.id == kind.saved.id) {
                Some(earlier) if earlier.written_on == written_on => {
                    let line = self.scene.line_of(earlier.text);
                    return Err(self
                        .scene
                        .mistake(text, format_args!("this entity has \"{name}\" already, on line {line}; keep one")));
                }
                Some(inherited) => *inherited = part,
                None => components.push(part),
            }
        }
        for Text { value: name, source } in &entry.off {
            let Some(kind) = self.kind(name, source)? else { continue };
            let part = components
                .iter_mut()
                .find(|part| part.kind.saved.id == kind.saved.id && kind.component.info.is_enableable());
            let cure = "list only enableable components that this entity has";
            part.ok_or_else(|| self.scene.mistake(source, format_args!("\"{name}\" cannot be `off`; {cure}")))?
                .is_off = true;
        }
        Ok(())
    }

    /// `None` if the name is discarded.
    fn kind(&self, name: &'a str, place: &str) -> Result<Option<ComponentType<'a>>> {
        let writable = |saved: &'a SavedType| {
            let sealed = [ComponentInfo::of::<SourceList>(), ComponentInfo::of::<Despawned>()];
            saved.component.as_ref().filter(|component| !sealed.contains(&component.info))
        };
        match self.types.find(name) {
            Found::Type(saved, decode) if let Some(component) = writable(saved) => {
                Ok(Some(ComponentType { name, saved, component, decode }))
            }
            Found::Discarded => Ok(None),
            Found::Type(saved, _) if saved.component.is_none() => Err(self.scene.mistake(
                place,
                format_args!(
                    "\"{name:.80}\" is no component, and a scene holds nothing else; set it up in the program"
                ),
            )),
            _ => {
                let known = self.types.all().into_iter().filter(|saved| writable(saved).is_some());
                let (hint, cure) = (
                    nearest(name, known.map(|saved| &*saved.name)),
                    "correct it, or add the type with `SaveTypes::component`",
                );
                Err(self.scene.mistake(place, format_args!("no component is called \"{name:.80}\"{hint}; {cure}")))
            }
        }
    }
}

pub(super) fn is_usable_name(name: &str) -> bool {
    !(name.is_empty() || name.contains('/') || name == DANGLING_NAME)
}
