//! Guesses how often each block of a loop runs, and how often the loop does. Nothing here affects what is legal.
//!
//! A branch shares its block's frequency among its successors by its weights, which a profile or `__builtin_expect`
//! gives, and evenly if it has none.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Block, Effects, Function, IntPredicate, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::scope::Scope;
use crate::{Body, Exprs, FunctionInfo, Iterations, Loop, LoopAnalysis};

/// The weight of the branch into an inner loop, which mostly just guards against no iterations at all.
const ENTERS_INNER_LOOP: f32 = 15.0;
/// The iterations of a search that has the look of a short one.
const SHORT_SEARCH: f32 = 3.0;
/// The iterations of a loop that is left only for rare events.
const BETWEEN_RARE_EVENTS: f32 = 256.0;
/// The iterations, for each run of the code around a loop, below which the loop is cold.
const COLD: f32 = 2.0;
/// How many instructions to follow back from a loop's starts, and how many blocks from its preheader.
const MAX_VISITS: usize = 64;

/// How often the parts of a loop are likely to run.
#[derive(Clone, Debug)]
pub struct Frequencies {
    blocks: FxHashMap<Block, f32>,
    forks: f32,
    trip_count: Option<f32>,
    entry_chance: f32,
}

impl Frequencies {
    /// The trip count of a loop about which nothing is known. It is a multiple of every likely VF×UF.
    pub const LONG: u128 = 1024;

    pub(crate) fn new(scope: Scope<'_>, iterations: &Iterations, body: &Body, exprs: &Exprs) -> Frequencies {
        let mut found = Frequencies::by_branches(scope);
        if scope.function.terminator(scope.latch).is_some_and(|it| scope.function[it].meta.is_seldom_left()) {
            return Frequencies { trip_count: Some(BETWEEN_RARE_EVENTS), ..found };
        }
        let is_short = !iterations.searches.is_empty() && (ends_soon(scope, iterations) || resumes(scope));
        found.trip_count =
            found.trip_count.or(is_short.then_some(SHORT_SEARCH)).or_else(|| by_shifts(body, exprs));
        found
    }

    /// What its branches alone say of a loop, if it and all loops inside it are canonical.
    pub fn of_loop(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        id: Loop,
    ) -> Option<Frequencies> {
        Scope::new(module, function, info, id).map(Frequencies::by_branches)
    }

    fn by_branches(scope: Scope<'_>) -> Frequencies {
        let Scope { module, function, header, info, .. } = scope;
        let loops = &info.loops;
        let mut blocks = FxHashMap::from_iter([(header, 1.0)]);
        let mut forks = 0.0;
        // The chance that an iteration is the last, if every exit has weights.
        let mut leaving = Some(0.0);
        for &block in scope.blocks() {
            let frequency = blocks[&block];
            // The blocks of an inner loop count for one of its iterations, and its exits share the entry's frequency.
            let own = loops.innermost(block).expect("the block is in a loop");
            let successors = function.successors(block);
            let branch = function.terminator(block).expect("a block ends in a terminator");
            let known = module.branch_weights(&function[branch].meta);
            let known = known.filter(|weights| weights.len() == successors.len());
            // Adding one keeps a weight of zero from meaning never.
            let enters_a_loop = |next| scope.inner_loops().any(|inner| loops.preheader(inner) == Some(next));
            let guess = |at: usize| if enters_a_loop(successors[at]) { ENTERS_INNER_LOOP } else { 1.0 };
            let weight = |at: usize| known.as_ref().map_or(guess(at), |weights| weights[at] as f32 + 1.0);
            let (inside, outside): (Vec<_>, Vec<_>) =
                (0..successors.len()).partition(|&at| loops.contains(own, successors[at]));
            let stays: f32 = inside.iter().map(|&at| weight(at)).sum();
            let leaves: f32 = outside.iter().map(|&at| weight(at)).sum();
            for &at in inside.iter().filter(|&&at| successors[at] != loops.header(own)) {
                *blocks.entry(successors[at]).or_default() += frequency * weight(at) / stays;
            }
            if own != scope.id {
                let share = blocks[&loops.header(own)] / loops.exits(own).len() as f32;
                for &at in &outside {
                    *blocks.entry(successors[at]).or_default() += share;
                }
                continue;
            }
            if !scope.successors(block).all_equal() {
                forks += frequency;
            }
            if !outside.is_empty() {
                let chance = known.is_some().then_some(frequency * leaves / (leaves + stays));
                leaving = leaving.zip(chance).map(|(so_far, chance)| so_far + chance);
            }
        }
        let trip_count = leaving.filter(|&chance| chance > 0.0).map(f32::recip);
        Frequencies { blocks, forks, trip_count, entry_chance: entry_chance(scope) }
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

    /// Whether branch weights say that the loop is reached so seldom that its iterations add up to next to nothing.
    pub fn is_cold(&self) -> bool {
        self.entry_chance * self.trip_count.unwrap_or(Frequencies::LONG as f32) < COLD
    }
}

impl LoopAnalysis {
    /// The iterations to reckon with: [`Frequencies::LONG`], unless the loop is known or likely to run fewer.
    pub fn likely_trip_count(&self) -> u128 {
        let backedges = self.iterations().backedges;
        let most = match self.exprs().signed_range(backedges) {
            // With `min(n, 21)` iterations the backedges wrap around only if `n` is 0, when no such loop is entered.
            (-1, high @ 0..) => high.unsigned_abs() + 1,
            _ => self.exprs().unsigned_range(backedges).1.saturating_add(1),
        };
        let likely = self.frequencies().trip_count().map_or(most, |count| count.round().max(1.0) as u128);
        likely.min(most).min(Frequencies::LONG)
    }

