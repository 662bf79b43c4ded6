//! Filters: cursors that advance only under a condition, and the accesses through them.

use super::body::{Body, Next};
use super::features::{ALWAYS, Features as F};
use super::value::{I8, I32, I64, Ty, Value};

const SIGNED: (&str, &str) = ("add nsw", "sext");

/// A header phi that holds an index into `array`, or a pointer into it.
#[derive(Clone, Copy)]
struct Cursor {
    phi: Value,
    array: Value,
    element: Ty,
    step: i64,
    /// How an index is stepped and extended.
    ops: (&'static str, &'static str),
}

impl Body {
    pub(super) fn filter(&mut self) {
        self.add(&[
            (6, ALWAYS, |body| {
                let (x, condition) = body.candidate();
                let array = body.new_array();
                body.compress(x, condition, array);
            }),
            (3, ALWAYS, Body::expand),
            (2, ALWAYS, Body::two_outputs),
            (2, ALWAYS, Body::partition),
            (4, F::CONFLICTING_STORES, Body::escaping),
            (2, F::RECURRENCES, Body::unique),
            (3, F::ALIASING, Body::filter_in_place),
        ]);
    }

    /// An element, and whether it passes.
    fn candidate(&mut self) -> (Value, Value) {
        let ty = self.element_type();
        (self.operand(ty), self.condition())
    }

    fn cursor(&mut self, element: Ty, array: Value) -> Cursor {
        let start =
            self.dice.pick(&[I64.constant(0), I64.constant(0), I32.constant(0), I64.constant(2), array]);
        let step = if self.may(F::NEAR_MISSES, 8) { self.dice.pick(&[2, -1]) } else { 1 };
        let ops = self.choose(&[
            (6, ALWAYS, SIGNED),
            (2, F::WRAPPING, ("add", "zext")),
            (1, F::WRAPPING, ("add", "sext")),
        ]);
        let start = if ops != SIGNED && self.dice.chance(50) { self.argument(I8) } else { start };
        Cursor { phi: self.carry("%cursor", start), array, element, step, ops }
    }

    fn advanced(&mut self, Cursor { phi, element, step, ops, .. }: Cursor) -> Value {
        match phi.ty {
            Ty::Ptr => self.w.offset(phi, step * element.bytes()),
            _ => self.w.op_by(ops.0, phi, step),
        }
    }

    fn address_at(&mut self, cursor: Cursor, position: Value) -> Value {
        if position.ty == Ty::Ptr {
            return position;
        }
        let index = self.w.resize(cursor.ops.1, position, I64);
        self.w.element(cursor.element, cursor.array, index)
    }

    /// The address of `array[cursor++]` or `array[++cursor]`, and the cursor afterwards.
    fn next_slot(&mut self, cursor: Cursor) -> (Value, Value) {
        let advanced = self.advanced(cursor);
        let position = if self.dice.chance(15) { advanced } else { cursor.phi };
        (self.address_at(cursor, position), advanced)
    }

    /// Stores `x` in the next slot, and gives the cursor afterwards.
    fn push(&mut self, cursor: Cursor, x: Value) -> Value {
        let (slot, advanced) = self.next_slot(cursor);
        self.w.store(x, slot);
        advanced
    }

    fn close_cursor(&mut self, cursor: Cursor, next: Value) {
        if self.dice.chance(25) {
            self.close(cursor.phi, Next::Value(next))
        } else {
            self.close_as_result(cursor.phi, next)
        }
    }

    fn compress(&mut self, x: Value, condition: Value, array: Value) {
        let cursor = self.cursor(x.ty, array);
        let next = if self.may(F::CONFLICTING_STORES, 25) {
            self.push_always(cursor, x, condition)
        } else {
            self.guarded(condition, cursor.phi, |body| body.push(cursor, x))
        };
        self.close_cursor(cursor, next);
    }

    /// `out[k] = x; k += condition`, which stores one element past the last match too.
    fn push_always(&mut self, cursor: Cursor, x: Value, condition: Value) -> Value {
        let slot = self.address_at(cursor, cursor.phi);
        self.w.store(x, slot);
        if self.dice.chance(30) {
            let advanced = self.advanced(cursor);
            return self.w.select(condition, advanced, cursor.phi);
        }
        let is_pointer = cursor.phi.ty == Ty::Ptr;
        let extend = if cursor.step < 0 { "sext" } else { "zext" };
        let step = self.w.cast(extend, condition, if is_pointer { I64 } else { cursor.phi.ty });
        if is_pointer {
            return self.w.element(cursor.element, cursor.phi, step);
        }
        let (left, right) = self.dice.order(cursor.phi, step);
        self.w.op(cursor.ops.0, left, right)
    }

