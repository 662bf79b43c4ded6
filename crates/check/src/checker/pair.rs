//! The old and the new function, decoded once for all inputs.

use lanefold_ir::{Arg, BinaryOp, Flags, FunctionId, Intrinsic, Module, Op, Reduce};

use super::probes;
use crate::input::Profile;
use crate::lane::Lane;
use crate::loops::Loop;
use crate::machine::Floats;
use crate::memory::{Layout, Symbols};
use crate::program::{Action, Choice, Program, Rules, Step};

pub(super) struct Pair<'a> {
    pub(super) old: Program<'a>,
    pub(super) new: Program<'a>,
    pub(super) profile: &'a Profile,
    pub(super) symbols: Symbols,
    pub(super) floats: Floats,
    /// The fuel that it takes to run each block of the old function once.
    pub(super) size: u64,
    /// The same for its smallest loop, if it has one.
    pub(super) smallest_loop: u64,
    /// Whether there is float arithmetic, and all of it may be reassociated.
    pub(super) wants_exact_floats: bool,
    pub(super) reads_ahead: bool,
    /// Whether the new function has a `noalias` parameter that the old one lacks.
    pub(super) promises_more: bool,
    /// Arguments that break a promise which only the new function makes.
    pub(super) probes: Vec<(Arg, Lane)>,
}

impl<'a> Pair<'a> {
    /// Of `floats`, only the user's settings count.
    pub(super) fn new(
        profile: &'a Profile,
        old_loops: &[Loop],
        (old_module, old_fn): (&'a Module, FunctionId),
        (new_module, new_fn): (&'a Module, FunctionId),
        floats: Floats,
        is_lenient: bool,
    ) -> Self {
        let (before, after) = (&old_module[old_fn], &new_module[new_fn]);
        let mut symbols = Symbols::new(Layout::of(old_module), false);
        let rules =
            Rules { choice: Choice::Poison, attribute_flags: Flags::FAST, hints_reorder: true, is_lenient };
        let old = Program::new(old_module, old_fn, rules, &mut symbols);
        // An attribute that both have gave the transform freedom. One that only the new function has is a promise.
        let shared: Flags = old.codes.iter().map(|code| code.function.attributes().float_flags).collect();
        let rules = Rules { attribute_flags: Flags::FAST - shared, is_lenient, ..Rules::PLAIN };
        let new = Program::new(new_module, new_fn, rules, &mut symbols);

        let is_relaxed = |step: &Step| floats.reassociate || step.flags.contains(Flags::REASSOC);
        let bound_errors = old.steps().any(|step| rounds(step) && is_relaxed(step));
        let loose_zeros = old.steps().any(|step| step.flags.contains(Flags::NSZ));
        let wants_exact_floats = bound_errors && old.steps().filter(|step| rounds(step)).all(is_relaxed);
        let reads_ahead = new.steps().any(|step| matches!(step.action, Action::Op(Op::HideAddress)));
        let smallest_loop = old_loops.iter().map(|found| old.size_of(&found.blocks)).min();
        Pair {
            floats: Floats { bound_errors, loose_zeros, ..floats },
            size: old.size(),
            smallest_loop: smallest_loop.unwrap_or(old.size()),
            wants_exact_floats,
            reads_ahead,
            promises_more: before.args().any(|arg| after[arg].noalias && !before[arg].noalias),
            probes: probes::find(&old, &new),
            old,
            new,
            profile,
            symbols,
        }
    }
}

/// Whether a step is float arithmetic whose order matters.
fn rounds(step: &Step) -> bool {
    matches!(
        step.action,
        Action::Op(
            Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv)
                | Op::Intrinsic(Intrinsic::Fma | Intrinsic::FMulAdd)
                | Op::Reduce(Reduce::FAdd | Reduce::FMul)
        )
    )
}
