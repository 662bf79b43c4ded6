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
    /// What must be checked before relying on the formula.
    pub(super) conditions: Vec<Expr>,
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
        let (block, size) = (self.function.block_of(inst)?, self.module.store_size(ty)?.into());
        Some(Touch { inst, block, pointer, size, writes })
    }

    pub(super) fn address(&mut self, touch: Touch) -> Option<Address> {
        let inner = self.inner_of(touch.block).map(|inner| &mut self.inners[inner]);
        let outer = &mut self.outer;
        let zero = outer.exprs.number(self.module.pointer_bits(), 0);
        let (line, step, count, mut conditions) = match inner {
            None => (outer.affine(touch.pointer)?, zero, zero, Vec::new()),
            Some(Inner { evolution, own_count, count, .. }) => {
                let own = evolution.affine(touch.pointer)?;
                let holds = |&need| {
                    let holds = evolution.holds(need, *own_count);
                    outer.lift_fixed(&mut evolution.exprs, holds)
                };
                let conditions = own.needs.iter().map(holds).collect::<Option<_>>()?;
                let (base, start) = (outer.affine(own.base?)?, outer.lift(&mut evolution.exprs, own.start)?);
                (
                    outer.plus(&base, &start),
                    outer.lift_fixed(&mut evolution.exprs, own.step)?,
                    *count,
                    conditions,
                )
            }
        };
        conditions.extend(line.needs.iter().map(|&need| outer.holds(need, self.count)));
        let (steps, counts) = ([line.step, step], [self.count, count]);
        Some(Address { base: line.base?, start: line.start, steps, counts, conditions })
    }

    /// Whether an inner loop is strided or serial, and has an access that is consecutive in the outer loop.
    pub(super) fn gains(&mut self, inner: usize) -> bool {
        let (function, loops, id) = (self.function, &self.info.loops, self.inners[inner].evolution.id);
        let insts = loops.blocks(id).iter().flat_map(|&block| function.insts(block));
        let touches: Vec<_> = insts.filter_map(|inst| self.touch(inst)).collect();
        let accesses: Vec<_> =
            touches.into_iter().filter_map(|touch| Some((touch, self.address(touch)?))).collect();
        let exprs = &self.outer.exprs;
        let is_unit = |touch: &Touch, step| {
            exprs.as_int(step).is_some_and(|step| step.signed().unsigned_abs() == touch.size.unsigned_abs())
        };
        let is_consecutive = accesses.iter().any(|(touch, address)| is_unit(touch, address.steps[0]));
        let is_awkward = |(touch, address): &(Touch, Address)| {
            if exprs.is_zero(address.steps[1]) { touch.writes } else { !is_unit(touch, address.steps[1]) }
        };
        let evolution = &mut self.inners[inner].evolution;
        let mut phis = function.phis(loops.header(id));
        is_consecutive
            && (accesses.iter().any(is_awkward) || phis.any(|phi| evolution.affine(phi.into()).is_none()))
    }
}
