//! One vector loop, with its preheader and middle block.
//!
//! The body is built for one part, in the order of the analysis's schedule. Unrolling comes later.

use cranelift_entity::{EntitySet, SecondaryMap};
use itertools::Itertools;
use lanefold_analysis::{Cycle, CycleKind, NodeId, Operand, Variance};
use lanefold_ir::{BinaryOp, IntPredicate, Intrinsic, Op, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Builder;
use super::algebra::{self, ignores_nan};
use super::carriers::Carrier;
use crate::{Emitter, LoopRegion, Pace, PhiKind, Recipe, RecipeId, RecipeKind, Role, VpBlock};

/// The iterations done, then the value of each phi that is no induction.
#[derive(Clone)]
pub(super) struct Progress(pub(super) SmallVec<[RecipeId; 4]>);

impl Progress {
    pub(super) fn done(&self) -> RecipeId {
        self.0[0]
    }

    pub(super) fn values(&self) -> &[RecipeId] {
        &self.0[1..]
    }
}

/// Where the loop ends, in iterations and in blocks.
#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub(super) backedges: RecipeId,
    /// The iterations that vector loops may run.
    pub(super) total: RecipeId,
    pub(super) scalar: VpBlock,
    pub(super) exit: Option<VpBlock>,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) vf: u32,
    pub(super) uf: u32,
    pub(super) pace: Pace,
    /// The most iterations that may be left for it.
    pub(super) most: u128,
    /// Whether a compressing store may write whole vectors, because later ones will overwrite the excess.
    pub(super) may_spill_over: bool,
}

impl Shape {
    pub(super) fn width(self) -> u32 {
        self.vf * self.uf
    }
}

/// A stage being built. It derefs to the builder that all stages share.
pub(super) struct Stage<'a, 'b> {
    builder: &'b mut Builder<'a>,
    pub(super) shape: Shape,
    pub(super) vf: u32,
    /// The copies of an accumulator: one per part, unless the loop can be left between parts.
    pub(super) parts: u32,
    pub(super) preheader: VpBlock,
    pub(super) region: VpBlock,
    /// The stage's first iteration.
    pub(super) first: RecipeId,
    /// The canonical induction, and the iteration in lane 0, which lags it when the pass overlaps the one before.
    pub(super) counter: RecipeId,
    pub(super) iteration: RecipeId,
    /// The lanes that are not past the end, when the tail is folded.
    pub(super) header_mask: Option<RecipeId>,
    pub(super) values: SecondaryMap<NodeId, Option<RecipeId>>,
    /// Each phi's value on entry.
    pub(super) starts: SecondaryMap<NodeId, Option<RecipeId>>,
    /// Nodes that only feed addresses, and so are computed lane by lane.
    pub(super) per_lane: EntitySet<NodeId>,
    pub(super) carriers: Vec<Carrier<'a>>,
    /// Header phis that step by an invariant, which they do last.
    pub(super) inductions: Vec<(RecipeId, RecipeId)>,
    /// Header phis whose backedge is a node's value.
    pub(super) delays: Vec<(RecipeId, Operand)>,
    /// The most passes before some accumulator could overflow.
    pub(super) capacity: u128,
    /// Vectors in which a negative lane, after the loop, means that the scalar loop must do the stage over.
    pub(super) spoilers: Vec<RecipeId>,
    /// When looking back, the leading lanes that are wrong because their recurrences have no earlier vector.
    pub(super) blind_lanes: u32,
    pub(super) stalls: u32,
    pub(super) round_trip: Option<u32>,
    /// The branches out of the loop, each with the mask of the lanes that leave.
    departures: Vec<(RecipeId, RecipeId)>,
    departed: Option<VpBlock>,
}

impl<'a> std::ops::Deref for Stage<'a, '_> {
    type Target = Builder<'a>;
    fn deref(&self) -> &Builder<'a> {
        self.builder
    }
}

impl<'a> std::ops::DerefMut for Stage<'a, '_> {
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        self.builder
    }
}

