//! Reductions: folds whose running value nothing reads, so that each lane can keep a partial result.
//!
//! ```text
//! s = s + %x    =>    <s> = <s> + <%x>;   after the loop, s = start + the sum of the lanes of <s>
//! ```
//!
//! A sum of narrow terms has [forms of its own](super::narrow_sum).

use lanefold_analysis::Operator;
use lanefold_ir::{Flags, IntPredicate, Intrinsic, Op, Type};
use smallvec::SmallVec;

use super::{algebra, widen};
use crate::expand::{Carrier, Results};
use crate::outline::{CycleRecipe, FoldRecipe, LastStep, OpRecipe, WidenPhi};
use crate::{LoopBuilder, Needs, Pace, PhiKind, RecipeId, Role};

pub(super) fn after_loop(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let FoldRecipe { ref cycle, operator } = *recipe;
    let outline = builder.outline();
    let ty = outline.ty(cycle.phi().value);
    // A float minimum may have `ninf`, and so has no identity.
    let start = if operator.is_idempotent() && ty.is_float() {
        builder.start(cycle.phi())
    } else {
        algebra::identity(&mut builder.emit(), operator, ty)
    };
    let start = builder.spread_before(start);
    let phi = builder.widen_phi(cycle.phi(), PhiKind::Reduction, start);
    builder.per_part(phi);
    let mut next = chain(recipe, builder, phi);
    let repeats_harmlessly = builder.site().pace == Pace::Overlapping
        && operator.is_idempotent()
        && outline.is_repeatable(cycle.inputs());
    if !repeats_harmlessly && let Some(counted) = builder.counted_lanes() {
        next = builder.emit().select(counted, next, phi);
    }
    builder.emit().set_backedge(phi, next);
    fold_of_lanes(recipe, phi)
}

pub(super) fn in_loop(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let terms = counted_terms(recipe, builder, builder.outline().ty(recipe.cycle.result));
    as_one_scalar(&recipe.cycle, builder, |builder, total| {
        algebra::fold_lanes(&mut builder.emit_as(Role::Reduce), recipe.operator, total, terms)
    })
}

/// The need to combine the lanes of `header_phi`, zero-extended if need be, with the start.
pub(super) fn fold_of_lanes(recipe: &FoldRecipe, header_phi: RecipeId) -> Needs {
    let operator = recipe.operator;
    cycle_result(&recipe.cycle, header_phi, move |builder, start, lanes| {
        let emit = &mut builder.emit_as(Role::Result);
        let lanes = emit.resize(lanes, emit.ty(start), false);
        algebra::fold_lanes(emit, operator, start, lanes)
    })
}

