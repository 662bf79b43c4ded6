//! Control flow inside a loop: guards, branches, switches and further exits.

use super::arithmetic::INT_PREDICATES;
use super::body::Body;
use super::features::Features as F;
use super::value::{I1, I64, Ty, Value};
use super::writer::{ENTRY, Label};

/// How deep branches nest.
const DEPTH: u32 = 2;

impl Body {
    /// Writes the block `label` and what follows it, up to a jump to `join`. Gives the last block as well.
    pub(super) fn arm<T>(
        &mut self,
        label: Label,
        join: Label,
        write: impl FnOnce(&mut Body) -> T,
    ) -> (T, Label) {
        self.w.enter(label);
        let result = self.scoped(write);
        self.w.jump(join);
        (result, self.w.at)
    }

    pub(super) fn when<T>(&mut self, condition: Value, write: impl FnOnce(&mut Body) -> T) -> (T, Label) {
        let (then, join) = (self.w.label("then"), self.w.label("join"));
        self.w.branch(condition, then, join);
        let edge = self.arm(then, join, write);
        self.w.enter(join);
        edge
    }

    /// A branch whose two arms are both written by `write`.
    fn diamond<T>(&mut self, condition: Value, write: impl Fn(&mut Body) -> T) -> [(T, Label); 2] {
        let (then, otherwise, join) = (self.w.label("then"), self.w.label("else"), self.w.label("join"));
        self.w.branch(condition, then, otherwise);
        let edges = [then, otherwise].map(|label| self.arm(label, join, &write));
        self.w.enter(join);
        edges
    }

    /// What `write` computes if `condition` holds, and `otherwise` if not.
    pub(super) fn guarded(
        &mut self,
        condition: Value,
        otherwise: Value,
        write: impl FnOnce(&mut Body) -> Value,
    ) -> Value {
        let skipped = (otherwise, self.w.at);
        let taken = self.when(condition, write);
        self.w.phi(&[taken, skipped]).after(condition)
    }

    /// As [`Body::guarded`], by a select or by a branch.
    pub(super) fn either(
        &mut self,
        condition: Value,
        otherwise: Value,
        write: impl FnOnce(&mut Body) -> Value,
    ) -> Value {
        if self.may(F::BRANCHES, 45) {
            return self.guarded(condition, otherwise, write);
        }
        let value = write(self);
        self.w.select(condition, value, otherwise)
    }

    pub(super) fn branches(&mut self) {
        let x = self.any_operand();
        match self.dice.below(17) {
            0..=2 => {
                let condition = self.condition_on(x);
                self.when(condition, Body::statement);
            }
            3 => self.bounded_load(x.ty),
            10 | 11 => {
                let (x, array) = (self.convert(x, x.ty.in_memory()), self.private_array());
                self.arms_on_one_array(x, array, DEPTH);
            }
            12 | 13 => {
                let (x, relay) = (self.convert(x, x.ty.in_memory()), self.new_array());
                self.arms_on_own_arrays(x, relay, DEPTH);
            }
            14..=16 => {
                let x = self.convert(x, x.ty.in_memory());
                self.updates_of_elements(x);
            }
            4 if !x.ty.is_float() => self.poison_under_guard(x),
            _ => {
                let blend = self.branch_on(x, DEPTH);
                self.offer(blend);
            }
        }
    }

    /// A triangle or a diamond, and the blend of its arms.
    pub(super) fn branch_on(&mut self, x: Value, depth: u32) -> Value {
        let condition = self.condition_on(x);
        if !self.dice.chance(45) {
            let otherwise = if self.dice.chance(40) { self.constant(x.ty) } else { x };
            return self.guarded(condition, otherwise, |body| body.arm_code(x, depth));
        }
        let edges = self.diamond(condition, |body| body.arm_code(x, depth));
        self.w.phi(&edges).after(condition)
    }

    fn arm_code(&mut self, x: Value, depth: u32) -> Value {
        let value = if self.dice.chance(25) { self.load(x.ty) } else { self.compute(x) };
        if self.dice.chance(20) {
            self.store(value);
        }
        if depth > 1 && self.may(F::BRANCHES, 20) { self.branch_on(value, depth - 1) } else { value }
    }

