//! Finds the entity that a name or a path means.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::nearest;
use crate::save::payload::Fault;
use crate::util::index::index_type;

index_type! {
    /// An entity's place in a scene, depth first, with the copies of prefabs spelled out.
    pub(super) NodeIndex
}
index_type! {
    /// A name's place in the order in which they were first written.
    pub(super) NameIndex
}

#[derive(Default)]
pub(super) struct Names {
    /// By `NodeIndex`.
    pub(super) parents: Vec<Option<NodeIndex>>,
    indexes: HashMap<Arc<str>, NameIndex>,
    /// Each name, and the entities that have it, in order.
    written: Vec<(Arc<str>, SmallVec<[NodeIndex; 1]>)>,
    /// By the parent, or `None` for the top of the file.
    children: HashMap<(Option<NodeIndex>, NameIndex), NodeIndex>,
}

impl Names {
    pub(super) fn index_of(&mut self, name: &str) -> NameIndex {
        self.indexes.get(name).copied().unwrap_or_else(|| {
            let (name, index) = (Arc::<str>::from(name), NameIndex::new(self.written.len()));
            self.written.push((name.clone(), SmallVec::new()));
            self.indexes.insert(name, index);
            index
        })
    }

    /// Lets the node be found under its parent. Gives the sibling that has the name already, if one does.
    pub(super) fn insert(&mut self, name: NameIndex, node: NodeIndex) -> Option<NodeIndex> {
        let nodes = &mut self.written[name.get()].1;
        nodes.extend((nodes.last() != Some(&node)).then_some(node));
        Some(*self.children.entry((self.parents[node.get()], name)).or_insert(node)).filter(|&first| first != node)
    }

    pub(super) fn child(&self, parent: Option<NodeIndex>, name: &str) -> Option<NodeIndex> {
        self.children.get(&(parent, *self.indexes.get(name)?)).copied()
    }

    /// The entity at the top of the file that holds `node`.
    pub(super) fn root_of(&self, node: NodeIndex) -> NodeIndex {
        std::iter::successors(Some(node), |node| self.parents[node.get()]).last().unwrap_or(node)
    }

    /// A path begins with the nearest such name: among the children of `from`, its siblings, those of its parent and so
    /// on. Failing that, it begins with the only such name in the tree of `from`, or else in the file.
    pub(super) fn find(&self, from: Option<NodeIndex>, path: &str) -> Result<NodeIndex, Fault> {
        let mut steps = path.split('/');
        let first = steps.next().unwrap_or_default();
        let mut scopes = std::iter::successors(Some(from), |scope| Some(self.parents[(*scope)?.get()]));
        let mut found = scopes.find_map(|scope| self.child(scope, first)).map_or_else(|| self.only(from, first), Ok)?;
        for step in steps {
            found = self.child(Some(found), step).ok_or_else(|| {
                let children = self.all().filter(|name| self.child(Some(found), name).is_some());
                format!(
                    "in \"{path:.200}\", no child is called \"{step:.80}\"{}; correct the path",
                    nearest(step, children)
                )
            })?;
        }
        Ok(found)
    }

    fn only(&self, from: Option<NodeIndex>, name: &str) -> Result<NodeIndex, Fault> {
        let all = self.indexes.get(name).map_or(&[][..], |index| &self.written[index.get()].1);
        let in_tree = from.map(|from| self.root_of(from)).map(|root| {
            &all[all.partition_point(|node| *node < root)..all.partition_point(|node| self.root_of(*node) <= root)]
        });
        match in_tree.filter(|nodes| !nodes.is_empty()).unwrap_or(all) {
            [only] => Ok(*only),
            [] => Err(format!(
                "no entity is called \"{name:.80}\"{}; correct the name, or add the entity",
                nearest(name, self.all())
            )),
            several => Err(format!(
                "{} entities, prefabs and their copies included, are called \"{name:.80}\"; give a path, as in \"parent/{name:.80}\", or give one an `id`",
                several.len()
            )),
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &str> {
        self.written.iter().map(|(name, _)| &**name)
    }
}
