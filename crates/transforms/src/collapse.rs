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
use lanefold_analysis::{FunctionInfo, Loop, MAX_LISTED};
use lanefold_ir::{BinaryOp, Builder, Flags, Function, IntPredicate, Op, Position, Type, Value};

use crate::counted::{Counted, Line};
use crate::dead::{self, UseCounts};
use crate::editor::{Expander, incoming, last};
use crate::{Original, Proposal, Rewrite};

/// A longer row fills vectors by itself.
const MAX_ROW: u128 = 32;

pub(crate) struct Collapse;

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
        let inner = Counted::new(original, inner_id)?;
        let row = trip_count(&inner).filter(|&row| row <= MAX_ROW)?;
        let outer = Counted::new(original, id)?;
        let total = trip_count(&outer)?.saturating_mul(row);
        let has_constant_steps = inner.inductions.iter().all(|(_, it)| inner.exprs.as_int(it.step).is_some());
        let is_small = total <= MAX_LISTED as u128;
        if !has_constant_steps || !is_small || !hands_on_its_phis(original, &outer, &inner) {
            return None;
        }
        let mut editor = original.edit();
        collapse(editor.function(), outer, inner, [row, total]);
        let mut proposal = editor.finish();
        proposal.loops[0].1 = row as f64;
        Some(proposal)
    }
}

fn trip_count(counted: &Counted) -> Option<u128> {
    counted.exprs.as_int(counted.backedges)?.unsigned().checked_add(1)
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
fn hands_on_its_phis(original: &Original<'_>, outer: &Counted, inner: &Counted) -> bool {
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

fn collapse(function: &mut Function, outer: Counted, inner: Counted, [row, total]: [u128; 2]) {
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
    let [zero, one, row, total] = [0, 1, row, total].map(|number| builder.number(Type::I64, number as i128));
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
            let line = Line::expand(builder, &mut expander, &formula);
            builder.position = top;
            replacements.push((phi, line.at(builder, iteration)));
        }
    }
    let tests = [outer_end, inner_end].map(|branch| function[branch].operands[0]);
    function[outer_end].operands[0] = condition;
    function.remove(inner_end);
    Builder::new(function, Position::End(inner.latch)).jump(inner.exit);
    dead::replace(function, &replacements);
    UseCounts::new(function).remove_dead(function, tests.into_iter().filter_map(Value::inst).collect());
}
