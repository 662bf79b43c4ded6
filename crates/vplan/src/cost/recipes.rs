//! The price of each recipe, weighted by how often it runs.

use cranelift_entity::{EntitySet, SecondaryMap};
use itertools::Itertools;
use lanefold_ir::{BinaryOp, CastOp, Constant, Op, Reduce, Scalar, Type};
use lanefold_target::{Class, Cost, Family, Features, Operation, Target};
use rustc_hash::FxBuildHasher;

use super::chances::Chances;
use super::fusion;
use crate::passes::splices_at_once;
use crate::plan::set_of;
use crate::{Plan, Recipe, RecipeId, RecipeKind, Role};

/// The integer registers of x86 that a loop's pointers and counters leave free. Other processors have 15 more.
const FREE_REGISTERS: u32 = 8;

pub(crate) struct Prices<'a> {
    plan: &'a Plan,
    pub(crate) target: &'a Target,
    prices: SecondaryMap<RecipeId, Cost>,
    /// For a mask, the width of the lanes that it lies in.
    mask_bits: SecondaryMap<RecipeId, Option<u32>>,
    pub(crate) chances: Chances<'a>,
    /// Values that something needs as a whole vector.
    whole: EntitySet<RecipeId>,
    /// Values that a replicated recipe reads.
    taken_apart: EntitySet<RecipeId>,
    /// Values whose scalar lanes are all live at once: several replicated recipes read them, or they are loaded and stored.
    held: EntitySet<RecipeId>,
}

