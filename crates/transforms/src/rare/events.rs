//! Finds what seldom happens in a loop, and where an iteration can tell that it will.

use itertools::Itertools;
use lanefold_analysis::{CycleKind, FunctionInfo, Loop, LoopAnalysis, Refusal, blockers};
use lanefold_ir::{
    Block, Effects, FloatPredicate, Function, Inst, InstData, IntPredicate, Module, Op, Value,
};
use rustc_hash::FxHashSet;

use crate::editor::last;
use crate::{dag, insts};

/// A larger loop is not copied.
const MAX_INSTS: usize = 256;
/// Branch weights call a way rare if the other is taken this many times as often.
const RARITY: u64 = 32;

/// A condition under which an iteration is left to the original loop.
pub(super) struct Event {
    pub(super) block: Block,
    pub(super) condition: Value,
    pub(super) happens_if: bool,
    /// The instructions of its block that the condition comes from.
    pub(super) needed: Vec<Inst>,
}

pub(super) struct Events {
    pub(super) all: Vec<Event>,
    /// The blocks that an iteration without an event may run, the header first, and the loop's others.
    pub(super) usual: Vec<Block>,
    pub(super) rare: Vec<Block>,
}

/// What keeps a loop scalar.
struct Causes {
    /// A select that changes a state, and the value of its condition that makes it do so.
    select: Option<(Inst, bool)>,
    blocks: Vec<Block>,
}

impl Events {
    pub(super) fn find(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        id: Loop,
        analysis: Option<&LoopAnalysis>,
    ) -> Option<Events> {
        let loops = &info.loops;
        let (&[latch], [], blocks) = (loops.latches(id), loops.children(id), loops.blocks(id)) else {
            return None;
        };
        if blocks.iter().flat_map(|&block| function.insts(block)).nth(MAX_INSTS).is_some() {
            return None;
        }
        let Causes { select, blocks: causes } = match analysis {
            Some(analysis) => changes_of_state(function, analysis)?,
            None => Causes {
                select: None,
                blocks: blocks
                    .iter()
                    .copied()
                    .filter(|&it| blockers(function, &[it]).next().is_some())
                    .collect(),
            },
        };
        if select.is_none() && causes.is_empty() {
            return None;
        }
        let usual = usual_blocks(function, info, id, &causes);
        let rare = blocks.iter().copied().filter(|block| !usual.contains(block)).collect_vec();
        let mut usual_insts = usual.iter().flat_map(|&block| function.insts(block));
        if !usual.contains(&latch) || usual_insts.any(|inst| matches!(function[inst].op, Op::Opaque(_))) {
            return None;
        }

        // A call that gives a value is as likely the other half of the work as an exception.
        let mut rare_insts = rare.iter().flat_map(|&block| function.insts(block));
        let gives_a_value = rare_insts.any(|inst| {
            matches!(function[inst].op, Op::Opaque(_)) && !info.uses(function).users(inst).is_empty()
        });
        let mut all = Vec::new();
        let mut is_weighted = true;
        for &block in usual.iter().filter(|&&it| function.successors(it).iter().any(|to| rare.contains(to))) {
            let branch = &function[last(function, block)];
            let (Op::Branch, &[if_true, if_false]) = (&branch.op, &branch.blocks[..]) else { return None };
            let happens_if = rare.contains(&if_true);
            match module.branch_weights(&branch.meta).as_deref() {
                Some(&[a, b]) if !is_rare([a, b], happens_if) => return None,
                Some(_) => {}
                None if analysis.is_none()
                    && gives_a_value
                    && !is_special_case(function, branch, happens_if) =>
                {
                    return None;
                }
                None => is_weighted = false,
            }
            if !usual.contains(if happens_if { &if_false } else { &if_true }) {
                return None;
            }
            all.push(Event::new(function, block, branch.operands[0], happens_if)?);
        }
        if let Some((select, happens_if)) = select {
            let block = function.block_of(select).filter(|_| all.is_empty())?;
            all.push(Event::new(function, block, function[select].operands[0], happens_if)?);
        }
        // With nothing else to do, a loop is there for its calls.
        let does_work =
            usual.iter().any(|&block| stores(function, block)) || function.phis(blocks[0]).count() > 1;
        let can_start_again = all.iter().all(|event| !stores_before(function, info, &usual, event.block));
        (can_start_again && (is_weighted || does_work)).then_some(Events { all, usual, rare })
    }
}

