//! The view of the IR that the analyses of one loop share: the loop, the loops inside it, and the function around it.
//!
//! A scope exists only if all those loops are canonical, so its users need not check their shape.

use itertools::Itertools;
use lanefold_ir::{Block, Function, Inst, Module, Op};

use crate::{FunctionInfo, Loop};

/// The most instructions in a nest. It bounds the cost of comparing its accesses in pairs.
const MAX_NEST_SIZE: usize = 512;
/// The most loops inside one nest.
const MAX_INNER_LOOPS: usize = 12;

/// Whether a loop holds others, and is small enough to be analysed with them. This takes little time however deep it is.
pub fn is_small_nest(function: &Function, info: &FunctionInfo, id: Loop) -> bool {
    let mut inner = info.loops.children(id).iter().copied().take(MAX_INNER_LOOPS + 1).collect_vec();
    for at in 0..MAX_INNER_LOOPS {
        let Some(&next) = inner.get(at) else { break };
        inner.extend(info.loops.children(next).iter().take(MAX_INNER_LOOPS));
    }
    (1..=MAX_INNER_LOOPS).contains(&inner.len())
        && info.loops.blocks(id).iter().flat_map(|&block| function.insts(block)).nth(MAX_NEST_SIZE).is_none()
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) module: &'a Module,
    pub(crate) function: &'a Function,
    pub(crate) info: &'a FunctionInfo,
    pub(crate) id: Loop,
    pub(crate) preheader: Block,
    pub(crate) header: Block,
    pub(crate) latch: Block,
}

impl<'a> Scope<'a> {
    /// `None` unless the loop has a preheader, one latch, and no cycle inside it but for canonical loops.
    pub(crate) fn new(
        module: &'a Module,
        function: &'a Function,
        info: &'a FunctionInfo,
        id: Loop,
    ) -> Option<Self> {
        let loops = &info.loops;
        let latch = loops.latches(id).iter().copied().dedup().exactly_one().ok()?;
        let scope = Scope {
            module,
            function,
            info,
            id,
            preheader: loops.preheader(id)?,
            header: loops.header(id),
            latch,
        };
        if scope.is_nest() && !(is_small_nest(function, info, id) && scope.has_canonical_inner_loops()) {
            return None;
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let is_acyclic = scope.blocks().iter().all(|&block| {
            seen.insert(block);
            scope.successors(block).all(|next| !seen.contains(&next))
        });
        is_acyclic.then_some(scope)
    }

    /// Whether each inner loop has a preheader and one latch, and leaves for blocks of its own in the loop around it.
    fn has_canonical_inner_loops(self) -> bool {
        let Scope { function, info: FunctionInfo { loops, cfg, .. }, .. } = self;
        let insts = || loops.blocks(self.id).iter().flat_map(|&block| function.insts(block));
        let is_canonical = |id: Loop| {
            let is_dedicated = |&(_, exit): &(Block, Block)| {
                loops.innermost(exit) == loops.parent(id)
                    && cfg.predecessors(exit).iter().all(|&from| loops.contains(id, from))
            };
            let has_latch = matches!(loops.latches(id), &[latch] if loops.innermost(latch) == Some(id));
            let exits = loops.exits(id);
            loops.preheader(id).is_some() && has_latch && !exits.is_empty() && exits.iter().all(is_dedicated)
        };
        // A value leaves a loop only through a phi of its exit.
        let is_closed = |user: Inst| {
            let data = &function[user];
            data.operands.iter().enumerate().all(|(at, operand)| {
                let used_in =
                    if data.op == Op::Phi { Some(data.blocks[at]) } else { function.block_of(user) };
                let home =
                    operand.inst().filter(|&def| self.holds(def)).and_then(|def| function.block_of(def));
                let home = home.and_then(|home| loops.innermost(home));
                home.zip(used_in).is_none_or(|(home, used_in)| loops.contains(home, used_in))
            })
        };
        let has_own_latch = loops.innermost(self.latch) == Some(self.id);
        has_own_latch && self.inner_loops().all(is_canonical) && insts().all(is_closed)
    }

    pub(crate) fn is_nest(self) -> bool {
        !self.info.loops.children(self.id).is_empty()
    }

    /// The loops inside it at any depth, in the order of their blocks.
    pub(crate) fn inner_loops(self) -> impl Iterator<Item = Loop> + 'a {
        self.blocks()[1..].iter().filter_map(move |&block| self.info.loops.with_header(block))
    }

    /// The blocks, each after all that branch to it, but for backedges. Those of an inner loop stand together.
    pub(crate) fn blocks(self) -> &'a [Block] {
        self.info.loops.blocks_by_loop(self.id)
    }

    pub(crate) fn contains(self, block: Block) -> bool {
        self.info.loops.contains(self.id, block)
    }

    pub(crate) fn holds(self, inst: Inst) -> bool {
        self.function.block_of(inst).is_some_and(|block| self.contains(block))
    }

    /// The successors within one iteration of each loop.
    pub(crate) fn successors(self, block: Block) -> impl Iterator<Item = Block> + 'a {
        let loops = &self.info.loops;
        let is_backedge = move |next| loops.with_header(next).is_some_and(|id| loops.contains(id, block));
        let successors = self.function.successors(block).iter().copied();
        successors.filter(move |&next| self.contains(next) && !is_backedge(next))
    }

    /// The blocks that may leave the loop, once per exit edge.
    pub(crate) fn exiting(self) -> impl Iterator<Item = Block> + 'a {
        self.info.loops.exits(self.id).iter().map(|&(exiting, _)| exiting)
    }

    pub(crate) fn insts(self) -> impl Iterator<Item = Inst> + 'a {
        self.blocks().iter().flat_map(move |&block| self.function.insts(block))
    }
}
