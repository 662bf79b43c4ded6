//! Moves what is the same in every pass of a loop into its preheader: broadcasts, powers, periodic loads.

use itertools::Itertools;
use lanefold_ir::Effects;
use lanefold_target::Target;

use crate::plan::set_of;
use crate::{Plan, RecipeKind, Role};

pub(super) fn hoist(plan: &mut Plan, _: &Target) {
    for (block, region) in plan.loops().collect_vec() {
        let mut inside = set_of(plan.parameters(block).iter().copied());
        let mut always_runs = true;
        for id in plan.take_recipes(block) {
            let recipe = &plan[id];
            always_runs &= !matches!(recipe.kind, RecipeKind::BranchOnCond(_) | RecipeKind::BranchOnMask);
            let is_safe_load =
                always_runs && recipe.role == Role::StableLoad && !recipe.effects().contains(Effects::WRITES);
            let may_move = recipe.effects().is_empty()
                || is_safe_load && !matches!(recipe.kind, RecipeKind::MaskedReplicate(_));
            if may_move && !recipe.operands.iter().any(|&operand| inside.contains(operand)) {
                plan.append(region.preheader, id);
            } else {
                inside.insert(id);
                plan.recipes_mut(block).push(id);
            }
        }
    }
}
