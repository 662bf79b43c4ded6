//! Groups the copies of each loop, and puts first the groups where a change would gain most.

use std::cmp::Reverse;
use std::fmt;
use std::iter::Sum;

use itertools::Itertools;

use super::Loop;

/// A share of a profile's time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Heat {
    /// From 0 to 1.
    pub(crate) share: f64,
    /// Whether it is that of whole functions, for want of line tables, and so only a bound.
    pub(crate) is_bound: bool,
}

/// What kind of code a loop ends up as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Scalar,
    Vectorized,
    /// It is left alone, and works on vectors as it is, as a loop of intrinsics does.
    AlreadyVector,
}

/// One loop of the source. Inlining, templates, generics and headers make copies of it.
pub(crate) struct Group {
    /// The indexes of its copies. The first speaks for all: it is the hottest scalar one, unless only vector copies ran.
    pub(crate) copies: Vec<usize>,
    /// That of the first copy.
    pub(crate) standing: Standing,
    /// The time in the copies of that standing.
    pub(crate) heat: Heat,
}

impl Group {
    fn new(mut copies: Vec<usize>, loops: &[Loop]) -> Group {
        copies.sort_by_key(|&index| {
            let copy = &loops[index];
            (copy.heat.share == 0.0, copy.standing, Reverse((key(copy.heat.share), key(copy.best_gain()))))
        });
        let standing = loops[copies[0]].standing;
        let heat = total(copies.iter().map(|&index| &loops[index]).filter(|copy| copy.standing == standing));
        Group { copies, standing, heat }
    }

    /// The index of the copy that speaks for all.
    pub(crate) fn first(&self) -> usize {
        self.copies[0]
    }
}

/// The time in some loops. A function's share counts once, however many of them it holds.
pub(super) fn total<'a>(loops: impl Iterator<Item = &'a Loop>) -> Heat {
    let (bounded, exact): (Vec<_>, Vec<_>) = loops.partition(|each| each.heat.is_bound);
    exact.into_iter().chain(bounded.into_iter().unique_by(|each| &each.key)).map(|each| each.heat).sum()
}

/// The groups, in the order of their first copies.
pub(super) fn group(loops: &[Loop]) -> Vec<Group> {
    // A loop that has no text, not even in the IR, is a copy of no other.
    let place = |&index: &usize| {
        let site = &loops[index].site;
        // Unrelated loops of Rust's library end in one place.
        let is_shared = !site.file.is_own() && site.file_name.ends_with(".rs");
        (
            &site.file,
            site.line,
            site.column,
            is_shared.then_some(&site.function),
            (site.line == 0).then_some(index),
        )
    };
    let groups = (0..loops.len()).into_group_map_by(place).into_values().sorted();
    groups.map(|copies| Group::new(copies, loops)).collect()
}

/// Puts the hottest scalar loops first, and then the hottest vector loops. Where there is no time to go by, scalar
/// loops are ordered by the gain of their advice, the project's own before a library's.
pub(super) fn rank(groups: &mut [Group], loops: &[Loop]) {
    groups.sort_by_key(|group| {
        let first = &loops[group.first()];
        let urgency = (key(group.heat.share), first.site.file.is_own(), key(first.best_gain()));
        let place = (&first.site.file, first.site.line, first.site.column);
        (group.heat.share == 0.0, group.standing != Standing::Scalar, Reverse(urgency), place)
    });
}

/// Numbers that are not negative are in the order of their bits.
fn key(number: f64) -> u64 {
    number.abs().to_bits()
}

impl Sum for Heat {
    fn sum<I: Iterator<Item = Heat>>(parts: I) -> Heat {
        parts.fold(Heat::default(), |a, b| Heat {
            share: a.share + b.share,
            is_bound: a.is_bound || b.is_bound,
        })
    }
}

impl fmt::Display for Heat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = 100.0 * self.share;
        f.pad(&match percent {
            0.0 => String::new(),
            ..0.05 => "<0.1%".to_owned(),
            _ => format!("{}{percent:.1}%", if self.is_bound { "≤" } else { "" }),
        })
    }
}
