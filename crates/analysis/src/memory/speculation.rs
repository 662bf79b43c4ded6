//! Decides what may run in iterations that the scalar loop would skip, under a false guard or past an exit.
//!
//! A guarded load needs no mask if its memory is readable in every iteration. In a loop with exits that depend on data,
//! whatever an exit needs must be safe in the lanes after the one that leaves, and all else waits until the exits are tested.

use itertools::Itertools;
use lanefold_ir::{Effects, Function, Op};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::groups::{Group, Member};
use super::{MemoryAccess, Speculation};
use crate::{
    Aliasing, Body, Dependence, DependenceGraph, DependenceKind, Exprs, Iterations, NodeId, Operand, Refusal,
    Variance,
};

/// The most exits after a guarded load that are searched for its guard.
const MAX_LATER_EXITS: usize = 16;

/// Marks the loads of `group` that are safe in every iteration: those within an object of known size, and those
/// whose bytes every iteration touches anyway.
pub(crate) fn find_readable(
    group: &Group,
    body: &Body,
    accesses: &mut [MemoryAccess],
    exprs: &Exprs,
    iterations: &Iterations,
    aliasing: &mut Aliasing<'_>,
) {
    let Some(line) = group.exact() else { return };
    let touched = if iterations.searches.is_empty() {
        always_touched(group, body, accesses)
    } else {
        FxHashMap::default()
    };
    let step = exprs.as_int(line.step).map(|step| step.signed());
    let travel =
        step.and_then(|step| step.checked_mul(exprs.unsigned_range(iterations.backedges).1.try_into().ok()?));
    let object = aliasing.readable(line.base);
    let (earliest, latest) = exprs.signed_range(line.start);
    for member in group.members.iter().filter(|member| !member.is_store) {
        let access = &mut accesses[member.access];
        let is_inside = object.as_ref().zip(travel).is_some_and(|(object, travel)| {
            i128::from(object.start) <= (earliest + member.offset).saturating_add(travel.min(0))
                && (latest + member.end).saturating_add(travel.max(0)) <= object.end.into()
        });
        let align = match touched.get(&(member.offset, member.end)) {
            Some(&align) => align,
            // A guard may be all that keeps the load aligned, so the load forgets what it cannot prove.
            None if is_inside && earliest == latest => {
                let low_bits = (earliest + member.offset)
                    | step.unwrap_or(1)
                    | i128::from(aliasing.alignment(line.base));
                1 << low_bits.trailing_zeros().min(16)
            }
            None if is_inside => 1,
            None => continue,
        };
        (access.speculation, access.align) = (Speculation::Readable, access.align.min(align));
    }
}

/// The bytes that every iteration touches, in one arm of a branch or the other, with the alignment that they all have.
fn always_touched(group: &Group, body: &Body, accesses: &[MemoryAccess]) -> FxHashMap<(i128, i128), u32> {
    /// The most guards that are tried for covering all paths.
    const MAX_ARMS: usize = 8;
    let by_bytes = group
        .members
        .iter()
        .into_group_map_by_with_hasher(|member| (member.offset, member.end), FxBuildHasher);
    let touched = by_bytes.into_iter().filter_map(|(bytes, members)| {
        let align = |member: &&Member| accesses[member.access].align;
        if let Some(certain) = members.iter().rfind(|member| body[member.node].guard.is_none()) {
            return Some((bytes, align(certain)));
        }
        let guards = members
            .iter()
            .filter_map(|member| body[member.node].guard)
            .unique_with_hasher(FxBuildHasher)
            .take(MAX_ARMS);
        body.joined(guards.collect())
            .contains(&Operand::Bool(true))
            .then_some((bytes, members.iter().map(align).min()?))
    });
    touched.collect()
}

/// Orders the body around its data-dependent exits: whatever no exit needs waits until all have been tested, and
/// whatever one needs must be safe in the lanes after the one that leaves.
pub(crate) fn order_exits(
    function: &Function,
    body: &Body,
    accesses: &mut [MemoryAccess],
    graph: &mut DependenceGraph,
    may_read_ahead: bool,
) -> Vec<Refusal> {
    let exits = body.nodes().filter(|&node| body[node].op == Op::Branch).collect_vec();
    let Some(&last) = exits.last() else { return Vec::new() };
    let needed = crate::set_of(graph.slice(exits.iter().copied()));
    let mut after =
        |exit: NodeId, node: NodeId| graph.add(Dependence::new(exit, node, DependenceKind::Control, 0));
    for (&exit, &next) in exits.iter().tuple_windows() {
        after(exit, next);
    }
    let mut refusals = Vec::new();
    for node in body.nodes().filter(|&node| body[node].effects.contains(Effects::TRAPS)) {
        if body[node].variance != Variance::Varying {
            continue;
        }
        if !needed.contains(node) || body[node].effects.contains(Effects::WRITES) {
            after(last, node);
            continue;
        }
        let access = MemoryAccess::position(accesses, node).map(|at| &mut accesses[at]);
        if access.as_ref().is_some_and(|access| access.speculation == Speculation::Readable) {
            continue;
        }
        // Once the exits before it have passed, the first lane is one that the scalar loop runs.
        if let Some(&exit) = exits.iter().rfind(|&&exit| exit < node) {
            after(exit, node);
        }
        // So is the first lane of a guard, if no lane before it can leave by a later exit.
        let later = &exits[exits.partition_point(|&exit| exit < node)..];
        let is_reached = |guard| {
            later.len() <= MAX_LATER_EXITS
                && later.iter().all(|&exit| body.implies(function, body[exit].operands[0], guard))
        };
        match access {
            Some(access) if access.stride == Some(0) && body[node].guard.is_none() => {}
            Some(access)
                if may_read_ahead && access.is_consecutive() && body[node].guard.is_none_or(is_reached) =>
            {
                access.speculation = Speculation::WithinPage
            }
            Some(MemoryAccess { table: Some(table), speculation, align, .. }) => {
                (*speculation, *align) = (Speculation::WithinTable, table.align.min(*align));
            }
            _ => refusals.push(Refusal::UnsafeSpeculation(body[node].inst)),
        }
    }
    refusals
}
