//! The complete analysis of one loop, which says whether several of its iterations may run as the lanes of a vector.
//!
//! A [`LoopAnalysis`] holds the flattened body, the accesses, the cycles, the dependence graph and its schedule. The loop
//! may be vectorized if there is no refusal, and the vector code is right whenever the assumptions hold.

mod phases;

use bitflags::bitflags;
use cranelift_entity::SecondaryMap;
use lanefold_ir::{Block, Function, Inst, Module};

use crate::scope::Scope;
use crate::{
    Assumption, Body, Claim, Cycle, DependenceGraph, ExclusiveStores, Exprs, Frequencies, FunctionInfo,
    IdiomMatch, InterleaveGroup, Iterations, Loop, MemoryAccess, NodeId, Refusal,
};

bitflags! {
    /// What the user allows beyond what the IR says.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Permissions: u32 {
        /// Float operations on a cycle may be reordered, as if they had `reassoc` and `nsz`.
        const REASSOCIATE = 1;
        /// A load may run past an exit or under a false guard, within a page that the scalar loop touches.
        const READ_AHEAD = 1 << 1;
        /// A cycle with no parallel form may run lane by lane while the rest is widened.
        const SERIAL_CYCLES = 1 << 2;
        /// A float sum or product may be reordered if the loop does not read its running value.
        const REORDER_REDUCTIONS = 1 << 3;
        /// The loop may hold canonical loops, which its lanes then run in lockstep.
        const INNER_LOOPS = 1 << 4;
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
    /// Whether another loop holds this one.
    pub is_inner: bool,
}

/// The analysis of one canonical loop. If [`refusals`](Self::refusals) is empty, it may be vectorized.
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
    frequencies: Frequencies,
    interleave_groups: Vec<InterleaveGroup>,
    group_of: SecondaryMap<NodeId, Option<u32>>,
    exclusive_stores: Vec<ExclusiveStores>,
    /// For a store of such a group, or a load that one has moved past, that group.
    exclusive_of: SecondaryMap<NodeId, Option<u32>>,
    for_repeating: Vec<Assumption>,
    against_in_place: Vec<Assumption>,
    rereads: bool,
    /// The refusals of accesses that meet only in the same iteration of their inner loops.
    in_same_step: usize,
    refusals: Vec<Refusal>,
}

impl LoopAnalysis {
    /// Analyses a loop. The error is for one that cannot even be flattened: it is not canonical, or holds
    /// another without [`Permissions::INNER_LOOPS`].
    pub fn new(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        id: Loop,
        permissions: Permissions,
    ) -> Result<LoopAnalysis, Refusal> {
        LoopAnalysis::with_idioms(module, function, info, id, permissions, &|_, _| None)
    }

    /// The same, with a classifier of your own. It is asked first about each cycle that has no effects.
    pub fn with_idioms(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        id: Loop,
        permissions: Permissions,
        classify: &dyn Fn(&Cycle, &Body) -> Option<IdiomMatch>,
    ) -> Result<LoopAnalysis, Refusal> {
        let header = info.loops.header(id);
        let is_allowed = info.loops.children(id).is_empty() || permissions.contains(Permissions::INNER_LOOPS);
        let scope = if is_allowed { Scope::new(module, function, info, id) } else { None };
        let scope = scope.ok_or_else(|| Refusal::ControlFlow(last(function, header)))?;
        Ok(phases::analyse(scope, permissions, classify))
    }

    /// Every reason that the loop cannot be vectorized.
    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    /// Whether the loop holds others.
    pub fn is_nest(&self) -> bool {
        self.body.inner_loops().next().is_some()
    }

    /// For a nest, whether iterations may share their inner loops if each block runs for one after the other. Unlike
    /// lanes, they may then update the same elements in the same inner iteration.
    pub fn may_be_jammed(&self) -> bool {
        self.refusals.len() == self.in_same_step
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

    /// How often its blocks, and the loop itself, are likely to run.
    pub fn frequencies(&self) -> &Frequencies {
        &self.frequencies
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
        MemoryAccess::position(&self.accesses, node).map(|at| &self.accesses[at])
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

    /// The stores in other arms that a store runs together with, or those that have moved past a load.
    pub fn exclusive_stores(&self, node: NodeId) -> Option<&ExclusiveStores> {
        self.exclusive_of[node].map(|at| &self.exclusive_stores[at as usize])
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

    /// What must hold before code loads an element again after a store: that no caller has passed one array for an
    /// input and a `restrict` output. That is undefined, but common.
    pub fn assumptions_against_in_place(&self) -> &[Assumption] {
        &self.against_in_place
    }

    /// The [`assumptions`](Self::assumptions) under which the graph allows any order of `lanes` iterations' accesses,
    /// and not only the schedule's.
    pub fn assumptions_for_any_order(&self) -> impl Iterator<Item = &Assumption> {
        let is_unordered = |assumption: &&Assumption| !matches!(assumption.claim(), Claim::Apart(..));
        self.assumptions().iter().filter(is_unordered).chain(&self.for_repeating)
    }
}

fn last(function: &Function, block: Block) -> Inst {
    function.terminator(block).unwrap_or(Inst::from_u32(0))
}
