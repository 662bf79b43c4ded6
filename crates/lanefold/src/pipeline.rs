//! Decides what runs on each loop of a function.
//!
//! Every attempt works on a copy of the function, which replaces it only if a loop was vectorized. So a refusal
//! leaves no trace, and nor does a rewritten function that fails to verify.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::Itertools;
use lanefold_analysis::{FunctionInfo, Permissions, Refusal, blockers};
use lanefold_ir::{Block, Function, LoopHints, Module};
use lanefold_lowering::LowerError;
use lanefold_target::{Features, Target};
use lanefold_transforms::{forward_stores_in, sink_operands, speculate_recurrence_phis};

use crate::choose::{Choice, Chooser};
use crate::describe::{self, Obstacle};
use crate::{AnalysedLoop, Detail, Fault, LoopReport, Outcome, Vectorizer};

pub(crate) struct Processed {
    /// The new function, if there is one.
    pub(crate) function: Option<Function>,
    pub(crate) loops: Vec<LoopReport>,
    pub(crate) fault: Option<Fault>,
}

/// A function, and the analyses that hold for it.
#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) function: Function,
    pub(crate) info: FunctionInfo,
}

impl Version {
    pub(crate) fn new(function: Function) -> Version {
        Version { info: FunctionInfo::new(&function), function }
    }
}

/// What one try at a loop came to.
pub(crate) struct Attempt {
    pub(crate) report: LoopReport,
    pub(crate) function: Option<Function>,
    /// The cycles per iteration that the loop now takes, if it could be analysed.
    pub(crate) cost: Option<f64>,
}

pub(crate) struct Pipeline<'a> {
    pub(crate) options: &'a Vectorizer,
    pub(crate) module: &'a Module,
    pub(crate) target: Target,
    pub(crate) permissions: Permissions,
}

pub(crate) fn process(options: &Vectorizer, module: &Module, function: &Function) -> Processed {
    let run = catch_unwind(AssertUnwindSafe(|| {
        let (new, loops) = Pipeline::run(options, module, function).map_err(|error| error.to_string())?;
        new.iter().try_for_each(|new| module.verify(new)).map_err(|error| error.to_string())?;
        Ok(Processed { function: new, loops, fault: None })
    }));
    run.unwrap_or_else(|_| Err("the vectorizer panicked".to_owned())).unwrap_or_else(|message| {
        let fault = Fault { function: String::from_utf8_lossy(function.name()).into_owned(), message };
        let as_it_was = |header| describe::left_alone(module, function, header, Obstacle::Fault);
        Processed {
            function: None,
            loops: AnalysedLoop::headers(function).into_iter().map(as_it_was).collect(),
            fault: Some(fault),
        }
    })
}

impl<'a> Pipeline<'a> {
    fn run(
        options: &Vectorizer,
        module: &Module,
        original: &Function,
    ) -> Result<(Option<Function>, Vec<LoopReport>), LowerError> {
        let info = FunctionInfo::new(original);
        let headers = info
            .loops
            .loops()
            .sorted_by_key(|&id| info.loops.children(id).is_empty())
            .map(|id| info.loops.header(id));
        let headers = headers.collect_vec();
        if headers.is_empty() {
            return Ok((None, Vec::new()));
        }
        let target = options.target.clone().unwrap_or_else(|| Target::for_function(module, original));
        let mut permissions = Permissions::empty();
        permissions.set(Permissions::REASSOCIATE, options.reassociates);
        permissions.set(Permissions::READ_AHEAD, options.reads_ahead && may_read_ahead(&target, original));
        let pipeline = Pipeline { options, module, target, permissions };

        let (mut current, mut is_changed) = (Version { function: original.clone(), info }, false);
        let (mut reports, mut taken) = (Vec::new(), Vec::new());
        for header in headers {
            let Some(id) = current.info.loops.with_header(header).filter(|_| !taken.contains(&header)) else {
                continue;
            };
            let inner = current
                .info
                .loops
                .children(id)
                .iter()
                .map(|&child| current.info.loops.header(child))
                .collect_vec();
            let attempt = if inner.is_empty() {
                Some(pipeline.innermost(&current, header, true)?)
            } else {
                pipeline.interchanged(&current, header, &inner)?
            };
            let Some(Attempt { report, function, .. }) = attempt else { continue };
            reports.push((header, report));
            if let Some(function) = function {
                (current, is_changed) = (Version::new(function), true);
                taken.extend(inner);
            }
        }
        if is_changed {
            sink_operands(&mut current.function, &pipeline.target);
        }
        reports
            .sort_by_key(|&(header, ref report)| (report.place.span.as_ref().map(|span| span.start), header));
        Ok((is_changed.then_some(current.function), reports.into_iter().map(|(_, report)| report).collect()))
    }

