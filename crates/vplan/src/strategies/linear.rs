//! Linear recurrences `x = a * x + b`. Such maps compose: `(a2, b2) after (a1, b1) = (a2 * a1, a2 * b1 + b2)`.
//!
//! ```text
//! a and b are invariant                 =>    <x> = a^w * <x> + (b, composed w times)      for w lanes in all
//! a is, and only the last x is used     =>    <x> = a^w * <x> + <b>;  after the loop, the lanes are weighted
//! otherwise                             =>    a scan of the maps
//! ```
//!
//! That is exact for wrapping integers. For floats it rounds differently, and a power of `a` may overflow or
//! underflow where `x` itself would not.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Flags, Int, IntPredicate, Intrinsic, Op, Type};
use rustc_hash::FxHashMap;

use super::algebra::{self, multiply, multiply_add};
use super::reduction::{cycle_result, last_step};
use super::scan::Segments;
use crate::expand::Carrier;
use crate::outline::{CycleRecipe, LastStep, LinearRecipe, OpRecipe, Outline};
use crate::{Emitter, LoopBuilder, Needs, Pace, PhiKind, RecipeId, Role, Site};

/// `x -> factor * x + term`.
#[derive(Clone, Copy)]
struct Map {
    factor: RecipeId,
    term: RecipeId,
}

pub(super) fn can_jump(recipe: &LinearRecipe, site: &Site<'_>) -> bool {
    let cycle = &recipe.cycle;
    let has_plain_lanes = match cycle.last_step {
        None => true,
        Some(LastStep::Narrow { is_signed: false, .. }) => !site.outline.has_search(),
        Some(_) => only_next_is_used(cycle, site.outline),
    };
    cycle.is_observed && recipe.linear.is_generator() && has_plain_lanes
}

fn only_next_is_used(cycle: &CycleRecipe, outline: &Outline<'_>) -> bool {
    let phi = cycle.phi();
    let mut values = cycle.operations.iter().map(|link| link.result).chain([phi.value]);
    !outline.has_search() && values.all(|value| value == phi.backedge || !outline.is_used(value))
}

/// Each lane is a generator of its own, which takes all the lanes' steps at once.
pub(super) fn jump_ahead(recipe: &LinearRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let cycle = &recipe.cycle;
    let phi = cycle.phi();
    let map = coefficients(recipe, builder);
    let start = builder.start(phi);
    let lanes = (builder.vf() * builder.parts()) as usize;
    // If only the next value is used, the lanes run one step ahead and hold that.
    let is_ahead = only_next_is_used(cycle, builder.outline());
    let before = &mut builder.before().with_role(Role::Linear);
    let powers = powers(before, map, lanes);
    let first_steps = &powers[usize::from(is_ahead)..][..lanes];
    let factors = before.pack(&first_steps.iter().map(|power| power.factor).collect_vec());
    let terms = before.pack(&first_steps.iter().map(|power| power.term).collect_vec());
    let start = multiply_add(before, factors, start, terms);

    let state = builder.accumulator(phi, PhiKind::Induction, start);
    if is_ahead {
        let next = last_step(builder, cycle.last_step, state);
        builder.define(phi.backedge, next);
    } else {
        let lanes = masked_after_start(cycle, builder, state);
        builder.define_cycle(cycle, &[lanes], &[]);
    }
    let emit = &mut builder.emit_as(Role::Linear);
    let jumped = multiply_add(emit, powers[lanes].factor, state, powers[lanes].term);
    emit.set_backedge(state, jumped);

    if !is_ahead && cycle.last_step.is_none() {
        return Needs::result(phi, &[state], |emit, carried| emit.lane(carried[0], 0));
    }
    // Such a loop has no early exit, so the result can come from the body.
    let next = builder.value(phi.backedge);
    Needs::from(Carrier::new(Vec::new(), move |builder, _, results| {
        results.values.insert(phi.value, builder.emit().last_lane(next));
    }))
}

/// The phi's true values, from lanes that have not been through the cycle's mask. The start never is.
fn masked_after_start(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>, lanes: RecipeId) -> RecipeId {
    let Some(LastStep::Narrow { bits, .. }) = cycle.last_step else { return lanes };
    let ty = builder.ty(lanes);
    let before = &mut builder.before();
    let mask = before.number(ty, Int::new(bits, -1).unsigned() as i128);
    let all = before.number(ty.lane(), -1);
    let first = before.with_lane(mask, 0, all);
    let kept = builder.emit().header_phi(PhiKind::Recurrence, ty, first);
    let emit = &mut builder.emit_as(Role::Linear);
    emit.set_backedge(kept, mask);
    emit.binary(BinaryOp::And, lanes, kept)
}

