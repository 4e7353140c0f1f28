//! The linked entities, in an order in which each comes after its parent, and in blocks that threads can take.
//!
//! A node's parent is earlier in its block, or in a block of an earlier *stage*. So the blocks of one stage are
//! independent. The plan goes by ids, so only a change of links touches it: the subtree is removed, and
//! added again. It is a cache, and nothing that a walk does depends on its order.

use std::any::TypeId;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use crate::component::{ComponentInfo, ToOne};
use crate::entity::{Entity, Location, Row, SlotMap, TableId};
use crate::relationship::Sources;
use crate::storage::{Grant, HistoryEpoch};
use crate::util::index::index_type;

pub(super) const BLOCK_NODES: usize = 128;

pub(super) const NOWHERE: Location = Location { table: TableId::NONE, row: Row::NONE };

index_type! {
    /// A node's index in the plan, which also tells its block.
    pub(super) NodeIndex
}
index_type! {
    /// A block's index in the plan.
    pub(super) BlockIndex
}

impl NodeIndex {
    #[inline(always)]
    pub(super) fn block(self) -> BlockIndex {
        BlockIndex::new(self.get() / BLOCK_NODES)
    }
}

pub(super) struct Node {
    /// `DANGLING` if the node is removed, or not used yet.
    pub(super) entity: Entity,
    /// Where the entity was at the last update of the `RowCache`, unless its block is unplaced.
    pub(super) at: Location,
    /// `NONE` for a root.
    pub(super) parent: NodeIndex,
    /// The number of the last walk that visited it, if that found it out of date.
    pub(super) outdated_in: AtomicU32,
}

impl Node {
    fn unused() -> Self {
        Self { entity: Entity::DANGLING, at: NOWHERE, parent: NodeIndex::NONE, outdated_in: AtomicU32::new(0) }
    }
}

pub(super) struct Block {
    len: usize,
    pub(super) stage: usize,
    /// Its nodes that have children in other blocks, each with such a block.
    pub(super) dependents: Vec<(NodeIndex, BlockIndex)>,
    /// The number of the last walk that had it to do.
    pub(super) due_in: u32,
    pub(super) is_unplaced: bool,
}

/// No entity has two nodes.
pub(super) struct Plan {
    pub(super) nodes: Vec<Node>,
    pub(super) blocks: Vec<Block>,
    /// The blocks of each stage, of which only the last can have room.
    pub(super) stages: Vec<Vec<BlockIndex>>,
    /// The blocks that have gained nodes since the last update of the `RowCache`.
    pub(super) unplaced: Vec<BlockIndex>,
    index_of: SlotMap<NodeIndex>,
    used: usize,
    removed: usize,
    /// The history that it was made in, and how far it has read the log of links there.
    caught_up: Option<(HistoryEpoch, u64)>,
}

impl Default for Plan {
    fn default() -> Self {
        let (nodes, blocks, stages, unplaced, used, removed, caught_up) = Default::default();
        Self { nodes, blocks, stages, unplaced, index_of: SlotMap::new(NodeIndex::NONE), used, removed, caught_up }
    }
}

impl Plan {
    /// How many entities it has.
    pub(super) fn len(&self) -> usize {
        self.used - self.removed
    }

    pub(super) fn nodes_of(&self, block: BlockIndex) -> Range<usize> {
        block.get() * BLOCK_NODES..block.get() * BLOCK_NODES + self.blocks[block.get()].len
    }

    #[inline]
    pub(super) fn find(&self, entity: Entity) -> Option<NodeIndex> {
        Some(self.index_of.get(entity))
            .filter(|index| self.nodes.get(index.get()).is_some_and(|node| node.entity == entity))
    }

    #[inline]
    pub(super) fn node_mut(&mut self, entity: Entity) -> Option<&mut Node> {
        self.find(entity).map(|index| &mut self.nodes[index.get()])
    }

    /// Catches up with the links of `R`, which the grant may read.
    pub(super) fn update<R: ToOne>(&mut self, grant: Grant<'_>) {
        let history = grant.storage.history_epoch();
        let position = self.caught_up.filter(|(known, _)| *known == history).map(|(_, position)| position);
        let (relinked, end) = grant.storage.link_logs.read(TypeId::of::<R>(), position.unwrap_or(0));
        // A new plan costs no more than a few times what removing those nodes did.
        match relinked.filter(|_| position.is_some() && self.removed <= self.len() / 2 + BLOCK_NODES) {
            Some(relinked) => {
                relinked.iter().for_each(|&entity| self.remove_subtree::<R>(grant, entity));
                relinked.iter().for_each(|&entity| self.add_again::<R>(grant, entity));
            }
            None => self.rebuild::<R>(grant),
        }
        self.caught_up = Some((history, end));
    }

