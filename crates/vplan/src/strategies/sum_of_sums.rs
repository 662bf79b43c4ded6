//! A sum whose running value is only added to another, as in Adler's and Fletcher's checksums.
//!
//! ```text
//! a += x;  b += a    =>    <a> += <x>;  <b> += w * <a>;   after the loop, b -= the sum of l * <a>[l]
//! ```
//!
//! Each lane sums its own terms. A term in lane `l` of `w` lanes counts `w` times towards `b` for each pass, less the `l`
//! iterations that came before it in its own.

use lanefold_analysis::Operator;
use lanefold_ir::BinaryOp;

use super::reduction::chain;
use super::{algebra, scan};
use crate::expand::Carrier;
use crate::outline::{FoldRecipe, SumOfSumsRecipe};
use crate::{LoopBuilder, Needs, Pace, PhiKind, Role, Site};

pub(super) fn can_weigh(_: &SumOfSumsRecipe, site: &Site<'_>) -> bool {
    site.pace != Pace::Folded
}

pub(super) fn weighted(recipe: &SumOfSumsRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let inner = recipe.cycle.phi();
    let outer = recipe.outer;
    let is_exclusive = recipe.added == inner.value;
    let lanes = builder.vf() * builder.parts();
    builder.freeze_start(inner);
    let start = builder.start(inner);
    let before = &mut builder.before();
    let ty = before.ty(start).vector(lanes);
    // The start counts in every iteration, so it goes into the lane whose weight is zero.
    let weightless = if is_exclusive { lanes - 1 } else { 0 };
    let zero = before.number(ty, 0);
    let start = before.with_lane(zero, weightless, start);
    let weights = before.ramp(ty, weightless.into(), -1);

    let phi = builder.accumulator(inner, PhiKind::Reduction, start);
    let next = chain(&as_fold(recipe), builder, phi);
    let emit = &mut builder.emit_as(Role::Linear);
    emit.set_backedge(phi, next);
    let scaled = emit.binary_by(BinaryOp::Mul, if is_exclusive { phi } else { next }, lanes.into());
    builder.define(recipe.added, scaled);

    let carrier = Carrier::new(vec![phi], move |builder, carried, results| {
        let emit = &mut builder.emit_as(Role::Result);
        // The last term is no part of an exclusive sum, but a weight of zero would let its poison through.
        let sums = if is_exclusive { emit.freeze(carried[0]) } else { carried[0] };
        let correction = algebra::dot(emit, sums, weights);
        let zero = emit.number(ty.lane(), 0);
        results.values.insert(outer, emit.binary(BinaryOp::Add, results.values[&outer], correction));
        results.values.insert(inner.value, algebra::fold_lanes(emit, Operator::Add, zero, carried[0]));
    });
    Needs::from(Carrier { corrects: true, ..carrier })
}

pub(super) fn scanned(recipe: &SumOfSumsRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    scan::by_doubling(&as_fold(recipe), builder)
}

fn as_fold(recipe: &SumOfSumsRecipe) -> FoldRecipe {
    FoldRecipe { cycle: recipe.cycle.clone(), operator: Operator::Add }
}
