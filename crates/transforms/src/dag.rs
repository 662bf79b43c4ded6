//! Walks and copies operand DAGs: in order, once per shared node, and with no recursion.

use lanefold_ir::{Function, Inst, Value};
use rustc_hash::{FxHashMap, FxHashSet};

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
    let (mut seen, mut order) = (FxHashSet::default(), Vec::new());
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

/// What stands for each original instruction at one place in the function.
#[derive(Debug, Default)]
pub(crate) struct Copies {
    stand_ins: FxHashMap<Inst, Value>,
}

impl Copies {
    /// Lets `value` stand for `original` in the copies to come.
    pub(crate) fn set(&mut self, original: Inst, value: Value) {
        self.stand_ins.insert(original, value);
    }

    /// Whether something stands for `original`.
    pub(crate) fn has(&self, original: Inst) -> bool {
        self.stand_ins.contains_key(&original)
    }

    /// What stands for `value`, or else the value itself. A stand-in is never looked up in turn: along a
    /// backedge it belongs to the iteration before.
    pub(crate) fn get(&self, value: Value) -> Value {
        value.inst().and_then(|inst| self.stand_ins.get(&inst)).copied().unwrap_or(value)
    }

    /// Puts a copy of `original` before `before`, reading the stand-ins of its operands.
    pub(crate) fn copy(&mut self, function: &mut Function, original: Inst, before: Inst) -> Inst {
        let copy = function.clone_inst(original);
        self.redirect(function, copy);
        if let Some(block) = function.block_of(before) {
            function.place(copy, block, Some(before));
        }
        self.set(original, copy.into());
        copy
    }

    /// Makes `user` read the stand-ins of its operands.
    pub(crate) fn redirect(&self, function: &mut Function, user: Inst) {
        for operand in &mut function[user].operands {
            *operand = self.get(*operand);
        }
    }
}
