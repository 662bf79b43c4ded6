//! Nests: inner loops, the guards around them, and the code that is typical of them.

use itertools::Itertools;

use super::body::{Body, Choice, Family, Next};
use super::features::{ALWAYS, Features as F};
use super::level::Range;
use super::loops::FAMILIES;
use super::matrix::{MAX_DEPTH, Offsets};
use super::value::{I32, I64, Ty, Value};

/// What an inner loop holds.
const STATEMENTS: &[Choice<Family>] = &[
    (22, ALWAYS, Body::accumulator),
    (10, ALWAYS, Body::statement),
    (8, ALWAYS, Body::serial_recurrence),
    (7, ALWAYS, Body::nearest),
    (9, ALWAYS, Body::sum_in_memory),
    (9, ALWAYS, Body::stencil),
    (3, F::CONFLICTING_STORES, Body::scratch_row),
    (8, F::BRANCHES, Body::guarded_statement),
    (3, F::DIVISION, Body::division),
    (4, F::DIVERGENT_LOOPS, Body::escape),
    (14, F::DEEP_NESTS, Body::inner_loop),
    (10, ALWAYS, |body| body.add(FAMILIES)),
];

impl Body {
    /// One inner loop or two, over any range.
    pub(super) fn inner_loop(&mut self) {
        self.loops_over(Body::any_range);
    }

    /// One inner loop or two. The second has the same range, so it can read the rows that the first wrote.
    pub(super) fn loops_over(&mut self, range: fn(&mut Body) -> Range) {
        if self.levels.len() == MAX_DEPTH {
            return self.accumulator();
        }
        self.in_nest(|body| {
            if body.dice.chance(25) {
                body.arithmetic();
            }
            let (range, known) = (range(body), body.matrices.len());
            body.guarded_loop(range, Body::statements);
            if body.dice.chance(15) {
                if body.dice.chance(50) {
                    body.arithmetic();
                }
                body.guarded_loop(range, |body| {
                    if let Some(&matrix) = body.matrices[known..].last() {
                        let loaded = body.load_element(matrix);
                        body.offer(loaded);
                    }
                    body.statements();
                });
            }
            if body.dice.chance(25) {
                body.arithmetic();
            }
        });
    }

