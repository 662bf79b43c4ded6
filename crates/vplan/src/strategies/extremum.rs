//! Argmin and argmax. Each lane keeps its own best value, what came with it, and a stamp that says when: one more
//! than the iteration, counted from the loop's first, or zero for the start. Stamps settle ties between lanes.
//!
//! ```text
//! if %x > best: best = %x; at = i    =>    <wins> = <%x> > <best>;  <best>, <stamp> = <wins> ? <%x>, <now>
//!                                          after the loop, at = i of the least stamp among the best lanes
//! ```
//!
//! A follower with a formula, such as `at`, needs no lanes, since the winner's stamp gives it.

use lanefold_analysis::Operator;
use lanefold_ir::{Access, BinaryOp, Flags, FloatPredicate, IntPredicate, Op, Type};

use super::algebra;
use crate::expand::{Carrier, Results};
use crate::outline::{ExtremumRecipe, Follower, Outline, ValueId};
use crate::{Emitter, LoopBuilder, Needs, Pace, PhiKind, RecipeId, RecipeKind, Role};

/// The most iterations that 32-bit stamps are trusted with.
const SHORT_STAMPS: u128 = 1 << 30;

pub(super) fn expand(recipe: &ExtremumRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let outline = builder.outline();
    let leader = recipe.cycle.phi();
    let vf = builder.vf();
    builder.freeze_start(leader);
    let is_short =
        outline.module.store_size(outline.ty(leader.value)) <= Some(4) && builder.site().pace == Pace::Whole;
    let max_passes = is_short.then_some(SHORT_STAMPS / u128::from(vf * builder.uf));
    let stamp_type = if is_short { Type::I32 } else { builder.index() };
    let first_stamps = builder.emit().ramp(stamp_type.vector(vf), 1, 1);
    let step = builder.emit().number(stamp_type, vf.into());
    let now = builder.stepping_phi(first_stamps, step);
    let never = builder.emit().number(stamp_type.vector(vf), 0);
    let stamp = builder.emit().header_phi(PhiKind::Reduction, stamp_type.vector(vf), never);
    builder.per_part(stamp);

    // Each header phi with what it takes on a win: the best, the followers that have lanes, and the stamp.
    let mut updates = Vec::new();
    let followers = recipe.followers.iter().map(|follower| lanes_of(follower, outline));
    for (&phi, value) in recipe.cycle.phis.iter().zip([Some(recipe.candidate)].into_iter().chain(followers)) {
        let Some(value) = value else { continue };
        let start = builder.spread_before(builder.start(phi));
        let header_phi = builder.widen_phi(phi, PhiKind::Reduction, start);
        updates.push((builder.per_part(header_phi), builder.vector(value)));
    }
    updates.push((stamp, now));

    let (best, candidate) = updates[0];
    let beats = builder.emit_as(Role::Extremum).lanewise(
        recipe.wins.clone(),
        Type::I1,
        Flags::empty(),
        &[candidate, best],
    );
    let restarts_if =
        if recipe.lets_nan_win { vec![watch_for_nan(recipe, builder, candidate)] } else { Vec::new() };
    let mut guards = Vec::from_iter(builder.counted_lanes());
    for &(guard, sense) in &recipe.guards {
        let guard = builder.value(guard);
        guards.push(if sense { guard } else { builder.emit().not(guard) });
    }
    let wins = guards.into_iter().rfold(beats, |inner, outer| builder.emit().both(outer, inner));
    let emit = &mut builder.emit_as(Role::Extremum);
    for &(phi, value) in &updates {
        let is_plain = phi == best && wins == beats && emit.ty(best).is_int();
        let next = if is_plain {
            algebra::combine(emit, recipe.operator, phi, value)
        } else {
            emit.select(wins, value, phi)
        };
        emit.set_backedge(phi, next);
    }

    let recipe = recipe.clone();
    let phis = updates.into_iter().map(|(phi, _)| phi).collect();
    let carrier =
        Carrier::new(phis, move |builder, carried, results| find_winner(&recipe, builder, carried, results));
    Needs { max_passes, restarts_if, ..Needs::from(carrier) }
}

/// The value of a follower that needs lanes.
fn lanes_of(follower: &Follower, outline: &Outline<'_>) -> Option<ValueId> {
    match *follower {
        Follower::Value(value) if outline.formula(value).is_none() => Some(value),
        Follower::Value(_) | Follower::Load { .. } => None,
    }
}

