//! What masks say of each other: which exclude, cover or imply which. Each answer may be a needless no.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Function, Op, Type};

use super::{Body, NodeId, Operand};

/// The most steps in which one mask is taken apart.
const MAX_STEPS: usize = 32;

impl Body {
    /// The same lanes in fewer masks: both sides of a branch are the mask of the block that branches.
    pub(crate) fn joined(&self, mut arms: Vec<Operand>) -> Vec<Operand> {
        let are_sides =
            |a, b| self.parts(a).0 == self.parts(b).0 && self.are_opposite(self.parts(a).1, self.parts(b).1);
        while let Some((a, b)) =
            (0..arms.len()).tuple_combinations().find(|&(a, b)| are_sides(arms[a], arms[b]))
        {
            arms[a] = self.parts(arms.swap_remove(b)).0.unwrap_or(Operand::Bool(true));
        }
        arms
    }

    /// Whether no iteration runs both nodes.
    pub(crate) fn are_exclusive(&self, a: NodeId, b: NodeId) -> bool {
        self[a].guard.zip(self[b].guard).is_some_and(|(a, b)| self.exclude_each_other(a, b))
    }

    /// Whether two masks take opposite sides of one branch.
    pub(super) fn exclude_each_other(&self, a: Operand, b: Operand) -> bool {
        const MAX_NESTING: usize = 8;
        let conditions = |mask| {
            std::iter::successors(Some(mask), |&mask| self.parts(mask).0)
                .map(|mask| self.parts(mask).1)
                .take(MAX_NESTING)
        };
        conditions(a).any(|a| conditions(b).any(|b| self.are_opposite(a, b)))
    }

    fn are_opposite(&self, a: Operand, b: Operand) -> bool {
        self.negated(a) == Some(b) || self.negated(b) == Some(a)
    }

    /// An edge's mask as that of its block, unless that always runs, and the condition of its branch.
    fn parts(&self, mask: Operand) -> (Option<Operand>, Operand) {
        match self
            .def(mask)
            .filter(|node| node.origin == super::Origin::Mask)
            .map(|node| (&node.op, &node.operands[..]))
        {
            Some((Op::Select, &[outer, inner, _])) => (Some(outer), inner),
            _ => (None, mask),
        }
    }

    /// Splits `mask == sense` into conditions that must all hold.
    pub(crate) fn conjuncts(
        &self,
        function: &Function,
        mask: Operand,
        sense: bool,
        found: &mut Vec<(Operand, bool)>,
    ) -> Option<()> {
        let is = |operand, bit: bool| self.as_int(function, operand).is_some_and(|int| int.is_zero() != bit);
        let mut pending = vec![(mask, sense)];
        for _ in 0..MAX_STEPS {
            let Some((mask, sense)) = pending.pop() else { return Some(()) };
            let logic = self.def(mask).filter(|node| node.ty == Type::I1);
            match (logic.map(|node| (&node.op, &node.operands[..])), sense) {
                (Some((Op::Binary(BinaryOp::Xor), &[inner, one])), _) if is(one, true) => {
                    pending.push((inner, !sense))
                }
                (Some((Op::Binary(BinaryOp::And), &[a, b])), true)
                | (Some((Op::Binary(BinaryOp::Or), &[a, b])), false) => {
                    pending.extend([(b, sense), (a, sense)]);
                }
                (Some((Op::Select, &[a, b, other])), true) | (Some((Op::Select, &[a, other, b])), false)
                    if is(other, !sense) =>
                {
                    pending.extend([(b, sense), (a, sense)]);
                }
                _ if found.contains(&(mask, sense)) => {}
                _ => found.push((mask, sense)),
            }
        }
        None
    }

    /// Whether `outer` holds in every lane that `inner` does.
    pub(crate) fn implies(&self, function: &Function, inner: Operand, outer: Operand) -> bool {
        let [known, needed] = [inner, outer].map(|mask| {
            let mut parts = Vec::new();
            self.conjuncts(function, mask, true, &mut parts).map(|()| parts)
        });
        known.zip(needed).is_some_and(|(known, needed)| needed.iter().all(|part| known.contains(part)))
    }
}
