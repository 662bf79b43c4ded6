//! Unroll and jam: several iterations of an outer loop share one copy of its inner loops. With lanes on another level,
//! that makes a tile of registers.
//!
//! ```text
//! for i in 0..n:                     for i in (0..n).step_by(4):
//!   for j in 0..m:                     for j in 0..m:
//!     y[j] += a[i][j] * x[i]    =>       y[j] = y[j] + a[i][j] * x[i] + ... + a[i + 3][j] * x[i + 3]
//!                                    the loop as it was, for what is left or if a check fails
//! ```
//!
//! Each block runs for one iteration after the other, so every element sees its operations in their own order, and
//! floating point stays exact. What is the same in all iterations is computed once. The nest's runtime checks go before
//! it, and the accesses that they separate are marked, so that no loop inside checks them again.

mod emit;

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_analysis::{Claim, Loop, LoopAnalysis, MemoryAccess, Permissions};
use lanefold_ir::{Inst, Op};

use crate::{Check, Original, Proposal, Rewrite};

/// The iterations that are jammed. With four vectors of lanes, their accumulators take half of 32 registers.
const COPIES: u32 = 4;
/// The most instructions in a nest that is jammed. A larger body has enough work to overlap already.
const MAX_SIZE: usize = 128;

/// What the iterations gain by running together. Each is a rewrite, so they combine on different levels of one nest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jam {
    /// They load the same elements.
    Loads,
    /// They update the same elements, which are then loaded and stored once.
    Updates,
    /// They share their runtime checks, and stay one at a time.
    Checks,
}

impl Rewrite for Jam {
    fn name(&self) -> &str {
        match self {
            Jam::Loads => "jam-loads",
            Jam::Updates => "jam-updates",
            Jam::Checks => "hoist-checks",
        }
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let copies = if *self == Jam::Checks { 1 } else { COPIES };
        let inside = |&id: &Loop| info.loops.children(id);
        let is_far_out = inside(&id).iter().flat_map(inside).flat_map(inside).next().is_some();
        if inside(&id).is_empty() || is_far_out || original.insts().nth(MAX_SIZE).is_some() {
            return None;
        }
        // A call may forbid copies.
        if original.insts().any(|inst| matches!(function[inst].op, Op::Opaque(_))) {
            return None;
        }
        let analysis = LoopAnalysis::new(module, function, info, id, Permissions::INNER_LOOPS).ok()?;
        let body = analysis.body();
        let (_, most_backedges) = analysis.exprs().unsigned_range(analysis.iterations().backedges);
        let has_only_inductions = body.phis().all(|phi| body[phi].formula.is_some());
        if !analysis.may_be_jammed() || !has_only_inductions || most_backedges < copies.into() {
            return None;
        }
        // The analysis leaves out a load that no result needs, but its copies would run, and might feed an `assume`.
        let is_access = |&inst: &Inst| matches!(function[inst].op, Op::Load(_) | Op::Store(_));
        if original.insts().filter(is_access).count() > analysis.accesses().len() {
            return None;
        }
        let replicated = replicated(original, &analysis);
        let backedge = function.terminator(analysis.frame().latch);
        let mut branches = original.insts().filter(|&inst| function[inst].op.is_terminator());
        let parts_ways = branches.any(|branch| Some(branch) != backedge && replicated.contains(branch));
        if copies > 1 && parts_ways || !self.gains(&analysis) {
            return None;
        }
        let mut editor = original.edit();
        let jammed = emit::emit(original, &analysis, &replicated, copies, editor.function())?;
        let mut checks = Vec::new();
        if !analysis.assumptions().is_empty() {
            checks
                .push(Check::Stated("before the nest, no index wraps and no two arrays overlap".to_owned()));
        }
        let loops = vec![(jammed, 1.0 / f64::from(copies)), (original.header(), 0.0)];
        Some(Proposal { loops, checks, ..editor.finish() })
    }
}

impl Jam {
    fn gains(self, analysis: &LoopAnalysis) -> bool {
        let body = analysis.body();
        let is_shared = |access: &&MemoryAccess| {
            let mut steps = access.inner_steps().iter().map(|&(_, step)| analysis.exprs().as_int(step));
            access.stride == Some(0) && steps.any(|step| step.is_none_or(|step| !step.is_zero()))
        };
        let shared = analysis.accesses().iter().filter(is_shared).collect_vec();
        let updates = shared.iter().any(|access| access.is_store);
        let is_inner =
            |inst: Inst| body.operand(inst.into()).node().is_none_or(|node| body.within(node).is_some());
        match self {
            Jam::Loads => !shared.is_empty() && !updates,
            Jam::Updates => updates,
            Jam::Checks => analysis
                .assumptions()
                .iter()
                .any(|it| matches!(it.claim(), Claim::Disjoint(a, b) if is_inner(a) && is_inner(b))),
        }
    }
}

/// The instructions that each iteration needs a copy of: those that depend on the iteration, or on memory that changes.
fn replicated(original: &Original<'_>, analysis: &LoopAnalysis) -> EntitySet<Inst> {
    let function = original.function;
    let stable = analysis.accesses().iter().filter(|access| access.is_stable);
    let stable = stable.map(|access| analysis.body()[access.node].inst).collect_vec();
    let mut found = EntitySet::new();
    found.extend(function.phis(original.header()));
    let is_access = |inst: &Inst| matches!(function[*inst].op, Op::Load(_) | Op::Store(_));
    found.extend(original.insts().filter(|inst| is_access(inst) && !stable.contains(inst)));
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for inst in original.insts() {
            if function[inst].operands.iter().filter_map(|it| it.inst()).any(|it| found.contains(it)) {
                has_changed |= found.insert(inst);
            }
        }
    }
    found
}
