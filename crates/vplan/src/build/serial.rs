//! Cycles that keep their order. The work that feeds them is still widened.

use itertools::Itertools;
use lanefold_analysis::{Cycle, Operand, Operator};
use lanefold_ir::{BinaryOp, Flags, Op, Reduce};
use rustc_hash::FxHashMap;

use super::carriers::Carrier;
use super::stage::Stage;
use crate::{PhiKind, RecipeId, Role};

impl<'a> Stage<'a, '_> {
    /// A strict float sum: one scalar phi for all parts, to which the lanes are added in sequence.
    pub(super) fn ordered(&mut self, cycle: &'a Cycle) {
        let steps = cycle.links().map(|link| &self.body[link].op).filter(|op| **op != Op::Select);
        // Two additions would interleave, and a multiply-add may be fused, so neither splits into terms.
        if !matches!(steps.exactly_one(), Ok(Op::Binary(BinaryOp::FAdd | BinaryOp::FSub))) {
            return self.lane_by_lane(cycle);
        }
        let ty = self.body[cycle.phi()].ty;
        let terms = self.counted_terms(cycle, Operator::FAdd, ty);
        self.in_loop(cycle, |stage, total| {
            stage.emit_as(Role::Reduce).op(Op::Reduce(Reduce::FAdd), ty, &[total, terms])
        });
    }

    /// Runs a pure cycle once per lane, as scalars, and packs each node's values for whatever reads them.
    pub(super) fn lane_by_lane(&mut self, cycle: &'a Cycle) {
        let body = self.body;
        let phis = cycle
            .phis
            .iter()
            .map(|&node| self.phi(PhiKind::Reduction, false, self.start(node), body[node].ty))
            .collect_vec();
        let (mut current, mut lanes) = (phis.clone(), vec![Vec::new(); cycle.nodes.len()]);
        for lane in 0..self.vf {
            let mut scalars: FxHashMap<Operand, RecipeId> =
                cycle.phis.iter().map(|&node| Operand::Node(node)).zip(current.clone()).collect();
            for link in cycle.links() {
                let node = &body[link];
                let operands = node.operands.iter().map(|operand| {
                    scalars.get(operand).copied().unwrap_or_else(|| {
                        let value = self.value(*operand);
                        self.emit().lane(value, lane)
                    })
                });
                let operands = operands.collect_vec();
                let value = self.emit_as(Role::Serial).lanewise(
                    node.op.clone(),
                    node.ty,
                    node.flags - Flags::POISONING,
                    &operands,
                );
                scalars.insert(Operand::Node(link), value);
            }
            cycle
                .nodes
                .iter()
                .zip(&mut lanes)
                .for_each(|(&node, lanes)| lanes.push(scalars[&Operand::Node(node)]));
            let is_active = self.header_mask.map(|mask| self.emit().lane(mask, lane));
            for (&node, value) in cycle.phis.iter().zip(&mut current) {
                let next = scalars[&body[node].operands[1]];
                *value = is_active.map_or(next, |is_active| self.emit().select(is_active, next, *value));
            }
        }
        for (&node, lanes) in cycle.nodes.iter().zip(lanes) {
            self.values[node] = Some(self.emit().pack(&lanes));
        }
        for ((&node, phi), next) in cycle.phis.iter().zip(phis).zip(current) {
            self.set_backedge(phi, next);
            self.carriers.push(Carrier::Scalar { cycle, node, phi });
        }
    }
}
