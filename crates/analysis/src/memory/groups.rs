//! Accesses grouped by base and stride, so that no analysis has to list all pairs.
//!
//! Within a group, addresses differ by constants. Between groups, nothing is known but what alias analysis says.

use itertools::Itertools;
use lanefold_ir::Value;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Address, MemoryAccess};
use crate::{AliasClass, Aliasing, Expr, Exprs, NodeId};

/// The part of an address that a group's members share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub(super) base: Value,
    pub(super) start: Expr,
    pub(super) step: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    Exact(Line),
    /// An access that only stays within what its line covers.
    Bounded(Line, NodeId),
    /// Accesses whose offsets from the line are known for each iteration.
    Listed(Line),
    Unknown(AliasClass),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    /// Its index among the loop's accesses.
    pub(super) access: usize,
    pub(super) node: NodeId,
    pub(super) is_store: bool,
    /// The bytes `offset..end` after the line.
    pub(super) offset: i128,
    pub(super) end: i128,
}

#[derive(Debug)]
pub(crate) struct Group {
    key: Key,
    /// In the order of the source, and never empty.
    pub(super) members: Vec<Member>,
    /// One access for each distinct alias class, among the loads and among the stores.
    classes: Vec<(AliasClass, Member)>,
}

impl Group {
    pub(crate) fn all(accesses: &[MemoryAccess], exprs: &mut Exprs) -> Vec<Group> {
        let mut groups = Vec::new();
        let mut by_key = FxHashMap::default();
        for (at, access) in accesses.iter().enumerate() {
            let (key, offset, length) = locate(access, exprs).unwrap_or((Key::Unknown(access.class), 0, 0));
            let group = *by_key.entry(key).or_insert_with(|| {
                groups.push(Group { key, members: Vec::new(), classes: Vec::new() });
                groups.len() - 1
            });
            let end = offset + length + i128::from(access.size);
            groups[group].members.push(Member {
                access: at,
                node: access.node,
                is_store: access.is_store,
                offset,
                end,
            });
        }
        for group in &mut groups {
            let classes = group.members.iter().map(|&member| (accesses[member.access].class, member));
            group.classes = classes
                .unique_by_with_hasher(|(class, member)| (*class, member.is_store), FxBuildHasher)
                .collect();
        }
        groups
    }

    /// The line that every member follows exactly.
    pub(super) fn exact(&self) -> Option<Line> {
        if let Key::Exact(line) = self.key { Some(line) } else { None }
    }

    /// A line whose path covers all that the members touch.
    pub(super) fn bound(&self) -> Option<Line> {
        if let Key::Exact(line) | Key::Bounded(line, _) | Key::Listed(line) = self.key {
            Some(line)
        } else {
            None
        }
    }

    pub(super) fn is_listed(&self) -> bool {
        matches!(self.key, Key::Listed(_))
    }

    /// The bytes around the line that the members touch.
    pub(super) fn span(&self) -> (i128, i128) {
        span(&self.members)
    }

    pub(super) fn has_store(&self) -> bool {
        self.classes.iter().any(|(_, member)| member.is_store)
    }

    /// A member of each group such that the two may touch the same bytes and one writes.
    pub(super) fn conflict(&self, other: &Group, aliasing: &mut Aliasing<'_>) -> Option<(NodeId, NodeId)> {
        let mut pairs = self.classes.iter().cartesian_product(&other.classes);
        let found = pairs.find(|((a, x), (b, y))| (x.is_store || y.is_store) && aliasing.may_alias(*a, *b));
        found.map(|((_, x), (_, y))| (x.node.min(y.node), x.node.max(y.node)))
    }
}

/// Finds the groups that conflict with one, without trying each.
pub(super) struct Conflicts {
    /// For a class and whether it is stored, the positions of the groups with such an access.
    groups: FxHashMap<(AliasClass, bool), Vec<usize>>,
}

impl Conflicts {
    pub(super) fn new(all: &[Group]) -> Conflicts {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for (at, group) in all.iter().enumerate() {
            for &(class, member) in &group.classes {
                groups.entry((class, member.is_store)).or_default().push(at);
            }
        }
        Conflicts { groups }
    }

    /// The positions, in order, of the groups that have a [`Group::conflict`] with `group`.
    pub(super) fn with(&self, group: &Group, aliasing: &Aliasing<'_>) -> Vec<usize> {
        let mut found = Vec::new();
        for &(class, member) in &group.classes {
            for other in aliasing.aliases(class) {
                found.extend(self.groups.get(&(other, true)).into_iter().flatten());
                if member.is_store {
                    found.extend(self.groups.get(&(other, false)).into_iter().flatten());
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

pub(super) fn span(members: &[Member]) -> (i128, i128) {
    members
        .iter()
        .fold((i128::MAX, i128::MIN), |(low, high), member| (low.min(member.offset), high.max(member.end)))
}

/// An access's group, its offset there, and how far beyond that it may start.
fn locate(access: &MemoryAccess, exprs: &mut Exprs) -> Option<(Key, i128, i128)> {
    let (affine, step, length) = match &access.address {
        Address::Affine(affine) => (affine, affine.step, 0),
        Address::Within(affine, length) => (affine, affine.step, *length),
        Address::Packed(packed) => (&packed.first, exprs.offset(packed.first.step, access.size.into()), 0),
        Address::Unknown => return None,
    };
    let (start, offset) = exprs.split_constant(affine.start);
    let line = Line { base: affine.base?, start, step };
    let key = match (&access.address, &access.listing) {
        (Address::Affine(_), _) => Key::Exact(line),
        (Address::Within(..), Some(listing)) if listing.only_row().is_some() => Key::Listed(line),
        _ => Key::Bounded(line, access.node),
    };
    Some((key, offset, length.into()))
}
