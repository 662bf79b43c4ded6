//! Removes the instructions that a pass leaves unused.

use cranelift_entity::SecondaryMap;
use lanefold_ir::{Function, Inst, Op, Value};
use rustc_hash::FxHashMap;

use crate::insts;

/// Makes the users of each instruction use the value beside it, and removes what that leaves dead.
pub(crate) fn replace(function: &mut Function, replacements: &[(Inst, Value)]) {
    let new: FxHashMap<Value, Value> = replacements.iter().map(|&(old, new)| (old.into(), new)).collect();
    function.replace_uses(|value| new.get(&value).copied().unwrap_or(value));
    let suspects = replacements.iter().flat_map(|&(old, new)| new.inst().into_iter().chain([old]));
    UseCounts::new(function).remove_dead(function, suspects.collect());
}

/// How many operands name each instruction.
pub(crate) struct UseCounts(SecondaryMap<Inst, usize>);

impl UseCounts {
    pub(crate) fn new(function: &Function) -> UseCounts {
        let mut counts = UseCounts(SecondaryMap::with_capacity(function.inst_capacity()));
        for user in function.all_insts() {
            counts.add_user(function, user);
        }
        counts
    }

    pub(crate) fn of(&self, inst: Inst) -> usize {
        self.0[inst]
    }

    /// Counts the operands of `user`.
    pub(crate) fn add_user(&mut self, function: &Function, user: Inst) {
        for operand in insts::operand_insts(function, user) {
            self.0[operand] += 1;
        }
    }

    /// Stops counting the operands of `user`.
    pub(crate) fn remove_user(&mut self, function: &Function, user: Inst) {
        for operand in insts::operand_insts(function, user) {
            self.0[operand] -= 1;
        }
    }

    /// Removes each suspect that has neither user nor side effect, and then whatever only it used.
    pub(crate) fn remove_dead(&mut self, function: &mut Function, mut suspects: Vec<Inst>) {
        while let Some(inst) = suspects.pop() {
            let is_removable = function[inst].op == Op::Phi || insts::only_computes(function, inst);
            if self.0[inst] == 0 && is_removable && function.block_of(inst).is_some() {
                self.remove_user(function, inst);
                suspects.extend(insts::operand_insts(function, inst));
                function.remove(inst);
            }
        }
    }
}
