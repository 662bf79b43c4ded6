//! The wrapper through which cargo runs rustc.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use serde_json::json;

use super::backend::{self, Backend};
use super::build::{Build, STAMP, TARGETS};
use super::invocation::Invocation;
use super::linker::Link;
use super::{archive, forward, hand_over};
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

    // Each rustc at work in a folder shares this lock, and the last to end tidies up.
    let lock = File::open(rustc.folder()).and_then(|folder| folder.lock_shared().map(|()| folder));
    let target = rustc.value("--target").unwrap_or(&build.host);
    let status = if !rustc.makes_code() || !TARGETS.contains(&target) {
        forward(&mut plain)
    } else if let Err(obstacle) = rustc.check() {
        if env::var_os("CARGO_PRIMARY_PACKAGE").is_some() {
            warn(&obstacle.to_string());
        }
        forward(&mut plain)
    } else {
        compile(build, &rustc)
    };
    if let Ok(lock) = lock
        && !rustc.is_on("-Csave-temps")
        && lock.unlock().is_ok()
        && lock.try_lock().is_ok()
    {
        remove_temporary_folders(rustc.folder());
    }
    status
}

fn command(wrapper: Option<&Path>, words: &[impl AsRef<OsStr>]) -> Command {
    let mut words = wrapper.map(Path::as_os_str).into_iter().chain(words.iter().map(AsRef::as_ref));
    let mut command = Command::new(words.next().expect("a wrapper is given rustc"));
    command.args(words);
    command
}

/// Compiles a crate with lanefold's loops.
fn compile(build: &Build, rustc: &Invocation) -> Result<Status> {
    // An interrupted build may have left modules that this one does not have.
    remove_temporary_files(rustc)?;
    let status = compile_in(output::scratch_folder()?.path(), build, rustc);
    if !rustc.is_on("-Csave-temps") {
        remove_temporary_files(rustc)?;
    }
    status
}

fn compile_in(scratch: &Path, build: &Build, rustc: &Invocation) -> Result<Status> {
    // `--emit=llvm-bc` would save the same bitcode, but it also changes how a crate is cut into codegen units.
    let mut ours = vec!["-Csave-temps".to_owned(), "-Cno-vectorize-slp".to_owned()];
    let llvm_flags = ClangVersion::OLDEST_FOR_RUST.flags_of_first_half();
    ours.extend(
        llvm_flags.iter().filter(|&&flag| flag != "-mllvm").map(|flag| format!("-Cllvm-args={flag}")),
    );
    let link = Link::new(build, rustc, scratch)?;
    if build.survey.is_none() {
        ours.push(format!("-Clinker={}", link.stand_in().display()));
    } else if !rustc.is_on("-Cdebuginfo") {
        ours.push("-Cdebuginfo=line-tables-only".to_owned());
    }
    let response_file = scratch.join("arguments");
    let words = rustc.with(ours, &response_file).map_err(Error::io("write", &response_file))?;

    let status = forward(link.announce_to(&mut command(build.wrapper.as_deref(), &words))?)?;
    if status != Status::Success {
        return Ok(status);
    }
    if build.wrapper.is_some() && backend::temporary_files(rustc)?.is_empty() {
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
            archive::refresh(&path, &backend::objects(rustc)?)?;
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

fn remove_temporary_files(rustc: &Invocation) -> Result<()> {
    for file in backend::temporary_files(rustc)? {
        fs::remove_file(&file).map_err(Error::io("remove", &file))?;
    }
    Ok(())
}

/// Removes the folders that `-Csave-temps` leaves, such as `rustcA1b2C3`. Their names do not say whose they are.
fn remove_temporary_folders(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().display().to_string();
        let random = name.strip_prefix("rustc").or(name.strip_prefix("rmeta"));
        if random.is_some_and(|random| random.len() == 6) && entry.path().is_dir() {
            // One that stays does no harm.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
