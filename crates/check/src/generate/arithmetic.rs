//! Pure computation: operators, intrinsics, casts, conditions, division and narrowing shapes.
//!
//! Shift amounts are in range and divisors are safe, so that most inputs are defined.

use super::body::Body;
use super::features::{ALWAYS, Features as F};
use super::value::{I1, I8, I16, I32, I64, Ty, Value};

pub(super) const INT_PREDICATES: &[&str] =
    &["sgt", "slt", "ugt", "ult", "sge", "sle", "uge", "ule", "eq", "ne"];
pub(super) const FLOAT_PREDICATES: &[&str] =
    &["ogt", "olt", "oge", "ole", "ugt", "ult", "uge", "ule", "oeq", "une", "one", "ueq", "ord", "uno"];
pub(super) const MIN_MAX: &[&str] = &["@smax", "@smin", "@umax", "@umin"];

/// Computes a value of the same type from another.
type Step = fn(&mut Body, Value) -> Value;

impl Body {
    /// Offers the end of a short chain of operations.
    pub(super) fn arithmetic(&mut self) {
        let mut x = self.any_operand();
        for _ in 0..self.dice.between(1, 2) {
            x = self.compute(x);
        }
        self.offer(x);
    }

    pub(super) fn convert(&mut self, x: Value, ty: Ty) -> Value {
        match (x.ty.is_float(), ty.is_float()) {
            _ if x.ty == ty => x,
            _ if ty == I1 => self.condition_on(x),
            (false, false) => self.w.resize(self.dice.pick(&["zext", "sext"]), x, ty),
            (false, true) => self.w.cast(self.dice.pick(&["sitofp", "uitofp"]), x, ty),
            (true, true) if ty.bits() == x.ty.bits() => {
                let single = self.convert(x, Ty::F32);
                self.convert(single, ty)
            }
            (true, true) => self.w.cast(if ty.bits() > x.ty.bits() { "fpext" } else { "fptrunc" }, x, ty),
            (true, false) if self.dice.chance(50) => {
                // An ordered compare also keeps NaN away from the conversion.
                let magnitude = self.w.call("fabs", &[x]);
                let fits = self.w.compare("olt", magnitude, x.ty.constant(16));
                let converted = self.w.cast("fptosi", x, ty);
                self.w.select(fits, converted, ty.constant(0))
            }
            (true, false) => {
                let conversion = self.dice.pick(&["fptosi", "fptoui"]);
                self.w.call_as(ty, &format!("{conversion}.sat.{ty}.{:#}", x.ty), &[x])
            }
        }
    }

    /// An `i1` that is often true and often false.
    pub(super) fn condition(&mut self) -> Value {
        let x = self.any_operand();
        let first = self.condition_on(x);
        match self.dice.below(20) {
            0..=16 => first,
            17 => self.w.op_by("xor", first, 1),
            _ => {
                let y = self.any_operand();
                let second = self.condition_on(y);
                match self.dice.below(3) {
                    0 => self.w.op(self.dice.pick(&["and", "or", "xor"]), first, second),
                    1 => self.w.select(first, second, I1.constant(0)),
                    _ => self.w.select(first, I1.constant(1), second),
                }
            }
        }
    }

    pub(super) fn condition_on(&mut self, x: Value) -> Value {
        if x.ty == I1 {
            return x;
        }
        if !x.ty.is_float() && self.dice.chance(25) {
            let low = self.w.op_by("and", x, self.dice.pick(&[1, 3, 7]));
            return self.w.compare(self.dice.pick(&["eq", "ne"]), low, x.ty.constant(0));
        }
        let y =
            if self.dice.chance(50) { self.argument(x.ty) } else { x.ty.constant(self.dice.between(1, 4)) };
        self.w.compare(self.dice.pick(if x.ty.is_float() { FLOAT_PREDICATES } else { INT_PREDICATES }), x, y)
    }

