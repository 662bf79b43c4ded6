//! The dependence graph, which alone decides legality, and the one schedule that follows from it.
//!
//! An edge `a -> b` of distance `d` says that `a` must run before the `b` of `d` iterations later. A vector loop
//! of `w` lanes runs each node for all lanes at once, so it must respect every edge with `d < w`, and no other.
//! Sinking a recurrence's users and mending a backward dependence are the same thing: a topological order.
//!
//! ```text
//! %old = phi [0], [%x]          %x = load ...
//! %a = mul %old, 3       =>     %old = splice of %x
//! %x = load ...                 %a = mul %old, 3
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::EntityRef;
use itertools::Itertools;
use lanefold_ir::Op;
use petgraph::Direction;
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeFiltered, Reversed, Walker};

use crate::{Body, NodeId};

/// The most iterations that one pass of a vector loop covers: the limit of VF×UF.
pub const MAX_WIDTH: u32 = 1024;

/// Why one node must precede another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DependenceKind {
    /// The second reads the first's value.
    Use,
    /// The first guards the second, or is an exit that comes before it.
    Control,
    /// Both touch the same bytes, and one writes.
    Memory,
    /// The second is a header phi, and the first its backedge value.
    Carried,
}

/// An edge of the [`DependenceGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependence {
    /// The node that must come first.
    pub from: NodeId,
    /// The node that must come second.
    pub to: NodeId,
    /// Why.
    pub kind: DependenceKind,
    /// How many iterations later `to` runs.
    pub distance: u64,
}

impl Dependence {
    pub(crate) fn new(from: NodeId, to: NodeId, kind: DependenceKind, distance: u64) -> Dependence {
        Dependence { from, to, kind, distance }
    }
}

/// The dependences between the nodes of a [`Body`].
#[derive(Clone, Debug, Default)]
pub struct DependenceGraph {
    graph: DiGraph<(), Dependence>,
}

fn index(node: NodeId) -> NodeIndex {
    NodeIndex::new(node.index())
}

fn node(index: NodeIndex) -> NodeId {
    NodeId::new(index.index())
}

impl DependenceGraph {
    /// The graph of uses, guards and backedges.
    pub(crate) fn of_registers(body: &Body) -> DependenceGraph {
        let mut graph = DependenceGraph::default();
        for _ in 0..body.capacity() {
            graph.graph.add_node(());
        }
        for to in body.nodes() {
            let is_phi = body[to].op == Op::Phi && body.within(to).is_none();
            let kind = if is_phi { DependenceKind::Carried } else { DependenceKind::Use };
            for from in body[to].operands.iter().filter_map(|operand| operand.node()) {
                // What an inner loop carries stays within one iteration of this one.
                if is_phi || from < to {
                    graph.add(Dependence::new(from, to, kind, is_phi.into()));
                }
            }
            if let Some(from) = body[to].guard.and_then(|guard| guard.node()) {
                graph.add(Dependence::new(from, to, DependenceKind::Control, 0));
            }
        }
        graph.seal_inner_loops(body);
        for (from, to) in body.nodes().tuple_windows() {
            if body.loops_around(to).next().is_some_and(|(_, inner)| to != inner.begin) {
                graph.add(Dependence::new(from, to, DependenceKind::Control, 0));
            }
        }
        graph
    }

    /// Makes each outermost inner loop wait for all that it needs, and all that needs it wait for its end. Since its
    /// nodes keep their order too, it moves as a whole.
    pub(crate) fn seal_inner_loops(&mut self, body: &Body) {
        let ends = |node| body.loops_around(node).next().map_or((node, node), |(_, it)| (it.begin, it.end));
        let crossing = self.edges().filter(|edge| ends(edge.from) != ends(edge.to));
        let sealing = crossing.filter_map(|edge| {
            let sealed = Dependence { from: ends(edge.from).1, to: ends(edge.to).0, ..edge };
            (sealed != edge).then_some(Dependence { kind: DependenceKind::Control, ..sealed })
        });
        for edge in sealing.collect_vec() {
            self.add(edge);
        }
    }

