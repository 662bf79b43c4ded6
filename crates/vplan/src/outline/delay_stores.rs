//! Delays a store to the last access of its element in the iteration, so that no load waits for it. A processor cannot
//! forward a masked store to a load. The loads in between take the stored lanes from registers, and later stores merge
//! with it.
//!
//! ```text
//! STORE %x, a[i] if %c              LOAD %old = a[i]
//! LOAD %y = a[i]              =>    WIDEN %y = select %c, %x, %old
//! STORE %z, a[i] if %d              STORE (select %d, %z, %x), a[i] if %c or %d
//! ```
//!
//! A *run* is the accesses of one consecutive or permuted element, up to anything else that may touch its memory. Within a run the
//! order of lanes does not matter, since each lane has its own element.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use itertools::Itertools;
use lanefold_analysis::Claim;
use lanefold_ir::{BinaryOp, Flags, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{AccessRecipe, Definition, Outline, OutlineEditor, OutlineId, OutlineRecipe, ValueId};

/// A recipe, and a position among its accesses.
type Place = (OutlineId, usize);

/// Memory that no other array of the loop overlaps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Array {
    At(Value),
    /// All those that are only checked to keep their order, and so may be one.
    InStep,
}

/// What has happened in a run so far.
#[derive(Default)]
struct Element {
    /// The one store that stands for all so far.
    pending: Option<AccessRecipe>,
    /// What was in memory before the run, in the lanes of a mask or in all.
    loaded: Option<(ValueId, Option<ValueId>)>,
}

