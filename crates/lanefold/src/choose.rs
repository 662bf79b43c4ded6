//! Chooses VF, UF and the tail by building finished plans and asking the cost model.
//!
//! The search climbs: first along VF from the width that fills a register with the narrowest type, then along UF.
//! A wider loop has to win by a margin, since it leaves more to its remainder. Where the cost model can tell from a
//! plan what unrolling would make of it, no plan is built for the steps along UF.

use lanefold_analysis::{CycleKind, LoopAnalysis};
use lanefold_ir::LoopHints;
use lanefold_target::Features;
use lanefold_vplan::outline::Outline;
use lanefold_vplan::{CostParts, InvalidPlan, Plan, TableCostModel, Tail, Traits, Uf, Vf};
use log::debug;

use crate::describe::{self, Obstacle};
use crate::pipeline::Pipeline;
use crate::planning::{PassContext, Planning};
use crate::{AnalysedLoop, Candidate, Detail, LoopReport, Snapshot, StrategyReport, size};

/// The share of the scalar cost that vector code has to get under.
pub(crate) const WORTHWHILE: f64 = 0.9;
/// The same for a jammed loop with several ordered reductions. Their overlap gains more than vector code can lose, and
/// a jam is kept only with vector code.
const JAMMED_SUMS: f64 = 1.5;
/// The share of a loop's cost that one twice as wide has to get under.
const WIDER: f64 = 0.96;
/// The same, for a loop wider than [`MANY_REGISTERS`] of the narrowest type.
const MUCH_WIDER: f64 = 0.8;
const MANY_REGISTERS: u32 = 4;
/// The same, for longer vectors than a register holds.
const LONGER: f64 = 0.85;
/// The multiple of the scalar cost from which unrolling is not tried.
const HOPELESS: f64 = 1.2;
/// Below this many iterations a folded tail is tried, where masks are cheap.
const SHORT: u128 = 64;
/// The cycles that a sum of sums takes on its way into a vector and out again.
const ROUND_TRIP: f64 = 20.0;

pub(crate) struct Choice {
    pub(crate) verdict: Result<(Candidate, Plan), Obstacle>,
    pub(crate) scalar_cost: f64,
    /// The part of the chosen cost that is a charge for size.
    pub(crate) charge: f64,
    notes: Vec<String>,
    candidates: Vec<Candidate>,
    outline: Option<Snapshot>,
    strategies: Vec<StrategyReport>,
    cost_parts: Option<CostParts>,
    snapshots: Vec<Snapshot>,
}

impl Choice {
    /// Moves all that was learnt on the way to the verdict into a report.
    pub(crate) fn explain(&mut self, report: &mut LoopReport) {
        report.scalar_cost = Some(self.scalar_cost);
        report.notes.append(&mut self.notes);
        report.candidates = std::mem::take(&mut self.candidates);
        report.outline = self.outline.take();
        report.strategies = std::mem::take(&mut self.strategies);
        report.cost_parts = self.cost_parts;
        report.plans = std::mem::take(&mut self.snapshots);
    }
}

pub(crate) struct Chooser<'a> {
    pipeline: &'a Pipeline<'a>,
    context: PassContext<'a>,
    traits: Traits,
    vf: Option<u32>,
    uf: Option<u32>,
    tail: Tail,
    is_forced: bool,
    /// The share of the scalar cost that a plan has to get under.
    worthwhile: f64,
    has_epilogues: bool,
    size_charge: f64,
    /// The most iterations, and whether the loop always runs that many.
    most_iterations: u128,
    is_count_known: bool,
    choice: Choice,
}

/// A shape that was costed.
struct Tried {
    shape: Candidate,
    /// Its plan, if one was built and can run.
    plan: Option<Plan>,
    /// What the same shape costs with UF 2, 4 and 8, if the cost model could tell.
    unrolled: Vec<f64>,
}

