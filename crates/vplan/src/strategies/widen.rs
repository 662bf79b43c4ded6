//! One operation as one vector operation.
//!
//! ```text
//! %y = add %x, %k          =>    <%y> = add <%x>, broadcast %k
//! %q = udiv %a, %b if %m   =>    <%q> = udiv <%a>, (select <%m>, <%b>, 1)
//! ```

use lanefold_analysis::Affine;
use lanefold_ir::{BinaryOp, Flags, Op};
use smallvec::SmallVec;

use super::replicate_region::replicate;
use crate::outline::OpRecipe;
use crate::{LoopBuilder, Needs, Recipe, RecipeId, Site};

pub(super) fn expand(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let operands = safe_operands(recipe, builder);
    let is_by_lanes =
        builder.is_address_lane(recipe.result) && operands.iter().any(|&it| builder.ty(it).is_vector());
    let lanes = if is_by_lanes {
        replicate(recipe, builder, &operands, None)
    } else {
        on_operands(recipe, builder, &operands, recipe.flags)
    };
    builder.define(recipe.result, lanes);
    Needs::default()
}

/// An operation's operands, with a divisor of one in the lanes that must not divide.
pub(super) fn safe_operands(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> SmallVec<[RecipeId; 3]> {
    let mut operands: SmallVec<[_; 3]> =
        recipe.operands.iter().map(|&operand| builder.value(operand)).collect();
    if recipe.may_trap
        && let Some(mask) = builder.mask(recipe.mask)
    {
        assert!(matches!(recipe.op, Op::Binary(op) if op.is_division()), "only a division traps and widens");
        let one = builder.emit().number(recipe.ty, 1);
        operands[1] = builder.emit().select(mask, operands[1], one);
    }
    operands
}

/// The operation on these operands. It is a vector if any of them is.
pub(super) fn on_operands(
    recipe: &OpRecipe,
    builder: &mut LoopBuilder<'_>,
    operands: &[RecipeId],
    flags: Flags,
) -> RecipeId {
    let emit = &mut builder.emit();
    let wide = emit.lanewise_recipe(recipe.op.clone(), recipe.ty, flags, operands);
    emit.insert(Recipe { role: recipe.role, origin: Some(recipe.origin), ..wide })
}

/// `i & 3` is the same vector in every pass of four or more lanes, so what reads it can leave the loop.
pub(super) fn is_periodic(recipe: &OpRecipe, site: &Site<'_>) -> bool {
    periodic_counter(recipe, site).is_some() && site.steps_evenly()
}

fn periodic_counter<'a>(recipe: &OpRecipe, site: &Site<'a>) -> Option<&'a Affine> {
    let (Op::Binary(BinaryOp::And), &[counter, mask]) = (&recipe.op, &recipe.operands[..]) else {
        return None;
    };
    let formula = site.outline.formula(counter)?;
    let kept_bits = 128 - site.outline.as_int(mask)?.unsigned().leading_zeros();
    let travel = site.outline.analysis.exprs().as_int(formula.step)?.unsigned().wrapping_mul(site.vf.into());
    (travel.trailing_zeros() >= kept_bits).then_some(formula)
}

pub(super) fn periodic(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let site = builder.site();
    let line = builder.line(periodic_counter(recipe, &site).expect("the strategy applies"));
    let index = builder.index();
    let first = if site.starts_aligned() { builder.emit().number(index, 0) } else { builder.first };
    let counters = line.lanes_from(&mut builder.emit(), first, site.vf);
    let mask = builder.value(recipe.operands[1]);
    let lanes = builder.emit().binary(BinaryOp::And, counters, mask);
    builder.define(recipe.result, lanes);
    Needs::default()
}
