//! Sorts systems and groups into the update order.

use std::any::TypeId;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::{HashMap, HashSet};

use super::Warning;
use super::slot::{Slot, SlotIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::state::AnyState;
use crate::system::{
    FixedStep, GroupInfo, Initialization, Placement, Presentation, Priority, Side, Simulation, Startup, SystemId,
    Target,
};
use crate::util::index::index_type;

index_type! {
    /// A system's or group's place in the order in which they were first met, which breaks ties.
    pub(super) OrderIndex
}

#[derive(Clone, Copy)]
pub(super) enum Member {
    System(SlotIndex),
    Group(TypeId),
}

pub(super) struct OrderNode<'a> {
    pub(super) member: Member,
    name: &'a str,
    /// `NONE` for the four groups of the frame itself, whose order is fixed.
    parent: OrderIndex,
    priority: Priority,
    /// In update order, once sorted.
    pub(super) children: Vec<OrderIndex>,
    /// The siblings that must come earlier.
    earlier: Vec<(OrderIndex, Constraint)>,
    /// The siblings that have it among their `earlier`.
    later: Vec<OrderIndex>,
    /// How many of `earlier` have no place yet.
    unmet: u32,
}

/// That one node comes before another, as the user put it.
#[derive(Clone, Copy)]
struct Constraint {
    earlier: OrderIndex,
    later: OrderIndex,
}

impl Constraint {
    fn new(node: OrderIndex, side: Side, other: OrderIndex) -> Self {
        if side == Side::Before { Self { earlier: node, later: other } } else { Self { earlier: other, later: node } }
    }
}

/// The tree of groups. Its first nodes are `Startup`, `Initialization`, `Simulation` and `Presentation`.
#[derive(Default)]
pub(super) struct Order<'a> {
    nodes: Vec<OrderNode<'a>>,
    groups: HashMap<TypeId, OrderIndex>,
    /// Filled only if there are constraints.
    systems: HashMap<SystemId, OrderIndex>,
    /// Likewise. The systems that `named` has renamed, by the path of their function.
    renamed: HashMap<&'static str, Vec<(TypeId, OrderIndex)>>,
    /// Constraints against the renamed instances of a function that is also there under its own name. They give way to
    /// any other, so that a system can be put between two instances.
    weak: Vec<(OrderIndex, Side, OrderIndex)>,
    /// In the order of their nodes.
    constraints: Vec<(OrderIndex, Side, Target)>,
    /// Pairs of a later and an earlier system, where the order is also a wait.
    pub(super) waits: Vec<(SlotIndex, SlotIndex)>,
    pub(super) warnings: Vec<Warning>,
    /// What the groups' own attributes say.
    pub(super) group_states: Vec<(TypeId, AnyState)>,
}

impl<'a> Order<'a> {
    pub(super) const ROOTS: [OrderIndex; 4] =
        [OrderIndex::new(0), OrderIndex::new(1), OrderIndex::new(2), OrderIndex::new(3)];

    /// The groups of `ROOTS`.
    pub(super) fn root_groups() -> [GroupInfo; 4] {
        [
            GroupInfo::of::<Startup>(),
            GroupInfo::of::<Initialization>(),
            GroupInfo::of::<Simulation>(),
            GroupInfo::of::<Presentation>(),
        ]
    }

    pub(super) fn new(slots: &'a [Slot]) -> Result<Self> {
        let mut order = Self::default();
        order.nodes.reserve(slots.len() + 8);
        for root in Self::root_groups() {
            let node = order.push(Member::Group(root.id), root.name, OrderIndex::NONE, &Placement::default());
            order.groups.insert(root.id, node);
        }
        order.group(GroupInfo::of::<FixedStep>(), &mut Vec::new())?;
        for (index, slot) in slots.iter().enumerate() {
            if slot.hook.is_none() {
                let parent = order.group(slot.placement.group, &mut Vec::new())?;
                order.push(Member::System(SlotIndex::new(index)), &slot.id.name, parent, &slot.placement);
            }
        }
        for group in slots.iter().filter_map(|slot| slot.hook.as_ref()?.group) {
            order.group(group, &mut Vec::new())?;
        }
        if !order.constraints.is_empty() {
            order.index_systems(slots);
        }
        // A constraint can bring in a group, with constraints of its own.
        let mut next = 0;
        while let Some((node, side, target)) = order.constraints.get(next).cloned() {
            order.constrain(node, side, target)?;
            next += 1;
        }
        for (node, side, other) in std::mem::take(&mut order.weak) {
            if !order.contradicts(Constraint::new(node, side, other)) {
                order.require(node, side, other)?;
            }
        }
        (0..order.nodes.len()).try_for_each(|group| order.sort_children(OrderIndex::new(group)))?;
        Ok(order)
    }

