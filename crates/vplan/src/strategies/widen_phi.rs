//! The widen-phi recipe: a header phi of the vector loop, with a start and a backedge operand.
//!
//! ```text
//! %old = phi %start, %x    =>    <%old> = phi <poison, ..., %start>, <%x>
//! ```
//!
//! For a first-order recurrence it holds the whole previous vector of its backedge value. Only the last lane of that is
//! ever read, by the [fix-up](super::recurrence_fix_up), so the scalar start goes there. The scalar loop resumes from the
//! same lane.

use crate::outline::WidenPhi;
use crate::{LoopBuilder, Needs, PhiKind, RecipeId, RecipeKind, Role};

pub(super) fn expand(phi: &WidenPhi, builder: &mut LoopBuilder<'_>) -> Needs {
    let previous = builder.widen_phi(*phi, PhiKind::Recurrence, builder.start(*phi));
    builder.define(phi.value, previous);
    // The backedge value comes later in the body.
    Needs { backedges: vec![(previous, phi.backedge)], ..Needs::last_lane(*phi, previous) }
}

impl LoopBuilder<'_> {
    /// A vector header phi that goes by the name of `phi`, and has no backedge yet. A scalar `start` goes into its last
    /// lane.
    pub fn widen_phi(&mut self, phi: WidenPhi, kind: PhiKind, start: RecipeId) -> RecipeId {
        let ty = self.outline().ty(phi.value).vector(self.vf());
        let emit = &mut self.emit_as(Role::Instruction);
        emit.origin = Some(phi.origin);
        emit.header_phi(kind, ty, start)
    }

    /// Gives each unrolled part its own copy of a header phi, so that the parts do not wait for each other. A loop
    /// that can be left between parts keeps one.
    pub(super) fn per_part(&mut self, header_phi: RecipeId) -> RecipeId {
        let has_copies = !self.outline().has_search();
        let emit = &mut self.emit();
        let RecipeKind::HeaderPhi { per_part, .. } = &mut emit.recipe_mut(header_phi).kind else {
            panic!("only a header phi has a copy for each part")
        };
        *per_part = has_copies;
        header_phi
    }

    /// A phi with a copy in each part, whose start has the lanes of them all.
    pub(super) fn accumulator(&mut self, phi: WidenPhi, kind: PhiKind, mut start: RecipeId) -> RecipeId {
        if self.parts() > 1 {
            let ty = self.ty(start).vector(self.vf());
            start = self.before().emit(RecipeKind::SplitParts, ty, &[start]);
        }
        let header_phi = self.widen_phi(phi, kind, start);
        self.per_part(header_phi)
    }
}
