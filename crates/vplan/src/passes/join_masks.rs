//! Tests an exit's mask of several registers as one. A back end would pack them all into bits, in every pass.
//!
//! ```text
//! leave if any(<16 x i1> %m)    =>    %wide = sext %m to <16 x i32>
//!                                     leave if any((low half of %wide | high half) < 0)
//! ```
//!
//! The lanes are widened to those of the comparison, where they already lie. LLVM packs any shuffle of `i1` lanes.

use lanefold_ir::{BinaryOp, IntPredicate, Op, Reduce, Type};
use lanefold_target::{Features, Target};
use rustc_hash::FxHashMap;

use crate::cost::Prices;
use crate::{Plan, Recipe, RecipeId, Role};

pub(super) fn join_masks(plan: &mut Plan, target: &Target) {
    let is_test =
        |recipe: &Recipe| recipe.role == Role::Search && recipe.op() == Some(&Op::Reduce(Reduce::Or));
    if target.has(Features::MASK_REGISTERS) || !plan.has(is_test) {
        return;
    }
    let prices = Prices::new(plan, target);
    let tests = plan.all_recipes().filter(|&id| is_test(&plan[id]));
    let in_registers: FxHashMap<RecipeId, Type> =
        tests.map(|id| (id, prices.physical(plan[id].operands[0]))).collect();
    plan.rewrite(|emit, id| {
        let ty = *in_registers.get(&id)?;
        if target.registers_for(ty) == 1 || !matches!(ty.int_bits(), Some(8 | 16 | 32 | 64)) {
            return None;
        }
        let mut joined = emit.resize(emit.plan[id].operands[0], ty.lane(), true);
        while target.registers_for(emit.ty(joined)) > 1 {
            let lanes = emit.ty(joined).lanes();
            assert!(lanes.is_power_of_two(), "a search has no odd VF");
            let low = emit.shuffle(joined, None, 0..lanes / 2);
            let high = emit.shuffle(joined, None, lanes / 2..lanes);
            joined = emit.binary(BinaryOp::Or, low, high);
        }
        let mask = emit.icmp_with(IntPredicate::Slt, joined, 0);
        Some(emit.any(mask))
    });
}
