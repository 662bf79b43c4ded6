//! Removes the instructions that a pass leaves unused.

use cranelift_entity::SecondaryMap;
use lanefold_ir::{Function, Inst, Op};

use crate::edit;

/// How many operands name each instruction.
pub(crate) struct UseCounts(SecondaryMap<Inst, usize>);

impl UseCounts {
    pub(crate) fn new(function: &Function) -> UseCounts {
        let mut counts = UseCounts(SecondaryMap::with_capacity(function.inst_capacity()));
        function.all_insts().for_each(|user| counts.add_user(function, user));
        counts
    }

    pub(crate) fn of(&self, inst: Inst) -> usize {
        self.0[inst]
    }

    /// Counts the operands of `user`.
    pub(crate) fn add_user(&mut self, function: &Function, user: Inst) {
        edit::operand_insts(function, user).for_each(|operand| self.0[operand] += 1);
    }

    /// Stops counting the operands of `user`.
    pub(crate) fn remove_user(&mut self, function: &Function, user: Inst) {
        edit::operand_insts(function, user).for_each(|operand| self.0[operand] -= 1);
    }

    /// Removes each suspect that has neither user nor side effect, and then whatever only it used.
    pub(crate) fn remove_dead(&mut self, function: &mut Function, mut suspects: Vec<Inst>) {
        while let Some(inst) = suspects.pop() {
            let is_removable = function[inst].op == Op::Phi || edit::only_computes(function, inst);
            if self.0[inst] == 0 && is_removable && function.block_of(inst).is_some() {
                self.remove_user(function, inst);
                suspects.extend(edit::operand_insts(function, inst));
                function.remove(inst);
            }
        }
    }
}
