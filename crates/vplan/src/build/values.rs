//! The value of a node in a stage: a scalar if it is the same in all lanes, and a vector if not.

use cranelift_entity::EntitySet;
use lanefold_analysis::{BodyNode, NodeId, Operand};
use lanefold_ir::{BinaryOp, Effects, Flags, IntPredicate, Op, Type};
use smallvec::SmallVec;

use super::invariants::Line;
use super::stage::Stage;
use crate::{Pace, PhiKind, Recipe, RecipeId, RecipeKind, Role};

impl Stage<'_, '_> {
    pub(super) fn value(&mut self, operand: Operand) -> RecipeId {
        let Operand::Node(id) = operand else { return self.invariant(operand) };
        if let (None, Some(formula)) = (self.values[id], &self.body[id].formula) {
            let (line, inst) = (self.line(formula), self.body[id].inst);
            let value = if self.per_lane.contains(id) { self.steps(line) } else { self.induction(line) };
            if let RecipeKind::HeaderPhi { .. } = self.plan[value].kind {
                (self.plan[value].role, self.plan[value].origin) = (Role::Instruction, Some(inst));
            }
            self.values[id] = Some(value);
        }
        self.values[id].expect("the schedule puts a node before its users")
    }

    pub(super) fn vector(&mut self, operand: Operand) -> RecipeId {
        let (value, vf) = (self.value(operand), self.vf);
        self.emit().spread(value, vf)
    }

    /// An affine value as a vector.
    pub(super) fn induction(&mut self, line: Line) -> RecipeId {
        let (vf, first, iteration, ty) = (self.vf, self.first, self.iteration, self.plan[line.step].ty);
        if self.plan.as_int(line.step).is_some_and(|step| step.is_zero()) {
            return line.start;
        }
        if self.plan[line.start].ty.is_ptr() {
            let start = self.emit().number(ty, 0);
            let offsets = self.induction(Line { start, ..line });
            return self.emit().advance(line.start, offsets);
        }
        if iteration != self.counter {
            return self.lanes_from(line, iteration);
        }
        let before = &mut self.before();
        let (origin, offsets) = (line.at(before, first), line.offsets(before, vf));
        let (start, step) =
            (before.advance(origin, offsets), before.binary_by(BinaryOp::Mul, line.step, vf.into()));
        let phi = self.phi(PhiKind::Induction, false, start, ty.vector(vf));
        self.inductions.push((phi, step));
        phi
    }

    fn lanes_from(&mut self, line: Line, iteration: RecipeId) -> RecipeId {
        let vf = self.vf;
        let emit = &mut self.emit();
        let (origin, offsets) = (line.at(emit, iteration), line.offsets(emit, vf));
        emit.advance(origin, offsets)
    }

    /// An affine value as one scalar per lane.
    pub(super) fn steps(&mut self, line: Line) -> RecipeId {
        let (vf, iteration) = (self.vf, self.iteration);
        let emit = &mut self.emit();
        let (origin, ty) = (line.at(emit, iteration), emit.ty(line.step).vector(vf));
        let offsets = match emit.plan.as_int(line.step) {
            Some(_) => line.offsets(emit, vf),
            None => {
                let ramp = emit.ramp(ty, 0, 1);
                emit.emit(RecipeKind::Replicate(Op::Binary(BinaryOp::Mul)), ty, &[ramp, line.step])
            }
        };
        let op = if emit.ty(origin).is_ptr() { Op::byte_offset() } else { Op::Binary(BinaryOp::Add) };
        emit.role = Role::ScalarSteps;
        emit.emit(RecipeKind::Replicate(op), emit.ty(origin).vector(vf), &[origin, offsets])
    }

    /// The lanes in which a node with effects may run, unless that is all of them.
    pub(super) fn mask(&mut self, guard: Option<Operand>) -> Option<RecipeId> {
        let guard = guard.map(|guard| self.vector(guard));
        self.header_mask.into_iter().chain(guard).reduce(|outer, inner| self.emit().both(outer, inner))
    }

    /// The lanes that count towards a result, unless that is all of them: not past the end, and not repeated.
    pub(super) fn counted_lanes(&mut self) -> Option<RecipeId> {
        if self.shape.pace != Pace::Overlapping {
            return self.header_mask;
        }
        let (counter, iteration, vf) = (self.counter, self.iteration, self.vf);
        let ty = Type::int(self.traits.narrowest_bits.max(if vf > 64 { 16 } else { 8 }));
        let emit = &mut self.emit();
        let repeated = emit.binary(BinaryOp::Sub, counter, iteration);
        let (repeated, ranks) = (emit.resize(repeated, ty, false), emit.ramp(ty.vector(vf), 1, 1));
        Some(emit.icmp(IntPredicate::Sgt, ranks, repeated))
    }

