//! Strategies: each is one way to turn one recipe of an outline into recipes of a plan.
//!
//! A strategy says where it would be right, and never whether it would be fast. That is for the cost model, which prices
//! the loop with each strategy that applies. See [`Planner`](crate::Planner).

use std::sync::Arc;

use lanefold_analysis::{Body, Cycle, Operand};
use lanefold_ir::Function;
use lanefold_target::Target;

use crate::outline::{IdiomRecipe, Outline, OutlineRecipe, ValueId};
use crate::{LoopBuilder, Needs, Pace};

/// One way to do one recipe.
pub trait Strategy: Send + Sync {
    /// The name that reports show, and by which a user prefers it.
    fn name(&self) -> &'static str;

    /// Whether its code would be right for this recipe in this vector loop.
    fn applies(&self, recipe: &OutlineRecipe, site: &Site<'_>) -> bool;

    /// Emits the code for one vector of iterations, and [defines](LoopBuilder::define) the recipe's values.
    fn expand(&self, recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs;

    /// What must be arranged before the loop's body is built.
    fn prerequisite(&self) -> Prerequisite {
        Prerequisite::None
    }
}

/// What a strategy needs too early for [`Needs`] to say it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prerequisite {
    /// Nothing.
    None,
    /// It reads its address lane by lane, so what only feeds that address is best computed in scalars.
    AddressLanes,
    /// The loop stops while eight more elements are sure to be compressed, which overwrite any excess.
    LookBack,
    /// Its inner loop runs several iterations at once, for as long as it can.
    Tiles,
}

/// The vector loop that a recipe is to be expanded in.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Site<'a> {
    /// The outline that holds the recipe.
    pub outline: &'a Outline<'a>,
    /// The processor.
    pub target: &'a Target,
    /// The lanes in a vector.
    pub vf: u32,
    /// How the loop meets the end of its iterations.
    pub pace: Pace,
    /// Whether it is the first and widest of the plan's loops.
    pub(crate) is_main: bool,
    /// The unroll factor of that loop.
    pub(crate) uf: u32,
}

impl Site<'_> {
    /// Whether something with this mask must leave lanes out. In a folded loop all must, since lanes lie past the end.
    pub fn is_masked(&self, mask: Option<ValueId>) -> bool {
        mask.is_some() || self.pace == Pace::Folded
    }

    /// Whether each vector starts where the one before ended.
    pub(crate) fn steps_evenly(&self) -> bool {
        matches!(self.pace, Pace::Whole | Pace::Folded)
    }

    /// Whether the loops before this one ran a multiple of its lanes. A search may stop at a page, or start with a lead-in.
    pub(crate) fn starts_aligned(&self) -> bool {
        !self.outline.traits.reads_ahead && !self.outline.analysis.is_search_of_unknown_length()
    }
}

/// A kind of cycle that lanefold does not know: how to recognize it, and its one expansion.
///
/// An idiom is asked about each cycle without memory accesses or other effects, before the built-in classifiers are.
pub trait Idiom: Send + Sync {
    /// What reports call such a cycle, and its strategy.
    fn name(&self) -> &'static str;

    /// If the cycle is of this kind, the operands from outside it that [`expand`](Self::expand) will want.
    fn classify(&self, cycle: &Cycle, body: &Body, function: &Function) -> Option<Vec<Operand>>;

    /// Emits the cycle for one vector of iterations. It usually ends with [`LoopBuilder::finish_scan`].
    fn expand(&self, recipe: &IdiomRecipe, builder: &mut LoopBuilder<'_>) -> Needs;
}

impl Strategy for Arc<dyn Idiom> {
    fn name(&self) -> &'static str {
        Idiom::name(self.as_ref())
    }

    fn applies(&self, recipe: &OutlineRecipe, _: &Site<'_>) -> bool {
        matches!(recipe, OutlineRecipe::Idiom(idiom) if idiom.name == Strategy::name(self))
    }

    fn expand(&self, recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
        let OutlineRecipe::Idiom(idiom) = recipe else {
            unreachable!("an idiom applies only to its own cycles")
        };
        Idiom::expand(self.as_ref(), idiom, builder)
    }
}
