//! Compressing stores and expanding loads.
//!
//! ```text
//! out[k++] = %x if %m    =>    store (permute <%x> by table[<%m>]), out[k], in its first popcount(<%m>) lanes
//! ```
//!
//! AVX-512 compresses in a register, which some processors do far faster than to memory. Without that, a vector is cut into pieces of up to eight lanes, and a table gives each piece's
//! permutation from its mask. A store needs no mask while later ones are sure to overwrite the excess, which a
//! look back from the end establishes.

use itertools::Itertools;
use lanefold_ir::{Access, BinaryOp, CastOp, Constant, IntPredicate, Op, Type};
use lanefold_target::Features;

use super::instructions::{Instructions, slices};
use crate::expand::can_look_back;
use crate::outline::CompressRecipe;
use crate::recipe::Fusion;
use crate::{Emitter, LoopBuilder, Needs, Pace, RecipeId, RecipeKind, Role, Site};

/// The most lanes in a piece.
pub(crate) const TABLE_LANES: u32 = 8;

/// LLVM's own intrinsics.
pub(super) fn in_memory(recipe: &CompressRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (mask, address) = mask_and_address(recipe, builder);
    if recipe.access.is_store {
        let stored = builder.vector(recipe.value);
        let emit = &mut builder.emit_as(Role::Compress);
        let any = emit.any(mask);
        emit.when(any, |emit| {
            emit.op(Op::CompressStore, Type::Void, &[stored, address, mask]);
        });
    } else {
        let ty = recipe.access.ty.vector(builder.vf());
        let emit = &mut builder.emit_as(Role::Compress);
        let idle = emit.poison(ty);
        let loaded = emit.op(Op::ExpandLoad, ty, &[address, mask, idle]);
        builder.define(recipe.value, loaded);
    }
    Needs::default()
}

/// The instruction takes no pointers or 16-bit floats, and no less than 128 bits.
pub(super) fn has_instruction(recipe: &CompressRecipe, site: &Site<'_>) -> bool {
    let access = &recipe.access;
    let needed = if access.size < 4 { Features::COMPRESS_BYTES } else { Features::COMPRESS };
    let has_lane = !access.ty.is_ptr() && access.ty.float_bits() != Some(16);
    let fits = access.is_regular && has_lane && access.size <= 8 && site.vf * access.size >= 16;
    fits && Instructions::of(site).is_some_and(|it| it.declared.has(needed))
}

pub(super) fn in_register(recipe: &CompressRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let lane = recipe.access.ty;
    let lanes = Instructions::of(&builder.site()).expect("the strategy applies").lanes(lane);
    let kind = if lane.is_float() { 'f' } else { 'i' };
    let name = format!("llvm.x86.avx512.mask.compress.v{lanes}{kind}{}", 8 * recipe.access.size);
    let pieces = pieces(recipe, builder, lanes);
    let stored = builder.vector(recipe.value);
    let emit = &mut builder.emit_as(Role::Compress);
    let stored = emit.freeze(stored);
    for (piece, data) in pieces.iter().zip(slices(emit, stored, lanes)) {
        // The data fills the rest. With zeros there, Zen 4 and 5 would wait for the register's old value.
        emit.fusion = Some(Fusion::Compress);
        let compressed = emit.call(&name, lane.vector(lanes), &[data, data, piece.mask]);
        emit.fusion = None;
        piece.store(emit, recipe, compressed);
    }
    Needs::default()
}

pub(super) fn has_table(recipe: &CompressRecipe, site: &Site<'_>) -> bool {
    site.vf > 1 && recipe.access.size <= 8
}

