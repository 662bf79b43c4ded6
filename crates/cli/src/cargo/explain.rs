//! `cargo lanefold explain` and `report`: a build that keeps the IR of the workspace's own crates, with line tables.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::backend::Backend;
use super::build::{Build, Metadata, Workspace};
use super::staging::{self, Module};
use crate::error::{Error, Result, Status};
use crate::options::Options;
use crate::project::{Project, Unit};
use crate::tools::{self, CARGO};
use crate::{explain, output, report};

/// A variable that differs in each run, so that cargo compiles the workspace's crates again and no others.
const OF_MEMBERS: &str = "LANEFOLD_SURVEY";

/// The same for their dependencies. It is set only in a run that looks at those.
const OF_DEPENDENCIES: &str = "LANEFOLD_SURVEY_ALL";

/// Cargo's flags that need no `--` before them: the long name, the short one, and what the value is called.
const CARGO_FLAGS: &[(&str, Option<char>, Option<&str>)] = &[
    ("package", Some('p'), Some("SPEC")),
    ("workspace", None, None),
    ("lib", None, None),
    ("bin", None, Some("NAME")),
    ("example", None, Some("NAME")),
    ("test", None, Some("NAME")),
    ("bench", None, Some("NAME")),
    ("all-targets", None, None),
    ("features", Some('F'), Some("FEATURES")),
    ("all-features", None, None),
    ("no-default-features", None, None),
    ("release", Some('r'), None),
    ("manifest-path", None, Some("PATH")),
    ("target-dir", None, Some("FOLDER")),
    ("locked", None, None),
    ("offline", None, None),
];

#[derive(Parser)]
#[command(bin_name = "cargo lanefold", no_binary_name = true, args_override_self = true)]
enum Command {
    /// Say how each loop of the workspace is vectorized, or why it is not
    Explain(explain::Settings),
    /// Write one HTML page about the loops of the workspace
    Report(report::Settings),
}

/// `args` start with the name of the command.
pub(super) fn run(args: &[OsString]) -> Result<Status> {
    let matches = Command::command().mut_subcommands(with_cargo_flags).get_matches_from(args);
    let mut command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (_, matches) = matches.subcommand().expect("a command is required");

    let cargo_args = cargo_args(matches);
    let arguments = Arguments::parse("build", &cargo_args);
    // Line tables would make the build's own artifacts stale, and `perf.data` refers to those.
    let workspace = match Workspace::find(&arguments, "lanefold/explain")? {
        Ok(workspace) => workspace,
        Err(status) => return Ok(status),
    };
    let scratch = output::scratch_folder()?;
    let mut build = Build::new(&arguments, &workspace)?;
    let is_member = |spec: &OsStr| workspace.metadata.packages.iter().any(|it| spec == it.name.as_str());
    let has_dependencies =
        matches.get_flag("dependencies") || !arguments.values(&["--package"]).into_iter().all(is_member);
    build.survey = Some(Survey::new(&workspace.metadata, scratch.path(), has_dependencies));

    let mut cargo = CARGO.command()?;
    build.impose_on(&mut cargo)?;
    let unique = scratch.path().file_name().unwrap_or_default();
    cargo.env(OF_MEMBERS, unique).env(OF_DEPENDENCIES, if has_dependencies { unique } else { "".as_ref() });
    cargo.arg("build");
    if !arguments.has(&["--release", "-r", "--profile"]) {
        cargo.arg("--release");
    }
    cargo.args(arguments.with(workspace.flags()));
    let status = cargo.status().map_err(Error::io("run", cargo.get_program()))?;
    if !status.success() {
        return Ok(tools::forwarded(cargo.get_program(), status));
    }

    let options = match &mut command {
        Command::Explain(settings) => &mut settings.options,
        Command::Report(settings) => &mut settings.options,
    };
    *options = options.clone().or(build.options());
    let units = collected(scratch.path(), options)?;
    let title = workspace.metadata.workspace_root.file_name().unwrap_or_default();
    let project = Project::new(title.display().to_string(), units);
    match &command {
        Command::Explain(settings) => explain::run_on(&project, settings),
        Command::Report(settings) => report::run_on(&project, settings),
    }
}

