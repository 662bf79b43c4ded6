//! Scans: folds whose running value is used.
//!
//! A scan is log2(VF) first-order recurrences. Each doubles a window that slides over the terms, across vectors,
//! until it is a whole vector long; then a lane's result is its window joined to the result one vector earlier.
//!
//! ```text
//! a = t + splice 1 of t;  b = a + splice 2 of a;  out = previous out + b      (VF 4)
//! ```
//!
//! The start value is the term of iteration -1, and all terms before it are the identity. The steps are methods of the
//! builder, since every other scan takes them too.

use itertools::{Itertools, izip};
use lanefold_analysis::Operator;
use lanefold_ir::{BinaryOp, Flags};

use super::algebra;
use super::reduction::{last_step, terms, widen_link};
use crate::outline::{CycleRecipe, FoldRecipe, WidenPhi};
use crate::{Emitter, LoopBuilder, Needs, PhiKind, RecipeId, Role, Site};

/// The bytes that cheap shuffles stay within.
const HALF_BYTES: u64 = 16;

impl LoopBuilder<'_> {
    /// The distances 1, 2, 4 and so on by which a window doubles until it is a vector long.
    pub fn doublings(&self) -> impl Iterator<Item = u32> + use<> {
        (0..self.vf().ilog2()).map(|level| 1 << level)
    }

    /// The vector `lanes` as it was `distance` iterations earlier, for a distance of at most VF. `history` stands for the
    /// vector before the first: a scalar fills it, and either must be known before the loop.
    pub fn delayed(&mut self, lanes: RecipeId, distance: u32, history: RecipeId) -> RecipeId {
        let history = self.spread_before(history);
        let ty = self.ty(lanes);
        let previous = self.emit().header_phi(PhiKind::Recurrence, ty, history);
        let emit = &mut self.emit_as(Role::Scan);
        emit.set_backedge(previous, lanes);
        emit.splice(previous, lanes, distance)
    }

    /// Ends a scan, and defines all of its cycle's values. For each of the cycle's phis in order, `carried` pairs a
    /// [`widen_phi`](Self::widen_phi) whose last lane starts as the phi does with the phi's next value in every lane,
    /// which becomes its backedge.
    pub fn finish_scan(&mut self, cycle: &CycleRecipe, carried: &[(RecipeId, RecipeId)]) -> Needs {
        assert_eq!(carried.len(), cycle.phis.len(), "a scan carries one vector for each phi of its cycle");
        let lanes =
            carried.iter().map(|&(previous, next)| self.emit().splice(previous, next, 1)).collect_vec();
        self.finish_scan_with(cycle, carried, &lanes)
    }

    /// The same, given the phis' own values.
    fn finish_scan_with(
        &mut self,
        cycle: &CycleRecipe,
        carried: &[(RecipeId, RecipeId)],
        lanes: &[RecipeId],
    ) -> Needs {
        let mut needs = Needs::default();
        for (&phi, &(previous, next)) in cycle.phis.iter().zip(carried) {
            self.emit().set_backedge(previous, next);
            needs = needs.and(Needs::last_lane(phi, previous));
        }
        self.define_cycle(cycle, lanes, &carried.iter().map(|&(_, next)| next).collect_vec());
        needs
    }

    /// Defines a cycle's values from the true lanes of its phis, and from their `next` values where those are known.
    /// Whatever nothing reads is dead code.
    pub(super) fn define_cycle(&mut self, cycle: &CycleRecipe, phis: &[RecipeId], next: &[RecipeId]) {
        for (phi, &lanes) in izip!(&cycle.phis, phis) {
            self.define(phi.value, lanes);
        }
        for link in &cycle.operations {
            let known = izip!(&cycle.phis, next).find(|(phi, _)| phi.backedge == link.result);
            let lanes = match known {
                Some((_, &next)) => next,
                None => widen_link(cycle, link, self, link.flags - Flags::POISONING),
            };
            self.define(link.result, lanes);
        }
    }

    /// The vector before the first: `filler`, with the phi's start in the last lane.
    pub(super) fn history(&mut self, phi: WidenPhi, filler: RecipeId) -> RecipeId {
        let start = self.start(phi);
        let last = self.vf() - 1;
        let filler = self.spread_before(filler);
        self.before().with_lane(filler, last, start)
    }

    /// Ends the scan of a cycle with one phi. `step` takes the results from one vector to the next.
    pub(super) fn scan_with(
        &mut self,
        cycle: &CycleRecipe,
        history: RecipeId,
        step: impl FnOnce(&mut Self, RecipeId) -> RecipeId,
    ) -> Needs {
        let carried = self.step_scan(cycle, history, step);
        self.finish_scan(cycle, &[carried])
    }

    fn step_scan(
        &mut self,
        cycle: &CycleRecipe,
        history: RecipeId,
        step: impl FnOnce(&mut Self, RecipeId) -> RecipeId,
    ) -> (RecipeId, RecipeId) {
        let previous = self.widen_phi(cycle.phi(), PhiKind::Scan, history);
        let results = step(self, previous);
        (previous, last_step(self, cycle.last_step, results))
    }

    /// A scan that starts over at some iterations. `join` takes the result before a stretch of iterations, and that
    /// stretch's flag and own result.
    pub(super) fn segmented_scan(
        &mut self,
        cycle: &CycleRecipe,
        history: RecipeId,
        Segments { mut flags, union, role }: Segments,
        mut values: RecipeId,
        join: impl Fn(&mut Emitter<'_>, RecipeId, RecipeId, RecipeId) -> RecipeId,
    ) -> Needs {
        let lane = self.ty(flags).lane();
        let ones = self.emit().number(lane, -1);
        for distance in self.doublings() {
            let earlier = self.delayed(values, distance, history);
            let earlier_flags = self.delayed(flags, distance, ones);
            let emit = &mut self.emit_as(role);
            values = join(emit, earlier, flags, values);
            flags = emit.binary(union, flags, earlier_flags);
        }
        self.scan_with(cycle, history, |builder, previous| {
            join(&mut builder.emit_as(role), previous, flags, values)
        })
    }
}

