//! Merges stores to one address in the arms of a branch, so that the merged store may need no mask.
//!
//! ```text
//! store %x, %p, if %c
//! store %y, %p, if not %c    =>    store (select %c, %x, %y), %p
//! ```

use itertools::Itertools;
use lanefold_ir::{Effects, Function, Inst};

use super::flatten::Addressed;
use super::{Body, NodeId, Operand};
use crate::Affine;

/// How many accesses back a store looks for its twin.
const REACH: usize = 32;
/// The most separate masks that one store stands for. Each merge compares them all, so more arms start another store.
const MAX_ARMS: usize = 32;

/// A store that may move down to a later one, and the masks of the arms that it stands for.
pub(super) struct Twin {
    pub(super) node: NodeId,
    pub(super) arms: Vec<Operand>,
}

impl Body {
    /// An earlier store that `store`, under `mask`, can take over. `arms` gives the masks that a store stands for, and
    /// `misses` says whether an access is sure to touch none of its bytes.
    pub(super) fn twin(
        &self,
        function: &Function,
        (store, mask, address): (Inst, Operand, &Affine),
        earlier: &[Addressed],
        arms: impl Fn(NodeId) -> Vec<Operand>,
        mut misses: impl FnMut(&Addressed) -> bool,
    ) -> Option<Twin> {
        let is_apart = |a: &[Operand], b: &[Operand]| {
            !a.is_empty()
                && !b.is_empty()
                && a.iter().cartesian_product(b).all(|(&a, &b)| self.exclude_each_other(a, b))
        };
        let traits = |inst: Inst| {
            let data = &function[inst];
            let tags = [data.meta.tbaa(), data.meta.alias_scope(), data.meta.noalias()];
            (data.op.clone(), data.operands.first().map(|&value| function.type_of(value)), tags)
        };
        let mut passed = Vec::new();
        for access @ Addressed { node, line: own, .. } in
            earlier.iter().rev().filter(|it| !self[it.node].effects.is_empty()).take(REACH)
        {
            let own_arms = arms(*node);
            let is_twin = own.as_ref() == Some(address)
                && traits(self[*node].inst) == traits(store)
                && is_apart(&own_arms, &[mask]);
            if is_twin && own_arms.len() >= MAX_ARMS {
                return None;
            }
            if is_twin && passed.iter().all(|other: &Vec<_>| is_apart(&own_arms, other)) {
                return Some(Twin { node: *node, arms: own_arms });
            }
            if !misses(access) {
                passed.push(own_arms);
            }
        }
        None
    }

    /// Takes a store out of the body, and gives the value that it stored.
    pub(super) fn drop_store(&mut self, store: NodeId) -> Operand {
        self.nodes[store].effects = Effects::empty();
        self[store].operands[0]
    }
}
