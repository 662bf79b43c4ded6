//! The cost model for a build in which LLVM's SLP vectorizer takes what lanefold leaves.
//!
//! Some code keeps one accumulator for each field of a record, so that SLP packs the fields into a vector. Such a loop
//! does not run as scalar code, and a plan has to beat the packed loop.

use itertools::Itertools;
use lanefold::Target;
use lanefold::analysis::{Cycle, CycleKind, LoopAnalysis};
use lanefold::ir::Function;
use lanefold::vplan::{CostModel, Plan, TableCostModel, Uf};

/// With fewer fields, SLP seldom finds that packing pays.
const FEWEST_FIELDS: u32 = 4;

/// The latency of an integer accumulator, which packing does not shorten.
const LEAST_CYCLES: f64 = 1.0;

#[derive(Default)]
pub(crate) struct BeforeSlp(TableCostModel);

impl CostModel for BeforeSlp {
    fn plan_cost(&self, plan: &Plan, target: &Target, scalar: f64) -> f64 {
        self.0.plan_cost(plan, target, scalar)
    }

    fn unrolled_costs(&self, plan: &Plan, target: &Target, scalar: f64, ufs: &[Uf]) -> Option<Vec<f64>> {
        self.0.unrolled_costs(plan, target, scalar, ufs)
    }

    fn code_sizes(&self, plan: &Plan, target: &Target, ufs: &[Uf]) -> Option<Vec<f64>> {
        self.0.code_sizes(plan, target, ufs)
    }

    fn scalar_cost(&self, function: &Function, analysis: &LoopAnalysis, target: &Target) -> f64 {
        let scalar = self.0.scalar_cost(function, analysis, target);
        match packed_lanes(analysis, target) {
            Some(lanes) => (scalar / f64::from(lanes)).max(LEAST_CYCLES),
            None => scalar,
        }
    }
}

/// The lanes that SLP fills, if the loop only reads whole records and has like integer accumulators for each field.
fn packed_lanes(analysis: &LoopAnalysis, target: &Target) -> Option<u32> {
    if analysis.is_nest() || analysis.forks() > 0 || !analysis.iterations().searches.is_empty() {
        return None;
    }
    let fields = analysis.interleave_group(analysis.accesses().first()?.node)?.factor;
    let reads_whole_records = analysis.accesses().iter().all(|access| {
        let group = analysis.interleave_group(access.node);
        !access.is_store && group.is_some_and(|it| it.factor == fields && it.members.len() == fields as usize)
    });
    if !reads_whole_records || fields < FEWEST_FIELDS || !fields.is_power_of_two() {
        return None;
    }

    let accumulator = |cycle: &Cycle| {
        let bits = analysis.body()[cycle.phi()].ty.int_bits()?;
        match cycle.kind {
            CycleKind::Fold(operator) => Some((Some(operator), bits)),
            CycleKind::SumOfSums(..) => Some((None, bits)),
            _ => None,
        }
    };
    let accumulators: Vec<_> = analysis.cycles().iter().map(accumulator).collect::<Option<_>>()?;
    let widest = accumulators.iter().map(|&(_, bits)| bits).max()?;
    let are_alike = accumulators.iter().counts().values().all(|count| count.is_multiple_of(fields as usize));
    are_alike.then(|| fields.min(target.vector_bits() / widest).max(1))
}
