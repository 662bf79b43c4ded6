//! Guesses how often each block of a loop runs, and how often the loop does. Nothing here affects what is legal.
//!
//! A branch shares its block's frequency among its successors by its weights, which a profile or `__builtin_expect`
//! gives, and evenly if it has none.

use itertools::Itertools;
use lanefold_ir::{Block, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::scope::Scope;

/// The iterations of a search that takes up where it left off, as one does that cuts a text into words.
const RESUMED_SEARCH: f32 = 4.0;
/// How many instructions to follow back from a loop's starts.
const MAX_VISITS: usize = 64;

/// How often the parts of a loop are likely to run.
#[derive(Clone, Debug)]
pub struct Frequencies {
    blocks: FxHashMap<Block, f32>,
    forks: f32,
    trip_count: Option<f32>,
}

impl Frequencies {
    pub(crate) fn new(scope: Scope<'_>, has_search: bool) -> Frequencies {
        let Scope { module, function, header, .. } = scope;
        let mut blocks = FxHashMap::from_iter([(header, 1.0)]);
        let mut forks = 0.0;
        // The chance that an iteration is the last, if every exit has weights.
        let mut leaving = Some(0.0);
        for &block in scope.blocks() {
            let frequency = blocks[&block];
            let successors = function.successors(block);
            let branch = function.terminator(block).expect("a block ends in a terminator");
            let known = module.branch_weights(&function[branch].meta);
            let known = known.filter(|weights| weights.len() == successors.len());
            // Adding one keeps a weight of zero from meaning never.
            let weight = |at: usize| known.as_ref().map_or(1.0, |weights| weights[at] as f32 + 1.0);
            let (inside, outside): (Vec<_>, Vec<_>) =
                (0..successors.len()).partition(|&at| scope.contains(successors[at]));
            let stays: f32 = inside.iter().map(|&at| weight(at)).sum();
            let leaves: f32 = outside.iter().map(|&at| weight(at)).sum();
            for &at in inside.iter().filter(|&&at| successors[at] != header) {
                *blocks.entry(successors[at]).or_default() += frequency * weight(at) / stays;
            }
            if !scope.successors(block).all_equal() {
                forks += frequency;
            }
            if !outside.is_empty() {
                let chance = known.is_some().then_some(frequency * leaves / (leaves + stays));
                leaving = leaving.zip(chance).map(|(so_far, chance)| so_far + chance);
            }
        }
        let by_weights = leaving.filter(|&chance| chance > 0.0).map(f32::recip);
        let trip_count = by_weights.or_else(|| (has_search && resumes(scope)).then_some(RESUMED_SEARCH));
        Frequencies { blocks, forks, trip_count }
    }

    /// The share of iterations that run a block of the loop.
    pub fn of(&self, block: Block) -> f32 {
        self.blocks[&block]
    }

    /// How many times an iteration chooses between two or more of the loop's blocks.
    pub fn forks(&self) -> f32 {
        self.forks
    }

    /// The iterations that the loop runs each time that it is entered, if anything tells.
    pub fn trip_count(&self) -> Option<f32> {
        self.trip_count
    }
}

/// Whether the loop starts from what it computed the last time that the loop around it ran it.
fn resumes(scope: Scope<'_>) -> bool {
    let Scope { function, info, id, preheader, header, .. } = scope;
    let Some(outer) = info.loops.parent(id) else { return false };
    let mut pending: Vec<Value> =
        function.phis(header).filter_map(|phi| function[phi].incoming_from(preheader)).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let Some(inst) = value.inst() else { continue };
        if scope.holds(inst) {
            return true;
        }
        let is_in_outer = function.block_of(inst).is_some_and(|block| info.loops.contains(outer, block));
        let moves_a_position =
            matches!(function[inst].op, Op::Phi | Op::Select | Op::Gep(_) | Op::Binary(_) | Op::Cast(_));
        if is_in_outer && moves_a_position && seen.len() < MAX_VISITS && seen.insert(inst) {
            pending.extend(&function[inst].operands);
        }
    }
    false
}
