//! The instructions of a loop that can run once, before it.
//!
//! A load from an invariant address counts, on the assumption that no store hits it: the dependence analysis still
//! sees the load, and proves or checks that. Hoisted code runs before those checks, so nothing that may trap is
//! hoisted if it reads a load that a store of the first iteration could have changed.

use lanefold_ir::{Effects, Inst, Op, Value};
use rustc_hash::FxHashSet;

use crate::scope::Scope;
use crate::{AliasClass, Aliasing, Variance};

#[derive(Debug, Default)]
pub(crate) struct Invariants {
    pub(crate) insts: FxHashSet<Inst>,
    /// Those that are right only if the runtime checks pass.
    unchecked: FxHashSet<Inst>,
}

impl Invariants {
    pub(crate) fn new(scope: Scope<'_>, aliasing: &mut Aliasing<'_>) -> Invariants {
        let function = scope.function;
        let mut found = Invariants::default();
        let mut stored: FxHashSet<AliasClass> = FxHashSet::default();
        for &block in scope.blocks() {
            let always_runs =
                scope.exiting().chain([scope.latch]).all(|end| scope.info.dominators.dominates(block, end));
            for inst in function.insts(block) {
                let (data, effects) = (&function[inst], function.effects(inst));
                if let (Op::Store(_), &[_, address]) = (&data.op, &data.operands[..]) {
                    stored.insert(aliasing.class(inst, address));
                }
                let inside =
                    || data.operands.iter().filter_map(|value| value.inst()).filter(|&def| scope.holds(def));
                if effects.intersects(Effects::WRITES | Effects::PINNED)
                    || !inside().all(|def| found.insts.contains(&def))
                {
                    continue;
                }
                let mut is_unchecked = inside().any(|def| found.unchecked.contains(&def));
                let is_load = matches!(data.op, Op::Load(_));
                if !effects.is_empty()
                    && (!always_runs || is_unchecked || effects.contains(Effects::READS) && !is_load)
                {
                    continue;
                }
                if let (true, &[address]) = (is_load, &data.operands[..]) {
                    let class = aliasing.class(inst, address);
                    is_unchecked = stored.iter().any(|&store| aliasing.may_alias(store, class));
                }
                found.insts.insert(inst);
                found.unchecked.extend(is_unchecked.then_some(inst));
            }
        }
        found
    }

    pub(crate) fn variance(&self, value: Value) -> Variance {
        match value.inst() {
            Some(inst) if self.unchecked.contains(&inst) => Variance::InvariantIfChecked,
            Some(inst) if !self.insts.contains(&inst) => Variance::Varying,
            _ => Variance::Invariant,
        }
    }
}
