//! Prices what a proposal runs once and the original did not: its checks, first values and peeled iterations.

use cranelift_entity::EntityRef;
use lanefold_analysis::{Frequencies, LoopAnalysis};
use lanefold_ir::{Block, Type};
use lanefold_target::{Cost, Operation};
use lanefold_transforms::Original;

use crate::pipeline::Pipeline;
use crate::size;
use crate::version::Version;

/// The cycles of the new instructions outside the new loops, spread over the original's iterations, and the
/// charge for the size of all that is new.
pub(super) fn cycles_per_iteration(original: &Original<'_>, new: &Version, pipeline: &Pipeline<'_>) -> f64 {
    let target = &pipeline.target;
    let Version { function, info, .. } = new;
    let old_loops = &original.info.loops;
    let around = old_loops.parent(original.id).map(|id| old_loops.header(id));
    let runs_once = |&block: &Block| info.loops.innermost(block).map(|id| info.loops.header(id)) == around;
    let mut cost = Cost::default();
    for inst in function.blocks().filter(runs_once).flat_map(|block| function.insts(block)) {
        if inst.index() >= original.function.inst_capacity() {
            let data = &function[inst];
            let operand = data.operands.first().map_or(Type::Void, |&operand| function.type_of(operand));
            cost += target.cost(Operation::new(&data.op, data.ty, operand));
        }
    }
    let iterations = original.analysis.map_or(Frequencies::LONG, LoopAnalysis::likely_trip_count);
    let growth = function.inst_capacity().saturating_sub(original.function.inst_capacity());
    let for_size = size::charge(pipeline.options, original.function, original.analysis) * growth as f64;
    f64::from(target.throughput(cost)) / iterations as f64 + for_size
}
