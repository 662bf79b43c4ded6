//! Clang's driver: asking it for a command line's jobs, and leaving the line to it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anstream::{AutoStream, ColorChoice};

use super::Language;
use super::job::{Listing, check_pipe, find_one_of, strip_prefix};
use super::obstacle::Obstacle;
use crate::error::{Error, Result, Status};
use crate::tools::{self, CLANG};

/// Flags that the driver acts on while it runs the jobs.
const LEFT_TO_DRIVER: &[&str] = &[
    "-###",
    "-fdriver-only",
    "-fproc-stat-report*",
    "-gen-cdb-fragment-path",
    "-gen-reproducer*",
    "-working-directory*",
];

/// Clang, with the user's command line.
pub(super) struct Driver<'a> {
    program: OsString,
    language: Language,
    args: &'a [OsString],
    /// A copy of standard input, once it has been read.
    stdin: Option<PathBuf>,
}

impl<'a> Driver<'a> {
    pub(super) fn new(language: Language, args: &'a [OsString]) -> Result<Driver<'a>> {
        Ok(Driver { program: CLANG.command()?.get_program().to_owned(), language, args, stdin: None })
    }

    /// Clang, as yet without the user's arguments.
    fn command(&self) -> Command {
        let mut clang = Command::new(&self.program);
        if let Language::Cxx = self.language {
            clang.arg("--driver-mode=g++");
        }
        clang
    }

    /// Runs the command line as if lanefold were not there.
    pub(super) fn run(&self) -> Result<Status> {
        let mut clang = self.command();
        clang.args(self.args).stdin(self.stdin()?);
        let status = clang.status().map_err(Error::io("run", &self.program))?;
        Ok(tools::forwarded(&self.program, status))
    }

    /// Runs a job, or half of one, and captures what it prints.
    pub(super) fn capture(&self, command: &mut Command) -> Result<Output, Obstacle> {
        command.stdin(self.stdin().map_err(Obstacle::Io)?);
        command.output().map_err(Error::io("run", command.get_program())).map_err(Obstacle::Io)
    }

    /// The contents of the library that the command line would link by this name, if clang can find it.
    pub(super) fn library(&self, name: &str) -> Option<Vec<u8>> {
        let mut clang = self.command();
        let printed = clang.arg(format!("-print-file-name={name}")).args(self.args).output().ok()?.stdout;
        let path = Path::new(str::from_utf8(&printed).ok()?.trim_end());
        // Clang repeats the bare name of a file that it does not find.
        std::fs::read(path).ok().filter(|_| path != Path::new(name))
    }

    /// Copies standard input, so that a source which comes that way can be compiled again.
    pub(super) fn keep_stdin(&mut self, scratch: &Path) -> Result<()> {
        let path = scratch.join("stdin");
        File::create(&path)
            .and_then(|mut copy| io::copy(&mut io::stdin(), &mut copy))
            .map_err(Error::io("copy standard input to", &path))?;
        self.stdin = Some(path);
        Ok(())
    }

    fn stdin(&self) -> Result<Stdio> {
        let Some(path) = &self.stdin else { return Ok(Stdio::inherit()) };
        Ok(File::open(path).map_err(Error::io("read", path))?.into())
    }

    fn response_files(&self) -> impl Iterator<Item = OsString> {
        self.args.iter().filter_map(|arg| strip_prefix(arg, "@"))
    }

    /// The jobs of the command line. It has none if the driver rejects it.
    pub(super) fn list(&self, scratch: &Path) -> Result<Listing, Obstacle> {
        for file in self.response_files() {
            check_pipe(&file)?;
        }
        let mut ours = vec!["-###"];
        // The driver decides on colour by looking at its own standard error, which here is a pipe.
        if io::stderr().is_terminal() && AutoStream::choice(&io::stderr()) != ColorChoice::Never {
            ours.push("-fcolor-diagnostics");
        }
        let mut listing = ask(self.command().args(&ours).args(self.args), scratch)?;
        listing.unrecord(&ours);
        Ok(listing)
    }

    /// The user's arguments, with what response files and configuration files hold in their place.
    fn all_args(&self, listing: &Listing, scratch: &Path) -> Result<Vec<OsString>, Obstacle> {
        if self.response_files().next().is_none() && !listing.has_configuration_file() {
            return Ok(self.args.to_vec());
        }
        // Asked to record its arguments in the debug information, the driver gives all of them to its jobs.
        let (flags, inputs) = self.args.split_at(self.args.iter().take_while(|&arg| arg != "--").count());
        let mut clang = self.command();
        clang.arg("-###").args(flags).arg("-grecord-command-line").args(inputs);
        let mut listing = ask(&mut clang, scratch)?;
        listing.unrecord(&["-###"]);
        listing.recorded_args().ok_or(Obstacle::HiddenArguments)
    }

    /// Has the driver do what belongs to no job: it writes the entries of a compilation database.
    pub(super) fn do_own_work(&self, listing: &Listing, scratch: &Path) -> Result<(), Obstacle> {
        let args = self.all_args(listing, scratch)?;
        if let Some(flag) = find_one_of(LEFT_TO_DRIVER, &args) {
            return Err(Obstacle::DriverFlag(flag.display().to_string()));
        }
        let Some(database) = database_path(&args) else { return Ok(()) };
        tools::run(self.command().arg("-fdriver-only").args(self.args)).map_err(Obstacle::Io)?;
        if !fs::symlink_metadata(&database).is_ok_and(|file| file.is_file()) {
            return Err(Obstacle::DriverFlag("-MJ".to_owned()));
        }
        // An entry holds the driver's arguments, and this one is not the user's.
        fs::read_to_string(&database)
            .and_then(|entries| fs::write(&database, entries.replace(r#", "-fdriver-only""#, "")))
            .map_err(Error::io("rewrite", &database))
            .map_err(Obstacle::Io)
    }
}

fn ask(clang: &mut Command, scratch: &Path) -> Result<Listing, Obstacle> {
    // The driver names its intermediate files now. In our folder, nobody else can take those names.
    let answer = tools::capture(clang.env("TMPDIR", scratch)).map_err(Obstacle::Io)?;
    let mut listing = Listing::parse(&answer.stderr);
    if !answer.status.success() || listing.has_error() {
        listing.jobs.clear();
    }
    Ok(listing)
}

/// The file of the last `-MJ FILE` or `-MJFILE`.
fn database_path(args: &[OsString]) -> Option<OsString> {
    let index = args.iter().rposition(|arg| arg.as_encoded_bytes().starts_with(b"-MJ"))?;
    if args[index] == "-MJ" { args.get(index + 1).cloned() } else { strip_prefix(&args[index], "-MJ") }
}
