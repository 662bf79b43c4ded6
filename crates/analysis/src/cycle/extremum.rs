//! Argmin and argmax: a leading phi that keeps the best value so far, and followers that change when it does.
//!
//! ```text
//! %wins = fcmp ogt %x, %best
//! %best.next = select %wins, %x, %best
//! %at.next = select %wins, %i, %at
//! ```
//!
//! A float extremum with no follower counts too: which of two zeros it keeps depends on their order.

use itertools::Itertools;
use lanefold_ir::{Flags, FloatPredicate, IntPredicate, Op};
use rustc_hash::FxHashSet;

use super::monoid::comparison;
use super::{Classifier, Cycle, CycleKind, Operator};
use crate::{NodeId, Operand};

/// The most nodes that an extremum and its followers may have.
const MAX_NODES: usize = 128;

/// How the phis of an extremum change. The cycle's first phi leads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extremum {
    /// The minimum or maximum that the leader keeps.
    pub operator: Operator,
    /// The comparison of a new value with the best so far under which the new one wins. It is false for NaN.
    pub wins: Op,
    /// Whether the last of equal values wins, and not the first.
    pub takes_ties: bool,
    /// Whether the scalar loop lets NaN win, and so differs if it meets one. Such a loop only reads, and may start over.
    pub lets_nan_win: bool,
    /// Masks that must each have this value too, outermost first.
    pub guards: Vec<(Operand, bool)>,
    /// For each phi, the value that it takes on a win. One that is a load in the cycle can wait for the last winner.
    pub values: Vec<Operand>,
}

/// `phi = all(conditions) ? value : phi`.
struct Update {
    conditions: Vec<(Operand, bool)>,
    value: Operand,
}

