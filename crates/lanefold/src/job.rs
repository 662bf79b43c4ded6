//! Takes one function through the pipeline, and contains any fault.
//!
//! All work is on a copy of a function, which replaces it only if a loop was vectorized. So refusals leave no
//! trace, and nor does a rewritten function that fails to verify.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_entity::EntitySet;
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Function, Module, VerifyError};
use lanefold_lowering::LowerError;
use lanefold_transforms::sink_operands;
use log::debug;

use crate::describe::{self, Obstacle};
use crate::pipeline::Pipeline;
use crate::straight_line::Stretches;
use crate::version::Version;
use crate::{AnalysedLoop, Fault, Report, Vectorizer, remedies};

/// A bug of ours, which spoils one function.
#[derive(Debug, thiserror::Error)]
enum Bug {
    #[error(transparent)]
    Plan(#[from] LowerError),
    #[error(transparent)]
    Function(#[from] VerifyError),
    #[error("the vectorizer panicked: {0}")]
    Panic(String),
}

/// The new function if there is one, and the report on its loops.
pub(crate) fn process(
    options: &Vectorizer,
    module: &Module,
    function: &Function,
) -> (Option<Function>, Report) {
    debug!("function {}", String::from_utf8_lossy(function.name()).escape_debug());
    let bug = match catch_unwind(AssertUnwindSafe(|| vectorize(options, module, function))) {
        Ok(Ok(done)) => return done,
        Ok(Err(bug)) => bug,
        Err(panic) => Bug::Panic(panic_message(&*panic).to_owned()),
    };
    (None, spoiled(module, function, &bug))
}

fn vectorize(
    options: &Vectorizer,
    module: &Module,
    original: &Function,
) -> Result<(Option<Function>, Report), Bug> {
    let info = FunctionInfo::new(original);
    let stretches = Stretches::new(original, &info);
    if info.loops.loops().len() == 0 && stretches.is_empty() {
        return Ok((None, Report::default()));
    }
    let pipeline = Pipeline::new(options, module, original);
    let mut reports = Vec::new();
    let first = Version { function: original.clone(), info, canonical: EntitySet::new() };
    let (current, plans) = pipeline.loops(first, &mut reports)?;
    // A fault in a trial costs only the advice, since asking for that must not change the code.
    match catch_unwind(AssertUnwindSafe(|| remedies::advise(&pipeline, original, &mut reports))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => debug!("a trial of advice failed: {error}"),
        Err(panic) => debug!("a trial of advice panicked: {}", panic_message(&*panic)),
    }

    let mut function = stretches.vectorize(&pipeline, current.lower(plans)?, &mut reports)?;

    reports.sort_by_key(|(header, report)| (report.place.span.as_ref().map(|span| span.start), *header));
    let report =
        Report { loops: reports.into_iter().map(|(_, report)| report).collect(), faults: Vec::new() };
    if !report.loops.iter().any(|each| each.is_vectorized()) {
        return Ok((None, report));
    }
    sink_operands(&mut function, &pipeline.target);
    module.verify(&function)?;
    Ok((Some(function), report))
}

/// What was given to `panic!`, or what a failed assertion says.
fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

fn spoiled(module: &Module, function: &Function, bug: &Bug) -> Report {
    let fault =
        Fault { function: String::from_utf8_lossy(function.name()).into_owned(), message: bug.to_string() };
    let info = FunctionInfo::new(function);
    let as_it_was = |header| describe::left_alone(module, function, &info, header, Obstacle::Fault);
    Report {
        loops: AnalysedLoop::headers(function).into_iter().map(as_it_was).collect(),
        faults: vec![fault],
    }
}
