//! Loads that take what the loop has stored from registers. Through memory they would stall.
//!
//! ```text
//! a[i + 2] = %y;  %x = a[i]    =>    <%x> = splice by 2 of (previous <%y>), <%y>
//! ```

use lanefold_ir::{IntPredicate, Op, Type};

use crate::outline::{AccessRecipe, ForwardRecipe};
use crate::{LoopBuilder, Needs, PhiKind, Site};

/// Whether a load reads what a store wrote at most a vector ago.
pub(super) fn is_near(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    recipe.stored_earlier.is_some() && recipe.distances[0] <= site.vf.into() && !site.is_masked(recipe.mask)
}

pub(super) fn splice_stored(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let stored = recipe.stored_earlier.expect("the strategy applies");
    let distance = recipe.distances[0] as u32;
    let LoopBuilder { first, site: Site { vf, .. }, .. } = *builder;
    let ty = recipe.vector_type(builder);

    // The first lanes were stored before this loop, and go to the end of the vector before the first.
    let line = recipe.line(builder);
    let address = recipe.lowest_at(builder.before(), line, first, vf);
    let before = &mut builder.before();
    let loaded = before.op(Op::Load(recipe.lane_alignment()), ty, &[address]);
    let loaded = recipe.in_memory_order(before, loaded);
    let history = before.shuffle(loaded, None, (0..vf).map(|lane| (lane + distance) % vf));

    let previous = builder.emit().header_phi(PhiKind::Recurrence, ty, history);
    // A whole vector away, the store may come later in the body, and none of its lanes is needed.
    let current = if distance < vf { builder.vector(stored) } else { previous };
    let lanes = builder.emit().splice(previous, current, distance);
    builder.define(recipe.value, lanes);
    Needs { backedges: vec![(previous, stored)], ..Needs::default() }
}

/// Gives a load the lanes that a guarded store would have written by now, had it not moved down. What earlier vectors
/// stored is in memory already.
pub(super) fn blend_stored(recipe: &ForwardRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let mut lanes = builder.value(recipe.loaded);
    if recipe.distance < builder.vf().into() {
        let outline = builder.outline();
        let bytes = outline.module.store_size(outline.ty(recipe.loaded)).expect("a lane has a size");
        let stored = builder.vector(recipe.stored);
        let mask = builder.mask(Some(recipe.mask)).expect("the store has a mask");
        let emit = &mut builder.emit();
        // Back ends shuffle a mask well only in lanes as wide as its data.
        let mask = emit.resize(mask, Type::int(8 * bytes as u32), true);
        let [stored, mask] = [stored, mask].map(|lanes| {
            let none = emit.number(emit.ty(lanes), 0);
            emit.splice(none, lanes, recipe.distance as u32)
        });
        let mask = emit.icmp_with(IntPredicate::Slt, mask, 0);
        lanes = emit.select(mask, stored, lanes);
    }
    builder.define(recipe.result, lanes);
    Needs::default()
}
