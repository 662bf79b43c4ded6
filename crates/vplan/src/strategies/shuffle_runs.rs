//! Accesses whose address is [listed](lanefold_analysis::Listing) for every lane. Elements that lie side by side form a
//! run, which is loaded or stored whole, and a shuffle takes the lanes from the runs or to them.
//!
//! ```text
//! %x = load a[0, 2, 1, 3]        =>    <%x> = shuffle (load <4> a[0]), 0, 2, 1, 3
//! store %x, a[0, 1, n, n + 1]    =>    store <%x>[0, 1], a[0];  store <%x>[2, 3], a[n]
//! ```
//!
//! Loads of one array that nothing writes share their runs, so that the columns of a block cost one load for each row.
//! Only the listed bytes are touched. A loop of three iterations so fills four lanes with no mask.

use itertools::Itertools;
use lanefold_analysis::{Affine, Expr, Listing};
use lanefold_ir::{Access, BinaryOp, Op, Type};

use crate::expand::Line;
use crate::outline::{AccessRecipe, OutlineRecipe};
use crate::recipe::Fusion;
use crate::{Emitter, LoopBuilder, Needs, Pace, RecipeId, RecipeKind, Role, Site};

/// A row, and the bytes from its start.
type Place = (Expr, i128);

/// The most accesses among which loads look for others to share with. It keeps the time linear.
const MAX_ACCESSES: usize = 128;

pub(super) fn applies(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    let (OutlineRecipe::Access(_) | OutlineRecipe::Interleave(_)) = recipe else { return false };
    let own = recipe.accesses();
    if !own.iter().all(|access| has_fixed_pattern(access, site)) {
        return false;
    }
    // A consecutive access is one run already, and gains only if it needs no mask or no memory.
    if own[0].access.is_consecutive() && site.pace != Pace::Folded && !is_promoted(&own[0], site) {
        return false;
    }
    let group = together(recipe, site);
    let places = places(&group, site);
    let size = own[0].access.size;
    let runs = runs(&places, size);
    if own[0].is_store() || own.iter().any(|access| access.mask.is_some()) {
        // Rows may overlap at run time, so stores keep their order by writing one row after another.
        let by_iteration = (0..lanes(&own[0], site)).cartesian_product(own);
        let rows = by_iteration.map(|(lane, access)| listing(access).places[lane].0);
        // A row is written in the order of its addresses, so no two of its elements may share a byte.
        let overlap = |(a, b): (&Place, &Place)| a.0 == b.0 && b.1 - a.1 < size.into();
        let are_apart = places.iter().all_unique() && !runs.iter().flatten().tuple_windows().any(overlap);
        if !are_apart || !rows.dedup().all_unique() {
            return false;
        }
    }
    runs.iter().any(|run| run.len() > 1)
}

/// Whether the lanes lie in the same pattern in every vector of the loop.
fn has_fixed_pattern(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    let Some(listing) = &recipe.access.listing else { return false };
    let is_fixed = match site.pace {
        Pace::Whole => site.vf.is_multiple_of(listing.period) && site.vf as usize <= listing.places.len(),
        Pace::Folded => site.is_main && site.uf == 1 && listing.places.len() <= site.vf as usize,
        _ => false,
    };
    is_fixed && recipe.access.is_regular && !recipe.may_overreach()
}

/// Whether the access is to a stack slot, at a place that is constant once the one vector is no loop.
fn is_promoted(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    let Listing { base, places, .. } = listing(recipe);
    let exprs = site.outline.analysis.exprs();
    site.outline.function.def(*base).is_some_and(|slot| matches!(slot.op, Op::Alloca(..)))
        && places.len() <= site.vf as usize
        && places.iter().all(|&(row, _)| exprs.as_int(row).is_some())
}

/// Adds the loads or stores of an access's runs.
fn emit_for<'a>(recipe: &AccessRecipe, builder: &'a mut LoopBuilder<'_>) -> Emitter<'a> {
    let is_promoted = is_promoted(recipe, &builder.site());
    let emit = builder.emit_as(Role::Interleave);
    if is_promoted { emit.fused(Fusion::Promoted) } else { emit }
}

fn listing(recipe: &AccessRecipe) -> &Listing {
    recipe.access.listing.as_ref().expect("the access is listed")
}

