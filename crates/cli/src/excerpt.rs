//! Source text as diagnostics quote it.
//!
//! Source is bytes and diagnostics are UTF-8. Each byte that is not UTF-8 shows as `?`, so that offsets into the
//! one are offsets into the other.

use std::ops::{Range, RangeInclusive};

use annotate_snippets::{Annotation, AnnotationKind, Group, Renderer, Snippet};

/// Renders one diagnostic, in colour and with a final newline.
pub(crate) fn render(groups: &[Group<'_>]) -> String {
    Renderer::styled().render(groups) + "\n"
}

/// Some bytes to underline.
pub(crate) struct Mark {
    pub(crate) kind: AnnotationKind,
    pub(crate) span: Range<usize>,
    pub(crate) label: Option<String>,
}

/// A named text with an index of its lines, which count from 1.
pub(crate) struct SourceText {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

impl SourceText {
    pub(crate) fn new(name: impl Into<String>, bytes: &[u8]) -> SourceText {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        SourceText { name: name.into(), text, line_starts }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The number of its last line.
    pub(crate) fn line_count(&self) -> usize {
        self.line_of(self.text.len().saturating_sub(1))
    }

    /// The line that holds a byte.
    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The lines in a range that exist, with their numbers and without their ends.
    pub(crate) fn lines(&self, numbers: RangeInclusive<usize>) -> impl Iterator<Item = (usize, &str)> {
        numbers.filter_map(|number| Some((number, self.text[self.line_span(number)?].trim_end())))
    }

    /// The word, or else the character, at a line and a column in bytes. Column 0 stands for the whole line.
    pub(crate) fn token_at(&self, line: usize, column: usize) -> Option<Range<usize>> {
        let span = self.line_span(line)?;
        let text = self.text[span.clone()].trim_end();
        let Some(column) = column.checked_sub(1) else {
            return Some(span.start + text.len() - text.trim_start().len()..span.start + text.len());
        };
        let rest = text.get(column..)?;
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let length = word.max(rest.chars().next()?.len_utf8());
        Some(span.start + column..span.start + column + length)
    }

    /// The lines that the marks touch, with the marks on them.
    pub(crate) fn snippet(&self, mut marks: Vec<Mark>) -> Snippet<'_, Annotation<'_>> {
        for mark in &mut marks {
            let start = self.text.floor_char_boundary(mark.span.start);
            mark.span = start..self.text.ceil_char_boundary(mark.span.end.max(start));
        }
        let first = self.line_of(marks.iter().map(|mark| mark.span.start).min().unwrap_or(0));
        let last = self.line_of(marks.iter().map(|mark| mark.span.end).max().unwrap_or(0));
        let start = self.line_starts[first - 1];
        let end = self.line_starts.get(last).copied().unwrap_or(self.text.len());
        let annotations = marks
            .into_iter()
            .map(|mark| mark.kind.span(mark.span.start - start..mark.span.end - start).label(mark.label));
        Snippet::source(&self.text[start..end]).line_start(first).path(&self.name).annotations(annotations)
    }

    fn line_span(&self, number: usize) -> Option<Range<usize>> {
        let start = *self.line_starts.get(number.checked_sub(1)?)?;
        Some(start..self.line_starts.get(number).copied().unwrap_or(self.text.len()))
    }
}
