//! Writes the jammed nest before the original one, which goes on where it ends.
//!
//! ```text
//! preheader -> jam.header ... latch -> jam.done -> exit
//!     \\_____________________________________\\____> jam.rest -> the original nest
//! ```

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_analysis::{Address, Expr, Exprs, Frame, LoopAnalysis, MemoryAccess};
use lanefold_ir::{
    BinaryOp, Block, Builder, CastOp, Flags, Function, Inst, IntPredicate, Op, Partition, Position, Value,
};
use rustc_hash::FxHashMap;

use crate::Original;
use crate::editor::{Copies, Expander, incoming, last, reopen, retarget};

/// A phi of the outer loop's header.
struct Induction {
    phi: Inst,
    start: Value,
    step: Value,
}

impl Induction {
    fn at(&self, builder: &mut Builder<'_>, iteration: Value) -> Value {
        let ty = builder.function.type_of(self.step);
        let iteration = match ty.int_bits().cmp(&builder.function.type_of(iteration).int_bits()) {
            std::cmp::Ordering::Less => builder.cast(CastOp::Trunc, iteration, ty),
            std::cmp::Ordering::Equal => iteration,
            std::cmp::Ordering::Greater => builder.cast(CastOp::ZExt, iteration, ty),
        };
        let travel = builder.binary(BinaryOp::Mul, iteration, self.step);
        let ty = builder.function.type_of(self.start);
        let op = if ty.is_ptr() { Op::byte_offset() } else { Op::Binary(BinaryOp::Add) };
        builder.op(op, ty, Flags::empty(), &[self.start, travel])
    }
}

/// Gives the jammed loop's header, unless the count or a check needs a value from inside the loop.
pub(super) fn emit(
    original: &Original<'_>,
    analysis: &LoopAnalysis,
    replicated: &EntitySet<Inst>,
    copies: u32,
    function: &mut Function,
) -> Option<Block> {
    let Frame { preheader, header, latch, exit, .. } = analysis.frame();
    let body = analysis.body();
    let mut exprs = analysis.exprs().clone();
    let holds = all_checks(analysis, &mut exprs, copies);
    // Values leave the nest from the original alone, so then that runs the last iteration.
    let exit = exit.filter(|&exit| function.phis(exit).next().is_none());
    let count = exprs.offset(analysis.iterations().backedges, exit.is_some().into());
    let steps = body
        .phis()
        .filter_map(|phi| body[phi].formula.as_ref())
        .map(|it| exprs.freeze(it.step))
        .collect_vec();
    let leaves = steps.iter().chain([&holds, &count]).flat_map(|&e| exprs.leaves(e));
    if leaves.filter_map(|leaf| leaf.inst()).any(|leaf| original.holds(leaf)) {
        return None;
    }

    let done = function.add_block_after(preheader, "jam.done");
    let rest = function.add_block_after(done, "jam.rest");
    let mut jammed = Jammed::new(original, analysis, replicated, copies, function);
    let first = jammed.copies[0].block(header);
    let mut expander = Expander::new(exprs);
    let builder = &mut reopen(function, preheader, latch);
    let mut inductions = Vec::new();
    for (phi, step) in original.function.phis(header).zip_eq(steps) {
        let start = incoming(original.function, phi, preheader);
        inductions.push(Induction { phi, start, step: expander.expand(builder, step) });
    }
    let count = expander.expand(builder, count);
    let ty = builder.function.type_of(count);
    let [zero, mask, width] =
        [0, -i128::from(copies), copies.into()].map(|number| builder.number(ty, number));
    let whole = builder.binary(BinaryOp::And, count, mask);
    let is_long = builder.icmp(IntPredicate::Ne, whole, zero);
    let holds = expander.expand(builder, holds);
    let may_run = builder.binary(BinaryOp::And, is_long, holds);
    builder.branch(may_run, first, rest);

    builder.position = Position::End(first);
    let counter = builder.phi(ty, &[(preheader, zero)]);
    for (copy, offset) in jammed.copies.iter_mut().zip(0..) {
        let offset = builder.number(ty, offset);
        let iteration = builder.binary(BinaryOp::Add, counter.into(), offset);
        for induction in &inductions {
            copy.set(induction.phi, induction.at(builder, iteration));
        }
    }
    jammed.fill(builder.function);

    let jammed_latch = jammed.copies[0].block(latch);
    builder.position = Position::End(jammed_latch);
    let next = builder.binary(BinaryOp::Add, counter.into(), width);
    builder.function[counter].add_incoming(jammed_latch, next);
    let is_done = builder.icmp(IntPredicate::Eq, next, whole);
    let backedge = builder.branch(is_done, done, first);
    if let Some(hints) = original.function[last(original.function, latch)].meta.clone().take_loop() {
        builder.function[backedge].meta = hints;
    }

    builder.position = Position::End(done);
    if let Some(exit) = exit {
        let is_finished = builder.icmp(IntPredicate::Eq, whole, count);
        builder.branch(is_finished, exit, rest);
    } else {
        builder.jump(rest);
    }
    builder.position = Position::End(rest);
    let so_far = builder.phi(ty, &[(preheader, zero), (done, whole)]);
    for induction in &inductions {
        let start = induction.at(builder, so_far.into());
        let phi = &mut builder.function[induction.phi];
        let at =
            phi.blocks.iter().position(|&from| from == preheader).expect("the preheader enters the loop");
        phi.operands[at] = start;
        retarget(builder.function, induction.phi, preheader, rest);
    }
    builder.jump(header);
    Some(first)
}

