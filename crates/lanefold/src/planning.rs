//! Finished plans for one loop, in any shape: the strategies that the cost model chooses, and then the passes.

use itertools::Itertools;
use lanefold_analysis::LoopAnalysis;
use lanefold_ir::{Function, Module};
use lanefold_target::Target;
use lanefold_vplan::outline::Outline;
use lanefold_vplan::{
    Choices, InvalidPlan, PASSES, Plan, PlanError, PlanOptions, Planner, Traits, Uf, Vf, pass_names,
};
use rustc_hash::FxHashMap;

use crate::{Candidate, Detail, Snapshot, Vectorizer, size};

/// What a pass of your own can see of its loop.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PassContext<'a> {
    /// The module.
    pub module: &'a Module,
    /// The function, with the loop made canonical.
    pub function: &'a Function,
    /// The loop's analysis.
    pub analysis: &'a LoopAnalysis,
    /// The processor.
    pub target: &'a Target,
}

/// Why a trial plan has no price.
#[derive(Debug, thiserror::Error)]
enum NoPrice {
    #[error(transparent)]
    NoPlan(#[from] PlanError),
    #[error(transparent)]
    Invalid(#[from] InvalidPlan),
}

pub(crate) struct Planning<'a> {
    options: &'a Vectorizer,
    context: PassContext<'a>,
    pub(crate) planner: Planner<'a>,
    scalar_cost: f64,
    /// The cycles that each micro-operation of a plan adds to its cost.
    size_charge: f64,
    /// Whether a vector may be longer than the function's preferred registers, because the user has set VF.
    may_exceed_registers: bool,
    /// The strategies for each VF, with the tail folded or not. Every UF shares them.
    chosen: FxHashMap<(u32, bool), Choices>,
}

impl<'a> Planning<'a> {
    pub(crate) fn new(
        options: &'a Vectorizer,
        context: PassContext<'a>,
        outline: &'a Outline<'a>,
        scalar_cost: f64,
        size_charge: f64,
        may_exceed_registers: bool,
    ) -> Planning<'a> {
        let mut planner = Planner::new(outline, context.target);
        for idiom in &options.idioms {
            planner.add(idiom);
        }
        for strategy in &options.strategies {
            planner.add(strategy.as_ref());
        }
        for name in &options.preferred {
            planner.prefer(name);
        }
        if options.detail == Detail::Verdicts {
            planner.price_only_to_choose();
        }
        Planning {
            options,
            context,
            planner,
            scalar_cost,
            size_charge,
            may_exceed_registers,
            chosen: FxHashMap::default(),
        }
    }

    /// The strategies for a shape, once [`choose`](Self::choose) has seen it.
    pub(crate) fn choices(&self, shape: Candidate) -> Option<&Choices> {
        self.chosen.get(&(shape.vf, shape.folds_tail))
    }

    /// Chooses the strategies for a shape, unless that is done. If it `may_unroll`, each is priced at its best UF.
    pub(crate) fn choose(
        &mut self,
        shape: Candidate,
        has_epilogues: bool,
        may_unroll: bool,
    ) -> Result<(), InvalidPlan> {
        let (None, Some(wanted)) = (self.choices(shape), self.plan_options(shape, has_epilogues)) else {
            return Ok(());
        };
        let price = |plan| {
            let Some(plan) = self.finish(plan, shape, None)? else { return Ok(f64::INFINITY) };
            Ok(self.costs(&plan, may_unroll).into_iter().fold(f64::INFINITY, f64::min))
        };
        match self.planner.choose(wanted, price) {
            Ok(choices) => _ = self.chosen.insert((shape.vf, shape.folds_tail), choices),
            Err(NoPrice::Invalid(invalid)) => return Err(invalid),
            Err(NoPrice::NoPlan(error)) => assert!(matches!(error, PlanError::TooWide(_)), "{error}"),
        }
        Ok(())
    }

    /// The finished plan of a shape, unless its vector loop could never run or is too wide.
    pub(crate) fn plan(
        &self,
        shape: Candidate,
        has_epilogues: bool,
        snapshots: Option<&mut Vec<Snapshot>>,
    ) -> Result<Option<Plan>, InvalidPlan> {
        let (Some(choices), Some(wanted)) = (self.choices(shape), self.plan_options(shape, has_epilogues))
        else {
            return Ok(None);
        };
        let Ok(plan) = self.planner.build(wanted, choices) else { return Ok(None) };
        self.finish(plan, shape, snapshots)
    }

    /// The cost of a plan. If it `may_unroll` and the cost model can tell, its costs at UF 2, 4 and 8 follow.
    pub(crate) fn costs(&self, plan: &Plan, may_unroll: bool) -> Vec<f64> {
        let model = &self.options.cost_model;
        let unrolled = if may_unroll {
            model.unrolled_costs(plan, self.context.target, self.scalar_cost, &unrollings())
        } else {
            None
        };
        let mut costs = unrolled.unwrap_or_default();
        if costs.is_empty() {
            costs.push(model.plan_cost(plan, self.context.target, self.scalar_cost));
        }
        for (cost, charge) in costs.iter_mut().zip(self.charges(plan)) {
            *cost += charge;
        }
        // Infinity stands for a shape with no plan.
        costs[0] = costs[0].min(f64::MAX);
        costs
    }

