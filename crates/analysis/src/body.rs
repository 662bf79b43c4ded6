//! A loop's body as straight-line code: branches are masks, merging phis are selects, and whatever may trap has a guard.
//!
//! Nodes stand in the order of the source, and only the phi of a loop has an operand that comes after it. A node that
//! nothing needs is not live, and takes no part in any later analysis.

mod flatten;
mod inner_loops;
mod invariants;
mod masks;
mod rejoins;
mod spellings;
mod stores;
mod truth;
mod uniformity;

use std::ops::Index;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use lanefold_ir::{Block, Effects, Flags, Function, Inst, Int, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use flatten::{Addressed, flatten};
pub use inner_loops::InnerLoop;
pub(crate) use invariants::Invariants;

use crate::{Affine, InnerLoopId, Interval};

/// A node of a [`Body`]. Ids follow the order of the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
entity_impl!(NodeId, "node");

/// What a node reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    /// Another node.
    Node(NodeId),
    /// A constant, or a value from before the loop.
    Outside(Value),
    /// A constant of a mask.
    Bool(bool),
}

impl Operand {
    /// The node, if it is one.
    pub fn node(self) -> Option<NodeId> {
        if let Operand::Node(node) = self { Some(node) } else { None }
    }
}

/// How a node came from its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// It is the instruction.
    Inst,
    /// It is a select that stands for a merge of control flow.
    Blend,
    /// It chooses what a store writes, once that stands for the stores of several arms, or keeps the value with which
    /// a lane has left an inner loop.
    Merge,
    /// It is part of the mask of one of a branch's edges.
    Mask,
    /// It prepares an operand for a better spelling of the instruction.
    Operand,
}

/// How often a node's value changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variance {
    /// It may differ in every iteration.
    Varying,
    /// It can be computed before the loop.
    Invariant,
    /// A load that can run before the loop, but that may be poison there if the runtime checks fail.
    InvariantIfChecked,
}

/// One operation of the flattened body.
///
/// A header phi has the operands start and backedge, and an exit is an [`Op::Branch`] on the mask of the lanes that
/// leave. A node with a formula has no operands, but for a phi's start; nor has an access an address that has one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BodyNode {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Its operands.
    pub operands: SmallVec<[Operand; 3]>,
    /// Its flags.
    pub flags: Flags,
    /// What it may do besides giving a value.
    pub effects: Effects,
    /// For a call or a node with effects, the mask of the iterations that run it, unless all do.
    pub guard: Option<Operand>,
    /// Its value as a function of the iteration, if that is affine.
    pub formula: Option<Box<Affine>>,
    /// How often it changes.
    pub variance: Variance,
    /// The instruction that it came from.
    pub inst: Inst,
    /// How it came from there.
    pub origin: Origin,
}

impl BodyNode {
    /// The nodes that it reads, its guard included.
    pub fn inputs(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.operands.iter().chain(&self.guard).filter_map(|operand| operand.node())
    }

    /// For a header phi that is no induction, the value that it takes in the next iteration.
    pub fn backedge(&self) -> Option<Operand> {
        self.operands.get(1).copied().filter(|_| self.op == Op::Phi)
    }
}

/// The body of one loop.
#[derive(Clone, Debug, Default)]
pub struct Body {
    nodes: PrimaryMap<NodeId, BodyNode>,
    results: FxHashMap<Inst, Operand>,
    live: EntitySet<NodeId>,
    users: SecondaryMap<NodeId, SmallVec<[NodeId; 2]>>,
    intervals: Vec<Interval>,
    rejoins: FxHashMap<Block, Block>,
    /// The condition of each way out of a `switch`.
    cases: FxHashMap<Operand, masks::Side>,
    inner_loops: PrimaryMap<InnerLoopId, InnerLoop>,
    /// In a nest, the nodes that may differ between lanes.
    divergent: EntitySet<NodeId>,
}

