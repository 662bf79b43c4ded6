//! Filters: conditional inductions, and how far their stores may write whole vectors.
//!
//! A compressed vector may be stored whole, rubbish and all, as long as later matches will overwrite the rubbish.
//! A short look back from the end finds how long that is.

use itertools::Itertools;
use lanefold_analysis::{Address, Counter, Cycle, NodeId, Operand, Variance};
use lanefold_ir::{BinaryOp, Constant, IntPredicate, Intrinsic, Op, Type};
use rustc_hash::FxHashSet;

use super::Builder;
use super::compress::TABLE_LANES;
use super::stage::{Ends, Shape, Stage};
use crate::{Pace, PhiKind, RecipeId, RecipeKind, Role};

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
        // The loop computes the masks again, and must find the very matches that were counted.
        let may_run_ahead = |id| is_safe(id) && is_free(id) && body.is_repeatable(self.function, id);
        (recurrences < vf as usize && slice.into_iter().all(may_run_ahead)).then_some(masks)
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
        let slice: FxHashSet<NodeId> = stage.analysis.graph().slice([mask]).into_iter().collect();
        stage
            .analysis
            .schedule()
            .iter()
            .filter(|&&node| slice.contains(&node))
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
    pub(super) fn population(&mut self, mask: RecipeId, ty: Type) -> RecipeId {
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
}
