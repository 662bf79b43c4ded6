//! `lanefold vectorize`: IR in, IR out.

use std::path::PathBuf;

use annotate_snippets::{Group, Level};
use lanefold::{Detail, LoopReport, Report};

use crate::error::{Error, Result, Status};
use crate::explain::Sources;
use crate::input::{Input, Locations, Source};
use crate::options::Options;
use crate::{excerpt, explain, names, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// Where to write the IR, which may be the input [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Exit with 1, and write nothing, if an innermost loop of this function stays scalar
    #[arg(long, value_name = "FUNCTION")]
    require: Vec<String>,

    #[command(flatten)]
    options: Options,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let mut input = args.source.load(&args.options, Locations::Unwanted)?;
    let mut required = Vec::new();
    for name in &args.require {
        let functions = input.functions(name)?;
        if let Some(only) = &args.options.function {
            let chosen = input.functions(only)?;
            if !functions.iter().all(|function| chosen.contains(function)) {
                return Err(Error::usage(format!("`--require {name}` cannot hold with `--function {only}`")));
            }
        }
        required.extend(functions.into_iter().map(|function| input.function_name(function)));
    }
    let detail = if args.require.is_empty() { Detail::Verdicts } else { Detail::Explanations };
    let options = Options { advises: !args.require.is_empty(), ..args.options.clone() };
    let report = options.vectorize(&mut input, detail)?;
    if required.iter().filter(|function| !meets_requirement(function, &input, &report)).count() > 0 {
        return Ok(Status::Failure);
    }
    output::write(args.output.as_deref(), &input.module.print())?;
    // The process is about to end, and freeing a large module piece by piece only delays that.
    std::mem::forget((input, report));
    Ok(Status::Success)
}

/// Whether each innermost loop of a function was vectorized. Explains those that were not.
fn meets_requirement(function: &str, input: &Input, report: &Report) -> bool {
    let loops: Vec<&LoopReport> = report.loops.iter().filter(|each| each.function == function).collect();
    let name = names::demangle(function);
    if loops.is_empty() {
        output::warn(format!("`{name}` is required to vectorize, but it has no loop"));
    }
    let scalar: Vec<_> =
        loops.into_iter().filter(|each| each.is_innermost && !each.is_vectorized()).collect();
    if scalar.is_empty() && !report.faults.iter().any(|fault| fault.function == function) {
        return true;
    }
    let sources = Sources::new(input, report);
    let message = format!("`{name}` is required to vectorize, but a loop of it stays scalar");
    output::eprint(&scalar.iter().map(|each| explain::describe(each, &sources)).collect::<String>());
    output::eprint(&excerpt::render(&[Group::with_title(Level::ERROR.primary_title(message))]));
    false
}
