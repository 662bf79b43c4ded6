//! The fields of an array of records, as one wide access and a shuffle for each field.
//!
//! ```text
//! %x = load a[2 * i]             <%r> = load <2 * VF> a[2 * i]
//! %y = load a[2 * i + 1]    =>   <%x> = even lanes of <%r>;  <%y> = odd lanes of <%r>
//! ```
//!
//! The back end knows the shuffles of records that ascend, and would take any other apart lane by lane. So a field that
//! descends is reversed by a shuffle of its own.

use itertools::Itertools;
use lanefold_ir::{Op, Type};
use lanefold_target::Features;

use super::instructions::Instructions;
use crate::outline::{AccessRecipe, InterleaveRecipe};
use crate::{LoopBuilder, Needs, RecipeId, RecipeKind, Role, Site};

pub(super) fn applies(_: &InterleaveRecipe, site: &Site<'_>) -> bool {
    !site.is_masked(None) && site.vf > 1
}

pub(super) fn expand(group: &InterleaveRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let by_field = group.members.iter().zip(group.fields.iter().copied());
    let by_field = by_field.sorted_by_key(|&(_, field)| field).collect_vec();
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
    let vf = builder.vf();
    let factor = by_field.len() as u32;
    let fields = by_field.iter().map(|(member, _)| builder.vector(member.value)).collect_vec();
    let emit = &mut builder.emit_as(Role::Interleave);
    let fields = fields.into_iter().map(|field| first.in_memory_order(emit, field)).collect_vec();
    let joined = emit.emit(RecipeKind::JoinParts, first.access.ty.vector(vf * factor), &fields);
    let records = emit.shuffle(joined, None, (0..vf * factor).map(|at| at % factor * vf + at / factor));
    emit.op(Op::Store(first.lane_alignment()), Type::Void, &[records, address]);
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
