//! Takes the straight-line code that a function's loops have left through the search.

use itertools::Itertools;
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Block, Function, Inst};
use lanefold_lowering::LowerError;
use lanefold_transforms::Rollable;
use rustc_hash::FxHashSet;

use crate::LoopReport;
use crate::pipeline::{Pipeline, Reports};
use crate::search::{Attempt, Search};
use crate::version::Version;

/// The stretches of a function that may hold like statements, as it was before any loop was vectorized.
pub(crate) struct Stretches(Vec<Stretch>);

struct Stretch {
    start: Inst,
    /// The headers of the loops around it, the innermost first.
    headers: Vec<Block>,
}

impl Stretches {
    pub(crate) fn new(function: &Function, info: &FunctionInfo) -> Stretches {
        let mut found = Vec::new();
        for block in function.blocks() {
            for start in Rollable::starts(function, block) {
                let around = std::iter::successors(info.loops.innermost(block), |&id| info.loops.parent(id));
                found.push(Stretch { start, headers: around.map(|id| info.loops.header(id)).collect() });
            }
        }
        Stretches(found)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Vectorizes those that gain by it. A loop that has vector code, or a price, has had its own turn.
    pub(crate) fn vectorize(
        self,
        pipeline: &Pipeline<'_>,
        function: Function,
        reports: &mut Reports,
    ) -> Result<Function, LowerError> {
        let has_lost = |report: &LoopReport| report.scalar_cost.is_some() && !pipeline.prefers_rolling();
        let settled = reports.iter().filter(|(_, report)| report.is_vectorized() || has_lost(report));
        let settled: FxHashSet<_> = settled.map(|&(header, _)| header).collect();
        let is_left = |it: &Stretch| !it.headers.iter().any(|header| settled.contains(header));
        let left = self.0.into_iter().filter(is_left).collect_vec();
        if left.is_empty() {
            return Ok(function);
        }
        let mut current = Version::new(function);
        for Stretch { start, headers } in left {
            let Some(block) = current.function.block_of(start) else { continue };
            let innermost =
                headers.first().filter(|&&header| current.info.loops.with_header(header).is_some());
            if innermost.is_some_and(|&header| pipeline.obstacle(&current, header).is_some()) {
                continue;
            }
            if let Some(Attempt { report, change: Some(change), .. }) =
                Search::stretch(pipeline, &current, start)?
            {
                reports.push((block, report));
                current = current.after(change)?;
            }
        }
        Ok(current.function)
    }
}
