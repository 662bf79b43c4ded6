//! Removes recipes that nothing needs, and those that repeat an earlier one.

use cranelift_entity::EntitySet;
use lanefold_ir::Effects;
use lanefold_target::Target;
use rustc_hash::FxHashMap;

use crate::{Plan, RecipeId, RecipeKind};

pub(super) fn remove_dead(plan: &mut Plan, _: &Target) {
    let is_root = |&id: &RecipeId| {
        plan[id].effects().intersects(Effects::WRITES | Effects::PINNED)
            && !matches!(plan[id].kind, RecipeKind::HeaderPhi { .. })
    };
    let (mut pending, mut live): (Vec<_>, _) =
        (plan.all_recipes().filter(is_root).collect(), EntitySet::new());
    while let Some(id) = pending.pop() {
        if live.insert(id) {
            pending.extend(&plan[id].operands);
        }
    }
    for block in plan.blocks().to_vec() {
        plan.parameters_mut(block).retain(|&id| live.contains(id));
        plan.recipes_mut(block).retain(|&id| live.contains(id));
    }
}

/// Works within each block, and outside regions, so that the earlier recipe always dominates.
pub(super) fn merge_common(plan: &mut Plan, _: &Target) {
    let (mut seen, mut block, mut depth) = (FxHashMap::default(), None, 0);
    plan.rewrite(|emit, id| {
        if block.replace(emit.block()) != block {
            seen.clear();
        }
        let recipe = &emit.plan[id];
        depth += i32::from(recipe.kind == RecipeKind::BranchOnMask)
            - i32::from(recipe.kind == RecipeKind::EndRegion);
        (depth == 0 && recipe.effects().is_empty()).then_some(())?;
        Some(
            *seen
                .entry((recipe.kind.clone(), recipe.ty, recipe.flags, recipe.operands.clone()))
                .or_insert(id),
        )
    });
}