    pub(super) fn node(&self, index: OrderIndex) -> &OrderNode<'a> {
        &self.nodes[index.get()]
    }

    /// An id stands for the first system that has it, or else for the first that replaced it.
    fn index_systems(&mut self, slots: &[Slot]) {
        for is_former in [false, true] {
            for (index, node) in self.nodes.iter().enumerate() {
                let Member::System(slot) = node.member else { continue };
                let Slot { id, former_ids, .. } = &slots[slot.get()];
                for id in if is_former { former_ids } else { std::slice::from_ref(id) } {
                    let node = *self.systems.entry(id.clone()).or_insert(OrderIndex::new(index));
                    if id.is_renamed() {
                        self.renamed.entry(id.path).or_default().push((id.code, node));
                    }
                }
            }
        }
    }

    fn push(&mut self, member: Member, name: &'a str, parent: OrderIndex, placement: &Placement) -> OrderIndex {
        let index = OrderIndex::new(self.nodes.len());
        self.nodes.push(OrderNode {
            member,
            name,
            parent,
            priority: placement.priority,
            children: Vec::new(),
            earlier: Vec::new(),
            later: Vec::new(),
            unmet: 0,
        });
        for (side, target) in &placement.constraints {
            self.constraints.push((index, *side, target.clone()));
        }
        if let Some(parent) = self.nodes.get_mut(parent.get()) {
            parent.children.push(index);
        }
        index
    }

    /// `inner` holds the groups that are waiting for this one to be their parent.
    fn group(&mut self, group: GroupInfo, inner: &mut Vec<TypeId>) -> Result<OrderIndex> {
        if let Some(&known) = self.groups.get(&group.id) {
            return Ok(known);
        }
        if inner.contains(&group.id) {
            return Err(impossible(format!("the group `{}` is inside itself; change a `group = ..`", group.name)));
        }
        inner.push(group.id);
        let placement = (group.placement)();
        let parent = self.group(placement.group, inner)?;
        let node = self.push(Member::Group(group.id), group.name, parent, &placement);
        self.groups.insert(group.id, node);
        self.group_states.extend(placement.states.into_iter().map(|state| (group.id, state)));
        Ok(node)
    }

    fn constrain(&mut self, node: OrderIndex, side: Side, target: Target) -> Result {
        match target {
            Target::Group(group) => {
                self.group(group, &mut Vec::new()).and_then(|group| self.require(node, side, group))
            }
            Target::System(id) => {
                let renamed = if id.is_renamed() { Vec::new() } else { self.renamed_instances(id.path, Some(id.code)) };
                self.constrain_to_instances(node, side, self.systems.get(&id).copied(), renamed, &id.name)
            }
            Target::Path(path) => {
                let exact = self.systems.iter().filter(|(id, _)| *id.name == *path).map(|(_, &node)| node).min();
                self.constrain_to_instances(node, side, exact, self.renamed_instances(path, None), path)
            }
            Target::Function(make) => self.constrain(node, side, make().0),
        }
    }

    fn renamed_instances(&self, path: &str, code: Option<TypeId>) -> Vec<OrderIndex> {
        let instances = self.renamed.get(path).into_iter().flatten();
        instances.filter(|(own, _)| code.is_none_or(|code| code == *own)).map(|&(_, node)| node).collect()
    }

    /// `exact` is the system that has the name, and `renamed` are the other instances of its function.
    fn constrain_to_instances(
        &mut self,
        node: OrderIndex,
        side: Side,
        exact: Option<OrderIndex>,
        mut renamed: Vec<OrderIndex>,
        name: &str,
    ) -> Result {
        let is_instance = renamed.extract_if(.., |instance| *instance == node).count() > 0;
        if let Some(exact) = exact {
            // One instance that is ordered against the bare name means the instance that has it.
            self.weak.extend(
                renamed.into_iter().filter(|&other| !is_instance && other != exact).map(|other| (node, side, other)),
            );
            return self.require(node, side, exact);
        }
        if renamed.is_empty() {
            let asker = &self.node(node).name;
            let message = format!(
                "`{asker}` is ordered against `{name}`, which is not in the schedule; add it, or drop the constraint"
            );
            self.warnings.push(Warning(message));
        }
        renamed.into_iter().try_for_each(|instance| self.require(node, side, instance))
    }

    fn require(&mut self, node: OrderIndex, side: Side, other: OrderIndex) -> Result {
        let constraint = Constraint::new(node, side, other);
        self.lift(constraint)?;
        if let Member::System(_) = self.node(node).member {
            let (earlier, later) = (self.systems_in(constraint.earlier), self.systems_in(constraint.later));
            self.waits.extend(later.iter().flat_map(|&later| earlier.iter().map(move |&earlier| (later, earlier))));
        }
        Ok(())
    }

    /// The two siblings that hold the nodes of a constraint, unless one node is inside the other.
    fn siblings(&self, constraint: Constraint) -> Option<(OrderIndex, OrderIndex)> {
        self.path(constraint.earlier)
            .into_iter()
            .zip(self.path(constraint.later))
            .find(|(earlier, later)| earlier != later)
    }

    /// Whether the groups, the priorities or the constraints so far rule it out.
    fn contradicts(&self, constraint: Constraint) -> bool {
        let Some((first, second)) = self.siblings(constraint) else { return true };
        if self.node(first).parent == OrderIndex::NONE {
            return first > second;
        }
        let (mut followers, mut pending) = (HashSet::new(), vec![second]);
        while let Some(node) = pending.pop() {
            pending.extend(self.node(node).later.iter().filter(|&&follower| followers.insert(follower)));
        }
        self.node(first).priority > self.node(second).priority || followers.contains(&first)
    }

    /// Turns a constraint into one between the two siblings that hold its nodes.
    fn lift(&mut self, constraint: Constraint) -> Result {
        let refuse =
            |order: &Self, why: String| Err(impossible(format!("{} cannot hold: {why}", order.describe(constraint))));
        let Some((first, second)) = self.siblings(constraint) else {
            let why = if constraint.earlier == constraint.later {
                "nothing runs before itself"
            } else {
                "one is inside the other"
            };
            return refuse(self, format!("{why}; drop the constraint"));
        };
        let (ours, theirs) = (self.node(first), self.node(second));
        if ours.parent == OrderIndex::NONE {
            if first > second {
                return refuse(
                    self,
                    format!("`{}` runs before `{}`; move one to another group", theirs.name, ours.name),
                );
            }
        } else if ours.priority > theirs.priority {
            return refuse(self, self.priority_clash(first, second, constraint));
        } else {
            self.nodes[first.get()].later.push(second);
            self.nodes[second.get()].earlier.push((first, constraint));
            self.nodes[second.get()].unmet += 1;
        }
        Ok(())
    }

    /// Why `first` cannot precede its sibling `second`, and the cure. They hold the nodes of `constraint`.
    fn priority_clash(&self, first: OrderIndex, second: OrderIndex, constraint: Constraint) -> String {
        let (ours, theirs) = (self.node(first), self.node(second));
        let (early, late) = (ours.name, theirs.name);
        // The `first` of `FixedStep` is the library's, so only the other side can change.
        if second == self.groups[&TypeId::of::<FixedStep>()] {
            let unmark = if ours.priority == Priority::Last { "drop its `last` and " } else { "" };
            let join = match constraint.later == second {
                true => String::new(),
                false => format!("to run `{early}` in each fixed step, {unmark}give it `group = FixedStep`; "),
            };
            return format!(
                "`FixedStep` runs at the start of `Simulation`; {join}to run `{early}` once before the steps, give it `group = Initialization`"
            );
        }
        let cure = match (ours.priority, theirs.priority) {
            (Priority::Last, Priority::First) => {
                format!("`{early}` is `last` in its group and `{late}` is `first`; mark both alike")
            }
            (Priority::Last, _) => {
                format!("`{early}` is `last` in its group and `{late}` is not; mark both or neither")
            }
            _ => format!("`{late}` is `first` in its group and `{early}` is not; mark both or neither"),
        };
        cure + ", or drop the constraint"
    }

    /// From the root down to `node`.
    fn path(&self, node: OrderIndex) -> Vec<OrderIndex> {
        let parent = |node: &OrderIndex| Some(self.node(*node).parent).filter(|parent| *parent != OrderIndex::NONE);
        let mut path: Vec<_> = std::iter::successors(Some(node), parent).collect();
        path.reverse();
        path
    }

    pub(super) fn systems_in_group(&self, group: TypeId) -> Vec<SlotIndex> {
        self.groups.get(&group).map_or_else(Vec::new, |&node| self.systems_in(node))
    }

    pub(super) fn systems_in(&self, node: OrderIndex) -> Vec<SlotIndex> {
        let mut systems = Vec::new();
        self.list_systems(node, &mut systems);
        systems
    }

    fn list_systems(&self, node: OrderIndex, systems: &mut Vec<SlotIndex>) {
        match self.node(node).member {
            Member::System(slot) => systems.push(slot),
            Member::Group(_) => self.node(node).children.iter().for_each(|&child| self.list_systems(child, systems)),
        }
    }

    /// Among the children whose constraints are met, the one with the highest priority that was added first goes next.
    fn sort_children(&mut self, group: OrderIndex) -> Result {
        if self.node(group).children.is_empty() {
            return Ok(());
        }
        let children = std::mem::take(&mut self.nodes[group.get()].children);
        let mut sorted = Vec::with_capacity(children.len());
        // Children that were passed over, and whose constraints are met now. They come before any that is still ahead.
        let mut overdue = BinaryHeap::new();
        for priority in [Priority::First, Priority::Ordinary, Priority::Last] {
            for &child in &children {
                let mut next =
                    Some(child).filter(|_| self.node(child).priority == priority && self.node(child).unmet == 0);
                while let Some(placed) = next {
                    sorted.push(placed);
                    for follower in std::mem::take(&mut self.nodes[placed.get()].later) {
                        let node = &mut self.nodes[follower.get()];
                        node.unmet -= 1;
                        if node.unmet == 0 && (node.priority, follower) < (priority, child) {
                            overdue.push(Reverse((node.priority, follower)));
                        }
                    }
                    next = overdue.pop().map(|Reverse((_, node))| node);
                }
            }
        }
        if let Some(&stuck) = children.iter().find(|&&child| self.node(child).unmet > 0) {
            return Err(self.cycle(stuck));
        }
        self.nodes[group.get()].children = sorted;
        Ok(())
    }

    /// Walks back from a node that cannot be placed until it meets its own track.
    fn cycle(&self, start: OrderIndex) -> Error {
        let (mut track, mut visited_at, mut node) = (Vec::new(), vec![None; self.nodes.len()], start);
        let cycle_start = loop {
            if let Some(step) = visited_at[node.get()].replace(track.len()) {
                break step;
            }
            let is_stuck = |(earlier, _): &&(OrderIndex, Constraint)| self.node(*earlier).unmet > 0;
            let &(earlier, constraint) = self.node(node).earlier.iter().find(is_stuck).expect("it waits for another");
            track.push(constraint);
            node = earlier;
        };
        let mut message = "the order has a cycle".to_owned();
        for (position, &constraint) in track[cycle_start..].iter().rev().enumerate() {
            message += if position == 0 { ": " } else { ", " };
            message += &self.describe(constraint);
        }
        impossible(message + "; drop one of these constraints")
    }

    fn describe(&self, constraint: Constraint) -> String {
        format!("`{}` before `{}`", self.node(constraint.earlier).name, self.node(constraint.later).name)
    }
}

fn impossible(message: String) -> Error {
    Error::new(ErrorKind::Order, message)
}
