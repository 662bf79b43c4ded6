//! Advice for a refused loop. A change is suggested only if the loop, analysed again with it made, has no blocker left.

use itertools::Itertools;
use lanefold_analysis::Permissions;
use lanefold_ir::{Function, Intrinsic, LoopHints, Module, Op};

use crate::pipeline::{Pipeline, may_read_ahead};
use crate::version::Version;
use crate::{AnalysedLoop, Reason, Remedy};

fn remedy_for(reason: &Reason) -> Option<Remedy> {
    match reason.code {
        "may-alias" | "too-many-checks" => Some(Remedy::Restrict),
        "strict-float" => Some(Remedy::Reassociate),
        "call" => Some(Remedy::NoMathErrno),
        "unsafe-speculation" => Some(Remedy::ReadAhead),
        _ => None,
    }
}

/// Gives each reason its remedy, if all of them together unblock the loop.
pub(crate) fn suggest(
    pipeline: &Pipeline<'_>,
    analysed: &AnalysedLoop<'_>,
    hints: &LoopHints,
    reasons: &mut [Reason],
) {
    let remedies = reasons.iter().filter_map(remedy_for).collect_vec();
    if remedies.is_empty() {
        return;
    }
    let mut permissions = pipeline.permissions(hints);
    if remedies.contains(&Remedy::Reassociate) {
        permissions |= Permissions::REASSOCIATE;
    }
    if remedies.contains(&Remedy::ReadAhead) && may_read_ahead(&pipeline.target, &analysed.function) {
        permissions |= Permissions::READ_AHEAD;
    }
    let mut function = analysed.function().clone();
    if remedies.contains(&Remedy::Restrict) {
        for arg in function.args() {
            function[arg].noalias = function[arg].ty.is_ptr();
        }
    }
    if remedies.contains(&Remedy::NoMathErrno) {
        forget_errno(pipeline.module, &mut function);
    }
    let mut version = Version::new(function);
    version.canonical.insert(analysed.header());
    let remedied = pipeline.analyse(&version, analysed.header(), permissions);
    if remedied.is_ok_and(|remedied| remedied.analysis.refusals().is_empty()) {
        for reason in reasons {
            reason.remedy = remedy_for(reason);
        }
    }
}

/// Turns calls of the maths library into intrinsics, as a compiler does under `-fno-math-errno`.
fn forget_errno(module: &Module, function: &mut Function) {
    for inst in function.all_insts().collect_vec() {
        let Op::Opaque(opaque) = &function[inst].op else { continue };
        let Some(name) = opaque.callee.and_then(|callee| str::from_utf8(&module[callee].name).ok()) else {
            continue;
        };
        if let Some(intrinsic) = Intrinsic::from_keyword(name.strip_suffix('f').unwrap_or(name))
            && function[inst].ty.is_float()
        {
            function[inst].op = Op::Intrinsic(intrinsic);
        }
    }
}
