//! Folds constants through the plan, and drops the branches, blocks and parameters that they make needless.
//!
//! ```text
//! branch-on-cond false, scalar.ph(0)
//! jump vector.ph(0)                     =>   jump vector.ph
//! vector.ph(%done): ... %done ...            vector.ph: ... 0 ...
//! ```

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_target::Target;
use smallvec::SmallVec;

use crate::fold::fold;
use crate::plan::Replacements;
use crate::{Plan, RecipeId, RecipeKind, VpBlock};

pub(super) fn simplify(plan: &mut Plan, _: &Target) {
    let keeps_parameters = blocks_with_unseen_edges(plan);
    let mut replaced = Replacements::default();
    let mut incoming = SecondaryMap::<VpBlock, SmallVec<[RecipeId; 4]>>::new();
    for block in std::mem::take(plan.blocks_mut()) {
        if incoming[block].is_empty() && !plan.blocks().is_empty() {
            continue;
        }
        plan.blocks_mut().push(block);
        if !keeps_parameters[block] && !plan.parameters(block).is_empty() {
            drop_agreed_parameters(plan, block, &incoming[block], &mut replaced);
        }
        for id in plan.take_recipes(block) {
            replaced.apply(&mut plan[id]);
            if let RecipeKind::BranchOnCond(to) = plan[id].kind {
                match plan.as_int(plan[id].operands[0]) {
                    Some(condition) if condition.is_zero() => continue,
                    Some(_) if plan.region(block).is_none() => {
                        plan[id].kind = RecipeKind::Jump(to);
                        plan[id].operands.remove(0);
                    }
                    _ => {}
                }
            }
            if let Some(folded) = fold(plan, &plan[id]) {
                let ty = plan[id].ty;
                replaced.insert(id, folded.into_value(plan, ty));
                continue;
            }
            plan.recipes_mut(block).push(id);
            if let Some((to, _)) = plan[id].edge() {
                incoming[to].push(id);
            }
            if plan[id].is_terminator() {
                break;
            }
        }
    }
    replaced.apply_to_phis(plan);
}

/// Loops, the targets of backward edges, and the targets of edges that unrolling will multiply.
fn blocks_with_unseen_edges(plan: &Plan) -> SecondaryMap<VpBlock, bool> {
    let mut seen = SecondaryMap::<VpBlock, bool>::new();
    let mut found = SecondaryMap::new();
    for &block in plan.blocks() {
        let is_loop = plan.region(block).is_some();
        seen[block] = true;
        found[block] |= is_loop;
        for (to, _) in plan.recipes(block).iter().filter_map(|&id| plan[id].edge()) {
            found[to] |= is_loop || seen[to];
        }
    }
    found
}

fn drop_agreed_parameters(plan: &mut Plan, block: VpBlock, edges: &[RecipeId], replaced: &mut Replacements) {
    let parameters = std::mem::take(plan.parameters_mut(block));
    let agreed =
        |at: usize| edges.iter().filter_map(|&edge| Some(plan[edge].edge()?.1[at])).all_equal_value().ok();
    let agreed: SmallVec<[_; 4]> = (0..parameters.len()).map(agreed).collect();
    for &edge in edges {
        let mut is_kept =
            (agreed.len()..plan[edge].operands.len()).map(|_| true).chain(agreed.iter().map(Option::is_none));
        plan[edge].operands.retain(|_| is_kept.next() == Some(true));
    }
    for (parameter, agreed) in parameters.into_iter().zip(agreed) {
        match agreed {
            Some(value) => replaced.insert(parameter, value),
            None => plan.parameters_mut(block).push(parameter),
        }
    }
}
