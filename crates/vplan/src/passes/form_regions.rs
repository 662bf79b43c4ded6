//! Turns masked replication into replicate regions.
//!
//! ```text
//! REPLICATE %at = gep ...                    BRANCH-ON-MASK %m
//! REPLICATE %x = load %at, mask %m     =>      REPLICATE %at, %x, %q
//! REPLICATE %q = udiv 9, %x, mask %m         PHI-PREDICATED-INSTRUCTION %q
//! ```
//!
//! Scalar operands sink into the region of their one user. Neighbours with one mask merge, unless something with an
//! effect, or that needs the first one's result, stands between them. Merging itself only brings the lanes closer to
//! the scalar loop's order, so it breaks no dependence.

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_ir::Type;
use lanefold_target::Target;

use crate::plan::Replacements;
use crate::{Emitter, Plan, RecipeId, RecipeKind, Users, VpBlock};

pub(super) fn form_regions(plan: &mut Plan, _: &Target) {
    if !plan.has(|recipe| matches!(recipe.kind, RecipeKind::MaskedReplicate(_))) {
        return;
    }
    let users = plan.users();
    let mut former = Former {
        sunk: sinkable(plan, &users),
        users,
        replaced: Replacements::default(),
        members: Vec::new(),
        inside: EntitySet::new(),
        mask: None,
    };
    for block in plan.blocks().to_vec() {
        for id in plan.take_recipes(block).into_iter().filter(|&id| !former.sunk.contains(id)).collect_vec() {
            former.visit(plan, block, id);
        }
    }
    former.replaced.apply_to_phis(plan);
}

fn mask_of(plan: &Plan, id: RecipeId) -> Option<RecipeId> {
    plan[id].operands.last().copied().filter(|_| matches!(plan[id].kind, RecipeKind::MaskedReplicate(_)))
}

fn sinkable(plan: &Plan, users: &Users) -> EntitySet<RecipeId> {
    let mut found = EntitySet::new();
    for id in plan.loops().flat_map(|(block, _)| plan.recipes(block).iter().rev()).copied() {
        let is_pure = matches!(plan[id].kind, RecipeKind::Replicate(_)) && plan[id].effects().is_empty();
        if is_pure
            && matches!(users[id], [user] if found.contains(user) || mask_of(plan, user).is_some_and(|mask| mask != id))
        {
            found.insert(id);
        }
    }
    found
}

struct Former {
    users: Users,
    sunk: EntitySet<RecipeId>,
    replaced: Replacements,
    /// The region that is still open to neighbours.
    mask: Option<RecipeId>,
    members: Vec<RecipeId>,
    inside: EntitySet<RecipeId>,
}

impl Former {
    fn visit(&mut self, plan: &mut Plan, block: VpBlock, id: RecipeId) {
        let RecipeKind::MaskedReplicate(op) = plan[id].kind.clone() else {
            if !plan[id].effects().is_empty()
                || plan[id].operands.iter().any(|&operand| self.inside.contains(operand))
            {
                self.close(plan, block);
            }
            self.replaced.apply(&mut plan[id]);
            return plan.recipes_mut(block).push(id);
        };
        let mask = plan[id].operands.pop();
        if mask.map(|mask| self.replaced.get(mask)) != self.mask {
            self.close(plan, block);
        }
        plan[id].kind = RecipeKind::Replicate(op);
        self.mask = mask.map(|mask| self.replaced.get(mask));
        // Each sunk recipe has one user, so they form a tree, and its preorder reversed puts operands first.
        let mut tree = Vec::new();
        let mut pending = vec![id];
        while let Some(next) = pending.pop() {
            tree.push(next);
            pending.extend(plan[next].operands.iter().filter(|&&operand| self.sunk.contains(operand)));
        }
        for &member in tree.iter().rev() {
            self.replaced.apply(&mut plan[member]);
            self.inside.insert(member);
            self.members.push(member);
        }
    }

    fn close(&mut self, plan: &mut Plan, block: VpBlock) {
        let Some(mask) = self.mask.take() else { return };
        Emitter::for_recipe(plan, block, self.members[0]).emit(RecipeKind::BranchOnMask, Type::Void, &[mask]);
        plan.recipes_mut(block).extend(&self.members);
        Emitter::new(plan, block).emit(RecipeKind::EndRegion, Type::Void, &[]);
        for &member in &self.members {
            if self.users[member].iter().any(|&user| !self.inside.contains(user)) {
                let ty = plan[member].ty;
                self.replaced.insert(
                    member,
                    Emitter::for_recipe(plan, block, member).emit(RecipeKind::PredicatedPhi, ty, &[member]),
                );
            }
        }
        for member in self.members.drain(..) {
            self.inside.remove(member);
        }
    }
}
