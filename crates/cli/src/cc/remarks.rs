//! Lanefold's answers to `-Rpass=loop-vectorize` and its kin, in the form of clang's.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;

use lanefold::Report;
use regex_lite::Regex;

use super::obstacle::Obstacle;
use crate::explain;

/// A group of remarks.
#[derive(Clone, Copy)]
enum Group {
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

/// The remarks that some flags ask for.
pub(super) struct Remarks<'a> {
    /// What follows `-R` in each flag.
    requests: Vec<&'a str>,
    /// Where a remark is that has no line.
    source: &'a OsStr,
}

impl<'a> Remarks<'a> {
    pub(super) fn new(flags: &'a [OsString], source: &'a OsStr) -> Remarks<'a> {
        let requests = flags.iter().filter_map(|flag| flag.to_str()?.strip_prefix("-R")).collect();
        Remarks { requests, source }
    }

    /// The last flag that speaks of a group decides.
    fn wants(&self, group: Group) -> bool {
        let covers = |name: &str| name == group.name() || name == "everything";
        for request in self.requests.iter().rev() {
            if covers(request) {
                return true;
            }
            if request.strip_prefix("no-").is_some_and(covers) {
                return false;
            }
            if let Some((name, pattern)) = request.split_once('=')
                && name == group.name()
            {
                return Regex::new(pattern).is_ok_and(|pattern| pattern.is_match("loop-vectorize"));
            }
        }
        false
    }

    fn line(group: Group, at: impl Display, message: impl Display) -> String {
        format!("{at}: remark: {message} [-R{}=loop-vectorize]\n", group.name())
    }

    /// The verdict on each loop.
    pub(super) fn verdicts(&self, report: &Report) -> String {
        let [passed, missed, analysis] =
            [Group::Passed, Group::Missed, Group::Analysis].map(|it| self.wants(it));
        let mut text = String::new();
        for each in &report.loops {
            let at = match &each.place.location {
                Some(at) => format!("{}:{}:{}", at.file, at.line, at.column),
                None => self.source.display().to_string(),
            };
            if let Some(shape) = explain::chosen_shape(each) {
                if passed {
                    let message = format!(
                        "vectorized loop (vectorization width: {}, interleaved count: {})",
                        shape.vf, shape.uf
                    );
                    text += &Remarks::line(Group::Passed, &at, message);
                }
            } else if each.is_innermost {
                if missed {
                    text += &Remarks::line(Group::Missed, &at, "loop not vectorized");
                }
                if analysis {
                    for reason in &each.reasons {
                        let message = format!("loop not vectorized: {}: {}", reason.code, reason.message);
                        text += &Remarks::line(Group::Analysis, &at, message);
                    }
                }
            }
        }
        text
    }

    /// Says that clang compiles the source alone, and why.
    pub(super) fn left_to_clang(&self, obstacle: &Obstacle) -> String {
        let mut text = match obstacle {
            // Without a loop, nothing is missed.
            Obstacle::NothingVectorized(report) if report.loops.is_empty() => return String::new(),
            Obstacle::NothingVectorized(report) => self.verdicts(report),
            _ => String::new(),
        };
        if self.wants(Group::Missed) {
            let message = format!("lanefold leaves this job to clang whole: {obstacle}");
            text += &Remarks::line(Group::Missed, self.source.display(), message);
        }
        text
    }
}

/// What a second half printed, with its remarks as clang words them when it has the source.
pub(super) fn of_second_half(messages: &str) -> String {
    if messages.is_empty() {
        return String::new();
    }
    let place_last = Regex::new(r"^(.*?remark: )(.+?:\d+:\d+: )").expect("the pattern is valid");
    let mut text = String::new();
    for line in messages.split_inclusive('\n') {
        // LLVM's vectorizer says this of every loop that no pragma forces, lanefold's vector loops among them.
        if !line.contains("only vectorizing loops that explicitly request it") {
            text += &place_last.replace(line, "$2$1");
        }
    }
    text
}
