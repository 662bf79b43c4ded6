//! An LLVM IR interpreter, a refinement checker and proptest strategies for loops.
//!
//! The [`Interpreter`] runs a function with LLVM's rules for poison and undefined behaviour. The [`Checker`]
//! runs two on inputs that it makes itself, and asks whether the second refines the first. Both see only IR,
//! so they share no assumption with the transform that they judge.

mod checker;
mod datum;
mod error;
mod input;
mod interpreter;
mod lane;
mod loops;
mod machine;
mod memory;
mod program;
mod random;
mod verdict;

pub use checker::Checker;
pub use datum::{Datum, Number};
pub use error::{ArgumentError, RunError, Undefined};
pub use interpreter::{Interpreter, Outcome};
/// The version of proptest whose strategies [`generate`] gives.
pub use proptest;
pub use verdict::{Coverage, Difference, Doubt, Mismatch, Verdict};

pub mod generate;
