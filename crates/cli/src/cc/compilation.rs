//! A job that would run LLVM's loop vectorizer, and the flags of its two halves.
//!
//! The first half has the source, and every flag. The second has only IR. It goes through clang's pipeline from the
//! start, less the passes that can be left out by name, so a flag that adds something to the module must not reach it.
//! And clang reads no language option when its input is IR, so a job whose back end depends on one cannot be split.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use lanefold::VectorLibrary;

use super::driver::Driver;
use super::job::{Job, find_one_of, is_one_of};
use super::obstacle::Obstacle;
use super::remarks::{RECORD_FLAGS, Remarks};
use crate::options::{LIBMVEC, Options};
use crate::tools::ClangVersion;

/// Flags that say what a job makes, for the jobs that optimize. A trailing `*` matches any rest, here and below.
const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

const LANGUAGES: &[&str] = &["c", "c++", "cpp-output", "c++-cpp-output", "objective-c*", "objc*", "ir"];

/// A job with one of these is left to clang.
const LEFT_TO_CLANG: &[&str] = &[
    // These add a pass, which would run in both halves.
    "-fsanitize=*",
    "-fsanitize-coverage*",
    "-fexperimental-sanitize-metadata=*",
    "-fprofile-instrument=*",
    "-fmemory-profile*",
    "-coverage-notes-file*",
    "-coverage-data-file*",
    "-fpass-plugin=*",
    "-load",
    "-fembed-bitcode*",
    "-ffat-lto-objects",
    "-fthinlto-index=*",
    "-mlink-builtin-bitcode-postopt",
    "-fopenmp-is-target-device",
    "-fopenmp-is-device",
    // These ask for one account of the whole job.
    "-ftime-trace=*",
    "-ftime-trace",
    "-ftime-report*",
    "-print-stats",
    "-stats-file=*",
    "-verify",
    "-verify=*",
    // The back end reads these from the language options.
    "-mignore-xcoff-visibility",
    "-mabi=vec-extabi",
];

/// Flags that apply a profile. Only the first half does, and the second finds the counts in the IR.
const PROFILES: &[&str] = &["-fprofile-instrument-use*", "-fprofile-sample-use=*"];

/// Flags whose work the first half has done, beside [`PROFILES`].
const FIRST_HALF_ONLY: &[&str] = &[
    "-vectorize-loops",
    "-fembed-offload-object=*",
    "-fdebug-info-for-profiling",
    "-fpseudo-probe-for-profiling",
    "-v",
    // Clang reads IR text only if it may keep names.
    "-discard-value-names",
    // A pragma in the source can override any of these, so the second half reports every warning.
    "-W*",
    "--warning-suppression-mappings=*",
    // Lanefold reads those reports in their plain form.
    "-fdiagnostics-*",
    "-fno-diagnostics-show-option",
];

/// The same, for flags whose value is the next word.
const FIRST_HALF_ONLY_WITH_VALUE: &[&str] = &[
    "-fdiagnostics-format",
    "-fdiagnostics-show-category",
    "-serialize-diagnostic-file",
    "-diagnostic-log-file",
    "-mlink-bitcode-file",
    "-mlink-builtin-bitcode",
];

/// `clang -cc1 FLAGS -o OUTPUT -x LANGUAGE SOURCE`, with the loop vectorizer on.
pub(super) struct Compilation<'a> {
    program: &'a OsStr,
    flags: &'a [OsString],
    output: &'a OsStr,
    language: &'a OsStr,
    source: &'a OsStr,
}

impl<'a> Compilation<'a> {
    pub(super) fn of(job: &'a Job) -> Option<Compilation<'a>> {
        let [cc1, flags @ .., dash_o, output, dash_x, language, source] = &job.args[..] else { return None };
        if cc1 != "-cc1" || dash_o != "-o" || dash_x != "-x" {
            return None;
        }
        let it = Compilation { program: &job.program, flags, output, language, source };
        let optimizes = it.has(ACTIONS) && !it.has(&["-disable-llvm-passes", "-disable-llvm-optzns"]);
        (optimizes && it.has(&["-vectorize-loops"])).then_some(it)
    }

    pub(super) fn source(&self) -> &OsStr {
        self.source
    }

    pub(super) fn remarks(&self) -> Remarks<'a> {
        Remarks::new(self.flags, self.source)
    }

    pub(super) fn has(&self, patterns: &[&str]) -> bool {
        find_one_of(patterns, self.flags).is_some()
    }

    /// The `build`'s options, with what the job's own flags add.
    pub(super) fn options(&self, build: &Options, driver: &Driver<'_>) -> Options {
        let weigh_size = build.weigh_size || !self.is_for_speed_alone();
        // LLVM's table has few of libmvec's functions and widths, so the library itself is asked.
        let linked = || self.uses_libmvec().then(|| driver.library(LIBMVEC)).flatten();
        let veclib = build.veclib.or_else(|| Some(VectorLibrary::libmvec_in(&linked()?)));
        Options { weigh_size, veclib, precedes_slp: self.has(&["-vectorize-slp"]), ..build.clone() }
    }

    /// Whether its level is `-O3`, or what stands for that. The driver passes on only the last level.
    fn is_for_speed_alone(&self) -> bool {
        self.has(&["-O3", "-Ofast"])
    }

