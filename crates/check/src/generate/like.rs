//! Like statements, as unrolling leaves them. The same dice write each lane, so only its operands and constants differ.

use itertools::Itertools;

use super::body::{Body, Next};
use super::features::Features as F;
use super::value::{I1, I8, I16, I32, I64, Ty, Value};
use super::writer::ENTRY;

/// Where the rows of a block lie.
#[derive(Clone, Copy)]
struct Rows {
    first: Value,
    ty: Ty,
    pitch: Value,
    /// What each column's number is XORed with, which permutes a row.
    flip: i64,
}

impl Body {
    /// A block that is loaded, worked on by rows and perhaps by columns, and stored or added up. It stands in the loop, or
    /// before it.
    pub(super) fn like_statements(&mut self) {
        let (height, width) = self.dice.pick(&[(4, 4), (4, 2), (3, 4), (8, 2), (4, 3), (2, 8), (6, 3)]);
        let is_before = self.levels.is_empty() && self.dice.chance(60);
        let ty = if self.may(F::FLOATS, 20) { Ty::F32 } else { self.dice.pick(&[I32, I32, I16, I64]) };
        let index = if is_before || self.dice.chance(30) { I64.constant(0) } else { self.index() };
        let inside = self.w.at;
        if is_before {
            self.w.at = ENTRY;
        }
        let input = self.rows(ty, width, index);
        let output = if self.dice.chance(25) { input } else { self.rows(ty, width, index) };
        let uniform = self.argument(ty);
        let (has_second_pass, stores_early) = (self.dice.chance(60), self.dice.chance(50));

        let pass = self.dice;
        let mut block = Vec::new();
        for y in 0..height {
            let row = (0..width).map(|x| self.load_from(input, [y, x], ty)).collect_vec();
            self.dice = pass;
            block.push(self.butterflies(row, uniform, y));
            if stores_early && !has_second_pass {
                self.store_row(output, y, &block[y as usize]);
            }
        }
        if has_second_pass {
            let (pass, rows) = (self.dice, std::mem::take(&mut block));
            for x in 0..width {
                self.dice = pass;
                block.push(self.butterflies(rows.iter().map(|row| row[x as usize]).collect(), uniform, x));
            }
        }
        let all = block.concat();
        let mut result = self.dice.chance(25).then(|| self.dice.pick(&all));
        if !ty.is_float() && self.dice.chance(40) {
            let add = if self.may(F::POISON_FLAGS, 30) { "add nsw" } else { "add" };
            let start = self.dice.pick(&[uniform, all[0]]);
            let squares = all.iter().map(|&value| self.w.op("mul", value, value)).collect_vec();
            result = Some(squares.into_iter().fold(start, |sum, term| self.w.op(add, sum, term)));
        } else if has_second_pass || !stores_early {
            for (row, y) in block.iter().zip(0..) {
                self.store_row(output, y, row);
            }
        }
        self.w.at = inside;
        if let Some(result) = result {
            self.offer(result);
        }
    }

    /// Named accumulators, which take their terms from a record or from a window that slides through phis.
    pub(super) fn like_accumulators(&mut self) {
        let count = self.dice.pick(&[8, 4, 6, 16]);
        let ty = if self.may(F::FLOATS, 50) { Ty::F32 } else { I32 };
        let index = self.index();
        let (input, uniform) = (self.rows(ty, count, index), self.argument(ty));
        let mut terms = vec![self.load_from(input, [0, 0], ty)];
        let slides = self.dice.chance(40);
        for x in 1..count {
            if slides {
                let phi = self.carry("%window", ty.constant(x));
                self.close(phi, Next::Value(terms[terms.len() - 1]));
                terms.push(phi);
            } else {
                terms.push(self.load_from(input, [0, x], ty));
            }
        }
        let sums = (0..count).map(|x| self.carry("%acc", ty.constant(x % 3))).collect_vec();
        let (reads_neighbour, pass) = (self.dice.chance(10), self.dice);
        for (at, lane) in (0..sums.len()).zip(0..) {
            self.dice = pass;
            let term = self.mix(terms[at], uniform, lane);
            let term = self.by_constant(term, lane);
            let next = self.mix(sums[(at + usize::from(reads_neighbour)) % sums.len()], term, lane);
            let next = self.by_constant(next, lane);
            self.close_as_result(sums[at], next);
        }
    }

