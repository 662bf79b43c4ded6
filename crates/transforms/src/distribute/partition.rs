//! Decides which piece runs what.
//!
//! Pieces are parallel and serial by turns. One pass over the components finds the earliest turn on which the loop
//! can end, and a second runs each component as late as that allows, which leaves the fewest turns.

use std::collections::BTreeSet;

use itertools::Itertools;
use lanefold_analysis::{CycleKind, Refusal, Variance};
use lanefold_ir::{BinaryOp, CastOp, Function, Inst, Intrinsic, Op};
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::DistributeError;
use super::needs::{Part, Unsplit};

/// The most operations that a value may take and still not count as parallel work.
const CHEAP: u32 = 4;
/// The last piece takes all the turns from there on. Each piece walks the loop, so this keeps the time linear.
const MAX_PIECES: usize = 8;

type Graph = DiGraphMap<Part, (), FxBuildHasher>;

/// One of the new loops.
#[derive(Default)]
pub(super) struct Subloop {
    /// What it has its own copy of.
    pub(super) parts: FxHashSet<Part>,
    /// The values that it reads from buffers.
    pub(super) loads: BTreeSet<Inst>,
    /// The values that it writes to buffers.
    pub(super) saves: Vec<Inst>,
}

pub(super) struct Partition {
    /// In the order that they run.
    pub(super) pieces: Vec<Subloop>,
}

/// Where a component of the graph belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Parallel,
    Serial,
    /// In the first piece that needs it, of either kind.
    Once,
    /// In every piece that needs it.
    Repeated,
}

impl Role {
    fn suits(self, turn: usize) -> bool {
        self != if turn.is_multiple_of(2) { Role::Serial } else { Role::Parallel }
    }
}

impl Partition {
    pub(super) fn new(original: &Unsplit<'_>) -> Result<Partition, DistributeError> {
        let graph = graph(original)?;
        let mut components = kosaraju_scc(&graph);
        components.reverse();
        let mut roles = Roles::new(original);
        let components = components.into_iter().map(|parts| (roles.assign(&parts), parts)).collect_vec();
        let (homes, count) = homes(&graph, &components);
        if count < 2 {
            return Err(DistributeError::OnePiece);
        }

        let mut pieces = Vec::new();
        let mut buffered = BTreeSet::new();
        for index in (0..count).rev() {
            let is_home = |inst: &Inst| homes[&Part::Inst(*inst)] == index;
            let mut piece =
                Subloop { saves: buffered.iter().copied().filter(is_home).collect(), ..Subloop::default() };
            let roots = original.results().filter(is_home).chain(piece.saves.iter().copied());
            piece.parts = original.slice(roots, |part| {
                let foreign = part.inst().filter(|inst| roles.single.contains(inst) && !is_home(inst));
                piece.loads.extend(foreign);
                foreign.is_none()
            });
            buffered.extend(&piece.loads);
            pieces.push(piece);
        }
        pieces.reverse();
        Ok(Partition { pieces })
    }

    /// Whether a piece loads after an earlier one has stored, and so may find an input overwritten by a call in place.
    pub(super) fn loads_after_storing(&self, function: &Function) -> bool {
        let has = |piece: &Subloop, is_wanted: fn(&Op) -> bool| {
            piece.parts.iter().filter_map(|part| part.inst()).any(|inst| is_wanted(&function[inst].op))
        };
        let from_first_store =
            self.pieces.iter().skip_while(|piece| !has(piece, |op| matches!(op, Op::Store(_))));
        from_first_store.skip(1).any(|piece| has(piece, |op| matches!(op, Op::Load(_))))
    }

    /// The values that pass through buffers.
    pub(super) fn buffered(&self) -> impl Iterator<Item = Inst> + '_ {
        self.pieces.iter().flat_map(|piece| &piece.saves).copied()
    }
}

/// The live parts, with an edge to each from those that may not be in a later piece.
fn graph(original: &Unsplit<'_>) -> Result<Graph, DistributeError> {
    let Unsplit { function, analysis, body, .. } = *original;
    let live = original.slice(original.results(), |_| true);
    let analysed: FxHashSet<Inst> = analysis.accesses().iter().map(|access| body[access.node].inst).collect();
    let mut graph = Graph::default();
    for &part in live.iter().sorted() {
        graph.add_node(part);
        graph.extend(original.needs(part).into_iter().map(|needed| (needed, part)));
        let Part::Inst(inst) = part else { continue };
        match function[inst].op {
            // The flattened body can do without a load that only steers a branch of no consequence.
            Op::Load(_) | Op::Store(_) if !analysed.contains(&inst) => {
                return Err(Refusal::Instruction(inst).into());
            }
            // A serial value is stored where it is made: a buffer would take a store as well.
            Op::Store(_) => {
                let stored = function[inst].operands.first().and_then(|value| value.inst());
                let cycle = |stored| analysis.cycle_of(original.node(stored)?);
                let serial =
                    stored.filter(|&stored| cycle(stored).is_some_and(|it| it.kind == CycleKind::Serial));
                graph.extend(serial.map(|stored| (part, Part::Inst(stored))));
            }
            _ => {}
        }
    }
    let in_memory = original.memory_order().map(|(first, second)| (Part::Inst(first), Part::Inst(second)));
    graph.extend(in_memory.filter(|(first, second)| live.contains(first) && live.contains(second)));
    Ok(graph)
}

