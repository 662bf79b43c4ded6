//! Integer division by a variable, which no target does a vector at a time, through doubles.
//!
//! ```text
//! sdiv <i32> %a, %b    =>    fptosi (fdiv (sitofp %a to double), (sitofp %b to double))
//! ```
//!
//! A quotient of 32-bit numbers that is not whole differs from the nearest whole number by at least one part in 2^32.
//! Rounding moves it by one part in 2^53 at most, so truncating it is exact.

use lanefold_ir::{BinaryOp, CastOp, Type};
use lanefold_target::Family;

use super::stage::Stage;
use crate::RecipeId;

impl Stage<'_, '_> {
    pub(super) fn float_division(
        &mut self,
        op: BinaryOp,
        dividend: RecipeId,
        divisor: RecipeId,
    ) -> Option<RecipeId> {
        let ty = self.plan[dividend].ty;
        // Such attributes let a back end divide by multiplying with a reciprocal.
        let is_exact = self.function.attributes().float_flags.is_empty();
        let is_wide = self.vf > 1 && (ty.is_vector() || self.plan[divisor].ty.is_vector());
        let fits = op.is_division()
            && (2..=32).contains(&ty.int_bits()?)
            && self.plan.as_constant(divisor).is_none();
        (fits && is_wide && is_exact && self.target.family() != Family::Other).then_some(())?;
        let (is_signed, emit) = (matches!(op, BinaryOp::SDiv | BinaryOp::SRem), &mut self.emit());
        let (to_float, to_int) = match is_signed || ty.int_bits() < Some(32) {
            true => (CastOp::SiToFp, CastOp::FpToSi),
            false => (CastOp::UiToFp, CastOp::FpToUi),
        };
        let [a, b] = [dividend, divisor].map(|value| {
            let word = emit.resize(value, Type::I32, is_signed);
            emit.cast(to_float, word, Type::F64)
        });
        let quotient = emit.binary(BinaryOp::FDiv, a, b);
        let quotient = emit.cast(to_int, quotient, Type::I32);
        let quotient = emit.resize(quotient, ty, is_signed);
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
            return Some(quotient);
        }
        let whole = emit.binary(BinaryOp::Mul, quotient, divisor);
        Some(emit.binary(BinaryOp::Sub, dividend, whole))
    }
}
