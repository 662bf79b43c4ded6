//! The outline of a loop: what it does, one typed recipe for each thing that happens.
//!
//! An outline is built once for a loop, and knows no width and no processor. How each recipe becomes vector code is up
//! to a [`Strategy`](crate::Strategy). This is the outline of `out[i] = sum += in[i]`:
//!
//! ```text
//! LOAD %x = consecutive %in
//! SCAN %sum = add of %x, from 0; next %sum.next
//! STORE %sum.next, consecutive %out
//! ```
//!
//! Recipes stand in the order in which a vector loop runs them. Values that need no recipe stand in no order: constants,
//! live-ins, invariants, and inductions, which are formulas of the iteration.

mod accumulate;
mod construct;
mod cycles;
mod delay_stores;
mod dump;
mod edit;
mod intervals;
mod recipe;
mod tables;
mod verify;

use std::ops::Index;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use lanefold_analysis::{Affine, Claim, Interval, LoopAnalysis};
use lanefold_ir::{Constant, Function, Inst, Int, Module, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use cycles::{
    ComposedRecipe, CounterRecipe, CycleRecipe, ExtremumRecipe, FoldRecipe, IdiomRecipe, LinearRecipe,
    SumOfSumsRecipe,
};
pub(crate) use cycles::{Follower, LastStep};
pub use edit::OutlineEditor;
pub(crate) use recipe::InnerPhi;
pub use recipe::{
    AccessRecipe, CompressRecipe, ExclusiveRecipe, ForwardRecipe, InnerLoopRecipe, InterleaveRecipe,
    OpRecipe, OutlineRecipe, SearchRecipe, SpliceRecipe, WidenPhi,
};
pub use verify::InvalidOutline;

use crate::Traits;

/// A recipe of an [`Outline`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OutlineId(u32);
entity_impl!(OutlineId, "step");

/// A value of an [`Outline`]. It has one lane for each iteration, however many of those run side by side.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(u32);
entity_impl!(ValueId, "value");

/// Where a value comes from.
#[derive(Clone, Debug)]
pub(crate) enum Definition {
    Constant(Constant),
    /// From before the loop.
    LiveIn(Value),
    /// The same in every iteration, and so computed before the loop.
    Invariant(Box<OpRecipe>),
    Induction(Affine),
    /// From a recipe.
    Recipe,
}

#[derive(Clone, Debug)]
pub(crate) struct ValueData {
    pub(crate) definition: Definition,
    pub(crate) ty: Type,
    /// What an integer can be.
    pub(crate) interval: Interval,
    /// The instruction whose name it goes by.
    pub(crate) inst: Option<Inst>,
}

/// What one loop does.
#[derive(Clone, Debug)]
pub struct Outline<'a> {
    pub(crate) module: &'a Module,
    pub(crate) function: &'a Function,
    pub(crate) analysis: &'a LoopAnalysis,
    pub(crate) traits: Traits,
    /// Each invariant comes after its operands.
    pub(crate) values: PrimaryMap<ValueId, ValueData>,
    recipes: PrimaryMap<OutlineId, OutlineRecipe>,
    order: Vec<OutlineId>,
    /// Each phi of the scalar loop's header, with its start.
    pub(crate) header: Vec<(ValueId, ValueId)>,
    /// What each phi of the exit takes from the latch.
    pub(crate) live_outs: Vec<ValueId>,
    /// The invariants, by the instructions that formulas know them as.
    pub(crate) hoisted: FxHashMap<Value, ValueId>,
    producers: SecondaryMap<ValueId, PackedOption<OutlineId>>,
    /// The values that are read outside the recipe that gives them.
    used: EntitySet<ValueId>,
    /// The values that come, however indirectly, from an operation that is not repeatable.
    unrepeatable: EntitySet<ValueId>,
    /// What the loads give that wait for a guarded store of the same iteration.
    pub(crate) waiting: EntitySet<ValueId>,
}

