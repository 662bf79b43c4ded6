//! Folds: cycles in which every node is the phi combined, by one operator, with terms from outside.

use lanefold_ir::{BinaryOp, Constant, Flags, FloatPredicate, Int, IntPredicate, Intrinsic, Op, Type};

use super::{Classifier, Cycle, is_multiply_add};
use crate::{BodyNode, Operand, Permissions};

/// An associative and commutative operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// Wrapping addition, and subtraction of a term.
    Add,
    /// Wrapping multiplication.
    Mul,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Signed minimum.
    SMin,
    /// Signed maximum.
    SMax,
    /// Unsigned minimum.
    UMin,
    /// Unsigned maximum.
    UMax,
    /// Unsigned saturating addition.
    UAddSat,
    /// Float addition that may be reassociated.
    FAdd,
    /// Float multiplication that may be reassociated.
    FMul,
    /// `new < old ? new : old`. It commutes only where there is no NaN and the sign of zero does not matter.
    FMin,
    /// Float maximum, likewise.
    FMax,
    /// `llvm.minnum`.
    MinNum,
    /// `llvm.maxnum`.
    MaxNum,
    /// `llvm.minimum`.
    Minimum,
    /// `llvm.maximum`.
    Maximum,
}

impl Operator {
    /// The value that changes nothing when combined with another.
    pub fn identity(self, ty: Type) -> Constant {
        use Operator::*;
        let bits = ty.int_bits().unwrap_or(1);
        match self {
            Add | Or | Xor | UMax | UAddSat => Constant::number(ty, 0),
            Mul | FMul => Constant::number(ty, 1),
            And | UMin => Constant::number(ty, -1),
            SMin => Constant::number(ty, Int::signed_max(bits).signed()),
            SMax => Constant::number(ty, Int::signed_min(bits).signed()),
            FAdd => Constant::float(ty, -0.0),
            FMin | Minimum => Constant::float(ty, f64::INFINITY),
            FMax | Maximum => Constant::float(ty, f64::NEG_INFINITY),
            MinNum | MaxNum => Constant::float(ty, f64::NAN),
        }
    }

    /// Whether combining a term twice is the same as combining it once.
    pub fn is_idempotent(self) -> bool {
        use Operator::*;
        !matches!(self, Add | Mul | Xor | UAddSat | FAdd | FMul)
    }

    /// Whether the low bits of a result depend only on the low bits of the operands.
    pub(super) fn is_modular(self) -> bool {
        matches!(self, Operator::Add | Operator::Mul | Operator::And | Operator::Or | Operator::Xor)
    }

    pub(super) fn of_intrinsic(intrinsic: Intrinsic, flags: Flags) -> Option<Operator> {
        // A comparison can tell neither a NaN nor the two zeros apart.
        let is_a_comparison = flags.contains(Flags::NNAN | Flags::NSZ);
        Some(match intrinsic {
            Intrinsic::SMin => Operator::SMin,
            Intrinsic::SMax => Operator::SMax,
            Intrinsic::UMin => Operator::UMin,
            Intrinsic::UMax => Operator::UMax,
            Intrinsic::UAddSat => Operator::UAddSat,
            Intrinsic::MinNum if is_a_comparison => Operator::FMin,
            Intrinsic::MaxNum if is_a_comparison => Operator::FMax,
            Intrinsic::MinNum => Operator::MinNum,
            Intrinsic::MaxNum => Operator::MaxNum,
            Intrinsic::Minimum => Operator::Minimum,
            Intrinsic::Maximum => Operator::Maximum,
            _ => return None,
        })
    }

    /// The operator that `compare(new, old) ? new : old` is, NaN and ties aside.
    pub(super) fn of_comparison(compare: &Op) -> Option<Operator> {
        use {FloatPredicate as F, IntPredicate as I};
        Some(match compare {
            Op::ICmp(I::Slt | I::Sle) => Operator::SMin,
            Op::ICmp(I::Sgt | I::Sge) => Operator::SMax,
            Op::ICmp(I::Ult | I::Ule) => Operator::UMin,
            Op::ICmp(I::Ugt | I::Uge) => Operator::UMax,
            Op::FCmp(F::Olt | F::Ole | F::Ult | F::Ule) => Operator::FMin,
            Op::FCmp(F::Ogt | F::Oge | F::Ugt | F::Uge) => Operator::FMax,
            _ => return None,
        })
    }
}

