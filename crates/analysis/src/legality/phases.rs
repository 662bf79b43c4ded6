//! The phases that fill in a [`LoopAnalysis`].
//!
//! They flatten the body, describe its accesses, find their dependences, classify the cycles, schedule the nodes and
//! derive the runtime checks. A refusal does not stop the later phases, so that every blocker is reported.

use cranelift_entity::{EntitySet, SecondaryMap};
use itertools::Itertools;
use lanefold_ir::Op;

use super::{Frame, LoopAnalysis, Permissions, last};
use crate::body::{Addressed, Invariants, flatten};
use crate::cycle::{Classifier, Idioms};
use crate::frequency::Frequencies;
use crate::iterations::is_false;
use crate::levels::Levels;
use crate::memory::{self, Checks, Group, InPlace, Separator, Table, listing};
use crate::scope::Scope;
use crate::strides::versioned;
use crate::{
    Address, Aliasing, Body, Cycle, CycleKind, Dependence, DependenceGraph, DependenceKind, Evolution, Exprs,
    MemoryAccess, NodeId, Operand, Refusal, Speculation, Variance, blockers, set_of,
};

pub(super) fn analyse(scope: Scope<'_>, permissions: Permissions, idioms: Idioms<'_>) -> LoopAnalysis {
    let (mut phases, addresses) = Phases::flattened(scope, permissions);
    phases.describe_accesses(addresses);
    let in_memory = if scope.is_nest() { phases.separate_lanes() } else { phases.find_distances() };
    phases.classify_cycles(idioms);
    let ordering = phases.schedule(&in_memory);
    if !scope.is_nest() {
        phases.derive_checks(&ordering);
    }
    phases.check_trip_counts();
    LoopAnalysis { exprs: phases.evolution.exprs, ..phases.found }
}

struct Phases<'a> {
    scope: Scope<'a>,
    permissions: Permissions,
    aliasing: Aliasing<'a>,
    /// It owns the expressions until the end.
    evolution: Evolution<'a>,
    levels: Levels<'a>,
    live_outs: EntitySet<NodeId>,
    found: LoopAnalysis,
}

impl<'a> Phases<'a> {
    fn flattened(scope: Scope<'a>, permissions: Permissions) -> (Phases<'a>, Vec<Addressed>) {
        let Scope { module, function, info, id, preheader, header, latch } = scope;
        let mut aliasing = Aliasing::new(module, function, info, id);
        let invariants = Invariants::new(scope, &mut aliasing);
        let (mut evolution, mut iterations) = versioned(scope, &invariants);
        let mut levels = Levels::new(scope);
        let (mut body, addresses) = flatten(scope, &invariants, &mut levels, &mut evolution, &mut iterations);
        let exit = info.loops.exits(id).first().map(|&(_, exit)| exit).filter(|_| iterations.is_exact);
        let leaving = exit
            .into_iter()
            .flat_map(|exit| function.phis(exit))
            .filter_map(|phi| function[phi].incoming_from(latch));
        let live_outs = set_of(leaving.filter_map(|value| body.operand(value).node()));
        // Formulas may name any hoisted instruction.
        let hoisted =
            invariants.insts.iter().filter_map(|&inst| body.operand(inst.into()).node()).collect_vec();
        body.find_live(live_outs.iter().chain(hoisted));
        let found = LoopAnalysis {
            frame: Frame {
                preheader,
                header,
                latch,
                exit,
                is_inner: scope.info.loops.parent(scope.id).is_some(),
            },
            graph: DependenceGraph::of_registers(&body),
            refusals: blockers(function, scope.blocks()).collect(),
            forks: scope.blocks().iter().filter(|&&block| !scope.successors(block).all_equal()).count(),
            frequencies: Frequencies::new(scope, &iterations, &body, &evolution.exprs),
            body,
            iterations,
            exprs: Exprs::default(),
            accesses: Vec::new(),
            cycles: Vec::new(),
            cycle_of: SecondaryMap::new(),
            schedule: Vec::new(),
            max_width: 1,
            interleave_groups: Vec::new(),
            group_of: SecondaryMap::new(),
            exclusive_stores: Vec::new(),
            exclusive_of: SecondaryMap::new(),
            for_repeating: Vec::new(),
            against_in_place: Vec::new(),
            rereads: false,
            in_same_step: 0,
        };
        (Phases { scope, permissions, aliasing, evolution, levels, live_outs, found }, addresses)
    }

    fn describe_accesses(&mut self, addresses: Vec<Addressed>) {
        let LoopAnalysis { body, accesses, .. } = &mut self.found;
        let Scope { module, function, .. } = self.scope;
        for address in addresses.into_iter().filter(|address| body.is_live(address.node)) {
            let class = self.aliasing.class(body[address.node].inst, address.pointer);
            accesses.extend(MemoryAccess::new(
                (module, function, body),
                &mut self.evolution.exprs,
                address,
                class,
            ));
        }
    }

