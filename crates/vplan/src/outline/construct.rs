//! Builds an outline from a loop's analysis: one recipe for each step of the schedule.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use itertools::Itertools;
use lanefold_analysis::{
    Address, Body, Cycle, CycleKind, DependenceKind, Extremum, Interval, LoopAnalysis, MemoryAccess, NodeId,
    Operand, Origin, Packed, PhiClass, Speculation, Variance, Wrap,
};
use lanefold_ir::{Constant, Effects, Flags, Function, Module, Op, Type};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::*;
use crate::{PlanError, Role};

impl<'a> Outline<'a> {
    /// The outline of a loop, unless its analysis refuses it.
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        analysis: &'a LoopAnalysis,
    ) -> Result<Outline<'a>, PlanError> {
        if let Some(refusal) = analysis.refusals().first() {
            return Err(PlanError::Refused(refusal.clone()));
        }
        let outline = Outline {
            module,
            function,
            analysis,
            traits: Traits::new(module, analysis),
            values: PrimaryMap::new(),
            recipes: PrimaryMap::new(),
            order: Vec::new(),
            header: Vec::new(),
            live_outs: Vec::new(),
            hoisted: FxHashMap::default(),
            producers: SecondaryMap::new(),
            used: EntitySet::new(),
            unrepeatable: EntitySet::new(),
            waiting: EntitySet::new(),
        };
        let mut constructor = Constructor {
            outline,
            analysis,
            body: analysis.body(),
            of_nodes: SecondaryMap::new(),
            of_others: FxHashMap::default(),
            carried_as: FxHashMap::default(),
            is_done: EntitySet::new(),
        };
        constructor.declare_values();
        constructor.header();
        for &node in analysis.schedule() {
            constructor.step(node);
        }
        constructor.live_outs();
        let mut outline = constructor.outline;
        outline.sharpen_intervals();
        outline.delay_stores();
        outline.accumulate_in_registers();
        outline.remove_dead();
        debug_assert_eq!(outline.verify(), Ok(()));
        Ok(outline)
    }
}

struct Constructor<'a> {
    outline: Outline<'a>,
    analysis: &'a LoopAnalysis,
    body: &'a Body,
    of_nodes: SecondaryMap<NodeId, PackedOption<ValueId>>,
    /// The values of operands that are no nodes.
    of_others: FxHashMap<Operand, ValueId>,
    /// The second value that some phis have: a recurrence's previous vector, or a counter's first lane.
    carried_as: FxHashMap<NodeId, ValueId>,
    is_done: EntitySet<NodeId>,
}

