//! Loads that take what the loop has stored from registers. Through memory they would stall.
//!
//! ```text
//! a[i + 2] = %y;  %x = a[i]    =>    <%x> = splice by 2 of (previous <%y>), <%y>
//! ```

use lanefold_ir::{BinaryOp, IntPredicate, Op, Type};

use crate::outline::{AccessRecipe, ForwardRecipe};
use crate::{LoopBuilder, Needs, PhiKind, Site};

/// The most stored vectors that stay in registers for one load.
const MAX_HISTORY: u32 = 4;

/// Whether a load reads what a store wrote at most a few vectors ago.
pub(super) fn is_near(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    let is_near = || recipe.distances[0] <= (MAX_HISTORY * site.vf).into();
    recipe.stored_earlier.is_some() && is_near() && !site.is_masked(recipe.mask)
}

pub(super) fn splice_stored(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let stored = recipe.stored_earlier.expect("the strategy applies");
    let distance = recipe.distances[0] as u32;
    let LoopBuilder { first, site: Site { vf, .. }, .. } = *builder;
    let ty = recipe.vector_type(builder);
    let count = distance.div_ceil(vf);
    // The lanes that the load takes from the oldest vector.
    let oldest = distance - (count - 1) * vf;

    // The first `distance` elements were stored before this loop, and go to the end of the vectors before the first. They
    // lie between the first load and the first store, and so are readable.
    let line = recipe.line(builder);
    let mut phis = Vec::new();
    for at in 0..count {
        let ahead = if at == 0 { 0 } else { oldest + (at - 1) * vf };
        let iteration = builder.before().binary_by(BinaryOp::Add, first, ahead.into());
        let address = recipe.lowest_at(builder.before(), line, iteration, vf);
        let before = &mut builder.before();
        let loaded = before.op(Op::Load(recipe.lane_alignment()), ty, &[address]);
        let mut lanes = recipe.in_memory_order(before, loaded);
        if at == 0 {
            lanes = before.shuffle(lanes, None, (0..vf).map(|lane| (lane + oldest) % vf));
        }
        let lanes = before.padded(lanes);
        let padded = before.ty(lanes);
        phis.push(builder.emit().header_phi(PhiKind::Recurrence, padded, lanes));
    }
    for pair in phis.windows(2) {
        builder.emit().set_backedge(pair[0], pair[1]);
    }
    let history = Vec::from_iter(phis.iter().map(|&phi| builder.emit().shuffle(phi, None, 0..vf)));

    let next = match history[..] {
        [_, next, ..] => next,
        _ if distance < vf => builder.vector(stored),
        // A whole vector away, the store may come later in the body, and none of its lanes is needed.
        _ => history[0],
    };
    let lanes = builder.emit().splice(history[0], next, oldest);
    builder.define(recipe.value, lanes);
    // A cycle through one phi is a chain like any other.
    let limit = builder.outline().analysis.max_width();
    let round_trip = (count > 1 && distance == limit).then_some(limit);
    builder.emit().plan.round_trips.extend(round_trip.map(|_| phis[0]));
    Needs { round_trip, backedges: vec![(phis[phis.len() - 1], stored)], ..Needs::default() }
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
