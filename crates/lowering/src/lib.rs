//! Turns a finished plan into SIMD-width LLVM IR.
//!
//! Lowering makes no decision: each recipe has one expansion, though a branch and the jump after it share one `br`.
//! The new blocks go between the scalar loop's preheader and its header, and the scalar loop stays as the remainder
//! unless the plan never resumes it.

mod control;
mod values;

use cranelift_entity::{EntitySet, SecondaryMap};
use lanefold_ir::{Block, Builder, Cfg, Function, Inst, Position};
use lanefold_vplan::{InvalidPlan, Plan, RecipeId, RecipeKind, VpBlock};

use values::Lowered;

/// Why a plan cannot be lowered. The function is then as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LowerError {
    /// The plan breaks an invariant.
    #[error(transparent)]
    Invalid(#[from] InvalidPlan),
    /// Some of the plan's passes have not run.
    #[error("the plan is not finished: it still has masked replication, or a loop to unroll")]
    Unfinished,
}

/// Adds a plan's code to the function that it was built for.
pub fn lower(plan: &Plan, function: &mut Function) -> Result<(), LowerError> {
    plan.verify()?;
    let is_pending = |id| matches!(plan[id].kind, RecipeKind::MaskedReplicate(_) | RecipeKind::SplitParts);
    if plan.all_recipes().any(is_pending) || plan.loops().any(|(_, region)| !region.is_unrolled) {
        return Err(LowerError::Unfinished);
    }
    let frame = plan.frame();
    let (Some(entry), Some(latch)) = (function.terminator(frame.preheader), function.terminator(frame.latch))
    else {
        return Err(LowerError::Unfinished);
    };
    function.remove(entry);
    let meta = &mut function[latch].meta;
    *meta = if plan.has_checks() { meta.fallback() } else { meta.remainder() };
    let mut lowering = Lowering {
        plan,
        builder: Builder::new(function, Position::End(frame.preheader)),
        current: frame.preheader,
        latch,
        blocks: SecondaryMap::new(),
        values: SecondaryMap::new(),
        whole: EntitySet::new(),
    };
    lowering.whole.extend(plan.needed_whole());
    lowering.create_blocks();
    for &block in plan.blocks() {
        lowering.block(block);
    }
    if !plan.all_recipes().rev().any(|id| matches!(plan[id].kind, RecipeKind::Resume)) {
        remove_scalar_loop(function, plan);
    }
    Ok(())
}

struct Lowering<'a> {
    plan: &'a Plan,
    builder: Builder<'a>,
    /// The block that the builder is in. One block of the plan may become several.
    current: Block,
    /// The scalar loop's backward branch, whose hints the new loops inherit.
    latch: Inst,
    blocks: SecondaryMap<VpBlock, Option<Block>>,
    values: SecondaryMap<RecipeId, Lowered>,
    /// The values that something needs as a whole vector.
    whole: EntitySet<RecipeId>,
}

/// The plan leaves only for the exit, so the scalar loop's blocks are those that its header reaches short of that.
fn remove_scalar_loop(function: &mut Function, plan: &Plan) {
    let frame = plan.frame();
    let cfg = Cfg::new(function);
    let mut dead = EntitySet::new();
    let mut pending = vec![frame.header];
    while let Some(block) = pending.pop() {
        if !cfg.is_reachable(block) && dead.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    for phi in frame.exit.iter().flat_map(|&exit| function.phis(exit)).collect::<Vec<_>>() {
        let data = &mut function[phi];
        (data.blocks, data.operands) = data.incoming().filter(|&(from, _)| !dead.contains(from)).unzip();
    }
    for block in dead.iter() {
        function.remove_block(block);
    }
}
