//! Filters: conditional inductions, and the compressing stores and expanding loads that follow them.
//!
//! Without an instruction for it, a table gives the permutation for each mask of up to eight lanes. A whole vector
//! may then be stored, rubbish and all, as long as later matches will overwrite the rubbish. A short look back from
//! the end finds how long that is.

use std::sync::Arc;

use itertools::Itertools;
use lanefold_analysis::{Address, Counter, Cycle, MemoryAccess, NodeId, Operand, Packed, Variance};
use lanefold_ir::{Access, BinaryOp, CastOp, Constant, IntPredicate, Intrinsic, Op, Type};
use lanefold_target::Features;

use super::Builder;
use super::carriers::Carrier;
use super::masked::when;
use super::memory::lane_alignment;
use super::stage::{Ends, Shape, Stage};
use crate::{Pace, PhiKind, RecipeId, RecipeKind, Role};

const TABLE_LANES: u32 = 8;

impl Builder<'_> {
    /// The masks of the loop's compressing stores, if it is worth and safe to compute them all ahead of the loop.
    pub(super) fn look_back_masks(&self, vf: u32) -> Option<Vec<NodeId>> {
        let (analysis, body) = (self.analysis, self.body);
        let masks = analysis.accesses().iter().filter_map(|access| match &access.address {
            Address::Packed(packed) if access.is_store => {
                Some(packed.when.node().filter(|_| self.uses_table(access, vf)))
            }
            _ => None,
        });
        let masks = masks
            .unique()
            .collect::<Option<Vec<_>>>()
            .filter(|masks| !masks.is_empty() && analysis.iterations().searches.is_empty())?;
        let slice = analysis
            .graph()
            .slice(masks.iter().copied())
            .into_iter()
            .filter(|&id| body[id].variance == Variance::Varying)
            .collect_vec();
        let recurrences = slice.iter().filter(|&&id| body[id].backedge().is_some()).count();
        // A recurrence's first lane is made up, so nothing that may trap can depend on it.
        let is_safe = |id: NodeId| {
            recurrences == 0
                || body[id].op == Op::Phi
                || body[id].effects.is_empty()
                || body[id].inputs().next().is_none()
        };
        let is_free = |id: NodeId| match analysis.access(id) {
            Some(load) => {
                load.is_unchanged
                    && !matches!(load.address, Address::Packed(_))
                    && analysis.interleave_group(id).is_none()
            }
            None => analysis.cycle_of(id).is_none(),
        };
        (recurrences < vf as usize && slice.into_iter().all(|id| is_safe(id) && is_free(id))).then_some(masks)
    }

    fn uses_table(&self, access: &MemoryAccess, vf: u32) -> bool {
        vf > 1
            && access.size <= 8
            && self.target.has(Features::BLEND)
            && !(self.target.has(Features::COMPRESS) && access.size >= 4)
    }

    /// An iteration after which every compressing store is known to write at least a table's worth of lanes.
    pub(super) fn look_back(&mut self, shape: Shape, ends: Ends) -> RecipeId {
        self.look_back_masks(shape.vf).into_iter().flatten().fold(ends.total, |limit, mask| {
            let own = self.look_back_at(mask, shape, ends);
            self.emit().intrinsic(Intrinsic::UMin, &[limit, own])
        })
    }

    fn look_back_at(&mut self, mask: NodeId, shape: Shape, ends: Ends) -> RecipeId {
        let (index, vf) = (self.index, shape.vf);
        let (found, zero) = (self.plan.create_block("look.back.end", [index]), self.emit().number(index, 0));
        let end = self.emit().binary_by(BinaryOp::And, ends.total, -i128::from(vf));
        let is_too_short = self.emit().icmp_with(IntPredicate::Ult, end, shape.width().into());
        self.emit().branch(is_too_short, found, &[zero]);
        self.continue_in("look.back.ph");
        let mut stage = Stage::open(self, Shape { uf: 1, pace: Pace::LookingBack, ..shape }, zero);
        let (last, counter) = (stage.before().binary_by(BinaryOp::Sub, ends.total, vf.into()), stage.counter);
        let iteration = stage.emit().binary(BinaryOp::Sub, last, counter);
        stage.iteration = iteration;
        let slice = crate::set_of(stage.analysis.graph().slice([mask]));
        stage
            .analysis
            .schedule()
            .iter()
            .filter(|&&node| slice.contains(node))
            .for_each(|&node| stage.widen(node));
        let (mask, seen) =
            (stage.vector(Operand::Node(mask)), stage.phi(PhiKind::Reduction, false, zero, index));
        let sighted = Constant::Vector(
            (0..vf).map(|lane| Constant::number(Type::I1, (lane >= stage.blind_lanes).into())).collect(),
        );
        let sighted = stage.plan.constant(sighted, Type::I1.vector(vf));
        let mask = stage.emit().both(sighted, mask);
        let matches = stage.population(mask, index);
        let now_seen = stage.emit().binary(BinaryOp::Add, seen, matches);
        stage.set_backedge(seen, now_seen);
        let is_enough = stage.emit().icmp_with(IntPredicate::Uge, now_seen, vf.min(TABLE_LANES).into());
        stage.emit().branch(is_enough, found, &[iteration]);
        let middle = stage.close(end);
        self.enter(middle);
        self.emit().jump(found, &[zero]);
        self.enter_junction(found).done()
    }

    /// The number of lanes that a mask sets.
    fn population(&mut self, mask: RecipeId, ty: Type) -> RecipeId {
        let bits = self.mask_bits(mask);
        let emit = &mut self.emit_as(Role::Compress);
        let count = emit.intrinsic(Intrinsic::CtPop, &[bits]);
        emit.resize(count, ty, false)
    }
}