impl Constructor<'_> {
    /// Gives every node its value, in the order of the source, since a phi reads one that comes later.
    fn declare_values(&mut self) {
        let body = self.body;
        for node in body.nodes() {
            if body[node].variance != Variance::Varying {
                self.invariant(node);
                continue;
            }
            let formula = body[node].formula.as_deref();
            let definition =
                formula.map_or(Definition::Recipe, |formula| Definition::Induction(formula.clone()));
            self.of_nodes[node] = self.value_like(node, definition).into();
        }
    }

    fn value_like(&mut self, node: NodeId, definition: Definition) -> ValueId {
        let data = &self.body[node];
        let interval = self.body.interval(self.outline.function, Operand::Node(node));
        let is_named = matches!(data.origin, Origin::Inst | Origin::Blend);
        let inst = is_named.then_some(data.inst);
        self.outline.values.push(ValueData { definition, ty: data.ty, interval, inst })
    }

    fn invariant(&mut self, node: NodeId) {
        let data = &self.body[node];
        let function = self.outline.function;
        // An address's formula may rest on assumptions that are not checked yet, so a load takes its own operand.
        let operands = match data.op {
            Op::Load(_) => smallvec![self.value(self.body.operand(function[data.inst].operands[0]))],
            _ => data.operands.iter().map(|&operand| self.value(operand)).collect(),
        };
        let mut operation = self.operation_on(node, self.outline.values.next_key(), operands);
        let mut value = self.value_like(node, Definition::Invariant(operation.clone().into()));
        if data.variance == Variance::InvariantIfChecked {
            operation.result = self.outline.values.next_key();
            operation.operands = smallvec![value];
            let freeze = OpRecipe { op: Op::Freeze, flags: Flags::empty(), role: Role::Emit, ..operation };
            value = self.value_like(node, Definition::Invariant(freeze.into()));
            self.outline.values[value].inst = None;
        }
        self.of_nodes[node] = value.into();
        if self.body.operand(data.inst.into()) == Operand::Node(node) {
            self.outline.hoisted.insert(data.inst.into(), value);
        }
    }

    fn value(&mut self, operand: Operand) -> ValueId {
        let function = self.outline.function;
        let definition = match operand {
            Operand::Node(node) => return self.of_nodes[node].expect("a live node reads only live nodes"),
            Operand::Bool(bit) => Definition::Constant(Constant::number(Type::I1, bit.into())),
            Operand::Outside(value) => match function.as_constant(value) {
                Some(constant) => Definition::Constant(constant.clone()),
                None => Definition::LiveIn(value),
            },
        };
        let ty = self.body.type_of(function, operand);
        let data = ValueData { definition, ty, interval: self.body.interval(function, operand), inst: None };
        *self.of_others.entry(operand).or_insert_with(|| self.outline.values.push(data))
    }

    fn result(&mut self, node: NodeId) -> ValueId {
        self.value(Operand::Node(node))
    }

    fn push(&mut self, recipe: OutlineRecipe) {
        let id = self.outline.recipes.push(recipe);
        self.outline.order.push(id);
    }

    fn header(&mut self) {
        for node in self.body.phis() {
            let start = self.value(self.body[node].operands[0]);
            let mut value = self.result(node);
            if let PhiClass::Recurrence(_) = self.analysis.phi_class(node) {
                value = self.value_like(node, Definition::Recipe);
                self.carried_as.insert(node, value);
                let phi = WidenPhi { value, ..self.phi(node) };
                self.push(OutlineRecipe::WidenPhi(phi));
            }
            self.outline.header.push((value, start));
        }
    }

    fn phi(&mut self, node: NodeId) -> WidenPhi {
        let data = &self.body[node];
        let [start, backedge] = [0, 1].map(|at| self.value(data.operands[at]));
        WidenPhi { value: self.result(node), start, backedge, origin: data.inst }
    }

    fn live_outs(&mut self) {
        let frame = self.analysis.frame();
        let function = self.outline.function;
        let Some(exit) = frame.exit else { return };
        for phi in function.phis(exit) {
            let incoming =
                function[phi].incoming_from(frame.latch).expect("only the latch leads to the exit");
            let value = self.value(self.body.operand(incoming));
            self.outline.live_outs.push(value);
        }
    }

    fn step(&mut self, node: NodeId) {
        let data = &self.body[node];
        if data.formula.is_some() || data.variance != Variance::Varying || !self.is_done.insert(node) {
            return;
        }
        if let Some(cycle) = self.analysis.cycle_of(node) {
            if cycle.phi() == node {
                let recipe = self.cycle(cycle);
                self.push(recipe);
            }
            return;
        }
        let recipe = match &data.op {
            Op::Load(_) | Op::Store(_) => return self.memory(node),
            Op::Phi if self.body.within(node).is_some() => return,
            Op::Jump => self.end_of_inner_loop(node),
            Op::Phi => {
                let phi = WidenPhi { value: self.carried_as[&node], ..self.phi(node) };
                OutlineRecipe::Splice(SpliceRecipe { result: self.result(node), phi })
            }
            Op::Branch => OutlineRecipe::Search(SearchRecipe {
                leaves: self.value(data.operands[0]),
                origin: data.inst,
            }),
            _ => {
                let operation = self.operation(node);
                self.outline.recipe_for(operation)
            }
        };
        self.push(recipe);
    }

    /// The recipe for a node that opens or closes an inner loop.
    fn end_of_inner_loop(&mut self, node: NodeId) -> OutlineRecipe {
        let body = self.body;
        let id = body.within(node).expect("the ends of a loop are part of it");
        if node == body[id].end {
            return OutlineRecipe::EndLoop(body[node].inst);
        }
        let mut phis = Vec::new();
        for phi in body.nodes().filter(|&phi| body[phi].op == Op::Phi && body.within(phi) == Some(id)) {
            let data = &body[phi];
            let (&backedge, start) = data.operands.split_last().expect("a phi has a backedge");
            let start = match start {
                &[start] => self.value(start),
                _ => self.outline.poison(data.ty),
            };
            let is_uniform = body.is_uniform(Operand::Node(phi));
            let phi = WidenPhi {
                value: self.result(phi),
                start,
                backedge: self.value(backedge),
                origin: data.inst,
            };
            phis.push(InnerPhi { phi, is_uniform });
        }
        OutlineRecipe::BeginLoop(InnerLoopRecipe { id, phis })
    }

    fn operation(&mut self, node: NodeId) -> OpRecipe {
        let operands = self.body[node].operands.iter().map(|&operand| self.value(operand)).collect();
        let result = self.result(node);
        self.operation_on(node, result, operands)
    }

    fn operation_on(
        &mut self,
        node: NodeId,
        result: ValueId,
        operands: smallvec::SmallVec<[ValueId; 3]>,
    ) -> OpRecipe {
        let data = &self.body[node];
        let role = match data.origin {
            Origin::Inst => Role::Instruction,
            Origin::Blend => Role::Blend,
            _ => Role::Emit,
        };
        OpRecipe {
            result,
            op: data.op.clone(),
            ty: data.ty,
            operands,
            flags: data.flags,
            mask: data.guard.filter(|_| data.variance == Variance::Varying).map(|guard| self.value(guard)),
            may_trap: data.effects.contains(Effects::TRAPS),
            is_repeatable: self.body.is_repeatable(self.outline.function, node),
            role,
            origin: data.inst,
        }
    }

    /// The recipes for an access. A group runs where its leader stands, and the runtime checks count on that.
    fn memory(&mut self, node: NodeId) {
        let analysis = self.analysis;
        let access = self.memory_access(node);
        if let Some(group) = analysis.interleave_group(node) {
            if group.leader == node {
                let in_order = group.members.iter().sorted();
                let (members, fields) = in_order.map(|&(member, field)| (self.access(member), field)).unzip();
                self.push(OutlineRecipe::Interleave(InterleaveRecipe {
                    members,
                    fields,
                    factor: group.factor,
                }));
            }
        } else if let Some(group) = analysis.exclusive_stores(node) {
            if group.leader == node {
                let stores = group.stores.iter().map(|&store| self.access(store)).collect();
                self.push(OutlineRecipe::ExclusiveStores(ExclusiveRecipe {
                    stores,
                    is_total: group.is_total,
                }));
            } else if let Some(edge) = group.overtaken.iter().find(|edge| edge.to == node) {
                self.overtaken_load(node, edge.from, edge.distance);
            } else {
                assert!(group.stores.contains(&node), "a member of a group is a store or an overtaken load");
            }
        } else if let Address::Packed(packed) = &access.address {
            let recipe = self.packed(access, packed);
            self.push(if access.is_store {
                OutlineRecipe::Compress(recipe)
            } else {
                OutlineRecipe::Expand(recipe)
            });
        } else {
            let recipe = self.access(node);
            self.push(if access.is_overwritten {
                OutlineRecipe::FinalStore(recipe)
            } else {
                OutlineRecipe::Access(recipe)
            });
        }
    }

    fn access(&mut self, node: NodeId) -> AccessRecipe {
        let data = &self.body[node];
        let access = self.memory_access(node);
        let has_formula = matches!(access.address, Address::Affine(_));
        let feeders = self.analysis.graph().incoming(node);
        let feeders =
            feeders.filter(|edge| edge.kind == DependenceKind::Memory && !access.is_store).collect_vec();
        let stored_earlier = match feeders[..] {
            [edge] if edge.distance > 0 && self.always_reads(access, self.memory_access(edge.from)) => {
                Some(self.value(self.body[edge.from].operands[0]))
            }
            _ => None,
        };
        let address = match &access.table {
            Some(table) if access.speculation == Speculation::WithinTable => {
                let operands = [Operand::Outside(table.base), table.index].map(|it| self.value(it));
                Some(self.outline.address_within(table, operands, data.inst))
            }
            _ => data.operands.last().filter(|_| !has_formula).map(|&address| self.value(address)),
        };
        AccessRecipe {
            access: access.clone(),
            value: self.loaded_or_stored(access),
            address,
            index: access.table.as_ref().map(|table| self.value(table.index)),
            mask: self.mask(access).map(|guard| self.value(guard)),
            distances: feeders.iter().map(|edge| edge.distance).collect(),
            stored_earlier,
            origin: data.inst,
        }
    }

    fn loaded_or_stored(&mut self, access: &MemoryAccess) -> ValueId {
        if access.is_store {
            self.value(self.body[access.node].operands[0])
        } else {
            self.result(access.node)
        }
    }

    fn mask(&self, access: &MemoryAccess) -> Option<Operand> {
        self.body[access.node].guard.filter(|_| !access.speculation.ignores_guard())
    }

    /// Whether a load reads whole elements that `store`, and nothing else in the loop, has written.
    fn always_reads(&self, load: &MemoryAccess, store: &MemoryAccess) -> bool {
        let is_plain = |access: &MemoryAccess| self.mask(access).is_none() && access.is_consecutive();
        let is_in_step = store.ty == load.ty && (store.offset - load.offset) % i128::from(load.size) == 0;
        // An array that is only checked to be a vector away may write the same memory.
        let is_elsewhere = |other: &MemoryAccess| match (&other.address, &load.address) {
            (Address::Affine(a), Address::Affine(b)) => {
                (a.base, a.step) != (b.base, b.step)
                    || !self.analysis.exprs().differ_by_a_constant(a.start, b.start)
            }
            _ => true,
        };
        let has_neighbour = self.outline.has_arrays_in_step()
            && self.analysis.accesses().iter().any(|other| other.is_store && is_elsewhere(other));
        is_plain(load) && is_plain(store) && is_in_step && !has_neighbour && !self.outline.has_search()
    }

    fn overtaken_load(&mut self, load: NodeId, store: NodeId, distance: u64) {
        let loaded = self.value_like(load, Definition::Recipe);
        let recipe = AccessRecipe { value: loaded, ..self.access(load) };
        self.push(OutlineRecipe::Access(recipe));
        let store = self.access(store);
        let forward = ForwardRecipe {
            result: self.result(load),
            loaded,
            stored: store.value,
            mask: store.mask.expect("a store that excludes another has a mask"),
            distance,
            origin: self.body[load].inst,
        };
        self.push(OutlineRecipe::Forward(forward));
    }

    fn packed(&mut self, access: &MemoryAccess, packed: &Packed) -> CompressRecipe {
        CompressRecipe {
            access: access.clone(),
            value: self.loaded_or_stored(access),
            mask: self.value(packed.when),
            count: self.carried_as[&packed.counter],
            start: self.value(self.body[packed.counter].operands[0]),
            first: packed.first.clone(),
            scale: packed.scale,
            is_signed: packed.is_signed,
            origin: self.body[access.node].inst,
        }
    }

    fn cycle(&mut self, found: &Cycle) -> OutlineRecipe {
        let last_step = found.wrap.map(|wrap| match wrap {
            Wrap::Narrow { bits, is_signed } => LastStep::Narrow { bits, is_signed },
            Wrap::Cap(cap) => LastStep::Cap(self.value(cap)),
            _ => unreachable!("{wrap:?} has no recipe"),
        });
        let cycle = CycleRecipe {
            phis: found.phis.iter().map(|&phi| self.phi(phi)).collect(),
            operations: found.nodes[found.phis.len()..].iter().map(|&node| self.operation(node)).collect(),
            result: self.result(found.result),
            last_step,
            is_observed: found.is_observed,
        };
        match &found.kind {
            &CycleKind::Fold(operator) if found.is_observed => {
                OutlineRecipe::Scan(FoldRecipe { cycle, operator })
            }
            &CycleKind::Fold(operator) => OutlineRecipe::Reduction(FoldRecipe { cycle, operator }),
            &CycleKind::SumOfSums(outer, user) => {
                let is_exclusive = self.body[user].operands.contains(&Operand::Node(found.phi()));
                let added = if is_exclusive { cycle.phi().value } else { cycle.result };
                OutlineRecipe::SumOfSums(SumOfSumsRecipe { cycle, outer: self.result(outer), added })
            }
            CycleKind::KeepLast if found.is_observed => OutlineRecipe::KeepLast(cycle),
            CycleKind::KeepLast => OutlineRecipe::FindLast(cycle),
            &CycleKind::Composed(maps) => OutlineRecipe::Composed(ComposedRecipe { cycle, maps }),
            &CycleKind::Linear(linear) => OutlineRecipe::Linear(LinearRecipe { cycle, linear }),
            CycleKind::Counter(counter) => {
                // The mask may be the negation of the cycle's own condition, and stand later.
                if let Operand::Node(mask) = counter.when {
                    self.step(mask);
                }
                let in_first_lane = self.value_like(found.phi(), Definition::Recipe);
                self.carried_as.insert(found.phi(), in_first_lane);
                let mask = self.value(counter.when);
                OutlineRecipe::Counter(CounterRecipe { cycle, mask, step: counter.step, in_first_lane })
            }
            CycleKind::Extremum(extremum) => OutlineRecipe::Extremum(self.extremum(cycle, found, extremum)),
            CycleKind::Ordered => OutlineRecipe::Ordered(cycle),
            CycleKind::Serial => OutlineRecipe::Serial(cycle),
            CycleKind::Idiom(idiom) => {
                let inputs = idiom.inputs.iter().map(|&input| self.value(input)).collect();
                OutlineRecipe::Idiom(IdiomRecipe { cycle, name: idiom.name, inputs })
            }
            kind => unreachable!("{kind:?} has no recipe"),
        }
    }

    fn extremum(&mut self, cycle: CycleRecipe, found: &Cycle, extremum: &Extremum) -> ExtremumRecipe {
        let mut followers = Vec::new();
        for &value in &extremum.values[1..] {
            let load = value.node().filter(|_| found.holds(value)).map(|load| self.memory_access(load));
            followers.push(match load {
                Some(MemoryAccess { address: Address::Affine(address), align, .. }) => {
                    Follower::Load { address: address.clone(), align: *align }
                }
                _ => Follower::Value(self.value(value)),
            });
        }
        ExtremumRecipe {
            cycle,
            operator: extremum.operator,
            candidate: self.value(extremum.values[0]),
            wins: extremum.wins.clone(),
            takes_ties: extremum.takes_ties,
            lets_nan_win: extremum.lets_nan_win,
            guards: extremum.guards.iter().map(|&(mask, sense)| (self.value(mask), sense)).collect(),
            followers,
        }
    }
}

