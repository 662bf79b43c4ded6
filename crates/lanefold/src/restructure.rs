//! Ways to vector code for a loop that cannot be widened as it stands. Each is kept only if the cost model says that
//! it pays, even when VF is forced.

use lanefold_analysis::{LoopForest, Permissions, Refusal, blockers};
use lanefold_ir::{Block, LoopHints};
use lanefold_lowering::LowerError;
use lanefold_transforms::{distributed, interchange, may_profit_from_interchange};

use crate::choose::{Chooser, WORTHWHILE};
use crate::pipeline::{Attempt, Pipeline};
use crate::version::{Change, Version};
use crate::{AnalysedLoop, Detail, LoopReport, Outcome, describe, remedies};

impl Pipeline<'_> {
    /// For a refused loop: the cheaper of splitting its serial cycles off and widening what is around them, or else
    /// a report of the refusal.
    pub(crate) fn around_cycles(
        &self,
        analysed: AnalysedLoop<'_>,
        hints: &LoopHints,
        may_split: bool,
    ) -> Result<Attempt, LowerError> {
        let cost = self.options.cost_model.scalar_cost(&analysed.function, &analysed.analysis, &self.target);
        let may_split = may_split && hints.distribute.unwrap_or(!hints.only_forced);
        let split = if may_split { self.distributed(&analysed, cost)? } else { None };
        let to_beat = split.as_ref().and_then(|split| split.cost).unwrap_or(f64::INFINITY);
        if let Some(attempt) = self.lane_by_lane(&analysed, hints, to_beat)?.or(split) {
            return Ok(attempt);
        }
        let mut report = describe::analysed(&analysed, self.options.detail);
        report.scalar_cost = Some(cost);
        if self.options.detail > Detail::Verdicts {
            remedies::suggest(self, &analysed, hints, &mut report.reasons);
        }
        Ok(Attempt { report, change: None, cost: Some(cost) })
    }

    /// Splits the serial cycles off into loops of their own, and vectorizes the others.
    fn distributed(
        &self,
        analysed: &AnalysedLoop<'_>,
        scalar_cost: f64,
    ) -> Result<Option<Attempt>, LowerError> {
        let AnalysedLoop { module, function, info, analysis } = analysed;
        let Ok((function, headers)) = distributed(module, function, info, analysis) else { return Ok(None) };
        let (new, pieces) = self.pieces(Version::new(function), &headers)?;
        let cost: Option<f64> = pieces.iter().map(|(_, cost)| *cost).sum();
        if !pieces.iter().any(|(report, _)| report.is_vectorized())
            || cost.is_none_or(|cost| cost >= WORTHWHILE * scalar_cost)
        {
            return Ok(None);
        }
        let report = LoopReport {
            outcome: Outcome::Distributed(pieces.into_iter().map(|(report, _)| report).collect()),
            scalar_cost: Some(scalar_cost),
            ..describe::blank(module, &analysed.function, analysed.header())
        };
        Ok(Some(Attempt { report, change: Some(Change::Function(new.function.into())), cost }))
    }

    /// Widens the loop with its serial cycles run lane by lane, if that costs less than `to_beat`.
    fn lane_by_lane(
        &self,
        analysed: &AnalysedLoop<'_>,
        hints: &LoopHints,
        to_beat: f64,
    ) -> Result<Option<Attempt>, LowerError> {
        let is_serial =
            |refusal: &Refusal| matches!(refusal, Refusal::SerialCycle(_) | Refusal::StrictFloat(_));
        if !analysed.analysis.refusals().iter().all(is_serial) {
            return Ok(None);
        }
        let lax = analysed.with_permissions(self.permissions(hints) | Permissions::SERIAL_CYCLES);
        let Some(lax) = lax.filter(|lax| lax.analysis.refusals().is_empty()) else { return Ok(None) };
        let choice = Chooser::new(self, &lax, hints).choose()?;
        let limit = to_beat.min(SERIAL_WORTHWHILE * choice.scalar_cost);
        let pays = choice.verdict.as_ref().is_ok_and(|(candidate, _)| candidate.cost < limit);
        pays.then(|| self.finish(lax, choice)).transpose()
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
        let is_allowed = inner.iter().chain([&header]).all(|&header| {
            self.obstacle(current, header).is_none() && !self.hints(current, header).only_forced
        });
        if !(is_two_deep
            && is_allowed
            && blockers(&current.function, loops.blocks(id)).next().is_none()
            && may_profit_from_interchange(module, &current.function, &current.info, id))
        {
            return Ok(None);
        }
        let mut function = current.function.clone();
        let Ok(headers) = interchange(module, &mut function, header) else { return Ok(None) };
        let new = Version::new(function);
        let is_hot = hottest(&new.info.loops, &headers);
        let (new, pieces) = self.pieces(new, &headers)?;
        let hot = || pieces.iter().zip(&is_hot).filter(|&(_, &is_hot)| is_hot).map(|(piece, _)| piece);
        let after: Option<f64> = hot().map(|(_, cost)| *cost).sum();
        let mut before = 0.0;
        for &header in inner {
            before += self.innermost(current, header, false)?.cost.unwrap_or(0.0);
        }
        if !hot().any(|(report, _)| report.is_vectorized())
            || after.is_none_or(|after| after >= WORTHWHILE * before)
        {
            return Ok(None);
        }
        let outcome = Outcome::Interchanged(pieces.into_iter().map(|(report, _)| report).collect());
        let report =
            LoopReport { outcome, is_innermost: false, ..describe::blank(module, &current.function, header) };
        Ok(Some(Attempt { report, change: Some(Change::Function(new.function.into())), cost: after }))
    }

    /// Vectorizes each of the loops that a transform made, and gives each one's report and cost.
    fn pieces(&self, mut current: Version, headers: &[Block]) -> Result<(Version, Vec<Piece>), LowerError> {
        let mut pieces = Vec::new();
        for &header in headers {
            let Attempt { report, change, cost } = self.innermost(&current, header, false)?;
            if let Some(change) = change {
                current = current.after(change)?;
            }
            pieces.push((report, cost));
        }
        Ok((current, pieces))
    }
}

/// Which loops of an interchanged nest run often enough to count: those that came from the inner loops, in the
/// widest strips.
fn hottest(loops: &LoopForest, headers: &[Block]) -> Vec<bool> {
    let place = |&header: &Block| {
        let mut around = std::iter::successors(loops.with_header(header), |&id| loops.parent(id));
        (around.clone().count(), around.nth(2))
    };
    let first_deepest = headers.iter().map(place).min_by_key(|&(depth, _)| std::cmp::Reverse(depth));
    headers.iter().map(|header| Some(place(header)) == first_deepest).collect()
}

type Piece = (LoopReport, Option<f64>);

/// A serial cycle's latency hides in the scalar loop as well, so the estimate must win by a clear margin.
const SERIAL_WORTHWHILE: f64 = 0.75;
