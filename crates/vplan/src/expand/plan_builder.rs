//! A plan under construction, and the values that are the same in every iteration. Those are scalars, computed once in
//! the entry block, and all stages share them.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use itertools::Itertools;
use lanefold_analysis::{Affine, Expr, Exprs, Node};
use lanefold_ir::{BinaryOp, CastOp, Inst, Type, Value};

use crate::outline::{Definition, Outline, ValueId};
use crate::{Emitter, Plan, Recipe, RecipeId, RecipeKind, VpBlock};

/// An affine value: `start + iteration * step`, in bytes for a pointer.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub(crate) start: RecipeId,
    pub(crate) step: RecipeId,
}

impl Line {
    /// The value in one iteration.
    pub(crate) fn at(self, emit: &mut Emitter<'_>, iteration: RecipeId) -> RecipeId {
        let iteration = emit.resize(iteration, emit.ty(self.step), false);
        let travel = emit.binary(BinaryOp::Mul, iteration, self.step);
        emit.advance(self.start, travel)
    }

    /// How far each of `lanes` lanes is from the first.
    pub(crate) fn offsets(self, emit: &mut Emitter<'_>, lanes: u32) -> RecipeId {
        let ty = emit.ty(self.step).vector(lanes);
        if let Some(step) = emit.plan.as_int(self.step) {
            return emit.ramp(ty, 0, step.signed());
        }
        let ramp = emit.ramp(ty, 0, 1);
        emit.binary(BinaryOp::Mul, ramp, self.step)
    }

    /// The values in `lanes` iterations from `iteration` on.
    pub(crate) fn lanes_from(self, emit: &mut Emitter<'_>, iteration: RecipeId, lanes: u32) -> RecipeId {
        let first = self.at(emit, iteration);
        let offsets = self.offsets(emit, lanes);
        emit.advance(first, offsets)
    }
}

pub(super) struct PlanBuilder {
    pub(super) plan: Plan,
    /// Where recipes go now.
    pub(super) block: VpBlock,
    /// The instruction that they serve.
    pub(super) origin: Option<Inst>,
    /// The type that counts iterations.
    pub(super) index: Type,
    pub(super) exprs: Exprs,
    pub(super) invariants: SecondaryMap<ValueId, PackedOption<RecipeId>>,
    entry: VpBlock,
    expanded: SecondaryMap<Expr, PackedOption<RecipeId>>,
}

impl PlanBuilder {
    /// Starts a plan, with the outline's invariants in its entry block.
    pub(super) fn new(outline: &Outline<'_>) -> PlanBuilder {
        let analysis = outline.analysis;
        let mut plan = Plan::new(outline);
        let entry = plan.create_block("entry", []);
        plan.blocks_mut().push(entry);
        let mut builder = PlanBuilder {
            plan,
            block: entry,
            origin: outline.function.terminator(analysis.frame().latch),
            index: Type::int(analysis.exprs().bits(analysis.iterations().backedges)),
            exprs: analysis.exprs().clone(),
            invariants: SecondaryMap::new(),
            entry,
            expanded: SecondaryMap::new(),
        };
        for (value, data) in &outline.values {
            let recipe = match &data.definition {
                Definition::Constant(constant) => builder.plan.constant(constant.clone(), data.ty),
                Definition::LiveIn(live_in) => builder.plan.live_in(*live_in, data.ty),
                Definition::Invariant(it) => {
                    let operands =
                        it.operands.iter().map(|&operand| builder.invariant(operand)).collect_vec();
                    let recipe = Recipe::new(RecipeKind::Op(it.op.clone()), it.ty, &operands);
                    builder.emit().insert(Recipe {
                        flags: it.flags,
                        role: it.role,
                        origin: Some(it.origin),
                        ..recipe
                    })
                }
                Definition::Induction(_) | Definition::Recipe => continue,
            };
            builder.invariants[value] = recipe.into();
        }
        builder
    }

    pub(super) fn emit(&mut self) -> Emitter<'_> {
        self.emit_in(self.block)
    }

    pub(super) fn emit_in(&mut self, block: VpBlock) -> Emitter<'_> {
        Emitter { origin: self.origin, ..Emitter::new(&mut self.plan, block) }
    }

    /// Puts a block next in the order, and goes on there.
    pub(super) fn enter(&mut self, block: VpBlock) {
        self.plan.blocks_mut().push(block);
        self.block = block;
    }

    /// Ends the current block with a jump to a new one, and goes on there.
    pub(super) fn continue_in(&mut self, name: &'static str) -> VpBlock {
        let block = self.plan.create_block(name, []);
        self.emit().jump(block, &[]);
        self.enter(block);
        block
    }

    pub(super) fn invariant(&self, value: ValueId) -> RecipeId {
        self.invariants[value].expect("an invariant is computed before its users")
    }

    pub(super) fn line(&mut self, outline: &Outline<'_>, formula: &Affine) -> Line {
        let offset = self.expand(outline, formula.start);
        let step = self.frozen(outline, formula.step);
        let Some(base) = formula.base else { return Line { start: offset, step } };
        let base = self.outside(outline, base);
        Line { start: self.emit_in(self.entry).advance(base, offset), step }
    }

    /// The first iteration does not use a step, so poison in it must not reach that one's value.
    pub(super) fn frozen(&mut self, outline: &Outline<'_>, step: Expr) -> RecipeId {
        let step = self.expand(outline, step);
        self.emit_in(self.entry).freeze(step)
    }

    pub(super) fn expand(&mut self, outline: &Outline<'_>, expr: Expr) -> RecipeId {
        self.expand_in(outline, self.entry, expr)
    }

    /// A condition that is computed in the current block, and is never poison.
    pub(super) fn expand_check(&mut self, outline: &Outline<'_>, expr: Expr) -> RecipeId {
        let holds = self.expand_in(outline, self.block, expr);
        self.emit().freeze(holds)
    }

    /// A value of the function that a formula names.
    fn outside(&mut self, outline: &Outline<'_>, value: Value) -> RecipeId {
        match (outline.hoisted.get(&value), outline.function.as_constant(value)) {
            (Some(&hoisted), _) => self.invariant(hoisted),
            (None, Some(constant)) => self.plan.constant(constant.clone(), constant.ty()),
            (None, None) => self.plan.live_in(value, outline.function.type_of(value)),
        }
    }

    fn expand_in(&mut self, outline: &Outline<'_>, block: VpBlock, root: Expr) -> RecipeId {
        let steps = self.exprs.steps(root, |expr| self.expanded[expr].is_some());
        for (expr, node) in &steps {
            let ty = Type::int(self.exprs.bits(*expr));
            let value = match node {
                Node::Int(int) => self.plan.constant((*int).into(), ty),
                Node::Value(value) => {
                    let value = self.outside(outline, *value);
                    let emit = &mut self.emit_in(block);
                    if emit.ty(value).is_ptr() { emit.cast(CastOp::PtrToInt, value, ty) } else { value }
                }
                Node::Op(op, ty, operands) => {
                    let operands = operands
                        .iter()
                        .map(|&it| self.expanded[it].expect("operands come first"))
                        .collect_vec();
                    self.emit_in(block).op(op.clone(), *ty, &operands)
                }
            };
            self.expanded[*expr] = value.into();
        }
        let value = self.expanded[root].expect("the root is the last to be expanded");
        // Only the entry dominates all that may ask later.
        if block != self.entry {
            for (expr, _) in steps {
                self.expanded[expr] = None.into();
            }
        }
        value
    }
}
