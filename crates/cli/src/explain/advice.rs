//! Estimates and advice in words, which suit the source language and the way that lanefold is run.

use std::path::Path;

use itertools::Itertools;
use lanefold::ir::Module;
use lanefold::{Advice, LoopReport, Remedy};

/// What is said of a scalar loop that has no advice.
pub(crate) const NONE: &str = "Lanefold found no flag or qualifier that would help this loop.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    C,
    Cxx,
    Rust,
    /// IR of any other origin.
    Other,
}

/// Whom advice is for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Audience {
    language: Language,
    /// Whether lanefold runs inside a build, which gives it options in `LANEFOLD_FLAGS` and a level of optimization.
    in_build: bool,
}

impl Audience {
    /// One who gives the source of `module` to a command of lanefold's.
    pub(crate) fn of(module: &Module) -> Audience {
        let text = String::from_utf8_lossy(module.source());
        let source = text.lines().take(4).find_map(|line| line.strip_prefix("source_filename = \""));
        let extension = source.and_then(|name| Path::new(name.trim_end_matches('"')).extension()?.to_str());
        let language = match extension {
            _ if text.contains("!\"rustc version ") => Language::Rust,
            Some("c" | "i" | "m") => Language::C,
            Some("cpp" | "cc" | "cxx" | "c++" | "C" | "ii" | "mm") => Language::Cxx,
            _ if text.contains("clang version ") => Language::C,
            _ => Language::Other,
        };
        Audience { language, in_build: false }
    }

    /// The same user, who builds with `lanefold cc` or `cargo lanefold`.
    pub(crate) fn in_build(self) -> Audience {
        Audience { in_build: true, ..self }
    }

    /// Each piece of a loop's advice that can be followed in this language, with its sentence.
    pub(crate) fn advice(self, report: &LoopReport) -> Vec<(&Advice, String)> {
        let sentence = |advice: &Advice| {
            let changes: Option<Vec<_>> = advice.remedies.iter().map(|&it| self.remedy(it)).collect();
            let estimate = estimate(advice.gain, "now", &advice.checks);
            Some(format!("{}: {estimate}", changes?.join("; and ")))
        };
        report.advice.iter().filter_map(|advice| Some((advice, sentence(advice)?))).collect()
    }

    /// How to make a change, unless the language has no way.
    pub(crate) fn remedy(self, remedy: Remedy) -> Option<String> {
        use Language::{C, Cxx, Other, Rust};
        let pass = |option: &str| match self.in_build {
            true => format!("put `{option}` in LANEFOLD_FLAGS"),
            false => format!("pass `{option}`"),
        };
        let disjoint = "if the arrays never overlap, declare the function's pointer parameters";
        let library = "if the rounding may change and glibc is 2.35 or newer,";
        let avx2 = "if every processor that runs it has AVX2,";
        Some(match (remedy, self.language) {
            (Remedy::Restrict | Remedy::NoMathErrno, Rust) => return None,
            (Remedy::Restrict, C) => format!("{disjoint} `restrict`"),
            (Remedy::Restrict, Cxx) => format!("{disjoint} `__restrict`"),
            (Remedy::Restrict, Other) => format!("{disjoint} `noalias`"),
            (Remedy::Reassociate, _) | (Remedy::NoSignedZeros, Rust) => {
                format!("if the rounding may change, {}", pass("--reassociate"))
            }
            (Remedy::NoSignedZeros, Other) => {
                "if the sign of a zero does not matter, give the operations `nsz`".to_owned()
            }
            (Remedy::ReadAhead, _) if self.in_build => format!("{remedy} in LANEFOLD_FLAGS"),
            (Remedy::VectorLibrary, C | Cxx) if self.in_build => {
                format!("{library} compile and link with `-fveclib=libmvec`")
            }
            (Remedy::VectorLibrary, _) if self.in_build => format!("{library} {}", pass("--veclib libmvec")),
            (Remedy::NewerProcessor, Rust) => format!("{avx2} compile with `-Ctarget-cpu=x86-64-v3`"),
            (Remedy::NewerProcessor, Other) => {
                format!("{avx2} give the function `\"target-cpu\"=\"x86-64-v3\"`")
            }
            (Remedy::SpeedOverSize, C | Cxx) if self.in_build => {
                "if the code may grow, compile with `-O3`".to_owned()
            }
            (Remedy::SpeedOverSize, Rust) if self.in_build => {
                "if the code may grow, set `opt-level = 3`".to_owned()
            }
            _ => remedy.to_string(),
        })
    }
}

/// What vector code is estimated to gain in a loop that has it.
pub(crate) fn speedup(report: &LoopReport) -> Option<String> {
    Some(estimate(report.speedup?, "scalar code", &report.all_checks()))
}

fn estimate(gain: f64, rival: &str, checks: &[String]) -> String {
    let proviso = match checks {
        [] => String::new(),
        [only] => format!(", if a check at run time passes ({only})"),
        [first, ..] => format!(", if {} checks at run time pass (the first: {first})", checks.len()),
    };
    let digits = usize::from(gain < 10.0);
    format!("an estimated {gain:.digits$}x as fast as {rival}{proviso}")
}

/// What the rewrites made of a loop that several now stand for, or of a nest.
pub(super) fn rewritten(report: &LoopReport) -> String {
    let pieces = report.pieces();
    let (all, vectorized) = (pieces.len(), pieces.iter().filter(|piece| piece.is_vectorized()).count());
    let last = report.rewrites.last().map(String::as_str);
    if !report.is_innermost {
        return match last {
            None => "vectorized across its outer iterations".to_owned(),
            Some("collapse") => "collapsed into one loop and vectorized".to_owned(),
            Some(name) if name.starts_with("jam-") => "unrolled, jammed and vectorized".to_owned(),
            Some(_) => format!("rewritten by `{}` and vectorized", report.rewrites.iter().format("` and `")),
        };
    }
    let what = match last {
        Some("distribute") => format!("distributed into {all} loops"),
        Some("guess-small-numbers") => format!("versioned into {all} loops by guessing a value"),
        Some("unswitch") => format!("versioned into {all} loops by a condition that does not change"),
        Some("split-range" | "split-at-write" | "split-at-crossing") => {
            format!("split into {all} ranges of iterations")
        }
        Some("roll") => format!("rolled up into {all} loops"),
        Some(name) => format!("rewritten by `{name}` into {all} loops"),
        None => format!("turned into {all} loops"),
    };
    format!("{what}, {vectorized} of them vectorized")
}
