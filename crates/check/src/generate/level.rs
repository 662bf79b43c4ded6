//! An inner loop: the range of its counter, its latch and its exits.
//!
//! While an inner loop is written it is the body's current loop, so any family of code can go into it. What
//! that code uses after the loop comes back as the loop's results.

use std::mem::{replace, take};

use itertools::Itertools;

use super::body::{Body, Carried, Exit, Next};
use super::features::{ALWAYS, Features as F};
use super::value::{I32, I64, Ty, Value};
use super::writer::{ENTRY, Label};

/// How many values an index can take.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// An `i64` that the entry block knows.
    pub(super) exact: Value,
    /// A constant that is enough for most inputs.
    pub(super) ample: i64,
}

impl Extent {
    fn constant(count: i64) -> Extent {
        Extent { exact: I64.constant(count), ample: count }
    }

    /// Whether it grows with `%n`. One such inner level is all that the checker's fuel allows.
    pub(super) fn is_long(self) -> bool {
        self.ample > 64
    }
}

/// One of the loops around the current position.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub(super) header: Label,
    /// The counter, as an `i64` that the header defines.
    pub(super) index: Value,
    pub(super) extent: Extent,
    /// How much of the pool was there before the loop.
    pub(super) inherited: usize,
}

/// The indices that an inner loop visits.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub(super) first: Value,
    pub(super) end: End,
    pub(super) extent: Extent,
    pub(super) may_be_empty: bool,
}

#[derive(Clone, Copy)]
pub(super) enum End {
    /// The index after the last.
    Before(Value),
    /// There is no bound. The loop shifts this value right until it is zero.
    OutOfBits(Value),
}

impl Body {
    /// Runs `write` with the outermost loop as level 0.
    pub(super) fn in_nest(&mut self, write: impl FnOnce(&mut Body)) {
        if !self.levels.is_empty() {
            return write(self);
        }
        let index = self.index();
        let count = match self.trips {
            Some(trips) => I64.constant(trips),
            None => self.length(),
        };
        let exact = self.w.within(ENTRY, |w| w.times(count, self.step.abs()));
        let extent = Extent { exact, ample: 128 * self.step.abs() };
        self.levels.push(Level { header: self.header, index, extent, inherited: 0 });
        write(self);
        self.levels.clear();
    }

    /// The innermost loop around the current position.
    pub(super) fn level(&self) -> Level {
        *self.levels.last().expect("the code is in a nest")
    }

    pub(super) fn is_in_inner_loop(&self) -> bool {
        self.levels.len() > 1
    }

    /// Whether a further loop may run as often as the outermost.
    pub(super) fn has_room_for_long_loop(&self) -> bool {
        self.levels[1..].iter().all(|level| !level.extent.is_long())
    }

    /// A range that is the same for the whole nest, and has at most `mask + 1` indices.
    pub(super) fn rectangle(&mut self, mask: i64) -> Range {
        let first = I64.constant(self.may(F::STEPS, 15).into());
        if !self.dice.chance(60) {
            let extent = Extent::constant(self.dice.between(2, mask + 1));
            return Range { first, end: End::Before(extent.exact), extent, may_be_empty: false };
        }
        let low = self.small_argument(I64, "and", mask);
        let may_be_empty = self.dice.chance(50) || first != I64.constant(0);
        let exact = self.w.within(ENTRY, |w| w.plus(low, (!may_be_empty).into()));
        Range { first, end: End::Before(exact), extent: Extent { exact, ample: mask + 1 }, may_be_empty }
    }

    /// As many indices as the outermost loop has.
    pub(super) fn square(&mut self) -> Range {
        let extent = self.levels[0].extent;
        Range { first: I64.constant(0), end: End::Before(extent.exact), extent, may_be_empty: true }
    }

    /// `j < i`, `j <= i`, `j` from `i + 1` or from `i`, or a band beside `i`.
    pub(super) fn triangle(&mut self) -> Range {
        let Level { index, extent, .. } = self.level();
        let (zero, next) = (I64.constant(0), self.w.op_by("add nsw", index, 1));
        let kinds = if self.has_room_for_long_loop() { 5 } else { 1 };
        let (first, end) = match kinds - 1 - self.dice.below(kinds) {
            4 => (zero, index),
            3 => (zero, next),
            2 => (next, extent.exact),
            1 => (index, extent.exact),
            _ => (index, self.w.op_by("add nsw", index, self.dice.between(2, 5))),
        };
        Range { first, end: End::Before(end), extent, may_be_empty: true }
    }

    /// A short range that depends on data, or on the low bits of the enclosing counter.
    pub(super) fn ragged(&mut self) -> Range {
        let (mut first, mut extent) = (I64.constant(0), Extent::constant(16));
        let end = match self.dice.below(6) {
            0 => End::Before(self.w.op_by("and", self.level().index, 3)),
            1 | 2 => End::Before(self.data_index()),
            3 => {
                // A row of a sparse matrix.
                (first, extent) = (self.data_index(), Extent::constant(32));
                let count = self.data_index();
                End::Before(self.w.op("add nuw nsw", first, count))
            }
            _ => {
                let x = self.operand(I32);
                End::OutOfBits(self.w.op_by("and", x, 255))
            }
        };
        Range { first, end, extent, may_be_empty: true }
    }

    pub(super) fn any_range(&mut self) -> Range {
        let short: fn(&mut Body) -> Range = |body| {
            let is_second = body.levels.len() == 1;
            let mask = body.dice.pick(if is_second { &[3, 7, 7, 7, 15, 31] } else { &[3, 3, 7] });
            body.rectangle(mask)
        };
        self.choose(&[
            (24, ALWAYS, short),
            (usize::from(self.levels.len() == 1), ALWAYS, Body::square),
            (6, F::TRIANGLES, Body::triangle),
            (6, F::DIVERGENT_LOOPS, Body::ragged),
        ])(self)
    }

