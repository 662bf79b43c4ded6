//! Chooses VF, UF and the tail by building finished plans and asking the cost model.
//!
//! The search climbs: first along VF from the width that fills a register with the narrowest type, then along UF.
//! A wider loop has to win by a margin, since it leaves more to its remainder. Where the cost model can tell from a
//! plan what unrolling would make of it, no plan is built for the steps along UF.

use lanefold_ir::LoopHints;
use lanefold_target::Features;
use lanefold_vplan::{InvalidPlan, PASSES, Plan, PlanOptions, Tail, Traits, Uf, Vf};

use crate::describe::Obstacle;
use crate::pipeline::Pipeline;
use crate::{AnalysedLoop, Candidate, Detail, Snapshot};

/// The share of the scalar cost that vector code has to get under.
pub(crate) const WORTHWHILE: f64 = 0.9;
/// The share of a loop's cost that one twice as wide has to get under.
const WIDER: f64 = 0.96;
/// The same, for a loop wider than this many registers of the narrowest type.
const MUCH_WIDER: (u32, f64) = (4, 0.8);

pub(crate) struct Choice {
    pub(crate) verdict: Result<(Candidate, Plan), Obstacle>,
    pub(crate) scalar_cost: f64,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) notes: Vec<String>,
    pub(crate) snapshots: Vec<Snapshot>,
}

pub(crate) struct Chooser<'a> {
    pipeline: &'a Pipeline<'a>,
    analysed: &'a AnalysedLoop<'a>,
    traits: Traits,
    vf: Option<u32>,
    uf: Option<u32>,
    tail: Tail,
    is_forced: bool,
    has_epilogues: bool,
    /// The least and the most iterations.
    trip_counts: (u128, u128),
    choice: Choice,
}

/// A shape that was costed.
struct Tried {
    shape: Candidate,
    /// Its plan, if one was built and can run.
    plan: Option<Plan>,
    /// What the same shape costs with UF 2, 4 and 8, if the cost model could tell.
    unrolled: Option<Vec<f64>>,
}

