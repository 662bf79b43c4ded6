//! Loads of neighbouring elements in rows that are too far apart for an interleave group. Each lane loads its elements at
//! once, and a [transpose](super::transpose) gives each load its vector.
//!
//! ```text
//! %x = load a[i][k]              <a0 a1>, <b0 b1> = load a[i][k..], a[i + 1][k..]
//! %y = load a[i][k + 1]    =>    <%x>, <%y> = <a0 b0>, <a1 b1>
//! ```
//!
//! Every iteration may load all of these elements and no store feeds any, so they can be loaded at the first.

use itertools::Itertools;

use super::transpose::{load_columns, longest_row, rows, tiles};
use crate::outline::{AccessRecipe, OutlineRecipe};
use crate::{LoopBuilder, Needs, Site};

/// The most accesses among which neighbours are looked for. It keeps the time linear.
const MAX_ACCESSES: usize = 128;

pub(super) fn applies(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    neighbours(recipe, site).is_some()
}

/// The loads that share a tile with this one, from the lowest address up.
fn neighbours<'a>(recipe: &AccessRecipe, site: &Site<'a>) -> Option<Vec<&'a AccessRecipe>> {
    let outline = site.outline;
    let exprs = outline.analysis.exprs();
    let is_plain = |load: &AccessRecipe| {
        let is_unfed = load.access.is_stable
            || !load.is_store() && load.distances.is_empty() && !outline.has_arrays_in_step();
        is_unfed && load.access.is_regular && !site.is_masked(load.mask)
    };
    let lanes_are_rows = !recipe.access.is_consecutive() && recipe.access.stride != Some(0);
    let is_simple = !outline.analysis.is_nest() && !outline.has_search();
    if !is_plain(recipe) || !lanes_are_rows || !is_simple || outline.analysis.accesses().len() > MAX_ACCESSES
    {
        return None;
    }
    let own = recipe.formula()?;
    let mut in_row = Vec::new();
    for (_, other) in outline.recipes() {
        if let OutlineRecipe::Access(load) = other
            && let Some(line) = load.formula()
            && is_plain(load)
            && (load.access.ty, line.base, line.step) == (recipe.access.ty, own.base, own.step)
            && exprs.differ_by_a_constant(line.start, own.start)
        {
            in_row.push(load);
        }
    }
    in_row.sort_by_key(|load| load.access.offset);
    let size = i128::from(recipe.access.size);
    let is_own = |load: &&AccessRecipe| load.value == recipe.value;
    let run = in_row
        .chunk_by(|a, b| b.access.offset - a.access.offset == size)
        .find(|run| run.iter().any(is_own))?;
    let tile = tiles(run, longest_row(recipe, site)).find(|tile| tile.iter().any(is_own))?;
    (tile.len() > 1).then(|| tile.to_vec())
}

pub(super) fn expand(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    if builder.is_defined(recipe.value) {
        return Needs::default();
    }
    let loads = neighbours(recipe, &builder.site()).expect("the strategy applies");
    let rows = rows(loads[0], builder, 0);
    let columns = load_columns(loads[0], builder, rows, loads.len() as u32);
    for (load, column) in loads.into_iter().zip_eq(columns) {
        builder.define(load.value, column);
    }
    Needs::default()
}
