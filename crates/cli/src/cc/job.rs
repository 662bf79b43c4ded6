//! The jobs that clang's driver lists under `-###`, and the two halves of a job that lanefold steps into.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use itertools::Itertools;

use crate::tools::ClangVersion;

/// What the driver printed.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) jobs: Vec<Job>,
    /// Its banner and its own diagnostics.
    other_lines: Vec<String>,
}

impl Listing {
    /// A job is a line of quoted words, each after a space. In quotes, `\` escapes and a newline is itself.
    pub(super) fn parse(mut text: &[u8]) -> Listing {
        let mut listing = Listing::default();
        while !text.is_empty() {
            let mut words = std::iter::from_fn(|| take_word(&mut text));
            let job = words.next().map(|program| Job { program, args: words.collect() });
            let end = text.iter().position(|&byte| byte == b'\n').map_or(text.len(), |newline| newline + 1);
            match job {
                Some(job) => listing.jobs.push(job),
                None => listing.other_lines.push(String::from_utf8_lossy(&text[..end]).into_owned()),
            }
            text = &text[end..];
        }
        listing
    }

    pub(super) fn has_error(&self) -> bool {
        self.other_lines.iter().any(|line| line.contains("error: "))
    }

    /// What the driver would have printed had it run the jobs itself.
    pub(super) fn messages(&self, is_verbose: bool) -> String {
        let is_diagnostic =
            |line: &str| ["warning: ", "note: ", "remark: "].iter().any(|kind| line.contains(kind));
        self.other_lines.iter().filter(|line| is_verbose || is_diagnostic(line)).join("")
    }
}

fn take_word(text: &mut &[u8]) -> Option<OsString> {
    let mut bytes = text.strip_prefix(b" \"")?.iter();
    let mut word = Vec::new();
    loop {
        match *bytes.next()? {
            b'"' => break,
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(byte),
        }
    }
    *text = bytes.as_slice();
    #[cfg(unix)]
    return Some(std::os::unix::ffi::OsStringExt::from_vec(word));
    #[cfg(not(unix))]
    Some(String::from_utf8_lossy(&word).into_owned().into())
}

/// One program that the driver would run.
pub(super) struct Job {
    program: OsString,
    args: Vec<OsString>,
}

impl Job {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        command
    }

    pub(super) fn is_frontend(&self) -> bool {
        self.args.first().is_some_and(|first| first == "-cc1")
    }

    /// Removes what a failed job would have written, lest a build take an old file for new.
    pub(super) fn remove_output(&self) {
        let output = self.args.iter().tuple_windows().filter(|&(flag, _)| flag == "-o").last();
        if let Some((_, output)) = output.filter(|&(_, output)| output != "-" && Path::new(output).is_file())
        {
            // The job's own failure is the one to report.
            let _ = fs::remove_file(output);
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, " \"{}\"", self.program.display())?;
        self.args.iter().map(|arg| arg.to_string_lossy()).try_for_each(|arg| {
            match arg.contains([' ', '"', '\\']) {
                true => write!(f, " {arg:?}"),
                false => write!(f, " {arg}"),
            }
        })
    }
}

/// Flags that say what a job makes, for the jobs that optimize. A trailing `*` matches any rest, here and below.
const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

const LANGUAGES: &[&str] = &["c", "c++", "cpp-output", "c++-cpp-output", "objective-c*", "ir"];

/// A job with one of these is left to clang. Most add a pass, which would run in both halves.
const LEFT_TO_CLANG: &[&str] = &[
    "-disable-llvm-passes",
    "-disable-llvm-optzns",
    "-fsanitize=*",
    "-fsanitize-coverage*",
    "-fprofile-instrument=*",
    "-fmemory-profile*",
    "-coverage-notes-file*",
    "-coverage-data-file*",
    "-fpass-plugin=*",
    "-fembed-bitcode*",
    "-ffat-lto-objects",
    "-fthinlto-index=*",
    "-fopenmp-is-target-device",
];

