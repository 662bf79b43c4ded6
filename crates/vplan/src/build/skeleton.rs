//! The blocks around the vector loops: checks, the chain of stages, and the way back into the scalar code.

use itertools::Itertools;
use lanefold_analysis::{Address, Assumption, NodeId, Operand, Speculation, Variance};
use lanefold_ir::{BinaryOp, CastOp, Int, IntPredicate, Intrinsic, Type, inline};
use smallvec::SmallVec;

use super::Builder;
use super::invariants::Line;
use super::stage::{Ends, Progress, Shape, Stage};
use crate::{Pace, RecipeId, RecipeKind, VpBlock};

const PAGE: i128 = 4096;

impl Builder<'_> {
    pub(super) fn skeleton(&mut self) {
        self.hoist_invariants();
        let (body, frame) = (self.body, self.analysis.frame());
        let backedges = self.expand(self.analysis.iterations().backedges);
        // Unless the vector loops may leave for the exit, the last iteration is the scalar loop's.
        let total = self.emit().binary_by(BinaryOp::Add, backedges, frame.exit.is_some().into());
        let starts = body.phis().filter(|&phi| body[phi].formula.is_none()).map(|phi| body[phi].operands[0]);
        let zero = self.plan.constant(lanefold_ir::Constant::number(self.index, 0), self.index);
        let start = Progress([zero].into_iter().chain(starts.map(|start| self.invariant(start))).collect());
        let exit = frame.exit.map(|exit| {
            self.plan.create_block("vector.exit", self.function.phis(exit).map(|phi| self.function[phi].ty))
        });
        let ends = Ends { backedges, total, scalar: self.junction("scalar.ph", &start), exit };
        let shapes = self.shapes();

        self.continue_in("iter.check");
        let is_too_short = self.is_too_short(&shapes, ends);
        self.emit().branch(is_too_short, ends.scalar, &start.0);
        if !self.analysis.assumptions().is_empty() {
            self.continue_in("vector.memcheck");
            self.unless_all_hold(self.analysis.assumptions(), shapes[0].vf, ends.scalar, &start);
        }
        let checks = self.block;
        if self.traits.reads_ahead && shapes[0].vf > 1 {
            self.page_by_page(&shapes, ends, start.clone());
        } else {
            self.stages(&shapes, ends, total, start.clone(), ends.scalar);
        }
        if shapes[0].uf > 1 && crate::passes::may_reload(&self.plan, self.target) {
            self.block = checks;
            self.unless_all_hold(self.analysis.assumptions_against_in_place(), 1, ends.scalar, &start);
        }
        self.resume(ends.scalar);
        if let Some(exit) = exit {
            self.enter(exit);
            let values = self.plan.parameters(exit).to_vec();
            self.emit().emit(RecipeKind::Exit, Type::Void, &values);
        }
    }

    /// The stages, widest first.
    fn shapes(&self) -> Vec<Shape> {
        let (vf, uf, most) = (self.options.vf.get(), self.options.uf.get(), self.plan.trip_counts.1);
        let single = |vf, pace| Shape { vf, uf: 1, pace, most, may_spill_over: false };
        if self.options.folds_tail && self.traits.can_fold_tail {
            return vec![Shape { uf, ..single(vf, Pace::Folded) }];
        }
        let mut shapes =
            vec![Shape { uf, may_spill_over: self.look_back_masks(vf).is_some(), ..single(vf, Pace::Whole) }];
        let register = vf.min(self.target.vector_bits() / self.traits.narrowest_bits).max(1);
        let left = if shapes[0].may_spill_over { most } else { most.min((vf * uf).into()) };
        let epilogue = |vf, pace| Shape { most: left, ..single(vf, pace) };
        if self.options.has_epilogues || shapes[0].may_spill_over {
            let overlaps = self.traits.can_repeat && register > 1 && self.may_run_twice();
            // Masking repeated lanes out of a sum of bytes costs more than the sum.
            let is_worth_a_loop = !overlaps || self.traits.likes_long_vectors && uf == 1;
            if is_worth_a_loop && register < vf * uf || shapes[0].may_spill_over {
                shapes.push(epilogue(register, Pace::Whole));
            }
            shapes.extend(overlaps.then(|| epilogue(register, Pace::Overlapping)));
        }
        // A short vector is not worth a cycle's way in and out.
        if self.options.has_epilogues && register >= if self.analysis.cycles().is_empty() { 8 } else { 32 } {
            shapes.push(epilogue((register / 4).max(4), Pace::Whole));
        }
        shapes
    }

    /// Whether an iteration that runs twice leaves what one of its runs would, even if the two round differently.
    fn may_run_twice(&self) -> bool {
        let body = self.body;
        for store in self.analysis.accesses().iter().filter(|access| access.is_store) {
            let node = &body[store.node];
            let mut deciding = node.inputs().collect_vec();
            // The second run stores over the first, so the value matters only if a reduction has kept the first run's.
            if self.analysis.cycles().is_empty() && node.operands[0].node().is_some() {
                deciding.remove(0);
            }
            if !self.is_repeatable(deciding) {
                return false;
            }
        }
        true
    }

    /// Whether these nodes, and all that they are computed from in the loop, give the same values a second time.
    pub(super) fn is_repeatable(&self, nodes: impl IntoIterator<Item = NodeId>) -> bool {
        let is_repeatable = |node| {
            self.body[node].variance != Variance::Varying || self.body.is_repeatable(self.function, node)
        };
        self.analysis.graph().slice(nodes).into_iter().all(is_repeatable)
    }

    fn is_too_short(&mut self, shapes: &[Shape], ends: Ends) -> RecipeId {
        let narrowest = shapes.iter().map(|shape| shape.width()).min().unwrap_or(1);
        if shapes[0].pace != Pace::Folded {
            // A count that wraps to zero is too short as well.
            return self.emit().icmp_with(IntPredicate::Ult, ends.total, narrowest.into());
        }
        let limit = Int::new(self.index.int_bits().unwrap_or(64), -i128::from(narrowest));
        if self.plan.trip_counts.1 < limit.unsigned() {
            return self.emit().number(Type::I1, 0);
        }
        self.emit().icmp_with(IntPredicate::Uge, ends.backedges, limit.signed())
    }

    fn unless_all_hold(
        &mut self,
        assumptions: &[Assumption],
        lanes: u32,
        otherwise: VpBlock,
        progress: &Progress,
    ) {
        let mut all = self.emit().number(Type::I1, 1);
        for assumption in assumptions {
            let condition = assumption.condition(&mut self.exprs, lanes);
            let holds = self.expand_check(condition);
            all = self.emit().binary(BinaryOp::And, all, holds);
        }
        let fails = self.emit().not(all);
        self.emit().branch(fails, otherwise, &progress.0);
    }

    /// Runs each stage as far towards `limit` as it goes, and then goes to `after`.
    fn stages(
        &mut self,
        shapes: &[Shape],
        ends: Ends,
        limit: RecipeId,
        mut progress: Progress,
        after: VpBlock,
    ) {
        for (at, &shape) in shapes.iter().enumerate() {
            let limit = if shape.may_spill_over { self.look_back(shape, ends) } else { limit };
            let next =
                if at + 1 < shapes.len() { self.junction("vec.epilog.check", &progress) } else { after };
            // The first check was for a stage that is alone.
            if shapes.len() > 1 {
                let left = self.emit().binary(BinaryOp::Sub, limit, progress.done());
                let available = if shape.pace == Pace::Overlapping { limit } else { left };
                let is_too_short = self.emit().icmp_with(IntPredicate::Ult, available, shape.width().into());
                self.emit().branch(is_too_short, next, &progress.0);
            }
            if shape.pace == Pace::Overlapping {
                let for_repeating = self.analysis.assumptions_for_repeating().unwrap_or_default();
                let assumptions = [for_repeating, self.analysis.assumptions_against_in_place()].concat();
                self.unless_all_hold(&assumptions, shape.vf, next, &progress);
            }
            let (end, live_outs) = Stage::run(self, shape, ends, limit, progress);
            if let Some(exit) = ends.exit {
                let is_finished = match shape.pace {
                    Pace::Whole => self.emit().icmp(IntPredicate::Eq, end.done(), ends.total),
                    _ => self.emit().number(Type::I1, 1),
                };
                self.emit().branch(is_finished, exit, &live_outs);
            }
            self.emit().jump(if shape.pace == Pace::Whole { next } else { ends.scalar }, &end.0);
            progress = if next == after { end } else { self.enter_junction(next) };
        }
    }

    /// Runs the stages up to the next page boundary of any array that is read ahead, over and over. The last stage
    /// has one lane, reads nothing early, and so may cross.
    fn page_by_page(&mut self, shapes: &[Shape], ends: Ends, start: Progress) {
        let page = self.junction("page.check", &start);
        self.emit().jump(page, &start.0);
        let progress = self.enter_junction(page);
        let mut room = self.emit().binary(BinaryOp::Sub, ends.total, progress.done());
        for access in
            self.analysis.accesses().iter().filter(|access| access.speculation == Speculation::WithinPage)
        {
            let Address::Affine(affine) = &access.address else { continue };
            let (line, index, size) = (self.line(affine), self.index, i128::from(access.size));
            let emit = &mut self.emit();
            let address = line.at(emit, progress.done());
            let address = emit.cast(CastOp::PtrToInt, address, index);
            // The load may lie behind an exit that is taken at once, and have a poison address.
            let address = emit.freeze(address);
            let edge = if access.stride > Some(0) {
                emit.not(address)
            } else {
                emit.binary_by(BinaryOp::Add, address, size - 1)
            };
            let bytes = emit.binary_by(BinaryOp::And, edge, PAGE - 1);
            let bytes = emit.binary_by(BinaryOp::Add, bytes, 1);
            let elements = emit.binary_by(BinaryOp::LShr, bytes, size.ilog2().into());
            // An element may straddle the edge, whatever its alignment promises, if the loop never loads it.
            let one = emit.number(index, 1);
            let elements =
                if size > 1 { emit.intrinsic(Intrinsic::UMax, &[elements, one]) } else { elements };
            room = emit.intrinsic(Intrinsic::UMin, &[room, elements]);
        }
        let limit = self.emit().binary(BinaryOp::Add, progress.done(), room);
        let crossing = Shape { vf: 1, uf: 1, ..shapes[0] };
        let page_end = self.junction("page.end", &start);
        self.stages(&[shapes, &[crossing]].concat(), ends, limit, progress, page_end);
        let end = self.enter_junction(page_end);
        let goes_on = self.emit().icmp(IntPredicate::Ne, end.done(), ends.total);
        self.emit().branch(goes_on, page, &end.0);
        self.emit().jump(ends.scalar, &end.0);
    }

    fn resume(&mut self, scalar: VpBlock) {
        let (body, progress) = (self.body, self.enter_junction(scalar));
        let mut carried = progress.values().iter();
        let values = body.phis().filter_map(|phi| {
            let Some(formula) = &body[phi].formula else { return carried.next().copied() };
            // This block is reached when a check fails too, so the start is the phi's own and not the formula's.
            let line = Line { start: self.invariant(body[phi].operands[0]), step: self.step(formula) };
            Some(line.at(&mut self.emit(), progress.done()))
        });
        let values = values.collect_vec();
        self.emit().emit(RecipeKind::Resume, Type::Void, &values);
    }

    /// What the exit block's phis take from the latch.
    pub(super) fn live_outs(&self) -> Vec<Operand> {
        let frame = self.analysis.frame();
        let phis = frame.exit.into_iter().flat_map(|exit| self.function.phis(exit));
        phis.filter_map(|phi| self.function[phi].incoming_from(frame.latch))
            .map(|value| self.body.operand(value))
            .collect()
    }

    /// A block that takes a loop's progress as its parameters.
    pub(super) fn junction(&mut self, name: &'static str, like: &Progress) -> VpBlock {
        let mut types = SmallVec::<[Type; 4]>::new();
        like.0.iter().for_each(|&value| types.push(self.plan[value].ty));
        self.plan.create_block(name, types)
    }

    pub(super) fn enter_junction(&mut self, block: VpBlock) -> Progress {
        self.enter(block);
        Progress(inline(self.plan.parameters(block)))
    }
}
