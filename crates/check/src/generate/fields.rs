//! Whole records that are loaded, worked on field by field, and stored.

use itertools::Itertools;

use super::body::Body;
use super::features::{ALWAYS, Features as F};
use super::value::{Ty, Value};

/// Computes the fields to store from those loaded.
type Work = fn(&mut Body, &[Value]) -> Vec<Value>;

impl Body {
    pub(super) fn fieldwise(&mut self) {
        let (stride, work) = self.choose::<(i64, Work)>(&[
            (2, ALWAYS, (2, Body::same_on_each)),
            (1, ALWAYS, (3, Body::same_on_each)),
            (2, ALWAYS, (4, Body::same_on_each)),
            (3, ALWAYS, (2, Body::complex_product)),
        ]);
        let ty = if self.may(F::FLOATS, 30) { self.float_type() } else { self.element_type() };
        let input = self.new_array();
        let output = if self.may(F::FORWARD_DEPENDENCES, 20) { input } else { self.new_array() };
        let fields = self.load_record(ty, input, stride);
        let results = work(self, &fields);
        let mut stores = results.into_iter().zip(self.field_addresses(ty, output, stride)).collect_vec();
        if self.dice.chance(20) {
            stores.reverse();
        }
        stores.iter().for_each(|&(value, address)| self.w.store(value, address));
        if self.dice.chance(15) {
            self.offer(stores[0].0);
        }
    }

    fn field_addresses(&mut self, ty: Ty, array: Value, stride: i64) -> Vec<Value> {
        let index = self.index();
        let scaled = self.w.times(index, stride);
        let record = self.w.element(ty, array, scaled);
        (0..stride).map(|field| self.w.offset(record, field * ty.bytes())).collect()
    }

    fn load_record(&mut self, ty: Ty, array: Value, stride: i64) -> Vec<Value> {
        self.field_addresses(ty, array, stride).into_iter().map(|address| self.w.load(ty, address)).collect()
    }

    fn another_record(&mut self, like: &[Value]) -> Vec<Value> {
        let array = self.new_array();
        self.load_record(like[0].ty, array, like.len() as i64)
    }

    /// Swaps or repeats channels, and then does the same to each.
    fn same_on_each(&mut self, fields: &[Value]) -> Vec<Value> {
        let (ty, mut fields) = (fields[0].ty, fields.to_vec());
        let (first, second) = (self.dice.below(fields.len()), self.dice.below(fields.len()));
        if self.dice.chance(15) {
            fields[first] = fields[second];
        } else {
            fields.swap(first, second);
        }
        for _ in 0..self.dice.between(0, 2) {
            let operands = match self.dice.below(4) {
                0 => vec![self.invariant(ty); fields.len()],
                1 => fields.iter().map(|_| self.invariant(ty)).collect(),
                2 => self.another_record(&fields),
                _ => vec![self.operand(ty); fields.len()],
            };
            let ops: &[&str] = if ty.is_float() {
                &["fadd", "fmul", "fsub"]
            } else {
                self.choose(&[
                    (5, ALWAYS, &["add", "mul", "sub", "xor"][..]),
                    (1, F::POISON_FLAGS, &["add nsw", "add"]),
                ])
            };
            let usual = self.dice.pick(ops);
            for (field, operand) in fields.iter_mut().zip(operands) {
                let op = if self.may(F::NEAR_MISSES, 8) { self.dice.pick(ops) } else { usual };
                let (x, y) = if self.dice.chance(10) { (operand, *field) } else { (*field, operand) };
                *field = self.w.op(op, x, y);
            }
        }
        fields
    }

    /// `(a + bi)(c + di)`, or the product with the conjugate.
    fn complex_product(&mut self, left: &[Value]) -> Vec<Value> {
        let ty = left[0].ty;
        let right = match self.dice.below(6) {
            0..=3 => self.another_record(left),
            4 => vec![self.argument(ty), self.argument(ty)],
            _ => left.to_vec(),
        };
        let (is_conjugate, is_fused) = (self.dice.chance(20), ty.is_float() && self.may(F::INTRINSICS, 60));
        let [add, sub, mul] = if ty.is_float() { ["fadd", "fsub", "fmul"] } else { ["add", "sub", "mul"] };
        let part = |(c, d, subtracts): (Value, Value, bool)| {
            if !is_fused {
                let (x, y) = self.dice.order(left[1], d);
                let (first, second) = (self.w.op(mul, left[0], c), self.w.op(mul, x, y));
                return self.w.op(if subtracts { sub } else { add }, first, second);
            }
            let negates_factor = subtracts && self.dice.chance(50);
            let d = if negates_factor { self.w.unary("fneg", d) } else { d };
            let (x, y) = self.dice.order(left[1], d);
            let product = self.w.op(mul, x, y);
            let addend = if subtracts && !negates_factor { self.w.unary("fneg", product) } else { product };
            self.w.call("fmuladd", &[left[0], c, addend])
        };
        [(right[0], right[1], !is_conjugate), (right[1], right[0], is_conjugate)].map(part).to_vec()
    }
}