/// Flags of the first half only. A profile is applied once, and clang reads IR text only if it may keep names.
const FIRST_HALF_ONLY: &[&str] = &[
    "-vectorize-loops",
    "-discard-value-names",
    "-fprofile-instrument-use*",
    "-fprofile-sample-use=*",
    "-fpseudo-probe-for-profiling",
    "-verify*",
];

/// A scalar loop resumes at its start plus the iterations done. That one addition puts many a trip count over what
/// LLVM will compute to unroll a loop, which hurts where a failed check leaves that loop all the work.
const SECOND_HALF_ONLY: &[&str] = &["-mllvm", "-scev-cheap-expansion-budget=8"];

fn is_one_of(patterns: &[&str], word: &OsStr) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => word.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => word == *pattern,
    })
}

/// A job that would run LLVM's loop vectorizer: `clang -cc1 FLAGS -o OUTPUT -x LANGUAGE SOURCE`.
pub(super) struct Compilation<'a> {
    program: &'a OsStr,
    flags: &'a [OsString],
    output: &'a OsStr,
    language: &'a OsStr,
    source: &'a OsStr,
}

impl<'a> Compilation<'a> {
    pub(super) fn of(job: &'a Job) -> Option<Compilation<'a>> {
        let [flags @ .., dash_o, output, dash_x, language, source] = &job.args[..] else { return None };
        let has = |patterns: &[&str]| flags.iter().any(|flag| is_one_of(patterns, flag));
        let is_ours = job.is_frontend()
            && (dash_o == "-o" && dash_x == "-x")
            && is_one_of(LANGUAGES, language)
            && has(ACTIONS)
            && has(&["-vectorize-loops"])
            && !has(LEFT_TO_CLANG);
        is_ours.then_some(Compilation { program: &job.program, flags, output, language, source })
    }

    pub(super) fn source(&self) -> &OsStr {
        self.source
    }

    /// Whether `flag`, such as `-Rpass`, asks for the loop vectorizer's remarks.
    pub(super) fn wants_remarks(&self, flag: &str) -> bool {
        let mut patterns =
            self.flags.iter().filter_map(|each| each.to_str()?.strip_prefix(flag)?.strip_prefix('='));
        patterns.any(|patterns| {
            patterns.split('|').any(|each| "loop-vectorize".contains(each.trim_matches(['.', '*'])))
        })
    }

    /// The first half. It prints the source's diagnostics, writes its dependency file, and optimizes as far as the
    /// loop vectorizer.
    pub(super) fn source_to_ir(&self, ir: &Path, version: ClangVersion) -> Command {
        let is_later = |flag: &OsStr| {
            is_one_of(ACTIONS, flag) || is_one_of(&["-vectorize-loops", "-vectorize-slp"], flag)
        };
        let mut command = Command::new(self.program);
        command.args(self.flags.iter().filter(|flag| !is_later(flag))).args(version.flags_to_keep_loops());
        command.args(["-emit-llvm", "-o"]).arg(ir).arg("-x").arg(self.language).arg(self.source);
        command
    }

    /// The second half. It runs the rest of the optimizer, with SLP and unrolling, and writes the job's output.
    pub(super) fn ir_to_output(&self, ir: &Path) -> Command {
        let mut command = Command::new(self.program);
        // Ours come straight after `-cc1`, so that the user's override them.
        let mut flags = self.flags.iter();
        command.args(flags.next()).args(SECOND_HALF_ONLY);
        while let Some(flag) = flags.next() {
            if flag == "-serialize-diagnostic-file" {
                flags.next();
            } else if !is_one_of(FIRST_HALF_ONLY, flag) {
                command.arg(flag);
            }
        }
        command.arg("-o").arg(self.output).args(["-x", "ir"]).arg(ir);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_keep_their_escapes_and_newlines() {
        let listing = Listing::parse(
            b"clang version 22\n (in-process)\n \"cc\" \"-DA=\\\"\\$x\\\\\\\"\" \"a\nb\"\n \"ld\"\n",
        );
        let [compile, link] = &listing.jobs[..] else { panic!("expected two jobs") };
        assert_eq!(compile.args, ["-DA=\"$x\\\"", "a\nb"]);
        assert_eq!(link.program, "ld");
        assert_eq!(listing.messages(false), "");
    }
}
