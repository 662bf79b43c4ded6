//! What a rewrite is given, and what it gives back.

use std::cell::Cell;

use lanefold_analysis::{Claim, FunctionInfo, Loop, LoopAnalysis, Refusal};
use lanefold_ir::{Block, Function, Inst, LoopHints, Module};

use crate::Editor;

/// A way to do the work of one loop by other loops.
///
/// The vectorizer offers a rewrite each loop of a function, and each loop that other rewrites propose for it. It never
/// offers a rewrite what comes of its own proposal.
pub trait Rewrite: Send + Sync {
    /// Its name in reports, in kebab case.
    fn name(&self) -> &str;

    /// Other loops for the same work, or `None` if the rewrite does not apply or cannot help. The proposal must refine
    /// the original function and leave its other loops alone. Whether it pays is not the rewrite's concern.
    fn propose(&self, original: &Original<'_>) -> Option<Proposal>;

    /// A proposal to take the place of the first, once that has vector code but its [`loops`](Proposal::loops) at the
    /// positions `scalar` have none. By default the first stands.
    fn revise(&self, original: &Original<'_>, scalar: &[usize]) -> Option<Proposal> {
        let _ = (original, scalar);
        None
    }
}

/// The loop that a rewrite is offered.
#[derive(Debug)]
pub struct Original<'a> {
    /// The module.
    pub module: &'a Module,
    /// The function.
    pub function: &'a Function,
    /// The function's control flow.
    pub info: &'a FunctionInfo,
    /// The loop, among `info.loops`.
    pub id: Loop,
    /// The loop's analysis, with its refusals. A loop that has one is canonical. An outer loop has none, nor has a loop
    /// with a call, another instruction that is never widened, or control flow that cannot be flattened.
    pub analysis: Option<&'a LoopAnalysis>,
    copies: Cell<usize>,
}

/// A function in which other loops do the work of one. [`Editor::finish`] makes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// The edited function.
    pub function: Function,
    /// The header of each loop to vectorize, in the order that they run, and its weight: how many iterations it runs
    /// for each one of the original's, or of each inner loop of a nest. A fallback is left out.
    pub loops: Vec<(Block, f64)>,
    /// What is checked at run time before those loops.
    pub checks: Vec<Check>,
    /// Whether the original's vector code is likely to fail a check, so that the proposal need only beat scalar code.
    pub rivals_scalar_loop: bool,
    /// The share of the iterations that the original loop is still expected to run, as scalar code.
    pub scalar_share: f64,
}

/// A condition that a proposal tests at run time. The original loop runs if it fails.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// An assumption of the original loop's analysis.
    Assumed(Claim),
    /// Any other, in words.
    Stated(String),
}

/// The blocks at the ends of an innermost loop that has a preheader and one latch.
#[derive(Clone, Copy)]
pub(crate) struct Ends {
    pub(crate) preheader: Block,
    pub(crate) header: Block,
    pub(crate) latch: Block,
}

impl<'a> Original<'a> {
    /// The loop `id` of a function, with its analysis if it has one.
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        info: &'a FunctionInfo,
        id: Loop,
        analysis: Option<&'a LoopAnalysis>,
    ) -> Original<'a> {
        Original { module, function, info, id, analysis, copies: Cell::new(0) }
    }

    /// The loop's hints.
    pub fn hints(&self) -> LoopHints {
        let branches =
            self.info.loops.latches(self.id).iter().filter_map(|&latch| self.function.terminator(latch));
        let mut hints = branches.map(|branch| self.module.loop_hints(&self.function[branch].meta));
        hints.find(|hints| *hints != LoopHints::default()).unwrap_or_default()
    }

    /// An editor for this loop. It copies the whole function, so decide first whether the rewrite applies.
    pub fn edit(&self) -> Editor {
        self.copies.set(self.copies.get() + 1);
        Editor::new(self.function.clone(), self.header())
    }

    /// How often [`edit`](Self::edit) has copied the function.
    pub fn copies(&self) -> usize {
        self.copies.get()
    }

    pub(crate) fn header(&self) -> Block {
        self.info.loops.header(self.id)
    }

    pub(crate) fn ends(&self) -> Option<Ends> {
        let loops = &self.info.loops;
        let (&[latch], []) = (loops.latches(self.id), loops.children(self.id)) else { return None };
        Some(Ends { preheader: loops.preheader(self.id)?, header: self.header(), latch })
    }

    pub(crate) fn insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.info.loops.blocks(self.id).iter().flat_map(|&block| self.function.insts(block))
    }

    pub(crate) fn holds(&self, inst: Inst) -> bool {
        self.function.block_of(inst).is_some_and(|block| self.info.loops.contains(self.id, block))
    }

    pub(crate) fn is_refused_for(&self, is_cause: impl Fn(&Refusal) -> bool) -> bool {
        self.analysis.is_some_and(|analysis| analysis.refusals().iter().any(is_cause))
    }

    /// Whether a cycle through a header phi keeps the loop scalar.
    pub(crate) fn has_serial_cycle(&self) -> bool {
        self.is_refused_for(|refusal| matches!(refusal, Refusal::SerialCycle(_) | Refusal::StrictFloat(_)))
    }
}

/// Takes a proposal for the loop at `header` whatever it costs, and returns whether there was one.
pub(crate) fn apply(
    module: &Module,
    function: &mut Function,
    info: &FunctionInfo,
    header: Block,
    propose: fn(&Original<'_>) -> Option<Proposal>,
) -> bool {
    let Some(id) = info.loops.with_header(header) else { return false };
    let Some(proposal) = propose(&Original::new(module, function, info, id, None)) else { return false };
    *function = proposal.function;
    true
}
