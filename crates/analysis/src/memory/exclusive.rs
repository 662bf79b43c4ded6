//! Stores in different arms of a branch, brought together so that one store for each lane can stand for them all.
//!
//! ```text
//! store %x, a[i + 1], if %c            %y = load a[i], if not %c; patched with %x from the lane before
//! %y = load a[i], if not %c      =>    store %x, a[i + 1], if %c
//! store %y, b[i], if not %c            store %y, b[i], if not %c
//! ```
//!
//! A store moves down past loads only, and only past those that it does not feed or that can be patched.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use super::MemoryAccess;
use crate::{Body, Dependence, DependenceGraph, DependenceKind, NodeId, Operand};

/// The most arms in a group. Each costs every lane a test.
const MAX_ARMS: usize = 4;

/// Consecutive stores of one type, of which an iteration runs one at most. They all run where their leader is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExclusiveStores {
    /// The stores, in the order of the source.
    pub stores: Vec<NodeId>,
    /// The one that is scheduled last.
    pub leader: NodeId,
    /// Whether every iteration runs one.
    pub is_total: bool,
    /// The edges to loads that now run before the store that feeds them. Such a load has no other feeder, and
    /// must take the value that was stored `distance` lanes earlier, if one was.
    pub overtaken: Vec<Dependence>,
}

/// Finds the groups, and moves their stores in `position`.
pub(crate) fn exclusive_stores(
    body: &Body,
    accesses: &[MemoryAccess],
    ordering: &DependenceGraph,
    position: &mut SecondaryMap<NodeId, u32>,
) -> Vec<ExclusiveStores> {
    let finder = Finder { body, accesses, ordering, position };
    let mut groups: Vec<ExclusiveStores> = Vec::new();
    for store in accesses.iter().filter(|access| access.is_store).sorted_by_key(|store| position[store.node])
    {
        match groups.last_mut() {
            Some(group) if let Some(larger) = finder.with_store(group, store) => *group = larger,
            _ => groups.push(ExclusiveStores {
                stores: vec![store.node],
                leader: store.node,
                is_total: false,
                overtaken: Vec::new(),
            }),
        }
    }
    groups.retain(|group| group.stores.len() > 1);
    for group in &groups {
        for &store in &group.stores {
            position[store] = position[group.leader];
        }
    }
    groups
}

struct Finder<'a> {
    body: &'a Body,
    accesses: &'a [MemoryAccess],
    ordering: &'a DependenceGraph,
    position: &'a SecondaryMap<NodeId, u32>,
}

impl Finder<'_> {
    /// The group with the next store in it, if its own can all move down to that one.
    fn with_store(&self, group: &ExclusiveStores, next: &MemoryAccess) -> Option<ExclusiveStores> {
        let fits = |&store: &NodeId| {
            self.body.are_exclusive(store, next.node)
                && self.access(store).is_some_and(|own| are_alike(own, next))
        };
        if !(group.stores.len() < MAX_ARMS && group.stores.iter().all(fits)) {
            return None;
        }
        let edges = group.stores.iter().flat_map(|&store| self.ordering.outgoing(store));
        let overtaken = edges.filter(|edge| self.position[edge.to] <= self.position[next.node]).collect_vec();
        if !overtaken.iter().all(|edge| self.can_patch(edge)) {
            return None;
        }
        // Stores that share a position are taken to run in the order of the source.
        let stores = group.stores.iter().copied().chain([next.node]).sorted().collect_vec();
        let guards = stores.iter().filter_map(|&store| self.body[store].guard).collect();
        let is_total = self.body.joined(guards) == [Operand::Bool(true)];
        Some(ExclusiveStores { stores, leader: next.node, is_total, overtaken })
    }

    fn can_patch(&self, edge: &Dependence) -> bool {
        let feeders = self.ordering.incoming(edge.to).filter(|other| other.kind == DependenceKind::Memory);
        self.access(edge.from).zip(self.access(edge.to)).is_some_and(|(store, load)| {
            let is_whole_element = load.stride.map(|stride| stride * i128::from(edge.distance))
                == Some(store.offset - load.offset);
            !load.is_store && are_alike(store, load) && is_whole_element && feeders.count() == 1
        })
    }

    fn access(&self, node: NodeId) -> Option<&MemoryAccess> {
        MemoryAccess::position(self.accesses, node).map(|at| &self.accesses[at])
    }
}

fn are_alike(a: &MemoryAccess, b: &MemoryAccess) -> bool {
    a.is_consecutive() && (a.ty, a.stride) == (b.ty, b.stride)
}
