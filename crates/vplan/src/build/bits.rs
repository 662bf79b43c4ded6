//! Reductions that pack one flag per iteration into a word.
//!
//! ```text
//! bits |= flag << i    =>    bits |= (mask of the flags, as an integer) << first lane's i
//! ```

use lanefold_analysis::{Cycle, Operand, Operator};
use lanefold_ir::{BinaryOp, Int, Op, Type};

use super::algebra;
use super::stage::Stage;
use crate::{Pace, Role};

impl<'a> Stage<'a, '_> {
    pub(super) fn packed_bits(&mut self, cycle: &'a Cycle, operator: Operator) -> Option<()> {
        let (body, ty) = (self.body, self.body[cycle.phi()].ty);
        (matches!(operator, Operator::Or | Operator::Add | Operator::Xor) && self.shape.pace == Pace::Whole)
            .then_some(())?;
        let (flag, position, is_always_shifted) = self.shifted_flag(cycle)?;
        let formula = body.def(position)?.formula.as_ref()?;
        let step = self.exprs.as_int(formula.step)?.signed();
        // A shift that is out of range is poison, which matters only in the iterations that use it.
        let first = self
            .exprs
            .as_int(formula.start)
            .map(Int::signed)
            .zip(i128::try_from(self.plan.trip_counts.1 - 1).ok());
        let in_range = first.is_some_and(|(first, last)| {
            [first, first + step.signum() * last]
                .iter()
                .all(|at| (0..ty.int_bits().unwrap_or(0).into()).contains(at))
        });
        (step.abs() == 1 && (is_always_shifted || in_range) && ty != Type::I1).then_some(())?;
        let (flags, line, vf, iteration) = (self.vector(flag), self.line(formula), self.vf, self.iteration);
        let mask = self.emit().resize(flags, Type::I1, false);
        let mask = if step < 0 { self.emit().reverse(mask) } else { mask };
        let bits = self.mask_bits(mask);
        self.in_loop(cycle, |stage, total| {
            let emit = &mut stage.emit_as(Role::Reduce);
            let lowest = emit.binary_by(BinaryOp::Add, iteration, if step < 0 { vf - 1 } else { 0 }.into());
            let (bits, position) = (emit.resize(bits, ty, false), line.at(emit, lowest));
            let bits = emit.binary(BinaryOp::Shl, bits, position);
            algebra::combine(emit, operator, total, bits)
        });
        Some(())
    }

    /// The flag and the position in `x op (flag << position)`, and whether the shift is used when the flag is clear.
    fn shifted_flag(&self, cycle: &Cycle) -> Option<(Operand, Operand, bool)> {
        let (body, phi) = (self.body, Operand::Node(cycle.phi()));
        let parts =
            |operand, op: Op| body.def(operand).filter(|node| node.op == op).map(|node| &node.operands[..]);
        let is =
            |operand, value| body.as_int(self.function, operand).is_some_and(|int| int.unsigned() == value);
        let (flag, bit) = match (self.only_term(cycle), parts(Operand::Node(cycle.result), Op::Select)) {
            (Some(term), _) => match (parts(term, Op::Binary(BinaryOp::Shl)), parts(term, Op::Select)) {
                (Some(&[flag, position]), _) => {
                    return (body.interval(self.function, flag).unsigned_bits()? <= 1)
                        .then_some((flag, position, true));
                }
                (_, Some(&[flag, bit, zero])) if is(zero, 0) => (flag, bit),
                _ => return None,
            },
            (None, Some(&[flag, _, kept]))
                if kept == phi
                    && cycle.nodes.len() == 3
                    && body[cycle.nodes[1]].op != Op::Binary(BinaryOp::Sub) =>
            {
                (flag, cycle.inputs(body).next()?)
            }
            _ => return None,
        };
        let &[one, position] = parts(bit, Op::Binary(BinaryOp::Shl))? else { return None };
        is(one, 1).then_some((flag, position, false))
    }
}