    /// Whether an exit depends on data, and nothing tells how soon it is taken.
    pub fn is_search_of_unknown_length(&self) -> bool {
        !self.iterations().searches.is_empty() && self.frequencies().trip_count().is_none()
    }
}

/// The iterations after which a shift by an induction has crossed its whole word, as when a bit reader refills.
fn by_shifts(body: &Body, exprs: &Exprs) -> Option<f32> {
    let iterations = body.nodes().filter_map(|node| {
        let shift = &body[node];
        if !matches!(shift.op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)) {
            return None;
        }
        // A shift that has a formula of its own has no operands.
        let by = body.def(*shift.operands.get(1)?)?;
        let amount = by.formula.as_ref()?;
        let step = exprs.as_int(amount.step)?.signed().unsigned_abs();
        // An amount that is taken modulo the width has a formula too, which holds only until it wraps.
        let is_masked = by.op == Op::Binary(BinaryOp::And);
        (step > 0 && !is_masked).then(|| u128::from(exprs.bits(amount.step)).div_ceil(step))
    });
    iterations.min().map(|count| count as f32)
}

/// The chance of passing the weighted branches that guard the loop.
fn entry_chance(scope: Scope<'_>) -> f32 {
    let Scope { module, function, info, preheader, .. } = scope;
    let mut chance = 1.0;
    for block in std::iter::successors(Some(preheader), |&it| info.dominators.immediate(it)).take(MAX_VISITS)
    {
        let &[from] = info.cfg.predecessors(block) else { continue };
        // However seldom an earlier loop takes its exit, it does so in the end.
        if info.loops.innermost(from).is_some_and(|earlier| !info.loops.contains(earlier, block)) {
            continue;
        }
        let branch = function.terminator(from).expect("a block ends in a terminator");
        let Some(weights) = module.branch_weights(&function[branch].meta) else { continue };
        let at = function.successors(from).iter().position(|&next| next == block);
        if let Some(&weight) = at.and_then(|at| weights.get(at)) {
            chance *= (weight as f32 + 1.0) / weights.iter().map(|&it| it as f32 + 1.0).sum::<f32>();
        }
    }
    chance
}

/// Whether a search has no bound, and either stops at the first greater or lesser element, as in sorts and decoders,
/// or reads no memory, as when it shifts a number until nothing is left.
fn ends_soon(scope: Scope<'_>, iterations: &Iterations) -> bool {
    let function = scope.function;
    let tests_order = |&block: &Block| {
        let branch = function.terminator(block).expect("a block ends in a terminator");
        let condition = function[branch].operands.first().and_then(|condition| condition.inst());
        condition.is_some_and(|compare| match function[compare].op {
            Op::ICmp(predicate) => !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne),
            _ => matches!(function[compare].op, Op::FCmp(_)),
        })
    };
    let reads = || scope.insts().any(|inst| function[inst].op.effects().intersects(Effects::READS));
    !iterations.is_bounded && (iterations.searches.iter().any(tests_order) || !reads())
}

/// Whether the loop starts from what it computed the last time that the loop around it ran it, as one does that cuts a
/// text into words.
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
