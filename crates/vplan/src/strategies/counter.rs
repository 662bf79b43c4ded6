//! Conditional inductions, such as the count of a filter. The count stays a scalar.
//!
//! ```text
//! k = %m ? k + 1 : k    =>    <k> = k + (the number of lanes of <%m> before each);  k += popcount(<%m>)
//! ```
//!
//! A compressing store needs only the scalar, so the lanes are mostly dead.

use lanefold_ir::{BinaryOp, Type};

use super::reduction::as_one_scalar;
use crate::outline::CounterRecipe;
use crate::{LoopBuilder, Needs, Role};

pub(super) fn expand(recipe: &CounterRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let outline = builder.outline();
    let vf = builder.vf();
    let mut mask = builder.mask(Some(recipe.mask)).expect("a counter has a mask");
    let bits = outline.ty(recipe.cycle.phi().value).int_bits().unwrap_or(outline.module.pointer_bits());
    let ty = Type::int(bits);
    as_one_scalar(&recipe.cycle, builder, |builder, count| {
        // Lanes past an exit may be poison, and must not spoil those before it.
        if outline.has_search() {
            mask = builder.emit().freeze(mask);
        }
        let emit = &mut builder.emit_as(Role::Compress);
        let matches = emit.population(mask, ty);
        let steps = emit.resize(mask, ty, false);
        let zero = emit.number(ty.vector(vf), 0);
        let mut earlier = emit.splice(zero, steps, 1);
        for level in 0..vf.ilog2() {
            let shifted = emit.splice(zero, earlier, 1 << level);
            earlier = emit.binary(BinaryOp::Add, earlier, shifted);
        }
        let [lanes, next] = [earlier, matches].map(|steps| {
            let travel = emit.binary_by(BinaryOp::Mul, steps, recipe.step);
            emit.advance(count, travel)
        });
        builder.define(recipe.in_first_lane, count);
        builder.define_cycle(&recipe.cycle, &[lanes], &[]);
        next
    })
}
