//! Who waits for whom in a frame, and why.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use hashbrown::HashMap;

use super::Warning;
use super::plan::{Plan, SecondRun, Step};
use super::slot::{GroupCondition, Slot, SlotIndex};
use super::write_groups::Clash;
use crate::access::{Access, Data, DataAccess, DependencyTracker, Mode};
use crate::query::QueryInfo;
use crate::system::explicit::JobHistory;
use crate::system::fused::Members;
use crate::system::{IntoSystem, Runner, System, SystemId, SystemKind};
use crate::util::index::index_type;
use crate::world::{PlaybackKey, World};

pub(super) const NOT_NEIGHBOURS: &str = "they are not neighbours within one group";

index_type! {
    /// A node's place in the update order.
    pub(super) NodeIndex
}

/// Why one node waits for another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reason {
    /// With how the earlier and the later one touch it.
    Conflict(Data, Mode, Mode),
    ExplicitOrder,
    WholeWorld,
    /// The earlier one records commands that the later one plays.
    Records,
    /// The frame's thread stops at the earlier one, before it comes to the later one.
    SyncPoint,
}

/// What a node of the graph stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeKind {
    /// A system that runs beside others, or one job that a system scheduled.
    Job,
    /// The body of a system that takes `&mut SystemState`.
    Scheduler,
    /// A system that takes `&mut World`.
    WholeWorld,
    /// A place where commands are played.
    Playback,
    /// The run condition of a group.
    Condition,
}

/// What a node says about itself, beyond its name and its waits.
#[derive(Clone, Debug)]
pub(super) struct NodeFacts {
    pub(super) kind: NodeKind,
    pub(super) access: Access,
    pub(super) queries: Vec<QueryInfo>,
    pub(super) is_for_each: bool,
    /// The name of an explicit job.
    pub(super) job: Option<Arc<str>>,
}

impl NodeFacts {
    pub(super) fn of(kind: NodeKind, access_set: &[DataAccess]) -> Self {
        let mut access = Access::default();
        access_set.iter().for_each(|one| access.add(one.data, one.mode));
        Self { kind, access, queries: Vec::new(), is_for_each: false, job: None }
    }

    pub(super) fn of_system(runner: &Runner, access: Access) -> Self {
        let kind = match runner.kind {
            SystemKind::Job => NodeKind::Job,
            SystemKind::SystemState => NodeKind::Scheduler,
            SystemKind::World => NodeKind::WholeWorld,
            SystemKind::Playback(_) => NodeKind::Playback,
        };
        Self {
            kind,
            access,
            queries: runner.params.descriptions().cloned().map(QueryInfo).collect(),
            is_for_each: runner.is_for_each(),
            job: None,
        }
    }
}

/// What the plan says about one system.
#[derive(Clone, Debug, Default)]
pub(super) struct Fusion {
    /// See `Slot::fused`.
    pub(super) needs: Vec<Members>,
    /// What keeps it apart from the system before it.
    pub(super) obstacle: Option<String>,
}

/// A job, or a stop of the frame's thread.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) name: Arc<str>,
    pub(super) waits: Vec<(NodeIndex, Reason)>,
    pub(super) facts: NodeFacts,
}

impl Node {
    pub(super) fn label(&self) -> String {
        self.facts.job.as_ref().map_or_else(|| self.name.to_string(), |job| format!("{}, job {job}", self.name))
    }

    /// As errors name it.
    pub(super) fn quoted(&self) -> String {
        self.facts
            .job
            .as_ref()
            .map_or_else(|| format!("`{}`", self.name), |job| format!("`{}`, job `{job}`", self.name))
    }
}

