//! Builds the blocks around the vector loops.
//!
//! The checks come first, and leave for the scalar loop if the trip count is too short or an assumption fails. The stages
//! follow, widest first. The last one branches to the exit, or resumes the scalar loop for the iterations that are left.

use itertools::Itertools;
use lanefold_analysis::{Address, Assumption, MemoryAccess, Operator, Speculation};
use lanefold_ir::{BinaryOp, CastOp, Constant, Int, IntPredicate, Intrinsic, Op, Type};
use lanefold_target::Features;

use super::look_back::{can_look_back, look_back};
use super::plan_builder::{Line, PlanBuilder};
use super::stage::{Ends, Progress, Stage};
use crate::outline::{Outline, OutlineRecipe};
use crate::passes::may_reload;
use crate::strategies::{MASKED, doubtful_symbols};
use crate::{
    Choices, LoopRegion, Pace, Plan, PlanOptions, Planner, Prerequisite, RecipeId, RecipeKind, Site, VpBlock,
};

const PAGE: i128 = 4096;
/// The iterations of a search that run as scalar code before any vector does.
const LEAD_IN: u32 = 8;

/// The plan with these choices, before any pass.
pub(crate) fn plan(planner: &Planner<'_>, options: PlanOptions, choices: &Choices) -> Plan {
    let (mut skeleton, start) = Skeleton::new(planner, choices);
    let stages = skeleton.stages(options);
    let leads_in = options.has_epilogues && skeleton.wants_lead_in(&stages[0]);
    let checks = skeleton.check(&stages, &start, leads_in);
    let first = if leads_in { skeleton.lead_in(&stages[0], &start) } else { start.clone() };
    if skeleton.outline.traits.reads_ahead && options.vf.get() > 1 {
        skeleton.page_by_page(&stages, &first);
    } else {
        skeleton.chain(&stages, skeleton.ends.total, first, skeleton.ends.scalar);
    }
    if stages[0].spills() || options.uf.get() > 1 && may_reload(&skeleton.builder.plan, planner.target) {
        skeleton.builder.block = checks;
        let assumptions = skeleton.outline.analysis.assumptions_against_in_place();
        skeleton.unless_all_hold(assumptions, 1, skeleton.ends.scalar, &start);
        skeleton.builder.plan.excludes_in_place = true;
    }
    skeleton.resume();
    skeleton.exit();
    skeleton.builder.plan
}

struct Skeleton<'a> {
    outline: &'a Outline<'a>,
    planner: &'a Planner<'a>,
    choices: &'a Choices,
    builder: PlanBuilder,
    ends: Ends,
}

impl<'a> Skeleton<'a> {
    /// Fills the entry block, and gives the progress before any loop has run.
    fn new(planner: &'a Planner<'a>, choices: &'a Choices) -> (Skeleton<'a>, Progress) {
        let outline = planner.outline;
        let mut builder = PlanBuilder::new(outline);
        let backedges = builder.expand(outline, outline.analysis.iterations().backedges);
        // Unless the vector loops may leave for the exit, the last iteration is the scalar loop's.
        let may_exit = outline.analysis.frame().exit.is_some();
        let total = builder.emit().binary_by(BinaryOp::Add, backedges, may_exit.into());
        let index = builder.index;
        let zero = builder.emit().number(index, 0);
        let starts = outline.carried().map(|(_, start)| builder.invariant(start));
        let start = Progress([zero].into_iter().chain(starts).collect());
        let exit_types = outline.live_outs.iter().map(|&value| outline.ty(value));
        let exit = may_exit.then(|| builder.plan.create_block("vector.exit", exit_types));
        let ends = Ends { backedges, total, scalar: start.junction(&mut builder, "scalar.ph"), exit };
        (Skeleton { outline, planner, choices, builder, ends }, start)
    }

