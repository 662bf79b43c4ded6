//! The cost of the scalar loop, from the same table as a plan's.

use lanefold_analysis::{
    CycleKind, DependenceKind, InnerLoopId, LoopAnalysis, NodeId, Operand, Origin, Variance,
};
use lanefold_ir::{Function, Intrinsic, Op, Type};
use lanefold_target::{Class, Cost, Family, Operation, Target};
use rustc_hash::FxHashMap;

use super::{blend, chains};

/// What a branch on data costs, in predicted branches: some are taken, and some mispredicted.
const BRANCH_SLOTS: f32 = 3.0;
/// The cycles from a store to a load of its value.
const FORWARDING: f32 = 5.0;
/// What a bound of a clamped sum adds to its chain on x86. LLVM makes it a branch, which is mostly predicted.
const BOUND_AS_BRANCH: f32 = 0.5;

pub(super) fn cycles(function: &Function, analysis: &LoopAnalysis, target: &Target) -> f32 {
    let body = analysis.body();
    let mut cycles = at_level(function, analysis, target, None);
    for (id, inner) in body.inner_loops() {
        let around = body.inner_loops().filter(|(_, outer)| (outer.begin..outer.end).contains(&inner.begin));
        let iterations: f32 = around.map(|(_, outer)| outer.likely_trip_count as f32).product();
        cycles += iterations * at_level(function, analysis, target, Some(id));
    }
    cycles
}

/// One iteration of the loop or of an inner one, without the loops inside that.
fn at_level(
    function: &Function,
    analysis: &LoopAnalysis,
    target: &Target,
    level: Option<InnerLoopId>,
) -> f32 {
    let body = analysis.body();
    let nodes = || body.nodes().filter(|&node| body.within(node) == level);
    let frequencies = analysis.frequencies();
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
                let block = function.block_of(node.inst).expect("a node comes from the loop");
                target.cost(operation) * frequencies.of(block)
            }
            _ => Cost::default(),
        }
    };
    let exits = 1 + analysis.iterations().searches.len();
    let forks = if level.is_none() { frequencies.forks() } else { 0.0 };
    let branches = target.timing(Class::Branch) * (exits as f32 + BRANCH_SLOTS * forks);
    let throughput = target.throughput(nodes().map(price).sum::<Cost>() + branches).max(1.0);

    // A load of what an earlier iteration stored is a phi in all but name, whose chain is shared by that many.
    let mut distances = FxHashMap::<NodeId, f32>::default();
    let mut carried = Vec::new();
    for phi in nodes() {
        if let Some(next) = body[phi].backedge().and_then(Operand::node) {
            distances.insert(phi, 1.0);
            carried.push((phi, next));
        }
    }
    for edge in analysis.graph().edges() {
        if edge.kind == DependenceKind::Memory && edge.distance > 0 && matches!(body[edge.to].op, Op::Load(_))
        {
            let nearest = distances.entry(edge.to).or_insert(f32::INFINITY);
            *nearest = nearest.min(edge.distance as f32);
            carried.push((edge.to, edge.from));
        }
    }
    let latency = |id: NodeId| {
        let own = match body[id].op {
            Op::Store(_) => FORWARDING,
            _ if target.family() == Family::X86 && bounds_a_sum(analysis, id) => BOUND_AS_BRANCH,
            _ => price(id).latency(),
        };
        // Nothing waits for an instruction that a branch has skipped.
        own * frequencies.of(function.block_of(body[id].inst).expect("a node comes from the loop"))
    };
    let steps = nodes()
        .filter(|&id| body[id].op != Op::Phi && !distances.contains_key(&id))
        .map(|id| (id, latency(id), body[id].inputs()));
    let chains =
        chains::lengths(carried.iter().copied(), steps).map(|(start, length)| length / distances[&start]);
    blend(throughput, chains.fold(0.0, f32::max))
}

fn bounds_a_sum(analysis: &LoopAnalysis, id: NodeId) -> bool {
    use Intrinsic::{SMax, SMin, UMax, UMin};
    let mut sums = analysis.cycles().iter().filter(|cycle| matches!(cycle.kind, CycleKind::Composed(_)));
    matches!(analysis.body()[id].op, Op::Intrinsic(SMin | SMax | UMin | UMax))
        && sums.any(|cycle| cycle.holds(Operand::Node(id)))
}
