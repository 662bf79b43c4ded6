//! Masked accesses, on targets where they are slow or missing. A test of the whole mask costs little beside them, and
//! a lane that is off can be stored to a scratch slot, which takes no branch.
//!
//! ```text
//! masked store %v, %p, %m    =>    if any(%m):
//!                                    if all(%m): store %v, %p
//!                                    if not: in each lane l, store %v[l], (%m[l] ? %p : scratch) + l
//! ```
//!
//! A load without a masked form takes that last step alone. Stores whose masks exclude each other share it: each lane
//! picks its value and its address.

use itertools::{Itertools, izip};
use lanefold_analysis::MemoryAccess;
use lanefold_ir::{Access, BinaryOp, Constant, Int, IntPredicate, Op, Reduce, Type};
use lanefold_target::{Class, Target};

use super::memory::lane_alignment;
use super::stage::Stage;
use crate::{Emitter, Pace, RecipeId, RecipeKind, Role};

/// The cycles that a masked store must take for a test to pay.
const SLOW: f32 = 3.0;
/// The lanes from which a mask is taken apart as an integer. Fewer use a masked store or a replicate region.
const MANY_LANES: u32 = 8;

/// A consecutive store under a mask, with its lanes in the order of memory.
#[derive(Clone, Copy)]
pub(super) struct Lanes<'a> {
    pub(super) access: &'a MemoryAccess,
    pub(super) value: RecipeId,
    pub(super) address: RecipeId,
    pub(super) mask: RecipeId,
}

impl Lanes<'_> {
    fn masked(self, emit: &mut Emitter<'_>) -> RecipeId {
        emit.op(
            Op::MaskedStore(lane_alignment(self.access)),
            Type::Void,
            &[self.value, self.address, self.mask],
        )
    }
}

fn has_quick_masked_store(target: &Target, access: &MemoryAccess) -> bool {
    target.has_masked(access.size * 8) && target.throughput(target.timing(Class::MaskedStore)) <= SLOW
}

impl Stage<'_, '_> {
    /// Whether a consecutive masked access sends its idle lanes to a scratch slot.
    pub(super) fn diverts_idle_lanes(&self, access: &MemoryAccess) -> bool {
        let is_needed = access.is_store || !self.target.has_masked(access.size * 8);
        is_needed && self.vf >= MANY_LANES && self.tests_masks(access) && !self.options.replicates_predicated
    }

    /// A load of each lane, with its mask in the order of memory.
    pub(super) fn diverted_load(
        &mut self,
        access: &MemoryAccess,
        address: RecipeId,
        mask: RecipeId,
    ) -> RecipeId {
        let (bits, vf) = (self.mask_bits(mask), self.vf);
        let emit = &mut self.emit();
        let idle = scratch(emit, access, vf, bits);
        let addresses = addresses(emit, (access, vf), false, idle, [(bits, address)]);
        emit.emit(RecipeKind::Replicate(Op::Load(lane_alignment(access))), access.ty.vector(vf), &[addresses])
    }

    /// A folded loop was chosen to be small.
    fn tests_masks(&self, access: &MemoryAccess) -> bool {
        !has_quick_masked_store(self.target, access) && self.shape.pace != Pace::Folded && self.vf > 2
    }

    pub(super) fn masked_store(&mut self, store: Lanes<'_>) -> RecipeId {
        if self.tests_masks(store.access) {
            self.tested_stores(&[store], false)
        } else {
            store.masked(&mut self.emit_as(Role::Instruction))
        }
    }

    /// One store, or several that divert their idle lanes and have no lane in common. If they are `total`, each lane
    /// is in one.
    pub(super) fn tested_stores(&mut self, stores: &[Lanes<'_>], is_total: bool) -> RecipeId {
        let bits = stores.iter().map(|store| self.mask_bits(store.mask)).collect_vec();
        let (diverts, origin) = (self.diverts_idle_lanes(stores[0].access), self.origin);
        let origins = stores.iter().map(|store| Some(self.body[store.access.node].inst)).collect_vec();
        let emit = &mut self.emit();
        let either = |emit: &mut Emitter<'_>, masks: &[RecipeId]| {
            masks[1..].iter().fold(masks[0], |any, &mask| emit.binary(BinaryOp::Or, any, mask))
        };
        let masks = stores.iter().map(|store| store.mask).collect_vec();
        let mut alls =
            masks.iter().map(|&mask| emit.op(Op::Reduce(Reduce::And), Type::I1, &[mask])).collect_vec();
        let active = either(emit, &masks[usize::from(is_total)..]);
        let any = emit.any(active);
        if is_total {
            // The first store has the lanes that the others leave, so its own mask need not become bits.
            alls[0] = emit.not(any);
        }
        let is_whole = either(emit, &alls);
        let is_partial = emit.not(is_whole);
        let tested = |emit: &mut Emitter<'_>| {
            emit.role = Role::Instruction;
            for (store, all, own) in izip!(stores, alls, origins) {
                emit.origin = own;
                let whole = Op::Store(lane_alignment(store.access));
                when(emit, all, |emit| emit.op(whole, Type::Void, &[store.value, store.address]));
            }
            emit.origin = origin;
            when(emit, is_partial, |emit| {
                if diverts { diverted(emit, stores, &bits, is_total) } else { stores[0].masked(emit) }
            })
        };
        // With the stores inside one test, LLVM sinks the work that feeds them there too.
        if is_total { tested(emit) } else { when(emit, any, tested) }
    }
}

