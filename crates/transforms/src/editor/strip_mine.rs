//! Runs a loop in strips, with room for other code after each.
//!
//! ```text
//! for i in 0..n:          if checks:
//!   body(i)         =>      for first in (0..n).step_by(width):
//!                             for lane in 0..min(width, n - first): body(first + lane)
//!                             ...
//!                         else: a copy of the loop
//! ```

use itertools::Itertools;
use lanefold_analysis::Exprs;
use lanefold_ir::{BinaryOp, Block, Builder, Function, Inst, Position, Type, Value};

use super::{Editor, Expander, incoming, reopen};
use crate::extents::Extents;
use crate::strips::Strips;

/// A loop in strips, whose block `end` has no terminator until [`close`](Self::close).
pub(crate) struct Mined {
    pub(crate) strips: Strips,
    /// The `i64` position of an iteration in its strip.
    pub(crate) lane: Value,
    /// Where the loop leaves to.
    pub(crate) end: Block,
    /// Each phi of the loop over strips, with its next value.
    pub(crate) carried: Vec<(Value, Value)>,
    /// Each phi of the old exit, with its value.
    pub(crate) live_outs: Vec<(Inst, Value)>,
    pub(crate) expander: Expander,
    exit: Block,
}

impl Editor {
    /// Strip-mines the loop that `extents` counts, under the conditions that it holds.
    pub(crate) fn strip_mine(
        &mut self,
        claim: &str,
        mut exprs: Exprs,
        extents: Extents,
        width: i128,
    ) -> Option<Mined> {
        let backedges = exprs.zext(extents.last, 64);
        let mut expander = self.version_on(claim, exprs, &extents)?;
        let region = self.region()?;
        let &[exit] = &region.exits[..] else { unreachable!("a counted loop has one exit") };
        let header = self.header;

        let phis = self.function.phis(header).collect_vec();
        let mut builder = reopen(&mut self.function, region.preheader, region.latch);
        let backedges = expander.expand(&mut builder, backedges);
        let strips = Strips::open(&mut builder, region.preheader, header, None, backedges, Some(width));
        let one = builder.number(Type::I64, 1);
        let length = builder.binary(BinaryOp::Add, strips.last, one);
        builder.jump(header);

        let function = &mut self.function;
        let mut carried = Vec::new();
        for phi in phis {
            let start = strips.carry(function, incoming(function, phi, region.preheader));
            let next = incoming(function, phi, region.latch);
            function[phi].blocks = [strips.head, region.latch].into_iter().collect();
            function[phi].operands = [start, next].into_iter().collect();
            carried.push((start, next));
        }
        let live_outs = function.phis(exit).map(|phi| (phi, incoming(function, phi, region.latch))).collect();
        let end = function.add_block_after(region.latch, "strip.end");
        let lane = self.count_to(length, [strips.head, header, region.latch, end]);
        Some(Mined { strips, lane, end, carried, live_outs, expander, exit })
    }
}

impl Mined {
    /// Ends the block `tail` with the way to the next strip.
    pub(crate) fn close(self, function: &mut Function, tail: Block) {
        let location = function[super::last(function, self.strips.head)].meta.location();
        let mut builder = Builder::new(function, Position::End(tail));
        builder.meta = location;
        self.strips.close(&mut builder, self.carried, self.exit, &self.live_outs, []);
    }
}
