//! Chooses how many outer iterations a strip has.
//!
//! A buffer that is only ever indexed by constants becomes registers once LLVM has unrolled the few passes over it.
//! So where an inner loop has accumulators, every strip is a few vectors wide and full, and what is left over goes
//! to narrower strips, down to single iterations.

use lanefold_analysis::{Nest, PieceEnd};
use lanefold_ir::{Function, Module};

use super::dataflow::{Buffer, Dataflow};

/// The width of a strip in which each iteration reads a cache line of its own, which must still be there for the
/// next round.
const NARROW: i128 = 16;
/// The bytes of accumulators in a strip: enough vectors to hide the latency of their chains.
const ACCUMULATOR_BYTES: u64 = 128;
/// How many times narrower each width is than the one before, and the least width above one.
const RATIO: i128 = 4;

pub(super) struct Widths {
    /// At least one width, widest first.
    pub(super) widths: Vec<i128>,
    /// Whether there may be more than one strip.
    pub(super) repeats: bool,
    /// Whether every strip is full.
    pub(super) are_exact: bool,
}

impl Widths {
    pub(super) fn new(module: &Module, function: &Function, nest: &Nest, dataflow: &Dataflow) -> Widths {
        let in_registers = register_width(module, function, nest, dataflow);
        let widest = if nest.is_strided { NARROW } else { in_registers.unwrap_or(dataflow.widest) };
        let widest = widest.min(dataflow.widest);
        let (least, most) = nest.exprs.unsigned_range(nest.count);
        let repeats = (nest.is_strided || !dataflow.buffers.is_empty()) && most >= widest as u128;
        let are_exact = repeats && in_registers.is_some();
        let narrower = |&width: &i128| {
            (are_exact && width > 1).then_some(if width < RATIO * RATIO { 1 } else { width / RATIO })
        };
        let mut widths: Vec<_> = std::iter::successors(Some(widest), narrower).collect();
        if are_exact && least == most {
            // A constant trip count may leave nothing for some widths.
            let mut left = most as i128 + 1;
            widths.retain(|&width| {
                let is_used = left >= width;
                left %= width;
                is_used
            });
        }
        Widths { widths, repeats, are_exact }
    }
}

/// The width at which the inner loops' accumulators fit in vector registers, if they have any.
fn register_width(module: &Module, function: &Function, nest: &Nest, dataflow: &Dataflow) -> Option<i128> {
    let bytes = |buffer: &Buffer| match *buffer {
        Buffer::Incoming(phi) if matches!(nest.pieces[dataflow.piece_of[&phi]].end, PieceEnd::Repeat(..)) => {
            module.alloc_size(function[phi].ty)
        }
        _ => None,
    };
    let lanes = ACCUMULATOR_BYTES.checked_div(dataflow.buffers.iter().filter_map(bytes).sum())?;
    Some(NARROW.max(1 << lanes.checked_ilog2()?))
}