    /// In a nest, checks that no two lanes depend on each other, and gives the dependences within a lane.
    fn separate_lanes(&mut self) -> Vec<Dependence> {
        let LoopAnalysis { body, accesses, iterations, refusals, rereads, in_same_step, .. } =
            &mut self.found;
        let Scope { module, function, latch, .. } = self.scope;
        let is_counted = self.evolution.exprs.bits(iterations.backedges) == module.pointer_bits();
        // A later lane must not run while an earlier one may yet end the loop, or never finish.
        let uncounted = if iterations.is_exact && is_counted { self.levels.endless() } else { Some(latch) };
        if let Some(block) = uncounted {
            refusals.push(Refusal::TripCount(last(function, block)));
            return Vec::new();
        }
        let separator = Separator::new(body, &mut self.levels, &mut self.evolution, iterations);
        let lockstep = separator.separate(accesses, &self.aliasing);
        refusals.extend(lockstep.refusals);
        *rereads = lockstep.rereads;
        *in_same_step = lockstep.in_same_step;
        lockstep.edges
    }

    /// Gives the dependences between the accesses whose distance is known.
    fn find_distances(&mut self) -> Vec<Dependence> {
        let LoopAnalysis { body, accesses, iterations, rereads, .. } = &mut self.found;
        for load in accesses.iter_mut().filter(|it| matches!(it.address, Address::Affine(_))) {
            if body[load.node].guard.is_none() && self.scope.function[body[load.node].inst].meta.is_readable()
            {
                load.speculation = Speculation::Readable;
            }
        }
        listing::list(self.scope, body, iterations, &mut self.evolution, accesses);
        let exprs = &mut self.evolution.exprs;
        let mut edges = Vec::new();
        for group in &Group::all(accesses, exprs) {
            edges.extend(memory::dependences(group, body, accesses, exprs, iterations));
            memory::find_readable(group, body, accesses, exprs, iterations, &mut self.aliasing);
            if self.permissions.contains(Permissions::READ_AHEAD) {
                memory::read_whole_records(group, body, accesses, exprs, iterations);
            }
            edges.extend(listing::dependences(group, accesses));
            listing::find_readable(self.scope, group, body, accesses, exprs, &self.aliasing);
        }
        *rereads = edges
            .iter()
            .flat_map(|edge| [edge.from, edge.to])
            .any(|node| matches!(body[node].op, Op::Load(_)));
        edges
    }

    fn classify_cycles(&mut self, idioms: Idioms<'_>) {
        let LoopAnalysis { body, accesses, iterations, graph, refusals, cycles, cycle_of, frame, .. } =
            &mut self.found;
        let final_stores =
            &set_of(accesses.iter().filter(|access| access.is_overwritten).map(|access| access.node));
        let function = self.scope.function;
        let permissions = self.permissions;
        let live_outs = &self.live_outs;
        let classifier = Classifier { function, body, permissions, idioms, final_stores, live_outs };
        *cycles = classifier.cycles(graph, refusals);
        *cycle_of = owners(cycles.iter().map(|cycle| cycle.nodes.iter().copied()));
        for access in accesses.iter_mut().filter(|_| !self.scope.is_nest()) {
            let table = Table::of(self.scope, body, &self.aliasing, access);
            memory::refine_indirect(self.scope, body, cycles, iterations, &mut self.evolution, access);
            let is_plain = cycle_of[access.node].is_none() && !matches!(access.address, Address::Packed(_));
            access.table = table.filter(|_| is_plain);
        }
        // Only a scalar iteration gives the values inside a cycle that is never observed, or stores a filter's reject.
        let hides_a_value = |cycle: &Cycle| !cycle.is_observed && classifier.has_inner_live_out(cycle);
        let leaves_a_reject = |access: &MemoryAccess| {
            matches!(access.address, Address::Packed(_)) && body[access.node].guard.is_none()
        };
        if cycles.iter().any(hides_a_value) || accesses.iter().any(leaves_a_reject) {
            frame.exit = None;
        }
    }