impl<'a> Outline<'a> {
    /// The analysis that it was made from.
    pub fn analysis(&self) -> &'a LoopAnalysis {
        self.analysis
    }

    /// The recipes, in order.
    pub fn recipes(&self) -> impl DoubleEndedIterator<Item = (OutlineId, &OutlineRecipe)> + '_ {
        self.order.iter().map(|&id| (id, &self[id]))
    }

    /// The type of a value in one iteration.
    pub fn ty(&self, value: ValueId) -> Type {
        self.values[value].ty
    }

    /// The integer constant that a value is, if it is one.
    pub fn as_int(&self, value: ValueId) -> Option<Int> {
        let Definition::Constant(constant) = &self.values[value].definition else { return None };
        constant.as_int()
    }

    /// Whether a value is the same in every iteration.
    pub fn is_invariant(&self, value: ValueId) -> bool {
        !matches!(self.values[value].definition, Definition::Induction(_) | Definition::Recipe)
    }

    /// The one operation that gives a value, if it is on no cycle.
    pub fn operation(&self, value: ValueId) -> Option<&OpRecipe> {
        match &self.values[value].definition {
            Definition::Invariant(operation) => Some(operation),
            _ => self[self.producer(value)?].operation(),
        }
    }

    /// The formula of an induction.
    pub(crate) fn formula(&self, value: ValueId) -> Option<&Affine> {
        let Definition::Induction(formula) = &self.values[value].definition else { return None };
        Some(formula)
    }

    /// The load that gives a value, if it has a formula and can be done again after the loop. In a loop with stores it
    /// cannot, since a call in place may have them write its array.
    pub(crate) fn lasting_load(&self, value: ValueId) -> Option<&AccessRecipe> {
        let mut loads = self[self.producer(value)?].accesses().iter();
        let load = loads.find(|load| load.value == value && load.formula().is_some())?;
        let only_reads = !self.analysis.accesses().iter().any(|access| access.is_store);
        (only_reads && !self.has_search() && !load.may_overreach()).then_some(load)
    }

    pub(crate) fn interval(&self, value: ValueId) -> Interval {
        self.values[value].interval
    }

    pub(crate) fn producer(&self, value: ValueId) -> Option<OutlineId> {
        self.producers[value].expand()
    }

    pub(crate) fn is_used(&self, value: ValueId) -> bool {
        self.used.contains(value)
    }

    /// Whether the loop may leave on data, in the middle of a vector.
    pub(crate) fn has_search(&self) -> bool {
        !self.analysis.iterations().searches.is_empty()
    }

    /// Whether some arrays are only checked to keep their order, and so may overlap where the graph has no edge.
    pub(crate) fn has_arrays_in_step(&self) -> bool {
        self.analysis.assumptions().iter().any(|it| matches!(it.claim(), Claim::Apart(..)))
    }

    /// The header's phis that are no inductions, each with its start.
    pub(crate) fn carried(&self) -> impl Iterator<Item = (ValueId, ValueId)> + '_ {
        self.header.iter().copied().filter(|&(phi, _)| self.formula(phi).is_none())
    }

    /// The recipes that `values` are computed from, in this iteration or an earlier one.
    pub(crate) fn slice(&self, values: impl IntoIterator<Item = ValueId>) -> EntitySet<OutlineId> {
        let mut found = EntitySet::new();
        let mut pending = Vec::from_iter(values);
        while let Some(value) = pending.pop() {
            if let Some(id) = self.producer(value)
                && found.insert(id)
            {
                pending.extend(self[id].operands());
            }
        }
        found
    }

    /// Whether `values` would be the same if the loop computed them a second time.
    pub(crate) fn is_repeatable(&self, values: impl IntoIterator<Item = ValueId>) -> bool {
        values.into_iter().all(|value| !self.unrepeatable.contains(value))
    }

    /// Brings what is known of each value up to date with the recipes.
    fn index_values(&mut self) {
        self.producers.clear();
        self.used.clear();
        self.used.extend(self.live_outs.iter().copied());
        for &id in &self.order {
            for result in self.recipes[id].results() {
                self.producers[result] = id.into();
            }
            self.used.extend(self.recipes[id].operands());
        }
        self.unrepeatable = self.find_unrepeatable();
        self.waiting = self.find_waiting_loads();
    }

    fn find_unrepeatable(&self) -> EntitySet<ValueId> {
        let mut found = EntitySet::new();
        for (value, data) in &self.values {
            if let Definition::Invariant(operation) = &data.definition
                && (!operation.is_repeatable || operation.operands.iter().any(|&it| found.contains(it)))
            {
                found.insert(value);
            }
        }
        let mut readers = SecondaryMap::<ValueId, SmallVec<[OutlineId; 2]>>::new();
        let mut pending = Vec::new();
        for (id, recipe) in self.recipes() {
            for operand in recipe.operands() {
                readers[operand].push(id);
                pending.extend(found.contains(operand).then_some(id));
            }
            if recipe.operations().iter().any(|operation| !operation.is_repeatable) {
                pending.push(id);
            }
        }
        let mut seen = EntitySet::new();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                for result in self[id].results() {
                    found.insert(result);
                    pending.extend(&readers[result]);
                }
            }
        }
        found
    }
}

impl Index<OutlineId> for Outline<'_> {
    type Output = OutlineRecipe;
    fn index(&self, id: OutlineId) -> &OutlineRecipe {
        &self.recipes[id]
    }
}
