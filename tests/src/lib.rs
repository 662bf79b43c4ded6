//! What the file tests, properties and native tests of lanefold share.

mod options;
mod tools;

pub use options::{Options, Run};
pub use tools::{assert_llvm_accepts, is_installed, llvm_tool, say_skipped, stdout_of, tool};

#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct LibraryGuide;
