//! `cargo lanefold`: cargo, with lanefold ahead of LLVM's loop vectorizer.
//!
//! Rustc does all that it does in a plain build, inlining across codegen units and LTO included, but with LLVM's
//! vectorizers and late unrolling off, and it saves the bitcode from which it made each object. Lanefold vectorizes
//! that, clang runs the rest of LLVM's pipeline, and the new object takes the place of rustc's.
//!
//! ```text
//! cargo lanefold build              this module: checks the tools, and picks a target folder
//!   cargo build
//!     cargo-lanefold rustc ...      wrapper: adds flags, and afterwards replaces the objects in a library's archive
//!       rustc ... -Csave-temps      staging: in a folder of its own
//!         cargo-lanefold as `cc`    linker: replaces the objects of a program
//!           cc ...                  the user's linker, with rustc's arguments
//! ```
//!
//! Every artifact holds machine code, so cargo caches it as usual and any linker can read it.

mod archive;
mod arguments;
mod backend;
mod build;
mod config;
mod explain;
mod invocation;
mod linker;
mod staging;
mod wrapper;

use std::ffi::OsString;
use std::process::Command;

use self::arguments::Arguments;
use self::build::{Build, Workspace};
use self::linker::Link;
use crate::error::{Error, Result, Status};
use crate::output;
use crate::tools::CARGO;

const HELP: &str = "\
Build with cargo, and let lanefold vectorize the loops

Usage: cargo [+TOOLCHAIN] lanefold <COMMAND> [ARGUMENTS]...

Commands:
  build, run, test, bench  Cargo's commands, with cargo's arguments. The output goes to target/lanefold
  clean                    Remove target/lanefold
  explain                  Say how each loop of the workspace is vectorized, or why it is not
  report                   Write one HTML page about those loops

Loops are vectorized at opt-level 2 and 3. Lanefold's own options go in the variable LANEFOLD_FLAGS.

Examples:
  cargo lanefold run --release
  RUSTFLAGS=-Ctarget-cpu=native cargo lanefold bench
  cargo lanefold explain -p codec
";

/// Runs the command line of the program `cargo-lanefold`, which starts with that program's name.
pub(crate) fn run(name: &OsString, args: &[OsString]) -> Result<Status> {
    if let Some(link) = Link::started_as(name) {
        return link.run(args);
    }
    match (args, Build::inherited()) {
        ([first, rest @ ..], _) if first == "lanefold" => run_command(rest),
        ([_, ..], Some(build)) => wrapper::run(&build, args),
        _ => run_command(args),
    }
}

fn run_command(args: &[OsString]) -> Result<Status> {
    let args = &arguments::command_first(args);
    let Some((command, rest)) = args.split_first() else {
        output::eprint(HELP);
        return Ok(Status::BadInput);
    };
    let command = command.to_string_lossy();
    let refusal = match &*command {
        "build" | "b" | "run" | "r" | "test" | "t" | "bench" | "clean" => return run_cargo(&command, rest),
        "explain" | "report" => return explain::run(args),
        "help" | "--help" | "-h" => return output::print(HELP).map(|()| Status::Success),
        "--version" | "-V" => {
            let version = concat!("cargo-lanefold ", env!("CARGO_PKG_VERSION"), "\n");
            return output::print(version).map(|()| Status::Success);
        }
        "check" | "c" | "clippy" | "doc" | "d" | "fix" | "fmt" => {
            format!("`cargo {command}` makes no machine code, so run it without lanefold")
        }
        "install" => "`cargo install` could not tell lanefold's build from a plain one; run \
                      `cargo lanefold build --release`, and copy the program from `target/lanefold/release`"
            .to_owned(),
        _ if command.starts_with('+') => format!("a toolchain comes first: `cargo {command} lanefold ...`"),
        _ => format!(
            "`cargo lanefold` must be followed by build, run, test, bench, clean, explain or report, \
             and not by `{command}`"
        ),
    };
    Err(Error::usage(refusal))
}

fn run_cargo(command: &str, args: &[OsString]) -> Result<Status> {
    let arguments = Arguments::parse(command, args);
    let mut cargo = CARGO.command()?;
    cargo.arg(command);
    if arguments.has(&["--help", "-h"]) {
        return hand_over(cargo.args(args));
    }
    let workspace = match Workspace::find(&arguments, "lanefold")? {
        Ok(workspace) => workspace,
        Err(status) => return Ok(status),
    };
    if command != "clean" {
        Build::new(&arguments, &workspace)?.impose_on(&mut cargo)?;
    }
    hand_over(cargo.args(arguments.with(workspace.flags())))
}

/// Ends this process with the command, so that signals and the exit status are the command's own.
fn hand_over(command: &mut Command) -> Result<Status> {
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = std::io::ErrorKind::Unsupported.into();
    Err(Error::io("run", command.get_program())(error))
}
