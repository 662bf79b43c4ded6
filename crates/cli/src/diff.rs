//! What a pass changed in a plan's dump, line by line.

use similar::{ChangeTag, TextDiff};

/// Unchanged lines to show on each side of a change.
const CONTEXT: usize = 3;

pub(crate) enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
    /// Unchanged lines that are not shown.
    Gap,
}

/// The changes with their context, or nothing if the texts are equal.
pub(crate) fn changes<'a>(old: &'a str, new: &'a str) -> Vec<Line<'a>> {
    let diff = TextDiff::from_lines(old, new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT) {
        if !lines.is_empty() {
            lines.push(Line::Gap);
        }
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let text = change.value().trim_end();
            lines.push(match change.tag() {
                ChangeTag::Equal => Line::Kept(text),
                ChangeTag::Delete => Line::Removed(text),
                ChangeTag::Insert => Line::Added(text),
            });
        }
    }
    lines
}
