//! What is settled before cargo starts: the folders, the tools, and whether lanefold can take part at all.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::config::Config;
use super::explain::Survey;
use crate::error::{Error, Result, Status};
use crate::options::{self, Options};
use crate::tools::{self, CARGO, ClangVersion};

/// The targets whose objects clang makes as rustc does. Rust and LLVM have the same names for them.
pub(super) const TARGETS: &[&str] = &[
    "x86_64-unknown-linux-gnu",
    "x86_64-unknown-linux-musl",
    "aarch64-unknown-linux-gnu",
    "aarch64-unknown-linux-musl",
];

/// The variable that carries a [`Build`] through cargo, as JSON.
const BUILD: &str = "LANEFOLD_BUILD";

/// A variable whose value changes with anything of ours that the code depends on.
pub(super) const STAMP: &str = "LANEFOLD_STAMP";

const LAUNCHER: &str = "cargo-lanefold";

/// What `cargo metadata` says, in part.
#[derive(Deserialize)]
pub(super) struct Metadata {
    pub(super) workspace_root: PathBuf,
    pub(super) packages: Vec<Package>,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct Package {
    pub(super) name: String,
    pub(super) manifest_path: PathBuf,
    pub(super) targets: Vec<CargoTarget>,
}

#[derive(Deserialize)]
pub(super) struct CargoTarget {
    pub(super) name: String,
}

/// The user's workspace, with folders of our own. Cargo does not notice a wrapper that comes or goes, so in the user's
/// folders it would mix our code with that of a plain build.
pub(super) struct Workspace {
    pub(super) metadata: Metadata,
    directory: PathBuf,
    config: Config,
    target_folder: PathBuf,
    /// Where the intermediate files go, if the user keeps them apart.
    build_folder: Option<PathBuf>,
}

impl Workspace {
    /// Our folders are called `name`, inside the user's. If cargo finds no workspace, it says why, and this gives its
    /// status.
    pub(super) fn find(arguments: &Arguments<'_>, name: &str) -> Result<Result<Workspace, Status>> {
        let mut cargo = CARGO.command()?;
        cargo.args(["metadata", "--quiet", "--no-deps", "--format-version=1"]).stderr(Stdio::inherit());
        for flag in ["--manifest-path", "-m", "--config", "-Z"] {
            for value in arguments.values(&[flag]) {
                cargo.arg(flag).arg(value);
            }
        }
        let answer = tools::capture(&mut cargo)?;
        if !answer.status.success() {
            return Ok(Err(tools::forwarded(cargo.get_program(), answer.status)));
        }
        let metadata: Metadata = serde_json::from_slice(&answer.stdout)
            .map_err(|error| Error::usage(format!("cannot read what `cargo metadata` printed: {error}")))?;

        let directory = env::current_dir().map_err(Error::io("find", "the working directory"))?;
        let config = Config::load(&arguments.values(&["--config"]), &directory);
        let given = arguments.values(&["--target-dir"]).pop().map(|folder| directory.join(folder));
        let target_folder = given.as_ref().unwrap_or(&metadata.target_directory).join(name);
        let is_apart = !config.values("build-dir").is_empty();
        let build_folder = metadata.build_directory.as_ref().filter(|_| is_apart).map(|it| it.join(name));
        Ok(Ok(Workspace { metadata, directory, config, target_folder, build_folder }))
    }

