//! The jobs that clang's driver lists under `-###`.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::{fmt, fs};

use itertools::Itertools;

use super::compilation::Compilation;
use super::obstacle::Obstacle;
use crate::tools::ClangVersion;

/// Flags of a job whose value is the driver's own command line.
const RECORDS: &[&str] = &["-dwarf-debug-flags", "-record-command-line"];

/// Names of standard input, of which each job gets a copy.
const STDIN: &[&str] = &["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

/// Names of the streams that are captured anew for each job.
const STDOUT_AND_STDERR: &[&str] = &["/dev/stdout", "/dev/stderr"];

/// What the driver printed.
pub(super) struct Listing {
    pub(super) version: ClangVersion,
    pub(super) jobs: Vec<Job>,
    /// Its banner and its own diagnostics.
    other_lines: Vec<String>,
}

impl Listing {
    /// A job is a line of quoted words, each after a space. In quotes, `\` escapes and a newline is itself.
    pub(super) fn parse(mut text: &[u8]) -> Listing {
        let version = ClangVersion::from_banner(text);
        let mut listing = Listing { version, jobs: Vec::new(), other_lines: Vec::new() };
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

    /// The jobs that would run LLVM's loop vectorizer.
    pub(super) fn compilations(&self) -> impl Iterator<Item = Compilation<'_>> {
        self.jobs.iter().filter_map(Compilation::of)
    }

    pub(super) fn has_error(&self) -> bool {
        self.other_lines.iter().any(|line| line.contains("error: "))
    }

    pub(super) fn has_configuration_file(&self) -> bool {
        self.other_lines.iter().any(|line| line.starts_with("Configuration file: "))
    }

    pub(super) fn is_verbose(&self) -> bool {
        self.compilations().any(|compilation| compilation.has(&["-v"]))
    }

    /// What the driver would have printed had it run the jobs itself.
    pub(super) fn messages(&self) -> String {
        let is_verbose = self.is_verbose();
        let is_diagnostic =
            |line: &str| ["warning: ", "note: ", "remark: "].iter().any(|kind| line.contains(kind));
        self.other_lines.iter().filter(|line| is_verbose || is_diagnostic(line)).join("")
    }

    pub(super) fn reads_stdin(&self) -> bool {
        self.jobs.iter().any(|job| {
            job.args.last().is_some_and(|source| source == "-") || find_one_of(STDIN, &job.args).is_some()
        })
    }

    /// Fails if a job names a pipe, since every job may have to run again.
    pub(super) fn check_pipes(&self) -> Result<(), Obstacle> {
        for arg in self.jobs.iter().flat_map(|job| &job.args) {
            if !is_one_of(STDIN, arg) && !is_one_of(STDOUT_AND_STDERR, arg) {
                check_pipe(arg)?;
            }
        }
        Ok(())
    }

    /// Takes the arguments that lanefold added out of the command lines that the jobs record.
    pub(super) fn unrecord(&mut self, ours: &[&str]) {
        let ours = format!(" {}", ours.join(" "));
        for job in &mut self.jobs {
            for index in 1..job.args.len() {
                if !is_one_of(RECORDS, &job.args[index - 1]) {
                    continue;
                }
                let line = job.args[index].as_encoded_bytes();
                if let Some(start) = line.windows(ours.len()).position(|part| part == ours.as_bytes()) {
                    job.args[index] = os_string([&line[..start], &line[start + ours.len()..]].concat());
                }
            }
        }
    }

    /// The words of a recorded command line. Spaces part them, and `\` escapes.
    pub(super) fn recorded_args(&self) -> Option<Vec<OsString>> {
        let mut pairs = self.jobs.iter().flat_map(|job| job.args.iter().tuple_windows());
        let (_, line) = pairs.find(|(flag, _)| is_one_of(RECORDS, flag))?;
        let mut bytes = line.as_encoded_bytes().iter();
        let mut words = Vec::new();
        while !bytes.as_slice().is_empty() {
            words.push(take_until(b' ', &mut bytes));
        }
        Some(words)
    }
}

fn take_word(text: &mut &[u8]) -> Option<OsString> {
    let mut bytes = text.strip_prefix(b" \"")?.iter();
    let word = take_until(b'"', &mut bytes);
    *text = bytes.as_slice();
    Some(word)
}

/// Reads past the first `end` that no `\` escapes, and gives what came before it.
fn take_until(end: u8, bytes: &mut std::slice::Iter<'_, u8>) -> OsString {
    let mut word = Vec::new();
    while let Some(&byte) = bytes.next() {
        match byte {
            b'\\' => word.extend(bytes.next()),
            _ if byte == end => break,
            _ => word.push(byte),
        }
    }
    os_string(word)
}

fn os_string(bytes: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub(super) fn strip_prefix(word: &OsStr, prefix: &str) -> Option<OsString> {
    word.as_encoded_bytes().strip_prefix(prefix.as_bytes()).map(|rest| os_string(rest.to_vec()))
}

/// Whether `word` matches a pattern. A trailing `*` matches any rest.
pub(super) fn is_one_of(patterns: &[&str], word: &OsStr) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => word.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => word == *pattern,
    })
}

pub(super) fn find_one_of<'w>(patterns: &[&str], words: &'w [OsString]) -> Option<&'w OsString> {
    words.iter().find(|word| is_one_of(patterns, word))
}

/// Fails if `path` names a pipe, as `<(...)` in a shell does.
pub(super) fn check_pipe(path: &OsStr) -> Result<(), Obstacle> {
    #[cfg(unix)]
    if fs::metadata(path).is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type())) {
        return Err(Obstacle::Pipe(path.display().to_string()));
    }
    Ok(())
}

/// One program that the driver would run.
pub(super) struct Job {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
}

impl Job {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        command
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, " \"{}\"", self.program.display())?;
        for arg in self.args.iter().map(|arg| arg.to_string_lossy()) {
            if arg.contains([' ', '"', '\\']) {
                write!(f, " {arg:?}")?;
            } else {
                write!(f, " {arg}")?;
            }
        }
        Ok(())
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
        assert_eq!(listing.messages(), "");
    }
}