    pub(crate) fn add(&mut self, edge: Dependence) {
        self.graph.add_edge(index(edge.from), index(edge.to), edge);
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Dependence) -> bool) {
        // Removing an edge in place walks all the edges of both its ends.
        self.graph = self.graph.filter_map(|_, &node| Some(node), |_, edge| keep(edge).then_some(*edge));
    }

    /// Every edge.
    pub fn edges(&self) -> impl Iterator<Item = Dependence> + '_ {
        self.graph.edge_weights().copied()
    }

    /// The edges that end at a node.
    pub fn incoming(&self, node: NodeId) -> impl Iterator<Item = Dependence> + '_ {
        self.graph.edges_directed(index(node), Direction::Incoming).map(|edge| *edge.weight())
    }

    /// The edges that start at a node.
    pub fn outgoing(&self, node: NodeId) -> impl Iterator<Item = Dependence> + '_ {
        self.graph.edges(index(node)).map(|edge| *edge.weight())
    }

    /// The strongly connected components that hold a cycle of edges shorter than `width`, each sorted, by first node.
    pub fn cycles(&self, width: u32) -> Vec<Vec<NodeId>> {
        // Only an edge that goes back can close a cycle, and many loops have none.
        if !self.edges().any(|edge| edge.to <= edge.from && edge.distance < width.into()) {
            return Vec::new();
        }
        let near = EdgeFiltered::from_fn(&self.graph, |edge| edge.weight().distance < width.into());
        let has_loop =
            |at: NodeId| self.outgoing(at).any(|edge| edge.to == at && edge.distance < width.into());
        let components =
            kosaraju_scc(&near).into_iter().filter(|nodes| nodes.len() > 1 || has_loop(node(nodes[0])));
        components.map(|nodes| nodes.into_iter().map(node).sorted().collect_vec()).sorted().collect()
    }

    /// A shortest cycle through the first node of a sorted component, among edges shorter than `width`.
    pub(crate) fn shortest_cycle(&self, component: &[NodeId], width: u32) -> Vec<NodeId> {
        let is_inside =
            |edge: &Dependence| edge.distance < width.into() && component.binary_search(&edge.to).is_ok();
        let inside = EdgeFiltered::from_fn(&self.graph, |edge| is_inside(edge.weight()));
        let Some(&first) = component.first() else { return Vec::new() };
        let closes = |at| self.outgoing(node(at)).any(|edge| edge.to == first && is_inside(&edge));
        let path = astar(&inside, index(first), closes, |_| 1u32, |_| 0);
        path.map_or_else(|| component.to_vec(), |(_, path)| path.into_iter().map(node).collect())
    }

    /// The nodes that `ends` depend on, themselves included, in the order of the source.
    pub fn slice(&self, ends: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let graph = Reversed(&self.graph);
        let mut search = Dfs::empty(graph);
        search.stack.extend(ends.into_iter().map(index));
        search.iter(graph).map(node).sorted().collect()
    }

    /// The live nodes in their own order, except where an edge shorter than `width` makes one wait.
    /// `None` if those edges form a cycle.
    pub(crate) fn order(&self, body: &Body, width: u32) -> Option<Vec<NodeId>> {
        let is_near = |edge: &Dependence| edge.distance < width.into();
        let mut waiting = vec![0u32; body.capacity()];
        for edge in self.edges().filter(is_near) {
            waiting[edge.to.index()] += 1;
        }
        let mut ready: BinaryHeap<_> =
            body.nodes().filter(|node| waiting[node.index()] == 0).map(Reverse).collect();
        let mut order = Vec::new();
        while let Some(Reverse(next)) = ready.pop() {
            order.push(next);
            for edge in self.outgoing(next).filter(is_near) {
                waiting[edge.to.index()] -= 1;
                ready.extend((waiting[edge.to.index()] == 0).then_some(Reverse(edge.to)));
            }
        }
        (order.len() == body.nodes().count()).then_some(order)
    }

    /// The greatest width that has an order, and that order. Width 1 always has one.
    pub(crate) fn widest_order(&self, body: &Body) -> (u32, Vec<NodeId>) {
        if let Some(order) = self.order(body, MAX_WIDTH) {
            return (MAX_WIDTH, order);
        }
        let distances = self.edges().filter_map(|edge| u32::try_from(edge.distance).ok());
        let widths = distances.filter(|width| (2..MAX_WIDTH).contains(width)).sorted().dedup().collect_vec();
        let safe = &widths[..widths.partition_point(|&width| self.order(body, width).is_some())];
        let widest = safe.last().and_then(|&width| Some((width, self.order(body, width)?)));
        widest.unwrap_or_else(|| (1, body.nodes().collect()))
    }
}
