//! Cycles that keep their order. The work that feeds them is still widened.
//!
//! ```text
//! s = fadd s, %x      =>    s = ordered reduce.fadd s, <%x>
//! h = f(h, %x)        =>    for each lane l:  h = f(h, <%x>[l])
//! ```

use itertools::Itertools;
use lanefold_analysis::Operator;
use lanefold_ir::{BinaryOp, Flags, Op, Reduce};
use rustc_hash::FxHashMap;

use super::reduction::{as_one_scalar, counted_terms};
use crate::outline::{CycleRecipe, FoldRecipe, ValueId};
use crate::{LoopBuilder, Needs, PhiKind, RecipeId, Role, Site};

/// Two additions would interleave, and a multiply-add may be fused, so neither splits into terms.
pub(super) fn is_one_addition(cycle: &CycleRecipe, _: &Site<'_>) -> bool {
    let steps = cycle.operations.iter().map(|link| &link.op).filter(|op| **op != Op::Select);
    matches!(steps.exactly_one(), Ok(Op::Binary(BinaryOp::FAdd | BinaryOp::FSub)))
}

/// One scalar phi for all parts, to which the lanes are added in sequence.
pub(super) fn in_order(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let ty = builder.outline().ty(cycle.result);
    let terms = counted_terms(&FoldRecipe { cycle: cycle.clone(), operator: Operator::FAdd }, builder, ty);
    as_one_scalar(cycle, builder, |builder, total| {
        builder.emit_as(Role::Reduce).op(Op::Reduce(Reduce::FAdd), ty, &[total, terms])
    })
}

/// Runs the cycle once per lane, as scalars, and packs each of its values for whatever reads them.
pub(super) fn lane_by_lane(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let mut header_phis = Vec::new();
    for &phi in &cycle.phis {
        let start = builder.start(phi);
        let emit = &mut builder.emit();
        header_phis.push(emit.header_phi(PhiKind::Reduction, emit.ty(start), start));
    }
    let mut current = header_phis.clone();
    let mut iterations = Vec::new();
    for lane in 0..builder.vf() {
        let scalars = one_iteration(cycle, builder, &current, lane);
        let is_active = builder.header_mask.map(|mask| builder.emit().lane(mask, lane));
        for (phi, value) in cycle.phis.iter().zip(&mut current) {
            let next = scalars[&phi.backedge];
            *value = is_active.map_or(next, |is_active| builder.emit().select(is_active, next, *value));
        }
        iterations.push(scalars);
    }
    for value in cycle.phis.iter().map(|phi| phi.value).chain(cycle.operations.iter().map(|link| link.result))
    {
        let lanes = builder.emit().pack(&iterations.iter().map(|scalars| scalars[&value]).collect_vec());
        builder.define(value, lanes);
    }
    let mut needs = Needs::default();
    for ((&phi, header_phi), next) in cycle.phis.iter().zip(header_phis).zip(current) {
        builder.emit().set_backedge(header_phi, next);
        needs = needs.and(Needs::result(phi, &[header_phi], |_, carried| carried[0]));
    }
    needs
}

/// The scalar of each of the cycle's values in one lane, from those of its phis.
fn one_iteration(
    cycle: &CycleRecipe,
    builder: &mut LoopBuilder<'_>,
    phis: &[RecipeId],
    lane: u32,
) -> FxHashMap<ValueId, RecipeId> {
    let mut scalars: FxHashMap<_, _> =
        cycle.phis.iter().map(|phi| phi.value).zip(phis.iter().copied()).collect();
    for link in &cycle.operations {
        let mut operands = Vec::new();
        for &operand in &link.operands {
            operands.push(scalars.get(&operand).copied().unwrap_or_else(|| {
                let lanes = builder.value(operand);
                builder.emit().lane(lanes, lane)
            }));
        }
        let flags = link.flags - Flags::POISONING;
        scalars.insert(
            link.result,
            builder.emit_as(Role::Serial).lanewise(link.op.clone(), link.ty, flags, &operands),
        );
    }
    scalars
}
