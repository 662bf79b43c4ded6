//! Arithmetic on recipes for either integers or floats. Float operations here always belong to a cycle that may be
//! reassociated.

use lanefold_analysis::Operator;
use lanefold_ir::{BinaryOp, Flags, FloatPredicate, Intrinsic, Op, Reduce, Type};

use crate::{Emitter, Recipe, RecipeId, RecipeKind};

const LOOSE: Flags = Flags::REASSOC.union(Flags::CONTRACT);

/// The operation that applies an operator, and the one that applies it across a vector.
fn operations(operator: Operator) -> (Op, Option<Reduce>) {
    use {BinaryOp as B, Intrinsic as I, Operator as O};
    let binary = Op::Binary;
    let call = Op::Intrinsic;
    match operator {
        O::Add => (binary(B::Add), Some(Reduce::Add)),
        O::Mul => (binary(B::Mul), Some(Reduce::Mul)),
        O::And => (binary(B::And), Some(Reduce::And)),
        O::Or => (binary(B::Or), Some(Reduce::Or)),
        O::Xor => (binary(B::Xor), Some(Reduce::Xor)),
        O::SMin => (call(I::SMin), Some(Reduce::SMin)),
        O::SMax => (call(I::SMax), Some(Reduce::SMax)),
        O::UMin => (call(I::UMin), Some(Reduce::UMin)),
        O::UMax => (call(I::UMax), Some(Reduce::UMax)),
        O::FAdd => (binary(B::FAdd), Some(Reduce::FAdd)),
        O::FMul => (binary(B::FMul), Some(Reduce::FMul)),
        O::FMin => (Op::FCmp(FloatPredicate::Olt), None),
        O::FMax => (Op::FCmp(FloatPredicate::Ogt), None),
        O::MinNum => (call(I::MinNum), Some(Reduce::FMin)),
        O::MaxNum => (call(I::MaxNum), Some(Reduce::FMax)),
        O::Minimum => (call(I::Minimum), None),
        O::Maximum => (call(I::Maximum), None),
        O::UAddSat => (call(I::UAddSat), None),
        _ => unreachable!("{operator:?} has no operation"),
    }
}

pub(super) fn identity(emit: &mut Emitter<'_>, operator: Operator, ty: Type) -> RecipeId {
    emit.plan.constant(operator.identity(ty.lane()), ty)
}

pub(super) fn combine(emit: &mut Emitter<'_>, operator: Operator, old: RecipeId, new: RecipeId) -> RecipeId {
    match operations(operator).0 {
        compare @ Op::FCmp(_) => {
            let wins = emit.lanewise(compare, Type::I1, Flags::empty(), &[new, old]);
            emit.select(wins, new, old)
        }
        op @ Op::Binary(_) if emit.ty(old).is_float() => emit.lanewise(op, emit.ty(old), LOOSE, &[old, new]),
        op => emit.lanewise(op, emit.ty(old), Flags::empty(), &[old, new]),
    }
}

/// A float with a quiet NaN in place of any NaN. `minnum` and `maxnum` may answer a signalling one with NaN, which
/// forgets all that came before, and so they are associative only without it. They may also ignore it, as this does.
pub(super) fn quieted(emit: &mut Emitter<'_>, value: RecipeId) -> RecipeId {
    let is_nan = emit.is_nan(value);
    let quiet = identity(emit, Operator::MaxNum, emit.ty(value));
    emit.select(is_nan, quiet, value)
}

/// `start` combined with every lane, in any order.
pub(super) fn fold_lanes(
    emit: &mut Emitter<'_>,
    operator: Operator,
    start: RecipeId,
    mut lanes: RecipeId,
) -> RecipeId {
    let ty = emit.ty(start);
    let folded = match operations(operator).1 {
        Some(reduce @ (Reduce::FAdd | Reduce::FMul)) => {
            let recipe = emit.recipe(RecipeKind::Op(Op::Reduce(reduce)), ty, &[start, lanes]);
            return emit.insert(Recipe { flags: LOOSE, ..recipe });
        }
        Some(reduce) => emit.op(Op::Reduce(reduce), ty, &[lanes]),
        None => {
            while let count @ 2.. = emit.ty(lanes).lanes() {
                let half = count.next_power_of_two() / 2;
                let padding = identity(emit, operator, emit.ty(lanes));
                let low = emit.shuffle(lanes, None, 0..half);
                let high = emit.shuffle(lanes, Some(padding), half..2 * half);
                lanes = combine(emit, operator, low, high);
            }
            emit.lane(lanes, 0)
        }
    };
    combine(emit, operator, start, folded)
}

pub(super) fn sum_of(ty: Type) -> Operator {
    if ty.is_float() { Operator::FAdd } else { Operator::Add }
}

pub(super) fn add(emit: &mut Emitter<'_>, a: RecipeId, b: RecipeId) -> RecipeId {
    combine(emit, sum_of(emit.ty(a)), a, b)
}

pub(super) fn multiply(emit: &mut Emitter<'_>, a: RecipeId, b: RecipeId) -> RecipeId {
    combine(emit, if emit.ty(a).is_float() { Operator::FMul } else { Operator::Mul }, a, b)
}

/// `a * x + b`.
pub(super) fn multiply_add(emit: &mut Emitter<'_>, a: RecipeId, x: RecipeId, b: RecipeId) -> RecipeId {
    if emit.ty(a).is_float() && emit.plan.as_constant(a).and_then(|a| a.as_float()) != Some(1.0) {
        return emit.lanewise(Op::Intrinsic(Intrinsic::FMulAdd), emit.ty(a), LOOSE, &[a, x, b]);
    }
    let product = multiply(emit, a, x);
    add(emit, product, b)
}

pub(super) fn dot(emit: &mut Emitter<'_>, lanes: RecipeId, weights: RecipeId) -> RecipeId {
    let products = multiply(emit, lanes, weights);
    let ty = emit.ty(lanes).lane();
    let zero = identity(emit, sum_of(ty), ty);
    fold_lanes(emit, sum_of(ty), zero, products)
}