impl<'a> Prices<'a> {
    pub(crate) fn new(plan: &'a Plan, target: &'a Target) -> Prices<'a> {
        let whole = set_of(plan.needed_whole());
        let replicated = plan.all_recipes().filter(|&id| matches!(plan[id].kind, RecipeKind::Replicate(_)));
        let reads = replicated.flat_map(|id| plan[id].operands.iter().copied().dedup());
        let reads = reads.collect_vec();
        let mut held = set_of(reads.iter().copied().duplicates_with_hasher(FxBuildHasher));
        for id in
            plan.all_recipes().filter(|&id| matches!(plan[id].kind, RecipeKind::Replicate(Op::Store(_))))
        {
            // The back end moves no load below a store, so the last lane is loaded before the first is stored.
            let stored = plan[id].operands[0];
            if matches!(plan[stored].kind, RecipeKind::Replicate(Op::Load(_))) {
                held.insert(stored);
            }
        }
        let chances = Chances::new(plan);
        let mut this = Prices {
            plan,
            target,
            prices: SecondaryMap::new(),
            mask_bits: SecondaryMap::new(),
            chances,
            whole,
            taken_apart: set_of(reads),
            held,
        };
        // How often each open region runs.
        let mut frequencies = Vec::new();
        let mut is_replicating = false;
        for id in plan.all_recipes() {
            let recipe = &plan[id];
            let frequency: f32 = frequencies.last().copied().unwrap_or(1.0);
            this.mask_bits[id] = (recipe.ty.lane() == Type::I1).then(|| this.mask_bits(recipe));
            let mut price = this.price(id, recipe);
            if is_replicating && matches!(recipe.kind, RecipeKind::Replicate(Op::Store(_))) {
                // Lanes behind branches of their own cannot share the work of taking a vector apart.
                price += target.timing(Class::Transfer) * plan[recipe.operands[0]].ty.lanes() as f32;
            }
            this.prices[id] = price * frequency;
            if recipe.kind == RecipeKind::BranchOnMask {
                is_replicating = plan[recipe.operands[0]].ty.is_vector();
                frequencies.push(this.chances.within(frequency, recipe.operands[0]));
            } else if recipe.kind == RecipeKind::EndRegion {
                is_replicating = false;
                frequencies.pop();
            }
        }
        this
    }

    /// The price of asking whether any lane of a mask is set, or all are.
    pub(crate) fn of_any(&self, mask: RecipeId) -> Cost {
        let joins = self.target.registers_for(self.physical(mask)) - 1;
        self.target.timing(Class::VectorAlu) * joins as f32 + self.target.timing(Class::Transfer)
    }

    pub(crate) fn of(&self, id: RecipeId) -> Cost {
        self.prices[id]
    }

    /// The vector registers that a value takes.
    pub(crate) fn registers(&self, id: RecipeId) -> u32 {
        if self.plan[id].ty.is_vector() && self.whole.contains(id) {
            self.target.registers_for(self.physical(id))
        } else {
            0
        }
    }

    fn price(&self, id: RecipeId, recipe: &Recipe) -> Cost {
        let Prices { plan, target, .. } = *self;
        let lanes = recipe.ty.lanes() as f32;
        let registers = || target.registers_for(self.physical(id)) as f32;
        let packing = || self.insertion(recipe.ty) * if self.whole.contains(id) { lanes } else { 0.0 };
        match &recipe.kind {
            RecipeKind::Op(_) if recipe.role == Role::VectorPointer => Cost::default(),
            RecipeKind::Op(op) => {
                let in_context = fusion::price(plan, target, recipe).or_else(|| self.in_context(id, recipe));
                in_context.unwrap_or_else(|| target.cost(self.operation(id, op)))
            }
            RecipeKind::Replicate(op) | RecipeKind::MaskedReplicate(op) => {
                let lanes =
                    recipe.operands.iter().map(|&operand| plan[operand].ty.lanes()).max().unwrap_or(1) as f32;
                let extracts = recipe
                    .operands
                    .iter()
                    .filter(|&&operand| plan[operand].ty.is_vector() && !plan.has_scalar_lanes(operand));
                let mut lane = self.operation(id, op);
                lane.result = lane.result.lane();
                lane.operand = lane.operand.lane();
                // A store takes its value straight from a lane, with a shuffle in place of a transfer.
                let stores_a_lane = matches!(op, Op::Store(_))
                    && plan[recipe.operands[0]].ty.is_vector()
                    && !plan.has_scalar_lanes(recipe.operands[0]);
                let picking = target.timing(Class::Shuffle) * f32::from(stores_a_lane);
                let extracts = extracts.skip(usize::from(stores_a_lane));
                (target.cost(lane) + picking + target.timing(Class::Transfer) * extracts.count() as f32)
                    * lanes
                    + packing()
                    + self.spills(id)
            }
            RecipeKind::Pack | RecipeKind::PredicatedPhi => packing(),
            RecipeKind::Broadcast => target.timing(Class::CrossShuffle),
            RecipeKind::JoinParts if recipe.role == Role::Transpose => {
                target.timing(Class::Shuffle) * (recipe.operands.len() as f32 - registers())
            }
            // These go through memory, as one does whose lanes are read singly. Each index takes two steps to extract, and
            // each lane two to insert.
            RecipeKind::Permute if !target.has(Features::BLEND) || self.taken_apart.contains(id) => {
                target.timing(Class::Transfer) * (4.0 * lanes)
            }
            RecipeKind::Permute if recipe.ty == Type::I8.vector(8) || recipe.ty.is_ptr() => {
                target.timing(Class::Transfer) * (2.0 * lanes)
            }
            RecipeKind::Permute if target.has(Features::PERMUTE) => {
                target.timing(Class::CrossShuffle) * (1.5 * registers().powi(2))
            }
            RecipeKind::Permute => target.timing(Class::Shuffle) * (4.0 * registers().powi(2)),
            RecipeKind::Splice(_) if target.vector_bits() <= 128 => {
                target.timing(Class::Shuffle) * registers()
            }
            RecipeKind::Splice(distance)
                if 2 * distance == recipe.ty.lanes() || splices_at_once(target, recipe.ty) =>
            {
                target.timing(Class::CrossShuffle) * registers()
            }
            RecipeKind::Splice(_) => {
                (target.timing(Class::CrossShuffle) + target.timing(Class::Shuffle)) * (0.8 * registers())
            }
            RecipeKind::BranchOnMask if plan[recipe.operands[0]].ty.is_vector() => {
                target.lane_test() * plan[recipe.operands[0]].ty.lanes() as f32
            }
            RecipeKind::BranchOnMask => target.timing(Class::Branch) * 2.0,
            RecipeKind::BranchOnCond(_) | RecipeKind::BranchOnCount(_) | RecipeKind::While => {
                target.timing(Class::Branch)
            }
            // These only name registers, addresses or places in the code.
            RecipeKind::LiveIn(_)
            | RecipeKind::Constant(_)
            | RecipeKind::Parameter
            | RecipeKind::HeaderPhi { .. }
            | RecipeKind::Scratch(..)
            | RecipeKind::JoinParts
            | RecipeKind::SplitParts
            | RecipeKind::EndRegion
            | RecipeKind::BeginLoop(_)
            | RecipeKind::InnerPhi
            | RecipeKind::EndLoop
            | RecipeKind::Jump(_)
            | RecipeKind::Resume
            | RecipeKind::Exit => Cost::default(),
        }
    }

    /// The price of putting one lane into a vector. SSE2 moves a byte to a register of its own, and then unpacks it.
    fn insertion(&self, vector: Type) -> Cost {
        let shuffle = self.target.timing(Class::Shuffle);
        if vector.lane() == Type::I8 && !self.target.has(Features::BLEND) {
            shuffle + self.target.timing(Class::Transfer)
        } else {
            shuffle
        }
    }

    /// Of scalar lanes that are all live at once, those that find no register go to the stack.
    fn spills(&self, id: RecipeId) -> Cost {
        let Prices { plan, target, .. } = *self;
        if !self.held.contains(id) || plan[id].ty.is_float() {
            return Cost::default();
        }
        let free = if target.family() == Family::X86 { FREE_REGISTERS } else { FREE_REGISTERS + 15 };
        let spilled = plan[id].ty.lanes().saturating_sub(free);
        (target.timing(Class::Store) + target.timing(Class::Load)) * spilled as f32
    }

    /// The price of an operation whose flags or operands make it other than the target's table says.
    fn in_context(&self, id: RecipeId, recipe: &Recipe) -> Option<Cost> {
        let Prices { plan, target, .. } = *self;
        let first = *recipe.operands.first()?;
        let registers = || target.registers_for(self.physical(id)) as f32;
        let is_zero =
            |id: RecipeId| plan.as_constant(id).is_some_and(|it| *it == Constant::number(it.ty(), 0));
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
            (Op::Reduce(Reduce::FAdd), Role::Reduce) if recipe.flags.is_empty() => {
                (0..plan[recipe.operands[1]].ty.lanes()).map(|_| target.timing(Class::FloatAdd)).sum::<Cost>()
            }
            (Op::Reduce(_), _) if recipe.ty == Type::I1 => self.of_any(first),
            (Op::Binary(BinaryOp::Mul), _)
                if recipe.ty.is_vector()
                    && plan.as_int(recipe.operands[1]).is_some_and(|it| it.unsigned().is_power_of_two()) =>
            {
                target.cost(self.operation(id, &Op::Binary(BinaryOp::Shl)))
            }
            // Each step of a transpose is one instruction for each register, though it draws on two.
            (Op::Shuffle(_), Role::Transpose) => target.timing(Class::Shuffle) * registers(),
            // A shift of bytes brings in zeros for free.
            (Op::Shuffle(lanes), _) if is_zero(recipe.operands[1]) => {
                let own = lanes.iter().map(|lane| lane.filter(|&lane| lane < plan[first].ty.lanes()));
                target.cost(self.operation(id, &Op::Shuffle(own.collect())))
            }
            // A 64-bit product of 32-bit factors is one instruction.
            (Op::Binary(BinaryOp::Mul), _)
                if recipe.ty.is_vector()
                    && recipe.ty.lane() == Type::I64
                    && recipe.operands.iter().all(is_short)
                    && recipe.operands.iter().any(is_extended) =>
            {
                target.timing(Class::VectorMultiply) * registers()
            }
            (Op::Cast(CastOp::ZExt | CastOp::SExt), _)
                if recipe.ty.is_vector() && is_load(first) && target.has(Features::BLEND) =>
            {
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
        let plan = self.plan;
        let operands = &plan[id].operands;
        // A float reduction takes its scalar start first.
        let main = if let Op::Reduce(_) = op { operands.last() } else { operands.first() };
        let mut operation =
            Operation::new(op, self.physical(id), main.map_or(Type::Void, |&it| self.physical(it)));
        operation.by_constant = operands.last().is_some_and(|&last| plan.as_constant(last).is_some());
        operation.by_uniform = operation.by_constant
            || operands.last().is_some_and(|&last| matches!(plan[last].kind, RecipeKind::Broadcast));
        operation
    }

    /// A value's type as it lies in registers.
    pub(crate) fn physical(&self, id: RecipeId) -> Type {
        match (self.plan[id].ty, self.mask_bits[id]) {
            (Type::Vector(_, lanes), Some(bits)) => Type::int(bits).vector(lanes),
            (ty, _) => ty,
        }
    }

    /// The width of the lanes that a mask lies in. Without mask registers it is that of the data it was computed from.
    fn mask_bits(&self, recipe: &Recipe) -> u32 {
        let mut operands = recipe.operands.iter().filter(|&&operand| !self.plan.is_leaf(operand));
        let bits = operands.find_map(|&operand| match self.physical(operand) {
            Type::Vector(Scalar::Int(bits), _) => Some(bits),
            ty @ Type::Vector(..) => Some(ty.float_bits().unwrap_or(64)),
            _ => None,
        });
        bits.filter(|_| !self.target.has(Features::MASK_REGISTERS)).unwrap_or(8)
    }
}
