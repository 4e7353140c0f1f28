//! All waits of a frame, the indirect ones too, for questions about many pairs.

use super::Graph;
use super::slot::SlotIndex;

const BITS: usize = u64::BITS as usize;

/// `Startup` is left out, for it is over before anything is fused.
pub(super) struct Reach {
    /// For each node, a bit for each node that it waits for, or that waits for it.
    related: Vec<Vec<u64>>,
    /// The node of each slot.
    nodes: Vec<usize>,
}

impl Reach {
    pub(super) fn new(graph: &Graph) -> Self {
        let count = graph.nodes.len();
        let edges: Vec<(usize, usize)> = graph
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(later, node)| node.waits.iter().map(move |(earlier, _)| (later, earlier.get())))
            .filter(|&(_, earlier)| earlier >= graph.startup_nodes)
            .collect();
        let mut related = closure(count, edges.iter().copied());
        let dependents = closure(count, edges.iter().rev().map(|&(later, earlier)| (earlier, later)));
        related.iter_mut().flatten().zip(dependents.iter().flatten()).for_each(|(bits, more)| *bits |= more);
        Self { related, nodes: graph.nodes_of.iter().map(|nodes| nodes.first().map_or(0, |node| node.get())).collect() }
    }

    pub(super) fn waits_for(&self, later: SlotIndex, earlier: SlotIndex) -> bool {
        let (later, earlier) = (self.nodes[later.get()], self.nodes[earlier.get()]);
        earlier < later && self.related[later][earlier / BITS] >> (earlier % BITS) & 1 != 0
    }

    /// Whether every other job is related to all of `members` or to none, so that joining them adds no wait.
    pub(super) fn is_seen_as_one(&self, members: &[SlotIndex]) -> bool {
        let nodes = || members.iter().map(|member| self.nodes[member.get()]);
        let outsiders = |node: usize| {
            let mut bits = self.related[node].clone();
            nodes().for_each(|member| bits[member / BITS] &= !(1 << (member % BITS)));
            bits
        };
        let first = outsiders(self.nodes[members[0].get()]);
        nodes().all(|node| outsiders(node) == first)
    }
}

/// Each edge must come after all edges that leave its target.
fn closure(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<u64>> {
    let mut reached = vec![vec![0; count.div_ceil(BITS)]; count];
    for (from, to) in edges {
        let [from_bits, to_bits] = reached.get_disjoint_mut([from, to]).expect("no job waits for itself");
        from_bits.iter_mut().zip(to_bits).for_each(|(bits, more)| *bits |= *more);
        from_bits[to / BITS] |= 1 << (to % BITS);
    }
    reached
}
