//! Integer division by a variable, which no target does a vector at a time, through doubles.
//!
//! ```text
//! sdiv <i32> %a, %b    =>    fptosi (fdiv (sitofp %a to double), (sitofp %b to double))
//! ```
//!
//! A quotient of 32-bit numbers that is not whole differs from the nearest whole number by at least one part in 2^32.
//! Rounding moves it by one part in 2^53 at most, so truncating it is exact.
//!
//! The program may have unmasked floating-point exceptions, so no lane divides by zero, and every quotient fits the
//! signed conversion back. Only the inexact exception may be raised.

use lanefold_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, Type};
use lanefold_target::Family;

use super::stage::Stage;
use crate::RecipeId;

impl Stage<'_, '_> {
    pub(super) fn float_division(
        &mut self,
        op: BinaryOp,
        dividend: RecipeId,
        divisor: RecipeId,
        is_masked: bool,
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
        let is_wide_unsigned = !is_signed && ty.lane() == Type::I32;
        // Only a divisor of one gives an unsigned quotient of 2^31 or more. An idle lane's divisor is one already, but
        // LLVM may divide before it selects.
        let least = emit.number(ty.lane(), if is_wide_unsigned { 2 } else { 1 });
        let raised = if is_wide_unsigned || is_masked {
            emit.intrinsic(Intrinsic::UMax, &[divisor, least])
        } else {
            divisor
        };
        let [a, b] = [dividend, raised].map(|value| {
            let word = emit.resize(value, Type::I32, is_signed);
            emit.cast(if is_wide_unsigned { CastOp::UiToFp } else { CastOp::SiToFp }, word, Type::F64)
        });
        let quotient = emit.binary(BinaryOp::FDiv, a, b);
        let quotient = emit.cast(CastOp::FpToSi, quotient, Type::I32);
        let mut quotient = emit.resize(quotient, ty, is_signed);
        if is_wide_unsigned {
            let is_by_one = emit.icmp_with(IntPredicate::Eq, divisor, 1);
            quotient = emit.select(is_by_one, dividend, quotient);
        }
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
            return Some(quotient);
        }
        let whole = emit.binary(BinaryOp::Mul, quotient, divisor);
        Some(emit.binary(BinaryOp::Sub, dividend, whole))
    }
}
