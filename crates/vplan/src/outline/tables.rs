//! Keeps a load inside its table in the lanes after an exit, where its index may be anything, even poison.
//!
//! ```text
//! load table[%k]    =>    load table[first + umin(freeze %k - first, entries - 1)]
//! ```

use lanefold_analysis::{Interval, Table};
use lanefold_ir::{BinaryOp, Constant, Flags, Inst, Intrinsic, Op, Type};

use super::{Definition, OpRecipe, Outline, OutlineRecipe, ValueId};
use crate::Role;

impl Outline<'_> {
    /// Adds the recipes for the address of the entry at `index`, or of another if there is no such entry.
    pub(super) fn address_within(
        &mut self,
        table: &Table,
        [base, index]: [ValueId; 2],
        origin: Inst,
    ) -> ValueId {
        let ty = self.ty(index);
        let mut add = |op: Op, operand: ValueId, constant: Option<i128>| {
            let constant = constant.map(|number| self.integer(ty, number));
            self.append(op, ty, &Vec::from_iter([operand].into_iter().chain(constant)), origin)
        };
        let frozen = add(Op::Freeze, index, None);
        let position = add(Op::Binary(BinaryOp::Sub), frozen, Some(table.first));
        let inside = add(Op::Intrinsic(Intrinsic::UMin), position, Some(i128::from(table.entries) - 1));
        let scaled = add(Op::Binary(BinaryOp::Mul), inside, Some(table.scale.into()));
        let offset = add(Op::Binary(BinaryOp::Add), scaled, Some(table.offset));
        self.append(Op::byte_offset(), self.ty(base), &[base, offset], origin)
    }

    fn integer(&mut self, ty: Type, number: i128) -> ValueId {
        let constant = Constant::number(ty, number);
        let interval = Interval::exactly(constant.as_int().expect("an index is an integer"));
        self.add_value(Definition::Constant(constant), ty, interval)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[ValueId], origin: Inst) -> ValueId {
        let result = self.add_value(Definition::Recipe, ty, Interval::full(ty));
        let id = self.recipes.push(OutlineRecipe::Widen(OpRecipe {
            result,
            is_repeatable: op != Op::Freeze,
            op,
            ty,
            operands: operands.into(),
            flags: Flags::empty(),
            mask: None,
            may_trap: false,
            role: Role::Emit,
            origin,
        }));
        self.order.push(id);
        result
    }
}
