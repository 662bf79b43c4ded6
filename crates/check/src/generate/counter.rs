//! A loop's counter and the test that ends it.
//!
//! A loop runs about `%n` times or a constant number of times, and is skipped unless `%n` is positive.

use super::body::{Body, Next};
use super::features::{ALWAYS, Features as F};
use super::value::{I8, I16, I32, I64, Ty, Value};
use super::writer::ENTRY;

/// A predicate, and the three other ways to say it.
#[derive(Clone, Copy)]
struct Predicate {
    plain: &'static str,
    swapped: &'static str,
    inverse: &'static str,
    inverse_swapped: &'static str,
}

const fn predicate([plain, swapped, inverse, inverse_swapped]: [&'static str; 4]) -> Predicate {
    Predicate { plain, swapped, inverse, inverse_swapped }
}

const NE: Predicate = predicate(["ne", "ne", "eq", "eq"]);
const SLT: Predicate = predicate(["slt", "sgt", "sge", "sle"]);
const ULT: Predicate = predicate(["ult", "ugt", "uge", "ule"]);
const SLE: Predicate = predicate(["sle", "sge", "sgt", "slt"]);
const ULE: Predicate = predicate(["ule", "uge", "ugt", "ult"]);
const SGT: Predicate = predicate(["sgt", "slt", "sle", "sge"]);
const SGE: Predicate = predicate(["sge", "sle", "slt", "sgt"]);
const UGT: Predicate = predicate(["ugt", "ult", "ule", "uge"]);

#[derive(Clone, Copy)]
enum Limit {
    Value(Value),
    /// The limit is loaded from this address.
    Reloaded(Value),
    /// The loop goes on until it reads `key` from `array`.
    Sentinel {
        array: Value,
        key: Value,
    },
}

/// A counter that goes on while `predicate` holds between it and `limit`.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub(super) phi: Value,
    add: &'static str,
    step: i64,
    predicate: Predicate,
    limit: Limit,
    /// Whether a test in the latch may look at the phi in place of its next value.
    may_test_phi: bool,
}

impl Body {
    /// Declares `%n` and starts a counter. The current block is the header.
    pub(super) fn start_counter(&mut self) -> Counter {
        let narrow = F::NARROW_COUNTERS;
        let ty = self.choose(&[(20, ALWAYS, I64), (4, narrow, I32), (1, narrow, I16), (1, narrow, I8)]);
        self.n.ty = if ty == I64 && self.may(narrow, 12) { I32 } else { ty };
        self.w.param(self.n, "");
        self.trips = self.may(F::CONSTANT_TRIP_COUNTS, 10).then(|| {
            if self.may(F::NEAR_MISSES, 30) {
                let any = self.dice.between(1, 17);
                self.dice.pick(&[any, any, 8, 16])
            } else {
                self.dice.pick(&[32, 32, 33, 37, 47, 48, 63, 64, 64, 100])
            }
        });
        let count = match self.trips {
            Some(trips) => ty.constant(trips),
            None => self.w.within(ENTRY, |w| w.resize("zext", self.n, ty)),
        };
        let start = self.choose::<fn(&mut Body, Value) -> Counter>(&[
            (70, ALWAYS, Body::count_up),
            (12, F::NEGATIVE_STEPS, Body::count_down),
            (10, F::POINTER_INDUCTIONS, Body::count_by_pointer),
            (4, F::WRAPPING, Body::count_around),
            (2, F::SEARCHES, Body::count_to_sentinel),
        ]);
        let counter = start(self, count);
        self.counter = counter.phi;
        counter
    }

    fn counter_from(&mut self, start: Value, add: &'static str, limit: Value) -> Counter {
        let phi = self.carry("%i", start);
        Counter { phi, add, step: self.step, predicate: NE, limit: Limit::Value(limit), may_test_phi: false }
    }

    fn pick_step(&mut self, ty: Ty) -> i64 {
        if self.may(F::STEPS, 12) && ty != I8 { self.dice.pick(&[2, 2, 3, 4]) } else { 1 }
    }

    fn count_up(&mut self, count: Value) -> Counter {
        self.step = self.pick_step(count.ty);
        let first = if self.may(F::STEPS, 15) { self.dice.between(1, 3) } else { 0 };
        let predicate =
            if self.may(F::EXIT_PREDICATES, 45) { self.dice.pick(&[SLT, ULT, SLE, ULE]) } else { NE };
        let is_exact = predicate.plain == NE.plain;
        // An inequality may step over its limit, or start past it.
        let slack = if is_exact { 0 } else { self.dice.between(0, self.step - 1) };
        let limit = self.w.within(ENTRY, |w| {
            let span = w.times(count, self.step);
            w.plus(span, if is_exact { first } else { -slack })
        });
        let needs_no_flags = is_exact && count.ty == I64;
        let add = if needs_no_flags && self.dice.chance(25) { "add" } else { "add nuw nsw" };
        let mut counter = self.counter_from(count.ty.constant(first), add, limit);
        if self.may(F::RELOADS, 4) {
            counter.limit = Limit::Reloaded(self.spill(limit));
        }
        Counter { predicate, may_test_phi: true, ..counter }
    }

