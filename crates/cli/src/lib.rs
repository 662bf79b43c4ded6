//! The `lanefold` program: the only part of lanefold that touches files, processes and terminals.
//!
//! Each command is a module with its arguments and a `run` function. A command returns its exit status, or an
//! [`Error`], which prints as a diagnostic and exits with 2. Besides [`main`], the crate exposes the machinery of
//! `lanefold bench` for the benchmarks to share.

mod bench;
mod calibrate;
mod cargo;
mod cc;
mod check;
mod command;
mod diff;
mod dot;
mod error;
mod excerpt;
mod explain;
mod fuzz;
mod input;
mod names;
mod opt;
mod options;
mod output;
mod packing;
mod plan;
mod project;
mod report;
mod run;
mod tools;
mod vectorize;

use std::process::ExitCode;

pub use bench::{Timings, time_kernel, time_kernel_with_cc};
pub use error::Error;

/// Runs the program on the arguments of this process.
pub fn main() -> ExitCode {
    let status = command::run(std::env::args_os().collect()).unwrap_or_else(|error| {
        output::eprint(&error.render());
        error.status()
    });
    status.into()
}
