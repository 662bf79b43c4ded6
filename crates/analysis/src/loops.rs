//! Natural loops and how they nest.
//!
//! A loop is a header and the blocks that reach one of its backedges without passing it. A cycle with several
//! entries has no header and is no loop. The forest takes near-linear time however deep the nest, because each
//! loop's lists of blocks and exits are made when first asked for.

use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use itertools::Itertools;
use lanefold_ir::{Block, Cfg, Dominators, Function, Op, Uses};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::alias::Escapes;

/// A natural loop of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// What every loop analysis needs to know about a function. It describes the function as it was when made.
#[derive(Clone, Debug)]
pub struct FunctionInfo {
    /// The control-flow graph.
    pub cfg: Cfg,
    /// The dominator tree.
    pub dominators: Dominators,
    /// The loops.
    pub loops: LoopForest,
    pub(crate) escapes: OnceLock<Escapes>,
    uses: OnceLock<Uses>,
}

impl FunctionInfo {
    /// Analyses a function's control flow.
    pub fn new(function: &Function) -> FunctionInfo {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(function, &cfg);
        let loops = LoopForest::new(function, &cfg, &dominators);
        FunctionInfo { cfg, dominators, loops, escapes: OnceLock::new(), uses: OnceLock::new() }
    }

    /// The users of each instruction of `function`, which must be as it was. They are found on the first call.
    pub fn uses(&self, function: &Function) -> &Uses {
        self.uses.get_or_init(|| Uses::new(function))
    }
}

#[derive(Clone, Debug)]
struct LoopData {
    header: Block,
    latches: SmallVec<[Block; 4]>,
    preheader: Option<Block>,
    parent: Option<Loop>,
    children: SmallVec<[Loop; 4]>,
    /// Its blocks and those of its descendants, as positions in `LoopForest::members`.
    members: std::ops::Range<usize>,
    blocks: OnceLock<Vec<Block>>,
    blocks_by_loop: OnceLock<Vec<Block>>,
    exits: OnceLock<Vec<(Block, Block)>>,
}

#[derive(Clone, Debug, Default)]
struct BlockData {
    innermost: Option<Loop>,
    /// Its position in reverse postorder.
    rank: usize,
    /// Its position in `LoopForest::members`.
    member: Option<usize>,
    successors: SmallVec<[Block; 2]>,
}

/// All the natural loops of a function.
#[derive(Clone, Debug, Default)]
pub struct LoopForest {
    loops: PrimaryMap<Loop, LoopData>,
    blocks: SecondaryMap<Block, BlockData>,
    /// The blocks of all loops, with those of each loop side by side.
    members: Vec<Block>,
}

