//! Finds the blocks that run exactly when an earlier one does, and so can share its mask.

use itertools::Itertools;
use lanefold_ir::Block;
use rustc_hash::FxHashMap;

use crate::Loop;
use crate::scope::Scope;

/// For each block that runs exactly when its immediate dominator does, that dominator. A preheader stands for its whole
/// inner loop.
pub(super) fn rejoins(scope: Scope<'_>) -> FxHashMap<Block, Block> {
    [scope.id].into_iter().chain(scope.inner_loops()).flat_map(|id| rejoins_in(scope, id)).collect()
}

/// The same for the blocks of one loop that are in no deeper one.
fn rejoins_in(scope: Scope<'_>, id: Loop) -> Vec<(Block, Block)> {
    let loops = &scope.info.loops;
    let blocks = loops.blocks(id).iter().copied().filter(|&block| loops.innermost(block) == Some(id));
    let blocks = blocks.collect_vec();
    let position: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let end = blocks.len();
    let mut post_dominator = vec![end; end];
    for (at, &block) in blocks.iter().enumerate().rev() {
        let mut successors = Vec::new();
        for &next in scope.function.successors(block) {
            match (position.get(&next), loops.with_header(next)) {
                (Some(&later), _) if later > at => successors.push(later),
                (None, Some(inner)) if loops.parent(inner) == Some(id) => {
                    successors.extend(loops.exits(inner).iter().map(|(_, exit)| position[exit]));
                }
                // A lane that leaves an inner loop waits for the others. One that leaves the analysed loop ends the vector.
                _ if id != scope.id => successors.push(end),
                _ => {}
            }
        }
        let meet = successors.into_iter().reduce(|mut a, mut b| {
            while a != b {
                (a, b) = (post_dominator[a.min(b)], a.max(b));
            }
            a
        });
        post_dominator[at] = meet.unwrap_or(end);
    }
    let dominator = |block: Block| {
        let dominators = std::iter::successors(Some(block), |&block| scope.info.dominators.immediate(block));
        dominators.skip(1).find(|dominator| position.contains_key(dominator))
    };
    let pairs = blocks.iter().zip(post_dominator).filter_map(|(&block, at)| Some((*blocks.get(at)?, block)));
    pairs.filter(|&(after, block)| dominator(after) == Some(block)).collect()
}
