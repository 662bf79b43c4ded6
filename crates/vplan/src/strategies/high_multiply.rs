//! A fixed-point product as x86's multiplication that keeps the high 16 bits, so that it needs no 32-bit lanes.
//!
//! ```text
//! lshr (mul %byte, 19077), 8    =>    zext (pmulhuw (shl %byte, 8), 19077)
//! ```
//!
//! The factors are scaled up between them by as many bits as the shift is short of 16. It calls the intrinsic because
//! LLVM would cancel that scaling in portable IR.

use lanefold_analysis::Interval;
use lanefold_ir::{BinaryOp, Op, Type};
use lanefold_target::Family;

use super::instructions::{Instructions, slices};
use crate::outline::{OpRecipe, Outline, ValueId};
use crate::recipe::Fusion;
use crate::{LoopBuilder, Needs, RecipeKind, Site};

/// The 16-bit lanes in the narrowest register.
const LEAST_LANES: u32 = 8;

struct HighProduct {
    /// Each factor, with the bits that it is scaled up by.
    factors: [(ValueId, u32); 2],
    is_signed: bool,
    /// What is left of the shift.
    shift: u32,
}

pub(super) fn applies(recipe: &OpRecipe, site: &Site<'_>) -> bool {
    site.vf >= LEAST_LANES
        && high_product(recipe, site.outline).is_some()
        && Instructions::of(site).is_some_and(|it| it.declared.family() == Family::X86)
}

fn high_product(recipe: &OpRecipe, outline: &Outline<'_>) -> Option<HighProduct> {
    let (Op::Binary(op @ (BinaryOp::LShr | BinaryOp::AShr)), &[shifted, amount]) =
        (&recipe.op, &recipe.operands[..])
    else {
        return None;
    };
    let amount = outline.as_int(amount)?.unsigned();
    let product =
        outline.operation(shifted).filter(|it| it.op == Op::Binary(BinaryOp::Mul) && it.ty == Type::I32)?;
    let [a, b] = [product.operands[0], product.operands[1]];
    // A product that fits 16 bits needs no high half.
    let whole = outline.interval(shifted);
    if amount >= 32 || whole.unsigned_bits().unwrap_or(whole.signed_bits()) <= 16 {
        return None;
    }
    let scaling = 16u32.saturating_sub(amount as u32);
    // The two shifts are the same on a product that is not negative.
    [false, true]
        .into_iter()
        .filter(|&is_signed| whole.low >= 0 || is_signed == (*op == BinaryOp::AShr))
        .find_map(|is_signed| {
            let room = |factor| {
                let interval: Interval = outline.interval(factor);
                16u32.checked_sub(if is_signed {
                    interval.signed_bits()
                } else {
                    interval.unsigned_bits()?
                })
            };
            // The second factor is mostly an invariant, which is scaled before the loop.
            let of_b = room(b)?.min(scaling);
            let factors = [(a, scaling - of_b), (b, of_b)];
            (scaling - of_b <= room(a)?).then_some(HighProduct {
                factors,
                is_signed,
                shift: amount as u32 + scaling - 16,
            })
        })
}

pub(super) fn expand(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let site = builder.site();
    let HighProduct { factors, is_signed, shift } =
        high_product(recipe, site.outline).expect("the strategy applies");
    let lanes = Instructions::of(&site).expect("the strategy applies").lanes(Type::I16);
    let [a, b] = factors.map(|(factor, scaling)| {
        let factor = builder.value(factor);
        let emit = &mut builder.emit();
        let narrow = emit.resize(factor, Type::I16, is_signed);
        let scaled = emit.binary_by(BinaryOp::Shl, narrow, scaling.into());
        // An idle lane may be poison, and LLVM does not say that the intrinsic keeps it from the others.
        let scaled = emit.freeze(scaled);
        let scaled = emit.spread(scaled, site.vf);
        slices(emit, scaled, lanes)
    });
    let instruction = if is_signed { "pmulh" } else { "pmulhu" };
    let name = match lanes {
        8 => format!("llvm.x86.sse2.{instruction}.w"),
        16 => format!("llvm.x86.avx2.{instruction}.w"),
        _ => format!("llvm.x86.avx512.{instruction}.w.512"),
    };
    let emit = &mut builder.emit().fused(Fusion::Multiply);
    let parts =
        Vec::from_iter(a.into_iter().zip(b).map(|(a, b)| emit.call(&name, Type::I16.vector(lanes), &[a, b])));

    let emit = &mut builder.emit();
    let high = emit.emit(RecipeKind::JoinParts, Type::I16.vector(site.vf), &parts);
    let high = emit.binary_by(if is_signed { BinaryOp::AShr } else { BinaryOp::LShr }, high, shift.into());
    let result = emit.resize(high, recipe.ty, is_signed);
    emit.plan.intervals.insert(result, site.outline.interval(recipe.result));
    builder.define(recipe.result, result);
    Needs::default()
}
