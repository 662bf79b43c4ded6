//! Cycles through header phis, each classified by its algebra and not by its spelling.
//!
//! Every classified cycle is pure, and is computed as a whole once all of its inputs are ready. The user's classifiers
//! are asked first, so that what a user has taught keeps its expansion when lanefold learns it too.

mod composed;
mod extremum;
mod linear;
mod monoid;
mod wrapped;

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_ir::{BinaryOp, Flags, Function, Intrinsic, Op};
use rustc_hash::FxHashSet;

pub use composed::Maps;
pub use extremum::Extremum;
pub use linear::{Counter, Linear};
pub use monoid::Operator;

use crate::{Body, BodyNode, DependenceGraph, MAX_WIDTH, NodeId, Operand, Permissions, Refusal};

/// What a cycle computes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CycleKind {
    /// `x = x op t`, for an associative and commutative operator. It is a reduction, or a scan if it is observed.
    Fold(Operator),
    /// A sum whose running value is only added to the sum with this phi, by this node.
    SumOfSums(NodeId, NodeId),
    /// `x = c ? v : x`.
    KeepLast,
    /// `x = a * x + b`.
    Linear(Linear),
    /// `x = c ? x + step : x`: a conditional induction.
    Counter(Counter),
    /// A minimum or maximum by compare and select, with the values that travel with it.
    Extremum(Extremum),
    /// A float sum or product that must keep its order.
    Ordered,
    /// One that a classifier of the user's has recognized.
    Idiom(IdiomMatch),
    /// Anything else. It runs lane by lane, and only with [`Permissions::SERIAL_CYCLES`].
    Serial,
    /// `x = f(x)`, for maps that compose.
    Composed(Maps),
}

/// What a classifier of the user's says of a cycle that it knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdiomMatch {
    /// The name of the idiom.
    pub name: &'static str,
    /// Operands from outside the cycle, for its expansion.
    pub inputs: Vec<Operand>,
}

/// The user's classifiers, as one function.
pub(crate) type Idioms<'a> = &'a dyn Fn(&Cycle, &Body) -> Option<IdiomMatch>;

/// A last step of a cycle that commutes with the rest, and so can wait until a result is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wrap {
    /// It keeps this many low bits, and fills the rest with the sign or with zeros.
    Narrow {
        /// The bits kept.
        bits: u32,
        /// Whether the rest are copies of the sign.
        is_signed: bool,
    },
    /// It takes the unsigned minimum with an invariant. The additions before it then saturate.
    Cap(Operand),
}

/// Nodes that feed themselves through header phis.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cycle {
    /// What it computes.
    pub kind: CycleKind,
    /// Its phis, never none.
    pub phis: Vec<NodeId>,
    /// All of its nodes, phis included, in the order of the source.
    pub nodes: Vec<NodeId>,
    /// The node that holds the first phi's next value before `wrap` applies.
    pub result: NodeId,
    /// What happens to the result last, if that can wait.
    pub wrap: Option<Wrap>,
    /// Whether anything else in the loop uses its running value.
    pub is_observed: bool,
}

impl Cycle {
    /// Its first phi.
    pub fn phi(&self) -> NodeId {
        self.phis[0]
    }

    /// Whether an operand is one of its nodes.
    pub fn holds(&self, operand: Operand) -> bool {
        operand.node().is_some_and(|node| self.nodes.binary_search(&node).is_ok())
    }

