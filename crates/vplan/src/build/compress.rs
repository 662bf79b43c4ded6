//! Compressing stores and expanding loads.
//!
//! Without an instruction for them, a vector is cut into pieces of up to eight lanes, and a table gives each piece's
//! permutation from its mask.

use itertools::Itertools;
use lanefold_analysis::{MemoryAccess, Packed};
use lanefold_ir::{Access, BinaryOp, CastOp, Constant, IntPredicate, Op, Type};
use lanefold_target::Features;

use super::Builder;
use super::carriers::Carrier;
use super::masked::when;
use super::memory::lane_alignment;
use super::stage::Stage;
use crate::{Emitter, RecipeId, RecipeKind, Role};

/// The lanes in a piece.
pub(super) const TABLE_LANES: u32 = 8;

impl Builder<'_> {
    pub(super) fn uses_table(&self, access: &MemoryAccess, vf: u32) -> bool {
        let has_instruction = self.target.has(Features::COMPRESS) && access.size >= 4;
        vf > 1 && access.size <= 8 && self.target.has(Features::BLEND) && !has_instruction
    }
}

impl Stage<'_, '_> {
    pub(super) fn packed(&mut self, access: &MemoryAccess, packed: &Packed, stored: Option<RecipeId>) {
        let (Some(mask), Some(address)) = (self.mask(Some(packed.when)), self.packed_address(packed)) else {
            return;
        };
        let can_mask = self.target.has_masked(access.size * 8) && !self.options.replicates_predicated;
        if self.uses_table(access, self.vf) && (can_mask || access.is_store && self.shape.may_spill_over) {
            return self.by_table(access, mask, address, stored);
        }
        let (ty, emit) = (access.ty.vector(self.vf), &mut self.emit_as(Role::Compress));
        let (any, idle) = (emit.any(mask), emit.poison(ty));
        let value = match stored {
            Some(stored) => {
                when(emit, any, |emit| emit.op(Op::CompressStore, Type::Void, &[stored, address, mask]))
            }
            None => emit.op(Op::ExpandLoad, ty, &[address, mask, idle]),
        };
        self.values[access.node] = Some(value);
    }

    fn by_table(
        &mut self,
        access: &MemoryAccess,
        mask: RecipeId,
        mut address: RecipeId,
        stored: Option<RecipeId>,
    ) {
        let (vf, lanes, spills) = (self.vf, self.vf.min(TABLE_LANES), self.shape.may_spill_over);
        let (piece, aligned, offset) =
            (access.ty.vector(lanes), lane_alignment(access), Type::int(self.module.pointer_bits()));
        let masks = (0..vf)
            .step_by(lanes as usize)
            .map(|first| self.emit().shuffle(mask, None, first..first + lanes))
            .collect_vec();
        let indices = masks.iter().map(|&mask| self.permutation(mask, access)).collect_vec();
        let (compressed, mut loaded) =
            (stored.map(|stored| compress(&mut self.emit_as(Role::Compress), stored, &indices)), Vec::new());
        for (at, &mask) in masks.iter().enumerate() {
            let count = self.population(mask, offset);
            let (emit, lane) = (&mut self.emit_as(Role::Compress), Type::int(access.size * 8));
            let (ranks, narrow_count) =
                (emit.ramp(lane.vector(lanes), 0, 1), emit.resize(count, lane, false));
            let (used, any, idle) =
                (emit.icmp(IntPredicate::Slt, ranks, narrow_count), emit.any(mask), emit.poison(piece));
            match compressed.as_ref().map(|pieces| pieces[at]) {
                Some(stored) if spills => _ = emit.op(Op::Store(aligned), Type::Void, &[stored, address]),
                Some(stored) => {
                    let stored = emit.reinterpret(stored, piece);
                    when(emit, any, |emit| {
                        emit.op(Op::MaskedStore(aligned), Type::Void, &[stored, address, used])
                    });
                }
                None => {
                    let dense = emit.op(Op::MaskedLoad(aligned), piece, &[address, used, idle]);
                    loaded.push(permute(emit, dense, indices[at]));
                }
            }
            let bytes = emit.binary_by(BinaryOp::Mul, count, access.size.into());
            address = emit.advance(address, bytes);
        }
        let loaded = (!loaded.is_empty())
            .then(|| self.emit().emit(RecipeKind::JoinParts, access.ty.vector(vf), &loaded));
        self.values[access.node] = loaded;
    }

