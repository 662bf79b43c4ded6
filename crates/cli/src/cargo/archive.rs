//! Putting new objects into an rlib or a static library.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::tools::{self, LLVM_AR};

/// Replaces each member of `archive` that has the name of one of `objects`, and updates its index of symbols.
pub(super) fn refresh(archive: &Path, objects: &[PathBuf]) -> Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    // An rlib lacks some objects of a program that is made along with it, such as the allocator's.
    let listing = tools::run(LLVM_AR.command()?.arg("t").arg(archive))?;
    let listing = String::from_utf8_lossy(&listing);
    let is_member =
        |object: &&PathBuf| listing.lines().any(|name| Some(OsStr::new(name)) == object.file_name());
    tools::run(LLVM_AR.command()?.arg("rsD").arg(archive).args(objects.iter().filter(is_member)))?;
    Ok(())
}
