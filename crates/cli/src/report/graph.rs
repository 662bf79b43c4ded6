//! A dependence graph as an SVG arc diagram.
//!
//! Instructions stand one to a row, in program order, so the picture reads like the listing and no two nodes can
//! collide. Dependences within an iteration arch on the left, and those into a later iteration on the right.

use itertools::Itertools;
use lanefold::{EdgeKind, GraphEdge, GraphView};

use super::html::escape;
use crate::names;

const ROW: f64 = 28.0;
const BOX_HEIGHT: f64 = 22.0;
const CHARACTER_WIDTH: f64 = 7.3;
const MAX_CHARACTERS: usize = 90;
/// The style sheet has this many colours for cycles.
const COLOURS: usize = 4;

const LEGEND: &str = "<p class=\"legend\">Left: within one iteration. Right: into a later one, with the distance. \
    <span class=\"key use\">use</span> <span class=\"key control\">control</span> \
    <span class=\"key memory\">memory</span> <span class=\"key carried\">into a phi</span> \
    Instructions of one colour form a cycle.</p>";

pub(super) fn draw(graph: &GraphView) -> String {
    let gutter = |is_carried: bool| {
        let edges = graph.edges.iter().filter(|edge| (edge.distance > 0) == is_carried);
        edges.map(reach).fold(0.0, f64::max) + 24.0
    };
    let texts = graph.nodes.iter().map(|node| names::demangle_in(&node.text, str::to_owned)).collect_vec();
    let characters = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
    let box_width = characters.min(MAX_CHARACTERS) as f64 * CHARACTER_WIDTH + 16.0;
    let left = gutter(false);
    let right = left + box_width;

    let mut nodes = graph.nodes.iter().zip(&texts).enumerate().map(|(row, (node, text))| {
        let class = node.cycle.map(|cycle| format!(" cycle-{}", cycle % COLOURS)).unwrap_or_default();
        let shown = match text.chars().count() > MAX_CHARACTERS {
            true => text.chars().take(MAX_CHARACTERS - 1).chain(['…']).collect(),
            false => text.clone(),
        };
        format!(
            "<g class=\"node{class}\"><title>{}</title>\
             <rect x=\"{left:.0}\" y=\"{:.0}\" width=\"{box_width:.0}\" height=\"{BOX_HEIGHT}\" rx=\"4\"/>\
             <text x=\"{:.0}\" y=\"{:.0}\">{}</text></g>",
            escape(text),
            middle(row) - BOX_HEIGHT / 2.0,
            left + 8.0,
            middle(row) + 4.0,
            escape(&shown),
        )
    });
    let mut arcs = graph
        .edges
        .iter()
        .map(|edge| if edge.distance > 0 { arc(edge, right, 1.0) } else { arc(edge, left, -1.0) });
    format!(
        "<div class=\"picture\"><svg class=\"graph\" role=\"img\" aria-label=\"Dependence graph\" \
         width=\"{:.0}\" height=\"{:.0}\">\n{}\n{}</svg></div>{LEGEND}",
        right + gutter(true),
        graph.nodes.len() as f64 * ROW,
        nodes.join("\n"),
        arcs.join("\n"),
    )
}

fn middle(row: usize) -> f64 {
    (row as f64 + 0.5) * ROW
}

/// How far an arc stands out. Longer ones stand farther, so that nested arcs never touch.
fn reach(edge: &GraphEdge) -> f64 {
    10.0 + 14.0 * (edge.from.abs_diff(edge.to) as f64).sqrt()
}

/// An edge that leaves and enters the boxes at `x`, and arches to the right if `side` is 1 and the left if -1.
fn arc(edge: &GraphEdge, x: f64, side: f64) -> String {
    let class = match edge.kind {
        EdgeKind::Control => "control",
        EdgeKind::Memory => "memory",
        EdgeKind::Carried => "carried",
        _ => "use",
    };
    // Edges leave below the middle of a box and arrive above it, which keeps arrowheads clear of tails.
    let (from, to) = (middle(edge.from) + 4.0, middle(edge.to) - 4.0);
    // A cubic curve gets three quarters of the way to its control points.
    let (control, base) = (x + side * reach(edge) * 4.0 / 3.0, x + side * 6.0);
    let distance = (edge.distance > 0).then(|| {
        let (x, y) = (x + reach(edge) + 4.0, (from + to) / 2.0 + 4.0);
        format!("<text x=\"{x:.0}\" y=\"{y:.0}\">{}</text>", edge.distance)
    });
    format!(
        "<g class=\"edge {class}\"><path d=\"M{x:.0} {from} C{control:.0} {from} {control:.0} {to} {base:.0} {to}\"/>\
         <polygon points=\"{x:.0},{to} {base:.0},{} {base:.0},{}\"/>{}</g>",
        to - 3.0,
        to + 3.0,
        distance.unwrap_or_default(),
    )
}