fn with_cargo_flags(mut command: clap::Command) -> clap::Command {
    let dependencies = Arg::new("dependencies").long("dependencies").action(ArgAction::SetTrue);
    command =
        command.next_help_heading(None).arg(dependencies.help("Look at the workspace's dependencies too"));
    command = command.next_help_heading("What to build, by default in the release profile");
    for &(long, short, value) in CARGO_FLAGS {
        let arg = Arg::new(long).long(long).short(short).help("As for `cargo build`");
        command = command.arg(match value {
            Some(name) => arg.action(ArgAction::Append).value_name(name),
            None => arg.action(ArgAction::SetTrue),
        });
    }
    let help = "Any other flags of `cargo build`, such as its `--profile` and `--target`";
    command.arg(Arg::new("cargo").value_name("CARGO FLAGS").num_args(0..).last(true).help(help))
}

fn cargo_args(matches: &ArgMatches) -> Vec<OsString> {
    let values = |id: &str| matches.get_raw(id).into_iter().flatten().map(OsString::from);
    let mut args = Vec::new();
    for &(long, _, value) in CARGO_FLAGS {
        let flag = OsString::from(format!("--{long}"));
        if value.is_some() {
            args.extend(values(long).flat_map(|value| [flag.clone(), value]));
        } else if matches.get_flag(long) {
            args.push(flag);
        }
    }
    args.extend(values("cargo"));
    args
}

/// The modules in a survey's folder. `options` become those with which a build would vectorize them.
fn collected(folder: &Path, options: &mut Options) -> Result<Vec<Unit>> {
    let entries = fs::read_dir(folder).map_err(Error::io("read", folder))?;
    let names = entries.flatten().map(|entry| entry.file_name().display().to_string()).sorted().collect_vec();
    if names.is_empty() {
        return Err(Error::usage(
            "this build makes no optimized code of the workspace's crates; under LTO, a library has code only as \
             a part of a program, so add `--bin`, `--example`, `--test` or `--bench`",
        ));
    }
    options.precedes_slp = names.iter().any(|name| name.ends_with(".O3.ll"));
    options.weigh_size |= !options.precedes_slp;
    let unit = |name: &String| Unit::file(name.split('.').next().unwrap_or_default(), folder.join(name));
    Ok(names.iter().map(unit).collect())
}

/// Which IR a build is to keep, and where.
#[derive(Serialize, Deserialize)]
pub(super) struct Survey {
    /// It gets a file `CRATE.UNIT.INDEX.OLEVEL.ll` for each module.
    folder: PathBuf,
    manifests: Vec<PathBuf>,
    crates: Vec<String>,
    has_dependencies: bool,
}

impl Survey {
    fn new(metadata: &Metadata, folder: &Path, has_dependencies: bool) -> Survey {
        let targets = metadata.packages.iter().flat_map(|package| &package.targets);
        Survey {
            folder: folder.to_owned(),
            manifests: metadata.packages.iter().map(|package| package.manifest_path.clone()).collect(),
            crates: targets.map(|target| target.name.replace('-', "_")).collect(),
            has_dependencies,
        }
    }

    /// Keeps the crate's IR if it is wanted, and gives the variable that says when to compile the crate again.
    pub(super) fn collect(&self, backend: &Backend<'_>) -> Result<&'static str> {
        let manifest = env::var_os("CARGO_MANIFEST_PATH");
        let is_member = manifest.is_some_and(|path| self.manifests.contains(&path.into()));
        if !is_member && !self.has_dependencies {
            return Ok(OF_DEPENDENCIES);
        }
        let (stem, level) = (backend.rustc.stem(), backend.rustc.level());
        for (index, Module { bitcode, .. }) in staging::modules(backend.rustc)?.iter().enumerate() {
            // A module is called `...CRATE.HASH-cgu.N...`. Under thin LTO, those of every dependency are here too.
            let name = bitcode.file_name().unwrap_or_default().to_string_lossy();
            let origin = name.split('.').tuple_windows().find(|(_, next)| next.ends_with("-cgu"));
            if let Some((origin, _)) = origin
                && (self.has_dependencies || self.crates.iter().any(|name| name == origin))
            {
                let path = self.folder.join(format!("{origin}.{stem}.{index:04}.O{level}.ll"));
                fs::write(&path, backend.text_of(bitcode)?).map_err(Error::io("write", &path))?;
            }
        }
        Ok(if is_member { OF_MEMBERS } else { OF_DEPENDENCIES })
    }
}
