//! The ways in which a run ends early.

use thiserror::Error;

/// A kind of undefined behaviour.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undefined {
    /// A divisor is zero or poison.
    #[error("division by zero or by poison")]
    DivisionByZero,
    /// The least signed value, or poison, is divided by -1.
    #[error("signed division overflows")]
    DivisionOverflow,
    /// The condition of a `br` or `switch` is poison.
    #[error("branch on poison")]
    BranchOnPoison,
    /// An address or size is poison.
    #[error("access through a poison address")]
    PoisonAddress,
    /// A lane of a mask is poison.
    #[error("poison in a mask")]
    PoisonMask,
    /// An access is not wholly inside a live object.
    #[error("access outside its object")]
    OutOfBounds,
    /// A read ahead touches a page that holds nothing of its object.
    #[error("read ahead into a page that may not be mapped")]
    PageFault,
    /// An address lacks the alignment that its access promises.
    #[error("false alignment")]
    Misaligned,
    /// A write goes to a constant, or through a `readonly` parameter.
    #[error("write to read-only memory")]
    ReadOnly,
    /// Modified memory is accessed both through a `noalias` parameter and otherwise.
    #[error("violation of noalias")]
    NoAlias,
    /// Two accesses overlap, though their `!tbaa` or alias scopes say that they cannot.
    #[error("violation of alias metadata")]
    AliasMetadata,
    /// `free` is given something other than a live allocation.
    #[error("free of what is not allocated")]
    BadFree,
    /// The condition of an `llvm.assume` is false or poison.
    #[error("false assumption")]
    FalseAssumption,
    /// An `unreachable` is reached.
    #[error("reached unreachable")]
    Unreachable,
    /// A value that is `noundef` is poison, perhaps because another promise about it is false.
    #[error("poison where noundef is promised")]
    NoUndef,
    /// A function that is `noreturn` returns.
    #[error("return despite noreturn")]
    NoReturn,
}

/// Why a run gave no result.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunError {
    /// The function's behaviour is undefined on this input.
    #[error("undefined behaviour: {cause}, at `{instruction}`")]
    Undefined {
        /// What went wrong.
        cause: Undefined,
        /// The instruction, as text.
        instruction: String,
    },
    /// The function ran for longer than its fuel allows.
    #[error("out of fuel: the function may never return")]
    OutOfFuel,
    /// The interpreter has no meaning for an instruction that was reached.
    #[error("cannot interpret `{instruction}`")]
    Unsupported {
        /// The instruction, as text.
        instruction: String,
    },
    /// The run needs more memory, objects, registers or nested calls than the interpreter allows.
    #[error("the run passes the interpreter's limits on memory or call depth")]
    MemoryLimit,
    /// The arguments do not suit the function.
    #[error(transparent)]
    Arguments(#[from] ArgumentError),
}

/// Why arguments do not suit a function.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentError {
    /// There are too few or too many.
    #[error("the function takes {expected} arguments, but was given {given}")]
    Count {
        /// The number of parameters.
        expected: usize,
        /// The number of arguments.
        given: usize,
    },
    /// One is not a value of its parameter's type.
    #[error("`{given}` does not suit parameter {parameter}, which takes {expected}")]
    Mismatch {
        /// The parameter, such as `%n`.
        parameter: String,
        /// What it takes.
        expected: String,
        /// The text at fault.
        given: String,
    },
}

/// A [`RunError`] before it is put into words. Most are never shown, so this costs nothing to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Undefined(Undefined),
    /// The new function wrote to this location, and the old one did not.
    StrayWrite(u64),
    /// The new function called an unknown function, and the old one did not call it at this point.
    StrayCall,
    /// An unknown function that never returns was called. If it `unwinds`, callers may still look at memory.
    Halt {
        unwinds: bool,
    },
    OutOfFuel,
    Unsupported,
    MemoryLimit,
}

impl From<Undefined> for Stop {
    fn from(cause: Undefined) -> Stop {
        Stop::Undefined(cause)
    }
}

impl Stop {
    /// Whether a run that ignored the promises of its function could have gone on.
    pub(crate) fn is_false_promise(self) -> bool {
        use Undefined::*;
        matches!(self, Stop::Undefined(Misaligned | ReadOnly | FalseAssumption | NoUndef))
    }

    pub(crate) fn at(self, instruction: String) -> RunError {
        match self {
            Stop::Undefined(cause) => RunError::Undefined { cause, instruction },
            Stop::StrayWrite(_) => RunError::Undefined { cause: Undefined::ReadOnly, instruction },
            Stop::OutOfFuel => RunError::OutOfFuel,
            Stop::StrayCall | Stop::Halt { .. } | Stop::Unsupported => RunError::Unsupported { instruction },
            Stop::MemoryLimit => RunError::MemoryLimit,
        }
    }
}
