//! The wrapper through which cargo runs rustc.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use serde_json::json;

use super::backend::Backend;
use super::build::{Build, STAMP, TARGETS};
use super::invocation::Invocation;
use super::linker::Link;
use super::staging::{self, Staging};
use super::{archive, hand_over};
use crate::error::{Error, Result, Status};
use crate::output;
use crate::tools::{self, ClangVersion};

/// `args` are rustc and its arguments.
pub(super) fn run(build: &Build, args: &[OsString]) -> Result<Status> {
    let mut plain = command(build.wrapper.as_deref(), args);
    let is_ours = |rustc: &Invocation| {
        let folders = rustc.folder().canonicalize().ok().zip(build.folder.canonicalize().ok());
        folders.is_some_and(|(folder, ours)| folder.starts_with(ours))
    };
    let Some(rustc) = Invocation::parse(args).filter(is_ours) else { return hand_over(&mut plain) };

    let target = rustc.value("--target").unwrap_or(&build.host);
    if !rustc.makes_code() || !TARGETS.contains(&target) {
        return hand_over(&mut plain);
    }
    if let Err(obstacle) = rustc.check() {
        if env::var_os("CARGO_PRIMARY_PACKAGE").is_some() {
            warn(&obstacle.to_string());
        }
        return hand_over(&mut plain);
    }
    let mut staging = Staging::new(&rustc)?;
    let status = compile(build, &mut staging)?;
    // After a failure the folder stays until the next try, since rustc's messages may name files in it.
    if status == Status::Success {
        staging.deliver()?;
    }
    Ok(status)
}

fn command(wrapper: Option<&Path>, words: &[impl AsRef<OsStr>]) -> Command {
    let mut words = wrapper.map(Path::as_os_str).into_iter().chain(words.iter().map(AsRef::as_ref));
    let mut command = Command::new(words.next().expect("a wrapper is given rustc"));
    command.args(words);
    command
}

/// Compiles a crate with lanefold's loops.
fn compile(build: &Build, staging: &mut Staging) -> Result<Status> {
    let scratch = output::scratch_folder()?;
    // `--emit=llvm-bc` would save the same bitcode, but it also changes how a crate is cut into codegen units.
    let mut ours = vec!["-Csave-temps".to_owned(), "-Cno-vectorize-slp".to_owned()];
    let llvm_flags = ClangVersion::OLDEST_FOR_RUST.flags_of_first_half();
    ours.extend(
        llvm_flags.iter().filter(|&&flag| flag != "-mllvm").map(|flag| format!("-Cllvm-args={flag}")),
    );
    let rustc = &staging.rustc;
    let link = Link::new(build, staging, scratch.path())?;
    if build.survey.is_none() {
        ours.push(format!("-Clinker={}", link.stand_in().display()));
    } else if !rustc.is_on("-Cdebuginfo") {
        ours.push("-Cdebuginfo=line-tables-only".to_owned());
    }
    let response_file = scratch.path().join("arguments");
    let words = rustc.with(ours, &response_file).map_err(Error::io("write", &response_file))?;

    let status = staging.run(link.announce_to(&mut command(build.wrapper.as_deref(), &words))?)?;
    if status != Status::Success {
        return Ok(status);
    }
    let rustc = &staging.rustc;
    if !staging::has_temporary_files(rustc)? {
        // The user's wrapper took the crate from a cache, which holds no bitcode. Cargo has had rustc's messages.
        tools::run(link.announce_to(&mut command(None, &words))?)?;
    }

    let backend = Backend { build, rustc };
    let mut variables = vec![STAMP];
    if let Some(survey) = &build.survey {
        variables.push(survey.collect(&backend)?);
    } else {
        for warning in link.warnings().into_iter().chain(backend.replace_objects()?) {
            warn(&warning);
        }
        for path in rustc.archives() {
            archive::refresh(&path, &staging::objects(rustc)?)?;
        }
    }
    let dep_info = rustc.folder().join(format!("{}.d", rustc.stem()));
    depend_on(&variables, &dep_info).map_err(Error::io("write", &dep_info))?;
    Ok(Status::Success)
}

/// Has cargo compile the crate again when one of these variables changes, as if the crate had read it with `env!`.
fn depend_on(variables: &[&str], dep_info: &Path) -> io::Result<()> {
    let mut file = File::options().append(true).open(dep_info)?;
    for name in variables {
        writeln!(file, "# env-dep:{name}={}", env::var(name).unwrap_or_default())?;
    }
    Ok(())
}

/// Prints a warning as rustc would for cargo, which then shows equal ones only once.
fn warn(message: &str) {
    let diagnostic = json!({
        "$message_type": "diagnostic",
        "message": message,
        "code": null,
        "level": "warning",
        "spans": [],
        "children": [],
        "rendered": format!("warning: {message}\n\n"),
    });
    output::eprint(&format!("{diagnostic}\n"));
}
