//! Loops whose range falls into stretches: clamped indices, conditions on the counter, and mirrored rows.

use super::arithmetic::INT_PREDICATES;
use super::body::Body;
use super::features::Features as F;
use super::value::{I8, I32, I64, Value};
use super::writer::ENTRY;

impl Body {
    /// An `i64` near the start of the range, near its end, or anywhere.
    fn landmark(&mut self) -> Value {
        let (length, offset) = (self.length(), self.dice.between(-2, 2));
        match self.dice.below(5) {
            0 => I64.constant(offset + 1),
            1 => self.w.within(ENTRY, |w| w.plus(length, offset)),
            2 => self.w.within(ENTRY, |w| w.op_by("lshr", length, 1)),
            3 => self.small_argument(I64, "srem", 40),
            _ => self.argument(I64),
        }
    }

    /// A load from a neighbour whose index is clamped or wrapped into the row.
    pub(super) fn clamped_neighbour(&mut self) {
        let (ty, array, index, length) = (self.element_type(), self.new_array(), self.index(), self.length());
        let (last, zero) = (self.w.within(ENTRY, |w| w.plus(length, -1)), I64.constant(0));
        let reach = if self.dice.chance(25) {
            self.small_argument(I64, "and", 7)
        } else {
            I64.constant(self.dice.between(1, 3))
        };
        let [left, right] = ["sub", "add"].map(|op| self.w.op(op, index, reach));
        let clamped = match self.dice.below(7) {
            0 => self.w.op("@smax", left, zero),
            1 => self.w.op("@usub.sat", index, reach),
            2 => self.w.op(self.dice.pick(&["@smin", "@umin"]), last, right),
            3 => {
                let back = self.w.op("add", left, length);
                self.w.op(self.dice.pick(&["urem", "srem"]), self.dice.pick(&[right, back]), length)
            }
            4 => {
                let raised = self.w.op("@smax", zero, left);
                self.w.op("@smin", raised, last)
            }
            _ => {
                let is_inside = self.w.compare(self.dice.pick(&["slt", "ult", "ne"]), right, length);
                self.w.select(is_inside, right, self.dice.pick(&[last, zero]))
            }
        };
        let address = self.w.element(ty, array, clamped);
        let loaded = self.w.load(ty, address);
        self.offer(loaded);
    }

    /// A value that depends on which side of a landmark the counter is. A narrow counter may wrap on the way.
    pub(super) fn turning_condition(&mut self) {
        let (index, landmark) = (self.index(), self.landmark());
        let scaled = self.w.times(index, self.dice.pick(&[1, 1, 1, -1, 3, -7]));
        let shifted = self.w.plus(scaled, self.dice.pick(&[0, 0, 1, -5, -40, (1 << 31) - 45, i64::MAX - 9]));
        let ty = self.dice.pick(&[I64, I64, I32, I32, I8]);
        let counter = self.w.resize("zext", shifted, ty);
        let landmark = self.w.within(ENTRY, |w| w.resize("zext", landmark, ty));
        let (x, y) = self.dice.order(counter, landmark);
        if self.dice.chance(25) {
            let clamped = self.w.op(self.dice.pick(&["@smin", "@smax", "@umin", "@umax", "@usub.sat"]), x, y);
            return self.offer(clamped);
        }
        let condition = self.w.compare(self.dice.pick(INT_PREDICATES), x, y);
        let otherwise = self.any_operand();
        let value = self.either(condition, otherwise, |body| {
            let loaded = body.load_apart(otherwise.ty.in_memory());
            body.convert(loaded, otherwise.ty)
        });
        self.offer(value);
    }

    /// `a[i] = f(a[n - 1 - i])`.
    pub(super) fn mirrored_row(&mut self) {
        let (ty, array, index, length) = (self.element_type(), self.new_array(), self.index(), self.length());
        let shift = if self.may(F::NEAR_MISSES, 30) { self.dice.between(0, 3) } else { -1 };
        let end = self.w.within(ENTRY, |w| w.plus(length, shift));
        let mirrored = self.w.op("sub", end, index);
        let (from, to) = self.dice.order(mirrored, index);
        let [from, to] = [from, to].map(|index| self.w.element(ty, array, index));
        let (loaded, other) = (self.w.load(ty, from), self.load_apart(ty));
        let value = self.combine(loaded, other);
        self.w.store(value, to);
    }
}
