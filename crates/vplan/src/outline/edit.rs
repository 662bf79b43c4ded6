//! Passes on an outline: replacing the value of an operation, and removing what that leaves dead.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use itertools::Itertools;
use lanefold_analysis::Interval;
use lanefold_ir::{Constant, Effects, Flags, Inst, Op, Type};

use super::{Definition, OpRecipe, Outline, OutlineRecipe, ValueId};
use crate::Role;

/// Adds operations to an outline, just before the one that [`Outline::rewrite`] is visiting.
#[derive(Debug)]
pub struct OutlineEditor<'e, 'a> {
    outline: &'e mut Outline<'a>,
    origin: Inst,
}

impl<'a> Outline<'a> {
    /// Visits each operation that is on no cycle, in order. `visit` may add operations before it, and may return a
    /// value to take the place of its result.
    pub fn rewrite(
        &mut self,
        mut visit: impl FnMut(&mut OutlineEditor<'_, 'a>, &OpRecipe) -> Option<ValueId>,
    ) {
        let mut replaced = SecondaryMap::<ValueId, PackedOption<ValueId>>::new();
        for id in std::mem::take(&mut self.order) {
            self.recipes[id]
                .visit_operands(&mut |operand| *operand = replaced[*operand].expand().unwrap_or(*operand));
            if let Some(operation) = self[id].operation().cloned() {
                let mut editor = OutlineEditor::new(self, operation.origin);
                replaced[operation.result] = visit(&mut editor, &operation).into();
            }
            self.order.push(id);
        }
        // A backedge value comes after the phi that reads it.
        self.replace_operands(|value| replaced[value].expand().unwrap_or(value));
        self.remove_dead();
    }

    pub(super) fn replace_operands(&mut self, replacement: impl Fn(ValueId) -> ValueId) {
        for &id in &self.order {
            self.recipes[id].visit_operands(&mut |operand| *operand = replacement(*operand));
        }
        for live_out in &mut self.live_outs {
            *live_out = replacement(*live_out);
        }
    }

    pub(super) fn remove_dead(&mut self) {
        self.index_values();
        let roots = self.recipes().filter(|(_, recipe)| recipe.is_root());
        let needed = roots.flat_map(|(_, recipe)| recipe.operands()).chain(self.live_outs.iter().copied());
        let is_live = self.slice(needed);
        self.order.retain(|&id| is_live.contains(id) || self.recipes[id].is_root());
        self.index_values();
    }
}

impl<'e, 'a> OutlineEditor<'e, 'a> {
    /// An editor that adds to the end of the outline, for the sake of `origin`.
    pub(super) fn new(outline: &'e mut Outline<'a>, origin: Inst) -> OutlineEditor<'e, 'a> {
        OutlineEditor { outline, origin }
    }

    /// The outline, to look values up in. Its recipes so far are those before the one visited.
    pub fn outline(&self) -> &Outline<'a> {
        self.outline
    }

    /// The number `value` in an integer or float type.
    pub fn number(&mut self, ty: Type, value: i128) -> ValueId {
        let constant = Constant::number(ty, value);
        let interval = constant.as_int().map_or(Interval::full(ty), Interval::exactly);
        self.outline.add_value(Definition::Constant(constant), ty, interval)
    }

    /// Adds an operation with a result of type `ty`. It runs in every iteration, so it must be safe in all.
    ///
    /// # Panics
    ///
    /// If the operation touches memory or has any other effect.
    pub fn add(&mut self, op: Op, ty: Type, flags: Flags, operands: &[ValueId]) -> ValueId {
        assert!(Effects::TRAPS.contains(op.effects()), "a pass on the outline may not add {op:?}");
        let outline = &mut *self.outline;
        let intervals = operands.iter().map(|&operand| outline.interval(operand)).collect_vec();
        let first = operands.first().map_or(Type::Void, |&first| outline.ty(first));
        let result = outline.add_value(Definition::Recipe, ty, Interval::of(&op, ty, first, &intervals));
        let recipe: OutlineRecipe = outline.recipe_for(OpRecipe {
            result,
            ty,
            operands: operands.into(),
            flags,
            mask: None,
            may_trap: !op.effects().is_empty(),
            is_repeatable: op.is_repeatable(flags),
            role: Role::Emit,
            origin: self.origin,
            op,
        });
        let id = outline.recipes.push(recipe);
        outline.order.push(id);
        outline.producers[result] = id.into();
        result
    }
}
