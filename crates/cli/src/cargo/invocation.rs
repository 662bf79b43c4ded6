//! One command line that cargo has for rustc.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Flags whose value may be the next word, each with the prefix that joins the two.
const JOINED: &[(&str, &str)] = &[
    ("-C", "-C"),
    ("--codegen", "-C"),
    ("-Z", "-Z"),
    ("--crate-name", "--crate-name="),
    ("--crate-type", "--crate-type="),
    ("--emit", "--emit="),
    ("--out-dir", "--out-dir="),
    ("--target", "--target="),
];

/// Why an optimized crate is left to rustc. It displays as a warning.
#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("lanefold vectorizes nothing at opt-level {0}: pass `--release`, or set `opt-level` to 2 or 3")]
    Level(String),
    #[error("lanefold leaves this crate to rustc, because `{0}` {1}")]
    Flag(String, &'static str),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Invocation {
    /// Rustc, after a workspace's wrapper if there is one, and then its arguments. Response files are expanded.
    words: Vec<Word>,
    /// Where the first response file stood.
    response_file: Option<usize>,
}

/// An argument, or one of [`JOINED`] with its value.
#[derive(Clone, Serialize, Deserialize)]
struct Word {
    /// The one spelling in which it is looked up.
    normal: String,
    /// Cargo's spelling, which the user's wrapper may rely on.
    given: Vec<String>,
}

impl Invocation {
    /// Gives `None` for what rustc will reject.
    pub(super) fn parse(args: &[OsString]) -> Option<Invocation> {
        let mut invocation = Invocation { words: Vec::new(), response_file: None };
        for arg in args {
            let arg = arg.to_str()?;
            let Some(file) = arg.strip_prefix('@') else {
                invocation.push(arg);
                continue;
            };
            invocation.response_file.get_or_insert(invocation.words.len());
            for line in fs::read_to_string(file).ok()?.lines() {
                invocation.push(line);
            }
        }
        Some(invocation)
    }

    fn push(&mut self, word: &str) {
        let joined = self.words.last().and_then(|last| JOINED.iter().find(|(flag, _)| *flag == last.normal));
        let mut given = joined.and_then(|_| self.words.pop()).map_or(Vec::new(), |flag| flag.given);
        given.push(word.to_owned());
        let mut word = match (joined, word.strip_prefix("--codegen=")) {
            (Some((_, prefix)), _) => format!("{prefix}{word}"),
            (None, Some(option)) => format!("-C{option}"),
            (None, None) if word == "-O" => "-Copt-level=3".to_owned(),
            (None, None) if word == "-g" => "-Cdebuginfo=2".to_owned(),
            (None, None) => word.to_owned(),
        };
        // Rustc takes `_` for `-` in the name of an option.
        if word.starts_with("-C") || word.starts_with("-Z") {
            let end = word.find('=').unwrap_or(word.len());
            word = word[..end].replace('_', "-") + &word[end..];
        }
        self.words.push(Word { normal: word, given });
    }

