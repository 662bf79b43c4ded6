//! Signed intervals of integer values. They ignore poison flags, so they hold in lanes that were never meant to run.

use lanefold_ir::{BinaryOp, CastOp, Int, Intrinsic, Op, Type};

/// The least and greatest value of an integer, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interval {
    /// The least value.
    pub low: i128,
    /// The greatest value.
    pub high: i128,
}

impl Interval {
    /// Every value of a type.
    pub fn full(ty: Type) -> Interval {
        let bits = ty.int_bits().unwrap_or(128);
        Interval { low: Int::signed_min(bits).signed(), high: Int::signed_max(bits).signed() }
    }

    /// One value.
    pub fn exactly(int: Int) -> Interval {
        Interval { low: int.signed(), high: int.signed() }
    }

    /// The smallest interval that holds both.
    pub fn union(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The bits that hold every value as an unsigned number, if none is negative.
    pub fn unsigned_bits(self) -> Option<u32> {
        (self.low >= 0).then(|| 128 - self.high.leading_zeros())
    }

    /// The bits that hold every value as a signed number.
    pub fn signed_bits(self) -> u32 {
        129 - (!self.low).max(self.high).max(0).leading_zeros()
    }

    /// The interval of `op`'s result, of type `ty`, given its first operand's type and its operands' intervals.
    pub fn of(op: &Op, ty: Type, operand: Type, operands: &[Interval]) -> Interval {
        let full = Interval::full(ty);
        // Up to 64 bits, no product of two bounds overflows.
        let is_small = |ty: Type| ty.int_bits().is_some_and(|bits| bits <= 64);
        let exact = if is_small(ty) && is_small(operand) { unwrapped(op, operand, operands) } else { None };
        exact
            .map(|(low, high)| Interval { low, high })
            .filter(|exact| exact.union(full) == full)
            .unwrap_or(full)
    }
}

fn unwrapped(op: &Op, operand: Type, operands: &[Interval]) -> Option<(i128, i128)> {
    use {BinaryOp::*, Intrinsic::*};
    let ones = |bits: u32| (1i128 << bits) - 1;
    let width = operand.int_bits()?;
    let unsigned = |a: Interval| if a.low >= 0 { (a.low, a.high) } else { (0, ones(width)) };
    let amount =
        |b: Interval| (b.low == b.high && (0..width.into()).contains(&b.low)).then_some(b.low as u32);
    Some(match (op, operands) {
        (Op::Cast(CastOp::ZExt), &[a]) => unsigned(a),
        (Op::Cast(CastOp::SExt | CastOp::Trunc), &[a]) => (a.low, a.high),
        (Op::Select, &[_, a, b]) => (a.union(b).low, a.union(b).high),
        (Op::Binary(Add), &[a, b]) => (a.low + b.low, a.high + b.high),
        (Op::Binary(Sub), &[a, b]) => (a.low - b.high, a.high - b.low),
        (Op::Binary(Mul), &[a, b]) => {
            let corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high];
            (corners.into_iter().min()?, corners.into_iter().max()?)
        }
        (Op::Binary(Shl), &[a, b]) => (a.low << amount(b)?, a.high << amount(b)?),
        (Op::Binary(AShr), &[a, b]) => (a.low >> amount(b)?, a.high >> amount(b)?),
        (Op::Binary(LShr), &[a, b]) => (0, unsigned(a).1 >> amount(b).unwrap_or(0)),
        (Op::Binary(UDiv), &[a, b]) => (0, unsigned(a).1 / b.low.max(1)),
        (Op::Binary(URem), &[a, b]) => (0, unsigned(a).1.min(unsigned(b).1)),
        (Op::Binary(And) | Op::Intrinsic(UMin), &[a, b]) => (0, unsigned(a).1.min(unsigned(b).1)),
        (Op::Binary(Or | Xor) | Op::Intrinsic(UMax), &[a, b]) => {
            (0, ones(a.union(b).unsigned_bits()?).min(a.high + b.high))
        }
        (Op::Intrinsic(SMin), &[a, b]) => (a.low.min(b.low), a.high.min(b.high)),
        (Op::Intrinsic(SMax), &[a, b]) => (a.low.max(b.low), a.high.max(b.high)),
        (Op::Intrinsic(Abs), &[a, _]) => (0, a.high.max(-a.low)),
        (Op::Intrinsic(CtPop | Ctlz | Cttz), _) => (0, width.into()),
        _ => return None,
    })
}
