//! Replaces a splice of two neighbouring loads with one load across both, where a splice takes several shuffles.
//!
//! ```text
//! %s = splice 1 of (load %p), (load %p + 32)    =>    %s = load %p + 28
//! ```
//!
//! Both loads have run and nothing writes their memory, so the bytes are readable and the same. A first part's
//! splice reads a phi, and stays.

use lanefold_ir::{Op, Scalar, Type};
use lanefold_target::Target;

use crate::{Plan, Recipe, RecipeId, RecipeKind, Role};

/// The widest vector that one shuffle splices.
const SHUFFLE_BITS: u32 = 128;

pub(super) fn reload_splices(plan: &mut Plan, target: &Target) {
    if target.vector_bits() <= SHUFFLE_BITS
        || !plan.all_recipes().any(|id| matches!(plan[id].kind, RecipeKind::Splice(_)))
    {
        return;
    }
    plan.rewrite(|emit, id| {
        let plan = emit.plan();
        let (&RecipeKind::Splice(distance), &[earlier, current]) = (&plan[id].kind, &plan[id].operands[..])
        else {
            return None;
        };
        let is_load =
            |id: RecipeId| plan[id].role == Role::StableLoad && matches!(plan[id].op(), Some(Op::Load(_)));
        let bits = match plan[id].ty.scalar()? {
            Scalar::Int(bits) => bits,
            Scalar::F32 => 32,
            Scalar::F64 => 64,
            _ => return None,
        };
        let are_neighbours = is_load(earlier)
            && is_load(current)
            && earlier != current
            && plan[earlier].origin == plan[current].origin;
        let load =
            (are_neighbours && bits * plan[id].ty.lanes() > SHUFFLE_BITS).then(|| plan[current].clone())?;
        emit.role = Role::VectorPointer;
        let back = emit.number(Type::I32, -i128::from(distance * bits / 8));
        let address = emit.advance(load.operands[0], back);
        Some(emit.insert(Recipe { operands: [address][..].into(), ..load }))
    });
}
