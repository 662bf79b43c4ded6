//! Prices what a proposal runs once and the original did not: its checks, first values and peeled iterations.

use cranelift_entity::EntityRef;
use lanefold_ir::{Block, Type};
use lanefold_target::{Cost, Operation, Target};
use lanefold_transforms::Original;

use crate::version::Version;

/// The trip count of a loop that is not known to be shorter, as in the cost of a plan.
const LONG: u128 = 1024;

/// The cycles of the new instructions outside the new loops, spread over the original's iterations.
pub(super) fn cycles_per_iteration(original: &Original<'_>, new: &Version, target: &Target) -> f64 {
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
    let backedges =
        original.analysis.map(|analysis| analysis.exprs().unsigned_range(analysis.iterations().backedges).1);
    let iterations = backedges.map_or(LONG, |most| most.saturating_add(1).min(LONG));
    f64::from(target.throughput(cost)) / iterations as f64
}
