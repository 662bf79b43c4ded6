//! What a strategy builds with: the body of one vector loop, and the plan's value for each of the outline's.
//!
//! The body is built for one vector of iterations, in the outline's order. Unrolling comes later.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use lanefold_analysis::{Affine, Expr, InnerLoopId};
use lanefold_ir::{BinaryOp, Inst, IntPredicate, Op, Type};

use super::inner_loop::InnerLoops;
use super::plan_builder::{Line, PlanBuilder};
use crate::outline::{Outline, ValueId, WidenPhi};
use crate::{Emitter, Pace, PhiKind, RecipeId, RecipeKind, Role, Site, VpBlock};

/// One vector loop under construction.
pub struct LoopBuilder<'a> {
    pub(super) outer: &'a mut PlanBuilder,
    pub(crate) site: Site<'a>,
    pub(crate) uf: u32,
    pub(super) preheader: VpBlock,
    pub(super) body: VpBlock,
    /// The loop's first iteration.
    pub(crate) first: RecipeId,
    /// The canonical induction.
    pub(super) counter: RecipeId,
    /// The iteration in lane 0. It is the counter, unless the loop steps unevenly.
    pub(crate) iteration: RecipeId,
    /// The lanes that are not past the end, when the tail is folded.
    pub(crate) header_mask: Option<RecipeId>,
    pub(super) values: SecondaryMap<ValueId, PackedOption<RecipeId>>,
    /// Each phi's value on entry.
    starts: SecondaryMap<ValueId, PackedOption<RecipeId>>,
    /// Values that only feed addresses, and so are computed lane by lane.
    pub(super) address_lanes: EntitySet<ValueId>,
    /// Header phis that step by an invariant, which they do last.
    pub(super) inductions: Vec<(RecipeId, RecipeId)>,
    pub(crate) inner: InnerLoops,
}

