//! One vector loop with the blocks around it. It expands each recipe, and then meets the needs that they have returned.
//!
//! ```text
//! vector.ph(done, phis...) -> vector.body -> middle.block
//!                                  \-> vector.early.exit -> scalar.ph
//! ```

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_ir::{BinaryOp, IntPredicate, Intrinsic, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::address_lanes::address_lanes;
use super::plan_builder::{Line, PlanBuilder};
use super::{Carrier, LoopBuilder, Needs, Results};
use crate::outline::{InnerLoopRecipe, OutlineId, OutlineRecipe, ValueId};
use crate::planner::Selection;
use crate::strategies::tile_steps;
use crate::{LoopRegion, Pace, Prerequisite, RecipeId, RecipeKind, Role, Site, Strategy, VpBlock};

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

    /// A block that takes such progress as its parameters.
    pub(super) fn junction(&self, builder: &mut PlanBuilder, name: &'static str) -> VpBlock {
        let types = self.0.iter().map(|&value| builder.plan[value].ty).collect_vec();
        builder.plan.create_block(name, types)
    }

    /// Goes on in a junction, and gives the progress there.
    pub(super) fn enter(builder: &mut PlanBuilder, junction: VpBlock) -> Progress {
        builder.enter(junction);
        Progress(builder.plan.parameters(junction).into())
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

/// One of a plan's loops, before it is built.
#[derive(Clone)]
pub(super) struct Stage<'a> {
    pub(super) site: Site<'a>,
    pub(super) uf: u32,
    /// The most iterations that may be left for it.
    pub(super) most: u128,
    pub(super) selection: Selection<'a>,
}

/// The body, once each recipe has been expanded.
#[derive(Default)]
struct Expanded {
    needs: Needs,
    /// The phis whose backedge value is true in every lane.
    with_lanes: EntitySet<ValueId>,
    /// The block for early exits, and the branches to it, each with the mask of the lanes that leave.
    early_exit: Option<VpBlock>,
    exits: Vec<(RecipeId, RecipeId)>,
}

impl Stage<'_> {
    pub(super) fn width(&self) -> u32 {
        self.site.vf * self.uf
    }

    /// The fewest iterations that it can run.
    pub(super) fn least(&self) -> u32 {
        if self.site.pace == Pace::Folded { 1 } else { self.width() }
    }

    /// Whether it stores more than it should, and counts on later stores to overwrite that.
    pub(super) fn spills(&self) -> bool {
        self.selection.iter().any(|(_, strategy)| strategy.prerequisite() == Prerequisite::LookBack)
    }

    /// Builds a loop that goes from `start` towards `limit`. Gives the progress after it, and the exit's values.
    pub(super) fn build(
        &self,
        outer: &mut PlanBuilder,
        ends: Ends,
        limit: RecipeId,
        start: &Progress,
    ) -> (Progress, Vec<RecipeId>) {
        let preheader = start.junction(outer, "vector.ph");
        outer.emit().jump(preheader, &start.0);
        let start = Progress::enter(outer, preheader);
        let builder = &mut LoopBuilder::open(outer, self.site, self.uf, start.done());
        for ((phi, _), &value) in self.site.outline.carried().zip_eq(start.values()) {
            builder.set_start(phi, value);
        }
        self.meet_the_end(builder, ends);
        let expanded = self.expand_recipes(builder);

        let capacity = self.capacity(builder, &expanded.needs);
        let end = self.end(builder, limit, capacity);
        let middle = close(builder, &expanded.needs, end);
        leave_early(builder, &expanded, ends.scalar);
        builder.outer.enter(middle);
        for &lanes in &expanded.needs.restarts_if {
            let emit = &mut builder.emit();
            let is_negative = emit.icmp_with(IntPredicate::Slt, lanes, 0);
            let any = emit.any(is_negative);
            emit.branch(any, ends.scalar, &start.0);
        }
        let done = if self.site.pace == Pace::Whole { end } else { ends.total };
        let (progress, live_outs) = settle(builder, &expanded, done, end);
        if capacity.is_some() {
            let emit = &mut builder.emit();
            let left = emit.binary(BinaryOp::Sub, limit, end);
            let goes_on = emit.icmp_with(IntPredicate::Uge, left, self.width().into());
            emit.branch(goes_on, preheader, &progress.0);
        }
        (progress, live_outs)
    }

    /// Makes the last pass step back, or run under a mask, if the pace says so.
    fn meet_the_end(&self, builder: &mut LoopBuilder<'_>, ends: Ends) {
        let counter = builder.counter;
        if self.site.pace == Pace::Overlapping {
            let last = builder.before().binary_by(BinaryOp::Sub, ends.total, self.site.vf.into());
            builder.iteration = builder.emit().intrinsic(Intrinsic::UMin, &[counter, last]);
        } else if self.site.pace == Pace::Folded && !self.site.is_main {
            // Less than a pass of the main loop is left, so narrow lanes can count it.
            let needed = self.most.max(self.site.vf.into());
            let ty =
                Type::int(self.site.outline.traits.narrowest_bits.max(if needed <= 256 { 8 } else { 16 }));
            let emit = &mut builder.emit();
            let last = emit.binary(BinaryOp::Sub, ends.backedges, counter);
            let last = emit.resize(last, ty, false);
            let lanes = emit.ramp(ty.vector(self.site.vf), 0, 1);
            builder.header_mask = Some(emit.icmp(IntPredicate::Ule, lanes, last));
        } else if self.site.pace == Pace::Folded {
            let needed = builder.outer.plan.trip_counts.1.saturating_add(self.width().into());
            let fits = |bits: &u32| needed >> bits == 0 && Some(*bits) < builder.index().int_bits();
            let ty = [8, 16, 32].into_iter().find(fits).map_or(builder.index(), Type::int);
            let line = Line { start: builder.emit().number(ty, 0), step: builder.emit().number(ty, 1) };
            let lanes = builder.induction(line);
            let last = builder.before().resize(ends.backedges, ty, false);
            builder.header_mask = Some(builder.emit().icmp(IntPredicate::Ule, lanes, last));
        }
    }

    fn expand_recipes(&self, builder: &mut LoopBuilder<'_>) -> Expanded {
        builder.address_lanes = address_lanes(&self.site, &self.selection);
        let mut expanded = Expanded::default();
        for (at, &(id, strategy)) in self.selection.iter().enumerate() {
            let recipe = &self.site.outline[id];
            if let OutlineRecipe::BeginLoop(inner) = recipe {
                self.run_tiles(builder, inner, &self.selection[at + 1..]);
            }
            builder.serve(recipe.origin());
            let mut needs = strategy.expand(recipe, builder);
            if needs.has_lanes || recipe.cycle().is_some_and(|cycle| cycle.is_observed) {
                expanded.with_lanes.extend(recipe.phis().iter().map(|phi| phi.value));
            }
            if let Some(leaves) = needs.leaves_if.take() {
                let plan = &mut builder.outer.plan;
                let to =
                    *expanded.early_exit.get_or_insert_with(|| plan.create_block("vector.early.exit", []));
                let counter = builder.counter;
                let emit = &mut builder.emit_as(Role::Search);
                let any = emit.any(leaves);
                expanded.exits.push((emit.branch(any, to, &[counter]), leaves));
            }
            expanded.needs = expanded.needs.and(needs);
        }
        expanded
    }

    /// Runs the whole tiles of the inner loop that `rest` is the body of and more, if a strategy in it works on tiles.
    fn run_tiles(
        &self,
        builder: &mut LoopBuilder<'_>,
        inner: &InnerLoopRecipe,
        rest: &[(OutlineId, &dyn Strategy)],
    ) {
        let outline = self.site.outline;
        let is_an_end =
            |id: OutlineId| matches!(outline[id], OutlineRecipe::BeginLoop(_) | OutlineRecipe::EndLoop(_));
        let body = &rest[..rest.iter().position(|&(id, _)| is_an_end(id)).expect("a loop has an end")];
        let tiled = body.iter().filter(|(_, strategy)| strategy.prerequisite() == Prerequisite::Tiles);
        let accesses = tiled.flat_map(|&(id, _)| outline[id].accesses());
        if let Some(steps) = accesses.filter_map(|access| tile_steps(access, &self.site)).min() {
            builder.run_tiles(inner, body, steps);
        }
    }

    /// The most iterations that the loop may run before its accumulators are emptied, if it could run more.
    fn capacity(&self, builder: &LoopBuilder<'_>, needs: &Needs) -> Option<u128> {
        let capacity = needs.max_passes?.saturating_mul(self.width().into());
        let countable = 1 << (builder.index().int_bits().expect("iterations are counted in an integer") - 1);
        (capacity < self.most.min(countable)).then_some(capacity)
    }

    /// The counter's last value.
    fn end(&self, builder: &mut LoopBuilder<'_>, limit: RecipeId, capacity: Option<u128>) -> RecipeId {
        let width = i128::from(self.width());
        let first = builder.first;
        let emit = &mut builder.before();
        let mut count = emit.binary(BinaryOp::Sub, limit, first);
        if self.site.pace != Pace::Whole {
            // An overlapping loop runs once even if nothing is left.
            let one = emit.number(emit.ty(count), 1);
            count = emit.intrinsic(Intrinsic::UMax, &[count, one]);
            count = emit.binary_by(BinaryOp::Add, count, width - 1);
        }
        let excess = if self.width().is_power_of_two() {
            emit.binary_by(BinaryOp::And, count, width - 1)
        } else {
            emit.binary_by(BinaryOp::URem, count, width)
        };
        count = emit.binary(BinaryOp::Sub, count, excess);
        if let Some(capacity) = capacity {
            let capacity = emit.number(emit.ty(count), capacity as i128);
            count = emit.intrinsic(Intrinsic::UMin, &[count, capacity]);
        }
        emit.binary(BinaryOp::Add, first, count)
    }
}

