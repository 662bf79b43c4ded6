//! Does integer arithmetic in the narrowest lanes that give the same answer.
//!
//! ```text
//! trunc to i8 (lshr (add (zext a to i32), (zext b to i32)), 1)
//!   =>  trunc to i8 (lshr (add (zext a to i16), (zext b to i16)), 1)
//! ```
//!
//! Connected operations narrow together, so that no conversion appears between them. At width `w`, each equals its
//! original in the low `w` bits, or in as many of them as its users demand.

use cranelift_entity::SecondaryMap;
use lanefold_analysis::Interval;
use lanefold_ir::{BinaryOp, CastOp, Flags, IntPredicate, Intrinsic, Op, Type};
use lanefold_target::Target;
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use crate::plan::set_of;
use crate::{Emitter, Plan, Recipe, RecipeId, RecipeKind, Role};

const ALL_BITS: u32 = 128;

pub(super) fn narrow(plan: &mut Plan, _: &Target) {
    let is_extension = |recipe: &Recipe| {
        matches!(recipe.op(), Some(Op::Cast(CastOp::ZExt | CastOp::SExt))) && recipe.ty.is_vector()
    };
    if !plan.has(is_extension) {
        return;
    }
    clamp_compared_invariants(plan);
    let members = Vec::from_iter(plan.all_recipes().filter(|&id| data_type(plan, &plan[id]).is_some()));
    let intervals = Intervals::new(plan);
    let widths = widths(plan, &members, &intervals);
    plan.rewrite(|emit, id| {
        if let (Some(Op::Cast(CastOp::Trunc)), &[wide]) = (emit.plan[id].op(), &emit.plan[id].operands[..]) {
            return extended(emit.plan, wide).map(|_| resized(emit, wide, emit.ty(id)));
        }
        let (width, is_signed) = widths[id]?;
        let recipe = emit.plan[id].clone();
        let lane = Type::int(width);
        let wide = data_type(emit.plan, &recipe)?;
        let operands = recipe
            .operands
            .iter()
            .map(|&value| if emit.ty(value) == wide { resized(emit, value, lane) } else { value });
        let mut operands: SmallVec<[_; 3]> = operands.collect();
        let op = if is_signed { recipe.op()?.clone() } else { unsigned(recipe.op()?) };
        if op == Op::Intrinsic(Intrinsic::Abs) {
            operands[1] = emit.number(Type::I1, 0);
        }
        let is_compare = recipe.ty != wide;
        let narrow =
            emit.lanewise_recipe(op, if is_compare { Type::I1 } else { lane }, Flags::empty(), &operands);
        let narrow = emit.insert(Recipe { role: recipe.role, ..narrow });
        let fits_unsigned = intervals.of(emit.plan, id).unsigned_bits().is_some_and(|bits| bits <= width);
        Some(if is_compare { narrow } else { emit.resize(narrow, wide, !fits_unsigned) })
    });
}

/// Where a few bits are compared with an invariant that may be anything, clamps that to just beyond them.
///
/// ```text
/// icmp sgt (zext i8 %x), (broadcast %k)    =>    icmp sgt (zext i8 %x), (broadcast smin (smax %k, -1), 256)
/// ```
fn clamp_compared_invariants(plan: &mut Plan) {
    let intervals = Intervals::new(plan);
    plan.rewrite(|emit, id| {
        let recipe = &emit.plan[id];
        let &Op::ICmp(predicate) = recipe.op()? else { return None };
        let at =
            recipe.operands.iter().position(|&operand| emit.plan[operand].kind == RecipeKind::Broadcast)?;
        let (ty, uniform) = (emit.ty(recipe.operands[at]), recipe.operands[at]);
        let range = intervals.of(emit.plan, recipe.operands[1 - at]);
        let is_unsigned = unsigned(&Op::ICmp(predicate)) == Op::ICmp(predicate);
        let is_short = |range: Interval| range.signed_bits() < 16;
        if ty.int_bits()? <= 16 || !is_short(range) || is_short(intervals.of(emit.plan, uniform)) {
            return None;
        }
        let scalar = emit.plan[uniform].operands[0];
        let [below, above] = [range.low - 1, range.high + 1].map(|bound| emit.number(ty.lane(), bound));
        let clamped = if is_unsigned {
            (range.low >= 0).then(|| emit.intrinsic(Intrinsic::UMin, &[scalar, above]))?
        } else {
            let raised = emit.intrinsic(Intrinsic::SMax, &[scalar, below]);
            emit.intrinsic(Intrinsic::SMin, &[raised, above])
        };
        emit.plan[id].operands[at] = emit.spread(clamped, ty.lanes());
        // The clamp may change the sign.
        emit.plan[id].flags = Flags::empty();
        None
    });
}

