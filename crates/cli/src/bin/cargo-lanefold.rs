//! The program that cargo runs for `cargo lanefold`. It hands its command line to the `lanefold` that is installed
//! beside it, so that the vectorizer is linked only once.

use std::env;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let lanefold = env::current_exe().unwrap_or_default().with_file_name("lanefold");
    let mut command = Command::new(&lanefold);
    // Our own name goes along, since it says whether we were started as a linker.
    command.arg("--from-cargo").args(env::args_os());
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let error = "`cargo lanefold` works only on Linux";
    eprintln!("error: cannot run `{}`: {error}", lanefold.display());
    ExitCode::from(2)
}
