//! Lines up the columns of a triangle whose inner loop starts at the outer counter. In lockstep its lanes would walk
//! along a diagonal. If each waits one step longer than the one before, they walk down a row of neighbours.
//!
//! ```text
//! for j in 0..n:                  for first in (0..n).step_by(16):
//!   for i in j..n:          =>      for j in first..first + 16:
//!     a[i][j] += b[i][j]              for i in first..first + 15:
//!                                       if i >= j: a[i][j] += b[i][j]
//!                                     for i in first + 15..n: a[i][j] += b[i][j]
//! ```
//!
//! The iterations keep their order, so the rewrite needs no dependence test. The strips bound the wait.

use itertools::Itertools;
use lanefold_analysis::{Evolution, FunctionInfo, Loop};
use lanefold_ir::{BinaryOp, Constant, Function, Inst, IntPredicate, Op, Position, Type, Value};

use crate::counted::{Counted, Line};
use crate::dead::{self, UseCounts};
use crate::editor::{self, Expander, incoming};
use crate::extents::Extents;
use crate::settle::keep_side;
use crate::strips::CountedLoop;
use crate::{Original, Proposal, Rewrite, canonicalize_loop, dag, insts};

/// The outer iterations in a strip.
const WIDTH: i128 = 16;
/// The fewest strips in which the waits do not outweigh the rest.
const LEAST_STRIPS: i128 = 3;
/// The strips of a triangle whose columns are as long, on average, as the cost model takes an inner loop to be.
const PRICED_STRIPS: i128 = 4;
/// In a triangle that may be smaller, the waits have up to this multiple of the share that they are priced at.
const SMALL_WEIGHT: f64 = 2.0;

pub(crate) struct StaggerTriangle;

impl Rewrite for StaggerTriangle {
    fn name(&self) -> &str {
        "stagger-triangle"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let &[inner_id] = info.loops.children(id) else { return None };
        let inner = Counted::new(original, inner_id).filter(|_| info.loops.children(inner_id).is_empty())?;
        let tested = tested_phi(original, &inner)?;
        let (_, formula) = inner.inductions.iter().find(|&&(phi, _)| phi == tested)?;
        let step = inner.exprs.as_int(formula.step).filter(|step| !step.is_zero())?;
        let mut outer = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let start = outer.affine(incoming(function, tested, inner.preheader))?;
        if outer.exprs.as_int(start.step) != Some(step) || !walks_down_a_column(original, inner_id) {
            return None;
        }
        let count = outer.whole_count()?;
        let (least_backedges, _) = outer.exprs.unsigned_range(count.0);
        let may_be_small = least_backedges < (PRICED_STRIPS * WIDTH - 1) as u128;
        let weight = if may_be_small { SMALL_WEIGHT } else { 1.0 };
        let mut extents = Extents::new(&mut outer.exprs, 64, count)?;
        extents.require_iterations(&mut outer.exprs, LEAST_STRIPS * WIDTH)?;

        let mut editor = original.edit();
        let mined = editor.strip_mine("the triangle is several vectors wide", outer.exprs, extents, WIDTH)?;
        let (lane, end) = (mined.lane, mined.end);
        let edited = editor.function();
        mined.close(edited, end);
        let info = FunctionInfo::new(edited);
        canonicalize_loop(edited, &info, info.loops.with_header(inner.header)?).ok()?;
        let counter = delay(edited, inner, lane);

        // After the longest wait, no step needs its test.
        editor.turn_to(counter.header);
        let (_, steps) = editor.split_off(module, |builder| builder.number(Type::I64, WIDTH - 1))?;
        let preheader = editor.preheader()?;
        let edited = editor.function();
        let at = edited[counter.phi].blocks.iter().position(|&from| from == preheader)?;
        let resumed = std::mem::replace(&mut edited[counter.phi].operands[at], steps);
        UseCounts::new(edited).remove_dead(edited, resumed.inst().into_iter().collect());
        keep_side(edited, counter.header, 0);
        editor.turn_to(original.header());
        Some(Proposal { loops: vec![(original.header(), weight)], ..editor.finish() })
    }
}

