//! Cycles that keep the last value that was offered: `x = c ? v : x`.
//!
//! ```text
//! only the last x is used, and v is invariant    =>    <hits> |= <c>;  after the loop, any(<hits>) ? v : start
//! only the last x is used                        =>    if any(<c>): remember <c> and <v>
//! the same, and v can be had again from i        =>    if any(<c>): remember <c> and i
//! every x is used                                =>    the scan of "the later offer wins"
//! ```

use itertools::Itertools;
use lanefold_ir::{Access, BinaryOp, CastOp, Constant, IntPredicate, Intrinsic, Op, Type};
use rustc_hash::FxHashMap;

use super::extremum::load_unless;
use super::reduction::cycle_results;
use super::scan::Segments;
use crate::outline::{CycleRecipe, ValueId};
use crate::{LoopBuilder, Needs, PhiKind, RecipeId, RecipeKind, Role, Site};

/// The 32-bit lanes that one permutation from a table moves.
const WORDS: u32 = 8;

pub(super) fn offers_an_invariant(cycle: &CycleRecipe, site: &Site<'_>) -> bool {
    let arms = cycle.operations.iter().flat_map(|select| &select.operands[1..]);
    let mut offered = arms.filter(|&&arm| !cycle.holds(arm));
    offered.clone().all_equal() && offered.all(|&arm| site.outline.is_invariant(arm))
}

pub(super) fn any_of(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (offers, value) = counted_offers(cycle, builder);
    let start = builder.start(cycle.phi());
    let ty = Type::int(builder.outline().traits.narrowest_bits).vector(builder.vf());
    let none = builder.emit().number(ty, 0);
    let phi = builder.emit().header_phi(PhiKind::Reduction, ty, none);
    builder.per_part(phi);
    let emit = &mut builder.emit_as(Role::FindLast);
    let hits = emit.cast(CastOp::SExt, offers, ty);
    let next = emit.binary(BinaryOp::Or, phi, hits);
    emit.set_backedge(phi, next);
    Needs::result(cycle.phi(), &[phi], move |emit, carried| {
        let hits = emit.icmp_with(IntPredicate::Slt, carried[0], 0);
        let any = emit.any(hits);
        emit.select(any, value, start)
    })
}

pub(super) fn offers_a_variable(cycle: &CycleRecipe, site: &Site<'_>) -> bool {
    !offers_an_invariant(cycle, site)
}

pub(super) fn find_last(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (offers, value) = counted_offers(cycle, builder);
    let vf = builder.vf();
    let hits = builder.emit().mask_bits(offers);
    // Before the loop, the first lane has offered the start.
    let first_lane = builder.emit().number(Type::int(vf), 1);
    let start = builder.spread_before(builder.start(cycle.phi()));
    let bits = builder.emit().header_phi(PhiKind::Reduction, Type::int(vf), first_lane);
    let data = builder.widen_phi(cycle.phi(), PhiKind::Reduction, start);
    let emit = &mut builder.emit_as(Role::FindLast);
    let any = emit.icmp_with(IntPredicate::Ne, hits, 0);
    for (phi, new) in [(bits, hits), (data, value)] {
        let next = emit.select(any, new, phi);
        emit.set_backedge(phi, next);
    }
    Needs::result(cycle.phi(), &[bits, data], move |emit, carried| {
        let is_nonzero = emit.number(Type::I1, 1);
        let above = emit.intrinsic(Intrinsic::Ctlz, &[carried[0], is_nonzero]);
        let lane = emit.binary_by(BinaryOp::Xor, above, (vf - 1).into());
        let lane = emit.resize(lane, Type::I32, false);
        emit.lane_at(carried[1], lane)
    })
}

/// The one value that a cycle offers.
fn only_offered(cycle: &CycleRecipe) -> Option<ValueId> {
    let arms = cycle.operations.iter().flat_map(|select| &select.operands[1..]);
    arms.copied().filter(|&arm| !cycle.holds(arm)).all_equal_value().ok()
}

pub(super) fn offers_a_formula(cycle: &CycleRecipe, site: &Site<'_>) -> bool {
    let outline = site.outline;
    only_offered(cycle).is_some_and(|it| outline.formula(it).is_some() || outline.lasting_load(it).is_some())
}

/// The value is an induction or a load, so the loop needs none of its lanes.
pub(super) fn find_last_iteration(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let offered = only_offered(cycle).expect("the strategy applies");
    let (offers, _) = counted_offers(cycle, builder);
    let LoopBuilder { first, iteration, site: Site { vf, .. }, .. } = *builder;
    let index = builder.index();
    let hits = builder.emit().mask_bits(offers);
    let emit = &mut builder.emit_as(Role::FindLast);
    let none = emit.number(Type::int(vf), 0);
    let bits = emit.header_phi(PhiKind::Reduction, Type::int(vf), none);
    let when = emit.header_phi(PhiKind::Reduction, index, first);
    let any = emit.icmp_with(IntPredicate::Ne, hits, 0);
    for (phi, new) in [(bits, hits), (when, iteration)] {
        let next = emit.select(any, new, phi);
        emit.set_backedge(phi, next);
    }
    cycle_results(cycle, vec![bits, when], move |builder, start, carried| {
        let outline = builder.outline();
        let emit = &mut builder.emit_as(Role::Result);
        let is_start = emit.icmp_with(IntPredicate::Eq, carried[0], 0);
        let may_be_zero = emit.number(Type::I1, 0);
        let above = emit.intrinsic(Intrinsic::Ctlz, &[carried[0], may_be_zero]);
        let lane = emit.binary_by(BinaryOp::Xor, above, (vf - 1).into());
        let lane = emit.resize(lane, index, false);
        let iteration = emit.binary(BinaryOp::Add, carried[1], lane);
        let last = match outline.lasting_load(offered) {
            Some(load) => {
                let address = load.formula().expect("a lasting load has a formula");
                load_unless(
                    builder,
                    is_start,
                    address,
                    load.lane_alignment().align,
                    load.access.ty,
                    iteration,
                )
            }
            None => {
                let line = builder.line(outline.formula(offered).expect("the strategy applies"));
                line.at(&mut builder.emit_as(Role::Result), iteration)
            }
        };
        builder.emit_as(Role::Result).select(is_start, start, last)
    })
}

