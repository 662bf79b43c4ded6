//! Finds how far a filter may store whole vectors.
//!
//! A compressed vector may be stored whole, with its unused lanes, as long as later matches will overwrite those. A short
//! loop computes the filter's mask from the last iteration back, until it has seen a table's worth of matches.
//!
//! ```text
//! for i in (0..n).rev().step_by(VF):  seen += count(mask(i));  if seen >= 8: return i
//! ```

use lanefold_ir::{BinaryOp, Constant, IntPredicate, Type};

use super::plan_builder::PlanBuilder;
use super::stage::{Progress, Stage, close};
use super::{LoopBuilder, Needs};
use crate::outline::{OutlineRecipe, ValueId};
use crate::strategies::TABLE_LANES;
use crate::{PhiKind, RecipeId, Site};

/// Whether a mask can be computed ahead of the loop, and will be the same when the loop computes it again.
pub(crate) fn can_look_back(site: &Site<'_>, mask: ValueId) -> bool {
    let outline = site.outline;
    if outline.has_search() || outline.is_invariant(mask) || !outline.is_repeatable([mask]) {
        return false;
    }
    let slice = outline.slice([mask]);
    let recurrences = slice.iter().filter(|&id| matches!(outline[id], OutlineRecipe::WidenPhi(_))).count();
    // A recurrence's first lane is made up, so nothing that may trap can depend on it.
    let may_run_ahead = |id| match &outline[id] {
        OutlineRecipe::WidenPhi(_) | OutlineRecipe::Splice(_) => true,
        OutlineRecipe::Widen(it) | OutlineRecipe::Replicate(it) => recurrences == 0 || !it.may_trap,
        OutlineRecipe::Access(load) => {
            load.access.is_unchanged && (recurrences == 0 || load.address.is_none() && load.mask.is_none())
        }
        _ => false,
    };
    recurrences < site.vf as usize && slice.iter().all(may_run_ahead)
}

/// An iteration after which `mask` is set in at least a table's worth of lanes, or zero. `scout` is the loop that
/// looks, and `width` that of the loop which waits for the answer.
pub(super) fn look_back(
    outer: &mut PlanBuilder,
    scout: &Stage<'_>,
    mask: ValueId,
    total: RecipeId,
    width: u32,
) -> RecipeId {
    let index = outer.index;
    let vf = scout.site.vf;
    let found = outer.plan.create_block("look.back.end", [index]);
    let emit = &mut outer.emit();
    let zero = emit.number(index, 0);
    let end = emit.binary_by(BinaryOp::And, total, -i128::from(vf));
    let is_too_short = emit.icmp_with(IntPredicate::Ult, end, width.into());
    emit.branch(is_too_short, found, &[zero]);
    outer.continue_in("look.back.ph");

    let builder = &mut LoopBuilder::open(outer, scout.site, 1, zero);
    let last = builder.before().binary_by(BinaryOp::Sub, total, vf.into());
    let counter = builder.counter;
    let iteration = builder.emit().binary(BinaryOp::Sub, last, counter);
    builder.iteration = iteration;
    let mask = sighted_mask(builder, scout, mask);
    let emit = &mut builder.emit();
    let seen = emit.header_phi(PhiKind::Reduction, index, zero);
    let matches = emit.population(mask, index);
    let now_seen = emit.binary(BinaryOp::Add, seen, matches);
    emit.set_backedge(seen, now_seen);
    let is_enough = emit.icmp_with(IntPredicate::Uge, now_seen, vf.min(TABLE_LANES).into());
    emit.branch(is_enough, found, &[iteration]);
    let middle = close(builder, &Needs::default(), end);

    outer.enter(middle);
    outer.emit().jump(found, &[zero]);
    Progress::enter(outer, found).done()
}

/// The mask, without the leading lanes that are wrong because a recurrence has no earlier vector.
fn sighted_mask(builder: &mut LoopBuilder<'_>, scout: &Stage<'_>, mask: ValueId) -> RecipeId {
    let outline = builder.outline();
    let slice = outline.slice([mask]);
    let mut blind_lanes = 0;
    for &(id, strategy) in scout.selection.iter().filter(|&&(id, _)| slice.contains(id)) {
        builder.serve(outline[id].origin());
        match &outline[id] {
            OutlineRecipe::WidenPhi(_) => blind_lanes += 1,
            OutlineRecipe::Splice(splice) => {
                let previous = builder.vector(splice.phi.backedge);
                let lanes = builder.emit().splice(previous, previous, 1);
                builder.define(splice.result, lanes);
            }
            recipe => {
                let needs = strategy.expand(recipe, builder);
                assert!(
                    needs.carriers.is_empty() && needs.backedges.is_empty(),
                    "a look back carries nothing"
                );
            }
        }
    }
    let vf = builder.vf();
    let mask = builder.vector(mask);
    let sighted = (0..vf).map(|lane| Constant::number(Type::I1, (lane >= blind_lanes).into()));
    let emit = &mut builder.emit();
    let sighted = emit.plan.constant(Constant::Vector(sighted.collect()), Type::I1.vector(vf));
    emit.both(sighted, mask)
}
