//! First-order recurrences, and the users that sink after their previous value.
//!
//! The schedule is the only record of sinking. A descriptor is derived from it on demand.

use itertools::Itertools;
use lanefold_ir::{Inst, Op, Value};

use crate::{LoopAnalysis, NodeId, Operand, Origin};

/// A header phi whose backedge value does not depend on it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recurrence {
    /// The phi.
    pub phi: Inst,
    /// Its value in the first iteration.
    pub start: Value,
    /// The value that it holds one iteration later.
    pub previous: Value,
    /// What depends on the phi and stood too early, in the order that it now runs after `previous`.
    pub sink_after: Vec<Inst>,
}

impl LoopAnalysis {
    /// The first-order recurrences, in the order of their phis.
    pub fn recurrences(&self) -> impl Iterator<Item = Recurrence> + '_ {
        self.body().phis().filter_map(|phi| self.recurrence(phi))
    }

    /// The descriptor of a header phi, if it is a first-order recurrence.
    pub fn recurrence(&self, phi: NodeId) -> Option<Recurrence> {
        let body = self.body();
        let value = |operand| match operand {
            Operand::Node(node) => Some(body[node].inst.into()),
            Operand::Outside(value) => Some(value),
            Operand::Bool(_) => None,
        };
        let &[start, previous] = &body[phi].operands[..] else { return None };
        (body[phi].op == Op::Phi && self.cycle_of(phi).is_none()).then_some(())?;
        let (before, after) = self.schedule().split_at(self.schedule().iter().position(|&node| node == phi)?);
        let splice_point = before.iter().max().copied();
        let mut depends = crate::set_of([phi]);
        let sunk = after.iter().copied().skip(1).filter(|&node| {
            let follows =
                self.graph().incoming(node).any(|edge| depends.contains(edge.from)) && depends.insert(node);
            follows
                && Some(node) < splice_point
                && body[node].op != Op::Phi
                && matches!(body[node].origin, Origin::Inst | Origin::Blend)
        });
        let sink_after = sunk.map(|node| body[node].inst).unique().collect();
        Some(Recurrence { phi: body[phi].inst, start: value(start)?, previous: value(previous)?, sink_after })
    }
}
