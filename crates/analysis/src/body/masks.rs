//! Decides whether two masks exclude each other, whether one implies another, and whether several cover all lanes.
//!
//! The answers are conservative: a yes is certain, and a no may only mean that no proof was found.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Function, Op, Type};

use super::truth::Tables;
use super::{Body, NodeId, Operand};

/// The most steps in which one mask is taken apart.
const MAX_STEPS: usize = 32;

/// One of the ways out of a branch or a `switch`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Side {
    /// A condition that stands for the fork.
    fork: Operand,
    index: usize,
    count: usize,
}

impl Body {
    /// The same lanes in fewer masks: all sides of a fork are the mask of the block that forks.
    pub(crate) fn joined(&self, mut arms: Vec<Operand>) -> Vec<Operand> {
        let place = |&arm: &Operand| (self.parts(arm).0, self.side(self.parts(arm).1));
        let are_siblings =
            |a: &Operand, b: &Operand| (place(a).0, place(a).1.fork) == (place(b).0, place(b).1.fork);
        let is_complete = |arms: &[Operand], arm: &Operand| {
            let siblings = arms.iter().filter(|other| are_siblings(arm, other));
            siblings.map(|other| place(other).1.index).unique().count() == place(arm).1.count
        };
        while let Some(arm) = arms.iter().copied().find(|arm| is_complete(&arms, arm)) {
            arms.retain(|other| !are_siblings(&arm, other));
            arms.push(place(&arm).0.unwrap_or(Operand::Bool(true)));
        }
        let mut tables = Tables::new(self);
        let covered = arms.iter().try_fold(0, |covered, &arm| Some(covered | tables.of(arm)?));
        if covered == Some(u128::MAX) { vec![Operand::Bool(true)] } else { arms }
    }

    /// Whether no iteration runs both nodes.
    pub(crate) fn are_exclusive(&self, a: NodeId, b: NodeId) -> bool {
        self[a].guard.zip(self[b].guard).is_some_and(|(a, b)| self.exclude_each_other(a, b))
    }

    /// Whether two masks have no lane in common, as when they take different sides of one fork.
    pub(super) fn exclude_each_other(&self, a: Operand, b: Operand) -> bool {
        const MAX_NESTING: usize = 8;
        let conditions = |mask| {
            std::iter::successors(Some(mask), |&mask| self.parts(mask).0)
                .map(|mask| self.side(self.parts(mask).1))
                .take(MAX_NESTING)
        };
        let mut tables = Tables::new(self);
        conditions(a).any(|a| conditions(b).any(|b| a.fork == b.fork && a.index != b.index))
            || tables.of(a).zip(tables.of(b)).is_some_and(|(a, b)| a & b == 0)
    }

    fn side(&self, condition: Operand) -> Side {
        self.cases.get(&condition).copied().unwrap_or_else(|| {
            let opposite = self.negated(condition);
            Side { fork: opposite.unwrap_or(condition), index: opposite.is_some().into(), count: 2 }
        })
    }

    /// Records that exactly one of these conditions holds. Two are a mask and its negation, which needs no record.
    pub(super) fn note_cases(&mut self, conditions: &[Operand]) {
        if let [.., _, _, default] = *conditions {
            let sides = (0..).map(|index| Side { fork: default, index, count: conditions.len() });
            self.cases.extend(conditions.iter().copied().zip(sides));
        }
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
