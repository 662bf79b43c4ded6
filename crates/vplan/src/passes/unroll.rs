//! Unrolls each loop by its UF: one whole copy of the body after another.
//!
//! ```text
//! %old = phi %start, %x              %old = phi %start, %x.1
//! %x = load ...                =>    %x = load ...;    %s = splice %old, %x
//! %s = splice %old, %x               %x.1 = load ...;  %s.1 = splice %x, %x.1
//! ```
//!
//! A phi is handed from each part to the next, which is right for any phi. One marked `per_part` is copied instead,
//! so that the parts do not wait for each other. After the loop a value is the last part's, unless it is joined.

use itertools::Itertools;
use lanefold_target::Target;

use crate::plan::Replacements;
use crate::{Emitter, LoopRegion, Plan, RecipeId, RecipeKind, VpBlock};

pub(super) fn unroll(plan: &mut Plan, _: &Target) {
    for (block, region) in plan.loops().filter(|(_, region)| !region.is_unrolled).collect_vec() {
        let phis = plan.parameters(block).to_vec();
        let latch = plan.recipes_mut(block).pop().expect("a loop ends in its latch");
        let parts = copy_body(plan, block, region.uf, &phis);
        plan.recipes_mut(block).push(latch);
        let last = &parts[parts.len() - 1];
        for phi in phis {
            let &[start, backedge] = &plan[phi].operands[..] else {
                unreachable!("a header phi has two operands")
            };
            if !plan[phi].is_per_part() {
                plan[phi].operands[1] = last.get(backedge);
                continue;
            }
            for (part, at) in parts.iter().zip(0..) {
                let start = start_of_part(plan, region, start, at);
                plan[part.get(phi)].operands = [start, part.get(backedge)][..].into();
            }
        }
        let middle = plan[latch].edge().map(|(middle, _)| middle);
        let joins = middle
            .iter()
            .flat_map(|&middle| plan.recipes(middle))
            .filter(|&&id| plan[id].kind == RecipeKind::JoinParts);
        let joins = joins
            .map(|&id| (id, parts.iter().map(|part| part.get(plan[id].operands[0])).collect()))
            .collect_vec();
        let later = plan
            .blocks()
            .iter()
            .skip_while(|&&other| other != block)
            .skip(1)
            .flat_map(|&other| plan.contents(other));
        for id in later.chain([latch]).collect_vec() {
            last.apply(&mut plan[id]);
        }
        for (id, parts) in joins {
            plan[id].operands = parts;
        }
        *plan.region_mut(block) = Some(LoopRegion { is_unrolled: true, ..region });
    }
}

/// Appends parts 1 and up, and gives each part's names for the first part's values.
fn copy_body(plan: &mut Plan, block: VpBlock, count: u32, phis: &[RecipeId]) -> Vec<Replacements> {
    let body = plan.recipes(block).to_vec();
    let mut parts = vec![Replacements::default()];
    for _ in 1..count {
        let mut part = Replacements::default();
        for &phi in phis {
            if plan[phi].is_per_part() {
                let copy = plan.create(plan[phi].clone());
                plan.parameters_mut(block).push(copy);
                part.insert(phi, copy);
            } else {
                part.insert(phi, parts[parts.len() - 1].get(plan[phi].operands[1]));
            }
        }
        for &id in &body {
            let copy = plan.create(plan[id].clone());
            part.apply(&mut plan[copy]);
            part.insert(id, copy);
            plan.recipes_mut(block).push(copy);
        }
        parts.push(part);
    }
    parts
}

fn start_of_part(plan: &mut Plan, region: LoopRegion, start: RecipeId, part: u32) -> RecipeId {
    let (RecipeKind::SplitParts, &[whole]) = (&plan[start].kind, &plan[start].operands[..]) else {
        return start;
    };
    Emitter::for_recipe(plan, region.preheader, start).shuffle(
        whole,
        None,
        part * region.vf..(part + 1) * region.vf,
    )
}