fn find_winner(
    recipe: &ExtremumRecipe,
    builder: &mut LoopBuilder<'_>,
    carried: &[RecipeId],
    results: &mut Results,
) {
    let &[bests, ref followed @ .., stamps] = carried else {
        unreachable!("the best and the stamps have lanes")
    };
    let outline = builder.outline();
    let leader = recipe.cycle.phi();
    let start = builder.start(leader);
    let first = builder.first;
    let emit = &mut builder.emit_as(Role::Result);
    let mut best = algebra::fold_lanes(emit, recipe.operator, start, bests);
    // A start that is NaN is never beaten, and then every lane ties.
    let is_float = emit.ty(best).is_float();
    let equal = if is_float { Op::FCmp(FloatPredicate::Ueq) } else { Op::ICmp(IntPredicate::Eq) };
    let ties = emit.lanewise(equal, Type::I1, Flags::empty(), &[bests, best]);
    let order = if recipe.takes_ties { Operator::UMax } else { Operator::UMin };
    let loser = algebra::identity(emit, order, emit.ty(stamps).lane());
    let candidates = emit.select(ties, stamps, loser);
    let stamp = algebra::fold_lanes(emit, order, loser, candidates);
    let is_start = emit.icmp_with(IntPredicate::Eq, stamp, 0);
    let elapsed = emit.binary_by(BinaryOp::Sub, stamp, 1);
    let lane = emit.binary_by(BinaryOp::URem, elapsed, emit.ty(stamps).lanes().into());
    let elapsed = emit.resize(elapsed, emit.ty(first), false);
    let iteration = emit.binary(BinaryOp::Add, first, elapsed);
    // Of two zeros, only the winner's lane has the right one.
    if is_float {
        let winner = emit.lane_at(bests, lane);
        best = emit.select(is_start, start, winner);
    }
    results.values.insert(leader.value, best);

    let mut followed = followed.iter();
    for (&phi, follower) in recipe.cycle.phis[1..].iter().zip(&recipe.followers) {
        let start = builder.start(phi);
        let winner = match follower {
            Follower::Load { address, align } => {
                let line = builder.line(address);
                let emit = &mut builder.emit_as(Role::Result);
                let ty = emit.ty(start);
                let address = line.at(emit, iteration);
                let nowhere = emit.emit(RecipeKind::Scratch(ty, *align), Type::PTR, &[]);
                let address = emit.select(is_start, nowhere, address);
                emit.op(Op::Load(Access::aligned(*align)), ty, &[address])
            }
            Follower::Value(value) => match outline.formula(*value) {
                Some(formula) => builder.line(formula).at(&mut builder.emit_as(Role::Result), iteration),
                None => builder.emit_as(Role::Result).lane_at(*followed.next().expect("it has lanes"), lane),
            },
        };
        results.values.insert(phi.value, builder.emit_as(Role::Result).select(is_start, start, winner));
    }
}

/// A vector with a negative lane once the start or any candidate has been NaN. The loop's work is then thrown away.
fn watch_for_nan(recipe: &ExtremumRecipe, builder: &mut LoopBuilder<'_>, candidates: RecipeId) -> RecipeId {
    let start = builder.start(recipe.cycle.phi());
    let vf = builder.vf();
    let ty = if builder.ty(start) == Type::F32 { Type::I32 } else { Type::I64 };
    let is_nan = |emit: &mut Emitter<'_>, value| {
        let is_nan = emit.lanewise(Op::FCmp(FloatPredicate::Uno), Type::I1, Flags::empty(), &[value, value]);
        let is_nan = emit.freeze(is_nan);
        let lanes = emit.resize(is_nan, ty, true);
        emit.spread(lanes, vf)
    };
    let at_start = is_nan(&mut builder.before(), start);
    let now = is_nan(&mut builder.emit_as(Role::Extremum), candidates);
    let phi = builder.emit().header_phi(PhiKind::Reduction, ty.vector(vf), at_start);
    let emit = &mut builder.emit_as(Role::Extremum);
    let seen = emit.binary(BinaryOp::Or, phi, now);
    emit.set_backedge(phi, seen);
    seen
}
