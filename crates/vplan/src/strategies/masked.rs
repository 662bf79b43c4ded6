//! Consecutive accesses under a mask. LLVM's masked intrinsics are slow or missing on many processors. A test of the whole
//! mask costs little beside them, and a lane that is off can go to a scratch slot, which takes no branch.
//!
//! ```text
//! store %v, %p if %m    =>    if any(%m):
//!                               if all(%m): store %v, %p
//!                               if not: in each lane l, store %v[l], (%m[l] ? %p : scratch) + l
//! ```
//!
//! A load takes that last step alone. Stores whose masks exclude each other share it: each lane picks its value and its
//! address.

use itertools::{Itertools, izip};
use lanefold_ir::{Access, BinaryOp, Constant, Int, IntPredicate, Op, Reduce, Type};

use super::search::is_ahead;
use crate::outline::{AccessRecipe, OutlineRecipe};
use crate::{Emitter, LoopBuilder, Needs, Pace, RecipeId, RecipeKind, Role, Site};

/// The lanes from which a mask is taken apart as an integer.
const MANY_LANES: u32 = 8;
/// The most bits of a mask that are tested one by one, unless its vector is one register. Of more tests, LLVM's SLP
/// vectorizer makes a vector again, and then extracts each lane.
const MAX_BIT_TESTS: u32 = 16;

/// A consecutive store under a mask, with its lanes in the order of memory.
#[derive(Clone, Copy)]
struct MaskedStore<'a> {
    recipe: &'a AccessRecipe,
    value: RecipeId,
    address: RecipeId,
    mask: RecipeId,
}

impl<'a> MaskedStore<'a> {
    fn new(recipe: &'a AccessRecipe, builder: &mut LoopBuilder<'_>) -> MaskedStore<'a> {
        let (address, mask) = address_and_mask(recipe, builder);
        let value = builder.vector(recipe.value);
        MaskedStore { recipe, value: recipe.in_memory_order(&mut builder.emit(), value), address, mask }
    }

    fn by_intrinsic(self, emit: &mut Emitter<'_>) {
        emit.op(
            Op::MaskedStore(self.recipe.lane_alignment()),
            Type::Void,
            &[self.value, self.address, self.mask],
        );
    }
}

