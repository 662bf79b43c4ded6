//! Finds the instructions that are constants on one edge.

use lanefold_ir::{Constant, Function, Inst, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::insts;

/// The instructions that are constants on one edge.
pub(super) type Known = FxHashMap<Inst, Constant>;

/// Whether an instruction is harmless whatever values its operands take.
pub(super) fn is_speculatable(function: &Function, inst: Inst) -> bool {
    insts::only_computes(function, inst) && function.effects(inst).is_empty()
}

/// Adds `inst` to `known` if it folds, and returns whether it does.
pub(super) fn learn(function: &Function, inst: Inst, known: &mut Known) -> bool {
    let constant = |&value: &Value| function.as_constant(value).or_else(|| known.get(&value.inst()?));
    let data = &function[inst];
    let operands: SmallVec<[_; 3]> = data.operands.iter().map(constant).collect();
    let Some(folded) = data.op.fold(data.ty, data.flags, &operands) else { return false };
    drop(operands);
    known.insert(inst, folded);
    true
}