/// Whether all the assumptions hold. The address of an access that never runs may be poison, so each is frozen.
fn all_checks(analysis: &LoopAnalysis, exprs: &mut Exprs, copies: u32) -> Expr {
    let mut all = exprs.int(lanefold_ir::Int::new(1, 1));
    for assumption in analysis.assumptions() {
        let holds = assumption.condition(exprs, copies);
        let holds = exprs.freeze(holds);
        all = exprs.and(all, holds);
    }
    all
}

/// The blocks of the jammed nest.
struct Jammed<'a> {
    original: &'a Original<'a>,
    analysis: &'a LoopAnalysis,
    replicated: &'a EntitySet<Inst>,
    /// What stands for each instruction in each iteration.
    copies: Vec<Copies>,
    accesses: FxHashMap<Inst, &'a MemoryAccess>,
}

/// An element that all the iterations update in one block.
struct Element<'a> {
    access: &'a MemoryAccess,
    value: Value,
    /// The latest store, which is needless once another follows.
    store: Option<Inst>,
}

impl<'a> Jammed<'a> {
    fn new(
        original: &'a Original<'a>,
        analysis: &'a LoopAnalysis,
        replicated: &'a EntitySet<Inst>,
        count: u32,
        function: &mut Function,
    ) -> Jammed<'a> {
        let mut copies = (0..count).map(|_| Copies::default()).collect_vec();
        let mut after = analysis.frame().preheader;
        for &block in original.info.loops.blocks(original.id) {
            after = function.add_block_after(after, "jam");
            for copy in &mut copies {
                copy.set_block(block, after);
            }
        }
        let accesses = analysis.accesses().iter().map(|access| (analysis.body()[access.node].inst, access));
        Jammed { original, analysis, replicated, copies, accesses: accesses.collect() }
    }

    /// Copies all but the outer loop's phis and its backward branch.
    fn fill(&mut self, function: &mut Function) {
        let old = self.original.function;
        let Frame { header, latch, .. } = self.analysis.frame();
        let mut phis = Vec::new();
        for &block in self.original.info.loops.blocks(self.original.id) {
            for phi in old.phis(block).filter(|_| block != header) {
                for iteration in 0..self.copies.len() {
                    phis.extend(self.copy(function, phi, iteration).map(|copy| (copy, iteration)));
                }
            }
            let branch = last(old, block);
            let mut elements = Vec::new();
            for iteration in 0..self.copies.len() {
                for inst in crate::insts::body(old, block).filter(|&inst| inst != branch) {
                    self.copy_or_forward(function, inst, iteration, &mut elements);
                }
            }
            if block != latch {
                self.copy(function, branch, 0);
            }
        }
        for (phi, iteration) in phis {
            self.copies[iteration].redirect(function, phi);
        }
    }

    /// Adds an iteration's copy of an instruction, unless it shares the first one's. A phi keeps its operands for now.
    fn copy(&mut self, function: &mut Function, inst: Inst, iteration: usize) -> Option<Inst> {
        if iteration > 0 && !self.replicated.contains(inst) {
            let shared = self.copies[0].get(inst.into());
            self.copies[iteration].set(inst, shared);
            return None;
        }
        let copies = &mut self.copies[iteration];
        let copy = function.clone_inst(inst);
        let home = self.original.function.block_of(inst).expect("the instruction is in the loop");
        function.place(copy, copies.block(home), None);
        if function[copy].op != Op::Phi {
            copies.redirect(function, copy);
        }
        for block in &mut function[copy].blocks {
            *block = copies.block(*block);
        }
        copies.set(inst, copy.into());
        if let Some(access) = self.accesses.get(&inst) {
            function.set_partition(copy, self.partition(access, iteration));
        }
        Some(copy)
    }

    fn copy_or_forward(
        &mut self,
        function: &mut Function,
        inst: Inst,
        iteration: usize,
        elements: &mut Vec<Element<'a>>,
    ) {
        let Some(access) = self.accesses.get(&inst).copied().filter(|access| self.is_shared_update(access))
        else {
            self.copy(function, inst, iteration);
            return;
        };
        let known = elements.iter().position(|element| element.access.partition == access.partition);
        if let (Some(at), false) = (known, access.is_store) {
            self.copies[iteration].set(inst, elements[at].value);
            return;
        }
        if let Some(store) = known.and_then(|at| elements.swap_remove(at).store) {
            function.remove(store);
        }
        let copy = self.copy(function, inst, iteration).expect("memory that changes is replicated");
        elements.push(match access.is_store {
            true => Element { access, value: function[copy].operands[0], store: Some(copy) },
            false => Element { access, value: copy.into(), store: None },
        });
    }

    /// Whether every iteration has this access at the same element, in an inner loop that writes it. The analysis has
    /// shown that all of its partition are there too.
    fn is_shared_update(&self, access: &MemoryAccess) -> bool {
        let is_inner = self.analysis.body().within(access.node).is_some();
        is_inner
            && !access.is_stable
            && access.stride == Some(0)
            && matches!(access.address, Address::Affine(_))
    }

    /// Iterations that never meet each get a part of the analysis's partition.
    fn partition(&self, access: &MemoryAccess, iteration: usize) -> Partition {
        let mut members = self.analysis.accesses().iter().filter(|other| other.partition == access.partition);
        let may_meet = |other: &MemoryAccess| {
            other.stride == Some(0) || self.analysis.body().within(other.node).is_none()
        };
        let part = if members.any(may_meet) { 0 } else { iteration as u32 };
        let header = self.copies[0].block(self.analysis.frame().header);
        Partition::new(header, access.partition * self.copies.len() as u32 + part)
    }
}
