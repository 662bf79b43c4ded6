//! Lanefold's answers to `-Rpass=loop-vectorize` and its kin, and to `-fsave-optimization-record`, in the form of clang's.
//!
//! They must be true of the object. LLVM's vectorizer may take a loop that lanefold left, and then its remark stands and
//! lanefold's goes. All else that it says is left out.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::Path;

use itertools::Itertools;
use lanefold::ir::SourceLocation;
use lanefold::{LoopReport, Report};
use regex_lite::Regex;

use super::obstacle::Obstacle;
use super::record::TakenLoop;
use crate::explain;
use crate::explain::advice::{self, Audience};

/// The pass that lanefold's remarks go by.
pub(super) const PASS: &str = "loop-vectorize";

const RECORD_FILE: &str = "-opt-record-file";
const RECORD_FORMAT: &str = "-opt-record-format";
const RECORD_PASSES: &str = "-opt-record-passes";

/// The flags of a job that ask for a record. The next word is the value of each.
pub(super) const RECORD_FLAGS: &[&str] = &[RECORD_FILE, RECORD_FORMAT, RECORD_PASSES];

/// A group of remarks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    Passed,
    Missed,
    Analysis,
}

impl Group {
    /// What follows `-R` in its flag.
    fn name(self) -> &'static str {
        match self {
            Group::Passed => "pass",
            Group::Missed => "pass-missed",
            Group::Analysis => "pass-analysis",
        }
    }
}

/// One thing that lanefold says of a loop.
pub(super) struct Remark {
    pub(super) group: Group,
    /// Its name in a record.
    pub(super) name: &'static str,
    pub(super) function: String,
    pub(super) location: Option<SourceLocation>,
    /// The pieces of its message, each with its key in a record.
    pub(super) parts: Vec<(&'static str, String)>,
}

/// What lanefold made of a job's loops.
pub(super) struct Verdicts {
    pub(super) report: Report,
    pub(super) audience: Audience,
    /// Whether the job's output is optimized again when it is linked.
    pub(super) is_before_lto: bool,
}

impl Verdicts {
    /// The remarks on each loop, but for those that LLVM's vectorizer has `taken`.
    pub(super) fn remarks(&self, taken: &[TakenLoop]) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for (function, loops) in &self.report.loops.iter().chunk_by(|each| &each.function) {
            let loops = loops.collect_vec();
            let place = |each: &LoopReport| each.place.location.as_ref().map(|at| (at.line, at.column));
            let taken = taken.iter().filter(|it| it.function == *function).map(|it| it.line_and_column);
            let taken = taken.collect_vec();
            // A loop that LLVM puts in another place, such as a library's header, may be any of them.
            let is_unsure = taken.iter().any(|&at| !loops.iter().any(|each| place(each) == at));
            for each in loops {
                if each.is_vectorized() || !is_unsure && !taken.contains(&place(each)) {
                    remarks.extend(self.on_loop(each));
                }
            }
        }
        remarks
    }

    fn on_loop(&self, report: &LoopReport) -> Vec<Remark> {
        let remark = |group, name, parts| Remark {
            group,
            name,
            function: report.function.clone(),
            location: report.place.location.clone(),
            parts,
        };
        let words = |text: &str| ("String", text.to_owned());
        let mut remarks = Vec::new();
        if let Some(shape) = explain::chosen_shape(report) {
            let parts = vec![
                words("vectorized loop (vectorization width: "),
                ("VectorizationFactor", shape.vf.to_string()),
                words(", interleaved count: "),
                ("InterleaveCount", shape.uf.to_string()),
                words(")"),
            ];
            remarks.push(remark(Group::Passed, "Vectorized", parts));
            if let Some(speedup) = advice::speedup(report) {
                let text = format!("{}: {speedup}", explain::verdict(report));
                remarks.push(remark(Group::Analysis, "Estimate", vec![words(&text)]));
            }
        } else if report.is_innermost {
            let missed =
                format!("loop not vectorized{}", if self.is_before_lto { " before linking" } else { "" });
            remarks.push(remark(Group::Missed, "MissedDetails", vec![words(&missed)]));
            for reason in report.reasons.iter().unique_by(|reason| &reason.message) {
                let text = format!("{missed}: {}: {}", reason.code, reason.message);
                remarks.push(remark(Group::Analysis, reason.code, vec![words(&text)]));
            }
        }
        for (_, text) in self.audience.advice(report) {
            remarks.push(remark(Group::Analysis, "Advice", vec![words(&text)]));
        }
        remarks
    }
}

