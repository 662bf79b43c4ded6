//! Takes functions through the pipeline in three steps: prepare, plan, finish.
//!
//! All work is on a copy of a function, which replaces it only if a loop was vectorized. So refusals leave no
//! trace, and nor does a rewritten function that fails to verify.
//!
//! Small functions take each step together. The code of one step fits in a processor's cache, and that of all does not.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Block, Function, FunctionId, Module, VerifyError};
use lanefold_lowering::LowerError;
use lanefold_transforms::sink_operands;
use lanefold_vplan::Plan;

use crate::describe::{self, Obstacle};
use crate::pipeline::{Pipeline, Reports};
use crate::version::Version;
use crate::{AnalysedLoop, Fault, Report, Vectorizer};

/// About the instructions in a batch. With many more, their data pushes the code out of the cache.
const BATCH_INSTS: usize = 128;

/// A bug of ours, which spoils one function.
#[derive(Debug, thiserror::Error)]
enum Bug {
    #[error(transparent)]
    Plan(#[from] LowerError),
    #[error(transparent)]
    Function(#[from] VerifyError),
    #[error("the vectorizer panicked")]
    Panic,
}

/// A function that has loops, between two steps.
struct Job<'a> {
    pipeline: Pipeline<'a>,
    current: Version,
    /// The innermost loops that wait to be planned, and the plans that wait to be lowered.
    headers: Vec<Block>,
    plans: Vec<Plan>,
    reports: Reports,
}

/// Splits functions into runs that are worth processing together.
pub(crate) fn batches<'i>(module: &Module, ids: &'i [FunctionId]) -> Vec<&'i [FunctionId]> {
    let mut size = 0;
    let is_full = |&id: &FunctionId| {
        size = module[id].inst_capacity() + if size < BATCH_INSTS { size } else { 0 };
        size >= BATCH_INSTS
    };
    ids.split_inclusive(is_full).collect()
}

/// For each function of a batch, the new one if there is one, and the report on its loops.
pub(crate) fn process(
    options: &Vectorizer,
    module: &Module,
    batch: &[FunctionId],
) -> Vec<(Option<Function>, Report)> {
    let functions = batch.iter().map(|&id| Ok(&module[id])).collect();
    let jobs = step(functions, |function| Job::prepare(options, module, function));
    let jobs = step(jobs, |job| job.map(Job::plan).transpose());
    let results = step(jobs, |job| job.map_or_else(|| Ok(Default::default()), Job::finish));
    let results = results.into_iter().zip(batch);
    results
        .map(|(result, &id)| result.unwrap_or_else(|bug| (None, spoiled(module, &module[id], &bug))))
        .collect()
}

/// Does `work` to each item that no bug has spoiled yet.
fn step<T, U>(items: Vec<Result<T, Bug>>, work: impl Fn(T) -> Result<U, Bug>) -> Vec<Result<U, Bug>> {
    let contained = |item| catch_unwind(AssertUnwindSafe(|| work(item))).unwrap_or(Err(Bug::Panic));
    items.into_iter().map(|item| item.and_then(contained)).collect()
}

fn spoiled(module: &Module, function: &Function, bug: &Bug) -> Report {
    let fault =
        Fault { function: String::from_utf8_lossy(function.name()).into_owned(), message: bug.to_string() };
    let as_it_was = |header| describe::left_alone(module, function, header, Obstacle::Fault);
    Report {
        loops: AnalysedLoop::headers(function).into_iter().map(as_it_was).collect(),
        faults: vec![fault],
    }
}

impl<'a> Job<'a> {
    fn prepare(
        options: &'a Vectorizer,
        module: &'a Module,
        original: &Function,
    ) -> Result<Option<Self>, Bug> {
        let info = FunctionInfo::new(original);
        if info.loops.loops().len() == 0 {
            return Ok(None);
        }
        let (pipeline, mut reports) = (Pipeline::new(options, module, original), Vec::new());
        let first = Version { function: original.clone_with_room(), info, canonical: EntitySet::new() };
        let (mut current, headers) = pipeline.nests(first, &mut reports)?;
        pipeline.prepare(&mut current, &headers);
        Ok(Some(Job { pipeline, current, headers, plans: Vec::new(), reports }))
    }

    fn plan(mut self) -> Result<Self, Bug> {
        let (current, plans) =
            self.pipeline.innermost_loops(self.current, &self.headers, &mut self.reports)?;
        Ok(Job { current, headers: Vec::new(), plans, ..self })
    }

    fn finish(self) -> Result<(Option<Function>, Report), Bug> {
        let Job { pipeline, current, plans, reports, .. } = self;
        let is_changed = reports.iter().any(|(_, report)| report.is_vectorized());
        let mut function = is_changed.then_some(current.lower(plans)?);
        if let Some(function) = &mut function {
            sink_operands(function, &pipeline.target);
            pipeline.module.verify(function)?;
        }
        let in_order = reports.into_iter().sorted_by_key(|&(header, ref report)| {
            (report.place.span.as_ref().map(|span| span.start), header)
        });
        Ok((function, Report { loops: in_order.map(|(_, report)| report).collect(), faults: Vec::new() }))
    }
}