    fn stage(&self, site: Site<'a>, uf: u32, most: u128) -> Stage<'a> {
        Stage { site, uf, most, selection: self.planner.select(self.choices, &site) }
    }

    /// The stages, widest first.
    fn stages(&self, options: PlanOptions) -> Vec<Stage<'a>> {
        let traits = self.outline.traits;
        let main =
            self.stage(self.planner.main_site(options), options.uf.get(), self.builder.plan.trip_counts.1);
        let stops_early = main.spills();
        // A short recurrence through memory leaves too few iterations for another loop.
        let has_epilogues = options.has_epilogues && self.outline.analysis.max_width() >= 8;
        if main.site.pace == Pace::Folded || !(has_epilogues || stops_early) {
            return vec![main];
        }
        let left = if stops_early { main.most } else { main.most.min(main.width().into()) };
        let epilogue = |vf, pace| self.stage(Site { vf, pace, is_main: false, ..main.site }, 1, left);
        let register = main.site.vf.min(main.site.target.vector_bits() / traits.narrowest_bits).max(1);
        if !stops_early && traits.can_fold_tail && main.site.target.has(Features::MASK_REGISTERS) {
            let masked = epilogue(register, Pace::Folded);
            if is_as_cheap(&masked, &main) && !is_soon_read(self.outline) {
                return vec![main, masked];
            }
        }
        let overlaps = traits.can_repeat && register > 1 && may_run_twice(self.outline);
        // Masking repeated lanes out of a sum of bytes costs more than the sum.
        let is_worth_a_loop = !overlaps || traits.likes_long_vectors && main.uf == 1;
        // A short vector is not worth a cycle's way in and out.
        let least_to_quarter = if self.outline.analysis.cycles().is_empty() { 8 } else { 32 };

        let mut stages = vec![main.clone()];
        if stops_early || is_worth_a_loop && register < main.width() {
            stages.push(epilogue(register, Pace::Whole));
        }
        if overlaps {
            stages.push(epilogue(register, Pace::Overlapping));
        }
        if options.has_epilogues && register >= least_to_quarter {
            stages.push(epilogue((register / 4).clamp(4, 8), Pace::Whole));
        }
        stages
    }

