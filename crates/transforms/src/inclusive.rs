//! Makes an induction of a counter that stands still in its last iteration, as that of Rust's `..=` does.
//!
//! ```text
//! more = i < last                          more = i < last
//! next = i + more                  =>      next = i + 1
//! repeat if more and next <= last          repeat if more and next <= last
//! ```
//!
//! The loop repeats only if `more` holds. So that may be assumed in the rest of the test, and in all that the next
//! iteration is handed.

use lanefold_analysis::conjuncts;
use lanefold_ir::{Builder, Function, Inst, Int, Op, Position, Type, Value};
use rustc_hash::FxHashSet;

use crate::editor::{self, Copies};
use crate::{Original, Proposal, Rewrite, dag, insts, settle};

/// A counter whose step depends on the loop's own test is an induction.
pub(crate) struct StepInclusiveRanges;

impl Rewrite for StepInclusiveRanges {
    fn name(&self) -> &str {
        "step-inclusive-ranges"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let function = original.function;
        let ends = original.analysis.and(original.ends())?;
        let branch = editor::last(function, ends.latch);
        let (Op::Branch, &[condition], &[yes, no]) =
            (&function[branch].op, &function[branch].operands[..], &function[branch].blocks[..])
        else {
            return None;
        };
        let stays = (yes != no).then_some(yes == ends.header)?;
        let parts = conjuncts(function, condition, stays);
        let &(test, holds) = parts.first()?;
        let test = test.inst().filter(|&test| matches!(function[test].op, Op::ICmp(_)))?;
        let counter =
            function.phis(ends.header).find(|&phi| function[test].operands.contains(&phi.into()))?;

        let handed = function.phis(ends.header).map(|phi| editor::incoming(function, phi, ends.latch));
        let is_pure =
            |inst| original.holds(inst) && function.effects(inst).is_empty() && function.is_repeatable(inst);
        let slice =
            dag::collect(function, handed.chain([condition]), |it| function[it].op != Op::Phi && is_pure(it));
        let mut decided = FxHashSet::default();
        for &inst in &slice {
            if agrees(function, inst, test).is_some()
                || insts::operand_insts(function, inst).any(|operand| decided.contains(&operand))
            {
                decided.insert(inst);
            }
        }
        if !decided.contains(&editor::incoming(function, counter, ends.latch).inst()?) {
            return None;
        }

        let mut editor = original.edit();
        let edited = editor.function();
        let mut copies = Copies::default();
        let mut known = Vec::new();
        let mut assumed = Vec::new();
        for inst in slice.into_iter().filter(|inst| decided.contains(inst)) {
            let copy = copies.copy(edited, inst, branch);
            let truth = agrees(function, inst, test).map(|agrees| agrees == holds);
            known.extend(truth.map(|truth| (copy, edited.constant(Int::new(1, truth.into())))));
            assumed.push(copy);
        }
        for phi in function.phis(ends.header) {
            let at = function[phi].blocks.iter().position(|&from| from == ends.latch)?;
            edited[phi].operands[at] = copies.get(function[phi].operands[at]);
        }
        let mut builder = Builder::new(edited, Position::Before(branch));
        builder.meta = function[branch].meta.location();
        let [rest, leaves]: [Value; 2] = [copies.get(condition), builder.number(Type::I1, (!stays).into())];
        let [if_true, if_false] = if holds { [rest, leaves] } else { [leaves, rest] };
        if parts.len() > 1 {
            edited[branch].operands[0] = builder.select(test.into(), if_true, if_false);
        }
        settle::fold(edited, &assumed, &known);
        Some(editor.finish())
    }
}

/// Whether an instruction is the comparison `test` or its inverse, if it is either.
fn agrees(function: &Function, inst: Inst, test: Inst) -> Option<bool> {
    let (&Op::ICmp(own), &Op::ICmp(tested)) = (&function[inst].op, &function[test].op) else { return None };
    let (operands, others) = (&function[inst].operands, &function[test].operands);
    let own = match operands == others {
        true => own,
        false => operands.iter().eq(others.iter().rev()).then(|| own.swapped())?,
    };
    (own == tested || own == tested.inverse()).then_some(own == tested)
}
