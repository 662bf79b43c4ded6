//! If-conversion: turns a loop's blocks into a [`Body`].
//!
//! ```text
//! br %c, %then, %join
//! then: %x = load %p                  %x = load %p, if %c
//! join: %y = phi [%x, %then], [0, _]  %y = select %c, %x, 0
//! ```
//!
//! Masks are joined with `select`, never `and`, so poison on a path not taken stays out. They ignore the exits: a
//! vector iteration in which any lane leaves is abandoned before it has any effect.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Block, Effects, Flags, Inst, IntPredicate, Op, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Body, BodyNode, Invariants, NodeId, Operand, Origin, Variance};
use crate::blockers::is_droppable;
use crate::scope::Scope;
use crate::{Affine, Evolution, Iterations};

const ALL: Operand = Operand::Bool(true);

/// The address of a load or store: its formula if it has one, and the pointer to ask alias analysis about.
pub(crate) type Addressed = (NodeId, Option<Affine>, Value);

pub(crate) fn flatten<'a>(
    scope: Scope<'a>,
    invariants: &Invariants,
    evolution: &mut Evolution<'a>,
    iterations: &mut Iterations,
) -> (Body, Vec<Addressed>) {
    let (body, blocks, edges, addresses, merged) = Default::default();
    let mut this =
        Flattener { scope, invariants, evolution, iterations, body, blocks, edges, addresses, merged };
    this.body.rejoins = rejoins(scope);
    for &block in scope.blocks() {
        this.block(block, this.body.runs_with(block));
    }
    for phi in this.body.phis().collect_vec() {
        let node = &this.body[phi];
        let backedge =
            scope.function[node.inst].incoming_from(scope.latch).filter(|_| node.formula.is_none());
        let backedge = backedge.map(|value| this.body.operand(value));
        this.body.nodes[phi].operands.extend(backedge);
    }
    (this.body, this.addresses)
}

/// For each block that runs exactly when its immediate dominator does, that dominator.
fn rejoins(scope: Scope<'_>) -> FxHashMap<Block, Block> {
    let blocks = scope.blocks();
    let position: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let mut post_dominator = vec![blocks.len(); blocks.len()];
    for (at, &block) in blocks.iter().enumerate().rev() {
        let meet = scope.successors(block).map(|next| position[&next]).reduce(|mut a, mut b| {
            while a != b {
                (a, b) = (post_dominator[a.min(b)], a.max(b));
            }
            a
        });
        post_dominator[at] = meet.unwrap_or(blocks.len());
    }
    let pairs =
        blocks.iter().zip(post_dominator).filter_map(|(&block, after)| Some((*blocks.get(after)?, block)));
    pairs.filter(|&(after, block)| scope.info.dominators.immediate(after) == Some(block)).collect()
}

pub(super) struct Flattener<'a, 'b> {
    scope: Scope<'a>,
    invariants: &'b Invariants,
    pub(super) evolution: &'b mut Evolution<'a>,
    pub(super) iterations: &'b mut Iterations,
    pub(super) body: Body,
    blocks: FxHashMap<Block, Operand>,
    edges: FxHashMap<(Block, Block), Operand>,
    addresses: Vec<Addressed>,
    /// The arms that each merged store stands for.
    merged: FxHashMap<NodeId, Vec<Operand>>,
}

impl Flattener<'_, '_> {
    fn block(&mut self, block: Block, rejoins: Option<Block>) {
        let Scope { function, info, header, .. } = self.scope;
        let Some(last) = function.terminator(block) else { return };
        let mask = match rejoins {
            _ if block == header => ALL,
            Some(dominator) => self.blocks[&dominator],
            None => {
                let edges = info
                    .cfg
                    .predecessors(block)
                    .iter()
                    .unique_with_hasher(FxBuildHasher)
                    .filter_map(|&from| self.edges.get(&(from, block)));
                let edges = edges.copied().collect_vec();
                self.any(last, edges)
            }
        };
        self.blocks.insert(block, mask);
        for inst in function.insts(block).filter(|&inst| inst != last && !is_droppable(function, inst)) {
            let result = match function[inst].op {
                Op::Load(_) | Op::Store(_) => self.access(inst, mask),
                _ => self.value(inst, block, mask),
            };
            self.body.results.insert(inst, result);
        }
        self.branch(block, last, mask);
    }

