//! What a pass changed in a plan's dump, line by line.
//!
//! A dump numbers its values in order, so removing one recipe renumbers all that follow. A line that differs only
//! by that renumbering has not changed.

use std::collections::BTreeMap;

use itertools::Itertools;
use similar::{Algorithm, ChangeTag, DiffOp};

/// Unchanged lines to show on each side of a change.
const CONTEXT: usize = 3;
/// What the number of a value follows.
const VALUE: &str = "vp<%";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
    /// Unchanged lines that are not shown.
    Gap,
}

/// The changes with their context, or nothing if there is none. Kept lines have their new numbers.
pub(crate) fn changes<'a>(old: &'a str, new: &'a str) -> Vec<Line<'a>> {
    if old == new {
        return Vec::new();
    }
    let (old, new) = (old.lines().collect_vec(), new.lines().collect_vec());
    let numbers = new_numbers(&old, &new);
    let ops = diff(&renumber(&old, |number| numbers.get(number).copied()), &renumber(&new, Some));
    let mut lines = Vec::new();
    for group in similar::group_diff_ops(ops, CONTEXT) {
        if !lines.is_empty() {
            lines.push(Line::Gap);
        }
        for change in group.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            lines.push(match change.tag() {
                ChangeTag::Equal => Line::Kept(change.new_index().map_or(change.value(), |index| new[index])),
                ChangeTag::Delete => Line::Removed(change.value()),
                ChangeTag::Insert => Line::Added(change.value()),
            });
        }
    }
    lines
}

fn diff(old: &[String], new: &[String]) -> Vec<DiffOp> {
    similar::capture_diff_slices(Algorithm::Myers, old, new)
}

/// The new number of each old value whose definition is still there, going by all of its line but the numbers.
fn new_numbers<'a>(old: &[&'a str], new: &[&'a str]) -> BTreeMap<&'a str, &'a str> {
    let defined = |line: &'a str| Some(split_number(line.split_once(" = ")?.0.split_once(VALUE)?.1).0);
    let ops = diff(&renumber(old, |_| None), &renumber(new, |_| None));
    let pairs = ops
        .iter()
        .filter(|op| matches!(op, DiffOp::Equal { .. }))
        .flat_map(|op| op.old_range().zip(op.new_range()));
    pairs.filter_map(|(before, after)| defined(old[before]).zip(defined(new[after]))).collect()
}

/// The lines with each number replaced, or left out where there is no replacement.
fn renumber<'a>(lines: &[&'a str], replace: impl Fn(&'a str) -> Option<&'a str>) -> Vec<String> {
    let renumber_line = |line: &&'a str| {
        let mut parts = line.split(VALUE);
        let start = parts.next().unwrap_or_default().to_owned();
        parts
            .map(split_number)
            .fold(start, |line, (number, rest)| line + VALUE + replace(number).unwrap_or("") + rest)
    };
    lines.iter().map(renumber_line).collect()
}

fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.find('>').unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renumbering_is_no_change_but_another_operand_is() {
        let old = "vp<%0> = dead\nvp<%1> = a\nvp<%2> = b vp<%1>\nstore vp<%1>\n";
        let new = "vp<%0> = a\nvp<%1> = b vp<%0>\nstore vp<%1>\n";
        let expected = [
            Line::Removed("vp<%0> = dead"),
            Line::Kept("vp<%0> = a"),
            Line::Kept("vp<%1> = b vp<%0>"),
            Line::Removed("store vp<%1>"),
            Line::Added("store vp<%1>"),
        ];
        assert_eq!(changes(old, new), expected);
        assert_eq!(changes(old, old), []);
    }
}
