//! Recurrences whose steps compose: clamped sums, and linear ones of several phis.

use itertools::Itertools;

use super::body::{Body, Next};
use super::features::Features as F;
use super::value::{I8, Value};

impl Body {
    pub(super) fn clamped_sum(&mut self) {
        let ty = self.int_type();
        let phi = self.carry_any("%level", ty);
        let (sums, bounds) = self.dice.pick(&[
            (["add nsw", "sub nsw", "@sadd.sat", "@ssub.sat"], ["@smin", "@smax"]),
            (["add nuw", "sub nuw", "@uadd.sat", "@usub.sat"], ["@umin", "@umax"]),
        ]);
        let step = |body: &mut Body| {
            let mut level = phi;
            for at in 0..body.dice.between(2, 4) {
                let op = if at == 0 || body.dice.chance(20) {
                    body.dice.pick(&sums)
                } else {
                    body.dice.pick(&bounds)
                };
                let op =
                    if body.may(F::NEAR_MISSES, 8) { body.dice.pick(&["add", "@smin", "@umax"]) } else { op };
                let other = body.small_or_any(phi);
                level = body.w.op(op, level, other);
            }
            level
        };
        let next = if self.may(F::BRANCHES, 20) {
            let condition = self.condition();
            self.either(condition, phi, step)
        } else {
            step(self)
        };
        if self.dice.chance(70) { self.close_as_running(phi, next) } else { self.close_as_result(phi, next) }
    }

    /// An operand for `like`. A small one lets a sum that must not overflow run for a while.
    fn small_or_any(&mut self, like: Value) -> Value {
        if like.ty.bits() <= 8 || self.dice.chance(50) {
            return self.second(like.ty);
        }
        let byte = self.operand(I8);
        self.w.resize("sext", byte, like.ty)
    }

    /// A filter whose older outputs move down a chain of phis, or phis that all take from each other.
    pub(super) fn higher_order(&mut self) {
        let is_float = self.may(F::FLOATS | F::REASSOCIATION, 25);
        let ty = if is_float { self.float_type() } else { self.int_type() };
        let phis = (0..self.dice.between(2, 3)).map(|_| self.carry_any("%state", ty)).collect_vec();
        let term = if is_float { self.exact_term(ty) } else { self.second(ty) };
        if is_float {
            self.allow_reassociation();
        }
        let mixed = |body: &mut Body| {
            let mut sum = term;
            for &phi in &phis {
                // No power of such factors overflows.
                let factor =
                    if is_float { ty.float(body.dice.pick(&[0.25, -0.25])) } else { body.second(ty) };
                let product = body.w.op(if is_float { "fmul" } else { "mul" }, phi, factor);
                let ops = if is_float { ["fadd", "fsub"] } else { ["add", "sub"] };
                sum = body.w.op(body.dice.pick(&ops), sum, product);
            }
            sum
        };
        let next = mixed(self);
        for (&earlier, &later) in phis.iter().tuple_windows() {
            let value = if self.dice.chance(25) { mixed(self) } else { earlier };
            self.close(later, Next::Value(value));
        }
        if self.dice.chance(60) {
            self.close_as_running(phis[0], next)
        } else {
            self.close_as_result(phis[0], next)
        }
        self.w.math = "";
    }
}
