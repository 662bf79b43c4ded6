//! Rolls like statements up into short loops, whose iterations the vectorizer then takes as lanes. The statements may
//! have been a loop that a compiler unrolled, or have been written out by hand.
//!
//! ```text
//! p = a[0] + a[1];  q = a[0] - a[1]           for k in 0..2:
//! r = a[8] + a[9];  s = a[8] - a[9]             t[k] = a[8k] + a[8k + 1];  t[2 + k] = a[8k] - a[8k + 1]
//! b[0] = 3 * p;  b[1] = 5 * q            =>   for k in 0..4:
//! b[2] = 7 * r;  b[3] = 9 * s                   b[k] = [3, 5, 7, 9][k] * t[[0, 2, 1, 3][k]]
//! ```
//!
//! 1. A block is cut into [stretches](stretch) that hold only arithmetic and plain loads and stores.
//! 2. [Bundles](bundles) of like instructions grow from [seeds](seeds), such as adjacent stores, towards their operands.
//!    Where the operands are not alike, they are sorted into [classes](likeness), from which more bundles grow.
//! 3. Bundles whose lanes feed each other one for one share a loop. Any other use ends a [stage](stages), as between the
//!    rows and the columns of a transform.
//! 4. Each stage is [emitted](emit) as a loop. What differs between its iterations comes from a constant table, and values
//!    pass between stages through a stack buffer, as do bundled phis between iterations. Vector code has constant addresses there, so LLVM keeps it in registers.

mod bundles;
mod emit;
mod likeness;
mod search;
mod seeds;
mod stages;
mod stretch;

use itertools::Itertools;
use lanefold_analysis::{Aliasing, Claim, Cycle, CycleKind, FunctionInfo};
use lanefold_ir::{Block, Function, Inst, Module, Op};
use log::{debug, trace};

use self::bundles::Bundles;
use self::search::Interleaving;
use self::stages::Step;
use self::stretch::Stretch;
use crate::{Original, Proposal, Rewrite};

/// The rewrite, for the body of an innermost loop. It leaves that loop with the new ones inside it.
pub(crate) struct Roll;

impl Rewrite for Roll {
    fn name(&self) -> &str {
        "roll"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        // Without an analysis the loop has no price to compare with.
        let analysis = original.analysis?;
        let Original { module, function, info, id, .. } = *original;
        let starts = info.loops.blocks(id).iter().flat_map(|&block| Rollable::starts(function, block));
        let keeps_its_order = |cycle: &Cycle| matches!(cycle.kind, CycleKind::Ordered | CycleKind::Serial);
        let is_serial = !analysis.refusals().is_empty() || analysis.cycles().iter().any(keeps_its_order);
        // A price does not see the latency of phis that pass through the buffer, so it would flatter them beside vector code.
        let is_fair = |it: Rollable| is_serial || it.bundles.iter().all(|(_, it)| it.op != Op::Phi);
        let starts = starts
            .filter(|&start| Rollable::find(module, function, info, start).is_some_and(is_fair))
            .collect_vec();
        if starts.is_empty() {
            return None;
        }
        let mut editor = original.edit();
        roll_each(module, editor.function(), &starts);
        let mut proposal = editor.finish();
        // An iteration that works on a whole row is hardly one element away from the next.
        proposal.rivals_scalar_loop = analysis
            .assumptions()
            .iter()
            .any(|it| matches!(it.claim(), Claim::UnitStride(_)) || it.is_likely_to_fail());
        Some(proposal)
    }
}

/// The like statements of one stretch, and the loops that they can become.
#[derive(Debug)]
pub struct Rollable {
    stretch: Stretch,
    bundles: Bundles,
    steps: Vec<Step>,
}

impl Rollable {
    /// The first instruction of each stretch of a block that is long enough to be searched.
    pub fn starts(function: &Function, block: Block) -> Vec<Inst> {
        stretch::starts(function, block)
    }

    /// What can be rolled up in the stretch that begins at `start`, if anything can.
    pub fn find(module: &Module, function: &Function, info: &FunctionInfo, start: Inst) -> Option<Rollable> {
        let stretch = Stretch::new(module, function, info, start)?;
        let block = stretch.block;
        for interleaving in [Interleaving::Allowed, Interleaving::Forbidden] {
            let ways = search::find(function, &stretch, interleaving);
            if ways.is_empty() {
                break;
            }
            for bundles in ways {
                for (id, bundle) in bundles.iter() {
                    let members = bundle.insts().map(|inst| module.display_value(function, inst.into()));
                    trace!("{id} is {:?} of {}", bundle.op, members.format(" "));
                }
                let aliasing = Aliasing::in_block(module, function, info, block);
                match stages::schedule(function, &stretch, &bundles, aliasing) {
                    Some(steps) => return Some(Rollable { stretch, bundles, steps }),
                    None => debug!("the like statements of {block} depend on each other in a cycle"),
                }
            }
        }
        None
    }

    /// Makes the loops, in the function that it was found in or a copy. Gives the header and the trip count of each.
    pub fn roll(&self, module: &Module, function: &mut Function) -> Vec<(Block, f64)> {
        emit::emit(module, function, self)
    }
}

/// Rolls up all the like statements of a function, whatever that costs. Returns whether there were any.
pub fn roll(module: &Module, function: &mut Function) -> bool {
    let starts = function.blocks().flat_map(|block| Rollable::starts(function, block)).collect_vec();
    roll_each(module, function, &starts)
}

fn roll_each(module: &Module, function: &mut Function, starts: &[Inst]) -> bool {
    let mut has_changed = false;
    let mut info = FunctionInfo::new(function);
    for &start in starts {
        if let Some(rollable) = Rollable::find(module, function, &info, start) {
            rollable.roll(module, function);
            info = FunctionInfo::new(function);
            has_changed = true;
        }
    }
    has_changed
}
