//! Carries `f(x)` around a loop in place of `x`, when the loop reads the carried value only through `f`.
//!
//! ```text
//! %old = phi [0, entry], [%x, loop]        %y = phi [7, entry], [%y1, loop]
//! %y = xor %old, 7                    =>   %x = load ...
//! %x = load ...                            %y1 = xor %x, 7
//! ```
//!
//! The number of phis stays the same, none gets wider, and no block is added.

use itertools::Itertools;
use lanefold_analysis::{FunctionInfo, Loop};
use lanefold_ir::{Block, Constant, Function, Inst, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::fold::{self, Known};
use super::{cycles, speculate};
use crate::dead::UseCounts;
use crate::editor::Copies;
use crate::{Original, Proposal, Rewrite, edges, insts};

/// An operation that moves through a recurrence may save a splice.
pub(crate) struct SpeculateRecurrences;

impl Rewrite for SpeculateRecurrences {
    fn name(&self) -> &str {
        "speculate-recurrences"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let analysis = original.analysis?;
        let has_recurrence = analysis.recurrences().next().is_some();
        if has_recurrence && analysis.refusals().is_empty() { speculated(original) } else { None }
    }
}

/// Turns `f(phi(c, x))` into `phi(f(c), f(x))` for the loop's first-order recurrences.
///
/// It does so only where the start `c` is a constant, the old phi goes away and the carried type gets no wider.
/// A phi that depends on itself, such as an induction or a reduction, is never touched. Nor is a loop with
/// several latches or entry edges.
pub(crate) fn speculated(original: &Original<'_>) -> Option<Proposal> {
    let Original { module, function, info, id, .. } = *original;
    let (mut chains, known) = find_chains(function, info, id);
    let cyclic = cycles::members(function, original.insts());
    chains.retain(|chain| !chain.steps.is_empty() && !cyclic.contains(&chain.phi));
    if chains.is_empty() {
        return None;
    }
    let mut editor = original.edit();
    let function = editor.function();
    let counts = UseCounts::new(function);
    for chain in &mut chains {
        chain.shorten(module, function, &counts);
    }
    let mut body_starts = FxHashMap::default();
    let mut phis = Vec::new();
    for chain in &chains {
        let Some(&result) = chain.steps.last() else { continue };
        let Some(before) = chain.place(function, info, id, &mut body_starts) else { continue };
        let start = function.constant(known[&result].clone());
        let mut copies = Copies::default();
        copies.set(chain.phi, chain.previous);
        for &step in &chain.steps {
            speculate(function, &mut copies, step, before);
        }
        let incoming = [(chain.entry, start), (chain.latch, copies.get(result.into()))];
        phis.push((result, insts::add_phi(function, original.header(), result, ".phi", incoming).into()));
    }
    if phis.is_empty() {
        return None;
    }
    editor.replace(&phis);
    Some(editor.finish())
}

/// A header phi with a constant start, and the operations on it.
struct Chain {
    phi: Inst,
    entry: Block,
    latch: Block,
    previous: Value,
    /// What the header computes from this phi and constants, in order. All of it folds on entry.
    steps: Vec<Inst>,
}

/// The candidates, and the value of each of their instructions in the first iteration.
fn find_chains(function: &Function, info: &FunctionInfo, l: Loop) -> (Vec<Chain>, Known) {
    let header = info.loops.header(l);
    let mut recurrences = Vec::new();
    let mut known = Known::default();
    let mut owners = FxHashMap::default();
    for phi in function.phis(header) {
        let edges = function[phi].incoming().sorted_by_key(|&(from, _)| info.loops.contains(l, from));
        if let Some(((entry, start), (latch, previous))) = edges.collect_tuple()
            && let Some(start) = function.as_constant(start)
        {
            known.insert(phi, Constant::clone(start));
            owners.insert(phi, recurrences.len());
            recurrences.push(Chain { phi, entry, latch, previous, steps: Vec::new() });
        }
    }
    for inst in insts::body(function, header) {
        if let Ok(Some(&owner)) =
            insts::operand_insts(function, inst).map(|used| owners.get(&used)).all_equal_value()
            && fold::is_speculatable(function, inst)
            && fold::learn(function, inst, &mut known)
        {
            owners.insert(inst, owner);
            recurrences[owner].steps.push(inst);
        }
    }
    (recurrences, known)
}

impl Chain {
    /// Cuts the chain after the last instruction that is no wider than the phi and takes over from it: nothing
    /// further on uses the phi or an earlier part of the chain.
    fn shorten(&mut self, module: &Module, function: &Function, counts: &UseCounts) {
        let size = |inst: Inst| module.store_size(function[inst].ty);
        let mut open_uses = counts.of(self.phi);
        let mut length = 0;
        for (index, &inst) in self.steps.iter().enumerate() {
            open_uses -= insts::operand_insts(function, inst).count();
            if open_uses == 0 && size(inst) <= size(self.phi) {
                length = index + 1;
            }
            if counts.of(inst) == 0 {
                break;
            }
            open_uses += counts.of(inst);
        }
        self.steps.truncate(length);
    }

    /// The instruction that `f(x)` goes before. It follows `x` closely, so that the recurrence's users have no
    /// further to sink than they had.
    fn place(
        &self,
        function: &Function,
        info: &FunctionInfo,
        l: Loop,
        body_starts: &mut FxHashMap<Block, Option<Inst>>,
    ) -> Option<Inst> {
        let previous = self.previous.inst().and_then(|inst| Some((inst, function.block_of(inst)?)));
        match previous {
            Some((inst, _)) if function[inst].op.is_terminator() => None,
            Some((_, home)) if edges::is_pad(function, home) => None,
            Some((inst, home)) if info.loops.innermost(home) == Some(l) => match function[inst].op {
                Op::Phi => *body_starts.entry(home).or_insert_with(|| insts::body(function, home).next()),
                _ => function.next_inst(inst),
            },
            _ => function.terminator(self.latch).filter(|_| !edges::is_pad(function, self.latch)),
        }
    }
}
