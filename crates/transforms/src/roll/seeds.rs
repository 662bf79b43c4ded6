//! The places in a stretch from which bundles grow: adjacent stores, sums, and results that other code uses.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Flags, Function, Inst, Op, Value};

use super::likeness::in_classes;
use super::stretch::{Stretch, accessed_type, lane_bytes};

/// The fewest lanes that are worth a vector, and the most that one takes.
pub(super) const MIN_LANES: usize = 3;
pub(super) const MAX_LANES: usize = 64;
/// The fewest terms in a sum, which also has its lanes to add up.
pub(super) const MIN_TERMS: usize = 8;

/// The stores that fill runs of adjacent elements. Runs of one length in one array are one seed, as the rows of a block are.
pub(super) fn adjacent_stores(function: &Function, stretch: &Stretch) -> Vec<Vec<Inst>> {
    let stores = stretch.insts.iter().copied().filter(|&inst| matches!(function[inst].op, Op::Store(_)));
    let place = |inst: Inst| stretch.place(inst).expect("a store has a place");
    let mut seeds = Vec::new();
    for array in in_classes(stores, |&store| (place(store).base, accessed_type(function, store))) {
        let Some(size) = lane_bytes(accessed_type(function, array[0])) else { continue };
        let mut runs = Vec::new();
        for mut row in in_classes(array, |&store| &place(store).terms) {
            row.sort_by_key(|&store| place(store).offset);
            let are_adjacent =
                |&a: &Inst, &b: &Inst| place(b).offset.wrapping_sub(place(a).offset) == size.into();
            runs.extend(row.chunk_by(are_adjacent).filter(|run| run.len() > 1).map(<[_]>::to_vec));
        }
        for block in in_classes(runs, Vec::len) {
            seeds.extend(
                block.concat().chunks(MAX_LANES).filter(|it| it.len() >= MIN_LANES).map(<[_]>::to_vec),
            );
        }
    }
    seeds
}

/// The values that a later iteration or code outside the stretch uses, as named accumulators are.
pub(super) fn results(function: &Function, stretch: &Stretch) -> Vec<Inst> {
    let carried = stretch.phis.iter().flat_map(|&phi| &function[phi].operands);
    let carried = carried.filter_map(|&value| stretch.holding(value));
    let used = stretch.insts.iter().copied().filter(|&inst| stretch.is_used_elsewhere(inst));
    used.chain(carried).filter(|&inst| lane_bytes(function[inst].ty).is_some()).unique().collect()
}

pub(super) fn may_have_a_sum(function: &Function, stretch: &Stretch) -> bool {
    stretch.insts.iter().filter(|&&inst| is_addition(function, inst)).count() + 1 >= MIN_TERMS
}

/// The additions of the tree below `root`, that one first, and its terms.
pub(super) fn sum(
    function: &Function,
    stretch: &Stretch,
    root: Inst,
    is_free: impl Fn(Inst) -> bool,
) -> Option<(Vec<Inst>, Vec<Value>)> {
    if !is_addition(function, root) {
        return None;
    }
    let is_inner = |&inst: &Inst| is_addition(function, inst) && is_free(inst) && stretch.has_one_use(inst);
    let mut additions = vec![root];
    let mut terms = Vec::new();
    let mut pending = function[root].operands.to_vec();
    while let Some(value) = pending.pop() {
        match stretch.holding(value).filter(is_inner) {
            Some(inst) => {
                additions.push(inst);
                pending.extend(&function[inst].operands);
            }
            None => terms.push(value),
        }
    }
    Some((additions, terms))
}

fn is_addition(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    let is_disjoint = data.op == Op::Binary(BinaryOp::Or) && data.flags.contains(Flags::DISJOINT);
    (data.op == Op::Binary(BinaryOp::Add) || is_disjoint) && lane_bytes(data.ty).is_some()
}
