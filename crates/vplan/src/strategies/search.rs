//! Exits that depend on data, and the loads that must run past them.
//!
//! ```text
//! %x = load a[i]                 <%x> = freeze (load volatile <VF> hidden(a)[i])
//! leave if %x == %key      =>    if any(<%x> == %key): the scalar loop takes over from this vector
//! ```
//!
//! A vector in which any lane leaves has had no effect, since the schedule puts every exit before the stores. The scalar
//! loop decides its iterations afresh, so no iteration mixes two copies of a test.

use lanefold_analysis::Speculation;
use lanefold_ir::{Op, Type};

use crate::outline::{AccessRecipe, SearchRecipe};
use crate::{LoopBuilder, Needs, RecipeKind, Role, Site};

pub(super) fn test_exit(recipe: &SearchRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let leaves = builder.vector(recipe.leaves);
    // The lanes after the one that leaves may be poison.
    let leaves = builder.emit_as(Role::Search).freeze(leaves);
    Needs { leaves_if: Some(leaves), ..Needs::default() }
}

/// Whether a load runs past an exit, which leaves it this one strategy.
pub(super) fn is_ahead(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    recipe.access.speculation == Speculation::WithinPage && site.vf > 1
}

/// The load's page is readable only if some lane is active, so otherwise it reads a scratch slot.
pub(super) fn read_ahead(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let mask = builder.mask(recipe.mask);
    let mut line = recipe.line(builder);
    line.start = builder.before().op(Op::HideAddress, Type::PTR, &[line.start]);
    let LoopBuilder { iteration, site: Site { vf, .. }, .. } = *builder;
    let mut address = recipe.lowest_at(builder.emit(), line, iteration, vf);
    let ty = recipe.vector_type(builder);
    let emit = &mut builder.emit_as(Role::Search);
    if let Some(mask) = mask {
        let mask = emit.freeze(mask);
        let scratch = emit.emit(RecipeKind::Scratch(ty, recipe.access.size), Type::PTR, &[]);
        let any = emit.any(mask);
        address = emit.select(any, address, scratch);
    }
    let loaded = emit.op(Op::Load(recipe.lane_alignment().volatile()), ty, &[address]);
    let loaded = emit.freeze(loaded);
    recipe.define_loaded(builder, loaded)
}