impl<'a, 'b> Stage<'a, 'b> {
    /// Builds a loop that goes from `start` towards `limit`. Gives the progress after it, and the exit's values.
    pub(super) fn run(
        builder: &'b mut Builder<'a>,
        shape: Shape,
        ends: Ends,
        limit: RecipeId,
        start: Progress,
    ) -> (Progress, Vec<RecipeId>) {
        let preheader = builder.junction("vector.ph", &start);
        builder.emit().jump(preheader, &start.0);
        let start = builder.enter_junction(preheader);
        let mut stage = Stage::open(builder, shape, start.done());
        let body = stage.body;
        for (phi, &value) in body.phis().filter(|&phi| body[phi].formula.is_none()).zip(start.values()) {
            stage.starts[phi] = Some(value);
        }
        stage.meet_the_end(ends);
        stage.analysis.schedule().iter().for_each(|&node| stage.widen(node));

        let (end, needs_flushes) = stage.end(limit);
        let middle = stage.close(end);
        stage.depart(ends);
        stage.enter(middle);
        for spoiler in std::mem::take(&mut stage.spoilers) {
            let emit = &mut stage.emit();
            let lanes = emit.icmp_with(IntPredicate::Slt, spoiler, 0);
            let is_spoiled = emit.any(lanes);
            emit.branch(is_spoiled, ends.scalar, &start.0);
        }
        let done = if shape.pace == Pace::Whole { end } else { ends.total };
        let (progress, live_outs) = stage.settle(done, end);
        if needs_flushes {
            let left = stage.emit().binary(BinaryOp::Sub, limit, end);
            let goes_on = stage.emit().icmp_with(IntPredicate::Uge, left, shape.width().into());
            stage.emit().branch(goes_on, preheader, &progress.0);
        }
        (progress, live_outs)
    }

    /// Makes the current block the preheader of a new loop, and goes on in that.
    pub(super) fn open(builder: &'b mut Builder<'a>, shape: Shape, first: RecipeId) -> Stage<'a, 'b> {
        let (preheader, region) = (builder.block, builder.continue_in("vector.body"));
        let mut stage = Stage {
            parts: if builder.analysis.iterations().searches.is_empty() { shape.uf } else { 1 },
            values: builder.invariants.clone(),
            builder,
            shape,
            vf: shape.vf,
            preheader,
            region,
            first,
            counter: first,
            iteration: first,
            header_mask: None,
            starts: SecondaryMap::new(),
            per_lane: EntitySet::new(),
            carriers: Vec::new(),
            inductions: Vec::new(),
            delays: Vec::new(),
            capacity: u128::MAX,
            spoilers: Vec::new(),
            blind_lanes: 0,
            stalls: 0,
            round_trip: None,
            departures: Vec::new(),
            departed: None,
        };
        stage.counter = stage.phi(PhiKind::Canonical, false, first, stage.index);
        stage.iteration = stage.counter;
        stage
    }

    fn meet_the_end(&mut self, ends: Ends) {
        let (vf, counter) = (self.vf, self.counter);
        match self.shape.pace {
            Pace::Overlapping => {
                let last = self.before().binary_by(BinaryOp::Sub, ends.total, vf.into());
                self.iteration = self.emit().intrinsic(Intrinsic::UMin, &[counter, last]);
            }
            Pace::Folded => {
                let needed = self.plan.trip_counts.1.saturating_add(self.shape.width().into());
                let fits = |bits: &u32| needed >> bits == 0 && Some(*bits) < self.index.int_bits();
                let ty = [8, 16, 32].into_iter().find(fits).map_or(self.index, Type::int);
                let line = super::invariants::Line {
                    start: self.emit().number(ty, 0),
                    step: self.emit().number(ty, 1),
                };
                let (lanes, last) = (self.induction(line), self.before().resize(ends.backedges, ty, false));
                self.header_mask = Some(self.emit().icmp(IntPredicate::Ule, lanes, last));
            }
            _ => {}
        }
        self.per_lane = self.address_only_nodes();
    }

