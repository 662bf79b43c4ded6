//! Everything that is known about one innermost loop, and whether that lets it run side by side with itself.

use bitflags::bitflags;
use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_ir::{Block, Function, Inst, Module, Op};

use crate::body::{Invariants, flatten};
use crate::cycle::Classifier;
use crate::iterations::is_false;
use crate::memory::{self, Checks, Group};
use crate::scope::Scope;
use crate::strides::versioned;
use crate::{
    Address, Aliasing, Assumption, Body, Claim, Cycle, CycleKind, Dependence, DependenceGraph,
    DependenceKind, Exprs, FunctionInfo, InterleaveGroup, Iterations, Loop, MemoryAccess, NodeId, Operand,
    Refusal, Variance, blockers, set_of,
};

bitflags! {
    /// What the user allows beyond what the IR says.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Permissions: u32 {
        /// Float operations on a cycle may be reordered, as if they had `reassoc` and `nsz`.
        const REASSOCIATE = 1;
        /// A search may read past its exit, within a page that the scalar loop touches.
        const READ_AHEAD = 1 << 1;
        /// A cycle with no parallel form may run lane by lane while the rest is widened.
        const SERIAL_CYCLES = 1 << 2;
    }
}

/// The blocks around and at the ends of a canonical loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The one block that enters the loop.
    pub preheader: Block,
    /// The block that it enters.
    pub header: Block,
    /// The one block that branches back to the header.
    pub latch: Block,
    /// Where the latch leaves to, if a vector loop may run the last iteration and go there itself.
    pub exit: Option<Block>,
}

/// The analysis of one canonical innermost loop. If [`refusals`](Self::refusals) is empty, it may be vectorized.
#[derive(Clone, Debug)]
pub struct LoopAnalysis {
    frame: Frame,
    body: Body,
    exprs: Exprs,
    iterations: Iterations,
    accesses: Vec<MemoryAccess>,
    graph: DependenceGraph,
    cycles: Vec<Cycle>,
    cycle_of: SecondaryMap<NodeId, Option<u32>>,
    schedule: Vec<NodeId>,
    max_width: u32,
    forks: usize,
    interleave_groups: Vec<InterleaveGroup>,
    group_of: SecondaryMap<NodeId, Option<u32>>,
    for_repeating: Vec<Assumption>,
    rereads: bool,
    refusals: Vec<Refusal>,
}

