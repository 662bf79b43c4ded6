//! Finds the cheapest way to do a loop's work: the loop as it stands, or the loops that a rewrite proposes.
//!
//! The loop is priced first. Then each rewrite is offered it, and each loop of a proposal is searched in the same way,
//! by all rewrites but those that led to it. So rewrites combine without knowing of each other:
//!
//! ```text
//! the loop                                 serial-cycle      4.0 cycles
//! ├─ version-narrow-indices                serial-cycle
//! │  └─ carry-loads                        VF 8              0.4          taken
//! └─ distribute                            VF 8 + scalar     4.1
//! ```
//!
//! A proposal costs the weighted sum of its loops, plus what it runs once, such as its checks. [`decide`] holds the one
//! rule of acceptance, and [`Budget`] bounds the work. Proposals are made on copies, so one that loses leaves no trace.

mod budget;
mod nests;
mod setup;
mod stretches;

use itertools::Itertools;
use lanefold_analysis::{Permissions, Refusal, blockers};
use lanefold_ir::{Block, Function, LoopHints};
use lanefold_lowering::LowerError;
use lanefold_transforms::{Check, Original, Proposal, REWRITES};
use log::debug;

pub(crate) use self::budget::Budget;
use self::nests::Run;
use crate::choose::{Choice, Chooser, WORTHWHILE};
use crate::pipeline::Pipeline;
use crate::version::{Change, Version};
use crate::{AnalysedLoop, Detail, LoopReport, Outcome, describe};

/// The share of a vector loop's cost that a proposal has to get under. Against scalar code it is [`WORTHWHILE`].
const CHEAPER: f64 = 0.95;
/// A serial cycle's latency hides in the scalar loop as well, so running it lane by lane must win by a clear margin.
const SERIAL_WORTHWHILE: f64 = 0.75;

/// One way to do a loop's work.
pub(crate) struct Attempt {
    pub(crate) report: LoopReport,
    /// `None` if nothing that counts is vectorized.
    pub(crate) change: Option<Change>,
    /// The cycles for each iteration of the loop, if they are known.
    cost: Option<f64>,
    /// What its loops cost as scalar code, if it need only beat that, because the loop as it stands is likely to fail a
    /// check. They may show a dependence that the loop as it stands hides.
    scalar_rival: Option<f64>,
    /// The cycles to get into its plan and out again, if it is one plan.
    entry: Option<f64>,
    /// The part of `cost` that is a charge for size, and takes no time.
    charge: f64,
}

impl Attempt {
    fn scalar(report: LoopReport, cost: Option<f64>) -> Attempt {
        Attempt { report, change: None, cost, scalar_rival: None, entry: None, charge: 0.0 }
    }

    /// Reports what its vector code, if it has any, gains over scalar code of so many cycles.
    fn against(mut self, scalar: Option<f64>) -> Attempt {
        if let (Some(_), Some(cost), Some(scalar)) = (&self.change, self.cost, scalar) {
            self.report.speedup = Some(scalar / (cost - self.charge)).filter(|speedup| speedup.is_normal());
        }
        self
    }

    /// The cycles of the scalar code that it stands for.
    fn scalar_cycles(&self) -> Option<f64> {
        Some((self.cost? - self.charge) * self.report.speedup.unwrap_or(1.0))
    }
}

/// What has become of several loops.
struct Pieces {
    function: Function,
    reports: Vec<LoopReport>,
    /// The cycles of them all, by their weights.
    cost: Option<f64>,
    charge: f64,
    scalar_cost: f64,
    /// The headers of those that count, and have no vector code.
    stay_scalar: Vec<Block>,
    has_vector_code: bool,
}

/// The search for one loop of the input.
pub(crate) struct Search<'a> {
    pipeline: &'a Pipeline<'a>,
    /// The rewrites that led to the loop at hand, by their place in the list.
    path: Vec<usize>,
    /// Whether the input's loop forbids unrolling, which then holds for every loop that is made of it.
    forbids_unrolling: bool,
    /// Whether the loop at hand does the work of a nest's proposal. The margin is then asked of that as a whole, since
    /// jamming may gain much where vector code adds little.
    carries_a_nest: bool,
    /// Whether only the cost of the loop at hand is wanted, so that loops which do not count can be left as they are.
    only_prices: bool,
    /// Whether the loop at hand is one that does not count. No nest in it is rewritten.
    is_remainder: bool,
}

