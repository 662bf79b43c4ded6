//! Turns expressions back into instructions, one step at a time.
//!
//! `4*a - 4*b + 8` becomes `add (shl (sub a, b), 2), 8`. The code needs no flags and never traps.

use lanefold_ir::{BinaryOp, Int, Op, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Expr, Exprs, Kind, Operands, Sum};

/// The last step in computing an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    /// A constant.
    Int(Int),
    /// A value of the function, or its `ptrtoint` if it is a pointer.
    Value(Value),
    /// An operation, its type and its operands.
    Op(Op, Type, SmallVec<[Expr; 3]>),
}

impl Exprs {
    /// The steps that compute `root`, each once and after its operands, less the expressions that the caller has.
    pub fn steps(&mut self, root: Expr, is_known: impl Fn(Expr) -> bool) -> Vec<(Expr, Node)> {
        let mut steps = Vec::new();
        let mut seen = FxHashSet::default();
        // An expression waits here with its last step, once that is known, until its operands are listed.
        let mut pending = vec![(root, None)];
        while let Some((e, node)) = pending.pop() {
            if let Some(node) = node {
                steps.push((e, node));
            } else if !is_known(e) && seen.insert(e) {
                let node = self.node(e);
                pending.push((e, Some(node.clone())));
                if let Node::Op(_, _, operands) = node {
                    pending.extend(operands.into_iter().rev().map(|operand| (operand, None)));
                }
            }
        }
        steps
    }

    /// How to compute `e` from simpler expressions. Compute each only once: two copies of a `freeze` may differ.
    pub fn node(&mut self, e: Expr) -> Node {
        let bits = self.bits(e);
        let (op, operands) = match self.data[e].kind.clone() {
            Kind::Int(int) => return Node::Int(int),
            Kind::Value(value) => return Node::Value(value),
            Kind::Sum(sum) => {
                let (op, left, right) = self.split_sum(sum);
                (Op::Binary(op), smallvec![left, right])
            }
            Kind::Product(factors) => {
                let rest = match factors[1..] {
                    [last] => last,
                    _ => self.intern(Kind::Product(factors[1..].into()), bits),
                };
                (Op::Binary(BinaryOp::Mul), smallvec![factors[0], rest])
            }
            Kind::Op(op, operands) => self.reduce_strength(op, operands),
        };
        Node::Op(op, Type::int(bits), operands)
    }

    fn reduce_strength(&mut self, op: Op, operands: Operands) -> (Op, Operands) {
        if let (Op::Binary(BinaryOp::UDiv), &[dividend, divisor]) = (&op, &operands[..])
            && let Some(shift) = self.as_int(divisor).and_then(|divisor| self.logarithm(divisor))
        {
            return (Op::Binary(BinaryOp::LShr), smallvec![dividend, shift]);
        }
        (op, operands)
    }

    fn split_sum(&mut self, Sum { mut terms, constant }: Sum) -> (BinaryOp, Expr, Expr) {
        let bits = constant.bits();
        // The least number is its own negation, so it counts as positive.
        let is_negative = |c: i128| c < 0 && c != Int::signed_min(bits).signed();
        terms.sort_by_key(|&(_, c)| is_negative(c));
        let first = terms[0].1;
        let (last, coefficient) = terms[terms.len() - 1];
        if !constant.is_zero() {
            let constant = self.int(constant);
            return if is_negative(first) {
                (BinaryOp::Sub, constant, self.sum(bits, terms.iter().map(|&(term, c)| (term, -c)), 0))
            } else {
                (BinaryOp::Add, self.sum(bits, terms, 0), constant)
            };
        }
        let is_common = terms.iter().all(|&(_, c)| c.unsigned_abs() == first.unsigned_abs());
        if is_common && first.unsigned_abs() != 1 {
            let rest = self.sum(bits, terms.iter().map(|&(term, c)| (term, c / first)), 0);
            return match self.logarithm(Int::new(bits, first)) {
                Some(shift) => (BinaryOp::Shl, rest, shift),
                None => (BinaryOp::Mul, rest, self.number(bits, first)),
            };
        }
        terms.pop();
        let rest = self.sum(bits, terms, 0);
        if is_negative(coefficient) {
            (BinaryOp::Sub, rest, self.sum(bits, [(last, -coefficient)], 0))
        } else {
            (BinaryOp::Add, rest, self.sum(bits, [(last, coefficient)], 0))
        }
    }

    fn logarithm(&mut self, int: Int) -> Option<Expr> {
        int.unsigned().is_power_of_two().then(|| self.number(int.bits(), int.unsigned().ilog2().into()))
    }
}
