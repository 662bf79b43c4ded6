//! An inner loop, which all lanes run in lockstep. Its phis are vectors, but for those that are uniform.
//!
//! ```text
//! BEGIN-LOOP %live = phi %entered, %stays         <%live> = phi <%entered>, <%stays>
//!            %k = uniform phi 0, %k.next    =>    %k = phi 0, %k.next
//!            %x = phi %start, %next               <%x> = phi <%start>, <%next>
//!                                                 while any(<%live>)
//! ```
//!
//! Each lane does its own operations in their own order, so a cycle in an inner loop is exact whatever it computes.

use crate::outline::OutlineRecipe;
use crate::{LoopBuilder, Needs, Site};

pub(super) fn applies(recipe: &OutlineRecipe, _: &Site<'_>) -> bool {
    matches!(recipe, OutlineRecipe::BeginLoop(_) | OutlineRecipe::EndLoop(_))
}

pub(super) fn expand(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    match recipe {
        OutlineRecipe::BeginLoop(inner) => builder.begin_loop(inner),
        _ => builder.end_loop(),
    }
    Needs::default()
}
