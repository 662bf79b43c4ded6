//! Computes where an inner loop leaves its inductions, so that an index or a pointer which runs on through all the rows is
//! an induction of the outer loop too.
//!
//! ```text
//! for y in 0..h:                     for y in 0..h:
//!   for x in 0..w:             =>      for x in 0..w:
//!     sum += *p++ * v[x]                 sum += p[x] * v[x]
//!                                      p += w
//! ```

use itertools::Itertools;
use lanefold_ir::{Builder, Inst, Op, Position};

use crate::counted::{Counted, Line};
use crate::editor::{self, Expander};
use crate::{Original, Proposal, Rewrite, dag};

pub(crate) struct ComputeExitValues;

impl Rewrite for ComputeExitValues {
    fn name(&self) -> &str {
        "compute-exit-values"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { function, info, id, .. } = *original;
        let (&[latch], inner_loops @ [_, ..]) = (info.loops.latches(id), info.loops.children(id)) else {
            return None;
        };
        let handed_on = function.phis(original.header()).map(|phi| editor::incoming(function, phi, latch));
        let is_arithmetic = |inst: Inst| {
            let is_own = function.block_of(inst).is_some_and(|block| info.loops.innermost(block) == Some(id));
            is_own && (function[inst].op != Op::Phi || function[inst].operands.len() == 1)
        };
        let feeding = dag::collect(function, handed_on, is_arithmetic);
        if !feeding.iter().any(|&inst| function[inst].op == Op::Phi) {
            return None;
        }
        let mut inner_loops =
            inner_loops.iter().filter_map(|&inner| Counted::new(original, inner)).collect_vec();
        inner_loops.retain(|inner| inner.affine_results.iter().any(|(phi, _)| feeding.contains(phi)));
        if inner_loops.is_empty() {
            return None;
        }

        let mut editor = original.edit();
        let mut replacements = Vec::new();
        for Counted { preheader, latch, mut exprs, backedges, affine_results, .. } in inner_loops {
            let edited = editor.function();
            let mut builder = Builder::new(edited, Position::Before(editor::last(function, preheader)));
            builder.meta = function[editor::last(function, latch)].meta.location();
            let backedges = exprs.zext(backedges, 64);
            let mut expander = Expander::new(exprs);
            let last = expander.expand(&mut builder, backedges);
            for (phi, formula) in affine_results {
                let line = Line::expand(&mut builder, &mut expander, &formula);
                replacements.push((phi, line.at(&mut builder, last)));
            }
        }
        editor.replace(&replacements);
        Some(editor.finish())
    }
}
