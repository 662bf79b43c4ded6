//! A saturating conversion to an integer, such as Rust's `as`, which x86's back end does lane by lane.
//!
//! ```text
//! fptosi.sat %x to i16    =>    trunc (fptosi (is_nan(%x) ? 0 : min(max(%x, -32768), 32767)) to i32)
//! ```
//!
//! Where the float cannot hold the greatest integer, the clamp stops at the float below it, and a select does the rest.

use lanefold_ir::{CastOp, Constant, Flags, FloatPredicate, Intrinsic, Op, Type};

use crate::outline::OpRecipe;
use crate::{Emitter, LoopBuilder, Needs, RecipeId, Site};

pub(super) fn applies(recipe: &OpRecipe, site: &Site<'_>) -> bool {
    let saturates = matches!(recipe.op, Op::Intrinsic(Intrinsic::FpToSiSat | Intrinsic::FpToUiSat));
    // Such attributes let a back end assume that there is no NaN.
    let is_exact = site.outline.function.attributes().float_flags.is_empty();
    saturates
        && matches!(recipe.ty.int_bits(), Some(2..=64))
        && is_exact
        && matches!(site.outline.ty(recipe.operands[0]), Type::F32 | Type::F64)
}

pub(super) fn clamp_and_convert(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let is_signed = recipe.op == Op::Intrinsic(Intrinsic::FpToSiSat);
    let bits = recipe.ty.int_bits().expect("the strategy applies");
    let float = builder.outline().ty(recipe.operands[0]);
    let precision = if float == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let digits = bits - u32::from(is_signed);
    let greatest = (1i128 << digits) - 1;
    let unheld = digits.saturating_sub(precision);
    let value = builder.vector(recipe.operands[0]);
    let emit = &mut builder.emit();

    let bounds = [if is_signed { -greatest - 1 } else { 0 }, greatest >> unheld << unheld];
    let [low, high] = bounds.map(|bound| emit.plan.constant(Constant::float(float, bound as f64), float));
    // A NaN fails the first comparison, and becomes the lower bound.
    let raised = keep_if(emit, FloatPredicate::Ogt, value, low);
    let mut clamped = keep_if(emit, FloatPredicate::Olt, raised, high);
    if is_signed {
        let is_nan = emit.is_nan(value);
        let zero = emit.number(float, 0);
        clamped = emit.select(is_nan, zero, clamped);
    }
    let word = if bits <= 32 { 32 } else { 64 };
    let cast = if digits < word { CastOp::FpToSi } else { CastOp::FpToUi };
    let converted = emit.cast(cast, clamped, Type::int(word));
    let mut result = emit.resize(converted, recipe.ty, is_signed);
    if unheld > 0 {
        let is_above = emit.lanewise(Op::FCmp(FloatPredicate::Ogt), Type::I1, Flags::empty(), &[value, high]);
        let greatest = emit.number(recipe.ty, greatest);
        result = emit.select(is_above, greatest, result);
    }
    builder.define(recipe.result, result);
    Needs::default()
}

/// `value` if it stands in this relation to `bound`, and else `bound`.
fn keep_if(emit: &mut Emitter<'_>, predicate: FloatPredicate, value: RecipeId, bound: RecipeId) -> RecipeId {
    let holds = emit.lanewise(Op::FCmp(predicate), Type::I1, Flags::empty(), &[value, bound]);
    emit.select(holds, value, bound)
}
