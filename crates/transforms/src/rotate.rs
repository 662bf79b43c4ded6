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
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{BinaryOp, Block, CastOp, Function, Inst, Op, Value};
use rustc_hash::FxHashMap;

use crate::dag::Copies;
use crate::dead::UseCounts;
use crate::edit;

/// In the canonical loop at `header`, gives each narrowing of a header phi a phi of its own. Returns whether anything
/// changed. The control flow never does.
pub fn rotate_narrowings(function: &mut Function, info: &FunctionInfo, header: Block) -> bool {
    let Some(id) = info.loops.with_header(header) else { return false };
    let (Some(preheader), &[latch]) = (info.loops.preheader(id), info.loops.latches(id)) else {
        return false;
    };
    let insts = info.loops.blocks(id).iter().flat_map(|&block| function.insts(block));
    let is_header_phi = |inst: Inst| function[inst].op == Op::Phi && function.block_of(inst) == Some(header);
    let found = insts.filter_map(|inst| narrowing(function, inst)).filter(|&(phi, _)| is_header_phi(phi));
    let (mut phis, mut old) = (FxHashMap::default(), Vec::new());
    for (phi, steps) in found.collect_vec() {
        let last = steps[steps.len() - 1];
        let narrowed = |from: Block| {
            let (mut copies, end) = (Copies::default(), function.terminator(from)?);
            copies.set(phi, function[phi].incoming_from(from)?);
            steps.iter().for_each(|&step| _ = copies.copy(function, step, end));
            Some((from, copies.get(last.into())))
        };
        let incoming = [preheader, latch].into_iter().filter_map(narrowed).collect_vec();
        phis.insert(
            Value::Inst(last),
            Value::Inst(edit::add_phi(function, header, last, ".rotated", incoming)),
        );
        old.push(last);
    }
    if old.is_empty() {
        return false;
    }
    function.replace_uses(|value| phis.get(&value).copied().unwrap_or(value));
    UseCounts::new(function).remove_dead(function, old);
    true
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
