//! Guesses that a stride which is only known at run time is one. Each guess becomes an assumption.

use itertools::Itertools;
use lanefold_ir::{Int, IntPredicate, Op, Value};
use rustc_hash::FxBuildHasher;

use crate::body::Invariants;
use crate::scope::Scope;
use crate::{Claim, Evolution, Iterations};

/// Stores that are more steps apart than this are not taken for fields of one record.
const MAX_FIELDS: u128 = 8;

/// The loop's evolution and count, on the assumption that each symbolic stride is one.
pub(crate) fn versioned<'a>(scope: Scope<'a>, invariants: &Invariants) -> (Evolution<'a>, Iterations) {
    let Scope { module, function, info, id, .. } = scope;
    let mut evolution = Evolution::new(module, function, info, id, invariants.insts.clone(), Vec::new());
    let iterations = Iterations::new(scope, &mut evolution);
    // In a nest such a stride is the length of a row.
    if scope.is_nest() {
        return (evolution, iterations);
    }
    let accesses = scope
        .insts()
        .map(|inst| &function[inst])
        .filter(|data| matches!(data.op, Op::Load(_) | Op::Store(_)));
    let steps = accesses
        .filter_map(|data| Some(evolution.affine(*data.operands.last()?)?.step))
        .unique_with_hasher(FxBuildHasher)
        .collect_vec();
    let strides = steps.into_iter().filter_map(|step| evolution.symbolic_stride(step));
    let strides = strides.collect_vec();
    let lengths = if strides.is_empty() { Vec::new() } else { row_lengths(scope, &mut evolution) };
    let ones = strides
        .into_iter()
        .filter(|stride| !lengths.contains(stride))
        .unique_with_hasher(FxBuildHasher)
        .filter_map(|stride| Some((stride, Int::new(function.type_of(stride).int_bits()?, 1))))
        .collect_vec();
    if ones.is_empty() {
        return (evolution, iterations);
    }
    let mut unversioned = (evolution, iterations);
    let mut evolution = Evolution::new(module, function, info, id, invariants.insts.clone(), ones.clone());
    if records_overlap(scope, &mut evolution) && !records_overlap(scope, &mut unversioned.0) {
        return unversioned;
    }
    let mut iterations = Iterations::new(scope, &mut evolution);
    // A stride that is also the bound is one only when the loop is too short to matter.
    if evolution.exprs.unsigned_range(iterations.backedges).1 < 2 {
        return unversioned;
    }
    for (stride, one) in ones {
        let exprs = &mut evolution.exprs;
        let value = exprs.value(stride, one.ty());
        let one = exprs.int(one);
        let is_one = exprs.icmp(IntPredicate::Eq, value, one);
        iterations.assume(exprs, Claim::UnitStride(stride), is_one);
    }
    (evolution, iterations)
}

/// The values that end this loop or one around it. As a stride, such a value is the length of a row.
fn row_lengths(scope: Scope<'_>, evolution: &mut Evolution<'_>) -> Vec<Value> {
    let Scope { function, info, id, .. } = scope;
    let mut lengths = Vec::new();
    for level in std::iter::successors(Some(id), |&level| info.loops.parent(level)) {
        let branches = info.loops.latches(level).iter().filter_map(|&latch| function.terminator(latch));
        let tests = branches.filter_map(|branch| function.def(*function[branch].operands.first()?));
        for &limit in tests.filter(|test| matches!(test.op, Op::ICmp(_))).flat_map(|test| &test.operands) {
            let Some(limit) = evolution.affine(limit).and_then(|line| evolution.as_fixed(&line)) else {
                continue;
            };
            // The loop's own bound may be a count times the stride.
            let leaves = evolution.exprs.leaves(limit);
            if leaves.len() == 1 || level != id {
                lengths.extend(leaves);
            }
        }
    }
    lengths
}

/// Whether an iteration overwrites what its neighbour stored, as `p[0] = r; p[1] = g; p += step` does if `step` is
/// one. Then it hardly ever is.
fn records_overlap(scope: Scope<'_>, evolution: &mut Evolution<'_>) -> bool {
    let stores =
        scope.insts().map(|inst| &scope.function[inst]).filter(|data| matches!(data.op, Op::Store(_)));
    let fields = stores.filter_map(|data| {
        let line = evolution.affine(*data.operands.last()?)?;
        let step = evolution.exprs.as_int(line.step)?.signed().unsigned_abs();
        let (start, offset) = evolution.exprs.split_constant(line.start);
        (step > 0).then_some(((line.base, start, step), offset))
    });
    let mut neighbours = fields.sorted().tuple_windows();
    neighbours.any(|((record, low), (other, high))| {
        record == other && (1..=MAX_FIELDS).contains(&(high.abs_diff(low) / record.2))
    })
}
