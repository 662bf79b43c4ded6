//! The IR-to-IR passes, by name, for running alone.

use std::fmt;
use std::str::FromStr;

use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Block, Function, Module};
use lanefold_target::Target;
use lanefold_transforms as transforms;

use crate::{AnalysedLoop, Error};

/// A pass from IR to IR.
#[derive(Clone, Copy, Debug)]
pub struct ScalarPass {
    name: &'static str,
    summary: &'static str,
    run: fn(&Module, &mut Function, &Target) -> bool,
}

impl ScalarPass {
    /// Every pass.
    pub const ALL: &[ScalarPass] = &[
        ScalarPass {
            name: "canonicalize",
            summary: "give each loop a preheader, one latch, dedicated exits and exit phis",
            run: |_, function, _| transforms::canonicalize_loops(function),
        },
        ScalarPass {
            name: "rematerialize",
            summary: "recompute scalars in the blocks that use them",
            run: |module, function, _| transforms::rematerialize(module, function),
        },
        ScalarPass {
            name: "forward-stores",
            summary: "turn a load of what the last iteration stored into a phi",
            run: |module, function, _| {
                in_each_loop(function, |function, header| {
                    transforms::forward_stores(module, function, header)
                })
            },
        },
        ScalarPass {
            name: "carry-loads",
            summary: "turn a load at the best index so far into a phi",
            run: |module, function, _| {
                in_each_loop(function, |function, header| transforms::carry_loads(module, function, header))
            },
        },
        ScalarPass {
            name: "distribute",
            summary: "split a loop's serial cycles from its parallel work",
            run: |module, function, _| {
                in_each_loop(function, |function, header| {
                    transforms::distribute(module, function, header).is_ok()
                })
            },
        },
        ScalarPass {
            name: "interchange",
            summary: "move an outer loop inside its inner loops, a strip at a time",
            run: |module, function, _| {
                in_each_nest(function, |function, header| {
                    transforms::interchange(module, function, header).is_ok()
                })
            },
        },
        ScalarPass {
            name: "roll",
            summary: "roll like statements up into short loops",
            run: |module, function, _| transforms::roll(module, function),
        },
        ScalarPass {
            name: "speculate-phis",
            summary: "turn an operation on phis into a phi of operations, where some fold",
            run: |module, function, _| transforms::speculate_phis(module, function),
        },
        ScalarPass {
            name: "sink-operands",
            summary: "clone operands that the target folds next to their users",
            run: |_, function, target| transforms::sink_operands(function, target),
        },
    ];

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in a line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Runs it on every function, for `target` or else each function's own, and says whether anything changed.
    pub fn run(&self, module: &mut Module, target: Option<&Target>) -> Result<bool, Error> {
        let mut changed = Vec::new();
        for id in module.functions().filter(|&id| !module[id].attributes().no_optimize) {
            let mut function = module[id].clone();
            let target = target.cloned().unwrap_or_else(|| Target::for_function(module, &function));
            if (self.run)(module, &mut function, &target) {
                let name = || String::from_utf8_lossy(function.name()).into_owned();
                module
                    .verify(&function)
                    .map_err(|error| Error::Fault { function: name(), message: error.to_string() })?;
                changed.push((id, function));
            }
        }
        let is_changed = !changed.is_empty();
        for (id, function) in changed {
            module.replace_function(id, function);
        }
        Ok(is_changed)
    }
}

/// Runs a loop pass on each innermost loop, made canonical first, and says whether the pass changed any.
fn in_each_loop(function: &mut Function, pass: impl Fn(&mut Function, Block) -> bool) -> bool {
    transforms::canonicalize_loops(function);
    AnalysedLoop::headers(function).into_iter().filter(|&header| pass(function, header)).count() > 0
}

/// Runs a pass on each loop that holds innermost loops and no others, and says whether it changed any.
fn in_each_nest(function: &mut Function, pass: impl Fn(&mut Function, Block) -> bool) -> bool {
    let loops = FunctionInfo::new(function).loops;
    let is_innermost = |id| loops.children(id).is_empty();
    let nests =
        loops.loops().filter(|&id| !is_innermost(id) && loops.children(id).iter().copied().all(is_innermost));
    nests.filter(|&id| pass(function, loops.header(id))).count() > 0
}

impl PartialEq for ScalarPass {
    fn eq(&self, other: &ScalarPass) -> bool {
        self.name == other.name
    }
}

impl Eq for ScalarPass {}

impl FromStr for ScalarPass {
    type Err = Error;
    fn from_str(name: &str) -> Result<ScalarPass, Error> {
        ScalarPass::ALL
            .iter()
            .copied()
            .find(|pass| pass.name == name)
            .ok_or_else(|| Error::NoSuchScalarPass(name.to_owned()))
    }
}

impl fmt::Display for ScalarPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