impl<'a> Search<'a> {
    fn new(pipeline: &'a Pipeline<'a>, forbids_unrolling: bool) -> Search<'a> {
        Search {
            pipeline,
            path: Vec::new(),
            forbids_unrolling,
            carries_a_nest: false,
            only_prices: false,
            is_remainder: false,
        }
    }

    /// The best way for the loop at `header`. An outer loop's has a change only if that takes the whole nest.
    pub(crate) fn run(
        pipeline: &'a Pipeline<'a>,
        current: &Version,
        header: Block,
    ) -> Result<Attempt, LowerError> {
        pipeline.budget.start_loop();
        let mut search = Search::new(pipeline, pipeline.hints(current, header).forbids_unrolling);
        let mut best = search.any_loop(current, header)?;
        if pipeline.budget.is_spent() {
            best.report
                .notes
                .push("the budget for rewrites is spent, so some may not have been tried".to_owned());
        }
        Ok(best)
    }

    fn any_loop(&mut self, current: &Version, header: Block) -> Result<Attempt, LowerError> {
        if current.is_innermost(header) {
            self.innermost(current, header)
        } else {
            self.nest(current, header)
        }
    }

    fn innermost(&mut self, current: &Version, header: Block) -> Result<Attempt, LowerError> {
        let pipeline = self.pipeline;
        let module = pipeline.module;
        if let Some(obstacle) = pipeline.obstacle(current, header) {
            return Ok(Attempt::scalar(
                describe::left_alone(module, &current.function, &current.info, header, obstacle),
                None,
            ));
        }
        let mut hints = pipeline.hints(current, header);
        hints.forbids_unrolling |= self.forbids_unrolling;
        let analysed = match self.analyse(current, header, &hints) {
            Ok(analysed) => analysed,
            Err(report) => {
                let rivals = self.proposals(&current.original(module, header), None)?;
                return Ok(decide(Attempt::scalar(*report, None), rivals, false));
            }
        };
        let is_legal = analysed.analysis.refusals().is_empty();
        let mut choice = None;
        if is_legal {
            let chooser = Chooser::new(pipeline, &analysed, &hints);
            choice = Some(if self.carries_a_nest { chooser.without_margin() } else { chooser }.choose()?);
        }

        let mut rivals = Vec::new();
        // A forced VF is for the loop as it is written.
        if !(is_legal && pipeline.options.vf.is_some()) {
            let id = analysed.info.loops.with_header(header).expect("the loop was analysed");
            let original =
                Original::new(module, &analysed.function, &analysed.info, id, Some(&analysed.analysis));
            rivals = self.proposals(&original, Some(&analysed))?;
        }
        let own = match choice {
            Some(choice) => self.finish(analysed, choice)?,
            None => {
                rivals.extend(self.lane_by_lane(current, &analysed, &hints)?);
                self.refused(&analysed)
            }
        };
        let is_forced = pipeline.options.vf.is_some() || hints.enable == Some(true) || hints.width.is_some();
        let scalar = own.report.scalar_cost;
        Ok(decide(own, rivals, is_forced).against(scalar))
    }

    /// The error is the report on a loop that holds what is never widened, or that cannot be flattened.
    fn analyse<'v>(
        &self,
        current: &'v Version,
        header: Block,
        hints: &LoopHints,
    ) -> Result<AnalysedLoop<'v>, Box<LoopReport>>
    where
        'a: 'v,
    {
        let pipeline = self.pipeline;
        let mut refusals = blockers(&current.function, current.blocks(header)).collect_vec();
        // A loop with a blocker is analysed only to find its other refusals.
        if refusals.is_empty() || pipeline.options.detail > Detail::Verdicts {
            match pipeline.analyse(current, header, pipeline.permissions(hints)) {
                Ok(analysed) if refusals.is_empty() => return Ok(analysed),
                Ok(analysed) => return Err(self.refused(&analysed).report.into()),
                Err(refusal) => refusals.push(refusal),
            }
        }
        Err(describe::refused(pipeline.module, &current.function, &current.info, header, &refusals).into())
    }

    /// Offers a loop to each rewrite that did not lead to it, and prices what they propose.
    fn proposals(
        &mut self,
        original: &Original<'_>,
        analysed: Option<&AnalysedLoop<'_>>,
    ) -> Result<Vec<Attempt>, LowerError> {
        let Pipeline { options, budget, .. } = self.pipeline;
        let rewrites = REWRITES.iter().copied().chain(options.rewrites.iter().map(|rewrite| &**rewrite));
        let mut attempts = Vec::new();
        for (index, rewrite) in rewrites.enumerate() {
            if self.path.contains(&index) {
                continue;
            }
            let name = rewrite.name();
            if budget.is_spent() {
                debug!("the budget is spent before `{name}`");
                break;
            }
            let Some(first) = self.ask(index, name, original, || rewrite.propose(original)) else { continue };
            let mut checks = first.checks.clone();
            self.path.push(index);
            let (mut attempt, scalar) = self.price(original, first)?;
            if attempt.change.is_some()
                && !scalar.is_empty()
                && let Some(second) = self.ask(index, name, original, || rewrite.revise(original, &scalar))
            {
                checks = second.checks.clone();
                (attempt, _) = self.price(original, second)?;
            }
            self.path.pop();
            let checks = self.describe_checks(&checks, analysed);

            debug!("`{name}` costs {:.2?}, with vector code: {}", attempt.cost, attempt.change.is_some());
            let report = &mut attempt.report;
            report.rewrites.splice(0..0, attempt.change.is_some().then(|| name.to_owned()));
            report.notes.insert(
                0,
                if attempt.change.is_some() {
                    format!("rewritten by `{name}`")
                } else {
                    format!("this is the loop after `{name}`, which is not kept")
                },
            );
            report.checks = checks.into_iter().chain(report.checks.drain(..)).unique().collect();
            attempts.push(attempt);
        }
        Ok(attempts)
    }

    /// Gets a proposal from the rewrite at `index` in the list, and charges the budget for its copies.
    fn ask(
        &self,
        index: usize,
        name: &str,
        original: &Original<'_>,
        propose: impl FnOnce() -> Option<Proposal>,
    ) -> Option<Proposal> {
        let Pipeline { options, module, budget, .. } = self.pipeline;
        let copies = original.copies();
        let proposal = propose();
        budget.charge(original.copies() - copies, original.function);
        let proposal = proposal?;
        let is_trusted = index < REWRITES.len() && !options.verifies_plans;
        if !is_trusted && let Err(error) = module.verify(&proposal.function) {
            panic!("the rewrite `{name}` proposed a function that is not valid: {error}");
        }
        debug!("`{name}` proposes {} loops and {} checks", proposal.loops.len(), proposal.checks.len());
        Some(proposal)
    }

    fn describe_checks(&self, checks: &[Check], analysed: Option<&AnalysedLoop<'_>>) -> Vec<String> {
        if !self.pipeline.options.lists_checks() {
            return Vec::new();
        }
        let describe = |check: &Check| match (check, analysed) {
            (Check::Assumed(claim), Some(analysed)) => describe::claim(analysed, *claim),
            (Check::Stated(words), _) => words.clone(),
            _ => format!("{check:?}"),
        };
        checks.iter().map(describe).collect()
    }

    /// Searches each loop of a proposal, and puts the results together. Also gives the positions of the loops that count
    /// and stay scalar.
    fn price(
        &mut self,
        original: &Original<'_>,
        proposal: Proposal,
    ) -> Result<(Attempt, Vec<usize>), LowerError> {
        let new = Version::new(proposal.function);
        let (once, growth) = setup::cycles_per_iteration(original, &new, self.pipeline);
        let mut besides = once + growth;
        if let Some(analysis) = original.analysis.filter(|_| proposal.scalar_share > 0.0) {
            let Pipeline { options, target, .. } = self.pipeline;
            besides +=
                proposal.scalar_share * options.cost_model.scalar_cost(original.function, analysis, target);
        }
        let Pieces { function, reports, cost, charge, scalar_cost, stay_scalar, has_vector_code } =
            self.pieces(new, &proposal.loops)?;
        let change = has_vector_code.then(|| Change::Function(function.into()));
        let attempt = Attempt {
            report: combined(original, reports),
            change,
            cost: cost.map(|cost| cost + besides),
            scalar_rival: proposal.rivals_scalar_loop.then_some(scalar_cost),
            entry: None,
            charge: charge + growth,
        }
        .against(Some(scalar_cost));
        Ok((attempt, proposal.loops.iter().positions(|(header, _)| stay_scalar.contains(header)).collect()))
    }

    /// Takes the best way for each of some loops, which have weights. In a nest that stays as it is, its loops follow.
    fn pieces(&mut self, mut current: Version, loops: &[(Block, f64)]) -> Result<Pieces, LowerError> {
        let mut pending =
            loops.iter().rev().map(|&(header, iterations)| Run::once(header, iterations)).collect_vec();
        let mut reports = Vec::new();
        let mut cost = Some(0.0);
        let mut charge = 0.0;
        let mut scalar_cost = 0.0;
        let mut stay_scalar = Vec::new();
        let mut has_vector_code = false;
        let mut last_change = None;
        while let Some(run) = pending.pop() {
            if let Some(change) = last_change.take() {
                current = current.after(change)?;
            }
            // A loop goes with an earlier one that turned out never to leave for it.
            if current.info.loops.with_header(run.header).is_none()
                || self.only_prices && run.iterations == 0.0
            {
                continue;
            }
            self.pipeline.prepare(&mut current, &[run.header]);
            let outer = (self.carries_a_nest, self.is_remainder);
            self.carries_a_nest = run.is_inner() && !self.path.is_empty();
            self.is_remainder |= run.iterations == 0.0;
            let piece = self.any_loop(&current, run.header)?;
            (self.carries_a_nest, self.is_remainder) = outer;
            if !current.is_innermost(run.header) && piece.change.is_none() {
                cost = cost.map(|sum| sum + run.iterations * self.own_blocks(&current, run.header));
                pending.extend(self.inner_runs(&current, run).into_iter().rev());
                continue;
            }
            if run.iterations > 0.0 {
                scalar_cost += run.iterations * piece.report.scalar_cost.unwrap_or(0.0);
                charge += run.iterations * piece.charge;
                stay_scalar.extend(piece.change.is_none().then_some(run.header));
                has_vector_code |= piece.change.is_some();
                cost = cost.zip(run.cycles(&piece)).map(|(sum, own)| sum + own);
            }
            last_change = piece.change;
            reports.push(piece.report);
        }
        let function = match last_change {
            Some(change) => current.changed(change)?,
            None => current.function,
        };
        Ok(Pieces { function, reports, cost, charge, scalar_cost, stay_scalar, has_vector_code })
    }

    /// The loop with its serial cycles run lane by lane inside a vector loop, if that pays. It is another plan for the
    /// same IR, and so no rewrite.
    fn lane_by_lane(
        &self,
        current: &Version,
        analysed: &AnalysedLoop<'_>,
        hints: &LoopHints,
    ) -> Result<Option<Attempt>, LowerError> {
        let is_serial =
            |refusal: &Refusal| matches!(refusal, Refusal::SerialCycle(_) | Refusal::StrictFloat(_));
        if !analysed.analysis.refusals().iter().all(is_serial) {
            return Ok(None);
        }
        let permissions = self.pipeline.permissions(hints) | Permissions::SERIAL_CYCLES;
        let Ok(lax) = self.pipeline.analyse(current, analysed.header(), permissions) else { return Ok(None) };
        if !lax.analysis.refusals().is_empty() {
            return Ok(None);
        }
        let choice = Chooser::new(self.pipeline, &lax, hints).choose()?;
        let Ok((candidate, _)) = &choice.verdict else { return Ok(None) };
        debug!("lane by lane costs {:.2}, against {:.2}", candidate.cost, choice.scalar_cost);
        if candidate.cost >= SERIAL_WORTHWHILE * choice.scalar_cost {
            return Ok(None);
        }
        self.finish(lax, choice).map(Some)
    }

    /// Reports the choice, and turns its plan into a change.
    fn finish(&self, analysed: AnalysedLoop<'_>, mut choice: Choice) -> Result<Attempt, LowerError> {
        let mut report = describe::analysed(&analysed, self.pipeline.options);
        choice.explain(&mut report);
        match choice.verdict {
            Ok((candidate, plan)) => {
                report.outcome = Outcome::Vectorized(candidate);
                let entry = Some(nests::entry_cycles(&analysed.analysis));
                let change = Some(analysed.into_change(plan)?);
                let scalar = Attempt::scalar(report, Some(candidate.cost));
                Ok(Attempt { change, entry, charge: choice.charge, ..scalar }
                    .against(Some(choice.scalar_cost)))
            }
            Err(obstacle) => {
                report.reasons.push(obstacle.reason(&report.place));
                Ok(Attempt::scalar(report, Some(choice.scalar_cost)))
            }
        }
    }

    /// Reports the analysis's refusals.
    fn refused(&self, analysed: &AnalysedLoop<'_>) -> Attempt {
        let Pipeline { options, target, .. } = self.pipeline;
        let cost = options.cost_model.scalar_cost(&analysed.function, &analysed.analysis, target);
        let mut report = describe::analysed(analysed, options);
        report.scalar_cost = Some(cost);
        Attempt::scalar(report, Some(cost))
    }
}