    /// Finds the widest order, and gives the edges that bind it.
    fn schedule(&mut self, in_memory: &[Dependence]) -> DependenceGraph {
        let LoopAnalysis { body, accesses, graph, refusals, cycles, cycle_of, max_width, schedule, .. } =
            &mut self.found;
        for &edge in in_memory.iter() {
            graph.add(edge);
        }
        let may_read_ahead = self.permissions.contains(Permissions::READ_AHEAD);
        refusals.extend(memory::order_exits(self.scope.function, body, accesses, graph, may_read_ahead));
        let mut ordering = open_cycles(graph, body, cycles, cycle_of);
        ordering.seal_inner_loops(body);
        (*max_width, *schedule) = ordering.widest_order(body);
        let paths = if *max_width < 2 {
            ordering.cycles(2).iter().map(|component| ordering.shortest_cycle(component, 2)).collect_vec()
        } else {
            // A hoisted load runs before every store, however far away.
            let overtaken = in_memory.iter().find(|edge| body[edge.to].variance != Variance::Varying);
            overtaken.map(|edge| vec![edge.from, edge.to]).into_iter().collect()
        };
        let insts = |path: Vec<NodeId>| path.into_iter().map(|node| body[node].inst).dedup().collect();
        refusals.extend(paths.into_iter().map(insts).map(Refusal::DependenceCycle));
        ordering.retain(|edge| edge.distance < (*max_width).into());
        ordering
    }

    /// Forms groups of accesses, which settles the order, and then the checks that this order needs.
    fn derive_checks(&mut self, ordering: &DependenceGraph) {
        let found = &mut self.found;
        let exprs = &mut self.evolution.exprs;
        let LoopAnalysis { body, accesses, iterations, refusals, for_repeating, cycle_of, .. } = found;
        let groups = Group::all(accesses, exprs);
        let position = &mut SecondaryMap::new();
        for (&node, at) in found.schedule.iter().zip(0..) {
            position[node] = at;
        }
        let is_on_cycle = |node| cycle_of[node].is_some();
        found.interleave_groups =
            memory::interleave_groups(&groups, body, accesses, ordering, is_on_cycle, position);
        found.group_of =
            owners(found.interleave_groups.iter().map(|group| group.members.iter().map(|&(node, _)| node)));
        // One kind of group does not know of the other's moves, and no store moves past an exit.
        if found.interleave_groups.is_empty() && iterations.searches.is_empty() {
            found.exclusive_stores = memory::exclusive_stores(body, accesses, ordering, position);
            found.exclusive_of =
                owners(found.exclusive_stores.iter().map(|group| {
                    group.stores.iter().copied().chain(group.overtaken.iter().map(|edge| edge.to))
                }));
        }
        Checks { body, accesses, exprs, iterations, position, for_repeating, refusals }
            .derive(&groups, &mut self.aliasing);
        let in_place = InPlace::new(self.scope, &groups, body, accesses, position, &self.aliasing, exprs);
        iterations.assumptions.extend(in_place.for_the_schedule);
        found.against_in_place = in_place.for_rereading;
        if in_place.is_partial {
            found.rereads = true;
            for access in accesses {
                access.is_stable = false;
            }
        }
    }

    fn check_trip_counts(&mut self) {
        let LoopAnalysis { iterations, refusals, .. } = &mut self.found;
        let exprs = &mut self.evolution.exprs;
        let is_hopeless = iterations.assumptions.iter().any(|assumption| {
            let holds = assumption.condition(exprs, 2);
            is_false(exprs, holds)
        });
        if is_hopeless || self.scope.exiting().next().is_none() {
            refusals.push(Refusal::TripCount(last(self.scope.function, self.scope.latch)));
        }
    }
}

/// For each node, the position of the set that holds it.
fn owners(sets: impl Iterator<Item = impl Iterator<Item = NodeId>>) -> SecondaryMap<NodeId, Option<u32>> {
    let mut owners = SecondaryMap::new();
    for (set, at) in sets.zip(0..) {
        for node in set {
            owners[node] = Some(at);
        }
    }
    owners
}

/// The graph with each classified cycle cut at its phis, which wait for the cycle's inputs instead.
fn open_cycles(
    graph: &DependenceGraph,
    body: &Body,
    cycles: &[Cycle],
    cycle_of: &SecondaryMap<NodeId, Option<u32>>,
) -> DependenceGraph {
    let mut open = graph.clone();
    open.retain(|edge| edge.kind != DependenceKind::Carried || cycle_of[edge.to].is_none());
    let is_refused = |cycle: &Cycle| {
        cycle.kind == CycleKind::Serial && cycle.links().any(|node| !body[node].effects.is_empty())
    };
    for cycle in cycles.iter().filter(|cycle| !is_refused(cycle)) {
        let inputs = cycle.inputs(body).filter_map(Operand::node).map(|input| (input, cycle.phi()));
        let followers = cycle.phis[1..].iter().map(|&phi| (cycle.phi(), phi));
        for (from, to) in inputs.chain(followers) {
            open.add(Dependence::new(from, to, DependenceKind::Use, 0));
        }
    }
    open
}