impl<'a> Constructor<'a> {
    fn memory_access(&self, node: NodeId) -> &'a MemoryAccess {
        self.analysis
            .access(node)
            .expect("the analysis describes every load and store of a loop that it accepts")
    }
}

impl Outline<'_> {
    /// The recipe for an operation, by whether it has a vector form.
    pub(super) fn recipe_for(&self, operation: OpRecipe) -> OutlineRecipe {
        let needs_a_scalar =
            |at| matches!(operation.op, Op::Intrinsic(intrinsic) if intrinsic.is_scalar_operand(at));
        let mut operands = operation.operands.iter().enumerate();
        if matches!(operation.op, Op::Opaque(_) | Op::Call(_)) {
            OutlineRecipe::Call(operation)
        } else if operands.any(|(at, &operand)| needs_a_scalar(at) && !self.is_invariant(operand)) {
            OutlineRecipe::Replicate(operation)
        } else {
            OutlineRecipe::Widen(operation)
        }
    }

    pub(super) fn poison(&mut self, ty: Type) -> ValueId {
        self.add_value(Definition::Constant(Constant::Poison(ty)), ty, Interval::full(ty))
    }

    pub(super) fn add_value(&mut self, definition: Definition, ty: Type, interval: Interval) -> ValueId {
        self.values.push(ValueData { definition, ty, interval, inst: None })
    }
}
