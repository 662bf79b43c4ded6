//! Turns a load from a small constant table of arrays into a choice between them. LLVM makes such a table of a `switch`
//! whose arms differ only in the array.
//!
//! ```text
//! p = [a, b, c][k[i]]           p = k[i] == 1 ? b : k[i] == 2 ? c : a
//! sum += p[i]             =>    sum += p[i]
//! ```
//!
//! The analysis then gives each array a guarded access of its own, in place of a gather from anywhere.

use itertools::Itertools;
use lanefold_ir::{Builder, CastOp, Constant, Global, Inst, IntPredicate, Op, Position, Type, Value};

use crate::places::Place;
use crate::{Original, Proposal, Rewrite};

const MAX_ENTRIES: usize = 4;

pub(crate) struct ChooseAmongArrays;

impl Rewrite for ChooseAmongArrays {
    fn name(&self) -> &str {
        "choose-among-arrays"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        original.analysis?;
        let loads = original.insts().filter_map(|inst| Some((inst, look_up(original, inst)?))).collect_vec();
        if loads.is_empty() {
            return None;
        }
        let mut editor = original.edit();
        let mut replacements = Vec::new();
        for (load, (mut index, entries)) in loads {
            let builder = &mut Builder::new(editor.function(), Position::Before(load));
            builder.meta = original.function[load].meta.location();
            // An address may wrap, and then the top bits of its index do not count.
            if builder.function.type_of(index).int_bits() > Some(32) {
                index = builder.cast(CastOp::Trunc, index, Type::I32);
            }
            // With any other index the load is undefined.
            let mut chosen = builder.function.constant(Constant::Address(entries[0], 0));
            for (&entry, at) in entries.iter().zip(0..).skip(1) {
                let at = builder.number(builder.function.type_of(index), at);
                let is_here = builder.icmp(IntPredicate::Eq, index, at);
                let entry = builder.function.constant(Constant::Address(entry, 0));
                chosen = builder.select(is_here, entry, chosen);
            }
            replacements.push((load, chosen));
        }
        editor.replace(&replacements);
        Some(editor.finish())
    }
}

/// The index and the entries, if `inst` loads from such a table.
fn look_up(&Original { module, function, .. }: &Original<'_>, inst: Inst) -> Option<(Value, Vec<Global>)> {
    let data = &function[inst];
    if !matches!(data.op, Op::Load(access) if !access.volatile)
        || data.ty != Type::PTR
        || module.pointer_bits() != 64
    {
        return None;
    }
    let place = Place::of(function, data.operands[0]);
    let (&Constant::Address(table, 0), &[(index, 8)], 0) =
        (function.as_constant(place.base)?, &place.terms[..], place.offset)
    else {
        return None;
    };
    let entries = module.address_table(table).filter(|_| module[table].is_constant)?;
    ((2..=MAX_ENTRIES).contains(&entries.len()) && function.type_of(index).int_bits() >= Some(8))
        .then_some((index, entries))
}
