//! The options of a run, and the run itself. Functions are independent, so the output does not depend on threads.

use std::fmt;
use std::sync::Arc;

use lanefold_analysis::MAX_WIDTH;
use lanefold_ir::{Function, FunctionId, Module};
use lanefold_target::{Processor, Target, VectorLibrary};
use lanefold_transforms::Rewrite;
use lanefold_vplan::outline::Outline;
use lanefold_vplan::{
    CostModel, Idiom, Plan, ShapeError, Strategy, TableCostModel, Tail, Uf, Vf, pass_names, strategy_names,
};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::{Error, PassContext, Report, job};

/// How much a [`Report`] says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// Each loop's outcome, and its first blockers.
    #[default]
    Verdicts,
    /// Also every blocker, remedies, phis, checks, candidates, the dependence graph and the finished plan.
    Explanations,
    /// Also the plan after every pass.
    Trace,
}

#[derive(Clone)]
pub(crate) struct UserPass {
    pub(crate) after: String,
    pub(crate) name: String,
    pub(crate) run: Arc<PlanPass>,
}

type PlanPass = dyn Fn(&mut Plan, PassContext<'_>) + Send + Sync;
type OutlinePass = dyn Fn(&mut Outline<'_>, PassContext<'_>) + Send + Sync;

/// The vectorizer, with its options.
#[derive(Clone)]
#[must_use]
pub struct Vectorizer {
    pub(crate) vf: Option<Vf>,
    pub(crate) uf: Option<Uf>,
    pub(crate) tail: Tail,
    pub(crate) target: Option<Target>,
    pub(crate) processor: Option<Processor>,
    pub(crate) library: Option<VectorLibrary>,
    function: Option<String>,
    pub(crate) replicates_predicated: bool,
    pub(crate) reduces_in_loop: bool,
    pub(crate) reassociates: bool,
    pub(crate) reads_ahead: bool,
    pub(crate) obeys_nounroll: bool,
    pub(crate) weighs_size: bool,
    threads: usize,
    pub(crate) verifies_plans: bool,
    pub(crate) detail: Detail,
    pub(crate) advises: bool,
    pub(crate) cost_model: Arc<dyn CostModel>,
    pub(crate) passes: Vec<UserPass>,
    pub(crate) rewrites: Vec<Arc<dyn Rewrite>>,
    pub(crate) outline_passes: Vec<(String, Arc<OutlinePass>)>,
    pub(crate) idioms: Vec<Arc<dyn Idiom>>,
    pub(crate) strategies: Vec<Arc<dyn Strategy>>,
    pub(crate) preferred: Vec<String>,
}

impl Vectorizer {
    /// A vectorizer that leaves every choice to the cost model.
    pub fn new() -> Vectorizer {
        Vectorizer {
            vf: None,
            uf: None,
            tail: Tail::Auto,
            target: None,
            processor: None,
            library: None,
            function: None,
            replicates_predicated: false,
            reduces_in_loop: false,
            reassociates: false,
            reads_ahead: true,
            obeys_nounroll: false,
            weighs_size: false,
            threads: 1,
            verifies_plans: false,
            detail: Detail::Verdicts,
            advises: false,
            cost_model: Arc::new(TableCostModel::default()),
            passes: Vec::new(),
            rewrites: Vec::new(),
            outline_passes: Vec::new(),
            idioms: Vec::new(),
            strategies: Vec::new(),
            preferred: Vec::new(),
        }
    }

    /// Uses this VF whatever it costs, lowered as far as a dependence demands.
    pub fn vf(self, vf: Vf) -> Vectorizer {
        Vectorizer { vf: Some(vf), ..self }
    }

    /// Uses this UF whatever it costs, lowered as far as a dependence demands.
    pub fn uf(self, uf: Uf) -> Vectorizer {
        Vectorizer { uf: Some(uf), ..self }
    }

    /// Says what happens to the last iterations.
    pub fn tail(self, tail: Tail) -> Vectorizer {
        Vectorizer { tail, ..self }
    }

    /// Plans for this target, and not for each function's own.
    pub fn target(self, target: Target) -> Vectorizer {
        Vectorizer { target: Some(target), ..self }
    }

    /// Takes the timings from this processor. The instruction set stays the target's.
    pub fn processor(self, processor: Processor) -> Vectorizer {
        Vectorizer { processor: Some(processor), ..self }
    }

    /// Calls this library's vector functions for maths functions. The program must be linked with it.
    pub fn vector_library(self, library: VectorLibrary) -> Vectorizer {
        Vectorizer { library: Some(library), ..self }
    }

    /// Leaves every other function alone.
    pub fn function(self, name: &str) -> Vectorizer {
        Vectorizer { function: Some(name.to_owned()), ..self }
    }

    /// Uses replicate regions in place of masked intrinsics and safe divisors.
    pub fn replicate_predicated(self, replicates_predicated: bool) -> Vectorizer {
        Vectorizer { replicates_predicated, ..self }
    }

    /// Folds each vector of a reduction into a scalar inside the loop.
    pub fn reduce_in_loop(self, reduces_in_loop: bool) -> Vectorizer {
        Vectorizer { reduces_in_loop, ..self }
    }

    /// Reorders the float operations of cycles even where the IR lacks `reassoc` and `nsz`.
    pub fn reassociate(self, reassociates: bool) -> Vectorizer {
        Vectorizer { reassociates, ..self }
    }

    /// Whether a search may read past its exit, and a guarded field with its record, within a page. They may by default,
    /// unless their function is sanitized.
    pub fn read_ahead(self, reads_ahead: bool) -> Vectorizer {
        Vectorizer { reads_ahead, ..self }
    }

    /// Whether `llvm.loop.unroll.disable` holds UF to 1. By default it does not, because `-fno-unroll-loops`, the usual
    /// way to get IR for a vectorizer, puts it on every loop. The output keeps it in either case.
    pub fn obey_nounroll(self, obeys_nounroll: bool) -> Vectorizer {
        Vectorizer { obeys_nounroll, ..self }
    }

    /// Whether vector code has to earn its size in every function, as suits `-O2`. By default it has to only in cold code
    /// and under `optsize`. The costs in a report then include a charge for size.
    pub fn weigh_size(self, weighs_size: bool) -> Vectorizer {
        Vectorizer { weighs_size, ..self }
    }

    /// Works on this many functions at once.
    pub fn threads(self, threads: usize) -> Vectorizer {
        Vectorizer { threads, ..self }
    }

    /// Verifies every plan after every pass, and not only the chosen plan at the end.
    pub fn verify_plans(self, verifies_plans: bool) -> Vectorizer {
        Vectorizer { verifies_plans, ..self }
    }

    /// Says how much the report holds.
    pub fn detail(self, detail: Detail) -> Vectorizer {
        Vectorizer { detail, ..self }
    }

    /// Tries every [`Remedy`](crate::Remedy) on every loop, to fill in its [`advice`](crate::LoopReport::advice). That
    /// takes several times as long, and does not change the output. Without it, [`Detail::Explanations`] tries only the
    /// remedies that a blocker calls for.
    pub fn advise(self, advises: bool) -> Vectorizer {
        Vectorizer { advises, ..self }
    }

    /// Whether reports say what is checked at run time.
    pub(crate) fn lists_checks(&self) -> bool {
        self.advises || self.detail > Detail::Verdicts
    }

    /// Replaces the cost model.
    pub fn cost_model(self, model: impl CostModel + 'static) -> Vectorizer {
        Vectorizer { cost_model: Arc::new(model), ..self }
    }

    /// Runs a pass of your own on every plan, after the point `after` of [`pass_names`]. The plan is verified after it.
    pub fn pass_after(
        self,
        after: &str,
        name: &str,
        pass: impl Fn(&mut Plan) + Send + Sync + 'static,
    ) -> Vectorizer {
        self.plan_pass(after, name, move |plan, _| pass(plan))
    }

    /// The same, for a pass that also sees the loop's analysis and the target.
    pub fn plan_pass(
        mut self,
        after: &str,
        name: &str,
        pass: impl Fn(&mut Plan, PassContext<'_>) + Send + Sync + 'static,
    ) -> Vectorizer {
        self.passes.push(UserPass { after: after.to_owned(), name: name.to_owned(), run: Arc::new(pass) });
        self
    }

    /// Offers each loop to a rewrite of your own, after the built-in ones. What it proposes is kept if it is cheaper.
    pub fn rewrite(mut self, rewrite: impl Rewrite + 'static) -> Vectorizer {
        self.rewrites.push(Arc::new(rewrite));
        self
    }

    /// Runs a pass of your own on each loop's outline, before any plan is built. The outline is verified after it.
    pub fn outline_pass(
        mut self,
        name: &str,
        pass: impl Fn(&mut Outline<'_>, PassContext<'_>) + Send + Sync + 'static,
    ) -> Vectorizer {
        self.outline_passes.push((name.to_owned(), Arc::new(pass)));
        self
    }

    /// Teaches it a kind of cycle. Idioms are asked in the order that they were added, and before the built-in ones.
    pub fn idiom(mut self, idiom: impl Idiom + 'static) -> Vectorizer {
        self.idioms.push(Arc::new(idiom));
        self
    }

    /// Adds a way to do some recipes, which the cost model prices beside the built-in ones.
    pub fn strategy(mut self, strategy: impl Strategy + 'static) -> Vectorizer {
        self.strategies.push(Arc::new(strategy));
        self
    }

    /// Takes the strategy of this name wherever it applies, whatever it costs, unless one that was preferred earlier
    /// applies too. The names are [`strategy_names`] and those of your own.
    pub fn prefer(mut self, strategy: &str) -> Vectorizer {
        self.preferred.push(strategy.to_owned());
        self
    }

    /// Vectorizes the module's loops. A function in which none is vectorized stays exactly as it was.
    pub fn run(&self, module: &mut Module) -> Result<Report, Error> {
        let (functions, report) = self.process(module)?;
        for (id, function) in functions {
            module.replace_function(id, function);
        }
        Ok(report)
    }

    /// The new functions, and the report on all.
    pub(crate) fn process(&self, module: &Module) -> Result<(Vec<(FunctionId, Function)>, Report), Error> {
        let ids = self.functions(module)?;
        let work = |&id: &FunctionId| job::process(self, module, &module[id]);
        let threads = self.threads.min(ids.len());
        let results: Vec<_> = if threads > 1
            && let Ok(pool) = ThreadPoolBuilder::new().num_threads(threads).build()
        {
            // Functions differ so much in size that each is a task of its own.
            pool.install(|| ids.par_iter().with_max_len(1).map(work).collect())
        } else {
            ids.iter().map(work).collect()
        };
        let mut functions = Vec::new();
        let mut report = Report::default();
        for (id, (function, own)) in ids.into_iter().zip(results) {
            functions.extend(function.map(|function| (id, function)));
            report.loops.extend(own.loops);
            report.faults.extend(own.faults);
        }
        Ok((functions, report))
    }

    /// The functions to work on, in order, if the options make sense.
    fn functions(&self, module: &Module) -> Result<Vec<FunctionId>, Error> {
        if self.vf.map_or(1, Vf::get) * self.uf.map_or(1, Uf::get) > MAX_WIDTH {
            return Err(ShapeError::Width.into());
        }
        if let Some(pass) = self.passes.iter().find(|pass| !pass_names().contains(&pass.after.as_str())) {
            return Err(Error::NoSuchPlanPass(pass.after.clone()));
        }
        let own = self.strategies.iter().map(|it| it.name()).chain(self.idioms.iter().map(Strategy::name));
        let known = Vec::from_iter(own.chain(strategy_names().iter().copied()));
        if let Some(name) = self.preferred.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::NoSuchStrategy(name.clone()));
        }
        let Some(name) = &self.function else { return Ok(module.functions().collect()) };
        Ok(vec![module.find_function(name.as_bytes()).ok_or_else(|| Error::NoSuchFunction(name.clone()))?])
    }
}

impl Default for Vectorizer {
    fn default() -> Vectorizer {
        Vectorizer::new()
    }
}

impl fmt::Debug for Vectorizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vectorizer")
            .field("vf", &self.vf)
            .field("uf", &self.uf)
            .field("tail", &self.tail)
            .finish_non_exhaustive()
    }
}
