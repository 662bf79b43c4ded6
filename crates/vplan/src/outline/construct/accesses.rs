//! Builds the recipes for loads and stores: single accesses, groups of them, and those that follow a filter's counter.

use itertools::Itertools;
use lanefold_analysis::{Address, DependenceKind, MemoryAccess, NodeId, Operand, Packed, Speculation};

use super::Constructor;
use crate::outline::{
    AccessRecipe, CompressRecipe, Definition, ExclusiveRecipe, ForwardRecipe, InterleaveRecipe,
    OutlineRecipe, ValueId,
};

impl<'a> Constructor<'a> {
    /// The recipes for an access. A group runs where its leader stands, and the runtime checks count on that.
    pub(super) fn memory(&mut self, node: NodeId) {
        let analysis = self.analysis;
        let access = self.memory_access(node);
        if let Some(group) = analysis.interleave_group(node) {
            if group.leader == node {
                let in_order = group.members.iter().sorted();
                let (members, fields) = in_order.map(|&(member, field)| (self.access(member), field)).unzip();
                self.push(OutlineRecipe::Interleave(InterleaveRecipe {
                    members,
                    fields,
                    factor: group.factor,
                }));
            }
        } else if let Some(group) = analysis.exclusive_stores(node) {
            if group.leader == node {
                let stores = group.stores.iter().map(|&store| self.access(store)).collect();
                self.push(OutlineRecipe::ExclusiveStores(ExclusiveRecipe {
                    stores,
                    is_total: group.is_total,
                }));
            } else if let Some(edge) = group.overtaken.iter().find(|edge| edge.to == node) {
                self.overtaken_load(node, edge.from, edge.distance);
            } else {
                assert!(group.stores.contains(&node), "a member of a group is a store or an overtaken load");
            }
        } else if let Address::Packed(packed) = &access.address {
            let recipe = self.packed(access, packed);
            self.push(if access.is_store {
                OutlineRecipe::Compress(recipe)
            } else {
                OutlineRecipe::Expand(recipe)
            });
        } else {
            let recipe = self.access(node);
            self.push(if access.is_overwritten {
                OutlineRecipe::FinalStore(recipe)
            } else {
                OutlineRecipe::Access(recipe)
            });
        }
    }

    fn access(&mut self, node: NodeId) -> AccessRecipe {
        let data = &self.body[node];
        let access = self.memory_access(node);
        let has_formula = matches!(access.address, Address::Affine(_));
        let feeders = self.analysis.graph().incoming(node);
        let feeders =
            feeders.filter(|edge| edge.kind == DependenceKind::Memory && !access.is_store).collect_vec();
        let stored_earlier = match feeders[..] {
            [edge] if edge.distance > 0 && self.always_reads(access, self.memory_access(edge.from)) => {
                Some(self.value(self.body[edge.from].operands[0]))
            }
            _ => None,
        };
        let address = match &access.table {
            Some(table) if access.speculation == Speculation::WithinTable => {
                let operands = [Operand::Outside(table.base), table.index].map(|it| self.value(it));
                Some(self.outline.address_within(table, operands, data.inst))
            }
            _ => data.operands.last().filter(|_| !has_formula).map(|&address| self.value(address)),
        };
        AccessRecipe {
            access: access.clone(),
            value: self.loaded_or_stored(access),
            address,
            index: access.table.as_ref().map(|table| self.value(table.index)),
            mask: self.mask(access).map(|guard| self.value(guard)),
            distances: feeders.iter().map(|edge| edge.distance).collect(),
            stored_earlier,
            origin: data.inst,
        }
    }

    fn loaded_or_stored(&mut self, access: &MemoryAccess) -> ValueId {
        if access.is_store {
            self.value(self.body[access.node].operands[0])
        } else {
            self.result(access.node)
        }
    }

    fn mask(&self, access: &MemoryAccess) -> Option<Operand> {
        self.body[access.node].guard.filter(|_| !access.speculation.ignores_guard())
    }

    /// Whether a load reads whole elements that `store`, and nothing else in the loop, has written.
    fn always_reads(&self, load: &MemoryAccess, store: &MemoryAccess) -> bool {
        let is_plain = |access: &MemoryAccess| self.mask(access).is_none() && access.is_consecutive();
        let is_in_step = store.ty == load.ty && (store.offset - load.offset) % i128::from(load.size) == 0;
        // An array that is only checked to be a vector away may write the same memory.
        let is_elsewhere = |other: &MemoryAccess| match (&other.address, &load.address) {
            (Address::Affine(a), Address::Affine(b)) => {
                (a.base, a.step) != (b.base, b.step)
                    || !self.analysis.exprs().differ_by_a_constant(a.start, b.start)
            }
            _ => true,
        };
        let has_neighbour = self.outline.has_arrays_in_step()
            && self.analysis.accesses().iter().any(|other| other.is_store && is_elsewhere(other));
        is_plain(load) && is_plain(store) && is_in_step && !has_neighbour && !self.outline.has_search()
    }

    fn overtaken_load(&mut self, load: NodeId, store: NodeId, distance: u64) {
        let loaded = self.value_like(load, Definition::Recipe);
        let recipe = AccessRecipe { value: loaded, ..self.access(load) };
        self.push(OutlineRecipe::Access(recipe));
        let store = self.access(store);
        let forward = ForwardRecipe {
            result: self.result(load),
            loaded,
            stored: store.value,
            mask: store.mask.expect("a store that excludes another has a mask"),
            distance,
            origin: self.body[load].inst,
        };
        self.push(OutlineRecipe::Forward(forward));
    }

    fn packed(&mut self, access: &MemoryAccess, packed: &Packed) -> CompressRecipe {
        CompressRecipe {
            access: access.clone(),
            value: self.loaded_or_stored(access),
            mask: self.value(packed.when),
            count: self.carried_as[&packed.counter],
            start: self.value(self.body[packed.counter].operands[0]),
            first: packed.first.clone(),
            scale: packed.scale,
            is_signed: packed.is_signed,
            origin: self.body[access.node].inst,
        }
    }

    pub(super) fn memory_access(&self, node: NodeId) -> &'a MemoryAccess {
        self.analysis
            .access(node)
            .expect("the analysis describes every load and store of a loop that it accepts")
    }
}
