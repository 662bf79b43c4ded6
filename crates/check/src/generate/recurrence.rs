//! First-order recurrences, inductions used as data, and the serial cycles that resemble them.
//!
//! A recurrence takes a previous value of lower [rank](Value::rank) than its own, so however many there are,
//! and wherever their users stand, they close no cycle.

use super::body::{Body, Carried, Next};
use super::features::{ALWAYS, Features as F};
use super::value::{I1, I8, I64, Value};

impl Body {
    /// A header phi that outranks every value so far.
    pub(super) fn ranked(&mut self, start: Value) -> Value {
        let phi = Value { rank: self.carried.len() as u32 + 1, ..self.w.name("%rec", start.ty) };
        self.carried.push(Carried { phi, start, next: Next::Value(phi) });
        phi
    }

    pub(super) fn recurrence(&mut self) {
        self.add(&[
            (20, ALWAYS, Body::data_recurrence),
            (2, F::MIXED_WIDTHS, Body::flag_recurrence),
            (2, F::GATHERS, Body::address_recurrence),
        ]);
    }

    fn data_recurrence(&mut self) {
        let ty = self.data_type();
        let start = self.invariant(ty);
        let phi = self.ranked(start);
        if self.may(F::LIVE_OUTS, 20) {
            self.keep_phi(phi);
        }
        // A delay line, in which each phi is the previous value of the next.
        let mut oldest = phi;
        for _ in 0..self.dice.pick(&[0, 0, 0, 0, 0, 0, 1, 1, 2]) {
            let start = self.invariant(ty);
            let older = self.ranked(start);
            self.close(older, Next::Value(oldest));
            if self.dice.chance(60) {
                self.offer(oldest)
            }
            oldest = older;
        }
        let (before, after) =
            self.dice.pick(&[(1, 0), (1, 0), (1, 0), (0, 1), (0, 1), (1, 1), (1, 1), (2, 0), (0, 0)]);
        if before + after == 0 {
            if self.may(F::LIVE_OUTS, 50) { self.keep_phi(oldest) } else { self.offer(oldest) }
        }
        (0..before).for_each(|_| self.use_recurrence(oldest));
        if after == 0 && self.dice.chance(50) {
            return self.close(phi, Next::Later(Box::new(self.dice)));
        }
        let previous = self.previous_for(phi);
        for _ in 0..after {
            let both = self.combine(previous, oldest);
            self.offer(both);
        }
    }

    fn use_recurrence(&mut self, phi: Value) {
        let user = match self.dice.below(12) {
            0..=4 => self.compute(phi),
            5 | 6 => {
                let first = self.compute(phi);
                self.compute(first)
            }
            7 | 8 => {
                let (left, right) = (self.compute(phi), self.compute(phi));
                self.combine(left, right)
            }
            9 if self.features.contains(F::BRANCHES) => self.branch_on(phi, 1),
            10 if self.features.contains(F::DIVISION) && !phi.ty.is_float() => self.guarded_division(phi),
            _ => return self.store(phi),
        };
        self.share(phi);
        self.offer(user);
    }

    /// Chooses the previous value of `phi`, and closes it.
    fn previous_for(&mut self, phi: Value) -> Value {
        let ty = phi.ty;
        let previous = match self.dice.below(20) {
            16 => self.invariant(ty),
            17 if !ty.is_float() => {
                let index = self.index();
                self.convert(index, ty)
            }
            18 if self.features.contains(F::BRANCHES) => {
                let x = self.load_apart(ty);
                let condition = self.condition_on(x);
                self.guarded(condition, x, |body| body.load_apart(ty))
            }
            14 | 15 if ty.bits() > 8 && !ty.is_float() && self.features.contains(F::NARROWING) => {
                let narrow = self.load_apart(I8);
                let extended = self.w.cast(self.dice.pick(&["zext", "sext"]), narrow, ty);
                self.share(extended)
            }
            19 if self.may(F::CYCLES, 60) => self.operand(ty),
            _ => self.take(ty, phi.rank).unwrap_or_else(|| {
                let (loaded, operand) = (self.load_apart(ty), self.constant(ty));
                let previous = if self.dice.chance(40) { self.combine(loaded, operand) } else { loaded };
                self.share(previous)
            }),
        };
        if self.may(F::LIVE_OUTS, 12) {
            self.close_as_result(phi, previous);
        } else {
            self.close(phi, Next::Value(previous));
        }
        previous
    }

