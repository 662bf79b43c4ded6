//! Turns an operation on phis into a phi of operations, where it folds to a constant on some edge.
//!
//! ```text
//! right: br join                               right: %y1 = add %x, 4
//! join:  %p = phi [6, left], [%x, right]  =>          br join
//!        %y = add %p, 4                        join:  %y = phi [10, left], [%y1, right]
//! ```
//!
//! An operation moves together with everything that it reads from its own block, or not at all. So no
//! expression is ever half translated, and no path runs more instructions than before. Every move is decided
//! before any is made.

mod cycles;
mod fold;
mod moves;
mod recurrence;

use itertools::Itertools;
use lanefold_analysis::{FunctionInfo, LoopForest};
use lanefold_ir::{Function, Inst, Module, Value};
use rustc_hash::FxHashMap;

use self::moves::Moves;
pub(crate) use self::recurrence::{SpeculateRecurrences, speculated};
use crate::dead::{self, UseCounts};
use crate::edges::{self, Split};
use crate::editor::Copies;
use crate::insts;

/// Moves operations on phis onto the incoming edges, where they fold to a constant on at least one, and
/// returns whether anything changed. Only operations that cannot trap move. Inductions, reductions and other
/// loop-carried phis that depend on themselves are left alone.
pub fn speculate_phis(_module: &Module, function: &mut Function) -> bool {
    let info = FunctionInfo::new(function);
    let counts = UseCounts::new(function);
    let cyclic = cycles::members(function, function.all_insts());
    let all_moves = (info.cfg.reverse_postorder().iter())
        .filter_map(|&block| Moves::new(function, &info, &counts, &cyclic, block))
        .collect_vec();
    let phis = all_moves.iter().flat_map(|moves| carry_out(function, &info.loops, moves)).collect_vec();
    if phis.is_empty() {
        return false;
    }
    dead::replace(function, &phis);
    true
}

/// Computes the results on every edge, and pairs each with the phi that gathers it.
fn carry_out(function: &mut Function, loops: &LoopForest, moves: &Moves) -> Vec<(Inst, Value)> {
    let mut on_edge = FxHashMap::default();
    for edge in &moves.edges {
        let mut copies = Copies::default();
        for phi in function.phis(moves.block) {
            copies.set(phi, function[phi].incoming_from(edge.from).unwrap_or(phi.into()));
        }
        for (inst, constant) in &edge.folded {
            copies.set(*inst, function.constant(constant.clone()));
        }
        let splits = Vec::from_iter(edge.is_split.then(|| Split { from: vec![edge.from], suffix: "edge" }));
        let from = edges::split(function, loops, moves.block, &splits).pop().unwrap_or(edge.from);
        if let Some(end) = function.terminator(from) {
            for &original in &edge.copied {
                speculate(function, &mut copies, original, end);
            }
        }
        on_edge.insert(from, copies);
    }
    let sources =
        function.phis(moves.block).next().map(|phi| function[phi].blocks.clone()).unwrap_or_default();
    let gather = |&result: &Inst| {
        let incoming = sources.iter().map(|&from| (from, on_edge[&from].get(result.into())));
        (result, insts::add_phi(function, moves.block, result, ".phi", incoming).into())
    };
    moves.results.iter().map(gather).collect()
}

/// Copies an instruction to where it may see operands that it never saw, so its metadata promises nothing.
fn speculate(function: &mut Function, copies: &mut Copies, original: Inst, before: Inst) {
    let copy = copies.copy(function, original, before);
    function[copy].meta = function[copy].meta.speculated();
}