struct Intervals(SecondaryMap<RecipeId, Option<Interval>>);

impl Intervals {
    fn new(plan: &Plan) -> Intervals {
        let mut known = Intervals(SecondaryMap::new());
        for id in plan.all_recipes().filter(|&id| plan[id].ty.is_int()) {
            let recipe = &plan[id];
            let operands: SmallVec<[_; 3]> =
                recipe.operands.iter().map(|&operand| known.of(plan, operand)).collect();
            known.0[id] = match &recipe.kind {
                _ if plan.intervals.contains_key(&id) => Some(plan.intervals[&id]),
                RecipeKind::Op(op) => recipe
                    .operands
                    .first()
                    .map(|&first| Interval::of(op, recipe.ty, plan[first].ty, &operands)),
                RecipeKind::Broadcast => operands.first().copied(),
                _ => None,
            };
        }
        known
    }

    fn of(&self, plan: &Plan, value: RecipeId) -> Interval {
        self.0[value]
            .or_else(|| plan.as_int(value).map(Interval::exactly))
            .unwrap_or_else(|| Interval::full(plan[value].ty))
    }
}

/// The integer vector type that an operation could work in a narrower form of.
fn data_type(plan: &Plan, recipe: &Recipe) -> Option<Type> {
    use {BinaryOp::*, Intrinsic::*};
    let ty = match recipe.op()? {
        Op::ICmp(_) => plan[*recipe.operands.first()?].ty,
        Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UDiv | URem) | Op::Select => {
            recipe.ty
        }
        Op::Intrinsic(SMin | SMax | UMin | UMax | Abs) => recipe.ty,
        _ => return None,
    };
    // A partial reduction is already in the form that the back end wants.
    (ty.is_vector() && (9..=64).contains(&ty.int_bits()?) && recipe.role != Role::PartialReduce).then_some(ty)
}

/// The new width of each operation that narrows, and whether its operands then still fit as signed numbers.
fn widths(
    plan: &Plan,
    members: &[RecipeId],
    intervals: &Intervals,
) -> SecondaryMap<RecipeId, Option<(u32, bool)>> {
    let count = members.iter().map(|id| id.as_u32() as usize + 1).max().unwrap_or(0);
    let mut components = UnionFind::<u32>::new(count);
    let mut demanded = SecondaryMap::new();
    let mut needed = SecondaryMap::new();
    let raise = |map: &mut SecondaryMap<RecipeId, u32>, id: RecipeId, bits: u32| map[id] = map[id].max(bits);
    let is_member = set_of(members.iter().copied());
    for other in plan.all_recipes().filter(|&id| !is_member.contains(id)).map(|id| &plan[id]) {
        let is_data =
            |&&operand: &&RecipeId| is_member.contains(operand) && plan[operand].ty.lane() != Type::I1;
        for &operand in other.operands.iter().filter(is_data) {
            let truncates = matches!(other.op(), Some(Op::Cast(CastOp::Trunc)));
            let bits = other.ty.int_bits().filter(|_| truncates).unwrap_or(ALL_BITS);
            raise(&mut demanded, operand, bits);
            raise(&mut needed, operand, bits.min(fit(intervals.of(plan, operand))));
        }
    }
    let mut signed_bits = SecondaryMap::new();
    for &id in members.iter().rev() {
        let recipe = &plan[id];
        let ty = data_type(plan, recipe);
        let data: SmallVec<[_; 2]> =
            recipe.operands.iter().copied().filter(|&operand| Some(plan[operand].ty) == ty).collect();
        let ranges: SmallVec<[_; 2]> = data.iter().map(|&operand| intervals.of(plan, operand)).collect();
        let is_uniform =
            |value: RecipeId| plan.as_int(value).is_some() || plan[value].kind == RecipeKind::Broadcast;
        let (width, demands) =
            requirement(recipe, demanded[id], &ranges, data.last().is_some_and(|&last| is_uniform(last)));
        raise(&mut needed, id, width);
        signed_bits[id] = ranges.iter().map(|range| range.signed_bits()).max().unwrap_or(0);
        for (&operand, demand) in data.iter().zip(demands) {
            raise(&mut demanded, operand, demand);
            if is_member.contains(operand) {
                components.union(id.as_u32(), operand.as_u32());
            } else if !is_uniform(operand) && extended(plan, operand).is_none() {
                raise(&mut needed, id, ALL_BITS);
            }
        }
    }
    let mut joint = vec![8; count];
    for &id in members {
        let root = components.find_mut(id.as_u32()) as usize;
        joint[root] = joint[root].max(needed[id].next_power_of_two());
    }
    let mut widths = SecondaryMap::new();
    for &id in members {
        let width = joint[components.find_mut(id.as_u32()) as usize];
        let is_narrower = data_type(plan, &plan[id]).and_then(Type::int_bits) > Some(width);
        widths[id] = is_narrower.then_some((width, signed_bits[id] <= width));
    }
    widths
}