    fn rows(&mut self, computed: Ty, width: i64, index: Value) -> Rows {
        let ty =
            if computed == I32 && self.may(F::NARROWING, 50) { self.dice.pick(&[I8, I16]) } else { computed };
        let pitch = if self.may(F::RUNTIME_STRIDES, 30) {
            self.small_argument(I64, "and", 15)
        } else {
            I64.constant(self.dice.pick(&[width, 8, 16, -8]))
        };
        let array = self.new_array();
        let record = self.w.product(I64.constant(self.dice.pick(&[32, 8])), index);
        Rows { first: self.w.element(ty, array, record), ty, pitch, flip: self.dice.pick(&[0, 0, 1]) }
    }

    fn element_in(&mut self, rows: Rows, [y, x]: [i64; 2]) -> Value {
        let start = self.w.product(I64.constant(y), rows.pitch);
        let row = self.w.element(rows.ty, rows.first, start);
        self.w.offset(row, (x ^ rows.flip) * rows.ty.bytes())
    }

    fn load_from(&mut self, rows: Rows, place: [i64; 2], ty: Ty) -> Value {
        let address = self.element_in(rows, place);
        let loaded = self.w.load(rows.ty, address);
        self.w.resize("zext", loaded, ty)
    }

    fn store_row(&mut self, rows: Rows, y: i64, values: &[Value]) {
        for (&value, x) in values.iter().zip(0..) {
            let value = self.w.resize("zext", value, rows.ty);
            let address = self.element_in(rows, [y, x]);
            self.w.store(value, address);
        }
    }

    /// Mixes the values of one lane with their neighbours. One lane may leave out an operation, as folding does.
    fn butterflies(&mut self, mut values: Vec<Value>, uniform: Value, lane: i64) -> Vec<Value> {
        for _ in 0..self.dice.between(1, 2) {
            let (count, same_for_all) = (values.len(), self.dice.chance(40).then_some(self.dice));
            let mut mixed = Vec::new();
            for at in 0..count {
                self.dice = same_for_all.unwrap_or(self.dice);
                let other = self.dice.pick(&[values[count - 1 - at], values[(at + 1) % count], uniform]);
                let both = self.mix(values[at], other, lane);
                let odd_one = self.dice.between(-4, 3);
                let scaled = self.by_constant(both, lane);
                mixed.push(if lane == odd_one { both } else { scaled });
            }
            values = mixed;
        }
        values
    }

    fn mix(&mut self, x: Value, y: Value, lane: i64) -> Value {
        let ops: &[_] = if x.ty.is_float() {
            &["fadd", "fsub", "fmul", "select"]
        } else if self.may(F::POISON_FLAGS, 20) {
            &["add nsw", "sub nsw", "or disjoint"]
        } else {
            &["add", "sub", "xor", "mul", "@smax", "select"]
        };
        let (op, is_swapped) = (self.dice.pick(ops), self.dice.chance(20) && lane == 1);
        let (x, y) = if is_swapped { (y, x) } else { (x, y) };
        if op != "select" {
            return self.w.op(op, x, y);
        }
        let is_less = self.w.compare(if x.ty.is_float() { "olt" } else { "ult" }, x, y);
        self.w.select(is_less, x, y)
    }

    fn by_constant(&mut self, x: Value, lane: i64) -> Value {
        let constant = self.dice.between(1, 4) + if self.dice.chance(30) { lane } else { 0 };
        if x.ty.is_float() {
            return self.w.op("fmul", x, x.ty.float(constant as f64));
        }
        match self.dice.pick(&["add", "mul", "shl", "shl nsw", "ashr", "and", "@umin", "sdiv", "abs"]) {
            "abs" => self.w.call("abs", &[x, I1.constant(0)]),
            op => self.w.op_by(op, x, constant),
        }
    }
}