    fn value(&mut self, inst: Inst, block: Block, mask: Operand) -> Operand {
        let data = &self.scope.function[inst];
        let is_header_phi = data.op == Op::Phi && block == self.scope.header;
        let is_varying = self.invariants.variance(inst.into()) == Variance::Varying;
        let affine = (is_varying && (data.ty.is_int() || data.ty.is_ptr()))
            .then(|| self.evolution.affine(inst.into()));
        // A runtime check is worth it for a phi, which would otherwise be a cycle, and for no other value.
        let formula = affine.flatten().filter(|affine| is_header_phi || affine.needs.is_empty());
        let formula = formula.and_then(|affine| self.iterations.accept(self.evolution, affine)).map(Box::new);
        let node = match formula {
            _ if is_header_phi => {
                let start = data.incoming_from(self.scope.preheader).map(Operand::Outside);
                BodyNode { formula, ..self.node(inst, start.as_slice(), ALL) }
            }
            Some(_) => {
                let op = if data.op == Op::Phi { Op::Select } else { data.op.clone() };
                BodyNode { op, formula, effects: Effects::empty(), ..self.node(inst, &[], ALL) }
            }
            None if data.op == Op::Phi => return self.blend(inst, block),
            None => {
                let operands: SmallVec<[_; 3]> =
                    data.operands.iter().map(|&value| self.body.operand(value)).collect();
                self.respelled(self.node(inst, &operands, mask))
            }
        };
        self.push(node)
    }

    fn blend(&mut self, phi: Inst, block: Block) -> Operand {
        let mut arms = self
            .arms(phi, block)
            .into_iter()
            .map(|(mask, value)| (mask, self.body.operand(value)))
            .collect_vec();
        // With a header phi as the last resort, the selects read "if ... then update", as the classifiers expect.
        arms.sort_by_key(|&(_, value)| self.body.def(value).is_none_or(|node| node.op != Op::Phi));
        self.choose(phi, arms)
    }

    /// A merging phi's distinct values, each with the mask of the edges that bring it.
    fn arms(&mut self, phi: Inst, block: Block) -> Vec<(Operand, Value)> {
        let incoming = self.scope.function[phi].incoming().unique_with_hasher(FxBuildHasher);
        let edges = incoming.filter_map(|(from, value)| Some((value, *self.edges.get(&(from, block))?)));
        let grouped = edges.sorted_by_key(|&(value, _)| value).chunk_by(|&(value, _)| value);
        let arms = grouped
            .into_iter()
            .map(|(value, edges)| (self.any(phi, edges.map(|(_, mask)| mask).collect()), value));
        arms.collect()
    }

    /// The value of the arm whose mask holds. The first arm's mask is not needed.
    fn choose(&mut self, inst: Inst, arms: Vec<(Operand, Operand)>) -> Operand {
        let mut arms = arms.into_iter();
        let Some((_, first)) = arms.next() else { return Operand::Outside(inst.into()) };
        arms.fold(first, |other, (mask, value)| {
            let operands = self.body.negated(mask).map_or([mask, value, other], |mask| [mask, other, value]);
            self.derived(inst, Origin::Blend, Op::Select, self.scope.function[inst].ty, &operands)
        })
    }

