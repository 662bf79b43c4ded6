//! Argmin and argmax. Each lane keeps its own best value, what came with it, and a stamp that says when: one more
//! than the iteration, counted from the loop's first, or zero for the start. Stamps settle ties between lanes.
//!
//! ```text
//! if %x > best: best = %x; at = i    =>    <wins> = <%x> > <best>;  <best>, <stamp> = <wins> ? <%x>, <now>
//!                                          after the loop, at = i of the least stamp among the best lanes
//! ```
//!
//! A follower with a formula, such as `at`, needs no lanes, since the winner's stamp gives it. If all are such and the
//! candidates are loaded integers, the registers of a long vector can be folded into one first and share a stamp. The
//! winning vector is then loaded again after the loop, to find the lane.

use itertools::Itertools;
use lanefold_analysis::{Affine, Operator};
use lanefold_ir::{Access, BinaryOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type};

use super::algebra;
use super::instructions::slices;
use crate::expand::{Carrier, Results};
use crate::outline::{AccessRecipe, ExtremumRecipe, Follower, Outline, ValueId};
use crate::{Emitter, LoopBuilder, Needs, Pace, PhiKind, RecipeId, RecipeKind, Role, Site};

/// The most iterations that 32-bit stamps are trusted with.
const SHORT_STAMPS: u128 = 1 << 30;

