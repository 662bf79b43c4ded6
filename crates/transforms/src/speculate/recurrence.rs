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
use super::{cycles, replace, speculate};
use crate::dag::Copies;
use crate::dead::UseCounts;
use crate::{edges, edit};

/// Turns `f(phi(c, x))` into `phi(f(c), f(x))` for the first-order recurrences of the loop that `header` heads,
/// and returns whether anything changed.
///
/// It does so only where the start `c` is a constant, the old phi goes away and the carried type gets no wider.
/// A phi that depends on itself, such as an induction or a reduction, is never touched. Nor is a loop with
/// several latches or entry edges.
pub fn speculate_recurrence_phis(module: &Module, function: &mut Function, header: Block) -> bool {
    let info = FunctionInfo::new(function);
    let Some(l) = info.loops.with_header(header) else { return false };
    let (mut recurrences, known) = find_recurrences(function, &info, l);
    if recurrences.iter().all(|recurrence| recurrence.chain.is_empty()) {
        return false;
    }
    let counts = UseCounts::new(function);
    let cyclic =
        cycles::members(function, info.loops.blocks(l).iter().flat_map(|&block| function.insts(block)));
    recurrences.retain(|recurrence| !cyclic.contains(&recurrence.phi));
    for recurrence in &mut recurrences {
        recurrence.shorten(module, function, &counts);
    }
    let mut body_starts = FxHashMap::default();
    let carry = |recurrence: &Recurrence| {
        let &result = recurrence.chain.last()?;
        let start = function.constant(known.get(&result)?.clone());
        let before = recurrence.place(function, &info, l, &mut body_starts)?;
        let mut copies = Copies::default();
        copies.set(recurrence.phi, recurrence.previous);
        for &original in &recurrence.chain {
            speculate(function, &mut copies, original, before);
        }
        let incoming = [(recurrence.entry, start), (recurrence.latch, copies.get(result.into()))];
        Some((result, edit::add_phi(function, header, result, ".phi", incoming)))
    };
    let phis = recurrences.iter().filter_map(carry).collect_vec();
    replace(function, &phis)
}

/// A header phi with a constant start.
struct Recurrence {
    phi: Inst,
    entry: Block,
    latch: Block,
    previous: Value,
    /// What the header computes from this phi and constants, in order. All of it folds on entry.
    chain: Vec<Inst>,
}

/// The candidates, and the value of each of their instructions in the first iteration.
fn find_recurrences(function: &Function, info: &FunctionInfo, l: Loop) -> (Vec<Recurrence>, Known) {
    let header = info.loops.header(l);
    let (mut recurrences, mut known, mut owners) = (Vec::new(), Known::default(), FxHashMap::default());
    for phi in function.phis(header) {
        let edges = function[phi].incoming().sorted_by_key(|&(from, _)| info.loops.contains(l, from));
        if let Some(((entry, start), (latch, previous))) = edges.collect_tuple()
            && let Some(start) = function.as_constant(start)
        {
            known.insert(phi, Constant::clone(start));
            owners.insert(phi, recurrences.len());
            recurrences.push(Recurrence { phi, entry, latch, previous, chain: Vec::new() });
        }
    }
    for inst in edit::body(function, header) {
        if let Ok(Some(&owner)) =
            edit::operand_insts(function, inst).map(|used| owners.get(&used)).all_equal_value()
            && fold::is_speculatable(function, inst)
            && fold::learn(function, inst, &mut known)
        {
            owners.insert(inst, owner);
            recurrences[owner].chain.push(inst);
        }
    }
    (recurrences, known)
}

impl Recurrence {
    /// Cuts the chain after the last instruction that is no wider than the phi and takes over from it: nothing
    /// further on uses the phi or an earlier part of the chain.
    fn shorten(&mut self, module: &Module, function: &Function, counts: &UseCounts) {
        let size = |inst: Inst| module.store_size(function[inst].ty);
        let (mut open_uses, mut length) = (counts.of(self.phi), 0);
        for (index, &inst) in self.chain.iter().enumerate() {
            open_uses -= edit::operand_insts(function, inst).count();
            if open_uses == 0 && size(inst) <= size(self.phi) {
                length = index + 1;
            }
            if counts.of(inst) == 0 {
                break;
            }
            open_uses += counts.of(inst);
        }
        self.chain.truncate(length);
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
                Op::Phi => *body_starts.entry(home).or_insert_with(|| edit::body(function, home).next()),
                _ => function.next_inst(inst),
            },
            _ => function.terminator(self.latch).filter(|_| !edges::is_pad(function, self.latch)),
        }
    }
}