impl<'a> LoopBuilder<'a> {
    /// Makes the current block the preheader of a new loop, and goes on in that.
    pub(super) fn open(
        outer: &'a mut PlanBuilder,
        site: Site<'a>,
        uf: u32,
        first: RecipeId,
    ) -> LoopBuilder<'a> {
        let preheader = outer.block;
        let body = outer.continue_in("vector.body");
        let index = outer.index;
        let counter = outer.emit().header_phi(PhiKind::Canonical, index, first);
        LoopBuilder {
            values: outer.invariants.clone(),
            outer,
            site,
            uf,
            preheader,
            body,
            first,
            counter,
            iteration: counter,
            header_mask: None,
            starts: SecondaryMap::new(),
            address_lanes: EntitySet::new(),
            inductions: Vec::new(),
            inner: InnerLoops::default(),
        }
    }

    /// The loop's outline, processor, VF and pace.
    pub fn site(&self) -> Site<'a> {
        self.site
    }

    /// The lanes in a vector.
    pub fn vf(&self) -> u32 {
        self.site.vf
    }

    /// Adds recipes to the body.
    pub fn emit(&mut self) -> Emitter<'_> {
        self.outer.emit()
    }

    /// Adds recipes to the preheader, where only invariants and starts can be read.
    pub fn before(&mut self) -> Emitter<'_> {
        self.outer.emit_in(self.preheader)
    }

    /// A value of the outline: a scalar if it is the same in all lanes, and a vector if not.
    pub fn value(&mut self, value: ValueId) -> RecipeId {
        if let Some(known) = self.values[value].expand() {
            return known;
        }
        let outline = self.outline();
        let Some(formula) = outline.formula(value) else {
            let producer = outline.producer(value).expect("what is no invariant or induction has a recipe");
            panic!(
                "the loop reads a value that the expansion of `{}` has not defined",
                outline.line(producer)
            );
        };
        let line = self.line(formula);
        let lanes = if self.is_address_lane(value) { self.steps(line) } else { self.induction(line) };
        let recipe = &mut self.outer.plan[lanes];
        if let (RecipeKind::HeaderPhi { .. }, Some(inst)) = (&recipe.kind, outline.values[value].inst) {
            recipe.role = Role::Instruction;
            recipe.origin = Some(inst);
        }
        self.define(value, lanes);
        lanes
    }

    /// A value of the outline as a vector.
    pub fn vector(&mut self, value: ValueId) -> RecipeId {
        let value = self.value(value);
        self.spread(value)
    }

    /// Says what stands for one of the values that a recipe gives. A strategy that also does the loads of other recipes must
    /// leave alone those that are defined already, since a store may have run in between.
    pub fn define(&mut self, value: ValueId, lanes: RecipeId) {
        self.values[value] = lanes.into();
    }

    /// The scalar that a phi holds when this loop is entered. An earlier vector loop may have run.
    pub fn start(&self, phi: WidenPhi) -> RecipeId {
        self.starts[phi.value].expect("every phi that is no induction is handed its start")
    }

    /// The lanes in which a recipe with this mask may run, unless that is all of them.
    pub fn mask(&mut self, mask: Option<ValueId>) -> Option<RecipeId> {
        let own = mask.map(|mask| self.vector(mask));
        match (self.header_mask, own) {
            (Some(outer), Some(inner)) => Some(self.emit().both(outer, inner)),
            (outer, inner) => outer.or(inner),
        }
    }

    /// The lanes that count towards a result, unless that is all of them: not past the end, and not run a second time.
    pub fn counted_lanes(&mut self) -> Option<RecipeId> {
        if self.site.pace != Pace::Overlapping {
            return self.header_mask;
        }
        let LoopBuilder { counter, iteration, site: Site { vf, outline, .. }, .. } = *self;
        let ty = Type::int(outline.traits.narrowest_bits.max(if vf > 64 { 16 } else { 8 }));
        let emit = &mut self.emit();
        let repeated = emit.binary(BinaryOp::Sub, counter, iteration);
        let repeated = emit.resize(repeated, ty, false);
        let ranks = emit.ramp(ty.vector(vf), 1, 1);
        Some(emit.icmp(IntPredicate::Sgt, ranks, repeated))
    }

    pub(crate) fn outline(&self) -> &'a Outline<'a> {
        self.site.outline
    }

    pub(crate) fn ty(&self, value: RecipeId) -> Type {
        self.outer.plan[value].ty
    }

    /// The type that counts iterations.
    pub(crate) fn index(&self) -> Type {
        self.outer.index
    }

    /// The copies of an accumulator: one for each unrolled part, unless the loop can be left between parts.
    pub(crate) fn parts(&self) -> u32 {
        if self.outline().has_search() { 1 } else { self.uf }
    }

    pub(crate) fn emit_as(&mut self, role: Role) -> Emitter<'_> {
        self.emit().with_role(role)
    }

    /// Says which instruction the recipes from here on serve. An access keeps that one's aliasing metadata.
    pub(crate) fn serve(&mut self, origin: Inst) {
        self.outer.origin = Some(origin);
    }

    pub(crate) fn spread(&mut self, value: RecipeId) -> RecipeId {
        let vf = self.vf();
        self.emit().spread(value, vf)
    }

    /// A value from before the loop as a vector, which can be the start of a header phi.
    pub fn spread_before(&mut self, value: RecipeId) -> RecipeId {
        let vf = self.vf();
        self.before().spread(value, vf)
    }

    pub(crate) fn set_start(&mut self, phi: ValueId, start: RecipeId) {
        self.starts[phi] = start.into();
    }

    /// For a start that the vector loop mixes into values that the scalar loop may keep clear of it.
    pub(crate) fn freeze_start(&mut self, phi: WidenPhi) {
        let start = self.start(phi);
        let frozen = self.before().freeze(start);
        self.set_start(phi.value, frozen);
    }

    pub(crate) fn is_defined(&self, value: ValueId) -> bool {
        self.values[value].is_some()
    }

    pub(crate) fn is_address_lane(&self, value: ValueId) -> bool {
        self.address_lanes.contains(value)
    }

    pub(crate) fn line(&mut self, formula: &Affine) -> Line {
        self.outer.line(self.site.outline, formula)
    }

    /// The same line in the current iterations of the inner loops, each of which moves it by a step.
    pub(crate) fn moved(&mut self, mut line: Line, steps: &[(InnerLoopId, Expr)]) -> Line {
        let outline = self.outline();
        for &(id, step) in steps {
            // An access that has left a loop has the address of its first iteration.
            if let Some(iteration) = self.inner_iteration(id) {
                let step = self.outer.frozen(outline, step);
                line.start = Line { step, ..line }.at(&mut self.emit_as(Role::VectorPointer), iteration);
            }
        }
        line
    }

    /// An affine value as a vector.
    pub(crate) fn induction(&mut self, line: Line) -> RecipeId {
        let LoopBuilder { first, iteration, site: Site { vf, .. }, .. } = *self;
        let ty = self.ty(line.step);
        if self.outer.plan.as_int(line.step).is_some_and(|step| step.is_zero()) {
            return line.start;
        }
        if self.ty(line.start).is_ptr() {
            let start = self.emit().number(ty, 0);
            let offsets = self.induction(Line { start, ..line });
            return self.emit().advance(line.start, offsets);
        }
        if !self.site.steps_evenly() {
            return line.lanes_from(&mut self.emit(), iteration, vf);
        }
        let before = &mut self.before();
        let start = line.lanes_from(before, first, vf);
        let step = before.binary_by(BinaryOp::Mul, line.step, vf.into());
        self.stepping_phi(start, step)
    }

    /// A header phi that grows by an invariant in each pass.
    pub(crate) fn stepping_phi(&mut self, start: RecipeId, step: RecipeId) -> RecipeId {
        let ty = self.ty(start).vector(self.vf());
        let phi = self.emit().header_phi(PhiKind::Induction, ty, start);
        self.inductions.push((phi, step));
        phi
    }

    /// An affine value as one scalar per lane.
    pub(crate) fn steps(&mut self, line: Line) -> RecipeId {
        let LoopBuilder { iteration, site: Site { vf, .. }, .. } = *self;
        let emit = &mut self.emit();
        let first = line.at(emit, iteration);
        let offsets = if emit.plan.as_int(line.step).is_some() {
            line.offsets(emit, vf)
        } else {
            let ty = emit.ty(line.step).vector(vf);
            let ramp = emit.ramp(ty, 0, 1);
            emit.emit(RecipeKind::Replicate(Op::Binary(BinaryOp::Mul)), ty, &[ramp, line.step])
        };
        let op = if emit.ty(first).is_ptr() { Op::byte_offset() } else { Op::Binary(BinaryOp::Add) };
        emit.role = Role::ScalarSteps;
        emit.emit(RecipeKind::Replicate(op), emit.ty(first).vector(vf), &[first, offsets])
    }
}
