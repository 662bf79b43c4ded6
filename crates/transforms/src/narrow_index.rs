//! Versions a loop that keeps its counter in a narrower index, so that one version knows that the index never wraps.
//!
//! ```text
//! for i64 i in 1..n:                  if n - 1 <= INT_MAX:
//!   if a[i] < a[k]: k = trunc i         for i in 1..n: if a[i] < a[k]: k = trunc nsw i
//!                                     else:
//!                                       the loop as it was
//! ```

use itertools::Itertools;
use lanefold_analysis::{Evolution, Expr, FunctionInfo, Loop};
use lanefold_ir::{Block, CastOp, Flags, Function, Inst, Int, Module, Op, Position, Uses};
use rustc_hash::FxHashMap;

use crate::dag::Copies;
use crate::expand::Expander;
use crate::strips;

/// In the canonical innermost loop at `header`, proves by a check before the loop that each truncated counter that
/// the loop chooses from fits its type. A copy of the loop, which is never vectorized, runs if the check fails.
/// Returns whether anything changed, in which case `info` is out of date.
pub fn version_narrow_indices(
    module: &Module,
    function: &mut Function,
    info: &FunctionInfo,
    header: Block,
) -> bool {
    info.loops.with_header(header).and_then(|id| version(module, function, info, id)).is_some()
}

fn version(module: &Module, function: &mut Function, info: &FunctionInfo, id: Loop) -> Option<()> {
    let (header, preheader) = (info.loops.header(id), info.loops.preheader(id)?);
    let (&[latch], []) = (info.loops.latches(id), info.loops.children(id)) else { return None };
    let insts = || info.loops.blocks(id).iter().flat_map(|&block| function.insts(block));
    let is_trunc = |&inst: &Inst| function[inst].op == Op::Cast(CastOp::Trunc);
    let truncs = insts().filter(is_trunc).collect_vec();
    (!truncs.is_empty() && insts().all(|inst| !matches!(function[inst].op, Op::Opaque(_)))).then_some(())?;

    let uses = Uses::new(function);
    let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
    let (count, mut conditions) = evolution.whole_count()?;
    let mut proved = Vec::new();
    for trunc in truncs {
        let Some(flag) = wanted_flag(function, &uses, header, trunc) else { continue };
        if let Some(holds) = fits(function, &mut evolution, trunc, flag, count) {
            conditions.push(holds);
            proved.push((trunc, flag));
        }
    }
    let mut exprs = evolution.exprs;
    let all = conditions.into_iter().map(|holds| exprs.freeze(holds)).collect_vec();
    let all = all.into_iter().reduce(|all, holds| exprs.and(all, holds)).filter(|_| !proved.is_empty())?;

    let fallback = copy_loop(function, info, id);
    let entry = function.add_block_after(preheader, "index.fits");
    for phi in function.phis(header).collect_vec() {
        function[phi].blocks.iter_mut().filter(|from| **from == preheader).for_each(|from| *from = entry);
    }
    let mut builder = strips::reopen(function, preheader, latch);
    let all = Expander::new(exprs).expand(&mut builder, all);
    builder.branch(all, entry, fallback);
    builder.position = Position::End(entry);
    builder.jump(header);
    proved.into_iter().for_each(|(trunc, flag)| function[trunc].flags |= flag);
    Some(())
}

/// The flag that a truncation lacks, if the loop may choose it as an index that it later extends.
fn wanted_flag(function: &Function, uses: &Uses, header: Block, trunc: Inst) -> Option<Flags> {
    let is_chosen = uses.users(trunc).iter().any(|&user| matches!(function[user].op, Op::Select | Op::Phi));
    let indices = function.phis(header).filter(|&phi| is_chosen && function[phi].ty == function[trunc].ty);
    let flag = indices.flat_map(|phi| uses.users(phi)).find_map(|&user| match function[user].op {
        Op::Cast(CastOp::SExt) | Op::Gep(_) => Some(Flags::NSW),
        Op::Cast(CastOp::ZExt) => Some(Flags::NUW),
        _ => None,
    })?;
    (!function[trunc].flags.contains(flag)).then_some(flag)
}

/// A condition under which `flag` holds for a truncation in iterations `0..=count`.
fn fits(
    function: &Function,
    evolution: &mut Evolution<'_>,
    trunc: Inst,
    flag: Flags,
    count: Expr,
) -> Option<Expr> {
    let line = evolution.affine(function[trunc].operands[0]).filter(|line| line.needs.is_empty())?;
    let (exprs, narrow_bits) = (&mut evolution.exprs, function[trunc].ty.int_bits()?);
    let most = if flag == Flags::NSW { Int::signed_max(narrow_bits) } else { Int::new(narrow_bits, -1) };
    exprs
        .stays_within(&line, count, most.unsigned())
        .filter(|&holds| exprs.as_int(holds).is_none_or(|holds| !holds.is_zero()))
}

/// Adds a copy of a canonical loop, with the same preheader and exits, and gives its header.
fn copy_loop(function: &mut Function, info: &FunctionInfo, id: Loop) -> Block {
    let (old, mut blocks, mut copies) = (info.loops.blocks(id), FxHashMap::default(), Copies::default());
    let mut insts = Vec::new();
    for &block in old.iter().rev() {
        let new = function.add_block_after(old[old.len() - 1], "index.wraps");
        blocks.insert(block, new);
        for inst in function.insts(block).collect_vec() {
            let copy = function.clone_inst(inst);
            function.place(copy, new, None);
            copies.set(inst, copy.into());
            insts.push(copy);
        }
    }
    let header = blocks[&info.loops.header(id)];
    for copy in insts {
        copies.redirect(function, copy);
        let data = &mut function[copy];
        data.blocks.iter_mut().for_each(|block| *block = blocks.get(block).copied().unwrap_or(*block));
        if data.op.is_terminator() && data.blocks.contains(&header) {
            data.meta = data.meta.fallback();
        }
    }
    for exit in info.loops.exits(id).iter().map(|&(_, exit)| exit).unique() {
        for phi in function.phis(exit).collect_vec() {
            for (from, value) in function[phi].incoming().collect_vec() {
                blocks
                    .get(&from)
                    .into_iter()
                    .for_each(|&from| function[phi].add_incoming(from, copies.get(value)));
            }
        }
    }
    header
}
