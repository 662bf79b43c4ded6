//! Reductions and scans: one associative operator on a cycle.
//!
//! Under `reassoc`, terms are fresh loads or small integers, so that sums of small inputs stay exact.

use super::arithmetic::MIN_MAX;
use super::body::{Body, Next};
use super::features::{ALWAYS, Features as F};
use super::value::{I1, I8, I16, I32, Ty, Value};

const OPERATORS: &[&str] = &[
    "add",
    "add",
    "add",
    "add",
    "sub",
    "xor",
    "or",
    "and",
    "mul",
    "@smax",
    "@smin",
    "@umax",
    "@umin",
    "@uadd.sat",
];

impl Body {
    pub(super) fn reduction(&mut self) {
        self.add(&[
            (20, ALWAYS, |body| {
                let (phi, next) = body.int_fold();
                body.close_as_result(phi, next);
            }),
            (3, ALWAYS, Body::any_of),
            (2, F::MIXED_WIDTHS, Body::masked_sum),
            (3, F::INTRINSICS, |body| body.capped_sum(Body::close_as_result)),
            (3, F::FLOATS, Body::ordered_sum),
            (5, F::FLOATS | F::REASSOCIATION, |body| body.float_fold(Body::close_as_result)),
            (3, F::NEAR_MISSES, |body| body.broken_fold(Body::close_as_result)),
        ]);
    }

    pub(super) fn scan(&mut self) {
        self.add(&[
            (14, ALWAYS, |body| {
                let (phi, next) = body.int_fold();
                body.close_as_running(phi, next);
            }),
            (4, ALWAYS, Body::keep_last),
            (3, F::FLOATS, |body| body.float_extreme(Body::close_as_running)),
            (1, F::INTRINSICS, |body| body.capped_sum(Body::close_as_running)),
            (3, F::BACKWARD_DEPENDENCES, Body::scan_through_memory),
            (3, F::FLOATS | F::REASSOCIATION, |body| body.float_fold(Body::close_as_running)),
            (2, F::NEAR_MISSES, |body| body.broken_fold(Body::close_as_running)),
        ]);
    }

    /// A phi and its next value, after one link or several.
    fn int_fold(&mut self) -> (Value, Value) {
        let ty = self.int_type();
        let op = if self.may(F::POISON_FLAGS, 8) { "add nsw" } else { self.dice.pick(OPERATORS) };
        let phi = self.carry_any("%acc", ty);
        let links = self.dice.pick(&[1, 1, 1, 1, 1, 2, 2, 3]);
        (phi, (0..links).fold(phi, |running, _| self.link(op, running, Body::operand)))
    }

    /// Folds one term into `running`, perhaps under a condition.
    fn link(&mut self, op: &str, running: Value, term: fn(&mut Body, Ty) -> Value) -> Value {
        let apply = |body: &mut Body| {
            let x = term(body, running.ty);
            let (left, right) = if op.ends_with("sub") { (running, x) } else { body.dice.order(running, x) };
            body.w.op(op, left, right)
        };
        match self.dice.below(10) {
            7 | 8 => {
                let condition = self.condition();
                self.either(condition, running, apply)
            }
            9 if MIN_MAX.contains(&op) => {
                let x = term(self, running.ty);
                let predicate = match op {
                    "@smax" => "sgt",
                    "@smin" => "slt",
                    "@umax" => "uge",
                    _ => "ule",
                };
                let is_better = self.w.compare(predicate, x, running);
                self.either(is_better, running, |_| x)
            }
            _ => apply(self),
        }
    }

    /// A flag that any iteration may set.
    fn any_of(&mut self) {
        let (condition, ty) = (self.condition(), self.int_type());
        let (phi, next);
        if self.dice.chance(50) {
            let start = I1.constant(self.dice.between(0, 1));
            phi = self.carry("%any", start);
            next = self.w.op(self.dice.pick(&["or", "and", "xor"]), phi, condition);
        } else {
            phi = self.carry_any("%any", ty);
            let raised = self.invariant(ty);
            let (raised, kept) = self.dice.order(raised, phi);
            next = self.either(condition, kept, |_| raised);
        }
        self.close_as_result(phi, next);
    }

