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
    /// Each name, and the entities on which it is written. Those in copies of prefabs are not among them.
    written: Vec<(Arc<str>, SmallVec<[NodeIndex; 1]>)>,
    /// By the parent, or `None` for the top of the file.
    children: HashMap<(Option<NodeIndex>, NameIndex), NodeIndex>,
}

impl Names {
    /// Notes a name that is written on `node`.
    pub(super) fn write(&mut self, name: &str, node: NodeIndex) -> NameIndex {
        let index = self.indexes.get(name).copied().unwrap_or_else(|| {
            let (name, index) = (Arc::<str>::from(name), NameIndex::new(self.written.len()));
            self.written.push((name.clone(), SmallVec::new()));
            self.indexes.insert(name, index);
            index
        });
        let nodes = &mut self.written[index.get()].1;
        nodes.extend((nodes.last() != Some(&node)).then_some(node));
        index
    }

    /// Lets the node be found under its parent. Gives the sibling that has the name already, if one does.
    pub(super) fn file(&mut self, name: NameIndex, node: NodeIndex) -> Option<NodeIndex> {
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
    /// on. Failing that, it begins with the only such name in the file.
    pub(super) fn find(&self, from: Option<NodeIndex>, path: &str) -> Result<NodeIndex, Fault> {
        let mut steps = path.split('/');
        let first = steps.next().unwrap_or_default();
        let mut scopes = std::iter::successors(Some(from), |scope| Some(self.parents[(*scope)?.get()]));
        let mut found = scopes.find_map(|scope| self.child(scope, first)).map_or_else(|| self.only(first), Ok)?;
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

    fn only(&self, name: &str) -> Result<NodeIndex, Fault> {
        match self.indexes.get(name).map_or(&[][..], |index| &self.written[index.get()].1) {
            [only] => Ok(*only),
            [] => Err(format!(
                "no entity is called \"{name:.80}\"{}; correct the name, or add the entity",
                nearest(name, self.all())
            )),
            several => Err(format!(
                "{} entities are called \"{name:.80}\"; give a path, as in \"parent/{name:.80}\", or give one an `id`",
                several.len()
            )),
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &str> {
        self.written.iter().map(|(name, _)| &**name)
    }
}