    fn expand(&mut self) {
        let ((x, condition), array) = (self.candidate(), self.new_array());
        let (cursor, from) = (self.cursor(x.ty, array), self.w.at);
        let ((loaded, advanced), taken) = self.when(condition, |body| {
            let (slot, advanced) = body.next_slot(cursor);
            (body.w.load(x.ty, slot), advanced)
        });
        let next = self.w.phi(&[(advanced, taken), (cursor.phi, from)]);
        let blend = self.w.phi(&[(loaded, taken), (x, from)]);
        self.offer(blend.after(condition));
        self.close_cursor(cursor, next);
    }

    /// Keys and values that share a cursor.
    fn two_outputs(&mut self) {
        let ((key, condition), keys, values) = (self.candidate(), self.new_array(), self.new_array());
        let ty = self.element_type();
        let value = if self.dice.chance(35) { Some(self.index()) } else { self.take(ty, u32::MAX) };
        let start = self.dice.pick(&[I64, I32]).constant(0);
        let cursor =
            Cursor { phi: self.carry("%cursor", start), array: keys, element: key.ty, step: 1, ops: SIGNED };
        let next = self.guarded(condition, cursor.phi, |body| {
            let value = value.unwrap_or_else(|| body.load(ty));
            let slot = body.address_at(Cursor { array: values, element: value.ty, ..cursor }, cursor.phi);
            body.w.store(value, slot);
            body.push(cursor, key)
        });
        self.close_cursor(cursor, next);
    }

    /// Two cursors, of which one or the other advances.
    fn partition(&mut self) {
        let (x, condition) = self.candidate();
        let first = self.new_array();
        let second = if self.may(F::ALIASING, 10) { first } else { self.new_array() };
        let (yes, no) = (self.cursor(x.ty, first), self.cursor(x.ty, second));
        let (then, otherwise, join) = (self.w.label("then"), self.w.label("else"), self.w.label("join"));
        self.w.branch(condition, then, otherwise);
        let passed = self.arm(then, join, |body| body.push(yes, x));
        let failed = self.arm(otherwise, join, |body| body.push(no, x));
        self.w.enter(join);
        let next_yes = self.w.phi(&[passed, (yes.phi, failed.1)]);
        let next_no = self.w.phi(&[(no.phi, passed.1), failed]);
        self.close_cursor(yes, next_yes);
        self.close_cursor(no, next_no);
    }

    /// Several stores through one cursor, of which some are guarded.
    fn escaping(&mut self) {
        let ((x, condition), array) = (self.candidate(), self.new_array());
        let cursor = self.cursor(x.ty, array);
        let mut at = cursor;
        for position in 0..self.dice.between(2, 4) {
            let value = if self.dice.chance(50) { x.ty.constant(position + 92) } else { self.compute(x) };
            at.phi = match self.dice.below(if position == 0 { 2 } else { 4 }) {
                0 => self.guarded(condition, at.phi, |body| body.push(at, value)),
                1 => {
                    let other = self.condition_on(x);
                    self.guarded(other, at.phi, |body| body.push(at, value))
                }
                _ => self.push(at, value),
            };
        }
        self.close_cursor(cursor, at.phi);
    }

    /// Keeps the elements that differ from the one before.
    fn unique(&mut self) {
        let ty = self.element_type();
        let (x, start) = (self.operand(ty), self.invariant(ty));
        let before = self.ranked(start);
        self.close(before, Next::Value(x));
        let predicates = if ty.is_float() { ["une", "ogt"] } else { ["ne", "sgt"] };
        let (differs, array) = (self.w.compare(self.dice.pick(&predicates), x, before), self.new_array());
        self.compress(x, differs, array);
    }

    /// The output is the input, or may overlap it.
    fn filter_in_place(&mut self) {
        let (ty, input) = (self.element_type(), self.pointer_param(""));
        let output = if self.dice.chance(40) { self.pointer_param("") } else { input };
        let distance = self.dice.pick(&[0, 0, 0, 1, 2]);
        let x = self.load_ahead(ty, input, distance);
        let condition = self.condition_on(x);
        self.compress(x, condition, output);
    }
}