    /// A narrow sum in a wide phi, narrowed after the addition or before it, where the result keeps a carry.
    fn masked_sum(&mut self) {
        let (phi, x) = (self.carry_any("%acc", I32), self.operand(I32));
        let mask = self.choose(&[(4, ALWAYS, 0xff), (3, ALWAYS, 0xffff), (1, F::NEAR_MISSES, 0xfe)]);
        let (spelling, extend) = (self.dice.below(4), self.dice.pick(&["zext", "sext"]));
        let narrow = |body: &mut Body, value: Value| match spelling {
            0 => {
                let high = body.w.op_by("shl", value, 16);
                body.w.op_by("ashr", high, 16)
            }
            1 => {
                let low = body.w.cast("trunc", value, I8);
                body.w.cast(extend, low, I32)
            }
            _ => body.w.op_by("and", value, mask),
        };
        let is_first = self.dice.chance(50);
        let before = if is_first { narrow(self, phi) } else { phi };
        let sum = self.w.op("add", before, x);
        let next = if is_first { sum } else { narrow(self, sum) };
        if self.may(F::SCANS, 40) {
            self.close_as_running(phi, next)
        } else {
            self.close_as_result(phi, next)
        }
    }

    /// `t = min(t + x, cap)`, where `x` is narrow and not negative. In a near miss, `t` is kept in 16 bits, the term
    /// may be negative, or the sum may wrap.
    fn capped_sum(&mut self, close: fn(&mut Body, Value, Value)) {
        let (storage, mask) = self.choose(&[
            (3, ALWAYS, (I32, None)),
            (1, F::MIXED_WIDTHS | F::NEAR_MISSES, (I16, None)),
            (1, F::MIXED_WIDTHS | F::NEAR_MISSES, (I32, Some(0xffff))),
        ]);
        let start = if self.may(F::NEAR_MISSES, 30) {
            self.invariant(storage)
        } else {
            storage.constant(self.dice.pick(&[0, 0, 7, 200]))
        };
        let phi = self.carry("%acc", start);
        let (extend, narrow) = self.choose(&[
            (8, ALWAYS, ("zext", I8)),
            (4, ALWAYS, ("zext", I16)),
            (1, F::NEAR_MISSES, ("sext", I8)),
            (1, F::NEAR_MISSES, ("zext", I32)),
        ]);
        let x = self.widened(extend, narrow, I32);
        let total = match mask {
            Some(mask) => self.w.op_by("and", phi, mask),
            None => self.w.resize("zext", phi, I32),
        };
        let (left, right) = self.dice.order(total, x);
        let add =
            if self.may(F::POISON_FLAGS, 60) { self.dice.pick(&["add nuw nsw", "add nsw"]) } else { "add" };
        let sum = self.w.op(add, left, right);
        let cap = self.choose(&[
            (4, ALWAYS, 0xffff),
            (4, ALWAYS, 1000),
            (2, ALWAYS, 255),
            (1, F::NEAR_MISSES, 0x1_0000),
            (1, F::NEAR_MISSES, -2),
        ]);
        let capped = self.w.op_by(self.dice.pick(&["@umin", "@smin"]), sum, cap);
        let next = self.w.resize("zext", capped, storage);
        close(self, phi, next);
    }

    /// A float sum without flags, whose order must be kept.
    fn ordered_sum(&mut self) {
        let ty = self.float_type();
        let phi = self.carry_any("%acc", ty);
        let next = if self.may(F::INTRINSICS, 35) {
            let (x, y) = (self.operand(ty), self.second(ty));
            self.w.call("fmuladd", &[x, y, phi])
        } else {
            self.link("fadd", phi, Body::operand)
        };
        self.close_as_result(phi, next);
    }

    /// A float that is small and exact whenever the inputs are.
    pub(super) fn exact_term(&mut self, ty: Ty) -> Value {
        match self.take(I8, u32::MAX) {
            Some(byte) => self.w.cast("sitofp", byte, ty),
            None => self.load_apart(ty),
        }
    }

    /// A float that is 1 or -1, or else 0 or 1.
    pub(super) fn unit_factor(&mut self, ty: Ty) -> Value {
        let condition = self.condition();
        self.w.select(condition, ty.constant(self.dice.pick(&[-1, -1, 0])), ty.constant(1))
    }

    pub(super) fn allow_reassociation(&mut self) {
        self.w.math = self.dice.pick(&["reassoc ", "reassoc nsz ", "fast "]);
    }

