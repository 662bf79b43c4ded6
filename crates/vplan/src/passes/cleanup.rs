//! Removes recipes that nothing needs, and those that repeat an earlier one.

use cranelift_entity::EntitySet;
use lanefold_ir::Effects;
use lanefold_target::Target;
use rustc_hash::FxHashMap;

use crate::{Plan, RecipeId, RecipeKind};

pub(super) fn remove_dead(plan: &mut Plan, _: &Target) {
    let is_root = |&id: &RecipeId| {
        !matches!(plan[id].kind, RecipeKind::HeaderPhi { .. } | RecipeKind::InnerPhi)
            && plan[id].effects().intersects(Effects::WRITES | Effects::PINNED)
    };
    let mut pending = Vec::from_iter(plan.all_recipes().filter(is_root));
    let mut is_live = EntitySet::new();
    while let Some(id) = pending.pop() {
        if is_live.insert(id) {
            pending.extend_from_slice(&plan[id].operands);
        }
    }
    plan.retain(|id| is_live.contains(id));
}

/// Works within each block or body of an inner loop, and outside regions, so that the earlier recipe always dominates.
pub(super) fn merge_common(plan: &mut Plan, _: &Target) {
    let mut seen = FxHashMap::default();
    let mut open_regions = 0;
    let mut open_loops = Vec::new();
    plan.rewrite(|emit, id| {
        let recipe = &emit.plan[id];
        match recipe.kind {
            RecipeKind::BranchOnMask => open_regions += 1,
            RecipeKind::EndRegion => open_regions -= 1,
            RecipeKind::While => open_loops.push(id),
            RecipeKind::EndLoop => _ = open_loops.pop(),
            _ => {}
        }
        if open_regions > 0 || !recipe.effects().is_empty() {
            return None;
        }
        let place = (emit.block(), open_loops.last().copied());
        let computation = (place, recipe.kind.clone(), recipe.ty, recipe.operands.clone(), recipe.flags);
        Some(*seen.entry(computation).or_insert(id))
    });
}
