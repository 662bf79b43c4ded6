//! Reads an expression about an inner loop as a formula in the loop around it.

use lanefold_ir::{BinaryOp, CastOp, Op};

use super::{Affine, Evolution, View};
use crate::{Expr, Exprs, Node};

impl Evolution<'_> {
    /// How `e`, which belongs to the arena `inner`, changes from one iteration of this loop to the next.
    pub(crate) fn lift(&mut self, inner: &mut Exprs, e: Expr) -> Option<Affine> {
        if inner.is_large(e) {
            return None;
        }
        let (op, ty, operands) = match inner.node(e) {
            Node::Int(int) => {
                let start = self.exprs.int(int);
                return Some(self.fixed(None, start));
            }
            Node::Value(value) => return self.affine(value).map(|line| self.numeric(&line)),
            Node::Op(op, ty, operands) => (op, ty, operands),
        };
        if let Op::Cast(cast) = op {
            let form = match inner.as_leaf(operands[0]).filter(|&leaf| self.function.type_of(leaf).is_int()) {
                Some(leaf) => self.form(leaf, View::Plain)?,
                None => self.lift(inner, operands[0])?.into(),
            };
            return self.cast(&form, ty.int_bits()?, &[cast == CastOp::SExt]);
        }
        let lines: Vec<_> =
            operands.iter().map(|&operand| self.lift(inner, operand)).collect::<Option<_>>()?;
        match (&op, &lines[..]) {
            (&Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)), [a, b]) => {
                self.apply(op, a, b)
            }
            _ => {
                let fixed: Vec<_> = lines.iter().map(|line| self.as_fixed(line)).collect::<Option<_>>()?;
                let value = match (&op, &fixed[..]) {
                    (Op::Freeze, &[a]) => self.exprs.freeze(a),
                    (Op::Binary(BinaryOp::LShr), &[a, amount]) => {
                        let divisor = self.exprs.power_of_two(amount);
                        self.exprs.udiv(a, divisor)
                    }
                    _ => self.nonlinear(&op, &fixed)?,
                };
                Some(self.fixed(None, value))
            }
        }
    }

    /// The same expression in this arena, if it does not change in this loop either.
    pub(crate) fn lift_fixed(&mut self, inner: &mut Exprs, e: Expr) -> Option<Expr> {
        self.lift(inner, e).and_then(|line| self.as_fixed(&line))
    }
}
