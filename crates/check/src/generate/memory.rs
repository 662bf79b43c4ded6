//! Arrays, the ways to address them, and dependences through them.
//!
//! Unless the function's arrays may alias, a store goes to an array that no other statement uses, so the only
//! dependences are those that a family makes on purpose.

use super::body::{Body, Offer};
use super::features::{ALWAYS, Features as F};
use super::matrix::MAX_DEPTH;
use super::value::{I8, I16, I32, I64, Ty, Value};
use super::writer::ENTRY;

/// The number of elements of a global or a `dereferenceable` argument.
const KNOWN_LENGTH: i64 = 320;

#[derive(Clone, Copy)]
struct Access {
    ty: Ty,
    writes: bool,
}

/// Computes the address of an access.
type Pattern = fn(&mut Body, Access) -> Value;

impl Body {
    pub(super) fn pointer_param(&mut self, attributes: &str) -> Value {
        let pointer = self.w.name("%a", Ty::Ptr);
        self.w.param(pointer, attributes)
    }

    /// A new array that overlaps no other.
    pub(super) fn private_array(&mut self) -> Value {
        self.pointer_param("noalias ")
    }

    /// A new array, which may overlap others if the function's arrays do.
    pub(super) fn new_array(&mut self) -> Value {
        if self.may_alias && !self.dice.chance(15) { self.pointer_param("") } else { self.private_array() }
    }

    fn array(&mut self, Access { ty, writes }: Access) -> Value {
        let fits = |&&(_, element, is_written): &&(Value, Ty, bool)| {
            element == ty && (self.may_alias || !(writes || is_written))
        };
        if let Some(&(array, ..)) = self.arrays.iter().rfind(fits).filter(|_| self.dice.chance(15)) {
            return array;
        }
        let array = self.new_array();
        self.arrays.push((array, ty, writes));
        array
    }

    /// Stores `value` before the loop, and gives the address to load it from again.
    pub(super) fn spill(&mut self, value: Value) -> Value {
        let slot = self.pointer_param("");
        self.w.within(ENTRY, |w| w.store(value, slot));
        slot
    }

    /// The element that a consecutive access reaches `distance` iterations from now.
    pub(super) fn ahead(&mut self, ty: Ty, array: Value, distance: i64) -> Value {
        if self.is_in_inner_loop() {
            return self.ahead_in_nest(ty, array, distance);
        }
        self.along_index(ty, array, distance)
    }

    /// As [`Body::ahead`], whatever loops lie around this one, and so also from a pointer that the loop computes.
    fn along_index(&mut self, ty: Ty, array: Value, distance: i64) -> Value {
        let (index, elements) = (self.index(), distance * self.step);
        if self.dice.chance(50) {
            let address = self.w.element(ty, array, index);
            return self.w.offset(address, elements * ty.bytes());
        }
        let index = self.w.plus(index, elements);
        self.w.element(ty, array, index)
    }

    pub(super) fn load_ahead(&mut self, ty: Ty, array: Value, distance: i64) -> Value {
        let address = self.ahead(ty, array, distance);
        self.w.load(ty, address)
    }

    pub(super) fn store_ahead(&mut self, value: Value, array: Value, distance: i64) {
        let address = self.ahead(value.ty, array, distance);
        self.w.store(value, address);
    }

    /// A load that depends on no recurrence.
    pub(super) fn load_apart(&mut self, ty: Ty) -> Value {
        let array = self.private_array();
        let loaded = self.load_ahead(ty.in_memory(), array, 0);
        self.convert(loaded, ty)
    }

    /// Stores `value` where no load can see it.
    pub(super) fn store_apart(&mut self, value: Value) {
        let array = self.private_array();
        self.store_ahead(value, array, 0);
    }

    pub(super) fn load(&mut self, ty: Ty) -> Value {
        let address = self.address(Access { ty: ty.in_memory(), writes: false });
        let loaded = self.w.load(ty.in_memory(), address);
        self.convert(loaded, ty)
    }

    pub(super) fn store(&mut self, value: Value) {
        let value = self.convert(value, value.ty.in_memory());
        let address = self.address(Access { ty: value.ty, writes: true });
        self.w.store(value, address);
    }

