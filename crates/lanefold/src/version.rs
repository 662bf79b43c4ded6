//! A function between two edits, and the changes that lead to the next.
//!
//! What leaves a canonical loop goes through its exit phis, and lowering keeps those. So the plans of several such
//! loops can all be made on one version and lowered together, and no loop pays for the size of its function.

use cranelift_entity::EntitySet;
use lanefold_analysis::{FunctionInfo, Loop, is_small_nest};
use lanefold_ir::{Block, Function, Module};
use lanefold_lowering::{LowerError, lower};
use lanefold_transforms::{Original, canonicalize_loops_at};
use lanefold_vplan::Plan;

/// A function, and the analyses that hold for it.
pub(crate) struct Version {
    pub(crate) function: Function,
    pub(crate) info: FunctionInfo,
    /// The headers of the loops that are known to be canonical.
    pub(crate) canonical: EntitySet<Block>,
}

/// How a loop is to be vectorized.
pub(crate) enum Change {
    /// By a plan for the version as it stands.
    Plan(Box<Plan>),
    /// By an edited copy of the function, with its vector code in place.
    Function(Box<Function>),
}

impl Version {
    pub(crate) fn new(function: Function) -> Version {
        Version { info: FunctionInfo::new(&function), function, canonical: EntitySet::new() }
    }

    fn loop_at(&self, header: Block) -> Loop {
        self.info.loops.with_header(header).expect("the block heads a loop")
    }

    pub(crate) fn blocks(&self, header: Block) -> &[Block] {
        self.info.loops.blocks(self.loop_at(header))
    }

    pub(crate) fn is_innermost(&self, header: Block) -> bool {
        self.info.loops.children(self.loop_at(header)).is_empty()
    }

    /// The headers of the loop at `header` and of all those inside it.
    pub(crate) fn headers_in(&self, header: Block) -> impl Iterator<Item = Block> + '_ {
        self.blocks(header).iter().copied().filter(|&block| self.info.loops.with_header(block).is_some())
    }

    pub(crate) fn is_small_nest(&self, header: Block) -> bool {
        is_small_nest(&self.function, &self.info, self.loop_at(header))
    }

    /// The loop at `header` as a rewrite sees it, with no analysis.
    pub(crate) fn original<'a>(&'a self, module: &'a Module, header: Block) -> Original<'a> {
        Original::new(module, &self.function, &self.info, self.loop_at(header), None)
    }

    /// Makes the loops at `headers` canonical, where they allow it.
    pub(crate) fn canonicalize(&mut self, headers: &[Block]) {
        self.canonical.extend(canonicalize_loops_at(&mut self.function, &mut self.info, headers));
    }

    /// The function with plans for some of its loops lowered into it.
    pub(crate) fn lower(self, plans: impl IntoIterator<Item = Plan>) -> Result<Function, LowerError> {
        let mut function = self.function;
        for plan in plans {
            // A loop goes with an earlier one that turned out never to leave for it.
            if function.terminator(plan.frame().preheader).is_some() {
                lower(&plan, &mut function)?;
            }
        }
        Ok(function)
    }

    pub(crate) fn changed(self, change: Change) -> Result<Function, LowerError> {
        match change {
            Change::Plan(plan) => self.lower([*plan]),
            Change::Function(function) => Ok(*function),
        }
    }

    pub(crate) fn changed_copy(&self, change: Change) -> Result<Function, LowerError> {
        match change {
            Change::Plan(plan) => {
                let mut function = self.function.clone();
                lower(&plan, &mut function).map(|()| function)
            }
            Change::Function(function) => Ok(*function),
        }
    }

    pub(crate) fn after(self, change: Change) -> Result<Version, LowerError> {
        self.changed(change).map(Version::new)
    }
}
