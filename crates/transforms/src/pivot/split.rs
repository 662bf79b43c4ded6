//! Splits a loop at the one iteration that writes its pivot.
//!
//! ```text
//! for j in 0..n:                      for j in 0..k:     d[j] = f(d[j], d[k])
//!   d[j] = f(d[j], d[k])              d[k] = f(d[k], d[k])
//!                                     for j in k + 1..n: d[j] = f(d[j], d[k])
//! ```
//!
//! Each piece makes the loop's own check, and passes it. A split is right at any index, so nothing here rests on having
//! found the right one.

use lanefold_analysis::{Expr, Exprs};

use super::Pivot;
use super::hoist::Hoist;
use crate::editor::Expander;
use crate::{Original, Proposal, Rewrite};

/// A pivot is invariant on either side of one iteration.
pub(crate) struct SplitAtWrite;

impl Rewrite for SplitAtWrite {
    fn name(&self) -> &str {
        "split-at-write"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let (pivot, mut evolution) = Pivot::find(original)?;
        evolution.whole_count()?;
        // The pieces would be priced as long loops, which hides that each has a tail and a set-up of its own.
        if Hoist::new(original).is_some() {
            return None;
        }
        split_around(original, evolution.exprs, pivot.index)
    }
}

/// One loop for the iterations before `index`, which must not be poison, and one for those after it.
pub(crate) fn split_around(original: &Original<'_>, mut exprs: Exprs, index: Expr) -> Option<Proposal> {
    let index = exprs.resize(index, 64);
    let mut expander = Expander::new(exprs);

    let mut editor = original.edit();
    let first = editor.split(original.module, |builder| expander.expand(builder, index))?;
    editor.peel()?;
    let loops = vec![(first, 0.5), (original.header(), 0.5)];
    Some(Proposal { loops, rivals_scalar_loop: true, ..editor.finish() })
}
