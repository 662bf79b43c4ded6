//! A clamp that is written with one test of the range, as scalar code likes it, becomes a minimum and a maximum. Those
//! narrow well, and a back end makes a saturating pack of them and the truncation that follows.
//!
//! ```text
//! unsigned(%v) < 256 << 6 ? %v >> 6 : %v < 0 ? 0 : 255    =>    min(max(%v, 0) >> 6, 255)
//! ```

use lanefold_ir::{BinaryOp, Flags, IntPredicate, Intrinsic, Op};

use crate::outline::{OpRecipe, Outline, ValueId};
use crate::{LoopBuilder, Needs, Site};

/// `min(max(value, 0) >> shift, most)`.
struct Clamp {
    value: ValueId,
    shift: u32,
    most: i128,
}

pub(super) fn applies(recipe: &OpRecipe, site: &Site<'_>) -> bool {
    clamp(recipe, site.outline).is_some()
}

fn clamp(recipe: &OpRecipe, outline: &Outline<'_>) -> Option<Clamp> {
    let (test, inside, outside) = choice(recipe, outline)?;
    let Less { value, limit, is_signed: false, .. } = test else { return None };
    let shift = match with_constant(outline, inside) {
        _ if inside == value => 0,
        Some((BinaryOp::LShr | BinaryOp::AShr, shifted, amount @ 0..32)) if shifted == value => amount as u32,
        _ => return None,
    };
    let (sign, below, above) = choice(outline.operation(outside)?, outline)?;
    let [least, most] = [outline.as_int(below)?.signed(), outline.as_int(above)?.signed()];
    let is_range = least == 0 && most > 0 && most == (limit - 1) >> shift;
    (is_range && is_negative(outline, value, sign)).then_some(Clamp { value, shift, most })
}

/// The test `value < limit`.
#[derive(Clone, Copy)]
struct Less {
    value: ValueId,
    limit: i128,
    is_signed: bool,
    /// Whether it is as good as a signed test.
    has_same_signs: bool,
}

/// A select on a comparison with a constant: the test, and what it gives if that holds and if not.
fn choice(select: &OpRecipe, outline: &Outline<'_>) -> Option<(Less, ValueId, ValueId)> {
    use IntPredicate::{Sgt, Slt, Ugt, Ult};
    let (Op::Select, &[condition, yes, no]) = (&select.op, &select.operands[..]) else { return None };
    let compare = outline.operation(condition)?;
    let (&Op::ICmp(predicate @ (Sgt | Slt | Ugt | Ult)), &[value, bound]) =
        (&compare.op, &compare.operands[..])
    else {
        return None;
    };
    let bound = outline.as_int(bound).filter(|bound| bound.ty().int_bits() <= Some(64))?.signed();
    let is_less = matches!(predicate, Slt | Ult);
    let is_signed = matches!(predicate, Slt | Sgt);
    let has_same_signs =
        compare.flags.contains(Flags::SAMESIGN) || outline.interval(value).low >= 0 && bound >= 0;
    let test = Less { value, limit: if is_less { bound } else { bound + 1 }, is_signed, has_same_signs };
    Some(if is_less { (test, yes, no) } else { (test, no, yes) })
}

/// The operator, operand and constant that give a value.
fn with_constant(outline: &Outline<'_>, value: ValueId) -> Option<(BinaryOp, ValueId, i128)> {
    let operation = outline.operation(value)?;
    let Op::Binary(op) = operation.op else { return None };
    Some((op, operation.operands[0], outline.as_int(operation.operands[1])?.signed()))
}

/// Whether a test holds exactly if `value` is negative. LLVM moves a constant that was added last into the limit.
fn is_negative(outline: &Outline<'_>, value: ValueId, test: Less) -> bool {
    let is_exact_sum = || outline.operation(value).is_some_and(|sum| sum.flags.contains(Flags::NSW));
    let is_before_sum =
        with_constant(outline, value) == Some((BinaryOp::Add, test.value, -test.limit)) && is_exact_sum();
    (test.is_signed || test.has_same_signs) && (is_before_sum || (test.value, test.limit) == (value, 0))
}

pub(super) fn min_and_max(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let outline = builder.outline();
    let Clamp { value, shift, most } = clamp(recipe, outline).expect("the strategy applies");
    // A difference of numbers that are not negative saturates, which takes one bit less.
    let difference = with_constant(outline, value).filter(|&(op, term, constant)| {
        op == BinaryOp::Add
            && outline.interval(term).low >= 0
            && (-outline.interval(term).high..0).contains(&constant)
    });
    let (term, floor) = difference.map_or((value, 0), |(_, term, constant)| (term, -constant));
    let term = builder.value(term);
    let emit = &mut builder.emit();
    let [floor, most] = [floor, most].map(|bound| emit.number(recipe.ty, bound));
    let raised = emit.intrinsic(Intrinsic::SMax, &[term, floor]);
    let raised = emit.binary(BinaryOp::Sub, raised, floor);
    let shifted = emit.binary_by(BinaryOp::LShr, raised, shift.into());
    let clamped = emit.intrinsic(Intrinsic::SMin, &[shifted, most]);
    builder.define(recipe.result, clamped);
    Needs::default()
}
