//! Chooses a strategy for each recipe of an outline, and builds the plan that they expand to.
//!
//! Where several strategies apply, the whole loop is built and priced with each in turn, while the other recipes keep
//! the best that is known for them. A price in context sees what a price in isolation cannot: which unit is the busiest,
//! how often a mask is set, and which lanes are scalars already.
//!
//! Recipes of one type with the same candidates share one decision. There are few such classes however long the loop is,
//! so the time stays linear. Narrower loops take the best of the main loop's ranking that applies to them.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_analysis::{LoopAnalysis, Refusal};
use lanefold_ir::{Function, Module, Type};
use lanefold_target::Target;
use log::debug;
use rustc_hash::FxHashMap;

use crate::outline::{Outline, OutlineId, OutlineRecipe};
use crate::strategies::{BUILT_IN, REDUCE_IN_LOOP, REPLICATE_REGION};
use crate::{CostModel, PASSES, Pace, Plan, PlanOptions, Site, Strategy, TableCostModel, expand};

/// The share of the best cost so far that a later strategy must get under. It keeps rounding from deciding a tie.
const BETTER: f64 = 0.999;
/// How often the decisions are gone through. When one changes, those before it were made beside a strategy that has gone.
const ROUNDS: usize = 2;

/// Why there is no plan of the shape asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The analysis refused the loop.
    #[error("the loop cannot be vectorized: {0}")]
    Refused(Refusal),
    /// A dependence is shorter than VF×UF, or the loop is a nest and UF is not 1.
    #[error("a dependence allows at most {0} iterations side by side")]
    TooWide(u32),
    /// A cycle was recognized by an idiom whose expansion the planner was not given.
    #[error("no strategy applies to `{0}`")]
    NoStrategy(String),
}

/// The strategies that may be used for one outline on one processor.
pub struct Planner<'a> {
    pub(crate) outline: &'a Outline<'a>,
    pub(crate) target: &'a Target,
    /// The earlier wins a tie.
    strategies: Vec<&'a dyn Strategy>,
    /// The names of those that are taken wherever they apply, the most preferred first.
    preferred: Vec<&'a str>,
    /// Whether strategies are priced even where preferences leave nothing to decide.
    prices_all: bool,
}

/// The strategies for an outline's recipes, at one VF.
#[derive(Clone, Debug)]
pub struct Choices {
    decisions: Vec<Decision>,
    decision_of: SecondaryMap<OutlineId, usize>,
}

#[derive(Clone, Debug)]
struct Decision {
    /// The positions of the strategies that apply, the one taken first, each with the cost of the loop under it.
    ranking: Vec<(usize, Option<f64>)>,
}

impl Decision {
    fn taken(&self) -> usize {
        self.ranking[0].0
    }
}

/// Each recipe of an outline, in order, with its strategy in one vector loop.
pub(crate) type Selection<'a> = Vec<(OutlineId, &'a dyn Strategy)>;

