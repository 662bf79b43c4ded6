//! Prices what a proposal runs once and the original did not: its checks, first values and peeled iterations.

use cranelift_entity::EntityRef;
use lanefold_analysis::{Frequencies, LoopAnalysis, likely_inner_trip_count};
use lanefold_ir::{Block, Function, Inst, Type};
use lanefold_target::{Cost, Operation, Target};
use lanefold_transforms::Original;

use crate::pipeline::Pipeline;
use crate::size;
use crate::version::Version;

/// The cycles of the new instructions outside the new loops, spread over the original's iterations, and beside them the
/// charge for the size of all that is new.
pub(super) fn cycles_per_iteration(
    original: &Original<'_>,
    new: &Version,
    pipeline: &Pipeline<'_>,
) -> (f64, f64) {
    let target = &pipeline.target;
    let Version { function, info, .. } = new;
    let old_loops = &original.info.loops;
    let around = old_loops.parent(original.id).map(|id| old_loops.header(id));
    let runs_once = |&block: &Block| info.loops.innermost(block).map(|id| info.loops.header(id)) == around;
    let once = function.blocks().filter(runs_once).flat_map(|block| function.insts(block));
    let once =
        cycles(function, once.filter(|inst| inst.index() >= original.function.inst_capacity()), target);
    let iterations = original.analysis.map_or(Frequencies::LONG, LoopAnalysis::likely_trip_count);
    let growth = function.inst_capacity().saturating_sub(original.function.inst_capacity());
    let inner_loops = old_loops.children(original.id).iter();
    let Original { module, function: old, info: old_info, .. } = *original;
    let inner_iterations = inner_loops.map(|&id| likely_inner_trip_count(module, old, old_info, id)).max();
    let charge =
        size::charge(pipeline.options, old, original.analysis) * f64::from(inner_iterations.unwrap_or(1));
    (once / iterations as f64, charge * growth as f64)
}

/// The cycles of some scalar instructions, when nothing waits for a result.
pub(super) fn cycles(function: &Function, insts: impl Iterator<Item = Inst>, target: &Target) -> f64 {
    target.throughput(cost(function, insts, target)).into()
}

pub(super) fn cost(function: &Function, insts: impl Iterator<Item = Inst>, target: &Target) -> Cost {
    let mut cost = Cost::default();
    for inst in insts {
        let data = &function[inst];
        let operand = data.operands.first().map_or(Type::Void, |&operand| function.type_of(operand));
        cost += target.cost(Operation::new(&data.op, data.ty, operand));
    }
    cost
}
