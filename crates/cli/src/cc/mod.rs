//! `lanefold cc` and `lanefold c++`: clang, with lanefold in place of LLVM's loop vectorizer.
//!
//! Lanefold never interprets a compiler's command line. It asks clang's driver which jobs the line stands for
//! (`-###`), and runs those, so response files, dependency files, `-x` and linking are clang's own. A job that would
//! run LLVM's loop vectorizer becomes three:
//!
//! ```text
//! clang -cc1 ... -vectorize-loops -o a.o a.c   =>   clang -cc1 ... -emit-llvm -o tmp.ll a.c
//!                                                   lanefold vectorize tmp.ll
//!                                                   clang -cc1 ... -o a.o tmp.ll
//! ```
//!
//! A line with no such job goes to clang untouched.

mod job;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use clap::Parser;
use lanefold::{Detail, Report};

use self::job::{Compilation, Job, Listing};
use crate::error::{Error, Result, Status};
use crate::input::Input;
use crate::options::Options;
use crate::tools::{self, CLANG, ClangVersion};
use crate::{explain, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whatever clang takes. Lanefold's own options go in the variable LANEFOLD_FLAGS
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    pub(crate) clang_args: Vec<OsString>,
}

#[derive(Clone, Copy)]
pub(crate) enum Language {
    C,
    Cxx,
}

#[derive(Parser)]
#[command(name = "LANEFOLD_FLAGS", no_binary_name = true, disable_help_flag = true)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

pub(crate) fn run(language: Language, Args { clang_args }: Args) -> Result<Status> {
    let driver = |extra: &[&str]| -> Result<Command> {
        let mut clang = CLANG.command()?;
        if let Language::Cxx = language {
            clang.arg("--driver-mode=g++");
        }
        clang.args(extra).args(&clang_args);
        Ok(clang)
    };
    let has =
        |prefix: &str| clang_args.iter().any(|arg| arg.as_encoded_bytes().starts_with(prefix.as_bytes()));

    // The driver names its intermediate files now. In our folder, nobody else can take those names.
    let scratch = output::scratch_folder()?;
    let answer = tools::capture(driver(&["-###"])?.env("TMPDIR", scratch.path()))?;
    let listing = Listing::parse(&answer.stderr);
    let is_ours = listing.jobs.iter().any(|job| Compilation::of(job).is_some());
    if !is_ours || !answer.status.success() || listing.has_error() || has("-###") {
        return execute(&mut driver(&[])?);
    }
    let version = ClangVersion::from_banner(&answer.stderr);
    if !version.optimizes_opaque_pointers() {
        output::warn(
            "lanefold needs clang 15 or newer to take part in a build, and leaves this one to clang",
        );
        return execute(&mut driver(&[])?);
    }
    if has("-MJ") {
        // The driver writes a compilation database entry itself, but not while it only lists jobs.
        tools::run(&mut driver(&["-fdriver-only"])?)?;
    }

    let flags = std::env::var("LANEFOLD_FLAGS").unwrap_or_default();
    let session = Session {
        options: Options {
            obey_nounroll: true,
            ..Flags::try_parse_from(flags.split_whitespace()).unwrap_or_else(|error| error.exit()).options
        },
        version,
        scratch: scratch.path(),
    };
    let is_verbose = clang_args.iter().any(|arg| arg == "-v" || arg == "--verbose");
    output::eprint(&listing.messages(is_verbose));
    let mut status = Status::Success;
    for job in &listing.jobs {
        // Like clang, report the errors of every source, but link nothing after one.
        if status != Status::Success && !job.is_frontend() {
            continue;
        }
        if is_verbose {
            // CMake finds the implicit libraries by reading the linker's command from here.
            output::eprint(&format!("{job}\n"));
        }
        let ended = session.run(job)?;
        if ended != Status::Success {
            job.remove_output();
            status = ended;
        }
    }
    Ok(status)
}

fn execute(command: &mut Command) -> Result<Status> {
    let status = command.status().map_err(Error::io("run", command.get_program()))?;
    Ok(match status.code() {
        Some(0) => Status::Success,
        Some(code) => Status::Forwarded(u8::try_from(code).unwrap_or(1)),
        None => {
            output::warn(format!("`{}` ended with {status}", command.get_program().display()));
            Status::Failure
        }
    })
}

struct Session<'a> {
    options: Options,
    version: ClangVersion,
    scratch: &'a Path,
}

impl Session<'_> {
    fn run(&self, job: &Job) -> Result<Status> {
        let Some(compilation) = Compilation::of(job) else { return execute(&mut job.command()) };
        let ir = self.scratch.join("lanefold.ll");
        let status = execute(&mut compilation.source_to_ir(&ir, self.version))?;
        if status != Status::Success {
            return Ok(status);
        }
        let mut finish = compilation.ir_to_output(&ir);
        let text = fs::read(&ir).map_err(Error::io("read", &ir))?;
        match Input::parse(format!("{} (IR)", compilation.source().display()), text, self.options.threads()) {
            Ok(input) => {
                let is_wanted =
                    self.options.function.as_ref().is_none_or(|name| input.function(name).is_ok());
                if is_wanted {
                    let (text, report) = self.options.print(&input, Detail::Verdicts)?;
                    output::eprint(&remarks(&report, &compilation));
                    fs::write(&ir, text.into_bytes()).map_err(Error::io("write", &ir))?;
                }
            }
            // The user's program is fine, so their build goes on.
            Err(error) => {
                output::warn(format!(
                    "lanefold cannot read this IR, and leaves it to LLVM's vectorizer: {error}"
                ));
                finish.arg("-vectorize-loops");
            }
        }
        execute(&mut finish)
    }
}

/// Lanefold's answers to `-Rpass=loop-vectorize` and its kin, in the form of clang's.
fn remarks(report: &Report, compilation: &Compilation<'_>) -> String {
    let mut remarks = String::new();
    for each in &report.loops {
        let mut remark = |flag: &str, message: String| {
            if compilation.wants_remarks(flag) {
                let at =
                    each.place.location.as_ref().map(|at| format!("{}:{}:{}", at.file, at.line, at.column));
                let at = at.unwrap_or_else(|| compilation.source().display().to_string());
                remarks += &format!("{at}: remark: {message} [{flag}=loop-vectorize]\n");
            }
        };
        if let Some(shape) = explain::chosen_shape(each) {
            let (vf, uf) = (shape.vf, shape.uf);
            remark("-Rpass", format!("vectorized loop (vectorization width: {vf}, interleaved count: {uf})"));
        } else if each.is_innermost {
            remark("-Rpass-missed", "loop not vectorized".to_owned());
            for reason in &each.reasons {
                remark(
                    "-Rpass-analysis",
                    format!("loop not vectorized: {}: {}", reason.code, reason.message),
                );
            }
        }
    }
    remarks
}
