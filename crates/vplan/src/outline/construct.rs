//! Builds an outline from a loop's analysis: one recipe for each step of the schedule.
//!
//! Every node gets its value first, since a phi reads one that comes later. The recipes then follow in the order of the
//! schedule. This module makes those for phis, operations, exits and inner loops; [`accesses`] and [`cycles`] make the rest.

mod accesses;
mod cycles;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use lanefold_analysis::{Body, Interval, LoopAnalysis, NodeId, Operand, Origin, PhiClass, Variance};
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
