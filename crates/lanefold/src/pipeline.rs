//! Decides what runs on each loop of a function.

use itertools::Either::{Left, Right};
use itertools::Itertools;
use lanefold_analysis::{FunctionInfo, Permissions, blockers};
use lanefold_ir::{Block, Flags, Function, InstData, Intrinsic, LoopHints, Module, Op, Type};
use lanefold_lowering::LowerError;
use lanefold_target::{Family, Features, Target};
use lanefold_transforms::speculate_recurrence_phis;
use lanefold_vplan::Plan;

use crate::choose::{Choice, Chooser};
use crate::describe::{self, Obstacle};
use crate::version::{Change, Version};
use crate::{AnalysedLoop, Detail, LoopReport, Outcome, Vectorizer};

/// What one try at a loop came to.
pub(crate) struct Attempt {
    pub(crate) report: LoopReport,
    pub(crate) change: Option<Change>,
    /// The cycles per iteration that the loop now takes, if it could be analysed.
    pub(crate) cost: Option<f64>,
}

/// The report of each loop, with its header.
pub(crate) type Reports = Vec<(Block, LoopReport)>;

pub(crate) struct Pipeline<'a> {
    pub(crate) options: &'a Vectorizer,
    pub(crate) module: &'a Module,
    pub(crate) target: Target,
    /// What every loop of the function is allowed.
    permissions: Permissions,
    flushes_subnormals: bool,
}

