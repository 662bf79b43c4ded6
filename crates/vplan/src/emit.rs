//! Adds recipes to the end of a block. Scalars are broadcast where they meet vectors, and what is trivial is folded.

use lanefold_ir::{
    BinaryOp, CastOp, Constant, Flags, FloatPredicate, Inst, Int, IntPredicate, Intrinsic, Op, Reduce, Type,
};
use smallvec::SmallVec;

use crate::fold::fold;
use crate::recipe::Fusion;
use crate::{PhiKind, Plan, Recipe, RecipeId, RecipeKind, Role, VpBlock};

/// A cursor that adds recipes to a plan.
#[derive(Debug)]
pub struct Emitter<'a> {
    pub(crate) plan: &'a mut Plan,
    pub(crate) block: VpBlock,
    pub(crate) role: Role,
    pub(crate) origin: Option<Inst>,
    pub(crate) fusion: Option<Fusion>,
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(plan: &'a mut Plan, block: VpBlock) -> Emitter<'a> {
        Emitter { plan, block, role: Role::Emit, origin: None, fusion: None }
    }

    pub(crate) fn for_recipe(plan: &'a mut Plan, block: VpBlock, id: RecipeId) -> Emitter<'a> {
        Emitter { origin: plan[id].origin, ..Emitter::new(plan, block) }
    }

    /// The plan.
    pub fn plan(&self) -> &Plan {
        self.plan
    }

    /// A recipe, to change in place.
    pub fn recipe_mut(&mut self, id: RecipeId) -> &mut Recipe {
        &mut self.plan[id]
    }

    /// The block that recipes go into.
    pub fn block(&self) -> VpBlock {
        self.block
    }

    /// A value's type.
    pub fn ty(&self, value: RecipeId) -> Type {
        self.plan[value].ty
    }

    /// Adds a recipe as it is, unless it folds to a value that exists.
    pub fn insert(&mut self, recipe: Recipe) -> RecipeId {
        if let Some(folded) = fold(self.plan, &recipe) {
            return folded.into_value(self.plan, recipe.ty);
        }
        let id = self.plan.create(recipe);
        self.plan.append(self.block, id);
        id
    }

    /// Adds a recipe of any kind.
    pub fn emit(&mut self, kind: RecipeKind, ty: Type, operands: &[RecipeId]) -> RecipeId {
        self.insert(self.recipe(kind, ty, operands))
    }

    /// Adds an operation that works lane by lane, with the lane type `lane`. It is a vector if any operand is.
    pub fn lanewise(&mut self, op: Op, lane: Type, flags: Flags, operands: &[RecipeId]) -> RecipeId {
        let recipe = self.lanewise_recipe(op, lane, flags, operands);
        self.insert(recipe)
    }

    /// The number `value` in an integer or float type, in every lane.
    pub fn number(&mut self, ty: Type, value: i128) -> RecipeId {
        self.plan.constant(Constant::number(ty.lane(), value), ty)
    }

    /// Adds a binary operator with no flags.
    pub fn binary(&mut self, op: BinaryOp, left: RecipeId, right: RecipeId) -> RecipeId {
        self.lanewise(Op::Binary(op), self.ty(left), Flags::empty(), &[left, right])
    }

    /// Adds a `select`.
    pub fn select(&mut self, condition: RecipeId, if_true: RecipeId, if_false: RecipeId) -> RecipeId {
        self.lanewise(Op::Select, self.ty(if_true), Flags::empty(), &[condition, if_true, if_false])
    }

    /// Adds an `icmp`.
    pub fn icmp(&mut self, predicate: IntPredicate, left: RecipeId, right: RecipeId) -> RecipeId {
        self.lanewise(Op::ICmp(predicate), Type::I1, Flags::empty(), &[left, right])
    }

    /// Adds a conversion of every lane to the lane type of `to`.
    pub fn cast(&mut self, op: CastOp, value: RecipeId, to: Type) -> RecipeId {
        self.lanewise(Op::Cast(op), to, Flags::empty(), &[value])
    }

    /// A vector as it is, or a scalar in each of `lanes` lanes.
    pub fn spread(&mut self, value: RecipeId, lanes: u32) -> RecipeId {
        let ty = self.ty(value);
        if ty.is_vector() {
            value
        } else {
            self.insert(Recipe::new(RecipeKind::Broadcast, ty.vector(lanes), &[value]))
        }
    }

    pub(crate) fn recipe(&self, kind: RecipeKind, ty: Type, operands: &[RecipeId]) -> Recipe {
        Recipe {
            role: self.role,
            origin: self.origin,
            fusion: self.fusion,
            ..Recipe::new(kind, ty, operands)
        }
    }

    pub(crate) fn lanewise_recipe(
        &mut self,
        op: Op,
        lane: Type,
        flags: Flags,
        operands: &[RecipeId],
    ) -> Recipe {
        let lanes =
            operands.iter().map(|&operand| self.ty(operand)).find(|ty| ty.is_vector()).map(Type::lanes);
        let stays_scalar = |at: usize| match op {
            Op::Intrinsic(intrinsic) => intrinsic.is_scalar_operand(at),
            Op::Select => at == 0,
            _ => matches!(op, Op::Gep(_)),
        };
        let mut operands = SmallVec::<[_; 3]>::from(operands);
        if let Some(lanes) = lanes {
            for (at, operand) in operands.iter_mut().enumerate() {
                if !self.ty(*operand).is_vector() && !stays_scalar(at) {
                    *operand = self.spread(*operand, lanes);
                }
            }
        }
        let ty = lanes.map_or(lane.lane(), |lanes| lane.vector(lanes));
        Recipe { flags, ..self.recipe(RecipeKind::Op(op), ty, &operands) }
    }

    pub(crate) fn with_role(mut self, role: Role) -> Emitter<'a> {
        self.role = role;
        self
    }

    /// Says that a back end makes one instruction of what is added from here on.
    pub(crate) fn fused(mut self, fusion: Fusion) -> Emitter<'a> {
        self.fusion = Some(fusion);
        self
    }

    pub(crate) fn op(&mut self, op: Op, ty: Type, operands: &[RecipeId]) -> RecipeId {
        self.emit(RecipeKind::Op(op), ty, operands)
    }

    pub(crate) fn poison(&mut self, ty: Type) -> RecipeId {
        self.plan.constant(Constant::Poison(ty.lane()), ty)
    }

    /// The integer vector `<first, first + step, ...>`.
    pub(crate) fn ramp(&mut self, ty: Type, first: i128, step: i128) -> RecipeId {
        let bits = ty.int_bits().unwrap_or(64);
        let lanes = (0..ty.lanes())
            .map(|lane| Int::new(bits, step.wrapping_mul(lane.into()).wrapping_add(first)).into());
        self.plan.constant(Constant::Vector(lanes.collect()), ty)
    }

    pub(crate) fn binary_by(&mut self, op: BinaryOp, left: RecipeId, right: i128) -> RecipeId {
        let right = self.number(self.ty(left), right);
        self.binary(op, left, right)
    }

    pub(crate) fn icmp_with(&mut self, predicate: IntPredicate, left: RecipeId, right: i128) -> RecipeId {
        let right = self.number(self.ty(left), right);
        self.icmp(predicate, left, right)
    }

    /// Adds a lane-wise intrinsic whose result has the type of its first operand.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[RecipeId]) -> RecipeId {
        self.lanewise(Op::Intrinsic(intrinsic), self.ty(operands[0]), Flags::empty(), operands)
    }

    pub(crate) fn freeze(&mut self, value: RecipeId) -> RecipeId {
        self.op(Op::Freeze, self.ty(value), &[value])
    }

    pub(crate) fn not(&mut self, mask: RecipeId) -> RecipeId {
        self.binary_by(BinaryOp::Xor, mask, -1)
    }

    /// Both masks, where `inner` may be poison in the lanes that `outer` leaves out.
    pub(crate) fn both(&mut self, outer: RecipeId, inner: RecipeId) -> RecipeId {
        let never = self.number(Type::I1, 0);
        self.select(outer, inner, never)
    }

    /// An integer in another width.
    pub(crate) fn resize(&mut self, value: RecipeId, to: Type, is_signed: bool) -> RecipeId {
        match to.int_bits().cmp(&self.ty(value).int_bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.cast(CastOp::Trunc, value, to),
            std::cmp::Ordering::Greater => {
                self.cast(if is_signed { CastOp::SExt } else { CastOp::ZExt }, value, to)
            }
        }
    }

    /// The same bits as another type.
    pub(crate) fn reinterpret(&mut self, value: RecipeId, ty: Type) -> RecipeId {
        if self.ty(value) == ty { value } else { self.op(Op::Cast(CastOp::BitCast), ty, &[value]) }
    }

    /// An integer plus an amount, or a pointer plus that many bytes.
    pub(crate) fn advance(&mut self, value: RecipeId, amount: RecipeId) -> RecipeId {
        let op = if self.ty(value).is_ptr() { Op::byte_offset() } else { Op::Binary(BinaryOp::Add) };
        self.lanewise(op, self.ty(value), Flags::empty(), &[value, amount])
    }

    /// Adds a shuffle. `lanes` picks from `left` and then `right`, which have one type, laid end to end.
    pub fn shuffle(
        &mut self,
        left: RecipeId,
        right: Option<RecipeId>,
        lanes: impl ExactSizeIterator<Item = u32>,
    ) -> RecipeId {
        let ty = self.ty(left).vector(lanes.len() as u32);
        let right = right.unwrap_or_else(|| self.poison(self.ty(left)));
        self.op(Op::shuffle(lanes), ty, &[left, right])
    }

    /// A vector with its last lane repeated up to a power of two, as a phi needs: a back end passes any other lane by lane.
    pub(crate) fn padded(&mut self, vector: RecipeId) -> RecipeId {
        let lanes = self.ty(vector).lanes();
        if lanes.is_power_of_two() {
            return vector;
        }
        let padded =
            self.shuffle(vector, None, (0..lanes.next_power_of_two()).map(|lane| lane.min(lanes - 1)));
        // Otherwise LLVM cancels this against the shuffle that drops those lanes.
        self.freeze(padded)
    }

    pub(crate) fn reverse(&mut self, vector: RecipeId) -> RecipeId {
        self.shuffle(vector, None, (0..self.ty(vector).lanes()).rev())
    }

    /// One lane of a vector. A scalar is the same in all.
    pub fn lane(&mut self, value: RecipeId, lane: u32) -> RecipeId {
        let lane = self.number(Type::I32, lane.into());
        self.lane_at(value, lane)
    }

    pub(crate) fn lane_at(&mut self, value: RecipeId, lane: RecipeId) -> RecipeId {
        let ty = self.ty(value);
        if ty.is_vector() { self.op(Op::ExtractElement, ty.lane(), &[value, lane]) } else { value }
    }

    pub(crate) fn last_lane(&mut self, value: RecipeId) -> RecipeId {
        self.lane(value, self.ty(value).lanes() - 1)
    }

    /// A vector of these scalars.
    pub fn pack(&mut self, lanes: &[RecipeId]) -> RecipeId {
        self.emit(RecipeKind::Pack, self.ty(lanes[0]).vector(lanes.len() as u32), lanes)
    }

    /// Whether any lane of a mask is set.
    pub(crate) fn any(&mut self, mask: RecipeId) -> RecipeId {
        self.op(Op::Reduce(Reduce::Or), Type::I1, &[mask])
    }

    pub(crate) fn jump(&mut self, to: VpBlock, arguments: &[RecipeId]) {
        self.emit(RecipeKind::Jump(to), Type::Void, arguments);
    }

    pub(crate) fn branch(&mut self, condition: RecipeId, to: VpBlock, arguments: &[RecipeId]) -> RecipeId {
        self.emit(RecipeKind::BranchOnCond(to), Type::Void, &[&[condition], arguments].concat())
    }

    /// Adds what runs only if a scalar `condition` holds. It can give no value.
    pub(crate) fn when(&mut self, condition: RecipeId, then: impl FnOnce(&mut Emitter<'_>)) {
        self.emit(RecipeKind::BranchOnMask, Type::Void, &[condition]);
        then(self);
        self.emit(RecipeKind::EndRegion, Type::Void, &[]);
    }

    pub(crate) fn is_nan(&mut self, value: RecipeId) -> RecipeId {
        self.lanewise(Op::FCmp(FloatPredicate::Uno), Type::I1, Flags::empty(), &[value, value])
    }

    /// A vector with `value` in one lane.
    pub(crate) fn with_lane(&mut self, vector: RecipeId, lane: u32, value: RecipeId) -> RecipeId {
        let lane = self.number(Type::I32, lane.into());
        self.op(Op::InsertElement, self.ty(vector), &[vector, value, lane])
    }

    /// A mask as an integer, with lane 0 in bit 0.
    pub(crate) fn mask_bits(&mut self, mask: RecipeId) -> RecipeId {
        let mask = if self.plan.is_little_endian { mask } else { self.reverse(mask) };
        self.op(Op::Cast(CastOp::BitCast), Type::int(self.ty(mask).lanes()), &[mask])
    }

    /// The number of lanes that a mask sets.
    pub(crate) fn population(&mut self, mask: RecipeId, ty: Type) -> RecipeId {
        let bits = self.mask_bits(mask);
        let count = self.intrinsic(Intrinsic::CtPop, &[bits]);
        self.resize(count, ty, false)
    }

    /// The vector `current`, delayed by `distance` lanes, which come from the end of `earlier`.
    pub fn splice(&mut self, earlier: RecipeId, current: RecipeId, distance: u32) -> RecipeId {
        self.emit(RecipeKind::Splice(distance), self.ty(current), &[earlier, current])
    }

    /// Adds a call of a pure function that gives a `ty`. The output declares it, unless the module has.
    pub fn call(&mut self, name: &str, ty: Type, arguments: &[RecipeId]) -> RecipeId {
        self.op(Op::Call(name.into()), ty, arguments)
    }

    /// Adds a phi to the header of the loop that this block is. `start` comes from before the loop, and if it is a scalar
    /// and `ty` a vector, goes into the last lane. The phi needs [`set_backedge`](Self::set_backedge) too.
    pub fn header_phi(&mut self, kind: PhiKind, ty: Type, start: RecipeId) -> RecipeId {
        let phi =
            self.plan.create(self.recipe(RecipeKind::HeaderPhi { kind, per_part: false }, ty, &[start]));
        self.plan.parameters_mut(self.block).push(phi);
        phi
    }

    /// Gives a header phi the value that it takes in the next pass.
    ///
    /// # Panics
    ///
    /// If `phi` is no header phi, or has one already.
    pub fn set_backedge(&mut self, phi: RecipeId, value: RecipeId) {
        let phi = &mut self.plan[phi];
        assert!(
            matches!(phi.kind, RecipeKind::HeaderPhi { .. } | RecipeKind::InnerPhi),
            "only a header phi has a backedge, and it comes before its next value"
        );
        assert_eq!(phi.operands.len(), 1, "a header phi has one backedge");
        phi.operands.push(value);
    }
}
