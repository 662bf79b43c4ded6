//! The shapes of image code: records of a few channels, filters that look one pixel back, and fixed-point colour.

use itertools::Itertools;

use super::arithmetic::INT_PREDICATES;
use super::body::Body;
use super::features::{ALWAYS, Features as F};
use super::value::{I8, I16, I32, I64, Ty, Value};
use super::writer::ENTRY;

impl Body {
    /// The address of this iteration's record, in an array of records that are `stride` elements apart.
    fn record(&mut self, ty: Ty, stride: Value) -> Value {
        let (array, index) = (self.new_array(), self.index());
        let first = self.w.op("mul", index, stride);
        self.w.element(ty, array, first)
    }

    /// A run-time number that is often 2, 3 or 4.
    fn channels(&mut self) -> Value {
        let channels = self.small_argument(I32, "urem", 5);
        self.w.within(ENTRY, |w| w.resize("sext", channels, I64))
    }

    /// Up to five fields of each record, which may reach into the next one.
    pub(super) fn overlapping_records(&mut self) {
        let ty = self.element_type();
        let is_constant = !self.may(F::RUNTIME_STRIDES, 50);
        let stride = self.dice.pick(&[2, 3, 3, 4, -3]);
        let fields = if is_constant { i64::abs(stride) + 1 } else { self.dice.between(2, 4) };
        let stride = if is_constant { I64.constant(stride) } else { self.channels() };
        let record = self.record(ty, stride);
        for field in 0..fields {
            let address = self.w.offset(record, field * ty.bytes());
            if self.dice.chance(8) {
                let loaded = self.w.load(ty, address);
                self.offer(loaded);
            }
            let value = self.second(ty);
            if self.may(F::BRANCHES, 8) {
                let condition = self.condition();
                self.when(condition, |body| body.w.store(value, address));
            } else {
                self.w.store(value, address);
            }
        }
    }

    /// `a[i + d] = f(a[i])`, where `d` is known only at run time.
    pub(super) fn pixel_back(&mut self) {
        let (ty, array, distance) = (self.element_type(), self.new_array(), self.channels());
        let source = self.ahead(ty, array, 0);
        let loaded = self.w.load(ty, source);
        let other = self.load_apart(ty);
        let value = self.combine(loaded, other);
        let target = self.w.element(ty, source, distance);
        self.w.store(value, target);
    }

    /// One field of a record, or another array, decides whether others are loaded and stored.
    pub(super) fn guarded_fields(&mut self) {
        let ty = self.element_type();
        let fields = self.dice.pick(&[2, 3, 4, 4, 6, 8]);
        let stride = if self.may(F::RUNTIME_STRIDES | F::CONFLICTING_STORES, 30) {
            self.small_argument(I64, "srem", 24)
        } else {
            I64.constant(self.dice.pick(&[fields, fields, -fields, fields + 1, 20]))
        };
        let record = self.record(ty, stride);
        let addresses = (0..fields).map(|field| self.w.offset(record, field * ty.bytes())).collect_vec();
        let key = self.dice.below(addresses.len());
        let mut value =
            if self.dice.chance(30) { self.load_apart(ty) } else { self.w.load(ty, addresses[key]) };
        let (before, after) = addresses.split_at(self.dice.below(2) * self.dice.below(addresses.len()));
        for part in [before, after].into_iter().filter(|part| !part.is_empty()) {
            let condition = if self.dice.chance(25) {
                let flag = self.argument(I8);
                self.w.within(ENTRY, |w| w.compare("sgt", flag, I8.constant(0)))
            } else {
                self.condition_on(value)
            };
            self.when(condition, |body| {
                let olds = part.iter().map(|&address| body.w.load(ty, address)).collect_vec();
                for (&address, old) in part.iter().zip(olds) {
                    if !body.dice.chance(15) {
                        let new = body.combine(old, value);
                        body.w.store(new, address);
                    }
                }
            });
            value = self.second(ty);
        }
    }

    /// `if (a < 0 && b < 0 ...)` fills a column cheaply, and otherwise the same elements are computed.
    pub(super) fn shortcut(&mut self) {
        let (ty, input, output) = (self.element_type(), self.new_array(), self.new_array());
        let rows = self.dice.between(2, 4);
        let pitch = self.choose(&[(3, ALWAYS, 400), (1, F::CONFLICTING_STORES, 1)]);
        let [sources, targets] = [input, output]
            .map(|array| (0..rows).map(|row| self.ahead(ty, array, row * pitch)).collect_vec());
        let [cheap, general, join] = ["cheap", "general", "join"].map(|stem| self.w.label(stem));
        for &source in &sources {
            let loaded = self.w.load(ty, source);
            let zero = if ty.is_float() { ty.float(0.0) } else { ty.constant(0) };
            let condition = self.w.compare(if ty.is_float() { "olt" } else { "slt" }, loaded, zero);
            let next = self.w.label("next");
            self.w.branch(condition, next, general);
            self.w.enter(next);
        }
        self.w.jump(cheap);
        for arm in [cheap, general] {
            self.w.enter(arm);
            for (&source, &target) in sources.iter().zip(&targets) {
                let value = if arm == cheap { self.invariant(ty) } else { self.w.load(ty, source) };
                if !self.may(F::NEAR_MISSES, 10) {
                    self.w.store(value, target);
                }
            }
            self.w.jump(join);
        }
        self.w.enter(join);
    }

    /// A sum of scaled products, clamped to a range by one unsigned test.
    pub(super) fn fixed_point(&mut self) {
        let mut sum = self.scaled_product();
        if self.dice.chance(60) {
            let term = self.scaled_product();
            sum = self.w.op(self.dice.pick(&["add", "sub"]), sum, term);
        }
        let bias = self.dice.pick(&[0, -100, -17685, 8708]);
        let add = self.choose(&[(1, ALWAYS, "add"), (4, F::POISON_FLAGS, "add nsw")]);
        let value = self.w.op_by(add, sum, bias);
        let shift = self.dice.pick(&[0, 2, 6]);
        let [limit, zero, most] =
            [256 << shift, 0, 255].map(|exact| exact + i64::from(self.may(F::NEAR_MISSES, 8)));
        let is_inside = self.w.compare("ult", value, I32.constant(limit));
        let inside = self.w.op_by(self.dice.pick(&["lshr", "ashr"]), value, shift);
        let (tested, zero) = self.dice.pick(&[(value, zero), (sum, zero - bias)]);
        let is_below = self.w.compare(self.dice.pick(&["slt", "slt", "ult"]), tested, I32.constant(zero));
        let outside = self.w.select(is_below, I32.constant(0), I32.constant(most));
        let mut result = self.w.select(is_inside, inside, outside);
        if self.dice.chance(20) {
            let threshold = self.argument(I32);
            let (x, y) = self.dice.order(result, threshold);
            let passes = self.w.compare(self.dice.pick(INT_PREDICATES), x, y);
            result = self.w.select(passes, result, I32.constant(7));
        }
        let byte = self.w.cast("trunc", result, I8);
        self.offer(byte);
    }

    fn scaled_product(&mut self) -> Value {
        let (extend, narrow) =
            self.dice.pick(&[("zext", I8), ("zext", I8), ("sext", I8), ("zext", I16), ("sext", I16)]);
        let x = self.widened(extend, narrow, I32);
        let product = self.w.times(x, self.dice.pick(&[19077, 33050, 1613, -479, 65535, 70000]));
        self.w.op_by(self.dice.pick(&["lshr", "ashr"]), product, self.dice.pick(&[8, 8, 10, 15, 16, 19]))
    }
}
