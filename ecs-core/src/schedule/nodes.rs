//! The graph node by node, for tools.

use std::fmt;

use super::graph::{Graph, Node, NodeIndex, NodeKind, Reason};
use crate::access::Access;
use crate::query::QueryInfo;

/// A job, or a stop of the frame's thread.
#[derive(Clone, Copy)]
pub struct GraphNode<'g> {
    graph: &'g Graph,
    index: usize,
}

/// One reason why a node waits for an earlier one.
#[derive(Clone, Copy, Debug)]
pub struct GraphEdge<'g> {
    earlier: usize,
    node: &'g Node,
    reason: Reason,
}

impl Graph {
    /// Its nodes in update order, so each waits only for earlier ones.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = GraphNode<'_>> {
        (0..self.nodes.len()).map(|index| GraphNode { graph: self, index })
    }
}

impl<'g> GraphNode<'g> {
    /// The system's path, or what else the node is.
    pub fn name(self) -> &'g str {
        &self.node().name
    }

    /// The [name](crate::SystemState::name_next_job) of an explicit job.
    pub fn job(self) -> Option<&'g str> {
        self.node().facts.job.as_deref()
    }

    /// Its name, followed by that of the job if it is an explicit one.
    pub fn label(self) -> String {
        self.node().label()
    }

    /// What it stands for.
    pub fn kind(self) -> NodeKind {
        self.node().facts.kind
    }

    /// What it reads and writes.
    pub fn access(self) -> &'g Access {
        &self.node().facts.access
    }

    /// The queries through which it does that.
    pub fn queries(self) -> &'g [QueryInfo] {
        &self.node().facts.queries
    }

    /// What it waits for directly. An earlier node appears once for each reason.
    pub fn edges(self) -> impl Iterator<Item = GraphEdge<'g>> {
        self.node().waits.iter().map(move |&(earlier, reason)| GraphEdge {
            earlier: earlier.get(),
            node: &self.graph.nodes[earlier.get()],
            reason,
        })
    }

    /// If both it and the node before it are `for_each` systems: what keeps them from being fused, if anything.
    pub fn fusion_obstacle(self) -> Option<&'g str> {
        let pair = &self.graph.nodes[self.index.checked_sub(1)?..=self.index];
        let is_ours = |nodes: &Vec<NodeIndex>| nodes.first() == Some(&NodeIndex::new(self.index));
        let slot = self.graph.nodes_of.iter().position(is_ours)?;
        self.graph.fusion[slot].obstacle.as_deref().filter(|_| pair.iter().all(|node| node.facts.is_for_each))
    }

    fn node(self) -> &'g Node {
        &self.graph.nodes[self.index]
    }
}

impl fmt::Debug for GraphNode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node().fmt(f)
    }
}

impl GraphEdge<'_> {
    /// The place in [`Graph::nodes`] of the node that is waited for.
    pub fn earlier(&self) -> usize {
        self.earlier
    }

    /// The path of the component, resource or `JobData` type that both touch, if that is the reason.
    pub fn data(&self) -> Option<&'static str> {
        match self.reason {
            Reason::Conflict(data, ..) => Some(data.name()),
            _ => None,
        }
    }

    /// The reason in a few words: the data, or such as `order` or `sync point`.
    pub fn label(&self) -> &'static str {
        match self.reason {
            Reason::Conflict(data, ..) => data.name(),
            Reason::ExplicitOrder => "order",
            Reason::WholeWorld => "&mut World",
            Reason::Records => "commands",
            Reason::SyncPoint => "sync point",
        }
    }
}

/// The reason as a clause, in which "it" is the node that waits.
impl fmt::Display for GraphEdge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason.clause(&self.node.quoted()))
    }
}

impl Reason {
    /// As a clause, in which "it" is the node that waits, and `that` stands for the other.
    pub(super) fn clause(self, that: &str) -> String {
        match self {
            Self::Conflict(data, theirs, ours) => format!("it {} {data}, which {that} {}", ours.verb(), theirs.verb()),
            Self::ExplicitOrder => format!("it is explicitly ordered after {that}"),
            Self::WholeWorld => "one of the two takes `&mut World`".to_owned(),
            Self::Records => format!("it plays the commands that {that} records"),
            Self::SyncPoint => format!("{that} is a sync point"),
        }
    }
}

/// Each node with what it waits for, and then the clashes and the warnings.
impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for node in self.nodes() {
            writeln!(f, "{}", node.label())?;
            for edge in node.edges() {
                writeln!(f, "  waits for {}: {}", edge.node.label(), edge.reason.clause("that"))?;
            }
        }
        self.clashes().iter().try_for_each(|clash| writeln!(f, "could clash: {clash}"))?;
        self.warnings().iter().try_for_each(|warning| writeln!(f, "warning: {warning}"))
    }
}