/// Gives every phi its backedge and ends the loop. Returns the middle block, which is not entered yet.
pub(super) fn close(builder: &mut LoopBuilder<'_>, needs: &Needs, end: RecipeId) -> VpBlock {
    let outline = builder.outline();
    builder.outer.origin = outline.function.terminator(outline.analysis.frame().latch);
    for &(phi, backedge) in &needs.backedges {
        let backedge = builder.vector(backedge);
        let backedge = builder.emit().padded(backedge);
        builder.emit().set_backedge(phi, backedge);
    }
    let LoopBuilder { counter, preheader, body, uf, site: Site { vf, pace, .. }, .. } = *builder;
    let inductions = std::mem::take(&mut builder.inductions);
    let middle = builder.outer.plan.create_block("middle.block", []);
    let emit = &mut builder.emit();
    for (phi, step) in inductions {
        let next = emit.advance(phi, step);
        emit.set_backedge(phi, next);
    }
    let next = emit.binary_by(BinaryOp::Add, counter, vf.into());
    emit.set_backedge(counter, next);
    emit.emit(RecipeKind::BranchOnCount(middle), Type::Void, &[next, end]);
    let Needs { stalls, round_trip, .. } = *needs;
    let region = LoopRegion { vf, uf, is_unrolled: uf == 1, pace, preheader, stalls, round_trip };
    *emit.plan.region_mut(body) = Some(region);
    middle
}