    /// A store in the middle of the body.
    pub(super) fn statement(&mut self) {
        let value = self.any_operand();
        self.store(value);
    }

    fn address(&mut self, access: Access) -> Value {
        let irregular = |feature: F| if access.writes { feature | F::CONFLICTING_STORES } else { feature };
        let pattern = self.choose::<Pattern>(&[
            (140, ALWAYS, Body::consecutive),
            (12, F::POINTER_INDUCTIONS, Body::advancing),
            (8, F::REVERSED, Body::reversed),
            (7, F::STRIDES, Body::strided),
            (6, F::KNOWN_OBJECTS, Body::in_known_object),
            (3, F::FORKED_POINTERS, Body::forked),
            (3, F::FORKED_POINTERS.union(F::TABLES), Body::among_arrays),
            (2, F::RELOADS, Body::reloaded),
            (3, F::WRAPPING, Body::wrapping),
            (3, irregular(F::RUNTIME_STRIDES), Body::runtime_strided),
            (5, irregular(F::GATHERS), Body::indexed),
            (3, irregular(F::PERIODIC), Body::periodic),
            (4, irregular(F::INVARIANT_LOADS), Body::array),
        ]);
        pattern(self, access)
    }

    fn at(&mut self, access: Access, index: Value) -> Value {
        let array = self.array(access);
        self.w.element(access.ty, array, index)
    }

    fn consecutive(&mut self, access: Access) -> Value {
        let (array, distance) = (self.array(access), self.dice.pick(&[0, 0, 0, 0, 0, 0, 0, 1, 1, 2]));
        if self.is_in_inner_loop() && self.dice.chance(if access.writes { 6 } else { 50 }) {
            let matrix = self.shared_matrix(array, access.ty);
            return self.element_of(matrix, [0; MAX_DEPTH]);
        }
        self.ahead(access.ty, array, distance)
    }

    fn advancing(&mut self, access: Access) -> Value {
        let array = self.array(access);
        let elements = self.choose(&[(8, ALWAYS, 1), (1, F::STRIDES, 3), (1, F::REVERSED, -1)]);
        self.induction(array, I64.constant(elements * access.ty.bytes()))
    }

    fn reversed(&mut self, access: Access) -> Value {
        let (length, index) = (self.length(), self.index());
        let index = self.w.op("sub", length, index);
        self.at(access, index)
    }

    fn strided(&mut self, access: Access) -> Value {
        let index = self.index();
        let index = self.w.times(index, self.dice.between(2, 8));
        self.at(access, index)
    }

    fn runtime_strided(&mut self, access: Access) -> Value {
        let (stride, index) = (self.small_argument(I64, "srem", 3), self.index());
        let index = self.w.op("mul", index, stride);
        self.at(access, index)
    }

    fn wrapping(&mut self, access: Access) -> Value {
        let (ty, index) = (self.dice.pick(&[I8, I8, I32]), self.index());
        let lag = if ty == I8 { self.argument(ty) } else { self.small_argument(ty, "and", 7) };
        let narrow = self.w.resize("zext", index, ty);
        let narrow = self.w.op("add", narrow, lag);
        let index = self.w.cast(self.dice.pick(&["zext", "sext"]), narrow, I64);
        self.at(access, index)
    }

    /// A small `i64` computed from data.
    pub(super) fn data_index(&mut self) -> Value {
        // `operand` could load through another such index, without end.
        let ty = self.int_type();
        let x = self.take(ty, u32::MAX).unwrap_or_else(|| self.load_apart(ty));
        let low = self.w.op_by("and", x, self.dice.pick(&[15, 3, 7]));
        let extend = if self.may(F::POISON_FLAGS, 50) { "zext nneg" } else { "zext" };
        self.w.resize(extend, low, I64)
    }

    fn indexed(&mut self, access: Access) -> Value {
        let index = self.data_index();
        if self.is_in_inner_loop() && self.dice.chance(50) {
            // A table for each iteration of the outermost loop.
            let row = self.w.times(self.levels[0].index, 16);
            let index = self.w.op("add nsw", row, index);
            return self.at(access, index);
        }
        self.at(access, index)
    }

