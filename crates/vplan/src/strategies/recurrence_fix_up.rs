//! The fix-up of a first-order recurrence. The [widen-phi](super::widen_phi) holds the previous vector, but the phi's
//! users want, in each lane, the value of the iteration before. That is a splice of the two vectors:
//!
//! ```text
//! <%old> = <a b c d>
//! <%x>   = <e f g h>    =>    splice <%old>, <%x> = <d e f g>
//! ```
//!
//! The splice needs `%x`, which is why the analysis sinks the phi's users below it. After the loop, a use of the phi
//! takes the last lane of the splice, which is the last but one of `%x`.

use lanefold_ir::{CastOp, Type};

use crate::outline::SpliceRecipe;
use crate::{LoopBuilder, Needs, PhiKind, Role, Site};

pub(super) fn splice(recipe: &SpliceRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let current = builder.vector(recipe.phi.backedge);
    let previous = builder.value(recipe.phi.value);
    let lanes = builder.emit().splice(previous, current, 1);
    builder.define(recipe.result, lanes);
    Needs::default()
}

/// Whether the start and the backedge value both fit narrower lanes.
pub(super) fn is_extended(recipe: &SpliceRecipe, site: &Site<'_>) -> bool {
    extension(recipe, site).is_some() && !site.outline.has_search()
}

/// Those lanes, and the way back from them.
fn extension(recipe: &SpliceRecipe, site: &Site<'_>) -> Option<(CastOp, Type)> {
    let interval = site.outline.interval(recipe.result);
    let (cast, bits) = match interval.unsigned_bits() {
        Some(bits) => (CastOp::ZExt, bits),
        None => (CastOp::SExt, interval.signed_bits()),
    };
    let bits = bits.next_power_of_two().max(8);
    (bits < site.outline.ty(recipe.result).int_bits()?).then(|| (cast, Type::int(bits)))
}

/// Splices the narrow lanes, which fill fewer registers, and extends the result. The wide phi is then dead.
pub(super) fn splice_narrow(recipe: &SpliceRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let (cast, narrow) = extension(recipe, &builder.site()).expect("the strategy applies");
    let current = builder.vector(recipe.phi.backedge);
    let current = builder.emit().resize(current, narrow, false);
    let ty = builder.ty(current);
    let start = builder.start(recipe.phi);
    let start = builder.before().resize(start, ty, false);
    let previous = builder.emit_as(Role::Instruction).header_phi(PhiKind::Recurrence, ty, start);
    let interval = builder.outline().interval(recipe.result);
    let wide = builder.outline().ty(recipe.result);
    let emit = &mut builder.emit();
    emit.set_backedge(previous, current);
    let spliced = emit.splice(previous, current, 1);
    let lanes = emit.cast(cast, spliced, wide);
    emit.plan.intervals.insert(lanes, interval);
    builder.define(recipe.result, lanes);
    Needs::default()
}
