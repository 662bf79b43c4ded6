//! The cost model: cycles per scalar iteration, estimated on a finished plan.
//!
//! A loop takes the larger of its throughput and its longest carried chain of latencies. What runs once is spread
//! over the trip count, which is taken to be long unless it is known or likely to be short.

mod chains;
mod chances;
mod fusion;
mod inner_loops;
mod recipes;
mod scalar;
mod vector_loop;

use lanefold_analysis::LoopAnalysis;
use lanefold_ir::Function;
use lanefold_target::{Cost, Target, Unit};

pub(crate) use chances::weighted_conditions;
pub(crate) use recipes::Prices;

use self::vector_loop::LoopCost;
use crate::{Pace, Plan, Uf};

/// How much slower code is that runs once, and so has little to overlap with.
const ALONE: f32 = 1.5;

/// Estimates how fast code runs, in cycles per iteration of the scalar loop. The cheapest plan wins, if it is cheaper
/// than the scalar loop.
pub trait CostModel: Send + Sync {
    /// The cost of a finished plan. `scalar` is what this model gave for the scalar loop.
    fn plan_cost(&self, plan: &Plan, target: &Target, scalar: f64) -> f64;

    /// For a finished plan with UF 1, the costs that it would have with each of `ufs`. It spares building those
    /// plans, which are built and costed one by one if this gives `None`, as it does by default.
    fn unrolled_costs(&self, _plan: &Plan, _target: &Target, _scalar: f64, _ufs: &[Uf]) -> Option<Vec<f64>> {
        None
    }

    /// The micro-operations in a finished plan, were its main loop unrolled by each of `ufs`. Where size counts, each adds
    /// to the plan's cost. By default there is no answer, and so no such charge.
    fn code_sizes(&self, _plan: &Plan, _target: &Target, _ufs: &[Uf]) -> Option<Vec<f64>> {
        None
    }

    /// The cost of leaving the loop as it is.
    fn scalar_cost(&self, function: &Function, analysis: &LoopAnalysis, target: &Target) -> f64 {
        scalar::cycles(function, analysis, target).into()
    }
}

/// What the cost of a plan is made of. Cycles are for one iteration of the scalar loop, unless they are spent once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CostParts {
    /// The cycles that the main loop needs when nothing waits for a result.
    pub throughput: f64,
    /// The unit that sets `throughput`. `None` means that the rate of issue does.
    pub busiest_unit: Option<Unit>,
    /// The cycles of the longest chain of latencies that the main loop carries.
    pub carried_chain: f64,
    /// The cycles spent once, outside the loops: checks, preheaders and results.
    pub set_up: f64,
    /// The micro-operations in all of the plan's code.
    pub code_size: f64,
}

/// Lanefold's own model, which reads the target's table.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TableCostModel {}

impl TableCostModel {
    /// The parts of a finished plan's cost, unless it has no loop.
    pub fn parts(&self, plan: &Plan, target: &Target) -> Option<CostParts> {
        let estimate = Estimate::new(plan, target);
        let main = estimate.loops.iter().find(|it| !it.region.pace.is_preliminary())?;
        let width = f64::from(main.region.vf * main.region.uf);
        Some(CostParts {
            throughput: f64::from(main.throughput(1)) / width,
            busiest_unit: target.bottleneck(main.work(1)),
            carried_chain: f64::from(main.carried_chain(1)) / width,
            set_up: (ALONE * target.throughput(estimate.once)).into(),
            code_size: estimate.size(Uf::ONE),
        })
    }
}

impl CostModel for TableCostModel {
    fn plan_cost(&self, plan: &Plan, target: &Target, scalar: f64) -> f64 {
        Estimate::new(plan, target).cost(scalar, Uf::ONE)
    }

    fn unrolled_costs(&self, plan: &Plan, target: &Target, scalar: f64, ufs: &[Uf]) -> Option<Vec<f64>> {
        let estimate = Estimate::new(plan, target);
        Some(ufs.iter().map(|&uf| estimate.cost(scalar, uf)).collect())
    }

    fn code_sizes(&self, plan: &Plan, target: &Target, ufs: &[Uf]) -> Option<Vec<f64>> {
        let estimate = Estimate::new(plan, target);
        Some(ufs.iter().map(|&uf| estimate.size(uf)).collect())
    }
}

/// A plan with its loops priced.
struct Estimate<'a> {
    plan: &'a Plan,
    loops: Vec<LoopCost<'a>>,
    /// The work outside them.
    once: Cost,
    target: &'a Target,
}

impl<'a> Estimate<'a> {
    fn new(plan: &'a Plan, target: &'a Target) -> Estimate<'a> {
        let prices = Prices::new(plan, target);
        let straight = plan.blocks().iter().filter(|&&block| plan.region(block).is_none());
        let once: Cost =
            straight.map(|&block| plan.recipes(block).iter().map(|&id| prices.of(id)).sum()).sum();
        let loops = plan.loops().map(|(block, region)| LoopCost::new(plan, &prices, block, region)).collect();
        Estimate { plan, loops, once, target }
    }

    /// The micro-operations in all of the code, with the main loop unrolled `copies` times more.
    fn size(&self, copies: Uf) -> f64 {
        let main = self.loops.iter().position(|it| !it.region.pace.is_preliminary());
        let mut code = self.once.uops();
        for (at, vector_loop) in self.loops.iter().enumerate() {
            code += vector_loop.size(if Some(at) == main { copies.get() } else { 1 });
        }
        code.into()
    }

    /// The cycles per iteration, with the main loop unrolled `copies` times more.
    fn cost(&self, scalar: f64, copies: Uf) -> f64 {
        let plan = self.plan;
        // Unless a vector loop may leave for the exit, the last iteration is the scalar loop's.
        let last = u128::from(plan.frame().exit.is_none());
        let total = plan.trip_count().unwrap_or((plan.likely_trip_count + last).min(plan.trip_counts.1));
        if let [only] = &self.loops[..]
            && plan.trip_count().is_some()
            && only.is_straight_line(total - last, copies.get())
        {
            // The set-up overlaps with the one pass, and nothing is carried.
            let cycles = self
                .target
                .throughput(self.once + only.work(copies.get()))
                .max(only.throughput(copies.get()));
            return (f64::from(cycles) + last as f64 * scalar) / total as f64;
        }
        let mut left = (total - last) as f32;
        let mut cycles = 0.0;
        let mut once = self.once;
        let mut main_copies = Some(copies.get());
        for vector_loop in &self.loops {
            let region = vector_loop.region;
            if region.pace.is_preliminary() {
                cycles += 2.0 * vector_loop.cycles(1);
                continue;
            }
            let copies = main_copies.take().unwrap_or(1);
            let width = (region.vf * region.uf * copies) as f32;
            let passes =
                if region.pace == Pace::Whole { (left / width).floor() } else { (left / width).ceil() };
            cycles += passes * vector_loop.cycles(copies);
            once += vector_loop.joining * (copies - 1) as f32;
            left = (left - passes * width).max(0.0);
        }
        let in_vectors = f64::from(cycles + ALONE * self.target.throughput(once));
        (in_vectors + (f64::from(left) + last as f64) * scalar) / total as f64
    }
}

/// The larger of two limits, and a little of the other, since a real processor never overlaps them perfectly.
fn blend(throughput: f32, latency: f32) -> f32 {
    throughput.max(latency) + 0.1 * throughput.min(latency)
}