impl LoopAnalysis {
    /// Analyses a loop. The error is for one that cannot even be flattened: it holds another, or is not canonical.
    pub fn new(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        id: Loop,
        permissions: Permissions,
    ) -> Result<LoopAnalysis, Refusal> {
        let header = info.loops.header(id);
        let last = |block| function.insts(block).last().unwrap_or(Inst::from_u32(0));
        let scope = Scope::new(module, function, info, id).ok_or(Refusal::ControlFlow(last(header)))?;
        let mut refusals = blockers(function, scope.blocks()).collect_vec();

        let mut aliasing = Aliasing::new(module, function, info, id);
        let invariants = Invariants::new(scope, &mut aliasing);
        let (mut evolution, mut iterations) = versioned(scope, &invariants);
        let (mut body, addresses) = flatten(scope, &invariants, &mut evolution, &mut iterations);
        let exit = info.loops.exits(id).first().map(|&(_, exit)| exit).filter(|_| iterations.is_exact);
        let leaving = exit
            .into_iter()
            .flat_map(|exit| function.phis(exit))
            .filter_map(|phi| function[phi].incoming_from(scope.latch));
        let live_outs = set_of(leaving.filter_map(|value| body.operand(value).node()));
        // Formulas may name any hoisted instruction.
        let hoisted =
            invariants.insts.iter().filter_map(|&inst| body.operand(inst.into()).node()).collect_vec();
        body.find_live(live_outs.iter().chain(hoisted));

        let accesses = addresses.into_iter().filter(|(node, ..)| body.is_live(*node)).filter_map(
            |(node, affine, pointer)| {
                let class = aliasing.class(body[node].inst, pointer);
                MemoryAccess::new((module, function, &body), &mut evolution.exprs, node, affine, class)
            },
        );
        let mut accesses = accesses.collect_vec();
        let mut in_memory = Vec::new();
        for group in &Group::all(&accesses, &mut evolution.exprs) {
            in_memory.extend(memory::dependences(
                group,
                &body,
                &mut accesses,
                &mut evolution.exprs,
                &mut iterations,
            ));
            memory::find_readable(group, &body, &mut accesses, &evolution.exprs, &iterations, &mut aliasing);
        }

        let mut graph = DependenceGraph::of_registers(&body);
        let final_stores =
            set_of(accesses.iter().filter(|access| access.is_overwritten).map(|access| access.node));
        let classifier = Classifier {
            function,
            body: &body,
            permissions,
            final_stores: &final_stores,
            live_outs: &live_outs,
        };
        let cycles = classifier.cycles(&graph, &mut refusals);
        // Only a scalar iteration gives the values inside a cycle that is never observed.
        let exit = exit.filter(|_| {
            !cycles.iter().any(|cycle| !cycle.is_observed && classifier.has_inner_live_out(cycle))
        });
        accesses.iter_mut().for_each(|access| {
            memory::refine_indirect(scope, &body, &cycles, iterations.is_exact, &mut evolution, access)
        });
        let leaves_a_reject = |access: &MemoryAccess| {
            matches!(access.address, Address::Packed(_)) && body[access.node].guard.is_none()
        };
        let exit = exit.filter(|_| !accesses.iter().any(leaves_a_reject));
        let cycle_of = owners(cycles.iter().map(|cycle| cycle.nodes.iter().copied()));

        in_memory.iter().for_each(|&edge| graph.add(edge));
        refusals.extend(memory::order_exits(
            &body,
            &mut accesses,
            &mut graph,
            permissions.contains(Permissions::READ_AHEAD),
        ));
        let mut ordering = open_cycles(&graph, &body, &cycles, &cycle_of);
        let (max_width, schedule) = ordering.widest_order(&body);
        for component in if max_width < 2 { ordering.cycles(2) } else { Vec::new() } {
            let path = ordering.shortest_cycle(&component, 2).into_iter().map(|node| body[node].inst);
            refusals.push(Refusal::DependenceCycle(path.dedup().collect()));
        }
        // A hoisted load runs before every store, however far away.
        let is_hoisted = |node: NodeId| body[node].variance != Variance::Varying;
        if let Some(edge) = in_memory.iter().find(|edge| max_width >= 2 && is_hoisted(edge.to)) {
            refusals.push(Refusal::DependenceCycle(vec![body[edge.from].inst, body[edge.to].inst]));
        }
        ordering.retain(|edge| edge.distance < max_width.into());

        let mut exprs = evolution.exprs;
        let groups = Group::all(&accesses, &mut exprs);
        let mut position = SecondaryMap::new();
        schedule.iter().zip(0..).for_each(|(&node, at)| position[node] = at);
        let interleave_groups = memory::interleave_groups(
            &groups,
            &body,
            &accesses,
            &ordering,
            |node| cycle_of[node].is_some(),
            &mut position,
        );
        let mut checks = Checks {
            body: &body,
            accesses: &mut accesses,
            exprs: &mut exprs,
            iterations: &mut iterations,
            position: &position,
            for_repeating: Vec::new(),
            refusals,
        };
        checks.derive(&groups, &mut aliasing);
        let Checks { for_repeating, mut refusals, .. } = checks;
        let rereads = in_memory
            .iter()
            .any(|edge| [edge.from, edge.to].iter().any(|&node| matches!(body[node].op, Op::Load(_))));

        let is_hopeless = iterations.assumptions.iter().any(|assumption| {
            let holds = assumption.condition(&mut exprs, 2);
            is_false(&exprs, holds)
        });
        if is_hopeless || scope.exiting().next().is_none() {
            refusals.push(Refusal::TripCount(last(scope.latch)));
        }
        Ok(LoopAnalysis {
            frame: Frame { preheader: scope.preheader, header, latch: scope.latch, exit },
            for_repeating,
            rereads,
            body,
            exprs,
            iterations,
            accesses,
            graph,
            cycles,
            cycle_of,
            schedule,
            max_width,
            forks: scope.blocks().iter().filter(|&&block| !scope.successors(block).all_equal()).count(),
            group_of: owners(
                interleave_groups.iter().map(|group| group.members.iter().map(|&(node, _)| node)),
            ),
            interleave_groups,
            refusals,
        })
    }

