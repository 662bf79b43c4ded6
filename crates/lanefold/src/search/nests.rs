//! The search for a loop that holds others. Its own iterations may be the lanes, or a rewrite may take the whole nest.
//! Either has to beat the nest as it stands, with each loop inside it at its best, so the cheapest level wins.
//!
//! ```text
//! for i                  as it stands: 32 * (the best for j)      9.4 cycles
//! ├─ lanes               rows, which need a transpose            31.0
//! └─ jam-loads           four rows, and then lanes for j          4.1          taken
//! ```
//!
//! Costs are cycles for one iteration of the loop at hand.

use itertools::Itertools;
use lanefold_analysis::{CycleKind, Frequencies, LoopAnalysis, Permissions, likely_inner_trip_count};
use lanefold_ir::Block;
use lanefold_lowering::LowerError;
use lanefold_target::Cost;
use log::debug;

use super::{Attempt, Search, decide, setup};
use crate::choose::{Chooser, WORTHWHILE};
use crate::version::{Change, Version};
use crate::{LoopReport, Outcome, Uf, describe};

/// The cycles to get into a vector loop and out again, which its cost for one iteration of many hides.
const ENTRY: f64 = 4.0;
/// The same with a constant trip count, which leaves nothing to test or to work out.
const CONSTANT_ENTRY: f64 = 1.0;
/// What each runtime check adds to either.
const CHECK: f64 = 1.0;
/// What an extremum adds: one reduction finds its value among the lanes, and another the iteration that had it first.
const EXTREMUM: f64 = 20.0;
/// The strategy that, if the user prefers it, asks for outer lanes whatever they cost.
const LOCKSTEP: &str = "lockstep";

/// A loop, with how often it iterates and how often it is entered.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) header: Block,
    pub(super) iterations: f64,
    entries: f64,
}

impl Run {
    /// A loop whose entries are too few to count.
    pub(super) fn once(header: Block, iterations: f64) -> Run {
        Run { header, iterations, entries: 0.0 }
    }

    /// Whether it is inside a loop whose time counts.
    pub(super) fn is_inner(self) -> bool {
        self.entries > 0.0
    }

    pub(super) fn cycles(self, way: &Attempt) -> Option<f64> {
        let entry = if way.change.is_some() { way.entry.unwrap_or(ENTRY) } else { 0.0 };
        Some(self.iterations * way.cost? + self.entries * entry)
    }
}

/// The cycles that a plan for this loop takes each time that it is entered.
pub(super) fn entry_cycles(analysis: &LoopAnalysis) -> f64 {
    let is_constant = analysis.exprs().as_int(analysis.iterations().backedges).is_some();
    let has_extremum = analysis.cycles().iter().any(|cycle| matches!(cycle.kind, CycleKind::Extremum(_)));
    let entry = if is_constant { CONSTANT_ENTRY } else { ENTRY };
    entry + CHECK * analysis.assumptions().len() as f64 + if has_extremum { EXTREMUM } else { 0.0 }
}

