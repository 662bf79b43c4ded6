//! Ways to vector code for a loop that cannot be widened as it stands. Each is kept only if the cost model says that
//! it pays, even when VF is forced.

use lanefold_analysis::{Permissions, Refusal};
use lanefold_ir::{Block, LoopHints};
use lanefold_lowering::LowerError;
use lanefold_transforms::{interchange, may_profit_from_interchange};

use crate::choose::{Chooser, WORTHWHILE};
use crate::pipeline::{Attempt, Pipeline, Version, obstacle};
use crate::{AnalysedLoop, Detail, LoopReport, Outcome, describe, remedies};

impl Pipeline<'_> {
    /// For a refused loop: widens what is around its serial cycles, or else reports the refusal.
    pub(crate) fn around_cycles(
        &self,
        _current: &Version,
        analysed: AnalysedLoop<'_>,
        hints: &LoopHints,
        _may_split: bool,
    ) -> Result<Attempt, LowerError> {
        let is_serial =
            |refusal: &Refusal| matches!(refusal, Refusal::SerialCycle(_) | Refusal::StrictFloat(_));
        let lax = analysed
            .analysis
            .refusals()
            .iter()
            .all(is_serial)
            .then(|| analysed.edited(self.permissions | Permissions::SERIAL_CYCLES, |_| true));
        if let Some(lax) = lax.flatten().filter(|lax| lax.analysis.refusals().is_empty()) {
            let choice = Chooser::new(self, &lax, hints).choose()?;
            if choice
                .verdict
                .as_ref()
                .is_ok_and(|(candidate, _)| candidate.cost < SERIAL_WORTHWHILE * choice.scalar_cost)
            {
                return self.finish(lax, choice);
            }
        }
        let mut report = describe::analysed(&analysed, self.options.detail);
        let cost = self.options.cost_model.scalar_cost(&analysed.function, &analysed.analysis, &self.target);
        report.scalar_cost = Some(cost);
        if self.options.detail > Detail::Verdicts {
            remedies::suggest(self, &analysed, &mut report.reasons);
        }
        Ok(Attempt { report, function: None, cost: Some(cost) })
    }

    /// Moves the loop at `header` inside its `inner` loops, and vectorizes it there.
    pub(crate) fn interchanged(
        &self,
        current: &Version,
        header: Block,
        inner: &[Block],
    ) -> Result<Option<Attempt>, LowerError> {
        let (module, loops) = (self.module, &current.info.loops);
        let Some(id) = loops.with_header(header) else { return Ok(None) };
        let is_two_deep = loops.children(id).iter().all(|&child| loops.children(child).is_empty());
        let is_allowed = inner
            .iter()
            .chain([&header])
            .all(|&header| obstacle(&current.function, &self.hints(current, header)).is_none());
        if !(is_two_deep
            && is_allowed
            && may_profit_from_interchange(module, &current.function, &current.info, id))
        {
            return Ok(None);
        }
        let mut function = current.function.clone();
        let Ok(headers) = interchange(module, &mut function, header) else { return Ok(None) };
        let new = Version::new(function);
        let depth = |header| {
            std::iter::successors(new.info.loops.with_header(header), |&id| new.info.loops.parent(id)).count()
        };
        let depths: Vec<_> = headers.iter().map(|&header| depth(header)).collect();
        let (new, pieces) = self.pieces(new, &headers)?;

        // Only the pieces that came from the inner loops run often enough to count.
        let deepest = || {
            pieces
                .iter()
                .zip(&depths)
                .filter(|&(_, depth)| Some(depth) == depths.iter().max())
                .map(|(piece, _)| piece)
        };
        let after: Option<f64> = deepest().map(|(_, cost)| *cost).sum();
        let mut before = 0.0;
        for &header in inner {
            before += self.innermost(current, header, false)?.cost.unwrap_or(0.0);
        }
        if !deepest().any(|(report, _)| report.is_vectorized())
            || after.is_none_or(|after| after >= WORTHWHILE * before)
        {
            return Ok(None);
        }
        let outcome = Outcome::Interchanged(pieces.into_iter().map(|(report, _)| report).collect());
        let report =
            LoopReport { outcome, is_innermost: false, ..describe::blank(module, &current.function, header) };
        Ok(Some(Attempt { report, function: Some(new.function), cost: after }))
    }

    /// Vectorizes each of the loops that a transform made, and gives each one's report and cost.
    fn pieces(&self, mut current: Version, headers: &[Block]) -> Result<(Version, Vec<Piece>), LowerError> {
        let mut pieces = Vec::new();
        for &header in headers {
            let Attempt { report, function, cost } = self.innermost(&current, header, false)?;
            current = function.map_or(current, Version::new);
            pieces.push((report, cost));
        }
        Ok((current, pieces))
    }
}

type Piece = (LoopReport, Option<f64>);

/// A serial cycle's latency hides in the scalar loop as well, so the estimate must win by a clear margin.
const SERIAL_WORTHWHILE: f64 = 0.75;
