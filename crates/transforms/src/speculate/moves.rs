//! Decides what moves out of one block. One sweep from the top gives each instruction its verdict, unsafe ones
//! included, so no chain is walked twice.

use itertools::Itertools;
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Block, Constant, Function, Inst, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::{self, Known};
use crate::dead::UseCounts;
use crate::{dag, edges, insts};

/// Each predecessor gets its own copy, so this bounds both the growth of the code and the time.
const MAX_PREDECESSORS: usize = 16;

/// The moves out of one block.
pub(super) struct Moves {
    pub(super) block: Block,
    /// The moved instructions that something else uses. Each becomes a phi.
    pub(super) results: Vec<Inst>,
    /// One for each predecessor.
    pub(super) edges: Vec<Edge>,
}

/// What the moved instructions become on the way from one predecessor.
pub(super) struct Edge {
    pub(super) from: Block,
    pub(super) folded: Vec<(Inst, Constant)>,
    /// Those that must be computed, operands first.
    pub(super) copied: Vec<Inst>,
    /// Whether the copies need a block of their own.
    pub(super) is_split: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    /// It can move, and reads no phi of the block.
    Free,
    /// It can move, and reads a phi of the block.
    OnPhis,
    /// It cannot move, or reads something in the block that cannot.
    Unsafe,
}

impl Moves {
    pub(super) fn new(
        function: &Function,
        info: &FunctionInfo,
        counts: &UseCounts,
        cyclic: &FxHashSet<Inst>,
        block: Block,
    ) -> Option<Moves> {
        function.phis(block).next()?;
        let sources = info.cfg.predecessors(block).iter().copied().unique().collect_vec();
        if !(2..=MAX_PREDECESSORS).contains(&sources.len())
            || edges::is_pad(function, block)
            || !sources.iter().all(|&from| edges::can_redirect(function, from))
        {
            return None;
        }
        let is_header = info.loops.with_header(block).is_some();
        let mut known = sources.iter().map(|&from| constant_phis(function, block, from)).collect_vec();
        let roots = find_roots(function, block, &mut known, |phi| is_header && cyclic.contains(&phi));

        let is_local = |inst| function.block_of(inst) == Some(block) && function[inst].op != Op::Phi;
        let moved = dag::collect(function, roots.into_iter().map(Inst::into), is_local);
        let inner_uses = moved.iter().flat_map(|&inst| insts::operand_insts(function, inst)).counts();
        let is_result = |inst: &Inst| inner_uses.get(inst).is_none_or(|&uses| uses < counts.of(*inst));
        let results = moved.iter().copied().filter(is_result).collect_vec();

        let edge = |(from, mut known): (Block, Known)| {
            let is_copied = |inst| is_local(inst) && !known.contains_key(&inst);
            let copied = dag::collect(function, results.iter().map(|&inst| inst.into()), is_copied);
            let folded = moved.iter().filter_map(|inst| known.remove_entry(inst)).collect();
            let is_split = !copied.is_empty() && function.successors(from).len() > 1;
            Edge { from, folded, copied, is_split }
        };
        let edges = sources.into_iter().zip(known).map(edge).collect();
        let mut moves = Moves { block, results, edges };
        moves.spare_backedge(function, info);
        (!moves.results.is_empty()).then_some(moves)
    }

    /// Copies in a loop's only latch run once too often, on the way out. If everything folds on the way in,
    /// that evens out, and the loop can keep its shape.
    fn spare_backedge(&mut self, function: &Function, info: &FunctionInfo) {
        if let Some(l) = info.loops.with_header(self.block)
            && let Ok(edge) = self.edges.iter_mut().filter(|edge| !edge.copied.is_empty()).exactly_one()
            && info.loops.latches(l) == [edge.from]
            && info.loops.innermost(edge.from) == Some(l)
            && function.terminator(edge.from).is_some_and(|last| function[last].op == Op::Branch)
        {
            edge.is_split = false;
        }
    }
}

fn constant_phis(function: &Function, block: Block, from: Block) -> Known {
    let constant = |phi: Inst| Some((phi, function.as_constant(function[phi].incoming_from(from)?)?.clone()));
    function.phis(block).filter_map(constant).collect()
}

/// The instructions that read a phi, can move, and fold on some edge. Adds what folds to each edge's `known`.
fn find_roots(
    function: &Function,
    block: Block,
    known: &mut [Known],
    stays: impl Fn(Inst) -> bool,
) -> Vec<Inst> {
    let mut verdicts = FxHashMap::default();
    let mut roots = Vec::new();
    for inst in function.insts(block) {
        let verdict = match function[inst].op {
            Op::Phi if !stays(inst) => Verdict::OnPhis,
            _ if fold::is_speculatable(function, inst) => {
                let local = insts::operand_insts(function, inst).filter_map(|operand| verdicts.get(&operand));
                local.copied().max().unwrap_or(Verdict::Free)
            }
            _ => Verdict::Unsafe,
        };
        verdicts.insert(inst, verdict);
        if verdict != Verdict::Unsafe {
            let folds = known.iter_mut().map(|known| fold::learn(function, inst, known));
            if folds.filter(|&folds| folds).count() > 0 && verdict == Verdict::OnPhis {
                roots.push(inst);
            }
        }
    }
    roots
}