    /// The nodes between the phis and `result`.
    pub fn links(&self) -> impl Iterator<Item = NodeId> + '_ {
        let is_link = |node: NodeId| self.wrap.is_none() || node <= self.result;
        self.nodes.iter().copied().skip(self.phis.len()).filter(move |&node| is_link(node))
    }

    /// The operands from outside it, once per use.
    pub fn inputs<'a>(&'a self, body: &'a Body) -> impl Iterator<Item = Operand> + 'a {
        let operands = self.nodes[self.phis.len()..].iter().flat_map(|&node| &body[node].operands);
        operands.copied().filter(|&operand| !self.holds(operand))
    }

    /// What people call it.
    pub fn name(&self) -> &'static str {
        match (&self.kind, self.is_observed) {
            (CycleKind::Fold(_), false) => "reduction",
            (CycleKind::Fold(_), true) => "scan",
            (CycleKind::SumOfSums(..), _) => "sum of sums",
            (CycleKind::KeepLast, false) => "find-last reduction",
            (CycleKind::KeepLast, true) => "keep-last scan",
            (CycleKind::Linear(_), _) => "linear recurrence",
            (CycleKind::Composed(Maps::Affine), _) => "linear recurrence of higher order",
            (CycleKind::Composed(_), _) => "clamped sum",
            (CycleKind::Counter(_), _) => "conditional induction",
            (CycleKind::Extremum(_), _) => "extremum",
            (CycleKind::Ordered, _) => "ordered reduction",
            (CycleKind::Idiom(idiom), _) => idiom.name,
            (CycleKind::Serial, _) => "serial cycle",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Classifier<'a> {
    pub(crate) function: &'a Function,
    pub(crate) body: &'a Body,
    pub(crate) permissions: Permissions,
    pub(crate) idioms: Idioms<'a>,
    /// Stores that happen only after the last iteration.
    pub(crate) final_stores: &'a EntitySet<NodeId>,
    /// Nodes whose last value is used after the loop.
    pub(crate) live_outs: &'a EntitySet<NodeId>,
}