fn address_and_mask(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> (RecipeId, RecipeId) {
    builder.serve(recipe.origin);
    let mask = builder.mask(recipe.mask).expect("the access has a mask");
    let address = recipe.lowest_address(builder);
    (address, recipe.in_memory_order(&mut builder.emit(), mask))
}

/// The first access of a recipe, if they are consecutive and masked.
fn masked_access<'a>(recipe: &'a OutlineRecipe, site: &Site<'_>) -> Option<&'a AccessRecipe> {
    let first = recipe.accesses().first()?;
    (first.access.is_consecutive() && site.is_masked(first.mask) && !is_ahead(first, site)).then_some(first)
}

pub(super) fn has_intrinsic(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    masked_access(recipe, site).is_some_and(|first| first.access.size <= 8)
}

pub(super) fn by_intrinsic(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let mut needs = Needs::default();
    for recipe in recipe.accesses() {
        if recipe.is_store() {
            MaskedStore::new(recipe, builder).by_intrinsic(&mut builder.emit_as(Role::Instruction));
            continue;
        }
        let (address, mask) = address_and_mask(recipe, builder);
        let ty = recipe.vector_type(builder);
        let emit = &mut builder.emit_as(recipe.role());
        let idle = emit.poison(ty);
        let loaded = emit.op(Op::MaskedLoad(recipe.lane_alignment()), ty, &[address, mask, idle]);
        needs = needs.and(recipe.define_loaded(builder, loaded));
    }
    needs
}

/// A tail is folded to keep the code small, which tests would undo.
pub(super) fn can_test(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    has_intrinsic(recipe, site) && recipe.accesses()[0].is_store() && site.vf > 2 && site.pace != Pace::Folded
}

pub(super) fn tested(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    for recipe in recipe.accesses() {
        let store = MaskedStore::new(recipe, builder);
        unless_whole_or_empty(&mut builder.emit(), &[store], false, |emit| store.by_intrinsic(emit));
    }
    Needs::default()
}

pub(super) fn can_divert(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    let Some(first) = masked_access(recipe, site) else { return false };
    let is_one_register = site.target.registers_for(first.access.ty.vector(site.vf)) == 1;
    site.vf >= MANY_LANES && (site.vf <= MAX_BIT_TESTS || is_one_register) && site.pace != Pace::Folded
}

pub(super) fn diverted(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    if let OutlineRecipe::Access(load) = recipe
        && !load.is_store()
    {
        let (address, mask) = address_and_mask(load, builder);
        let ty = load.vector_type(builder);
        let emit = &mut builder.emit();
        let bits = emit.mask_bits(mask);
        let idle = scratch(emit, ty, load.access.size, bits);
        let addresses = lane_addresses(emit, ty, load.access.size, false, idle, &[(bits, address)]);
        let loaded = emit.emit(RecipeKind::Replicate(Op::Load(load.lane_alignment())), ty, &[addresses]);
        return load.define_loaded(builder, loaded);
    }
    let is_total = matches!(recipe, OutlineRecipe::ExclusiveStores(group) if group.is_total);
    let stores = recipe.accesses().iter().map(|store| MaskedStore::new(store, builder)).collect_vec();
    let emit = &mut builder.emit();
    let bits = stores.iter().map(|store| emit.mask_bits(store.mask)).collect_vec();
    unless_whole_or_empty(emit, &stores, is_total, |emit| store_each_lane(emit, &stores, &bits, is_total));
    Needs::default()
}

/// Does a store plainly if it has all the lanes, and runs `partial` if the stores have some. They have no lane in
/// common, and if they are `total`, each lane is in one.
fn unless_whole_or_empty(
    emit: &mut Emitter<'_>,
    stores: &[MaskedStore<'_>],
    is_total: bool,
    partial: impl FnOnce(&mut Emitter<'_>),
) {
    let either = |emit: &mut Emitter<'_>, masks: &[RecipeId]| {
        masks[1..].iter().fold(masks[0], |any, &mask| emit.binary(BinaryOp::Or, any, mask))
    };
    let masks = stores.iter().map(|store| store.mask).collect_vec();
    let mut has_all =
        masks.iter().map(|&mask| emit.op(Op::Reduce(Reduce::And), Type::I1, &[mask])).collect_vec();
    let active = either(emit, &masks[usize::from(is_total)..]);
    let any = emit.any(active);
    if is_total {
        // The first store has the lanes that the others leave, so its own mask need not become bits.
        has_all[0] = emit.not(any);
    }
    let is_whole = either(emit, &has_all);
    let is_partial = emit.not(is_whole);
    let tested = |emit: &mut Emitter<'_>| {
        emit.role = Role::Instruction;
        for (store, has_all) in izip!(stores, has_all) {
            emit.origin = Some(store.recipe.origin);
            emit.when(has_all, |emit| {
                emit.op(Op::Store(store.recipe.lane_alignment()), Type::Void, &[store.value, store.address]);
            });
        }
        emit.when(is_partial, partial);
    };
    // With the stores inside one test, LLVM sinks the work that feeds them there too.
    if is_total { tested(emit) } else { emit.when(any, tested) }
}

/// One scalar store for each lane, to the address of the store whose bit is set.
fn store_each_lane(emit: &mut Emitter<'_>, stores: &[MaskedStore<'_>], bits: &[RecipeId], is_total: bool) {
    let first = stores[0];
    let size = first.recipe.access.size;
    let ty = emit.ty(first.value);
    emit.role = Role::Emit;
    let value =
        stores[1..].iter().fold(first.value, |other, store| emit.select(store.mask, store.value, other));
    // Two of the stores may meet in memory, so the lanes go in the order of their iterations.
    let value = first.recipe.in_memory_order(emit, value);
    let otherwise = if is_total { first.address } else { scratch(emit, ty, size, bits[0]) };
    let choices = stores.iter().zip(bits).map(|(store, &bits)| (bits, store.address)).collect_vec();
    let choices = &choices[usize::from(is_total)..];
    let addresses = lane_addresses(emit, ty, size, first.recipe.is_reversed(), otherwise, choices);
    let align = stores.iter().map(|store| store.recipe.lane_alignment().align).fold(size, u32::min);
    emit.emit(RecipeKind::Replicate(Op::Store(Access::aligned(align))), Type::Void, &[value, addresses]);
}

