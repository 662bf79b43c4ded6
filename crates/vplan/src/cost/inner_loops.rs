//! Estimates the cycles that one iteration of a vector loop spends in its inner loops.
//!
//! Each inner loop is priced as a loop of its own, and multiplied by the trip count that its recipe gives.

use itertools::Itertools;
use lanefold_ir::Op;

use super::vector_loop::{PASS_OVERHEAD, peak, spills};
use super::{Prices, blend, chains};
use crate::{Plan, RecipeId, RecipeKind};

/// How much longer a vector load takes in an inner loop. What a nest reads again has mostly left the first-level cache.
const SECOND_LEVEL: f32 = 2.0;

/// A list of recipes, with the inner loops taken out.
#[derive(Default)]
pub(super) struct InnerLoops {
    pub(super) outside: Vec<RecipeId>,
    pub(super) cycles: f32,
    /// The micro-operations in their code.
    pub(super) size: f32,
}

impl InnerLoops {
    pub(super) fn new(plan: &Plan, prices: &Prices<'_>, recipes: &[RecipeId]) -> InnerLoops {
        let mut current = InnerLoops::default();
        let mut around = Vec::new();
        for &id in recipes {
            match plan[id].kind {
                RecipeKind::BeginLoop(trip_count) => around.push((std::mem::take(&mut current), trip_count)),
                RecipeKind::EndLoop => {
                    let iteration = current.iteration(plan, prices);
                    let size =
                        current.size + current.outside.iter().map(|&id| prices.of(id).uops()).sum::<f32>();
                    let (outer, trip_count) = around.pop().expect("a loop is open");
                    current = outer;
                    current.cycles += trip_count as f32 * iteration;
                    current.size += size;
                }
                _ => current.outside.push(id),
            }
        }
        current
    }

    /// The cycles of one iteration, if the list is the contents of an inner loop.
    fn iteration(&self, plan: &Plan, prices: &Prices<'_>) -> f32 {
        let target = prices.target;
        let is_phi = |&id: &RecipeId| plan[id].kind == RecipeKind::InnerPhi;
        let (phis, body) = self.outside.split_at(self.outside.iter().take_while(|id| is_phi(id)).count());
        let carried: u32 = phis.iter().map(|&phi| prices.registers(phi)).sum();
        let registers = carried + peak(plan, prices, body, u32::MAX);
        let price = |&id: &RecipeId| {
            let streams = matches!(plan[id].op(), Some(Op::Load(_))) && plan[id].ty.is_vector();
            prices.of(id) * if streams { SECOND_LEVEL } else { 1.0 }
        };
        let work = body.iter().map(price).fold(spills(target, registers), |all, one| all + one);
        let backedges = phis.iter().map(|&phi| (phi, plan[phi].operands[1])).collect_vec();
        let steps = body.iter().map(|&id| (id, prices.of(id).latency(), plan[id].operands.iter().copied()));
        let chain =
            chains::lengths(backedges.into_iter(), steps).map(|(_, length)| length).fold(0.0, f32::max);
        blend(target.throughput(work), chain) + PASS_OVERHEAD + self.cycles
    }
}
