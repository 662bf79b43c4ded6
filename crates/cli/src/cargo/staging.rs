//! The folder in which one rustc writes, apart from cargo's.
//!
//! `-Csave-temps` leaves many files, and their names do not always say whose they are: rustc cuts a long one short
//! and puts a hash in front.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde::Deserialize;

use super::invocation::Invocation;
use crate::error::{Error, Result, Status};
use crate::tools;

/// The bytes at the end of a file's stem that rustc never cuts. They hold the hash and number of its codegen unit.
const UNCUT: usize = 64;

pub(super) struct Staging {
    /// The command line that writes here.
    pub(super) rustc: Invocation,
    /// Where cargo expects the files.
    destination: PathBuf,
    /// The file that other crates may be reading already.
    metadata: Option<PathBuf>,
    /// Keeps another rustc with the same stem out of the folder, such as one that has outlived a killed cargo.
    _lock: File,
}

/// Rustc's message that it has written a file.
#[derive(Deserialize)]
struct Notice {
    artifact: PathBuf,
}

/// An object of machine code, and the bitcode that rustc made it from.
pub(super) struct Module {
    pub(super) object: PathBuf,
    pub(super) bitcode: PathBuf,
}

impl Staging {
    pub(super) fn new(rustc: &Invocation) -> Result<Staging> {
        let name = format!(".lanefold-{}", rustc.stem());
        let lock = rustc.folder().join(format!("{name}.lock"));
        let lock = File::create(&lock).map_err(Error::io("write", &lock))?;
        // Cargo too goes on where a file system has no locks.
        let _ = lock.lock();
        // Beside cargo's folder, a path that `-Crpath` makes relative to the output holds in both.
        let folder = rustc.folder().with_file_name(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
        }
        fs::create_dir(&folder).map_err(Error::io("make", &folder))?;
        Ok(Staging {
            rustc: rustc.writing_to(&folder),
            destination: rustc.folder().into(),
            metadata: None,
            _lock: lock,
        })
    }

    /// The path by which `-Crpath` leads from here to cargo's folder, if it is on.
    pub(super) fn rpath_to_destination(&self) -> Option<String> {
        let name = self.destination.file_name().filter(|_| self.rustc.is_on("-Crpath"))?;
        Some(format!("$ORIGIN/../{}", name.display()))
    }

    /// Runs rustc and passes on its messages. Cargo starts other crates as soon as it hears of this one's metadata.
    pub(super) fn run(&mut self, command: &mut Command) -> Result<Status> {
        let program = command.get_program().to_owned();
        let mut child = command.stderr(Stdio::piped()).spawn().map_err(Error::io("run", &program))?;
        for line in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n') {
            let mut line = line.map_err(Error::io("read the messages of", &program))?;
            if let Ok(Notice { artifact }) = serde_json::from_slice(&line)
                && let Some(name) = artifact.file_name().filter(|_| has_extension(&artifact, "rmeta"))
            {
                // Rustc has yet to read it back.
                let (ours, theirs) = (self.rustc.folder().join(name), self.destination.join(name));
                fs::copy(&ours, &theirs).map_err(Error::io("write", &theirs))?;
                self.metadata = Some(ours);
            }
            line.push(b'\n');
            // If cargo is gone, the lock must still be held until rustc has ended.
            let _ = io::stderr().write_all(&line);
        }
        Ok(tools::forwarded(&program, child.wait().map_err(Error::io("run", &program))?))
    }

    /// Moves what a plain build would have made to cargo's folder, and removes the rest.
    pub(super) fn deliver(self) -> Result<()> {
        for file in files(&self.rustc)? {
            let is_wanted = !is_temporary(&file) || self.rustc.is_on("-Csave-temps");
            if is_wanted && self.metadata.as_ref() != Some(&file) {
                let theirs = self.destination.join(file.file_name().expect("it is in a folder"));
                fs::rename(&file, &theirs).map_err(Error::io("write", &theirs))?;
            }
        }
        fs::remove_dir_all(self.rustc.folder()).map_err(Error::io("remove", self.rustc.folder()))
    }
}

/// What a staged rustc has written, in order of name.
fn files(rustc: &Invocation) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(rustc.folder()).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let paths = entries.map_err(Error::io("read", rustc.folder()))?.into_iter().map(|entry| entry.path());
    Ok(paths.filter(|path| path.is_file()).sorted().collect())
}

fn is_temporary(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.to_string_lossy().contains(".rcgu."))
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|own| own == extension)
}

/// Whether `-Csave-temps` has left anything.
pub(super) fn has_temporary_files(rustc: &Invocation) -> Result<bool> {
    Ok(files(rustc)?.iter().any(|file| is_temporary(file)))
}

/// The crate's objects of machine code. One that is bitcode itself is for a later LTO.
pub(super) fn objects(rustc: &Invocation) -> Result<Vec<PathBuf>> {
    let is_machine_code = |object: &Path| {
        let mut magic = [0; 4];
        File::open(object).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
    };
    let mut objects = files(rustc)?;
    objects.retain(|file| is_temporary(file) && has_extension(file, "o") && is_machine_code(file));
    Ok(objects)
}

/// The objects whose bitcode is still there.
pub(super) fn modules(rustc: &Invocation) -> Result<Vec<Module>> {
    let key = |file: &Path| {
        let stem = file.file_stem().unwrap_or_default().as_encoded_bytes();
        stem[stem.len().saturating_sub(UNCUT)..].to_vec()
    };
    let bitcode = files(rustc)?.into_iter().filter(|file| has_extension(file, "bc"));
    let bitcode = bitcode.into_group_map_by(|file| key(file));
    let mut modules = Vec::new();
    for object in objects(rustc)? {
        if let Some(found) = bitcode.get(&key(&object)) {
            assert_eq!(found.len(), 1, "the end of a name tells the codegen units apart");
            modules.push(Module { bitcode: found[0].clone(), object });
        }
    }
    Ok(modules)
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_second_rustc_with_the_same_stem_waits_for_the_first() {
        let target = tempfile::tempdir().unwrap();
        let deps = target.path().join("deps");
        fs::create_dir(&deps).unwrap();
        let words = ["rustc".into(), "--crate-name=a".into(), "--out-dir".into(), deps.clone().into()];
        let rustc = Invocation::parse(&words).unwrap();

        let first = Staging::new(&rustc).unwrap();
        fs::write(first.rustc.folder().join("a"), "first").unwrap();
        let second = thread::spawn(move || Staging::new(&rustc).unwrap());
        thread::sleep(Duration::from_millis(50));
        first.deliver().unwrap();
        assert_eq!(fs::read_to_string(deps.join("a")).unwrap(), "first");
        assert!(second.join().unwrap().rustc.folder().is_dir());
    }
}