/// Carries a cycle as one scalar, which `step` takes through a whole vector of iterations.
pub(super) fn as_one_scalar(
    cycle: &CycleRecipe,
    builder: &mut LoopBuilder<'_>,
    step: impl FnOnce(&mut LoopBuilder<'_>, RecipeId) -> RecipeId,
) -> Needs {
    let start = builder.start(cycle.phi());
    let ty = builder.ty(start);
    let phi = builder.emit_as(Role::Instruction).header_phi(PhiKind::Reduction, ty, start);
    let next = step(builder, phi);
    builder.emit().set_backedge(phi, next);
    cycle_result(cycle, phi, |_, _, total| total)
}

/// The need for the result of a cycle with one phi. `read` gets the start and what `header_phi` holds, and gives the result
/// before the cycle's last step.
pub(super) fn cycle_result(
    cycle: &CycleRecipe,
    header_phi: RecipeId,
    read: impl Fn(&mut LoopBuilder<'_>, RecipeId, RecipeId) -> RecipeId + 'static,
) -> Needs {
    cycle_results(cycle, vec![header_phi], move |builder, start, carried| read(builder, start, carried[0]))
}

/// The same, when several header phis stand for it.
pub(super) fn cycle_results(
    cycle: &CycleRecipe,
    header_phis: Vec<RecipeId>,
    read: impl Fn(&mut LoopBuilder<'_>, RecipeId, &[RecipeId]) -> RecipeId + 'static,
) -> Needs {
    let phi = cycle.phi();
    let last_step = cycle.last_step;
    Needs::from(Carrier::new(header_phis, move |builder, carried, results| {
        let value = read(builder, builder.start(phi), carried);
        let value = last_step_unless_untouched(builder, phi, last_step, value, results);
        results.values.insert(phi.value, value);
    }))
}

/// A loop that is left before any iteration has run gives its start, which never went through the last step.
fn last_step_unless_untouched(
    builder: &mut LoopBuilder<'_>,
    phi: WidenPhi,
    step: Option<LastStep>,
    value: RecipeId,
    results: &Results,
) -> RecipeId {
    let finished = last_step(builder, step, value);
    let Some(done) = results.done_early.filter(|_| step.is_some()) else { return finished };
    let first = builder.first;
    let start = builder.start(phi);
    let is_untouched = builder.emit().icmp(IntPredicate::Eq, done, first);
    builder.emit().select(is_untouched, start, finished)
}

/// The last step of a cycle, which was put off.
pub(super) fn last_step(builder: &mut LoopBuilder<'_>, step: Option<LastStep>, value: RecipeId) -> RecipeId {
    match step {
        Some(LastStep::Narrow { bits, is_signed }) => {
            let emit = &mut builder.emit();
            let low = emit.resize(value, Type::int(bits), false);
            emit.resize(low, emit.ty(value), is_signed)
        }
        Some(LastStep::Cap(cap)) => {
            let cap = builder.value(cap);
            algebra::combine(&mut builder.emit(), Operator::UMin, value, cap)
        }
        None => value,
    }
}

/// Widens a fold's links on top of `phi`, and gives its result. They see new values, so their flags go.
pub(super) fn chain(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>, phi: RecipeId) -> RecipeId {
    let cycle = &recipe.cycle;
    let kept =
        if matches!(recipe.operator, Operator::FMin | Operator::FMax) { Flags::NNAN } else { Flags::empty() };
    builder.define(cycle.phi().value, phi);
    for link in cycle.links() {
        let lanes = if let Some(LastStep::Cap(_)) = cycle.last_step {
            let [a, b] = [0, 1].map(|at| builder.value(link.operands[at]));
            algebra::combine(&mut builder.emit(), Operator::UAddSat, a, b)
        } else {
            widen_link(cycle, link, builder, link.flags - (Flags::POISONING - kept))
        };
        builder.define(link.result, lanes);
    }
    builder.vector(cycle.result)
}

/// One operation of a cycle, on the values that its operands have now.
pub(super) fn widen_link(
    cycle: &CycleRecipe,
    link: &OpRecipe,
    builder: &mut LoopBuilder<'_>,
    flags: Flags,
) -> RecipeId {
    let may_meet_nan = matches!(link.op, Op::Intrinsic(Intrinsic::MinNum | Intrinsic::MaxNum))
        && !link.flags.contains(Flags::NNAN);
    let mut operands = SmallVec::<[_; 3]>::new();
    for &operand in &link.operands {
        let lanes = builder.value(operand);
        let is_quieted = may_meet_nan && !cycle.holds(operand);
        operands.push(if is_quieted { algebra::quieted(&mut builder.emit(), lanes) } else { lanes });
    }
    widen::on_operands(link, builder, &operands, flags)
}

/// What each iteration contributes to a fold: the fold itself, run on the identity.
pub(super) fn terms(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> RecipeId {
    let ty = builder.outline().ty(recipe.cycle.result).vector(builder.vf());
    let identity = algebra::identity(&mut builder.emit(), recipe.operator, ty);
    chain(recipe, builder, identity)
}

/// The terms in the type `lane`, with the identity in lanes that do not count.
pub(super) fn counted_terms(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>, lane: Type) -> RecipeId {
    let terms = terms(recipe, builder);
    let counted = builder.counted_lanes();
    let emit = &mut builder.emit();
    let terms = emit.resize(terms, lane, false);
    let identity = algebra::identity(emit, recipe.operator, lane);
    counted.map_or(terms, |counted| emit.select(counted, terms, identity))
}