    /// Whether the last `-fveclib` names glibc's library.
    fn uses_libmvec(&self) -> bool {
        self.flags
            .iter()
            .rfind(|flag| is_one_of(&["-fveclib=*"], flag))
            .is_some_and(|it| it == "-fveclib=libmvec")
    }

    /// Fails if the flags show that two halves would not do what the job does.
    pub(super) fn check_flags(&self, version: ClangVersion) -> Result<(), Obstacle> {
        let refuse = |flag: &str| Err(Obstacle::Flag(flag.to_owned()));
        if !is_one_of(LANGUAGES, self.language) {
            return Err(Obstacle::Language(self.language.display().to_string()));
        }
        if let Some(flag) = find_one_of(LEFT_TO_CLANG, self.flags) {
            return refuse(&flag.to_string_lossy());
        }
        // The thread model is a language option too.
        if self.flags.iter().tuple_windows().any(|(flag, model)| flag == "-mthread-model" && model != "posix")
        {
            return refuse("-mthread-model");
        }
        // CodeView records the job's own flags in the object.
        if self.has(&["-gcodeview"]) && !self.has(&["-gno-codeview-command-line"]) {
            return refuse("-gcodeview-command-line");
        }
        if !version.can_disable_passes() {
            // Both halves would record a profile's call graph, and the exception model was a language option.
            let flag = find_one_of(PROFILES, self.flags).or(find_one_of(&["-exception-model*"], self.flags));
            if let Some(flag) = flag {
                return refuse(&flag.to_string_lossy());
            }
        }
        Ok(())
    }

    /// Fails if the job's back end would fuse a multiplication and an addition that the second half's would not.
    ///
    /// The language option `-ffp-contract=fast` lets it fuse any. Without the option it goes by their flags, which say
    /// the same unless a pragma took them off.
    pub(super) fn check_fusion(&self, ir: &[u8]) -> Result<(), Obstacle> {
        if !self.has(&["-ffp-contract=fast"]) || !self.has(&["-emit-obj", "-S"]) {
            return Ok(());
        }
        for line in String::from_utf8_lossy(ir).lines() {
            let mut words = line.split_ascii_whitespace().skip(2);
            if matches!(words.next(), Some("fmul" | "fadd" | "fsub"))
                && !words.any(|word| word == "contract" || word == "fast")
            {
                return Err(Obstacle::Fusion);
            }
        }
        Ok(())
    }

    /// A job that writes its remarks to `record`, if any are needed.
    fn cc1(&self, record: Option<&Path>) -> Command {
        let mut command = Command::new(self.program);
        command.arg("-cc1").args(record.into_iter().flat_map(|path| self.remarks().flags_to_record(path)));
        command
    }

    /// Its flags, less those that ask for a record, and less each of `others` with its value.
    fn flags_without(&self, others: &[&str]) -> Vec<&'a OsString> {
        let mut kept = Vec::new();
        let mut flags = self.flags.iter();
        while let Some(flag) = flags.next() {
            if is_one_of(RECORD_FLAGS, flag) || is_one_of(others, flag) {
                flags.next();
            } else {
                kept.push(flag);
            }
        }
        kept
    }

    /// The first half. It prints the source's diagnostics, writes its dependency file, and optimizes as far as the
    /// loop vectorizer.
    pub(super) fn source_to_ir(&self, ir: &Path, record: &Path, version: ClangVersion) -> Command {
        let is_later = |flag: &OsStr| {
            is_one_of(ACTIONS, flag) || is_one_of(&["-vectorize-loops", "-vectorize-slp"], flag)
        };
        // Advice names the arrays and strides that are checked, and a number would mean nothing to its reader.
        let keeps_names = self.remarks().wants_advice();
        let is_dropped = |flag: &OsStr| is_later(flag) || keeps_names && flag == "-discard-value-names";
        let mut command = self.cc1(Some(record));
        command
            .args(self.flags_without(&[]).into_iter().filter(|flag| !is_dropped(flag)))
            .args(version.flags_of_first_half());
        command.args(["-emit-llvm", "-o"]).arg(ir).arg("-x").arg(self.language).arg(self.source);
        command
    }

    /// The second half. It runs the rest of the optimizer, with SLP and unrolling, and writes the job's output. It
    /// reads the file `module`, in whose place `overlay` puts the IR.
    pub(super) fn ir_to_output(
        &self,
        overlay: &Path,
        module: &str,
        record: &Path,
        version: ClangVersion,
    ) -> Command {
        let mut command = self.cc1(Some(record));
        // Ours come first, so that the user's override them.
        command.arg("-Weverything").args(version.flags_of_second_half());
        let flags = self.flags_without(FIRST_HALF_ONLY_WITH_VALUE).into_iter();
        command.args(flags.filter(|flag| !is_one_of(FIRST_HALF_ONLY, flag) && !is_one_of(PROFILES, flag)));
        // The overlay spells the working directory without symbolic links, and without this variable so does clang.
        command.env_remove("PWD");
        command.arg("-ivfsoverlay").arg(overlay).arg("-o").arg(self.output).args(["-x", "ir", module]);
        command
    }

    /// The whole job, with `record` in place of its own.
    pub(super) fn whole(&self, record: Option<&Path>) -> Command {
        let mut command = self.cc1(record);
        command.args(self.flags_without(&[]));
        command.arg("-o").arg(self.output).arg("-x").arg(self.language).arg(self.source);
        command
    }
}
