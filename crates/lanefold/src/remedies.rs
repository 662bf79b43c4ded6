//! Advice: changes that a loop's author can make, each tried before it is suggested.
//!
//! A trial makes some changes to a copy of the function or of the options, and takes all its loops through the whole
//! search again. All the changes that may matter are tried together first, so most functions need one trial. For a loop that
//! gains by them, each is then tried alone, and the whole set is cut down to those that it cannot do without.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Block, Effects, Flags, Function, Inst, Intrinsic, Module, Op};
use lanefold_lowering::LowerError;
use lanefold_target::{Family, Features, Target, VectorLibrary};
use rustc_hash::FxHashMap;

use crate::describe::Obstacle;
use crate::pipeline::{Pipeline, Reports};
use crate::version::Version;
use crate::{Advice, Detail, LoopReport, Reason, Remedy, Vectorizer};

/// The least gain for which a change is suggested to a scalar loop.
const WORTH_VECTORIZING: f64 = 1.2;
/// The least by which a change must multiply the speed of vector code, with or without other changes.
const MUCH_FASTER: f64 = 1.5;

/// Every change, the hardest to agree to first. A set is cut down in this order.
const REMEDIES: [Remedy; 8] = [
    Remedy::Reassociate,
    Remedy::NoSignedZeros,
    Remedy::NewerProcessor,
    Remedy::VectorLibrary,
    Remedy::Restrict,
    Remedy::NoMathErrno,
    Remedy::ReadAhead,
    Remedy::SpeedOverSize,
];

/// Whether a remedy is meant for what a reason names.
fn answers(remedy: Remedy, reason: &Reason) -> bool {
    match remedy {
        Remedy::Restrict => matches!(reason.code, "may-alias" | "too-many-checks"),
        Remedy::Reassociate | Remedy::NoSignedZeros => reason.code == "strict-float",
        Remedy::NoMathErrno => reason.code == "call",
        Remedy::ReadAhead => reason.code == "unsafe-speculation",
        Remedy::NewerProcessor | Remedy::VectorLibrary | Remedy::SpeedOverSize => false,
    }
}

/// Adds advice to the reports on the loops of `function`, as far as the options ask for it.
pub(crate) fn advise(
    pipeline: &Pipeline<'_>,
    function: &Function,
    reports: &mut Reports,
) -> Result<(), LowerError> {
    let options = pipeline.options;
    if !options.advises && options.detail == Detail::Verdicts {
        return Ok(());
    }
    let mut trials =
        Trials { pipeline, original: Version::new(function.clone()), done: FxHashMap::default() };
    let reasons = || reports.iter().flat_map(|(_, report)| &report.reasons);
    let is_wanted = |remedy| options.advises || reasons().any(|reason| answers(remedy, reason));
    let remedies = REMEDIES.into_iter().filter(|&it| is_wanted(it) && trials.may_matter(it)).collect_vec();
    if remedies.is_empty() {
        return Ok(());
    }
    for (header, report) in reports {
        if trials.original.info.loops.with_header(*header).is_some() {
            report.advice = trials.advice(*header, report, &remedies)?;
            annotate_reasons(report);
        }
    }
    Ok(())
}

/// Gives each reason its remedy, from the simplest advice that holds nothing but remedies for the reasons.
fn annotate_reasons(report: &mut LoopReport) {
    let LoopReport { advice, reasons, .. } = report;
    if let [reason] = &mut reasons[..]
        && reason.code == Obstacle::NotProfitable.code()
    {
        let mut single = advice.iter().filter_map(|it| it.remedies.iter().copied().exactly_one().ok());
        reason.remedy = single.clone().next();
        if single.contains(&Remedy::SpeedOverSize) {
            reason.message = "vector code would be faster, but not by enough to earn its size".to_owned();
        }
        return;
    }
    let is_answer = |&remedy: &Remedy| reasons.iter().any(|reason| answers(remedy, reason));
    let Some(advice) = advice.iter().find(|advice| advice.remedies.iter().all(is_answer)) else { return };
    for reason in reasons {
        reason.remedy = advice.remedies.iter().copied().find(|&remedy| answers(remedy, reason));
    }
}

