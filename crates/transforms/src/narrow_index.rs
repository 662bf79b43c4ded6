//! Versions a loop that keeps its counter in a narrower index, so that one version knows that the index never wraps.
//!
//! ```text
//! for i64 i in 1..n:                  if n - 1 <= INT_MAX:
//!   if a[i] < a[k]: k = trunc i         for i in 1..n: if a[i] < a[k]: k = trunc nsw i
//!                                     else:
//!                                       the loop as it was
//! ```

use itertools::Itertools;
use lanefold_analysis::{Address, Evolution, Expr};
use lanefold_ir::{Block, CastOp, Flags, Function, Inst, Int, Op};

use crate::editor::Expander;
use crate::uses::LoopUses;
use crate::{Original, Proposal, Rewrite};

/// A load at an index that may wrap cannot be carried.
pub(crate) struct VersionNarrowIndices;

impl Rewrite for VersionNarrowIndices {
    fn name(&self) -> &str {
        "version-narrow-indices"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let accesses = original.analysis?.accesses();
        let is_indirect = accesses.iter().any(|access| !matches!(access.address, Address::Affine(_)));
        if is_indirect && original.has_serial_cycle() { versioned(original) } else { None }
    }
}

/// Proves by a check before the loop that each truncated counter that the loop chooses from fits its type.
pub(crate) fn versioned(original: &Original<'_>) -> Option<Proposal> {
    let Original { module, function, info, id, .. } = *original;
    let header = original.ends()?.header;
    let truncs = original.insts().filter(|&inst| function[inst].op == Op::Cast(CastOp::Trunc)).collect_vec();
    if truncs.is_empty() {
        return None;
    }
    let uses = LoopUses::new(original);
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
    if proved.is_empty() {
        return None;
    }
    let mut exprs = evolution.exprs;
    let frozen = conditions.into_iter().map(|holds| exprs.freeze(holds)).collect_vec();
    let all = frozen.into_iter().reduce(|all, holds| exprs.and(all, holds))?;

    let mut editor = original.edit();
    editor.version("the counter fits the index that keeps it", |builder| {
        Expander::new(exprs).expand(builder, all)
    })?;
    for (trunc, flag) in proved {
        editor.function()[trunc].flags |= flag;
    }
    Some(editor.finish())
}

/// The flag that a truncation lacks, if the loop may choose it as an index that it later extends.
fn wanted_flag(function: &Function, uses: &LoopUses, header: Block, trunc: Inst) -> Option<Flags> {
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
    let exprs = &mut evolution.exprs;
    let narrow_bits = function[trunc].ty.int_bits()?;
    let most = if flag == Flags::NSW { Int::signed_max(narrow_bits) } else { Int::new(narrow_bits, -1) };
    exprs
        .stays_within(&line, count, most.unsigned())
        .filter(|&holds| exprs.as_int(holds).is_none_or(|holds| !holds.is_zero()))
}
