//! The control-flow graph and its dominator tree. Each is a snapshot: build it again after changing an edge.

use cranelift_entity::SecondaryMap;

use crate::tables::Lists;
use crate::{Block, Function};

/// The predecessors of every block, and an order to visit blocks in.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: Lists<Block>,
    reverse_postorder: Vec<Block>,
    /// Each reachable block's place in that order, counting from 1.
    ranks: SecondaryMap<Block, u32>,
}

impl Cfg {
    /// The graph of a function.
    pub fn new(function: &Function) -> Cfg {
        let mut successors = SecondaryMap::<Block, &[Block]>::new();
        successors.resize(function.block_capacity());
        let edges = function.blocks().flat_map(|from| {
            successors[from] = function.successors(from);
            successors[from].iter().map(move |&to| (to, from))
        });
        let predecessors = Lists::new(function.block_capacity(), edges);
        let mut ranks = SecondaryMap::new();
        ranks.resize(function.block_capacity());
        let mut order = Vec::new();
        let mut stack = Vec::new();
        if let Some(entry) = function.entry() {
            ranks[entry] = 1;
            stack.push((entry, successors[entry].iter()));
        }
        while let Some((block, rest)) = stack.last_mut() {
            // Going through successors backwards puts the first one first in the end.
            match rest.rfind(|&&next| std::mem::replace(&mut ranks[next], 1) == 0) {
                Some(&next) => stack.push((next, successors[next].iter())),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        for (&block, rank) in order.iter().zip(1..) {
            ranks[block] = rank;
        }
        Cfg { predecessors, reverse_postorder: order, ranks }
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
        self.ranks[block] > 0
    }

    /// By rank, the rank of each block's immediate dominator, as Cooper, Harvey and Kennedy find it. petgraph's
    /// version hashes every block and takes several times as long.
    fn dominator_ranks(&self) -> Vec<u32> {
        // Zero stands for a block that is unreachable, or not reached yet.
        let mut parents = vec![0; self.reverse_postorder.len() + 1];
        parents[1] = 1;
        let blocks = || (1..).zip(self.reverse_postorder.iter().copied()).skip(1);
        let mut update = |(rank, block): (usize, Block)| {
            let meet = |mut a: u32, mut b: u32| {
                while a != b {
                    (a, b) = (parents[a.max(b) as usize], a.min(b));
                }
                a
            };
            // From the last edge back, a long run of branches to one block climbs the tree only once.
            let from = self.predecessors(block).iter().rev().map(|&from| self.ranks[from]);
            let parent = from.filter(|&from| parents[from as usize] > 0).reduce(meet).unwrap_or(1);
            std::mem::replace(&mut parents[rank], parent) != parent
        };
        // The first round is final unless an edge from a later block changes something.
        let has_later_edge = |&(rank, block): &(usize, Block)| {
            self.predecessors(block).iter().any(|&from| self.ranks[from] as usize > rank)
        };
        for block in blocks() {
            update(block);
        }
        let mut is_changing = blocks().filter(has_later_edge).any(&mut update);
        while is_changing {
            is_changing = false;
            for block in blocks() {
                is_changing |= update(block);
            }
        }
        parents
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
        let order = cfg.reverse_postorder();
        let mut nodes = SecondaryMap::<Block, Node>::new();
        let Some((&entry, rest)) = order.split_first() else { return Dominators(nodes) };
        nodes.resize(function.block_capacity());
        nodes[entry] = Node { parent: None, first: 1, size: 1 };
        let parents = cfg.dominator_ranks();
        let parent = |block| order[parents[cfg.ranks[block] as usize] as usize - 1];
        // A parent precedes its children in the order, so sizes add up backwards and numbers go out forwards.
        for &block in rest.iter().rev() {
            let parent = parent(block);
            nodes[block].size += 1;
            nodes[block].parent = Some(parent);
            nodes[block].first = nodes[parent].size;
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
