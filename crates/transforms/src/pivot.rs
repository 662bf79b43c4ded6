//! Loops that read one element, the *pivot*, of the row that they write.
//!
//! ```text
//! for j in 0..n: d[j] = min(d[j], d[k] + e[j])
//! ```
//!
//! As it stands, such a loop fails its check that no store hits `d[k]`. Yet only one iteration does. One rewrite splits
//! the loop there, and the other checks beforehand that this iteration changes nothing.

mod hoist;
mod split;

use lanefold_analysis::{Claim, Evolution, Expr, Refusal};
use lanefold_ir::{Inst, Op, Value};

pub(crate) use self::hoist::HoistUnchanged;
pub(crate) use self::split::{SplitAtWrite, split_around};
use crate::Original;

/// An invariant load, and a store that walks over its element.
struct Pivot {
    load: Inst,
    store: Inst,
    /// The iteration that stores to the element. If the store moves away from it, this is beyond any trip count.
    index: Expr,
}

impl Pivot {
    /// The first pivot of a loop that nothing else blocks, and the evolution that its index is an expression of.
    fn find<'a>(original: &Original<'a>) -> Option<(Pivot, Evolution<'a>)> {
        let Original { module, function, info, id, .. } = *original;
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
        if pairs.is_empty() {
            return None;
        }
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let pivot = pairs.into_iter().find_map(|pair| Pivot::of(original, &mut evolution, pair))?;
        Some((pivot, evolution))
    }

    fn of(original: &Original<'_>, evolution: &mut Evolution<'_>, [a, b]: [Inst; 2]) -> Option<Pivot> {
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
        if are_counters_of_one_loop(original, &exprs.leaves(gap)) {
            return None;
        }
        let distance = exprs.scale(gap, step.signed().signum());
        let pace = exprs.scale(written.step, step.signed().signum());
        let index = exprs.udiv(distance, pace);
        // The address of an access that never runs may be poison.
        Some(Pivot { load, store, index: exprs.freeze(index) })
    }
}

/// LLVM gives `k` and `k + 1` a phi each. A row that starts at the one never meets a pivot at the other.
fn are_counters_of_one_loop(original: &Original<'_>, values: &[Value]) -> bool {
    let function = original.function;
    let home = |value: &Value| function.block_of(value.inst().filter(|&inst| function[inst].op == Op::Phi)?);
    matches!(values, [a, b] if home(a).is_some() && home(a) == home(b))
}
