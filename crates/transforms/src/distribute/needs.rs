//! The loop to be split, and what a copy of each of its instructions needs beside it.
//!
//! The analysis sees a flattened body, but pieces are copies of the blocks. So uses and control are read from the
//! blocks again, and only the dependences through memory come from the analysis.

use lanefold_analysis::{
    Address, Body, DependenceKind, Frame, FunctionInfo, LoopAnalysis, NodeId, Refusal, Variance,
};
use lanefold_ir::{Block, Function, Inst, Module, Op, Value};
use rustc_hash::FxHashSet;

use super::DistributeError;

/// What a piece may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Part {
    Inst(Inst),
    /// A block, entered in the same iterations as the original.
    Block(Block),
}

impl Part {
    pub(super) fn inst(self) -> Option<Inst> {
        if let Part::Inst(inst) = self { Some(inst) } else { None }
    }
}

/// A loop that only cycles keep scalar, and whose every iteration runs whole.
pub(super) struct Unsplit<'a> {
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    info: &'a FunctionInfo,
    pub(super) analysis: &'a LoopAnalysis,
    pub(super) body: &'a Body,
    pub(super) frame: Frame,
    /// Each after all that branch to it, but for the backedge.
    pub(super) blocks: &'a [Block],
    pub(super) backedge: Inst,
    pub(super) exit: Block,
}

impl<'a> Unsplit<'a> {
    pub(super) fn new(
        module: &'a Module,
        function: &'a Function,
        info: &'a FunctionInfo,
        analysis: &'a LoopAnalysis,
    ) -> Result<Self, DistributeError> {
        use Refusal::{DependenceCycle, MayAlias, Overlap, SerialCycle, StrictFloat};
        let is_computed = |inst: Inst| {
            let access = analysis.accesses().iter().find(|access| analysis.body()[access.node].inst == inst);
            access.is_some_and(|access| matches!(access.address, Address::Within(..) | Address::Unknown))
        };
        // Two computed addresses that may meet, as a histogram's do, are a cycle through memory.
        let is_cycle = |refusal: &&Refusal| match **refusal {
            MayAlias(a, b) | Overlap(a, b) => is_computed(a) && is_computed(b),
            _ => matches!(refusal, SerialCycle(_) | StrictFloat(_) | DependenceCycle(_)),
        };
        match analysis.refusals().iter().find(|refusal| !is_cycle(refusal)) {
            Some(refusal) => return Err(refusal.clone().into()),
            None if analysis.refusals().is_empty() => return Err(DistributeError::OnePiece),
            None => {}
        }
        let frame = analysis.frame();
        let body = analysis.body();
        let iterations = analysis.iterations();
        let id = info.loops.with_header(frame.header).ok_or(DistributeError::Shape)?;
        let (&[(_, exit)], Some(backedge)) = (info.loops.exits(id), function.terminator(frame.latch)) else {
            return Err(DistributeError::Shape);
        };
        let blocks = info.loops.blocks(id);
        let is_sealed = (blocks.iter().chain([&exit]).flat_map(|&block| info.cfg.predecessors(block)))
            .all(|&from| from == frame.preheader || info.loops.contains(id, from));
        if !(is_sealed && iterations.is_exact && analysis.exprs().bits(iterations.backedges) <= 64) {
            return Err(DistributeError::Shape);
        }
        if module.loop_hints(&function[backedge].meta).is_vectorized {
            return Err(DistributeError::Finished);
        }
        // Addresses and the count take such a load for a constant, so nothing derived from them holds.
        let overwritten = analysis
            .graph()
            .edges()
            .find(|edge| edge.kind == DependenceKind::Memory && body[edge.to].variance != Variance::Varying);
        if let Some(edge) = overwritten {
            return Err(DependenceCycle(vec![body[edge.from].inst, body[edge.to].inst]).into());
        }
        Ok(Unsplit { module, function, info, analysis, body, frame, blocks, backedge, exit })
    }

