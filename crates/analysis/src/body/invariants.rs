//! The instructions of a loop that can run once, before it.
//!
//! A load from an invariant address counts, on the assumption that no store hits it: the dependence analysis still
//! sees the load, and proves or checks that. Hoisted code runs before those checks, so nothing that may trap is
//! hoisted if it reads a load that a store of the first iteration could have changed.

use lanefold_ir::{Effects, Inst, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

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
        let first_stores = first_stores(scope, aliasing);
        let mut first_clobbers = FxHashMap::default();
        let mut stores_so_far = 0;
        for &block in scope.blocks() {
            let always_runs =
                scope.exiting().chain([scope.latch]).all(|end| scope.info.dominators.dominates(block, end));
            for inst in function.insts(block) {
                let data = &function[inst];
                let effects = function.effects(inst);
                if let Op::Store(_) = data.op {
                    stores_so_far += 1;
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
                    let first_clobber = first_clobbers.entry(class).or_insert_with(|| {
                        aliasing.aliases(class).iter().filter_map(|store| first_stores.get(store)).min()
                    });
                    // In an inner loop, a store that stands later may still run first.
                    let is_inner = scope.info.loops.innermost(block) != Some(scope.id);
                    is_unchecked = first_clobber.is_some_and(|&store| is_inner || store < stores_so_far);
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

/// For each class that the loop stores to, how many stores come before its first.
fn first_stores(scope: Scope<'_>, aliasing: &mut Aliasing<'_>) -> FxHashMap<AliasClass, usize> {
    let function = scope.function;
    let mut first = FxHashMap::default();
    for (at, store) in scope.insts().filter(|&inst| matches!(function[inst].op, Op::Store(_))).enumerate() {
        first.entry(aliasing.class(store, function[store].operands[1])).or_insert(at);
    }
    first
}