    /// A diamond whose arms mostly store to one element. In a near miss, one reads or writes the element beside it.
    fn arms_on_one_array(&mut self, x: Value, array: Value, depth: u32) {
        let condition = self.condition_on(x);
        self.diamond(condition, |body| {
            let [from, to] = [0; 2].map(|_| i64::from(body.may(F::NEAR_MISSES, 15)));
            let value = if body.dice.chance(40) { body.load_ahead(x.ty, array, from) } else { x };
            let value = body.compute(value);
            if body.dice.chance(75) {
                body.store_ahead(value, array, to);
            }
            if depth > 1 && body.dice.chance(30) {
                body.arms_on_one_array(value, array, depth - 1);
            }
        });
    }

    /// A diamond whose arms mostly store to arrays of their own. Some pass values to later iterations through `relay`.
    fn arms_on_own_arrays(&mut self, x: Value, relay: Value, depth: u32) {
        let condition = self.condition_on(x);
        self.diamond(condition, |body| {
            let value = match body.dice.below(4) {
                0 => x,
                1 => body.load(x.ty),
                _ if body.features.contains(F::BACKWARD_DEPENDENCES) => body.load_ahead(x.ty, relay, 0),
                _ => body.compute(x),
            };
            if body.may(F::BACKWARD_DEPENDENCES, 45) {
                let distance = body.dice.pick(&[1, 1, 1, 2, 3, 0, 9]);
                let stored = if body.dice.chance(75) { x } else { value };
                body.store_ahead(stored, relay, distance);
            } else if depth > 1 && body.dice.chance(30) {
                body.arms_on_own_arrays(value, relay, depth - 1);
            } else if body.dice.chance(90) {
                body.store(value);
            }
        });
    }

    /// Loads and stores of the current elements of two arrays, alone or several to a guard. In a near miss, one goes to
    /// the element beside it.
    fn updates_of_elements(&mut self, mut x: Value) {
        let arrays = [self.new_array(), self.new_array()];
        let update = |body: &mut Body, mut x: Value| {
            for _ in 0..body.dice.between(1, 3) {
                let array = body.dice.pick(&arrays);
                let [from, to] = [0; 2].map(|_| i64::from(body.may(F::NEAR_MISSES, 8)));
                if body.dice.chance(65) {
                    let old = body.load_ahead(x.ty, array, from);
                    x = body.w.op(if x.ty.is_float() { "fsub" } else { "sub" }, x, old);
                }
                if body.dice.chance(70) {
                    body.store_ahead(x, array, to);
                }
            }
            x
        };
        for _ in 0..self.dice.between(1, 3) {
            let condition = self.condition_on(x);
            match self.dice.below(4) {
                0 => x = update(self, x),
                1 => x = self.guarded(condition, x, |body| update(body, x)),
                _ => _ = self.when(condition, |body| update(body, x)),
            }
        }
        self.offer(x);
    }

    /// A load from an array that ends before the loop does, or begins after it.
    fn bounded_load(&mut self, ty: Ty) {
        let (bound, index, array) = (self.small_argument(I64, "and", 15), self.index(), self.new_array());
        let (ty, lags) = (ty.in_memory(), self.dice.chance(50));
        let is_inside = self.w.compare(if lags { "sge" } else { "slt" }, index, bound);
        let loaded = self.guarded(is_inside, ty.constant(0), |body| {
            let index = if lags { body.w.op("sub nuw nsw", index, bound) } else { index };
            let address = body.w.element(ty, array, index);
            body.w.load(ty, address)
        });
        self.offer(loaded);
    }

    /// An inner condition that is poison exactly where the outer one is false.
    fn poison_under_guard(&mut self, x: Value) {
        let is_in_range = self.w.compare("ult", x, x.ty.constant(x.ty.bits().into()));
        self.when(is_in_range, |body| {
            let bits = body.w.op("lshr", x.ty.constant(0x5a5a_5a5a), x);
            let bit = body.w.cast("trunc", bits, I1);
            body.when(bit, |body| body.store(x));
        });
    }

