//! First-order recurrences: how they are detected, and how their users sink. This is the heart of the vectorizer.
//!
//! # What one is
//!
//! A header phi takes a start value in the first iteration, and afterwards its backedge value, here called *previous*.
//! Each header phi is exactly one of three things, which [`PhiClass`] names:
//!
//! - an **induction**, if its value is an affine formula of the iteration's number;
//! - on a **cycle**, if previous depends on the phi, as in a sum;
//! - a **first-order recurrence** otherwise. It is then nothing but previous, delayed by one iteration.
//!
//! ```text
//! %old = phi [0], [%x]        a first-order recurrence, since %x does not depend on %old
//! %a   = mul %old, 3
//! %b   = add %a, 1
//! %x   = load in[i]
//! store (sub %x, %b), out[i]
//! ```
//!
//! Detection needs no pattern. Scalar evolution gives the inductions their formulas. The strongly connected components
//! of the [dependence graph](crate::DependenceGraph) are the cycles. What is left is a recurrence, even if previous is
//! another phi, an invariant, or comes from a cycle.
//!
//! # Why its users must sink
//!
//! In a vector loop the phi's lanes are a *splice*: the last lane of previous's last vector, and then all but the last
//! lane of its current one. So the splice can only be computed after previous, and whatever uses the phi must come after
//! the splice. In the example `%a` stands too early, and must sink below `%x`. Then `%b`, which uses `%a`, stands too
//! early as well, and sinks too, and so on recursively:
//!
//! ```text
//! %x   = load in[i]
//! %old = splice of the last %x and this one
//! %a   = mul %old, 3
//! %b   = add %a, 1
//! store (sub %x, %b), out[i]
//! ```
//!
//! # How they do
//!
//! No code here moves anything. The graph has an edge from previous to the phi, of distance one, and the phi's node stands
//! for its splice. The schedule is a topological order of the graph that always takes the earliest node in the source
//! that is ready. The phi is not ready until previous has run, nor a user until the phi has, nor that one's users. So the
//! recursion is the sort's own, each node sinks just as far as it must, and those that sink keep their order.
//!
//! This covers the hard cases without a rule for any:
//!
//! - A **load or store** that sinks has edges to the accesses that it must not pass, so those sink with it.
//! - **Guarded code** has an edge from its mask, so it sinks with the condition that it depends on.
//! - In a **chain** of recurrences, where previous is another phi, each splice waits for the one before.
//! - If previous of one recurrence uses another, it sinks, and the first one's users follow it.
//!
//! Sinking fails only if previous would have to sink below itself. Through registers that makes the phi part of a cycle,
//! which has classifiers of its own. Through memory it leaves no order, and the loop is refused with
//! [`Refusal::DependenceCycle`](crate::Refusal::DependenceCycle).
//!
//! The schedule is the only record of sinking. A [`Recurrence`] reads it back, for reports and tests.

use itertools::Itertools;
use lanefold_ir::{Inst, Op, Value};

use crate::{Affine, Cycle, LoopAnalysis, NodeId, Operand, Origin, set_of};

/// What a header phi is.
#[derive(Clone, Copy, Debug)]
pub enum PhiClass<'a> {
    /// Its value is this formula of the iteration.
    Induction(&'a Affine),
    /// A first-order recurrence: this backedge value, which does not depend on it, one iteration late.
    Recurrence(Operand),
    /// It lies on this cycle.
    Cycle(&'a Cycle),
}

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
    /// What one of the body's [`phis`](crate::Body::phis) is.
    ///
    /// # Panics
    ///
    /// If the node is no header phi.
    pub fn phi_class(&self, phi: NodeId) -> PhiClass<'_> {
        let node = &self.body()[phi];
        assert!(node.op == Op::Phi && self.body().within(phi).is_none(), "only a header phi has a class");
        if let Some(formula) = &node.formula {
            PhiClass::Induction(formula)
        } else if let Some(cycle) = self.cycle_of(phi) {
            PhiClass::Cycle(cycle)
        } else {
            PhiClass::Recurrence(node.backedge().expect("a phi that is no induction keeps its backedge"))
        }
    }

    /// The first-order recurrences, in the order of their phis.
    pub fn recurrences(&self) -> impl Iterator<Item = Recurrence> + '_ {
        self.body().phis().filter_map(|phi| self.recurrence(phi))
    }

    /// The descriptor of a node, if it is the phi of a first-order recurrence.
    pub fn recurrence(&self, phi: NodeId) -> Option<Recurrence> {
        let body = self.body();
        if body[phi].op != Op::Phi || body.within(phi).is_some() {
            return None;
        }
        let PhiClass::Recurrence(previous) = self.phi_class(phi) else { return None };
        let value = |operand| match operand {
            Operand::Node(node) => Some(body[node].inst.into()),
            Operand::Outside(value) => Some(value),
            Operand::Bool(_) => None,
        };
        let start = value(body[phi].operands[0])?;
        Some(Recurrence {
            phi: body[phi].inst,
            start,
            previous: value(previous)?,
            sink_after: self.sunk_by(phi),
        })
    }

    /// The instructions that depend on a recurrence, and stand in the source before something that now precedes its splice.
    fn sunk_by(&self, phi: NodeId) -> Vec<Inst> {
        let body = self.body();
        let splice =
            self.schedule().iter().position(|&node| node == phi).expect("the schedule has every phi");
        let furthest_passed = self.schedule()[..splice].iter().max().copied();
        let mut dependents = set_of([phi]);
        let mut sunk = Vec::new();
        for &node in &self.schedule()[splice + 1..] {
            if !self.graph().incoming(node).any(|edge| dependents.contains(edge.from)) {
                continue;
            }
            dependents.insert(node);
            let is_instruction =
                body[node].op != Op::Phi && matches!(body[node].origin, Origin::Inst | Origin::Blend);
            if is_instruction && Some(node) < furthest_passed {
                sunk.push(body[node].inst);
            }
        }
        sunk.into_iter().unique().collect()
    }
}