/// The lanes that are not past the end.
fn lanes(recipe: &AccessRecipe, site: &Site<'_>) -> usize {
    listing(recipe).places.len().min(site.vf as usize)
}

/// The recipe's accesses, and for a load the others that it shares runs with.
fn together<'a>(recipe: &'a OutlineRecipe, site: &Site<'a>) -> Vec<&'a AccessRecipe> {
    let own = recipe.accesses();
    let can_move = |load: &AccessRecipe| load.access.is_stable && load.mask.is_none();
    if !own.iter().all(can_move) || site.outline.analysis.accesses().len() > MAX_ACCESSES {
        return own.iter().collect();
    }
    let traits = |load: &AccessRecipe| {
        let Listing { base, period, advance, .. } = *listing(load);
        (load.access.ty, base, (site.pace == Pace::Whole).then_some((period, advance)))
    };
    let all = site.outline.recipes().flat_map(|(_, recipe)| recipe.accesses());
    all.filter(|load| can_move(load) && has_fixed_pattern(load, site) && traits(load) == traits(&own[0]))
        .collect()
}

/// The places of the first vector, access by access.
fn places(group: &[&AccessRecipe], site: &Site<'_>) -> Vec<Place> {
    group.iter().flat_map(|access| &listing(access).places[..lanes(access, site)]).copied().collect()
}

/// The places in runs of adjacent elements, with the rows in the order that they first appear.
fn runs(places: &[Place], size: u32) -> Vec<Vec<Place>> {
    let rows = places.iter().map(|&(row, _)| row).unique().collect_vec();
    let in_order = |&(row, offset): &Place| (rows.iter().position(|&it| it == row), offset);
    let sorted = places.iter().copied().sorted_by_cached_key(in_order).dedup().collect_vec();
    sorted.chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 == size.into()).map(<[_]>::to_vec).collect()
}

pub(super) fn expand(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let site = builder.site();
    let mut group = together(recipe, &site);
    let mut runs = runs(&places(&group, &site), group[0].access.size);
    if let [own] = recipe.accesses()
        && own.access.stride == Some(own.access.size.into())
    {
        // Its lanes are a run as they are. The others' elements only let it fill the lanes past the end.
        let first = listing(own).places[0];
        let rest = runs.iter().flat_map(|run| run.iter().skip_while(|&&place| place != first));
        runs = vec![rest.copied().take(site.vf as usize).collect()];
        group = vec![own];
    }
    if group[0].is_store() {
        store(&group, &runs, builder);
    } else if !recipe.accesses().iter().all(|load| builder.is_defined(load.value)) {
        load(&group, &runs, builder);
    }
    Needs::default()
}

fn load(group: &[&AccessRecipe], runs: &[Vec<Place>], builder: &mut LoopBuilder<'_>) {
    let site = builder.site();
    let first = group[0];
    let longest = runs.iter().map(Vec::len).max().expect("an access has a run");
    let mut loaded = Vec::new();
    for run in runs {
        let address = address(group, run[0], builder);
        let mask = mask(group, run, builder);
        let ty = first.access.ty.vector(run.len() as u32);
        let emit = &mut emit_for(first, builder);
        let elements = match mask {
            Some(mask) => {
                let idle = emit.poison(ty);
                emit.op(Op::MaskedLoad(alignment(group)), ty, &[address, mask, idle])
            }
            None => emit.op(Op::Load(alignment(group)), ty, &[address]),
        };
        loaded.push(pick(emit, elements, (0..longest).map(|at| (at < run.len()).then_some(at))));
    }
    for access in group.iter().filter(|access| !builder.is_defined(access.value)).collect_vec() {
        let own = &listing(access).places[..lanes(access, &site)];
        let needed = runs.iter().positions(|run| run.iter().any(|place| own.contains(place))).collect_vec();
        let source = |place: &Place| {
            let mut candidates = needed.iter().enumerate();
            candidates
                .find_map(|(at, &run)| Some(at * longest + runs[run].iter().position(|it| it == place)?))
        };
        let parts = needed.iter().map(|&run| loaded[run]).collect_vec();
        let joined = join(&mut builder.emit_as(Role::Transpose), &parts);
        let sources = (0..site.vf as usize).map(|lane| source(own.get(lane)?));
        let lanes = pick(&mut builder.emit_as(Role::Interleave), joined, sources);
        builder.define(access.value, lanes);
    }
}

