//! Scans: folds whose running value is used.
//!
//! A scan is log2(VF) first-order recurrences. Each doubles a window that slides over the terms, across vectors,
//! until it is a whole vector long; then a lane's result is its window joined to the result one vector earlier.
//!
//! ```text
//! a = t + splice 1 of t;  b = a + splice 2 of a;  out = previous out + b      (VF 4)
//! ```
//!
//! The start value is the term of iteration -1, and all terms before it are the identity.

use lanefold_analysis::{Cycle, Operand, Operator};
use lanefold_ir::{BinaryOp, Flags};

use super::algebra;
use super::carriers::Carrier;
use super::stage::Stage;
use crate::{PhiKind, RecipeId, RecipeKind, Role};

/// The part of a register that cheap shuffles stay within.
const HALF_BITS: u32 = 128;

impl<'a> Stage<'a, '_> {
    pub(super) fn scan(&mut self, cycle: &'a Cycle, operator: Operator) {
        let (terms, ty) = (self.terms(cycle, operator), self.body[cycle.phi()].ty);
        // The sum before a term is found by taking the term away again, and must not catch its poison.
        let is_invertible =
            operator == Operator::Add && cycle.wrap.is_none() && self.body.users(cycle.phi()).len() > 1;
        let terms = if is_invertible { self.emit().freeze(terms) } else { terms };
        let identity = algebra::identity(&mut self.emit(), operator, ty);
        // Nothing beats a start that is NaN, not even the identity, so a minimum or maximum repeats its start.
        let (filler, mut window) =
            (if operator.is_idempotent() { self.start(cycle.phi()) } else { identity }, terms);
        let history = self.history(cycle, filler);
        let addends = is_invertible.then_some(terms);
        if self.target.vector_bits() > HALF_BITS
            && self.module.store_size(ty.vector(self.vf)) == Some((2 * HALF_BITS / 8).into())
            && self.vf >= 4
        {
            let results = self.scan_by_halves(cycle, operator, terms, filler);
            return self.finish_scan(cycle, history, addends, |_, _| results);
        }
        for distance in self.doublings() {
            let earlier = self.delayed(window, distance, history);
            window = algebra::combine(&mut self.emit_as(Role::Scan), operator, earlier, window);
        }

        self.finish_scan(cycle, history, addends, |stage, previous| {
            algebra::combine(&mut stage.emit_as(Role::Scan), operator, previous, window)
        });
    }

    /// The same where shuffles across a register's halves are slow: each half is scanned alone, and then gets the
    /// total of all halves before it, which is that of two halves earlier joined to the two in between.
    fn scan_by_halves(
        &mut self,
        cycle: &Cycle,
        operator: Operator,
        terms: RecipeId,
        filler: RecipeId,
    ) -> RecipeId {
        let (vf, half, ty, start) = (self.vf, self.vf / 2, self.plan[terms].ty, self.start(cycle.phi()));
        // Zeros are shifted in for free, and a term that may count twice needs nothing shifted in at all.
        let ignores_sign = operator == Operator::FAdd
            && cycle.links().all(|link| self.body[link].flags.contains(Flags::NSZ));
        let emit = &mut self.emit_as(Role::Scan);
        let identity = if ignores_sign { emit.number(ty, 0) } else { algebra::identity(emit, operator, ty) };
        let mut within = terms;
        for distance in (0..half.ilog2()).map(|level| 1 << level) {
            let short = |lane: u32| if operator.is_idempotent() { lane } else { vf + lane };
            let earlier = emit.shuffle(
                within,
                Some(identity),
                (0..vf).map(|lane| if lane % half < distance { short(lane) } else { lane - distance }),
            );
            within = algebra::combine(emit, operator, earlier, within);
        }
        let totals = emit.shuffle(within, None, (0..vf).map(|lane| lane / half * half + half - 1));

        let before = &mut self.before();
        let (filler, start) = (before.spread(filler, vf), before.spread(start, vf));
        let history = before.shuffle(filler, Some(start), half..vf + half);
        let (two_back, outside) =
            (self.phi(PhiKind::Recurrence, false, history, ty), self.phi(PhiKind::Scan, false, filler, ty));
        let emit = &mut self.emit_as(Role::Scan);
        let one_back = emit.emit(RecipeKind::Splice(half), ty, &[two_back, totals]);
        let between = algebra::combine(emit, operator, two_back, one_back);
        let earlier = algebra::combine(emit, operator, outside, between);
        let results = algebra::combine(emit, operator, earlier, within);
        self.set_backedge(two_back, totals);
        self.set_backedge(outside, earlier);
        results
    }

    pub(super) fn doublings(&self) -> impl Iterator<Item = u32> + use<> {
        (0..self.vf.ilog2()).map(|level| 1 << level)
    }

    /// The vector before the first: `filler`, with the cycle's start in the last lane.
    pub(super) fn history(&mut self, cycle: &Cycle, filler: RecipeId) -> RecipeId {
        let (start, vf) = (self.start(cycle.phi()), self.vf);
        let before = &mut self.before();
        let filler = before.spread(filler, vf);
        algebra::with_lane(before, filler, vf - 1, start)
    }

    /// `value` as it was `distance` iterations earlier.
    pub(super) fn delayed(&mut self, value: RecipeId, distance: u32, history: RecipeId) -> RecipeId {
        let ty = self.plan[value].ty;
        let phi = self.phi(PhiKind::Recurrence, false, history, ty);
        self.set_backedge(phi, value);
        self.emit_as(Role::Scan).emit(RecipeKind::Splice(distance), ty, &[phi, value])
    }

    /// Carries the results from vector to vector with `step`, and gives every node of the cycle its true value.
    /// The phi is the result one lane earlier or, more cheaply, the result less its `addends`.
    pub(super) fn finish_scan(
        &mut self,
        cycle: &'a Cycle,
        history: RecipeId,
        addends: Option<RecipeId>,
        step: impl FnOnce(&mut Self, RecipeId) -> RecipeId,
    ) {
        let (node, ty) = (cycle.phi(), self.plan[history].ty);
        let phi = self.named_phi(PhiKind::Scan, false, history, node);
        let results = step(self, phi);
        let results = self.wrap(cycle, results);
        self.set_backedge(phi, results);
        let exclusive = match addends {
            Some(addends) => self.emit_as(Role::Scan).binary(BinaryOp::Sub, results, addends),
            None => self.emit().emit(RecipeKind::Splice(1), ty, &[phi, results]),
        };
        self.publish(cycle, exclusive, Some(results));
        self.carriers.push(Carrier::LastLane { node, phi });
    }

    /// Computes a cycle's nodes from the true values of its phi. Whatever nothing reads is dead code.
    pub(super) fn publish(&mut self, cycle: &Cycle, phi: RecipeId, next: Option<RecipeId>) {
        self.values[cycle.phi()] = Some(phi);
        for &node in &cycle.nodes[1..] {
            let is_next = self.body[cycle.phi()].backedge() == Some(Operand::Node(node));
            let flags = self.body[node].flags - Flags::POISONING;
            self.values[node] = Some(next.filter(|_| is_next).unwrap_or_else(|| self.compute(node, flags)));
        }
    }
}
