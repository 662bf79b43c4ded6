//! What strategies share that call one processor's intrinsics, because no portable IR reaches the instruction.
//!
//! A back end aborts on such a call unless the function has the feature and the register. So these go by what the function
//! itself declares, whatever target its costs come from.

use lanefold_ir::Type;
use lanefold_target::Target;

use crate::{Emitter, RecipeId, Site};

/// The instructions that one vector loop may call for.
pub(super) struct Instructions<'a> {
    pub(super) declared: Target,
    site: Site<'a>,
}

impl<'a> Instructions<'a> {
    pub(super) fn of(site: &Site<'a>) -> Option<Instructions<'a>> {
        let declared = Target::declared_by(site.outline.module, site.outline.function)?;
        let agrees = declared.family() == site.target.family() && site.target.vector_bits() >= 128;
        agrees.then_some(Instructions { declared, site: *site })
    }

    /// The lanes of this type that one instruction takes: a register's, or the loop's if those are fewer.
    pub(super) fn lanes(&self, lane: Type) -> u32 {
        let Site { outline, vf, .. } = self.site;
        let bytes = outline.module.store_size(lane).expect("a lane has a size") as u32;
        vf.min(self.bits() / (8 * bytes))
    }

    /// The width of the widest register that may be used.
    pub(super) fn bits(&self) -> u32 {
        self.declared.vector_bits().min(self.site.target.vector_bits())
    }
}

/// A vector cut into pieces of `lanes` lanes.
pub(super) fn slices(emit: &mut Emitter<'_>, vector: RecipeId, lanes: u32) -> Vec<RecipeId> {
    let firsts = (0..emit.ty(vector).lanes()).step_by(lanes as usize);
    firsts.map(|first| emit.shuffle(vector, None, first..first + lanes)).collect()
}
