//! Removes recipes that nothing needs, and those that repeat an earlier one.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use lanefold_ir::Effects;
use lanefold_target::Target;
use rustc_hash::FxBuildHasher;

use crate::plan::Tidiness;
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
    let (mut seen, mut block, mut depth) = (HashTable::<RecipeId>::with_capacity(56), None, 0);
    // What a merged recipe used, its twin still uses.
    let stays = plan.tidiness & Tidiness::LIVE;
    plan.rewrite(|emit, id| {
        if block.replace(emit.block()) != block {
            seen.clear();
        }
        let (plan, recipe) = (emit.plan(), &emit.plan[id]);
        depth += match recipe.kind {
            RecipeKind::BranchOnMask => 1,
            RecipeKind::EndRegion => -1,
            _ => 0,
        };
        (depth == 0 && recipe.effects().is_empty()).then_some(())?;
        let hash = |&id: &RecipeId| FxBuildHasher.hash_one((&plan[id].operands[..], &plan[id].kind));
        let is_same = |&other: &RecipeId| computation(&plan[other]) == computation(recipe);
        Some(*seen.entry(hash(&id), is_same, hash).or_insert(id).get())
    });
    plan.tidiness = stays;
}

/// All that decides a recipe's value.
fn computation(recipe: &Recipe) -> impl Eq {
    (&recipe.operands[..], &recipe.kind, recipe.ty, recipe.flags)
}
