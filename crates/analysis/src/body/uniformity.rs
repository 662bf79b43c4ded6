//! Finds the values of a nest that differ between lanes. Any other is *uniform*, and stays a scalar, though it may change
//! from one iteration of an inner loop to the next.

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_ir::{Effects, Op};

use super::{Addressed, Body, NodeId, Operand, Variance};
use crate::{Exprs, InnerLoopId};

impl Body {
    /// Marks all that depends on the lane, given that `loops` do.
    pub(super) fn find_divergent(
        &mut self,
        loops: &EntitySet<InnerLoopId>,
        addresses: &[Addressed],
        exprs: &Exprs,
    ) {
        let live_masks = loops.iter().map(|id| self.inner_loops[id].live);
        let moving =
            addresses.iter().filter(|it| it.line.as_ref().is_some_and(|line| !exprs.is_zero(line.step)));
        let sources = live_masks.chain(moving.map(|it| it.node)).collect_vec();
        self.divergent.extend(sources);
        // A phi reads a later node, so one pass may not be enough.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for node in self.nodes.keys() {
                if !self.divergent.contains(node) && self.follows_the_lane(node, exprs) {
                    has_changed |= self.divergent.insert(node);
                }
            }
        }
        for node in self.nodes.keys().filter(|&node| !self.divergent.contains(node)).collect_vec() {
            self.nodes[node].guard = self.needed_guard(node);
        }
    }

    fn follows_the_lane(&self, id: NodeId, exprs: &Exprs) -> bool {
        let node = &self[id];
        match &node.formula {
            _ if node.variance != Variance::Varying => false,
            Some(formula) => !exprs.is_zero(formula.step),
            None if node.op == Op::Phi && self.within(id).is_none() => true,
            // All lanes that enter a loop of fixed length leave together, even if each tests a pointer of its own.
            None if self.inner_loops().any(|(_, it)| it.live == id && it.backedges.is_some()) => {
                !self.is_uniform(node.operands[0])
            }
            None => node.operands.iter().copied().chain(self.needed_guard(id)).any(|it| !self.is_uniform(it)),
        }
    }

    /// The guard that a node needs if its operands are uniform. Some lane is live in every iteration of an inner loop, and
    /// what is safe for that lane is safe for all.
    fn needed_guard(&self, node: NodeId) -> Option<Operand> {
        let live = self.within(node).map(|id| Operand::Node(self.inner_loops[id].live));
        self[node].guard.filter(|&guard| Some(guard) != live || self[node].effects.contains(Effects::WRITES))
    }

    /// Whether an operand is known to be the same in all the lanes of a vector.
    pub fn is_uniform(&self, operand: Operand) -> bool {
        let is_analysed = !self.inner_loops.is_empty();
        self.is_invariant(operand)
            || is_analysed && operand.node().is_some_and(|it| !self.divergent.contains(it))
    }
}
