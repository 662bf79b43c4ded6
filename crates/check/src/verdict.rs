//! What a check found.

use std::fmt::{self, Display};

use thiserror::Error;

use crate::error::RunError;

/// Whether a new function refines an old one, as far as the inputs tried can tell.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// No input showed a difference, and the inputs reached the new code.
    Pass(Coverage),
    /// An input showed a difference.
    Differs(Box<Difference>),
    /// No input showed a difference, but too little ran for that to mean much.
    Inconclusive(Doubt),
}

impl Verdict {
    /// Whether this is a pass.
    pub fn is_pass(&self) -> bool {
        matches!(self, Verdict::Pass(_))
    }
}

/// How much a check tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The inputs on which the two functions agreed.
    pub inputs: u32,
    /// Those of them that entered one of the widest new loops.
    pub entered: u32,
    /// The inputs that proved nothing, mostly because the old function is undefined on them.
    pub skipped: u32,
    /// The loops that the transform added.
    pub new_loops: u32,
    /// Those of them that ran.
    pub new_loops_run: u32,
    /// Whether alignment, `readonly`, `llvm.assume` and the like were ignored in both functions, because the old one
    /// breaks such a promise on every input that would have entered the new loops.
    pub ignored_promises: bool,
}

/// An input on which the new function does not refine the old.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The name and value of each argument, then of each other object that was read. In an array, `_` is an
    /// element whose value does not matter, and `|` is where the pointer points if that is not the start.
    pub arguments: Vec<(String, String)>,
    /// The first thing that differs.
    pub mismatch: Mismatch,
}

/// A way in which the new function differs from the old.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// The results differ.
    #[error("the result is {new}, and should be {old}")]
    Result {
        /// The old function's.
        old: String,
        /// The new function's.
        new: String,
    },
    /// Memory differs after the call.
    #[error("{place} is {new}, and should be {old}")]
    Memory {
        /// Where, such as `%a[3]`.
        place: String,
        /// What the old function left there.
        old: String,
        /// What the new function left there.
        new: String,
    },
    /// The new function writes where the old one does not.
    #[error("`{instruction}` writes {place}, which the old function does not write")]
    StrayWrite {
        /// Where, such as `%a[3]`.
        place: String,
        /// The store.
        instruction: String,
    },
    /// The new function is undefined, or does not return.
    #[error("the new function fails: {0}")]
    Fails(RunError),
    /// The calls of unknown functions differ.
    #[error("call {number} is {new}, and should be {old}")]
    Call {
        /// The position among the calls of unknown functions, from 1.
        number: usize,
        /// The old function's call, such as `@f(1, %a)`, or `absent`.
        old: String,
        /// The new function's.
        new: String,
    },
    /// An operation has a fast-math flag that the old function does not grant it. No input is needed to show that.
    #[error("`{instruction}` is {flag}, which the old function does not allow")]
    Flag {
        /// The flag, such as `arcp`.
        flag: String,
        /// The operation.
        instruction: String,
    },
}

/// Why a check proves too little.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// The functions differ in their types, or their modules in pointer size or byte order.
    #[error("the functions differ in signature or data layout")]
    Incomparable,
    /// No input could be compared. This holds why the first could not.
    #[error("no input was defined{}", because(.0))]
    NoDefinedInput(Option<RunError>),
    /// No input that could be compared entered a loop that the transform added.
    #[error("no input entered the new loop at {header}{}", because(.obstacle))]
    LoopNotEntered {
        /// The loop's header.
        header: String,
        /// Why the first input that was skipped could not be compared.
        obstacle: Option<RunError>,
    },
    /// On an input where the old function is defined, the new one reached something that the interpreter cannot run.
    #[error("the new function cannot be followed ({0})")]
    NewNotInterpreted(RunError),
}

fn because(obstacle: &Option<RunError>) -> String {
    obstacle.as_ref().map_or_else(String::new, |obstacle| format!(" ({obstacle})"))
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Verdict::Pass(coverage) => write!(f, "pass: {coverage}"),
            Verdict::Differs(difference) => write!(f, "differs: {difference}"),
            Verdict::Inconclusive(doubt) => write!(f, "inconclusive: {doubt}"),
        }
    }
}

impl Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.inputs, if self.inputs == 1 { "input agrees" } else { "inputs agree" })?;
        if self.new_loops > 0 {
            write!(f, ", {} entered a new loop", self.entered)?;
        }
        if self.new_loops_run < self.new_loops {
            write!(f, ", {} of {} new loops ran", self.new_loops_run, self.new_loops)?;
        }
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)?;
        }
        if self.ignored_promises {
            write!(f, ", but only with the old function's false promises ignored")?;
        }
        Ok(())
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mismatch.fmt(f)?;
        self.arguments.iter().try_for_each(|(name, value)| write!(f, "\n  {name} = {value}"))
    }
}