/// The least width at which an operation gives `demanded` good bits, and the bits that it then demands of its operands.
fn requirement(
    recipe: &Recipe,
    demanded: u32,
    operands: &[Interval],
    is_by_uniform: bool,
) -> (u32, [u32; 2]) {
    use BinaryOp::*;
    let unsigned = |range: Interval| range.unsigned_bits().unwrap_or(ALL_BITS);
    match (recipe.op(), operands) {
        (Some(Op::Binary(op @ (Shl | LShr | AShr))), &[value, amount]) => {
            let most = if amount.low >= 0 { amount.high.min(ALL_BITS.into()) as u32 } else { ALL_BITS };
            let reach = if *op == Shl { demanded } else { (demanded + most).min(ALL_BITS) };
            let exact = match op {
                LShr => reach.min(unsigned(value)),
                AShr => reach.min(value.signed_bits()),
                _ => 0,
            };
            // Few targets shift narrow lanes by a vector.
            (exact.max(most + 1).max(if is_by_uniform { 0 } else { 32 }), [reach, ALL_BITS])
        }
        (Some(Op::Binary(And)), &[_, mask]) if is_by_uniform => (0, [demanded.min(unsigned(mask)), ALL_BITS]),
        (Some(Op::Binary(Mul)), _) => (16, [demanded; 2]),
        (Some(Op::Binary(UDiv | URem)), &[a, b]) => (unsigned(a.union(b)), [ALL_BITS; 2]),
        (Some(Op::Binary(_) | Op::Select), _) => (0, [demanded; 2]),
        (_, &[only]) => (only.signed_bits(), [ALL_BITS; 2]),
        (_, &[a, b]) => (fit(a.union(b)), [ALL_BITS; 2]),
        _ => (ALL_BITS, [ALL_BITS; 2]),
    }
}

fn fit(range: Interval) -> u32 {
    range.unsigned_bits().unwrap_or(range.signed_bits())
}

fn unsigned(op: &Op) -> Op {
    use IntPredicate::*;
    match op {
        Op::ICmp(Slt) => Op::ICmp(Ult),
        Op::ICmp(Sle) => Op::ICmp(Ule),
        Op::ICmp(Sgt) => Op::ICmp(Ugt),
        Op::ICmp(Sge) => Op::ICmp(Uge),
        Op::Intrinsic(Intrinsic::SMin) => Op::Intrinsic(Intrinsic::UMin),
        Op::Intrinsic(Intrinsic::SMax) => Op::Intrinsic(Intrinsic::UMax),
        other => other.clone(),
    }
}

/// What an extension extends, and whether it copies the sign.
fn extended(plan: &Plan, value: RecipeId) -> Option<(RecipeId, bool)> {
    let Some(Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt))) = plan[value].op() else { return None };
    Some((*plan[value].operands.first()?, *cast == CastOp::SExt))
}

/// The low bits of a value, taken from before its extension or broadcast.
fn resized(emit: &mut Emitter<'_>, value: RecipeId, to: Type) -> RecipeId {
    let lanes = emit.ty(value).lanes();
    match (extended(emit.plan, value), emit.plan[value].kind == RecipeKind::Broadcast) {
        (Some((source, is_signed)), _) => emit.resize(source, to, is_signed),
        (None, true) => {
            let scalar = emit.resize(emit.plan[value].operands[0], to, false);
            emit.spread(scalar, lanes)
        }
        (None, false) => emit.resize(value, to, false),
    }
}