/// The dependencies of one frame, for the tables that the world had when it was made.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Heat(f32);
///
/// #[system(for_each)] fn warm(heat: &mut Heat) { heat.0 += 1.0; }
/// #[system(for_each)] fn show(heat: &Heat) { println!("{}", heat.0); }
///
/// let mut world = World::new();
/// world.spawn(Heat(0.0));
/// let graph = Schedule::new().add((warm, show)).graph(&mut world)?;
/// assert!(graph.waits_for(show, warm));
/// assert!(graph.explain(show, warm).unwrap().to_string().contains("Heat"));
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) order: Vec<Arc<str>>,
    pub(super) systems: HashMap<SystemId, (Vec<NodeIndex>, Access)>,
    pub(super) warnings: Vec<Warning>,
    pub(super) clashes: Vec<Clash>,
    /// The nodes of each slot. The first is the system's own update.
    pub(super) nodes_of: Vec<Vec<NodeIndex>>,
    /// How many nodes belong to `Startup`.
    pub(super) startup_nodes: usize,
    pub(super) fusion: Vec<Fusion>,
}

impl Graph {
    /// A graph with no decisions about fusion, which `fusion::graph` adds.
    pub(super) fn new(plan: &Plan, slots: &mut [Slot], conditions: &mut [GroupCondition], world: &mut World) -> Self {
        let mut builder = GraphBuilder {
            graph: Self { warnings: plan.warnings.clone(), nodes_of: vec![Vec::new(); slots.len()], ..Self::default() },
            slots,
            conditions,
            world,
            explicit_jobs: HashMap::new(),
            dependencies: DependencyTracker::default(),
            recorders: Vec::new(),
            stop: None,
            barrier: 0,
        };
        builder.add_steps(&plan.startup);
        builder.graph.startup_nodes = builder.graph.nodes.len();
        builder.add_steps(&plan.steps);
        builder.graph
    }

    /// Why `later` does not run fused with `earlier`, the system just before it, or `None` if it does.
    ///
    /// It goes by what the frames so far have measured. `dispatch` fuses only on a world with one thread.
    pub fn fusion_obstacle(&self, earlier: impl IntoSystem, later: impl IntoSystem) -> Option<&str> {
        let node = |system: System| self.systems.get(&system.id).map(|(nodes, _)| nodes[0]);
        match (node(earlier.into_system()), node(later.into_system())) {
            (Some(earlier), Some(later)) if earlier.get() + 1 == later.get() => {
                let slot = self.nodes_of.iter().position(|nodes| nodes.first() == Some(&later))?;
                self.fusion[slot].obstacle.as_deref()
            }
            _ => Some(NOT_NEIGHBOURS),
        }
    }

    /// Whether `later` waits for `earlier`, directly or through others. False if either is not in the schedule.
    pub fn waits_for(&self, later: impl IntoSystem, earlier: impl IntoSystem) -> bool {
        self.chain(&later.into_system().id, &earlier.into_system().id).is_some()
    }