impl<'a> Stage<'a, '_> {
    pub(super) fn counter(&mut self, cycle: &'a Cycle, counter: Counter) {
        let (node, vf) = (cycle.phi(), self.vf);
        // The mask may be the negation of the cycle's own condition, and stand later.
        counter
            .when
            .node()
            .filter(|&when| self.values[when].is_none())
            .into_iter()
            .for_each(|when| self.widen(when));
        let Some(mask) = self.mask(Some(counter.when)) else { return };
        let ty = Type::int(self.body[node].ty.int_bits().unwrap_or(self.module.pointer_bits()));
        let searches = !self.analysis.iterations().searches.is_empty();
        self.in_loop(cycle, |stage, count| {
            // Lanes past an exit may be poison, and must not spoil those before it.
            let mask = if searches { stage.emit().freeze(mask) } else { mask };
            let matches = stage.population(mask, ty);
            let emit = &mut stage.emit_as(Role::Compress);
            let (steps, zero) = (emit.resize(mask, ty, false), emit.number(ty.vector(vf), 0));
            let mut earlier = emit.emit(RecipeKind::Splice(1), ty.vector(vf), &[zero, steps]);
            for distance in (0..vf.ilog2()).map(|level| 1 << level) {
                let shifted = emit.emit(RecipeKind::Splice(distance), ty.vector(vf), &[zero, earlier]);
                earlier = emit.binary(BinaryOp::Add, earlier, shifted);
            }
            let [lanes, next] = [earlier, matches].map(|steps| {
                let travel = emit.binary_by(BinaryOp::Mul, steps, counter.step);
                emit.advance(count, travel)
            });
            stage.publish(cycle, lanes, None);
            next
        });
    }

    pub(super) fn packed(&mut self, access: &MemoryAccess, packed: &Packed, stored: Option<RecipeId>) {
        let (Some(mask), Some(mut address)) = (self.mask(Some(packed.when)), self.packed_address(packed))
        else {
            return;
        };
        let (vf, ty) = (self.vf, access.ty.vector(self.vf));
        let can_mask = self.target.has_masked(access.size * 8) && !self.options.replicates_predicated;
        let spills = access.is_store && self.shape.may_spill_over;
        if !(self.uses_table(access, vf) && (can_mask || spills)) {
            let emit = &mut self.emit_as(Role::Compress);
            let idle = emit.poison(ty);
            self.values[access.node] = Some(match stored {
                Some(stored) => {
                    let any = emit.any(mask);
                    when(emit, any, |emit| emit.op(Op::CompressStore, Type::Void, &[stored, address, mask]))
                }
                None => emit.op(Op::ExpandLoad, ty, &[address, mask, idle]),
            });
            return;
        }
        let (lanes, aligned, offset) =
            (vf.min(TABLE_LANES), lane_alignment(access), Type::int(self.module.pointer_bits()));
        let (piece, mut pieces) = (access.ty.vector(lanes), Vec::new());
        for first in (0..vf).step_by(lanes as usize) {
            let mask = self.emit().shuffle(mask, None, first..first + lanes);
            let (indices, count) = (self.permutation(mask, access), self.population(mask, offset));
            let emit = &mut self.emit_as(Role::Compress);
            let lane = Type::int(access.size * 8);
            let (ranks, narrow_count) =
                (emit.ramp(lane.vector(lanes), 0, 1), emit.resize(count, lane, false));
            let (used, idle) = (emit.icmp(IntPredicate::Slt, ranks, narrow_count), emit.poison(piece));
            if let Some(stored) = stored {
                let stored = emit.shuffle(stored, None, first..first + lanes);
                let stored = permute(emit, stored, indices);
                if spills {
                    emit.op(Op::Store(aligned), Type::Void, &[stored, address]);
                } else {
                    let any = emit.any(mask);
                    when(emit, any, |emit| {
                        emit.op(Op::MaskedStore(aligned), Type::Void, &[stored, address, used])
                    });
                }
            } else {
                let loaded = emit.op(Op::MaskedLoad(aligned), piece, &[address, used, idle]);
                pieces.push(permute(emit, loaded, indices));
            }
            let bytes = emit.binary_by(BinaryOp::Mul, count, access.size.into());
            address = emit.advance(address, bytes);
        }
        let loaded = (!pieces.is_empty()).then(|| self.emit().emit(RecipeKind::JoinParts, ty, &pieces));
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

    /// For a store, the lanes that a mask sets, in order. For a load, how many it sets before each lane.
    fn permutation(&mut self, mask: RecipeId, access: &MemoryAccess) -> RecipeId {
        let lanes = self.plan[mask].ty.lanes();
        let entry = |bits: u32, at: u32| match access.is_store {
            true => (0..lanes).filter(|lane| bits >> lane & 1 == 1).nth(at as usize).unwrap_or(0) as u8,
            false => (bits & ((1 << at) - 1)).count_ones() as u8,
        };
        let table: Arc<[u8]> =
            (0..1 << lanes).cartesian_product(0..lanes).map(|(bits, at)| entry(bits, at)).collect();
        let (table, bits) = (self.plan.constant(Constant::Table(table), Type::PTR), self.mask_bits(mask));
        // Back ends permute whole registers only, and eight bytes are less than one.
        let least = if self.target.has(Features::PERMUTE) { 32 } else { 16 };
        let (offset, lane) = (
            Type::int(self.module.pointer_bits()),
            Type::int(if access.size == 1 { least } else { access.size * 8 }),
        );
        let emit = &mut self.emit_as(Role::Compress);
        let row = emit.resize(bits, offset, false);
        let row = emit.binary_by(BinaryOp::Mul, row, lanes.into());
        let row = emit.advance(table, row);
        let indices = emit.op(Op::Load(Access::aligned(1)), Type::I8.vector(lanes), &[row]);
        emit.resize(indices, lane, false)
    }
}

/// Permutes integers in lanes as wide as the indices', and anything else as it is.
fn permute(emit: &mut crate::Emitter<'_>, vector: RecipeId, indices: RecipeId) -> RecipeId {
    let ty = emit.ty(vector);
    let wide = if ty.is_int() { emit.resize(vector, emit.ty(indices), false) } else { vector };
    let permuted = emit.emit(RecipeKind::Permute, emit.ty(wide), &[wide, indices]);
    emit.resize(permuted, ty, false)
}
