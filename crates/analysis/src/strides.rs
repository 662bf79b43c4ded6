//! Guesses that a stride which is only known at run time is one. Each guess becomes an assumption.

use itertools::Itertools;
use lanefold_ir::{Int, IntPredicate, Op};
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
    let ones = strides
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
