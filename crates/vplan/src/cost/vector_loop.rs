//! Estimates the cycles that one iteration of a vector loop takes.
//!
//! The work that each copy of the body adds is kept apart from the work that is done once, so the cost at any UF follows
//! without building the unrolled plan.

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_ir::Op;
use lanefold_target::{Class, Cost, Target};

use super::inner_loops::InnerLoops;
use super::{Prices, blend, chains};
use crate::passes::reloadable_bits;
use crate::plan::set_of;
use crate::{LoopRegion, Pace, Plan, RecipeId, RecipeKind, VpBlock};

/// The cycles that a taken branch adds to each pass of a loop, whatever else there is to do.
pub(super) const PASS_OVERHEAD: f32 = 0.4;
/// The cycles from a vector load, through some arithmetic and a store, to the load of what was stored.
const ROUND_TRIP: f32 = 12.0;
/// The cycles that the way through memory adds to longer arithmetic.
const FORWARDING: f32 = 4.0;

pub(super) struct LoopCost<'a> {
    target: &'a Target,
    pub(super) region: LoopRegion,
    body: Cost,
    /// The cycles that one copy of the body spends in its inner loops.
    inner: f32,
    inner_size: f32,
    /// The work of each further copy of the body.
    copy: Cost,
    /// The phis that each copy has to itself.
    own: Carried,
    /// The phis that copies hand on, with the registers that the body's own values take.
    shared: Carried,
    /// The cycles in which a value that feeds itself through memory comes round.
    round_trip: f32,
    /// The work after the loop that each further copy brings: its accumulators join the others.
    pub(super) joining: Cost,
}

/// What some header phis cost.
#[derive(Clone, Copy, Default)]
struct Carried {
    /// The longest chain of latencies through one of them.
    latency: f32,
    registers: u32,
}

impl<'a> LoopCost<'a> {
    pub(super) fn new(plan: &Plan, prices: &Prices<'a>, block: VpBlock, region: LoopRegion) -> LoopCost<'a> {
        let target = prices.target;
        let phis = plan.parameters(block);
        let InnerLoops { outside, cycles: inner, size: inner_size } =
            InnerLoops::new(plan, prices, plan.recipes(block));
        let recipes = &outside[..];
        let price_in_copy = |id: RecipeId| match (&plan[id].kind, &plan[id].operands[..]) {
            (RecipeKind::BranchOnCount(_), _) => Cost::default(),
            (RecipeKind::Splice(_), &[_, current]) if reloadable_bits(plan, target, current).is_some() => {
                prices.of(current)
            }
            _ => prices.of(id),
        };
        let mut own = Carried::default();
        // A wide value is mostly made and used piece by piece.
        let mut shared = Carried { latency: 0.0, registers: 1 + peak(plan, prices, recipes, 2) };
        for &phi in phis {
            let carried = if plan[phi].is_per_part() { &mut own } else { &mut shared };
            carried.registers += prices.registers(phi);
        }
        let backedges = phis.iter().map(|&phi| (phi, plan[phi].operands[1]));
        let steps =
            recipes.iter().map(|&id| (id, prices.of(id).latency(), plan[id].operands.iter().copied()));
        let stores = recipes.iter().copied().filter(|&id| matches!(plan[id].op(), Some(Op::Store(_))));
        let round_trips = plan.round_trips.iter().copied().cartesian_product(stores);
        let mut round_trip = 0.0;
        if region.round_trip.is_some() {
            round_trip = chains::lengths(round_trips, steps.clone()).fold(0.0, |most, (_, it)| it.max(most));
            if plan.round_trips.iter().any(|start| recipes.contains(start)) {
                round_trip = ROUND_TRIP.max(round_trip + FORWARDING);
            }
        }
        for (phi, length) in chains::lengths(backedges, steps) {
            let carried = if plan[phi].is_per_part() { &mut own } else { &mut shared };
            carried.latency = carried.latency.max(length);
        }
        let mut joining = Cost::default();
        if own.registers > 0 {
            let (middle, _) = plan[recipes[recipes.len() - 1]].edge().expect("a loop ends in its latch");
            for &id in plan.recipes(middle).iter().filter(|&&id| plan[id].ty.is_vector()) {
                joining += prices.of(id) + target.timing(Class::VectorAlu) * prices.registers(id) as f32;
            }
        }
        let body = recipes.iter().map(|&id| prices.of(id)).sum();
        let copy = recipes.iter().map(|&id| price_in_copy(id)).sum();
        LoopCost { target, region, body, inner, inner_size, copy, own, shared, round_trip, joining }
    }

    /// The cycles of one pass, with `copies` of the body.
    pub(super) fn cycles(&self, copies: u32) -> f32 {
        blend(self.throughput(copies), self.carried_chain(copies)) + PASS_OVERHEAD
    }

    /// Whether one pass does all of so many iterations, with no loop inside it.
    pub(super) fn is_straight_line(&self, iterations: u128, copies: u32) -> bool {
        let width = u128::from(self.region.vf * self.region.uf * copies);
        self.inner == 0.0 && (iterations == width || iterations < width && self.region.pace == Pace::Folded)
    }

    /// The work of one pass, with the spills of the values that find no register.
    pub(super) fn work(&self, copies: u32) -> Cost {
        let registers = self.own.registers * copies + self.shared.registers;
        self.body + self.copy * (copies - 1) as f32 + spills(self.target, registers)
    }

    /// The micro-operations in its code.
    pub(super) fn size(&self, copies: u32) -> f32 {
        self.work(copies).uops() + self.inner_size * copies as f32
    }

    pub(super) fn throughput(&self, copies: u32) -> f32 {
        let stalls = self.region.stalls.min(1) * self.region.uf * copies;
        self.target.throughput(self.work(copies))
            + self.target.timing(Class::ForwardingStall).latency() * stalls as f32
            + self.inner * copies as f32
    }

    pub(super) fn carried_chain(&self, copies: u32) -> f32 {
        let width = (self.region.vf * self.region.uf * copies) as f32;
        let in_memory =
            self.region.round_trip.map_or(0.0, |distance| self.round_trip * width / distance as f32);
        self.own.latency.max(self.shared.latency * copies as f32).max(in_memory)
    }
}

/// The work of keeping so many registers' worth of values.
pub(super) fn spills(target: &Target, registers: u32) -> Cost {
    let spilled = registers.saturating_sub(target.registers());
    (target.timing(Class::VectorLoad) + target.timing(Class::VectorStore)) * spilled as f32
}

/// The most registers that a body's own values take at once, where none counts for more than `most`. An invariant can be
/// read from memory by its user.
pub(super) fn peak(plan: &Plan, prices: &Prices<'_>, body: &[RecipeId], most: u32) -> u32 {
    let is_inside = set_of(body.iter().copied());
    let mut is_live = EntitySet::new();
    let mut count = 0;
    let mut peak = 0;
    for &id in body.iter().rev() {
        if is_live.contains(id) {
            count -= prices.registers(id).min(most);
        }
        for &operand in &plan[id].operands {
            if is_inside.contains(operand) && is_live.insert(operand) {
                count += prices.registers(operand).min(most);
            }
        }
        peak = peak.max(count);
    }
    peak
}
