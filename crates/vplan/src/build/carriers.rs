//! How each phi's scalar value is read back from what the vector loop carries, after the loop or at an early exit.

use itertools::Itertools;
use lanefold_analysis::{Cycle, Extremum, NodeId, Operand, Operator};
use lanefold_ir::{BinaryOp, IntPredicate, Intrinsic, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::algebra;
use super::stage::{Progress, Stage};
use crate::{Pace, RecipeId, RecipeKind, Role};

/// The header phis that stand for one or more of the scalar loop's.
#[derive(Clone)]
pub(super) enum Carrier<'a> {
    /// The last lane holds the value.
    LastLane { node: NodeId, phi: RecipeId },
    /// The first lane does.
    FirstLane { node: NodeId, phi: RecipeId },
    /// The last lane of a vector in the body does. Such a loop has no early exit.
    Latest { node: NodeId },
    /// A scalar does.
    Scalar { cycle: &'a Cycle, node: NodeId, phi: RecipeId },
    /// The lanes, zero-extended if need be, combine with the start.
    Lanes { cycle: &'a Cycle, operator: Operator, phi: RecipeId },
    /// The lanes are summed with weights.
    Weighted { cycle: &'a Cycle, phi: RecipeId, weights: RecipeId },
    /// The lanes of a sum that feeds the sum `outer`, which needs them, weighted, as a correction.
    Feeding { node: NodeId, outer: NodeId, phi: RecipeId, weights: RecipeId },
    /// `value` if any lane is set, and else the start.
    AnyOf { node: NodeId, phi: RecipeId, value: RecipeId },
    /// The lane of `data` at the highest set bit of `bits`.
    FindLast { node: NodeId, bits: RecipeId, data: RecipeId },
    /// The lane with the best value and the right stamp. A follower with a formula has no phi.
    Extremum { cycle: &'a Cycle, extremum: &'a Extremum, stamp: RecipeId, phis: Vec<Option<RecipeId>> },
}

impl Carrier<'_> {
    pub(super) fn phis(&self) -> Vec<RecipeId> {
        use Carrier::*;
        match self {
            Latest { .. } => Vec::new(),
            LastLane { phi, .. } | FirstLane { phi, .. } | Scalar { phi, .. } | Lanes { phi, .. } => {
                vec![*phi]
            }
            Weighted { phi, .. } | Feeding { phi, .. } | AnyOf { phi, .. } => vec![*phi],
            FindLast { bits, data, .. } => vec![*bits, *data],
            Extremum { stamp, phis, .. } => phis.iter().flatten().chain([stamp]).copied().collect(),
        }
    }
}

/// Gives the value that a header phi has where the loop is left.
pub(super) type Read<'r, 'a, 'b> = &'r dyn Fn(&mut Stage<'a, 'b>, RecipeId) -> RecipeId;

pub(super) type Results = FxHashMap<NodeId, RecipeId>;

impl<'a, 'b> Stage<'a, 'b> {
    /// Fills the middle block. `done` iterations have run, in passes that end at `end`.
    pub(super) fn settle(&mut self, done: RecipeId, end: RecipeId) -> (Progress, Vec<RecipeId>) {
        let results = self.results(&|stage, phi| {
            let (is_per_part, next) = (stage.plan[phi].is_per_part(), stage.plan[phi].operands[1]);
            if is_per_part { stage.all_parts(next) } else { next }
        });
        let is_folded = self.shape.pace == Pace::Folded;
        let mut scanned = FxHashSet::default();
        for carrier in &self.carriers {
            if let Carrier::LastLane { node, .. } = carrier {
                scanned.insert(*node);
            }
        }
        // In a folded loop the last lane may be past the end, so values that have all their lanes are read there.
        let mut settled = FxHashMap::default();
        for (&phi, &result) in results.iter().sorted() {
            let has_lanes = self.analysis.cycle_of(phi).is_none_or(|cycle| cycle.is_observed);
            if !(is_folded && (has_lanes || scanned.contains(&phi))) {
                settled.extend(self.body[phi].backedge().map(|next| (next, result)));
            }
        }
        let last = self.emit().binary_by(BinaryOp::Sub, done, 1);
        let mut last_value = |stage: &mut Self, operand| {
            *settled.entry(operand).or_insert_with(|| stage.last_value(operand, last, end))
        };
        for access in self.analysis.accesses().iter().filter(|access| access.is_overwritten) {
            let value = last_value(self, self.body[access.node].operands[0]);
            self.store_once(access, value);
        }
        let live_outs = self.live_outs().into_iter().map(|operand| last_value(self, operand)).collect();
        (self.progress(done, &results), live_outs)
    }

    /// What an operand was in the iteration `last`.
    fn last_value(&mut self, operand: Operand, last: RecipeId, end: RecipeId) -> RecipeId {
        // It may be a vector of the program's own, which has no lane per iteration.
        if let Operand::Outside(_) = operand {
            return self.invariant(operand);
        }
        if let Some(formula) = self.body.def(operand).and_then(|node| node.formula.as_ref()) {
            return self.line(formula).at(&mut self.emit(), last);
        }
        let (value, vf) = (self.value(operand), self.vf);
        if self.shape.pace == Pace::Folded && self.plan[value].ty.is_vector() {
            let (lanes, width) = (self.all_parts(value), self.shape.width());
            let first = self.emit().binary_by(BinaryOp::Sub, end, width.into());
            let lane = self.emit().binary(BinaryOp::Sub, last, first);
            return self.emit().lane_at(lanes, lane);
        }
        match (&self.plan[value].kind, &self.plan[value].operands[..]) {
            (RecipeKind::Splice(1), &[_, previous]) if vf > 1 => self.emit().lane(previous, vf - 2),
            _ => self.emit().last_lane(value),
        }
    }

    fn all_parts(&mut self, value: RecipeId) -> RecipeId {
        let ty = self.plan[value].ty;
        let joined = ty.vector(ty.lanes() * self.shape.uf);
        self.emit().emit(RecipeKind::JoinParts, joined, &[value])
    }

    pub(super) fn progress(&self, done: RecipeId, results: &Results) -> Progress {
        Progress(
            [done].into_iter().chain(self.body.phis().filter_map(|phi| results.get(&phi).copied())).collect(),
        )
    }

    /// The scalar value of every phi that is no induction.
    pub(super) fn results(&mut self, read: Read<'_, 'a, 'b>) -> Results {
        let mut results = Results::default();
        // A sum's correction needs the sum that it feeds, which comes later.
        for carrier in self
            .carriers
            .clone()
            .into_iter()
            .sorted_by_key(|carrier| matches!(carrier, Carrier::Feeding { .. }))
        {
            let values = carrier.phis().into_iter().map(|phi| read(self, phi)).collect_vec();
            self.result(carrier, &values, &mut results);
        }
        results
    }

    fn result(&mut self, carrier: Carrier<'a>, values: &[RecipeId], results: &mut Results) {
        let (node, value) = match carrier {
            Carrier::LastLane { node, .. } => (node, self.emit().last_lane(values[0])),
            Carrier::FirstLane { node, .. } => (node, self.emit().lane(values[0], 0)),
            Carrier::Latest { node } => {
                let next = self.value(self.body[node].operands[1]);
                (node, self.emit().last_lane(next))
            }
            Carrier::Scalar { cycle, node, .. } => (node, self.wrap_result(cycle, values[0])),
            Carrier::Lanes { cycle, operator, .. } => {
                let start = self.start(cycle.phi());
                let emit = &mut self.emit_as(Role::Result);
                let lanes = emit.resize(values[0], emit.ty(start), false);
                let total = algebra::fold_lanes(emit, operator, start, lanes);
                (cycle.phi(), self.wrap_result(cycle, total))
            }
            Carrier::Weighted { cycle, weights, .. } => {
                let total = algebra::dot(&mut self.emit_as(Role::Result), values[0], weights);
                (cycle.phi(), self.wrap_result(cycle, total))
            }
            Carrier::Feeding { node, outer, weights, .. } => {
                let emit = &mut self.emit_as(Role::Result);
                let (correction, zero) =
                    (algebra::dot(emit, values[0], weights), emit.number(emit.ty(values[0]).lane(), 0));
                results.insert(outer, emit.binary(BinaryOp::Add, results[&outer], correction));
                (node, algebra::fold_lanes(emit, Operator::Add, zero, values[0]))
            }
            Carrier::AnyOf { node, value, .. } => {
                let start = self.start(node);
                let emit = &mut self.emit_as(Role::Result);
                let hits = emit.icmp_with(IntPredicate::Slt, values[0], 0);
                let any = emit.any(hits);
                (node, emit.select(any, value, start))
            }
            Carrier::FindLast { node, .. } => {
                let emit = &mut self.emit_as(Role::Result);
                let (is_nonzero, top) = (emit.number(Type::I1, 1), emit.ty(values[1]).lanes() - 1);
                let above = emit.intrinsic(Intrinsic::Ctlz, &[values[0], is_nonzero]);
                let lane = emit.binary_by(BinaryOp::Xor, above, top.into());
                let lane = emit.resize(lane, Type::I32, false);
                (node, emit.lane_at(values[1], lane))
            }
            Carrier::Extremum { cycle, extremum, .. } => {
                return self.extremum_results(cycle, extremum, values, results);
            }
        };
        results.insert(node, value);
    }

    /// Narrows a result as its cycle does, unless the loop was left before any iteration had run.
    fn wrap_result(&mut self, cycle: &Cycle, value: RecipeId) -> RecipeId {
        let wrapped = self.wrap(cycle, value);
        match self.plan.parameters(self.block).first() {
            Some(&done) if wrapped != value => {
                let (first, start) = (self.first, self.start(cycle.phi()));
                let is_untouched = self.emit().icmp(IntPredicate::Eq, done, first);
                self.emit().select(is_untouched, start, wrapped)
            }
            _ => wrapped,
        }
    }
}
