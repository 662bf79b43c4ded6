//! Loops that write a row, and meet it again in another row or at one fixed element.

use super::body::Body;
use super::features::{ALWAYS, Features as F};
use super::matrix::MAX_DEPTH;
use super::value::{I64, Ty, Value};

impl Body {
    /// One of the updates, in the current loop or in a new one that is long enough for vectors.
    pub(super) fn shared_row(&mut self) {
        let update = self.dice.pick(&[Body::relax_row, Body::exchange]);
        if self.levels.len() == MAX_DEPTH || !self.may(F::NESTS, 50) {
            let fixed = self.small_argument(I64, "and", 15);
            return update(self, fixed);
        }
        self.in_nest(|body| {
            let (outer, is_long) = (body.level().index, body.has_room_for_long_loop());
            let range = match body.dice.below(4) {
                0 if is_long => body.square(),
                1 | 2 if body.features.contains(F::TRIANGLES) => body.triangle(),
                _ => body.rectangle(31),
            };
            body.in_loop(range, |body| update(body, outer));
        });
    }

    /// `d[r][j] = f(d[r][j], d[s][j], d[r][fixed])`, where `r` and `s` may be equal.
    fn relax_row(&mut self, fixed: Value) {
        let (ty, array, index) = (self.element_type(), self.new_array(), self.index());
        let length = if self.dice.chance(50) { self.length() } else { I64.constant(128) };
        let (written, other) = (self.row(ty, array, length), self.row(ty, array, length));
        let index = self
            .w
            .times(index, if self.features.contains(F::STRIDES) { self.dice.pick(&[1, 1, 1, 2]) } else { 1 });
        let target = self.w.element(ty, written, index);
        let mut value = if self.dice.chance(30) { self.operand(ty) } else { self.w.load(ty, target) };
        let kind = self.dice.below(4);
        if kind != 0 {
            let source = self.w.element(ty, other, index);
            let loaded = self.w.load(ty, source);
            value = self.combine(value, loaded);
        }
        let pivot = self.w.element(ty, written, fixed);
        // A pivot that lies across two elements is written twice.
        let skew = if self.may(F::MIXED_ACCESSES, 8) { ty.bytes() / 2 } else { 0 };
        let pivot = self.w.offset(pivot, skew);
        let align = if skew == 0 { ty.bytes() } else { 1 };
        if kind < 2 {
            let loaded = self.w.load_aligned(ty, pivot, align);
            value = self.combine(value, loaded);
        }
        if self.dice.chance(60) {
            self.store_if_less(value, target);
        } else {
            self.w.store(value, target);
        }
        if kind == 2 {
            let loaded = self.w.load_aligned(ty, pivot, align);
            self.offer(loaded.after(value));
        }
    }

    fn store_if_less(&mut self, value: Value, target: Value) {
        let old = self.w.load(value.ty, target);
        let is_less = self.w.compare(if value.ty.is_float() { "olt" } else { "slt" }, value, old);
        if self.may(F::BRANCHES, 50) {
            self.when(is_less, |body| body.w.store(value, target));
        } else {
            let least = self.w.select(is_less, value, old);
            self.w.store(least, target);
        }
    }

    /// One of the first two rows of `array`.
    fn row(&mut self, ty: Ty, array: Value, length: Value) -> Value {
        let number = self.small_argument(I64, "and", 1);
        let start = self.w.op("mul nsw", number, length);
        self.w.element(ty, array, start)
    }

    /// `f[fixed] += x; f[j] -= x`, for each field of a record. The first may be guarded.
    fn exchange(&mut self, fixed: Value) {
        let (ty, array, index) = (self.element_type(), self.new_array(), self.index());
        let fields = self.choose(&[(3, ALWAYS, 1), (1, F::STRIDES, 2), (1, F::STRIDES, 3)]);
        let [own, partner] = [fixed, index].map(|record| {
            let first = self.w.times(record, fields);
            self.w.element(ty, array, first)
        });
        let integer = self.dice.pick(&["add", "add", "add nsw", "sub", "and", "or", "xor"]);
        let (add, sub) = if ty.is_float() { ("fadd", "fsub") } else { (integer, "sub") };
        let is_guarded = self.may(F::BRANCHES, 50);
        for field in 0..fields {
            let x = self.operand(ty);
            let (first, second) = self.dice.order((own, add), (partner, sub));
            for (record, op) in [first, second] {
                let address = self.w.offset(record, field * ty.bytes());
                let update = |body: &mut Body| {
                    let old = body.w.load(ty, address);
                    let new = body.w.op(op, old, x);
                    body.w.store(new, address);
                };
                if is_guarded && record == own {
                    let condition = self.condition_on(x);
                    self.when(condition, update);
                } else {
                    update(self);
                }
            }
        }
    }
}
