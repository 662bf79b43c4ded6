//! First-order recurrences.
//!
//! ```text
//! %old = phi %start, %x    =>    %last = phi %start, <%x>;  <%old> = splice 1 of %last, <%x>
//! ```

use lanefold_analysis::NodeId;
use lanefold_ir::{CastOp, Op};

use super::carriers::Carrier;
use super::stage::Stage;
use crate::{Pace, PhiKind, RecipeId, RecipeKind, Role};

impl Stage<'_, '_> {
    /// The fix-up of a first-order recurrence: the phi holds the previous vector, and its users read a splice.
    pub(super) fn recurrence(&mut self, id: NodeId) {
        let (node, vf) = (&self.body[id], self.vf);
        let previous = self.vector(node.operands[1]);
        if self.shape.pace == Pace::LookingBack {
            self.blind_lanes += 1;
            self.values[id] =
                Some(self.emit().emit(RecipeKind::Splice(1), node.ty.vector(vf), &[previous, previous]));
            return;
        }
        if let Some(extended) = self.narrow_recurrence(id, previous) {
            self.values[id] = Some(extended);
            return self.carriers.push(Carrier::Latest { node: id });
        }
        let start = self.start(id);
        let phi = self.named_phi(PhiKind::Recurrence, false, start, id);
        self.set_backedge(phi, previous);
        let ty = self.plan[phi].ty;
        self.values[id] = Some(self.emit().emit(RecipeKind::Splice(1), ty, &[phi, previous]));
        self.carriers.push(Carrier::LastLane { node: id, phi });
    }

    /// Splices before extending, if previous is an extension to several registers and the start could be one.
    fn narrow_recurrence(&mut self, id: NodeId, previous: RecipeId) -> Option<RecipeId> {
        let Some(&Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt))) = self.plan[previous].op() else {
            return None;
        };
        let (source, first) =
            (self.plan[previous].operands[0], self.body.interval(self.function, self.body[id].operands[0]));
        let bits = if cast == CastOp::SExt { first.signed_bits() } else { first.unsigned_bits()? };
        let (ty, start) = (self.plan[source].ty, self.start(id));
        let saves_shuffles = self.target.registers_for(self.plan[previous].ty) > 1;
        (saves_shuffles && ty.int_bits()? >= bits.max(8) && self.analysis.iterations().searches.is_empty())
            .then_some(())?;
        let start = self.before().resize(start, ty, false);
        let phi = self.phi(PhiKind::Recurrence, false, start, ty);
        self.plan[phi].role = Role::Instruction;
        self.set_backedge(phi, source);
        let wide = self.body[id].ty;
        let splice = self.emit().emit(RecipeKind::Splice(1), ty, &[phi, source]);
        Some(self.emit().cast(cast, splice, wide))
    }
}