/// The trials of one function.
struct Trials<'a> {
    pipeline: &'a Pipeline<'a>,
    original: Version,
    /// For each set of changes, the loops that it vectorizes, by their headers.
    done: FxHashMap<Vec<Remedy>, Rc<FxHashMap<Block, LoopReport>>>,
}

impl Trials<'_> {
    /// Whether a change is still to be made, and touches anything that the function's loops hold.
    fn may_matter(&self, remedy: Remedy) -> bool {
        let Pipeline { options, module, target, .. } = self.pipeline;
        let Version { function, info, .. } = &self.original;
        let mut insts = insts_in_loops(function, info).map(|inst| &function[inst]);
        match remedy {
            Remedy::Restrict => {
                function.args().any(|arg| function[arg].ty.is_ptr() && !function[arg].noalias)
                    && insts.any(|data| matches!(data.op, Op::Store(_)))
            }
            Remedy::Reassociate => !options.reassociates && insts.any(|data| data.ty.is_float()),
            Remedy::NoSignedZeros => {
                insts.any(|data| data.flags.contains(Flags::REASSOC) && !data.flags.contains(Flags::NSZ))
            }
            Remedy::NoMathErrno => {
                insts_in_loops(function, info).any(|inst| without_errno(module, function, inst).is_some())
            }
            Remedy::ReadAhead => !options.reads_ahead,
            Remedy::VectorLibrary => {
                target.vector_library().is_none()
                    && module.triple().is_some_and(|it| it.starts_with("x86_64") && it.ends_with("linux-gnu"))
                    && insts
                        .any(|data| data.ty.is_float() && matches!(data.op, Op::Intrinsic(_) | Op::Opaque(_)))
            }
            // A target that the user has named is not questioned.
            Remedy::NewerProcessor => {
                options.target.is_none()
                    && Target::declared_by(module, function)
                        .is_some_and(|own| own.family() == Family::X86 && !own.has(Features::GATHER))
            }
            Remedy::SpeedOverSize => options.weighs_size || function.attributes().optimize_for_size,
        }
    }

    /// What would make the loop at `header` much faster than it is `now`: single changes by their gain, and then
    /// sets, each of which gains much more than all before it.
    fn advice(
        &mut self,
        header: Block,
        now: &LoopReport,
        remedies: &[Remedy],
    ) -> Result<Vec<Advice>, LowerError> {
        let least = match self.pipeline.options.vf {
            _ if now.is_vectorized() => MUCH_FASTER,
            // One who sets VF wants vector code whatever it gains.
            Some(_) => 0.0,
            None => WORTH_VECTORIZING,
        };
        let mut try_out = |remedies: &[Remedy], least: f64| {
            let advice = self.outcome(header, remedies)?;
            let advice = advice.map(|it| Advice { gain: it.gain / now.speedup.unwrap_or(1.0), ..it });
            Ok::<_, LowerError>(advice.filter(|advice| advice.gain >= least))
        };
        let Some(all) = try_out(remedies, least)? else { return Ok(Vec::new()) };
        let mut advice = Vec::new();
        for &remedy in remedies {
            advice.extend(try_out(&[remedy], least)?);
        }
        // Reassociation grants `nsz` too, and much else.
        if let Some(gain) = advice.iter().find(|it| it.remedies == [Remedy::NoSignedZeros]).map(|it| it.gain)
        {
            advice.retain(|it| it.remedies != [Remedy::Reassociate] || it.gain >= MUCH_FASTER * gain);
        }
        advice.sort_by(|a, b| b.gain.total_cmp(&a.gain));

        loop {
            let least = advice.iter().map(|it| MUCH_FASTER * it.gain).fold(least, f64::max);
            if all.gain < least {
                return Ok(advice);
            }
            let mut set = all.clone();
            for remedy in remedies {
                let rest = set.remedies.iter().copied().filter(|other| other != remedy).collect_vec();
                if rest.len() > 1
                    && let Some(fewer) = try_out(&rest, least)?
                {
                    set = fewer;
                }
            }
            advice.push(set);
        }
    }

    /// What some changes make of the loop at `header`, if they vectorize it. The gain is over scalar code.
    fn outcome(&mut self, header: Block, remedies: &[Remedy]) -> Result<Option<Advice>, LowerError> {
        let vectorized = self.run(remedies)?;
        let loops = &self.original.info.loops;
        // The loop may now be part of a nest that is vectorized whole. A nest that no longer is goes by its slowest loop.
        let mut around = std::iter::successors(loops.with_header(header), |&id| loops.parent(id));
        let whole = around.find_map(|id| vectorized.get(&loops.header(id)));
        let slowest = || {
            let inside = self.original.headers_in(header).filter(|&inner| self.original.is_innermost(inner));
            let reports: Option<Vec<_>> = inside.map(|inner| vectorized.get(&inner)).collect();
            reports?.into_iter().min_by(|a, b| a.speedup.unwrap_or(1.0).total_cmp(&b.speedup.unwrap_or(1.0)))
        };
        Ok(whole.or_else(slowest).and_then(|report| {
            Some(Advice { remedies: remedies.to_vec(), gain: report.speedup?, checks: report.all_checks() })
        }))
    }

    /// Searches every loop with these changes made, unless that has been done.
    fn run(&mut self, remedies: &[Remedy]) -> Result<Rc<FxHashMap<Block, LoopReport>>, LowerError> {
        if let Some(known) = self.done.get(remedies) {
            return Ok(known.clone());
        }
        let module = self.pipeline.module;
        let mut options = self.pipeline.options.clone().detail(Detail::Verdicts).advise(true);
        let mut function = self.original.function.clone();
        for &remedy in remedies {
            apply(remedy, module, &mut function, &mut options);
        }
        let mut reports = Vec::new();
        Pipeline::new(&options, module, &function).loops(Version::new(function), &mut reports)?;
        let vectorized = reports.into_iter().filter(|(_, report)| report.is_vectorized()).collect();
        Ok(self.done.entry(remedies.to_vec()).or_insert(Rc::new(vectorized)).clone())
    }
}

