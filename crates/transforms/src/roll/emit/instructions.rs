//! Emits the one instruction that stands for a bundle in its loop, with its operands and its address.
//!
//! The loop's counter is the lane. Whatever differs between the bundle's members becomes a formula of the lane, an entry
//! of a constant table, or a load from the buffer.

use itertools::Itertools;
use lanefold_ir::{Access, BinaryOp, CastOp, Constant, Flags, Function, Int, Meta, Op, Type, Value};

use super::Emitter;
use super::buffer::{offsets, size_of};
use crate::roll::bundles::{Bundle, BundleId};
use crate::roll::likeness::Lane;

impl Emitter<'_> {
    /// An operand that comes from outside the loop.
    pub(super) fn operand(&mut self, operand: &[Lane], lane: Value) -> Value {
        if let Ok(uniform) = operand.iter().all_equal_value() {
            return self.value(uniform);
        }
        let ty = operand[0].ty(self.builder.function);
        let numbers =
            operand.iter().map(|it| if let Lane::Number(number) = it { Some(number) } else { None });
        if let Some(numbers) = numbers.collect::<Option<Vec<_>>>() {
            return self.table(ty, numbers.into_iter().map(bits_of).collect(), lane);
        }
        let elements = match self.bundles.giving(operand) {
            Some(source) => offsets(self.rows[&source], ty).take(operand.len()).collect(),
            None => operand.iter().map(|it| self.offset_of(it, ty)).collect_vec(),
        };
        let address = if elements.iter().copied().eq(offsets(elements[0], ty).take(elements.len())) {
            self.in_row(elements[0], ty, elements.len(), lane)
        } else {
            let offset = self.table(Type::I64, elements.into_iter().map(i128::from).collect(), lane);
            self.advance(self.buffer, offset)
        };
        self.load(ty, address)
    }

    pub(super) fn instruction(&mut self, id: BundleId, mut operands: Vec<Value>, lane: Value) -> Value {
        let bundle = &self.bundles[id];
        if bundle.op == Op::Phi {
            let address =
                self.in_row(self.carried[&bundle.hands_on.unwrap_or(id)], bundle.ty, bundle.lanes(), lane);
            let Some(&next) = operands.first() else { return self.load(bundle.ty, address) };
            self.store(next, address);
            return next;
        }
        let function = &*self.builder.function;
        let aligns = bundle.insts().filter_map(|inst| match function[inst].op {
            Op::Load(access) | Op::Store(access) => Some(access.align),
            _ => None,
        });
        let Some(align) = aligns.min() else {
            return self.builder.op(bundle.op.clone(), bundle.ty, bundle.flags, &operands);
        };
        let meta = common_meta(function, bundle);
        operands.push(self.address(bundle, lane));
        self.builder.meta = meta;
        let access = match bundle.op {
            Op::Load(_) => {
                self.builder.op(Op::Load(Access::aligned(align)), bundle.ty, Flags::empty(), &operands)
            }
            _ => self.builder.op(Op::Store(Access::aligned(align)), Type::Void, Flags::empty(), &operands),
        };
        self.locate(bundle);
        access
    }

    fn address(&mut self, bundle: &Bundle, lane: Value) -> Value {
        let stretch = self.stretch;
        let places =
            bundle.insts().map(|inst| stretch.place(inst).expect("an access has a place")).collect_vec();
        let mut offset = self.by_lane(places.iter().map(|place| place.offset).collect(), lane);
        for term in places.iter().flat_map(|place| &place.terms).map(|&(term, _)| term).unique() {
            let factor = self.by_lane(places.iter().map(|place| place.factor_of(term)).collect(), lane);
            let is_wide = self.builder.function.type_of(term) == Type::I64;
            let term = if is_wide { term } else { self.builder.cast(CastOp::SExt, term, Type::I64) };
            let product = self.builder.binary(BinaryOp::Mul, term, factor);
            offset = self.builder.binary(BinaryOp::Add, offset, product);
        }
        self.advance(places[0].base, offset)
    }

    /// The number for each lane: a formula if they are evenly spaced, and an entry of a table if not.
    pub(super) fn by_lane(&mut self, numbers: Vec<i64>, lane: Value) -> Value {
        let mut steps = numbers.iter().tuple_windows().map(|(a, b)| b.wrapping_sub(*a));
        let Ok(step) = steps.all_equal_value() else {
            return self.table(Type::I64, numbers.into_iter().map(i128::from).collect(), lane);
        };
        let first = self.builder.number(Type::I64, numbers[0].into());
        if step == 0 {
            return first;
        }
        let step = self.builder.number(Type::I64, step.into());
        let travel = self.builder.binary(BinaryOp::Mul, lane, step);
        self.builder.binary(BinaryOp::Add, travel, first)
    }

    /// Loads a lane's entry of a constant table. Integers are kept narrow, which tells the vectorizer their range.
    fn table(&mut self, ty: Type, entries: Vec<i128>, lane: Value) -> Value {
        let fits =
            |narrow: &Type| entries.iter().all(|&it| Int::new(8 * size_of(*narrow), it).signed() == it);
        let is_narrower = |narrow: &Type| ty.is_int() && size_of(*narrow) < size_of(ty);
        let stored = Some(Type::I16).filter(is_narrower).filter(fits).unwrap_or(ty);
        let mut bytes = Vec::new();
        for entry in &entries {
            let mut own = entry.to_le_bytes()[..size_of(stored) as usize].to_vec();
            if !self.module.is_little_endian() {
                own.reverse();
            }
            bytes.extend(own);
        }
        let table = self.builder.function.constant(Constant::Table(bytes.into()));
        let offset = self.by_lane(offsets(0, stored).take(entries.len()).collect(), lane);
        let address = self.advance(table, offset);
        let entry = self.load(stored, address);
        if stored == ty { entry } else { self.builder.cast(CastOp::SExt, entry, ty) }
    }

    pub(super) fn value(&mut self, lane: &Lane) -> Value {
        match lane {
            Lane::Value(value) => *value,
            Lane::Number(number) => self.builder.function.constant(number.clone()),
        }
    }
}

fn bits_of(number: &Constant) -> i128 {
    match *number {
        Constant::Int(int) => int.signed(),
        Constant::F32(bits) => bits.into(),
        Constant::F64(bits) => bits.into(),
        _ => unreachable!("a lane's number is an integer or a float"),
    }
}

/// What a rolled access may say of aliasing: that which all its members say.
fn common_meta(function: &Function, bundle: &Bundle) -> Meta {
    let metas = bundle.insts().map(|inst| &function[inst].meta).collect_vec();
    if metas.iter().map(|meta| [meta.tbaa(), meta.alias_scope(), meta.noalias()]).all_equal() {
        metas[0].speculated()
    } else {
        metas[0].location()
    }
}