/// The first piece that holds each part, and the number of pieces. The components are in topological order.
fn homes(graph: &Graph, components: &[(Role, Vec<Part>)]) -> (FxHashMap<Part, usize>, usize) {
    let neighbours = |parts: &[Part], direction, turns: &FxHashMap<Part, usize>| {
        let neighbours = parts.iter().flat_map(|&part| graph.neighbors_directed(part, direction));
        neighbours.filter_map(|other| turns.get(&other).copied()).minmax().into_option()
    };
    let mut earliest = FxHashMap::default();
    let mut end = 0;
    for (role, parts) in components {
        let ready = neighbours(parts, Incoming, &earliest).map_or(0, |(_, latest)| latest);
        let turn = ready + usize::from(!role.suits(ready));
        earliest.extend(parts.iter().map(|&part| (part, turn)));
        end = end.max(turn);
    }
    let mut turns = FxHashMap::default();
    let mut start = end;
    for (role, parts) in components.iter().rev() {
        let due = neighbours(parts, Outgoing, &turns).map_or(end, |(first, _)| first);
        let turn = due - usize::from(!role.suits(due));
        turns.extend(parts.iter().map(|&part| (part, turn)));
        start = start.min(turn);
    }
    let piece = |turn: usize| (turn - start).min(MAX_PIECES - 1);
    (turns.into_iter().map(|(part, turn)| (part, piece(turn))).collect(), piece(end) + 1)
}

/// Gives each component its role, after those that it needs.
struct Roles<'a> {
    original: &'a Unsplit<'a>,
    on_serial_cycles: FxHashSet<Inst>,
    /// The accesses that a store of the loop may come between.
    ordered: FxHashSet<Inst>,
    /// The operations that it takes to compute a value from inductions, invariants and cycles.
    costs: FxHashMap<Inst, u32>,
    /// The instructions that only one piece runs. Any piece may repeat a branch.
    single: FxHashSet<Inst>,
}

impl<'a> Roles<'a> {
    fn new(original: &'a Unsplit<'a>) -> Self {
        Roles {
            original,
            on_serial_cycles: original.analysis.refusals().iter().flat_map(Refusal::instructions).collect(),
            ordered: original.memory_order().flat_map(<[Inst; 2]>::from).collect(),
            costs: FxHashMap::default(),
            single: FxHashSet::default(),
        }
    }

    fn assign(&mut self, parts: &[Part]) -> Role {
        let original = self.original;
        let function = original.function;
        let insts =
            parts.iter().filter_map(|part| part.inst()).filter(|&inst| !function[inst].op.is_terminator());
        let insts = insts.collect_vec();
        let is_work = match insts[..] {
            [inst] => {
                let cost = self.cost(inst);
                self.costs.insert(inst, cost);
                // What only widens a value or makes an address of it goes with its user, so buffers stay narrow.
                cost > CHEAP
                    && !matches!(function[inst].op, Op::Gep(_) | Op::Cast(CastOp::ZExt | CastOp::SExt))
            }
            _ => insts.iter().any(|&inst| original.is_header_phi(inst) && !self.is_free(inst)),
        };
        let role = if insts.iter().any(|inst| self.on_serial_cycles.contains(inst)) {
            Role::Serial
        } else if is_work || insts.iter().any(|&inst| matches!(function[inst].op, Op::Store(_))) {
            Role::Parallel
        } else if insts.iter().all(|&inst| self.is_repeatable(inst)) {
            return Role::Repeated;
        } else {
            Role::Once
        };
        self.single.extend(insts);
        role
    }

    /// Whether a second copy would give the same value, with no buffer of its own.
    fn is_repeatable(&self, inst: Inst) -> bool {
        self.original.function.is_repeatable(inst)
            && !self.ordered.contains(&inst)
            && !self.original.operands(inst).any(|operand| self.single.contains(&operand))
    }

    /// Whether a value is invariant or follows from the number of the iteration.
    fn is_free(&self, inst: Inst) -> bool {
        let node = self.original.node(inst).map(|node| &self.original.body[node]);
        node.is_some_and(|node| node.formula.is_some() || node.variance != Variance::Varying)
    }

    fn cost(&self, inst: Inst) -> u32 {
        let own = match self.original.function[inst].op {
            _ if self.is_free(inst) => return 0,
            Op::Gep(_) | Op::Phi => 0,
            Op::Binary(op) if op.is_division() => CHEAP + 1,
            Op::Binary(BinaryOp::FDiv | BinaryOp::FRem) | Op::Intrinsic(Intrinsic::Sqrt) => CHEAP + 1,
            _ => 1,
        };
        let operands = self.original.operands(inst).filter_map(|operand| self.costs.get(&operand));
        operands.fold(own, |sum, &cost| sum.saturating_add(cost))
    }
}
