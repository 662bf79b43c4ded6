//! Moves a narrowing from the start of a cycle to its end, where the vectorizer knows that it commutes with the rest.
//!
//! ```text
//! loop:                                 %first = and %start, 255
//!   %sum = phi [%start], [%next]      loop:
//!   %low = and %sum, 255                %low = phi [%first], [%low.next]
//!   %next = add %low, %x                %next = add %low, %x
//!                                       %low.next = and %next, 255
//! ```
//!
//! LLVM leaves a `short` or `char` accumulator so when it widens the phi. The old phi stays for any other users.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, CastOp, Function, Inst, Op};

use crate::editor::{self, Copies};
use crate::{Original, Proposal, Rewrite, insts};

/// A cycle that opens with a narrowing may be a sum in a narrow type.
pub(crate) struct RotateNarrowings;

impl Rewrite for RotateNarrowings {
    fn name(&self) -> &str {
        "rotate-narrowings"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        if original.has_serial_cycle() { rotated(original) } else { None }
    }
}

/// Gives each narrowing of a header phi a phi of its own.
pub(crate) fn rotated(original: &Original<'_>) -> Option<Proposal> {
    let Original { function, info, id, .. } = *original;
    let header = original.header();
    let preheader = info.loops.preheader(id)?;
    let &[latch] = info.loops.latches(id) else { return None };
    let is_header_phi = |inst: Inst| function[inst].op == Op::Phi && function.block_of(inst) == Some(header);
    let narrowings = original.insts().filter_map(|inst| narrowing(function, inst));
    let narrowings = narrowings.filter(|&(phi, _)| is_header_phi(phi)).collect_vec();
    if narrowings.is_empty() {
        return None;
    }
    let mut editor = original.edit();
    let function = editor.function();
    let mut phis = Vec::new();
    for (phi, steps) in narrowings {
        let last = steps[steps.len() - 1];
        let incoming = [preheader, latch].map(|from| {
            let mut copies = Copies::default();
            copies.set(phi, editor::incoming(function, phi, from));
            for &step in &steps {
                copies.copy(function, step, editor::last(function, from));
            }
            (from, copies.get(last.into()))
        });
        phis.push((last, insts::add_phi(function, header, last, ".rotated", incoming).into()));
    }
    editor.replace(&phis);
    Some(editor.finish())
}

/// What an instruction keeps only the low bits of, and the steps by which it does.
fn narrowing(function: &Function, last: Inst) -> Option<(Inst, Vec<Inst>)> {
    let first_operand = |inst: Inst| function[inst].operands.first()?.inst();
    let constant = |inst: Inst| function.as_int(*function[inst].operands.get(1)?);
    let inner = first_operand(last)?;
    let is_pair = match (&function[last].op, &function[inner].op) {
        (Op::Binary(BinaryOp::And), _) => {
            let is_low = constant(last)?.unsigned().checked_add(1)?.is_power_of_two();
            return is_low.then(|| (inner, vec![last]));
        }
        (Op::Cast(CastOp::ZExt | CastOp::SExt), Op::Cast(CastOp::Trunc)) => true,
        (Op::Binary(BinaryOp::AShr), Op::Binary(BinaryOp::Shl)) => constant(last)? == constant(inner)?,
        _ => false,
    };
    let source =
        first_operand(inner).filter(|&source| is_pair && function[source].ty == function[last].ty)?;
    Some((source, vec![inner, last]))
}