    fn float_fold(&mut self, close: fn(&mut Body, Value, Value)) {
        let ty = self.float_type();
        let phi = self.carry_any("%acc", ty);
        let kind = self.dice.below(8);
        // Whatever may enter the pool is computed before the flags come into force.
        let x = if kind == 7 { self.unit_factor(ty) } else { self.exact_term(ty) };
        let condition = self.dice.chance(20).then(|| self.condition());
        self.allow_reassociation();
        let mut next = match kind {
            0..=2 => self.w.op("fadd", phi, x),
            3 => self.w.op("fsub", phi, x),
            4 | 5 => (0..self.dice.between(1, 2)).fold(phi, |sum, _| {
                let y = self.load_apart(ty);
                self.w.call("fmuladd", &[x, y, sum])
            }),
            6 => {
                self.w.math = "fast ";
                self.w.op(self.dice.pick(&["@maxnum", "@minnum"]), phi, x)
            }
            _ => self.w.op("fmul", phi, x),
        };
        if kind < 3 && self.may(F::NEAR_MISSES, 15) {
            let math = std::mem::take(&mut self.w.math);
            next = self.w.op("fadd", next, x);
            self.w.math = math;
        }
        let next = condition.map_or(next, |condition| self.either(condition, phi, |_| next));
        close(self, phi, next);
        self.w.math = "";
    }

    /// A cycle that is one step away from a reduction.
    fn broken_fold(&mut self, close: fn(&mut Body, Value, Value)) {
        let ty = self.int_type();
        let (phi, x) = (self.carry_any("%acc", ty), self.operand(ty));
        let next = match self.dice.below(8) {
            0 => self.w.op("sub", x, phi),
            1 => self.w.op(self.dice.pick(&["@sadd.sat", "@ssub.sat"]), phi, x),
            kind => {
                let sum = self.w.op("add", phi, x);
                match kind {
                    2 => self.w.op("add", sum, phi),
                    3 => self.w.op(self.dice.pick(&["xor", "mul", "@smax", "@umin"]), sum, x),
                    4 => {
                        let resets = self.condition_on(x);
                        self.w.select(resets, ty.constant(0), sum)
                    }
                    5 => {
                        let has_room = self.condition_on(phi);
                        self.w.select(has_room, sum, phi)
                    }
                    _ => {
                        // The last iteration's partial sum, or the sum before it, is seen after the loop.
                        self.keep(if kind == 6 { sum } else { phi });
                        self.w.op("add", sum, x)
                    }
                }
            }
        };
        close(self, phi, next);
    }

    fn keep_last(&mut self) {
        let x = self.any_operand();
        let (phi, is_valid) = (self.carry_any("%last", x.ty), self.condition_on(x));
        let next = self.either(is_valid, phi, |_| x);
        self.close_as_running(phi, next);
    }

    /// `a[i + 1] = a[i] op x`.
    fn scan_through_memory(&mut self) {
        let is_float = self.may(F::FLOATS | F::REASSOCIATION, 20);
        let ty = if is_float { self.float_type() } else { self.int_type().in_memory() };
        let (array, x) = if is_float {
            (self.private_array(), self.exact_term(ty))
        } else {
            (self.new_array(), self.operand(ty))
        };
        let before = self.load_ahead(ty, array, 0);
        let next = if is_float {
            self.allow_reassociation();
            self.w.op("fadd", before, x)
        } else {
            let next = self.w.op(self.dice.pick(OPERATORS), before, x);
            self.share(next)
        };
        self.w.math = "";
        let distance = if self.may(F::NEAR_MISSES, 12) { 2 } else { 1 };
        if is_float || !self.may(F::BRANCHES, 30) {
            return self.store_ahead(next, array, distance);
        }
        // A store that does not run leaves the element as it was, which the loop may have loaded.
        let old = if self.dice.chance(80) { self.load_ahead(ty, array, distance) } else { x };
        let condition =
            if self.dice.chance(50) { self.w.compare("slt", next, old) } else { self.condition_on(old) };
        self.when(condition, |body| body.store_ahead(next, array, distance));
    }

    /// Each sum adds the one before it, as Adler's and Fletcher's checksums do.
    pub(super) fn sums_of_sums(&mut self) {
        let ty = self.int_type();
        let (mut term, depth) = (self.operand(ty), self.dice.pick(&[2, 2, 3]));
        for level in 1..=depth {
            let phi = self.carry_any("%sum", ty);
            let op = if self.may(F::NEAR_MISSES, 6) {
                "xor"
            } else {
                self.dice.pick(&["add", "add", "add", "sub"])
            };
            let next = self.w.op(op, phi, term);
            match self.dice.below(8) {
                7 => self.close_as_running(phi, next),
                0..=2 if level < depth => self.close(phi, Next::Value(next)),
                _ => self.close_as_result(phi, next),
            }
            term = self.dice.pick(&[next, next, next, phi.after(next)]);
        }
    }
}
