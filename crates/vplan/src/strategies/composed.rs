//! Cycles whose step is a map from a family that is closed under composition: [affine](affine) maps of several phis, and
//! [clamped sums](clamps). Each lane starts with the map of its own iteration, and joins it to those before it by doubling.
//!
//! ```text
//! lanes        f0      f1       f2          f3
//! doubled      f0      f1 f0    f2 f1       f3 f2
//! again        f0      f1 f0    f2 f1 f0    f3 f2 f1 f0
//! ```
//!
//! Each lane's map is then applied to the state that the vector before has left. So only that one step waits for the vector
//! before, and whatever is invariant in the maps is hoisted.
//!
//! A vector of several registers first joins its lanes in pairs. Only the pairs are scanned, which halves the work.

mod affine;
mod clamps;

use itertools::Itertools;
use lanefold_analysis::Maps;

use self::affine::Affine;
use self::clamps::{Bounded, Clamp, Order};
use crate::outline::{ComposedRecipe, CycleRecipe};
use crate::{Emitter, LoopBuilder, Needs, PhiKind, RecipeId, Role, Site};

/// One map for each lane.
trait Map: Sized {
    /// The maps of these lanes. `None` is the identity.
    fn pick(&self, emit: &mut Emitter<'_>, lanes: &[Option<u32>]) -> Self;

    /// The map that does `earlier` first, and then this one.
    fn after(&self, emit: &mut Emitter<'_>, earlier: &Self) -> Self;

    /// The next value of each phi.
    fn apply(&self, emit: &mut Emitter<'_>, state: &[RecipeId]) -> Vec<RecipeId>;
}

#[derive(Clone, Copy)]
enum Way {
    Doubling,
    Halves,
}

pub(super) fn by_doubling(recipe: &ComposedRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    expand(recipe, builder, Way::Doubling)
}

pub(super) fn has_halves(recipe: &ComposedRecipe, site: &Site<'_>) -> bool {
    super::scan::fills_two_halves(&recipe.cycle, site)
}

pub(super) fn by_halves(recipe: &ComposedRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    expand(recipe, builder, Way::Halves)
}

fn expand(recipe: &ComposedRecipe, builder: &mut LoopBuilder<'_>, way: Way) -> Needs {
    let cycle = &recipe.cycle;
    let ty = builder.outline().ty(cycle.result);
    let order = match recipe.maps {
        Maps::Affine => return scan(cycle, Affine::of(cycle, builder), builder, way),
        Maps::SignedClamps => Order::new(ty, true),
        Maps::UnsignedClamps => Order::new(ty, false),
        maps => unreachable!("{maps:?} have no scan"),
    };
    match Bounded::of(cycle, order, builder) {
        Some(map) => scan(cycle, map, builder, way),
        None => scan(cycle, Clamp::of(cycle, order, builder), builder, way),
    }
}

fn scan(cycle: &CycleRecipe, map: impl Map, builder: &mut LoopBuilder<'_>, way: Way) -> Needs {
    let Site { vf, target, outline, .. } = builder.site();
    let mut previous = Vec::new();
    for &phi in &cycle.phis {
        let start = builder.spread_before(builder.start(phi));
        previous.push(builder.widen_phi(phi, PhiKind::Scan, start));
    }
    let registers = target.registers_for(outline.ty(cycle.result).vector(vf));
    let next = match way {
        Way::Doubling => {
            states(&mut builder.emit_as(Role::Scan), map, &previous, vf, (vf / registers).max(1))
        }
        Way::Halves => states_by_halves(cycle, map, builder),
    };
    builder.finish_scan(cycle, &previous.into_iter().zip_eq(next).collect_vec())
}

/// For processors on which shuffles across a register's halves are slow. Each half is scanned alone, and then the upper
/// joins the lower. The state is carried in all lanes, so that no shuffle waits for the vector before.
fn states_by_halves(cycle: &CycleRecipe, map: impl Map, builder: &mut LoopBuilder<'_>) -> Vec<RecipeId> {
    let vf = builder.vf();
    let half = vf / 2;
    let mut state = Vec::new();
    for &phi in &cycle.phis {
        let start = builder.spread_before(builder.start(phi));
        let ty = builder.ty(start);
        state.push(builder.emit().header_phi(PhiKind::Scan, ty, start));
    }
    let emit = &mut builder.emit_as(Role::Scan);
    let map = doubled(emit, map, vf, half);
    let lower = map.pick(emit, &(0..vf).map(|lane| (lane >= half).then_some(half - 1)).collect_vec());
    let map = map.after(emit, &lower);
    let whole = map.pick(emit, &vec![Some(vf - 1); vf as usize]);
    for (&phi, next) in state.iter().zip_eq(whole.apply(emit, &state)) {
        emit.set_backedge(phi, next);
    }
    map.apply(emit, &state)
}

/// The state after each of `count` lanes, from the last lane of the `previous` ones. A register has `width` lanes.
fn states<M: Map>(
    emit: &mut Emitter<'_>,
    map: M,
    previous: &[RecipeId],
    count: u32,
    width: u32,
) -> Vec<RecipeId> {
    let last = emit.ty(previous[0]).lanes() - 1;
    let start =
        |emit: &mut Emitter<'_>, lanes, count| emit.shuffle(lanes, None, (0..count).map(|_: u32| last));
    if count <= width {
        let map = doubled(emit, map, count, count);
        let state = previous.iter().map(|&lanes| start(emit, lanes, count)).collect_vec();
        return map.apply(emit, &state);
    }
    let half = count / 2;
    let [even, odd] = [0, 1].map(|first| map.pick(emit, &(first..count).step_by(2).map(Some).collect_vec()));
    let pairs = odd.after(emit, &even);
    let after_odd = states(emit, pairs, previous, half, width);
    let mut before_even = Vec::new();
    for (&lanes, &after_odd) in previous.iter().zip(&after_odd) {
        let start = start(emit, lanes, half);
        before_even.push(emit.splice(start, after_odd, 1));
    }
    let after_even = even.apply(emit, &before_even);
    let woven = || (0..count).map(|lane| lane % 2 * half + lane / 2);
    after_even.into_iter().zip(after_odd).map(|(even, odd)| emit.shuffle(even, Some(odd), woven())).collect()
}

/// The maps of `count` lanes, each joined to those before it in its run of `run` lanes.
fn doubled<M: Map>(emit: &mut Emitter<'_>, mut map: M, count: u32, run: u32) -> M {
    for distance in (0..run.ilog2()).map(|level| 1 << level) {
        let within_run = (0..count).map(|lane| (lane % run >= distance).then(|| lane - distance));
        let earlier = map.pick(emit, &within_run.collect_vec());
        map = map.after(emit, &earlier);
    }
    map
}

/// Some lanes of a vector, with the number `filler` for `None`.
fn pick(emit: &mut Emitter<'_>, vector: RecipeId, lanes: &[Option<u32>], filler: i128) -> RecipeId {
    let ty = emit.ty(vector);
    let filler = emit.number(ty, filler);
    let sources = lanes.iter().enumerate().map(|(at, lane)| lane.unwrap_or(ty.lanes() + at as u32));
    emit.shuffle(vector, Some(filler), sources)
}
