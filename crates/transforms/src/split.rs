//! Splits a loop at the one iteration that writes an element which all of them read.
//!
//! ```text
//! for j in 0..n:                      for j in 0..k:     d[j] = f(d[j], d[k])
//!   d[j] = f(d[j], d[k])              d[k] = f(d[k], d[k])
//!                                     for j in k + 1..n: d[j] = f(d[j], d[k])
//! ```
//!
//! The loop as it stands fails its check that no store hits `d[k]`. Each piece makes the same check, and passes it. A
//! split is right at any index, so nothing here rests on having found the right one.

use lanefold_analysis::{Claim, Evolution, Expr, Refusal};
use lanefold_ir::{Inst, Op};

use crate::editor::Expander;
use crate::{Original, Proposal, Rewrite};

/// A load from the row that the loop writes may be invariant on either side of one iteration.
pub(crate) struct SplitAtWrite;

impl Rewrite for SplitAtWrite {
    fn name(&self) -> &str {
        "split-at-write"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let pairs = meeting_pairs(original)?;
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        evolution.whole_count()?;
        let index = pairs.into_iter().find_map(|pair| writing_iteration(original, &mut evolution, pair))?;
        let mut expander = Expander::new(evolution.exprs);

        let mut editor = original.edit();
        let first = editor.split(module, |builder| expander.expand(builder, index))?;
        editor.peel()?;
        let loops = vec![(first, 0.5), (original.header(), 0.5)];
        Some(Proposal { loops, rivals_scalar_loop: true, ..editor.finish() })
    }
}

/// The pairs of accesses whose check is sure or likely to fail, if there are any and nothing else blocks the loop.
fn meeting_pairs(original: &Original<'_>) -> Option<Vec<[Inst; 2]>> {
    let analysis = original.analysis?;
    let mut pairs = Vec::new();
    for refusal in analysis.refusals() {
        let &Refusal::Overlap(a, b) = refusal else { return None };
        pairs.push([a, b]);
    }
    for assumption in analysis.assumptions().iter().filter(|assumption| assumption.is_likely_to_fail()) {
        if let Claim::Disjoint(a, b) = assumption.claim() {
            pairs.push([a, b]);
        }
    }
    if pairs.is_empty() { None } else { Some(pairs) }
}

/// For an invariant load and a store that moves, the iteration that stores to the loaded element, as an `i64`. If the
/// store moves away from the element, that is beyond any trip count.
fn writing_iteration(
    original: &Original<'_>,
    evolution: &mut Evolution<'_>,
    [a, b]: [Inst; 2],
) -> Option<Expr> {
    let function = original.function;
    let (load, store) = match (&function[a].op, &function[b].op) {
        (Op::Load(_), Op::Store(_)) => (a, b),
        (Op::Store(_), Op::Load(_)) => (b, a),
        _ => return None,
    };
    let read = evolution.affine(function[load].operands[0])?;
    let written = evolution.affine(function[store].operands[1])?;
    let exprs = &mut evolution.exprs;
    let step = exprs.as_int(written.step)?;
    if read.base != written.base || !exprs.as_int(read.step)?.is_zero() || step.is_zero() {
        return None;
    }
    let gap = exprs.sub(read.start, written.start);
    let distance = exprs.scale(gap, step.signed().signum());
    let pace = exprs.scale(written.step, step.signed().signum());
    let index = exprs.udiv(distance, pace);
    let index = exprs.resize(index, 64);
    // The address of an access that never runs may be poison.
    Some(exprs.freeze(index))
}
