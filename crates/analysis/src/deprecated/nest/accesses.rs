//! The loads and stores of a nest, with addresses that are affine in both loops.

use lanefold_ir::{Block, Effects, Function, Inst, Op, Value};

use super::{Analysis, Inner};
use crate::Expr;

/// `base + start + i * steps[0] + j * steps[1]` in outer iteration `i` and inner iteration `j`.
#[derive(Clone, Debug)]
pub(super) struct Address {
    pub(super) base: Value,
    pub(super) start: Expr,
    pub(super) steps: [Expr; 2],
    /// The greatest `i` and `j`.
    pub(super) counts: [Expr; 2],
    /// What must be checked before relying on the formula, unless that cannot be done before the nest.
    pub(super) conditions: Option<Vec<Expr>>,
}

/// A plain load or store.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub(super) inst: Inst,
    pub(super) block: Block,
    pub(super) pointer: Value,
    pub(super) size: i128,
    pub(super) writes: bool,
}

/// Whether an instruction that touches no memory can run in another order, or not at all if unused.
pub(super) fn is_movable(function: &Function, inst: Inst) -> bool {
    match &function[inst].op {
        Op::Phi | Op::Jump | Op::Branch | Op::Switch => true,
        Op::Opaque(opaque) if opaque.is_hint || opaque.is_terminator => false,
        op => Effects::TRAPS.contains(op.effects()),
    }
}

impl Analysis<'_> {
    pub(super) fn touch(&self, inst: Inst) -> Option<Touch> {
        let data = &self.function[inst];
        let (pointer, ty, writes) = match (&data.op, &data.operands[..]) {
            (Op::Load(access), &[pointer]) if !access.volatile => (pointer, data.ty, false),
            (Op::Store(access), &[value, pointer]) if !access.volatile => {
                (pointer, self.function.type_of(value), true)
            }
            _ => return None,
        };
        let block = self.function.block_of(inst)?;
        let size = self.module.store_size(ty)?.into();
        Some(Touch { inst, block, pointer, size, writes })
    }

    pub(super) fn address(&mut self, touch: Touch) -> Option<Address> {
        let inner = self.inner_of(touch.block).map(|inner| &mut self.inners[inner]);
        let outer = &mut self.outer;
        let zero = outer.exprs.number(self.module.pointer_bits(), 0);
        let (line, step, count, mut conditions) = match inner {
            None => (outer.affine(touch.pointer)?, zero, zero, Some(Vec::new())),
            Some(Inner { evolution, own_count, count, .. }) => {
                let own = evolution.affine(touch.pointer)?;
                let holds = |&need| {
                    let holds = evolution.holds(need, *own_count);
                    outer.lift_fixed(&mut evolution.exprs, holds)
                };
                let conditions = own.needs.iter().map(holds).collect();
                let base = outer.affine(own.base?)?;
                let start = outer.lift(&mut evolution.exprs, own.start)?;
                (
                    outer.plus(&base, &start),
                    outer.lift_fixed(&mut evolution.exprs, own.step)?,
                    *count,
                    conditions,
                )
            }
        };
        if let Some(conditions) = &mut conditions {
            conditions.extend(line.needs.iter().map(|&need| outer.holds(need, self.count)));
        }
        let steps = [line.step, step];
        let counts = [self.count, count];
        Some(Address { base: line.base?, start: line.start, steps, counts, conditions })
    }
}