impl Search<'_> {
    pub(super) fn nest(&mut self, current: &Version, header: Block) -> Result<Attempt, LowerError> {
        let pipeline = self.pipeline;
        let unchanged = Attempt::scalar(LoopReport::default(), None);
        if !pipeline.is_open_nest(current, header) {
            return Ok(unchanged);
        }
        let options = pipeline.options;
        let hints = pipeline.hints(current, header);
        let is_hinted = hints.enable == Some(true) || hints.width.is_some();
        let is_preferred = is_hinted || options.preferred.iter().any(|name| name == LOCKSTEP);
        let mut rivals = Vec::new();
        // Outer lanes have no other UF.
        if is_preferred || options.uf.is_none_or(|uf| uf == Uf::ONE) {
            rivals.extend(self.outer_lanes(current, header)?);
        }
        let is_demanded = is_preferred && !rivals.is_empty();
        // A forced VF is for the loops as they are written.
        if !is_demanded && !self.is_remainder && options.vf.is_none() && hints.width.is_none() {
            // A rewrite copies the nest, so it must beat the nest's own lanes by as much as those beat the nest.
            let bar =
                rivals.first().and_then(|lanes| lanes.cost).map_or(f64::INFINITY, |cost| WORTHWHILE * cost);
            let proposals = self.proposals(&current.original(pipeline.module, header), None)?;
            rivals.extend(
                proposals
                    .into_iter()
                    .filter(|it| it.change.is_some() && it.cost.is_some_and(|cost| cost < bar)),
            );
        }
        if rivals.is_empty() {
            return Ok(unchanged);
        }
        let (cycles, has_vector_code) =
            if is_demanded { None } else { Some(self.as_it_stands(current, header)?) }.unzip();
        let (cost, scalar) = cycles.unzip();
        let is_forced = options.vf.is_some() && has_vector_code == Some(false);
        let blank = describe::blank(pipeline.module, &current.function, &current.info, header);
        let best = decide(Attempt::scalar(blank.clone(), cost), rivals, is_forced).against(scalar);
        match best.report.outcome {
            Outcome::Vectorized(_) if !self.only_prices => self.with_remainder(current, header, best, blank),
            _ => Ok(best),
        }
    }

    /// The loop's own iterations as the lanes, if that is legal and beats scalar code.
    fn outer_lanes(&mut self, current: &Version, header: Block) -> Result<Option<Attempt>, LowerError> {
        let pipeline = self.pipeline;
        if !pipeline.may_have_outer_lanes(current, header) {
            return Ok(None);
        }
        let hints = pipeline.hints(current, header);
        let permissions = pipeline.permissions(&hints) | Permissions::INNER_LOOPS;
        let Ok(analysed) = pipeline.analyse(current, header, permissions) else { return Ok(None) };
        if let Some(refusal) = analysed.analysis.refusals().first() {
            debug!("the outer loop at {header} cannot be the lanes: {refusal:?}");
            return Ok(None);
        }
        let choice = Chooser::new(pipeline, &analysed, &hints).choose()?;
        let inner_headers = analysed.analysis.body().inner_loops().map(|(_, inner)| inner.header);
        let names =
            inner_headers.map(|inner| pipeline.module.display_block(&analysed.function, inner)).join(", ");
        let mut attempt = self.finish(analysed, choice)?;
        attempt.report.is_innermost = false;
        attempt.report.notes.insert(0, format!("its iterations are the lanes, and run {names} in lockstep"));
        Ok(attempt.change.is_some().then_some(attempt))
    }

    /// The scalar nest runs what outer lanes leave, which may be everything, so the loops in it are searched too.
    fn with_remainder(
        &mut self,
        current: &Version,
        header: Block,
        lanes: Attempt,
        blank: LoopReport,
    ) -> Result<Attempt, LowerError> {
        self.pipeline.budget.charge(1, &current.function);
        let lowered = current.changed_copy(lanes.change.expect("outer lanes are a change"))?;
        let inner = self.inner_runs(current, Run::once(header, 0.0));
        let inner = inner.into_iter().map(|run| (run.header, run.iterations)).collect_vec();
        let remainder = self.pieces(Version::new(lowered), &inner)?;
        let blank = LoopReport { speedup: lanes.report.speedup, ..blank };
        let mut pieces = vec![lanes.report];
        for mut report in remainder.reports.into_iter().filter(LoopReport::is_vectorized) {
            report.notes.insert(0, "this loop runs what the outer lanes leave".to_owned());
            pieces.push(report);
        }
        let change = Some(Change::Function(remainder.function.into()));
        Ok(Attempt { report: interchanged(blank, pieces), change, ..lanes })
    }

    /// The cycles of an iteration, with each inner loop at its best and as scalar code, and whether any is vector code then.
    fn as_it_stands(&mut self, current: &Version, header: Block) -> Result<((f64, f64), bool), LowerError> {
        let outer = std::mem::replace(&mut self.only_prices, true);
        let mut has_vector_code = false;
        let (mut cycles, mut scalar) = (0.0, 0.0);
        let mut pending = vec![Run::once(header, 1.0)];
        while let Some(run) = pending.pop() {
            let way = if run.header == header { None } else { Some(self.any_loop(current, run.header)?) };
            has_vector_code |= way.as_ref().is_some_and(|way| way.change.is_some());
            match way.and_then(|way| run.cycles(&way).zip(way.scalar_cycles())) {
                Some((all, each)) => {
                    cycles += all;
                    scalar += run.iterations * each;
                }
                None => {
                    let own = run.iterations * self.own_blocks(current, run.header);
                    cycles += own;
                    scalar += own;
                    pending.extend(self.inner_runs(current, run));
                }
            }
        }
        self.only_prices = outer;
        Ok(((cycles, scalar), has_vector_code))
    }

    /// The cycles of an iteration, outside any inner loop.
    pub(super) fn own_blocks(&self, current: &Version, header: Block) -> f64 {
        let Version { function, info, .. } = current;
        let id = info.loops.with_header(header).expect("the block heads a loop");
        let frequencies = Frequencies::of_loop(self.pipeline.module, function, info, id);
        let target = &self.pipeline.target;
        let mut cost = Cost::default();
        for &block in current.blocks(header).iter().filter(|&&block| info.loops.innermost(block) == Some(id))
        {
            let frequency = frequencies.as_ref().map_or(1.0, |it| it.of(block));
            cost += setup::cost(function, function.insts(block), target) * frequency;
        }
        target.throughput(cost).into()
    }

    /// The loops right inside one.
    pub(super) fn inner_runs(&self, current: &Version, outer: Run) -> Vec<Run> {
        let Version { function, info, .. } = current;
        let id = info.loops.with_header(outer.header).expect("the block heads a loop");
        let run = |&inner| {
            let trip_count = likely_inner_trip_count(self.pipeline.module, function, info, inner);
            let iterations = outer.iterations * f64::from(trip_count);
            Run { header: info.loops.header(inner), iterations, entries: outer.iterations }
        };
        info.loops.children(id).iter().map(run).collect()
    }
}

/// The report on a nest that `pieces` take the place of. One that is such a nest itself gives way to its own pieces.
pub(super) fn interchanged(blank: LoopReport, pieces: Vec<LoopReport>) -> LoopReport {
    let mut flat = Vec::new();
    for piece in pieces {
        let Outcome::Interchanged(mut inner) = piece.outcome else {
            flat.push(piece);
            continue;
        };
        inner[0].notes.splice(0..0, piece.notes);
        inner[0].checks.splice(0..0, piece.checks);
        flat.extend(inner);
    }
    LoopReport { outcome: Outcome::Interchanged(flat), is_innermost: false, ..blank }
}