pub(super) fn is_hash(recipe: &LinearRecipe, site: &Site<'_>) -> bool {
    !recipe.cycle.is_observed && recipe.linear.has_invariant_factor && site.pace != Pace::Folded
}

/// Each lane sums every `w`-th term, and the lanes are weighted at the end.
pub(super) fn horner(recipe: &LinearRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let cycle = &recipe.cycle;
    let Map { factor, term } = coefficients(recipe, builder);
    let start = builder.start(cycle.phi());
    let lanes = builder.vf() * builder.parts();
    let before = &mut builder.before().with_role(Role::Linear);
    let powers = powers(before, Map { factor, term: factor }, lanes as usize);
    let descending = powers.iter().rev().map(|power| power.factor).collect_vec();
    let weights = before.pack(&descending[1..]);
    let zero = before.number(before.ty(factor).vector(lanes), 0);
    let start = before.with_lane(zero, lanes - 1, start);

    let sums = builder.accumulator(cycle.phi(), PhiKind::Reduction, start);
    let emit = &mut builder.emit_as(Role::Linear);
    let next = multiply_add(emit, descending[0], sums, term);
    emit.set_backedge(sums, next);
    cycle_result(cycle, sums, move |builder, _, sums| {
        algebra::dot(&mut builder.emit_as(Role::Result), sums, weights)
    })
}

pub(super) fn scan(recipe: &LinearRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let cycle = &recipe.cycle;
    let Map { mut factor, term } = coefficients(recipe, builder);
    let ty = builder.outline().ty(cycle.result);
    let zero = builder.emit().number(ty, 0);
    let one = builder.emit().number(ty, 1);
    let history = builder.history(cycle.phi(), zero);
    let mut term = builder.spread(term);
    for distance in builder.doublings() {
        let earlier_term = builder.delayed(term, distance, history);
        term = multiply_add(&mut builder.emit_as(Role::Linear), factor, earlier_term, term);
        let mut earlier_factor = factor;
        if !recipe.linear.has_invariant_factor {
            factor = builder.spread(factor);
            earlier_factor = builder.delayed(factor, distance, one);
        }
        factor = multiply(&mut builder.emit_as(Role::Linear), factor, earlier_factor);
    }
    builder.scan_with(cycle, history, |builder, previous| {
        multiply_add(&mut builder.emit_as(Role::Linear), factor, previous, term)
    })
}

/// Whether the factor is always zero or one.
pub(super) fn only_resets(recipe: &LinearRecipe, site: &Site<'_>) -> bool {
    let cycle = &recipe.cycle;
    let keeps_factor = |link: &OpRecipe| match (&link.op, &link.operands[..]) {
        (Op::Binary(BinaryOp::Add), &[left, right]) => cycle.holds(left) != cycle.holds(right),
        (Op::Binary(BinaryOp::Sub), &[_, right]) => !cycle.holds(right),
        (op, _) => *op == Op::Select,
    };
    site.outline.ty(cycle.result).is_int() && cycle.links().iter().all(keeps_factor)
}

/// A sum that starts over wherever the factor is zero. With the factor as a mask, the scan needs no multiplication.
pub(super) fn segmented_sum(recipe: &LinearRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let cycle = &recipe.cycle;
    let Map { factor, term } = coefficients(recipe, builder);
    let ty = builder.outline().ty(cycle.result);
    let vf = builder.vf();
    let emit = &mut builder.emit_as(Role::Linear);
    let zero = emit.number(ty, 0);
    let goes_on = emit.icmp_with(IntPredicate::Ne, factor, 0);
    let goes_on = emit.resize(goes_on, ty, true);
    let segments = Segments { flags: emit.spread(goes_on, vf), union: BinaryOp::And, role: Role::Linear };
    let terms = emit.spread(term, vf);
    let history = builder.history(cycle.phi(), zero);
    builder.segmented_scan(cycle, history, segments, terms, |emit, earlier, goes_on, sum| {
        let kept = emit.binary(BinaryOp::And, earlier, goes_on);
        emit.binary(BinaryOp::Add, kept, sum)
    })
}

/// A value of a cycle as a map of its phis: the factor of each, and then the term. `None` is zero.
pub(super) type Form = Vec<Option<RecipeId>>;