    /// One operation on `x`, and perhaps on another value.
    pub(super) fn compute(&mut self, x: Value) -> Value {
        let step = if x.ty.is_float() {
            self.choose::<Step>(&[
                (12, ALWAYS, Body::with_second),
                (1, ALWAYS, |body, x| body.w.unary("fneg", x)),
                (2, ALWAYS, Body::select_on),
                (6, F::INTRINSICS, Body::float_intrinsic),
            ])
        } else {
            self.choose::<Step>(&[
                (20, ALWAYS, Body::with_second),
                (5, ALWAYS, Body::shift),
                (3, ALWAYS, Body::select_on),
                (7, F::INTRINSICS, Body::int_intrinsic),
                (3, F::POISON_FLAGS, Body::flagged),
                (1, F::DIVISION, Body::safe_division),
                (1, F::FREEZE, |body, x| body.w.unary("freeze", x)),
            ])
        };
        step(self, x)
    }

    /// A binary operator that is defined on all values.
    pub(super) fn combine(&mut self, x: Value, y: Value) -> Value {
        let ops: &[&str] = if x.ty.is_float() {
            &["fadd", "fadd", "fsub", "fmul", "fmul", "fdiv"]
        } else {
            &["add", "add", "sub", "sub", "xor", "xor", "mul", "and", "or"]
        };
        let (x, y) = self.dice.order(x, y);
        self.w.op(self.dice.pick(ops), x, y)
    }

    fn with_second(&mut self, x: Value) -> Value {
        let y = self.second(x.ty);
        self.combine(x, y)
    }

    fn select_on(&mut self, x: Value) -> Value {
        let (condition, y) = (self.condition_on(x), self.second(x.ty));
        let (x, y) = self.dice.order(x, y);
        self.w.select(condition, x, y)
    }

    fn shift(&mut self, x: Value) -> Value {
        let bits = i64::from(x.ty.bits());
        let amount = if self.dice.chance(25) {
            let amount = self.second(x.ty);
            self.w.op_by("and", amount, bits - 1)
        } else {
            x.ty.constant(self.dice.pick(&[1, 2, 3, 4, bits - 1]))
        };
        self.w.op(self.dice.pick(&["shl", "lshr", "ashr"]), x, amount)
    }

    /// An operation with a poison flag, which in all but the last case holds for every input.
    fn flagged(&mut self, x: Value) -> Value {
        let (before, by, op, constant) = match self.dice.below(6) {
            0 => ("lshr", 2, "add nuw nsw", 3),
            1 => ("shl", 2, "or disjoint", 3),
            2 => ("and", -4, self.dice.pick(&["lshr exact", "ashr exact"]), 2),
            3 => ("and", 3, self.dice.pick(&["mul nuw nsw", "shl nuw nsw"]), 2),
            _ => {
                let y = self.second(x.ty);
                return self.w.op(self.dice.pick(&["add nsw", "sub nsw", "mul nsw", "add nuw"]), x, y);
            }
        };
        let bounded = self.w.op_by(before, x, by);
        self.w.op_by(op, bounded, constant)
    }

    fn int_intrinsic(&mut self, x: Value) -> Value {
        match self.dice.below(10) {
            0..=5 => {
                let y = self.second(x.ty);
                let saturating = &["@uadd.sat", "@usub.sat", "@sadd.sat", "@ssub.sat"];
                let ops = self.dice.pick(&[MIN_MAX, MIN_MAX, saturating]);
                self.w.op(self.dice.pick(ops), x, y)
            }
            6 => self.w.call(self.dice.pick(&["abs", "abs", "ctlz", "cttz"]), &[x, I1.constant(0)]),
            7 if x.ty.bits().is_multiple_of(16) => self.w.call("bswap", &[x]),
            7 | 8 => self.w.call(self.dice.pick(&["ctpop", "bitreverse"]), &[x]),
            _ => {
                let (y, amount) = (self.second(x.ty), self.invariant(x.ty));
                self.w.call(self.dice.pick(&["fshl", "fshr"]), &[x, y, amount])
            }
        }
    }

    fn float_intrinsic(&mut self, x: Value) -> Value {
        match self.dice.below(4) {
            0 => self.w.call(self.dice.pick(&["fabs", "sqrt", "floor", "ceil", "trunc", "rint"]), &[x]),
            1 => {
                let y = self.second(x.ty);
                self.w.call(self.dice.pick(&["minimum", "maximum"]), &[x, y])
            }
            _ => {
                let (y, z) = (self.second(x.ty), self.second(x.ty));
                self.w.call(self.dice.pick(&["fmuladd", "fmuladd", "fma"]), &[x, y, z])
            }
        }
    }

