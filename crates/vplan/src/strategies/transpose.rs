//! Accesses whose lanes are rows, while the inner loop walks along them. Several of its iterations run at once, so each
//! row of the tile is one access, and shuffles turn the rows into a vector for each iteration.
//!
//! ```text
//! %x = load a[i][j]    =>    <a0 a1>, <b0 b1> = load a[i][j..], a[i + 1][j..]
//!                            <%x>, <%x> of the next iteration = <a0 b0>, <a1 b1>
//! ```
//!
//! A tile of more lanes than steps is several squares side by side, which are all transposed by the same shuffles. The
//! iterations that fill no tile go lane by lane.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Op, Type};

use super::replicate_region::replicate_access;
use crate::outline::AccessRecipe;
use crate::{Emitter, LoopBuilder, Needs, RecipeId, RecipeKind, Role, Site};

/// The longest row of a tile, in bits and in elements. A longer one saves few shuffles, and leaves more iterations over.
const ROW_BITS: u32 = 256;
const ROW_ELEMENTS: u32 = 16;
/// Shuffles are cheapest within parts of a register of this many bits.
const PART_BITS: u32 = 128;

pub(super) fn applies(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    tile_steps(recipe, site).is_some()
}

/// The iterations of its inner loop that an access would take at once, if it can.
pub(crate) fn tile_steps(recipe: &AccessRecipe, site: &Site<'_>) -> Option<u32> {
    let access = &recipe.access;
    let analysis = site.outline.analysis;
    let body = analysis.body();
    let &(id, step) = access.inner_steps().last()?;
    let inner = &body[id];
    let walks_along = analysis.exprs().as_int(step)?.signed().unsigned_abs() == access.size.into();
    let lanes_are_rows = !access.is_consecutive() && access.stride != Some(0);
    let is_innermost = body.inner_loops().all(|(_, other)| !(inner.live..inner.end).contains(&other.begin));
    let is_plain = access.is_regular && access.may_be_tiled && !site.is_masked(recipe.mask);
    let is_counted =
        inner.backedges.is_some() && body.is_uniform(lanefold_analysis::Operand::Node(inner.live));
    let steps = longest_row(recipe, site).min(1 << inner.likely_trip_count.ilog2());
    (walks_along && lanes_are_rows && is_innermost && is_plain && is_counted && steps > 1).then_some(steps)
}

/// The most elements in a row of a tile.
pub(super) fn longest_row(recipe: &AccessRecipe, site: &Site<'_>) -> u32 {
    let fitting = site.target.vector_bits().min(ROW_BITS) / (8 * recipe.access.size);
    fitting.min(ROW_ELEMENTS).min(site.vf)
}

pub(super) fn expand(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let stored = recipe.stored(builder);
    let Some(tile) = &mut builder.inner.tile else {
        replicate_access(recipe, builder);
        return Needs::default();
    };
    let (steps, step) = (tile.steps, tile.step);
    let mut columns = tile.columns.remove(&recipe.access.node).unwrap_or_default();
    if let Some(stored) = stored {
        columns.push(stored);
        if step + 1 == steps {
            store_tile(recipe, builder, std::mem::take(&mut columns));
        }
    } else {
        if step == 0 {
            columns = load_tile(recipe, builder, steps);
        }
        builder.define(recipe.value, columns[step as usize]);
    }
    builder.inner.tile.as_mut().expect("a tile is open").columns.insert(recipe.access.node, columns);
    Needs::default()
}

fn descends(recipe: &AccessRecipe, builder: &LoopBuilder<'_>) -> bool {
    let &(_, step) = recipe.access.inner_steps().last().expect("the strategy applies");
    builder.outline().analysis.exprs().signed_range(step).0 < 0
}

