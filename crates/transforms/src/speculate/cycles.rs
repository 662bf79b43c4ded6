//! Finds the instructions that depend on themselves, as inductions and reductions do.

use cranelift_entity::EntityRef;
use lanefold_ir::{Function, Inst};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;

use crate::insts;

/// The instructions that lie on a cycle of uses among `insts`.
pub(super) fn members(function: &Function, insts: impl Iterator<Item = Inst>) -> FxHashSet<Inst> {
    let node = |inst: Inst| NodeIndex::new(inst.index());
    let uses =
        insts.flat_map(|user| insts::operand_insts(function, user).map(move |used| (node(user), node(used))));
    let graph = DiGraph::<(), ()>::from_edges(uses);
    // Unlike Tarjan's, petgraph's Kosaraju does not recurse.
    let components = kosaraju_scc(&graph).into_iter();
    let cycles = components.filter(|nodes| !matches!(nodes[..], [only] if !graph.contains_edge(only, only)));
    cycles.flatten().map(|node| Inst::new(node.index())).collect()
}
