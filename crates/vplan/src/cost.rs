//! The cost model: cycles per scalar iteration, estimated on a finished plan.
//!
//! A loop takes the larger of its throughput and its longest carried chain of latencies. What runs once is spread
//! over the trip count, which is taken to be long unless it is known to be short.

mod chains;
mod pass;
mod recipes;
mod scalar;

use lanefold_analysis::LoopAnalysis;
use lanefold_ir::Function;
use lanefold_target::{Cost, Target};

pub(crate) use recipes::Prices;

use self::pass::LoopPass;
use crate::{Pace, Plan, Uf};

/// The trip count of a loop about which nothing is known. It is a multiple of every likely VF×UF.
const LONG: u128 = 1024;
/// The trip count of one that is likely to end soon.
const SHORT: u128 = 4;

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

    /// The cost of leaving the loop as it is.
    fn scalar_cost(&self, function: &Function, analysis: &LoopAnalysis, target: &Target) -> f64 {
        scalar::cycles(function, analysis, target).into()
    }
}

/// Lanefold's own model, which reads the target's table.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TableCostModel {}

impl CostModel for TableCostModel {
    fn plan_cost(&self, plan: &Plan, target: &Target, scalar: f64) -> f64 {
        Estimate::new(plan, target).cost(scalar, Uf::ONE)
    }

    fn unrolled_costs(&self, plan: &Plan, target: &Target, scalar: f64, ufs: &[Uf]) -> Option<Vec<f64>> {
        let estimate = Estimate::new(plan, target);
        Some(ufs.iter().map(|&uf| estimate.cost(scalar, uf)).collect())
    }
}

/// A plan with its loops priced.
struct Estimate<'a> {
    plan: &'a Plan,
    loops: Vec<LoopPass<'a>>,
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
        let loops = plan.loops().map(|(block, region)| LoopPass::new(plan, &prices, block, region)).collect();
        Estimate { plan, loops, once, target }
    }

    /// The cycles per iteration, with the main loop unrolled `copies` times more.
    fn cost(&self, scalar: f64, copies: Uf) -> f64 {
        let plan = self.plan;
        // Unless a vector loop may leave for the exit, the last iteration is the scalar loop's.
        let last = u128::from(plan.frame().exit.is_none());
        let total = plan
            .trip_count()
            .unwrap_or((if plan.ends_soon { SHORT } else { LONG } + last).min(plan.trip_counts.1));
        let (mut left, mut cycles, mut copies) = ((total - last) as f32, 0.0, copies.get());
        let mut once = self.once;
        for pass in &self.loops {
            if pass.region.pace == Pace::LookingBack {
                cycles += 2.0 * pass.cycles(1);
                continue;
            }
            let copies = std::mem::replace(&mut copies, 1);
            let width = (pass.region.vf * pass.region.uf * copies) as f32;
            let passes =
                if pass.region.pace == Pace::Whole { (left / width).floor() } else { (left / width).ceil() };
            cycles += passes * pass.cycles(copies);
            once += pass.joining * (copies - 1) as f32;
            left = (left - passes * width).max(0.0);
        }
        // Code that runs once has little to overlap with.
        (f64::from(cycles + 1.5 * self.target.throughput(once)) + (f64::from(left) + last as f64) * scalar)
            / total as f64
    }
}

/// The larger of two limits, and a little of the other, since a real processor never overlaps them perfectly.
fn blend(throughput: f32, latency: f32) -> f32 {
    throughput.max(latency) + 0.1 * throughput.min(latency)
}
