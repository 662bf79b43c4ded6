//! One loop, taken through the vectorizer a step at a time. It works on a copy of its function, so the module changes
//! only when the caller puts a lowered function back.

use std::borrow::Cow;
use std::sync::Arc;

use lanefold_analysis::{Body, Cycle, FunctionInfo, IdiomMatch, LoopAnalysis, Permissions, Refusal};
use lanefold_ir::{Block, Function, Inst, Module};
use lanefold_lowering::{LowerError, lower};
use lanefold_target::Target;
use lanefold_transforms::canonicalize_loop;
use lanefold_vplan::{Idiom, PASSES, Plan, PlanError, PlanOptions};

use crate::version::{Change, Version};

/// An innermost loop in canonical form, with its analysis.
///
/// ```
/// # let text = include_str!("../samples/delta.ll");
/// use lanefold::{AnalysedLoop, Target, Uf, Vf};
/// use lanefold::{analysis::Permissions, ir::Module, vplan::PlanOptions};
///
/// let mut module = Module::parse(text)?;
/// let id = module.find_function(b"delta").unwrap();
/// let header = AnalysedLoop::headers(&module[id])[0];
/// let analysed = AnalysedLoop::new(&module, &module[id], header, Permissions::empty())?;
/// assert_eq!(analysed.analysis().recurrences().next().unwrap().sink_after.len(), 1);
///
/// let plan = analysed.plan(&Target::named("neon")?, PlanOptions::new(Vf::new(4)?, Uf::ONE))?;
/// assert!(plan.dump(&module, analysed.function()).to_string().contains("first-order splice"));
/// let vectorized = analysed.lower(&plan)?;
/// module.replace_function(id, vectorized);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct AnalysedLoop<'a> {
    pub(crate) module: &'a Module,
    pub(crate) function: Cow<'a, Function>,
    pub(crate) info: Cow<'a, FunctionInfo>,
    pub(crate) analysis: LoopAnalysis,
}

impl<'a> AnalysedLoop<'a> {
    /// The headers of a function's innermost loops, in order.
    pub fn headers(function: &Function) -> Vec<Block> {
        let loops = FunctionInfo::new(function).loops;
        loops.loops().filter(|&id| loops.children(id).is_empty()).map(|id| loops.header(id)).collect()
    }

    /// Makes the loop at `header` canonical, in a copy of `function`, and analyses it. The error is for a loop whose
    /// control flow is beyond that; any other refusal is in [`analysis`](Self::analysis).
    pub fn new(
        module: &'a Module,
        function: &Function,
        header: Block,
        permissions: Permissions,
    ) -> Result<Self, Refusal> {
        let (function, info) = canonical_copy(function, &FunctionInfo::new(function), header)?;
        Self::of_canonical(module, Cow::Owned(function), Cow::Owned(info), header, permissions, &[])
    }

    /// Borrows the version if the loop is canonical there.
    pub(crate) fn in_version(
        module: &'a Module,
        Version { function, info, canonical }: &'a Version,
        header: Block,
        permissions: Permissions,
        idioms: &[Arc<dyn Idiom>],
    ) -> Result<Self, Refusal> {
        if canonical.contains(header) {
            return Self::of_canonical(
                module,
                Cow::Borrowed(function),
                Cow::Borrowed(info),
                header,
                permissions,
                idioms,
            );
        }
        let (function, info) = canonical_copy(function, info, header)?;
        Self::of_canonical(module, Cow::Owned(function), Cow::Owned(info), header, permissions, idioms)
    }

    fn of_canonical(
        module: &'a Module,
        function: Cow<'a, Function>,
        info: Cow<'a, FunctionInfo>,
        header: Block,
        permissions: Permissions,
        idioms: &[Arc<dyn Idiom>],
    ) -> Result<Self, Refusal> {
        let id = info.loops.with_header(header).ok_or_else(|| beyond(&function, header))?;
        let classify = |cycle: &Cycle, body: &Body| {
            idioms.iter().find_map(|idiom| {
                Some(IdiomMatch { name: idiom.name(), inputs: idiom.classify(cycle, body, &function)? })
            })
        };
        let analysis = LoopAnalysis::with_idioms(module, &function, &info, id, permissions, &classify)?;
        Ok(AnalysedLoop { module, function, info, analysis })
    }

    pub(crate) fn header(&self) -> Block {
        self.analysis.frame().header
    }

    /// The function, with the loop made canonical. The analysis and its plans refer to this.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The analysis.
    pub fn analysis(&self) -> &LoopAnalysis {
        &self.analysis
    }

    /// Builds a plan and runs every built-in pass on it.
    pub fn plan(&self, target: &Target, options: PlanOptions) -> Result<Plan, PlanError> {
        let mut plan = Plan::build(self.module, &self.function, &self.analysis, target, options)?;
        for pass in PASSES {
            pass.run(&mut plan, target);
        }
        Ok(plan)
    }

    /// The function with one of this loop's plans lowered into it.
    pub fn lower(self, plan: &Plan) -> Result<Function, LowerError> {
        let mut function = self.function.into_owned();
        lower(plan, &mut function).map(|()| function)
    }

    /// Leaves the plan to be lowered later, unless it is for an edited function.
    pub(crate) fn into_change(self, plan: Plan) -> Result<Change, LowerError> {
        Ok(match self.function {
            Cow::Borrowed(_) => Change::Plan(plan.into()),
            Cow::Owned(_) => Change::Function(self.lower(&plan)?.into()),
        })
    }
}

/// A copy of a function in which the loop at `header` is canonical.
fn canonical_copy(
    function: &Function,
    info: &FunctionInfo,
    header: Block,
) -> Result<(Function, FunctionInfo), Refusal> {
    let id = info.loops.with_header(header).ok_or_else(|| beyond(function, header))?;
    let mut copy = function.clone();
    canonicalize_loop(&mut copy, info, id).map_err(|_| beyond(function, header))?;
    let has_new_blocks = copy.block_capacity() > function.block_capacity();
    let info = if has_new_blocks { FunctionInfo::new(&copy) } else { info.clone() };
    Ok((copy, info))
}

fn beyond(function: &Function, header: Block) -> Refusal {
    Refusal::ControlFlow(function.terminator(header).unwrap_or(Inst::from_u32(0)))
}
