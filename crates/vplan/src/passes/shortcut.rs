//! Branches around slow masked stores. A test of the whole mask costs little beside them.
//!
//! ```text
//! masked store %v, %p, %m    =>    if all(%m): store %v, %p
//!                                  if some, but not all: masked store %v, %p, %m
//! ```
//!
//! A replicate region that gives no value is skipped in the same way when no lane is active.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Op, Reduce, Type};
use lanefold_target::{Class, Target};

use crate::{Emitter, Pace, Plan, Recipe, RecipeId, RecipeKind, Role};

/// The cycles that a masked store must take for a test to pay.
const SLOW: f32 = 3.0;

pub(super) fn shortcut_masks(plan: &mut Plan, target: &Target) {
    let is_slow = target.throughput(target.timing(Class::MaskedStore)) > SLOW;
    // A folded loop was chosen to be small.
    for (block, _) in
        plan.loops().filter(|(_, region)| region.pace != Pace::Folded && region.vf > 2).collect_vec()
    {
        let (recipes, mut is_skipping) = (plan.take_recipes(block), false);
        for (at, &id) in recipes.iter().enumerate() {
            let (recipe, emit) = (plan[id].clone(), &mut Emitter::for_recipe(plan, block, id));
            let is_slow_store = is_slow && matches!(recipe.op(), Some(Op::MaskedStore(_)));
            if is_slow_store {
                store_whole_or_skip(emit, &recipe);
            } else if recipe.kind == RecipeKind::BranchOnMask
                && recipe.operands.iter().all(|&mask| emit.ty(mask).is_vector())
            {
                let after = recipes[at..]
                    .iter()
                    .skip_while(|&&id| emit.plan[id].kind != RecipeKind::EndRegion)
                    .nth(1);
                is_skipping = after.is_none_or(|&after| emit.plan[after].kind != RecipeKind::PredicatedPhi);
                if is_skipping {
                    let any = emit.any(recipe.operands[0]);
                    open(emit, any);
                }
            }
            emit.plan.recipes_mut(block).push(id);
            if is_slow_store || recipe.kind == RecipeKind::EndRegion && std::mem::take(&mut is_skipping) {
                emit.emit(RecipeKind::EndRegion, Type::Void, &[]);
            }
        }
    }
}

/// Emits the plain store, and opens the region for the masked one.
fn store_whole_or_skip(emit: &mut Emitter<'_>, store: &Recipe) {
    let (Some(&Op::MaskedStore(access)), &[value, address, mask]) = (store.op(), &store.operands[..]) else {
        return;
    };
    // A compressed vector is seldom full.
    if store.role == Role::Compress {
        let any = emit.any(mask);
        return open(emit, any);
    }
    let (all, any) = (emit.op(Op::Reduce(Reduce::And), Type::I1, &[mask]), emit.any(mask));
    let some = emit.binary(BinaryOp::Xor, any, all);
    open(emit, all);
    emit.insert(Recipe {
        kind: RecipeKind::Op(Op::Store(access)),
        operands: [value, address][..].into(),
        ..store.clone()
    });
    emit.emit(RecipeKind::EndRegion, Type::Void, &[]);
    open(emit, some);
}

fn open(emit: &mut Emitter<'_>, condition: RecipeId) {
    emit.emit(RecipeKind::BranchOnMask, Type::Void, &[condition]);
}
