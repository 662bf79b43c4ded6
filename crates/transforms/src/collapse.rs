//! Makes one loop of a small nest of constant size, so that several short rows fill one vector and a sum is reduced once.
//!
//! ```text
//! for y in 0..4:                      for t in 0..16:
//!   for x in 0..4:              =>      y = t / 4;  x = t % 4
//!     sum += a[y * n + x]               sum += a[y * n + x]
//! ```
//!
//! The iterations keep their order. What stood around the inner loop now runs in each of them, so it may only compute.
//! The analysis [lists](lanefold_analysis::Listing) the new addresses, and finds the rows in them again.

use itertools::Itertools;
use lanefold_analysis::{Affine, Evolution, Exprs, FunctionInfo, Loop, MAX_LISTED};
use lanefold_ir::{
    BinaryOp, Block, Builder, CastOp, Flags, Function, Inst, IntPredicate, Op, Position, Type, Value,
};

use crate::dead::{self, UseCounts};
use crate::editor::{Expander, incoming, last};
use crate::{Original, Proposal, Rewrite};

/// A longer row fills vectors by itself.
const MAX_ROW: u128 = 32;

pub(crate) struct Collapse;

/// One of the two loops.
struct Level {
    preheader: Block,
    header: Block,
    latch: Block,
    exit: Block,
    trip_count: u128,
    exprs: Exprs,
    inductions: Vec<(Inst, Affine)>,
    other_phis: Vec<Inst>,
}

impl Rewrite for Collapse {
    fn name(&self) -> &str {
        "collapse"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { function, info, id, .. } = *original;
        let &[inner_id] = info.loops.children(id) else { return None };
        if !info.loops.children(inner_id).is_empty() || !only_computes_around(function, info, id, inner_id) {
            return None;
        }
        let inner = Level::new(original, inner_id).filter(|inner| inner.trip_count <= MAX_ROW)?;
        let outer = Level::new(original, id)?;
        let has_constant_steps = inner.inductions.iter().all(|(_, it)| inner.exprs.as_int(it.step).is_some());
        let is_small = outer.trip_count.saturating_mul(inner.trip_count) <= MAX_LISTED as u128;
        if !has_constant_steps || !is_small || !hands_on_its_phis(original, &outer, &inner) {
            return None;
        }
        let row = inner.trip_count as f64;
        let mut editor = original.edit();
        collapse(editor.function(), outer, inner);
        let mut proposal = editor.finish();
        proposal.loops[0].1 = row;
        Some(proposal)
    }
}

impl Level {
    /// `None` unless the loop leaves only at its latch, after a constant number of iterations.
    fn new(original: &Original<'_>, id: Loop) -> Option<Level> {
        let Original { module, function, info, .. } = *original;
        let loops = &info.loops;
        let (&[latch], &[(exiting, exit)]) = (loops.latches(id), loops.exits(id)) else { return None };
        let (preheader, header) = (loops.preheader(id)?, loops.header(id));
        if exiting != latch || function[last(function, latch)].op != Op::Branch {
            return None;
        }
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let count = evolution.exit_count(latch).filter(|it| it.needs.is_empty() && it.requires.is_empty())?;
        let trip_count = evolution.exprs.as_int(count.count)?.unsigned().checked_add(1)?;
        let mut inductions = Vec::new();
        let mut other_phis = Vec::new();
        for phi in function.phis(header) {
            let is_number = matches!(function[phi].ty, Type::Scalar(_)) && !function[phi].ty.is_float();
            match is_number.then(|| evolution.affine(phi.into())).flatten() {
                Some(formula) if formula.needs.is_empty() => inductions.push((phi, formula)),
                _ => other_phis.push(phi),
            }
        }
        Some(Level {
            preheader,
            header,
            latch,
            exit,
            trip_count,
            exprs: evolution.exprs,
            inductions,
            other_phis,
        })
    }
}

/// Whether the outer loop's own blocks follow each other without a choice, and may run again and again.
fn only_computes_around(function: &Function, info: &FunctionInfo, outer: Loop, inner: Loop) -> bool {
    let mut own = info.loops.blocks(outer).iter().filter(|&&block| !info.loops.contains(inner, block));
    own.all(|&block| {
        function.insts(block).all(|inst| match function[inst].op {
            Op::Phi | Op::Jump => true,
            Op::Branch => info.loops.latches(outer) == [block],
            _ => function.effects(inst).is_empty() && function.is_repeatable(inst),
        })
    })
}

