//! `lanefold cc` and `lanefold c++`: clang, with lanefold in place of LLVM's loop vectorizer.
//!
//! Lanefold asks clang's driver which jobs a command line stands for (`-###`), and runs those, so response files,
//! dependency files, `-x` and linking are clang's own. A job that would run LLVM's loop vectorizer becomes three:
//!
//! ```text
//! clang -cc1 ... -vectorize-loops -o a.o a.c   =>   clang -cc1 ... -emit-llvm -o tmp.ll a.c
//!                                                   lanefold vectorize tmp.ll
//!                                                   clang -cc1 ... -o a.o tmp.ll
//! ```
//!
//! All of this is an attempt, and what its jobs print is held back until it has succeeded. A job in which nothing is
//! vectorized, or whose halves would not do what it does, runs whole. If any job fails, the driver runs the line from
//! the start. So a build that clang accepts succeeds, and every error is clang's own.

mod compilation;
mod diagnostics;
mod driver;
mod job;
mod obstacle;
mod record;
mod rehearsal;
mod remarks;
mod session;

use std::ffi::OsString;
use std::path::Path;

use self::driver::Driver;
use self::job::Listing;
use self::obstacle::{Obstacle, Stop};
pub(crate) use self::rehearsal::{Rehearsal, rehearse};
use self::remarks::Remarks;
use self::session::Session;
use crate::error::{Result, Status};
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whatever clang takes. Lanefold's own options go in the variable LANEFOLD_FLAGS
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    pub(crate) clang_args: Vec<OsString>,
}

#[derive(Clone, Copy)]
pub(crate) enum Language {
    C,
    Cxx,
}

pub(crate) fn run(language: Language, Args { clang_args }: Args) -> Result<Status> {
    let mut driver = Driver::new(language, &clang_args)?;
    let listed = output::scratch_folder()
        .map_err(Obstacle::Io)
        .and_then(|scratch| Ok((driver.list(scratch.path())?, scratch)));
    let (listing, scratch) = match listed {
        Ok(listed) => listed,
        Err(obstacle) => {
            output::eprint(&Remarks::new(&clang_args, "lanefold".as_ref()).left_to_clang(&obstacle));
            return driver.run();
        }
    };
    if listing.compilations().next().is_none() {
        return driver.run();
    }

    let options = match Options::of_build() {
        Ok(options) => options,
        Err(error) => {
            drop(scratch);
            error.exit()
        }
    };
    match attempt(&mut driver, &listing, &options, scratch.path()) {
        Ok(()) => Ok(Status::Success),
        Err(Stop::Error(error)) => Err(error),
        Err(Stop::Obstacle(obstacle)) => {
            for compilation in listing.compilations() {
                output::eprint(&compilation.remarks().left_to_clang(&obstacle));
            }
            driver.run()
        }
    }
}

/// Does the driver's work, and prints nothing of clang's unless all of it succeeds.
fn attempt(
    driver: &mut Driver<'_>,
    listing: &Listing,
    options: &Options,
    scratch: &Path,
) -> Result<(), Stop> {
    if !listing.version.optimizes_opaque_pointers() {
        output::warn(
            "lanefold needs clang 15 or newer to take part in a build, and leaves this one to clang",
        );
        return Err(Obstacle::OldClang.into());
    }
    // One job that can be split is enough to go on.
    let checks = listing.compilations().map(|compilation| compilation.check_flags(listing.version));
    checks.reduce(Result::or).transpose()?;
    listing.check_pipes()?;
    driver.do_own_work(listing, scratch)?;
    if listing.reads_stdin() {
        driver.keep_stdin(scratch)?;
    }

    let transcript = Session { driver, listing, options, scratch }.run()?;
    Ok(transcript.print()?)
}
