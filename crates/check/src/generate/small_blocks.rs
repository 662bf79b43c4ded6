//! Short loops of constant length, with a constant table of indices or with rows of constant length.

use itertools::Itertools;

use super::body::Body;
use super::features::Features as F;
use super::value::{I8, I16, I64, Value};

impl Body {
    pub(super) fn small_block(&mut self, trips: i64) {
        let iteration = self.induction(I64.constant(0), I64.constant(1));
        if self.may(F::NESTS, 35) {
            self.short_rows(iteration)
        } else {
            self.through_tables(iteration, trips)
        }
    }

    /// Loads and stores, guarded or not, of one or two arrays at the indices of one or two tables.
    fn through_tables(&mut self, iteration: Value, trips: i64) {
        let ty = self.element_type();
        let indices = [(); 2].map(|()| self.tabled_index(iteration, trips));
        let arrays = [(); 2].map(|()| self.new_array());
        let mut value = self.operand(ty);
        for _ in 0..self.dice.between(2, 4) {
            let [array, index] = [arrays, indices].map(|pair| pair[usize::from(self.dice.chance(30))]);
            let address = self.w.element(ty, array, index);
            let address = self.w.offset(address, self.dice.pick(&[0, 0, 0, 1, trips]) * ty.bytes());
            let guard = self.may(F::BRANCHES, 35).then(|| self.condition_on(value));
            match (self.dice.chance(45), guard) {
                (true, Some(guard)) => _ = self.when(guard, |body| body.w.store(value, address)),
                (true, None) => self.w.store(value, address),
                (false, Some(guard)) => {
                    _ = self.when(guard, |body| {
                        let loaded = body.w.load(ty, address);
                        body.store_apart(loaded);
                    })
                }
                (false, None) => {
                    let loaded = self.w.load(ty, address);
                    value = self.combine(value, loaded);
                }
            }
        }
        self.offer(value);
    }

    /// An entry of a table that holds a permutation, or one with a gap or a collision.
    fn tabled_index(&mut self, iteration: Value, trips: i64) -> Value {
        let mut entries = (0..trips.max(1)).collect_vec();
        for _ in 0..self.dice.below(8) {
            let [a, b] = [(); 2].map(|()| self.dice.below(entries.len()));
            entries.swap(a, b);
        }
        if self.dice.chance(30) {
            let at = self.dice.below(entries.len());
            entries[at] = self.dice.between(0, trips + 2);
        }
        let ty = self.dice.pick(&[I8, I16, I64]);
        let table = self.w.constant_table(&entries.into_iter().map(|entry| ty.constant(entry)).collect_vec());
        let address = self.w.element(ty, table, iteration);
        let entry = self.w.load(ty, address);
        self.w.resize(self.dice.pick(&["zext", "sext"]), entry, I64)
    }

    /// An inner loop along a row, which adds it to a sum and may store to another.
    fn short_rows(&mut self, y: Value) {
        let (ty, length) = (self.int_type().in_memory(), self.dice.pick(&[4, 2, 8, 3, 16]));
        let pitch = if self.may(F::RUNTIME_STRIDES, 40) {
            self.small_argument(I64, "and", 31)
        } else {
            I64.constant(self.dice.pick(&[32, length, -20]))
        };
        let (input, start) = (self.new_array(), self.w.product(y, pitch));
        let output = if self.dice.chance(30) { input } else { self.new_array() };
        let total = self.carry_any("%acc", ty);

        let (before, header, after) = (self.w.at, self.w.label("row"), self.w.label("row.end"));
        self.w.jump(header);
        self.w.enter(header);
        let (x, sum) = (self.w.name("%x", I64), self.w.name("%sum", ty));
        let index = self.w.op("add", start, x);
        let address = self.w.element(ty, input, index);
        let loaded = self.w.load(ty, address);
        let next_sum = self.w.op(self.dice.pick(&["add", "xor", "@smax"]), sum, loaded);
        if self.dice.chance(50) {
            let (value, address) = (self.w.plus(loaded, 1), self.w.element(ty, output, index));
            self.w.store(value, address);
        }
        let next = self.w.plus(x, 1);
        self.w.define_phi(header, x, &[(I64.constant(0), before), (next, header)]);
        self.w.define_phi(header, sum, &[(total, before), (next_sum, header)]);
        let is_done = self.w.compare("eq", next, I64.constant(length));
        self.w.branch(is_done, after, header);
        self.w.enter(after);
        self.close_as_result(total, next_sum);
    }
}
