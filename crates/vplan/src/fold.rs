//! Folds the recipes whose value exists already: integer constants, identities, and lanes of vectors that were just built.
//!
//! Flags are ignored, which can only make a value less poisonous.

use lanefold_analysis::Operator;
use lanefold_ir::{BinaryOp, CastOp, Constant, Flags, Int, Intrinsic, Op, Type};
use smallvec::SmallVec;

use crate::{Plan, Recipe, RecipeId, RecipeKind};

/// What a recipe comes to.
pub(crate) enum Folded {
    Value(RecipeId),
    Constant(Constant),
}

impl Folded {
    pub(crate) fn into_value(self, plan: &mut Plan, ty: Type) -> RecipeId {
        match self {
            Folded::Value(value) => value,
            Folded::Constant(constant) => plan.constant(constant, ty),
        }
    }
}

pub(crate) fn fold(plan: &Plan, recipe: &Recipe) -> Option<Folded> {
    match &recipe.kind {
        RecipeKind::Op(op) => match evaluate(plan, op, recipe) {
            Some(value) => Some(Folded::Constant(value.into())),
            None => identity(plan, op, &recipe.operands)
                .filter(|&value| plan[value].ty == recipe.ty)
                .map(Folded::Value),
        },
        _ if recipe.ty == Type::Void => None,
        _ => fold_lanes(plan, recipe),
    }
}

fn fold_lanes(plan: &Plan, recipe: &Recipe) -> Option<Folded> {
    Some(match (&recipe.kind, &recipe.operands[..]) {
        (RecipeKind::Broadcast, &[scalar]) => Folded::Constant(plan.as_constant(scalar)?.clone()),
        (RecipeKind::Pack, lanes) => {
            let lanes = lanes.iter().map(|&lane| plan.as_constant(lane).cloned()).collect::<Option<_>>()?;
            Folded::Constant(Constant::Vector(lanes))
        }
        (RecipeKind::JoinParts, &[only]) if plan[only].ty == recipe.ty => Folded::Value(only),
        (RecipeKind::Splice(0), &[_, current]) => Folded::Value(current),
        (RecipeKind::Splice(distance), &[earlier, _]) if *distance == recipe.ty.lanes() => {
            Folded::Value(earlier)
        }
        _ => return None,
    })
}

/// The integer in every lane of the result, if the operands are constants.
fn evaluate(plan: &Plan, op: &Op, recipe: &Recipe) -> Option<Int> {
    match op {
        Op::ExtractElement => plan.as_int(*recipe.operands.first()?),
        // A bitcast may change the number of lanes.
        Op::Cast(CastOp::BitCast) => None,
        Op::Binary(_) | Op::Cast(_) | Op::Intrinsic(_) | Op::ICmp(_) | Op::Freeze if recipe.ty.is_int() => {
            let mut operands = SmallVec::<[_; 2]>::new();
            for &operand in &recipe.operands {
                operands.push(Some(plan.as_constant(operand)?));
            }
            op.fold(recipe.ty.lane(), Flags::empty(), &operands)?.as_int()
        }
        _ => None,
    }
}

fn identity(plan: &Plan, op: &Op, operands: &[RecipeId]) -> Option<RecipeId> {
    use BinaryOp::*;
    let is = |value, number: u128| plan.as_int(value).is_some_and(|int| int.unsigned() == number);
    let commutes = |operator: Operator, a: RecipeId, b: RecipeId| {
        let is_identity = |value| plan.as_constant(value).is_some_and(|c| *c == operator.identity(c.ty()));
        is_identity(b).then_some(a).or_else(|| is_identity(a).then_some(b))
    };
    match (op, operands) {
        (Op::Binary(Mul | And), &[zero, _] | &[_, zero]) if is(zero, 0) => Some(zero),
        (Op::Binary(Sub | Shl | LShr | AShr) | Op::Gep(_), &[value, zero]) if is(zero, 0) => Some(value),
        (Op::Binary(Add), &[a, b]) => commutes(Operator::Add, a, b),
        (Op::Binary(Mul), &[a, b]) => commutes(Operator::Mul, a, b),
        (Op::Binary(And), &[a, b]) => commutes(Operator::And, a, b),
        (Op::Binary(Or | Xor), &[a, b]) => commutes(Operator::Or, a, b),
        (Op::Binary(FAdd), &[a, b]) => commutes(Operator::FAdd, a, b),
        (Op::Binary(FMul), &[a, b]) => commutes(Operator::FMul, a, b),
        (Op::Intrinsic(Intrinsic::SMin), &[a, b]) => commutes(Operator::SMin, a, b),
        (Op::Intrinsic(Intrinsic::SMax), &[a, b]) => commutes(Operator::SMax, a, b),
        (Op::Intrinsic(Intrinsic::UMin), &[a, b]) => commutes(Operator::UMin, a, b),
        (Op::Intrinsic(Intrinsic::UMax | Intrinsic::UAddSat), &[a, b]) => commutes(Operator::UMax, a, b),
        (Op::Select, &[condition, a, b]) if a == b || is(condition, 1) => Some(a),
        (Op::Select, &[condition, _, b]) if is(condition, 0) => Some(b),
        (Op::Select, &[condition, a, b]) if is(a, 1) && is(b, 0) => Some(condition),
        (Op::Cast(CastOp::Trunc), &[wide]) => match plan[wide].op()? {
            Op::Cast(CastOp::ZExt | CastOp::SExt) => plan[wide].operands.first().copied(),
            _ => None,
        },
        (Op::Shuffle(lanes), &[vector, _]) => {
            lanes.iter().zip(0..).all(|(&lane, at)| lane == Some(at)).then_some(vector)
        }
        (Op::ExtractElement, &[vector, lane]) => match plan[vector].kind {
            RecipeKind::Broadcast => plan[vector].operands.first().copied(),
            RecipeKind::Pack => {
                plan[vector].operands.get(usize::try_from(plan.as_int(lane)?.unsigned()).ok()?).copied()
            }
            _ => None,
        },
        _ => None,
    }
}