/// The one value that changes in the nest and that the inner loop's test reads, if that is a header phi.
fn tested_phi(original: &Original<'_>, inner: &Counted) -> Option<Inst> {
    let function = original.function;
    let test = function[editor::last(function, inner.latch)].operands[0];
    let is_arithmetic = |inst: Inst| function[inst].op != Op::Phi && function.effects(inst).is_empty();
    let steps = dag::collect(function, [test], |inst| original.holds(inst) && is_arithmetic(inst));
    let operands = steps.iter().flat_map(|&inst| insts::operand_insts(function, inst));
    operands.filter(|&inst| original.holds(inst) && !is_arithmetic(inst)).all_equal_value().ok()
}

/// Whether some access of a loop moves by more than its size.
fn walks_down_a_column(&Original { module, function, info, .. }: &Original<'_>, id: Loop) -> bool {
    let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
    info.loops.blocks(id).iter().flat_map(|&block| function.insts(block)).any(|inst| {
        let (ty, address) = match (&function[inst].op, &function[inst].operands[..]) {
            (Op::Load(_), &[address]) => (function[inst].ty, address),
            (Op::Store(_), &[value, address]) => (function.type_of(value), address),
            _ => return false,
        };
        let Some((line, size)) = evolution.affine(address).zip(module.store_size(ty)) else { return false };
        evolution.exprs.as_int(line.step).is_none_or(|step| step.signed().unsigned_abs() > size.into())
    })
}

/// Makes a canonical loop idle for `wait` iterations before its first. Its inductions start that much earlier.
/// The new header ends with the test whether the wait is over.
fn delay(function: &mut Function, mut inner: Counted, wait: Value) -> CountedLoop {
    let Counted { preheader, header, latch, exit, .. } = inner;
    let old_backedge = editor::last(function, latch);
    let join = function.add_block_after(latch, "staggered.join");
    let backedges = inner.exprs.zext(inner.backedges, 64);
    let mut expander = Expander::new(inner.exprs);

    let builder = &mut editor::reopen(function, preheader, latch);
    let backedges = expander.expand(builder, backedges);
    let last = builder.binary(BinaryOp::Add, backedges, wait);
    let lines = inner.inductions.iter().map(|(phi, it)| (*phi, Line::expand(builder, &mut expander, it)));
    let lines = lines.collect_vec();
    let counter = CountedLoop::open(builder, preheader, "staggered");
    let top = counter.header;
    let iteration = builder.binary(BinaryOp::Sub, counter.phi.into(), wait);
    let mut replacements = lines.iter().map(|&(phi, line)| (phi, line.at(builder, iteration))).collect_vec();
    let has_begun = builder.icmp(IntPredicate::Uge, counter.phi.into(), wait);
    builder.branch(has_begun, header, join);
    let backedge = counter.close(builder, join, last, exit);
    builder.function.remove(old_backedge);
    builder.position = Position::End(latch);
    builder.jump(join);
    function[backedge].meta = function[old_backedge].meta.clone();

    for old in inner.other_phis {
        let phi = insts::add_phi(function, top, old, "", [(preheader, incoming(function, old, preheader))]);
        let edges = [(latch, incoming(function, old, latch)), (top, phi.into())];
        let next = insts::add_phi(function, join, old, ".kept", edges);
        function[phi].add_incoming(join, next.into());
        replacements.push((old, phi.into()));
    }
    // The last iteration is never an idle one.
    for phi in function.phis(exit).collect_vec() {
        let poison = function.constant(Constant::Poison(function[phi].ty));
        let edges = [(latch, incoming(function, phi, latch)), (top, poison)];
        function[phi].operands[0] = insts::add_phi(function, join, phi, ".last", edges).into();
        function[phi].blocks[0] = join;
    }
    dead::replace(function, &replacements);
    let test = insts::operand_insts(function, old_backedge).collect();
    UseCounts::new(function).remove_dead(function, test);
    counter
}
