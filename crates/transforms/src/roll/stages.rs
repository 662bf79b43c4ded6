//! Sorts the bundles of a stretch into loops, and puts the scalar instructions between them.
//!
//! Everything gets a *depth*, and runs before all that is less deep. At one depth the scalars come first, and then a loop for
//! each number of lanes. Two bundles can share a loop only if every dependence between them stays in its lane or goes to a
//! later one. Any other dependence that leaves a bundle makes that bundle one deeper.

use std::cmp::Reverse;

use itertools::Itertools;
use lanefold_analysis::Aliasing;
use lanefold_ir::{Function, Inst, Op, Value};
use petgraph::algo::toposort;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::bundles::{BundleId, Bundles};
use super::likeness::Lane;
use super::stretch::{Stretch, accessed_type, lane_bytes};

/// More stages than this mean that lanes depend on each other in a cycle, or that the shuffles would eat the gain.
const MAX_DEPTH: u32 = 8;
/// The most loads and stores that are compared in pairs.
const MAX_ACCESSES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Node {
    Scalar(Inst),
    Bundle(BundleId),
}

struct Edge {
    from: Node,
    to: Node,
    /// For two bundles that may share a loop, how many lanes later `to` runs.
    distance: Option<usize>,
}

#[derive(Debug)]
pub(super) enum Step {
    Scalar(Inst),
    /// The bundles of a loop, in the order of its body.
    Stage(Vec<BundleId>),
}

/// The new order of a stretch, or `None` if its dependences allow none.
pub(super) fn schedule(
    function: &Function,
    stretch: &Stretch,
    bundles: &Bundles,
    aliasing: Aliasing<'_>,
) -> Option<Vec<Step>> {
    let mut edges = data_edges(function, stretch, bundles);
    edges.extend(memory_edges(function, stretch, bundles, aliasing)?);
    let depths = depths(&edges)?;
    let depth = |node| Reverse(depths.get(&node).copied().unwrap_or(0));

    for (id, bundle) in bundles.iter() {
        if let Some(phis) = bundle.hands_on
            && depth(Node::Bundle(phis)) != depth(Node::Bundle(id))
            && !bundle.operands[0].iter().all(|lane| only_slides(function, lane))
        {
            // Shuffles would lengthen the chain that every iteration waits for.
            return None;
        }
    }

    let scalars = stretch.insts.iter().filter(|&&inst| bundles.home(inst.into()).is_none());
    let mut steps = scalars.map(|&inst| (depth(Node::Scalar(inst)), Step::Scalar(inst))).collect_vec();
    let stages = bundles.iter().map(|(id, it)| ((depth(Node::Bundle(id)), it.lanes()), id)).into_group_map();
    for ((depth, _), members) in stages.into_iter().sorted() {
        steps.push((depth, Step::Stage(body_order(&members, &edges)?)));
    }
    steps.sort_by_key(|&(depth, _)| depth);
    Some(steps.into_iter().map(|(_, step)| step).collect())
}

/// Whether a backedge value is that of a window: another phi's, or a new element.
fn only_slides(function: &Function, lane: &Lane) -> bool {
    lane.value().and_then(|value| function.def(value)).is_none_or(|it| matches!(it.op, Op::Phi | Op::Load(_)))
}

fn node(bundles: &Bundles, inst: Inst) -> Node {
    bundles.home(inst.into()).map_or(Node::Scalar(inst), |(id, _)| Node::Bundle(id))
}

fn data_edges(function: &Function, stretch: &Stretch, bundles: &Bundles) -> Vec<Edge> {
    let mut edges = Vec::new();
    let crossing = |value: Value, to| {
        let from = bundles.home(value).map(|(id, _)| Node::Bundle(id));
        Some(Edge { from: from.or(stretch.holding(value).map(Node::Scalar))?, to, distance: None })
    };
    for &inst in &stretch.insts {
        let to = node(bundles, inst);
        if to == Node::Scalar(inst) {
            edges.extend(function[inst].operands.iter().filter_map(|&operand| crossing(operand, to)));
        } else if let Some(place) = stretch.place(inst) {
            let parts = place.terms.iter().map(|&(term, _)| term).chain([place.base]);
            edges.extend(parts.filter_map(|part| crossing(part, to)));
        }
    }
    for (id, bundle) in bundles.iter() {
        let to = Node::Bundle(id);
        edges.extend(bundle.hands_on.map(|phis| Edge { from: Node::Bundle(phis), to, distance: Some(0) }));
        for operand in &bundle.operands {
            match bundles.giving(operand) {
                Some(from) => edges.push(Edge { from: Node::Bundle(from), to, distance: Some(0) }),
                None => {
                    edges.extend(operand.iter().filter_map(Lane::value).filter_map(|it| crossing(it, to)))
                }
            }
        }
    }
    edges
}

