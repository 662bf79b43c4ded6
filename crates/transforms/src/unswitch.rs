//! Moves a branch on an invariant out of a loop, where it guards accesses that would otherwise need masks.
//!
//! ```text
//! for i in 0..n:                       if has_bottom:  for i in 0..n: top[i] = x; bottom[i] = y
//!   top[i] = x                  =>     else:           for i in 0..n: top[i] = x
//!   if has_bottom: bottom[i] = y
//! ```
//!
//! LLVM does this too, but only to small loops.

use itertools::Itertools;
use lanefold_analysis::Operand;
use lanefold_ir::{Block, Int, Op};

use crate::editor;
use crate::settle::keep_side;
use crate::{Original, Proposal, Rewrite};

pub(crate) struct Unswitch;

impl Rewrite for Unswitch {
    fn name(&self) -> &str {
        "unswitch"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let analysis = original.analysis.filter(|it| it.iterations().is_exact && !it.is_nest())?;
        let Original { module, function, info, id, .. } = *original;
        let body = analysis.body();
        let is_guarded = |block: Block| {
            let mut strided = analysis
                .accesses()
                .iter()
                .filter(|access| !access.is_consecutive() && access.stride != Some(0));
            strided.any(|access| {
                let node = &body[access.node];
                function.block_of(node.inst) == Some(block)
                    && node.guard.is_some_and(|guard| body.is_invariant(guard))
            })
        };
        let forks = info.loops.blocks(id).iter().filter(|&&block| block != analysis.frame().latch);
        let (fork, condition) = forks.copied().find_map(|block| {
            let branch = &function[editor::last(function, block)];
            let condition = *branch.operands.first().filter(|_| branch.op == Op::Branch)?;
            let is_from_outside = body.operand(condition) == Operand::Outside(condition);
            let is_open = function.as_constant(condition).is_none() && !branch.blocks.iter().all_equal();
            (is_from_outside && is_open && branch.blocks.iter().copied().any(is_guarded))
                .then_some((block, condition))
        })?;

        let mut editor = original.edit();
        let claim =
            format!("{} holds; if not, the other copy runs", module.display_value(function, condition));
        let copy = editor.specialize(&claim, condition, &[Int::new(1, 1)])?.remove(0);
        keep_side(editor.function(), copy.block(fork), 0);
        keep_side(editor.function(), fork, 1);
        let loops = vec![(copy.block(original.header()), 0.5), (original.header(), 0.5)];
        Some(Proposal { loops, ..editor.finish() })
    }
}
