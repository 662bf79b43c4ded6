//! Errors in text, each with its place.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Span;

/// Why a text is not a module that lanefold can read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {}", .0.line, .0.column, .0.message)]
pub struct ParseError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    span: Span,
    message: String,
    line: usize,
    column: usize,
    text: Source,
}

/// The text that an error is in. Comparing errors ignores it, and `Debug` leaves it out.
#[derive(Clone, Default)]
struct Source(Arc<Vec<u8>>);

impl PartialEq for Source {
    fn eq(&self, _: &Source) -> bool {
        true
    }
}

impl Eq for Source {}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

pub(crate) type Parsed<T> = Result<T, ParseError>;

/// Fails at `span`. Lines are only counted, by [`ParseError::locate`], for the error that is reported.
pub(crate) fn fail<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(ParseError(Box::new(Details {
        span,
        message: message.into(),
        line: 1,
        column: 1,
        text: Source::default(),
    })))
}

impl ParseError {
    pub(crate) fn locate(mut self, source: &Arc<Vec<u8>>) -> ParseError {
        self.0.text = Source(source.clone());
        let before = &source[..self.0.span.start as usize];
        let line = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        self.0.line = 1 + memchr::memchr_iter(b'\n', before).count();
        self.0.column = 1 + String::from_utf8_lossy(line).trim_start_matches('\u{feff}').chars().count();
        self
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.0.line
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.0.column
    }

    /// The bytes at fault. The range is empty at the end of the text.
    pub fn span(&self) -> Range<usize> {
        self.0.span.range()
    }

    /// The whole text that was parsed. The error keeps it alive, so a caller who wants to quote it needs no copy.
    pub fn text(&self) -> &[u8] {
        &self.0.text.0
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}
