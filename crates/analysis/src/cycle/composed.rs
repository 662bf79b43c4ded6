//! Cycles whose step is a map from a family that is closed under composition, so that a scan can join the steps.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Flags, Intrinsic, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Classifier, Cycle};
use crate::{BodyNode, Interval, NodeId, Operand};

/// The most phis of a linear cycle. The work for each lane grows with their square.
const MAX_ORDER: usize = 4;

/// A family of maps that is closed under composition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Maps {
    /// `x = A * x + b`, for a vector `x` of several phis.
    Affine,
    /// `x = min(max(x + a, low), high)` on signed integers, where the sum saturates or does not overflow.
    SignedClamps,
    /// The same on unsigned integers.
    UnsignedClamps,
}

impl Classifier<'_> {
    pub(super) fn composed(self, cycle: &Cycle) -> Option<Maps> {
        // A cycle through an inner loop has phis that are no links.
        if cycle.nodes.iter().any(|&node| self.body.within(node).is_some()) {
            return None;
        }
        let ty = cycle.phis.iter().map(|&phi| self.body[phi].ty).all_equal_value().ok()?;
        if cycle.phis.len() == 1 {
            let families = [(Maps::SignedClamps, true), (Maps::UnsignedClamps, false)];
            return families
                .into_iter()
                .find_map(|(maps, is_signed)| self.clamps(cycle, ty, is_signed).then_some(maps));
        }
        let is_affine =
            cycle.phis.len() <= MAX_ORDER && self.linear(cycle).is_some_and(|linear| !linear.resets);
        // A phi that waits its turn or is not chosen has the factor zero, which would spread an infinity to sequences that never meet it.
        let is_mixed_in =
            |&phi: &NodeId| cycle.links().any(|link| self.body[link].operands.contains(&Operand::Node(phi)));
        let has_no_zero =
            cycle.phis.iter().all(is_mixed_in) && cycle.links().all(|link| self.body[link].op != Op::Select);
        // Unless one feeds itself, the phis may only hand such sequences round.
        let mixes = || has_no_zero && cycle.phis.iter().any(|&phi| self.feeds_itself(cycle, phi));
        (is_affine && (ty.is_int() || mixes())).then_some(Maps::Affine)
    }

    /// Whether the next value of a phi depends on its present one.
    fn feeds_itself(self, cycle: &Cycle, phi: NodeId) -> bool {
        let mut fed = FxHashSet::from_iter([Operand::Node(phi)]);
        for link in cycle.links() {
            if self.body[link].operands.iter().any(|operand| fed.contains(operand)) {
                fed.insert(Operand::Node(link));
            }
        }
        self.body[phi].operands.iter().any(|operand| fed.contains(operand))
    }

    /// Whether every link adds to the running value, bounds it, or chooses between two such values.
    fn clamps(self, cycle: &Cycle, ty: Type, is_signed: bool) -> bool {
        use Intrinsic::*;
        if !ty.int_bits().is_some_and(|bits| (2..=64).contains(&bits)) {
            return false;
        }
        let no_wrap = if is_signed { Flags::NSW } else { Flags::NUW };
        let intervals = self.intervals(cycle);
        cycle.links().all(|link| {
            let node = &self.body[link];
            let inside = node.operands.iter().map(|&operand| cycle.holds(operand)).collect_vec();
            let fits = || node.flags.contains(no_wrap) || fits(node, intervals[&link], is_signed);
            match (&node.op, &inside[..]) {
                (Op::Binary(BinaryOp::Add), [true, false] | [false, true])
                | (Op::Binary(BinaryOp::Sub), [true, false]) => fits(),
                (Op::Intrinsic(SMin | SMax | SAddSat), [true, false] | [false, true]) => is_signed,
                (Op::Intrinsic(UMin | UMax | UAddSat), [true, false] | [false, true]) => !is_signed,
                (Op::Intrinsic(SSubSat), [true, false]) => is_signed,
                (Op::Intrinsic(USubSat), [true, false]) => !is_signed,
                (Op::Select, [false, true, true]) => true,
                _ => false,
            }
        })
    }

    /// The interval of each link, given that the phi is its start or its backedge value.
    fn intervals(self, cycle: &Cycle) -> FxHashMap<NodeId, Interval> {
        let Classifier { body, function, .. } = self;
        let ends = body[cycle.phi()].operands.iter().map(|&operand| body.interval(function, operand));
        let mut known =
            FxHashMap::from_iter([(cycle.phi(), ends.reduce(Interval::union).expect("a phi has a start"))]);
        for link in cycle.links() {
            let node = &body[link];
            let of = |operand: &Operand| operand.node().and_then(|node| known.get(&node).copied());
            let operands =
                node.operands.iter().map(|it| of(it).unwrap_or_else(|| body.interval(function, *it)));
            known.insert(link, Interval::of(&node.op, node.ty, node.ty, &operands.collect_vec()));
        }
        known
    }
}

/// Whether the interval of a signed sum shows that it does not wrap. One that may is given all of its type's values.
fn fits(sum: &BodyNode, interval: Interval, is_signed: bool) -> bool {
    is_signed && interval != Interval::full(sum.ty)
}
