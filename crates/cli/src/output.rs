//! Everything that the program writes.
//!
//! A file appears whole or not at all. Colour reaches only a terminal. A reader that has gone away is no error, so
//! a command keeps its exit status when its pipe closes.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::{Group, Level};
use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::excerpt;

/// Prints text that may hold colour to standard output.
pub(crate) fn print(text: &str) -> Result<()> {
    send(anstream::stdout().lock(), text.as_bytes())
}

/// Prints text that may hold colour to standard error.
pub(crate) fn eprint(text: &str) {
    // There is nowhere left to report that this failed.
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

pub(crate) fn warn(message: impl Display) {
    eprint(&excerpt::render(&[Group::with_title(Level::WARNING.secondary_title(message.to_string()))]));
}

/// Writes bytes as they are to `path`, or to standard output if there is none or it is `-`.
pub(crate) fn write(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    match path.filter(|&path| path != "-" && path != "/dev/stdout") {
        Some(path) => replace(path, bytes).map_err(Error::io("write", path)),
        None => send(io::stdout().lock(), bytes),
    }
}

/// A folder for intermediate files, which is removed when it is dropped.
pub(crate) fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("lanefold-").map_err(Error::io("make a folder in", std::env::temp_dir()))
}

fn send(mut stream: impl Write, bytes: &[u8]) -> Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::io("write", "standard output")),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // Renaming would replace the device or pipe itself.
        return fs::write(path, bytes);
    }
    // Through a symbolic link, it is the target that changes.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // `create_new` gives the permissions of an ordinary file, where tempfile's own would be private.
    let mut file =
        tempfile::Builder::new().prefix(".lanefold-").make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.persist(&path)?;
    Ok(())
}
