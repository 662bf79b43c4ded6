//! Dependences within a group, where every distance is a constant.
//!
//! Memory is cut into cells that every access covers whole or not at all. The scalar loop touches each cell in one
//! order, and edges between neighbours in that order imply all the rest.

use itertools::Itertools;
use lanefold_ir::{Int, IntPredicate};

use super::MemoryAccess;
use super::groups::{Group, Member};
use crate::{Body, Claim, Dependence, DependenceKind, Exprs, Iterations};

/// The most accesses to one cell whose pairs may be listed.
const FEW: usize = 8;

/// One access to one cell.
#[derive(Clone, Copy)]
struct Touch {
    cell: i128,
    iteration: i128,
    member: Member,
}

impl Touch {
    fn before(self, later: Touch) -> Dependence {
        let distance = u64::try_from(later.iteration - self.iteration).unwrap_or(u64::MAX);
        Dependence::new(self.member.node, later.member.node, DependenceKind::Memory, distance)
    }
}

/// The dependences within `group`. Loads that a store may touch lose their stability.
pub(crate) fn dependences(
    group: &Group,
    body: &Body,
    accesses: &mut [MemoryAccess],
    exprs: &mut Exprs,
    iterations: &mut Iterations,
) -> Vec<Dependence> {
    let Some(line) = group.exact().filter(|_| group.has_store()) else { return Vec::new() };
    let step = exprs.as_int(line.step).map(Int::signed);
    // A store that is alone keeps its order lane by lane, whatever its step.
    if step.is_none() && group.members.len() > 1 {
        let (low, high) = group.span();
        let shifted = exprs.offset(line.step, high - low - 1);
        let too_close = exprs.int(Int::new(exprs.bits(line.step), 2 * (high - low) - 1));
        let moves = exprs.icmp(IntPredicate::Uge, shifted, too_close);
        iterations.assume(exprs, Claim::Moves(body[group.members[0].node].inst), moves);
    }
    let longest = exprs.unsigned_range(iterations.backedges).1;
    let mut edges = Vec::new();
    let touches = touches(&group.members, step.unwrap_or(0));
    let cells = touches
        .chunk_by(|a, b| a.cell == b.cell)
        .filter(|cell| cell.iter().any(|touch| touch.member.is_store));
    let is_plain_store = |touch: &Touch| touch.member.is_store && body[touch.member.node].guard.is_none();
    let is_overwritten =
        step == Some(0) && iterations.searches.is_empty() && cells.clone().flatten().all(is_plain_store);
    for cell in cells {
        for touch in cell {
            let access = &mut accesses[touch.member.access];
            (access.is_stable, access.is_unchanged, access.is_overwritten) = (false, false, is_overwritten);
        }
        let comes_back = step == Some(0) && !is_overwritten;
        let next_iteration = cell.iter().filter(|_| comes_back).map(|&touch| Touch { iteration: 1, ..touch });
        let in_order = cell.iter().copied().chain(next_iteration);
        if cell.len() <= FEW && cell.iter().any(|touch| body[touch.member.node].guard.is_some()) {
            // The arms of a branch never meet in one iteration. That breaks the chain, so every pair is asked.
            let never_meet = |a: &Touch, b: &Touch| {
                a.iteration == b.iteration && body.are_exclusive(a.member.node, b.member.node)
            };
            let pairs = in_order
                .array_combinations()
                .filter(|[a, b]| (a.member.is_store || b.member.is_store) && !never_meet(a, b));
            edges.extend(pairs.map(|[a, b]| a.before(b)));
        } else {
            chain(in_order, &mut edges);
        }
    }
    edges.retain(|edge| edge.from != edge.to && u128::from(edge.distance) <= longest);
    edges.into_iter().unique_by(|edge| (edge.from, edge.to, edge.distance)).collect()
}

fn touches(members: &[Member], step: i128) -> Vec<Touch> {
    let gcd = |mut a: i128, mut b: i128| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a.abs()
    };
    let size = members.iter().flat_map(|member| [member.offset, member.end]).fold(step, gcd).max(1);
    let all = members.iter().flat_map(|&member| {
        (member.offset..member.end).step_by(size as usize).map(move |at| match step {
            0 => Touch { cell: at, iteration: 0, member },
            _ => Touch { cell: at.rem_euclid(step), iteration: -at.div_euclid(step), member },
        })
    });
    all.sorted_by_key(|touch| (touch.cell, touch.iteration, touch.member.node)).collect()
}

/// Orders each touch after the last store, and each store after the loads since.
fn chain(touches: impl Iterator<Item = Touch>, edges: &mut Vec<Dependence>) {
    let mut last_store = None;
    let mut loads = Vec::new();
    for touch in touches {
        let earlier = if touch.member.is_store { std::mem::take(&mut loads) } else { Vec::new() };
        edges.extend(earlier.into_iter().chain(last_store).map(|from: Touch| from.before(touch)));
        if touch.member.is_store {
            last_store = Some(touch);
        } else {
            loads.push(touch);
        }
    }
}
