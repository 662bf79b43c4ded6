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

use std::collections::VecDeque;

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_ir::{BinaryOp, Block, Effects, Flags, Inst, IntPredicate, Op, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::rejoins::rejoins;
use super::{Body, BodyNode, Invariants, NodeId, Operand, Origin, Variance};
use crate::blockers::is_droppable;
use crate::levels::{InnerSteps, Levels};
use crate::scope::Scope;
use crate::{Affine, Evolution, InnerLoopId, Iterations, Loop};

pub(super) const ALL: Operand = Operand::Bool(true);
/// The most guarded accesses that stand for one through a choice of pointers.
const MAX_ARMS: usize = 5;

/// The address of a load or store.
pub(crate) struct Addressed {
    pub(crate) node: NodeId,
    /// Its formula, if it has one, and what the inner loops add to that.
    pub(crate) line: Option<Affine>,
    pub(crate) inner_steps: InnerSteps,
    /// The pointer to ask alias analysis about.
    pub(crate) pointer: Value,
}

/// Each inner loop is first taken to be uniform. If that turns out false for some, the body is flattened again.
pub(crate) fn flatten<'a>(
    scope: Scope<'a>,
    invariants: &Invariants,
    levels: &mut Levels<'a>,
    evolution: &mut Evolution<'a>,
    iterations: &mut Iterations,
) -> (Body, Vec<Addressed>) {
    let mut divergent = EntitySet::new();
    loop {
        let (body, blocks, edges, addresses, merged) = Default::default();
        let mut this = Flattener {
            scope,
            invariants,
            levels,
            evolution,
            iterations,
            divergent: &divergent,
            body,
            blocks,
            edges,
            addresses,
            merged,
        };
        this.whole_loop();
        let Flattener { mut body, addresses, .. } = this;
        if scope.is_nest() {
            body.find_divergent(&divergent, &addresses, &evolution.exprs);
        }
        let mut is_settled = true;
        for (id, inner) in body.inner_loops() {
            if !body.is_uniform(Operand::Node(inner.live)) && divergent.insert(id) {
                is_settled = false;
            }
        }
        if is_settled {
            return (body, addresses);
        }
    }
}

pub(super) struct Flattener<'a, 'b> {
    pub(super) scope: Scope<'a>,
    invariants: &'b Invariants,
    pub(super) levels: &'b mut Levels<'a>,
    pub(super) evolution: &'b mut Evolution<'a>,
    pub(super) iterations: &'b mut Iterations,
    /// The inner loops that some lanes may enter or leave without the others.
    pub(super) divergent: &'b EntitySet<InnerLoopId>,
    pub(super) body: Body,
    pub(super) blocks: FxHashMap<Block, Operand>,
    pub(super) edges: FxHashMap<(Block, Block), Operand>,
    addresses: Vec<Addressed>,
    /// The arms that each merged store stands for.
    merged: FxHashMap<NodeId, Vec<Operand>>,
}

impl Flattener<'_, '_> {
    fn whole_loop(&mut self) {
        let scope = self.scope;
        self.body.rejoins = rejoins(scope);
        self.blocks_of(scope.id, ALL);
        for phi in self.body.phis().collect_vec() {
            let node = &self.body[phi];
            if node.formula.is_none() {
                let next =
                    scope.function[node.inst].incoming_from(scope.latch).expect("a phi has a backedge");
                self.body.add_backedge(phi, self.body.operand(next));
            }
        }
    }

    /// Flattens the blocks of the loop or of an inner one, whose header has the mask `running`.
    pub(super) fn blocks_of(&mut self, id: Loop, running: Operand) {
        let loops = &self.scope.info.loops;
        self.block(loops.header(id), running);
        for &block in &loops.blocks(id)[1..] {
            match loops.with_header(block) {
                Some(inner) if loops.parent(inner) == Some(id) => self.inner_loop(inner),
                None if loops.innermost(block) == Some(id) => {
                    let mask = self.mask_of(block);
                    self.block(block, mask);
                }
                _ => {}
            }
        }
    }

    fn mask_of(&mut self, block: Block) -> Operand {
        if let Some(dominator) = self.body.runs_with(block) {
            return self.blocks[&dominator];
        }
        let Scope { function, info, .. } = self.scope;
        let predecessors = info.cfg.predecessors(block).iter().unique_with_hasher(FxBuildHasher);
        let edges = predecessors.filter_map(|&from| self.edges.get(&(from, block))).copied().collect();
        self.any(function.terminator(block).expect("a block ends in a terminator"), edges)
    }