/// The remarks that some flags ask for.
pub(super) struct Remarks<'a> {
    flags: &'a [OsString],
    /// Where a remark is that has no line.
    source: &'a OsStr,
}

impl<'a> Remarks<'a> {
    pub(super) fn new(flags: &'a [OsString], source: &'a OsStr) -> Remarks<'a> {
        Remarks { flags, source }
    }

    /// The last flag that speaks of a group decides.
    fn wants(&self, group: Group) -> bool {
        let covers = |name: &str| name == group.name() || name == "everything";
        for request in self.flags.iter().rev().filter_map(|flag| flag.to_str()?.strip_prefix("-R")) {
            if covers(request) {
                return true;
            }
            if request.strip_prefix("no-").is_some_and(covers) {
                return false;
            }
            if let Some((name, pattern)) = request.split_once('=')
                && name == group.name()
            {
                return matches_pass(pattern);
            }
        }
        false
    }

    fn value_of(&self, name: &str) -> Option<&'a OsStr> {
        let pairs = self.flags.iter().tuple_windows();
        pairs.filter(|(flag, _)| *flag == name).last().map(|(_, value)| value.as_os_str())
    }

    /// Where the job's record goes, if it has one.
    pub(super) fn record_file(&self) -> Option<&'a Path> {
        self.value_of(RECORD_FILE).map(Path::new)
    }

    pub(super) fn is_record_binary(&self) -> bool {
        self.value_of(RECORD_FORMAT).is_some_and(|format| format == "bitstream")
    }

    /// Whether there is a record, and it is to hold the remarks of the loop vectorizer.
    pub(super) fn records_verdicts(&self) -> bool {
        self.record_file().is_some()
            && self.value_of(RECORD_PASSES).is_none_or(|passes| matches_pass(&passes.to_string_lossy()))
    }

    pub(super) fn wants_advice(&self) -> bool {
        self.wants(Group::Analysis) || self.records_verdicts()
    }

    /// Whether it matters which loops LLVM's vectorizer takes, or there is a record for another reason.
    pub(super) fn needs_record(&self) -> bool {
        self.wants(Group::Missed) || self.wants(Group::Analysis) || self.record_file().is_some()
    }

    /// Flags that have a job write to `path` the remarks that the user's record needs, and those of the loop vectorizer.
    pub(super) fn flags_to_record(&self, path: &Path) -> Vec<OsString> {
        if !self.needs_record() {
            return Vec::new();
        }
        let passes = match (self.record_file(), self.value_of(RECORD_PASSES)) {
            (None, _) => Some(PASS.to_owned()),
            (Some(_), passes) => passes.map(|passes| format!("({})|^{PASS}$", passes.display())),
        };
        let mut flags = vec![RECORD_FILE.into(), path.into(), RECORD_FORMAT.into(), "yaml".into()];
        flags.extend(passes.into_iter().flat_map(|passes| [RECORD_PASSES.into(), passes.into()]));
        flags
    }

    /// Those of `remarks` that are asked for, as diagnostics.
    pub(super) fn print(&self, remarks: &[Remark]) -> String {
        let wanted = [Group::Passed, Group::Missed, Group::Analysis].into_iter().filter(|&it| self.wants(it));
        let wanted = wanted.collect_vec();
        let mut text = String::new();
        for remark in remarks.iter().filter(|remark| wanted.contains(&remark.group)) {
            let at = match &remark.location {
                Some(at) => format!("{}:{}:{}", at.file, at.line, at.column),
                None => self.source.display().to_string(),
            };
            text += &line(remark.group, at, remark.parts.iter().map(|(_, text)| text).format(""));
        }
        text
    }

    /// Says that clang compiles the source alone, and why.
    pub(super) fn left_to_clang(&self, obstacle: &Obstacle) -> String {
        if !self.wants(Group::Missed) {
            return String::new();
        }
        line(
            Group::Missed,
            self.source.display(),
            format!("lanefold leaves this job to clang whole: {obstacle}"),
        )
    }
}

fn matches_pass(pattern: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(PASS))
}

fn line(group: Group, at: impl Display, message: impl Display) -> String {
    format!("{at}: remark: {message} [-R{}={PASS}]\n", group.name())
}