    /// Every reason that the loop cannot be vectorized.
    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    /// The blocks around the loop.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The flattened body.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The branches that choose between paths within an iteration.
    pub fn forks(&self) -> usize {
        self.forks
    }

    /// The arena of every expression that this analysis names.
    pub fn exprs(&self) -> &Exprs {
        &self.exprs
    }

    /// How long the loop runs.
    pub fn iterations(&self) -> &Iterations {
        &self.iterations
    }

    /// The loads and stores, in the order of the source.
    pub fn accesses(&self) -> &[MemoryAccess] {
        &self.accesses
    }

    /// The access that a node is, if it is one.
    pub fn access(&self, node: NodeId) -> Option<&MemoryAccess> {
        self.accesses.binary_search_by_key(&node, |access| access.node).ok().map(|at| &self.accesses[at])
    }

    /// The dependence graph, without the edges that are assumed away.
    pub fn graph(&self) -> &DependenceGraph {
        &self.graph
    }

    /// The cycles through header phis that are not inductions.
    pub fn cycles(&self) -> &[Cycle] {
        &self.cycles
    }

    /// The cycle that a node lies on.
    pub fn cycle_of(&self, node: NodeId) -> Option<&Cycle> {
        self.cycle_of[node].map(|at| &self.cycles[at as usize])
    }

    /// The order in which a vector loop runs the nodes. A recurrence's phi stands for its splice, and a cycle's first
    /// phi for the whole cycle.
    pub fn schedule(&self) -> &[NodeId] {
        &self.schedule
    }

    /// The most iterations that may run side by side.
    pub fn max_width(&self) -> u32 {
        self.max_width
    }

    /// The strided accesses that a node shares a wide access with, if it does.
    pub fn interleave_group(&self, node: NodeId) -> Option<&InterleaveGroup> {
        self.group_of[node].map(|at| &self.interleave_groups[at as usize])
    }

    /// What must be checked before a vector loop runs.
    pub fn assumptions(&self) -> &[Assumption] {
        &self.iterations.assumptions
    }

    /// What else must hold for the loads and stores of a vector's worth of iterations to be harmless when they run
    /// a second time, or `None` if they never are.
    pub fn assumptions_for_repeating(&self) -> Option<&[Assumption]> {
        (!self.rereads).then_some(&self.for_repeating)
    }

    /// The [`assumptions`](Self::assumptions) under which the graph allows any order of `lanes` iterations' accesses,
    /// and not only the schedule's.
    pub fn assumptions_for_any_order(&self) -> impl Iterator<Item = &Assumption> {
        let is_unordered = |assumption: &&Assumption| !matches!(assumption.claim(), Claim::Apart(..));
        self.assumptions().iter().filter(is_unordered).chain(&self.for_repeating)
    }
}

/// For each node, the position of the set that holds it.
fn owners(sets: impl Iterator<Item = impl Iterator<Item = NodeId>>) -> SecondaryMap<NodeId, Option<u32>> {
    let mut owners = SecondaryMap::new();
    sets.zip(0..).for_each(|(set, at)| set.for_each(|node| owners[node] = Some(at)));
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
        inputs
            .chain(followers)
            .for_each(|(from, to)| open.add(Dependence::new(from, to, DependenceKind::Use, 0)));
    }
    open
}
