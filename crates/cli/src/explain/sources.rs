//! The texts that a report's places point into: the IR, and the files that it was compiled from.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use lanefold::ir::SourceLocation;
use lanefold::{LoopReport, Place, Report};

use super::advice::Audience;
use super::with_pieces;
use crate::excerpt::SourceText;
use crate::input::Input;
use crate::project;

/// Debug information may name any file. One larger than this is not source code, and is not read.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

pub(crate) struct Sources {
    /// Whom the advice on these sources is for.
    pub(crate) audience: Audience,
    ir: SourceText,
    /// `None` for a file that cannot be read.
    files: BTreeMap<PathBuf, Option<SourceText>>,
}

/// The text in which one loop is shown.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) text: &'a SourceText,
    /// The source file that `text` is, unless it is the IR.
    file: Option<&'a Path>,
}

impl Sources {
    pub(crate) fn new(input: &Input, report: &Report) -> Sources {
        let mut files = BTreeMap::new();
        for location in
            report.loops.iter().flat_map(with_pieces).filter_map(|each| each.place.location.as_ref())
        {
            files
                .entry(path_of(location))
                .or_insert_with_key(|path| read_source(path, Sources::file_name(location)));
        }
        Sources {
            audience: Audience::of(&input.module),
            ir: SourceText::new(&input.name, input.module.source()),
            files,
        }
    }

    /// The path of a location's file, as it is found from the working directory.
    pub(crate) fn file_name(location: &SourceLocation) -> String {
        let is_here = std::env::current_dir().is_ok_and(|here| here == Path::new(&location.directory));
        let path = path_of(location);
        if is_here || !path.exists() {
            location.file.clone()
        } else {
            project::shown(&project::canonical(&path))
        }
    }

    pub(crate) fn ir(&self) -> View<'_> {
        View { text: &self.ir, file: None }
    }

    /// The source file if the loop can be found in it, and the IR if not.
    pub(crate) fn view(&self, report: &LoopReport) -> View<'_> {
        let in_source = || {
            let (path, text) = self.files.get_key_value(&path_of(report.place.location.as_ref()?))?;
            Some(View { text: text.as_ref()?, file: Some(path) })
        };
        in_source().filter(|view| view.span(&report.place).is_some()).unwrap_or(self.ir())
    }
}

impl View<'_> {
    pub(crate) fn is_ir(&self) -> bool {
        self.file.is_none()
    }

    /// Where a place is in this text, if it is in it.
    pub(crate) fn span(&self, place: &Place) -> Option<Range<usize>> {
        let Some(file) = self.file else { return place.span.clone() };
        let location = place.location.as_ref().filter(|location| path_of(location) == file)?;
        self.text.token_at(location.line as usize, location.column as usize)
    }

    pub(crate) fn line(&self, place: &Place) -> Option<usize> {
        self.span(place).map(|span| self.text.line_of(span.start))
    }
}

pub(crate) fn read_source(path: &Path, name: String) -> Option<SourceText> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)?;
    let mut bytes = fs::read(path).ok()?;
    // Clang ends a line at a carriage return that stands alone.
    for at in 0..bytes.len() {
        if bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n') {
            bytes[at] = b'\n';
        }
    }
    Some(SourceText::new(name, &bytes))
}

pub(crate) fn path_of(location: &SourceLocation) -> PathBuf {
    Path::new(&location.directory).join(&location.file)
}
