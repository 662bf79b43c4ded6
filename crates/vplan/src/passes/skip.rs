//! Branches around a replicate region that gives no value, when none of its lanes is active.
//!
//! ```text
//! region(%m) { store ... }    =>    if any(%m) { region(%m) { store ... } }
//! ```

use itertools::Itertools;
use lanefold_ir::Type;
use lanefold_target::Target;

use crate::{Emitter, Pace, Plan, RecipeKind};

pub(super) fn skip_idle(plan: &mut Plan, _: &Target) {
    if !plan.has(|recipe| matches!(recipe.kind, RecipeKind::BranchOnMask)) {
        return;
    }
    // A tail is folded to keep the code small, and two lanes are tested as fast one by one.
    for (block, _) in
        plan.loops().filter(|(_, region)| region.pace != Pace::Folded && region.vf > 2).collect_vec()
    {
        let recipes = plan.take_recipes(block);
        let mut is_skipping = false;
        for (at, &id) in recipes.iter().enumerate() {
            let emit = &mut Emitter::for_recipe(plan, block, id);
            if let (RecipeKind::BranchOnMask, &[mask]) = (&emit.plan[id].kind, &emit.plan[id].operands[..]) {
                let after = recipes[at..]
                    .iter()
                    .skip_while(|&&id| emit.plan[id].kind != RecipeKind::EndRegion)
                    .nth(1);
                is_skipping = emit.ty(mask).is_vector()
                    && after.is_none_or(|&after| emit.plan[after].kind != RecipeKind::PredicatedPhi);
                if is_skipping {
                    let any = emit.any(mask);
                    emit.emit(RecipeKind::BranchOnMask, Type::Void, &[any]);
                }
            }
            emit.plan.recipes_mut(block).push(id);
            if emit.plan[id].kind == RecipeKind::EndRegion && std::mem::take(&mut is_skipping) {
                emit.emit(RecipeKind::EndRegion, Type::Void, &[]);
            }
        }
    }
}
