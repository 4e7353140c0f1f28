//! Sorts systems and groups into the update order.

use std::any::TypeId;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use hashbrown::HashMap;

use super::Warning;
use super::slot::{Slot, SlotIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::index::index_type;
use crate::system::{
    Band, FixedStep, GroupInfo, Initialization, Placement, Presentation, Side, Simulation, Startup, SystemId, Target,
};

index_type! {
    /// A system's or group's place in the order in which they were first met, which breaks ties.
    pub(super) NodeIndex
}

#[derive(Clone, Copy)]
pub(super) enum Member {
    System(SlotIndex),
    Group(TypeId),
}

pub(super) struct Node {
    pub(super) member: Member,
    name: Arc<str>,
    /// `NONE` for the four groups of the frame itself, whose order is fixed.
    parent: NodeIndex,
    placement: Placement,
    /// In update order, once sorted.
    pub(super) children: Vec<NodeIndex>,
    /// The siblings that must come earlier.
    earlier: Vec<(NodeIndex, Demand)>,
}

/// That one node comes before another, as the user put it.
#[derive(Clone, Copy)]
struct Demand {
    earlier: NodeIndex,
    later: NodeIndex,
}

/// The tree of groups. Its first nodes are `Startup`, `Initialization`, `Simulation` and `Presentation`.
#[derive(Default)]
pub(super) struct Order {
    nodes: Vec<Node>,
    groups: HashMap<TypeId, NodeIndex>,
    systems: HashMap<SystemId, NodeIndex>,
    /// Pairs of a later and an earlier system, where the order is also a wait.
    pub(super) waits: Vec<(SlotIndex, SlotIndex)>,
    pub(super) warnings: Vec<Warning>,
}

impl Order {
    pub(super) const ROOTS: [NodeIndex; 4] =
        [NodeIndex::new(0), NodeIndex::new(1), NodeIndex::new(2), NodeIndex::new(3)];

    pub(super) fn new(slots: &[Slot]) -> Result<Self> {
        let mut order = Self::default();
        for root in [
            GroupInfo::of::<Startup>(),
            GroupInfo::of::<Initialization>(),
            GroupInfo::of::<Simulation>(),
            GroupInfo::of::<Presentation>(),
        ] {
            let node = order.push(Member::Group(root.id), root.name.into(), NodeIndex::NONE, Placement::default());
            order.groups.insert(root.id, node);
        }
        order.group(GroupInfo::of::<FixedStep>(), &mut Vec::new())?;
        let mut heirs = Vec::new();
        for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.hook.is_none()) {
            let parent = order.group(slot.placement.group, &mut Vec::new())?;
            let node =
                order.push(Member::System(SlotIndex::new(index)), slot.id.name.clone(), parent, slot.placement.clone());
            order.systems.entry(slot.id.clone()).or_insert(node);
            heirs.extend(slot.former_ids.iter().map(|id| (id.clone(), node)));
        }
        for (id, heir) in heirs {
            order.systems.entry(id).or_insert(heir);
        }
        // A constraint can bring in a group, with constraints of its own.
        let mut next = 0;
        while let Some(node) = order.nodes.get_mut(next) {
            for (side, target) in std::mem::take(&mut node.placement.constraints) {
                order.constrain(NodeIndex::new(next), side, target)?;
            }
            next += 1;
        }
        (0..order.nodes.len()).try_for_each(|group| order.sort_children(NodeIndex::new(group)))?;
        Ok(order)
    }

    pub(super) fn node(&self, index: NodeIndex) -> &Node {
        &self.nodes[index.get()]
    }

    fn push(&mut self, member: Member, name: Arc<str>, parent: NodeIndex, placement: Placement) -> NodeIndex {
        let index = NodeIndex::new(self.nodes.len());
        self.nodes.push(Node { member, name, parent, placement, children: Vec::new(), earlier: Vec::new() });
        if let Some(parent) = self.nodes.get_mut(parent.get()) {
            parent.children.push(index);
        }
        index
    }

    /// `inner` holds the groups that are waiting for this one to be their parent.
    fn group(&mut self, group: GroupInfo, inner: &mut Vec<TypeId>) -> Result<NodeIndex> {
        if let Some(&known) = self.groups.get(&group.id) {
            return Ok(known);
        }
        if inner.contains(&group.id) {
            return Err(impossible(format!("the group `{}` is inside itself; change a `group = ..`", group.name)));
        }
        inner.push(group.id);
        let placement = (group.placement)();
        let parent = self.group(placement.group, inner)?;
        let node = self.push(Member::Group(group.id), group.name.into(), parent, placement);
        self.groups.insert(group.id, node);
        Ok(node)
    }

    fn constrain(&mut self, node: NodeIndex, side: Side, target: Target) -> Result {
        let other = match target {
            Target::Group(group) => Some(self.group(group, &mut Vec::new())?),
            Target::System(id) => self.system(node, self.systems.get(&id).copied(), &id.name),
            Target::Path(path) => {
                let named = self.systems.iter().filter(|(id, _)| *id.name == *path).map(|(_, &node)| node).min();
                self.system(node, named, path)
            }
            Target::Function(make) => return self.constrain(node, side, make().0),
        };
        let Some(other) = other else { return Ok(()) };
        let demand = if side == Side::Before {
            Demand { earlier: node, later: other }
        } else {
            Demand { earlier: other, later: node }
        };
        self.lift(demand)?;
        if let Member::System(_) = self.node(node).member {
            let (earlier, later) = (self.systems_in(demand.earlier), self.systems_in(demand.later));
            self.waits.extend(later.iter().flat_map(|&later| earlier.iter().map(move |&earlier| (later, earlier))));
        }
        Ok(())
    }

    /// Warns if the system was not found.
    fn system(&mut self, asker: NodeIndex, found: Option<NodeIndex>, name: &str) -> Option<NodeIndex> {
        if found.is_none() {
            let asker = &self.node(asker).name;
            let message = format!(
                "`{asker}` is ordered against `{name}`, which is not in the schedule; add it, or drop the constraint"
            );
            self.warnings.push(Warning::new(message));
        }
        found
    }

    /// Turns a demand into one between the two siblings that hold its nodes.
    fn lift(&mut self, demand: Demand) -> Result {
        let refuse =
            |order: &Self, why: String| Err(impossible(format!("{} cannot hold: {why}", order.describe(demand))));
        let (earlier, later) = (self.path(demand.earlier), self.path(demand.later));
        let Some((first, second)) = earlier.into_iter().zip(later).find(|(earlier, later)| earlier != later) else {
            let why =
                if demand.earlier == demand.later { "nothing runs before itself" } else { "one is inside the other" };
            return refuse(self, format!("{why}; drop the constraint"));
        };
        let (ours, theirs) = (self.node(first), self.node(second));
        if ours.parent == NodeIndex::NONE {
            if first > second {
                return refuse(
                    self,
                    format!("`{}` runs before `{}`; move one to another group", theirs.name, ours.name),
                );
            }
        } else if ours.placement.band > theirs.placement.band {
            let (name, band) =
                if ours.placement.band == Band::Last { (&ours.name, "last") } else { (&theirs.name, "first") };
            return refuse(self, format!("`{name}` is `{band}` in its group; drop that, or the constraint"));
        } else {
            self.nodes[second.get()].earlier.push((first, demand));
        }
        Ok(())
    }

    /// From the root down to `node`.
    fn path(&self, node: NodeIndex) -> Vec<NodeIndex> {
        let parent = |node: &NodeIndex| Some(self.node(*node).parent).filter(|parent| *parent != NodeIndex::NONE);
        let mut path: Vec<_> = std::iter::successors(Some(node), parent).collect();
        path.reverse();
        path
    }

    pub(super) fn systems_in_group(&self, group: TypeId) -> Vec<SlotIndex> {
        self.groups.get(&group).map_or_else(Vec::new, |&node| self.systems_in(node))
    }

    pub(super) fn systems_in(&self, node: NodeIndex) -> Vec<SlotIndex> {
        match self.node(node).member {
            Member::System(slot) => vec![slot],
            Member::Group(_) => self.node(node).children.iter().flat_map(|&child| self.systems_in(child)).collect(),
        }
    }

    /// Among the children whose demands are met, the one in the earliest band that was added first goes next.
    fn sort_children(&mut self, group: NodeIndex) -> Result {
        let children = &self.node(group).children;
        let mut unmet: HashMap<NodeIndex, usize> =
            children.iter().map(|&child| (child, self.node(child).earlier.len())).collect();
        let mut followers: HashMap<NodeIndex, Vec<NodeIndex>> = HashMap::new();
        for &child in children {
            self.node(child).earlier.iter().for_each(|(earlier, _)| followers.entry(*earlier).or_default().push(child));
        }
        let key = |child: NodeIndex| Reverse((self.node(child).placement.band, child));
        let mut ready: BinaryHeap<_> =
            children.iter().filter(|child| unmet[*child] == 0).map(|&child| key(child)).collect();
        let mut sorted = Vec::with_capacity(children.len());
        while let Some(Reverse((_, next))) = ready.pop() {
            sorted.push(next);
            for follower in followers.remove(&next).unwrap_or_default() {
                let left = unmet.entry(follower).or_default();
                *left -= 1;
                ready.extend((*left == 0).then(|| key(follower)));
            }
        }
        if let Some(&stuck) = children.iter().find(|child| unmet[*child] > 0) {
            return Err(self.cycle(stuck, |node| unmet[&node] > 0));
        }
        self.nodes[group.get()].children = sorted;
        Ok(())
    }

    /// Walks back from a node that cannot be placed until it meets its own track.
    fn cycle(&self, start: NodeIndex, is_stuck: impl Fn(NodeIndex) -> bool) -> Error {
        let (mut track, mut visited, mut node) = (Vec::new(), HashMap::new(), start);
        while !visited.contains_key(&node) {
            visited.insert(node, track.len());
            let &(earlier, demand) = self
                .node(node)
                .earlier
                .iter()
                .find(|(earlier, _)| is_stuck(*earlier))
                .expect("a stuck node waits for another");
            track.push(demand);
            node = earlier;
        }
        let demands: Vec<_> = track[visited[&node]..].iter().rev().map(|&demand| self.describe(demand)).collect();
        impossible(format!("the order has a cycle: {}; drop one of these constraints", demands.join(", ")))
    }

    fn describe(&self, demand: Demand) -> String {
        format!("`{}` before `{}`", self.node(demand.earlier).name, self.node(demand.later).name)
    }
}

fn impossible(message: String) -> Error {
    Error::new(ErrorKind::Order, message)
}
