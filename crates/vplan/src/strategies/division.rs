//! Integer division by a variable, which no target does a vector at a time, through floating point.
//!
//! ```text
//! sdiv <i32> %a, %b    =>    fptosi (fdiv (sitofp %a to double), (sitofp %b to double))
//! ```
//!
//! A quotient of 32-bit numbers that is not whole differs from the nearest whole number by at least one part in 2^32.
//! Rounding moves it by one part in 2^53 at most, so truncating it is exact. Likewise a float, with one part in 2^24, does
//! for numbers of up to 23 bits.
//!
//! The program may have unmasked floating-point exceptions, so no lane divides by zero, and every quotient fits the
//! signed conversion back. Only the inexact exception may be raised.

use lanefold_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, Op, Type};

use super::widen::safe_operands;
use crate::outline::{OpRecipe, ValueId};
use crate::{LoopBuilder, Needs, Site};

pub(super) fn applies(recipe: &OpRecipe, site: &Site<'_>) -> bool {
    let outline = site.outline;
    let is_by_variable = matches!(recipe.op, Op::Binary(op) if op.is_division())
        && outline.as_int(recipe.operands[1]).is_none();
    // Such attributes let a back end divide by multiplying with a reciprocal.
    let is_exact = outline.function.attributes().float_flags.is_empty();
    // Elsewhere floating point may be forbidden, or be calls of a library that the program does not link.
    let has_doubles = site.target.has_vectors_of(Type::F64);
    is_by_variable && matches!(recipe.ty.int_bits(), Some(2..=32)) && site.vf > 1 && is_exact && has_doubles
}

pub(super) fn as_doubles(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let &[dividend, divisor] = &safe_operands(recipe, builder)[..] else {
        unreachable!("a division has two operands")
    };
    let is_masked = builder.site().is_masked(recipe.mask);
    let is_signed = matches!(recipe.op, Op::Binary(BinaryOp::SDiv | BinaryOp::SRem));
    let bits = recipe.ty.int_bits().expect("the strategy applies");
    let magnitude = |&operand: &ValueId| {
        let interval = builder.outline().interval(operand);
        if is_signed { interval.signed_bits() } else { interval.unsigned_bits().unwrap_or(bits) }
    };
    let is_short = recipe.operands.iter().map(magnitude).all(|bits| bits < f32::MANTISSA_DIGITS);
    let float = if is_short { Type::F32 } else { Type::F64 };
    let needs_top_bit = !is_signed && recipe.ty == Type::I32 && !is_short;
    let emit = &mut builder.emit();

    // Only a divisor of one gives an unsigned quotient of 2^31 or more. An idle lane's divisor is one already, but LLVM
    // may divide before it selects.
    let mut raised = divisor;
    if needs_top_bit || is_masked {
        let least = emit.number(recipe.ty, if needs_top_bit { 2 } else { 1 });
        raised = emit.intrinsic(Intrinsic::UMax, &[divisor, least]);
    }
    let [a, b] = [dividend, raised].map(|value| {
        let word = emit.resize(value, Type::I32, is_signed);
        emit.cast(if needs_top_bit { CastOp::UiToFp } else { CastOp::SiToFp }, word, float)
    });
    let quotient = emit.binary(BinaryOp::FDiv, a, b);
    let quotient = emit.cast(CastOp::FpToSi, quotient, Type::I32);
    let mut result = emit.resize(quotient, recipe.ty, is_signed);
    if needs_top_bit {
        let is_by_one = emit.icmp_with(IntPredicate::Eq, divisor, 1);
        result = emit.select(is_by_one, dividend, result);
    }
    if matches!(recipe.op, Op::Binary(BinaryOp::SRem | BinaryOp::URem)) {
        let whole = emit.binary(BinaryOp::Mul, result, divisor);
        result = emit.binary(BinaryOp::Sub, dividend, whole);
    }
    builder.define(recipe.result, result);
    Needs::default()
}
