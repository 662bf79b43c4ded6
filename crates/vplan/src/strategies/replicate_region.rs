//! Replication: one scalar operation, load or store for each lane. Under a mask it becomes a replicate region, whose
//! body runs once for each active lane.
//!
//! ```text
//! %x = load %p if %m    =>    for each lane l:  if <%m>[l] { <%x>[l] = load <%p>[l] }
//! ```
//!
//! The expansion only marks the recipe with its mask. The pass `form-regions` then draws the region around it, sinks its
//! scalar operands into it, and merges it with its neighbours.

use itertools::Itertools;
use lanefold_ir::{Flags, Op, Type};

use super::search::is_ahead;
use crate::outline::{AccessRecipe, OpRecipe, OutlineRecipe};
use crate::{LoopBuilder, Needs, Recipe, RecipeId, RecipeKind, Site};

pub(super) fn is_masked(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    match (recipe.operation(), recipe.accesses()) {
        (Some(operation), _) => operation.may_trap && site.is_masked(operation.mask),
        (None, [first, ..]) => site.is_masked(first.mask) && !is_ahead(first, site),
        (None, []) => false,
    }
}

/// It leaves out what one vector operation, or one scalar access, does as well on any processor.
pub(super) fn is_unmasked(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    let has_no_better_form = match (recipe, recipe.accesses()) {
        (OutlineRecipe::Replicate(_) | OutlineRecipe::Call(_), _) => true,
        (_, [first, ..]) => !first.access.is_consecutive() && first.access.stride != Some(0),
        _ => false,
    };
    has_no_better_form && !is_masked(recipe, site)
}

pub(super) fn expand(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    if let Some(operation) = recipe.operation() {
        let operands = operation.operands.iter().map(|&operand| builder.value(operand)).collect_vec();
        let mask = if operation.may_trap { builder.mask(operation.mask) } else { None };
        let lanes = replicate(operation, builder, &operands, mask);
        builder.define(operation.result, lanes);
    }
    for access in recipe.accesses() {
        replicate_access(access, builder);
    }
    // A single lane waits for a masked store as a vector does, and the stores that feed a guarded load are mostly masked.
    let site = builder.site();
    let waits = |load: &&AccessRecipe| {
        let is_guarded = load.mask.is_some() && load.access.is_consecutive();
        is_guarded && site.target.has_masked(8 * load.access.size) && load.stalls(&site)
    };
    Needs { stalls: recipe.accesses().iter().filter(waits).count() as u32, ..Needs::default() }
}

pub(super) fn replicate(
    operation: &OpRecipe,
    builder: &mut LoopBuilder<'_>,
    operands: &[RecipeId],
    mask: Option<RecipeId>,
) -> RecipeId {
    let recipe = each_lane(operation.op.clone(), operation.ty.vector(builder.vf()), operands, mask);
    let OpRecipe { flags, role, origin, .. } = *operation;
    builder.emit().insert(Recipe { flags, role, origin: Some(origin), ..recipe })
}

pub(super) fn replicate_access(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) {
    builder.serve(recipe.origin);
    let mask = builder.mask(recipe.mask);
    let stored = recipe.stored(builder);
    let addresses = match recipe.address {
        Some(address) => builder.value(address),
        None => {
            let line = recipe.line(builder);
            builder.steps(line)
        }
    };
    let plain = recipe.aligned(recipe.access.align);
    let replicated = match stored {
        Some(stored) => each_lane(Op::Store(plain), Type::Void, &[stored, addresses], mask),
        None => each_lane(Op::Load(plain), recipe.vector_type(builder), &[addresses], mask),
    };
    let origin = Some(recipe.origin);
    let lanes =
        builder.emit().insert(Recipe { flags: Flags::empty(), role: recipe.role(), origin, ..replicated });
    if stored.is_none() {
        builder.define(recipe.value, lanes);
    }
}

fn each_lane(op: Op, ty: Type, operands: &[RecipeId], mask: Option<RecipeId>) -> Recipe {
    let kind = if mask.is_some() { RecipeKind::MaskedReplicate(op) } else { RecipeKind::Replicate(op) };
    let mut recipe = Recipe::new(kind, ty, operands);
    recipe.operands.extend(mask);
    recipe
}
