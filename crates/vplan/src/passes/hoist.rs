//! Moves what is the same in every pass of a loop into its preheader: broadcasts, powers, periodic loads.
//! What is the same in every iteration of an inner loop moves before that loop.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_ir::Effects;
use lanefold_target::Target;

use crate::plan::set_of;
use crate::{Plan, RecipeKind, Role, VpBlock};

pub(super) fn hoist(plan: &mut Plan, _: &Target) {
    for (block, region) in plan.loops().collect_vec() {
        let mut inside = set_of(plan.parameters(block).iter().copied());
        let mut always_runs = true;
        for id in plan.take_recipes(block) {
            let recipe = &plan[id];
            always_runs &= !matches!(
                recipe.kind,
                RecipeKind::BranchOnCond(_) | RecipeKind::BranchOnMask | RecipeKind::While
            );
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
        hoist_out_of_inner_loops(plan, block);
    }
}

fn hoist_out_of_inner_loops(plan: &mut Plan, block: VpBlock) {
    // The recipes so far of the block and of each open loop, and the position there of the list that holds each.
    let mut open = vec![Vec::new()];
    let mut depth = SecondaryMap::<_, usize>::new();
    for id in plan.take_recipes(block) {
        let recipe = &plan[id];
        if let RecipeKind::BeginLoop(_) = recipe.kind {
            open.push(Vec::new());
        }
        depth[id] = open.len() - 1;
        if recipe.effects().is_empty() {
            depth[id] = recipe.operands.iter().map(|&operand| depth[operand]).max().unwrap_or(0);
        }
        open[depth[id]].push(id);
        if recipe.kind == RecipeKind::EndLoop {
            for id in open.pop().expect("a loop is open") {
                depth[id] = open.len() - 1;
                open[depth[id]].push(id);
            }
        }
    }
    *plan.recipes_mut(block) = open.pop().expect("the block itself stays open");
}