    fn statements(&mut self) {
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 2, 3]) {
            self.add(STATEMENTS);
        }
    }

    /// A loop, perhaps under a guard and perhaps with a cycle of the enclosing loop through it. Offers its results.
    fn guarded_loop(&mut self, range: Range, write: impl FnOnce(&mut Body)) {
        let through = self.dice.chance(12).then(|| {
            let ty = self.element_type();
            self.carry_any("%acc", ty)
        });
        let run = |body: &mut Body| {
            body.in_loop(range, |body| {
                if let Some(start) = through {
                    body.accumulate_from(start);
                }
                write(body);
            })
        };
        let mut results = if self.may(F::BRANCHES, 22) {
            let flag = if self.dice.chance(60) { self.any_operand() } else { self.argument(I32) };
            let (condition, from) = (self.condition_on(flag), self.w.at);
            let (results, last) = self.when(condition, run);
            let merge = |(position, result): (usize, Value)| {
                let skipped = through.filter(|_| position == 0).unwrap_or(result.ty.constant(0));
                self.w.phi(&[(result, last), (skipped, from)])
            };
            results.into_iter().enumerate().map(merge).collect_vec()
        } else {
            run(self)
        };
        if let Some(phi) = through {
            self.close_as_result(phi, results.remove(0));
        }
        for result in results.into_iter().filter(|result| result.ty != Ty::Ptr) {
            self.offer(result);
        }
    }

    /// A value of type `ty` from before the current inner loop.
    pub(super) fn inherited(&mut self, ty: Ty) -> Option<Value> {
        let earlier = self.levels.last()?.inherited;
        let offer = self.pool[..earlier].iter_mut().rfind(|offer| offer.value.ty == ty)?;
        offer.is_used = true;
        Some(offer.value)
    }

    /// `sum + x * y` in one of several semirings, which `kind` names.
    pub(super) fn multiply_add(&mut self, kind: usize, sum: Value, x: Value, y: Value) -> Value {
        let (times, plus) = match (sum.ty.is_float(), kind) {
            (true, 0 | 1) => return self.w.call("fmuladd", &[x, y, sum]),
            (true, 2) => ("fmul", "fadd"),
            (true, 3) => ("fmul", "fsub"),
            (true, _) => ("fadd", "@minimum"),
            (false, 0..=2) => ("mul", "add"),
            (false, 3) => ("and", "xor"),
            (false, _) => ("add", "@smin"),
        };
        let product = self.w.op(times, x, y);
        self.w.op(plus, sum, product)
    }

    /// Adds a term to `sum`, perhaps under a condition.
    pub(super) fn add_term(&mut self, sum: Value) -> Value {
        let add = |body: &mut Body| {
            let (kind, x) = (body.dice.below(5), body.operand(sum.ty));
            if body.dice.chance(60) {
                let y = body.load(sum.ty);
                return body.multiply_add(kind, sum, x, y);
            }
            body.w.op(if sum.ty.is_float() { "fadd" } else { "add" }, sum, x)
        };
        if !self.dice.chance(12) {
            return add(self);
        }
        let condition = self.condition();
        self.either(condition, sum, add)
    }

    fn accumulator(&mut self) {
        let ty = self.element_type();
        let start = self.start_value(ty);
        self.accumulate_from(start);
    }

    /// A sum that is the loop's next result. It may run through a deeper loop.
    fn accumulate_from(&mut self, start: Value) {
        let phi = self.carry("%sum", start);
        let next = if self.levels.len() < MAX_DEPTH && self.may(F::DEEP_NESTS, 20) {
            let range = self.any_range();
            self.in_loop(range, |body| body.accumulate_from(phi))[0]
        } else {
            self.add_term(phi)
        };
        self.close_as_result(phi, next);
    }

    /// `x = f(x, a[i][j])`, which no algebra makes parallel.
    fn serial_recurrence(&mut self) {
        let ty = self.element_type();
        let phi = self.carry_any("%state", ty);
        let (changed, x) = (self.compute(phi), self.operand(ty));
        let next = self.combine(changed, x);
        if self.dice.chance(50) { self.close_as_running(phi, next) } else { self.close_as_result(phi, next) }
    }

    /// The least value, and where it is.
    fn nearest(&mut self) {
        let ty = self.element_type();
        let (best, place) = (self.carry_any("%best", ty), self.carry("%place", I32.constant(-1)));
        let (x, index) = (self.operand(ty), self.index());
        let predicates = if ty.is_float() { ["olt", "ole", "ugt"] } else { ["slt", "sle", "ugt"] };
        let is_better = self.w.compare(self.dice.pick(&predicates), x, best);
        let index = self.w.resize("sext", index, I32);
        let (next_best, next_place) =
            (self.w.select(is_better, x, best), self.w.select(is_better, index, place));
        self.close_as_result(place, next_place);
        if self.dice.chance(50) {
            self.close_as_result(best, next_best);
        } else {
            self.close(best, Next::Value(next_best));
        }
    }

    /// `out[i] += ...`, where the address ignores one level or more.
    fn sum_in_memory(&mut self) {
        let (ty, array) = (self.element_type(), self.new_array());
        let matrix = if self.dice.chance(25) {
            self.shared_matrix(array, ty)
        } else {
            self.matrix_over(array, ty, &(0..self.levels.len() - 1).collect_vec())
        };
        let address = self.element_of(matrix, [0; MAX_DEPTH]);
        let update = |body: &mut Body| {
            let sum = body.w.load(ty, address);
            let next = body.add_term(sum);
            body.w.store(next, address);
        };
        match self.dice.below(10) {
            8 if self.features.contains(F::BRANCHES) => {
                let condition = self.condition();
                self.when(condition, update);
            }
            9 => {
                // What a compiler leaves when it forwards the store to the load, and cannot sink it.
                let phi = self.carry_any("%sum", ty);
                let next = self.add_term(phi);
                self.w.store(next, address);
                self.close(phi, Next::Value(next));
            }
            _ => update(self),
        }
    }

    /// A store whose address ignores a level, so that each iteration of that level overwrites the one before.
    fn scratch_row(&mut self) {
        let (ty, array) = (self.element_type(), self.new_array());
        let matrix = self.shared_matrix(array, ty);
        let (value, address) = (self.operand(ty), self.element_of(matrix, [0; MAX_DEPTH]));
        if self.may(F::BRANCHES, 30) {
            let flag = if self.dice.chance(50) { self.index() } else { value };
            let condition = self.condition_on(flag);
            self.when(condition, |body| body.w.store(value, address));
        } else {
            self.w.store(value, address);
        }
    }

    /// An index or a pointer that runs on from each row into the next.
    pub(super) fn running_cursor(&mut self) {
        if self.levels.len() == MAX_DEPTH {
            return self.accumulator();
        }
        self.in_nest(|body| {
            let (ty, array) = (body.element_type(), body.new_array());
            let start = body.dice.pick(&[array, I64.constant(0), I32.constant(1)]);
            let outer = body.carry("%run", start);
            let range = if body.dice.chance(20) { body.any_range() } else { body.rectangle(7) };
            let results = body.in_loop(range, |body| {
                let cursor = body.carry("%at", outer);
                let (address, next) = match cursor.ty {
                    Ty::Ptr => (cursor, body.w.offset(cursor, ty.bytes())),
                    _ => (body.w.element(ty, array, cursor), body.w.op_by("add nsw", cursor, 1)),
                };
                body.close_as_result(cursor, next);
                let loaded = body.w.load(ty, address);
                body.offer(loaded);
                body.statements();
            });
            let gap = body.dice.pick(&[0, 0, 1]);
            let next = match start.ty {
                Ty::Ptr => body.w.offset(results[0], gap * ty.bytes()),
                _ => body.w.plus(results[0], gap),
            };
            body.close(outer, Next::Value(next));
            for result in results.into_iter().skip(1).filter(|result| result.ty != Ty::Ptr) {
                body.offer(result);
            }
        });
    }

    /// `a[i][j] = f(a[i][j - 1], a[i - 1][j + 1])`, in place or into another array.
    fn stencil(&mut self) {
        let (ty, array) = (self.element_type(), self.new_array());
        let matrix = self.full_matrix(array, ty);
        let is_in_place = !self.dice.chance(25);
        let mut value = self.second(ty);
        for _ in 0..self.dice.between(1, 2) {
            let offsets = self.neighbour(is_in_place);
            let address = self.element_of(matrix, offsets);
            let loaded = self.w.load(ty, address);
            value = self.combine(value, loaded);
        }
        let target = if is_in_place { array } else { self.new_array() };
        self.store_ahead(value, target, 0);
    }

    /// In a matrix that is written, a step along two levels at once may forbid them to run in lockstep.
    fn neighbour(&mut self, is_written: bool) -> Offsets {
        let mut offsets = [0; MAX_DEPTH];
        let depth = self.levels.len();
        offsets[depth - 1] = self.dice.pick(&[0, -1, -1, 1, -2]);
        if !is_written || self.may(F::NEST_DEPENDENCES, 40) {
            offsets[self.dice.below(depth - 1)] = self.dice.pick(&[-1, -1, 1, 1, -2, -4, 8]);
        }
        offsets
    }

    /// A load or a store under a condition on data, on the inner counter alone, or on two counters.
    fn guarded_statement(&mut self) {
        let index = self.index();
        let condition = match self.dice.below(5) {
            0..=2 => self.condition(),
            3 => self.condition_on(index),
            _ => self.w.compare(self.dice.pick(&["ne", "slt", "sge"]), index, self.levels[0].index),
        };
        if self.dice.chance(50) {
            self.when(condition, Body::statement);
            return;
        }
        let ty = self.element_type();
        let loaded = self.guarded(condition, ty.constant(0), |body| body.load(ty));
        self.offer(loaded);
    }

    /// A loop with exits that depend on data, before, between and after its statements.
    pub(super) fn divergent_loop(&mut self) {
        if self.dice.chance(40) || self.levels.len() == MAX_DEPTH {
            return self.loops_over(Body::ragged);
        }
        self.in_nest(|body| {
            let range = body.any_range();
            body.guarded_loop(range, |body| {
                for _ in 0..body.dice.pick(&[1, 1, 2]) {
                    if body.dice.chance(40) {
                        body.add(STATEMENTS);
                    }
                    body.escape();
                }
                if body.dice.chance(50) {
                    body.add(STATEMENTS);
                }
            });
        });
    }

    /// Leaves the loop when a value that it iterates, or one that it loads, passes a test.
    fn escape(&mut self) {
        let ty = self.element_type();
        let mut x = self.operand(ty);
        if self.dice.chance(50) {
            let phi = self.carry_any("%z", ty);
            x = self.multiply_add(0, x, phi, phi);
            self.close_as_result(phi, x);
        }
        if !self.dice.chance(30) {
            let index = self.index();
            self.keep(index);
        }
        let condition = match self.dice.below(3) {
            0 => self.w.compare(if ty.is_float() { "ogt" } else { "sgt" }, x, ty.constant(7)),
            1 => self.w.compare(if ty.is_float() { "ogt" } else { "ugt" }, x, ty.constant(100)),
            _ => self.condition_on(x),
        };
        self.leave(condition, false, None);
    }
}
