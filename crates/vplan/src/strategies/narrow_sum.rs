//! Sums of narrow terms, in forms that keep them narrow.
//!
//! ```text
//! n += %c                 =>    <n> as narrow as the data, emptied before it overflows
//! s += zext %byte         =>    s += reduce.add (zext <%byte>)                       psadbw
//! s += abs(%a - %b)       =>    <s> += abs(zext <%a> - zext <%b>), one accumulator   psadbw
//! s += %short * %short    =>    <s> += even lanes of the products + odd lanes        pmaddwd
//! ```
//!
//! The last three are spelled just as a back end matches them, and say so, for the cost model.

use lanefold_analysis::{Interval, Operator};
use lanefold_ir::{BinaryOp, CastOp, Int, Intrinsic, Op, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::algebra;
use super::reduction::{as_one_scalar, counted_terms, fold_of_lanes};
use crate::outline::{FoldRecipe, Outline, ValueId};
use crate::recipe::Fusion;
use crate::{LoopBuilder, Needs, Pace, PhiKind, RecipeId, Role, Site};

pub(super) fn is_count(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    matches!(term_bits(recipe, site.outline), Some(..=1)) && site.pace != Pace::Folded
}

pub(super) fn narrow_counters(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let bits = builder.outline().traits.narrowest_bits;
    let counts = counted_terms(recipe, builder, Type::int(bits));
    let max_passes = Some(((1 << bits) - 1) / u128::from(builder.uf / builder.parts()));
    Needs { max_passes, ..partial_sum(recipe, builder, counts) }
}

pub(super) fn is_of_bytes(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    matches!(term_bits(recipe, site.outline), Some(..=8))
        && site.outline.traits.narrowest_bits == 8
        && site.vf >= 8
}

pub(super) fn bytes(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let bytes = counted_terms(recipe, builder, Type::I8);
    as_one_scalar(&recipe.cycle, builder, |builder, total| {
        let emit = &mut builder.emit_as(Role::Reduce).fused(Fusion::ByteSum);
        let terms = emit.cast(CastOp::ZExt, bytes, emit.ty(total));
        algebra::fold_lanes(emit, Operator::Add, total, terms)
    })
}

/// With 64 lanes, LLVM 22 aborts if the function has AVX-512 but prefers 256-bit vectors.
pub(super) fn is_of_differences(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    subtracted_bytes(recipe, site.outline).is_some()
        && (16..=32).contains(&site.vf)
        && site.pace == Pace::Whole
}

/// The bytes in `s += abs(zext a - zext b)`.
pub(super) fn subtracted_bytes(recipe: &FoldRecipe, outline: &Outline<'_>) -> Option<[ValueId; 2]> {
    let operands = |value, op| {
        let operation = outline.operation(value).filter(|it| it.op == op && it.ty == Type::I32)?;
        Some(&operation.operands[..])
    };
    let byte =
        |wide| Some(operands(wide, Op::Cast(CastOp::ZExt))?[0]).filter(|&it| outline.ty(it) == Type::I8);
    let term = recipe.cycle.only_term().filter(|_| recipe.operator == Operator::Add)?;
    let difference = operands(term, Op::Intrinsic(Intrinsic::Abs))?[0];
    let &[a, b] = operands(difference, Op::Binary(BinaryOp::Sub))? else { return None };
    Some([byte(a)?, byte(b)?])
}

/// x86's back end finds this sum only in its widest form, with one accumulator for all parts.
pub(super) fn absolute_differences(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let bytes = subtracted_bytes(recipe, builder.outline()).expect("the strategy applies");
    let bytes = bytes.map(|byte| builder.vector(byte));
    let ty = Type::I32.vector(builder.vf());
    let zero = builder.emit().number(ty, 0);
    let phi = builder.emit().header_phi(PhiKind::Reduction, ty, zero);
    let emit = &mut builder.emit_as(Role::PartialReduce).fused(Fusion::AbsoluteDifferences);
    let [a, b] = bytes.map(|byte| emit.cast(CastOp::ZExt, byte, ty));
    let difference = emit.binary(BinaryOp::Sub, a, b);
    let never = emit.number(Type::I1, 0);
    let distance = emit.intrinsic(Intrinsic::Abs, &[difference, never]);
    let next = emit.binary(BinaryOp::Add, phi, distance);
    emit.set_backedge(phi, next);
    fold_of_lanes(recipe, phi)
}

pub(super) fn is_of_products(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    short_factors(recipe, site.outline).is_some() && site.vf >= 8
}

/// The factors in `s += a * b`, if both fit in 16 signed bits and the sum has 32.
fn short_factors(recipe: &FoldRecipe, outline: &Outline<'_>) -> Option<[ValueId; 2]> {
    let term = recipe.cycle.only_term().filter(|_| is_widening_sum(recipe, outline))?;
    let product =
        outline.operation(term).filter(|it| it.op == Op::Binary(BinaryOp::Mul) && it.ty == Type::I32)?;
    let factors = [product.operands[0], product.operands[1]];
    factors.iter().all(|&factor| outline.interval(factor).signed_bits() <= 16).then_some(factors)
}

pub(super) fn paired_products(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let factors = short_factors(recipe, builder.outline()).expect("the strategy applies");
    let mut factors = factors.map(|factor| builder.vector(factor));
    if let Some(counted) = builder.counted_lanes() {
        let emit = &mut builder.emit();
        let zero = emit.number(Type::I16, 0);
        for factor in &mut factors {
            let short = emit.resize(*factor, Type::I16, true);
            let short = emit.select(counted, short, zero);
            *factor = emit.resize(short, Type::I32, true);
        }
    }
    let vf = builder.vf();
    let emit = &mut builder.emit_as(Role::PartialReduce).fused(Fusion::PairedProducts);
    let products = emit.binary(BinaryOp::Mul, factors[0], factors[1]);
    let [even, odd] = [0, 1].map(|first| emit.shuffle(products, None, (first..vf).step_by(2)));
    let pairs = emit.binary(BinaryOp::Add, even, odd);
    partial_sum(recipe, builder, pairs)
}

/// Adds terms up in their own type, which may have fewer or narrower lanes than the sum.
pub(super) fn partial_sum(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>, terms: RecipeId) -> Needs {
    let ty = builder.ty(terms);
    let zero = builder.emit().number(ty, 0);
    let phi = builder.emit().header_phi(PhiKind::Reduction, ty, zero);
    builder.per_part(phi);
    let emit = &mut builder.emit_as(Role::PartialReduce);
    let next = emit.binary(BinaryOp::Add, phi, terms);
    emit.set_backedge(phi, next);
    fold_of_lanes(recipe, phi)
}

/// Whether a fold is a sum that is wider than some of the loop's data.
fn is_widening_sum(recipe: &FoldRecipe, outline: &Outline<'_>) -> bool {
    let narrowest = outline.traits.narrowest_bits;
    recipe.operator == Operator::Add
        && narrowest <= 32
        && outline.ty(recipe.cycle.result).int_bits() > Some(narrowest)
}

/// The unsigned bits that one iteration of a widening sum adds at most.
fn term_bits(recipe: &FoldRecipe, outline: &Outline<'_>) -> Option<u32> {
    if !is_widening_sum(recipe, outline) {
        return None;
    }
    let cycle = &recipe.cycle;
    let mut known = FxHashMap::from_iter([(cycle.phi().value, Interval::exactly(Int::new(1, 0)))]);
    for link in cycle.links() {
        let of =
            |operand: &ValueId| known.get(operand).copied().unwrap_or_else(|| outline.interval(*operand));
        let operands: SmallVec<[_; 3]> = link.operands.iter().map(of).collect();
        known.insert(link.result, Interval::of(&link.op, link.ty, link.ty, &operands));
    }
    known[&cycle.result].unsigned_bits()
}