impl Outline<'_> {
    pub(super) fn delay_stores(&mut self) {
        let runs = self.runs();
        if runs.is_empty() {
            return;
        }
        let mut run_of = FxHashMap::default();
        for (at, run) in runs.iter().enumerate() {
            run_of.extend(run.iter().map(|&place| (place, at)));
        }
        let mut elements = runs.iter().map(|_| Element::default()).collect_vec();
        let mut replaced = SecondaryMap::<ValueId, PackedOption<ValueId>>::new();
        for id in std::mem::take(&mut self.order) {
            let accesses = self[id].accesses().to_vec();
            if !(0..accesses.len()).any(|at| run_of.contains_key(&(id, at))) {
                self.order.push(id);
                continue;
            }
            // A group of exclusive stores falls apart.
            for (at, access) in accesses.into_iter().enumerate() {
                let Some(&run) = run_of.get(&(id, at)) else {
                    self.push_access(access);
                    continue;
                };
                let element = &mut elements[run];
                if access.is_store() {
                    self.merge_store(element, access);
                } else {
                    let value = access.value;
                    replaced[value] = self.forward_to(element, access).into();
                }
                if runs[run].last() == Some(&(id, at)) {
                    self.push_access(element.pending.take().expect("a run has a store"));
                }
            }
        }
        // A load may give what a store took from another load.
        self.replace_operands(|value| {
            std::iter::successors(Some(value), |&value| replaced[value].expand()).last().unwrap_or(value)
        });
    }

    /// The loads that still follow a guarded store to their element, and so wait for it.
    pub(super) fn find_waiting_loads(&self) -> EntitySet<ValueId> {
        let mut stored = FxHashSet::default();
        let mut waiting = EntitySet::new();
        for access in self.recipes().flat_map(|(_, recipe)| recipe.accesses()) {
            let Some(formula) = access.formula() else { continue };
            if access.is_store() && access.mask.is_some() {
                stored.insert(formula);
            } else if !access.is_store() && stored.contains(formula) {
                waiting.insert(access.value);
            }
        }
        waiting
    }

    /// The runs in which a store is followed by another access.
    fn runs(&self) -> Vec<Vec<Place>> {
        let in_step = self.bases_in_step();
        let array_of = |access: &AccessRecipe| {
            let base = access.formula().map_or_else(|| access.permuted().map(|it| it.base), |it| it.base)?;
            Some(if in_step.contains(&base) { Array::InStep } else { Array::At(base) })
        };
        let mut runs: Vec<Vec<Place>> = Vec::new();
        let mut open = FxHashMap::<Array, usize>::default();
        for (id, recipe) in self.recipes() {
            if recipe.accesses().is_empty() && !only_computes(recipe) {
                open.clear();
            }
            for (at, access) in recipe.accesses().iter().enumerate().filter(|(_, it)| !it.access.is_stable) {
                let Some(array) = array_of(access) else {
                    open.clear();
                    continue;
                };
                match open.get(&array) {
                    _ if !access.access.is_consecutive() && access.permuted().is_none() => {
                        _ = open.remove(&array)
                    }
                    Some(&run) if self.is_same_element(self.access_at(runs[run][0]), access) => {
                        runs[run].push((id, at))
                    }
                    _ => {
                        open.insert(array, runs.len());
                        runs.push(vec![(id, at)]);
                    }
                }
            }
        }
        runs.retain(|run| run.iter().rev().skip(1).any(|&place| self.access_at(place).is_store()));
        runs
    }

    /// The bases of the arrays that may overlap another when the vector loop runs.
    fn bases_in_step(&self) -> FxHashSet<Value> {
        let mut named = FxHashSet::default();
        for assumption in self.analysis.assumptions() {
            if let Claim::Apart(a, b) = assumption.claim() {
                named.extend([a, b]);
            }
        }
        let accesses = self.analysis.accesses().iter();
        let accesses = accesses.filter(|access| named.contains(&self.analysis.body()[access.node].inst));
        let bases = accesses.filter_map(|access| match &access.address {
            lanefold_analysis::Address::Affine(formula) => formula.base,
            _ => None,
        });
        bases.collect()
    }

    fn access_at(&self, (id, at): Place) -> &AccessRecipe {
        &self[id].accesses()[at]
    }

    /// Whether one access could stand for both, aliasing metadata included.
    fn is_same_element(&self, a: &AccessRecipe, b: &AccessRecipe) -> bool {
        let tags = |access: &AccessRecipe| {
            let meta = &self.function[access.origin].meta;
            [meta.tbaa(), meta.alias_scope(), meta.noalias()]
        };
        a.formula() == b.formula()
            && a.permuted() == b.permuted()
            && a.access.inner_steps() == b.access.inner_steps()
            && a.access.ty == b.access.ty
            && tags(a) == tags(b)
    }

    fn merge_store(&mut self, element: &mut Element, mut store: AccessRecipe) {
        if let (Some(earlier), Some(mask)) = (&element.pending, store.mask) {
            let is_total =
                earlier.mask.is_some_and(|other| self.negates(mask, other) || self.negates(other, mask));
            let mut editor = OutlineEditor::new(self, store.origin);
            store.value =
                editor.add(Op::Select, store.access.ty, Flags::empty(), &[mask, store.value, earlier.value]);
            store.mask = earlier.mask.filter(|_| !is_total).map(|other| match other == mask {
                true => mask,
                false => editor.add(Op::Binary(BinaryOp::Or), Type::I1, Flags::empty(), &[other, mask]),
            });
            store.access.align = store.access.align.min(earlier.access.align);
        }
        element.pending = Some(store);
    }

    fn negates(&self, mask: ValueId, other: ValueId) -> bool {
        let Some(not) = self.operation(mask).filter(|it| it.op == Op::Binary(BinaryOp::Xor)) else {
            return false;
        };
        not.operands[0] == other && self.as_int(not.operands[1]).is_some_and(|bit| !bit.is_zero())
    }

    /// The value that takes a load's place.
    fn forward_to(&mut self, element: &mut Element, load: AccessRecipe) -> ValueId {
        let AccessRecipe { value, mask, origin, .. } = load;
        let ty = load.access.ty;
        let covers = |outer: Option<ValueId>| outer.is_none() || outer == mask;
        if let Some(store) = element.pending.as_ref().filter(|store| covers(store.mask)) {
            return store.value;
        }
        let old = match element.loaded {
            Some((old, lanes)) if covers(lanes) => old,
            _ => {
                let old = self.add_value(Definition::Recipe, ty, self.interval(value));
                self.values[old].inst = self.values[value].inst;
                self.push_access(AccessRecipe { value: old, ..load });
                element.loaded = Some((old, mask));
                old
            }
        };
        let Some(AccessRecipe { value: stored, mask: Some(lanes), .. }) = element.pending else { return old };
        OutlineEditor::new(self, origin).add(Op::Select, ty, Flags::empty(), &[lanes, stored, old])
    }

    fn push_access(&mut self, access: AccessRecipe) {
        let id = self.recipes.push(OutlineRecipe::Access(access));
        self.order.push(id);
    }
}

/// Whether a recipe neither touches memory nor leaves the loop.
fn only_computes(recipe: &OutlineRecipe) -> bool {
    recipe.operation().is_some()
        || recipe.cycle().is_some()
        || matches!(recipe, OutlineRecipe::WidenPhi(_) | OutlineRecipe::Splice(_) | OutlineRecipe::Forward(_))
}