fn memory_edges(
    function: &Function,
    stretch: &Stretch,
    bundles: &Bundles,
    mut aliasing: Aliasing<'_>,
) -> Option<Vec<Edge>> {
    let mut accesses = Vec::new();
    for &inst in &stretch.insts {
        let Some(place) = stretch.place(inst) else { continue };
        let address = *function[inst].operands.last().expect("an access has an address");
        // No type that a stretch may access is wider.
        let size = lane_bytes(accessed_type(function, inst)).unwrap_or(16);
        accesses.push((inst, place, u64::from(size), aliasing.class(inst, address)));
    }
    if accesses.len() > MAX_ACCESSES {
        return None;
    }
    let is_store = |inst: Inst| matches!(function[inst].op, Op::Store(_));
    let mut edges = Vec::new();
    for [&(a, a_place, a_size, a_class), &(b, b_place, b_size, b_class)] in
        accesses.iter().array_combinations()
    {
        if !is_store(a) && !is_store(b) {
            continue;
        }
        let may_meet = if a_place.shares_row(b_place) {
            let gap = b_place.offset.wrapping_sub(a_place.offset) as u64;
            gap < a_size || gap.wrapping_neg() < b_size
        } else {
            // Programs pass one array for an input and a `restrict` output, so no load moves below such a store.
            aliasing.may_alias(a_class, b_class)
                || !is_store(a) && aliasing.are_only_promised_apart(a_class, b_class)
        };
        if may_meet {
            let homes = bundles.home(a.into()).zip(bundles.home(b.into()));
            let homes = homes.filter(|&((a, _), (b, _))| bundles[a].lanes() == bundles[b].lanes());
            let distance = homes.and_then(|((_, a), (_, b))| b.checked_sub(a));
            edges.push(Edge { from: node(bundles, a), to: node(bundles, b), distance });
        }
    }
    Some(
        edges.into_iter().unique_by(|edge| (edge.from, edge.to, edge.distance.map(|it| it.min(1)))).collect(),
    )
}

/// The least depths, so that each bundle runs as late as it can, beside its users.
fn depths(edges: &[Edge]) -> Option<FxHashMap<Node, u32>> {
    let incoming = edges.iter().into_group_map_by(|edge| edge.to);
    let mut depths = FxHashMap::default();
    let mut pending = edges.iter().collect_vec();
    while let Some(edge) = pending.pop() {
        let ends_a_stage = matches!(edge.from, Node::Bundle(_)) && edge.distance.is_none();
        let least = depths.get(&edge.to).unwrap_or(&0) + u32::from(ends_a_stage);
        if least > MAX_DEPTH {
            return None;
        }
        if least > *depths.get(&edge.from).unwrap_or(&0) {
            depths.insert(edge.from, least);
            pending.extend(incoming.get(&edge.from).into_iter().flatten());
        }
    }
    Some(depths)
}

/// An order for the bundles of one loop that keeps the dependences within each lane.
fn body_order(members: &[BundleId], edges: &[Edge]) -> Option<Vec<BundleId>> {
    let mut graph = DiGraphMap::<BundleId, (), FxBuildHasher>::default();
    for &member in members {
        graph.add_node(member);
    }
    for edge in edges {
        if let Edge { from: Node::Bundle(from), to: Node::Bundle(to), distance: Some(0) } = *edge
            && graph.contains_node(from)
            && graph.contains_node(to)
        {
            graph.add_edge(from, to, ());
        }
    }
    toposort(&graph, None).ok()
}
