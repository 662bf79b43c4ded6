//! Adds preheaders, latches and dedicated exits. Splitting the edges into one block leaves the predecessors
//! of every other as they were, so one analysis serves a whole step.

use itertools::Itertools;
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Block, Function, Op};
use rustc_hash::FxBuildHasher;

use super::Chosen;
use crate::edges::{self, Split};

/// Gathers the edges that enter each loop into a preheader, and its backedges into a latch.
pub(super) fn split_header_edges(function: &mut Function, info: &FunctionInfo, chosen: &Chosen) -> bool {
    let mut changed = false;
    for &l in &chosen.loops {
        let header = info.loops.header(l);
        let (latches, entries): (Vec<Block>, Vec<Block>) =
            info.cfg.predecessors(header).iter().partition(|&&from| info.loops.contains(l, from));
        let jumps = |block| function.terminator(block).is_some_and(|last| function[last].op == Op::Jump);
        let mut splits = Vec::new();
        if !matches!(entries[..], [only] if jumps(only)) {
            splits.push(Split { from: entries, suffix: "preheader" });
        }
        if !matches!(latches[..], [only] if info.loops.innermost(only) == Some(l)) {
            splits.push(Split { from: latches, suffix: "latch" });
        }
        changed |= !edges::split(function, &info.loops, header, &splits).is_empty();
    }
    changed
}

/// Gives each loop its own way into every exit that it shares.
pub(super) fn split_exit_edges(function: &mut Function, info: &FunctionInfo, chosen: &Chosen) -> bool {
    let mut changed = false;
    let exits = chosen.loops.iter().flat_map(|&l| info.loops.exits(l)).map(|&(_, exit)| exit);
    for exit in exits.unique_with_hasher(FxBuildHasher) {
        let left = |&from: &Block| chosen.left(from, exit);
        let predecessors = info.cfg.predecessors(exit).iter().copied();
        let groups = predecessors.sorted_by_key(left).collect_vec();
        let groups = groups.chunk_by(|a, b| left(a) == left(b)).collect_vec();
        if groups.len() > 1 {
            let leaving = groups.into_iter().filter(|group| group.first().and_then(left).is_some());
            let splits = leaving.map(|from| Split { from: from.to_vec(), suffix: "exit" }).collect_vec();
            changed |= !edges::split(function, &info.loops, exit, &splits).is_empty();
        }
    }
    changed
}
