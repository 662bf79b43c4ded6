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
mod plan;
mod recurrence;

use itertools::Itertools;
use lanefold_analysis::{FunctionInfo, LoopForest};
use lanefold_ir::{Function, Inst, Module, Value};
use rustc_hash::FxHashMap;

use self::plan::Plan;
pub use self::recurrence::speculate_recurrence_phis;
use crate::dag::Copies;
use crate::dead::UseCounts;
use crate::edges::{self, Split};
use crate::edit;

/// Moves operations on phis onto the incoming edges, where they fold to a constant on at least one, and
/// returns whether anything changed. Only operations that cannot trap move. Inductions, reductions and other
/// loop-carried phis that depend on themselves are left alone.
pub fn speculate_phis(_module: &Module, function: &mut Function) -> bool {
    let info = FunctionInfo::new(function);
    let counts = UseCounts::new(function);
    let cyclic = cycles::members(function, function.all_insts());
    let plans = (info.cfg.reverse_postorder().iter())
        .filter_map(|&block| Plan::new(function, &info, &counts, &cyclic, block))
        .collect_vec();
    let phis = plans.iter().flat_map(|plan| carry_out(function, &info.loops, plan)).collect_vec();
    replace(function, &phis)
}

/// Computes the plan's results on every edge, and pairs each with the phi that gathers it.
fn carry_out(function: &mut Function, loops: &LoopForest, plan: &Plan) -> Vec<(Inst, Inst)> {
    let mut on_edge = FxHashMap::default();
    for edge in &plan.edges {
        let mut copies = Copies::default();
        for phi in function.phis(plan.block) {
            copies.set(phi, function[phi].incoming_from(edge.from).unwrap_or(phi.into()));
        }
        for (inst, constant) in &edge.folded {
            copies.set(*inst, function.constant(constant.clone()));
        }
        let splits = Vec::from_iter(edge.is_split.then(|| Split { from: vec![edge.from], suffix: "edge" }));
        let from = edges::split(function, loops, plan.block, &splits).pop().unwrap_or(edge.from);
        if let Some(end) = function.terminator(from) {
            for &original in &edge.copied {
                speculate(function, &mut copies, original, end);
            }
        }
        on_edge.insert(from, copies);
    }
    let sources =
        function.phis(plan.block).next().map(|phi| function[phi].blocks.clone()).unwrap_or_default();
    let gather = |&result: &Inst| {
        let incoming = sources.iter().map(|&from| (from, on_edge[&from].get(result.into())));
        (result, edit::add_phi(function, plan.block, result, ".phi", incoming))
    };
    plan.results.iter().map(gather).collect()
}

/// Copies an instruction to where it may see operands that it never saw, so its metadata promises nothing.
fn speculate(function: &mut Function, copies: &mut Copies, original: Inst, before: Inst) {
    let copy = copies.copy(function, original, before);
    function[copy].meta = function[copy].meta.speculated();
}

/// Replaces each instruction by its phi, removes what that leaves dead, and returns whether there was any.
fn replace(function: &mut Function, phis: &[(Inst, Inst)]) -> bool {
    if phis.is_empty() {
        return false;
    }
    let replacements: FxHashMap<Value, Value> =
        phis.iter().map(|&(old, phi)| (old.into(), phi.into())).collect();
    function.replace_uses(|value| replacements.get(&value).copied().unwrap_or(value));
    let suspects = phis.iter().flat_map(|&(old, phi)| [phi, old]).collect();
    UseCounts::new(function).remove_dead(function, suspects);
    true
}
