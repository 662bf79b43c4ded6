//! Folds constants through the plan, and drops the branches, blocks and parameters that they make needless.
//!
//! ```text
//! branch-on-cond false, scalar.ph(0)
//! jump vector.ph(0)                     =>   jump vector.ph
//! vector.ph(%done): ... %done ...            vector.ph: ... 0 ...
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};
use itertools::Itertools;
use lanefold_target::Target;

use crate::fold::fold;
use crate::plan::Replacements;
use crate::{Plan, RecipeId, RecipeKind, VpBlock};

pub(super) fn simplify(plan: &mut Plan, _: &Target) {
    let keeps_parameters = blocks_with_unseen_edges(plan);
    let (mut replaced, mut incoming) =
        (Replacements::default(), SecondaryMap::<VpBlock, Vec<RecipeId>>::new());
    for block in std::mem::take(plan.blocks_mut()) {
        if incoming[block].is_empty() && !plan.blocks().is_empty() {
            continue;
        }
        plan.blocks_mut().push(block);
        if !keeps_parameters.contains(block) {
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
            if let Some(value) = fold(plan, &plan[id].clone()) {
                replaced.insert(id, value);
                continue;
            }
            plan.recipes_mut(block).push(id);
            plan[id].edge().into_iter().for_each(|(to, _)| incoming[to].push(id));
            if plan[id].is_terminator() {
                break;
            }
        }
    }
    replaced.apply_to_phis(plan);
}

/// Loops, the targets of backward edges, and the targets of edges that unrolling will multiply.
fn blocks_with_unseen_edges(plan: &Plan) -> EntitySet<VpBlock> {
    let (mut seen, mut found) = (EntitySet::new(), EntitySet::new());
    for &block in plan.blocks() {
        seen.insert(block);
        let is_loop = plan.region(block).is_some();
        let targets = plan.recipes(block).iter().filter_map(|&id| Some(plan[id].edge()?.0));
        found.extend(targets.filter(|&to| is_loop || seen.contains(to)).chain(is_loop.then_some(block)));
    }
    found
}

fn drop_agreed_parameters(plan: &mut Plan, block: VpBlock, edges: &[RecipeId], replaced: &mut Replacements) {
    let parameters = std::mem::take(plan.parameters_mut(block));
    let agreed =
        |at: usize| edges.iter().filter_map(|&edge| Some(plan[edge].edge()?.1[at])).all_equal_value().ok();
    let agreed = (0..parameters.len()).map(agreed).collect_vec();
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
