//! Accesses whose lanes are rows, while the inner loop walks along them. Several of its iterations run at once, so each
//! row of the tile is one access, and shuffles turn the rows into a vector for each iteration.
//!
//! ```text
//! %x = load a[i][j]    =>    <a0 a1>, <b0 b1> = load a[i][j..], a[i + 1][j..]
//!                            <%x>, <%x> of the next iteration = <a0 b0>, <a1 b1>
//! ```
//!
//! A tile of more lanes than steps is several blocks side by side, which are all transposed by the same shuffles. A block
//! is a square, or if its rows are short, as many of them as fill a part of each register. The iterations that fill no
//! tile go lane by lane.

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

/// Cuts neighbouring accesses into tiles of at most `longest`, each as long a power of two as can be.
pub(super) fn tiles<T>(mut run: &[T], longest: u32) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let length = (1 << run.len().checked_ilog2()?).min(longest.max(1));
        run.split_off(..length as usize)
    })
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
    let layout = Layout::new(ty.lanes(), steps, recipe.access.size);
    let row_type = if steps == 1 { ty.lane() } else { ty.vector(steps) };
    let mut vectors = Vec::new();
    for vector in 0..steps as usize {
        let own = rows.iter().zip(0..).filter(|&(_, lane)| layout.place(lane).0 == vector);
        let parts = own.map(|(&row, _)| emit.op(load.clone(), row_type, &[row])).collect_vec();
        vectors.push(if steps == 1 {
            emit.pack(&parts)
        } else {
            emit.emit(RecipeKind::JoinParts, ty, &parts)
        });
    }
    if steps == 1 { vectors } else { layout.transposed(emit, vectors, layout.part) }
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
    let transposed = rows_of_columns(emit, columns, recipe.access.size);
    for (address, lane) in rows.into_iter().zip(0..) {
        let row = transposed.take(emit, lane);
        emit.op(Op::Store(recipe.lane_alignment()), Type::Void, &[row, address]);
    }
}

/// Vectors that hold the rows of a tile.
pub(super) struct Rows {
    vectors: Vec<RecipeId>,
    layout: Layout,
    /// Whether each row is one lane, which a back end stores straight from its vector.
    is_packed: bool,
}

pub(super) fn rows_of_columns(emit: &mut Emitter<'_>, mut columns: Vec<RecipeId>, size: u32) -> Rows {
    let ty = emit.ty(columns[0]);
    let steps = columns.len() as u32;
    let layout = Layout::new(ty.lanes(), steps, size);
    let packs = steps > 1 && steps * size <= 8 && !ty.is_ptr();
    if packs {
        // One element that is poison would spoil its whole row.
        columns = columns.into_iter().map(|column| emit.freeze(column)).collect();
    }
    let mut vectors = layout.transposed(emit, columns, steps.min(layout.part));
    if packs {
        let packed = Type::int(8 * size * steps).vector(ty.lanes() / steps);
        vectors = vectors.into_iter().map(|vector| emit.reinterpret(vector, packed)).collect();
    }
    Rows { vectors, layout, is_packed: packs || steps == 1 }
}

impl Rows {
    /// The row of one lane.
    pub(super) fn take(&self, emit: &mut Emitter<'_>, lane: u32) -> RecipeId {
        let (vector, first) = self.layout.place(lane);
        if self.is_packed {
            return emit.lane(self.vectors[vector], first / self.layout.steps);
        }
        emit.shuffle(self.vectors[vector], None, first..first + self.layout.steps)
    }
}

/// How `lanes` rows of `steps` elements lie in `steps` vectors, so that only cheap shuffles turn them into columns.
#[derive(Clone, Copy)]
struct Layout {
    lanes: u32,
    steps: u32,
    /// The elements in a part of a register.
    part: u32,
}

impl Layout {
    fn new(lanes: u32, steps: u32, size: u32) -> Layout {
        Layout { lanes, steps, part: lanes.min(PART_BITS / (8 * size)) }
    }

    /// The vector that holds a lane's row, and where the row starts in it.
    fn place(self, lane: u32) -> (usize, u32) {
        let block = self.steps.max(self.part);
        let element = lane % block * self.steps;
        ((element / block) as usize, lane / block * block + element % block)
    }

    /// Whole parts of registers swap across the diagonal, and then the elements of each part are zipped. A zip rotates
    /// the bits of an element's position in its block by one, and this rotates them by the bits of `by`.
    fn transposed(self, emit: &mut Emitter<'_>, mut vectors: Vec<RecipeId>, by: u32) -> Vec<RecipeId> {
        let Layout { lanes, steps, part } = self;
        for bit in (part.ilog2()..steps.ilog2()).map(|level| 1u32 << level) {
            let swapped = |at: u32| {
                let [low, high] = [at & !bit, at | bit].map(|at| vectors[at as usize]);
                let source = |lane: u32| (lane & !bit | at & bit) + if lane & bit == 0 { 0 } else { lanes };
                emit.shuffle(low, Some(high), (0..lanes).map(source))
            };
            vectors = (0..steps).map(swapped).collect();
        }
        let group = steps.min(part);
        for _ in 0..by.ilog2() {
            let zipped = |at: u32| {
                let first = at / group * group + at % group / 2;
                let [even, odd] = [first, first + group / 2].map(|at| vectors[at as usize]);
                let source =
                    |lane: u32| lane / part * part + at % 2 * part / 2 + lane % part / 2 + lane % 2 * lanes;
                emit.shuffle(even, Some(odd), (0..lanes).map(source))
            };
            vectors = (0..steps).map(zipped).collect();
        }
        vectors
    }
}
