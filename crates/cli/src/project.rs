//! What `explain` and `report` work on: one file, several, or all that a build compiles.
//!
//! A [`Survey`] takes each unit through the vectorizer, groups the copies of each loop, and ranks the groups.

mod attribution;
mod database;
mod profile;
mod ranking;
mod sites;
mod survey;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{env, fs};

use itertools::Itertools;

use self::database::Entry;
pub(crate) use self::ranking::{Group, Heat, Standing};
pub(crate) use self::sites::{File, Origin, Site};
pub(crate) use self::survey::{Loop, Revisited, Survey, count};
use crate::cc::{self, Rehearsal};
use crate::error::{Error, Result};
use crate::input::{Input, Locations, Source};
use crate::options::Options;
use crate::tools::CLANG;

/// The inputs of `explain` and `report`.
#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// IR text, or .c, .cpp, .rs or .bc files; `-` is IR on standard input. With -p, the files or folders to look at
    #[arg(value_name = "INPUT", required_unless_present = "build_dir")]
    paths: Vec<PathBuf>,

    /// Compile each file as the compile_commands.json in this folder says
    #[arg(short = 'p', long, value_name = "BUILD_DIR")]
    build_dir: Option<PathBuf>,

    /// More flags for clang or rustc
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    flags: Vec<OsString>,
}

/// Which loops come first, and how many are shown in full.
#[derive(clap::Args)]
pub(crate) struct Focus {
    /// Rank the loops by their share of the time in this file, which `perf record` wrote
    #[arg(long, value_name = "PERF_DATA")]
    profile: Option<PathBuf>,

    /// Rank the loops, and show only this many in full [default for a project or a profile: 10, or on a page 20 scalar and 20 vectorized]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

/// The modules to look at.
pub(crate) struct Project {
    /// What the whole is called.
    pub(crate) title: String,
    pub(crate) units: Vec<Unit>,
    /// Whether the user named each unit, and so wants all that is known of it.
    is_selection: bool,
    /// Whether a build compiles the units, which decides how advice is to be followed.
    is_built: bool,
}

/// One module of a project.
pub(crate) struct Unit {
    /// What people call it, such as its source file or its crate.
    pub(crate) name: String,
    provenance: Provenance,
}

enum Provenance {
    File(Source),
    Entry(Entry),
}

/// How a unit was compiled otherwise than its build says.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Departure {
    Added(&'static str),
    Rejected(OsString),
}

impl Inputs {
    /// Under `-p`, `options` gain those that `lanefold cc` would find in the environment.
    pub(crate) fn project(self, options: &mut Options) -> Result<Project> {
        let Inputs { paths, build_dir, flags } = self;
        let Some(build_dir) = build_dir else { return Project::of_files(paths, &flags) };
        *options = options.clone().or(Options::of_build().unwrap_or_else(|error| error.exit()));
        // Without clang, each file would fail by itself.
        CLANG.command()?;
        let mut entries = database::read(&build_dir)?;
        let root = common_folder(entries.iter().map(|entry| entry.file.as_path()));
        if !paths.is_empty() {
            entries = select(entries, &paths, &build_dir)?;
        }
        let units = entries.into_iter().map(|mut entry| {
            entry.args.extend(flags.iter().cloned());
            Unit { name: shown(&entry.file), provenance: Provenance::Entry(entry) }
        });
        let title = root.file_name().unwrap_or(build_dir.as_os_str()).display().to_string();
        let is_selection = !paths.is_empty() && !paths.iter().any(|path| path.is_dir());
        Ok(Project { title, units: units.collect(), is_selection, is_built: true })
    }
}

/// The entries that `paths` name: as a file, as a folder around it, or as the end of its path.
fn select(entries: Vec<Entry>, paths: &[PathBuf], build_dir: &Path) -> Result<Vec<Entry>> {
    let mut is_selected = vec![false; entries.len()];
    for path in paths {
        let whole = canonical(path);
        let mut named = entries.iter().positions(|entry| entry.file.starts_with(&whole)).collect_vec();
        if named.is_empty() {
            named.extend(entries.iter().positions(|entry| entry.file.ends_with(path)));
        }
        if named.is_empty() {
            return Err(Error::usage(format!(
                "the build in `{}` does not compile `{}`; for a header, name a file that includes it",
                build_dir.display(),
                path.display()
            )));
        }
        for index in named {
            is_selected[index] = true;
        }
    }
    Ok(entries.into_iter().zip(is_selected).filter_map(|(entry, keep)| keep.then_some(entry)).collect())
}

impl Project {
    /// All that a build has compiled.
    pub(crate) fn new(title: impl Into<String>, units: Vec<Unit>) -> Project {
        Project { title: title.into(), units, is_selection: false, is_built: true }
    }