impl LoopForest {
    /// Finds the loops among the reachable blocks.
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators) -> LoopForest {
        let mut forest = LoopForest::default();
        forest.blocks.resize(function.block_capacity());
        for header in function.blocks().filter(|&block| cfg.is_reachable(block)) {
            forest.add_if_header(function, cfg, dominators, header);
        }
        if forest.loops.is_empty() {
            return forest;
        }
        let order = cfg.reverse_postorder();
        let outermost_first = order.iter().filter_map(|&block| forest.with_header(block)).collect_vec();
        forest.nest(cfg, &outermost_first);
        forest.lay_out(function, order, &outermost_first);
        forest
    }

    fn add_if_header(&mut self, function: &Function, cfg: &Cfg, dominators: &Dominators, header: Block) {
        let is_latch = |&from: &Block| dominators.dominates(header, from) && cfg.is_reachable(from);
        let predecessors = cfg.predecessors(header).iter().copied();
        if !predecessors.clone().any(|from| is_latch(&from)) {
            return;
        }
        let jumps =
            |&block: &Block| function.terminator(block).is_some_and(|last| function[last].op == Op::Jump);
        self.blocks[header].innermost = Some(self.loops.push(LoopData {
            header,
            // The edges from one block stand together.
            latches: predecessors.clone().filter(is_latch).dedup().collect(),
            preheader: predecessors.filter(|from| !is_latch(from)).exactly_one().ok().filter(jumps),
            parent: None,
            children: SmallVec::new(),
            members: 0..0,
            blocks: OnceLock::new(),
            blocks_by_loop: OnceLock::new(),
            exits: OnceLock::new(),
        }));
    }

    /// Walks back from the latches of each loop, inner loops first, stepping over those already found.
    fn nest(&mut self, cfg: &Cfg, outermost_first: &[Loop]) {
        let mut nests = UnionFind::<usize>::new(self.loops.len());
        let mut top_of_nest = self.loops.keys().collect_vec();
        for &id in outermost_first.iter().rev() {
            let mut pending = self.loops[id].latches.clone();
            while let Some(mut block) = pending.pop() {
                if let Some(inner) = self.blocks[block].innermost {
                    let top = top_of_nest[nests.find_mut(inner.index())];
                    if top == id {
                        continue;
                    }
                    self.loops[top].parent = Some(id);
                    nests.union(top.index(), id.index());
                    top_of_nest[nests.find_mut(id.index())] = id;
                    block = self.loops[top].header;
                } else {
                    self.blocks[block].innermost = Some(id);
                }
                pending
                    .extend(cfg.predecessors(block).iter().copied().filter(|&from| cfg.is_reachable(from)));
            }
        }
        for id in self.loops.keys() {
            if let Some(parent) = self.loops[id].parent {
                self.loops[parent].children.push(id);
            }
        }
    }

    /// Gives each loop a run of `members` inside its parent's.
    fn lay_out(&mut self, function: &Function, order: &[Block], outermost_first: &[Loop]) {
        let in_loops = order.iter().filter_map(|&block| Some((block, self.innermost(block)?))).collect_vec();
        let mut sizes = SecondaryMap::<Loop, usize>::new();
        for &(_, id) in in_loops.iter() {
            sizes[id] += 1;
        }
        for &id in outermost_first.iter().rev() {
            if let Some(parent) = self.loops[id].parent {
                sizes[parent] += sizes[id];
            }
        }
        // Each run grows at its end until it has its size.
        let mut end_of_all = 0;
        for &id in outermost_first {
            let end =
                self.loops[id].parent.map_or(&mut end_of_all, |parent| &mut self.loops[parent].members.end);
            let start = std::mem::replace(end, *end + sizes[id]);
            self.loops[id].members = start..start;
        }
        self.members = in_loops.iter().map(|&(block, _)| block).collect();
        for (rank, (block, id)) in in_loops.into_iter().enumerate() {
            let member = self.loops[id].members.end;
            self.loops[id].members.end += 1;
            self.members[member] = block;
            let successors = function.successors(block).into();
            self.blocks[block] = BlockData { innermost: Some(id), rank, member: Some(member), successors };
        }
    }

    /// Every loop, in the order that their headers print.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The block through which a loop is entered.
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    /// A loop's blocks, those of inner loops included, in reverse postorder. The header is first.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        self.loops[id].blocks.get_or_init(|| {
            let members = self.members[self.loops[id].members.clone()].iter().copied();
            members.sorted_by_key(|&block| self.blocks[block].rank).collect()
        })
    }

    /// The same, with all the blocks of each inner loop moved up to its header.
    pub(crate) fn blocks_by_loop(&self, id: Loop) -> &[Block] {
        if self.children(id).is_empty() {
            return self.blocks(id);
        }
        let ranks = |&block: &Block| {
            let around = std::iter::successors(self.innermost(block), |&inner| self.parent(inner));
            let headers = around.take_while(|&inner| inner != id).map(|inner| self.header(inner));
            let inside_out = [block].into_iter().chain(headers).map(|block| self.blocks[block].rank);
            inside_out.collect_vec().into_iter().rev().collect_vec()
        };
        let sorted = || self.blocks(id).iter().copied().sorted_by_cached_key(ranks).collect();
        self.loops[id].blocks_by_loop.get_or_init(sorted)
    }

    /// Whether a block is in a loop or in one of its inner loops.
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.blocks[block].member.is_some_and(|member| self.loops[id].members.contains(&member))
    }

    /// The smallest loop that holds a block.
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.blocks[block].innermost
    }

    /// The loop that a block is the header of.
    pub fn with_header(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// The loop right around this one.
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// The loops right inside this one, in the order that their headers print.
    pub fn children(&self, id: Loop) -> &[Loop] {
        &self.loops[id].children
    }

    /// The blocks of a loop that branch to its header, each once.
    pub fn latches(&self, id: Loop) -> &[Block] {
        &self.loops[id].latches
    }

    /// The edges that leave a loop, as the block inside and the block outside, each pair once.
    pub fn exits(&self, id: Loop) -> &[(Block, Block)] {
        self.loops[id].exits.get_or_init(|| {
            let edges = |&from: &Block| self.blocks[from].successors.iter().map(move |&to| (from, to));
            self.blocks(id)
                .iter()
                .flat_map(edges)
                .filter(|&(_, to)| !self.contains(id, to))
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    /// The one block outside a loop that branches to its header, if that is all its branch does.
    pub fn preheader(&self, id: Loop) -> Option<Block> {
        self.loops[id].preheader
    }
}