impl Classifier<'_> {
    /// Replaces each leader and its followers by one cycle.
    pub(super) fn join_extrema(self, cycles: &mut Vec<Cycle>) {
        let is_candidate = |cycle: &Cycle| match cycle.kind {
            CycleKind::Fold(operator) => cycle.is_observed && operator.is_idempotent(),
            _ => cycle.kind == CycleKind::Serial && cycle.phis.len() == 1 && self.is_pure(cycle),
        };
        for leader in cycles.iter().filter(|cycle| is_candidate(cycle)).cloned().collect_vec() {
            if let Some(joined) = self.extremum(&leader) {
                cycles.retain(|cycle| !joined.holds(Operand::Node(cycle.phi())));
                cycles.push(joined);
            }
        }
    }

    fn extremum(self, leader: &Cycle) -> Option<Cycle> {
        let body = self.body;
        let best = Operand::Node(leader.phi());
        let Update { conditions, value } = self.update(leader.phi())?;
        let (own, guards): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(|&(mask, _)| leader.holds(mask));
        let (new, operator, mut wins) = match (body.def(value).filter(|_| leader.holds(value)), &own[..]) {
            (None, &[(mask, sense)]) => {
                let wins = self.wins(mask, sense, value, best)?;
                (value, Operator::of_comparison(&wins)?, Some(wins))
            }
            (Some(call), []) => {
                let (Op::Intrinsic(intrinsic), &[a, b]) = (&call.op, &call.operands[..]) else { return None };
                let new = if a == best { b } else { Some(a).filter(|_| b == best)? };
                (new, Operator::of_intrinsic(*intrinsic, call.flags)?, None)
            }
            _ => return None,
        };
        let nodes = self.dependents(leader.phi())?;
        if nodes.iter().any(|&node| body.within(node).is_some()) {
            return None;
        }
        let phis = nodes
            .iter()
            .copied()
            .filter(|&node| body[node].op == Op::Phi && node != leader.phi())
            .collect_vec();
        // Equal integers cannot be told apart, so the followers alone decide who takes a tie.
        wins = wins.filter(|_| body[leader.phi()].ty.is_float());
        let mut values = vec![new];
        for &follower in &phis {
            let Update { mut conditions, value } = self.update(follower)?;
            let compares = conditions.extract_if(.., |condition| !guards.contains(condition));
            let (mask, sense) = compares.exactly_one().ok()?;
            let own = self
                .wins(mask, sense, new, best)
                .filter(|own| Operator::of_comparison(own) == Some(operator))?;
            let agrees = *wins.get_or_insert_with(|| own.clone()) == own;
            if !agrees || !guards.iter().all(|guard| conditions.contains(guard)) {
                return None;
            }
            values.push(value);
        }
        let wins = wins?;
        let phis = [leader.phi()].into_iter().chain(phis).collect();
        let lets_nan_win = ordered(&wins) != wins;
        if lets_nan_win && !self.only_reads() {
            return None;
        }
        let wins = ordered(&wins);
        let takes_ties = {
            use {FloatPredicate::*, IntPredicate as I};
            matches!(wins, Op::FCmp(Oge | Ole) | Op::ICmp(I::Sge | I::Sle | I::Uge | I::Ule))
        };
        let is_load = |value: &&Operand| body.def(**value).is_some_and(|node| matches!(node.op, Op::Load(_)));
        let inputs = values
            .iter()
            .skip(1)
            .filter(|value| !is_load(value))
            .chain([&new])
            .chain(guards.iter().map(|(mask, _)| mask))
            .copied()
            .collect_vec();
        let kind = CycleKind::Extremum(Extremum { operator, wins, takes_ties, lets_nan_win, guards, values });
        let joined = Cycle { kind, phis, nodes, is_observed: false, ..leader.clone() };
        let is_closed =
            self.outside_uses(&joined).next().is_none() && !inputs.iter().any(|&input| joined.holds(input));
        is_closed.then_some(joined)
    }

    /// `mask == sense` as a comparison of `new` with `best`.
    fn wins(self, mask: Operand, sense: bool, new: Operand, best: Operand) -> Option<Op> {
        let compare = self.body.def(mask)?;
        let wins = comparison(compare, sense, new, best)?;
        Some(if compare.flags.contains(Flags::NNAN) { ordered(&wins) } else { wins })
    }

    /// Everything that depends on `phi` but final stores, sorted, unless some of it has effects or there is much of it.
    fn dependents(self, phi: NodeId) -> Option<Vec<NodeId>> {
        let mut seen = FxHashSet::from_iter([phi]);
        let mut pending = vec![phi];
        while let Some(node) = pending.pop() {
            let data = &self.body[node];
            let can_wait = matches!(data.op, Op::Load(_)) && data.operands.is_empty() && self.only_reads();
            let is_pure = data.op == Op::Phi || data.effects.is_empty();
            if seen.len() > MAX_NODES || !(is_pure || can_wait) {
                return None;
            }
            let users = self.body.users(node).iter().filter(|&&user| !self.final_stores.contains(user));
            pending.extend(users.filter(|&&user| seen.insert(user)));
        }
        Some(seen.into_iter().sorted().collect())
    }

    fn update(self, phi: NodeId) -> Option<Update> {
        let kept = Operand::Node(phi);
        let mut update = Update { conditions: Vec::new(), value: self.body[phi].backedge()? };
        while let Some(select) = self.body.def(update.value).filter(|node| node.op == Op::Select) {
            let &[mask, if_true, if_false] = &select.operands[..] else { break };
            let Some(sense) =
                [true, false].into_iter().find(|&sense| kept == if sense { if_false } else { if_true })
            else {
                break;
            };
            self.body.conjuncts(self.function, mask, sense, &mut update.conditions)?;
            update.value = if sense { if_true } else { if_false };
        }
        Some(update)
    }
}

/// The same comparison, but false for NaN.
fn ordered(compare: &Op) -> Op {
    match *compare {
        Op::FCmp(predicate) => {
            Op::FCmp(FloatPredicate::ALL[predicate as usize % FloatPredicate::Uno as usize])
        }
        _ => compare.clone(),
    }
}
