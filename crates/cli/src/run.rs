//! `lanefold run`: one call of one function, in the interpreter.

use std::ffi::OsString;
use std::path::PathBuf;

use lanefold::check::{Interpreter, RunError};

use crate::error::{Cause, Error, Result, Status};
use crate::input::{Locations, Source};
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// IR text, or a .c, .cpp, .rs or .bc file; `-` is IR on standard input
    input: PathBuf,

    /// One for each parameter: 3, -1.5, nan, true, null, the vector <1,2>, the array [1,2,3] or i16[1,2,3], or
    /// @0+4 for four bytes into the first argument's array
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    /// More flags for clang or rustc
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    flags: Vec<OsString>,

    /// The function to call, if there are several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Also print how often each block ran
    #[arg(long)]
    blocks: bool,

    /// Give up after this many instructions
    #[arg(long, value_name = "N", default_value_t = 100_000_000)]
    fuel: u64,

    /// Let `llvm.fmuladd` round once
    #[arg(long)]
    fuse: bool,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let input =
        Source { path: args.input, flags: args.flags }.load(&Options::default(), Locations::Unwanted)?;
    let function = input.sole_function(args.function.as_deref())?;
    let interpreter = Interpreter::new(&input.module, function).fuel(args.fuel).fuse(args.fuse);
    let arguments = interpreter.parse_arguments(&args.arguments).map_err(Error::usage)?;
    let outcome = interpreter.run(&arguments).map_err(|error| match error {
        RunError::Undefined { .. } | RunError::OutOfFuel => Cause::Failed(error.to_string()).into(),
        _ => Error::usage(error),
    })?;

    let mut lines: Vec<String> = outcome.to_string().lines().map(|line| format!("{line}\n")).collect();
    if args.blocks {
        let name = |block| input.module.display_block(&input.module[function], block);
        lines.extend(outcome.blocks.iter().map(|&(block, times)| format!("{times:>8} × {}\n", name(block))));
    }
    output::print(&lines.concat())?;
    if !outcome.is_determined {
        output::warn("LLVM allows this call other results too");
    }
    Ok(Status::Success)
}