impl Event {
    /// `None` if the condition cannot be computed before the stores of its block.
    fn new(function: &Function, block: Block, condition: Value, happens_if: bool) -> Option<Event> {
        let is_here = |inst: Inst| function.block_of(inst) == Some(block) && function[inst].op != Op::Phi;
        let needed = dag::collect(function, [condition], is_here);
        let mut after_a_store = insts::body(function, block).skip_while(|&inst| !writes(function, inst));
        let waits = after_a_store
            .any(|inst| needed.contains(&inst) && function.effects(inst).contains(Effects::READS));
        (!waits).then_some(Event { block, condition, happens_if, needed })
    }
}

/// Whether a branch goes this way only for one value, or for NaN.
fn is_special_case(function: &Function, branch: &InstData, way: bool) -> bool {
    match function.def(branch.operands[0]).map(|it| &it.op) {
        Some(Op::ICmp(IntPredicate::Eq) | Op::FCmp(FloatPredicate::Uno | FloatPredicate::Oeq)) => way,
        Some(Op::ICmp(IntPredicate::Ne) | Op::FCmp(FloatPredicate::Ord | FloatPredicate::Une)) => !way,
        _ => false,
    }
}

fn is_rare([if_true, if_false]: [u32; 2], happens_if: bool) -> bool {
    let (rare, usual) = if happens_if { (if_true, if_false) } else { (if_false, if_true) };
    u64::from(rare) * RARITY <= u64::from(usual)
}

/// If only serial cycles block a loop, and each of their phis keeps its value unless one condition holds, what changes them.
fn changes_of_state(function: &Function, analysis: &LoopAnalysis) -> Option<Causes> {
    let is_serial = |refusal: &Refusal| matches!(refusal, Refusal::SerialCycle(_) | Refusal::StrictFloat(_));
    if analysis.refusals().is_empty() || !analysis.refusals().iter().all(is_serial) {
        return None;
    }
    let mut selects = Vec::new();
    let mut blocks = Vec::new();
    for cycle in analysis.cycles().iter().filter(|cycle| cycle.kind == CycleKind::Serial) {
        // If the state has no say in when it changes, nothing suggests that it seldom does.
        let body = analysis.body();
        cycle.nodes.iter().find(|&&node| matches!(body[node].op, Op::ICmp(_) | Op::FCmp(_)))?;
        for phi in cycle.phis.iter().map(|&phi| body[phi].inst) {
            let next = function[phi].incoming_from(analysis.frame().latch)?.inst()?;
            let kept = function[next].operands.iter().position(|&it| it == phi.into())?;
            match function[next].op {
                Op::Select if kept > 0 => selects.push((next, kept == 2)),
                Op::Phi if function.block_of(next) != Some(analysis.frame().header) => {
                    blocks.extend(
                        function[next].incoming().filter(|&(_, it)| it != phi.into()).map(|(from, _)| from),
                    );
                }
                _ => return None,
            }
        }
    }
    let places = selects.iter().map(|&(it, sense)| (function.block_of(it), function[it].operands[0], sense));
    places.dedup().nth(1).is_none().then_some(Causes { select: selects.first().copied(), blocks })
}

/// The blocks that lie on a way from the header to the latch, or to an exit, with none of `causes` on it.
fn usual_blocks(function: &Function, info: &FunctionInfo, id: Loop, causes: &[Block]) -> Vec<Block> {
    let blocks = info.loops.blocks(id);
    let mut is_doomed: FxHashSet<Block> = causes.iter().copied().collect();
    for &block in blocks.iter().rev() {
        if function.successors(block).iter().all(|to| *to != blocks[0] && is_doomed.contains(to)) {
            is_doomed.insert(block);
        }
    }
    let mut usual = Vec::new();
    for &block in blocks.iter().filter(|block| !is_doomed.contains(block)) {
        if block == blocks[0] || info.cfg.predecessors(block).iter().any(|from| usual.contains(from)) {
            usual.push(block);
        }
    }
    usual
}

/// Whether an iteration may have stored in another block when it comes to this one.
fn stores_before(function: &Function, info: &FunctionInfo, usual: &[Block], block: Block) -> bool {
    let mut pending = vec![block];
    let mut seen = FxHashSet::default();
    while let Some(later) = pending.pop() {
        let earlier =
            info.cfg.predecessors(later).iter().filter(|from| later != usual[0] && usual.contains(from));
        pending.extend(earlier.filter(|&&from| seen.insert(from)));
    }
    seen.into_iter().any(|block| stores(function, block))
}

fn stores(function: &Function, block: Block) -> bool {
    function.insts(block).any(|inst| writes(function, inst))
}

fn writes(function: &Function, inst: Inst) -> bool {
    function.effects(inst).contains(Effects::WRITES)
}
