//! A plan: blocks of recipes, some of which are loops.
//!
//! A block may branch out before its end, and passes values as arguments, so no pass ever splits a block or mends a phi.
//! Blocks are listed so that each comes after all that dominate it.

use std::ops::{Index, IndexMut};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use lanefold_analysis::{Frame, Interval};
use lanefold_ir::{Constant, Inst, Int, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::outline::Outline;
use crate::{Emitter, Recipe, RecipeId, RecipeKind};

/// A block of a [`Plan`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VpBlock(u32);
entity_impl!(VpBlock, "vpblock");

/// How a loop region meets the end of its iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pace {
    /// It runs whole passes, and leaves the rest to what follows.
    Whole,
    /// Its last pass runs under a mask.
    Folded,
    /// Its last pass steps back to end at the last iteration, and so repeats some.
    Overlapping,
    /// It looks at iterations from the last one back, and has no effect.
    LookingBack,
    /// It runs the first few iterations of a search, one at a time.
    LeadingIn,
}

impl Pace {
    /// Whether a loop of this pace only prepares for the main one.
    pub(crate) fn is_preliminary(self) -> bool {
        matches!(self, Pace::LookingBack | Pace::LeadingIn)
    }
}

/// A block that is a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopRegion {
    /// The lanes in a vector.
    pub vf: u32,
    /// The vectors in one pass.
    pub uf: u32,
    /// Whether the block holds all `uf` parts yet.
    pub is_unrolled: bool,
    /// How it ends.
    pub pace: Pace,
    /// The one block that enters it.
    pub preheader: VpBlock,
    /// The loads, in each part, that have to wait for a recent store to reach the cache.
    pub stalls: u32,
    /// The iterations after which a value that is stored comes back through a load to feed itself, if one does.
    pub round_trip: Option<u32>,
}

type Parameters = SmallVec<[RecipeId; 4]>;

#[derive(Clone, Debug)]
struct BlockData {
    name: &'static str,
    parameters: Parameters,
    recipes: Vec<RecipeId>,
    region: Option<LoopRegion>,
}

/// What will be emitted for one loop.
#[derive(Clone, Debug)]
pub struct Plan {
    recipes: PrimaryMap<RecipeId, Recipe>,
    blocks: PrimaryMap<VpBlock, BlockData>,
    order: Vec<VpBlock>,
    leaves: FxHashMap<(RecipeKind, Type), RecipeId>,
    frame: Frame,
    /// The least and the most iterations that the loop may run.
    pub(crate) trip_counts: (u128, u128),
    /// The iterations that it is likely to run, whatever it may do.
    pub(crate) likely_trip_count: u128,
    /// The chance of each condition that has branch weights.
    pub(crate) weighted_conditions: FxHashMap<Inst, f32>,
    /// The loads that a store of their own results feeds, and the phis that stand for such loads several passes later.
    pub(crate) round_trips: Vec<RecipeId>,
    /// Whether a call in place takes the scalar loop, so that vector code may load an element again.
    pub(crate) excludes_in_place: bool,
    /// The intervals of values whose own recipes do not show them.
    pub(crate) intervals: FxHashMap<RecipeId, Interval>,
    has_checks: bool,
    pub(crate) is_little_endian: bool,
}

/// The recipes that use each value, as they were when it was made.
#[derive(Clone, Debug)]
pub struct Users(SecondaryMap<RecipeId, SmallVec<[RecipeId; 2]>>);

impl Index<RecipeId> for Users {
    type Output = [RecipeId];
    fn index(&self, value: RecipeId) -> &[RecipeId] {
        &self.0[value]
    }
}

impl Plan {
    /// An empty plan for a loop.
    pub(crate) fn new(outline: &Outline<'_>) -> Plan {
        let analysis = outline.analysis;
        let (least, most) = analysis.exprs().unsigned_range(analysis.iterations().backedges);
        let least = if outline.has_search() { 0 } else { least };
        Plan {
            recipes: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            order: Vec::new(),
            leaves: FxHashMap::default(),
            frame: analysis.frame(),
            trip_counts: (least.saturating_add(1), most.saturating_add(1)),
            likely_trip_count: analysis.likely_trip_count(),
            intervals: FxHashMap::default(),
            round_trips: Vec::new(),
            excludes_in_place: false,
            weighted_conditions: crate::cost::weighted_conditions(outline),
            has_checks: !analysis.assumptions().is_empty(),
            is_little_endian: outline.module.is_little_endian(),
        }
    }

    /// The blocks around the scalar loop.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The number of iterations, if it is known.
    pub fn trip_count(&self) -> Option<u128> {
        Some(self.trip_counts.0).filter(|&least| least == self.trip_counts.1)
    }

