//! Finds fast-math flags that the new function has no right to.
//!
//! `nnan` and `ninf` make poison, which a run shows. The others license later rewrites, so no run can show them. A new
//! operation may have such a flag if an old operation that it could stem from has it.

use lanefold_ir::{BinaryOp, CastOp, Flags, Intrinsic, Op, Reduce};
use rustc_hash::FxHashMap;

use crate::program::{Action, Call, Program, Step};
use crate::verdict::Mismatch;

const LICENCES: [(Flags, &str); 5] = [
    (Flags::REASSOC, "reassoc"),
    (Flags::NSZ, "nsz"),
    (Flags::ARCP, "arcp"),
    (Flags::CONTRACT, "contract"),
    (Flags::AFN, "afn"),
];

/// Operations that transforms turn into each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    Sum,
    Product,
    Quotient,
    Conversion,
    Function(Intrinsic),
    /// Whatever rounds nothing, such as `select`, `fneg` and `maxnum`.
    Exact,
}

fn families(step: &Step) -> Vec<Family> {
    use Intrinsic::*;
    match step.action {
        Action::Op(Op::Binary(BinaryOp::FAdd | BinaryOp::FSub) | Op::Reduce(Reduce::FAdd)) => {
            vec![Family::Sum]
        }
        Action::Op(Op::Binary(BinaryOp::FMul) | Op::Reduce(Reduce::FMul)) => vec![Family::Product],
        Action::Op(Op::Binary(BinaryOp::FDiv | BinaryOp::FRem)) => vec![Family::Quotient],
        Action::Op(Op::Cast(CastOp::FpExt | CastOp::FpTrunc)) => vec![Family::Conversion],
        Action::Op(&Op::Intrinsic(op)) | Action::Call(Call::Math(op)) => match op {
            Fma | FMulAdd => vec![Family::Sum, Family::Product],
            FAbs | CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
                vec![Family::Exact]
            }
            _ => vec![Family::Function(op)],
        },
        _ => vec![Family::Exact],
    }
}

/// The first instruction of `new` that has a flag which neither `old` nor the user's `granted` flags account for.
pub(super) fn unearned(old: &Program, new: &Program, granted: Flags) -> Option<Mismatch> {
    let mut earned: FxHashMap<Family, Flags> = FxHashMap::default();
    let mut anywhere = granted;
    let mut arithmetic = granted;
    for step in old.steps() {
        let mut flags = step.flags & Flags::FAST;
        if matches!(step.action, Action::Op(Op::Intrinsic(Intrinsic::FMulAdd))) {
            flags |= Flags::CONTRACT;
        }
        for family in families(step) {
            *earned.entry(family).or_default() |= flags;
            // Reassociation and reciprocals make sums and products of their own.
            if family != Family::Exact && flags.intersects(Flags::REASSOC | Flags::ARCP) {
                arithmetic |= flags;
            }
        }
        anywhere |= flags;
    }
    let allowed = |family: Family| {
        let own = earned.get(&family).map_or(anywhere, |&flags| flags | granted);
        match family {
            Family::Sum | Family::Product => own | arithmetic,
            Family::Exact => anywhere | (Flags::FAST - Flags::NSZ),
            _ => own,
        }
    };
    for code in &new.codes {
        for step in code.steps.iter().filter(|step| step.flags.intersects(Flags::FAST)) {
            let mut allowed: Flags = families(step).into_iter().map(allowed).collect();
            // Fusing only leaves out a rounding, which the tolerance for reassociation covers.
            if allowed.contains(Flags::REASSOC) {
                allowed |= Flags::CONTRACT;
            }
            if let Some((_, flag)) = LICENCES.iter().find(|&&(flag, _)| (step.flags - allowed).contains(flag))
            {
                let instruction = new.module.display_inst(code.function, step.inst);
                return Some(Mismatch::Flag { flag: (*flag).to_owned(), instruction });
            }
        }
    }
    None
}