    pub(super) fn division(&mut self) {
        let ty = self.int_type();
        let x = self.operand(ty);
        let result = if self.dice.chance(75) { self.guarded_division(x) } else { self.safe_division(x) };
        self.offer(result);
    }

    fn safe_division(&mut self, x: Value) -> Value {
        if self.dice.chance(50) {
            let y = self.second(x.ty);
            let divisor = self.w.op_by("or", y, 1);
            return self.w.op(self.dice.pick(&["udiv", "urem"]), x, divisor);
        }
        self.w.op_by(self.dice.pick(&["udiv", "sdiv", "urem", "srem"]), x, self.dice.pick(&[3, 2, 7, 10, -5]))
    }

    /// A division with `x` as either operand, behind a branch that is all that keeps it defined.
    pub(super) fn guarded_division(&mut self, x: Value) -> Value {
        let y = if self.dice.chance(25) { self.argument(x.ty) } else { self.operand(x.ty) };
        let (dividend, divisor) = self.dice.order(x, y);
        let (predicate, op) =
            self.dice.pick(&[("ne", "udiv"), ("ne", "urem"), ("sgt", "sdiv"), ("sgt", "srem")]);
        let is_safe = self.w.compare(predicate, divisor, x.ty.constant(0));
        self.guarded(is_safe, dividend, |body| body.w.op(op, dividend, divisor))
    }

    /// A `narrow` operand, extended to `wide`.
    pub(super) fn widened(&mut self, extend: &str, narrow: Ty, wide: Ty) -> Value {
        let x = self.operand(narrow);
        self.w.resize(extend, x, wide)
    }

    /// Arithmetic as C promotes it, of which only some low bits matter. The carries and shifts decide how many.
    pub(super) fn narrowing(&mut self) {
        let (narrow, wide) =
            self.dice.pick(&[(I8, I32), (I8, I32), (I8, I16), (I16, I32), (I16, I64), (I32, I64)]);
        let bits = i64::from(narrow.bits());
        let extend = self.dice.pick(&["zext", "zext", "sext"]);
        let other = if self.dice.chance(10) { "sext" } else { extend };
        let (x, y) = (self.widened(extend, narrow, wide), self.widened(other, narrow, wide));
        let add = if self.may(F::POISON_FLAGS, 70) { "add nsw" } else { "add" };
        let result = match self.dice.below(6) {
            0 => {
                let sum = self.w.op(add, x, y);
                let rounded = self.w.plus(sum, self.dice.pick(&[0, 1, 1, 1, 2]));
                self.w.op_by("lshr", rounded, 1)
            }
            1 => {
                let product = self.w.op("mul", x, y);
                let amount = self.dice.pick(&[bits, bits - 1, bits + 1, 3]);
                self.w.op_by(self.dice.pick(&["lshr", "ashr"]), product, amount)
            }
            2 => {
                let exact = self.w.op(self.dice.pick(&[add, "sub"]), x, y);
                let lowest = if extend == "sext" { -1 << (bits - 1) } else { 0 };
                let highest = lowest + (1 << bits) - 1 + i64::from(self.may(F::NEAR_MISSES, 20));
                let capped = self.w.op_by("@smin", exact, highest);
                self.w.op_by("@smax", capped, lowest)
            }
            3 => {
                let difference = self.w.op("sub", x, y);
                self.w.call("abs", &[difference, I1.constant(0)])
            }
            4 => {
                let x = self.w.times(x, self.dice.pick(&[3, 77, 150]));
                let y = self.w.op_by("shl", y, self.dice.between(1, bits - 1));
                let sum = self.w.op("add", x, y);
                self.w.op_by("lshr", sum, self.dice.between(1, bits))
            }
            _ => {
                let shifted = self.shift(x);
                self.w.op(self.dice.pick(&["@smax", "@smin", "@umax", "@umin", "xor"]), shifted, y)
            }
        };
        if self.dice.chance(15) {
            self.share(result);
        }
        let truncated = self.w.cast("trunc", result, narrow);
        self.offer(truncated);
    }
}