pub(super) fn expand(recipe: &ExtremumRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let outline = builder.outline();
    let leader = recipe.cycle.phi();
    let vf = builder.vf();
    builder.freeze_start(leader);
    let (stamp_type, max_passes) = stamps_for(recipe, builder);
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

/// The type of a stamp, and the most passes that it can count.
fn stamps_for(recipe: &ExtremumRecipe, builder: &LoopBuilder<'_>) -> (Type, Option<u128>) {
    let Site { outline, vf, pace, .. } = builder.site();
    if outline.module.store_size(outline.ty(recipe.candidate)) <= Some(4) && pace == Pace::Whole {
        (Type::I32, Some(SHORT_STAMPS / u128::from(vf * builder.uf)))
    } else {
        (builder.index(), None)
    }
}

pub(super) fn can_read_again(recipe: &ExtremumRecipe, site: &Site<'_>) -> bool {
    let outline = site.outline;
    let is_plain = |load: &AccessRecipe| {
        load.mask.is_none()
            && load.access.is_consecutive()
            && load.access.ty.is_int()
            && load.access.size <= 8
    };
    outline.lasting_load(recipe.candidate).is_some_and(is_plain)
        && recipe.guards.is_empty()
        && recipe.followers.iter().all(|follower| lanes_of(follower, outline).is_none())
}

pub(super) fn by_vectors(recipe: &ExtremumRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let Site { outline, target, vf, pace, .. } = builder.site();
    let load = outline.lasting_load(recipe.candidate).expect("the strategy applies");
    let lanes = target.vector_bits() / (8 * load.access.size);
    // One register has nothing to fold, and a vector under a mask cannot be loaded again whole.
    if vf <= lanes || lanes < 2 || pace != Pace::Whole {
        return expand(recipe, builder);
    }
    builder.freeze_start(recipe.cycle.phi());
    let (stamp_type, max_passes) = stamps_for(recipe, builder);
    let stamps = stamp_type.vector(lanes);
    let candidates = builder.vector(recipe.candidate);
    let start = builder.start(recipe.cycle.phi());
    let start = builder.before().spread(start, lanes);

    let emit = &mut builder.emit_as(Role::Extremum);
    let [never, first, step] = [0, 1, vf].map(|number| emit.number(stamps, number.into()));
    let now = emit.header_phi(PhiKind::Induction, stamps, first);
    let best = emit.header_phi(PhiKind::Reduction, emit.ty(start), start);
    let stamp = emit.header_phi(PhiKind::Reduction, stamps, never);
    let registers = slices(emit, candidates, lanes).into_iter();
    let folded = registers.tree_reduce(|a, b| algebra::combine(emit, recipe.operator, a, b));
    let folded = folded.expect("a vector has a slice");
    let wins = emit.lanewise(recipe.wins.clone(), Type::I1, Flags::empty(), &[folded, best]);
    let next_best = algebra::combine(emit, recipe.operator, best, folded);
    let next_stamp = emit.select(wins, now, stamp);
    let later = emit.binary(BinaryOp::Add, now, step);
    for (phi, next) in [(best, next_best), (stamp, next_stamp), (now, later)] {
        emit.set_backedge(phi, next);
    }

    let phis = vec![builder.per_part(best), builder.per_part(stamp)];
    let recipe = recipe.clone();
    let carrier = Carrier::new(phis, move |builder, carried, results| {
        let (best, stamp) = best_and_stamp(&recipe, builder, carried[0], carried[1]);
        let is_start = builder.emit_as(Role::Result).icmp_with(IntPredicate::Eq, stamp, 0);
        let iteration = search_vector(&recipe, builder, best, stamp);
        results.values.insert(recipe.cycle.phi().value, best);
        follow(&recipe, builder, is_start, iteration, &[], results);
    });
    Needs { max_passes, ..Needs::from(carrier) }
}

/// The iteration that gave `best`, in the vector that has this stamp.
fn search_vector(
    recipe: &ExtremumRecipe,
    builder: &mut LoopBuilder<'_>,
    best: RecipeId,
    stamp: RecipeId,
) -> RecipeId {
    let LoopBuilder { first, iteration: last, site: Site { outline, vf, .. }, .. } = *builder;
    let load = outline.lasting_load(recipe.candidate).expect("the strategy applies");
    let line = load.line(builder);
    let index = builder.index();
    let emit = &mut builder.emit_as(Role::Result);
    // The stamp may be the start's, or poison, and the address must still be one that the loop has read.
    let stamp = emit.freeze(stamp);
    let stamp = emit.resize(stamp, index, false);
    let elapsed = emit.binary_by(BinaryOp::Sub, stamp, 1);
    let most = emit.binary(BinaryOp::Sub, last, first);
    let elapsed = emit.intrinsic(Intrinsic::UMin, &[elapsed, most]);
    let iteration = emit.binary(BinaryOp::Add, first, elapsed);

    let address = load.lowest_at(builder.emit(), line, iteration, vf);
    let emit = &mut builder.emit_as(Role::Result);
    let loaded = emit.op(Op::Load(load.lane_alignment()), load.access.ty.vector(vf), &[address]);
    let candidates = load.in_memory_order(emit, loaded);
    let ties = emit.icmp(IntPredicate::Eq, candidates, best);
    let bits = emit.mask_bits(ties);
    let may_be_zero = emit.number(Type::I1, 0);
    let lane = if recipe.takes_ties {
        let above = emit.intrinsic(Intrinsic::Ctlz, &[bits, may_be_zero]);
        emit.binary_by(BinaryOp::Xor, above, (vf - 1).into())
    } else {
        emit.intrinsic(Intrinsic::Cttz, &[bits, may_be_zero])
    };
    let lane = emit.resize(lane, index, false);
    emit.binary(BinaryOp::Add, iteration, lane)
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
    let leader = recipe.cycle.phi();
    let start = builder.start(leader);
    let first = builder.first;
    let (mut best, stamp) = best_and_stamp(recipe, builder, bests, stamps);
    let emit = &mut builder.emit_as(Role::Result);
    let is_start = emit.icmp_with(IntPredicate::Eq, stamp, 0);
    let elapsed = emit.binary_by(BinaryOp::Sub, stamp, 1);
    let lane = emit.binary_by(BinaryOp::URem, elapsed, emit.ty(stamps).lanes().into());
    let elapsed = emit.resize(elapsed, emit.ty(first), false);
    let iteration = emit.binary(BinaryOp::Add, first, elapsed);
    // Of two zeros, only the winner's lane has the right one.
    if emit.ty(best).is_float() {
        let winner = emit.lane_at(bests, lane);
        best = emit.select(is_start, start, winner);
    }
    results.values.insert(leader.value, best);
    let followed = followed.iter().map(|&lanes| emit.lane_at(lanes, lane)).collect_vec();
    follow(recipe, builder, is_start, iteration, &followed, results);
}

/// The best of all lanes, and the stamp that wins among those that have it.
fn best_and_stamp(
    recipe: &ExtremumRecipe,
    builder: &mut LoopBuilder<'_>,
    bests: RecipeId,
    stamps: RecipeId,
) -> (RecipeId, RecipeId) {
    let start = builder.start(recipe.cycle.phi());
    let emit = &mut builder.emit_as(Role::Result);
    let best = algebra::fold_lanes(emit, recipe.operator, start, bests);
    // A start that is NaN is never beaten, and then every lane ties.
    let is_float = emit.ty(best).is_float();
    let equal = if is_float { Op::FCmp(FloatPredicate::Ueq) } else { Op::ICmp(IntPredicate::Eq) };
    let ties = emit.lanewise(equal, Type::I1, Flags::empty(), &[bests, best]);
    let order = if recipe.takes_ties { Operator::UMax } else { Operator::UMin };
    let loser = algebra::identity(emit, order, emit.ty(stamps).lane());
    let candidates = emit.select(ties, stamps, loser);
    (best, algebra::fold_lanes(emit, order, loser, candidates))
}

/// Gives each follower its value in the winning iteration. `followed` has those of the followers with lanes.
fn follow(
    recipe: &ExtremumRecipe,
    builder: &mut LoopBuilder<'_>,
    is_start: RecipeId,
    iteration: RecipeId,
    followed: &[RecipeId],
    results: &mut Results,
) {
    let mut followed = followed.iter();
    for (&phi, follower) in recipe.cycle.phis[1..].iter().zip(&recipe.followers) {
        let start = builder.start(phi);
        let winner = match follower {
            Follower::Load { address, align } => {
                load_unless(builder, is_start, address, *align, builder.ty(start), iteration)
            }
            Follower::Value(value) => match builder.outline().formula(*value) {
                Some(formula) => builder.line(formula).at(&mut builder.emit_as(Role::Result), iteration),
                None => *followed.next().expect("it has lanes"),
            },
        };
        results.values.insert(phi.value, builder.emit_as(Role::Result).select(is_start, start, winner));
    }
}

/// What a load gave in one iteration, or anything at all if `is_idle`.
pub(super) fn load_unless(
    builder: &mut LoopBuilder<'_>,
    is_idle: RecipeId,
    address: &Affine,
    align: u32,
    ty: Type,
    iteration: RecipeId,
) -> RecipeId {
    let line = builder.line(address);
    let emit = &mut builder.emit_as(Role::Result);
    let address = line.at(emit, iteration);
    let nowhere = emit.emit(RecipeKind::Scratch(ty, align), Type::PTR, &[]);
    let address = emit.select(is_idle, nowhere, address);
    emit.op(Op::Load(Access::aligned(align)), ty, &[address])
}

/// A vector with a negative lane once the start or any candidate has been NaN. The loop's work is then thrown away.
fn watch_for_nan(recipe: &ExtremumRecipe, builder: &mut LoopBuilder<'_>, candidates: RecipeId) -> RecipeId {
    let start = builder.start(recipe.cycle.phi());
    let vf = builder.vf();
    let ty = Type::int(builder.ty(start).float_bits().expect("only a float is NaN"));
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