    fn periodic(&mut self, access: Access) -> Value {
        let (op, by) =
            self.dice.pick(&[("and", 3), ("and", 1), ("and", 15), ("urem", 3), ("ashr", 2), ("ashr", 1)]);
        let index = self.index();
        let index = self.w.plus(index, self.dice.pick(&[0, 0, 0, 1]));
        let index = self.w.op_by(op, index, by);
        let index = if op == "ashr" && self.dice.chance(30) {
            self.w.op_by("and", index, self.dice.pick(&[1, 7, 0xffff]))
        } else {
            index
        };
        self.at(access, index)
    }

    fn in_known_object(&mut self, Access { ty, .. }: Access) -> Value {
        let array = if self.dice.chance(50) {
            self.w.global(ty, KNOWN_LENGTH)
        } else {
            self.pointer_param(&format!(
                "noalias align {} dereferenceable({}) ",
                ty.bytes(),
                KNOWN_LENGTH * ty.bytes()
            ))
        };
        // The counter itself may be negative or step far.
        let index = if self.header == ENTRY {
            I64.constant(1)
        } else {
            self.induction(I64.constant(0), I64.constant(1))
        };
        self.w.element(ty, array, index)
    }

    /// An element of the array that data picks from a constant table, or through a chain of selects.
    fn among_arrays(&mut self, Access { ty, .. }: Access) -> Value {
        let arrays =
            (0..self.dice.between(2, 5)).map(|_| self.w.global(ty, KNOWN_LENGTH)).collect::<Vec<_>>();
        let byte = self.load_apart(I8);
        let narrow = self.w.op_by("urem", byte, arrays.len() as i64);
        let index = self.w.cast("zext", narrow, I64);
        let mut array = arrays[0];
        if self.dice.chance(30) {
            for (&other, at) in arrays.iter().zip(0..).skip(1) {
                let is_here = self.w.compare("eq", index, I64.constant(at));
                array = self.w.select(is_here, other, array);
            }
        } else {
            let table = self.w.constant_table(&arrays);
            let entry = self.w.element(Ty::Ptr, table, index);
            array = self.w.load(Ty::Ptr, entry);
        }
        self.along_index(ty, array, 0)
    }

    fn forked(&mut self, access: Access) -> Value {
        let (first, second) = (self.new_array(), self.new_array());
        let flag = if self.dice.chance(30) { self.argument(I32) } else { self.load_apart(I32) };
        let condition = self.condition_on(flag);
        if self.may(F::BRANCHES, 40) {
            let otherwise = self.ahead(access.ty, second, 0);
            return self.guarded(condition, otherwise, |body| body.ahead(access.ty, first, 0));
        }
        let array = self.w.select(condition, first, second);
        self.along_index(access.ty, array, 0)
    }

    fn reloaded(&mut self, access: Access) -> Value {
        let array = self.pointer_param("");
        let slot = self.spill(array);
        let array = self.w.load(Ty::Ptr, slot);
        self.along_index(access.ty, array, 0)
    }

    /// Loads `a[i + from]`, computes with it and stores to `a[i + to]`.
    fn load_then_store(&mut self, from: i64, to: i64) {
        let (ty, array) = (self.element_type(), self.new_array());
        let loaded = self.load_ahead(ty, array, from);
        let value = self.compute(loaded);
        self.store_maybe_guarded(value, array, to);
        self.share(value);
    }

    /// Stores to `a[i + to]`, and offers `a[i + from]`, loaded afterwards.
    fn store_then_load(&mut self, to: i64, from: i64) {
        let (ty, array) = (self.element_type(), self.new_array());
        let value = self.operand(ty);
        let guard = self.store_maybe_guarded(value, array, to);
        let loaded = self.load_ahead(ty, array, from);
        self.offer(loaded.after(value).after(guard));
    }

    /// Gives what the store depends on besides its value.
    fn store_maybe_guarded(&mut self, value: Value, array: Value, distance: i64) -> Value {
        if !self.may(F::BRANCHES, 15) {
            self.store_ahead(value, array, distance);
            return array;
        }
        let condition = self.condition();
        self.when(condition, |body| body.store_ahead(value, array, distance));
        condition
    }

