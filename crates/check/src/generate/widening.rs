//! Reductions whose terms are narrower than their result: sums of bytes, and flags packed into a word.

use super::arithmetic::INT_PREDICATES;
use super::body::Body;
use super::features::Features as F;
use super::value::{I1, I8, I16, I32, I64, Ty};

impl Body {
    /// Sums of narrow terms, for which processors have instructions of their own.
    pub(super) fn widening_reduction(&mut self) {
        let (narrow, wide) =
            self.dice.pick(&[(I8, I32), (I8, I32), (I8, I64), (I16, I32), (I8, I16), (I32, I64)]);
        let extend = self.dice.pick(&["zext", "zext", "sext"]);
        let term = match self.dice.below(6) {
            0 => self.widened(extend, narrow, wide),
            1 => {
                let condition = self.condition();
                self.w.cast(extend, condition, wide)
            }
            2 => {
                let is_masked = !self.dice.chance(30);
                return self.packed_flags(wide, is_masked);
            }
            5 => return self.byte_dot_product(),
            kind => {
                let other = if self.dice.chance(20) { "sext" } else { extend };
                let inner = if narrow == I8 && self.dice.chance(25) { I16 } else { wide };
                let (x, y) = (self.widened(extend, narrow, inner), self.widened(other, narrow, inner));
                let mut term = self.w.op(if kind == 3 { "mul" } else { "sub" }, x, y);
                if kind == 4 && self.dice.chance(35) {
                    // Only some of these predicates make it an absolute difference.
                    let (left, right) = self.dice.order(x, y);
                    let is_greater = self.w.compare(self.dice.pick(INT_PREDICATES), left, right);
                    let opposite = self.w.op("sub", y, x);
                    term = self.w.select(is_greater, term, opposite);
                } else if kind == 4 {
                    term = self.w.call("abs", &[term, I1.constant(self.dice.between(0, 1))]);
                }
                self.w.resize(self.dice.pick(&["sext", "zext"]), term, wide)
            }
        };
        let phi = self.carry_any("%acc", wide);
        let next = self.w.op(self.dice.pick(&["add", "add", "add", "sub"]), phi, term);
        self.close_as_result(phi, next);
    }

    /// A sum of products of bytes, each signed or not.
    fn byte_dot_product(&mut self) {
        let [x, y] = [0; 2].map(|_| {
            let extend = self.dice.pick(&["zext", "sext"]);
            self.widened(extend, I8, I32)
        });
        let product = self.w.op("mul", x, y);
        let phi = self.carry_any("%dot", I32);
        let next = self.w.op("add", phi, product);
        self.close_as_result(phi, next);
    }

    /// Flags packed into a word that is just wide enough for the loop's constant trip count.
    pub(super) fn packed_word(&mut self) {
        let fits = |ty: &Ty| self.trips.is_some_and(|trips| trips <= ty.bits().into());
        let ty = [I8, I16, I32].into_iter().find(fits).unwrap_or(I64);
        let is_masked = self.dice.chance(10);
        self.packed_flags(ty, is_masked);
    }

    /// `bits |= zext(c) << i`, or `if (c) bits |= 1 << i`. Unless `i` is masked, only loops of at most one word
    /// are defined.
    fn packed_flags(&mut self, ty: Ty, is_masked: bool) {
        let (condition, index) = (self.condition(), self.index());
        let position = self.w.resize("zext", index, ty);
        let position =
            if is_masked { self.w.op_by("and", position, i64::from(ty.bits()) - 1) } else { position };
        let start = if self.dice.chance(20) { self.argument(ty) } else { ty.constant(0) };
        let phi = self.carry("%bits", start);
        let one = ty.constant(if self.may(F::NEAR_MISSES, 8) { 3 } else { 1 });
        let shl = if self.may(F::POISON_FLAGS, 50) { "shl nuw" } else { "shl" };
        let next = match self.dice.below(3) {
            0 => {
                let bit = self.w.cast("zext", condition, ty);
                let shifted = self.w.op(shl, bit, position);
                self.w.op("or", shifted, phi)
            }
            1 => {
                let bit = self.w.op(shl, one, position);
                let (yes, no) = self.dice.order(bit, ty.constant(0));
                let term = self.w.select(condition, yes, no);
                self.w.op("or", term, phi)
            }
            _ => self.either(condition, phi, |body| {
                let bit = body.w.op(shl, one, position);
                body.w.op("or", phi, bit)
            }),
        };
        self.close_as_result(phi, next);
    }
}
