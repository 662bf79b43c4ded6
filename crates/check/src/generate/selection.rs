//! Reductions that select one iteration: argmin, argmax, find-last, and float extremes without fast-math.

use super::arithmetic::{FLOAT_PREDICATES, INT_PREDICATES, MIN_MAX};
use super::body::{Body, Next};
use super::features::{ALWAYS, Features as F};
use super::value::{I8, I32, I64, Ty, Value};

/// How many of the predicates, from the first, are inequalities.
const ORDERINGS: usize = 8;

impl Body {
    pub(super) fn selection(&mut self) {
        self.add(&[
            (4, ALWAYS, Body::find_last),
            (6, ALWAYS, Body::arg_extreme),
            (3, F::CYCLES, Body::arg_extreme_by_load),
            (2, F::CYCLES, Body::extreme_by_key),
            (3, F::FLOATS, |body| body.float_extreme(Body::close_as_result)),
        ]);
    }

    /// What to remember of the chosen iteration, and a phi to hold it.
    fn payload(&mut self) -> (Value, Value) {
        let payload = match self.dice.below(10) {
            0..=4 => self.index(),
            5 | 6 => {
                let (index, ty) = (self.index(), self.choose(&[(2, ALWAYS, I32), (1, F::MIXED_WIDTHS, I8)]));
                self.w.resize("zext", index, ty)
            }
            7 if self.features.contains(F::POINTER_INDUCTIONS) => {
                let array = self.new_array();
                return (self.induction(array, I64.constant(4)), self.carry("%where", array));
            }
            _ => self.any_operand(),
        };
        (payload, self.carry_any("%where", payload.ty))
    }

    fn find_last(&mut self) {
        let (condition, (payload, phi)) = (self.condition(), self.payload());
        let next = match self.dice.below(6) {
            0..=3 => self.either(condition, phi, |_| payload),
            4 if phi.ty != Ty::Ptr && self.features.contains(F::BRANCHES) => {
                self.guarded(condition, phi, |body| body.load(phi.ty))
            }
            _ => self.w.select(condition, phi, payload),
        };
        self.close_as_result(phi, next);
    }

    /// A phi for the best so far, which often starts at the worst value.
    fn best_so_far(&mut self, ty: Ty) -> Value {
        if ty.is_float() && self.dice.chance(40) {
            let infinity = self.dice.pick(&[f64::NEG_INFINITY, f64::INFINITY]);
            return self.carry("%best", ty.float(infinity));
        }
        self.carry_any("%best", ty)
    }

    pub(super) fn float_extreme(&mut self, close: fn(&mut Body, Value, Value)) {
        let ty = self.float_type();
        let (best, x) = (self.best_so_far(ty), self.operand(ty));
        // Other predicates and arms let a NaN or a tie win, which not every loop has a parallel form for.
        let is_loose = self.may(F::NEAR_MISSES, 70);
        let predicates: &[_] = if is_loose { FLOAT_PREDICATES } else { &["olt", "ogt"] };
        let (left, right) = self.dice.order(x, best);
        let condition = self.w.compare(self.dice.pick(predicates), left, right);
        let (taken, kept) = if is_loose { self.dice.order(x, best) } else { (x, best) };
        let next = self.either(condition, kept, |_| taken);
        close(self, best, next);
    }

