//! Replaces a splice of two neighbouring loads with one load across both, where a splice takes several shuffles.
//!
//! ```text
//! %s = splice 1 of (load %p), (load %p + 32)    =>    %s = load %p + 28
//! ```
//!
//! Both loads have run and nothing writes their memory, so the bytes are readable and the same. A first part's
//! splice reads a phi, and stays.

use lanefold_ir::{Op, Scalar, Type};
use lanefold_target::{Features, Target};

use crate::{Plan, Recipe, RecipeId, RecipeKind, Role};

/// The widest vector that one shuffle splices.
const SHUFFLE_BITS: u32 = 128;

pub(super) fn reload_splices(plan: &mut Plan, target: &Target) {
    if !plan.excludes_in_place {
        return;
    }
    plan.rewrite(|emit, id| {
        let plan = emit.plan();
        let (&RecipeKind::Splice(distance), &[earlier, current]) = (&plan[id].kind, &plan[id].operands[..])
        else {
            return None;
        };
        let are_neighbours = earlier != current && plan[earlier].origin == plan[current].origin;
        if !are_neighbours || reloadable_bits(plan, target, earlier).is_none() {
            return None;
        }
        let bits = reloadable_bits(plan, target, current)?;
        let load = plan[current].clone();
        emit.role = Role::VectorPointer;
        let back = emit.number(Type::I32, -i128::from(distance * bits / 8));
        let address = emit.advance(load.operands[0], back);
        Some(emit.insert(Recipe { operands: [address][..].into(), ..load }))
    });
}

/// Whether the pass is likely to find something to do, once the plan is unrolled. Only then is its check added.
pub(crate) fn may_reload(plan: &Plan, target: &Target) -> bool {
    plan.has(|recipe| {
        matches!(recipe.kind, RecipeKind::Splice(_))
            && reloadable_bits(plan, target, recipe.operands[1]).is_some()
    })
}

/// The bits in a lane of a value, if it is a load that is better done again than spliced.
pub(crate) fn reloadable_bits(plan: &Plan, target: &Target, value: RecipeId) -> Option<u32> {
    let bits = match plan[value].ty.scalar()? {
        Scalar::Int(bits) => bits,
        _ => plan[value].ty.float_bits()?,
    };
    let is_load = plan[value].role == Role::StableLoad && matches!(plan[value].op(), Some(Op::Load(_)));
    let is_wide = target.vector_bits().min(bits * plan[value].ty.lanes()) > SHUFFLE_BITS;
    (is_load && is_wide && !splices_at_once(target, plan[value].ty)).then_some(bits)
}

/// Whether one instruction splices whole registers of such lanes, as AVX-512's `valign` does.
pub(crate) fn splices_at_once(target: &Target, ty: Type) -> bool {
    target.has(Features::MASK_REGISTERS) && ty.int_bits().is_none_or(|bits| bits >= 32)
}
