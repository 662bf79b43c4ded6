//! Replaces some instructions, as the body is flattened, with equivalent ones that make better vector code.
//!
//! ```text
//! select (ugt a, b), (sub A, B), (sub B, A)    =>    abs (sub A, B)        A and B extend a and b
//! sitofp i64 %i                                =>    sitofp (trunc %i to i32), if a check finds that it fits
//! ```

use lanefold_ir::{BinaryOp, CastOp, Flags, Inst, Int, IntPredicate, Intrinsic, Op, Type};

use super::flatten::Flattener;
use super::{BodyNode, Operand, Origin};
use crate::Claim;
use crate::iterations::is_false;

impl Flattener<'_, '_> {
    /// `node`, or a better spelling of it.
    pub(super) fn respelled(&mut self, node: BodyNode) -> BodyNode {
        let better = match (&node.op, &node.operands[..]) {
            (Op::Select, &[condition, first, second]) => self
                .absolute_difference(condition, first, second)
                .map(|difference| (Op::Intrinsic(Intrinsic::Abs), vec![difference, Operand::Bool(false)])),
            (Op::Cast(CastOp::SiToFp | CastOp::UiToFp), &[counter]) => {
                self.short_counter(node.inst, counter).map(|short| (Op::Cast(CastOp::SiToFp), vec![short]))
            }
            _ => None,
        };
        match better {
            Some((op, operands)) => BodyNode { op, operands: operands.into(), flags: Flags::empty(), ..node },
            None => node,
        }
    }

    /// The difference whose absolute value a select gives.
    fn absolute_difference(&self, condition: Operand, first: Operand, second: Operand) -> Option<Operand> {
        let body = &self.body;
        let difference = |operand| {
            let node = body.def(operand).filter(|node| node.op == Op::Binary(BinaryOp::Sub))?;
            // The arm that is not taken may be poison under `nuw`. `nsw` always holds for extended operands.
            <[Operand; 2]>::try_from(&node.operands[..]).ok().filter(|_| !node.flags.contains(Flags::NUW))
        };
        let [a, b] = difference(first)?;
        let compare = body.def(condition)?;
        let Op::ICmp(predicate) = compare.op else { return None };
        let extension = Op::Cast(if predicate.is_signed() { CastOp::SExt } else { CastOp::ZExt });
        let source = |wide| body.def(wide).filter(|node| node.op == extension)?.operands.first().copied();
        let narrow = [source(a)?, source(b)?];
        let is_compared = |[left, right]: [Operand; 2]| {
            use IntPredicate::*;
            let says_greater = |predicate| matches!(predicate, Ugt | Uge | Sgt | Sge);
            says_greater(predicate) && compare.operands[..] == [left, right]
                || says_greater(predicate.swapped()) && compare.operands[..] == [right, left]
        };
        (difference(second)? == [b, a] && (is_compared(narrow) || is_compared([a, b]))).then_some(first)
    }

    /// A 64-bit counter as an `i32`, which unlike an `i64` every target converts to floats a vector at a time.
    fn short_counter(&mut self, inst: Inst, counter: Operand) -> Option<Operand> {
        let node =
            self.body.def(counter).filter(|node| node.ty == Type::I64 && self.iterations.is_bounded)?;
        let line = node.formula.as_deref()?.clone();
        let exprs = &mut self.evolution.exprs;
        let fits = exprs.stays_within(&line, self.iterations.backedges, Int::signed_max(32).unsigned())?;
        // A start that is not known may well be negative, and a check that fails costs the whole loop.
        if exprs.signed_range(line.start).0 < 0 || is_false(exprs, fits) {
            return None;
        }
        self.iterations.assume(exprs, Claim::NoWrap, fits);
        let formula = Some(Box::new(self.evolution.truncated(&line, 32)));
        let op = Op::Cast(CastOp::Trunc);
        let flags = Flags::empty();
        let short = BodyNode {
            op,
            ty: Type::I32,
            flags,
            formula,
            origin: Origin::Operand,
            ..self.node(inst, &[], Operand::Bool(true))
        };
        Some(self.push(short))
    }
}