/// Offers travel as lanes of all ones, as wide as the values.
pub(super) fn fill_by_doubling(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (offers, value) = offers(cycle, builder);
    let value = builder.spread(value);
    let lane = Type::int(builder.ty(value).int_bits().unwrap_or(builder.outline().traits.widest_bits).max(8));
    // Every iteration before the first offers the start.
    let history = builder.spread_before(builder.start(cycle.phi()));
    let offers = builder.emit().cast(CastOp::SExt, offers, lane);
    let segments = Segments { flags: offers, union: BinaryOp::Or, role: Role::Scan };
    builder.segmented_scan(cycle, history, segments, value, |emit, earlier, offers, value| {
        let is_offered = emit.icmp_with(IntPredicate::Slt, offers, 0);
        emit.select(is_offered, value, earlier)
    })
}

pub(super) fn has_table(cycle: &CycleRecipe, site: &Site<'_>) -> bool {
    let module = site.outline.module;
    let ty = site.outline.ty(cycle.result);
    let has_words = matches!(ty, Type::I32 | Type::F32 | Type::I64 | Type::F64) && module.is_little_endian();
    has_words && module.store_size(ty.vector(site.vf)) == Some(4 * u64::from(WORDS))
}

/// A table gives, for each word of the vector, that of the last lane up to it that has an offer, or -1.
pub(super) fn fill_by_table(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (offers, value) = offers(cycle, builder);
    let value = builder.spread(value);
    let vf = builder.vf();
    let ty = builder.ty(value);
    let split = WORDS / vf;
    let words = Type::I32.vector(WORDS);
    let indices = Type::int(32 * split);

    // The last lane's entry gives what the next vector inherits. LLVM takes a broadcast pair apart, so that is spelled out.
    let inherited = (WORDS - split..WORDS).cycle().take(if split == 1 { 0 } else { WORDS as usize });
    let columns = (0..WORDS).chain(inherited).collect_vec();
    let row_bytes = 4 * columns.len() as i128;
    let (last, last_type) =
        if split == 1 { (row_bytes - 4, indices) } else { (row_bytes / 2, indices.vector(vf)) };
    let mut table = Vec::new();
    for (bits, &word) in (0u32..1 << vf).cartesian_product(&columns) {
        let latest = (bits & ((2 << (word / split)) - 1)).checked_ilog2();
        table.extend(latest.map_or(u32::MAX, |lane| lane * split + word % split).to_le_bytes());
    }

    let bits = builder.emit().mask_bits(offers);
    let history = builder.spread_before(builder.start(cycle.phi()));
    let earlier = builder.emit().header_phi(PhiKind::Scan, ty, history);
    let emit = &mut builder.emit_as(Role::Scan);
    let table = emit.plan.constant(Constant::Table(table.into()), Type::PTR);
    let row = emit.resize(bits, Type::I32, false);
    let row = emit.binary_by(BinaryOp::Mul, row, row_bytes);
    let row = emit.advance(table, row);
    let last = emit.number(Type::I32, last);
    let last = emit.advance(row, last);
    let source = if split == 1 { value } else { emit.reinterpret(value, words) };
    let [results, next] = [(row, indices.vector(vf)), (last, last_type)].map(|(address, loaded)| {
        let lanes = emit.op(Op::Load(Access::aligned(4)), loaded, &[address]);
        let lanes = emit.spread(lanes, vf);
        let picks = emit.reinterpret(lanes, words);
        let is_none = emit.icmp_with(IntPredicate::Slt, lanes, 0);
        let offered = emit.emit(RecipeKind::Permute, emit.ty(source), &[source, picks]);
        let offered = emit.reinterpret(offered, ty);
        emit.select(is_none, earlier, offered)
    });
    emit.set_backedge(earlier, next);
    builder.scan_with(cycle, history, |_, _| results)
}

/// The offers, but for those of lanes past the end.
fn counted_offers(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> (RecipeId, RecipeId) {
    let (offers, value) = offers(cycle, builder);
    let counted = builder.counted_lanes();
    (counted.map_or(offers, |counted| builder.emit().both(counted, offers)), value)
}

/// The mask of the iterations that offer a value, and that value.
fn offers(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> (RecipeId, RecipeId) {
    let never = builder.emit().number(Type::I1, 0);
    let always = builder.emit().number(Type::I1, 1);
    let mut known = FxHashMap::from_iter([(cycle.phi().value, (never, None))]);
    for select in &cycle.operations {
        let [(a_offers, a), (b_offers, b)] = [1, 2].map(|at| {
            let arm = select.operands[at];
            known.get(&arm).copied().unwrap_or_else(|| (always, Some(builder.value(arm))))
        });
        let condition = builder.value(select.operands[0]);
        let value = match (a, b) {
            (Some(a), Some(b)) if a != b => Some(builder.emit().select(condition, a, b)),
            _ => a.or(b),
        };
        known.insert(select.result, (builder.emit().select(condition, a_offers, b_offers), value));
    }
    let (offers, value) = known[&cycle.result];
    // A poison offer is forgotten at the next good one, so it must not spread to other lanes.
    let offers = builder.emit().freeze(offers);
    (builder.spread(offers), value.unwrap_or(builder.start(cycle.phi())))
}
