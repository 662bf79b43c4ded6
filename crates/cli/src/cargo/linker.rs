//! The stand-in for the linker. Rustc runs it when all of a program's objects are written and none has been read.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::backend::Backend;
use super::build::{Build, to_json};
use super::hand_over;
use super::staging::Staging;
use crate::error::{Error, Result, Status};

/// The variable that carries a [`Link`] through rustc, as JSON.
const LINK: &str = "LANEFOLD_LINK";

#[derive(Serialize, Deserialize)]
pub(super) struct Link {
    /// The user's linker.
    linker: PathBuf,
    /// A symbolic link to our program. It has the linker's name, from which rustc infers the flags to pass.
    stand_in: PathBuf,
    /// A file with rustc's command line, which may be too long for a variable.
    invocation: PathBuf,
    /// A file for warnings, since rustc hides what a linker prints unless it fails.
    warnings: PathBuf,
    /// The run path that a plain build has as `$ORIGIN/`. Only that one holds where cargo copies the program to.
    own_rpath: Option<String>,
}

impl Link {
    pub(super) fn new(build: &Build, staging: &Staging, scratch: &Path) -> Result<Link> {
        let rustc = &staging.rustc;
        let linker = PathBuf::from(rustc.value("-Clinker").unwrap_or("cc"));
        let link = Link {
            stand_in: scratch.join(linker.file_name().unwrap_or("cc".as_ref())),
            linker,
            invocation: scratch.join("invocation.json"),
            warnings: scratch.join("warnings.json"),
            own_rpath: staging.rpath_to_destination(),
        };
        #[cfg(unix)]
        std::os::unix::fs::symlink(&build.launcher, &link.stand_in)
            .map_err(Error::io("write", &link.stand_in))?;
        fs::write(&link.invocation, to_json(rustc)?).map_err(Error::io("write", &link.invocation))?;
        Ok(link)
    }

    pub(super) fn stand_in(&self) -> &Path {
        &self.stand_in
    }

    pub(super) fn announce_to<'c>(&self, rustc: &'c mut Command) -> Result<&'c mut Command> {
        Ok(rustc.env(LINK, to_json(self)?))
    }

    /// The link that this process is to do, if `name`, by which it was started, is a stand-in's.
    pub(super) fn started_as(name: &OsStr) -> Option<Link> {
        let link: Link = serde_json::from_str(&env::var(LINK).ok()?).ok()?;
        (link.stand_in == name).then_some(link)
    }

    /// Replaces the crate's objects, and runs the user's linker.
    pub(super) fn run(&self, args: &[OsString]) -> Result<Status> {
        let json = fs::read(&self.invocation).map_err(Error::io("read", &self.invocation))?;
        let (Some(build), Ok(rustc)) = (Build::inherited(), serde_json::from_slice(&json)) else {
            return Err(Error::usage("this linker works only under `cargo lanefold`"));
        };
        let mut warnings = self.warnings();
        warnings.extend(Backend { build: &build, rustc: &rustc }.replace_objects()?);
        fs::write(&self.warnings, to_json(&warnings)?).map_err(Error::io("write", &self.warnings))?;
        hand_over(Command::new(&self.linker).args(args.iter().map(|arg| self.as_in_plain_build(arg))))
    }

    fn as_in_plain_build(&self, arg: &OsStr) -> OsString {
        let (Some(text), Some(rpath)) = (arg.to_str(), &self.own_rpath) else { return arg.to_owned() };
        text.split(',').map(|part| if part == rpath { "$ORIGIN/" } else { part }).join(",").into()
    }

    /// What the stand-in had to say, if it ran.
    pub(super) fn warnings(&self) -> Vec<String> {
        serde_json::from_slice(&fs::read(&self.warnings).unwrap_or_default()).unwrap_or_default()
    }
}
