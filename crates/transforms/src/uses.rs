//! The users of a canonical loop's values, found in time that does not depend on the rest of the function.

use itertools::Itertools;
use lanefold_ir::Inst;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Original, insts};

pub(crate) struct LoopUses {
    users: FxHashMap<Inst, Vec<Inst>>,
    positions: FxHashMap<Inst, usize>,
}

impl LoopUses {
    pub(crate) fn new(original: &Original<'_>) -> LoopUses {
        let function = original.function;
        let exits = original.info.loops.exits(original.id).iter().map(|&(_, exit)| exit);
        let exit_phis = exits.unique_with_hasher(FxBuildHasher).flat_map(|exit| function.phis(exit));
        let mut users = FxHashMap::<Inst, Vec<Inst>>::default();
        for user in original.insts().chain(exit_phis) {
            for operand in insts::operand_insts(function, user) {
                users.entry(operand).or_default().push(user);
            }
        }
        LoopUses { users, positions: original.insts().zip(0..).collect() }
    }

    /// The users in the loop and among the phis of its exits, once per use.
    pub(crate) fn users(&self, inst: Inst) -> &[Inst] {
        self.users.get(&inst).map_or(&[], Vec::as_slice)
    }

    /// Whether `a` stands strictly before `b`, for two instructions of one block of the loop.
    pub(crate) fn comes_before(&self, a: Inst, b: Inst) -> bool {
        self.positions[&a] < self.positions[&b]
    }
}
