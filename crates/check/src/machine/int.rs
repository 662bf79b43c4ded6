//! Integer arithmetic on one lane, with the poison that each flag adds.

use lanefold_ir::{BinaryOp, Flags, IntPredicate, Intrinsic};

use crate::error::{Stop, Undefined};
use crate::lane::{Lane, mask, signed};

fn fits_signed(value: Option<i128>, width: u32) -> bool {
    value.is_some_and(|value| signed(value as u128, width) == value)
}

#[inline]
pub(super) fn binary(op: BinaryOp, width: u32, flags: Flags, left: Lane, right: Lane) -> Result<Lane, Stop> {
    use BinaryOp::*;
    let (a, b, all) = (left.bits, right.bits, mask(width));
    let (sa, sb) = (|| signed(a, width), || signed(b, width));
    let has = |flag| flags.contains(flag);
    macro_rules! wrapping {
        ($wrapping:ident, $checked:ident) => {{
            let wraps = has(Flags::NUW) && a.$checked(b).is_none_or(|exact| exact > all)
                || has(Flags::NSW) && !fits_signed(sa().$checked(sb()), width);
            (a.$wrapping(b), wraps)
        }};
    }
    let (bits, is_poison) = match op {
        Add => wrapping!(wrapping_add, checked_add),
        Sub => wrapping!(wrapping_sub, checked_sub),
        Mul => wrapping!(wrapping_mul, checked_mul),
        UDiv | URem | SDiv | SRem if b == 0 || right.is_poison() => {
            return Err(Undefined::DivisionByZero.into());
        }
        SDiv | SRem if b == all && (a == 1 << (width - 1) || left.is_poison()) => {
            return Err(Undefined::DivisionOverflow.into());
        }
        UDiv => (a / b, has(Flags::EXACT) && a % b != 0),
        SDiv => ((sa() / sb()) as u128, has(Flags::EXACT) && sa() % sb() != 0),
        URem => (a % b, false),
        SRem => ((sa() % sb()) as u128, false),
        Shl | LShr | AShr if b >= width.into() => (0, true),
        Shl => {
            let bits = a << b & all;
            (bits, has(Flags::NUW) && bits >> b != a || has(Flags::NSW) && signed(bits, width) >> b != sa())
        }
        LShr => (a >> b, has(Flags::EXACT) && a >> b << b != a),
        AShr => ((sa() >> b) as u128, has(Flags::EXACT) && a >> b << b != a),
        And => (a & b, false),
        Or => (a | b, has(Flags::DISJOINT) && a & b != 0),
        Xor => (a ^ b, false),
        _ => return Err(Stop::Unsupported),
    };
    Ok(Lane::new(bits & all).marked(left.marks | right.marks).poison_if(is_poison))
}

#[inline]
pub(super) fn compare(predicate: IntPredicate, width: u32, flags: Flags, left: Lane, right: Lane) -> Lane {
    use IntPredicate::*;
    let sign = 1 << (width - 1);
    let bias = if predicate.is_signed() { sign } else { 0 };
    let order = (left.bits ^ bias).cmp(&(right.bits ^ bias));
    let holds = match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        _ => order.is_le(),
    };
    let signs_differ = flags.contains(Flags::SAMESIGN) && (left.bits ^ right.bits) & sign != 0;
    Lane::new(holds.into()).poison_if(left.is_poison() || right.is_poison() || signs_differ)
}

/// `value` cut or zero-extended from `from` bits to `to`.
pub(super) fn resize(from: u32, to: u32, flags: Flags, value: Lane) -> Lane {
    let bits = value.bits & mask(to);
    let is_poison = flags.contains(Flags::NUW) && bits != value.bits
        || flags.contains(Flags::NSW) && signed(bits, to) != signed(value.bits, from)
        || flags.contains(Flags::NNEG) && signed(value.bits, from) < 0;
    Lane::new(bits).marked(value.marks).poison_if(is_poison)
}

/// An intrinsic on operands of `width` bits, giving `to` bits. Operands that it lacks are zero.
pub(super) fn intrinsic(op: Intrinsic, width: u32, to: u32, [x, y, z]: [Lane; 3]) -> Result<Lane, Stop> {
    use Intrinsic::*;
    let (a, b, all) = (x.bits, y.bits, mask(width));
    let (sa, sb) = (signed(a, width), signed(b, width));
    let greatest = (all >> 1) as i128;
    let shift = || (z.bits % u128::from(width)) as u32;
    let bits = match op {
        Abs => sa.unsigned_abs(),
        SMin => sa.min(sb) as u128,
        SMax => sa.max(sb) as u128,
        UMin => a.min(b),
        UMax => a.max(b),
        SAddSat => sa.saturating_add(sb).clamp(!greatest, greatest) as u128,
        SSubSat => sa.saturating_sub(sb).clamp(!greatest, greatest) as u128,
        UAddSat => a.saturating_add(b).min(all),
        USubSat => a.saturating_sub(b),
        FShl => a << shift() | b.unbounded_shr(width - shift()),
        FShr => a.unbounded_shl(width - shift()) | b >> shift(),
        BSwap => a.swap_bytes() >> (128 - width),
        BitReverse => a.reverse_bits() >> (128 - width),
        CtPop => a.count_ones().into(),
        Ctlz => (a.leading_zeros() - (128 - width)).into(),
        Cttz => a.trailing_zeros().min(width).into(),
        SCmp => sa.cmp(&sb) as i128 as u128,
        UCmp => a.cmp(&b) as i128 as u128,
        _ => return Err(Stop::Unsupported),
    };
    let is_poison = b != 0 && (op == Abs && sa == !greatest || matches!(op, Ctlz | Cttz) && a == 0);
    Ok(Lane::new(bits & mask(to)).marked(x.marks | y.marks | z.marks).poison_if(is_poison))
}
