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
use crate::plan::{Replacements, Tidiness};
use crate::{Plan, RecipeId, RecipeKind, VpBlock};

pub(super) fn simplify(plan: &mut Plan, _: &Target) {
    let was_folded = plan.tidiness.contains(Tidiness::FOLDED);
    let (keeps_parameters, mut old) = (blocks_with_unseen_edges(plan), Vec::with_capacity(64));
    let (mut replaced, mut incoming) =
        (Replacements::new(plan), plan.block_table::<SmallVec<[RecipeId; 4]>>());
    for block in std::mem::take(plan.blocks_mut()) {
        if incoming[block].is_empty() && !plan.blocks().is_empty() {
            continue;
        }
        plan.blocks_mut().push(block);
        if !keeps_parameters[block] && !plan.parameters(block).is_empty() {
            drop_agreed_parameters(plan, block, &incoming[block], &mut replaced);
        }
        old.append(plan.recipes_mut(block));
        for id in old.drain(..) {
            let may_fold = replaced.apply(&mut plan[id]) || !was_folded;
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
            if may_fold && let Some(folded) = fold(plan, &plan[id]) {
                let ty = plan[id].ty;
                replaced.insert(id, folded.into_value(plan, ty));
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
fn blocks_with_unseen_edges(plan: &Plan) -> SecondaryMap<VpBlock, bool> {
    let (mut seen, mut found) = (plan.block_table(), plan.block_table());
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