/// The rule of acceptance. A rival needs vector code, and must beat the loop as it stands by a margin; the cheapest such
/// wins. It need not pay if the loop has no price, or if vector code `is_forced` and one vector loop is the way to it.
fn decide(own: Attempt, mut rivals: Vec<Attempt>, is_forced: bool) -> Attempt {
    let margin = if own.change.is_some() { CHEAPER } else { WORTHWHILE };
    let price = |attempt: &Attempt| attempt.cost.unwrap_or(f64::INFINITY);
    let is_acceptable = |rival: &Attempt| {
        let to_beat = match rival.scalar_rival {
            Some(scalar) => own.report.scalar_cost.map(|own| own.max(scalar)),
            None => own.cost,
        };
        let pays = to_beat.is_none_or(|cost| price(rival) < margin * cost);
        let is_demanded =
            is_forced && own.change.is_none() && matches!(rival.report.outcome, Outcome::Vectorized(_));
        rival.change.is_some() && (pays || is_demanded)
    };
    let acceptable = (0..rivals.len()).filter(|&at| is_acceptable(&rivals[at]));
    if let Some(at) = acceptable.min_by(|&a, &b| price(&rivals[a]).total_cmp(&price(&rivals[b]))) {
        let mut best = rivals.swap_remove(at);
        debug!(
            "loop %{} takes the rival at {:.2?} over {:.2?}: {:?}",
            own.report.header, best.cost, own.cost, best.report.notes
        );
        best.report.scalar_cost = best.report.scalar_cost.or(own.report.scalar_cost);
        return best;
    }
    debug!(
        "loop %{} stays as it is, at {:.2?}, against {} rivals",
        own.report.header,
        own.cost,
        rivals.len()
    );
    // What still blocks a loop after a rewrite is what its author can act on.
    let is_closer = |rival: &Attempt| {
        let codes = rival.report.reasons.iter().map(|reason| reason.code).collect_vec();
        let lifts_one = own.report.reasons.iter().any(|reason| !codes.contains(&reason.code));
        !codes.is_empty() && lifts_one
    };
    let is_illegal = own.report.candidates.is_empty();
    match rivals.into_iter().find(is_closer) {
        Some(rival) if is_illegal => Attempt { report: rival.report, ..own },
        _ => own,
    }
}

/// The report on a loop that `pieces` take the place of.
fn combined(original: &Original<'_>, mut pieces: Vec<LoopReport>) -> LoopReport {
    let loops = &original.info.loops;
    let blank = describe::blank(original.module, original.function, original.info, loops.header(original.id));
    if !loops.children(original.id).is_empty() {
        nests::interchanged(blank, pieces)
    } else if pieces.len() == 1 {
        LoopReport { header: blank.header, place: blank.place, ..pieces.remove(0) }
    } else {
        LoopReport { outcome: Outcome::Distributed(pieces), ..blank }
    }
}
