//! A first guess at which inner loops gain from having the outer loop inside them. The cost model has the
//! last word.

use lanefold_ir::{Block, Flags};

use super::Analysis;

/// How an address moves from one iteration of a loop to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Walk {
    Still,
    Consecutive,
    Strided,
}

/// How an access with an affine address moves in each loop.
struct Pattern {
    outer: Walk,
    inner: Walk,
    writes: bool,
}

impl Analysis<'_> {
    /// Whether an inner loop is strided or serial, and would not be with the outer loop inside it.
    pub(super) fn gains(&mut self, inner: usize) -> bool {
        let function = self.function;
        let loops = &self.info.loops;
        let id = self.inners[inner].evolution.id;
        let own = self.patterns(loops.blocks(id));
        let all = self.patterns(loops.blocks(self.outer.id));
        let evolution = &mut self.inners[inner].evolution;
        let serial: Vec<_> =
            function.phis(loops.header(id)).filter(|&phi| evolution.affine(phi.into()).is_none()).collect();
        let is_consecutive = |access: &Pattern| access.outer == Walk::Consecutive;
        if own.iter().any(is_consecutive) {
            let is_awkward = |access: &Pattern| {
                access.inner == Walk::Strided || access.inner == Walk::Still && access.writes
            };
            return !serial.is_empty() || own.iter().any(is_awkward);
        }
        // A chain that must keep its order is so slow that even strided lanes beat it.
        let mut updates = serial.iter().filter_map(|&phi| function.def(evolution.header_phi(phi)?.1));
        let is_strict = updates.any(|update| update.ty.is_float() && !update.flags.contains(Flags::REASSOC));
        let is_shared = !serial.is_empty() && own.iter().all(|access| access.outer == Walk::Still);
        (is_strict || is_shared) && all.iter().any(is_consecutive)
    }

    /// Whether neighbouring outer iterations of a swapped loop reach memory that lies far apart.
    pub(super) fn is_strided(&mut self) -> bool {
        let swapped = self.inners.iter().filter(|inner| inner.is_swapped);
        let blocks: Vec<_> =
            swapped.flat_map(|inner| self.info.loops.blocks(inner.evolution.id)).copied().collect();
        self.patterns(&blocks).iter().any(|access| access.outer == Walk::Strided)
    }

    fn patterns(&mut self, blocks: &[Block]) -> Vec<Pattern> {
        let function = self.function;
        let pattern = |inst| {
            let touch = self.touch(inst)?;
            let [outer, inner] = self.address(touch)?.steps.map(|step| match self.outer.exprs.as_int(step) {
                Some(step) if step.is_zero() => Walk::Still,
                Some(step) if step.signed().unsigned_abs() == touch.size.unsigned_abs() => Walk::Consecutive,
                _ => Walk::Strided,
            });
            Some(Pattern { outer, inner, writes: touch.writes })
        };
        blocks.iter().flat_map(|&block| function.insts(block)).filter_map(pattern).collect()
    }
}
