//! Removes recipes that nothing needs, and those that repeat an earlier one.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use lanefold_ir::Effects;
use lanefold_target::Target;
use rustc_hash::FxBuildHasher;

use crate::{Plan, Recipe, RecipeId, RecipeKind};

pub(super) fn remove_dead(plan: &mut Plan, _: &Target) {
    let is_root = |&id: &RecipeId| {
        plan[id].effects().intersects(Effects::WRITES | Effects::PINNED)
            && !matches!(plan[id].kind, RecipeKind::HeaderPhi { .. })
    };
    let (mut pending, mut is_live) = (Vec::with_capacity(128), plan.table::<bool>());
    plan.all_recipes().filter(is_root).for_each(|root| pending.push(root));
    while let Some(id) = pending.pop() {
        is_live[id] = true;
        for &operand in &plan[id].operands {
            if !std::mem::replace(&mut is_live[operand], true) {
                pending.push(operand);
            }
        }
    }
    plan.retain(|id| is_live[id]);
}

/// Works within each block, and outside regions, so that the earlier recipe always dominates.
pub(super) fn merge_common(plan: &mut Plan, _: &Target) {
    let (mut seen, mut block, mut depth) = (HashTable::<RecipeId>::with_capacity(56), None, 0);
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
        let hash = |id: &RecipeId| FxBuildHasher.hash_one(computation(&plan[*id]));
        let is_same = |&other: &RecipeId| computation(&plan[other]) == computation(recipe);
        Some(*seen.entry(hash(&id), is_same, hash).or_insert(id).get())
    });
}

/// All that decides a recipe's value.
fn computation(recipe: &Recipe) -> impl std::hash::Hash + Eq {
    (&recipe.operands[..], &recipe.kind, recipe.ty, recipe.flags)
}