/// The map of one iteration, found by taking the form of the phi through the cycle.
fn coefficients(recipe: &LinearRecipe, builder: &mut LoopBuilder<'_>) -> Map {
    let LinearRecipe { ref cycle, linear } = *recipe;
    let ty = builder.outline().ty(cycle.result);
    // What is invariant is computed before the loop, where its powers are needed.
    fn emitter<'b>(builder: &'b mut LoopBuilder<'_>, is_invariant: bool) -> Emitter<'b> {
        if is_invariant { builder.before() } else { builder.emit() }
    }
    let parts = [(0, linear.has_invariant_factor), (1, linear.is_generator())];
    let mut forms =
        FxHashMap::from_iter([(cycle.phi().value, vec![Some(builder.emit().number(ty, 1)), None])]);
    for link in cycle.links() {
        let form_of = |&operand| {
            forms.get(&operand).cloned().unwrap_or_else(|| vec![None, Some(builder.value(operand))])
        };
        let operands = link.operands.iter().map(form_of).collect_vec();
        let form = parts.map(|(part, is_invariant)| {
            coefficient(
                &mut emitter(builder, is_invariant).with_role(Role::Linear),
                &link.op,
                ty,
                &operands,
                part,
            )
        });
        forms.insert(link.result, form.to_vec());
    }
    // The scalar loop forgets poison where it resets, and a product with zero does not.
    if linear.resets {
        builder.freeze_start(cycle.phi());
    }
    let [factor, term] = parts.map(|(part, is_invariant)| {
        let emit = &mut emitter(builder, is_invariant);
        let value = forms[&cycle.result][part].unwrap_or_else(|| emit.number(ty, 0));
        if linear.resets { emit.freeze(value) } else { value }
    });
    Map { factor, term }
}

/// One coefficient of an operation's form, from those of its operands.
pub(super) fn coefficient(
    emit: &mut Emitter<'_>,
    op: &Op,
    ty: Type,
    operands: &[Form],
    part: usize,
) -> Option<RecipeId> {
    use BinaryOp::*;
    let of = |at: usize| operands[at][part];
    let outside = |at: usize| {
        let (&term, factors) = operands[at].split_last().expect("a form has a term");
        term.filter(|_| factors.iter().all(Option::is_none))
    };
    let sum = |emit: &mut Emitter<'_>, a: Option<RecipeId>, b: Option<RecipeId>| {
        a.into_iter().chain(b).reduce(|a, b| algebra::add(emit, a, b))
    };
    let negated = |emit: &mut Emitter<'_>, value: Option<RecipeId>| {
        if ty.is_float() {
            return Some(emit.lanewise(Op::FNeg, ty, Flags::empty(), &[value?]));
        }
        let zero = emit.number(ty, 0);
        Some(emit.binary(Sub, zero, value?))
    };
    let product = |emit: &mut Emitter<'_>| {
        let (scaled, factor) = if outside(1).is_some() { (of(0), outside(1)) } else { (of(1), outside(0)) };
        Some(multiply(emit, scaled?, factor?))
    };
    match op {
        Op::Binary(Add | FAdd | Or) => sum(emit, of(0), of(1)),
        Op::Binary(Sub | FSub) => {
            let subtracted = negated(emit, of(1));
            sum(emit, of(0), subtracted)
        }
        // `x ^ -1` is `-1 - x`.
        Op::Binary(Xor) => {
            let subtracted = negated(emit, of(0));
            sum(emit, of(1), subtracted)
        }
        Op::FNeg => negated(emit, of(0)),
        Op::Binary(op @ (Shl | FDiv)) => Some(emit.binary(*op, of(0)?, outside(1)?)),
        Op::Binary(Mul | FMul) => product(emit),
        Op::Select => {
            let zero = emit.number(ty, 0);
            of(1).or(of(2))?;
            Some(emit.select(outside(0)?, of(1).unwrap_or(zero), of(2).unwrap_or(zero)))
        }
        Op::Intrinsic(Intrinsic::FMulAdd | Intrinsic::Fma) => {
            let product = product(emit);
            sum(emit, product, of(2))
        }
        _ => unreachable!("{op:?} is not linear"),
    }
}

/// The map applied 0 to `count` times.
fn powers(emit: &mut Emitter<'_>, map: Map, count: usize) -> Vec<Map> {
    let ty = emit.ty(map.factor);
    let identity = Map { factor: emit.number(ty, 1), term: algebra::identity(emit, algebra::sum_of(ty), ty) };
    let mut powers = vec![identity, map];
    for times in 2..=count {
        let first = powers[times / 2];
        let second = powers[times - times / 2];
        let factor = multiply(emit, second.factor, first.factor);
        powers.push(Map { factor, term: multiply_add(emit, second.factor, first.term, second.term) });
    }
    powers
}