/// The lowest address of each row, which is `back` elements below that of the current iteration.
pub(super) fn rows(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>, back: u32) -> Vec<RecipeId> {
    let line = recipe.line(builder);
    let LoopBuilder { iteration, site: Site { vf, .. }, .. } = *builder;
    let emit = &mut builder.emit_as(Role::VectorPointer);
    let first = line.at(emit, iteration);
    let back = emit.number(emit.ty(line.step), -i128::from(back * recipe.access.size));
    let first = emit.advance(first, back);
    let row = |lane: u32| {
        let offset = emit.binary_by(BinaryOp::Mul, line.step, lane.into());
        emit.advance(first, offset)
    };
    (0..vf).map(row).collect()
}

/// Runs in a tile's first step, and gives the vector for each step.
fn load_tile(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>, steps: u32) -> Vec<RecipeId> {
    let descends = descends(recipe, builder);
    let rows = rows(recipe, builder, if descends { steps - 1 } else { 0 });
    let mut columns = load_columns(recipe, builder, rows, steps);
    if descends {
        columns.reverse();
    }
    columns
}

/// Loads `steps` elements of each of `rows`, and gives the vector of each column, from the lowest address up.
pub(super) fn load_columns(
    recipe: &AccessRecipe,
    builder: &mut LoopBuilder<'_>,
    rows: Vec<RecipeId>,
    steps: u32,
) -> Vec<RecipeId> {
    let ty = recipe.vector_type(builder);
    let emit = &mut builder.emit_as(Role::Transpose);
    let load = Op::Load(recipe.lane_alignment());
    let rows = rows.into_iter().map(|row| emit.op(load.clone(), ty.vector(steps), &[row])).collect_vec();
    let mut squares = Vec::new();
    for first in 0..steps as usize {
        let parts = rows.iter().copied().skip(first).step_by(steps as usize).collect_vec();
        squares.push(emit.emit(RecipeKind::JoinParts, ty, &parts));
    }
    transposed(emit, squares, recipe.access.size)
}

/// Runs in a tile's last step.
fn store_tile(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>, mut columns: Vec<RecipeId>) {
    let steps = columns.len() as u32;
    let descends = descends(recipe, builder);
    if descends {
        columns.reverse();
    }
    let rows = rows(recipe, builder, if descends { 0 } else { steps - 1 });
    let emit = &mut builder.emit_as(Role::Transpose);
    let squares = transposed(emit, columns, recipe.access.size);
    for (address, lane) in rows.into_iter().zip(0..) {
        let first = lane / steps * steps;
        let row = emit.shuffle(squares[(lane % steps) as usize], None, first..first + steps);
        emit.op(Op::Store(recipe.lane_alignment()), Type::Void, &[row, address]);
    }
}

/// Transposes each square that `vectors` make side by side. Whole parts of registers swap across the diagonal, and then
/// the elements of each part are zipped.
fn transposed(emit: &mut Emitter<'_>, mut vectors: Vec<RecipeId>, size: u32) -> Vec<RecipeId> {
    let side = vectors.len() as u32;
    let lanes = emit.ty(vectors[0]).lanes();
    let part = side.min(PART_BITS / (8 * size));
    for bit in (part.ilog2()..side.ilog2()).map(|level| 1u32 << level) {
        let swapped = |at: u32| {
            let [low, high] = [at & !bit, at | bit].map(|at| vectors[at as usize]);
            let source = |lane: u32| (lane & !bit | at & bit) + if lane & bit == 0 { 0 } else { lanes };
            emit.shuffle(low, Some(high), (0..lanes).map(source))
        };
        vectors = (0..side).map(swapped).collect();
    }
    for _ in 0..part.ilog2() {
        let zipped = |at: u32| {
            let first = at / part * part + at % part / 2;
            let [even, odd] = [first, first + part / 2].map(|at| vectors[at as usize]);
            let source =
                |lane: u32| lane / part * part + at % 2 * part / 2 + lane % part / 2 + lane % 2 * lanes;
            emit.shuffle(even, Some(odd), (0..lanes).map(source))
        };
        vectors = (0..side).map(zipped).collect();
    }
    vectors
}
