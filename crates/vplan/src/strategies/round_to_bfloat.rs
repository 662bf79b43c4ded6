//! `fptrunc` from `float` to `bfloat` in integers. Without an instruction for it, a back end makes a call for each lane.
//!
//! ```text
//! %y = fptrunc %x    =>    (bits + 0x7fff + (bits >> 16 & 1)) >> 16,  or a quiet NaN
//! ```

use lanefold_ir::{BinaryOp, CastOp, Op, Type};

use crate::outline::OpRecipe;
use crate::{LoopBuilder, Needs, Site};

const QUIET_NAN: i128 = 0x7fc0;

pub(super) fn applies(recipe: &OpRecipe, site: &Site<'_>) -> bool {
    recipe.op == Op::Cast(CastOp::FpTrunc)
        && recipe.ty == Type::BF16
        && site.outline.ty(recipe.operands[0]) == Type::F32
}

pub(super) fn expand(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let value = builder.vector(recipe.operands[0]);
    let emit = &mut builder.emit();
    let bits = emit.cast(CastOp::BitCast, value, Type::I32);
    // A tie carries only into an odd number.
    let kept = emit.binary_by(BinaryOp::LShr, bits, 16);
    let is_odd = emit.binary_by(BinaryOp::And, kept, 1);
    let almost = emit.binary_by(BinaryOp::Add, bits, 0x7fff);
    let carried = emit.binary(BinaryOp::Add, almost, is_odd);
    let rounded = emit.binary_by(BinaryOp::LShr, carried, 16);
    let is_nan = emit.is_nan(value);
    let nan = emit.number(Type::I32, QUIET_NAN);
    let chosen = emit.select(is_nan, nan, rounded);
    let short = emit.cast(CastOp::Trunc, chosen, Type::I16);
    let result = emit.cast(CastOp::BitCast, short, Type::BF16);
    builder.define(recipe.result, result);
    Needs::default()
}
