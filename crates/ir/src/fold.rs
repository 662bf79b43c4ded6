//! The constant folder: the meaning of one scalar operation on constants.

use crate::short_float::{BFLOAT, HALF};
use crate::{BinaryOp, CastOp, Constant, Flags, Int, IntPredicate, Intrinsic, Op, Type};

impl Op {
    /// The result, of the scalar type `ty`, given those of the operands that are constants.
    ///
    /// A broken promise of `flags`, such as `nsw`, gives poison. What would trap does not fold, and nor does a float
    /// whose value the processor may decide. Any other operation may fold in a later version.
    pub fn fold(&self, ty: Type, flags: Flags, operands: &[Option<&Constant>]) -> Option<Constant> {
        use Constant::Int as I;
        let or_poison = |result: Option<Int>| Some(result.map_or(Constant::Poison(ty), I));
        match (self, operands) {
            (&Op::Binary(op), &[Some(&I(a)), Some(&I(b))]) if !traps(op, a, b) => {
                or_poison(binary(op, flags, a, b))
            }
            (&Op::Binary(op), &[Some(&I(a)), None] | &[None, Some(&I(a))]) => absorbs(op, a).then_some(I(a)),
            (&Op::Binary(op), &[Some(a), Some(b)]) => {
                float(ty, float_binary(op, ordinary(a)?, ordinary(b)?)?)
            }
            (Op::FNeg, &[Some(a)]) => float(ty, -ordinary(a)?),
            (&Op::ICmp(predicate), &[Some(&I(a)), Some(&I(b))]) => {
                let is_broken = flags.contains(Flags::SAMESIGN) && (a.signed() < 0) != (b.signed() < 0);
                or_poison((!is_broken).then(|| Int::new(1, compare(predicate, a, b).into())))
            }
            (Op::Select, &[Some(I(condition)), if_true, if_false]) => {
                if condition.is_zero() { if_false } else { if_true }.cloned()
            }
            (Op::Freeze, &[Some(&I(a))]) => Some(I(a)),
            (&Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)), &[Some(&I(a))]) => {
                or_poison(resize(op, flags, a, ty.int_bits()?))
            }
            // Every `i32` is exact in a `double`, so nothing is rounded twice.
            (&Op::Cast(op @ (CastOp::SiToFp | CastOp::UiToFp)), &[Some(I(a))]) => {
                let small =
                    i32::try_from(a.signed()).ok().filter(|&small| op == CastOp::SiToFp || small >= 0)?;
                float(ty, small.into())
            }
            (Op::Cast(CastOp::FpExt | CastOp::FpTrunc), &[Some(a)]) => float(ty, ordinary(a)?),
            (&Op::Intrinsic(intrinsic), &[Some(&I(a)), Some(&I(b))]) => {
                let pick = |predicate| Some(I(if compare(predicate, a, b) { a } else { b }));
                match intrinsic {
                    Intrinsic::SMin => pick(IntPredicate::Slt),
                    Intrinsic::SMax => pick(IntPredicate::Sgt),
                    Intrinsic::UMin => pick(IntPredicate::Ult),
                    Intrinsic::UMax => pick(IntPredicate::Ugt),
                    Intrinsic::Abs if a == Int::signed_min(a.bits()) => or_poison(b.is_zero().then_some(a)),
                    Intrinsic::Abs => Some(I(Int::new(a.bits(), a.signed().abs()))),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

fn traps(op: BinaryOp, a: Int, b: Int) -> bool {
    let overflows = a == Int::signed_min(a.bits()) && b.signed() == -1;
    op.is_division() && (b.is_zero() || overflows && matches!(op, BinaryOp::SDiv | BinaryOp::SRem))
}

/// Whether `a` is the result whatever the other operand is. If that is poison, any result is right.
fn absorbs(op: BinaryOp, a: Int) -> bool {
    matches!((op, a.signed()), (BinaryOp::Mul | BinaryOp::And, 0) | (BinaryOp::Or, -1))
}

/// An integer operation that does not trap. `None` is poison.
fn binary(op: BinaryOp, flags: Flags, a: Int, b: Int) -> Option<Int> {
    let int = |value: i128| Int::new(a.bits(), value);
    let [sa, sb] = [a, b].map(Int::signed);
    let [ua, ub] = [a, b].map(Int::unsigned);
    let unless =
        |flag, is_broken: bool, result: Int| (!(is_broken && flags.contains(flag))).then_some(result);
    let wrapping = |result: Int, signed: Option<i128>, unsigned: Option<u128>| {
        unless(Flags::NSW, signed != Some(result.signed()), result)?;
        unless(Flags::NUW, unsigned != Some(result.unsigned()), result)
    };
    match op {
        BinaryOp::Add => wrapping(int(sa.wrapping_add(sb)), sa.checked_add(sb), ua.checked_add(ub)),
        BinaryOp::Sub => wrapping(int(sa.wrapping_sub(sb)), sa.checked_sub(sb), ua.checked_sub(ub)),
        BinaryOp::Mul => wrapping(int(sa.wrapping_mul(sb)), sa.checked_mul(sb), ua.checked_mul(ub)),
        BinaryOp::UDiv => unless(Flags::EXACT, ua % ub != 0, int((ua / ub) as i128)),
        BinaryOp::SDiv => unless(Flags::EXACT, sa % sb != 0, int(sa / sb)),
        BinaryOp::URem => Some(int((ua % ub) as i128)),
        BinaryOp::SRem => Some(int(sa % sb)),
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr if ub >= a.bits().into() => None,
        BinaryOp::Shl => {
            let result = int(sa << ub);
            unless(Flags::NSW, result.signed() >> ub != sa, result)?;
            unless(Flags::NUW, result.unsigned() >> ub != ua, result)
        }
        BinaryOp::LShr => unless(Flags::EXACT, ua >> ub << ub != ua, int((ua >> ub) as i128)),
        BinaryOp::AShr => unless(Flags::EXACT, ua >> ub << ub != ua, int(sa >> ub)),
        BinaryOp::And => Some(int(sa & sb)),
        BinaryOp::Or => unless(Flags::DISJOINT, ua & ub != 0, int(sa | sb)),
        BinaryOp::Xor => Some(int(sa ^ sb)),
        _ => None,
    }
}

fn compare(predicate: IntPredicate, a: Int, b: Int) -> bool {
    use IntPredicate::*;
    match if predicate.is_signed() { a.signed().cmp(&b.signed()) } else { a.unsigned().cmp(&b.unsigned()) } {
        std::cmp::Ordering::Less => matches!(predicate, Ne | Ult | Ule | Slt | Sle),
        std::cmp::Ordering::Equal => matches!(predicate, Eq | Ule | Uge | Sle | Sge),
        std::cmp::Ordering::Greater => matches!(predicate, Ne | Ugt | Uge | Sgt | Sge),
    }
}

/// A `trunc`, `zext` or `sext`. `None` is poison.
fn resize(op: CastOp, flags: Flags, a: Int, bits: u32) -> Option<Int> {
    let result = Int::new(bits, if op == CastOp::ZExt { a.unsigned() as i128 } else { a.signed() });
    let is_broken = flags.intersects(Flags::NSW | Flags::NNEG) && result.signed() != a.signed()
        || flags.contains(Flags::NUW) && result.unsigned() != a.unsigned();
    (!is_broken).then_some(result)
}

/// A `double` has enough bits that rounding these results again to a `float` is exact.
fn float_binary(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    match op {
        BinaryOp::FAdd => Some(a + b),
        BinaryOp::FSub => Some(a - b),
        BinaryOp::FMul => Some(a * b),
        BinaryOp::FDiv => Some(a / b),
        _ => None,
    }
}

/// A float that is zero or normal. No flag turns those into poison, and no denormal mode flushes them.
fn ordinary(constant: &Constant) -> Option<f64> {
    let least = match constant.ty() {
        Type::F16 => HALF.least_normal(),
        Type::BF16 => BFLOAT.least_normal(),
        Type::F32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    constant.as_float().filter(|&value| value == 0.0 || value.is_finite() && value.abs() >= least)
}

fn float(ty: Type, value: f64) -> Option<Constant> {
    Some(Constant::float(ty, value)).filter(|result| result.ty() == ty && ordinary(result).is_some())
}
