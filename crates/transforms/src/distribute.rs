//! Splits a loop along the components of its dependence graph, so that a serial cycle keeps only itself scalar.
//!
//! ```text
//! for i in 0..n:                for strip in (0..n).step_by(256):
//!   x = in[i] + 1                 for t in strip: h = rotate(h) + in[strip + t] + 1;  hs[t] = h
//!   h = rotate(h) + x             for t in strip: out[strip + t] = sqrt(in[strip + t] + 1) / hs[t]
//!   out[i] = sqrt(x) / h
//! ```
//!
//! Every dependence runs within a piece or to a later one, and each piece keeps the order of the source. Where that
//! rests on runtime checks, the original loop stays as the fallback.

mod checks;
mod emit;
mod needs;
mod partition;

use lanefold_analysis::{FunctionInfo, LoopAnalysis, Permissions, Refusal};
use lanefold_ir::{Block, Function, Inst, Module};

use crate::{CanonicalizeError, Check, Original, Proposal, Rewrite, canonicalize_loop, strips};
use checks::Checks;
use needs::Unsplit;
use partition::Partition;

/// Why a loop is not distributed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DistributeError {
    /// The loop cannot be made canonical.
    #[error(transparent)]
    Canonicalize(#[from] CanonicalizeError),
    /// Something other than a cycle keeps the loop scalar, or the order of its accesses is not known.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The block heads no innermost loop that leaves only at its latch, after a count known on entry.
    #[error("the loop is not an innermost one with a single, countable exit at its latch")]
    Shape,
    /// The loop is marked `llvm.loop.isvectorized`, as the fallback of an earlier distribution is.
    #[error("the loop is vector code, or the fallback of other loops")]
    Finished,
    /// The loop has no serial cycle, or no parallel work that can leave it.
    #[error("the loop has no serial cycle and parallel work to separate")]
    OnePiece,
    /// The runtime checks could never pass, or cannot be computed before the loop.
    #[error("no check before the loop can show that the pieces are independent")]
    Uncheckable,
    /// There is no room for one more value to pass between pieces.
    #[error("a value that crosses the split does not fit in a buffer")]
    Unbuffered {
        /// The instruction that computes it.
        inst: Inst,
    },
}

/// Separates the serial cycles of the innermost loop at `header` from its parallel work, and returns the headers
/// of the pieces in the order that they run. The original header is gone unless runtime checks need it as their
/// fallback, which is then marked so that it is neither distributed nor vectorized.
///
/// # Errors
///
/// If there is nothing to separate, or that might change what the loop does. The function then does what it did,
/// but the loop may have been made canonical.
pub fn distribute(
    module: &Module,
    function: &mut Function,
    header: Block,
) -> Result<Vec<Block>, DistributeError> {
    let find = |info: &FunctionInfo| info.loops.with_header(header).ok_or(DistributeError::Shape);
    let mut info = FunctionInfo::new(function);
    if canonicalize_loop(function, &info, find(&info)?)? {
        info = FunctionInfo::new(function);
    }
    let id = find(&info)?;
    let analysis = LoopAnalysis::new(module, function, &info, id, Permissions::empty())?;
    let proposal = split(&Original::new(module, function, &info, id, Some(&analysis)))?;
    *function = proposal.function;
    Ok(proposal.loops.into_iter().map(|(header, _)| header).collect())
}

/// What is not on a serial cycle may be vectorized apart from it.
pub(crate) struct Distribute;

impl Rewrite for Distribute {
    fn name(&self) -> &str {
        "distribute"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let hints = original.hints();
        if hints.distribute.unwrap_or(!hints.only_forced) { split(original).ok() } else { None }
    }
}

/// The cycles that the loop's analysis refuses are the serial ones.
pub(crate) fn split(original: &Original<'_>) -> Result<Proposal, DistributeError> {
    let Original { module, function, info, analysis, .. } = *original;
    let unsplit = Unsplit::new(module, function, info, analysis.ok_or(DistributeError::Shape)?)?;
    let partition = Partition::new(&unsplit)?;
    let width = strips::widest(module, function, partition.buffered())
        .map_err(|inst| DistributeError::Unbuffered { inst })?;
    let checks = Checks::new(&unsplit, width, partition.loads_after_storing(function))?;
    let claims = checks.claims.iter().copied().map(Check::Assumed).collect();
    let mut editor = original.edit();
    let headers = emit::emit(&unsplit, editor.function(), &partition, checks);
    Ok(Proposal {
        loops: headers.into_iter().map(|header| (header, 1.0)).collect(),
        checks: claims,
        ..editor.finish()
    })
}
