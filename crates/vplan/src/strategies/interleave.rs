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
//! Members that have masks, or stores that leave fields out, are one masked access. Its mask is theirs, interleaved.

use itertools::Itertools;
use lanefold_analysis::{Address, MemoryAccess};
use lanefold_ir::{BinaryOp, Constant, Int, IntPredicate, Op, Type};
use lanefold_target::Features;
use rustc_hash::FxHashMap;

use super::instructions::Instructions;
use crate::outline::{AccessRecipe, InterleaveRecipe, OutlineRecipe};
use crate::{Emitter, LoopBuilder, Needs, RecipeId, RecipeKind, Role, Site};

/// The most fields in a short record. A lone access to a longer one never becomes a wide masked one.
const MAX_FACTOR: u32 = 4;

pub(super) fn applies(group: &InterleaveRecipe, site: &Site<'_>) -> bool {
    let first = &group.members[0];
    let is_whole = !first.is_store() || group.members.len() == group.factor as usize;
    let is_masked = group.members.iter().any(|it| site.is_masked(it.mask));
    factor(first) == Some(group.factor) && is_whole && !is_masked && site.vf > 1
}

/// Whether one wide access does as well on any processor as one for each record, since records are few fields long.
pub(super) fn is_never_worse(group: &InterleaveRecipe, site: &Site<'_>) -> bool {
    applies(group, site) && (group.factor <= MAX_FACTOR || group.factor * group.members[0].access.size < 16)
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

/// The members of a group or a lone access, each with its field, and the fields in a record.
fn members(recipe: &OutlineRecipe) -> Option<(Vec<(&AccessRecipe, u32)>, u32)> {
    let first =
        recipe.accesses().first().filter(|first| first.access.is_regular && first.formula().is_some())?;
    let factor = factor(first)?;
    match recipe {
        OutlineRecipe::Interleave(group) if group.factor == factor => Some((group.by_field(), factor)),
        OutlineRecipe::Access(_) if (2..=MAX_FACTOR).contains(&factor) => Some((vec![(first, 0)], factor)),
        _ => None,
    }
}

pub(super) fn can_mask(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    let Some((by_field, factor)) = members(recipe) else { return false };
    let first = by_field[0].0;
    let has_gaps = first.is_store() && by_field.len() < factor as usize;
    let needs_mask = has_gaps || by_field.iter().any(|(it, _)| site.is_masked(it.mask));
    // After the lane that leaves a search, a load's mask may be poison.
    let is_safe = first.is_store() || !first.may_overreach() && !site.outline.has_search();
    needs_mask && is_safe && site.vf > 1 && first.access.size <= 8 && !site.outline.analysis.is_nest()
}

pub(super) fn masked(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (by_field, factor) = members(recipe).expect("the strategy applies");
    let first = by_field[0].0;
    let vf = builder.vf();
    let address = first.lowest_address(builder);
    let member_of = |field| by_field.iter().find(|&&(_, own)| own == field).map(|&(member, _)| member);
    let fields = (0..factor).map(member_of).collect_vec();
    let mask = records_mask(&fields, builder);
    if first.is_store() {
        let values = fields.iter().map(|store| builder.vector(store.unwrap_or(first).value)).collect();
        // The stores' masks may differ, and one that never runs says nothing of the address.
        let aligns = by_field.iter().map(|(store, _)| store.lane_alignment());
        let aligned = aligns.min_by_key(|it| it.align).expect("a group has a member");
        let emit = &mut builder.emit_as(Role::Interleave);
        let records = interleaved(emit, first, values);
        emit.op(Op::MaskedStore(aligned), Type::Void, &[records, address, mask]);
        return Needs { stalls: is_loaded_again(&first.access, &builder.site()).into(), ..Needs::default() };
    }
    let emit = &mut builder.emit_as(Role::Interleave);
    let ty = first.access.ty.vector(vf * factor);
    let idle = emit.poison(ty);
    let records = emit.op(Op::MaskedLoad(first.lane_alignment()), ty, &[address, mask, idle]);
    for (load, field) in by_field {
        let emit = &mut builder.emit_as(Role::Interleave);
        let lanes = emit.shuffle(records, None, (0..vf).map(|lane| lane * factor + field));
        let lanes = first.in_memory_order(emit, lanes);
        builder.define(load.value, lanes);
    }
    Needs::default()
}

/// The elements of a vector's records that are accessed, given the access of each field that has one.
fn records_mask(fields: &[Option<&AccessRecipe>], builder: &mut LoopBuilder<'_>) -> RecipeId {
    let first = fields[0].expect("a group starts at field zero");
    // Back ends shuffle a mask well only in lanes as wide as its data.
    let ty = Type::int(8 * first.access.size).vector(builder.vf());
    let mut masks = Vec::new();
    let mut widened = FxHashMap::default();
    // A gap repeats the first field, so that a record with one mask draws on one vector.
    for member in fields.iter().map(|member| member.unwrap_or(first)) {
        masks.push(*widened.entry(member.mask).or_insert_with(|| match builder.mask(member.mask) {
            Some(mask) => builder.emit().resize(mask, ty, true),
            None => builder.emit().number(ty, -1),
        }));
    }
    let emit = &mut builder.emit_as(Role::Interleave);
    let mask = interleaved(emit, first, masks);
    let mask = emit.icmp_with(IntPredicate::Slt, mask, 0);
    let ty = emit.ty(mask);
    let is_present = fields.iter().map(|member| Int::new(1, member.is_some().into()).into());
    let is_present =
        emit.plan.constant(Constant::Vector(is_present.cycle().take(ty.lanes() as usize).collect()), ty);
    emit.binary(BinaryOp::And, mask, is_present)
}

/// Whether the next pass loads the record in which a masked store ends. It waits for that store, even on idle lanes.
fn is_loaded_again(store: &MemoryAccess, site: &Site<'_>) -> bool {
    let base = |access: &MemoryAccess| match &access.address {
        Address::Affine(line) => line.base,
        _ => None,
    };
    let Some(stride) = store.stride.filter(|&stride| stride > 0) else { return false };
    let starts_earlier = |load: &MemoryAccess| (1..stride).contains(&(store.offset - load.offset));
    let loads = site.outline.analysis.accesses().iter().filter(|access| !access.is_store);
    loads.filter(|load| load.stride == store.stride && base(load) == base(store)).any(starts_earlier)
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