    pub(super) fn forward_dependence(&mut self) {
        let distance = self.dice.pick(&[0, 0, 1, 1, 2, 3, 5]);
        if self.dice.chance(40) {
            self.store_then_load(distance, 0)
        } else {
            self.load_then_store(distance, 0)
        }
    }

    pub(super) fn backward_dependence(&mut self) {
        let distance = self.dice.pick(&[1, 2, 3, 4, 4, 5, 7, 8, 8, 9, 16, 32]);
        match self.dice.below(5) {
            0 | 1 => self.load_then_store(0, distance),
            2 => self.store_then_load(0, distance),
            kind => {
                // No cycle ties the two statements, so the other order is legal.
                let (ty, array) = (self.element_type(), self.new_array());
                let value = self.operand(ty);
                if kind == 3 {
                    let loaded = self.load_ahead(ty, array, 0);
                    self.offer(loaded.after(value));
                } else {
                    let other = self.invariant(ty);
                    self.store_ahead(other, array, 0);
                }
                self.store_maybe_guarded(value, array, distance);
            }
        }
    }

    /// A load and a store of different sizes, which walk one array at the pace of either.
    pub(super) fn mixed_accesses(&mut self) {
        let (narrow, wide) = self.dice.pick(&[(I32, I64), (I8, I32), (I16, I32), (I8, I16)]);
        let ((from, to), array) = (self.dice.order(narrow, wide), self.new_array());
        let (pace, distance) = (self.dice.pick(&[wide, wide, narrow]), self.dice.pick(&[0, 0, 1, 2, 8]));
        let source = self.ahead(pace, array, distance);
        let loaded = self.w.load_aligned(from, source, 1);
        let value = self.convert(loaded, to);
        let pace = self.dice.pick(&[pace, pace, to]);
        let target = self.ahead(pace, array, 0);
        let target = self.w.offset(target, self.dice.pick(&[0, 0, 1, narrow.bytes()]));
        self.w.store_aligned(value, target, 1);
    }

    /// Several members of each record of an array, in any order and with gaps.
    pub(super) fn interleaved_group(&mut self) {
        let (ty, array, index) = (self.element_type(), self.new_array(), self.index());
        let stride = self.dice.pick(&[2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 20]);
        let scaled = self.w.times(index, stride);
        let record = self.w.element(ty, array, scaled);
        let (first, store_percent) =
            (self.dice.between(0, stride - 1), self.dice.pick(&[0, 0, 100, 100, 50]));
        let mut value = (store_percent > 0).then(|| self.operand(ty));
        for member in first..first + self.dice.between(2, stride.min(4)) {
            // Without the remainder, a member belongs to the next iteration's record.
            let member = if self.may(F::NEAR_MISSES, 5) { member } else { member % stride };
            let address = self.w.offset(record, member * ty.bytes());
            value = Some(match value {
                Some(value) if self.dice.chance(store_percent) => {
                    let operand = self.invariant(ty);
                    let value = self.combine(value, operand);
                    self.w.store(value, address);
                    value
                }
                _ => {
                    let loaded = self.w.load(ty, address);
                    value.map_or(loaded, |value| self.combine(value, loaded))
                }
            });
        }
        self.pool.extend(value.map(|value| Offer { value, is_used: store_percent == 100 }));
    }

    /// Updates of one element by many iterations: a histogram, two scatters, or a sum kept in memory.
    pub(super) fn update_in_place(&mut self) {
        let (ty, array) = (self.element_type(), self.new_array());
        let index = if self.dice.chance(70) { self.data_index() } else { I64.constant(0) };
        let (address, value) = (self.w.element(ty, array, index), self.operand(ty));
        if self.dice.chance(50) {
            self.w.store(value, address);
            let (index, value) = (self.data_index(), self.second(ty));
            let address = self.w.element(ty, array, index);
            self.w.store(value, address);
        } else {
            let old = self.w.load(ty, address);
            let new = self.combine(old, value);
            self.w.store(new, address);
        }
    }
}
