//! Makes values leave their loops through phis.
//!
//! A *gate* of a loop is a block outside it whose immediate dominator is inside: a dedicated exit, or a
//! block where several exits merge. Exactly one gate dominates each outside use of a loop's value, and that use
//! reads a phi in the gate instead. The new phi's operands are uses like any other, which repairs merges and
//! nests alike.

use cranelift_entity::SecondaryMap;
use lanefold_analysis::{FunctionInfo, Loop};
use lanefold_ir::{Block, Constant, Function, Inst, InstData, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Chosen;
use crate::insts;

/// Closes the chosen loops, whose exits must be dedicated.
pub(super) fn close_values(function: &mut Function, info: &FunctionInfo, chosen: &Chosen) -> bool {
    let mut pending = Vec::new();
    for user in function.all_insts() {
        pending.extend(
            uses(function, user).filter(|&(_, index)| escape(function, chosen, user, index).is_some()),
        );
    }
    if pending.is_empty() {
        return false;
    }
    let gates = Gates::new(function, info, chosen);
    let mut phis = FxHashMap::default();
    while let Some((user, index)) = pending.pop() {
        let Some(Escape { value, from, to }) = escape(function, chosen, user, index) else { continue };
        function[user].operands[index] = match gates.above(from, to) {
            Some(gate) => Value::Inst(*phis.entry((value, gate)).or_insert_with(|| {
                let edges = info.cfg.predecessors(gate).iter().map(|&block| (block, value.into()));
                let phi = insts::add_phi(function, gate, value, ".out", edges);
                pending.extend(uses(function, phi));
                phi
            })),
            // The use is never reached.
            None => function.constant(Constant::Poison(function[value].ty)),
        };
        // The gate may lie in an outer loop that this use is outside of too.
        pending.push((user, index));
    }
    true
}

fn uses(function: &Function, user: Inst) -> impl Iterator<Item = (Inst, usize)> + use<> {
    (0..function[user].operands.len()).map(move |index| (user, index))
}

/// A use, in the block `to`, of a value of a loop that does not hold that block.
struct Escape {
    value: Inst,
    from: Loop,
    to: Block,
}

fn escape(function: &Function, chosen: &Chosen, user: Inst, index: usize) -> Option<Escape> {
    let InstData { op, operands, blocks, .. } = &function[user];
    let value = operands[index].inst()?;
    let to = if matches!(op, Op::Phi) { blocks[index] } else { function.block_of(user)? };
    Some(Escape { value, from: chosen.left(function.block_of(value)?, to)?, to })
}

struct Gates {
    /// Each reachable block's place in a preorder of the dominator tree.
    rank: SecondaryMap<Block, Option<usize>>,
    /// Each loop's gates, by rank.
    of_loop: FxHashMap<Loop, Vec<Block>>,
}

impl Gates {
    fn new(function: &Function, info: &FunctionInfo, chosen: &Chosen) -> Gates {
        let mut children = SecondaryMap::<Block, SmallVec<[Block; 4]>>::new();
        children.resize(function.block_capacity());
        for &block in info.cfg.reverse_postorder() {
            if let Some(parent) = info.dominators.immediate(block) {
                children[parent].push(block);
            }
        }
        let mut gates = Gates { rank: SecondaryMap::new(), of_loop: FxHashMap::default() };
        gates.rank.resize(function.block_capacity());
        let mut pending = Vec::from_iter(function.entry());
        let mut ranks = 0..;
        while let Some(block) = pending.pop() {
            gates.rank[block] = ranks.next();
            pending.extend(&children[block]);
            let mut inside = info.dominators.immediate(block);
            while let Some(l) = inside.and_then(|inside| chosen.left(inside, block)) {
                gates.of_loop.entry(l).or_default().push(block);
                inside = info.loops.parent(l).map(|outer| info.loops.header(outer));
            }
        }
        gates
    }

    /// The gate of `l` that dominates `block`. No gate dominates another, so it is the last one up to `block`.
    fn above(&self, l: Loop, block: Block) -> Option<Block> {
        let gates = self.of_loop.get(&l)?;
        gates[..gates.partition_point(|&gate| self.rank[gate] <= self.rank[block])].last().copied()
    }
}
