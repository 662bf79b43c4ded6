//! The first half of a build's command, run by itself: the IR that `lanefold cc` would vectorize.
//!
//! The command may have been meant for GCC, or for a build without optimization. It writes no file.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::Language;
use super::compilation::Compilation;
use super::driver::Driver;
use super::job::{Job, Listing, find_one_of, is_one_of};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::output;
use crate::tools::{self, CLANG};

/// Flags of the driver that write files or load code. A trailing `*` matches any rest, here and below.
const DRIVER_EFFECTS: &[&str] =
    &["-save-temps*", "--save-temps*", "-MJ*", "-fproc-stat-report*", "-fplugin*"];
const DRIVER_EFFECTS_WITH_VALUE: &[&str] = &["-MJ", "-gen-cdb-fragment-path"];

/// Flags of a job that write files, or that hide where the source is.
const JOB_EFFECTS: &[&str] = &[
    "-ftime-trace*",
    "-ftime-report*",
    "-stats-file=*",
    "-fmodule-output*",
    "-fdebug-prefix-map=*",
    "-fdebug-compilation-dir=*",
    "-fcolor-diagnostics",
];
const JOB_EFFECTS_WITH_VALUE: &[&str] = &[
    "-dependency-file",
    "-dependency-dot",
    "-module-dependency-dir",
    "-header-include-file",
    "-serialize-diagnostic-file",
    "-diagnostic-log-file",
    "-stack-usage-file",
    "-split-dwarf-output",
];

/// Line tables and names change no code. GCC accepts some code that clang's warnings reject, even without `-Werror`.
const OURS: &[&str] = &["-c", "-gline-tables-only", "-fno-discard-value-names", "-Wno-everything"];

/// The levels at which clang vectorizes.
const VECTOR_LEVELS: &[&str] = &["-O2", "-O3", "-Ofast", "-Os"];

pub(crate) struct Rehearsal {
    pub(crate) ir: Vec<u8>,
    /// The options that `lanefold cc` would vectorize it with.
    pub(crate) options: Options,
    /// The flags that were left out, because clang rejects them.
    pub(crate) rejected: Vec<OsString>,
    /// The flag that was added, because the command would not vectorize.
    pub(crate) added: Option<&'static str>,
}

/// Compiles `source` as clang would with `args` in `directory`, as far as the loop vectorizer.
pub(crate) fn rehearse(
    directory: &Path,
    source: &Path,
    args: &[OsString],
    options: &Options,
) -> Result<Rehearsal> {
    let mut args = without(args, DRIVER_EFFECTS, DRIVER_EFFECTS_WITH_VALUE);
    args.extend(OURS.iter().map(OsString::from));
    let mut rejected = Vec::new();
    let mut listing = list(directory, &mut args, &mut rejected)?;
    let mut added = None;
    if listing.compilations().next().is_none() {
        let optimizes = listing.jobs.iter().any(|job| find_one_of(VECTOR_LEVELS, &job.args).is_some());
        added = Some(if optimizes { "-fvectorize" } else { "-O2" });
        args.extend(added.into_iter().chain(["-fvectorize"]).map(OsString::from));
        listing = list(directory, &mut args, &mut rejected)?;
    }

    let jobs = listing.jobs.iter().map(harmless).collect_vec();
    let is_source =
        |it: &Compilation<'_>| fs::canonicalize(directory.join(it.source())).is_ok_and(|path| path == source);
    let Some(compilation) = jobs.iter().filter_map(Compilation::of).find(is_source) else {
        return Err(Error::usage(format!(
            "the command for `{}` does not compile that file",
            source.display()
        )));
    };
    let left_to_clang = |obstacle| Error::usage(format!("`lanefold cc` leaves it to clang: {obstacle}"));
    let scratch = output::scratch_folder()?;
    let record = scratch.path().join("record.yaml");
    compilation.check_flags(listing.version).map_err(left_to_clang)?;
    let ir = tools::run(
        compilation.source_to_ir(Path::new("-"), &record, listing.version).current_dir(directory),
    )?;
    compilation.check_fusion(&ir).map_err(left_to_clang)?;

    let options = compilation.options(options, &Driver::new(Language::C, &args)?);
    Ok(Rehearsal { ir, options, rejected, added })
}

/// The jobs of a command line. The flags that the driver rejects are moved from `args` to `rejected`.
fn list(directory: &Path, args: &mut Vec<OsString>, rejected: &mut Vec<OsString>) -> Result<Listing> {
    // The driver names its intermediate files now.
    let scratch = output::scratch_folder()?;
    loop {
        let mut clang = CLANG.command()?;
        clang.arg("-###").args(&*args).current_dir(directory).env("TMPDIR", scratch.path());
        let stderr = tools::capture(&mut clang)?.stderr;
        let listing = Listing::parse(&stderr);
        if !listing.has_error() {
            return Ok(listing);
        }
        let messages = String::from_utf8_lossy(&stderr);
        let errors = messages.lines().filter(|line| line.contains("error: ")).collect_vec();
        let known = rejected.len();
        rejected.extend(args.extract_if(.., |arg| errors.iter().any(|error| blames(error, arg))));
        if rejected.len() == known {
            return Err(Error::usage(errors.join("\n")));
        }
    }
}

/// Whether an error of the driver quotes a flag: as `'-flag'`, as `'-flag='`, or as `'value'` and `'-flag='`.
fn blames(error: &str, arg: &OsStr) -> bool {
    let Some(flag) = arg.to_str().filter(|arg| arg.starts_with('-')) else { return false };
    let (complaint, _) = error.split_once("; did you mean").unwrap_or((error, ""));
    let mut quoted = complaint.split('\'').skip(1).step_by(2);
    quoted.any(|part| part == flag || part.ends_with('=') && flag.starts_with(part))
}

fn harmless(job: &Job) -> Job {
    let mut args = without(&job.args, JOB_EFFECTS, JOB_EFFECTS_WITH_VALUE);
    // CMake gives a header both ways, and its precompiled form may be missing, or made with other flags.
    if find_one_of(&["-include"], &args).is_some() {
        args = without(&args, &[], &["-include-pch"]);
    }
    Job { program: job.program.clone(), args }
}

fn without(args: &[OsString], flags: &[&str], flags_with_value: &[&str]) -> Vec<OsString> {
    let mut kept = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if is_one_of(flags_with_value, arg) {
            args.next();
        } else if !is_one_of(flags, arg) {
            kept.push(arg.clone());
        }
    }
    kept
}