    fn rebuild<R: ToOne>(&mut self, grant: Grant<'_>) {
        // `find` checks what `index_of` says, so that need not be emptied.
        self.nodes.clear();
        (self.blocks, self.stages, self.unplaced, self.used, self.removed) = Default::default();
        for table in
            grant.storage.tables().as_slice().iter().filter(|table| table.find(ComponentInfo::of::<R>()).is_none())
        {
            let tops =
                table.presence(ComponentInfo::of::<Sources<R>>()).into_iter().flat_map(|presence| presence.rows());
            for root in tops.map(|row| table.entities()[row]).filter(|&top| grant.get::<R>(top).is_none()) {
                self.add_subtree::<R>(grant, root, NodeIndex::NONE);
            }
        }
    }

    /// Takes out an entity whose link has changed, with the descendants that it has now. The others are in the log too.
    fn remove_subtree<R: ToOne>(&mut self, grant: Grant<'_>, top: Entity) {
        let Some(parent) = self.find(top).map(|index| self.nodes[index.get()].parent) else { return };
        let root = self.nodes.get(parent.get()).filter(|node| node.parent == NodeIndex::NONE).map(|node| node.entity);
        let (mut next, mut pending) =
            (Some(top), Vec::from_iter(root.filter(|&root| grant.get::<Sources<R>>(root).is_none())));
        while let Some(entity) = next.take().or_else(|| pending.pop()) {
            if let Some(index) = self.find(entity).filter(|_| entity != Entity::DANGLING) {
                self.nodes[index.get()] = Node::unused();
                self.removed += 1;
                pending.extend(Sources::<R>::iter(grant.get(entity)));
            }
        }
    }

    /// Adds the subtree of the entity's highest ancestor that is not in the plan, unless it has no link left.
    fn add_again<R: ToOne>(&mut self, grant: Grant<'_>, mut top: Entity) {
        let parent_of =
            |entity| grant.get::<R>(entity).map(R::target).filter(|&parent| grant.storage.locate(parent).is_some());
        if self.find(top).is_some() || (grant.get::<R>(top).is_none() && grant.get::<Sources<R>>(top).is_none()) {
            return;
        }
        while let Some(parent) = parent_of(top).filter(|&parent| self.find(parent).is_none()) {
            top = parent;
        }
        self.add_subtree::<R>(
            grant,
            top,
            parent_of(top).and_then(|parent| self.find(parent)).unwrap_or(NodeIndex::NONE),
        );
    }

    fn add_subtree<R: ToOne>(&mut self, grant: Grant<'_>, top: Entity, parent: NodeIndex) {
        let (mut next, mut path) = (Some((top, parent)), smallvec::SmallVec::<[_; 8]>::new());
        while let Some((entity, parent)) = next {
            if self.find(entity).is_none() {
                let index = self.add(entity, parent);
                path.extend(grant.get::<Sources<R>>(entity).map(|children| (index, Sources::iter(Some(children)))));
            }
            next = path.last_mut().and_then(|(parent, children)| Some((children.next()?, *parent)));
            if path.last().is_some_and(|(_, children)| children.len() == 0) {
                path.pop();
            }
        }
    }

    fn add(&mut self, entity: Entity, parent: NodeIndex) -> NodeIndex {
        // A dead root may be left in the plan. It must go before its slot is taken, or nothing could find it again.
        if let Some(old) = self.nodes.get_mut(self.index_of.get(entity).get())
            && old.entity.index() == entity.index()
        {
            *old = Node::unused();
            self.removed += 1;
        }
        let block = match self.blocks.get(parent.block().get()) {
            None => self.block_with_room(0),
            Some(above) if above.len < BLOCK_NODES => parent.block(),
            Some(above) => {
                let block = self.block_with_room(above.stage + 1);
                let dependents = &mut self.blocks[parent.block().get()].dependents;
                if dependents.last() != Some(&(parent, block)) {
                    dependents.push((parent, block));
                }
                block
            }
        };
        let index = NodeIndex::new(self.nodes_of(block).end);
        self.blocks[block.get()].len += 1;
        self.nodes[index.get()] = Node { entity, parent, ..Node::unused() };
        if !std::mem::replace(&mut self.blocks[block.get()].is_unplaced, true) {
            self.unplaced.push(block);
        }
        *self.index_of.get_mut(entity) = index;
        self.used += 1;
        index
    }

    fn block_with_room(&mut self, stage: usize) -> BlockIndex {
        self.stages.resize_with(self.stages.len().max(stage + 1), Vec::new);
        self.stages[stage].last().copied().filter(|last| self.blocks[last.get()].len < BLOCK_NODES).unwrap_or_else(
            || {
                self.nodes.resize_with(self.nodes.len() + BLOCK_NODES, Node::unused);
                self.stages[stage].push(BlockIndex::new(self.blocks.len()));
                self.blocks.push(Block { len: 0, stage, dependents: Vec::new(), due_in: 0, is_unplaced: false });
                BlockIndex::new(self.blocks.len() - 1)
            },
        )
    }
}