    pub(super) fn insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.blocks.iter().flat_map(|&block| self.function.insts(block))
    }

    pub(super) fn holds(&self, inst: Inst) -> bool {
        let loops = &self.info.loops;
        let block = self.function.block_of(inst);
        block.and_then(|block| loops.innermost(block)).is_some_and(|id| loops.header(id) == self.frame.header)
    }

    /// The node that gives an instruction's value.
    pub(super) fn node(&self, inst: Inst) -> Option<NodeId> {
        self.body.operand(inst.into()).node()
    }

    pub(super) fn is_header_phi(&self, inst: Inst) -> bool {
        self.function[inst].op == Op::Phi && self.function.block_of(inst) == Some(self.frame.header)
    }

    /// Each phi of the exit, and its operand.
    pub(super) fn live_outs(&self) -> impl Iterator<Item = (Inst, Value)> + '_ {
        let phis = self.function.phis(self.exit);
        phis.filter_map(|phi| Some((phi, self.function[phi].incoming_from(self.frame.latch)?)))
    }

    /// The stores, and the instructions whose last value is used after the loop.
    pub(super) fn results(&self) -> impl Iterator<Item = Inst> + '_ {
        let stores = self.insts().filter(|&inst| matches!(self.function[inst].op, Op::Store(_)));
        stores.chain(self.live_outs().filter_map(|(_, value)| value.inst()).filter(|&inst| self.holds(inst)))
    }

    pub(super) fn operands(&self, inst: Inst) -> impl Iterator<Item = Inst> + '_ {
        crate::insts::operand_insts(self.function, inst).filter(|&operand| self.holds(operand))
    }

    /// Pairs of accesses, of which the first must not run after the second.
    pub(super) fn memory_order(&self) -> impl Iterator<Item = (Inst, Inst)> + '_ {
        let edges = self.analysis.graph().edges().filter(|edge| edge.kind == DependenceKind::Memory);
        edges.map(|edge| (self.body[edge.from].inst, self.body[edge.to].inst)).chain(self.unordered())
    }

    /// If computed addresses may meet, pairs that put all accesses without a formula on one cycle.
    fn unordered(&self) -> Vec<(Inst, Inst)> {
        let pair = self.analysis.refusals().iter().find_map(|refusal| match *refusal {
            Refusal::MayAlias(a, b) | Refusal::Overlap(a, b) => Some([a, b]),
            _ => None,
        });
        let Some([a, b]) = pair else { return Vec::new() };
        let hub = if matches!(self.function[a].op, Op::Store(_)) { a } else { b };
        let computed = self.analysis.accesses().iter().filter(|access| {
            let is_constant = access.table.as_ref().is_some_and(|table| table.contents.is_some());
            !is_constant && !matches!(access.address, Address::Affine(_))
        });
        computed
            .map(|access| self.body[access.node].inst)
            .flat_map(|inst| [(hub, inst), (inst, hub)])
            .collect()
    }

    /// What a piece must have in order to hold `part`.
    ///
    /// A block that runs whenever its dominator does needs none of the branches between them. So from a branch that
    /// a piece does not need, every path leads to the same block of that piece.
    pub(super) fn needs(&self, part: Part) -> Vec<Part> {
        let ways_into = |block: Block| {
            let from = self.info.cfg.predecessors(block).iter().filter(move |_| block != self.frame.header);
            from.filter_map(|&from| self.function.terminator(from)).map(Part::Inst)
        };
        match part {
            Part::Block(block) => match self.body.runs_with(block) {
                Some(dominator) => vec![Part::Block(dominator)],
                None => ways_into(block).collect(),
            },
            Part::Inst(inst) => {
                let block = self.function.block_of(inst);
                let merged =
                    block.filter(|_| self.function[inst].op == Op::Phi).into_iter().flat_map(ways_into);
                self.operands(inst).map(Part::Inst).chain(block.map(Part::Block)).chain(merged).collect()
            }
        }
    }

    /// `roots`, the way to the latch, and all that they need, as far as `enters` lets the search go.
    pub(super) fn slice(
        &self,
        roots: impl Iterator<Item = Inst>,
        mut enters: impl FnMut(Part) -> bool,
    ) -> FxHashSet<Part> {
        let mut pending: Vec<Part> = roots.map(Part::Inst).chain([Part::Block(self.frame.latch)]).collect();
        let mut found = FxHashSet::default();
        while let Some(part) = pending.pop() {
            if enters(part) && found.insert(part) {
                pending.extend(self.needs(part));
            }
        }
        found
    }
}