impl<'a> Planner<'a> {
    /// A planner with the built-in strategies.
    pub fn new(outline: &'a Outline<'a>, target: &'a Target) -> Planner<'a> {
        let strategies = BUILT_IN.iter().map(|strategy| strategy as &dyn Strategy).collect();
        Planner { outline, target, strategies, preferred: Vec::new(), prices_all: true }
    }

    /// Adds a strategy, which wins a tie against those before it.
    pub fn add(&mut self, strategy: &'a dyn Strategy) {
        self.strategies.insert(0, strategy);
    }

    /// Takes the strategy of this name wherever it applies, unless one that was preferred earlier does.
    pub fn prefer(&mut self, name: &'a str) {
        self.preferred.push(name);
    }

    /// Saves the trial plans for a recipe whose strategies are ranked by preference alone. No choice changes, but
    /// [`ranking`](Self::ranking) has no costs for it.
    pub fn price_only_to_choose(&mut self) {
        self.prices_all = false;
    }

    /// Chooses for the main loop of `options`. `price` gets each trial plan as it is built, before any pass.
    pub fn choose<E: From<PlanError>>(
        &self,
        options: PlanOptions,
        mut price: impl FnMut(Plan) -> Result<f64, E>,
    ) -> Result<Choices, E> {
        let mut choices = self.candidates(options)?;
        let needs_price =
            |&&(strategy, _): &&_| self.prices_all || self.preference(strategy, options) == usize::MAX;
        let is_open = |decision: &Decision| decision.ranking.iter().filter(needs_price).count() > 1;
        let open = choices.decisions.iter().positions(is_open).collect_vec();
        let mut cost = None;
        for _ in 0..ROUNDS {
            let mut is_settled = true;
            for &at in &open {
                let before = choices.decisions[at].taken();
                cost = self.decide(options, &mut choices, at, cost, &mut price)?;
                is_settled &= at == open[0] || choices.decisions[at].taken() == before;
            }
            if is_settled {
                break;
            }
        }
        Ok(choices)
    }

    /// Ranks one decision's strategies, and gives the loop's new cost. `cost` is the old one, if it is known.
    fn decide<E: From<PlanError>>(
        &self,
        options: PlanOptions,
        choices: &mut Choices,
        at: usize,
        cost: Option<f64>,
        price: &mut impl FnMut(Plan) -> Result<f64, E>,
    ) -> Result<Option<f64>, E> {
        let before = choices.decisions[at].clone();
        let mut priced = Vec::new();
        for &(strategy, _) in &before.ranking {
            choices.decisions[at].ranking = vec![(strategy, None)];
            let cost = match cost {
                Some(cost) if strategy == before.taken() => cost,
                _ => price(self.build(options, choices)?)?,
            };
            debug!("VF {}: {cost:.3} cycles with `{}`", options.vf, self.strategies[strategy].name());
            priced.push((strategy, cost));
        }
        choices.decisions[at].ranking = self.rank(priced, options);
        Ok(choices.decisions[at].ranking[0].1)
    }

    /// The plan for these choices, before any pass. [`PASSES`] finish it.
    pub fn build(&self, options: PlanOptions, choices: &Choices) -> Result<Plan, PlanError> {
        let mut limit = self.outline.analysis.max_width();
        // Uniform values come from the first lane, which in a later part may lie past the end.
        if self.outline.analysis.is_nest() {
            limit = limit.min(options.vf.get());
        }
        if options.vf.get() * options.uf.get() > limit {
            return Err(PlanError::TooWide(limit));
        }
        Ok(expand::plan(self, options, choices))
    }

    /// The strategies that apply to a recipe, the one taken first. If there are several, each has the loop's cost.
    pub fn ranking(&self, choices: &Choices, recipe: OutlineId) -> Vec<(&'static str, Option<f64>)> {
        let ranking = &choices.decisions[choices.decision_of[recipe]].ranking;
        ranking.iter().map(|&(strategy, cost)| (self.strategies[strategy].name(), cost)).collect()
    }

    /// One decision for each class of recipes, with its candidates not yet priced.
    fn candidates(&self, options: PlanOptions) -> Result<Choices, PlanError> {
        let site = self.main_site(options);
        let mut choices = Choices { decisions: Vec::new(), decision_of: SecondaryMap::new() };
        let mut classes = FxHashMap::default();
        for (id, recipe) in self.outline.recipes() {
            let mut candidates =
                self.strategies.iter().positions(|it| it.applies(recipe, &site)).collect_vec();
            if candidates.is_empty() {
                return Err(PlanError::NoStrategy(self.outline.line(id)));
            }
            candidates.sort_by_key(|&strategy| self.preference(strategy, options));
            let class = classes.entry((candidates, self.likeness(recipe)));
            choices.decision_of[id] = *class.or_insert_with_key(|(candidates, _)| {
                let ranking = candidates.iter().map(|&strategy| (strategy, None)).collect();
                choices.decisions.push(Decision { ranking });
                choices.decisions.len() - 1
            });
        }
        Ok(choices)
    }

    /// What recipes must have in common, besides their candidates, to share a decision.
    fn likeness(&self, recipe: &OutlineRecipe) -> (Option<Type>, bool, bool) {
        match recipe.accesses().first() {
            Some(first) => (Some(first.access.ty), first.is_store(), first.address.is_some()),
            None => (recipe.results().first().map(|&result| self.outline.ty(result)), false, false),
        }
    }

    /// Preferred strategies first, and then the cheaper before the dearer.
    fn rank(&self, mut priced: Vec<(usize, f64)>, options: PlanOptions) -> Vec<(usize, Option<f64>)> {
        let mut ranking = Vec::new();
        while let Some(&(first, _)) = priced.first() {
            let mut best = 0;
            for (at, &(_, cost)) in priced.iter().enumerate() {
                if self.preference(first, options) == usize::MAX && cost < BETTER * priced[best].1 {
                    best = at;
                }
            }
            let (strategy, cost) = priced.remove(best);
            ranking.push((strategy, Some(cost)));
        }
        ranking
    }

    /// A strategy's place among the preferred ones. All others come last.
    fn preference(&self, strategy: usize, options: PlanOptions) -> usize {
        let by_options =
            [(options.replicates_predicated, REPLICATE_REGION), (options.reduces_in_loop, REDUCE_IN_LOOP)];
        let by_options = by_options.into_iter().filter(|&(is_on, _)| is_on).map(|(_, name)| name);
        let name = self.strategies[strategy].name();
        self.preferred.iter().copied().chain(by_options).position(|it| it == name).unwrap_or(usize::MAX)
    }

    pub(crate) fn main_site(&self, options: PlanOptions) -> Site<'a> {
        let is_folded = options.folds_tail && self.outline.traits.can_fold_tail;
        let pace = if is_folded { Pace::Folded } else { Pace::Whole };
        let Planner { outline, target, .. } = *self;
        Site { outline, target, vf: options.vf.get(), pace, is_main: true, uf: options.uf.get() }
    }

    /// The strategy for each recipe in one of the plan's loops.
    pub(crate) fn select(&self, choices: &Choices, site: &Site<'_>) -> Selection<'a> {
        let mut selection = Vec::new();
        for (id, recipe) in self.outline.recipes() {
            let ranking = &choices.decisions[choices.decision_of[id]].ranking;
            let ranked = ranking.iter().map(|&(strategy, _)| self.strategies[strategy]);
            let strategy = ranked.chain(self.strategies.iter().copied()).find(|it| it.applies(recipe, site));
            selection.push((id, strategy.expect("a recipe that has a strategy in one loop has one in all")));
        }
        selection
    }
}

impl Plan {
    /// The plan for a loop, with the built-in strategies that [`TableCostModel`] chooses, before any pass.
    /// [`PASSES`] finish it.
    pub fn build(
        module: &Module,
        function: &Function,
        analysis: &LoopAnalysis,
        target: &Target,
        options: PlanOptions,
    ) -> Result<Plan, PlanError> {
        let outline = Outline::new(module, function, analysis)?;
        let planner = Planner::new(&outline, target);
        let model = TableCostModel::default();
        let scalar = model.scalar_cost(function, analysis, target);
        let choices = planner.choose(options, |mut plan| {
            for pass in PASSES {
                pass.run(&mut plan, target);
            }
            Ok::<_, PlanError>(model.plan_cost(&plan, target, scalar))
        })?;
        planner.build(options, &choices)
    }
}
