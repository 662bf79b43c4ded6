//! Linear recurrences `x = a * x + b`, in their several spellings.

use super::body::Body;
use super::features::Features as F;
use super::value::Value;
use super::writer::ENTRY;

impl Body {
    pub(super) fn linear_recurrence(&mut self) {
        let is_float = self.may(F::FLOATS | F::REASSOCIATION, 22);
        let (phi, next) = if is_float { self.float_linear() } else { self.int_linear() };
        if self.dice.chance(50) {
            self.close_as_running(phi, next);
        } else {
            self.close_as_result(phi, next);
        }
        self.w.math = "";
    }

    fn int_linear(&mut self) -> (Value, Value) {
        let ty = self.int_type();
        let phi = self.carry_any("%hash", ty);
        // With an invariant `b`, this is a congruential generator.
        let b = if self.dice.chance(25) { self.invariant(ty) } else { self.operand(ty) };
        if self.dice.chance(15) {
            return (phi, self.segmented_sum(phi, b));
        }
        let step = |body: &mut Body| {
            let scaled = body.scale(phi);
            let op = if body.may(F::NEAR_MISSES, 10) { body.dice.pick(&["xor", "or"]) } else { "add" };
            let op = if body.dice.chance(15) { "sub" } else { op };
            let (left, right) = body.dice.order(scaled, b);
            let sum = body.w.op(op, left, right);
            if body.dice.chance(10) { body.w.times(sum, 5) } else { sum }
        };
        if !self.dice.chance(12) {
            let next = step(self);
            if !self.dice.chance(20) {
                return (phi, next);
            }
            let mask = (1 << self.dice.between(2, i64::from(ty.bits()) - 2)) - 1;
            self.offer(next);
            return (phi, self.w.op_by("and", next, mask));
        }
        let condition = self.condition();
        (phi, self.either(condition, phi, step))
    }

    /// A sum that a condition starts over, before or after it takes its term.
    fn segmented_sum(&mut self, phi: Value, term: Value) -> Value {
        let (goes_on, restart, op) =
            (self.condition(), self.invariant(phi.ty), self.dice.pick(&["add", "sub"]));
        if self.dice.chance(50) {
            return self.either(goes_on, restart, |body| body.w.op(op, phi, term));
        }
        let kept = self.w.select(goes_on, phi, restart);
        self.w.op(op, kept, term)
    }

    fn scale(&mut self, x: Value) -> Value {
        let a = match self.dice.below(10) {
            0..=3 => x.ty.constant(self.dice.pick(&[31, 3, 33, -1, 2, 1_664_525])),
            4 | 5 => self.argument(x.ty),
            6 => self.operand(x.ty),
            kind => {
                let shift = if self.may(F::NEAR_MISSES, 12) { "lshr" } else { "shl" };
                let shifted = self.w.op_by(shift, x, self.dice.between(1, 4));
                return if kind == 7 {
                    shifted
                } else {
                    self.w.op(self.dice.pick(&["add", "sub"]), shifted, x)
                };
            }
        };
        self.w.op("mul", x, a)
    }

    /// No coefficient exceeds one in magnitude, so that no power of it overflows. Leaves the flags in force.
    fn float_linear(&mut self) -> (Value, Value) {
        let ty = self.float_type();
        let (phi, b) = (self.carry_any("%filter", ty), self.exact_term(ty));
        let a = match self.dice.below(4) {
            0 | 1 => ty.float(self.dice.pick(&[-1.0, 0.5, -0.5, 0.25])),
            2 => self.unit_factor(ty),
            _ => {
                let sign = self.argument(ty);
                self.w.within(ENTRY, |w| {
                    let is_negative = w.compare("olt", sign, ty.constant(0));
                    w.select(is_negative, ty.constant(-1), ty.float(0.5))
                })
            }
        };
        if !self.may(F::NEAR_MISSES, 12) {
            self.allow_reassociation();
            // Powers of the factor may change the sign of a zero, so `reassoc` alone is not enough.
            if self.w.math == "reassoc " && !self.may(F::NEAR_MISSES, 100) {
                self.w.math = "reassoc nsz ";
            }
        }
        if self.dice.chance(50) {
            return (phi, self.w.call("fmuladd", &[a, phi, b]));
        }
        let scaled = self.w.op("fmul", phi, a);
        (phi, self.w.op(self.dice.pick(&["fadd", "fsub"]), scaled, b))
    }
}