/// Fills the block for early exits. The scalar loop runs the abandoned vector's iterations, and takes the exit.
fn leave_early(builder: &mut LoopBuilder<'_>, expanded: &Expanded, scalar: VpBlock) {
    let Some(block) = expanded.early_exit else { return };
    let carried =
        expanded.needs.carriers.iter().flat_map(|carrier| carrier.phis.iter().copied()).collect_vec();
    let stores = builder.outline().analysis.accesses().iter().any(|access| access.is_store);
    // With nothing to catch up on, the scalar loop can start at the very iteration that leaves.
    let only_exit = match expanded.exits[..] {
        [(_, leaves)] if builder.vf() > 1 && carried.is_empty() && !stores => Some(leaves),
        _ => None,
    };
    let passed = only_exit.map_or(carried, |leaves| vec![leaves]);
    let plan = &mut builder.outer.plan;
    for &(branch, _) in &expanded.exits {
        plan[branch].operands.extend(passed.iter().copied());
    }
    let mut arrived = FxHashMap::default();
    for &value in [builder.counter].iter().chain(&passed) {
        arrived.insert(value, plan.add_parameter(block, plan[value].ty));
    }
    builder.outer.enter(block);
    let mut done = arrived[&builder.counter];
    let results = read_results(builder, &expanded.needs.carriers, Some(done), |_, phi| arrived[&phi]);
    if let Some(leaves) = only_exit {
        let bits = builder.emit().mask_bits(arrived[&leaves]);
        let emit = &mut builder.emit_as(Role::Search);
        let is_nonzero = emit.number(Type::I1, 1);
        let lane = emit.intrinsic(Intrinsic::Cttz, &[bits, is_nonzero]);
        let lane = emit.resize(lane, emit.ty(done), false);
        done = emit.binary(BinaryOp::Add, done, lane);
    }
    let progress = progress(builder, done, &results);
    builder.emit().jump(scalar, &progress.0);
}

