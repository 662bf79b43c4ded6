//! Moves an outer loop innermost, a strip at a time, so that the vectorizer's lanes are outer iterations.
//!
//! ```text
//! for i in 0..n:                 for strip in (0..n).step_by(32):
//!   sum = 0                        for t in strip: sums[t] = 0
//!   for j in 0..m:                 for j in 0..m:
//!     sum += x[i + j] * h[j]         for t in strip: sums[t] += x[strip + t + j] * h[j]
//!   y[i] = sum                     for t in strip: y[strip + t] = sums[t]
//! ```
//!
//! Each outer iteration still does its own operations in their own order, so floating point stays exact. Where
//! legality rests on runtime checks, the original nest stays as the fallback.

mod dataflow;
mod emit;
mod piece;
mod widths;

use itertools::Itertools;
use lanefold_analysis::{Evolution, FunctionInfo, Loop, Nest, NestError};
use lanefold_ir::{Block, Builder, Function, Inst, Module, Position, Value};
use rustc_hash::FxHashMap;

use crate::editor::Expander;
use crate::{CanonicalizeError, canonicalize_loop, insts};
use dataflow::Dataflow;

/// Why an outer loop cannot be moved innermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InterchangeError {
    /// One of the loops cannot be made canonical.
    #[error(transparent)]
    Canonicalize(#[from] CanonicalizeError),
    /// The nest has another shape, or its dependences forbid it.
    #[error(transparent)]
    Nest(#[from] NestError),
    /// One outer iteration passes a value to the next across an inner loop.
    #[error("the outer loop carries a value through an inner loop")]
    Carried {
        /// The outer loop's header phi.
        phi: Inst,
    },
    /// A value that crosses an inner loop is not a scalar, or there is no room for one more.
    #[error("a value that crosses an inner loop does not fit in a buffer")]
    Unbuffered {
        /// The instruction that computes it.
        inst: Inst,
    },
}

/// Moves the loop at `outer_header` inside its inner loops, and returns the headers of the new innermost loops,
/// which are not canonical yet, widest strips first. The original header is gone unless runtime checks need it as
/// their fallback.
///
/// # Errors
///
/// If the nest has another shape, or the move might change what it does. The function then does what it did,
/// but the nest may have been made canonical.
pub fn interchange(
    module: &Module,
    function: &mut Function,
    outer_header: Block,
) -> Result<Vec<Block>, InterchangeError> {
    let mut info = FunctionInfo::new(function);
    let find = |info: &FunctionInfo, header| info.loops.with_header(header).ok_or(NestError::Shape);
    let inner_headers =
        info.loops.children(find(&info, outer_header)?).iter().map(|&id| info.loops.header(id)).collect_vec();
    if inner_headers.len() > Nest::MAX_INNER_LOOPS {
        return Err(NestError::Shape.into());
    }
    for &header in [outer_header].iter().chain(&inner_headers).chain([&outer_header]) {
        if canonicalize_loop(function, &info, find(&info, header)?)? {
            info = FunctionInfo::new(function);
        }
    }
    for &header in &inner_headers {
        replace_exit_values(module, function, &info, find(&info, header)?);
    }
    let outer = find(&info, outer_header)?;
    let nest = Nest::new(module, function, &info, outer)?;
    let dataflow = Dataflow::new(module, function, &info, outer, &nest)?;
    Ok(emit::emit(module, function, &nest, &dataflow))
}

/// Computes the last value of an inner loop's affine values directly, so that an outer induction that passes
/// through the inner loop shows as one.
fn replace_exit_values(module: &Module, function: &mut Function, info: &FunctionInfo, inner: Loop) {
    let mut evolution = Evolution::new(module, function, info, inner, Default::default(), Vec::new());
    let Some((count, conditions)) = evolution.whole_count() else { return };
    if !conditions.is_empty() {
        return;
    }
    let (_, exit) = info.loops.exits(inner)[0];
    let last_value = |phi: Inst| {
        let line = evolution.affine(*function[phi].operands.first()?).filter(|line| line.needs.is_empty())?;
        let exprs = &mut evolution.exprs;
        let count = exprs.resize(count, exprs.bits(line.step));
        let step = exprs.freeze(line.step);
        let distance = exprs.mul(count, step);
        Some((phi, line.base, exprs.add(line.start, distance)))
    };
    let last_values = function.phis(exit).filter_map(last_value).collect_vec();
    let mut expander = Expander::new(evolution.exprs);
    let position =
        Position::Before(insts::body(function, exit).next().expect("a block ends in a terminator"));
    let mut replacements = FxHashMap::default();
    for (phi, base, offset) in last_values {
        replacements.insert(
            Value::Inst(phi),
            expander.expand_from(&mut Builder::new(function, position), base, offset),
        );
        function.remove(phi);
    }
    function.replace_uses(|value| replacements.get(&value).copied().unwrap_or(value));
}