/// For each lane of `ty`, the address of its element of `size` bytes: in the vector whose bit is set among `choices`, or
/// else in the one at `otherwise`.
fn lane_addresses(
    emit: &mut Emitter<'_>,
    ty: Type,
    size: u32,
    is_reversed: bool,
    otherwise: RecipeId,
    choices: &[(RecipeId, RecipeId)],
) -> RecipeId {
    let vf = ty.lanes();
    let (first, step) = if is_reversed { (i128::from(vf) - 1, -1) } else { (0, 1) };
    let singles = (0..i128::from(vf)).map(|lane| Int::new(vf, 1 << (first + step * lane)).into());
    let singles = emit.plan.constant(Constant::Vector(singles.collect()), Type::int(vf).vector(vf));
    let zero = emit.number(Type::int(vf), 0);
    let offsets = emit.ramp(Type::I32.vector(vf), first * i128::from(size), step * i128::from(size));
    let mut each = |op, lane: Type, operands: &[RecipeId]| {
        emit.emit(RecipeKind::Replicate(op), lane.vector(vf), operands)
    };
    let mut base = otherwise;
    for &(bits, address) in choices {
        let bit = each(Op::Binary(BinaryOp::And), Type::int(vf), &[bits, singles]);
        let is_idle = each(Op::ICmp(IntPredicate::Eq), Type::I1, &[bit, zero]);
        base = each(Op::Select, Type::PTR, &[is_idle, base, address]);
    }
    each(Op::byte_offset(), Type::PTR, &[base, offsets])
}

/// Sends the idle lanes of an access to a scratch slot, one by one. It holds the mask's bits and that slot, if there is a
/// mask.
pub(super) struct Diversion(Option<(RecipeId, RecipeId)>);

impl Diversion {
    /// For rows of `length` elements, under the mask of `recipe`.
    pub(super) fn new(recipe: &AccessRecipe, length: u32, builder: &mut LoopBuilder<'_>) -> Diversion {
        Diversion(builder.mask(recipe.mask).map(|mask| {
            let emit = &mut builder.emit();
            let bits = emit.mask_bits(mask);
            (bits, scratch(emit, recipe.access.ty.vector(length), recipe.access.size, bits))
        }))
    }

    /// The address of a lane's row if the lane is active, and the slot if not.
    pub(super) fn address(&self, emit: &mut Emitter<'_>, lane: u32, row: RecipeId) -> RecipeId {
        let Some((bits, slot)) = self.0 else { return row };
        let bit = emit.binary_by(BinaryOp::And, bits, 1 << lane);
        let is_idle = emit.icmp_with(IntPredicate::Eq, bit, 0);
        let address = emit.select(is_idle, slot, row);
        // Otherwise LLVM makes one choice for each access to the row.
        emit.freeze(address)
    }
}

/// Room for the idle lanes of `ty`. LLVM turns a choice between a dead slot and real memory back into branches, unless it
/// cannot place the access, so the address depends on the mask.
fn scratch(emit: &mut Emitter<'_>, ty: Type, size: u32, bits: RecipeId) -> RecipeId {
    let slot = emit.emit(RecipeKind::Scratch(ty.vector(ty.lanes() + 1), size), Type::PTR, &[]);
    let shift = emit.binary_by(BinaryOp::And, bits, 1);
    emit.op(Op::index(ty.lane(), size.into()), Type::PTR, &[slot, shift])
}