/// Whether each phi that is no induction is one of a pair: the inner loop starts from the outer one's, which nothing else
/// reads, and hands its last value back.
fn hands_on_its_phis(original: &Original<'_>, outer: &Level, inner: &Level) -> bool {
    let function = original.function;
    let starts = inner.other_phis.iter().map(|&phi| incoming(function, phi, inner.preheader));
    if !starts.sorted().eq(outer.other_phis.iter().map(|&phi| Value::Inst(phi)).sorted()) {
        return false;
    }
    inner.other_phis.iter().all(|&phi| {
        let start = incoming(function, phi, inner.preheader);
        let mut back = incoming(function, start.inst().expect("it is an outer phi"), outer.latch);
        if let Some(exit) = back.inst().filter(|&it| function.phis(inner.exit).contains(&it)) {
            back = function[exit].operands[0];
        }
        let uses = function.all_insts().flat_map(|user| &function[user].operands).filter(|&&it| it == start);
        back == incoming(function, phi, inner.latch) && uses.count() == 1
    })
}

fn collapse(function: &mut Function, outer: Level, inner: Level) {
    let mut replacements = Vec::new();
    for &phi in &inner.other_phis {
        replacements.push((phi, incoming(function, phi, inner.preheader)));
    }
    let after_phis = |block| function.insts(block).find(|&inst| function[inst].op != Op::Phi);
    let [outer_top, inner_top] = [outer.header, inner.header]
        .map(|block| Position::Before(after_phis(block).expect("a block has an end")));
    let [entry, outer_end, inner_end] =
        [outer.preheader, outer.latch, inner.latch].map(|it| last(function, it));
    let location = function[outer_end].meta.location();

    let builder = &mut Builder::new(function, outer_top);
    builder.meta = location;
    let [zero, one, row, total] = [0, 1, inner.trip_count, outer.trip_count * inner.trip_count]
        .map(|number| builder.number(Type::I64, number as i128));
    let counter = builder.phi(Type::I64, &[(outer.preheader, zero)]);
    let y = builder.binary(BinaryOp::UDiv, counter.into(), row);
    let x = builder.binary(BinaryOp::URem, counter.into(), row);
    let levels = [
        (outer.exprs, outer.inductions, y, Position::Before(entry), outer_top),
        (inner.exprs, inner.inductions, x, inner_top, inner_top),
    ];
    builder.position = Position::Before(outer_end);
    let next = builder.op(Op::Binary(BinaryOp::Add), Type::I64, Flags::NUW, &[counter.into(), one]);
    let predicate =
        if builder.function[outer_end].blocks[0] == outer.exit { IntPredicate::Eq } else { IntPredicate::Ne };
    let condition = builder.icmp(predicate, next, total);
    builder.function[counter].add_incoming(outer.latch, next);
    for (exprs, inductions, iteration, before, top) in levels {
        let mut expander = Expander::new(exprs);
        for (phi, formula) in inductions {
            builder.position = before;
            let start = expander.expand_from(builder, formula.base, formula.start);
            let mut step = expander.expand(builder, formula.step);
            let ty = builder.function.type_of(step);
            // The first iteration did not use the step.
            if builder.function.as_int(step).is_none() {
                step = builder.op(Op::Freeze, ty, Flags::empty(), &[step]);
            }
            builder.position = top;
            replacements.push((phi, after_steps(builder, start, step, iteration)));
        }
    }
    let tests = [outer_end, inner_end].map(|branch| function[branch].operands[0]);
    function[outer_end].operands[0] = condition;
    function.remove(inner_end);
    Builder::new(function, Position::End(inner.latch)).jump(inner.exit);
    dead::replace(function, &replacements);
    UseCounts::new(function).remove_dead(function, tests.into_iter().filter_map(Value::inst).collect());
}

/// `start + step * iteration`, for an integer or a pointer.
fn after_steps(builder: &mut Builder<'_>, start: Value, step: Value, iteration: Value) -> Value {
    let ty = builder.function.type_of(step);
    let iteration = match ty.int_bits().cmp(&Some(64)) {
        std::cmp::Ordering::Less => builder.cast(CastOp::Trunc, iteration, ty),
        std::cmp::Ordering::Equal => iteration,
        std::cmp::Ordering::Greater => builder.cast(CastOp::ZExt, iteration, ty),
    };
    let travel = builder.binary(BinaryOp::Mul, step, iteration);
    if builder.function.type_of(start).is_ptr() {
        return builder.op(Op::byte_offset(), Type::PTR, Flags::empty(), &[start, travel]);
    }
    builder.binary(BinaryOp::Add, start, travel)
}
