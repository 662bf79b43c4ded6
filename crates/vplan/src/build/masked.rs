//! Masked stores, on targets where they are slow or missing. A test of the whole mask costs little beside them, and
//! a lane that is off can be stored to a scratch slot, which takes no branch.
//!
//! ```text
//! masked store %v, %p, %m    =>    if any(%m):
//!                                    if all(%m): store %v, %p
//!                                    if not: in each lane l, store %v[l], (%m[l] ? %p : scratch) + l
//! ```

use lanefold_analysis::MemoryAccess;
use lanefold_ir::{BinaryOp, Constant, Int, IntPredicate, Op, Reduce, Type};
use lanefold_target::{Class, Target};

use super::memory::lane_alignment;
use super::stage::Stage;
use crate::{Emitter, Pace, RecipeId, RecipeKind, Role};

/// The cycles that a masked store must take for a test to pay.
const SLOW: f32 = 3.0;
/// The lanes from which a mask is taken apart as an integer. Fewer use a masked store or a replicate region.
const MANY_LANES: u32 = 8;

fn has_quick_masked_store(target: &Target, access: &MemoryAccess) -> bool {
    target.has_masked(access.size * 8) && target.throughput(target.timing(Class::MaskedStore)) <= SLOW
}

impl Stage<'_, '_> {
    /// Whether a consecutive masked store sends its idle lanes to a scratch slot.
    pub(super) fn diverts_idle_lanes(&self, access: &MemoryAccess) -> bool {
        access.is_store
            && self.vf >= MANY_LANES
            && self.tests_masks(access)
            && !self.options.replicates_predicated
    }

    /// A folded loop was chosen to be small.
    fn tests_masks(&self, access: &MemoryAccess) -> bool {
        !has_quick_masked_store(self.target, access) && self.shape.pace != Pace::Folded && self.vf > 2
    }

    pub(super) fn masked_store(&mut self, access: &MemoryAccess, operands: [RecipeId; 3]) -> RecipeId {
        let ([value, address, mask], aligned) = (operands, lane_alignment(access));
        let masked = |emit: &mut Emitter<'_>| emit.op(Op::MaskedStore(aligned), Type::Void, &operands);
        if !self.tests_masks(access) {
            return masked(&mut self.emit_as(Role::Instruction));
        }
        let (bits, diverts) = (self.mask_bits(mask), self.diverts_idle_lanes(access));
        let emit = &mut self.emit();
        let (all, any) = (emit.op(Op::Reduce(Reduce::And), Type::I1, &[mask]), emit.any(mask));
        let is_partial = emit.not(all);
        emit.role = Role::Instruction;
        // With both stores inside one test, LLVM sinks the work that feeds them there too.
        when(emit, any, |emit| {
            when(emit, all, |emit| emit.op(Op::Store(aligned), Type::Void, &[value, address]));
            when(emit, is_partial, |emit| {
                if diverts { diverted(emit, access, value, address, bits) } else { masked(emit) }
            })
        })
    }
}

fn diverted(
    emit: &mut Emitter<'_>,
    access: &MemoryAccess,
    value: RecipeId,
    address: RecipeId,
    bits: RecipeId,
) -> RecipeId {
    let vf = emit.ty(value).lanes();
    let singles = Constant::Vector((0..vf).map(|lane| Int::new(vf, 1 << lane).into()).collect());
    let (singles, zero) = (emit.plan.constant(singles.clone(), singles.ty()), emit.number(Type::int(vf), 0));
    let offsets = emit.ramp(Type::I32.vector(vf), 0, access.size.into());
    emit.role = Role::Emit;
    // LLVM turns a choice between a dead slot and real memory back into branches, unless it cannot place the store.
    let (scratch, shift) = (
        emit.emit(RecipeKind::Scratch(access.ty.vector(vf + 1), access.size), Type::PTR, &[]),
        emit.binary_by(BinaryOp::And, bits, 1),
    );
    let scratch = emit.op(Op::index(access.ty, access.size.into()), Type::PTR, &[scratch, shift]);
    let mut each = |op, lane: Type, operands: &[RecipeId]| {
        emit.emit(RecipeKind::Replicate(op), lane.vector(vf), operands)
    };
    let bit = each(Op::Binary(BinaryOp::And), Type::int(vf), &[bits, singles]);
    let is_idle = each(Op::ICmp(IntPredicate::Eq), Type::I1, &[bit, zero]);
    let base = each(Op::Select, Type::PTR, &[is_idle, scratch, address]);
    let target = each(Op::byte_offset(), Type::PTR, &[base, offsets]);
    each(Op::Store(lane_alignment(access)), Type::Void, &[value, target])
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
