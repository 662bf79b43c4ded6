//! The cost of the scalar loop, from the same table as a plan's.

use itertools::Itertools;
use lanefold_analysis::{DependenceKind, LoopAnalysis, NodeId, Operand, Origin, Variance};
use lanefold_ir::{Function, Op, Type};
use lanefold_target::{Class, Cost, Operation, Target};
use rustc_hash::FxHashSet;

use super::{blend, chains};

/// The share of iterations that a guarded instruction runs in.
const GUARDED: f32 = 0.5;
/// What a branch on data costs, in predicted branches: some are taken, and some mispredicted.
const BRANCH_SLOTS: usize = 3;
/// The cycles from a store to a load of its value.
const FORWARDING: f32 = 5.0;

pub(super) fn cycles(function: &Function, analysis: &LoopAnalysis, target: &Target) -> f32 {
    let body = analysis.body();
    let price = |id: NodeId| {
        let node = &body[id];
        let operand = node.operands.first().map_or(Type::Void, |&operand| body.type_of(function, operand));
        let mut operation = Operation::new(&node.op, node.ty, operand);
        operation.by_constant =
            node.operands.last().is_some_and(|&last| body.as_int(function, last).is_some());
        match node.origin {
            _ if node.formula.is_some() && node.op == Op::Phi => target.timing(Class::Alu),
            Origin::Inst
                if node.variance == Variance::Varying
                    || node.op.effects().intersects(lanefold_ir::Effects::READS) =>
            {
                target.cost(operation) * if node.guard.is_some() { GUARDED } else { 1.0 }
            }
            _ => Cost::default(),
        }
    };
    let forks = analysis.forks();
    let branches = target.timing(Class::Branch)
        * (1 + BRANCH_SLOTS * forks + analysis.iterations().searches.len()) as f32;
    let throughput = target.throughput(body.nodes().map(price).sum::<Cost>() + branches).max(1.0);

    // A load of what the last iteration stored is a phi in all but name.
    let in_memory =
        analysis.graph().edges().filter(|edge| edge.kind == DependenceKind::Memory && edge.distance == 1);
    let in_memory =
        in_memory.filter(|edge| matches!(body[edge.to].op, Op::Load(_))).map(|edge| (edge.to, edge.from));
    let carried = body
        .phis()
        .filter_map(|phi| Some((phi, body[phi].backedge().and_then(Operand::node)?)))
        .chain(in_memory)
        .collect_vec();
    let is_start: FxHashSet<NodeId> = carried.iter().map(|&(start, _)| start).collect();
    let latency =
        |id: NodeId| if matches!(body[id].op, Op::Store(_)) { FORWARDING } else { price(id).latency() };
    let steps = body
        .nodes()
        .filter(|&id| body[id].op != Op::Phi && !is_start.contains(&id))
        .map(|id| (id, latency(id), body[id].inputs()));
    blend(
        throughput,
        chains::lengths(carried.iter().copied(), steps).map(|(_, length)| length).fold(0.0, f32::max),
    )
}
