//! Finds the values that only feed the addresses of accesses that run lane by lane. A vector of them would only be taken
//! apart again, so they are computed as scalars from the start.
//!
//! ```text
//! %i = load <4> idx[n];  %at = gep table, %i        for each lane l:
//! for each lane l: load extract(%at, l)        =>     load table[load idx[n + l]]
//! ```

use cranelift_entity::EntitySet;
use lanefold_ir::{BinaryOp, Op};

use crate::outline::{OutlineRecipe, ValueId};
use crate::planner::Selection;
use crate::{Prerequisite, Site};

pub(super) fn address_lanes(site: &Site<'_>, selection: &Selection<'_>) -> EntitySet<ValueId> {
    let outline = site.outline;
    let mut by_lane = EntitySet::new();
    let mut whole = EntitySet::new();
    if !selection.iter().any(|(_, strategy)| strategy.prerequisite() == Prerequisite::AddressLanes) {
        return by_lane;
    }
    // These users come before what they use, and all others after it.
    for (_, recipe) in outline.recipes() {
        whole.extend(recipe.phis().iter().map(|phi| phi.backedge));
        whole.extend(recipe.inner_phis().map(|phi| phi.backedge));
        whole.extend(recipe.accesses().iter().filter_map(|access| access.stored_earlier));
    }
    let mut found = EntitySet::new();
    for &(id, strategy) in selection.iter().rev() {
        let recipe = &outline[id];
        let mut operands = recipe.operands();
        if let Some(result) = cheap_result(site, recipe)
            && by_lane.contains(result)
            && !whole.contains(result)
        {
            found.insert(result);
            by_lane.extend(operands);
            continue;
        }
        if strategy.prerequisite() == Prerequisite::AddressLanes {
            for address in recipe.accesses().iter().flat_map(|it| [it.address, it.index]).flatten() {
                by_lane.insert(address);
                operands
                    .remove(operands.iter().position(|&it| it == address).expect("an address is an operand"));
            }
        }
        whole.extend(operands);
    }
    found.extend(by_lane.iter().filter(|&value| outline.formula(value).is_some() && !whole.contains(value)));
    found
}

/// The value of a recipe that costs little as scalars.
fn cheap_result(site: &Site<'_>, recipe: &OutlineRecipe) -> Option<ValueId> {
    use BinaryOp::{Add, Shl, Sub};
    match recipe {
        OutlineRecipe::Widen(it)
            if matches!(it.op, Op::Gep(_) | Op::Cast(_) | Op::Binary(Add | Sub | Shl)) =>
        {
            Some(it.result)
        }
        OutlineRecipe::Access(load) if !load.is_store() && load.access.is_consecutive() => {
            let is_plain = !site.is_masked(load.mask) && !site.outline.has_search();
            is_plain.then_some(load.value)
        }
        _ => None,
    }
}
