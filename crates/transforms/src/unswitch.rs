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
use lanefold_ir::{Block, Builder, Cfg, Function, Int, Op, Position, Value};

use crate::editor;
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
        let claim = format!("{} holds or not", module.display_value(function, condition));
        let copy = editor.specialize(&claim, condition, &[Int::new(1, 1)])?.remove(0);
        keep_side(editor.function(), copy.block(fork), 0);
        keep_side(editor.function(), fork, 1);
        let loops = vec![(copy.block(original.header()), 0.5), (original.header(), 0.5)];
        Some(Proposal { loops, ..editor.finish() })
    }
}

/// Turns a branch into a jump to one of its sides, and removes the blocks that only the other led to.
fn keep_side(function: &mut Function, fork: Block, side: usize) {
    let was_reachable = Cfg::new(function).reverse_postorder().to_vec();
    let branch = editor::last(function, fork);
    let [kept, dropped] = [side, 1 - side].map(|side| function[branch].blocks[side]);
    let location = function[branch].meta.location();
    function.remove(branch);
    let mut builder = Builder::new(function, Position::End(fork));
    builder.meta = location;
    builder.jump(kept);
    forget_edge(function, fork, dropped);

    let cfg = Cfg::new(function);
    let dead = was_reachable.into_iter().filter(|&block| !cfg.is_reachable(block)).collect_vec();
    for &block in &dead {
        for successor in function.successors(block).to_vec() {
            forget_edge(function, block, successor);
        }
    }
    for block in dead {
        function.remove_block(block);
    }
}

fn forget_edge(function: &mut Function, from: Block, to: Block) {
    for phi in function.phis(to).collect_vec() {
        let kept: Vec<(Block, Value)> =
            function[phi].incoming().filter(|&(block, _)| block != from).collect();
        let data = &mut function[phi];
        (data.blocks, data.operands) = kept.into_iter().unzip();
    }
}
