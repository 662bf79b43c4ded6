//! Carries in a phi what an inner loop would carry through memory. A load of what the iteration before has stored runs
//! once, before the loop. A store that never moves, and that nothing else in the loop reads, runs once after it.
//!
//! ```text
//!                              %first = load c[i]
//! BEGIN-LOOP                   BEGIN-LOOP %old = phi %first, %new
//!   %old = load c[i]
//!   %new = add %old, %x   =>     %new = add %old, %x
//!   store %new, c[i]
//! END-LOOP                     END-LOOP
//!                              store %old, c[i]
//! ```
//!
//! Loops go from the inside out, so a sum can leave several.

use itertools::Itertools;
use lanefold_analysis::{Expr, Exprs, InnerLoopId, Interval};

use super::{
    AccessRecipe, Definition, InnerLoopRecipe, InnerPhi, Outline, OutlineId, OutlineRecipe, ValueId, WidenPhi,
};

impl Outline<'_> {
    pub(super) fn accumulate_in_registers(&mut self) {
        if !self.analysis.is_nest() {
            return;
        }
        let mut exprs = self.analysis.exprs().clone();
        let begins = self.recipes().filter(|(_, recipe)| matches!(recipe, OutlineRecipe::BeginLoop(_)));
        for begin in begins.map(|(id, _)| id).rev().collect_vec() {
            if !self.inner_loop(begin).live().is_uniform {
                continue;
            }
            for store in self.accesses_in(begin) {
                if self.access(store).is_store() && self.always_runs(store, begin) {
                    self.carry(begin, store, &mut exprs);
                }
            }
        }
    }

    fn carry(&mut self, begin: OutlineId, store: OutlineId, exprs: &mut Exprs) {
        let stored = self.access(store).clone();
        let mut others = self.accesses_in(begin);
        others.retain(|&id| id != store && self.access(id).access.partition == stored.access.partition);
        let Some(step) = step_in(&stored, self.inner_loop(begin).id) else { return };
        if others.iter().any(|&id| self.access(id).is_store()) {
            return;
        }
        let mut holder = None;
        others.retain(|&load| {
            let is_carried = self.always_runs(load, begin)
                && self.position(load) < self.position(store)
                && is_one_step_behind(self.access(load), &stored, step, exprs);
            if is_carried {
                let value = self.access(load).value;
                let first = self.fresh_like(value);
                self.add_phi(
                    begin,
                    WidenPhi { value, start: first, backedge: stored.value, origin: stored.origin },
                );
                self.move_out(load, begin, first);
                holder = Some(value);
            }
            !is_carried
        });
        if others.is_empty() && exprs.as_int(step).is_some_and(|step| step.is_zero()) {
            let last = holder.unwrap_or_else(|| {
                let value = self.fresh_like(stored.value);
                let start = self.poison(stored.access.ty);
                self.add_phi(begin, WidenPhi { value, start, backedge: stored.value, origin: stored.origin });
                value
            });
            self.move_out(store, begin, last);
        }
    }

    /// Moves a load before an inner loop or a store after it, with another value. It runs only if the loop does.
    fn move_out(&mut self, id: OutlineId, begin: OutlineId, value: ValueId) {
        let entered = self.inner_loop(begin).live().phi.start;
        let mask = Some(entered).filter(|&mask| self.as_int(mask).is_none_or(|bit| bit.is_zero()));
        let mut moved = AccessRecipe { value, mask, ..self.access(id).clone() };
        moved.access.may_be_tiled = false;
        self.order.retain(|&other| other != id);
        let at = if moved.is_store() { self.end(begin) + 1 } else { self.position(begin) };
        self.order.insert(at, id);
        self.recipes[id] = OutlineRecipe::Access(moved);
    }

    fn add_phi(&mut self, begin: OutlineId, phi: WidenPhi) {
        let OutlineRecipe::BeginLoop(inner) = &mut self.recipes[begin] else {
            unreachable!("it opens a loop")
        };
        inner.phis.push(InnerPhi { phi, is_uniform: false });
    }

    fn fresh_like(&mut self, value: ValueId) -> ValueId {
        let ty = self.ty(value);
        self.add_value(Definition::Recipe, ty, Interval::full(ty))
    }

    /// Whether an access runs exactly once in each iteration of an inner loop.
    fn always_runs(&self, id: OutlineId, begin: OutlineId) -> bool {
        let before = &self.order[self.position(begin) + 1..self.position(id)];
        let begins = before.iter().filter(|&&id| matches!(self[id], OutlineRecipe::BeginLoop(_))).count();
        let ends = before.iter().filter(|&&id| matches!(self[id], OutlineRecipe::EndLoop(_))).count();
        begins == ends && self.access(id).mask.is_none()
    }

    fn accesses_in(&self, begin: OutlineId) -> Vec<OutlineId> {
        let inside = &self.order[self.position(begin)..self.end(begin)];
        inside.iter().copied().filter(|&id| !self[id].accesses().is_empty()).collect()
    }

    fn access(&self, id: OutlineId) -> &AccessRecipe {
        let OutlineRecipe::Access(access) = &self[id] else {
            unreachable!("a nest has no groups of accesses")
        };
        access
    }

    fn inner_loop(&self, begin: OutlineId) -> &InnerLoopRecipe {
        let OutlineRecipe::BeginLoop(inner) = &self[begin] else { unreachable!("it opens a loop") };
        inner
    }

    fn position(&self, id: OutlineId) -> usize {
        self.order.iter().position(|&other| other == id).expect("the recipe is in the outline")
    }

    /// The position of the recipe that closes an inner loop.
    fn end(&self, begin: OutlineId) -> usize {
        let backedge = self[begin].origin();
        let is_end = |&id: &OutlineId| matches!(self[id], OutlineRecipe::EndLoop(own) if own == backedge);
        self.order.iter().position(is_end).expect("a loop has an end")
    }
}

/// What an iteration of an inner loop adds to an affine address.
fn step_in(recipe: &AccessRecipe, level: InnerLoopId) -> Option<Expr> {
    recipe.access.inner_steps().iter().find(|(id, _)| *id == level).map(|&(_, step)| step)
}

/// Whether a load is at the element where a store was one `step` earlier.
fn is_one_step_behind(load: &AccessRecipe, store: &AccessRecipe, step: Expr, exprs: &mut Exprs) -> bool {
    let Some((from, to)) = load.formula().zip(store.formula()) else { return false };
    (from.base, from.step, load.access.ty) == (to.base, to.step, store.access.ty)
        && load.access.inner_steps() == store.access.inner_steps()
        && exprs.sub(to.start, from.start) == step
}
