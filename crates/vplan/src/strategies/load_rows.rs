//! Loads of neighbouring elements in rows that are far apart, or that only some iterations read. Each lane loads its
//! elements at once, and a [transpose](super::transpose) gives each load its vector.
//!
//! ```text
//! %x = load a[i][k]              <a0 a1>, <b0 b1> = load a[i][k..], a[i + 1][k..]
//! %y = load a[i][k + 1]    =>    <%x>, <%y> = <a0 b0>, <a1 b1>
//! ```
//!
//! These loads have one mask and no store feeds any, so they can all run at the first. An idle lane reads a scratch slot.

use itertools::Itertools;

use super::interleave;
use super::masked::Diversion;
use super::transpose::{load_columns, longest_row, rows, tiles};
use crate::outline::{AccessRecipe, OutlineRecipe};
use crate::{LoopBuilder, Needs, Pace, Site};

/// The most accesses among which neighbours are looked for. It keeps the time linear.
const MAX_ACCESSES: usize = 128;

pub(super) fn applies(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    let is_wide =
        matches!(recipe, OutlineRecipe::Interleave(group) if interleave::is_never_worse(group, site));
    let loads = recipe.accesses();
    // A lone load is worth a row only if that saves it a branch.
    let gains =
        |load: &AccessRecipe| tile(load, site).is_some_and(|tile| tile.len() > 1 || load.mask.is_some());
    !is_wide && loads.iter().any(gains) && loads.iter().all(|load| tile(load, site).is_some())
}

/// The loads that share a tile with this one, from the lowest address up.
fn tile<'a>(recipe: &AccessRecipe, site: &Site<'a>) -> Option<Vec<&'a AccessRecipe>> {
    let outline = site.outline;
    let exprs = outline.analysis.exprs();
    let is_plain = |load: &AccessRecipe| {
        let is_unfed = load.access.is_stable
            || !load.is_store() && load.distances.is_empty() && !outline.has_arrays_in_step();
        is_unfed && load.access.is_regular && load.mask == recipe.mask
    };
    let lanes_are_rows = !recipe.access.is_consecutive() && recipe.access.stride != Some(0);
    let is_simple = !outline.analysis.is_nest() && !outline.has_search() && site.pace != Pace::Folded;
    if !is_plain(recipe) || !lanes_are_rows || !is_simple || outline.analysis.accesses().len() > MAX_ACCESSES
    {
        return None;
    }
    let own = recipe.formula()?;
    let mut in_row = Vec::new();
    for load in outline.recipes().flat_map(|(_, other)| other.accesses()) {
        if let Some(line) = load.formula()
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
    tiles(run, longest_row(recipe, site)).find(|tile| tile.iter().any(is_own)).map(<[_]>::to_vec)
}

pub(super) fn expand(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    for load in recipe.accesses() {
        if builder.is_defined(load.value) {
            continue;
        }
        let loads = tile(load, &builder.site()).expect("the strategy applies");
        let steps = loads.len() as u32;
        let diversion = Diversion::new(load, steps, builder);
        let rows = rows(loads[0], builder, 0);
        let rows = rows
            .into_iter()
            .zip(0..)
            .map(|(row, lane)| diversion.address(&mut builder.emit(), lane, row))
            .collect();
        let columns = load_columns(loads[0], builder, rows, steps);
        for (load, column) in loads.into_iter().zip_eq(columns) {
            // Another strategy may have made this load, before a store that has since changed its element.
            if !builder.is_defined(load.value) {
                builder.define(load.value, column);
            }
        }
    }
    Needs::default()
}
