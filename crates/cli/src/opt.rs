//! `lanefold opt`: the scalar passes, without the vectorizer.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use lanefold::ScalarPass;
use lanefold::ir::Module;

use crate::error::{Result, Status};
use crate::input::{Locations, Source};
use crate::{options, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// IR text, or a .c, .cpp, .rs or .bc file; `-` is IR on standard input
    #[arg(required_unless_present = "list")]
    input: Option<PathBuf>,

    /// More flags for clang or rustc
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    flags: Vec<OsString>,

    /// The passes to run, in order
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', value_parser = pass_names())]
    #[arg(required_unless_present = "list")]
    passes: Vec<ScalarPass>,

    /// Name every pass, and do nothing else
    #[arg(long, exclusive = true)]
    list: bool,

    /// Where to write the IR, which may be the input [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The processor [default: from the function's attributes, the module's triple or the host]
    #[arg(long, value_name = "NAME", value_parser = options::target_names())]
    target: Option<String>,
}

pub(crate) fn pass_names() -> impl TypedValueParser<Value = ScalarPass> {
    PossibleValuesParser::new(ScalarPass::ALL.iter().map(|pass| pass.name()))
        .try_map(|name| name.parse::<ScalarPass>())
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let Some(path) = args.input else {
        let width = ScalarPass::ALL.iter().map(|pass| pass.name().len()).max().unwrap_or(0);
        let mut lines =
            ScalarPass::ALL.iter().map(|pass| format!("{:width$}  {}\n", pass.name(), pass.summary()));
        output::print(&lines.join(""))?;
        return Ok(Status::Success);
    };
    let options = options::Options { target: args.target.clone(), ..Default::default() };
    let mut input = Source { path, flags: args.flags }.load(&options, Locations::Unwanted)?;
    run_passes(&args.passes, &mut input.module, args.target.as_deref())?;
    let text = input.module.print();
    let text = if args.output.is_none() { without_check_lines(&text) } else { text };
    output::write(args.output.as_deref(), &text)?;
    Ok(Status::Success)
}

/// Piped into FileCheck, its own directives would match themselves.
fn without_check_lines(text: &[u8]) -> Vec<u8> {
    text.split_inclusive(|&byte| byte == b'\n')
        .filter(|line| !line.starts_with(b"; CHECK"))
        .flatten()
        .copied()
        .collect()
}

pub(crate) fn run_passes(passes: &[ScalarPass], module: &mut Module, target: Option<&str>) -> Result<()> {
    let target = options::named_target(target)?;
    for pass in passes {
        pass.run(module, target.as_ref())?;
    }
    Ok(())
}