    /// Any node that is no phi, exit or access.
    pub(super) fn compute(&mut self, id: NodeId, flags: Flags) -> RecipeId {
        let node = &self.body[id];
        if let Some(periodic) = self.periodic(node) {
            return periodic;
        }
        let mut operands: SmallVec<[_; 3]> =
            node.operands.iter().map(|&operand| self.value(operand)).collect();
        if let Some(cycle) = self.analysis.cycle_of(id).filter(|cycle| super::algebra::ignores_nan(cycle)) {
            for (value, &operand) in operands.iter_mut().zip(&node.operands) {
                if !cycle.holds(operand) && self.plan[*value].ty.is_float() {
                    *value = super::algebra::quieted(&mut self.emit(), *value);
                }
            }
        }
        let mask = if node.effects.contains(Effects::TRAPS) { self.mask(node.guard) } else { None };
        let is_vector = |operand: &RecipeId| self.plan[*operand].ty.is_vector();
        let has_no_vector_form = match node.op {
            Op::Intrinsic(intrinsic) => operands
                .iter()
                .enumerate()
                .any(|(at, value)| intrinsic.is_scalar_operand(at) && is_vector(value)),
            _ => matches!(node.op, Op::Opaque(_)),
        };
        let prefers_lanes = self.per_lane.contains(id) && operands.iter().any(is_vector);
        if has_no_vector_form || prefers_lanes || mask.is_some() && self.options.replicates_predicated {
            return self.replicate(node, node.op.clone(), flags, &operands, mask);
        }
        if let (Some(mask), [_, divisor]) = (mask, &mut operands[..]) {
            let one = self.emit().number(node.ty, 1);
            *divisor = self.emit().select(mask, *divisor, one);
        }
        if let (&Op::Binary(op), &[dividend, divisor]) = (&node.op, &operands[..])
            && let Some(result) = self.float_division(op, dividend, divisor, mask.is_some())
        {
            return result;
        }
        let recipe = self.emit().lanewise_recipe(node.op.clone(), node.ty, flags, &operands);
        self.emit().insert(Recipe { role: Role::of(node), origin: Some(node.inst), ..recipe })
    }

    pub(super) fn replicate(
        &mut self,
        node: &BodyNode,
        op: Op,
        flags: Flags,
        operands: &[RecipeId],
        mask: Option<RecipeId>,
    ) -> RecipeId {
        let kind = if mask.is_some() { RecipeKind::MaskedReplicate(op) } else { RecipeKind::Replicate(op) };
        let mut recipe = Recipe::new(kind, node.ty.vector(self.vf), operands);
        recipe.operands.extend(mask);
        self.emit().insert(Recipe { flags, role: Role::of(node), origin: Some(node.inst), ..recipe })
    }

    /// `i & 3` is the same vector in every pass of four or more lanes, so what reads it can leave the loop.
    fn periodic(&mut self, node: &BodyNode) -> Option<RecipeId> {
        let (Op::Binary(BinaryOp::And), &[counter, mask]) = (&node.op, &node.operands[..]) else {
            return None;
        };
        let (formula, bits) =
            (self.body.def(counter)?.formula.as_ref()?, self.body.as_int(self.function, mask)?);
        let travel = self.exprs.as_int(formula.step)?.unsigned().wrapping_mul(self.vf.into());
        (travel.trailing_zeros() >= 128 - bits.unsigned().leading_zeros() && self.iteration == self.counter)
            .then_some(())?;
        // Every stage before this one ran a multiple of its lanes, unless it had to stop at a page.
        let (line, index) = (self.line(formula), self.index);
        let first = if self.traits.reads_ahead { self.first } else { self.emit().number(index, 0) };
        let (lanes, mask) = (self.lanes_from(line, first), self.value(mask));
        Some(self.emit().binary(BinaryOp::And, lanes, mask))
    }

    /// The nodes whose every use is in the address of an access that runs lane by lane.
    pub(super) fn address_only_nodes(&self) -> EntitySet<NodeId> {
        let (body, mut found) = (self.body, EntitySet::new());
        if !self.analysis.accesses().iter().any(|access| self.is_replicated(access)) {
            return found;
        }
        for id in body.nodes().rev().filter(|&id| self.analysis.cycle_of(id).is_none()) {
            let is_lane_use = |&user: &NodeId| match self.analysis.access(user) {
                Some(access) => {
                    let is_address = body[user].operands.last() == Some(&Operand::Node(id))
                        && body[user].inputs().filter(|&input| input == id).count() == 1;
                    is_address && body[id].ty.is_ptr() && self.is_replicated(access)
                }
                None => found.contains(user) && body[user].guard != Some(Operand::Node(id)),
            };
            let is_cheap = match self.analysis.access(id) {
                Some(access) => {
                    body[id].guard.is_none()
                        && self.header_mask.is_none()
                        && access.is_consecutive()
                        && self.analysis.iterations().searches.is_empty()
                }
                None => {
                    body[id].formula.is_some()
                        || matches!(
                            body[id].op,
                            Op::Gep(_)
                                | Op::Cast(_)
                                | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Shl)
                        )
                }
            };
            if is_cheap && !body.users(id).is_empty() && body.users(id).iter().all(is_lane_use) {
                found.insert(id);
            }
        }
        found
    }
}
