//! Walks operand DAGs: in order, once per shared node, and with no recursion.

use lanefold_ir::{Function, Inst, Value};
use rustc_hash::FxHashSet;

/// The instructions that `roots` are computed from, themselves included, each once and after its operands.
/// The walk stops at every instruction that is not `inside`.
pub(crate) fn collect(
    function: &Function,
    roots: impl IntoIterator<Item = Value>,
    inside: impl Fn(Inst) -> bool,
) -> Vec<Inst> {
    enum Step {
        Enter(Value),
        Leave(Inst),
    }
    let mut pending: Vec<Step> = roots.into_iter().map(Step::Enter).collect();
    pending.reverse();
    let mut seen = FxHashSet::default();
    let mut order = Vec::new();
    while let Some(step) = pending.pop() {
        match step {
            Step::Enter(Value::Inst(inst)) if inside(inst) && seen.insert(inst) => {
                pending.push(Step::Leave(inst));
                pending.extend(function[inst].operands.iter().rev().copied().map(Step::Enter));
            }
            Step::Enter(_) => {}
            Step::Leave(inst) => order.push(inst),
        }
    }
    order
}