    /// Whether a runtime check may leave all the iterations to the scalar loop.
    pub fn has_checks(&self) -> bool {
        self.has_checks
    }

    /// Takes the recipes that fail a test out of their blocks.
    pub(crate) fn retain(&mut self, is_kept: impl Fn(RecipeId) -> bool) {
        for block in self.blocks.values_mut() {
            block.parameters.retain(|&mut id| is_kept(id));
            block.recipes.retain(|&id| is_kept(id));
        }
    }

    /// The blocks, in order. The first continues the scalar loop's preheader.
    pub fn blocks(&self) -> &[VpBlock] {
        &self.order
    }

    /// A block's name, which need not be unique.
    pub fn name(&self, block: VpBlock) -> &'static str {
        self.blocks[block].name
    }

    /// A block's parameters, or for a loop its header phis.
    pub fn parameters(&self, block: VpBlock) -> &[RecipeId] {
        &self.blocks[block].parameters
    }

    /// A block's recipes, in order.
    pub fn recipes(&self, block: VpBlock) -> &[RecipeId] {
        &self.blocks[block].recipes
    }

    /// A block's parameters or phis, then its recipes.
    pub fn contents(&self, block: VpBlock) -> impl DoubleEndedIterator<Item = RecipeId> + '_ {
        self.parameters(block).iter().chain(self.recipes(block)).copied()
    }

    /// The contents of every block, in order.
    pub fn all_recipes(&self) -> impl DoubleEndedIterator<Item = RecipeId> + '_ {
        self.order.iter().flat_map(|&block| self.contents(block))
    }

    /// Whether some recipe in a block passes a test.
    pub(crate) fn has(&self, test: impl Fn(&Recipe) -> bool) -> bool {
        self.all_recipes().any(|id| test(&self[id]))
    }

    /// The loop that a block is, if it is one.
    pub fn region(&self, block: VpBlock) -> Option<LoopRegion> {
        self.blocks[block].region
    }

    /// The loop regions, in order.
    pub fn loops(&self) -> impl Iterator<Item = (VpBlock, LoopRegion)> + '_ {
        self.order.iter().filter_map(|&block| Some((block, self.region(block)?)))
    }

    /// The first and widest loop that does the scalar loop's work.
    pub fn main_loop(&self) -> Option<(VpBlock, LoopRegion)> {
        self.loops().find(|(_, region)| !region.pace.is_preliminary())
    }

    /// The def-use chains.
    pub fn users(&self) -> Users {
        let mut users = Users(SecondaryMap::new());
        for user in self.all_recipes() {
            for &value in &self[user].operands {
                users.0[value].push(user);
            }
        }
        users
    }

    /// A value from before the loop.
    pub fn live_in(&mut self, value: Value, ty: Type) -> RecipeId {
        self.leaf(RecipeKind::LiveIn(value), ty)
    }

    /// A constant of type `ty`. A scalar constant is repeated in every lane of a vector type.
    pub fn constant(&mut self, constant: Constant, ty: Type) -> RecipeId {
        self.leaf(RecipeKind::Constant(constant), ty)
    }

    /// The scalar constant that a value is, or that fills all its lanes.
    pub fn as_constant(&self, value: RecipeId) -> Option<&Constant> {
        let RecipeKind::Constant(constant) = &self[value].kind else { return None };
        constant.splat_lane()
    }

    /// The integer that a value is, or that fills all its lanes.
    pub fn as_int(&self, value: RecipeId) -> Option<Int> {
        self.as_constant(value)?.as_int()
    }

    /// Whether a value stands in no block, and so is available everywhere.
    pub fn is_leaf(&self, value: RecipeId) -> bool {
        matches!(self[value].kind, RecipeKind::LiveIn(_) | RecipeKind::Constant(_))
    }

    /// Whether a vector is made of scalars, so that its lanes cost nothing to take.
    pub fn has_scalar_lanes(&self, value: RecipeId) -> bool {
        use RecipeKind::*;
        matches!(
            self[value].kind,
            Constant(_) | Broadcast | Pack | Replicate(_) | MaskedReplicate(_) | PredicatedPhi
        )
    }

    /// The values that some recipe uses whole, and not lane by lane.
    pub fn needed_whole(&self) -> impl Iterator<Item = RecipeId> + '_ {
        use RecipeKind::*;
        let users = self
            .all_recipes()
            .filter(|&id| !matches!(self[id].kind, Replicate(_) | MaskedReplicate(_) | PredicatedPhi));
        users.flat_map(|user| self[user].operands.iter().copied())
    }

    /// Visits every recipe in order. `visit` may emit new recipes, which land before the one visited, and may return
    /// a value to take its place.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Emitter<'_>, RecipeId) -> Option<RecipeId>) {
        let mut replaced = Replacements::default();
        for block in self.order.clone() {
            for id in self.take_recipes(block) {
                replaced.apply(&mut self[id]);
                match visit(&mut Emitter::for_recipe(self, block, id), id) {
                    Some(new) if new != id => replaced.insert(id, new),
                    _ => self.recipes_mut(block).push(id),
                }
            }
        }
        replaced.apply_to_phis(self);
    }

    fn leaf(&mut self, kind: RecipeKind, ty: Type) -> RecipeId {
        let entry = self.leaves.entry((kind, ty));
        *entry.or_insert_with_key(|(kind, _)| self.recipes.push(Recipe::new(kind.clone(), ty, &[])))
    }

    pub(crate) fn create(&mut self, recipe: Recipe) -> RecipeId {
        self.recipes.push(recipe)
    }

    /// Makes a block that is not in the order yet.
    pub(crate) fn create_block(
        &mut self,
        name: &'static str,
        parameters: impl IntoIterator<Item = Type>,
    ) -> VpBlock {
        let block = self.blocks.push(BlockData {
            name,
            parameters: SmallVec::new(),
            recipes: Vec::new(),
            region: None,
        });
        for ty in parameters {
            self.add_parameter(block, ty);
        }
        block
    }

    pub(crate) fn add_parameter(&mut self, block: VpBlock, ty: Type) -> RecipeId {
        let parameter = self.create(Recipe::new(RecipeKind::Parameter, ty, &[]));
        self.parameters_mut(block).push(parameter);
        parameter
    }

    pub(crate) fn blocks_mut(&mut self) -> &mut Vec<VpBlock> {
        &mut self.order
    }

    pub(crate) fn parameters_mut(&mut self, block: VpBlock) -> &mut Parameters {
        &mut self.blocks[block].parameters
    }

    pub(crate) fn recipes_mut(&mut self, block: VpBlock) -> &mut Vec<RecipeId> {
        &mut self.blocks[block].recipes
    }

    /// Empties a block, for a pass to fill again.
    pub(crate) fn take_recipes(&mut self, block: VpBlock) -> Vec<RecipeId> {
        std::mem::take(self.recipes_mut(block))
    }

    pub(crate) fn region_mut(&mut self, block: VpBlock) -> &mut Option<LoopRegion> {
        &mut self.blocks[block].region
    }

    /// Adds a recipe that exists already to a finished block, just before its terminator.
    pub(crate) fn append(&mut self, block: VpBlock, id: RecipeId) {
        let is_finished = self.recipes(block).last().is_some_and(|&last| self[last].is_terminator());
        let recipes = self.recipes_mut(block);
        recipes.insert(recipes.len() - usize::from(is_finished), id);
    }
}