    /// Each value of a flag. One that stands alone has an empty value.
    pub(super) fn values<'a>(&'a self, flag: &str) -> impl Iterator<Item = &'a str> {
        let rests = self.words.iter().filter_map(move |word| word.normal.strip_prefix(flag));
        rests.filter_map(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('=') })
    }

    /// The value that counts, which is the last.
    pub(super) fn value(&self, flag: &str) -> Option<&str> {
        self.values(flag).last()
    }

    pub(super) fn is_on(&self, flag: &str) -> bool {
        self.value(flag).is_some_and(|value| !matches!(value, "n" | "no" | "off" | "false" | "0" | "none"))
    }

    fn lists(&self, flag: &str) -> Vec<&str> {
        self.values(flag).flat_map(|list| list.split(',')).collect()
    }

    pub(super) fn folder(&self) -> &Path {
        Path::new(self.value("--out-dir").unwrap_or_default())
    }

    pub(super) fn crate_name(&self) -> &str {
        self.value("--crate-name").unwrap_or_default()
    }

    /// What the names of its files start with, up to a dot.
    pub(super) fn stem(&self) -> String {
        format!("{}{}", self.crate_name(), self.value("-Cextra-filename").unwrap_or_default())
    }

    pub(super) fn level(&self) -> &str {
        self.value("-Copt-level").unwrap_or("0")
    }

    pub(super) fn runs_slp(&self) -> bool {
        self.level() == "3" && !self.is_on("-Cno-vectorize-slp")
    }

    /// Whether it is cargo's own, and makes code that the user's programs may run. A build script's probes are not.
    pub(super) fn makes_code(&self) -> bool {
        let emitted = self.lists("--emit");
        // Outside the dev profile, it is the libraries of build scripts and macros that cargo does not optimize.
        let is_dev = self.folder().parent().is_some_and(|profile| profile.ends_with("debug"));
        let is_for_the_build = self.crate_name().starts_with("build_script_")
            || self.level() == "0" && !is_dev
            || self.lists("--crate-type").contains(&"proc-macro");
        emitted.contains(&"link") && emitted.contains(&"dep-info") && !is_for_the_build
    }

    pub(super) fn makes_rlib(&self) -> bool {
        self.lists("--crate-type").iter().any(|&kind| kind == "lib" || kind == "rlib")
    }

    /// The archives that it writes.
    pub(super) fn archives(&self) -> Vec<PathBuf> {
        let kinds = [(self.makes_rlib(), "rlib"), (self.lists("--crate-type").contains(&"staticlib"), "a")];
        let path = |extension| self.folder().join(format!("lib{}.{extension}", self.stem()));
        kinds.into_iter().filter(|&(is_made, _)| is_made).map(|(_, extension)| path(extension)).collect()
    }

    /// Fails if rustc would vectorize no loop, or if clang's objects could not stand in for rustc's.
    pub(super) fn check(&self) -> Result<(), Obstacle> {
        let refuse = |flag: &str, why| Err(Obstacle::Flag(flag.to_owned(), why));
        if !matches!(self.level(), "2" | "3") {
            return Err(Obstacle::Level(self.level().to_owned()));
        }
        for flag in ["-Cno-vectorize-loops", "-Cno-prepopulate-passes"] {
            if self.is_on(flag) {
                return refuse(flag, "turns the loop vectorizer off");
            }
        }
        // Cargo itself passes this for the rlibs of an LTO build, whose code is made along with the program.
        let is_only_rlib = self.makes_rlib() && self.lists("--crate-type").len() == 1;
        if self.is_on("-Clinker-plugin-lto") && !is_only_rlib {
            return refuse("-Clinker-plugin-lto", "has the linker make the code");
        }
        if self.is_on("-Csplit-debuginfo") && self.is_on("-Cdebuginfo") {
            return refuse("-Csplit-debuginfo", "ties rustc's objects to other files");
        }
        if self.is_on("-Clinker-flavor") && !self.is_on("-Clinker") {
            return refuse("-Clinker-flavor", "without `-Clinker` does not say which linker to run");
        }
        let is_usual = |kind: &&str| matches!(*kind, "link" | "dep-info" | "metadata");
        if let Some(kind) = self.lists("--emit").into_iter().find(|kind| !is_usual(kind)) {
            return refuse(&format!("--emit={kind}"), "would show other code than is linked");
        }
        for flag in ["-Zsanitizer", "-Zcodegen-backend", "-Zemit-stack-sizes", "-Ztemps-dir"] {
            if self.is_on(flag) {
                return refuse(flag, "changes how objects are made");
            }
        }
        Ok(())
    }

    /// The same command line with another `--out-dir`.
    pub(super) fn writing_to(&self, folder: &Path) -> Invocation {
        let (mut changed, folder) = (self.clone(), folder.display().to_string());
        for word in changed.words.iter_mut().filter(|word| word.normal.starts_with("--out-dir=")) {
            *word = Word {
                normal: format!("--out-dir={folder}"),
                given: vec!["--out-dir".into(), folder.clone()],
            };
        }
        changed
    }

    /// The command line with `ours` at its end. It has `response_file` in place of any that it had.
    pub(super) fn with(&self, ours: Vec<String>, response_file: &Path) -> std::io::Result<Vec<String>> {
        // Rustc's cache would save little, since each of its 256 small modules would go through clang every time.
        let kept = |words: &[Word]| -> Vec<String> {
            let words = words.iter().filter(|word| !word.normal.starts_with("-Cincremental="));
            words.flat_map(|word| word.given.clone()).collect()
        };
        let (before, after) = self.words.split_at(self.response_file.unwrap_or(self.words.len()));
        let mut words = kept(before);
        let rest = [kept(after), ours].concat();
        if self.response_file.is_some() {
            fs::write(response_file, rest.join("\n"))?;
            words.push(format!("@{}", response_file.display()));
        } else {
            words.extend(rest);
        }
        Ok(words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn every_spelling_of_an_option_is_read_and_the_last_wins() {
        for last in
            ["-O", "-Copt-level=3", "-C opt_level=3", "--codegen opt-level=3", "--codegen=opt-level=3"]
        {
            assert_eq!(parse(&format!("rustc -C opt-level=s {last}")).level(), "3", "{last}");
        }
        assert_eq!(parse("rustc -Clinker=a_b -Clinker-flavor=gcc").value("-Clinker"), Some("a_b"));
    }

    #[test]
    fn a_response_file_is_read_and_written_anew() {
        let folder = tempfile::tempdir().unwrap();
        let (theirs, ours) = (folder.path().join("theirs"), folder.path().join("ours"));
        fs::write(&theirs, "--out-dir\na b\n-C\nincremental=c\n").unwrap();
        let rustc = Invocation::parse(&["rustc".into(), format!("@{}", theirs.display()).into()]).unwrap();
        assert_eq!(rustc.folder(), "a b");
        let words = rustc.with(vec!["-Csave-temps".to_owned()], &ours).unwrap();
        assert_eq!(words, ["rustc".to_owned(), format!("@{}", ours.display())]);
        assert_eq!(fs::read_to_string(ours).unwrap(), "--out-dir\na b\n-Csave-temps");
    }

    #[test]
    fn flags_that_clang_cannot_follow_are_obstacles() {
        for flags in [
            "-Copt-level=z",
            "-Cno-vectorize-loops",
            "--crate-type bin -Clinker-plugin-lto",
            "-g -Csplit-debuginfo=packed",
            "--emit asm",
            "-Z sanitizer=address",
        ] {
            assert!(parse(&format!("rustc -O {flags}")).check().is_err(), "{flags}");
        }
        for flags in ["--crate-type lib -Clinker-plugin-lto", "-g -Csplit-debuginfo=off", "-Clto=fat"] {
            assert!(parse(&format!("rustc -O {flags}")).check().is_ok(), "{flags}");
        }
    }
}