    /// Closes the recurrences that waited for the end of the body.
    pub(super) fn choose_previous_values(&mut self) {
        for position in 0..self.carried.len() {
            if let Next::Later(dice) = &self.carried[position].next {
                self.dice = **dice;
                self.previous_for(self.carried[position].phi);
            }
        }
    }

    /// An edge detector: a condition, and the same condition one iteration ago.
    fn flag_recurrence(&mut self) {
        let (now, start) = (self.condition(), I1.constant(self.dice.between(0, 1)));
        let before = self.ranked(start);
        self.close(before, Next::Value(now));
        let edge = self.w.op(self.dice.pick(&["xor", "and", "or"]), before, now);
        self.offer(edge);
    }

    /// A load through the pointer or the index of the iteration before.
    fn address_recurrence(&mut self) {
        let (ty, array) = (self.element_type(), self.private_array());
        let index = if self.dice.chance(50) { self.data_index() } else { self.index() };
        let carries_pointer = self.dice.chance(50);
        let phi = self.ranked(if carries_pointer { array } else { I64.constant(0) });
        let address = if carries_pointer { phi } else { self.w.element(ty, array, phi) };
        let loaded = self.w.load(ty, address);
        let previous = if carries_pointer { self.w.element(ty, array, index) } else { self.w.plus(index, 1) };
        self.close(phi, Next::Value(previous));
        self.offer(loaded);
    }

    pub(super) fn data_induction(&mut self) {
        if self.may(F::FLOATS | F::REASSOCIATION, 25) {
            return self.float_induction("reassoc nsz ");
        }
        if self.may(F::FLOATS | F::RANGES, 35) {
            return self.float_counter();
        }
        if self.may(F::FLOATS | F::NEAR_MISSES, 8) {
            return self.float_induction("");
        }
        let ty = self.int_type();
        let (start, step) = (self.invariant(ty), self.invariant(ty));
        let phi = if self.dice.chance(30) { self.index() } else { self.induction(start, step) };
        if self.may(F::LIVE_OUTS, 25) {
            self.keep_phi(phi);
        }
        let ty = if self.may(F::FLOATS, 20) { self.float_type() } else { phi.ty };
        let value = self.convert(phi, ty);
        self.offer(value);
    }

    fn float_induction(&mut self, math: &'static str) {
        let ty = self.float_type();
        let (phi, step) = (self.carry_any("%ramp", ty), self.invariant(ty));
        self.w.math = math;
        let next = self.w.op(self.dice.pick(&["fadd", "fsub"]), phi, step);
        self.close_as_running(phi, next);
        self.w.math = "";
    }

    /// A strict float that steps by a constant, and may or may not have to round on the way.
    fn float_counter(&mut self) {
        let ty = self.float_type();
        let start = self.dice.pick(&[0.0, 0.5, -7.0, -0.0, 16_776_000.0, 16_777_200.0, 0.1f32.into()]);
        let step = self.dice.pick(&[1.0, 2.0, 0.25, -1.5, 15_001.0, 400_001.0, 0.1f32.into()]);
        let phi = self.carry("%ramp", ty.float(start));
        let next = self.w.op(self.dice.pick(&["fadd", "fsub"]), phi, ty.float(step));
        self.close_as_running(phi, next);
    }

    /// A cycle that no algebra breaks.
    pub(super) fn serial_cycle(&mut self) {
        let ty = self.int_type();
        let (phi, x) = (self.carry_any("%serial", ty), self.operand(ty));
        let mixed = match self.dice.below(6) {
            0 => self.w.op("mul", phi, phi),
            1 => self.w.call("fshl", &[phi, phi, ty.constant(3)]),
            2 => self.w.op_by("lshr", phi, 1),
            3 => {
                let (table, low) = (self.private_array(), self.w.resize("zext", phi, I8));
                let address = self.w.element(ty.in_memory(), table, low);
                let loaded = self.w.load(ty.in_memory(), address);
                self.convert(loaded, ty)
            }
            kind => return self.two_phi_cycle(phi, (kind == 4).then_some(x)),
        };
        let next = self.w.op(self.dice.pick(&["add", "xor"]), mixed, x);
        self.close_as_running(phi, next);
    }

    /// Two phis that feed each other, through an operation with `x` or else by a bare swap.
    fn two_phi_cycle(&mut self, first: Value, x: Option<Value>) {
        let second = self.carry_any("%serial", first.ty);
        let next = x.map_or(second, |x| self.combine(second, x));
        self.close(second, Next::Value(first));
        self.close_as_running(first, next);
    }
}
