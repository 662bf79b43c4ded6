//! The outline's verifier. A valid outline keeps these invariants:
//!
//! - A recipe reads only what earlier recipes give, but for a backedge value.
//! - Inside the loop, nothing reads the running value of a cycle that has none, such as a reduction.
//! - Only the phis of an inner loop are read after it.
//! - Masks are `i1`, a store writes its own type, and a phi agrees with its start and its backedge value.
//!
//! The types of other operations are checked by the IR verifier, once they are lowered.

use cranelift_entity::EntitySet;
use lanefold_ir::{Op, Type};

use super::{Definition, Outline, OutlineId, OutlineRecipe, ValueId};

/// The first broken invariant of an outline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidOutline {
    /// A recipe reads a value that it cannot have.
    #[error("{0} of the outline uses {1}, which is not defined there")]
    Undefined(OutlineId, ValueId),
    /// A recipe's operands are not of the types that it takes.
    #[error("{0} of the outline has the wrong operands")]
    Mistyped(OutlineId),
}

impl Outline<'_> {
    /// Checks the invariants that strategies rely on.
    pub fn verify(&self) -> Result<(), InvalidOutline> {
        let mut is_defined = EntitySet::new();
        let mut before_loops = Vec::new();
        for (id, recipe) in self.recipes() {
            for operand in recipe.operands() {
                let is_ready = match self.values[operand].definition {
                    Definition::Recipe if may_come_later(recipe, operand) => self.producer(operand).is_some(),
                    Definition::Recipe => is_defined.contains(operand),
                    _ => true,
                };
                if !is_ready {
                    return Err(InvalidOutline::Undefined(id, operand));
                }
            }
            if !self.is_well_typed(recipe) {
                return Err(InvalidOutline::Mistyped(id));
            }
            match recipe {
                OutlineRecipe::BeginLoop(_) => {
                    is_defined.extend(recipe.results());
                    before_loops.push(is_defined.clone());
                }
                OutlineRecipe::EndLoop(_) => is_defined = before_loops.pop().expect("a loop is open"),
                OutlineRecipe::SumOfSums(sum) => is_defined.extend([sum.added]),
                _ if recipe.cycle().is_some_and(|cycle| !cycle.is_observed) => {}
                _ => is_defined.extend(recipe.results()),
            }
        }
        Ok(())
    }

    fn is_well_typed(&self, recipe: &OutlineRecipe) -> bool {
        let is_mask = |mask: Option<ValueId>| mask.is_none_or(|mask| self.ty(mask) == Type::I1);
        let all_are = |ty: Type, values: &[ValueId]| values.iter().all(|&value| self.ty(value) == ty);
        let mut phis = recipe.phis().iter().copied().chain(recipe.inner_phis());
        let phis_agree = phis.all(|phi| all_are(self.ty(phi.value), &[phi.start, phi.backedge]));
        let accesses_agree =
            recipe.accesses().iter().all(|it| is_mask(it.mask) && self.ty(it.value) == it.access.ty);
        let operations_agree = recipe.operations().iter().all(|it| {
            let operands_agree = match (&it.op, &it.operands[..]) {
                (Op::Binary(_), &[a, b]) => all_are(it.ty, &[a, b]),
                (Op::Select, &[condition, a, b]) => is_mask(Some(condition)) && all_are(it.ty, &[a, b]),
                (Op::Binary(_) | Op::Select, _) => false,
                _ => true,
            };
            operands_agree && is_mask(it.mask)
        });
        phis_agree && accesses_agree && operations_agree
    }
}

/// Whether a recipe reads an operand only at the end of the body, or after the loop.
fn may_come_later(recipe: &OutlineRecipe, operand: ValueId) -> bool {
    match recipe {
        OutlineRecipe::WidenPhi(_) | OutlineRecipe::FinalStore(_) => true,
        OutlineRecipe::BeginLoop(_) => recipe.inner_phis().any(|phi| phi.backedge == operand),
        _ => recipe.accesses().iter().any(|access| access.stored_earlier == Some(operand)),
    }
}