    /// Vectorizes one innermost loop. A loop that is itself a piece of another may not be split again.
    pub(crate) fn innermost(
        &self,
        current: &Version,
        header: Block,
        may_split: bool,
    ) -> Result<Attempt, LowerError> {
        let (module, Version { function, info }) = (self.module, current);
        let hints = self.hints(current, header);
        let refused = |report| Ok(Attempt { report, function: None, cost: None });
        if let Some(obstacle) = obstacle(function, &hints) {
            return refused(describe::left_alone(module, function, header, obstacle));
        }
        let blocks = info.loops.with_header(header).map_or(&[][..], |id| info.loops.blocks(id));
        let blockers = blockers(function, blocks).collect_vec();
        if !blockers.is_empty() && self.options.detail == Detail::Verdicts {
            return refused(describe::refused(module, function, header, &blockers));
        }
        let analysed = match AnalysedLoop::with_info(module, function.clone(), info, header, self.permissions)
        {
            Ok(analysed) => analysed,
            Err(refusal) => {
                return refused(describe::refused(
                    module,
                    function,
                    header,
                    &[&blockers[..], &[refusal]].concat(),
                ));
            }
        };
        let analysed = self.with_stores_forwarded(analysed);
        if !analysed.analysis.refusals().is_empty() {
            return self.around_cycles(analysed, &hints, may_split);
        }
        let choice = Chooser::new(self, &analysed, &hints).choose()?;
        match self.with_phis_speculated(&analysed, &hints, &choice)? {
            Some((analysed, choice)) => self.finish(analysed, choice),
            None => self.finish(analysed, choice),
        }
    }

    /// Lowers the chosen plan, if there is one.
    pub(crate) fn finish(&self, analysed: AnalysedLoop<'_>, choice: Choice) -> Result<Attempt, LowerError> {
        let mut report = describe::analysed(&analysed, self.options.detail);
        (report.scalar_cost, report.notes, report.candidates, report.plans) =
            (Some(choice.scalar_cost), choice.notes, choice.candidates, choice.snapshots);
        match choice.verdict {
            Ok((candidate, plan)) => {
                report.outcome = Outcome::Vectorized(candidate);
                Ok(Attempt { report, function: Some(analysed.lower(&plan)?), cost: Some(candidate.cost) })
            }
            Err(obstacle) => {
                report.reasons.push(obstacle.reason(&report.place));
                Ok(Attempt { report, function: None, cost: Some(choice.scalar_cost) })
            }
        }
    }

    /// A cycle through memory may be a scan in disguise.
    fn with_stores_forwarded<'m>(&self, analysed: AnalysedLoop<'m>) -> AnalysedLoop<'m> {
        if !analysed.analysis.refusals().iter().any(|refusal| matches!(refusal, Refusal::DependenceCycle(_)))
        {
            return analysed;
        }
        let forward = |function: &mut Function| {
            forward_stores_in(self.module, function, &analysed.info, analysed.header())
        };
        let is_in_registers = |new: &AnalysedLoop<'_>| {
            !new.analysis.refusals().iter().any(|refusal| matches!(refusal, Refusal::DependenceCycle(_)))
        };
        analysed.edited(self.permissions, forward).filter(is_in_registers).unwrap_or(analysed)
    }

    /// The loop with operations moved through its recurrences, where that is cheaper: it may save a splice.
    fn with_phis_speculated<'m>(
        &self,
        analysed: &AnalysedLoop<'m>,
        hints: &LoopHints,
        choice: &Choice,
    ) -> Result<Option<(AnalysedLoop<'m>, Choice)>, LowerError> {
        let (body, Ok((before, _)), None) = (analysed.analysis.body(), &choice.verdict, self.options.vf)
        else {
            return Ok(None);
        };
        if !body.phis().any(|phi| body[phi].formula.is_none() && analysed.analysis.cycle_of(phi).is_none()) {
            return Ok(None);
        }
        let edited = analysed.edited(self.permissions, |function| {
            speculate_recurrence_phis(self.module, function, analysed.header())
        });
        let Some(edited) = edited.filter(|edited| edited.analysis.refusals().is_empty()) else {
            return Ok(None);
        };
        let choice = Chooser::new(self, &edited, hints).choose()?;
        Ok(choice
            .verdict
            .as_ref()
            .is_ok_and(|(after, _)| after.cost < 0.95 * before.cost)
            .then_some((edited, choice)))
    }

    pub(crate) fn hints(&self, Version { function, info }: &Version, header: Block) -> LoopHints {
        let latches = info.loops.with_header(header).map_or(&[][..], |id| info.loops.latches(id));
        let hints = latches
            .iter()
            .filter_map(|&latch| Some(self.module.loop_hints(&function[function.terminator(latch)?].meta)));
        hints.into_iter().find(|hints| *hints != LoopHints::default()).unwrap_or_default()
    }
}

pub(crate) fn may_read_ahead(target: &Target, function: &Function) -> bool {
    target.has(Features::READ_AHEAD) && !function.attributes().sanitized
}

/// Why the loop must be left alone, whatever it holds.
pub(crate) fn obstacle(function: &Function, hints: &LoopHints) -> Option<Obstacle> {
    let attributes = function.attributes();
    let is_disabled = hints.enable == Some(false)
        || hints.width == Some(1) && hints.interleave.is_none_or(|count| count <= 1);
    let obstacles = [
        (hints.is_vectorized, Obstacle::AlreadyVectorized),
        (is_disabled, Obstacle::Disabled),
        (
            attributes.no_optimize || attributes.no_implicit_float || attributes.strict_fp,
            Obstacle::Attributes,
        ),
    ];
    obstacles.into_iter().find_map(|(holds, obstacle)| holds.then_some(obstacle))
}