    /// The counter's last value, and whether that may be short of `limit` so that accumulators can be emptied.
    fn end(&mut self, limit: RecipeId) -> (RecipeId, bool) {
        let (width, first, index) = (i128::from(self.shape.width()), self.first, self.index);
        let capacity = self.capacity.saturating_mul(width as u128);
        let needs_flushes =
            capacity < self.shape.most && capacity < 1 << (index.int_bits().unwrap_or(64) - 1);
        let rounds_up = self.shape.pace != Pace::Whole;
        let emit = &mut self.before();
        let mut count = emit.binary(BinaryOp::Sub, limit, first);
        if rounds_up {
            // An overlapping loop runs once even if nothing is left.
            let one = emit.number(index, 1);
            count = emit.intrinsic(Intrinsic::UMax, &[count, one]);
            count = emit.binary_by(BinaryOp::Add, count, width - 1);
        }
        let excess = if width.count_ones() == 1 {
            emit.binary_by(BinaryOp::And, count, width - 1)
        } else {
            emit.binary_by(BinaryOp::URem, count, width)
        };
        count = emit.binary(BinaryOp::Sub, count, excess);
        if needs_flushes {
            let capacity = emit.number(index, capacity as i128);
            count = emit.intrinsic(Intrinsic::UMin, &[count, capacity]);
        }
        (emit.binary(BinaryOp::Add, first, count), needs_flushes)
    }

    /// Gives every phi its backedge and ends the loop. Returns the middle block, which is not entered yet.
    pub(super) fn close(&mut self, end: RecipeId) -> VpBlock {
        self.origin = self.function.terminator(self.analysis.frame().latch);
        for (phi, operand) in std::mem::take(&mut self.delays) {
            let previous = self.vector(operand);
            self.set_backedge(phi, previous);
        }
        for (phi, step) in std::mem::take(&mut self.inductions) {
            let next = self.emit().advance(phi, step);
            self.set_backedge(phi, next);
        }
        let (Shape { vf, uf, pace, .. }, counter, region) = (self.shape, self.counter, self.region);
        let next = self.emit().binary_by(BinaryOp::Add, counter, vf.into());
        self.set_backedge(counter, next);
        let middle = self.plan.create_block("middle.block", []);
        self.emit().emit(RecipeKind::BranchOnCount(middle), Type::Void, &[next, end]);
        let (preheader, stalls, round_trip) = (self.preheader, self.stalls, self.round_trip);
        *self.plan.region_mut(region) =
            Some(LoopRegion { vf, uf, is_unrolled: uf == 1, pace, preheader, stalls, round_trip });
        middle
    }

    pub(super) fn widen(&mut self, id: NodeId) {
        let (node, cycle) = (&self.body[id], self.analysis.cycle_of(id));
        if node.formula.is_some() || node.variance != Variance::Varying {
            return;
        }
        self.origin = Some(node.inst);
        match (&node.op, cycle) {
            (_, Some(cycle)) if cycle.phi() == id => self.cycle(cycle),
            (_, Some(_)) => {}
            (Op::Phi, _) => self.recurrence(id),
            (Op::Branch, _) => self.test_exit(node.operands[0]),
            (Op::Load(_) | Op::Store(_), _) => self.access(id),
            _ if self.values[id].is_some() => {}
            _ => self.values[id] = Some(self.compute(id, node.flags)),
        }
    }

    fn cycle(&mut self, cycle: &'a Cycle) {
        if ignores_nan(cycle) {
            let start = self.start(cycle.phi());
            self.starts[cycle.phi()] = Some(algebra::quieted(&mut self.before(), start));
        }
        match &cycle.kind {
            CycleKind::Fold(operator) if cycle.is_observed => self.scan(cycle, *operator),
            CycleKind::Fold(operator) => self.reduction(cycle, *operator),
            CycleKind::SumOfSums(outer, user) => self.sum_of_sums(cycle, *outer, *user),
            CycleKind::KeepLast => self.keep_last(cycle),
            CycleKind::Linear(linear) => self.linear(cycle, *linear),
            CycleKind::Counter(counter) => self.counter(cycle, *counter),
            CycleKind::Extremum(extremum) => self.extremum(cycle, extremum),
            CycleKind::Ordered => self.ordered(cycle),
            _ => self.lane_by_lane(cycle),
        }
    }