    fn access(&mut self, inst: Inst, mask: Operand) -> Operand {
        let data = &self.scope.function[inst];
        let Some((&address, stored)) = data.operands.split_last() else { return ALL };
        let mut operands: SmallVec<[_; 3]> = stored.iter().map(|&value| self.body.operand(value)).collect();
        let affine = self
            .evolution
            .affine(address)
            .and_then(|affine| self.iterations.accept_address(self.evolution, affine));
        let (mask, merged) = match (&affine, &mut operands[..]) {
            (Some(affine), [value]) if mask != ALL => self.merge_with_twin(inst, mask, affine, value),
            _ => (mask, None),
        };
        let arms =
            affine.map(|affine| vec![(mask, Some(affine))]).or_else(|| self.forks(inst, address, mask));
        let arms = arms.unwrap_or_else(|| {
            operands.push(self.body.operand(address));
            vec![(mask, None)]
        });
        let is_forked = arms.len() > 1;
        let results = arms.into_iter().map(|(mask, affine)| {
            let node = self.body.push(self.scope.function, self.node(inst, &operands, mask));
            let pointer =
                affine.as_ref().and_then(|affine| affine.base).filter(|_| is_forked).unwrap_or(address);
            self.addresses.push((node, affine, pointer));
            self.merged.extend(merged.clone().map(|arms| (node, arms)));
            (mask, Operand::Node(node))
        });
        let results = results.collect_vec();
        if stored.is_empty() { self.choose(inst, results) } else { ALL }
    }

    /// Makes a store do the work of one in another arm too. Gives its new mask, and the arms that this is made of.
    fn merge_with_twin(
        &mut self,
        inst: Inst,
        mask: Operand,
        address: &Affine,
        value: &mut Operand,
    ) -> (Operand, Option<Vec<Operand>>) {
        let arms = |node| {
            self.merged.get(&node).cloned().unwrap_or_else(|| self.body[node].guard.into_iter().collect())
        };
        let Some(twin) = self.body.twin(self.scope.function, (inst, mask, address), &self.addresses, arms)
        else {
            return (mask, None);
        };
        let other = self.body.drop_store(twin.node);
        let ty = self.body.type_of(self.scope.function, *value);
        *value = self.derived(inst, Origin::Merge, Op::Select, ty, &[mask, *value, other]);
        let arms = self.body.joined([twin.arms, vec![mask]].concat());
        (self.any(inst, arms.clone()), Some(arms))
    }

    /// Splits an access through a choice of pointers into one guarded access for each.
    fn forks(&mut self, inst: Inst, address: Value, mask: Operand) -> Option<Vec<(Operand, Option<Affine>)>> {
        const MAX_ARMS: usize = 4;
        let function = self.scope.function;
        let varies = |value: &Value| !self.body.is_invariant(self.body.operand(*value));
        let bases = std::iter::successors(Some(address), |&pointer| {
            let gep = function.def(pointer).filter(|def| matches!(def.op, Op::Gep(_)))?;
            gep.operands.iter().copied().find(varies)
        });
        let fork = bases.take(8).last()?.inst().filter(|&fork| self.scope.holds(fork))?;
        let block = function
            .block_of(fork)
            .filter(|&block| block != self.scope.header || function[fork].op != Op::Phi)?;
        let arms = match (&function[fork].op, &function[fork].operands[..]) {
            (Op::Phi, values) if values.len() <= MAX_ARMS => self.arms(fork, block),
            (Op::Select, &[condition, if_true, if_false]) => {
                let condition = self.body.operand(condition);
                vec![(condition, if_true), (self.not(fork, condition), if_false)]
            }
            _ => return None,
        };
        let forks = arms.into_iter().map(|(arm, value)| {
            let affine = self
                .evolution
                .affine_with(address, &[(fork, value)])
                .filter(|affine| affine.needs.is_empty())?;
            Some((self.and(inst, mask, arm), Some(affine)))
        });
        forks.collect()
    }

    /// Gives each edge out of `block` its mask, and adds the test of an exit that depends on data.
    fn branch(&mut self, block: Block, last: Inst, mask: Operand) {
        let scope = self.scope;
        let conditions = self.conditions(last);
        if self.iterations.searches.contains(&block) {
            let leaving =
                conditions.iter().filter(|(to, _)| !scope.contains(*to)).map(|&(_, condition)| condition);
            let leaves = match self.iterations.residues.iter().find(|(exiting, ..)| *exiting == block) {
                Some(&(_, stays, true)) => self.not(last, self.body.operand(stays)),
                Some(&(_, leaves, false)) => self.body.operand(leaves),
                None => self.any(last, leaving.collect()),
            };
            let leaves = self.and(last, mask, leaves);
            self.push(BodyNode { op: Op::Branch, ..self.node(last, &[leaves], ALL) });
        }
        let is_only_way = scope.successors(block).all_equal();
        for (to, condition) in
            conditions.into_iter().filter(|&(to, _)| to != scope.header && scope.contains(to))
        {
            let edge = if is_only_way { mask } else { self.and(last, mask, condition) };
            self.edges.insert((block, to), edge);
        }
    }