/// One scalar store for each lane, to the address of the store whose bit is set.
fn diverted(emit: &mut Emitter<'_>, stores: &[Lanes<'_>], bits: &[RecipeId], is_total: bool) -> RecipeId {
    let (access, vf) = (stores[0].access, emit.ty(stores[0].value).lanes());
    emit.role = Role::Emit;
    let value =
        stores[1..].iter().fold(stores[0].value, |other, store| emit.select(store.mask, store.value, other));
    // Two of the stores may meet in memory, so the lanes go in the order of their iterations.
    let is_reversed = access.stride < Some(0);
    let value = if is_reversed { emit.reverse(value) } else { value };
    let otherwise = if is_total { stores[0].address } else { scratch(emit, access, vf, bits[0]) };
    let choices = stores.iter().zip(bits).map(|(store, &bits)| (bits, store.address)).skip(is_total.into());
    let addresses = addresses(emit, (access, vf), is_reversed, otherwise, choices);
    let align = stores.iter().map(|store| lane_alignment(store.access).align).fold(access.size, u32::min);
    emit.emit(RecipeKind::Replicate(Op::Store(Access::aligned(align))), Type::Void, &[value, addresses])
}

/// For each lane, its element of the vector whose bit is set among `choices`, or else of the one at `otherwise`.
fn addresses(
    emit: &mut Emitter<'_>,
    (access, vf): (&MemoryAccess, u32),
    is_reversed: bool,
    otherwise: RecipeId,
    choices: impl IntoIterator<Item = (RecipeId, RecipeId)>,
) -> RecipeId {
    let (first, step) = if is_reversed { (i128::from(vf) - 1, -1) } else { (0, 1) };
    let singles = (0..i128::from(vf)).map(|lane| Int::new(vf, 1 << (first + step * lane)).into());
    let singles = emit.plan.constant(Constant::Vector(singles.collect()), Type::int(vf).vector(vf));
    let (size, zero) = (i128::from(access.size), emit.number(Type::int(vf), 0));
    let offsets = emit.ramp(Type::I32.vector(vf), first * size, step * size);
    let mut each = |op, lane: Type, operands: &[RecipeId]| {
        emit.emit(RecipeKind::Replicate(op), lane.vector(vf), operands)
    };
    let base = choices.into_iter().fold(otherwise, |otherwise, (bits, address)| {
        let bit = each(Op::Binary(BinaryOp::And), Type::int(vf), &[bits, singles]);
        let is_idle = each(Op::ICmp(IntPredicate::Eq), Type::I1, &[bit, zero]);
        each(Op::Select, Type::PTR, &[is_idle, otherwise, address])
    });
    each(Op::byte_offset(), Type::PTR, &[base, offsets])
}

/// Room for the idle lanes. LLVM turns a choice between a dead slot and real memory back into branches, unless it
/// cannot place the store, so the address depends on the mask.
fn scratch(emit: &mut Emitter<'_>, access: &MemoryAccess, vf: u32, bits: RecipeId) -> RecipeId {
    let slot = emit.emit(RecipeKind::Scratch(access.ty.vector(vf + 1), access.size), Type::PTR, &[]);
    let shift = emit.binary_by(BinaryOp::And, bits, 1);
    emit.op(Op::index(access.ty, access.size.into()), Type::PTR, &[slot, shift])
}

/// A store that runs only if `condition` holds.
pub(super) fn when(
    emit: &mut Emitter<'_>,
    condition: RecipeId,
    store: impl FnOnce(&mut Emitter<'_>) -> RecipeId,
) -> RecipeId {
    emit.emit(RecipeKind::BranchOnMask, Type::Void, &[condition]);
    let store = store(emit);
    emit.emit(RecipeKind::EndRegion, Type::Void, &[]);
    store
}
