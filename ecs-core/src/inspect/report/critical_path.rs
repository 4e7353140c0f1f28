//! The chain of dependent work that bounds a frame from below.

use std::collections::HashMap;
use std::time::Duration;

use super::{GraphNode, JobKind, NodeKind, Trace};
use ecs_core::Graph;

/// The mean time that each node of the graph took in a frame.
pub(super) fn node_times(graph: &Graph, trace: &Trace) -> Vec<Duration> {
    let mut spent: HashMap<(&str, NodeKind, u32), Duration> = HashMap::new();
    let nodes: Vec<GraphNode<'_>> = graph.nodes().collect();
    for job in trace.jobs() {
        let kind = match job.kind() {
            JobKind::Help => continue,
            JobKind::Body => NodeKind::Scheduler,
            JobKind::Playback => NodeKind::Playback,
            _ => NodeKind::Job,
        };
        *spent.entry((job.system(), kind, job.step().unwrap_or(0))).or_default() += job.own_time();
    }
    let (mut keys, mut step) = (Vec::new(), 0);
    for (index, node) in nodes.iter().enumerate() {
        let is_like_previous =
            index > 0 && (nodes[index - 1].kind(), nodes[index - 1].name()) == (node.kind(), node.name());
        step = if is_like_previous { step + 1 } else { 0 };
        keys.push((
            node.name(),
            if node.kind() == NodeKind::WholeWorld { NodeKind::Scheduler } else { node.kind() },
            step,
        ));
    }
    // The trace does not tell a system's second turn from its first, so they share its time.
    let (mut times, mut turns) = (Vec::new(), HashMap::<_, u32>::new());
    keys.iter().for_each(|key| *turns.entry(key).or_default() += 1);
    for (node, key) in nodes.iter().zip(&keys) {
        let time = match node.kind() {
            // Removing what it takes keeps a later playback from counting that again.
            NodeKind::Playback => {
                let recorders = node.edges().filter(|edge| edge.label() == "commands");
                recorders.filter_map(|edge| spent.remove(&(nodes[edge.earlier()].name(), NodeKind::Playback, 0))).sum()
            }
            _ => spent.get(key).copied().unwrap_or_default() / turns[key],
        };
        times.push(time / trace.frames().len().max(1) as u32);
    }
    times
}

/// The nodes of the longest chain, first to last. Empty if nothing took any time.
pub(super) fn longest_chain(graph: &Graph, times: &[Duration]) -> Vec<usize> {
    // For each node: when it can end at the earliest, and what it waits for longest.
    let mut ends: Vec<(Duration, Option<usize>)> = Vec::new();
    let mut last = None;
    for (index, node) in graph.nodes().enumerate() {
        // A playback that has commands waits for every job, which the graph cannot foresee.
        let waits_for_all = node.kind() == NodeKind::Playback && !times[index].is_zero();
        let latest = if waits_for_all {
            last
        } else {
            node.edges().map(|edge| edge.earlier()).max_by_key(|&earlier| ends[earlier].0)
        };
        let latest = latest.filter(|&earlier| !ends[earlier].0.is_zero());
        let end = latest.map_or(Duration::ZERO, |earlier| ends[earlier].0) + times[index];
        if end > last.map_or(Duration::ZERO, |last: usize| ends[last].0) {
            last = Some(index);
        }
        ends.push((end, latest));
    }
    let mut chain: Vec<_> = std::iter::successors(last, |&node| ends[node].1).collect();
    chain.reverse();
    chain
}
