//! Reads `compile_commands.json`, in which a build lists the command that compiles each file.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::excerpt::SourceText;
use crate::input::{DATABASE, Kind};

/// Flags that name what a command writes, with the next word.
const OUTPUTS: &[&str] = &["-o", "-MF", "-MT", "-MQ"];
const DEPENDENCY_FLAGS: &[&str] = &["-MD", "-MMD", "-MP"];

#[derive(Deserialize)]
#[serde(expecting = "an entry with `directory`, `file`, and `command` or `arguments`")]
struct Written {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// How one C or C++ file is compiled.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) directory: PathBuf,
    /// Its path, which is canonical if the file exists.
    pub(super) file: PathBuf,
    /// The command's arguments for clang, which stands in for whatever compiler it names.
    pub(super) args: Vec<OsString>,
}

/// The entries for C and C++ of the database at `path`, or in that folder. Those that differ only in their output
/// count once.
pub(super) fn read(path: &Path) -> Result<Vec<Entry>> {
    let path = if path.is_dir() { path.join(DATABASE) } else { path.to_owned() };
    if !path.exists() {
        return Err(Error::usage(format!(
            "there is no `{}`; CMake writes a {DATABASE} under `-DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, Meson always, \
             and any other build under `bear -- make`",
            path.display()
        )));
    }
    // CMake copies bytes as they are, and one that is not UTF-8 is to cost at most its own entry.
    let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let written: Vec<Written> = serde_json::from_str(text).map_err(|error| malformed(&path, text, &error))?;
    let folder = fs::canonicalize(&path).map_err(Error::io("read", &path))?;
    let folder = folder.parent().unwrap_or(&folder);

    let mut entries = Vec::new();
    for (each, number) in written.into_iter().zip(1..) {
        let fault = |what: &str| {
            Error::usage(format!(
                "entry {number} of `{}`, for `{}`, has {what}",
                path.display(),
                each.file.display()
            ))
        };
        let words = match (&each.arguments, &each.command) {
            (Some(arguments), _) => arguments.clone(),
            (None, Some(command)) => {
                shlex::split(command).ok_or_else(|| fault("an open quote in its command"))?
            }
            (None, None) => return Err(fault("neither `command` nor `arguments`")),
        };
        let is_c = matches!(Kind::of(&each.file), Kind::C | Kind::Cxx);
        if is_c {
            let directory = folder.join(&each.directory);
            let file = super::canonical(&directory.join(&each.file));
            entries.push(Entry { args: clang_args(&words, &directory), directory, file });
        }
    }
    if entries.is_empty() {
        return Err(Error::usage(format!("`{}` lists no C or C++ file", path.display())));
    }
    Ok(entries.into_iter().unique_by(|it| (it.directory.clone(), it.file.clone(), it.args.clone())).collect())
}

fn malformed(path: &Path, text: &str, error: &serde_json::Error) -> Error {
    let source = SourceText::new(path.display().to_string(), text.as_bytes());
    let span = source.token_at(error.line(), error.column()).unwrap_or(text.len()..text.len());
    let cause = format!("this is no compilation database: {error}");
    Error::in_text(&source, format!("{}: {cause}", source.name()), span, &cause)
}

fn clang_args(words: &[String], directory: &Path) -> Vec<OsString> {
    // The compiler is the last word of `gcc`, of `ccache gcc` and of `lanefold cc`.
    let is_program = |word: &&String| !word.starts_with(['-', '@']) && Kind::of(Path::new(word)) == Kind::Ir;
    let (programs, rest) = words.split_at(words.iter().take_while(is_program).count());
    let compiler = programs.last().and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or_default();

    let mut args = Vec::new();
    if compiler.contains("++") {
        args.push("--driver-mode=g++".to_owned());
    }
    args.extend(triple(compiler).map(|triple| format!("--target={triple}")));
    let mut rest = rest.iter().flat_map(|word| expand(word, directory));
    while let Some(word) = rest.next() {
        if OUTPUTS.contains(&word.as_str()) {
            rest.next();
        } else if word != "--" && !DEPENDENCY_FLAGS.contains(&word.as_str()) {
            args.push(word);
        }
    }
    args.into_iter().map(OsString::from).collect()
}

/// What a cross compiler such as `aarch64-linux-gnu-gcc-14` compiles for.
fn triple(compiler: &str) -> Option<&str> {
    let start = ["-gcc", "-g++", "-clang", "-cc", "-c++"].iter().find_map(|name| compiler.find(name))?;
    Some(&compiler[..start]).filter(|prefix| prefix.contains('-'))
}

/// The words of a response file, so that each of its flags can be left out by itself.
fn expand(word: &str, directory: &Path) -> Vec<String> {
    let Some(file) = word.strip_prefix('@') else { return vec![word.to_owned()] };
    match fs::read_to_string(directory.join(file)).ok().and_then(|text| shlex::split(&text)) {
        Some(words) => words,
        // CMake writes a file's map of C++ modules only when it builds it.
        None if file.ends_with(".modmap") => Vec::new(),
        None => vec![word.to_owned()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_that_is_not_utf8_loses_no_entry() {
        let folder = tempfile::tempdir().unwrap();
        let text = b"[{\"directory\": \".\", \"file\": \"a.c\", \"command\": \"cc -DSIGN=\xa9 a.c\"}]";
        fs::write(folder.path().join(DATABASE), text).unwrap();
        assert_eq!(read(folder.path()).unwrap()[0].args[1], "a.c");
    }

    #[test]
    fn launchers_and_outputs_go_and_a_cross_compiler_names_its_target() {
        let args = |line: &str| {
            let words = shlex::split(line).unwrap();
            clang_args(&words, Path::new("/")).iter().map(|arg| arg.display()).join(" ")
        };
        assert_eq!(args("ccache /usr/bin/gcc-14 -O2 -MD -MF a.d -o a.o -c a.c"), "-O2 -c a.c");
        assert_eq!(args("lanefold c++ a.c -c"), "--driver-mode=g++ a.c -c");
        assert_eq!(args("aarch64-linux-gnu-gcc-14 -c -- a.c"), "--target=aarch64-linux-gnu -c a.c");
        assert_eq!(args("musl-gcc -c a.c"), "-c a.c");
    }
}