pub(super) fn by_table(recipe: &CompressRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let lanes = table_lanes(recipe, &builder.site());
    let ty = recipe.access.ty.vector(lanes);
    let pieces = pieces(recipe, builder, lanes);
    if recipe.access.is_store {
        for (piece, stored) in pieces.iter().zip(compressed(recipe, builder, &pieces)) {
            let emit = &mut builder.emit_as(Role::Compress);
            let stored = emit.reinterpret(stored, ty);
            piece.store(emit, recipe, stored);
        }
        return Needs::default();
    }
    let whole = recipe.access.ty.vector(builder.vf());
    let emit = &mut builder.emit_as(Role::Compress);
    let mut loaded = Vec::new();
    for piece in &pieces {
        let used = piece.used_lanes(emit, recipe.access.size);
        let idle = emit.poison(ty);
        let dense = emit.op(Op::MaskedLoad(lane_alignment(recipe)), ty, &[piece.address, used, idle]);
        let indices = permutation(emit, recipe, piece);
        loaded.push(permute(emit, dense, indices));
    }
    let lanes = builder.emit().emit(RecipeKind::JoinParts, whole, &loaded);
    builder.define(recipe.value, lanes);
    Needs::default()
}

pub(super) fn can_spill(recipe: &CompressRecipe, site: &Site<'_>) -> bool {
    has_table(recipe, site) && site.is_main && site.pace == Pace::Whole && can_look_back(site, recipe.mask)
}

pub(super) fn spilling(recipe: &CompressRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let pieces = pieces(recipe, builder, table_lanes(recipe, &builder.site()));
    for (piece, stored) in pieces.iter().zip(compressed(recipe, builder, &pieces)) {
        builder.emit_as(Role::Compress).op(
            Op::Store(lane_alignment(recipe)),
            Type::Void,
            &[stored, piece.address],
        );
    }
    Needs::default()
}

/// The lanes in a piece that the table serves. Back ends permute within one register.
fn table_lanes(recipe: &CompressRecipe, site: &Site<'_>) -> u32 {
    let in_register = site.target.vector_bits() / (8 * recipe.access.size);
    site.vf.min(TABLE_LANES).min(in_register.max(4))
}

fn lane_alignment(recipe: &CompressRecipe) -> Access {
    Access::aligned(recipe.access.align.min(recipe.access.size))
}

/// The active lanes, and where the first of them goes.
fn mask_and_address(recipe: &CompressRecipe, builder: &mut LoopBuilder<'_>) -> (RecipeId, RecipeId) {
    let mask = builder.mask(Some(recipe.mask)).expect("a compress has a mask");
    let first = builder.line(&recipe.first);
    let counts = [recipe.count, recipe.start].map(|count| builder.value(count));
    let emit = &mut builder.emit_as(Role::VectorPointer);
    let ty = emit.ty(first.step);
    let [count, start] = counts.map(|count| {
        if emit.ty(count).is_ptr() {
            emit.cast(CastOp::PtrToInt, count, ty)
        } else {
            emit.resize(count, ty, recipe.is_signed)
        }
    });
    let travel = emit.binary(BinaryOp::Sub, count, start);
    let travel = emit.binary_by(BinaryOp::Mul, travel, recipe.scale);
    (mask, emit.advance(first.start, travel))
}

/// The lanes that one instruction, or one row of the table, serves.
struct Piece {
    mask: RecipeId,
    /// The number of its active lanes, and where the first of them goes.
    count: RecipeId,
    address: RecipeId,
}

impl Piece {
    /// Stores the leading lanes of its compressed vector.
    fn store(&self, emit: &mut Emitter<'_>, recipe: &CompressRecipe, compressed: RecipeId) {
        let used = self.used_lanes(emit, recipe.access.size);
        let any = emit.any(self.mask);
        emit.when(any, |emit| {
            emit.op(Op::MaskedStore(lane_alignment(recipe)), Type::Void, &[compressed, self.address, used]);
        });
    }

    /// The mask of as many leading lanes as are active.
    fn used_lanes(&self, emit: &mut Emitter<'_>, size: u32) -> RecipeId {
        let lane = Type::int(size * 8);
        let ranks = emit.ramp(lane.vector(emit.ty(self.mask).lanes()), 0, 1);
        let count = emit.resize(self.count, lane, false);
        emit.icmp(IntPredicate::Slt, ranks, count)
    }
}