fn store(group: &[&AccessRecipe], runs: &[Vec<Place>], builder: &mut LoopBuilder<'_>) {
    let site = builder.site();
    let values = group.iter().map(|store| builder.vector(store.value)).collect_vec();
    let joined = join(&mut builder.emit_as(Role::Transpose), &values);
    for run in runs {
        let address = address(group, run[0], builder);
        let mask = mask(group, run, builder);
        let emit = &mut emit_for(group[0], builder);
        let elements = pick(emit, joined, run.iter().map(|place| lane_of(group, place, &site)));
        match mask {
            Some(mask) => emit.op(Op::MaskedStore(alignment(group)), Type::Void, &[elements, address, mask]),
            None => emit.op(Op::Store(alignment(group)), Type::Void, &[elements, address]),
        };
    }
}

/// Where the one lane that touches a place stands, if the vectors of the group are laid end to end.
fn lane_of(group: &[&AccessRecipe], place: &Place, site: &Site<'_>) -> Option<usize> {
    group.iter().enumerate().find_map(|(at, access)| {
        let lane = listing(access).places[..lanes(access, site)].iter().position(|it| it == place)?;
        Some(at * site.vf as usize + lane)
    })
}

/// The mask of a run's elements, if the access has one.
fn mask(group: &[&AccessRecipe], run: &[Place], builder: &mut LoopBuilder<'_>) -> Option<RecipeId> {
    if group.iter().all(|access| access.mask.is_none()) {
        return None;
    }
    let site = builder.site();
    let all = builder.emit().number(Type::I1.vector(site.vf), 1);
    let masks = group.iter().map(|access| access.mask.map_or(all, |mask| builder.vector(mask))).collect_vec();
    let emit = &mut builder.emit();
    let joined = join(emit, &masks);
    Some(pick(emit, joined, run.iter().map(|place| lane_of(group, place, &site))))
}

/// The address that a place of the first vector has in this one.
fn address(group: &[&AccessRecipe], (row, offset): Place, builder: &mut LoopBuilder<'_>) -> RecipeId {
    let Listing { base, period, advance, .. } = *listing(group[0]);
    let formula = Affine { base: Some(base), start: row, step: advance, needs: Default::default() };
    let Line { start, step } = builder.line(&formula);
    let iteration = builder.iteration;
    let is_only_vector = listing(group[0]).places.len() <= builder.vf() as usize;
    let emit = &mut builder.emit_as(Role::VectorPointer);
    let offset = emit.number(emit.ty(step), offset);
    let start = emit.advance(start, offset);
    if is_only_vector {
        return start;
    }
    let periods = emit.binary_by(BinaryOp::LShr, iteration, period.ilog2().into());
    Line { start, step }.at(emit, periods)
}

/// What holds for the address of every element that is touched. Under a mask a run's first element may not be.
fn alignment(group: &[&AccessRecipe]) -> Access {
    let each = group.iter().map(|it| if it.mask.is_some() { 1 } else { it.access.align.min(it.access.size) });
    Access::aligned(each.min().expect("a group has an access"))
}

fn join(emit: &mut Emitter<'_>, parts: &[RecipeId]) -> RecipeId {
    if let [only] = parts {
        return *only;
    }
    let ty = emit.ty(parts[0]);
    emit.emit(RecipeKind::JoinParts, ty.vector(ty.lanes() * parts.len() as u32), parts)
}

/// A shuffle of one vector, in which `None` is a poison lane.
fn pick(emit: &mut Emitter<'_>, vector: RecipeId, lanes: impl Iterator<Item = Option<usize>>) -> RecipeId {
    let lanes = lanes.map(|lane| lane.map(|lane| lane as u32)).collect_vec();
    let ty = emit.ty(vector);
    if lanes.iter().copied().eq((0..ty.lanes()).map(Some)) {
        return vector;
    }
    let unused = emit.poison(ty);
    emit.op(Op::Shuffle(lanes.as_slice().into()), ty.vector(lanes.len() as u32), &[vector, unused])
}
