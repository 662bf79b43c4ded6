//! The price of each recipe, weighted by how often it runs.

use cranelift_entity::SecondaryMap;
use lanefold_ir::{BinaryOp, CastOp, IntPredicate, Op, Reduce, Scalar, Type};
use lanefold_target::{Class, Cost, Features, Operation, Target};

use crate::{Plan, Recipe, RecipeId, RecipeKind, Role};

/// The chance that two integers are equal. Any other comparison is taken to be even.
const EQUAL: f32 = 0.004;

pub(crate) struct Prices<'a> {
    plan: &'a Plan,
    pub(crate) target: &'a Target,
    prices: SecondaryMap<RecipeId, Cost>,
    /// For a mask, the width of the lanes that it was computed from, and the chance that a lane is set.
    masks: SecondaryMap<RecipeId, Option<(u32, f32)>>,
    /// Values that something needs as a whole vector.
    whole: SecondaryMap<RecipeId, bool>,
}

impl<'a> Prices<'a> {
    pub(crate) fn new(plan: &'a Plan, target: &'a Target) -> Prices<'a> {
        let mut this = Prices {
            plan,
            target,
            prices: plan.table(),
            masks: plan.table(),
            whole: plan.marked(plan.needed_whole()),
        };
        let mut frequency = vec![1.0];
        plan.all_recipes().for_each(|id| {
            let (recipe, often) = (&plan[id], frequency[frequency.len() - 1]);
            this.masks[id] = (recipe.ty.lane() == Type::I1).then(|| this.mask(recipe));
            this.prices[id] = this.price(id, recipe) * often;
            if recipe.role == Role::PartialReduce {
                this.absorb_differences(id);
            }
            match recipe.kind {
                RecipeKind::BranchOnMask => frequency.push(often * this.chance(recipe.operands[0])),
                RecipeKind::EndRegion => frequency.truncate((frequency.len() - 1).max(1)),
                _ => {}
            }
        });
        this
    }

    /// One instruction takes the absolute differences of a register of bytes, and sums them.
    fn absorb_differences(&mut self, sum: RecipeId) {
        let (plan, target) = (self.plan, self.target);
        let operands = |id: RecipeId, op: Op| (plan[id].op() == Some(&op)).then(|| &plan[id].operands[..]);
        let Some(&[_, distance]) = operands(sum, Op::Binary(BinaryOp::Add)) else { return };
        let Some(&[difference, _]) = operands(distance, Op::Intrinsic(lanefold_ir::Intrinsic::Abs)) else {
            return;
        };
        let Some(&[a, b]) = operands(difference, Op::Binary(BinaryOp::Sub)) else { return };
        let registers = target.registers_for(Type::I8.vector(plan[sum].ty.lanes())) as f32;
        [difference, a, b].into_iter().for_each(|id| self.prices[id] = Cost::default());
        self.prices[distance] = target.timing(Class::VectorMultiply) * registers;
        self.prices[sum] = target.timing(Class::VectorAlu) * registers;
    }

    pub(crate) fn of(&self, id: RecipeId) -> Cost {
        self.prices[id]
    }

    /// The vector registers that a value takes.
    pub(super) fn registers(&self, id: RecipeId) -> u32 {
        if self.plan[id].ty.is_vector() && self.whole[id] {
            self.target.registers_for(self.physical(id))
        } else {
            0
        }
    }

    fn price(&self, id: RecipeId, recipe: &Recipe) -> Cost {
        let (plan, target) = (self.plan, self.target);
        let (lanes, registers) =
            (recipe.ty.lanes() as f32, || target.registers_for(self.physical(id)) as f32);
        let packing = || target.timing(Class::Shuffle) * if self.whole[id] { lanes } else { 0.0 };
        match &recipe.kind {
            RecipeKind::Op(_) if recipe.role == Role::VectorPointer => Cost::default(),
            RecipeKind::Op(op) => {
                self.fused(id, recipe).unwrap_or_else(|| target.cost(self.operation(id, op)))
            }
            RecipeKind::Replicate(op) | RecipeKind::MaskedReplicate(op) => {
                let lanes =
                    recipe.operands.iter().map(|&operand| plan[operand].ty.lanes()).max().unwrap_or(1) as f32;
                let extracts = recipe
                    .operands
                    .iter()
                    .filter(|&&operand| plan[operand].ty.is_vector() && !plan.has_scalar_lanes(operand));
                let mut lane = self.operation(id, op);
                (lane.result, lane.operand) = (lane.result.lane(), lane.operand.lane());
                // A store takes its value straight from a lane.
                let extracts = extracts.skip(usize::from(
                    matches!(op, Op::Store(_)) && !plan.has_scalar_lanes(recipe.operands[0]),
                ));
                (target.cost(lane) + target.timing(Class::Transfer) * extracts.count() as f32) * lanes
                    + packing()
            }
            RecipeKind::Pack | RecipeKind::PredicatedPhi => packing(),
            RecipeKind::Broadcast => target.timing(Class::CrossShuffle),
            RecipeKind::Permute if recipe.ty == Type::I8.vector(8) => {
                target.timing(Class::Transfer) * (2.0 * lanes)
            }
            RecipeKind::Permute if target.has(Features::PERMUTE) => {
                target.timing(Class::CrossShuffle) * (1.5 * registers().powi(2))
            }
            RecipeKind::Permute => target.timing(Class::Shuffle) * (4.0 * registers().powi(2)),
            RecipeKind::Splice(_) if target.vector_bits() <= 128 => {
                target.timing(Class::Shuffle) * registers()
            }
            RecipeKind::Splice(distance) if 2 * distance == recipe.ty.lanes() => {
                target.timing(Class::CrossShuffle) * registers()
            }
            RecipeKind::Splice(_) => {
                (target.timing(Class::CrossShuffle) + target.timing(Class::Shuffle)) * (0.8 * registers())
            }
            RecipeKind::BranchOnMask => {
                target.timing(Class::Branch) * (2 * plan[recipe.operands[0]].ty.lanes()) as f32
            }
            RecipeKind::BranchOnCond(_) | RecipeKind::BranchOnCount(_) => target.timing(Class::Branch),
            _ => Cost::default(),
        }
    }

    /// Recipes that the back end matches together with their neighbours.
    fn fused(&self, id: RecipeId, recipe: &Recipe) -> Option<Cost> {
        let (plan, target) = (self.plan, self.target);
        let first = *recipe.operands.first()?;
        let registers = || target.registers_for(self.physical(id)) as f32;
        let is_load = |id: RecipeId| matches!(plan[id].op(), Some(Op::Load(_)));
        let is_extended =
            |&id: &RecipeId| matches!(plan[id].op(), Some(Op::Cast(CastOp::ZExt | CastOp::SExt)));
        // What is the same in all lanes was mostly extended before the loop, out of sight.
        let is_short = |id: &RecipeId| {
            is_extended(id)
                || plan.as_int(*id).is_some_and(|int| int.signed().unsigned_abs() < 1 << 32)
                || plan[*id].kind == RecipeKind::Broadcast
        };
        Some(match (recipe.op()?, recipe.role) {
            // A sum of bytes: one instruction for each register of them.
            (Op::Cast(CastOp::ZExt), Role::Reduce) if recipe.ty.is_vector() => Cost::default(),
            (Op::Reduce(Reduce::Add), Role::Reduce) if plan[first].op() == Some(&Op::Cast(CastOp::ZExt)) => {
                let bytes = target.registers_for(Type::I8.vector(plan[first].ty.lanes())) as f32;
                (target.timing(Class::VectorMultiply) + target.timing(Class::VectorAlu)) * bytes
                    + target.timing(Class::Transfer) * 4.0
            }
            (Op::Reduce(Reduce::FAdd), Role::Reduce) if recipe.flags.is_empty() => {
                (0..plan[recipe.operands[1]].ty.lanes()).map(|_| target.timing(Class::FloatAdd)).sum::<Cost>()
            }
            (Op::Reduce(_), _) if recipe.ty == Type::I1 => {
                target.timing(Class::VectorAlu) * (target.registers_for(self.physical(first)) - 1) as f32
                    + target.timing(Class::Transfer)
            }
            // A multiplication and the sum of each pair of products are one instruction, on half-width operands.
            (Op::Binary(BinaryOp::Mul), Role::PartialReduce) => {
                target.timing(Class::VectorMultiply) * (registers() / 2.0)
            }
            // So is a 64-bit product of 32-bit factors.
            (Op::Binary(BinaryOp::Mul), _)
                if recipe.ty.is_vector()
                    && recipe.ty.lane() == Type::I64
                    && recipe.operands.iter().all(is_short)
                    && recipe.operands.iter().any(is_extended) =>
            {
                target.timing(Class::VectorMultiply) * registers()
            }
            (Op::Shuffle(_), Role::PartialReduce) => Cost::default(),
            (Op::Cast(CastOp::ZExt | CastOp::SExt), _) if recipe.ty.is_vector() && is_load(first) => {
                target.timing(Class::Shuffle) * registers()
            }
            // The counter folds into addresses, and is stepped once per pass.
            (Op::Binary(BinaryOp::Add), Role::Emit)
                if !recipe.ty.is_vector() && plan.as_int(recipe.operands[1]).is_some() =>
            {
                Cost::default()
            }
            _ => return None,
        })
    }

    fn operation<'b>(&self, id: RecipeId, op: &'b Op) -> Operation<'b> {
        let (plan, operands) = (self.plan, &self.plan[id].operands);
        let mut operation = Operation::new(
            op,
            self.physical(id),
            operands.first().map_or(Type::Void, |&first| self.physical(first)),
        );
        operation.by_constant = operands.last().is_some_and(|&last| plan.as_constant(last).is_some());
        operation.by_uniform = operation.by_constant
            || operands.last().is_some_and(|&last| matches!(plan[last].kind, RecipeKind::Broadcast));
        operation
    }

    /// A value's type as it lies in registers.
    fn physical(&self, id: RecipeId) -> Type {
        match (self.plan[id].ty, self.masks[id]) {
            (Type::Vector(_, lanes), Some((bits, _))) => Type::int(bits).vector(lanes),
            (ty, _) => ty,
        }
    }

    fn chance(&self, mask: RecipeId) -> f32 {
        let constant = || self.plan.as_int(mask).map_or(0.5, |bit| bit.unsigned() as f32);
        self.masks[mask].map_or_else(constant, |(_, chance)| chance)
    }

    /// The chance that a value equals another. It is greater for a few bits that were masked out.
    fn chance_of_equal(&self, value: RecipeId) -> f32 {
        let plan = self.plan;
        let inward =
            |&id: &RecipeId| matches!(plan[id].op(), Some(Op::Cast(_))).then(|| plan[id].operands[0]);
        let source = &plan[std::iter::successors(Some(value), inward).take(4).last().unwrap_or(value)];
        let mask = source.operands.last().filter(|_| source.op() == Some(&Op::Binary(BinaryOp::And)));
        let bits = mask.and_then(|&mask| plan.as_int(mask)).map(|mask| mask.unsigned().count_ones());
        bits.map_or(EQUAL, |bits| 0.5f32.powi(bits as i32).max(EQUAL))
    }

    fn mask(&self, recipe: &Recipe) -> (u32, f32) {
        let bits =
            recipe.operands.iter().filter(|&&operand| !self.plan.is_leaf(operand)).find_map(|&operand| {
                match self.physical(operand) {
                    Type::Vector(Scalar::Int(bits), _) => Some(bits),
                    Type::Vector(lane, _) => Some(if lane == Scalar::F32 { 32 } else { 64 }),
                    _ => None,
                }
            });
        let chances: smallvec::SmallVec<[f32; 3]> =
            recipe.operands.iter().map(|&operand| self.chance(operand)).collect();
        let lanes = recipe.operands.first().map_or(1, |&first| self.plan[first].ty.lanes()) as i32;
        let chance = match (recipe.op(), &chances[..]) {
            (Some(Op::ICmp(IntPredicate::Eq)), _) => self.chance_of_equal(recipe.operands[0]),
            (Some(Op::ICmp(IntPredicate::Ne)), _) => 1.0 - self.chance_of_equal(recipe.operands[0]),
            // The header mask.
            (Some(Op::ICmp(IntPredicate::Ule)), _) if recipe.role == Role::Emit => 1.0,
            (Some(Op::Reduce(Reduce::Or)), &[lane]) => 1.0 - (1.0 - lane).powi(lanes),
            (Some(Op::Reduce(Reduce::And)), &[lane]) => lane.powi(lanes),
            (Some(Op::Freeze | Op::Shuffle(_)), &[lane, ..]) => lane,
            (Some(Op::Select), &[condition, a, b]) => condition * a + (1.0 - condition) * b,
            (Some(Op::Binary(BinaryOp::And)), &[a, b]) => a * b,
            (Some(Op::Binary(BinaryOp::Or)), &[a, b]) => a + b - a * b,
            (Some(Op::Binary(BinaryOp::Xor)), &[a, b]) => (a - b).abs(),
            _ => 0.5,
        };
        (bits.filter(|_| !self.target.has(Features::MASK_REGISTERS)).unwrap_or(8), chance)
    }
}
