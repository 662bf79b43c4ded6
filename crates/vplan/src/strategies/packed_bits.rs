//! Reductions that pack one flag per iteration into a word.
//!
//! ```text
//! bits |= flag << i    =>    bits |= (mask of the flags, as an integer) << first lane's i
//! ```

use lanefold_analysis::{Affine, Operator};
use lanefold_ir::{BinaryOp, Op, Type};

use super::algebra;
use super::reduction::as_one_scalar;
use crate::outline::{CycleRecipe, FoldRecipe, Outline, ValueId};
use crate::{LoopBuilder, Needs, Pace, Role, Site};

/// The term `flag << position`.
struct ShiftedFlag {
    flag: ValueId,
    position: ValueId,
    /// Whether the shift is used when the flag is clear too.
    is_always_shifted: bool,
}

pub(super) fn applies(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    let joins_bits = matches!(recipe.operator, Operator::Or | Operator::Add | Operator::Xor);
    joins_bits && site.pace == Pace::Whole && pattern(&recipe.cycle, site.outline).is_some()
}

/// The flag, the formula of its position, and whether that descends.
fn pattern<'a>(cycle: &CycleRecipe, outline: &'a Outline<'_>) -> Option<(ValueId, &'a Affine, bool)> {
    let ShiftedFlag { flag, position, is_always_shifted } = shifted_flag(cycle, outline)?;
    let exprs = outline.analysis.exprs();
    let bits = outline.ty(cycle.result).int_bits().filter(|&bits| bits > 1)?;
    let formula = outline.formula(position)?;
    let step = exprs.as_int(formula.step)?.signed();
    if step.abs() != 1 {
        return None;
    }
    // A shift that is out of range is poison, which matters only in the iterations that use it.
    if !is_always_shifted {
        let first = exprs.as_int(formula.start)?.signed();
        let backedges =
            i128::try_from(exprs.unsigned_range(outline.analysis.iterations().backedges).1).ok()?;
        if ![first, first.checked_add(step * backedges)?].iter().all(|at| (0..bits.into()).contains(at)) {
            return None;
        }
    }
    Some((flag, formula, step < 0))
}

fn shifted_flag(cycle: &CycleRecipe, outline: &Outline<'_>) -> Option<ShiftedFlag> {
    let is = |value, number| outline.as_int(value).is_some_and(|int| int.unsigned() == number);
    let parts = |value| outline.operation(value).map(|it| (&it.op, &it.operands[..]));
    let (flag, bit) = match (cycle.only_term(), &cycle.operations[..]) {
        (Some(term), _) => match parts(term)? {
            (Op::Binary(BinaryOp::Shl), &[flag, position])
                if outline.interval(flag).unsigned_bits()? <= 1 =>
            {
                return Some(ShiftedFlag { flag, position, is_always_shifted: true });
            }
            (Op::Select, &[flag, bit, zero]) if is(zero, 0) => (flag, bit),
            _ => return None,
        },
        // `x = flag ? x op bit : x`.
        (None, [join, choice])
            if choice.op == Op::Select
                && choice.operands[2] == cycle.phi().value
                && join.op != Op::Binary(BinaryOp::Sub) =>
        {
            (choice.operands[0], cycle.inputs().next()?)
        }
        _ => return None,
    };
    let (Op::Binary(BinaryOp::Shl), &[one, position]) = parts(bit)? else { return None };
    is(one, 1).then_some(ShiftedFlag { flag, position, is_always_shifted: false })
}

pub(super) fn expand(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (flag, position, descends) = pattern(&recipe.cycle, builder.outline()).expect("the strategy applies");
    let LoopBuilder { iteration, site: Site { vf, .. }, .. } = *builder;
    let flags = builder.vector(flag);
    let position = builder.line(position);
    let emit = &mut builder.emit();
    let mask = emit.resize(flags, Type::I1, false);
    let mask = if descends { emit.reverse(mask) } else { mask };
    let bits = emit.mask_bits(mask);
    as_one_scalar(&recipe.cycle, builder, |builder, total| {
        let emit = &mut builder.emit_as(Role::Reduce);
        let lowest = emit.binary_by(BinaryOp::Add, iteration, if descends { vf - 1 } else { 0 }.into());
        let bits = emit.resize(bits, emit.ty(total), false);
        let position = position.at(emit, lowest);
        let bits = emit.binary(BinaryOp::Shl, bits, position);
        algebra::combine(emit, recipe.operator, total, bits)
    })
}
