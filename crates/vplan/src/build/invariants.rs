//! Values that are the same in every iteration. They are scalars, computed once in the entry block.

use lanefold_analysis::{Affine, Expr, Node as ExprNode, Operand, Variance};
use lanefold_ir::{BinaryOp, CastOp, Op, Type, Value, inline};
use smallvec::SmallVec;

use super::Builder;
use crate::{Emitter, Recipe, RecipeId, RecipeKind, Role, VpBlock};

/// An affine value: `start + iteration * step`, in bytes for a pointer.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) start: RecipeId,
    pub(super) step: RecipeId,
}

impl Line {
    /// The value in one iteration.
    pub(super) fn at(self, emit: &mut Emitter<'_>, iteration: RecipeId) -> RecipeId {
        let iteration = emit.resize(iteration, emit.ty(self.step), false);
        let travel = emit.binary(BinaryOp::Mul, iteration, self.step);
        emit.advance(self.start, travel)
    }

    /// How far each of `lanes` lanes is from the first.
    pub(super) fn offsets(self, emit: &mut Emitter<'_>, lanes: u32) -> RecipeId {
        let ty = emit.ty(self.step).vector(lanes);
        match emit.plan.as_int(self.step) {
            Some(step) => emit.ramp(ty, 0, step.signed()),
            None => {
                let ramp = emit.ramp(ty, 0, 1);
                emit.binary(BinaryOp::Mul, ramp, self.step)
            }
        }
    }
}

impl Builder<'_> {
    pub(super) fn hoist_invariants(&mut self) {
        let (body, function) = (self.body, self.function);
        for id in body.nodes().filter(|&id| body[id].variance != Variance::Varying) {
            let node = &body[id];
            // An address's formula may rest on assumptions that are not checked yet, so a load takes its own operand.
            let operands: SmallVec<[_; 3]> = match node.op {
                Op::Load(_) => {
                    function[node.inst].operands.iter().map(|&address| self.outside(address)).collect()
                }
                _ => node.operands.iter().map(|&operand| self.invariant(operand)).collect(),
            };
            let recipe = Recipe::new(RecipeKind::Op(node.op.clone()), node.ty, &operands);
            let value = self.emit().insert(Recipe {
                flags: node.flags,
                role: Role::of(node),
                origin: Some(node.inst),
                ..recipe
            });
            let is_unchecked = node.variance == Variance::InvariantIfChecked;
            self.invariants[id] = Some(if is_unchecked { self.emit().freeze(value) } else { value });
        }
    }

    pub(super) fn invariant(&mut self, operand: Operand) -> RecipeId {
        match operand {
            Operand::Node(node) => {
                self.invariants[node].expect("an invariant node is hoisted before its users")
            }
            Operand::Bool(bit) => self.emit().number(Type::I1, bit.into()),
            Operand::Outside(value) => match self.function.as_constant(value) {
                Some(constant) => self.plan.constant(constant.clone(), constant.ty()),
                None => self.plan.live_in(value, self.function.type_of(value)),
            },
        }
    }

    pub(super) fn outside(&mut self, value: Value) -> RecipeId {
        self.invariant(self.body.operand(value))
    }

    pub(super) fn line(&mut self, affine: &Affine) -> Line {
        let (offset, step) = (self.expand(affine.start), self.step(affine));
        let base = affine.base.map(|base| self.outside(base));
        Line { start: base.map_or(offset, |base| self.emit_in(self.entry).advance(base, offset)), step }
    }

    /// The first iteration does not use the step, so poison in it must not reach that one's value.
    pub(super) fn step(&mut self, affine: &Affine) -> RecipeId {
        let step = self.expand(affine.step);
        self.emit_in(self.entry).freeze(step)
    }

    pub(super) fn expand(&mut self, expr: Expr) -> RecipeId {
        self.expand_in(self.entry, expr)
    }

    /// A condition that is computed in the current block, and is never poison.
    pub(super) fn expand_check(&mut self, expr: Expr) -> RecipeId {
        let holds = self.expand_in(self.block, expr);
        self.emit().freeze(holds)
    }

    fn expand_in(&mut self, block: VpBlock, root: Expr) -> RecipeId {
        if let Some(value) = self.expanded[root].expand() {
            return value;
        }
        // Each expression waits here with its last step, once that is known, until its operands are done.
        let (mut pending, mut local) = (SmallVec::<[_; 8]>::new(), Vec::new());
        pending.push((root, None));
        let mut value = None;
        while let Some((expr, node)) = pending.pop() {
            if self.expanded[expr].is_some() {
                continue;
            }
            let (ty, is_ready) = (Type::int(self.exprs.bits(expr)), node.is_some());
            let new = match node.unwrap_or_else(|| self.exprs.node(expr)) {
                ExprNode::Int(int) => self.plan.int(int, ty),
                ExprNode::Value(value) => {
                    let value = self.outside(value);
                    if self.plan[value].ty.is_ptr() {
                        self.emit_in(block).cast(CastOp::PtrToInt, value, ty)
                    } else {
                        value
                    }
                }
                ExprNode::Op(op, ty, operands) if is_ready => {
                    let mut values = SmallVec::<[_; 3]>::new();
                    operands
                        .iter()
                        .flat_map(|&e| self.expanded[e].expand())
                        .for_each(|value| values.push(value));
                    self.emit_in(block).op(op, ty, &values)
                }
                ExprNode::Op(op, ty, operands) => {
                    pending.push((expr, Some(ExprNode::Op(op, ty, inline(&operands)))));
                    operands.iter().rev().for_each(|&operand| pending.push((operand, None)));
                    continue;
                }
            };
            (self.expanded[expr], value) = (new.into(), Some(new));
            local.extend((block != self.entry).then_some(expr));
        }
        // Only the entry dominates all that may ask later.
        local.into_iter().for_each(|expr| self.expanded[expr] = None.into());
        value.expect("the root is the last to be expanded")
    }
}

impl Role {
    pub(super) fn of(node: &lanefold_analysis::BodyNode) -> Role {
        match node.origin {
            lanefold_analysis::Origin::Inst => Role::Instruction,
            lanefold_analysis::Origin::Blend => Role::Blend,
            _ => Role::Emit,
        }
    }
}