/// Fills the middle block. `done` iterations have run, in passes that end at `end`.
fn settle(
    builder: &mut LoopBuilder<'_>,
    expanded: &Expanded,
    done: RecipeId,
    end: RecipeId,
) -> (Progress, Vec<RecipeId>) {
    let outline = builder.outline();
    let results = read_results(builder, &expanded.needs.carriers, None, |builder, phi| {
        let phi = &builder.outer.plan[phi];
        let next = phi.operands[1];
        if phi.is_per_part() { all_parts(builder, next) } else { next }
    });
    let mut known = FxHashMap::default();
    for phi in outline.recipes().flat_map(|(_, recipe): (_, &OutlineRecipe)| recipe.phis()) {
        // In a folded loop the last lane may be past the end, so a value that has all its lanes is read at the end.
        if builder.site.pace != Pace::Folded || !expanded.with_lanes.contains(phi.value) {
            known.insert(phi.backedge, results.values[&phi.value]);
        }
    }
    let last = builder.emit().binary_by(BinaryOp::Sub, done, 1);
    let mut last_of = |builder: &mut LoopBuilder<'_>, value| {
        *known.entry(value).or_insert_with(|| last_value(builder, value, last, end))
    };
    for (value, after_loop) in &expanded.needs.last_values {
        let value = last_of(builder, *value);
        after_loop(builder, value);
    }
    let live_outs = outline.live_outs.iter().map(|&value| last_of(builder, value)).collect();
    (progress(builder, done, &results), live_outs)
}

/// The scalar value of every phi that is no induction. `read` gives what a header phi holds where the loop is left.
fn read_results(
    builder: &mut LoopBuilder<'_>,
    carriers: &[Carrier],
    done_early: Option<RecipeId>,
    read: impl Fn(&mut LoopBuilder<'_>, RecipeId) -> RecipeId,
) -> Results {
    let mut results = Results { values: FxHashMap::default(), done_early };
    for carrier in carriers.iter().sorted_by_key(|carrier| carrier.corrects) {
        let carried = carrier.phis.iter().map(|&phi| read(builder, phi)).collect_vec();
        (carrier.read)(builder, &carried, &mut results);
    }
    results
}

fn progress(builder: &LoopBuilder<'_>, done: RecipeId, results: &Results) -> Progress {
    let result =
        |(phi, _)| *results.values.get(&phi).expect("a strategy returns a result for each phi of its recipe");
    Progress([done].into_iter().chain(builder.outline().carried().map(result)).collect())
}

/// What a value was in the iteration `last`.
fn last_value(builder: &mut LoopBuilder<'_>, value: ValueId, last: RecipeId, end: RecipeId) -> RecipeId {
    let outline = builder.outline();
    // It may be a vector of the program's own, which has no lane per iteration.
    if outline.is_invariant(value) {
        return builder.value(value);
    }
    if let Some(formula) = outline.formula(value) {
        return builder.line(formula).at(&mut builder.emit(), last);
    }
    let lanes = builder.value(value);
    let vf = builder.vf();
    if builder.site.pace == Pace::Folded && builder.ty(lanes).is_vector() {
        let lanes = all_parts(builder, lanes);
        let width = vf * builder.uf;
        let emit = &mut builder.emit();
        let first = emit.binary_by(BinaryOp::Sub, end, width.into());
        let lane = emit.binary(BinaryOp::Sub, last, first);
        return emit.lane_at(lanes, lane);
    }
    let emit = &mut builder.emit();
    match (&emit.plan[lanes].kind, &emit.plan[lanes].operands[..]) {
        (RecipeKind::Splice(1), &[_, previous]) if vf > 1 => emit.lane(previous, vf - 2),
        _ => emit.last_lane(lanes),
    }
}

fn all_parts(builder: &mut LoopBuilder<'_>, value: RecipeId) -> RecipeId {
    let ty = builder.ty(value);
    let joined = ty.vector(ty.lanes() * builder.uf);
    builder.emit().emit(RecipeKind::JoinParts, joined, &[value])
}
