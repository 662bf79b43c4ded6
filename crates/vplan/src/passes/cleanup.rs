//! Removes recipes that nothing needs, and those that repeat an earlier one.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use lanefold_ir::Effects;
use lanefold_target::Target;
use rustc_hash::FxBuildHasher;

use crate::plan::{Replacements, Tidiness};
use crate::{Plan, Recipe, RecipeId, RecipeKind};

/// Users come after what they use, so one sweep from the end finds all that is live, but for what feeds a backedge.
pub(super) fn remove_dead(plan: &mut Plan, _: &Target) {
    if plan.tidiness.contains(Tidiness::LIVE) {
        return;
    }
    plan.tidiness |= Tidiness::LIVE;
    let (mut is_live, mut pending, mut all_are_live) = (plan.table::<bool>(), Vec::new(), true);
    plan.all_recipes().rev().for_each(|id| {
        let (recipe, is_phi) = (&plan[id], matches!(plan[id].kind, RecipeKind::HeaderPhi { .. }));
        if !is_live[id] && (is_phi || !recipe.effects().intersects(Effects::WRITES | Effects::PINNED)) {
            all_are_live = false;
            return;
        }
        is_live[id] = true;
        let (earlier, later) = recipe.operands.split_at(recipe.operands.len() - usize::from(is_phi));
        earlier.iter().for_each(|&operand| is_live[operand] = true);
        pending.extend(later.iter().copied().filter(|&operand| !is_live[operand]));
    });
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_live[id], true) {
            pending.extend_from_slice(&plan[id].operands);
        }
    }
    if !all_are_live {
        plan.retain(|id| is_live[id]);
    }
}

/// Works within each block, and outside regions, so that the earlier recipe always dominates.
pub(super) fn merge_common(plan: &mut Plan, _: &Target) {
    let (mut seen, mut replaced) = (HashTable::<RecipeId>::with_capacity(56), Replacements::new(plan));
    // What a merged recipe used, its twin still uses.
    let (mut has_replaced, stays) = (false, plan.tidiness & Tidiness::LIVE);
    for at in 0..plan.blocks().len() {
        let (block, mut depth) = (plan.blocks()[at], 0);
        let mut recipes = std::mem::take(plan.recipes_mut(block));
        seen.clear();
        recipes.retain(|&id| {
            if has_replaced {
                replaced.apply(&mut plan[id]);
            }
            let (plan, recipe) = (&*plan, &plan[id]);
            depth += i32::from(matches!(recipe.kind, RecipeKind::BranchOnMask));
            depth -= i32::from(matches!(recipe.kind, RecipeKind::EndRegion));
            if depth > 0 || !recipe.effects().is_empty() {
                return true;
            }
            let hash = |&id: &RecipeId| FxBuildHasher.hash_one((&plan[id].operands[..], &plan[id].kind));
            let is_same = |&other: &RecipeId| computation(&plan[other]) == computation(recipe);
            let first = *seen.entry(hash(&id), is_same, hash).or_insert(id).get();
            if first != id {
                replaced.insert(id, first);
                has_replaced = true;
            }
            first == id
        });
        *plan.recipes_mut(block) = recipes;
    }
    replaced.apply_to_phis(plan);
    plan.tidiness = stays;
}

/// All that decides a recipe's value.
fn computation(recipe: &Recipe) -> impl Eq {
    (&recipe.operands[..], &recipe.kind, recipe.ty, recipe.flags)
}
