//! Stores in different arms of a branch, and the loads that they have moved past.

use itertools::Itertools;
use lanefold_analysis::{Address, ExclusiveStores, NodeId, Operand};
use lanefold_ir::{IntPredicate, Type};

use super::masked::Lanes;
use super::stage::Stage;
use crate::RecipeKind;

impl Stage<'_, '_> {
    /// Runs all the stores of a group: as one store for each lane, where each alone would take that many.
    pub(super) fn exclusive_stores(&mut self, group: &ExclusiveStores) {
        let (analysis, body) = (self.analysis, self.body);
        let accesses = group.stores.iter().filter_map(|&store| analysis.access(store)).collect_vec();
        if !accesses.iter().all(|access| self.diverts_idle_lanes(access)) {
            return group.stores.iter().for_each(|&store| self.single(store));
        }
        let stores = accesses.into_iter().filter_map(|access| {
            let (Address::Affine(affine), node) = (&access.address, &body[access.node]) else { return None };
            let (value, mask, line) =
                (self.vector(node.operands[0]), self.mask(node.guard)?, self.line(affine));
            let address = self.lowest(access, line, self.iteration);
            let [value, mask] = [value, mask].map(|lanes| self.in_memory_order(access, lanes));
            Some(Lanes { access, value, address, mask })
        });
        let stores = stores.collect_vec();
        self.tested_stores(&stores, group.is_total);
    }

    /// Gives a load the lanes that a store would have written by now, had it not moved down.
    pub(super) fn patch_load(&mut self, load: NodeId, group: &ExclusiveStores) {
        let (vf, body) = (self.vf, self.body);
        let Some(edge) = group.overtaken.iter().find(|edge| edge.to == load && edge.distance < vf.into())
        else {
            return;
        };
        let (stored, Some(mask)) =
            (self.vector(body[edge.from].operands[0]), self.mask(body[edge.from].guard))
        else {
            return;
        };
        let loaded = self.value(Operand::Node(load));
        let size = self.analysis.access(load).map_or(1, |access| access.size);
        let emit = &mut self.emit();
        // Back ends shuffle a mask well only in lanes as wide as its data.
        let mask = emit.resize(mask, Type::int(8 * size), true);
        // What earlier vectors stored is in memory already.
        let [stored, mask] = [stored, mask].map(|lanes| {
            let (ty, none) = (emit.ty(lanes), emit.number(emit.ty(lanes), 0));
            if edge.distance == 0 {
                lanes
            } else {
                emit.emit(RecipeKind::Splice(edge.distance as u32), ty, &[none, lanes])
            }
        });
        let mask = emit.icmp_with(IntPredicate::Slt, mask, 0);
        self.values[load] = Some(emit.select(mask, stored, loaded));
    }
}