    fn count_down(&mut self, count: Value) -> Counter {
        self.step = -self.pick_step(count.ty);
        let start = self.w.within(ENTRY, |w| w.times(count, -self.step));
        let predicate = if self.may(F::EXIT_PREDICATES, 60) { self.dice.pick(&[SGT, SGE, UGT]) } else { NE };
        let counter = self.counter_from(start, "add nsw", count.ty.constant(0));
        // With `sge`, the phi would go below zero, where a zero-extended index is far away.
        Counter { predicate, may_test_phi: predicate.plain != SGE.plain, ..counter }
    }

    /// A narrow counter that starts anywhere, and so passes its greatest value.
    fn count_around(&mut self, count: Value) -> Counter {
        let start = self.argument(I8);
        let limit = self.w.within(ENTRY, |w| {
            let count = w.resize("zext", count, I8);
            w.op("add", start, count)
        });
        self.counter_from(start, "add", limit)
    }

    fn count_by_pointer(&mut self, count: Value) -> Counter {
        let ty = self.element_type();
        let base = self.new_array();
        let end = self.w.within(ENTRY, |w| w.element(ty, base, count));
        let is_down = self.may(F::NEGATIVE_STEPS, 25);
        let (start, limit, order, step) = if is_down { (end, base, UGT, -1) } else { (base, end, ULT, 1) };
        let predicate = if self.may(F::EXIT_PREDICATES, 35) { order } else { NE };
        let counter = self.counter_from(start, "", limit);
        let loaded = self.w.load(ty, counter.phi);
        self.offer(loaded);
        Counter { predicate, step: step * ty.bytes(), ..counter }
    }

    /// A loop with no countable exit, like `strlen`. The entry block plants what it looks for.
    fn count_to_sentinel(&mut self, count: Value) -> Counter {
        let ty = self.int_type().in_memory();
        let (array, key) = (self.private_array(), self.invariant(ty));
        self.step = if self.may(F::NEGATIVE_STEPS, 25) { -1 } else { 1 };
        let zero = count.ty.constant(0);
        let (start, end) = if self.step > 0 { (zero, count) } else { (count, zero) };
        self.w.within(ENTRY, |w| {
            let address = w.element(ty, array, end);
            w.store(key, address);
        });
        Counter { limit: Limit::Sentinel { array, key }, ..self.counter_from(start, "add nsw", end) }
    }

    /// Advances the counter, and gives the value that a test in the latch looks at.
    pub(super) fn advance(&mut self, counter: Counter) -> Value {
        let next = match counter.phi.ty {
            Ty::Ptr => self.w.offset(counter.phi, counter.step),
            _ => self.w.op_by(counter.add, counter.phi, counter.step),
        };
        self.close(counter.phi, Next::Value(next));
        if counter.may_test_phi && self.may(F::EXIT_PREDICATES, 15) { counter.phi } else { next }
    }

    /// Sometimes advances and tests the counter as Rust's `..=` does, and then gives what [`Body::test`] would.
    pub(super) fn end_inclusively(&mut self, counter: Counter) -> Option<(Value, bool)> {
        let Counter { phi, limit: Limit::Value(last), step: 1, .. } = counter else { return None };
        if phi.ty == Ty::Ptr || !self.features.contains(F::RANGES) || !self.dice.chance(5) {
            return None;
        }
        let [less, at_least, greater] = self.dice.pick(&[["ult", "uge", "ugt"], ["slt", "sge", "sgt"]]);
        let is_last = self.w.compare(at_least, phi, last);
        let near_miss = if self.may(F::NEAR_MISSES, 10) { "ne" } else { less };
        let has_more = if self.dice.chance(50) {
            self.w.op_by("xor", is_last, 1)
        } else {
            self.w.compare(near_miss, phi, last)
        };
        let next = if self.dice.chance(50) {
            let step = self.w.cast("zext", has_more, phi.ty);
            self.w.op(counter.add, phi, step)
        } else {
            let stepped = self.w.op_by(counter.add, phi, 1);
            self.w.select(has_more, stepped, phi)
        };
        self.close(phi, Next::Value(next));
        if self.dice.chance(25) {
            return Some((is_last, false));
        }
        let is_past = self.w.compare(greater, next, last);
        let ends = if self.dice.chance(70) {
            self.w.select(is_last, is_last.ty.constant(1), is_past)
        } else {
            self.w.op("or", is_last, is_past)
        };
        Some((ends, false))
    }

    /// Compares `tested` with the limit, and says whether the loop goes on when the result is true.
    pub(super) fn test(&mut self, counter: Counter, tested: Value) -> (Value, bool) {
        let (x, limit) = match counter.limit {
            Limit::Value(limit) => (tested, limit),
            Limit::Reloaded(slot) => (tested, self.w.load(tested.ty, slot)),
            Limit::Sentinel { array, key } => {
                let address = self.w.element(key.ty, array, tested);
                (self.w.load(key.ty, address), key)
            }
        };
        let Predicate { plain, swapped, inverse, inverse_swapped } = counter.predicate;
        let any = F::EXIT_PREDICATES;
        let (predicate, x, y, stays) = self.choose(&[
            (4, ALWAYS, (inverse, x, limit, false)),
            (4, any, (plain, x, limit, true)),
            (1, any, (swapped, limit, x, true)),
            (1, any, (inverse_swapped, limit, x, false)),
        ]);
        (self.w.compare(predicate, x, y), stays)
    }
}