    /// Each distinct successor of a terminator, with the condition for going there.
    fn conditions(&mut self, last: Inst) -> Vec<(Block, Operand)> {
        let data = &self.scope.function[last];
        let operands = data.operands.iter().map(|&value| self.body.operand(value)).collect_vec();
        match (&data.op, &operands[..], &data.blocks[..]) {
            (Op::Branch, &[condition], &[yes, no]) if yes != no => {
                vec![(yes, condition), (no, self.not(last, condition))]
            }
            (Op::Switch, [value, cases @ ..], [default, targets @ ..]) => {
                let cases =
                    targets.iter().zip(cases).filter(|(to, _)| *to != default).sorted_by_key(|(to, _)| **to);
                let mut conditions = Vec::new();
                for (&to, cases) in &cases.chunk_by(|(to, _)| *to) {
                    let equal =
                        cases.map(|(_, &case)| self.mask(last, Op::ICmp(IntPredicate::Eq), &[*value, case]));
                    let equal = equal.collect();
                    conditions.push((to, self.any(last, equal)));
                }
                let some_case = self.any(last, conditions.iter().map(|&(_, condition)| condition).collect());
                conditions.push((*default, self.not(last, some_case)));
                self.body.note_cases(&conditions.iter().map(|&(_, condition)| condition).collect_vec());
                conditions
            }
            (_, _, targets) => {
                targets.iter().unique_with_hasher(FxBuildHasher).map(|&to| (to, ALL)).collect()
            }
        }
    }

    fn and(&mut self, inst: Inst, outer: Operand, inner: Operand) -> Operand {
        match (outer, inner) {
            (ALL, only) | (only, ALL) => only,
            _ => self.mask(inst, Op::Select, &[outer, inner, Operand::Bool(false)]),
        }
    }

    fn any(&mut self, inst: Inst, masks: Vec<Operand>) -> Operand {
        let any = masks.into_iter().reduce(|a, b| self.mask(inst, Op::Binary(BinaryOp::Or), &[a, b]));
        any.unwrap_or(Operand::Bool(false))
    }

    fn not(&mut self, inst: Inst, mask: Operand) -> Operand {
        match mask {
            Operand::Bool(bit) => Operand::Bool(!bit),
            _ => self.mask(inst, Op::Binary(BinaryOp::Xor), &[mask, ALL]),
        }
    }

    fn mask(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Operand {
        self.derived(inst, Origin::Mask, op, Type::I1, operands)
    }

    fn derived(&mut self, inst: Inst, origin: Origin, op: Op, ty: Type, operands: &[Operand]) -> Operand {
        let is_invariant = operands.iter().all(|&operand| self.body.is_invariant(operand));
        let variance = if is_invariant { Variance::Invariant } else { Variance::Varying };
        let flags = Flags::empty();
        let effects = Effects::empty();
        self.push(BodyNode { op, ty, origin, variance, flags, effects, ..self.node(inst, operands, ALL) })
    }

    pub(super) fn node(&self, inst: Inst, operands: &[Operand], mask: Operand) -> BodyNode {
        let data = &self.scope.function[inst];
        let effects = self.scope.function.effects(inst);
        BodyNode {
            op: data.op.clone(),
            ty: data.ty,
            operands: operands.into(),
            flags: data.flags,
            effects,
            guard: (mask != ALL && !effects.is_empty()).then_some(mask),
            formula: None,
            variance: self.invariants.variance(inst.into()),
            inst,
            origin: Origin::Inst,
        }
    }

    pub(super) fn push(&mut self, node: BodyNode) -> Operand {
        Operand::Node(self.body.push(self.scope.function, node))
    }
}