impl<'a> Chooser<'a> {
    pub(crate) fn new(
        pipeline: &'a Pipeline<'a>,
        analysed: &'a AnalysedLoop<'a>,
        hints: &LoopHints,
    ) -> Chooser<'a> {
        let (options, analysis) = (pipeline.options, &analysed.analysis);
        let vf = options.vf.or(hints.width.and_then(|width| Vf::new(width).ok())).map(Vf::get);
        let uf = options.uf.or(hints.interleave.and_then(|count| Uf::new(count).ok())).map(Uf::get);
        let is_small = analysed.function.attributes().optimize_for_size;
        let is_rolled = is_small || options.obeys_nounroll && hints.forbids_unrolling;
        let tail = match (options.tail, hints.predicate) {
            (Tail::Auto, Some(false)) => Tail::Epilogue,
            (Tail::Auto, predicate) if is_small || predicate.is_some() => Tail::Fold,
            (tail, _) => tail,
        };
        let scalar_cost = options.cost_model.scalar_cost(&analysed.function, analysis, &pipeline.target);
        let (least, most) = analysis.exprs().unsigned_range(analysis.iterations().backedges);
        Chooser {
            pipeline,
            analysed,
            traits: Traits::new(pipeline.module, analysis),
            vf,
            uf: uf.or(is_rolled.then_some(1)),
            tail,
            is_forced: vf.is_some() || hints.enable == Some(true),
            has_epilogues: vf.is_none() && !is_small,
            trip_counts: (least.saturating_add(1), most.saturating_add(1)),
            choice: Choice {
                verdict: Err(Obstacle::NotProfitable),
                scalar_cost,
                candidates: Vec::new(),
                notes: Vec::new(),
                snapshots: Vec::new(),
            },
        }
    }

    pub(crate) fn choose(mut self) -> Result<Choice, InvalidPlan> {
        self.respect_dependences();
        let folds = self.tail == Tail::Fold && self.traits.can_fold_tail;
        if self.tail == Tail::Fold && !folds {
            self.choice.notes.push(
                "the tail is not folded, since the scalar loop has to run the last iteration".to_owned(),
            );
        }
        if (self.vf, self.uf) == (Some(1), Some(1)) {
            return Ok(Choice { verdict: Err(Obstacle::Disabled), ..self.choice });
        }
        let mut best = self.search(folds)?;
        let is_short = self.trip_counts.1 < 64
            && !self.trip_counts.1.is_multiple_of((best.shape.vf * best.shape.uf).into());
        let may_gain = self.pipeline.target.has(Features::MASK_REGISTERS) && is_short && self.vf.is_none()
            || best.shape.cost.is_infinite();
        if self.tail == Tail::Auto && self.traits.can_fold_tail && may_gain && self.trip_counts.1 > 1 {
            best =
                Some(self.search(true)?).filter(|folded| folded.shape.cost < best.shape.cost).unwrap_or(best);
        }
        let Tried { shape: candidate, plan, .. } = best;
        if self.pipeline.options.detail == Detail::Trace {
            self.survey(candidate)?;
        }
        self.choice.candidates.retain(|candidate| candidate.cost.is_finite());
        if candidate.cost.is_infinite() {
            self.choice.verdict = Err(Obstacle::TooShort);
        } else if self.is_forced || candidate.cost < WORTHWHILE * self.choice.scalar_cost {
            let records = self.pipeline.options.detail > Detail::Verdicts;
            let plan = match plan.filter(|_| !records && self.tries_epilogues() == self.has_epilogues) {
                Some(plan) => Some(plan),
                None => self.plan(candidate, self.has_epilogues, records)?,
            };
            self.choice.verdict = plan.map(|plan| (candidate, plan)).ok_or(Obstacle::TooShort);
        }
        Ok(self.choice)
    }

    /// Costs the VFs that the search skipped, for the report alone.
    fn survey(&mut self, best: Candidate) -> Result<(), InvalidPlan> {
        for vf in (1..=best.vf.ilog2().max(4) + 1).map(|level| 1 << level) {
            if !self.choice.candidates.iter().any(|known| (known.vf, known.uf) == (vf, best.uf)) {
                self.attempt(Candidate { vf, ..best })?;
            }
        }
        Ok(())
    }

    /// Lowers a requested UF, and then VF, to what the shortest dependence allows.
    fn respect_dependences(&mut self) {
        let limit = self.analysed.analysis.max_width();
        let vf = self.vf.map(|vf| vf.min(1 << limit.ilog2()));
        let uf = self.uf.map(|uf| uf.min(limit / vf.unwrap_or(2)));
        for (name, asked, allowed) in [("UF", self.uf, uf), ("VF", self.vf, vf)] {
            if let Some((asked, allowed)) = asked.zip(allowed).filter(|(asked, allowed)| asked != allowed) {
                self.choice.notes.push(format!("{name} is lowered from {asked} to {allowed}: a dependence allows only {limit} iterations side by side"));
            }
        }
        (self.vf, self.uf) = (vf, uf);
    }

    fn search(&mut self, folds_tail: bool) -> Result<Tried, InvalidPlan> {
        let (limit, natural) = (
            self.analysed.analysis.max_width(),
            (self.pipeline.target.vector_bits() / self.traits.narrowest_bits).max(2),
        );
        let uf = self.uf.unwrap_or(if self.vf == Some(1) { 2 } else { 1 });
        let longest = self.trip_counts.1.min(limit.into()) as u32;
        let most = (1
            << (limit / uf)
                .min(if folds_tail { longest.next_power_of_two() } else { longest })
                .max(2)
                .ilog2())
        .min(Vf::MAX.get());
        let first =
            Candidate { vf: self.vf.unwrap_or(natural.min(most)), uf, folds_tail, cost: f64::INFINITY };
        let mut best = self.attempt(first)?;
        let margin = |wider: Candidate| {
            if wider.vf * wider.uf > MUCH_WIDER.0 * natural { MUCH_WIDER.1 } else { WIDER }
        };
        if self.vf.is_none() {
            // With one width throughout, half a register can only win where lanes are handled one by one.
            let may_narrow = |this: &Self, best: Candidate| {
                best.vf * this.traits.widest_bits > this.pipeline.target.vector_bits()
                    || best.cost * 2.0 > this.choice.scalar_cost
            };
            while best.shape.vf > 2
                && may_narrow(self, best.shape)
                && self.improve(&mut best, |shape| shape.vf /= 2, |_| 1.0 / WIDER)?
            {}
            let may_widen = self.traits.likes_long_vectors && best.shape.vf == first.vf;
            while may_widen
                && best.shape.vf < most
                && self.improve(&mut best, |shape| shape.vf *= 2, |wider| margin(wider).min(0.85))?
            {
            }
        }
        let fits = |shape: Candidate| 2 * shape.vf * shape.uf <= longest && shape.uf < 8 && !folds_tail;
        let may_pay = self.is_forced || best.shape.cost < 1.2 * self.choice.scalar_cost;
        if self.uf.is_some() || !may_pay || !fits(best.shape) {
            return Ok(best);
        }
        let Some(costs) = best.unrolled.take() else {
            while fits(best.shape) && self.improve(&mut best, |shape| shape.uf *= 2, margin)? {}
            return Ok(best);
        };
        for cost in costs {
            let unrolled = Candidate { uf: 2 * best.shape.uf, cost, ..best.shape };
            self.choice.candidates.extend(fits(best.shape).then_some(unrolled));
            if !fits(best.shape) || cost >= margin(unrolled) * best.shape.cost {
                break;
            }
            best = Tried { shape: unrolled, plan: None, unrolled: None };
        }
        Ok(best)
    }

    /// Tries a neighbour of `best`, and takes it if it costs less than `margin` times as much.
    fn improve(
        &mut self,
        best: &mut Tried,
        change: impl Fn(&mut Candidate),
        margin: impl Fn(Candidate) -> f64,
    ) -> Result<bool, InvalidPlan> {
        let mut shape = best.shape;
        change(&mut shape);
        let tried = self.attempt(shape)?;
        let is_better = tried.shape.cost < margin(shape) * best.shape.cost
            || best.shape.cost.is_infinite() && shape.vf < best.shape.vf;
        if is_better {
            *best = tried;
        }
        Ok(is_better)
    }

    /// Epilogues count towards a cost only when the trip count is known.
    fn tries_epilogues(&self) -> bool {
        self.has_epilogues && self.trip_counts.0 == self.trip_counts.1
    }

    fn attempt(&mut self, shape: Candidate) -> Result<Tried, InvalidPlan> {
        let plan = self.plan(shape, self.tries_epilogues(), false)?;
        let (model, target) = (&self.pipeline.options.cost_model, &self.pipeline.target);
        // A known trip count gives each UF its own epilogues.
        let may_unroll = self.uf.is_none() && shape.uf == 1 && self.trip_counts.0 != self.trip_counts.1;
        let (scalar, ufs) = (self.choice.scalar_cost, [1, 2, 4, 8].map(|uf| Uf::new(uf).unwrap_or(Uf::ONE)));
        let costs = plan
            .as_ref()
            .filter(|_| may_unroll)
            .and_then(|plan| model.unrolled_costs(plan, target, scalar, &ufs));
        let (cost, unrolled) = match (costs.as_deref(), &plan) {
            (Some([own, unrolled @ ..]), _) => (own.min(f64::MAX), Some(unrolled.to_vec())),
            (_, Some(plan)) => (model.plan_cost(plan, target, scalar).min(f64::MAX), None),
            (_, None) => (f64::INFINITY, None),
        };
        self.choice.candidates.push(Candidate { cost, ..shape });
        Ok(Tried { shape: Candidate { cost, ..shape }, plan, unrolled })
    }

    /// The finished plan of a shape, unless its vector loop could never run or is too wide.
    fn plan(
        &mut self,
        shape: Candidate,
        with_epilogues: bool,
        records: bool,
    ) -> Result<Option<Plan>, InvalidPlan> {
        let (Pipeline { options, module, target, .. }, AnalysedLoop { function, analysis, .. }) =
            (self.pipeline, self.analysed);
        let (Ok(vf), Ok(uf)) = (Vf::new(shape.vf), Uf::new(shape.uf)) else { return Ok(None) };
        let wanted = PlanOptions::new(vf, uf).fold_tail(shape.folds_tail).vector_epilogues(with_epilogues);
        let wanted = wanted
            .replicate_predicated(options.replicates_predicated)
            .reduce_in_loop(options.reduces_in_loop);
        let Ok(mut plan) = Plan::build(module, function, analysis, target, wanted) else { return Ok(None) };
        let mut after = |plan: &Plan, pass: &str, is_last: bool, verifies: bool| {
            if verifies {
                plan.verify()?;
            }
            if records && (is_last || options.detail == Detail::Trace) {
                let dump = plan.dump(module, function);
                let (text, text_with_costs, dot) =
                    (dump.to_string(), dump.with_costs(target).to_string(), dump.dot());
                self.choice.snapshots.push(Snapshot { pass: pass.to_owned(), text, text_with_costs, dot });
            }
            Ok(())
        };
        for (at, pass) in [None].into_iter().chain(PASSES.iter().map(Some)).enumerate() {
            pass.inspect(|pass| pass.run(&mut plan, target));
            let (name, is_last) = (lanefold_vplan::pass_names()[at], at == PASSES.len());
            after(&plan, name, is_last, options.verifies_plans)?;
            for own in options.passes.iter().filter(|own| own.after == name) {
                (own.run)(&mut plan);
                after(&plan, &own.name, is_last, true)?;
            }
        }
        // The back end would put a longer vector in a register that the function prefers not to use.
        let must_fit = !target.splits_wide_vectors() && self.vf.is_none() && shape.vf > 2;
        if must_fit && plan.needed_whole().any(|id| target.registers_for(plan[id].ty) > 1) {
            return Ok(None);
        }
        let runs = plan.main_loop().is_some_and(|(_, region)| (region.vf, region.uf) == (shape.vf, shape.uf));
        Ok((runs && (shape.folds_tail || u128::from(shape.vf * shape.uf) <= self.trip_counts.1))
            .then_some(plan))
    }
}
