//! Builds the first plan for a loop that its analysis accepts.
//!
//! ```text
//! entry -> checks -> main loop -> narrower loops -> scalar.ph -> the scalar loop
//!                        \______________\_________> exit
//! ```
//!
//! Each loop is a *stage*. It takes the number of iterations done and the scalar value of every phi, and hands the
//! same on, so stages compose freely. Inductions are never handed on: each is a formula of that number.

mod algebra;
mod bits;
mod carriers;
mod compress;
mod division;
mod exclusive;
mod extremum;
mod filters;
mod invariants;
mod keep_last;
mod linear;
mod masked;
mod memory;
mod recurrences;
mod reductions;
mod repeated;
mod scans;
mod serial;
mod skeleton;
mod stage;
mod traits;
mod values;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use lanefold_analysis::{Body, Expr, Exprs, LoopAnalysis, NodeId};
use lanefold_ir::{Function, Inst, Module, Type};
use lanefold_target::Target;

pub use traits::Traits;

use crate::plan::Tidiness;
use crate::{Emitter, Plan, RecipeId, Role, Uf, Vf, VpBlock};

/// About the expressions that a loop and its checks have.
const EXPRESSIONS: usize = 192;

/// Which plan to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlanOptions {
    vf: Vf,
    uf: Uf,
    folds_tail: bool,
    has_epilogues: bool,
    replicates_predicated: bool,
    reduces_in_loop: bool,
}

impl PlanOptions {
    /// One vector loop of this shape, followed by the scalar loop.
    pub fn new(vf: Vf, uf: Uf) -> PlanOptions {
        PlanOptions {
            vf,
            uf,
            folds_tail: false,
            has_epilogues: false,
            replicates_predicated: false,
            reduces_in_loop: false,
        }
    }

    /// Whether the last pass runs under a mask. It is ignored unless [`Traits::can_fold_tail`].
    pub fn fold_tail(self, folds_tail: bool) -> PlanOptions {
        PlanOptions { folds_tail, ..self }
    }

    /// Whether narrower vector loops take what the main one leaves.
    pub fn vector_epilogues(self, has_epilogues: bool) -> PlanOptions {
        PlanOptions { has_epilogues, ..self }
    }

    /// Whether replicate regions take the place of masked intrinsics and safe divisors.
    pub fn replicate_predicated(self, replicates_predicated: bool) -> PlanOptions {
        PlanOptions { replicates_predicated, ..self }
    }

    /// Whether every reduction folds each vector into a scalar, and not only those that gain by it.
    pub fn reduce_in_loop(self, reduces_in_loop: bool) -> PlanOptions {
        PlanOptions { reduces_in_loop, ..self }
    }
}

/// Why there is no plan of the shape asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The analysis refused the loop.
    #[error("the loop cannot be vectorized: {0}")]
    Refused(lanefold_analysis::Refusal),
    /// A dependence is shorter than VF×UF.
    #[error("a dependence allows at most {0} iterations side by side")]
    TooWide(u32),
}

impl Plan {
    /// The plan for a loop, before any pass. [`PASSES`](crate::PASSES) finish it.
    pub fn build(
        module: &Module,
        function: &Function,
        analysis: &LoopAnalysis,
        target: &Target,
        options: PlanOptions,
    ) -> Result<Plan, PlanError> {
        if let Some(refusal) = analysis.refusals().first() {
            return Err(PlanError::Refused(refusal.clone()));
        }
        if options.vf.get() * options.uf.get() > analysis.max_width() {
            return Err(PlanError::TooWide(analysis.max_width()));
        }
        let (exprs, backedges) = (analysis.exprs().clone(), analysis.iterations().backedges);
        let (least, most) = exprs.unsigned_range(backedges);
        let least = if analysis.iterations().searches.is_empty() { least } else { 0 };
        let nodes = analysis.body().nodes().next_back().map_or(0, |last| last.index() + 1);
        let room = nodes * (options.uf.get() as usize + 2 * usize::from(options.has_epilogues));
        let mut plan = Plan::new(analysis.frame(), (least.saturating_add(1), most.saturating_add(1)), room);
        plan.has_checks = !analysis.assumptions().is_empty();
        plan.ends_soon = traits::ends_soon(analysis);
        let entry = plan.create_block("entry", []);
        plan.blocks_mut().push(entry);
        let (mut invariants, mut expanded) = (SecondaryMap::new(), SecondaryMap::new());
        expanded.resize(EXPRESSIONS);
        invariants.resize(nodes);
        let mut builder = Builder {
            module,
            function,
            analysis,
            body: analysis.body(),
            target,
            options,
            traits: Traits::new(module, analysis),
            index: Type::int(exprs.bits(backedges)),
            exprs,
            plan,
            entry,
            block: entry,
            origin: function.terminator(analysis.frame().latch),
            invariants,
            expanded,
        };
        builder.skeleton();
        // The emitter folds as it goes.
        builder.plan.tidiness = Tidiness::FOLDED;
        Ok(builder.plan)
    }
}

/// What all stages of one plan share.
struct Builder<'a> {
    module: &'a Module,
    function: &'a Function,
    analysis: &'a LoopAnalysis,
    body: &'a Body,
    target: &'a Target,
    options: PlanOptions,
    traits: Traits,
    /// The type that counts iterations.
    index: Type,
    exprs: Exprs,
    plan: Plan,
    entry: VpBlock,
    /// Where recipes go now, and the instruction that they serve.
    block: VpBlock,
    origin: Option<Inst>,
    invariants: SecondaryMap<NodeId, Option<RecipeId>>,
    expanded: SecondaryMap<Expr, PackedOption<RecipeId>>,
}

impl Builder<'_> {
    fn emit(&mut self) -> Emitter<'_> {
        self.emit_in(self.block)
    }

    fn emit_as(&mut self, role: Role) -> Emitter<'_> {
        self.emit().with_role(role)
    }

    fn emit_in(&mut self, block: VpBlock) -> Emitter<'_> {
        Emitter { origin: self.origin, ..Emitter::new(&mut self.plan, block) }
    }

    /// Puts a block next in the order, and goes on there.
    fn enter(&mut self, block: VpBlock) {
        self.plan.blocks_mut().push(block);
        self.block = block;
    }

    /// Ends the current block with a jump to a new one, and goes on there.
    fn continue_in(&mut self, name: &'static str) -> VpBlock {
        let block = self.plan.create_block(name, []);
        self.emit().jump(block, &[]);
        self.enter(block);
        block
    }

    /// A mask as an integer, with lane 0 in bit 0. It has at most 128 lanes.
    fn mask_bits(&mut self, mask: RecipeId) -> RecipeId {
        let mask = if self.module.is_little_endian() { mask } else { self.emit().reverse(mask) };
        let bits = Type::int(self.plan[mask].ty.lanes());
        self.emit().op(lanefold_ir::Op::Cast(lanefold_ir::CastOp::BitCast), bits, &[mask])
    }
}