    /// The part of a finished plan's `cost` that is only a charge for its size.
    pub(crate) fn charge_in(&self, cost: f64, plan: &Plan) -> f64 {
        if self.size_charge == 0.0 {
            return 0.0;
        }
        cost - self.options.cost_model.plan_cost(plan, self.context.target, self.scalar_cost)
    }

    /// What the size of a plan adds to its cost, and to its costs at UF 2, 4 and 8. It is empty where size does not count.
    fn charges(&self, plan: &Plan) -> Vec<f64> {
        if self.size_charge == 0.0 {
            return Vec::new();
        }
        let Some(sizes) = self.options.cost_model.code_sizes(plan, self.context.target, &unrollings()) else {
            return Vec::new();
        };
        let uf = plan.main_loop().map_or(1, |(_, region)| region.uf);
        size::charged(&sizes, uf).map(|size| self.size_charge * size).collect()
    }

    fn plan_options(&self, shape: Candidate, has_epilogues: bool) -> Option<PlanOptions> {
        let odd_vf = || Traits::new(self.context.module, self.context.analysis).odd_vf;
        let vf = Vf::new(shape.vf).ok().or_else(|| odd_vf().filter(|vf| vf.get() == shape.vf))?;
        let options = PlanOptions::new(vf, Uf::new(shape.uf).ok()?)
            .fold_tail(shape.folds_tail)
            .vector_epilogues(has_epilogues)
            .replicate_predicated(self.options.replicates_predicated)
            .reduce_in_loop(self.options.reduces_in_loop);
        Some(options)
    }

    /// Runs the built-in passes and the user's.
    fn finish(
        &self,
        mut plan: Plan,
        shape: Candidate,
        mut snapshots: Option<&mut Vec<Snapshot>>,
    ) -> Result<Option<Plan>, InvalidPlan> {
        let Planning { options, context, .. } = *self;
        if !options.idioms.is_empty() || !options.strategies.is_empty() {
            assert_well_expanded(context.module, &plan);
        }
        for (at, &name) in pass_names().iter().enumerate() {
            // The first name is that of the plan as it is built.
            if at > 0 {
                PASSES[at - 1].run(&mut plan, context.target);
            }
            if options.verifies_plans {
                plan.verify()?;
            }
            let is_shown = at == PASSES.len() || options.detail == Detail::Trace;
            let mut record = |plan: &Plan, name: &str| {
                if let Some(snapshots) = snapshots.as_mut().filter(|_| is_shown) {
                    snapshots.push(self.snapshot(plan, name));
                }
            };
            record(&plan, name);
            for own in options.passes.iter().filter(|own| own.after == name) {
                (own.run)(&mut plan, context);
                plan.verify()?;
                record(&plan, &own.name);
            }
        }
        Ok(self.is_usable(&plan, shape).then_some(plan))
    }

    fn is_usable(&self, plan: &Plan, shape: Candidate) -> bool {
        let PassContext { analysis, target, .. } = self.context;
        // The back end would put a longer vector in a register that the function prefers not to use.
        let must_fit = !target.splits_wide_vectors() && !self.may_exceed_registers && shape.vf > 2;
        if must_fit && plan.needed_whole().any(|id| target.registers_for(plan[id].ty) > 1) {
            return false;
        }
        let has_shape =
            plan.main_loop().is_some_and(|(_, region)| (region.vf, region.uf) == (shape.vf, shape.uf));
        let most_backedges = analysis.exprs().unsigned_range(analysis.iterations().backedges).1;
        has_shape && (shape.folds_tail || u128::from(shape.vf * shape.uf - 1) <= most_backedges)
    }

    fn snapshot(&self, plan: &Plan, pass: &str) -> Snapshot {
        let dump = plan.dump(self.context.module, self.context.function);
        Snapshot {
            pass: pass.to_owned(),
            text: dump.to_string(),
            text_with_costs: dump.with_costs(self.context.target).to_string(),
            dot: dump.dot(),
        }
    }
}

fn unrollings() -> [Uf; 4] {
    [1, 2, 4, 8].map(|uf| Uf::new(uf).expect("a valid UF"))
}

/// Stops at a user's bad expansion, and says what the recipe is, since its number appears in no dump.
fn assert_well_expanded(module: &Module, plan: &Plan) {
    let Err(invalid) = plan.verify() else { return };
    let (InvalidPlan::Misplaced(id) | InvalidPlan::Undefined(id, _) | InvalidPlan::Mistyped(id)) = invalid
    else {
        panic!("an expansion is not valid: {invalid}");
    };
    let types = plan[id].operands.iter().map(|&operand| module.display_type(plan[operand].ty)).join(", ");
    panic!("an expansion is not valid: {invalid}; it is {:?} of {types}", plan[id].kind);
}
