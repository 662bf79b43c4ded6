//! The cycles that one pass of a loop takes, kept in parts so that they can be told for more copies of its body too.

use lanefold_target::{Class, Cost, Target};

use super::{Prices, blend, chains};
use crate::passes::reloadable_bits;
use crate::{LoopRegion, Plan, RecipeId, RecipeKind, VpBlock};

/// The cycles that a taken branch adds to each pass of a loop, whatever else there is to do.
const PASS_OVERHEAD: f32 = 0.4;
/// The cycles from a vector load, through some arithmetic and a store, to the load of what was stored.
const ROUND_TRIP: f32 = 12.0;

pub(super) struct LoopPass<'a> {
    target: &'a Target,
    pub(super) region: LoopRegion,
    /// The work of the body, and of each further copy of it.
    work: (Cost, Cost),
    /// The longest chains through a phi that each copy has to itself, and through one that copies hand on.
    latency: (f32, f32),
    /// The vector registers that each copy holds, and those that copies share.
    registers: (u32, u32),
    /// The work after the loop that each further copy brings: its accumulators join the others.
    pub(super) joining: Cost,
}

impl<'a> LoopPass<'a> {
    pub(super) fn new(plan: &Plan, prices: &Prices<'a>, block: VpBlock, region: LoopRegion) -> LoopPass<'a> {
        let (phis, body, target) = (plan.parameters(block), plan.recipes(block), prices.target);
        let price_in_copy = |id: RecipeId| match (&plan[id].kind, &plan[id].operands[..]) {
            (RecipeKind::BranchOnCount(_), _) => Cost::default(),
            (RecipeKind::Splice(_), &[_, current]) if reloadable_bits(plan, target, current).is_some() => {
                prices.of(current)
            }
            _ => prices.of(id),
        };
        let work =
            (body.iter().map(|&id| prices.of(id)).sum(), body.iter().map(|&id| price_in_copy(id)).sum());
        let mut pass = LoopPass {
            target,
            region,
            work,
            latency: (0.0, 0.0),
            registers: (0, 1 + peak(plan, prices, body)),
            joining: Cost::default(),
        };
        for &phi in phis {
            *if plan[phi].is_per_part() { &mut pass.registers.0 } else { &mut pass.registers.1 } +=
                prices.registers(phi);
        }
        if let Some((middle, _)) =
            body.last().and_then(|&latch| plan[latch].edge()).filter(|_| pass.registers.0 > 0)
        {
            let on_lanes = plan.recipes(middle).iter().filter(|&&id| plan[id].ty.is_vector());
            pass.joining = on_lanes
                .map(|&id| prices.of(id) + target.timing(Class::VectorAlu) * prices.registers(id) as f32)
                .sum();
        }
        let carried = phis.iter().map(|&phi| (phi, plan[phi].operands[1]));
        let steps = body.iter().map(|&id| (id, prices.of(id).latency(), plan[id].operands.iter().copied()));
        for (phi, length) in chains::lengths(carried, steps) {
            let longest = if plan[phi].is_per_part() { &mut pass.latency.0 } else { &mut pass.latency.1 };
            *longest = longest.max(length);
        }
        pass
    }

    pub(super) fn cycles(&self, copies: u32) -> f32 {
        let LoopPass { target, region, work, latency, registers, .. } = *self;
        let parts = region.uf * copies;
        let stalls = target.timing(Class::ForwardingStall).latency() * (region.stalls.min(1) * parts) as f32;
        let spilled = (registers.0 * copies + registers.1).saturating_sub(target.registers());
        let spills = (target.timing(Class::VectorLoad) + target.timing(Class::VectorStore)) * spilled as f32;
        let in_memory = region
            .round_trip
            .map_or(0.0, |distance| ROUND_TRIP * (region.vf * parts) as f32 / distance as f32);
        let throughput = target.throughput(work.0 + work.1 * (copies - 1) as f32 + spills) + stalls;
        blend(throughput, latency.0.max(latency.1 * copies as f32).max(in_memory)) + PASS_OVERHEAD
    }
}

/// The most registers that a body's own values take at once. An invariant can be read from memory by its user, and a
/// wide value is mostly made and used piece by piece.
fn peak(plan: &Plan, prices: &Prices<'_>, body: &[RecipeId]) -> u32 {
    let (mut is_unseen, mut is_live) = (plan.marked(body.iter().copied()), plan.table::<bool>());
    let (mut count, mut peak) = (0, 0);
    for &id in body.iter().rev() {
        count -= if is_live[id] { prices.registers(id).min(2) } else { 0 };
        for &operand in plan[id].operands.iter().filter(|&&operand| std::mem::take(&mut is_unseen[operand])) {
            is_live[operand] = true;
            count += prices.registers(operand).min(2);
        }
        peak = peak.max(count);
    }
    peak
}
