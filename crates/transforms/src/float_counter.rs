//! Counts in an integer where a float steps by a constant, and no sum on the way has to round.
//!
//! ```text
//! x = 0.5                          if n < 2^22:
//! for i in 0..n:             =>      for i in 0..n:
//!   out[i] = f(x)                      x = float(2 + i) * 0.25
//!   x += 0.25                          out[i] = f(x)
//! ```
//!
//! The start and the step are whole multiples of a power of two, the *unit*. So is each sum, and it is exact for as long
//! as that multiple fits in the significand.

use itertools::Itertools;
use lanefold_analysis::Evolution;
use lanefold_ir::{
    BinaryOp, Builder, CastOp, Constant, Flags, Function, Inst, Int, IntPredicate, Op, Position, Type, Value,
};

use crate::editor::{self, incoming};
use crate::extents::Extents;
use crate::rewrite::Ends;
use crate::{Original, Proposal, Rewrite, insts};

/// The least unit is two to the minus this.
const MAX_FRACTION_BITS: i32 = 12;
/// A counter that stays exact for fewer iterations would mostly fail its check.
const LEAST_ITERATIONS: i128 = 1024;

pub(crate) struct CountFloatsExactly;

/// A header phi that is `(first + step * i) * unit`.
struct FloatCounter {
    phi: Inst,
    first: i128,
    step: i128,
    unit: f64,
    /// It is exact in this many iterations.
    iterations: i128,
}

impl Rewrite for CountFloatsExactly {
    fn name(&self) -> &str {
        "count-floats-exactly"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let ends = original.ends().filter(|_| original.has_serial_cycle())?;
        let counters = function.phis(ends.header).filter_map(|phi| FloatCounter::of(function, ends, phi));
        let counters = counters.collect_vec();
        let iterations = counters.iter().map(|counter| counter.iterations).min()?;

        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let count = evolution.whole_count()?;
        let mut exprs = evolution.exprs;
        let mut extents = Extents::new(&mut exprs, 64, count)?;
        let limit = exprs.int(Int::new(64, iterations));
        let is_short = exprs.icmp(IntPredicate::Ult, extents.last, limit);
        extents.require(&exprs, is_short)?;

        let mut editor = original.edit();
        editor.version_on("no float counter grows until it rounds", exprs, &extents)?;
        let ends = Ends { preheader: editor.preheader()?, ..ends };
        let replacements = counters.iter().map(|it| (it.phi, it.emit(editor.function(), ends))).collect_vec();
        editor.replace(&replacements);
        Some(editor.finish())
    }
}

impl FloatCounter {
    fn of(function: &Function, ends: Ends, phi: Inst) -> Option<FloatCounter> {
        let constant = |value| function.as_constant(value)?.as_float();
        let start = constant(incoming(function, phi, ends.preheader))?;
        let next = function.def(incoming(function, phi, ends.latch))?;
        let step = match (&next.op, &next.operands[..]) {
            (Op::Binary(BinaryOp::FAdd), &[a, b] | &[b, a]) if a == phi.into() => constant(b)?,
            (Op::Binary(BinaryOp::FSub), &[a, b]) if a == phi.into() => -constant(b)?,
            _ => return None,
        };
        // The greatest multiple that both the float and an `i32` hold.
        let most: i128 = match function[phi].ty {
            Type::F32 => 1 << f32::MANTISSA_DIGITS,
            Type::F64 => i32::MAX.into(),
            _ => return None,
        };
        // No integer converts to -0.0.
        if step == 0.0 || start == 0.0 && start.is_sign_negative() {
            return None;
        }
        let is_whole = |multiple: f64| multiple.fract() == 0.0 && multiple.abs() <= most as f64;
        let mut units = (0..=MAX_FRACTION_BITS).map(|bits| 1.0 / f64::from(1 << bits));
        let unit = units.find(|unit| is_whole(start / unit) && is_whole(step / unit))?;
        let [first, step] = [start, step].map(|number| (number / unit) as i128);
        let iterations = (most - first.abs()) / step.abs();
        (iterations >= LEAST_ITERATIONS).then_some(FloatCounter { phi, first, step, unit, iterations })
    }

    /// Adds the integer counter, and gives the float that takes the phi's place.
    fn emit(&self, function: &mut Function, ends: Ends) -> Value {
        let ty = function[self.phi].ty;
        let location = function[self.phi].meta.location();
        let top = insts::body(function, ends.header).next().expect("a block has an end");
        let backedge = editor::last(function, ends.latch);
        let mut builder = Builder::new(function, Position::Before(self.phi));
        builder.meta = location;
        let [first, step] = [self.first, self.step].map(|number| builder.number(Type::I32, number));
        let counter = builder.phi(Type::I32, &[(ends.preheader, first)]);
        builder.position = Position::Before(top);
        let mut value = builder.cast(CastOp::SiToFp, counter.into(), ty);
        if self.unit != 1.0 {
            let unit = builder.function.constant(Constant::float(ty, self.unit));
            value = builder.binary(BinaryOp::FMul, value, unit);
        }
        builder.position = Position::Before(backedge);
        let next = builder.op(Op::Binary(BinaryOp::Add), Type::I32, Flags::NSW, &[counter.into(), step]);
        function[counter].add_incoming(ends.latch, next);
        value
    }
}
