//! Keeps in a phi an element that an inner loop stores in every iteration.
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
//! No other access of the inner loop may touch the element. Loops go from the inside out, so a sum leaves several.

use itertools::Itertools;
use lanefold_analysis::Interval;

use super::{
    AccessRecipe, Definition, InnerLoopRecipe, InnerPhi, Outline, OutlineId, OutlineRecipe, WidenPhi,
};

impl Outline<'_> {
    pub(super) fn accumulate_in_registers(&mut self) {
        let begins = self.recipes().filter(|(_, recipe)| matches!(recipe, OutlineRecipe::BeginLoop(_)));
        for begin in begins.map(|(id, _)| id).rev().collect_vec() {
            let stores = self.accesses_in(begin).filter(|(_, access)| access.is_store());
            for store in stores.map(|(id, _)| id).collect_vec() {
                if let Some(load) = self.lone_update(begin, store) {
                    self.accumulate(begin, load, store);
                }
            }
        }
    }

    fn inner_loop(&self, begin: OutlineId) -> &InnerLoopRecipe {
        let OutlineRecipe::BeginLoop(inner) = &self[begin] else { unreachable!("{begin} opens no loop") };
        inner
    }

    /// The positions of the recipes that open and close an inner loop.
    fn extent(&self, begin: OutlineId) -> (usize, usize) {
        let backedge = self[begin].origin();
        let is_end = |id: OutlineId| matches!(self[id], OutlineRecipe::EndLoop(own) if own == backedge);
        let ends = self.order.iter().positions(|&id| id == begin || is_end(id));
        ends.collect_tuple().expect("a loop has two ends")
    }

    fn accesses_in(&self, begin: OutlineId) -> impl Iterator<Item = (OutlineId, &AccessRecipe)> {
        let (first, last) = self.extent(begin);
        self.order[first..last]
            .iter()
            .flat_map(|&id| self[id].accesses().iter().map(move |access| (id, access)))
    }

    /// If a store can wait until the loop has ended, the load of its element that comes before it, if there is one.
    fn lone_update(&self, begin: OutlineId, store: OutlineId) -> Option<Option<OutlineId>> {
        let inner = self.inner_loop(begin);
        let stored = &self[store].accesses()[0];
        let always_stays = |(id, recipe): (OutlineId, &AccessRecipe)| {
            let mut steps = recipe.access.inner_steps().iter().skip_while(|(level, _)| *level != inner.id);
            let stays =
                steps.all(|&(_, step)| self.analysis.exprs().as_int(step).is_some_and(|it| it.is_zero()));
            stays
                && recipe.formula().is_some()
                && recipe.mask.is_none()
                && self.innermost_around(id) == Some(begin)
        };
        if !inner.live().is_uniform || !always_stays((store, stored)) {
            return None;
        }
        let is_same = |load: &AccessRecipe| {
            (load.formula(), load.access.inner_steps(), load.access.ty)
                == (stored.formula(), stored.access.inner_steps(), stored.access.ty)
        };
        let meeting =
            self.accesses_in(begin).filter(|(_, it)| it.access.partition == stored.access.partition);
        match meeting.collect_vec()[..] {
            [_] => Some(None),
            [(id, load), _] if !load.is_store() && is_same(load) && always_stays((id, load)) => {
                Some(Some(id))
            }
            _ => None,
        }
    }

    /// The recipe that opens the innermost loop around another.
    fn innermost_around(&self, recipe: OutlineId) -> Option<OutlineId> {
        let mut open = Vec::new();
        for &id in self.order.iter().take_while(|&&id| id != recipe) {
            match self[id] {
                OutlineRecipe::BeginLoop(_) => open.push(id),
                OutlineRecipe::EndLoop(_) => _ = open.pop(),
                _ => {}
            }
        }
        open.pop()
    }

    fn accumulate(&mut self, begin: OutlineId, load: Option<OutlineId>, store: OutlineId) {
        let entered = self.inner_loop(begin).live().phi.start;
        let mask = Some(entered).filter(|&mask| self.as_int(mask).is_none_or(|bit| bit.is_zero()));
        let AccessRecipe { value: backedge, origin, .. } = self[store].accesses()[0];
        let ty = self.ty(backedge);
        let fresh = self.add_value(Definition::Recipe, ty, Interval::full(ty));
        let phi = match load {
            Some(load) => WidenPhi { value: self[load].accesses()[0].value, start: fresh, backedge, origin },
            None => WidenPhi { value: fresh, start: self.poison(ty), backedge, origin },
        };
        self.order.retain(|&id| id != store && Some(id) != load);
        let (first, last) = self.extent(begin);
        for (id, value, at) in [(Some(store), phi.value, last + 1), (load, phi.start, first)] {
            let Some(id) = id else { continue };
            let OutlineRecipe::Access(access) = &mut self.recipes[id] else {
                unreachable!("a nest has no groups")
            };
            access.value = value;
            access.mask = mask;
            self.order.insert(at, id);
        }
        let OutlineRecipe::BeginLoop(inner) = &mut self.recipes[begin] else {
            unreachable!("it opens a loop")
        };
        inner.phis.push(InnerPhi { phi, is_uniform: false });
    }
}
