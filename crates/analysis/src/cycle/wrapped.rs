//! Classifies cycles whose last step can be taken off the cycle and applied to its results instead.
//!
//! That step is a narrowing after modular arithmetic, as in `x = (x + t) & 255`, or a cap after a sum that does not wrap,
//! as in `x = min(x + t, cap)`.

use lanefold_ir::{BinaryOp, CastOp, Flags, Intrinsic, Op};

use super::{Classifier, Cycle, CycleKind, Operator, Wrap};
use crate::{BodyNode, Operand};

impl Classifier<'_> {
    /// The cycle as integer arithmetic followed by a narrowing, which commutes with it.
    pub(super) fn wrapped(self, cycle: &Cycle) -> Option<Cycle> {
        let last = &self.body[cycle.result];
        let inner = self.body.def(*last.operands.first()?)?;
        let constant = |node: &BodyNode| {
            self.body.as_int(self.function, *node.operands.get(1)?).map(|int| int.unsigned())
        };
        let (result, bits, is_signed) = match (&last.op, &inner.op) {
            (Op::Binary(BinaryOp::And), _) => {
                let mask = constant(last).filter(|mask| *mask != 0 && mask & mask.wrapping_add(1) == 0)?;
                (last.operands[0], mask.count_ones(), false)
            }
            (Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt)), Op::Cast(CastOp::Trunc)) => {
                (*inner.operands.first()?, inner.ty.int_bits()?, *cast == CastOp::SExt)
            }
            (Op::Binary(BinaryOp::AShr), Op::Binary(BinaryOp::Shl)) if constant(last) == constant(inner) => {
                let bits = last
                    .ty
                    .int_bits()?
                    .checked_sub(constant(last)?.try_into().ok()?)
                    .filter(|&bits| bits > 0)?;
                (*inner.operands.first()?, bits, true)
            }
            _ => return None,
        };
        let result =
            result.node().filter(|&result| result != cycle.phi() && self.body[result].ty == last.ty)?;
        let narrowed = Cycle { result, wrap: Some(Wrap::Narrow { bits, is_signed }), ..cycle.clone() };
        let fold = self.fold(&narrowed).filter(|operator| operator.is_modular()).map(CycleKind::Fold);
        let kind = fold.or_else(|| self.linear(&narrowed).map(CycleKind::Linear))?;
        Some(Cycle { kind, ..narrowed })
    }

    /// `min(x + t, cap)`, where the sum does not wrap: a saturating sum, capped at the end.
    pub(super) fn capped(self, cycle: &Cycle) -> Option<Cycle> {
        let body = self.body;
        let last = &self.body[cycle.result];
        let (Op::Intrinsic(least), &[Operand::Node(result), cap]) = (&last.op, &last.operands[..]) else {
            return None;
        };
        let sum = Cycle { result, wrap: Some(Wrap::Cap(cap)), ..cycle.clone() };
        let only_adds = sum.links().all(|link| body[link].op == Op::Binary(BinaryOp::Add));
        if !(only_adds && body.is_invariant(cap) && self.fold(&sum) == Some(Operator::Add)) {
            return None;
        }
        // The phi is its start or at most the cap, so if those and the terms are small, every sum is.
        let bounds = cycle
            .inputs(body)
            .chain([body[cycle.phi()].operands[0]])
            .map(|operand| body.interval(self.function, operand));
        let most = bounds
            .map(|bounds| (bounds.low >= 0).then_some(bounds.high))
            .try_fold(0i128, |most, high| most.checked_add(high?));
        let is_small = most.is_some_and(|most| most <= crate::Interval::full(last.ty).high);
        let never_wraps = is_small || sum.links().all(|link| body[link].flags.contains(Flags::NUW));
        let is_capped = *least == Intrinsic::UMin && never_wraps || *least == Intrinsic::SMin && is_small;
        is_capped.then_some(Cycle { kind: CycleKind::Fold(Operator::UAddSat), ..sum })
    }
}