fn pieces(recipe: &CompressRecipe, builder: &mut LoopBuilder<'_>, lanes: u32) -> Vec<Piece> {
    let (whole_mask, mut address) = mask_and_address(recipe, builder);
    let offset = Type::int(builder.outline().module.pointer_bits());
    let emit = &mut builder.emit_as(Role::Compress);
    let mut pieces = Vec::new();
    for mask in slices(emit, whole_mask, lanes) {
        let count = emit.population(mask, offset);
        pieces.push(Piece { mask, count, address });
        let bytes = emit.binary_by(BinaryOp::Mul, count, recipe.access.size.into());
        address = emit.advance(address, bytes);
    }
    pieces
}

/// For a store, the lanes that a mask sets, in order. For a load, how many it sets before each lane. Back ends permute no
/// 16- or 64-bit lanes, so those are indexed by their halves, unless they are pointers.
fn permutation(emit: &mut Emitter<'_>, recipe: &CompressRecipe, piece: &Piece) -> RecipeId {
    let mask = piece.mask;
    let offset = emit.ty(piece.count);
    let lanes = emit.ty(mask).lanes();
    let split = if matches!(recipe.access.size, 2 | 8) && !recipe.access.ty.is_ptr() { 2 } else { 1 };
    let mut table = Vec::new();
    for bits in 0u32..1 << lanes {
        let mut set_lanes = (0..lanes).filter(|lane| bits >> lane & 1 == 1);
        for lane in 0..lanes {
            let set_before = (bits & ((1 << lane) - 1)).count_ones();
            let source = if recipe.access.is_store { set_lanes.next().unwrap_or(0) } else { set_before };
            table.extend((0..split).map(|byte| (source * split + byte) as u8));
        }
    }
    let table = emit.plan.constant(Constant::Table(table.into()), Type::PTR);
    let bits = emit.mask_bits(mask);
    let row = emit.resize(bits, offset, false);
    let row = emit.binary_by(BinaryOp::Mul, row, (lanes * split).into());
    let row = emit.advance(table, row);
    let indices = emit.op(Op::Load(Access::aligned(1)), Type::I8.vector(lanes * split), &[row]);
    emit.resize(indices, Type::int(recipe.access.size * 8 / split), false)
}

/// Each piece of the stored vector, permuted by its indices, in some type of the piece's size.
fn compressed(recipe: &CompressRecipe, builder: &mut LoopBuilder<'_>, pieces: &[Piece]) -> Vec<RecipeId> {
    let vector = builder.vector(recipe.value);
    let lanes = table_lanes(recipe, &builder.site());
    let emit = &mut builder.emit_as(Role::Compress);
    let mut compressed = Vec::new();
    // Back ends permute whole registers only, so bytes go two pieces at once, and come out as integers.
    for group in pieces.chunks(if recipe.access.ty == Type::I8 { 2 } else { 1 }) {
        let first = compressed.len() as u32 * lanes;
        let source = emit.shuffle(vector, None, first..first + lanes * group.len() as u32);
        let indices = group.iter().map(|piece| permutation(emit, recipe, piece)).collect_vec();
        if let [indices] = indices[..] {
            compressed.push(permute(emit, source, indices));
            continue;
        }
        let ty = emit.ty(source);
        let source = emit.freeze(source);
        let indices = emit.emit(RecipeKind::JoinParts, ty, &indices);
        let shift = (0..2 * lanes)
            .map(|lane| Constant::number(Type::I8, (lane / lanes * lanes).into()))
            .collect_vec();
        let shift = emit.plan.constant(Constant::Vector(shift.into()), ty);
        let indices = emit.binary(BinaryOp::Add, indices, shift);
        let both = permute(emit, source, indices);
        let both = emit.reinterpret(both, Type::I64.vector(2));
        compressed.extend([emit.lane(both, 0), emit.lane(both, 1)]);
    }
    compressed
}

/// A vector permuted by its lanes or, if there are more indices than those, by their halves.
fn permute(emit: &mut Emitter<'_>, vector: RecipeId, indices: RecipeId) -> RecipeId {
    let ty = emit.ty(vector);
    let bytes = emit.ty(indices);
    let source = if bytes.lanes() == ty.lanes() { vector } else { emit.reinterpret(vector, bytes) };
    let permuted = emit.emit(RecipeKind::Permute, emit.ty(source), &[source, indices]);
    emit.reinterpret(permuted, ty)
}
