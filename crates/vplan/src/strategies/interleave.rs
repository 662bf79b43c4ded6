//! The fields of an array of records, as one wide access and a shuffle for each field.
//!
//! ```text
//! %x = load a[2 * i]             <%r> = load <2 * VF> a[2 * i]
//! %y = load a[2 * i + 1]    =>   <%x> = even lanes of <%r>;  <%y> = odd lanes of <%r>
//! ```
//!
//! The back end knows the shuffles of records that ascend, and would take any other apart lane by lane. So a field that
//! descends is reversed by a shuffle of its own.
//!
//! Stores that have masks, or that leave fields out, are one masked store. Their masks are interleaved as their values are.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Constant, Int, IntPredicate, Op, Type};
use lanefold_target::Features;
use rustc_hash::FxHashMap;

use super::instructions::Instructions;
use crate::outline::{AccessRecipe, InterleaveRecipe, OutlineRecipe};
use crate::{Emitter, LoopBuilder, Needs, RecipeId, RecipeKind, Role, Site};

/// The most fields in a record that a lone store is a masked store of.
const MAX_FACTOR: u32 = 4;

pub(super) fn applies(group: &InterleaveRecipe, site: &Site<'_>) -> bool {
    let first = &group.members[0];
    let is_full =
        group.members.len() == group.factor as usize && group.members.iter().all(|it| it.mask.is_none());
    factor(first) == Some(group.factor)
        && (is_full || !first.is_store())
        && !site.is_masked(None)
        && site.vf > 1
}

/// The elements from one iteration's access to the next one's.
fn factor(member: &AccessRecipe) -> Option<u32> {
    let stride = u32::try_from(member.access.stride?.abs()).ok()?;
    stride.is_multiple_of(member.access.size).then_some(stride / member.access.size)
}

pub(super) fn expand(group: &InterleaveRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let by_field = group.by_field();
    let first = by_field[0].0;
    let address = first.lowest_address(builder);
    if first.is_store() {
        store(&by_field, address, builder);
    } else {
        load(&by_field, group.factor, address, builder);
    }
    Needs::default()
}

fn store(by_field: &[(&AccessRecipe, u32)], address: RecipeId, builder: &mut LoopBuilder<'_>) {
    let first = by_field[0].0;
    let fields = by_field.iter().map(|(member, _)| builder.vector(member.value)).collect_vec();
    let emit = &mut builder.emit_as(Role::Interleave);
    let records = interleaved(emit, first, fields);
    emit.op(Op::Store(first.lane_alignment()), Type::Void, &[records, address]);
}

/// The records that have these fields, in the order of memory.
fn interleaved(emit: &mut Emitter<'_>, first: &AccessRecipe, fields: Vec<RecipeId>) -> RecipeId {
    let ty = emit.ty(fields[0]);
    let vf = ty.lanes();
    let factor = fields.len() as u32;
    let fields = fields.into_iter().map(|field| first.in_memory_order(emit, field)).collect_vec();
    let joined = emit.emit(RecipeKind::JoinParts, ty.vector(vf * factor), &fields);
    emit.shuffle(joined, None, (0..vf * factor).map(|at| at % factor * vf + at / factor))
}

/// The stores of a group or a lone one, each with its field, and the fields in a record.
fn stores(recipe: &OutlineRecipe) -> Option<(Vec<(&AccessRecipe, u32)>, u32)> {
    let first = recipe.accesses().first().filter(|first| first.is_store() && first.access.is_regular)?;
    let factor = factor(first)?;
    match recipe {
        OutlineRecipe::Interleave(group) if group.factor == factor => Some((group.by_field(), factor)),
        OutlineRecipe::Access(_) if (2..=MAX_FACTOR).contains(&factor) => Some((vec![(first, 0)], factor)),
        _ => None,
    }
}

pub(super) fn can_mask(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    let Some((by_field, factor)) = stores(recipe) else { return false };
    let needs_mask =
        by_field.len() < factor as usize || by_field.iter().any(|(it, _)| site.is_masked(it.mask));
    needs_mask && site.vf > 1 && by_field[0].0.access.size <= 8 && !site.outline.analysis.is_nest()
}

pub(super) fn store_masked(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (by_field, factor) = stores(recipe).expect("the strategy applies");
    let first = by_field[0].0;
    let address = first.lowest_address(builder);
    // Back ends shuffle a mask well only in lanes as wide as its data.
    let mask_type = Type::int(8 * first.access.size).vector(builder.vf());
    let mut values = Vec::new();
    let mut masks = Vec::new();
    let mut widened = FxHashMap::default();
    let store_of = |field| by_field.iter().find(|&&(_, own)| own == field).map(|&(store, _)| store);
    // A gap repeats the first field, so that a record with one mask draws on one vector.
    for store in (0..factor).map(|field| store_of(field).unwrap_or(first)) {
        values.push(builder.vector(store.value));
        masks.push(*widened.entry(store.mask).or_insert_with(|| match builder.mask(store.mask) {
            Some(mask) => builder.emit().resize(mask, mask_type, true),
            None => builder.emit().number(mask_type, -1),
        }));
    }
    let emit = &mut builder.emit_as(Role::Interleave);
    let [records, mask] = [values, masks].map(|fields| interleaved(emit, first, fields));
    let is_stored =
        (0..mask_type.lanes() * factor).map(|at| Int::new(1, store_of(at % factor).is_some().into()).into());
    let is_stored = emit
        .plan
        .constant(Constant::Vector(is_stored.collect()), Type::I1.vector(mask_type.lanes() * factor));
    let mask = emit.icmp_with(IntPredicate::Slt, mask, 0);
    let mask = emit.binary(BinaryOp::And, mask, is_stored);
    emit.op(Op::MaskedStore(first.lane_alignment()), Type::Void, &[records, address, mask]);
    Needs::default()
}

fn load(by_field: &[(&AccessRecipe, u32)], factor: u32, address: RecipeId, builder: &mut LoopBuilder<'_>) {
    let first = by_field[0].0;
    let vf = builder.vf();
    let site = builder.site();
    let offset_type = Type::int(builder.outline().module.pointer_bits());
    // Two halves that overlap a little stop at the last field that is read, and not at the end of its record.
    let gap = factor - 1 - by_field[by_field.len() - 1].1;
    // They also hide bytes from x86's pass for interleaved loads, whose shuffles predate `vpermt2b`.
    let has_byte_permutes =
        || Instructions::of(&site).is_some_and(|it| it.declared.has(Features::COMPRESS_BYTES));
    let is_split = gap > 0 || first.access.size == 1 && has_byte_permutes();
    let half = if is_split { vf * factor / 2 } else { vf * factor };
    let ty = first.access.ty.vector(half);
    let emit = &mut builder.emit_as(Role::Interleave);
    let low = emit.op(Op::Load(first.lane_alignment()), ty, &[address]);
    let mut high = None;
    if is_split {
        let offset = emit.number(offset_type, ((half - gap) * first.access.size).into());
        let address = emit.advance(address, offset);
        high = Some(emit.op(Op::Load(first.lane_alignment()), ty, &[address]));
    }
    for &(member, field) in by_field {
        let lanes = (0..vf).map(|lane| lane * factor + field).map(|at| if at < half { at } else { at + gap });
        let emit = &mut builder.emit_as(Role::Interleave);
        let field = emit.shuffle(low, high, lanes);
        let field = first.in_memory_order(emit, field);
        builder.define(member.value, field);
    }
}
