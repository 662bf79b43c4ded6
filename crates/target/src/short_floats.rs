//! Prices operations on `half` and `bfloat`. Back ends compute in `float`, and convert before and after each operation.

use lanefold_ir::{CastOp, Intrinsic, Op, Type};

use crate::{Class, Cost, Family, Features, Operation, Target};

impl Target {
    /// `None` unless the operation computes with such a float. One that only moves bits costs what it does for integers.
    pub(crate) fn short_float_cost(&self, operation: Operation<'_>) -> Option<Cost> {
        let Operation { op, result, operand, .. } = operation;
        let is_short = |ty: Type| ty.float_bits() == Some(16);
        if !is_short(result) && !is_short(operand) {
            return None;
        }
        let operands = match op {
            Op::Cast(CastOp::BitCast) | Op::Intrinsic(Intrinsic::FAbs | Intrinsic::CopySign) => return None,
            Op::Intrinsic(Intrinsic::Fma | Intrinsic::FMulAdd) => 3.0,
            Op::Binary(_) | Op::FCmp(_) => 2.0,
            Op::Cast(_) | Op::Intrinsic(_) | Op::Reduce(_) => 1.0,
            _ => return None,
        };
        // Going through `float` would round twice.
        if operand.lane() == Type::F64 && self.family == Family::X86 {
            return Some(self.conversions_by_calls(result));
        }
        let [to, from] = [result, operand].map(|ty| if is_short(ty) { ty.with_lane(Type::F32) } else { ty });
        let mut cost = match op {
            Op::Cast(_) if to == from => Cost::default(),
            _ => self.cost(Operation { result: to, operand: from, ..operation }),
        };
        if is_short(operand) {
            cost += self.conversion(operand, CastOp::FpExt) * operands;
        }
        if is_short(result) {
            cost += self.conversion(result, CastOp::FpTrunc);
        }
        Some(cost)
    }

    /// The cost of a conversion between `short` and `float`.
    fn conversion(&self, short: Type, cast: CastOp) -> Cost {
        let registers = self.registers_for(short.with_lane(Type::F32)) as f32;
        // Every x86 with FMA has F16C.
        let has_instruction = match (short.lane(), cast) {
            (Type::F16, _) => self.has(Features::FMA),
            (_, CastOp::FpExt) => true,
            _ => self.has(Features::BFLOAT),
        };
        if has_instruction {
            (self.timing(Class::FloatAdd) + self.timing(Class::Shuffle)) * registers
        } else {
            self.conversions_by_calls(short)
        }
    }

    /// The run-time library's conversions are far shorter than a maths function. A vector is spilled around each.
    fn conversions_by_calls(&self, short: Type) -> Cost {
        let moves = if short.is_vector() { 4.0 } else { 0.0 };
        (self.timing(Class::Call) * 0.5 + self.timing(Class::Transfer) * moves) * short.lanes() as f32
    }
}