    /// Leaves for the scalar loop if it is too short or an assumption fails. Gives the last block of these checks.
    fn check(&mut self, stages: &[Stage<'_>], start: &Progress, leads_in: bool) -> VpBlock {
        self.builder.continue_in("iter.check");
        let is_too_short = self.is_too_short(stages, leads_in);
        self.builder.emit().branch(is_too_short, self.ends.scalar, &start.0);
        self.check_starts(start);
        self.check_symbols(start);
        let assumptions = self.outline.analysis.assumptions();
        if !assumptions.is_empty() {
            self.builder.continue_in("vector.memcheck");
            self.unless_all_hold(assumptions, stages[0].site.vf, self.ends.scalar, start);
        }
        self.builder.block
    }

    /// Leaves for the scalar loop if the program lacks a vector function that was only promised.
    fn check_symbols(&mut self, progress: &Progress) {
        let operations = self.outline.recipes().filter_map(|(_, recipe)| recipe.operation());
        for symbol in doubtful_symbols(operations, self.outline, self.planner.target) {
            let emit = &mut self.builder.emit();
            let [address, null] =
                [Constant::Weak(symbol), Constant::Null].map(|it| emit.plan.constant(it, Type::PTR));
            let is_absent = emit.icmp(IntPredicate::Eq, address, null);
            emit.branch(is_absent, self.ends.scalar, &progress.0);
        }
    }

    /// Leaves for the scalar loop if a fold by `minnum` or `maxnum` starts from a NaN other than its identity. A
    /// signalling one is not associative, and any other keeps its bits for as long as the loop skips the fold.
    fn check_starts(&mut self, progress: &Progress) {
        for (_, recipe) in self.outline.recipes() {
            let (OutlineRecipe::Reduction(fold) | OutlineRecipe::Scan(fold)) = recipe else { continue };
            if !matches!(fold.operator, Operator::MinNum | Operator::MaxNum) {
                continue;
            }
            let start = self.builder.invariant(fold.cycle.phi().start);
            let emit = &mut self.builder.emit();
            let identity = emit.plan.constant(fold.operator.identity(emit.ty(start)), emit.ty(start));
            if start != identity {
                let start = emit.freeze(start);
                let is_nan = emit.is_nan(start);
                emit.branch(is_nan, self.ends.scalar, &progress.0);
            }
        }
    }

    fn is_too_short(&mut self, stages: &[Stage<'_>], leads_in: bool) -> RecipeId {
        let index_bits = self.builder.index.int_bits().expect("iterations are counted in an integer");
        let emit = &mut self.builder.emit();
        if stages[0].site.pace != Pace::Folded {
            let least = stages.iter().map(Stage::least).min().expect("a plan has a loop");
            let least = if leads_in { LEAD_IN + least.max(LEAD_IN) } else { least };
            // A count that wraps to zero is too short as well.
            return emit.icmp_with(IntPredicate::Ult, self.ends.total, least.into());
        }
        let limit = Int::new(index_bits, -i128::from(stages[0].width()));
        if emit.plan.trip_counts.1 < limit.unsigned() {
            return emit.number(Type::I1, 0);
        }
        emit.icmp_with(IntPredicate::Uge, self.ends.backedges, limit.signed())
    }

    fn unless_all_hold(
        &mut self,
        assumptions: &[Assumption],
        lanes: u32,
        otherwise: VpBlock,
        progress: &Progress,
    ) {
        let builder = &mut self.builder;
        let mut all = builder.emit().number(Type::I1, 1);
        for assumption in assumptions {
            let condition = assumption.condition(&mut builder.exprs, lanes);
            let holds = builder.expand_check(self.outline, condition);
            all = builder.emit().binary(BinaryOp::And, all, holds);
        }
        let fails = builder.emit().not(all);
        builder.emit().branch(fails, otherwise, &progress.0);
    }

    /// Whether the loop is a search that may be long, and is more likely to end before a vector has paid for itself.
    fn wants_lead_in(&self, main: &Stage<'_>) -> bool {
        let may_be_long = main.most > (2 * LEAD_IN + main.width()).into();
        // A look back may find a limit that the lead-in has passed.
        self.outline.analysis.is_search_of_unknown_length()
            && may_be_long
            && main.site.vf > 1
            && !main.spills()
    }

    /// Runs the first iterations one by one, and gives the progress from which the vector loops go on.
    fn lead_in(&mut self, main: &Stage<'a>, start: &Progress) -> Progress {
        let stage = self.stage(Site { vf: 1, is_main: false, ..main.site }, 1, LEAD_IN.into());
        let index = self.builder.index;
        let limit = self.builder.emit().number(index, LEAD_IN.into());
        let (end, _) = stage.build(&mut self.builder, self.ends, limit, start);
        let plan = &mut self.builder.plan;
        let (body, region) = plan.loops().last().expect("a stage has a loop");
        *plan.region_mut(body) = Some(LoopRegion { pace: Pace::LeadingIn, ..region });
        // Starting again keeps the vectors as well aligned as their arrays.
        let stores = self.outline.analysis.accesses().iter().any(|access| access.is_store);
        if stores { end } else { start.clone() }
    }

    /// Runs each stage as far towards `limit` as it goes, and then goes to `after`.
    fn chain(&mut self, stages: &[Stage<'a>], limit: RecipeId, mut progress: Progress, after: VpBlock) {
        let ends = self.ends;
        let shortcut = self.shortcut(stages, &progress);
        for (at, stage) in stages.iter().enumerate() {
            let pace = stage.site.pace;
            let limit = self.look_back(stage).unwrap_or(limit);
            let is_last = at + 1 == stages.len();
            let next = if is_last { after } else { progress.junction(&mut self.builder, "vec.epilog.check") };
            // The first check was for a stage that is alone.
            if stages.len() > 1 && pace != Pace::Folded {
                let emit = &mut self.builder.emit();
                let left = emit.binary(BinaryOp::Sub, limit, progress.done());
                let available = if pace == Pace::Overlapping { limit } else { left };
                let is_too_short = emit.icmp_with(IntPredicate::Ult, available, stage.width().into());
                let tests_the_whole_row = at == 0 || pace == Pace::Overlapping;
                let otherwise = match shortcut {
                    Some((shortcut, width)) if tests_the_whole_row && stage.width() == width => shortcut,
                    _ => next,
                };
                emit.branch(is_too_short, otherwise, &progress.0);
            }
            if let Some((shortcut, _)) = shortcut.filter(|_| is_last) {
                self.builder.emit().jump(shortcut, &progress.0);
                progress = Progress::enter(&mut self.builder, shortcut);
            }
            if pace == Pace::Overlapping {
                let analysis = self.outline.analysis;
                let for_repeating = analysis.assumptions_for_repeating().expect("only such a loop overlaps");
                let assumptions = [for_repeating, analysis.assumptions_against_in_place()].concat();
                self.unless_all_hold(&assumptions, stage.site.vf, next, &progress);
            }
            let (end, live_outs) = stage.build(&mut self.builder, ends, limit, &progress);
            let emit = &mut self.builder.emit();
            if let Some(exit) = ends.exit {
                let is_finished = match pace {
                    Pace::Whole => emit.icmp(IntPredicate::Eq, end.done(), ends.total),
                    _ => emit.number(Type::I1, 1),
                };
                emit.branch(is_finished, exit, &live_outs);
            }
            emit.jump(if pace == Pace::Whole { next } else { ends.scalar }, &end.0);
            if !is_last {
                progress = Progress::enter(&mut self.builder, next);
            }
        }
    }

    /// If the last stage follows one that overlaps, a block past its test, and the width of that one. A row that is
    /// shorter goes straight there, since the tests on the way would take as long as its work.
    fn shortcut(&mut self, stages: &[Stage<'a>], start: &Progress) -> Option<(VpBlock, u32)> {
        let [.., register, _] = stages else { return None };
        // It costs longer rows a taken branch, so it is only for the rows of a block or an image.
        if register.site.pace != Pace::Overlapping || !self.outline.analysis.frame().is_inner {
            return None;
        }
        assert!(!self.outline.has_search(), "the first check was for the last stage, from iteration zero");
        Some((start.junction(&mut self.builder, "short.row"), register.width()))
    }

    /// The iteration at which a stage must stop, if any of its strategies needs a look back.
    fn look_back(&mut self, stage: &Stage<'a>) -> Option<RecipeId> {
        let spilling = stage.selection.iter().filter(|(_, it)| it.prerequisite() == Prerequisite::LookBack);
        let masks = spilling.map(|&(id, _)| match &self.outline[id] {
            OutlineRecipe::Compress(compress) => compress.mask,
            _ => panic!("only a compress can be looked back at"),
        });
        let mut limit = None;
        for mask in masks.unique() {
            assert!(can_look_back(&stage.site, mask), "this mask cannot be computed ahead of the loop");
            let scout =
                self.stage(Site { pace: Pace::LookingBack, is_main: false, ..stage.site }, 1, stage.most);
            let own = look_back(&mut self.builder, &scout, mask, self.ends.total, stage.width());
            let so_far = limit.unwrap_or(self.ends.total);
            limit = Some(self.builder.emit().intrinsic(Intrinsic::UMin, &[so_far, own]));
        }
        limit
    }

    /// Runs the stages up to the next page boundary of any array that is read ahead, over and over. The last stage
    /// has one lane, reads nothing early, and so may cross.
    fn page_by_page(&mut self, stages: &[Stage<'a>], start: &Progress) {
        let ends = self.ends;
        let page = start.junction(&mut self.builder, "page.check");
        self.builder.emit().jump(page, &start.0);
        let progress = Progress::enter(&mut self.builder, page);
        let room = self.room_in_pages(progress.done());
        let limit = self.builder.emit().binary(BinaryOp::Add, progress.done(), room);
        let crossing = self.stage(Site { vf: 1, is_main: false, ..stages[0].site }, 1, stages[0].most);
        let page_end = start.junction(&mut self.builder, "page.end");
        self.chain(&[stages, &[crossing]].concat(), limit, progress, page_end);
        let end = Progress::enter(&mut self.builder, page_end);
        let emit = &mut self.builder.emit();
        let goes_on = emit.icmp(IntPredicate::Ne, end.done(), ends.total);
        emit.branch(goes_on, page, &end.0);
        emit.jump(ends.scalar, &end.0);
    }

    /// The iterations from `done` on in which every load that reads ahead stays in its page.
    fn room_in_pages(&mut self, done: RecipeId) -> RecipeId {
        let mut room = self.builder.emit().binary(BinaryOp::Sub, self.ends.total, done);
        let loads = self.outline.recipes().flat_map(|(_, recipe)| recipe.accesses());
        for load in loads.filter(|load| load.access.speculation == Speculation::WithinPage) {
            let line =
                self.builder.line(self.outline, load.formula().expect("only a consecutive load reads ahead"));
            let size = i128::from(load.access.size);
            let emit = &mut self.builder.emit();
            let address = line.at(emit, done);
            let address = emit.cast(CastOp::PtrToInt, address, emit.ty(done));
            // The load may lie behind an exit that is taken at once, and have a poison address.
            let address = emit.freeze(address);
            let is_ascending = load.access.stride > Some(0);
            let edge = if is_ascending {
                emit.not(address)
            } else {
                emit.binary_by(BinaryOp::Add, address, size - 1)
            };
            let bytes = emit.binary_by(BinaryOp::And, edge, PAGE - 1);
            let bytes = emit.binary_by(BinaryOp::Add, bytes, 1);
            let mut elements = emit.binary_by(BinaryOp::LShr, bytes, size.ilog2().into());
            // An element may straddle the edge, whatever its alignment promises, if the loop never loads it.
            if size > 1 {
                let one = emit.number(emit.ty(done), 1);
                elements = emit.intrinsic(Intrinsic::UMax, &[elements, one]);
            }
            room = emit.intrinsic(Intrinsic::UMin, &[room, elements]);
        }
        room
    }

    fn resume(&mut self) {
        let builder = &mut self.builder;
        let progress = Progress::enter(builder, self.ends.scalar);
        let mut carried = progress.values().iter();
        let mut values = Vec::new();
        for &(phi, start) in &self.outline.header {
            let Some(formula) = self.outline.formula(phi) else {
                values.extend(carried.next());
                continue;
            };
            // This block is reached when a check fails too, so the start is the phi's own and not the formula's.
            let line =
                Line { start: builder.invariant(start), step: builder.frozen(self.outline, formula.step) };
            values.push(line.at(&mut builder.emit(), progress.done()));
        }
        builder.emit().emit(RecipeKind::Resume, Type::Void, &values);
    }

    fn exit(&mut self) {
        let Some(exit) = self.ends.exit else { return };
        self.builder.enter(exit);
        let values = self.builder.plan.parameters(exit).to_vec();
        self.builder.emit().emit(RecipeKind::Exit, Type::Void, &values);
    }
}

/// Whether masks change nothing in a loop but its consecutive accesses, which then take no branch.
fn is_as_cheap(masked: &Stage<'_>, main: &Stage<'_>) -> bool {
    let mut pairs = masked.selection.iter().zip(&main.selection);
    pairs.all(|((_, under_mask), (_, plain))| [MASKED, plain.name()].contains(&under_mask.name()))
}

/// Whether an iteration that runs twice leaves what one of its runs would, even if the two round differently.
fn may_run_twice(outline: &Outline<'_>) -> bool {
    let mut deciding = Vec::new();
    for store in
        outline.recipes().flat_map(|(_, recipe)| recipe.accesses()).filter(|access| access.is_store())
    {
        deciding.extend(store.mask.into_iter().chain(store.address));
        // The second run stores over the first, so the value matters only if a reduction has kept the first run's.
        if outline.carried().next().is_some() {
            deciding.push(store.value);
        }
    }
    for (_, recipe) in outline.recipes() {
        // An inner loop that ends sooner in the second run leaves some of the first run's stores.
        if let OutlineRecipe::BeginLoop(inner) = recipe
            && outline.analysis.body()[inner.id].backedges.is_none()
            && outline
                .analysis
                .accesses()
                .iter()
                .any(|access| access.is_store && outline.analysis.body().within(access.node).is_some())
        {
            deciding.push(inner.live().phi.value);
        }
    }
    outline.is_repeatable(deciding)
}

/// Whether what the last iterations store is likely to be loaded at once, which waits for a masked store: a buffer on
/// the stack that a loop of unknown length fills, or a row that is also read from its other end.
fn is_soon_read(outline: &Outline<'_>) -> bool {
    let analysis = outline.analysis;
    let base = |access: &MemoryAccess| match &access.address {
        Address::Affine(address) => address.base,
        _ => None,
    };
    let has_unknown_length = analysis.exprs().as_int(analysis.iterations().backedges).is_none();
    analysis.accesses().iter().filter(|access| access.is_store).any(|store| {
        let Some(array) = base(store) else { return false };
        let is_buffer = outline.function.def(array).is_some_and(|data| matches!(data.op, Op::Alloca(..)));
        let is_mirror = |load: &MemoryAccess| {
            let is_opposite = load.stride.zip(store.stride).is_some_and(|(a, b)| a != 0 && a == -b);
            !load.is_store && is_opposite && base(load) == Some(array)
        };
        is_buffer && has_unknown_length || analysis.accesses().iter().any(is_mirror)
    })
}
