//! Inner loops that are serial or strided, in an outer loop that may be parallel.

use super::body::Body;
use super::features::Features as F;
use super::value::{I64, Ty, Value};
use super::writer::ENTRY;

impl Body {
    pub(super) fn inner_loop(&mut self) {
        let (ty, column) = (self.element_type(), self.index());
        let rounds = if self.may(F::NEAR_MISSES, 10) {
            // Each iteration of the outer loop has a trip count of its own.
            let low = self.w.op_by("and", column, 3);
            self.w.plus(low, 1)
        } else if self.dice.chance(50) {
            let low = self.small_argument(I64, "and", 7);
            self.w.within(ENTRY, |w| w.plus(low, 1))
        } else {
            I64.constant(self.dice.between(2, 8))
        };
        let is_reduction = !self.dice.chance(40);
        let start = if is_reduction && self.dice.chance(40) { self.operand(ty) } else { ty.constant(0) };

        let (from, inner, after) = (self.w.at, self.w.label("inner"), self.w.label("after"));
        self.w.jump(inner);
        self.w.enter(inner);
        let row = self.w.name("%k", I64);
        if is_reduction {
            let sum = self.w.name("%dot", ty);
            let next = self.inner_product(sum, row, column, rounds).after(start);
            self.w.define_phi(inner, sum, &[(start, from), (next, inner)]);
            self.offer(next);
        } else {
            self.column_recurrence(ty, row, column);
        }
        let next_row = self.w.op_by("add nuw nsw", row, 1);
        self.w.define_phi(inner, row, &[(I64.constant(0), from), (next_row, inner)]);
        let is_done = self.w.compare("eq", next_row, rounds);
        self.w.branch(is_done, after, inner);
        self.w.enter(after);
    }

    /// `major * width + minor`.
    fn flatten(&mut self, major: Value, width: Value, minor: Value) -> Value {
        let scaled = self.w.op("mul nsw", major, width);
        self.w.op("add nsw", scaled, minor)
    }

    /// The distance between rows. Iterations of the outer loop meet unless it exceeds their number.
    fn row_width(&mut self) -> Value {
        match self.dice.below(8) {
            0..=3 => I64.constant(512),
            4..=6 => self.length(),
            _ => I64.constant(self.dice.pick(&[64, 8, 3])),
        }
    }

    /// One step of a correlation, or of a matrix by a vector in either layout.
    fn inner_product(&mut self, sum: Value, row: Value, column: Value, rounds: Value) -> Value {
        let index = match self.dice.below(3) {
            0 => self.w.op("add nsw", column, row),
            1 => self.flatten(column, rounds, row),
            _ => {
                let width = self.row_width();
                self.flatten(row, width, column)
            }
        };
        let [x, weight] = [index, row].map(|index| {
            let array = self.new_array();
            let address = self.w.element(sum.ty, array, index);
            self.w.load(sum.ty, address)
        });
        if sum.ty.is_float() {
            return self.w.call("fmuladd", &[x, weight, sum]);
        }
        let product = self.w.op("mul", x, weight);
        self.combine(sum, product)
    }

    /// `a[k + 1][i] = f(a[k][i])`. In a near miss, the store goes to a neighbouring column.
    fn column_recurrence(&mut self, ty: Ty, row: Value, column: Value) {
        let (array, width) = (self.new_array(), self.row_width());
        let index = self.flatten(row, width, column);
        let source = self.w.element(ty, array, index);
        let (above, operand) = (self.w.load(ty, source), self.invariant(ty));
        let value = self.combine(above, operand);
        let target = self.w.element(ty, source, width);
        let skew = if self.may(F::NEAR_MISSES, 20) { self.dice.pick(&[1, -1]) } else { 0 };
        let target = self.w.offset(target, skew * ty.bytes());
        self.w.store(value, target);
    }
}