    fn of_files(paths: Vec<PathBuf>, flags: &[OsString]) -> Result<Project> {
        let mut units = Vec::new();
        for path in paths.into_iter().unique() {
            let source = Source { path, flags: flags.to_vec() };
            // A slip in the command line is an error, where a file that does not compile is only skipped.
            source.check()?;
            units
                .push(Unit { name: source.path.display().to_string(), provenance: Provenance::File(source) });
        }
        let title = match &units[..] {
            [first, _, _, _, ..] => format!("{} and {} more files", first.name, units.len() - 1),
            [only] if only.name == "-" => "standard input".to_owned(),
            few => few.iter().map(|unit| &unit.name).join(", "),
        };
        Ok(Project { title, units, is_selection: true, is_built: false })
    }
}

impl Focus {
    /// How many loops of the ranking are shown in full, or `None` for all of them, in the order of the source.
    pub(crate) fn limit(&self, project: &Project, default: usize) -> Option<usize> {
        self.top.or((self.profile.is_some() || !project.is_selection).then_some(default))
    }
}

impl Unit {
    /// A file of any kind that [`Source`] reads. Bitcode must be called `*.bc`.
    pub(crate) fn file(name: impl Into<String>, path: impl Into<PathBuf>) -> Unit {
        Unit { name: name.into(), provenance: Provenance::File(Source::new(path)) }
    }

    /// The module, and the options to vectorize it with.
    fn load(&self, options: &Options) -> Result<(Input, Options, Vec<Departure>)> {
        let ir_name = format!("{} (IR)", self.name);
        match &self.provenance {
            Provenance::File(source) => {
                let mut input = source.load(options, Locations::Wanted)?;
                if source.path.as_os_str() != self.name.as_str() {
                    input.name = ir_name;
                }
                Ok((input, options.clone(), Vec::new()))
            }
            Provenance::Entry(Entry { directory, file, args }) => {
                fs::metadata(file).map_err(Error::io("read", file))?;
                fs::metadata(directory).map_err(Error::io("enter", directory))?;
                let Rehearsal { ir, options, rejected, added } =
                    cc::rehearse(directory, file, args, options)?;
                let departures = added
                    .map(Departure::Added)
                    .into_iter()
                    .chain(rejected.into_iter().map(Departure::Rejected));
                Ok((Input::parse(ir_name, ir)?, options, departures.collect()))
            }
        }
    }
}

/// The threads for each of `tasks` that share `threads`. With few tasks, one large one would leave the rest idle.
pub(crate) fn threads_per_task(threads: usize, tasks: usize) -> Option<NonZeroUsize> {
    NonZeroUsize::new(if tasks < 4 * threads { threads } else { 1 })
}

/// The one spelling of a file's path, if the file exists.
pub(crate) fn canonical(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// A path as short as a terminal can follow it.
pub(crate) fn shown(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// The innermost folder that holds all of the files.
pub(crate) fn common_folder<'a>(files: impl Iterator<Item = &'a Path>) -> PathBuf {
    let around =
        |a: &'a Path, b: &'a Path| a.ancestors().find(|it| b.starts_with(it)).unwrap_or(Path::new(""));
    files.filter_map(Path::parent).reduce(around).unwrap_or(Path::new("")).to_owned()
}
