//! Strided accesses that one wide access and some shuffles can serve, and stores that one access for each row can.
//!
//! A group of loads runs where its first member stood and a group of stores where its last did, so a member joins
//! only if it can move there without passing anything that it depends on, or that depends on it.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use super::groups::{Group, Member};
use super::{Address, MemoryAccess};
use crate::{Body, DependenceGraph, NodeId, Operand};

const MAX_FACTOR: i128 = 8;

/// Loads, or stores, of neighbouring fields of the records in an array.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InterleaveGroup {
    /// The fields in a record. For stores whose records lie far apart, or at a run-time pitch, it is a bound.
    pub factor: u32,
    /// Each access with its field, by field. The first is field 0, and no field is stored twice.
    pub members: Vec<(NodeId, u32)>,
    /// The member in whose place the whole group runs.
    pub leader: NodeId,
}

/// Forms groups, and moves their members in `position` to where their leader is.
pub(crate) fn interleave_groups(
    groups: &[Group],
    body: &Body,
    accesses: &[MemoryAccess],
    graph: &DependenceGraph,
    is_on_cycle: impl Fn(NodeId) -> bool,
    position: &mut SecondaryMap<NodeId, u32>,
) -> Vec<InterleaveGroup> {
    let mut found = Vec::new();
    // Loads move first, so that a store sees where the loads after it end up.
    for (is_store, group) in [false, true].into_iter().cartesian_product(groups) {
        let candidates = group.members.iter().copied().filter(|member| {
            let access = &accesses[member.access];
            member.is_store == is_store && !is_on_cycle(member.node) && factor(access).is_some()
        });
        // Loads share a group only under one mask.
        let key = |member: &Member| {
            let access = &accesses[member.access];
            let mask = body[member.node].guard.filter(|_| !is_store && !access.speculation.ignores_guard());
            (access.ty, member.offset % (member.end - member.offset), mask)
        };
        let mut rest = &candidates.sorted_by_key(|member| (key(member), member.offset)).collect_vec()[..];
        while let [first, ..] = rest {
            let size = first.end - first.offset;
            let factor = factor(&accesses[first.access]).unwrap_or(1);
            let field = |member: &Member| (member.offset - first.offset) / size;
            let count =
                rest.iter().take_while(|member| key(member) == key(first) && field(member) < factor).count();
            let record = rest[..count].iter().map(|member| (member.node, field(member) as u32)).collect_vec();
            rest = &rest[count..];
            let formed =
                if is_store { stores(record, graph, position) } else { loads(record, body, graph, position) };
            for (leader, members) in formed {
                for &(node, _) in members.iter() {
                    position[node] = position[leader];
                }
                let lowest = members.first().map_or(0, |&(_, field)| field);
                let members = members.into_iter().map(|(node, field)| (node, field - lowest)).collect();
                found.push(InterleaveGroup { factor: factor as u32, members, leader });
            }
        }
    }
    found
}

type Fields = Vec<(NodeId, u32)>;

fn factor(access: &MemoryAccess) -> Option<i128> {
    let size = i128::from(access.size);
    if !access.is_regular || !matches!(access.address, Address::Affine(_)) {
        return None;
    }
    match access.stride.map(i128::abs) {
        Some(stride) if stride <= MAX_FACTOR * size => {
            Some(stride / size).filter(|&it| it > 1 && stride % size == 0)
        }
        _ => access.is_store.then_some(MAX_FACTOR),
    }
}

fn loads(
    mut record: Fields,
    body: &Body,
    graph: &DependenceGraph,
    position: &SecondaryMap<NodeId, u32>,
) -> Vec<(NodeId, Fields)> {
    record.sort_by_key(|&(node, _)| position[node]);
    let mut formed: Vec<(NodeId, Fields)> = Vec::new();
    for (node, field) in record {
        // A member has no mask, or else the leader's.
        let guard = body[node].guard.and_then(Operand::node);
        let mut inputs = graph.incoming(node).filter(|edge| Some(edge.from) != guard);
        match formed.last_mut() {
            Some((leader, members)) if inputs.all(|edge| position[edge.from] < position[*leader]) => {
                members.push((node, field));
            }
            _ => formed.push((node, vec![(node, field)])),
        }
    }
    for (_, members) in formed.iter_mut() {
        members.sort_by_key(|&(_, field)| field);
    }
    formed
}

fn stores(
    record: Fields,
    graph: &DependenceGraph,
    position: &SecondaryMap<NodeId, u32>,
) -> Vec<(NodeId, Fields)> {
    let are_distinct = record.len() > 1 && record.iter().map(|&(_, field)| field).all_unique();
    let leader = record.iter().map(|&(node, _)| node).max_by_key(|&node| position[node]).filter(|&leader| {
        are_distinct
            && record
                .iter()
                .all(|&(node, _)| graph.outgoing(node).all(|edge| position[edge.to] > position[leader]))
    });
    leader.map(|leader| (leader, record)).into_iter().collect()
}
