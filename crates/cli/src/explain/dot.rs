//! Dependence graphs in Graphviz's DOT language, with each cycle in a box of its own.

use itertools::Itertools;
use lanefold::{EdgeKind, GraphView, LoopReport};

use super::{title, verdict, with_pieces};
use crate::{dot, names};

/// A graph for a loop, and for each of its pieces.
pub(super) fn graphs(report: &LoopReport) -> Vec<String> {
    let drawn =
        |each: &LoopReport| Some(graph(&format!("{}: {}", title(each), verdict(each)), each.graph.as_ref()?));
    with_pieces(report).filter_map(drawn).collect()
}

fn graph(label: &str, graph: &GraphView) -> String {
    let mut lines = vec![format!("label={}; labelloc=t;", quoted(label))];
    lines.push("node [shape=box, fontname=monospace];".to_owned());
    lines.extend(
        graph.nodes.iter().enumerate().map(|(id, node)| format!("n{id} [label={}];", quoted(&node.text))),
    );

    let members = graph.nodes.iter().enumerate().filter_map(|(id, node)| Some((node.cycle?, id))).sorted();
    for (cycle, ids) in &members.chunk_by(|&(cycle, _)| cycle) {
        let ids = ids.map(|(_, id)| format!("n{id};")).join(" ");
        lines.push(format!(
            "subgraph cluster_{cycle} {{ {ids} label=\"cycle\"; color=red; bgcolor=mistyrose; }}"
        ));
    }
    for edge in &graph.edges {
        let style = match edge.kind {
            EdgeKind::Control => "style=dotted",
            EdgeKind::Memory => "style=dashed, color=blue",
            EdgeKind::Carried => "color=red",
            _ => "style=solid",
        };
        // An edge into a later iteration must not push its head down the page.
        let carried = (edge.distance > 0).then(|| format!(", label=\"{}\", constraint=false", edge.distance));
        lines.push(format!("n{} -> n{} [{style}{}];", edge.from, edge.to, carried.unwrap_or_default()));
    }
    format!("digraph dependences {{\n  {}\n}}\n", lines.join("\n  "))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", dot::escape(&names::demangle_in(text, str::to_owned)))
}
