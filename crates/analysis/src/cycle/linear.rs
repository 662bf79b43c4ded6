//! Linear recurrences: cycles in which every node is `a * phi + b`, with `a` and `b` from outside.

use lanefold_ir::{BinaryOp, CastOp, Flags, GepStep, Op, Type};
use smallvec::SmallVec;

use super::{Classifier, Cycle, is_multiply_add};
use crate::{BodyNode, NodeId, Operand};

/// What is known of the coefficients in `x = a * x + b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Linear {
    /// Whether `a` is the same in every iteration.
    pub has_invariant_factor: bool,
    /// Whether `b` is.
    pub has_invariant_term: bool,
    /// Whether some path forgets `x`, so that even poison does not outlast it.
    pub resets: bool,
}

impl Linear {
    /// Whether the sequence depends on nothing but its start, so that it can jump ahead.
    pub fn is_generator(self) -> bool {
        self.has_invariant_factor && self.has_invariant_term
    }
}

/// An induction that steps only in some iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// The mask of the iterations that step.
    pub when: Operand,
    /// The step, in bytes for a pointer.
    pub step: i128,
    pub(crate) no_wrap: Flags,
}

impl Classifier<'_> {
    pub(super) fn linear(self, cycle: &Cycle) -> Option<Linear> {
        use BinaryOp::*;
        let body = self.body;
        let ty = self.body[cycle.phi()].ty;
        let mut linear = Linear { has_invariant_factor: true, has_invariant_term: true, resets: false };
        let mut common = Flags::all();
        for node in cycle.links().map(|node| &body[node]) {
            let inside: SmallVec<[bool; 3]> =
                node.operands.iter().map(|&operand| cycle.holds(operand)).collect();
            let is_all_ones =
                |operand| body.as_int(self.function, operand).is_some_and(|int| int.signed() == -1);
            // The leading operands that scale the phi. Any others are added to it.
            let factors = match (&node.op, &inside[..]) {
                (Op::Binary(Add | Sub | FAdd | FSub) | Op::FNeg, _) => 0,
                (Op::Binary(Or), _) if node.flags.contains(Flags::DISJOINT) => 0,
                (Op::Binary(Xor), [true, false]) if is_all_ones(node.operands[1]) => 0,
                (Op::Binary(Mul | FMul), [true, false] | [false, true])
                | (Op::Binary(Shl), [true, false]) => 2,
                (Op::Binary(FDiv), [true, false]) if self.allows(node, Flags::ARCP) => 2,
                (op, [false, false, true]) if is_multiply_add(op) => 0,
                (op, [true, false, _] | [false, true, _]) if is_multiply_add(op) => 2,
                (Op::Select, [false, first, second]) => {
                    linear.resets |= !(*first && *second);
                    1
                }
                _ => return None,
            };
            let varies = |operand: &Operand| !cycle.holds(*operand) && !body.is_invariant(*operand);
            linear.has_invariant_factor &= !node.operands[..factors].iter().any(varies);
            linear.has_invariant_term &= !node.operands.iter().any(varies);
            if ty.is_float() && node.op != Op::Select {
                // The powers of a factor would soon leave the range or the precision of 16 bits.
                if !self.allows(node, Flags::REASSOC | Flags::NSZ) || ty.float_bits() == Some(16) {
                    return None;
                }
                common &= node.flags;
            }
        }
        // Zero times an infinity is not zero.
        let may_reset = ty.is_int() || common.contains(Flags::NNAN | Flags::NINF);
        (!ty.is_ptr() && (may_reset || !linear.resets)).then_some(linear)
    }

    pub(super) fn counter(self, cycle: &Cycle) -> Option<Counter> {
        let body = self.body;
        let phi = Operand::Node(cycle.phi());
        let last = &body[cycle.result];
        match (&last.op, &last.operands[..]) {
            (Op::Select, &[condition, if_true, if_false])
                if cycle.nodes.len() == 3 && !cycle.holds(condition) =>
            {
                let (stepped, when) = match (if_true == phi, if_false == phi) {
                    (false, true) => (if_true, condition),
                    (true, false) => (if_false, self.negation(condition)?),
                    _ => return None,
                };
                let stepped = body.def(stepped).filter(|node| node.operands.first() == Some(&phi))?;
                Some(Counter { when, step: self.constant_step(stepped)?, no_wrap: stepped.flags })
            }
            (Op::Binary(BinaryOp::Add), &[left, right]) if cycle.nodes.len() == 2 => {
                let term = body
                    .def(if left == phi { right } else { left })
                    .filter(|node| node.op == Op::Cast(CastOp::ZExt))?;
                let when = term
                    .operands
                    .first()
                    .copied()
                    .filter(|&when| body.type_of(self.function, when) == Type::I1)?;
                // A counter that is used as data is a plain scan, and faster as one.
                let is_index =
                    |node: NodeId| body.users(node).iter().any(|&user| matches!(body[user].op, Op::Gep(_)));
                let indexes = is_index(cycle.phi())
                    || body
                        .users(cycle.phi())
                        .iter()
                        .any(|&user| !cycle.holds(Operand::Node(user)) && is_index(user));
                indexes.then_some(Counter { when, step: 1, no_wrap: last.flags })
            }
            _ => None,
        }
    }

    fn constant_step(self, node: &BodyNode) -> Option<i128> {
        let &[_, amount] = &node.operands[..] else { return None };
        let amount = i64::try_from(self.body.as_int(self.function, amount)?.signed()).ok()?;
        match &node.op {
            Op::Binary(BinaryOp::Add) if node.ty != Type::I1 => Some(amount.into()),
            Op::Gep(gep) => match gep.steps[..] {
                [GepStep::Scale(bytes)] => i128::from(amount).checked_mul(bytes.into()),
                _ => None,
            },
            _ => None,
        }
    }

    /// A live node that is the opposite of a mask.
    fn negation(self, mask: Operand) -> Option<Operand> {
        self.body
            .users(mask.node()?)
            .iter()
            .map(|&user| Operand::Node(user))
            .find(|&user| self.body.negated(user) == Some(mask))
    }
}