    /// Why `later` waits for `earlier`, link by link, or `None` if it does not.
    pub fn explain<L: IntoSystem, E: IntoSystem>(
        &self,
        later: L,
        earlier: E,
    ) -> Option<impl fmt::Display + fmt::Debug + use<L, E>> {
        let chain = self.chain(&later.into_system().id, &earlier.into_system().id)?;
        Some(
            chain
                .into_iter()
                .map(|(later, earlier, reason)| self.describe(later, earlier, reason))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    /// The systems' paths in update order. Playback points are left out.
    pub fn order(&self) -> Vec<&str> {
        self.order.iter().map(|name| &**name).collect()
    }

    /// What a system of the schedule reads and writes, with the jobs that it has scheduled so far.
    pub fn access(&self, system: impl IntoSystem) -> Option<&Access> {
        self.systems.get(&system.into_system().id).map(|(_, access)| access)
    }

    /// What looks like a mistake.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The members of write groups that would fail a frame if they met on one entity. It goes by the systems' types and
    /// the world's [precedence](World::precedence), and by no entity.
    pub fn clashes(&self) -> &[Clash] {
        &self.clashes
    }

    /// A shortest chain of waits, as links from `later` back to `earlier`.
    fn chain(&self, later: &SystemId, earlier: &SystemId) -> Option<Vec<(NodeIndex, NodeIndex, Reason)>> {
        let (starts, goals) = (&self.systems.get(later)?.0, &self.systems.get(earlier).filter(|_| later != earlier)?.0);
        let mut reached_from: HashMap<NodeIndex, (NodeIndex, Reason)> = HashMap::new();
        let mut queue: VecDeque<NodeIndex> = starts.iter().copied().collect();
        while let Some(node) = queue.pop_front() {
            if goals.contains(&node) {
                let link = |to: NodeIndex| reached_from.get(&to).map(|&(from, reason)| (from, to, reason));
                let mut chain: Vec<_> = std::iter::successors(link(node), |&(from, ..)| link(from)).collect();
                chain.reverse();
                return Some(chain);
            }
            for &(next, reason) in &self.nodes[node.get()].waits {
                if !starts.contains(&next) && !reached_from.contains_key(&next) {
                    reached_from.insert(next, (node, reason));
                    queue.push_back(next);
                }
            }
        }
        None
    }

    fn describe(&self, later: NodeIndex, earlier: NodeIndex, reason: Reason) -> String {
        let why = reason.clause("that");
        format!("{} waits for {}: {why}", self.nodes[later.get()].quoted(), self.nodes[earlier.get()].quoted())
    }
}

/// Goes through a plan as a frame would, with a dependency tracker of its own, but runs nothing.
struct GraphBuilder<'a> {
    graph: Graph,
    slots: &'a mut [Slot],
    conditions: &'a mut [GroupCondition],
    world: &'a mut World,
    /// By system and step, as a handle knows them.
    explicit_jobs: HashMap<(Arc<str>, u32), NodeIndex>,
    dependencies: DependencyTracker<NodeIndex>,
    recorders: Vec<(PlaybackKey, NodeIndex)>,
    /// The latest node at which the frame's thread stops.
    stop: Option<(NodeIndex, Reason)>,
    /// Where the latest system that takes the whole world is among the nodes.
    barrier: usize,
}

impl GraphBuilder<'_> {
    fn add_steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Systems(systems) => systems.iter().for_each(|&index| self.add_system(index)),
                Step::Playback(points) => {
                    let waits = self.take_recorders(|point| points.iter().any(|played| played.contains(&point)));
                    if !waits.is_empty() {
                        let node = self.add_node(
                            "command playback".into(),
                            NodeFacts::of(NodeKind::Playback, &[]),
                            &[],
                            waits,
                        );
                        self.stop = Some((node, Reason::SyncPoint));
                    }
                }
                Step::Conditional(condition, steps) => {
                    let condition = self.conditions[condition.get()].runner();
                    condition.preview(self.world);
                    let (name, access_set) = (format!("the condition of {}", condition.name), condition.access_set());
                    let facts = NodeFacts::of(NodeKind::Condition, &access_set);
                    self.stop = Some((self.add_node(name.into(), facts, &access_set, Vec::new()), Reason::SyncPoint));
                    self.add_steps(steps);
                }
                Step::Fixed(steps) => self.add_steps(steps),
                Step::InStates(gate) => self.add_steps(&gate.steps),
                Step::SecondRun(SecondRun { system, follows_writer: true, is_last: true, .. }) => {
                    let slot = &mut self.slots[system.get()];
                    let (name, access_set) = (slot.id.name.clone(), slot.runner().access_set());
                    self.add_node(name, NodeFacts::of(NodeKind::Job, &access_set), &access_set, Vec::new());
                }
                // Hooks are no part of an ordinary frame, and nor is a second turn that only a sync point can bring about.
                Step::Hooks { .. } | Step::NoteRun(_) | Step::SecondRun(_) | Step::PassEvents(_) => {}
            }
        }
    }

    fn add_system(&mut self, index: SlotIndex) {
        let slot = &mut self.slots[index.get()];
        let ordered = slot.after.iter().flat_map(|earlier| &self.graph.nodes_of[earlier.get()]);
        let ordered: Vec<_> = ordered.map(|&node| (node, Reason::ExplicitOrder)).collect();
        let mut waits = ordered.clone();
        let (id, mut access, group) = (slot.id.clone(), slot.access().clone(), slot.group);
        let runner = slot.runner();
        runner.preview(self.world);
        let (kind, points, access_set) = (runner.kind, runner.points(group), runner.access_set());
        let facts = NodeFacts::of_system(runner, access.clone());
        let (history, has_conditions) = (std::mem::take(&mut runner.history), runner.has_conditions());
        match kind {
            SystemKind::World => waits
                .extend((self.barrier..self.graph.nodes.len()).map(|node| (NodeIndex::new(node), Reason::WholeWorld))),
            SystemKind::Playback(plays) => waits.extend(self.take_recorders(|point| plays.includes(point))),
            SystemKind::Job | SystemKind::SystemState => {}
        }
        let node = self.add_node(id.name.clone(), facts, &access_set, waits);
        self.recorders.extend(points.into_iter().map(|point| (point, node)));
        match kind {
            SystemKind::World => (self.stop, self.barrier) = (Some((node, Reason::WholeWorld)), node.get()),
            SystemKind::Playback(_) => self.stop = Some((node, Reason::SyncPoint)),
            SystemKind::SystemState if has_conditions => self.stop = Some((node, Reason::SyncPoint)),
            SystemKind::Job | SystemKind::SystemState => {}
        }
        if !matches!(kind, SystemKind::Playback(_)) {
            self.graph.order.push(id.name.clone());
        }
        let mut nodes = vec![node];
        nodes.extend(self.add_explicit_jobs(&id.name, &history, &ordered));
        history.jobs.iter().flat_map(|job| &job.access_set).for_each(|one| access.add(one.data, one.mode));
        self.slots[index.get()].runner().history = history;
        self.graph.nodes_of[index.get()] = nodes.clone();
        self.graph.systems.entry(id).or_insert((nodes, access));
    }

    fn add_explicit_jobs(
        &mut self,
        system: &Arc<str>,
        history: &JobHistory,
        ordered: &[(NodeIndex, Reason)],
    ) -> Vec<NodeIndex> {
        let mut nodes = Vec::new();
        for (step, job) in (0..).zip(&history.jobs) {
            let origins =
                job.after.jobs().iter().map(|earlier| (earlier.origin().system.clone(), earlier.origin().rank.step));
            let handles =
                origins.filter_map(|origin| self.explicit_jobs.get(&origin)).map(|&node| (node, Reason::ExplicitOrder));
            let facts = NodeFacts {
                queries: job.query.iter().cloned().collect(),
                job: Some(job.name.clone()),
                ..NodeFacts::of(NodeKind::Job, &job.access_set)
            };
            let node =
                self.add_node(system.clone(), facts, &job.access_set, handles.chain(ordered.iter().copied()).collect());
            self.recorders.extend(job.points.iter().map(|&point| (point, node)));
            self.explicit_jobs.insert((system.clone(), step), node);
            nodes.push(node);
        }
        nodes
    }

    fn add_node(
        &mut self,
        name: Arc<str>,
        facts: NodeFacts,
        access_set: &[DataAccess],
        others: Vec<(NodeIndex, Reason)>,
    ) -> NodeIndex {
        let node = NodeIndex::new(self.graph.nodes.len());
        let mut waits = Vec::new();
        for (place, access) in access_set.iter().enumerate() {
            let is_repeated = access_set[..place].iter().any(|other| other.data == access.data);
            self.dependencies.for_each_conflict(access, |&earlier, theirs| {
                let wait = (earlier, Reason::Conflict(access.data, theirs, access.mode));
                if !is_repeated || !waits.contains(&wait) {
                    waits.push(wait);
                }
            });
        }
        waits.extend_from_slice(&others);
        waits.extend_from_slice(self.stop.as_slice());
        self.dependencies.add(&node, access_set);
        self.graph.nodes.push(Node { name, waits, facts });
        node
    }

    fn take_recorders(&mut self, plays: impl Fn(PlaybackKey) -> bool) -> Vec<(NodeIndex, Reason)> {
        self.recorders.extract_if(.., |(point, _)| plays(*point)).map(|(_, node)| (node, Reason::Records)).collect()
    }
}