impl<'a> Pipeline<'a> {
    pub(crate) fn new(options: &'a Vectorizer, module: &'a Module, function: &Function) -> Pipeline<'a> {
        // Another target steers the choices, but the code still runs on the function's own.
        let own = Target::for_function(module, function);
        let mut target = options.target.clone().unwrap_or_else(|| own.clone());
        if own.family() == Family::Neon && !own.has(Features::READ_AHEAD) {
            target = target.with_features(Features::READ_AHEAD, false);
        }
        let flushes_subnormals = own.flushes_subnormals() || target.flushes_subnormals();
        let mut permissions = Permissions::empty();
        permissions.set(Permissions::REASSOCIATE, options.reassociates);
        permissions.set(Permissions::READ_AHEAD, options.reads_ahead && may_read_ahead(&target, function));
        Pipeline { options, module, target, permissions, flushes_subnormals }
    }

    pub(crate) fn permissions(&self, hints: &LoopHints) -> Permissions {
        if hints.allows_reordering() { self.permissions | Permissions::REASSOCIATE } else { self.permissions }
    }

    /// Interchanges the nests that gain by it, and gives the headers of the innermost loops that it left alone.
    pub(crate) fn nests(
        &self,
        mut current: Version,
        reports: &mut Reports,
    ) -> Result<(Version, Vec<Block>), LowerError> {
        let loops = &current.info.loops;
        let (mut left, outer): (Vec<_>, Vec<_>) = loops.loops().partition_map(|id| {
            if loops.children(id).is_empty() { Left(loops.header(id)) } else { Right(loops.header(id)) }
        });
        for header in outer {
            let loops = &current.info.loops;
            let Some(id) = loops.with_header(header) else { continue };
            let inner = loops.children(id).iter().map(|&child| loops.header(child)).collect_vec();
            if let Some(Attempt { report, change: Some(change), .. }) =
                self.interchanged(&current, header, &inner)?
            {
                reports.push((header, report));
                current = current.after(change)?;
                left.retain(|header| !inner.contains(header));
            }
        }
        Ok((current, left))
    }

    /// Plans the prepared loops at `headers`. The plans wait to be lowered together, until a loop needs an edit.
    pub(crate) fn innermost_loops(
        &self,
        mut current: Version,
        mut headers: &[Block],
        reports: &mut Reports,
    ) -> Result<(Version, Vec<Plan>), LowerError> {
        let mut plans = Vec::new();
        while let [header, rest @ ..] = headers {
            if current.info.loops.with_header(*header).is_none() {
                headers = rest;
                continue;
            }
            let Attempt { report, change, .. } = self.innermost(&current, *header, true)?;
            match change {
                None => {}
                Some(Change::Plan(plan)) => plans.push(*plan),
                Some(edit) if plans.is_empty() => {
                    current = current.after(edit)?;
                    self.prepare(&mut current, rest);
                }
                // The waiting plans do not know of this edit, so they go first and the loop is tried again.
                Some(_) => {
                    current = Version::new(current.lower(plans.drain(..))?);
                    self.prepare(&mut current, headers);
                    continue;
                }
            }
            reports.push((*header, report));
            headers = rest;
        }
        Ok((current, plans))
    }

    /// Makes canonical, all at once, those of the loops that stand a chance.
    pub(crate) fn prepare(&self, current: &mut Version, headers: &[Block]) {
        let Version { function, info: FunctionInfo { loops, .. }, .. } = &*current;
        let has_chance = |&header: &Block| {
            self.obstacle(current, header).is_none()
                && loops
                    .with_header(header)
                    .is_some_and(|id| blockers(function, loops.blocks(id)).next().is_none())
        };
        current.canonicalize(&headers.iter().copied().filter(has_chance).collect_vec());
    }

    /// Vectorizes one innermost loop. A loop that is itself a piece of another may not be split again.
    pub(crate) fn innermost(
        &self,
        current: &Version,
        header: Block,
        may_split: bool,
    ) -> Result<Attempt, LowerError> {
        let (module, Version { function, info, .. }) = (self.module, current);
        let hints = self.hints(current, header);
        let refused = |report| Ok(Attempt { report, change: None, cost: None });
        if let Some(obstacle) = self.obstacle(current, header) {
            return refused(describe::left_alone(module, function, header, obstacle));
        }
        let blocks = info.loops.with_header(header).map_or(&[][..], |id| info.loops.blocks(id));
        let blockers = blockers(function, blocks).collect_vec();
        if !blockers.is_empty() && self.options.detail == Detail::Verdicts {
            return refused(describe::refused(module, function, header, &blockers));
        }
        let analysed = match AnalysedLoop::in_version(module, current, header, self.permissions(&hints)) {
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
        let analysed = self.unblocked(analysed, self.permissions(&hints));
        if !analysed.analysis.refusals().is_empty() {
            return self.around_cycles(analysed, &hints, may_split);
        }
        let choice = Chooser::new(self, &analysed, &hints).choose()?;
        match self.with_phis_speculated(&analysed, &hints, &choice)? {
            Some((analysed, choice)) => self.finish(analysed, choice),
            None => self.finish(analysed, choice),
        }
    }

    /// Reports the choice, and turns its plan into a change.
    pub(crate) fn finish(&self, analysed: AnalysedLoop<'_>, choice: Choice) -> Result<Attempt, LowerError> {
        let mut report = describe::analysed(&analysed, self.options.detail);
        (report.scalar_cost, report.notes, report.candidates, report.plans) =
            (Some(choice.scalar_cost), choice.notes, choice.candidates, choice.snapshots);
        match choice.verdict {
            Ok((candidate, plan)) => {
                report.outcome = Outcome::Vectorized(candidate);
                Ok(Attempt { report, change: Some(analysed.into_change(plan)?), cost: Some(candidate.cost) })
            }
            Err(obstacle) => {
                report.reasons.push(obstacle.reason(&report.place));
                Ok(Attempt { report, change: None, cost: Some(choice.scalar_cost) })
            }
        }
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
        let edited = analysed.edited(self.permissions(hints), |function| {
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

    pub(crate) fn hints(&self, Version { function, info, .. }: &Version, header: Block) -> LoopHints {
        let latches = info.loops.with_header(header).map_or(&[][..], |id| info.loops.latches(id));
        let hints = latches
            .iter()
            .filter_map(|&latch| Some(self.module.loop_hints(&function[function.terminator(latch)?].meta)));
        hints.into_iter().find(|hints| *hints != LoopHints::default()).unwrap_or_default()
    }

    /// Why the loop must be left alone, whatever its dependences.
    pub(crate) fn obstacle(&self, current: &Version, header: Block) -> Option<Obstacle> {
        let Version { function, info, .. } = current;
        let hints = self.hints(current, header);
        let attributes = function.attributes();
        let forbids_interleaving = hints.interleave.is_none_or(|count| count <= 1);
        if hints.is_vectorized {
            return Some(Obstacle::AlreadyVectorized);
        }
        if hints.enable == Some(false) || hints.width == Some(1) && forbids_interleaving {
            return Some(Obstacle::Disabled);
        }
        if attributes.no_optimize || attributes.no_implicit_float || attributes.strict_fp {
            return Some(Obstacle::Attributes);
        }
        if !self.target.has_vectors_of(Type::I32) && self.options.vf.is_none() {
            return Some(Obstacle::NoVectorUnit);
        }
        if self.flushes_subnormals && hints.enable != Some(true) {
            let blocks = info.loops.blocks(info.loops.with_header(header)?);
            let mut insts = blocks.iter().flat_map(|&block| function.insts(block));
            if insts.any(|inst| needs_subnormals(function, &function[inst])) {
                return Some(Obstacle::FlushesSubnormals);
            }
        }
        None
    }
}

pub(crate) fn may_read_ahead(target: &Target, function: &Function) -> bool {
    target.has(Features::READ_AHEAD) && !function.attributes().sanitized
}

/// Whether an instruction computes with a `float`, and has to be exact. Moves and changes of sign keep any bits.
fn needs_subnormals(function: &Function, data: &InstData) -> bool {
    let computes = match data.op {
        Op::Intrinsic(intrinsic) => !matches!(intrinsic, Intrinsic::FAbs | Intrinsic::CopySign),
        _ => matches!(data.op, Op::Binary(_) | Op::FCmp(_)),
    };
    computes
        && function.type_of(data.operands[0]) == Type::F32
        && !data.flags.contains(Flags::REASSOC | Flags::AFN)
}