    /// The flags that send cargo to our folders.
    pub(super) fn flags(&self) -> Vec<OsString> {
        let mut flags = vec!["--target-dir".into(), self.target_folder.clone().into()];
        if let Some(folder) = &self.build_folder {
            // A JSON string is a TOML string too.
            let folder = serde_json::Value::from(folder.to_string_lossy());
            flags.extend(["--config".into(), format!("build.build-dir={folder}").into()]);
        }
        flags
    }
}

/// What the wrapper and the linker must know of the whole build.
#[derive(Serialize, Deserialize)]
pub(super) struct Build {
    /// Where the user started it.
    directory: PathBuf,
    /// Where rustc writes. A program under test may run a cargo of its own, which is to be left alone.
    pub(super) folder: PathBuf,
    pub(super) launcher: PathBuf,
    /// The user's own wrapper of rustc.
    pub(super) wrapper: Option<PathBuf>,
    pub(super) clang: PathBuf,
    pub(super) host: String,
    pub(super) jobs: usize,
    /// `LANEFOLD_FLAGS`, read once so that every crate gets the flags that the stamp stands for.
    flags: String,
    /// Set if the build is only to collect IR.
    pub(super) survey: Option<Survey>,
}

impl Build {
    /// Fails, with what to do about it, if lanefold cannot take part in this build.
    pub(super) fn new(arguments: &Arguments<'_>, workspace: &Workspace) -> Result<Build> {
        let Workspace { directory, config, .. } = workspace;
        let setting = |flags: &[&str], key: &str| match &arguments.values(flags)[..] {
            [] => config.values(key),
            given => given.iter().map(|value| value.display().to_string()).collect(),
        };

        let rustc = config.program("RUSTC", "rustc").unwrap_or("rustc".into());
        let banner = String::from_utf8_lossy(&tools::run(Command::new(rustc).arg("-vV"))?).into_owned();
        let field = |name: &str| banner.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let host = field("host: ").to_owned();
        let mut targets = setting(&["--target"], "target");
        if targets.is_empty() {
            targets.push(host.clone());
        }
        for target in &targets {
            check_target(if target == "host-tuple" { &host } else { target })?;
        }
        let llvm = field("LLVM version: ").split('.').next().and_then(|major| major.parse().ok());
        let Some(llvm) = llvm.map(ClangVersion::new).filter(|llvm| llvm.can_disable_passes()) else {
            return Err(Error::usage(format!(
                "`cargo lanefold` needs a rustc with LLVM 22 or newer, as in Rust 1.95, and this is Rust {}: \
                 run `rustup update`",
                field("release: ")
            )));
        };

        let mut wrapper = config.program("RUSTC_WRAPPER", "rustc-wrapper");
        if wrapper.as_ref().is_some_and(|wrapper| wrapper.ends_with(LAUNCHER)) {
            // This build was started by a program of another one.
            wrapper = Build::inherited().and_then(|outer| outer.wrapper);
        }
        let cores = options::thread_count(None);
        let jobs = match setting(&["--jobs", "-j"], "jobs").last().and_then(|jobs| jobs.parse().ok()) {
            Some(fewer @ ..0) => cores.saturating_add_signed(fewer),
            Some(jobs) => jobs.unsigned_abs(),
            None => cores,
        };
        Ok(Build {
            directory: directory.clone(),
            folder: workspace.build_folder.as_ref().unwrap_or(&workspace.target_folder).clone(),
            launcher: this_program()?.with_file_name(LAUNCHER),
            wrapper,
            clang: directory.join(tools::clang_for_rustc(llvm)?),
            host,
            jobs: jobs.max(1),
            flags: config.variable("LANEFOLD_FLAGS").unwrap_or_default(),
            survey: None,
        })
    }

    /// The build that this process is a part of.
    pub(super) fn inherited() -> Option<Build> {
        serde_json::from_str(&env::var(BUILD).ok()?).ok()
    }

    /// Makes `cargo` run rustc through the wrapper.
    pub(super) fn impose_on(&self, cargo: &mut Command) -> Result<()> {
        cargo.env("RUSTC_WRAPPER", &self.launcher).env(BUILD, to_json(self)?).env(STAMP, self.stamp()?);
        Ok(())
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::of_flags(&self.flags).unwrap_or_else(|error| error.exit());
        // Cargo runs rustc in the folder of each dependency.
        options.target_file = options.target_file.map(|file| self.directory.join(file));
        options
    }

    fn stamp(&self) -> Result<String> {
        let options = self.options();
        // A wrong option is to be reported once, and not for each crate.
        drop(options.vectorizer()?);
        let program = this_program()?;
        let file = fs::metadata(&program).map_err(Error::io("read", &program))?;

        let mut hasher = DefaultHasher::new();
        (file.len(), file.modified().ok()).hash(&mut hasher);
        tools::run(Command::new(&self.clang).arg("--version"))?.hash(&mut hasher);
        self.flags.hash(&mut hasher);
        options.target_file.and_then(|file| fs::read(file).ok()).hash(&mut hasher);
        Ok(format!("{:016x}", hasher.finish()))
    }
}

fn check_target(target: &str) -> Result<()> {
    if TARGETS.contains(&target) {
        return Ok(());
    }
    Err(Error::usage(format!(
        "`cargo lanefold` cannot build for `{target}`, since it knows how rustc makes objects only for {}; \
         use plain cargo",
        TARGETS.join(", ")
    )))
}

fn this_program() -> Result<PathBuf> {
    env::current_exe().map_err(Error::io("find", "lanefold"))
}

/// Fails on a path that is not UTF-8.
pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::usage(format!("cannot describe the build: {error}")))
}
