//! Lists a loop's loads and stores, for the rewrites that replace a load by a phi.

use lanefold_analysis::{Affine, AliasClass, Aliasing, Evolution};
use lanefold_ir::{Effects, Inst, Op, Type, Value};

use crate::Original;

/// A plain load or store.
#[derive(Clone)]
pub(crate) struct LoadOrStore {
    pub(crate) inst: Inst,
    /// Its place in an order that respects every path through the body.
    pub(crate) position: usize,
    /// Whether every iteration runs it: for a load, even one that leaves the loop.
    pub(crate) is_certain: bool,
    pub(crate) ty: Type,
    pub(crate) size: i128,
    pub(crate) class: AliasClass,
    pub(crate) address: Option<Affine>,
    pub(crate) stored: Option<Value>,
}

/// The loop's accesses, unless something else in it may write or leave.
pub(crate) fn accesses(
    &Original { module, function, info, id, .. }: &Original<'_>,
    evolution: &mut Evolution<'_>,
    aliasing: &mut Aliasing<'_>,
) -> Option<Vec<LoadOrStore>> {
    let mut accesses = Vec::new();
    let latches = info.loops.latches(id);
    let exits = info.loops.exits(id);
    for &block in info.loops.blocks(id) {
        let precedes_backedge = latches.iter().all(|&latch| info.dominators.dominates(block, latch));
        let precedes_exits =
            precedes_backedge && exits.iter().all(|&(from, _)| info.dominators.dominates(block, from));
        for inst in function.insts(block) {
            let data = &function[inst];
            let (pointer, stored) = match (&data.op, &data.operands[..]) {
                (Op::Load(access), &[pointer]) if !access.volatile => (pointer, None),
                (Op::Store(access), &[value, pointer]) if !access.volatile => (pointer, Some(value)),
                (Op::Phi | Op::Jump | Op::Branch | Op::Switch, _) => continue,
                (Op::Opaque(_), _) if module.declared_scopes(data).is_some() => continue,
                (Op::Opaque(opaque), _) if opaque.is_hint => return None,
                (op, _) if op.effects().intersects(Effects::WRITES | Effects::PINNED) => return None,
                _ => continue,
            };
            let ty = stored.map_or(data.ty, |value| function.type_of(value));
            accesses.push(LoadOrStore {
                inst,
                position: accesses.len(),
                is_certain: if stored.is_some() { precedes_backedge } else { precedes_exits },
                ty,
                size: module.store_size(ty)?.into(),
                class: aliasing.class(inst, pointer),
                address: evolution.affine(pointer).filter(|address| address.needs.is_empty()),
                stored,
            });
        }
    }
    Some(accesses)
}
