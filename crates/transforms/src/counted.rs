//! A loop that leaves only at its latch, after a count that is known on entry, with its header phis sorted.

use lanefold_analysis::{Affine, Evolution, Expr, Exprs, Loop};
use lanefold_ir::{BinaryOp, Block, Builder, CastOp, Flags, Inst, Op, Type, Value};

use crate::Original;
use crate::editor::{Expander, last};

pub(crate) struct Counted {
    pub(crate) preheader: Block,
    pub(crate) header: Block,
    pub(crate) latch: Block,
    pub(crate) exit: Block,
    pub(crate) exprs: Exprs,
    pub(crate) backedges: Expr,
    pub(crate) inductions: Vec<(Inst, Affine)>,
    pub(crate) other_phis: Vec<Inst>,
    /// The phis of the exit that take an affine value.
    pub(crate) affine_results: Vec<(Inst, Affine)>,
}

impl Counted {
    /// `None` unless the count rests on no condition, and nothing but the latch leads to the exit.
    pub(crate) fn new(original: &Original<'_>, id: Loop) -> Option<Counted> {
        let Original { module, function, info, .. } = *original;
        let loops = &info.loops;
        let (&[latch], &[(_, exit)]) = (loops.latches(id), loops.exits(id)) else { return None };
        let (preheader, header) = (loops.preheader(id)?, loops.header(id));
        if info.cfg.predecessors(exit) != [latch] || function[last(function, latch)].op != Op::Branch {
            return None;
        }
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let (backedges, conditions) = evolution.whole_count()?;
        if conditions.iter().any(|&holds| evolution.exprs.as_int(holds).is_none_or(|bit| bit.is_zero())) {
            return None;
        }
        let mut formula = |value: Value| {
            let ty = function.type_of(value);
            let is_number = matches!(ty, Type::Scalar(_)) && !ty.is_float();
            is_number.then(|| evolution.affine(value)).flatten().filter(|formula| formula.needs.is_empty())
        };
        let mut inductions = Vec::new();
        let mut other_phis = Vec::new();
        for phi in function.phis(header) {
            match formula(phi.into()) {
                Some(formula) => inductions.push((phi, formula)),
                None => other_phis.push(phi),
            }
        }
        let affine_results =
            function.phis(exit).filter_map(|phi| Some((phi, formula(function[phi].operands[0])?))).collect();
        let exprs = evolution.exprs;
        Some(Counted {
            preheader,
            header,
            latch,
            exit,
            exprs,
            backedges,
            inductions,
            other_phis,
            affine_results,
        })
    }
}

/// An affine value's start and step, as instructions.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    start: Value,
    step: Value,
}

impl Line {
    pub(crate) fn expand(builder: &mut Builder<'_>, expander: &mut Expander, formula: &Affine) -> Line {
        let start = expander.expand_from(builder, formula.base, formula.start);
        let mut step = expander.expand(builder, formula.step);
        // The first iteration does not use the step, which may be poison.
        if builder.function.as_int(step).is_none() {
            step = builder.op(Op::Freeze, builder.function.type_of(step), Flags::empty(), &[step]);
        }
        Line { start, step }
    }

    /// The value in an iteration, whose number is an unsigned `i64`.
    pub(crate) fn at(self, builder: &mut Builder<'_>, iteration: Value) -> Value {
        let Line { start, step } = self;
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
}