/// The set of some recipes.
pub(crate) fn set_of(ids: impl IntoIterator<Item = RecipeId>) -> EntitySet<RecipeId> {
    let mut set = EntitySet::new();
    set.extend(ids);
    set
}

impl Index<RecipeId> for Plan {
    type Output = Recipe;
    fn index(&self, id: RecipeId) -> &Recipe {
        &self.recipes[id]
    }
}

impl IndexMut<RecipeId> for Plan {
    fn index_mut(&mut self, id: RecipeId) -> &mut Recipe {
        &mut self.recipes[id]
    }
}

/// Values that a pass has replaced, on its way forward through a plan.
#[derive(Default)]
pub(crate) struct Replacements(SecondaryMap<RecipeId, PackedOption<RecipeId>>);

impl Replacements {
    pub(crate) fn insert(&mut self, old: RecipeId, new: RecipeId) {
        self.0[old] = new.into();
    }

    pub(crate) fn get(&self, value: RecipeId) -> RecipeId {
        self.0[value].expand().unwrap_or(value)
    }

    pub(crate) fn apply(&self, recipe: &mut Recipe) {
        for operand in &mut recipe.operands {
            *operand = self.get(*operand);
        }
    }

    /// Phis come before their backedge values, so they are mended last.
    pub(crate) fn apply_to_phis(&self, plan: &mut Plan) {
        for &block in &plan.order {
            for &phi in &plan.blocks[block].parameters {
                self.apply(&mut plan.recipes[phi]);
            }
            for &id in &plan.blocks[block].recipes {
                if let Recipe { kind: RecipeKind::InnerPhi, operands, .. } = &mut plan.recipes[id] {
                    operands[1] = self.get(operands[1]);
                }
            }
        }
    }
}
