//! A store that the next iteration overwrites before anything reads it, as where four bytes are written for each pixel of
//! three. Only a vector's last lane need happen.
//!
//! ```text
//! store %a, p[3 * i + 3]        store last lane of <%a>, p[3 * (i + VF - 1) + 3]
//! store %r, p[3 * i]      =>    store <%r>, p[3 * i]
//! ```

use lanefold_analysis::{Dependence, DependenceKind};
use lanefold_ir::{BinaryOp, Op, Type};

use crate::outline::AccessRecipe;
use crate::{LoopBuilder, Needs, Role, Site};

pub(super) fn applies(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    let outline = site.outline;
    let analysis = outline.analysis;
    let own = &recipe.access;
    let is_simple = !analysis.is_nest() && !outline.has_search() && !outline.has_arrays_in_step();
    if !own.is_store || own.is_consecutive() || site.is_masked(recipe.mask) || !is_simple {
        return false;
    }
    let overwrites = |edge: Dependence| {
        let Some(next) = analysis.access(edge.to) else { return false };
        let is_certain_store = next.is_store && analysis.body()[next.node].guard.is_none();
        let has_same_bytes = next.size == own.size && own.stride == Some(own.offset - next.offset);
        is_certain_store && has_same_bytes && edge.distance == 1
    };
    // A load in between would have an edge of its own.
    let mut edges =
        analysis.graph().outgoing(own.node).filter(|edge| edge.kind == DependenceKind::Memory).peekable();
    own.stride != Some(0) && edges.peek().is_some() && edges.all(overwrites)
}

pub(super) fn store_last_lane(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let stored = builder.value(recipe.value);
    let line = recipe.line(builder);
    let LoopBuilder { iteration, site: Site { vf, .. }, .. } = *builder;
    let emit = &mut builder.emit_as(Role::VectorPointer);
    let last = emit.binary_by(BinaryOp::Add, iteration, (vf - 1).into());
    let address = line.at(emit, last);
    let stored = builder.emit().last_lane(stored);
    builder.emit_as(Role::Instruction).op(Op::Store(recipe.lane_alignment()), Type::Void, &[stored, address]);
    Needs::default()
}