impl Classifier<'_> {
    /// Classifies every cycle of a graph of registers, and refuses those that have no parallel form.
    pub(crate) fn cycles(self, graph: &DependenceGraph, refusals: &mut Vec<Refusal>) -> Vec<Cycle> {
        let mut cycles = graph.cycles(MAX_WIDTH).into_iter().map(|nodes| self.cycle(nodes)).collect_vec();
        self.join_extrema(&mut cycles);
        self.find_sums_of_sums(&mut cycles);
        for cycle in cycles.iter().filter(|cycle| cycle.kind == CycleKind::Serial) {
            if self.permissions.contains(Permissions::SERIAL_CYCLES) && self.is_pure(cycle) {
                continue;
            }
            let path = graph
                .shortest_cycle(&cycle.nodes, MAX_WIDTH)
                .into_iter()
                .map(|node| self.body[node].inst)
                .dedup();
            let lax = Classifier { permissions: self.permissions | Permissions::REASSOCIATE, ..self };
            let is_strict = lax.cycle(cycle.nodes.clone()).kind != CycleKind::Serial;
            refusals.push(if is_strict {
                Refusal::StrictFloat(path.collect())
            } else {
                Refusal::SerialCycle(path.collect())
            });
        }
        cycles
    }

    fn cycle(self, nodes: Vec<NodeId>) -> Cycle {
        let body = self.body;
        let is_header_phi = |node: NodeId| body[node].op == Op::Phi && body.within(node).is_none();
        let phis = nodes.iter().copied().take_while(|&node| is_header_phi(node)).collect_vec();
        let result = body[nodes[0]].backedge().and_then(Operand::node).unwrap_or(nodes[0]);
        let mut cycle =
            Cycle { kind: CycleKind::Serial, phis, nodes, result, wrap: None, is_observed: false };
        let is_observed = self.outside_uses(&cycle).next().is_some();
        cycle.is_observed = is_observed;
        if self.is_pure(&cycle)
            && let Some(idiom) = (self.idioms)(&cycle, body)
        {
            let inputs: FxHashSet<Operand> = cycle.inputs(body).collect();
            let is_ready = |input: &Operand| inputs.contains(input) || body.is_invariant(*input);
            assert!(
                idiom.inputs.iter().all(is_ready),
                "`{}` asks for an operand that its cycle does not read",
                idiom.name
            );
            return Cycle { kind: CycleKind::Idiom(idiom), ..cycle };
        }
        if !self.is_pure(&cycle) {
            return cycle;
        }
        if cycle.phis.len() == 1 {
            let parallel = self
                .kind(&cycle)
                .map(|kind| Cycle { kind, ..cycle.clone() })
                .or_else(|| self.wrapped(&cycle))
                .or_else(|| self.capped(&cycle));
            if let Some(parallel) = parallel {
                return parallel;
            }
            if !cycle.is_observed && self.is_ordered(&cycle) {
                return Cycle { kind: CycleKind::Ordered, ..cycle };
            }
        }
        Cycle { kind: self.composed(&cycle).map_or(CycleKind::Serial, CycleKind::Composed), ..cycle }
    }

    fn kind(self, cycle: &Cycle) -> Option<CycleKind> {
        let counter =
            || self.counter(cycle).filter(|_| cycle.is_observed || self.body[cycle.phi()].ty.is_ptr());
        let is_choice =
            |node: NodeId| self.body[node].op == Op::Select && !cycle.holds(self.body[node].operands[0]);
        let linear = self.linear(cycle);
        let is_generator = linear.is_some_and(|linear| linear.is_generator()) && cycle.is_observed;
        None.or_else(|| cycle.links().all(is_choice).then_some(CycleKind::KeepLast))
            .or_else(|| counter().map(CycleKind::Counter))
            .or_else(|| self.fold(cycle).filter(|_| !is_generator).map(CycleKind::Fold))
            .or_else(|| linear.map(CycleKind::Linear))
    }

    fn find_sums_of_sums(self, cycles: &mut [Cycle]) {
        let is_sum = |cycle: &Cycle| cycle.kind == CycleKind::Fold(Operator::Add) && cycle.wrap.is_none();
        for at in (0..cycles.len()).filter(|&at| is_sum(&cycles[at]) && cycles[at].is_observed).collect_vec()
        {
            let inner = &cycles[at];
            let Ok((used, user)) = self.outside_uses(inner).exactly_one() else { continue };
            let is_plain = |cycle: &Cycle| cycle.links().all(|node| self.body[node].op != Op::Select);
            let outer = cycles.iter().find(|outer| outer.holds(Operand::Node(user)));
            let outer =
                outer.filter(|outer| is_sum(outer) && !outer.is_observed && is_plain(outer)).map(Cycle::phi);
            let is_added = self.body[user].op == Op::Binary(BinaryOp::Add)
                && [inner.phi(), inner.result].contains(&used);
            if let Some(outer) = outer.filter(|_| is_added && !self.has_inner_live_out(inner)) {
                cycles[at].kind = CycleKind::SumOfSums(outer, user);
            }
        }
    }

    /// Whether a value other than a phi's next is used after the loop.
    pub(crate) fn has_inner_live_out(self, cycle: &Cycle) -> bool {
        cycle.nodes.iter().any(|&node| self.live_outs.contains(node) && !self.is_next(cycle, node))
    }

    fn is_next(self, cycle: &Cycle, node: NodeId) -> bool {
        self.body
            .users(node)
            .iter()
            .any(|&user| self.body[user].op == Op::Phi && cycle.holds(Operand::Node(user)))
    }

    /// Each use in the loop of one of the cycle's nodes by a node outside it.
    fn outside_uses(self, cycle: &Cycle) -> impl Iterator<Item = (NodeId, NodeId)> {
        let uses = cycle
            .nodes
            .iter()
            .flat_map(move |&node| self.body.users(node).iter().map(move |&user| (node, user)));
        uses.filter(move |&(node, user)| {
            !(cycle.holds(Operand::Node(user))
                || self.final_stores.contains(user) && self.is_next(cycle, node))
        })
    }

    fn is_pure(self, cycle: &Cycle) -> bool {
        cycle.links().all(|node| self.body[node].effects.is_empty())
    }

    /// Whether the cycle is a float sum or product but for the flags.
    fn is_ordered(self, cycle: &Cycle) -> bool {
        let lax = Classifier { permissions: self.permissions | Permissions::REASSOCIATE, ..self };
        matches!(lax.fold(cycle), Some(Operator::FAdd | Operator::FMul))
    }

    /// Whether the loop neither stores nor leaves on data, so that running it again, or later, changes nothing.
    fn only_reads(self) -> bool {
        !self.body.nodes().any(|node| matches!(self.body[node].op, Op::Store(_) | Op::Branch))
    }

    /// Whether a float node has `flags`, or the user has allowed what they would.
    fn allows(self, node: &BodyNode, flags: Flags) -> bool {
        let granted = if self.permissions.contains(Permissions::REASSOCIATE) {
            Flags::REASSOC | Flags::NSZ
        } else {
            Flags::empty()
        };
        (node.flags | granted).contains(flags)
    }
}

fn is_multiply_add(op: &Op) -> bool {
    matches!(op, Op::Intrinsic(Intrinsic::FMulAdd | Intrinsic::Fma))
}
