//! Splits a loop where a load and a store cross, that walk one row from opposite ends.
//!
//! ```text
//! for i in 0..n:                      m = (n - 1) / 2
//!   a[i] = f(a[n - 1 - i])    =>      for i in 0..m:     a[i] = f(a[n - 1 - i])
//!                                     a[m] = f(a[n - 1 - m])
//!                                     for i in m + 1..n: a[i] = f(a[n - 1 - i])
//! ```
//!
//! Each piece makes the loop's own check that the two do not overlap, and passes it. A split is right at any index.

use lanefold_analysis::{Claim, Evolution, Expr, Refusal};
use lanefold_ir::{Inst, Int, Op};

use crate::pivot::split_around;
use crate::{Original, Proposal, Rewrite};

/// Two accesses that cross are apart on either side of one iteration.
pub(crate) struct SplitAtCrossing;

impl Rewrite for SplitAtCrossing {
    fn name(&self) -> &str {
        "split-at-crossing"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let analysis = original.analysis?;
        if !analysis.accesses().iter().any(|access| access.stride.is_some_and(|stride| stride < 0)) {
            return None;
        }
        let mut pairs = Vec::new();
        for refusal in analysis.refusals() {
            let &Refusal::Overlap(a, b) = refusal else { return None };
            pairs.push(([a, b], true));
        }
        for assumption in analysis.assumptions() {
            if let Claim::Disjoint(a, b) = assumption.claim() {
                pairs.push(([a, b], false));
            }
        }
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let (count, _) = evolution.whole_count()?;
        let index = pairs.into_iter().find_map(|(pair, overlap)| {
            let (gap, pace) = approach(original, &mut evolution, pair)?;
            let exprs = &mut evolution.exprs;
            let bits = exprs.bits(gap);
            // Two that only meet at the loop's end, as in a reversal by swaps, are apart as it stands.
            let count = exprs.resize(count, bits);
            let travel = exprs.scale(count, pace);
            let closing = exprs.int(Int::new(bits, 2 * pace));
            (overlap || exprs.differ_by_a_constant(gap, travel)).then(|| exprs.udiv(gap, closing))
        })?;
        // The address of an access that never runs may be poison.
        let index = evolution.exprs.freeze(index);
        split_around(original, evolution.exprs, index)
    }
}

/// For two accesses that walk towards each other at one pace, the bytes between them at first, and that pace.
fn approach(original: &Original<'_>, evolution: &mut Evolution<'_>, pair: [Inst; 2]) -> Option<(Expr, i128)> {
    let [a, b] = pair.map(|inst| {
        let data = &original.function[inst];
        evolution.affine(data.operands[usize::from(matches!(data.op, Op::Store(_)))])
    });
    let (a, b) = a.zip(b)?;
    let exprs = &mut evolution.exprs;
    let step = exprs.as_int(a.step)?.signed();
    if a.base != b.base || step == 0 || exprs.as_int(b.step)?.signed() != -step {
        return None;
    }
    let gap = exprs.sub(b.start, a.start);
    Some((exprs.scale(gap, step.signum()), step.abs()))
}
