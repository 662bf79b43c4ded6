//! The stack buffer through which values pass between the loops of a stretch, and to and from its scalar code.
//!
//! The buffer has a row for each bundle whose values leave its loop, and one for each operand that is gathered from scalar
//! code. A loop stores whole rows, and loads a row or any elements that a table names.

use lanefold_ir::{CastOp, Flags, Op, Type, Value};

use super::Emitter;
use crate::roll::likeness::Lane;
use crate::roll::stretch::lane_bytes;

/// What rows are aligned to, and the least gap between two, which keeps a vector load within one.
const ROW_GAP: i64 = 16;

impl Emitter<'_> {
    pub(super) fn add_row(&mut self, ty: Type, lanes: usize) -> i64 {
        let row = self.buffer_bytes;
        let bytes = lanes as i64 * i64::from(size_of(ty));
        self.buffer_bytes += bytes + ROW_GAP + (-bytes).rem_euclid(ROW_GAP);
        row
    }

    /// Where a value lies in the buffer.
    pub(super) fn offset_of(&self, value: &Lane, ty: Type) -> i64 {
        match value.value().and_then(|value| self.bundles.home(value)) {
            Some((id, lane)) => self.rows[&id] + lane as i64 * i64::from(size_of(ty)),
            None => self.slots[value],
        }
    }

    pub(super) fn in_row(&mut self, row: i64, ty: Type, lanes: usize, lane: Value) -> Value {
        let offset = self.by_lane(offsets(row, ty).take(lanes).collect(), lane);
        self.advance(self.buffer, offset)
    }

    pub(super) fn in_buffer(&mut self, offset: i64) -> Value {
        let offset = self.builder.number(Type::I64, offset.into());
        self.advance(self.buffer, offset)
    }

    pub(super) fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        self.builder.op(Op::byte_offset(), Type::PTR, Flags::empty(), &[pointer, bytes])
    }

    /// Loads from the buffer or a table, where an `i1` takes a byte.
    pub(super) fn load(&mut self, ty: Type, address: Value) -> Value {
        if ty != Type::I1 {
            return self.builder.load(ty, address, size_of(ty));
        }
        let byte = self.builder.load(Type::I8, address, 1);
        self.builder.cast(CastOp::Trunc, byte, ty)
    }

    pub(super) fn store(&mut self, mut value: Value, address: Value) {
        let ty = self.builder.function.type_of(value);
        if ty == Type::I1 {
            value = self.builder.cast(CastOp::SExt, value, Type::I8);
        }
        self.builder.store(value, address, size_of(ty));
    }
}

pub(super) fn size_of(ty: Type) -> u32 {
    lane_bytes(ty).expect("only such types are bundled")
}

/// The offsets of adjacent elements.
pub(super) fn offsets(first: i64, ty: Type) -> impl Iterator<Item = i64> {
    (first..).step_by(size_of(ty) as usize)
}
