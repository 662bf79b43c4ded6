//! Peels the first iteration off a loop in which an index trails an induction, so that it becomes an induction too.
//!
//! ```text
//! j = n - 1                       edge(p[0], p[n - 1])
//! for i in 0..n:          =>      j = 0
//!   edge(p[i], p[j])              for i in 1..n:
//!   j = i                           edge(p[i], p[j])
//!                                   j = j + 1
//! ```
//!
//! Only its first value is out of line. An index that trails such an index takes one more iteration.

use lanefold_analysis::{Address, Affine, Evolution};
use lanefold_ir::{BinaryOp, Builder, Flags, Inst, Op, Position, Type};

use crate::editor::{self, Expander};
use crate::rewrite::Ends;
use crate::{Original, Proposal, Rewrite};

/// The most iterations that are peeled.
const MAX_LAG: i128 = 2;

/// An access at an index that trails an induction is consecutive.
pub(crate) struct PeelTrailingIndices;

/// A header phi that holds what an affine value was `lag` iterations ago.
struct Trailing {
    phi: Inst,
    leader: Affine,
    lag: i128,
}

impl Rewrite for PeelTrailingIndices {
    fn name(&self) -> &str {
        "peel-trailing-indices"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let accesses = original.analysis?.accesses();
        if accesses.iter().all(|access| matches!(access.address, Address::Affine(_))) {
            return None;
        }
        let Original { module, function, info, id, .. } = *original;
        let ends = original.ends()?;
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let phis = function.phis(ends.header);
        let trailing = Vec::from_iter(phis.filter_map(|phi| trailing(original, ends, &mut evolution, phi)));
        let peeled = trailing.iter().map(|it| it.lag).max()?;

        let mut editor = original.edit();
        for _ in 0..peeled {
            editor.peel()?;
        }
        let function = editor.function();
        let mut expander = Expander::new(evolution.exprs);
        for Trailing { phi, leader, lag } in trailing {
            let mut sources = function[phi].blocks.iter().copied();
            let preheader = sources.find(|&from| from != ends.latch).expect("a loop is entered");
            let ahead = expander.exprs.scale(leader.step, peeled - lag);
            let start = expander.exprs.add(leader.start, ahead);
            let before = &mut Builder::new(function, Position::Before(editor::last(function, preheader)));
            let start = expander.expand_from(before, leader.base, start);
            let step = expander.expand(before, leader.step);

            let ty = function[phi].ty;
            let advance = if ty == Type::PTR { Op::byte_offset() } else { Op::Binary(BinaryOp::Add) };
            let at_latch = Position::Before(editor::last(function, ends.latch));
            let next = Builder::new(function, at_latch).op(advance, ty, Flags::empty(), &[phi.into(), step]);
            let data = &mut function[phi];
            (data.blocks, data.operands) = [(preheader, start), (ends.latch, next)].into_iter().unzip();
        }
        Some(editor.finish())
    }
}

/// What a header phi trails, unless it is affine itself.
fn trailing(
    original: &Original<'_>,
    ends: Ends,
    evolution: &mut Evolution<'_>,
    phi: Inst,
) -> Option<Trailing> {
    let function = original.function;
    let ty = function[phi].ty;
    if ty.is_ptr() && ty != Type::PTR || evolution.affine(phi.into()).is_some() {
        return None;
    }
    let mut follower = phi;
    for lag in 1..=MAX_LAG {
        let previous = editor::incoming(function, follower, ends.latch);
        if let Some(leader) = evolution.affine(previous) {
            let has_constant_step = evolution.exprs.as_int(leader.step).is_some_and(|step| !step.is_zero());
            return (leader.needs.is_empty() && has_constant_step).then_some(Trailing { phi, leader, lag });
        }
        follower = previous.inst().filter(|&inst| function.phis(ends.header).any(|phi| phi == inst))?;
    }
    None
}