/// Where the segments of a scan begin.
pub(super) struct Segments {
    /// Lanes of all ones or zero, as wide as the values. Before the loop they are all ones.
    pub(super) flags: RecipeId,
    /// Gives the flag of two stretches of iterations from that of each.
    pub(super) union: BinaryOp,
    pub(super) role: Role,
}

/// What both ways to scan a fold start from.
struct Terms {
    lanes: RecipeId,
    /// What stands for the iterations before the first.
    filler: RecipeId,
    history: RecipeId,
    /// Whether the phi is found by taking each term away from its result, which is cheaper than a splice.
    is_invertible: bool,
}

impl Terms {
    fn new(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Terms {
        let FoldRecipe { ref cycle, operator } = *recipe;
        let outline = builder.outline();
        let phi = cycle.phi();
        let mut lanes = terms(recipe, builder);
        let mut inner =
            cycle.operations.iter().map(|link| link.result).filter(|&value| value != phi.backedge);
        let needs_phi = outline.is_used(phi.value) || inner.any(|value| outline.is_used(value));
        let is_invertible = operator == Operator::Add && cycle.last_step.is_none() && needs_phi;
        // The sum before a term must not catch its poison.
        if is_invertible {
            lanes = builder.emit().freeze(lanes);
        }
        // Nothing beats a start that is NaN, not even the identity, so a minimum or maximum repeats its start.
        let filler = if operator.is_idempotent() {
            builder.start(phi)
        } else {
            algebra::identity(&mut builder.emit(), operator, outline.ty(phi.value))
        };
        Terms { lanes, filler, history: builder.history(phi, filler), is_invertible }
    }

    fn finish(
        self,
        cycle: &CycleRecipe,
        builder: &mut LoopBuilder<'_>,
        step: impl FnOnce(&mut LoopBuilder<'_>, RecipeId) -> RecipeId,
    ) -> Needs {
        let (previous, results) = builder.step_scan(cycle, self.history, step);
        if !self.is_invertible {
            return builder.finish_scan(cycle, &[(previous, results)]);
        }
        let exclusive = builder.emit_as(Role::Scan).binary(BinaryOp::Sub, results, self.lanes);
        builder.finish_scan_with(cycle, &[(previous, results)], &[exclusive])
    }
}

pub(super) fn by_doubling(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let terms = Terms::new(recipe, builder);
    let mut window = terms.lanes;
    for distance in builder.doublings() {
        let earlier = builder.delayed(window, distance, terms.history);
        window = algebra::combine(&mut builder.emit_as(Role::Scan), recipe.operator, earlier, window);
    }
    terms.finish(&recipe.cycle, builder, |builder, previous| {
        algebra::combine(&mut builder.emit_as(Role::Scan), recipe.operator, previous, window)
    })
}

pub(super) fn has_halves(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    fills_two_halves(&recipe.cycle, site)
}

pub(super) fn fills_two_halves(cycle: &CycleRecipe, site: &Site<'_>) -> bool {
    let ty = site.outline.ty(cycle.result).vector(site.vf);
    site.outline.module.store_size(ty) == Some(2 * HALF_BYTES) && site.vf >= 4
}

/// For processors on which shuffles across a register's halves are slow. Each half is scanned alone, and then gets the
/// total of all halves before it, which is that of two halves earlier joined to the two in between.
pub(super) fn by_halves(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let FoldRecipe { ref cycle, operator } = *recipe;
    let terms = Terms::new(recipe, builder);
    let vf = builder.vf();
    let half = vf / 2;
    let ty = builder.ty(terms.lanes);
    // Zeros are shifted in for free, and a term that may count twice needs nothing shifted in at all.
    let ignores_sign =
        operator == Operator::FAdd && cycle.links().iter().all(|link| link.flags.contains(Flags::NSZ));
    let emit = &mut builder.emit_as(Role::Scan);
    let identity = if ignores_sign { emit.number(ty, 0) } else { algebra::identity(emit, operator, ty) };
    let shifted_in = |lane: u32| if operator.is_idempotent() { lane } else { vf + lane };
    let mut within = terms.lanes;
    for distance in (0..half.ilog2()).map(|level| 1 << level) {
        let sources =
            (0..vf).map(|lane| if lane % half < distance { shifted_in(lane) } else { lane - distance });
        let earlier = emit.shuffle(within, Some(identity), sources);
        within = algebra::combine(emit, operator, earlier, within);
    }
    let totals = emit.shuffle(within, None, (0..vf).map(|lane| lane / half * half + half - 1));

    let filler = builder.spread_before(terms.filler);
    let start = builder.spread_before(builder.start(cycle.phi()));
    let history = builder.before().shuffle(filler, Some(start), half..vf + half);
    let two_back = builder.emit().header_phi(PhiKind::Recurrence, ty, history);
    let outside = builder.emit().header_phi(PhiKind::Scan, ty, filler);
    let emit = &mut builder.emit_as(Role::Scan);
    let one_back = emit.splice(two_back, totals, half);
    let between = algebra::combine(emit, operator, two_back, one_back);
    let earlier = algebra::combine(emit, operator, outside, between);
    let results = algebra::combine(emit, operator, earlier, within);
    emit.set_backedge(two_back, totals);
    emit.set_backedge(outside, earlier);
    terms.finish(cycle, builder, |_, _| results)
}