    /// `if (a[i] < a[k]) k = i`, which loads the best so far through an index or a pointer.
    fn arg_extreme_by_load(&mut self) {
        let (ty, array, index) = (self.element_type(), self.new_array(), self.index());
        let here = self.w.element(ty, array, index);
        let mut x = self.w.load(ty, here);
        // In a near miss, the index moves to an element that this iteration has not read.
        let distance = self.may(F::NEAR_MISSES, 10).into();
        let index = self.w.plus(index, distance);
        let start =
            self.dice.pick(&[I64.constant(0), I32.constant(0), I32.constant(1), array, I8.constant(0)]);
        let position = self.carry("%where", start);
        let (there, candidate) = if start.ty == Ty::Ptr {
            (position, self.w.element(ty, array, index))
        } else {
            let wide = self.w.resize(self.dice.pick(&["sext", "sext", "zext"]), position, I64);
            let trunc = if self.may(F::POISON_FLAGS, 50) { "trunc nsw" } else { "trunc" };
            let narrow = if start.ty == I64 { index } else { self.w.cast(trunc, index, start.ty) };
            (self.w.element(ty, array, wide), narrow)
        };
        let mut best = self.w.load(ty, there);
        if self.dice.chance(25) {
            let (op, by) = (if ty.is_float() { "fmul" } else { "xor" }, self.invariant(ty));
            let other = if self.may(F::NEAR_MISSES, 20) { self.invariant(ty) } else { by };
            (x, best) = (self.w.op(op, x, by), self.w.op(op, best, other));
        }
        let predicates = if ty.is_float() { FLOAT_PREDICATES } else { INT_PREDICATES };
        let is_better = self.w.compare(self.dice.pick(&predicates[..ORDERINGS]), x, best);
        let (taken, kept) = self.dice.order(candidate, position);
        let next = self.either(is_better, kept, |_| taken);
        if self.may(F::ALIASING, 15) {
            let value = self.invariant(ty);
            self.store_ahead(value, array, 0);
        }
        self.close_as_result(position, next);
    }

    /// `if (key(x) > key(best)) best = x`. In a near miss, the two keys differ.
    fn extreme_by_key(&mut self) {
        let x = self.any_operand();
        let (best, by, is_float) = (self.best_so_far(x.ty), self.invariant(x.ty), x.ty.is_float());
        let other = if self.may(F::NEAR_MISSES, 15) { self.invariant(x.ty) } else { by };
        let op = if is_float { "fsub" } else { self.dice.pick(&["sub", "xor", "sub nsw"]) };
        let takes_size = is_float && self.dice.chance(60);
        let [new, old] = [(x, by), (best, other)].map(|(value, by)| {
            let key = self.w.op(op, value, by);
            if takes_size { self.w.call("fabs", &[key]) } else { key }
        });
        let predicates = if is_float { FLOAT_PREDICATES } else { INT_PREDICATES };
        let is_better = self.w.compare(self.dice.pick(&predicates[..ORDERINGS]), new, old);
        let next = self.either(is_better, best, |_| x);
        self.close_as_result(best, next);
    }

    /// A strict predicate keeps the first of ties, and the others the last.
    fn arg_extreme(&mut self) {
        let x = self.any_operand();
        let (best, (payload, position)) = (self.best_so_far(x.ty), self.payload());
        let is_float = x.ty.is_float();
        let kind =
            self.dice.below(if is_float && !self.features.contains(F::NEAR_MISSES) { 4 } else { ORDERINGS });
        let predicate = if is_float { FLOAT_PREDICATES[kind % 6] } else { INT_PREDICATES[kind] };
        let (next_best, mut next_position);
        if is_float && self.may(F::NEAR_MISSES, 30) {
            // A NaN fails the test, and so replaces the best so far.
            let stays = self.w.compare(predicate, best, x);
            next_best = self.w.select(stays, best, x);
            next_position = self.w.select(stays, position, payload);
        } else if self.may(F::BRANCHES, 30) {
            let (is_better, from) = (self.w.compare(predicate, x, best), self.w.at);
            let loads = payload.ty != Ty::Ptr && self.may(if is_float { F::NEAR_MISSES } else { ALWAYS }, 50);
            let (payload, taken) =
                self.when(is_better, |body| if loads { body.load(payload.ty) } else { payload });
            next_best = self.w.phi(&[(x, taken), (best, from)]);
            next_position = self.w.phi(&[(payload, taken), (position, from)]);
        } else {
            let is_better = self.w.compare(predicate, x, best);
            next_best = if !is_float && self.dice.chance(50) {
                // A near miss pairs the compare with another order's extreme.
                let kind = kind + usize::from(self.may(F::NEAR_MISSES, 8)) * 2;
                self.w.op(MIN_MAX[kind % 4], x, best)
            } else {
                self.w.select(is_better, x, best)
            };
            next_position = self.w.select(is_better, payload, position);
        }
        if self.may(F::NEAR_MISSES, 8) {
            // The position follows a further condition that the best value ignores.
            let condition = self.condition();
            next_position = self.w.select(condition, next_position, position);
        }
        self.close_as_result(position, next_position);
        if self.dice.chance(50) {
            self.close_as_result(best, next_best);
        } else {
            self.close(best, Next::Value(next_best));
        }
    }
}
