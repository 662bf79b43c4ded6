//! The control-flow graph and its dominator tree. Each is a snapshot: build it again after changing an edge.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::tables::Lists;
use crate::{Block, Function};

/// The predecessors of every block, and an order to visit blocks in.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: Lists<Block>,
    reverse_postorder: Vec<Block>,
    reachable: EntitySet<Block>,
}

impl Cfg {
    /// The graph of a function.
    pub fn new(function: &Function) -> Cfg {
        let edges =
            function.blocks().flat_map(|from| function.successors(from).iter().map(move |&to| (to, from)));
        let predecessors = Lists::new(function.block_capacity(), edges);
        let (mut order, mut reachable, mut stack) = (vec![], EntitySet::new(), vec![]);
        if let Some(entry) = function.entry() {
            reachable.insert(entry);
            stack.push((entry, function.successors(entry).iter()));
        }
        while let Some((block, successors)) = stack.last_mut() {
            // Going through successors backwards puts the first one first in the end.
            match successors.rfind(|&&next| reachable.insert(next)) {
                Some(&next) => stack.push((next, function.successors(next).iter())),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        Cfg { predecessors, reverse_postorder: order, reachable }
    }

    /// The blocks that may branch to a block, reachable or not, once per edge.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(block)
    }

    /// The reachable blocks, each before its successors except along a backedge.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// Whether a path leads from the entry to a block.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.reachable.contains(block)
    }
}

/// A block's place in the tree: its subtree has the `size` preorder numbers from `first` on.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    first: u32,
    size: u32,
}

/// The dominator tree of the reachable blocks.
#[derive(Clone, Debug)]
pub struct Dominators(SecondaryMap<Block, Node>);

impl Dominators {
    /// The tree of a function, given its graph.
    pub fn new(function: &Function, cfg: &Cfg) -> Dominators {
        let (order, mut nodes) = (cfg.reverse_postorder(), SecondaryMap::<Block, Node>::new());
        let Some((&entry, rest)) = order.split_first() else { return Dominators(nodes) };
        let index = |block: Block| NodeIndex::new(block.index());
        let edges =
            order.iter().flat_map(|&from| function.successors(from).iter().map(move |&to| (from, to)));
        nodes[entry] = Node { parent: None, first: 1, size: 1 };
        if rest.is_empty() {
            return Dominators(nodes);
        }
        let graph = DiGraph::<(), ()>::from_edges(edges.map(|(from, to)| (index(from), index(to))));
        let tree = simple_fast(&graph, index(entry));
        let parent =
            |block| tree.immediate_dominator(index(block)).map_or(entry, |node| Block::new(node.index()));
        // A parent precedes its children in the order, so sizes add up backwards and numbers go out forwards.
        for &block in rest.iter().rev() {
            let parent = parent(block);
            nodes[block].size += 1;
            (nodes[block].parent, nodes[block].first) = (Some(parent), nodes[parent].size);
            nodes[parent].size += nodes[block].size;
        }
        for &block in rest {
            let parent = nodes[block].parent.unwrap_or(entry);
            nodes[block].first += nodes[parent].first + u32::from(parent != entry);
        }
        Dominators(nodes)
    }

    /// Whether every path from the entry to `b` passes `a`. A block dominates itself, and an unreachable one
    /// neither dominates nor is dominated by any other.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let outer = self.0[a];
        a == b || (outer.first..outer.first + outer.size).contains(&self.0[b].first)
    }

    /// The nearest other block that dominates a block.
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.0[block].parent
    }
}
