//! Splits edges of the control-flow graph, keeping phis and loop metadata right.

use itertools::Itertools;
use lanefold_analysis::LoopForest;
use lanefold_ir::{Block, Builder, Function, Meta, Op, Position};
use rustc_hash::FxHashMap;

use crate::{editor, insts};

/// Whether a block opens with an exception pad. Only unwinding may enter it, and only phis precede the pad.
pub(crate) fn is_pad(function: &Function, block: Block) -> bool {
    let first = insts::body(function, block).next();
    first.is_some_and(|first| matches!(&function[first].op, Op::Opaque(opaque) if opaque.is_pad))
}

/// Whether the edges out of a block may be split, other than those into a pad. Of the opaque terminators that
/// have such an edge, only `invoke` allows it.
pub(crate) fn can_redirect(function: &Function, block: Block) -> bool {
    let last = function.terminator(block);
    last.is_some_and(|last| !matches!(&function[last].op, Op::Opaque(opaque) if !opaque.unwinds))
}

/// The predecessors whose edges are to pass through one new block, and the suffix of its name.
pub(crate) struct Split {
    pub(crate) from: Vec<Block>,
    pub(crate) suffix: &'static str,
}

/// Adds a block for each split, which gathers those edges and jumps to `to`. Returns the new blocks.
pub(crate) fn split(function: &mut Function, loops: &LoopForest, to: Block, splits: &[Split]) -> Vec<Block> {
    let mut through = FxHashMap::default();
    let mut added = Vec::new();
    for Split { from, suffix } in splits {
        let Some(&last) = from.last() else { continue };
        let name = function.block_name(to).map(|name| format!("{}.{suffix}", String::from_utf8_lossy(name)));
        let block = function.add_block_after(last, &name.unwrap_or_default());
        let meta = meta_for_jump(function, loops, from, to);
        let mut builder = Builder::new(function, Position::End(block));
        builder.meta = meta;
        builder.jump(to);
        for &source in from {
            if through.insert(source, block).is_none()
                && let Some(branch) = function.terminator(source)
            {
                editor::retarget(function, branch, to, block);
            }
        }
        added.push(block);
    }
    if !added.is_empty() {
        mend_phis(function, to, &through);
    }
    added
}

/// The location of the first branch, and the `!llvm.loop` of those that stop being latches.
fn meta_for_jump(function: &mut Function, loops: &LoopForest, from: &[Block], to: Block) -> Meta {
    let mut location = None;
    let mut of_loop = None;
    for &source in from {
        let Some(branch) = function.terminator(source) else { continue };
        location.get_or_insert_with(|| function[branch].meta.location());
        if let (Some(l), Some(inner)) = (loops.with_header(to), loops.innermost(source))
            && loops.contains(l, source)
            && (inner == l || !loops.latches(inner).contains(&source))
        {
            of_loop = of_loop.or(function[branch].meta.take_loop());
        }
    }
    of_loop.or(location).unwrap_or_default()
}

/// Gives each phi of `to` one value from each added block: the one that its edges agree on, or a phi there.
fn mend_phis(function: &mut Function, to: Block, through: &FxHashMap<Block, Block>) {
    for phi in function.phis(to).collect_vec() {
        let mut edges = function[phi].incoming().map(|edge| (through.get(&edge.0), edge)).collect_vec();
        edges.sort_by_key(|&(block, _)| block);
        let mut incoming = Vec::with_capacity(edges.len());
        for group in edges.chunk_by(|a, b| a.0 == b.0) {
            let edges = group.iter().map(|&(_, edge)| edge);
            let Some(&block) = group[0].0 else {
                incoming.extend(edges);
                continue;
            };
            let agreed = edges.clone().map(|(_, value)| value).all_equal_value().ok();
            incoming.push((
                block,
                agreed.unwrap_or_else(|| insts::add_phi(function, block, phi, ".in", edges).into()),
            ));
        }
        let data = &mut function[phi];
        (data.blocks, data.operands) = incoming.into_iter().unzip();
    }
}