    pub(super) fn switch(&mut self) {
        let (ty, x) = (self.int_type(), self.any_operand());
        let selector = self.operand(ty);
        let selector = self.w.op_by("and", selector, self.dice.pick(&[3, 7]));
        let (from, targets) = (self.w.at, ["join", "case", "case", "case"].map(|name| self.w.label(name)));
        let (join, count) = (targets[0], self.dice.between(2, 4));
        let mut edges: Vec<Label> = (0..=count).map(|_| self.dice.pick(&targets)).collect();
        edges[1] = targets[1];
        self.w.switch(selector, edges[0], &edges[1..]);
        let direct = self.constant(x.ty);
        let mut incoming: Vec<_> = edges.iter().filter(|&&to| to == join).map(|_| (direct, from)).collect();
        let shared = self.dice.chance(35).then(|| self.private_array());
        for &case in targets[1..].iter().filter(|case| edges.contains(case)) {
            incoming.push(self.arm(case, join, |body| {
                let value = body.arm_code(x, 1);
                if let Some(array) = shared {
                    let stored = body.convert(value, value.ty.in_memory());
                    body.store_ahead(stored, array, 0);
                }
                value
            }));
        }
        self.w.enter(join);
        let blend = self.w.phi(&incoming).after(selector);
        self.offer(blend);
    }

    /// A bounds check against a length near `%n`.
    pub(super) fn countable_exit(&mut self) {
        let (slack, length) = (self.small_argument(I64, "srem", 8), self.length());
        let bound = self.w.within(ENTRY, |w| w.op("add", length, slack));
        let position = self.induction(I64.constant(0), I64.constant(1));
        let (predicate, stays) =
            self.dice.pick(&[("eq", false), ("ult", true), ("sge", false), ("ne", true)]);
        let condition = self.w.compare(predicate, position, bound);
        self.keep_phi(position);
        self.leave(condition, stays, None);
        self.arithmetic();
    }

    /// An exit's condition, joined with a countable one as compilers join two exits.
    fn with_bound(&mut self, condition: Value, stays: bool) -> Value {
        let (position, length) = (self.induction(I64.constant(0), I64.constant(1)), self.length());
        let bound = self.w.compare(if stays { "ult" } else { "eq" }, position, length);
        let (first, second) = self.dice.order(condition, bound);
        if stays {
            self.w.select(first, second, I1.constant(0))
        } else {
            self.w.select(first, I1.constant(1), second)
        }
    }

    /// `condition && a[i] == key`, which loads only where the condition holds.
    fn guarded_match(&mut self, x: Value, equal: &str) -> Value {
        let (first, key, otherwise) =
            (self.condition_on(x), self.argument(x.ty), self.may(F::NEAR_MISSES, 15));
        self.guarded(first, I1.constant(otherwise.into()), |body| {
            let y = body.load(x.ty);
            body.w.compare(equal, y, key)
        })
    }

    /// An exit that depends on data, and is rare enough for whole vectors to pass it.
    pub(super) fn search(&mut self) {
        let x = self.any_operand();
        let (equal, unequal) = if x.ty.is_float() { ("oeq", "une") } else { ("eq", "ne") };
        let (condition, stays) = match self.dice.below(10) {
            0..=4 => {
                let key = if self.dice.chance(35) { self.load(x.ty) } else { self.invariant(x.ty) };
                let (predicate, stays) = self.dice.pick(&[(equal, false), (unequal, true)]);
                (self.w.compare(predicate, x, key), stays)
            }
            5 if !x.ty.is_float() => {
                let limit = self.argument(x.ty);
                (self.w.compare(self.dice.pick(INT_PREDICATES), x, limit), false)
            }
            8 | 9 => (self.guarded_match(x, equal), false),
            _ => {
                let (key, y) = (self.argument(x.ty), self.any_operand());
                let (first, second) = (self.w.compare(equal, x, key), self.condition_on(y));
                (self.w.select(first, second, I1.constant(0)), false)
            }
        };
        let condition = if self.dice.chance(20) { self.with_bound(condition, stays) } else { condition };
        let found = if self.dice.chance(25) { x } else { self.index() };
        self.keep(found);
        self.leave(condition, stays, None);
        // Only the exit keeps this division defined.
        if !x.ty.is_float() && self.may(F::DIVISION, 8) {
            let is_zero = self.w.compare("eq", x, x.ty.constant(0));
            self.leave(is_zero, false, None);
            let quotient = self.w.op("udiv", x.ty.constant(100), x);
            self.offer(quotient);
        }
    }
}
