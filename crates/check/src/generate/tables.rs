//! Tables that data indexes: constant ones that are looked up, and histograms.

use itertools::Itertools;

use super::body::Body;
use super::features::Features as F;
use super::value::{I8, I16, I32, I64, Value};

impl Body {
    /// An `i64` among `count` numbers, and the least of those. It is made of a byte.
    fn bounded_index(&mut self, byte: Value, count: i64) -> (Value, i64) {
        if count == 256 {
            let (extend, least) = self.dice.pick(&[("zext", 0), ("zext", 0), ("sext", -128)]);
            return (self.w.cast(extend, byte, I64), least);
        }
        let narrow = match self.dice.below(3) {
            0 | 1 if count.count_ones() != 1 => self.w.op_by("urem", byte, count),
            0 => self.w.op_by("and", byte, count - 1),
            1 => self.w.op_by("lshr", byte, (8 - count.ilog2()).into()),
            _ => self.w.op_by("@umin", byte, count - 1),
        };
        let extend = if count <= 128 && self.may(F::POISON_FLAGS, 50) { "zext nneg" } else { "zext" };
        (self.w.cast(extend, narrow, I64), 0)
    }

    /// A load from a constant table, which may be guarded, or decide an exit.
    pub(super) fn look_up(&mut self) {
        let ty = self.dice.pick(&[I8, I8, I8, I16, I32, I64]);
        let count = self.dice.pick(&[16, 256, 256, 4, 10, 32, 64, 100, 128, 200]);
        let fields = self.dice.pick(&[1, 1, 1, 2, 3]);
        let (kinds, seed) = (self.dice.pick(&[251, 2, 2, 5, 1 << 20]), self.dice.between(1, 99));
        let (from, to) = (self.dice.pick(&[0, 0, 40, 130]), self.dice.pick(&[768, 768, 60, 128]));
        let entry =
            |at: i64| if (from..to).contains(&at) { (at * at * seed + at) / 7 % kinds - 1 } else { 0 };
        let entries = (0..count * fields).map(|at| ty.constant(entry(at))).collect_vec();
        let table = self.w.constant_table(&entries);

        let byte = if self.dice.chance(50) { self.load_apart(I8) } else { self.operand(I8) };
        let field = self.dice.between(0, fields - 1);
        let load = |body: &mut Body, index: Value, least: i64| {
            let origin = body.w.offset(table, -least * fields * ty.bytes());
            let text = format_args!("getelementptr inbounds [{fields} x {ty}], {origin:#}, {index:#}");
            let record = body.w.define(table.ty, &[index], text);
            let address = body.w.offset(record, field * ty.bytes());
            body.w.load(ty, address)
        };
        let loaded = if count < 256 && self.may(F::BRANCHES, 30) {
            // Only the guard keeps the index inside.
            let index = self.w.cast("zext", byte, I64);
            let is_inside = self.w.compare("ult", index, I64.constant(count));
            let before = self.w.at;
            let (loaded, from) = self.when(is_inside, |body| load(body, index, 0));
            self.w.phi(&[(loaded, from), (ty.constant(7), before)])
        } else {
            let (index, least) = self.bounded_index(byte, count);
            load(self, index, least)
        };
        self.offer(loaded);
        if self.may(F::SEARCHES, 35) {
            self.search();
        }
    }

    /// `counts[index] += weight`, once or twice, with few bins or many.
    pub(super) fn histogram(&mut self) {
        let ty = self.dice.pick(&[I32, I32, I64, I16, I8]);
        let (counts, bins) = (self.new_array(), self.dice.pick(&[4, 2, 3, 8, 16, 32, 256]));
        for _ in 0..self.dice.pick(&[1, 1, 1, 2]) {
            let mut byte = if self.dice.chance(50) { self.load_apart(I8) } else { self.operand(I8) };
            for _ in 0..self.dice.pick(&[0, 0, 3, 6]) {
                byte = self.compute(byte);
            }
            let (index, _) = self.bounded_index(byte, bins);
            let weight = if self.dice.chance(35) { self.second(ty) } else { ty.constant(1) };
            let near_miss = if self.may(F::NEAR_MISSES, 10) { "mul" } else { "add" };
            let op = self.dice.pick(&["add", "add nsw", "sub", near_miss]);
            let count = |body: &mut Body| {
                let mut address = body.w.element(ty, counts, index);
                if body.dice.chance(15) {
                    let (term, _) = body.bounded_index(byte, 2);
                    address = body.w.element(ty, address, term);
                }
                let old = body.w.load(ty, address);
                let new = body.w.op(op, old, weight);
                body.w.store(new, address);
                if body.may(F::NEAR_MISSES, 8) {
                    body.store_apart(old);
                }
            };
            if self.may(F::BRANCHES, 25) {
                let condition = self.condition_on(byte);
                self.when(condition, count);
            } else {
                count(self);
            }
        }
    }
}
