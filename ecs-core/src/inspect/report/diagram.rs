//! The graph as text for Graphviz and for Mermaid.

use disqualified::ShortName;

use super::{GraphNode, NodeKind, grouped};
use ecs_core::Graph;

/// The graph in Graphviz's DOT language. An arrow leads to the node that waits, and names the reasons.
pub fn to_dot(graph: &Graph) -> String {
    // A label's `&` begins an entity, even in a plain string.
    let quote = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('&', "&amp;");
    let mut dot = String::from("digraph frame {\n  node [shape=box, style=rounded];\n");
    for (index, node) in graph.nodes().enumerate() {
        let style = if is_stop(node) { ", style=bold" } else { "" };
        dot += &format!("  n{index} [label=\"{}\"{style}];\n", quote(&node.label()));
        for (earlier, label) in arrows(node) {
            dot += &format!("  n{earlier} -> n{index} [label=\"{}\"];\n", quote(&label));
        }
    }
    dot + "}\n"
}

/// The graph as a Mermaid flowchart. An arrow leads to the node that waits, and names the reasons.
pub fn to_mermaid(graph: &Graph) -> String {
    let mut chart = String::from("flowchart TD\n");
    for (index, node) in graph.nodes().enumerate() {
        let (open, close) = if is_stop(node) { ("[[", "]]") } else { ("(", ")") };
        chart += &format!("  n{index}{open}\"{}\"{close}\n", mermaid_text(&node.label()));
        for (earlier, label) in arrows(node) {
            chart += &format!("  n{earlier} -->|\"{}\"| n{index}\n", mermaid_text(&label));
        }
    }
    chart
}

/// Mermaid reads HTML and Markdown in labels, so all that could be either becomes a character code.
fn mermaid_text(text: &str) -> String {
    // Mermaid takes a line with one of these words, a colon and a `#` for a colour, and drops its last `;`.
    let plain = if text.contains("style") || text.contains("classDef") { " ," } else { " :," };
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_alphanumeric()
            || plain.contains(character)
            || (character == '_' && escaped.ends_with(char::is_alphanumeric))
        {
            escaped.push(character);
        } else {
            escaped += &format!("#{};", u32::from(character));
        }
    }
    escaped
}

fn is_stop(node: GraphNode<'_>) -> bool {
    matches!(node.kind(), NodeKind::WholeWorld | NodeKind::Playback | NodeKind::Condition)
}

/// One arrow from each node that `node` waits for, with all its reasons.
pub(super) fn arrows(node: GraphNode<'_>) -> Vec<(usize, String)> {
    let arrows = grouped(node.edges(), |edge| edge.earlier()).map(|edges| {
        let labels = grouped(&edges, |&edge| edge.label()).map(|alike| ShortName(alike[0].label()).to_string());
        (edges[0].earlier(), Vec::from_iter(labels).join(", "))
    });
    arrows.collect()
}
