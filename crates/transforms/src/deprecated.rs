//! The functions that [`REWRITES`](crate::REWRITES) and outer lanes replaced.

pub(crate) mod interchange;

use lanefold_analysis::{FunctionInfo, Loop, LoopAnalysis, Nest};
use lanefold_ir::{Block, Function, Module};

use crate::rewrite::apply;
use crate::{DistributeError, Original, carry, distribute, forward, narrow_index, rotate, speculate};

/// [`forward_stores`](crate::forward_stores), for a caller that has analysed the function already.
#[deprecated(note = "use `forward_stores`, or the rewrite `forward-stores` of `REWRITES`")]
pub fn forward_stores_in(
    module: &Module,
    function: &mut Function,
    info: &FunctionInfo,
    header: Block,
) -> bool {
    apply(module, function, info, header, forward::forwarded)
}

/// [`carry_loads`](crate::carry_loads), for a caller that has analysed the function already.
#[deprecated(note = "use `carry_loads`, or the rewrite `carry-loads` of `REWRITES`")]
pub fn carry_loads_in(module: &Module, function: &mut Function, info: &FunctionInfo, header: Block) -> bool {
    apply(module, function, info, header, carry::carried)
}

/// In the canonical loop at `header`, gives each narrowing of a header phi a phi of its own. Returns whether anything
/// changed. The control flow never does.
#[deprecated(note = "use the rewrite `rotate-narrowings` of `REWRITES`")]
pub fn rotate_narrowings(function: &mut Function, info: &FunctionInfo, header: Block) -> bool {
    // The rewrite reads nothing of the module.
    apply(&Module::default(), function, info, header, rotate::rotated)
}

/// In the canonical innermost loop at `header`, proves by a check before the loop that each truncated counter that
/// the loop chooses from fits its type. A copy of the loop, which is never vectorized, runs if the check fails.
/// Returns whether anything changed, in which case `info` is out of date.
#[deprecated(note = "use the rewrite `version-narrow-indices` of `REWRITES`")]
pub fn version_narrow_indices(
    module: &Module,
    function: &mut Function,
    info: &FunctionInfo,
    header: Block,
) -> bool {
    apply(module, function, info, header, narrow_index::versioned)
}

/// Turns `f(phi(c, x))` into `phi(f(c), f(x))` for the first-order recurrences of the loop that `header` heads,
/// and returns whether anything changed.
#[deprecated(note = "use the rewrite `speculate-recurrences` of `REWRITES`")]
pub fn speculate_recurrence_phis(module: &Module, function: &mut Function, header: Block) -> bool {
    let info = FunctionInfo::new(function);
    apply(module, function, &info, header, speculate::speculated)
}

/// What [`distribute`](crate::distribute()) makes of a loop that is canonical and analysed already: a new function, and
/// the headers of its pieces. The cycles that `analysis` refuses are the serial ones.
///
/// # Errors
///
/// As for [`distribute`](crate::distribute()), and before anything is copied.
#[deprecated(note = "use `distribute`, or the rewrite `distribute` of `REWRITES`")]
pub fn distributed(
    module: &Module,
    function: &Function,
    info: &FunctionInfo,
    analysis: &LoopAnalysis,
) -> Result<(Function, Vec<Block>), DistributeError> {
    let id = info.loops.with_header(analysis.frame().header).ok_or(DistributeError::Shape)?;
    let proposal = distribute::split(&Original::new(module, function, info, id, Some(analysis)))?;
    Ok((proposal.function, proposal.loops.into_iter().map(|(header, _)| header).collect()))
}

/// Whether some inner loop of `outer` is strided or serial, and would not be with `outer` inside it.
/// It reads only the nest, which need not be canonical, and says nothing of legality.
#[deprecated(note = "use `lanefold_analysis::Nest::is_promising`")]
pub fn may_profit_from_interchange(
    module: &Module,
    function: &Function,
    info: &FunctionInfo,
    outer: Loop,
) -> bool {
    Nest::is_promising(module, function, info, outer)
}
