//! Loads in which neighbouring iterations share an element, as in `table[i >> 1]`.
//!
//! ```text
//! <table[i >> 1]> for i = 8..12    =>    shuffle (load <2> table[4]), <0, 0, 1, 1>
//! ```
//!
//! That holds only while each vector starts at a multiple of its lanes, so the index must start at one.

use itertools::Itertools;
use lanefold_analysis::{BodyNode, MemoryAccess};
use lanefold_ir::{BinaryOp, CastOp, Flags, GepStep, Op};

use super::memory::lane_alignment;
use super::stage::Stage;
use crate::{RecipeId, Role};

impl Stage<'_, '_> {
    pub(super) fn repeated_load(&mut self, access: &MemoryAccess) -> Option<RecipeId> {
        let (body, vf) = (self.body, self.vf);
        let is_aligned = self.iteration == self.counter && !self.traits.reads_ahead;
        (!access.is_store && access.is_regular && is_aligned && !self.is_masked(access)).then_some(())?;
        let address = body.def(*body[access.node].operands.first()?)?;
        let (Op::Gep(gep), Some((&index, rest))) = (&address.op, address.operands.split_last()) else {
            return None;
        };
        let steps_by_element = gep.steps.last() == Some(&GepStep::Scale(access.size.into()));
        (steps_by_element && rest.iter().all(|&operand| body.is_invariant(operand))).then_some(())?;
        // Cutting off high bits keeps a vector's few indices together, as an extension does.
        let keeps_low_bits = |node: &BodyNode| {
            node.operands
                .last()
                .and_then(|&mask| body.as_int(self.function, mask))
                .is_some_and(|mask| mask.unsigned().trailing_ones() >= vf.ilog2())
        };
        let is_extension = |node: &&BodyNode| {
            matches!(node.op, Op::Cast(CastOp::ZExt | CastOp::SExt))
                || node.op == Op::Binary(BinaryOp::And) && keeps_low_bits(node)
        };
        let extension = body.def(index).filter(is_extension);
        let shift = body.def(*extension.map_or(Some(&index), |extension| extension.operands.first())?)?;
        let (Op::Binary(op @ (BinaryOp::LShr | BinaryOp::AShr)), &[counter, amount]) =
            (&shift.op, &shift.operands[..])
        else {
            return None;
        };
        let (formula, bits) =
            (body.def(counter)?.formula.as_ref()?, body.as_int(self.function, amount)?.unsigned());
        let (start, step) = (self.exprs.as_int(formula.start)?, self.exprs.as_int(formula.step)?);
        // With fewer lanes than the counter has values, it can wrap only between vectors.
        let wraps_between = vf.ilog2() < start.bits() && start.unsigned().is_multiple_of(vf.into());
        (step.unsigned() == 1 && wraps_between && (1..start.bits().min(32).into()).contains(&bits))
            .then_some(())?;

        let (line, iteration) = (self.line(formula), self.iteration);
        let mut operands = rest.iter().map(|&operand| self.invariant(operand)).collect_vec();
        let mask = extension.and_then(|node| node.operands.get(1)).map(|&mask| self.invariant(mask));
        let emit = &mut self.emit();
        let counter = line.at(emit, iteration);
        let index = emit.binary_by(*op, counter, bits as i128);
        operands.push(extension.map_or(index, |node| {
            emit.lanewise(
                node.op.clone(),
                node.ty,
                Flags::empty(),
                &[index].into_iter().chain(mask).collect_vec(),
            )
        }));
        let first = emit.op(address.op.clone(), address.ty, &operands);
        emit.role = Role::Interleave;
        let elements =
            emit.op(Op::Load(lane_alignment(access)), access.ty.vector((vf >> bits).max(1)), &[first]);
        Some(emit.shuffle(elements, None, (0..vf).map(|lane| lane >> bits)))
    }
}