    /// Leaves the loop if any lane would. The scalar loop then runs this vector's iterations, and takes the exit.
    fn test_exit(&mut self, leaves: Operand) {
        let (leaves, counter) = (self.vector(leaves), self.counter);
        let departed = self.departed.unwrap_or_else(|| self.plan.create_block("vector.early.exit", []));
        let emit = &mut self.emit_as(Role::Search);
        let leaves = emit.freeze(leaves);
        let any = emit.any(leaves);
        let branch = emit.emit(RecipeKind::BranchOnCond(departed), Type::Void, &[any, counter]);
        self.departures.push((branch, leaves));
        self.departed = Some(departed);
    }

    fn depart(&mut self, ends: Ends) {
        let Some(departed) = self.departed else { return };
        let carried = self.carriers.iter().flat_map(Carrier::phis).collect_vec();
        // With nothing to catch up on, the scalar loop can start at the very iteration that leaves.
        let skips = self.departures.len() == 1
            && self.vf > 1
            && carried.is_empty()
            && !self.analysis.accesses().iter().any(|access| access.is_store);
        let passed = if skips { vec![self.departures[0].1] } else { carried };
        for (branch, _) in self.departures.clone() {
            self.plan[branch].operands.extend(passed.iter().copied());
        }
        let mut arrived = FxHashMap::default();
        for &value in [self.counter].iter().chain(&passed) {
            let ty = self.plan[value].ty;
            let parameter = self.plan.create(Recipe::new(RecipeKind::Parameter, ty, &[]));
            self.plan.parameters_mut(departed).push(parameter);
            arrived.insert(value, parameter);
        }
        self.enter(departed);
        let (mut done, index) = (arrived[&self.counter], self.index);
        if skips {
            let bits = self.mask_bits(arrived[&passed[0]]);
            let emit = &mut self.emit_as(Role::Search);
            let is_nonzero = emit.number(Type::I1, 1);
            let lane = emit.intrinsic(Intrinsic::Cttz, &[bits, is_nonzero]);
            let lane = emit.resize(lane, index, false);
            done = emit.binary(BinaryOp::Add, done, lane);
        }
        let results = self.results(&|_, phi| arrived[&phi]);
        let progress = self.progress(done, &results);
        self.emit().jump(ends.scalar, &progress.0);
    }

    pub(super) fn before(&mut self) -> Emitter<'_> {
        let preheader = self.preheader;
        self.emit_in(preheader)
    }

    pub(super) fn start(&self, phi: NodeId) -> RecipeId {
        self.starts[phi].expect("every phi without a formula is handed its start")
    }

    /// For a start that the vector loop mixes into values that the scalar loop may keep clear of it.
    pub(super) fn freeze_start(&mut self, phi: NodeId) {
        let start = self.start(phi);
        self.starts[phi] = Some(self.before().freeze(start));
    }

    /// A header phi that has no backedge yet.
    pub(super) fn phi(&mut self, kind: PhiKind, per_part: bool, start: RecipeId, ty: Type) -> RecipeId {
        let recipe = Recipe::new(
            RecipeKind::HeaderPhi {
                kind,
                per_part: per_part && self.analysis.iterations().searches.is_empty(),
            },
            ty,
            &[start],
        );
        let (region, origin) = (self.region, self.origin);
        let phi = self.plan.create(Recipe { origin, ..recipe });
        self.plan.parameters_mut(region).push(phi);
        phi
    }

    /// A vector header phi that goes by the name of a node.
    pub(super) fn named_phi(
        &mut self,
        kind: PhiKind,
        per_part: bool,
        start: RecipeId,
        node: NodeId,
    ) -> RecipeId {
        let (inst, phi) =
            (self.body[node].inst, self.phi(kind, per_part, start, self.body[node].ty.vector(self.vf)));
        (self.plan[phi].role, self.plan[phi].origin) = (Role::Instruction, Some(inst));
        phi
    }

    pub(super) fn set_backedge(&mut self, phi: RecipeId, value: RecipeId) {
        self.plan[phi].operands.push(value);
    }
}