fn insts_in_loops<'a>(function: &'a Function, info: &'a FunctionInfo) -> impl Iterator<Item = Inst> + 'a {
    let blocks = function.blocks().filter(|&block| info.loops.innermost(block).is_some());
    blocks.flat_map(|block| function.insts(block))
}

/// Makes the change that a user who follows the advice would.
fn apply(remedy: Remedy, module: &Module, function: &mut Function, options: &mut Vectorizer) {
    match remedy {
        Remedy::Restrict => {
            for arg in function.args() {
                function[arg].noalias = function[arg].ty.is_ptr();
            }
        }
        Remedy::Reassociate => options.reassociates = true,
        Remedy::NoSignedZeros => {
            for inst in function.all_insts().collect_vec() {
                if function[inst].flags.contains(Flags::REASSOC) {
                    function[inst].flags |= Flags::NSZ;
                }
            }
        }
        Remedy::NoMathErrno => {
            for inst in function.all_insts().collect_vec() {
                if let Some(op) = without_errno(module, function, inst) {
                    function[inst].op = op;
                }
            }
        }
        Remedy::ReadAhead => options.reads_ahead = true,
        Remedy::VectorLibrary => options.library = Some("libmvec-2.35".parse().expect("a library's name")),
        Remedy::NewerProcessor => {
            let attributes = function.attributes_mut();
            attributes.target_cpu = Some("x86-64-v3".to_owned());
            attributes.tune_cpu = None;
        }
        Remedy::SpeedOverSize => {
            options.weighs_size = false;
            function.attributes_mut().optimize_for_size = false;
        }
    }
}

/// What a compiler makes of an instruction under `-fno-math-errno`, if it calls a maths function that may set `errno`.
fn without_errno(module: &Module, function: &Function, inst: Inst) -> Option<Op> {
    let data = &function[inst];
    let Op::Opaque(opaque) = &data.op else { return None };
    let name = str::from_utf8(&module[opaque.callee?].name).ok()?;
    let has_one_type = data.operands.iter().all(|&operand| function.type_of(operand) == data.ty);
    if Effects::TRAPS.contains(opaque.effects) || !data.ty.is_float() || !has_one_type {
        return None;
    }
    if let Some(intrinsic) = Intrinsic::from_keyword(name.strip_suffix('f').unwrap_or(name)) {
        return Some(Op::Intrinsic(intrinsic));
    }
    let mut pure = opaque.clone();
    Arc::make_mut(&mut pure).effects = Effects::TRAPS;
    VectorLibrary::knows(name, data.ty).then_some(Op::Opaque(pure))
}
