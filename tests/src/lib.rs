//! What the file tests, properties and native tests of lanefold share.

mod options;
mod tools;

pub use options::{Options, Run};
pub use tools::{assert_llvm_accepts, llvm_tool, stdout_of, tool};