    /// Where the first active lane of a packed access goes.
    fn packed_address(&mut self, packed: &Packed) -> Option<RecipeId> {
        let count = self.carriers.iter().find_map(|carrier| match carrier {
            Carrier::Scalar { node, phi, .. } if *node == packed.counter => Some(*phi),
            _ => None,
        })?;
        let start = self.body[packed.counter].operands[0];
        let (first, start) = (self.line(&packed.first), self.invariant(start));
        let emit = &mut self.emit_as(Role::VectorPointer);
        let ty = emit.ty(first.step);
        let [count, start] = [count, start].map(|value| {
            if emit.ty(value).is_ptr() {
                emit.cast(CastOp::PtrToInt, value, ty)
            } else {
                emit.resize(value, ty, packed.is_signed)
            }
        });
        let travel = emit.binary(BinaryOp::Sub, count, start);
        let travel = emit.binary_by(BinaryOp::Mul, travel, packed.scale);
        Some(emit.advance(first.start, travel))
    }

    /// For a store, the lanes that a mask sets, in order. For a load, how many it sets before each lane. Back ends
    /// permute no 16-bit lanes, so those are indexed by the byte.
    fn permutation(&mut self, mask: RecipeId, access: &MemoryAccess) -> RecipeId {
        let (lanes, split) = (self.plan[mask].ty.lanes(), if access.size == 2 { 2 } else { 1 });
        let mut table = vec![0; ((lanes * split) as usize) << lanes];
        for (row, bits) in table.chunks_mut((lanes * split) as usize).zip(0u32..) {
            let mut left = bits;
            for (entry, at) in row.chunks_mut(split as usize).zip(0..) {
                let next_set = if left == 0 { 0 } else { left.trailing_zeros() };
                let source = if access.is_store { next_set } else { (bits & ((1 << at) - 1)).count_ones() };
                entry.iter_mut().zip(source * split..).for_each(|(byte, index)| *byte = index as u8);
                left &= left.wrapping_sub(1);
            }
        }
        let (table, bits) =
            (self.plan.constant(Constant::Table(table.into()), Type::PTR), self.mask_bits(mask));
        let offset = Type::int(self.module.pointer_bits());
        let emit = &mut self.emit_as(Role::Compress);
        let row = emit.resize(bits, offset, false);
        let row = emit.binary_by(BinaryOp::Mul, row, (lanes * split).into());
        let row = emit.advance(table, row);
        let indices = emit.op(Op::Load(Access::aligned(1)), Type::I8.vector(lanes * split), &[row]);
        emit.resize(indices, Type::int(access.size * 8 / split), false)
    }
}

/// Each piece of a vector, permuted by its indices, in some type of the piece's size.
fn compress(emit: &mut Emitter<'_>, vector: RecipeId, indices: &[RecipeId]) -> Vec<RecipeId> {
    let lanes = emit.ty(vector).lanes() / indices.len() as u32;
    let mut pieces = Vec::new();
    // Back ends permute whole registers only, so bytes go two pieces at once, and come out as integers.
    for group in indices.chunks(if emit.ty(vector).lane() == Type::I8 { 2 } else { 1 }) {
        let first = pieces.len() as u32 * lanes;
        let source = emit.shuffle(vector, None, first..first + lanes * group.len() as u32);
        let &[low, high] = group else {
            pieces.push(permute(emit, source, group[0]));
            continue;
        };
        let (ty, source) = (emit.ty(source), emit.freeze(source));
        let shift = Constant::Vector(
            (0..2 * lanes).map(|lane| Constant::number(Type::I8, (lane / lanes * lanes).into())).collect(),
        );
        let (indices, shift) =
            (emit.emit(RecipeKind::JoinParts, ty, &[low, high]), emit.plan.constant(shift, ty));
        let indices = emit.binary(BinaryOp::Add, indices, shift);
        let both = permute(emit, source, indices);
        let both = emit.reinterpret(both, Type::I64.vector(2));
        pieces.extend([emit.lane(both, 0), emit.lane(both, 1)]);
    }
    pieces
}

/// A vector permuted by its lanes or, if there are more indices than those, by its bytes.
fn permute(emit: &mut Emitter<'_>, vector: RecipeId, indices: RecipeId) -> RecipeId {
    let (ty, bytes) = (emit.ty(vector), emit.ty(indices));
    let source = if bytes.lanes() == ty.lanes() { vector } else { emit.reinterpret(vector, bytes) };
    let permuted = emit.emit(RecipeKind::Permute, emit.ty(source), &[source, indices]);
    emit.reinterpret(permuted, ty)
}