impl Body {
    /// The live nodes, in the order of the source.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + '_ {
        self.nodes.keys().filter(|&node| self.live.contains(node))
    }

    /// The header's phis, in order.
    pub fn phis(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.nodes.keys().take_while(|&node| matches!(self[node].op, Op::Phi))
    }

    /// The loops inside it at any depth, each before those that it holds.
    pub fn inner_loops(&self) -> impl DoubleEndedIterator<Item = (InnerLoopId, &InnerLoop)> + '_ {
        self.inner_loops.iter()
    }

    /// The innermost of the inner loops that holds a node.
    pub fn within(&self, node: NodeId) -> Option<InnerLoopId> {
        self.loops_around(node).next_back().map(|(id, _)| id)
    }

    /// The inner loops that hold a node, outermost first.
    pub(crate) fn loops_around(
        &self,
        node: NodeId,
    ) -> impl DoubleEndedIterator<Item = (InnerLoopId, &InnerLoop)> {
        self.inner_loops().filter(move |(_, inner)| (inner.begin..=inner.end).contains(&node))
    }

    /// The live nodes that read a node, once per use.
    pub fn users(&self, node: NodeId) -> &[NodeId] {
        &self.users[node]
    }

    /// What stands for a value of the function.
    pub fn operand(&self, value: Value) -> Operand {
        value.inst().and_then(|inst| self.results.get(&inst).copied()).unwrap_or(Operand::Outside(value))
    }

    /// The node behind an operand, if there is one.
    pub fn def(&self, operand: Operand) -> Option<&BodyNode> {
        operand.node().map(|node| &self[node])
    }

    /// Whether an operand is the same in every iteration.
    pub fn is_invariant(&self, operand: Operand) -> bool {
        self.def(operand).is_none_or(|node| node.variance != Variance::Varying)
    }

    /// An operand's type.
    pub fn type_of(&self, function: &Function, operand: Operand) -> Type {
        match operand {
            Operand::Node(node) => self[node].ty,
            Operand::Outside(value) => function.type_of(value),
            Operand::Bool(_) => Type::I1,
        }
    }

    /// The integer constant that an operand is, if it is one.
    pub fn as_int(&self, function: &Function, operand: Operand) -> Option<Int> {
        match operand {
            Operand::Node(_) => None,
            Operand::Outside(value) => function.as_int(value),
            Operand::Bool(bit) => Some(Int::new(1, bit.into())),
        }
    }

    /// The values that an integer operand can take.
    pub fn interval(&self, function: &Function, operand: Operand) -> Interval {
        let known = operand.node().and_then(|node| self.intervals.get(node.0 as usize).copied());
        let constant = || self.as_int(function, operand).map(Interval::exactly);
        known.or_else(constant).unwrap_or_else(|| Interval::full(self.type_of(function, operand)))
    }

    /// Whether a second copy of a node would give the same value from the same operands.
    pub fn is_repeatable(&self, function: &Function, node: NodeId) -> bool {
        self[node].formula.is_some() || function.is_repeatable(self[node].inst)
    }

    /// Makes a node give its wrapped or inexact result where its flags made that poison.
    pub(crate) fn drop_flags(&mut self, node: NodeId) {
        self.nodes[node].flags = Flags::empty();
    }

    /// A block's immediate dominator, if the two run in exactly the same iterations.
    pub fn runs_with(&self, block: Block) -> Option<Block> {
        self.rejoins.get(&block).copied()
    }

    /// What a mask is the opposite of, if it is made so.
    pub(crate) fn negated(&self, mask: Operand) -> Option<Operand> {
        let node = self.def(mask).filter(|node| node.op == Op::Binary(lanefold_ir::BinaryOp::Xor))?;
        if let [inner, Operand::Bool(true)] = node.operands[..] { Some(inner) } else { None }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.nodes.len()
    }

    fn push(&mut self, function: &Function, node: BodyNode) -> NodeId {
        let operands: SmallVec<[_; 3]> =
            node.operands.iter().map(|&operand| self.interval(function, operand)).collect();
        let first = node.operands.first().map_or(Type::Void, |&operand| self.type_of(function, operand));
        self.intervals.push(Interval::of(&node.op, node.ty, first, &operands));
        self.nodes.push(node)
    }

    fn add_backedge(&mut self, phi: NodeId, value: Operand) {
        self.nodes[phi].operands.push(value);
    }

    /// Marks what the stores, exits, phis and `roots` need as live.
    pub(crate) fn find_live(&mut self, roots: impl Iterator<Item = NodeId>) {
        let is_root = |node: &BodyNode| node.effects.intersects(Effects::WRITES | Effects::PINNED);
        let mut pending: Vec<_> =
            self.nodes.keys().filter(|&node| is_root(&self[node])).chain(roots).collect();
        while let Some(node) = pending.pop() {
            if self.live.insert(node) {
                pending.extend(self.nodes[node].inputs());
            }
        }
        for (id, node) in self.nodes.iter().filter(|(id, _)| self.live.contains(*id)) {
            for input in node.inputs() {
                self.users[input].push(id);
            }
        }
    }

    pub(crate) fn is_live(&self, node: NodeId) -> bool {
        self.live.contains(node)
    }
}

impl Index<NodeId> for Body {
    type Output = BodyNode;
    fn index(&self, node: NodeId) -> &BodyNode {
        &self.nodes[node]
    }
}

impl Index<InnerLoopId> for Body {
    type Output = InnerLoop;
    fn index(&self, id: InnerLoopId) -> &InnerLoop {
        &self.inner_loops[id]
    }
}
