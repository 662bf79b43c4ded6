//! One canonical innermost loop, and the function around it.

use itertools::Itertools;
use lanefold_ir::{Block, Function, Inst, Module};

use crate::{FunctionInfo, Loop};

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
    /// `None` unless the loop has a preheader, one latch, and no cycle inside it.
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
        let mut seen = rustc_hash::FxHashSet::default();
        let is_acyclic = scope.blocks().iter().all(|&block| {
            seen.insert(block);
            scope.successors(block).all(|next| !seen.contains(&next))
        });
        is_acyclic.then_some(scope)
    }

    /// The blocks, each after all that branch to it, but for the backedge.
    pub(crate) fn blocks(self) -> &'a [Block] {
        self.info.loops.blocks(self.id)
    }

    pub(crate) fn contains(self, block: Block) -> bool {
        self.info.loops.contains(self.id, block)
    }

    pub(crate) fn holds(self, inst: Inst) -> bool {
        self.function.block_of(inst).is_some_and(|block| self.contains(block))
    }

    /// The successors within one iteration.
    pub(crate) fn successors(self, block: Block) -> impl Iterator<Item = Block> + 'a {
        self.function
            .successors(block)
            .iter()
            .copied()
            .filter(move |&next| next != self.header && self.contains(next))
    }

    /// The blocks that may leave the loop, once per exit edge.
    pub(crate) fn exiting(self) -> impl Iterator<Item = Block> + 'a {
        self.info.loops.exits(self.id).iter().map(|&(exiting, _)| exiting)
    }

    pub(crate) fn insts(self) -> impl Iterator<Item = Inst> + 'a {
        self.blocks().iter().flat_map(move |&block| self.function.insts(block))
    }
}
