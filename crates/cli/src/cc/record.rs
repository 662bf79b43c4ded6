//! Optimization records, which `-fsave-optimization-record` asks for: a YAML document for each remark.
//!
//! Each job writes a record of its own to a scratch file. The user's is made of those, with lanefold's remarks in place of
//! the loop vectorizer's refusals. LLVM lays its documents out in one way, so they are copied as text.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::Regex;

use super::remarks::{Group, PASS, Remark};
use crate::error::{Error, Result};
use crate::output;
use crate::tools::{self, LLVM_REMARKUTIL};

/// The documents of a record, each from its `---` to its `...`.
#[derive(Default)]
pub(super) struct Record(Vec<Vec<u8>>);

/// A loop that LLVM's vectorizer took.
pub(super) struct TakenLoop {
    pub(super) function: String,
    pub(super) line_and_column: Option<(u32, u32)>,
}

impl Record {
    pub(super) fn read(path: &Path) -> Result<Record> {
        let mut documents: Vec<Vec<u8>> = Vec::new();
        for line in fs::read(path).map_err(Error::io("read", path))?.split_inclusive(|&byte| byte == b'\n') {
            match documents.last_mut() {
                Some(last) if !line.starts_with(b"--- !") => last.extend(line),
                _ => documents.push(line.to_vec()),
            }
        }
        Ok(Record(documents))
    }

    /// The loops that LLVM's vectorizer made vector code of.
    pub(super) fn taken_loops(&self) -> Vec<TakenLoop> {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"Line: (\d+),\s+Column: (\d+) \}\nFunction:").expect("the pattern is valid")
        });
        let taken = self.0.iter().filter(|document| is_of_vectorizer(document) && is_success(document));
        let read = |document: &Vec<u8>| {
            let text = String::from_utf8_lossy(document);
            let place = PLACE.captures(&text);
            TakenLoop {
                function: field(document, "Function:").unwrap_or_default().to_owned(),
                line_and_column: place.and_then(|it| it[1].parse().ok().zip(it[2].parse().ok())),
            }
        };
        taken.map(read).collect()
    }

    /// Adds the documents of a later job, but for those that it has already. A pass may run in both halves.
    pub(super) fn append(&mut self, later: Record) {
        let known: HashSet<_> = self.0.iter().collect();
        let new: Vec<_> = later.0.into_iter().filter(|document| !known.contains(document)).collect();
        self.0.extend(new);
    }

    /// Puts `remarks` in place of the loop vectorizer's refusals. Without any, all that it says is left out.
    pub(super) fn replace_refusals(&mut self, remarks: Option<&[Remark]>) {
        self.0.retain(|document| !is_of_vectorizer(document) || remarks.is_some() && is_success(document));
        // `llvm-opt-report` takes a loop's VF from the last remark on it.
        let in_order = remarks.into_iter().flatten().sorted_by_key(|remark| remark.group == Group::Passed);
        self.0.extend(in_order.map(|remark| document(remark).into_bytes()));
    }

    pub(super) fn to_yaml(&self) -> Vec<u8> {
        self.0.concat()
    }

    /// The record in LLVM's binary format, if LLVM's tool for that works, and else as YAML.
    pub(super) fn to_bitstream(&self, scratch: &Path) -> Vec<u8> {
        let path = scratch.join("merged.yaml");
        let convert = || {
            fs::write(&path, self.to_yaml()).map_err(Error::io("write", &path))?;
            tools::run(LLVM_REMARKUTIL.command()?.args(["yaml2bitstream", "-o", "-"]).arg(&path))
        };
        // The tool rejects an empty file, which is also what clang writes if it has no remark.
        if self.0.is_empty() {
            return Vec::new();
        }
        convert().unwrap_or_else(|error| {
            output::warn(format!(
                "the optimization record is written as YAML, and not as a bitstream: {error}"
            ));
            self.to_yaml()
        })
    }
}

/// The value of a key at the top level, without its quotes.
fn field<'a>(document: &'a [u8], key: &str) -> Option<&'a str> {
    let value = document.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(key.as_bytes()))?;
    Some(str::from_utf8(value).ok()?.trim().trim_matches(['\'', '"']))
}

/// A remark on a loop that a pragma forces has no pass, so that any filter shows it.
fn is_of_vectorizer(document: &[u8]) -> bool {
    matches!(field(document, "Pass:"), Some(PASS | ""))
}

fn is_success(document: &[u8]) -> bool {
    field(document, "Name:") == Some("Vectorized")
}

fn document(remark: &Remark) -> String {
    let tag = match remark.group {
        Group::Passed => "Passed",
        Group::Missed => "Missed",
        Group::Analysis => "Analysis",
    };
    let mut text = format!("--- !{tag}\nPass:            {PASS}\nName:            {}\n", remark.name);
    if let Some(at) = &remark.location {
        let file = quoted(&at.file);
        _ = writeln!(text, "DebugLoc:        {{ File: {file}, Line: {}, Column: {} }}", at.line, at.column);
    }
    _ = writeln!(text, "Function:        {}\nArgs:", quoted(&remark.function));
    for (key, value) in &remark.parts {
        _ = writeln!(text, "  - {:16} {}", format!("{key}:"), quoted(value));
    }
    text + "...\n"
}

/// A YAML string. LLVM's reader knows only single quotes, which cannot hold a control character.
fn quoted(text: &str) -> String {
    if text.contains(char::is_control) {
        serde_json::Value::from(text).to_string()
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}