impl<'a> Chooser<'a> {
    pub(crate) fn new(
        pipeline: &'a Pipeline<'a>,
        analysed: &'a AnalysedLoop<'a>,
        hints: &LoopHints,
    ) -> Chooser<'a> {
        let options = pipeline.options;
        let context = PassContext {
            module: pipeline.module,
            function: analysed.function(),
            analysis: analysed.analysis(),
            target: &pipeline.target,
        };
        let PassContext { module, function, analysis, target } = context;
        let vf = options.vf.or(hints.width.and_then(|width| Vf::new(width).ok())).map(Vf::get);
        let uf = options.uf.or(hints.interleave.and_then(|count| Uf::new(count).ok())).map(Uf::get);
        let is_small = function.attributes().optimize_for_size;
        let is_rolled = is_small || options.obeys_nounroll && hints.forbids_unrolling;
        let tail = match (options.tail, hints.predicate) {
            (Tail::Auto, Some(false)) => Tail::Epilogue,
            (Tail::Auto, predicate) if is_small || predicate.is_some() => Tail::Fold,
            (tail, _) => tail,
        };
        let (least, most) = analysis.exprs().unsigned_range(analysis.iterations().backedges);
        let is_forced = vf.is_some() || hints.enable == Some(true);
        Chooser {
            pipeline,
            context,
            traits: Traits::new(module, analysis),
            vf,
            // Copies of a nest's body would run one after the other, where longer vectors run side by side.
            uf: if analysis.is_nest() { Some(1) } else { uf.or(is_rolled.then_some(1)) },
            tail,
            is_forced,
            worthwhile: WORTHWHILE,
            has_epilogues: vf.is_none() && !is_small,
            size_charge: if is_forced { 0.0 } else { size::charge(options, function, Some(analysis)) },
            most_iterations: most.saturating_add(1),
            is_count_known: least == most,
            choice: Choice {
                verdict: Err(Obstacle::NotProfitable),
                scalar_cost: options.cost_model.scalar_cost(function, analysis, target),
                charge: 0.0,
                notes: Vec::new(),
                candidates: Vec::new(),
                outline: None,
                strategies: Vec::new(),
                cost_parts: None,
                snapshots: Vec::new(),
            },
        }
    }

    /// Accepts any plan that beats scalar code at all, for a loop whose whole nest is priced afterwards.
    pub(crate) fn without_margin(self) -> Chooser<'a> {
        let cycles = self.context.analysis.cycles();
        let ordered = cycles.iter().filter(|cycle| matches!(cycle.kind, CycleKind::Ordered)).count();
        Chooser { worthwhile: if ordered > 1 { JAMMED_SUMS } else { 1.0 }, ..self }
    }

    pub(crate) fn choose(mut self) -> Result<Choice, InvalidPlan> {
        self.respect_dependences();
        if self.tail == Tail::Fold && !self.traits.can_fold_tail {
            let note = "the tail is not folded, since the scalar loop has to run the last iteration";
            self.choice.notes.push(note.to_owned());
        }
        if (self.vf, self.uf) == (Some(1), Some(1)) {
            return Ok(Choice { verdict: Err(Obstacle::Disabled), ..self.choice });
        }
        if !self.is_forced && only_counts(self.context.analysis) {
            self.choice.notes.push("the loop only counts, so LLVM will delete it".to_owned());
            return Ok(Choice { scalar_cost: 0.0, ..self.choice });
        }
        let options = self.pipeline.options;
        let outline = self.outline();
        let planning = &mut Planning::new(
            options,
            self.context,
            &outline,
            self.choice.scalar_cost,
            self.size_charge,
            self.vf.is_some(),
        );
        let best = self.best_shape(planning)?;
        if options.detail == Detail::Trace {
            self.survey(planning, best.shape)?;
        }
        if options.detail > Detail::Verdicts {
            self.choice.outline = Some(describe::outline(&outline));
            if let Some(choices) = planning.choices(best.shape) {
                self.choice.strategies =
                    describe::strategies(self.context, &outline, &planning.planner, choices);
            }
        }
        self.choice.candidates.retain(|candidate| candidate.cost.is_finite());
        self.choice.verdict = self.verdict(planning, best)?;
        Ok(self.choice)
    }

    /// The loop's outline, after the user's passes.
    fn outline(&self) -> Outline<'a> {
        let PassContext { module, function, analysis, .. } = self.context;
        let mut outline = Outline::new(module, function, analysis).expect("only an accepted loop is planned");
        for (name, pass) in &self.pipeline.options.outline_passes {
            pass(&mut outline, self.context);
            if let Err(invalid) = outline.verify() {
                panic!("after the pass `{name}`, {invalid}");
            }
        }
        outline
    }

    fn best_shape(&mut self, planning: &mut Planning<'_>) -> Result<Tried, InvalidPlan> {
        let can_fold = self.traits.can_fold_tail;
        let best = self.search(planning, self.tail == Tail::Fold && can_fold)?;
        let width = u128::from(best.shape.vf * best.shape.uf);
        let is_short = self.most_iterations < SHORT && !self.most_iterations.is_multiple_of(width);
        let has_cheap_masks = self.context.target.has(Features::MASK_REGISTERS);
        // One vector that holds the whole loop needs no mask for an access that is listed.
        let fits_one_vector =
            self.is_count_known && self.most_iterations < self.natural_vf().max(self.traits.period).into();
        let may_gain = (has_cheap_masks || fits_one_vector) && is_short && self.vf.is_none()
            || best.shape.cost.is_infinite();
        if self.tail == Tail::Auto && can_fold && may_gain && self.most_iterations > 1 {
            let folded = self.search(planning, true)?;
            if folded.shape.cost < best.shape.cost {
                return Ok(folded);
            }
        }
        Ok(best)
    }

    fn verdict(
        &mut self,
        planning: &Planning<'_>,
        Tried { shape, mut plan, .. }: Tried,
    ) -> Result<Result<(Candidate, Plan), Obstacle>, InvalidPlan> {
        debug!("the best shape is {shape:?}, against {:.3} cycles in scalar code", self.choice.scalar_cost);
        if shape.cost.is_infinite() {
            return Ok(Err(Obstacle::TooShort));
        }
        let waiting = self.waiting();
        if waiting > 0.0 {
            let note =
                format!("the next chunk waits for the sums, which adds {waiting:.2} cycles to each estimate");
            self.choice.notes.push(note);
        }
        let pays = shape.cost + waiting < self.worthwhile * self.choice.scalar_cost;
        if !pays && !self.is_forced {
            return Ok(Err(Obstacle::NotProfitable));
        }
        let explains = self.pipeline.options.detail > Detail::Verdicts;
        if plan.is_none() || explains || self.tries_epilogues() != self.has_epilogues {
            plan =
                planning.plan(shape, self.has_epilogues, explains.then_some(&mut self.choice.snapshots))?;
        }
        let Some(plan) = plan else { return Ok(Err(Obstacle::TooShort)) };
        self.choice.charge = planning.charge_in(shape.cost, &plan);
        if explains {
            self.choice.cost_parts = TableCostModel::default().parts(&plan, self.context.target);
        }
        Ok(Ok((shape, plan)))
    }

    /// The cycles per iteration that a checksum loses in a short chunk, since the next chunk has to wait for its sums.
    fn waiting(&self) -> f64 {
        let analysis = self.context.analysis;
        let is_checksum = analysis.cycles().iter().any(|it| matches!(it.kind, CycleKind::SumOfSums(..)));
        let is_short_chunk = !self.is_count_known && analysis.likely_trip_count() < SHORT;
        if is_checksum && is_short_chunk { ROUND_TRIP / analysis.likely_trip_count() as f64 } else { 0.0 }
    }

    /// Costs the VFs that the search skipped, for the report alone.
    fn survey(&mut self, planning: &mut Planning<'_>, best: Candidate) -> Result<(), InvalidPlan> {
        for vf in (1..=best.vf.ilog2().max(4) + 1).map(|level| 1 << level) {
            if !self.choice.candidates.iter().any(|known| (known.vf, known.uf) == (vf, best.uf)) {
                self.attempt(planning, Candidate { vf, ..best })?;
            }
        }
        Ok(())
    }

    /// Lowers a requested UF, and then VF, to what the shortest dependence allows.
    fn respect_dependences(&mut self) {
        let limit = self.context.analysis.max_width();
        let vf = self.vf.map(|vf| vf.min(1 << limit.ilog2()));
        let uf = self.uf.map(|uf| uf.min(limit / vf.unwrap_or(2)));
        for (name, asked, allowed) in [("UF", self.uf, uf), ("VF", self.vf, vf)] {
            if let Some((asked, allowed)) = asked.zip(allowed)
                && asked != allowed
            {
                let why = format!("a dependence allows only {limit} iterations side by side");
                self.choice.notes.push(format!("{name} is lowered from {asked} to {allowed}: {why}"));
            }
        }
        self.vf = vf;
        self.uf = uf;
    }

    fn search(&mut self, planning: &mut Planning<'_>, folds_tail: bool) -> Result<Tried, InvalidPlan> {
        let uf = self.uf.unwrap_or(if self.vf == Some(1) { 2 } else { 1 });
        let useful = if folds_tail { self.widest().next_power_of_two() } else { self.widest() };
        let legal = self.context.analysis.max_width() / uf;
        // Each pass over a nest takes long, so what a very wide one leaves to narrower ones is never little.
        let is_nest = self.context.analysis.is_nest();
        let longest =
            if is_nest { Vf::MAX.get().min(MANY_REGISTERS * self.natural_vf()) } else { Vf::MAX.get() };
        let most = longest.min(1 << useful.min(legal).max(2).ilog2());
        let vf = self.vf.unwrap_or(self.natural_vf().max(self.traits.period).min(most));
        let mut best = self.attempt(planning, Candidate { vf, uf, folds_tail, cost: f64::INFINITY })?;
        if self.vf.is_none() {
            self.climb_vf(planning, &mut best, most)?;
            if let Some(odd) = self.traits.odd_vf.filter(|_| uf == 1 && !folds_tail) {
                let tried = self.attempt(planning, Candidate { vf: odd.get(), ..best.shape })?;
                if tried.shape.cost < best.shape.cost {
                    best = tried;
                }
            }
        }
        let may_pay = self.is_forced || best.shape.cost < HOPELESS * self.choice.scalar_cost;
        if self.uf.is_none() && may_pay && !folds_tail {
            self.climb_uf(planning, &mut best)?;
        }
        Ok(best)
    }

    fn climb_vf(
        &mut self,
        planning: &mut Planning<'_>,
        best: &mut Tried,
        most: u32,
    ) -> Result<(), InvalidPlan> {
        let first = best.shape.vf;
        // With one width throughout, half a register can only win where lanes are handled one by one.
        while best.shape.vf > 2
            && (best.shape.vf * self.traits.widest_bits > self.context.target.vector_bits()
                || best.shape.cost * 2.0 > self.choice.scalar_cost)
        {
            let narrower = self.attempt(planning, Candidate { vf: best.shape.vf / 2, ..best.shape })?;
            if best.shape.cost.is_finite() && narrower.shape.cost * WIDER >= best.shape.cost {
                break;
            }
            *best = narrower;
        }
        while self.traits.likes_long_vectors && (first..most).contains(&best.shape.vf) {
            let wider = self.attempt(planning, Candidate { vf: best.shape.vf * 2, ..best.shape })?;
            if wider.shape.cost >= self.margin(wider.shape).min(LONGER) * best.shape.cost {
                break;
            }
            *best = wider;
        }
        Ok(())
    }

    fn climb_uf(&mut self, planning: &mut Planning<'_>, best: &mut Tried) -> Result<(), InvalidPlan> {
        let mut told = std::mem::take(&mut best.unrolled).into_iter();
        while 2 * best.shape.vf * best.shape.uf <= self.widest() && best.shape.uf < 8 {
            let shape = Candidate { uf: 2 * best.shape.uf, ..best.shape };
            let unrolled = match told.next() {
                Some(cost) => {
                    self.note(Tried { shape: Candidate { cost, ..shape }, plan: None, unrolled: Vec::new() })
                }
                None => self.attempt(planning, shape)?,
            };
            if unrolled.shape.cost >= self.margin(shape) * best.shape.cost {
                break;
            }
            *best = unrolled;
        }
        Ok(())
    }

    /// The lanes that fill a register with the loop's narrowest type.
    fn natural_vf(&self) -> u32 {
        (self.context.target.vector_bits() / self.traits.narrowest_bits).max(2)
    }

    /// The most iterations that a pass can and may cover.
    fn widest(&self) -> u32 {
        self.most_iterations.min(self.context.analysis.max_width().into()) as u32
    }

    /// The share of the best cost so far that a wider shape has to get under.
    fn margin(&self, wider: Candidate) -> f64 {
        if wider.vf * wider.uf > MANY_REGISTERS * self.natural_vf() { MUCH_WIDER } else { WIDER }
    }

    /// Epilogues count towards a cost only when the trip count is known, or by their size.
    fn tries_epilogues(&self) -> bool {
        self.has_epilogues && (self.is_count_known || self.size_charge > 0.0)
    }

    fn attempt(&mut self, planning: &mut Planning<'_>, shape: Candidate) -> Result<Tried, InvalidPlan> {
        // A known trip count gives each UF its own epilogues.
        let may_unroll = self.uf.is_none() && shape.uf == 1 && !self.is_count_known;
        planning.choose(shape, self.tries_epilogues(), may_unroll && !shape.folds_tail)?;
        let plan = planning.plan(shape, self.tries_epilogues(), None)?;
        let mut costs = plan.as_ref().map_or(vec![f64::INFINITY], |plan| planning.costs(plan, may_unroll));
        let cost = costs.remove(0);
        Ok(self.note(Tried { shape: Candidate { cost, ..shape }, plan, unrolled: costs }))
    }

    fn note(&mut self, tried: Tried) -> Tried {
        debug!("tried {:?}", tried.shape);
        self.choice.candidates.push(tried.shape);
        tried
    }
}

/// Whether a loop has no effect but on its inductions. A rewrite that moves all the work elsewhere leaves such a loop.
fn only_counts(analysis: &LoopAnalysis) -> bool {
    !analysis.is_nest()
        && analysis.accesses().is_empty()
        && analysis.cycles().is_empty()
        && analysis.iterations().searches.is_empty()
}
