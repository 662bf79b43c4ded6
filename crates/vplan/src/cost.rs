//! The cost model: cycles per scalar iteration, estimated on a finished plan.
//!
//! A loop takes the larger of its throughput and its longest carried chain of latencies. What runs once is spread
//! over the trip count, which is taken to be long unless it is known to be short.

mod chains;
mod recipes;
mod scalar;

use lanefold_analysis::LoopAnalysis;
use lanefold_ir::Function;
use lanefold_target::{Class, Cost, Target};

pub(crate) use recipes::Prices;

use crate::{LoopRegion, Pace, Plan, VpBlock};

/// The trip count of a loop about which nothing is known. It is a multiple of every likely VF×UF.
const LONG: u128 = 1024;
/// The trip count of one that is likely to end soon.
const SHORT: u128 = 4;
/// The cycles that a taken branch adds to each pass of a loop, whatever else there is to do.
const PASS_OVERHEAD: f32 = 0.4;

/// The cycles from a vector load, through some arithmetic and a store, to the load of what was stored.
const ROUND_TRIP: f32 = 12.0;

/// Estimates how fast code runs, in cycles per iteration of the scalar loop. The cheapest plan wins, if it is cheaper
/// than the scalar loop.
pub trait CostModel: Send + Sync {
    /// The cost of a finished plan. `scalar` is what this model gave for the scalar loop.
    fn plan_cost(&self, plan: &Plan, target: &Target, scalar: f64) -> f64;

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
        let prices = Prices::new(plan, target);
        // Unless a vector loop may leave for the exit, the last iteration is the scalar loop's.
        let last = u128::from(plan.frame().exit.is_none());
        let total = plan
            .trip_count()
            .unwrap_or((if plan.ends_soon { SHORT } else { LONG } + last).min(plan.trip_counts.1));
        let mut left = (total - last) as f32;
        let (mut cycles, mut once) = (0.0, Cost::default());
        for &block in plan.blocks() {
            let Some(region) = plan.region(block) else {
                once += plan.recipes(block).iter().map(|&id| prices.of(id)).sum();
                continue;
            };
            let width = (region.vf * region.uf) as f32;
            let passes = match region.pace {
                Pace::Whole => (left / width).floor(),
                Pace::LookingBack => 2.0,
                _ => (left / width).ceil(),
            };
            cycles += passes * pass_cycles(plan, &prices, block, region);
            left = if region.pace == Pace::LookingBack { left } else { (left - passes * width).max(0.0) };
        }
        // Code that runs once has little to overlap with.
        (f64::from(cycles + 1.5 * target.throughput(once)) + (f64::from(left) + last as f64) * scalar)
            / total as f64
    }
}

fn pass_cycles(plan: &Plan, prices: &Prices<'_>, block: VpBlock, region: LoopRegion) -> f32 {
    let target = prices.target;
    let stalls = target.timing(Class::ForwardingStall).latency() * (region.stalls.min(1) * region.uf) as f32;
    let spills =
        (target.timing(Class::VectorLoad) + target.timing(Class::VectorStore)) * prices.spills(block);
    let work = plan.recipes(block).iter().map(|&id| prices.of(id)).sum::<Cost>() + spills;
    let carried = plan.parameters(block).iter().map(|&phi| (phi, plan[phi].operands[1]));
    let steps = plan
        .recipes(block)
        .iter()
        .map(|&id| (id, prices.of(id).latency(), plan[id].operands.iter().copied()));
    let in_memory = region
        .round_trip
        .map_or(0.0, |distance| ROUND_TRIP * (region.vf * region.uf) as f32 / distance as f32);
    blend(target.throughput(work) + stalls, chains::longest(carried, steps).max(in_memory)) + PASS_OVERHEAD
}

/// The larger of two limits, and a little of the other, since a real processor never overlaps them perfectly.
fn blend(throughput: f32, latency: f32) -> f32 {
    throughput.max(latency) + 0.1 * throughput.min(latency)
}