    /// Writes a loop over `range` whose body is `write`, and gives the values that it uses after the loop.
    pub(super) fn in_loop(&mut self, range: Range, write: impl FnOnce(&mut Body)) -> Vec<Value> {
        let (header, after) = (self.w.label("inner"), self.w.label("after"));
        let shared_exit = (!self.dice.chance(25)).then_some(after);
        let outer_header = replace(&mut self.header, header);
        let outer_exit = replace(&mut self.shared_exit, shared_exit);
        let outer_counter = (self.counter, self.trips.take(), self.step);
        let outer_lists = (take(&mut self.carried), take(&mut self.live_outs), take(&mut self.exits));
        // A result of the loop joins the pool, where every value must be exact.
        let outer_features = self.features;
        self.features -= F::REASSOCIATION;

        self.write_loop(range, after, write);
        let results = self.join_exits(after);

        self.features = outer_features;
        (self.carried, self.live_outs, self.exits) = outer_lists;
        (self.counter, self.trips, self.step) = outer_counter;
        self.shared_exit = outer_exit;
        self.header = outer_header;
        results
    }

    fn write_loop(&mut self, range: Range, after: Label, write: impl FnOnce(&mut Body)) {
        let ty = if self.may(F::NARROW_COUNTERS, 30) { I32 } else { I64 };
        let (start, limit) = self.counter_ends(range, ty);
        let tests_first = self.may(F::HEADER_EXITS, 8);
        if let End::Before(end) = range.end
            && range.may_be_empty
        {
            let (has_work, preheader) = (self.w.compare("slt", range.first, end), self.w.label("before"));
            self.exits.push(Exit { from: self.w.at, to: after, defined: None });
            self.w.branch(has_work, preheader, after);
            self.w.enter(preheader);
        }
        let preheader = self.w.at;
        self.w.jump(self.header);
        self.w.enter(self.header);

        let counter = self.carry("%k", start);
        self.counter = counter;
        let index = self.index();
        let inherited = self.pool.len();
        self.levels.push(Level { header: self.header, index, extent: range.extent, inherited });
        let tests_first = tests_first && limit.is_some();
        if let Some(limit) = limit.filter(|_| tests_first) {
            self.leave_at(counter, limit, None);
        }
        self.scoped(|body| {
            write(body);
            let dice = body.dice;
            body.choose_previous_values();
            body.dice = dice;
        });
        self.levels.pop();

        let adds: &[&str] =
            if self.step > 0 { &["add nuw nsw", "add nsw", "add"] } else { &["add nsw", "add"] };
        let next = self.w.op_by(self.dice.pick(adds), counter, self.step);
        self.close(counter, Next::Value(next));
        let mut tested = next;
        if let End::OutOfBits(bits) = range.end {
            let rest = self.carry("%bits", bits);
            tested = self.w.op_by("lshr", rest, self.dice.pick(&[1, 2]));
            self.close(rest, Next::Value(tested));
        }
        if limit.is_none() || self.may(F::LIVE_OUTS, 12) {
            self.close_as_result(counter, next);
        }
        let backedge_values = self.backedge_values();
        let latch = self.w.at;
        match limit {
            Some(_) if tests_first => self.w.jump(self.header),
            Some(limit) => self.leave_at(tested, limit, Some(self.header)),
            None => {
                let is_done = self.w.compare("eq", tested, tested.ty.constant(0));
                self.leave(is_done, false, Some(self.header));
            }
        }
        for (Carried { phi, start, .. }, next) in self.carried.iter().zip(backedge_values) {
            self.w.define_phi(self.header, *phi, &[(*start, preheader), (next, latch)]);
        }
    }

    /// Chooses the direction, and gives the counter's first value and the one that it stops at.
    fn counter_ends(&mut self, range: Range, ty: Ty) -> (Value, Option<Value>) {
        self.step = 1;
        let first = self.w.resize("sext", range.first, ty);
        let End::Before(end) = range.end else { return (first, None) };
        let end = self.w.resize("sext", end, ty);
        if !self.may(F::NEGATIVE_STEPS, 15) {
            return (first, Some(end));
        }
        self.step = -1;
        (self.w.plus(end, -1), Some(self.w.plus(first, -1)))
    }

    fn leave_at(&mut self, tested: Value, limit: Value, next: Option<Label>) {
        let order = if self.step > 0 { "slt" } else { "sgt" };
        let (predicate, stays) = self.choose(&[
            (4, ALWAYS, ("eq", false)),
            (3, F::EXIT_PREDICATES, (order, true)),
            (1, F::EXIT_PREDICATES, ("ne", true)),
        ]);
        let condition = self.w.compare(predicate, tested, limit);
        self.leave(condition, stays, next);
    }

    /// Leads every exit to `after`, and gives the value there of each live-out.
    fn join_exits(&mut self, after: Label) -> Vec<Value> {
        for exit in self.exits.iter_mut().filter(|exit| exit.to != after) {
            self.w.enter(exit.to);
            self.w.jump(after);
            exit.from = exit.to;
        }
        self.w.enter(after);
        let mut results = Vec::new();
        for (position, live) in self.live_outs.iter().enumerate() {
            let carried = self.carried.iter().find(|carried| carried.phi.name == live.earlier.name);
            let on = |exit: &Exit| match exit.defined {
                None => carried.map_or(live.value.ty.constant(0), |carried| carried.start),
                Some(defined) if position < defined => live.value,
                Some(_) => live.earlier,
            };
            let incoming = self.exits.iter().map(|exit| (on(exit), exit.from)).collect_vec();
            results.push(self.w.phi(&incoming));
        }
        results
    }
}