    fn block(&mut self, block: Block, mask: Operand) {
        let function = self.scope.function;
        let last = function.terminator(block).expect("a block ends in a terminator");
        self.blocks.insert(block, mask);
        for inst in function.insts(block).filter(|&inst| inst != last && !is_droppable(function, inst)) {
            // The phis at the ends of an inner loop came with that loop.
            if function[inst].op == Op::Phi && self.body.results.contains_key(&inst) {
                continue;
            }
            let result = match function[inst].op {
                Op::Load(_) | Op::Store(_) => self.access(inst, block, mask),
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

    pub(super) fn blend(&mut self, phi: Inst, block: Block) -> Operand {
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

    fn access(&mut self, inst: Inst, block: Block, mask: Operand) -> Operand {
        let data = &self.scope.function[inst];
        let Some((&address, stored)) = data.operands.split_last() else { return ALL };
        let mut operands: SmallVec<[_; 3]> = stored.iter().map(|&value| self.body.operand(value)).collect();
        let (affine, inner_steps) =
            self.levels.address(self.evolution, self.iterations, block, address).unzip();
        // Neither twins nor forks are looked for across the ends of inner loops.
        let is_flat = !self.scope.is_nest();
        let (mask, merged) = match (&affine, &mut operands[..]) {
            (Some(affine), [value]) if mask != ALL && is_flat => {
                self.merge_with_twin(inst, mask, affine, value)
            }
            _ => (mask, None),
        };
        let arms = match affine {
            Some(affine) => Some(vec![(mask, Some(affine))]),
            None if is_flat => self.forks(inst, address, mask),
            None => None,
        };
        let arms = arms.unwrap_or_else(|| {
            operands.push(self.body.operand(address));
            vec![(mask, None)]
        });
        let is_forked = arms.len() > 1;
        let results = arms.into_iter().map(|(mask, affine)| {
            let node = self.body.push(self.scope.function, self.node(inst, &operands, mask));
            let pointer =
                affine.as_ref().and_then(|affine| affine.base).filter(|_| is_forked).unwrap_or(address);
            let inner_steps = inner_steps.clone().unwrap_or_default();
            self.addresses.push(Addressed { node, line: affine, inner_steps, pointer });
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
        let Scope { module, function, .. } = self.scope;
        let size = |inst: Inst| {
            let data = &function[inst];
            let ty = if let Op::Store(_) = data.op { function.type_of(data.operands[0]) } else { data.ty };
            module.store_size(ty).map(i128::from)
        };
        let exprs = &mut self.evolution.exprs;
        let misses = |other: &Addressed| {
            let line =
                other.line.as_ref().filter(|line| (line.base, line.step) == (address.base, address.step));
            let gap = line.map(|line| exprs.sub(line.start, address.start)).and_then(|gap| exprs.as_int(gap));
            let sizes = size(inst).zip(size(self.body[other.node].inst));
            gap.zip(sizes).is_some_and(|(gap, (own, other))| gap.signed() >= own || gap.signed() <= -other)
        };
        let Some(twin) = self.body.twin(function, (inst, mask, address), &self.addresses, arms, misses)
        else {
            return (mask, None);
        };
        let other = self.body.drop_store(twin.node);
        let ty = self.body.type_of(self.scope.function, *value);
        *value = self.derived(inst, Origin::Merge, Op::Select, ty, &[mask, *value, other]);
        let arms = self.body.joined([twin.arms, vec![mask]].concat());
        (self.any(inst, arms.clone()), Some(arms))
    }

    /// Splits an access through a choice of pointers into one guarded access for each. An arm may choose again.
    fn forks(&mut self, inst: Inst, address: Value, mask: Operand) -> Option<Vec<(Operand, Option<Affine>)>> {
        let mut forks = Vec::new();
        let mut pending = VecDeque::from([(mask, address, Vec::new())]);
        while let Some((mask, pointer, choices)) = pending.pop_front() {
            let (fork, arms) = self.choice_behind(pointer)?;
            for (arm, value) in arms {
                let choices = [&choices[..], &[(fork, value)]].concat();
                let affine = self.evolution.affine_with(address, &choices).filter(|it| it.needs.is_empty());
                let mask = self.and(inst, mask, arm);
                match affine {
                    Some(affine) => forks.push((mask, Some(affine))),
                    None if choices.len() < MAX_ARMS => pending.push_back((mask, value, choices)),
                    None => return None,
                }
            }
            if forks.len() + pending.len() > MAX_ARMS {
                return None;
            }
        }
        Some(forks)
    }

    /// The phi or select that a pointer is made from, and its arms.
    fn choice_behind(&mut self, pointer: Value) -> Option<(Inst, Vec<(Operand, Value)>)> {
        let function = self.scope.function;
        let varies = |value: &Value| !self.body.is_invariant(self.body.operand(*value));
        let bases = std::iter::successors(Some(pointer), |&pointer| {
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
        Some((fork, arms))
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
        let ways = conditions.into_iter().filter(|&(to, _)| to != scope.header && scope.contains(to));
        let ways = ways.collect_vec();
        let is_only_way = ways.len() == 1;
        for (to, condition) in ways {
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

    pub(super) fn any(&mut self, inst: Inst, masks: Vec<Operand>) -> Operand {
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

    pub(super) fn derived(
        &mut self,
        inst: Inst,
        origin: Origin,
        op: Op,
        ty: Type,
        operands: &[Operand],
    ) -> Operand {
        let is_invariant = operands.iter().all(|&operand| self.body.is_invariant(operand));
        let variance = if is_invariant { Variance::Invariant } else { Variance::Varying };
        let flags = Flags::empty();
        let effects = Effects::empty();
        self.push(BodyNode { op, ty, origin, variance, flags, effects, ..self.node(inst, operands, ALL) })
    }

    pub(super) fn node(&self, inst: Inst, operands: &[Operand], mask: Operand) -> BodyNode {
        let data = &self.scope.function[inst];
        let effects = self.scope.function.effects(inst);
        let is_call = data.op.is_library_call() || matches!(data.op, Op::Opaque(_));
        BodyNode {
            op: data.op.clone(),
            ty: data.ty,
            operands: operands.into(),
            flags: data.flags,
            effects,
            guard: (mask != ALL && (is_call || !effects.is_empty())).then_some(mask),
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
