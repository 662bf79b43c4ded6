//! Sharpens the intervals of an outline's integers by what the analysis of its body cannot see: how a value from before
//! the loop was computed, and that a first-order recurrence is its start or its backedge value.

use itertools::Itertools;
use lanefold_analysis::Interval;
use lanefold_ir::{Function, Op, Type, Value};

use super::{Definition, OpRecipe, Outline, OutlineRecipe};

/// How many instructions deep to look into a value from before the loop.
const MAX_DEPTH: u32 = 4;

impl Outline<'_> {
    pub(super) fn sharpen_intervals(&mut self) {
        for value in self.values.keys() {
            self.values[value].interval = match &self.values[value].definition {
                &Definition::LiveIn(outside) => interval_outside(self.function, outside, MAX_DEPTH),
                Definition::Invariant(operation) => self.interval_of(operation),
                _ => continue,
            };
        }
        // A splice comes after its backedge value.
        for &id in &self.order {
            let (value, interval) = match &self.recipes[id] {
                OutlineRecipe::Widen(operation) => (operation.result, self.interval_of(operation)),
                OutlineRecipe::Splice(splice) => {
                    (splice.result, self.interval(splice.phi.start).union(self.interval(splice.phi.backedge)))
                }
                _ => continue,
            };
            self.values[value].interval = interval;
        }
    }

    fn interval_of(&self, operation: &OpRecipe) -> Interval {
        let operands = operation.operands.iter().map(|&operand| self.interval(operand)).collect_vec();
        let first = operation.operands.first().map_or(Type::Void, |&first| self.ty(first));
        Interval::of(&operation.op, operation.ty, first, &operands)
    }
}

fn interval_outside(function: &Function, value: Value, depth: u32) -> Interval {
    let ty = function.type_of(value);
    let is_arithmetic = |op: &Op| matches!(op, Op::Binary(_) | Op::Cast(_) | Op::Select | Op::Intrinsic(_));
    match (function.as_int(value), function.def(value)) {
        (Some(int), _) => Interval::exactly(int),
        (_, Some(data)) if depth > 0 && is_arithmetic(&data.op) && !ty.is_vector() => {
            let operands =
                data.operands.iter().map(|&it| interval_outside(function, it, depth - 1)).collect_vec();
            let first = data.operands.first().map_or(Type::Void, |&first| function.type_of(first));
            Interval::of(&data.op, ty, first, &operands)
        }
        _ => Interval::full(ty),
    }
}