/// `node` as a comparison of `new` with `old`, in that order, that holds when the node's value is `sense`.
pub(super) fn comparison(node: &BodyNode, sense: bool, new: Operand, old: Operand) -> Option<Op> {
    let is_swapped = [false, true]
        .into_iter()
        .find(|&swapped| node.operands[..] == if swapped { [old, new] } else { [new, old] })?;
    Some(match node.op {
        Op::ICmp(predicate) => {
            let predicate = if sense { predicate } else { predicate.inverse() };
            Op::ICmp(if is_swapped { predicate.swapped() } else { predicate })
        }
        Op::FCmp(predicate) => {
            let predicate = if sense { predicate } else { predicate.inverse() };
            Op::FCmp(if is_swapped { predicate.swapped() } else { predicate })
        }
        _ => return None,
    })
}

impl Classifier<'_> {
    pub(super) fn fold(self, cycle: &Cycle) -> Option<Operator> {
        let mut found = None;
        for id in cycle.links() {
            let node = &self.body[id];
            let inside: smallvec::SmallVec<[bool; 3]> =
                node.operands.iter().map(|&operand| cycle.holds(operand)).collect();
            let operator = match (&node.op, &inside[..]) {
                (Op::Select, [false, true, true])
                    if !node.operands[1..].iter().any(|&arm| self.is_comparison(arm)) =>
                {
                    continue;
                }
                // It is judged with the select that it steers, and nothing else in the cycle may read it.
                (Op::ICmp(_) | Op::FCmp(_), [true, false] | [false, true]) => {
                    let users = self.body.users(id).iter().filter(|&&user| cycle.holds(Operand::Node(user)));
                    if !users
                        .clone()
                        .all(|&user| self.body[user].op == Op::Select && self.body[user].ty != Type::I1)
                    {
                        return None;
                    }
                    continue;
                }
                (Op::Select, [true, first, second]) if first != second => {
                    self.select_extremum(node, *second, cycle.is_observed)?
                }
                (Op::Binary(BinaryOp::Sub), [true, false]) => Operator::Add,
                (Op::Binary(BinaryOp::FSub), [true, false]) => Operator::FAdd,
                (op, [false, false, true]) if is_multiply_add(op) => Operator::FAdd,
                (Op::Binary(op), [true, false] | [false, true]) => match op {
                    BinaryOp::Add => Operator::Add,
                    BinaryOp::Mul => Operator::Mul,
                    BinaryOp::And => Operator::And,
                    BinaryOp::Or => Operator::Or,
                    BinaryOp::Xor => Operator::Xor,
                    BinaryOp::FAdd => Operator::FAdd,
                    BinaryOp::FMul => Operator::FMul,
                    _ => return None,
                },
                (Op::Intrinsic(intrinsic), [true, false] | [false, true]) => {
                    Operator::of_intrinsic(*intrinsic, node.flags)?
                }
                _ => return None,
            };
            let rounds = matches!(operator, Operator::FAdd | Operator::FMul);
            let may_reorder = self.allows(node, Flags::REASSOC)
                || !cycle.is_observed && self.permissions.contains(Permissions::REORDER_REDUCTIONS);
            if rounds && !may_reorder || *found.get_or_insert(operator) != operator {
                return None;
            }
        }
        found
    }

    fn is_comparison(self, operand: Operand) -> bool {
        self.body.def(operand).is_some_and(|node| matches!(node.op, Op::ICmp(_) | Op::FCmp(_)))
    }

    /// The operator of `select (compare new, old), new, old`, in any of its spellings.
    fn select_extremum(self, select: &BodyNode, new_if_true: bool, keeps_order: bool) -> Option<Operator> {
        let &[condition, if_true, if_false] = &select.operands[..] else { return None };
        let (new, old) = if new_if_true { (if_true, if_false) } else { (if_false, if_true) };
        let compare = self.body.def(condition)?;
        let is_tame = select.ty.is_int()
            || (compare.flags | select.flags | self.function.attributes().float_flags)
                .contains(Flags::NNAN | Flags::NSZ);
        let wins = comparison(compare, new_if_true, new, old)?;
        // "The first of the greatest, NaN aside" is associative, though it does not commute. A scan keeps the order.
        let is_exact = keeps_order && matches!(wins, Op::FCmp(FloatPredicate::Olt | FloatPredicate::Ogt));
        Operator::of_comparison(&wins).filter(|_| is_tame || is_exact)
    }
}
