//! What metadata says about aliasing. Whatever is malformed or unfamiliar may alias.

use itertools::Itertools;

use super::Item;
use crate::limits::MAX_NESTING;
use crate::{InstData, MetaId, Module, Op};

/// An alias scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Scope {
    /// The scope's own node.
    pub id: MetaId,
    /// The domain that it is in.
    pub domain: MetaId,
}

/// A type, and an offset into it.
type Place = (MetaId, u128);

impl Module {
    /// Whether accesses with these two `!tbaa` tags may touch the same memory.
    pub fn tbaa_may_alias(&self, a: MetaId, b: MetaId) -> bool {
        a == b || self.tbaa_overlap(a, b).unwrap_or(true)
    }

    /// LangRef's rule: two tags alias if the place of one lies on the other's path to the root.
    fn tbaa_overlap(&self, a: MetaId, b: MetaId) -> Option<bool> {
        let a = self.tbaa_path(a)?;
        let b = self.tbaa_path(b)?;
        // Nodes that are spelled alike are one node, whatever their numbers.
        let same = |a: &Place, b: &Place| a.1 == b.1 && (a.0 == b.0 || self.are_alike(a.0, b.0));
        let reaches = |path: &[Place], other: &[Place]| path.iter().any(|place| same(place, &other[0]));
        Some(!same(a.last()?, b.last()?) || reaches(&a, &b) || reaches(&b, &a))
    }

    /// Whether two type nodes have the same name and offsets.
    fn are_alike(&self, a: MetaId, b: MetaId) -> bool {
        let leaves = |node| self.operands(node).filter(|item| item.node().is_none());
        leaves(a).eq(leaves(b))
    }

    /// The places that a tag goes through, from its base type to the root. There are none unless it
    /// accesses a scalar.
    fn tbaa_path(&self, tag: MetaId) -> Option<Vec<Place>> {
        let (mut place, access) = match &self.items(tag)[..] {
            [Item::Node(base), Item::Node(access), Item::Int(offset), ..] => {
                ((*base, offset.unsigned()), *access)
            }
            [Item::Text(_), ..] => ((tag, 0), tag),
            _ => return None,
        };
        let mut path = vec![];
        let mut is_scalar = false;
        while path.len() < MAX_NESTING {
            path.push(place);
            is_scalar |= place == (access, 0);
            let mut operands = self.operands(place.0);
            operands.next()?.text()?;
            let Some(first) = operands.next() else { return is_scalar.then_some(path) };
            let mut field =
                (first.node()?, operands.next().map_or(Some(0), |at| Some(at.int()?.unsigned()))?);
            for (ty, at) in operands.tuples() {
                let next = (ty.node()?, at.int().filter(|_| !is_scalar)?.unsigned());
                if next.1 > place.1 {
                    break;
                }
                field = next;
            }
            place = (field.0, place.1.checked_sub(field.1)?);
        }
        None
    }

    /// The scopes in a list from `!alias.scope`, `!noalias` or a scope declaration.
    pub fn scopes(&self, list: MetaId) -> Vec<Scope> {
        let scope = |id| Some(Scope { id, domain: self.items(id).get(1)?.node()? });
        self.items(list).iter().filter_map(|item| scope(item.node()?)).collect()
    }

    /// The list of scopes that a call of `llvm.experimental.noalias.scope.decl` declares.
    pub fn declared_scopes(&self, inst: &InstData) -> Option<MetaId> {
        if let Op::Opaque(opaque) = &inst.op { opaque.declared_scopes } else { None }
    }
}
