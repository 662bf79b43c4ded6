//! Loads in which neighbouring iterations share an element, as in `table[i >> 1]`.
//!
//! ```text
//! <table[i >> 1]> for i = 8..12    =>    shuffle (load <2> table[4]), <0, 0, 1, 1>
//! ```
//!
//! That holds only while each vector starts at a multiple of its lanes, so the index must start at one.

use itertools::Itertools;
use lanefold_analysis::Affine;
use lanefold_ir::{BinaryOp, CastOp, Flags, GepStep, Op};

use crate::outline::{AccessRecipe, OpRecipe};
use crate::{LoopBuilder, Needs, Role, Site};

/// The address `gep(invariants..., extension(counter >> bits))`.
struct Pattern<'a> {
    gep: &'a OpRecipe,
    extension: Option<&'a OpRecipe>,
    shift: BinaryOp,
    counter: &'a Affine,
    bits: u32,
}

pub(super) fn applies(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    let is_aligned = site.steps_evenly() && site.starts_aligned();
    let is_plain_load = !recipe.is_store() && recipe.access.is_regular && !site.is_masked(recipe.mask);
    is_aligned && is_plain_load && pattern(recipe, site).is_some()
}

fn pattern<'a>(recipe: &AccessRecipe, site: &Site<'a>) -> Option<Pattern<'a>> {
    let outline = site.outline;
    let gep = outline.operation(recipe.address?)?;
    let (Op::Gep(shape), Some((&index, rest))) = (&gep.op, gep.operands.split_last()) else { return None };
    let steps_by_element = shape.steps.last() == Some(&GepStep::Scale(recipe.access.size.into()));
    if !steps_by_element || !rest.iter().all(|&operand| outline.is_invariant(operand)) {
        return None;
    }
    // Cutting off high bits keeps a vector's few indices together, as an extension does.
    let keeps_low_bits =
        |mask| outline.as_int(mask).is_some_and(|it| it.unsigned().trailing_ones() >= site.vf.ilog2());
    let extension = outline.operation(index).filter(|it| match it.op {
        Op::Cast(CastOp::ZExt | CastOp::SExt) => true,
        Op::Binary(BinaryOp::And) => keeps_low_bits(it.operands[1]),
        _ => false,
    });
    let shifted = outline.operation(extension.map_or(index, |extension| extension.operands[0]))?;
    let Op::Binary(shift @ (BinaryOp::LShr | BinaryOp::AShr)) = shifted.op else { return None };
    let counter = outline.formula(shifted.operands[0])?;
    let bits = outline.as_int(shifted.operands[1])?.unsigned();
    let start = outline.analysis.exprs().as_int(counter.start)?;
    let step = outline.analysis.exprs().as_int(counter.step)?;
    // With fewer lanes than the counter has values, it can wrap only between vectors.
    let wraps_between = site.vf.ilog2() < start.bits() && start.unsigned().is_multiple_of(site.vf.into());
    let fits = step.unsigned() == 1 && wraps_between && (1..start.bits().min(32).into()).contains(&bits);
    fits.then_some(Pattern { gep, extension, shift, counter, bits: bits as u32 })
}

pub(super) fn expand(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let Pattern { gep, extension, shift, counter, bits } =
        pattern(recipe, &builder.site()).expect("the strategy applies");
    let LoopBuilder { iteration, site: Site { vf, .. }, .. } = *builder;
    let counter = builder.line(counter).at(&mut builder.emit(), iteration);
    let mut index = builder.emit().binary_by(shift, counter, bits.into());
    if let Some(extension) = extension {
        let mask = extension.operands[1..].iter().map(|&mask| builder.value(mask));
        let operands = [index].into_iter().chain(mask).collect_vec();
        index = builder.emit().lanewise(extension.op.clone(), extension.ty, Flags::empty(), &operands);
    }
    let invariants = gep.operands[..gep.operands.len() - 1].iter().map(|&operand| builder.value(operand));
    let operands = invariants.chain([index]).collect_vec();
    let first = builder.emit().op(gep.op.clone(), gep.ty, &operands);
    let emit = &mut builder.emit_as(Role::Interleave);
    let ty = recipe.access.ty.vector((vf >> bits).max(1));
    let elements = emit.op(Op::Load(recipe.lane_alignment()), ty, &[first]);
    let lanes = emit.shuffle(elements, None, (0..vf).map(|lane| lane >> bits));
    builder.define(recipe.value, lanes);
    Needs::default()
}
