//! What is computed before the pieces: the count, and the conditions under which the graph has every dependence.

use itertools::Itertools;
use lanefold_analysis::{Claim, Expr, Exprs, Variance};
use lanefold_ir::{BinaryOp, Builder, Inst, Value};

use super::DistributeError;
use super::needs::Unsplit;
use crate::dag;
use crate::editor::Expander;

pub(super) struct Checks {
    exprs: Exprs,
    /// The backedges taken, as an `i64`.
    count: Expr,
    conditions: Vec<Expr>,
    /// What the conditions show.
    pub(super) claims: Vec<Claim>,
    /// The loop's invariant instructions that the expressions name, each after its operands.
    hoisted: Vec<Inst>,
    /// The iterations in a strip.
    pub(super) width: i128,
    /// Whether some arrays are only checked to be a strip apart.
    pub(super) needs_strips: bool,
}

impl Checks {
    pub(super) fn new(
        original: &Unsplit<'_>,
        width: i128,
        loads_after_storing: bool,
    ) -> Result<Checks, DistributeError> {
        let analysis = original.analysis;
        let mut exprs = analysis.exprs().clone();
        let count = exprs.zext(analysis.iterations().backedges, 64);
        let lanes = exprs.unsigned_range(count).1.saturating_add(1).min(width as u128) as u32;
        let in_any_order = analysis.assumptions_for_any_order().map(|assumption| (assumption, lanes));
        let against_in_place =
            if loads_after_storing { analysis.assumptions_against_in_place() } else { &[] };
        let not_in_place = against_in_place.iter().map(|assumption| (assumption, 1));
        let mut conditions = Vec::new();
        let mut claims = Vec::new();
        for (assumption, lanes) in in_any_order.chain(not_in_place) {
            let holds = assumption.condition(&mut exprs, lanes);
            if exprs.as_int(holds).is_none_or(|holds| holds.is_zero()) {
                conditions.push(holds);
                claims.push(assumption.claim());
            }
        }
        let conditions = conditions.into_iter().unique().collect_vec();
        let leaves = conditions.iter().chain([&count]).flat_map(|&e| exprs.leaves(e));
        let hoisted = dag::collect(original.function, leaves, |inst| original.holds(inst));

        let needs_strips = analysis.assumptions().iter().any(|it| matches!(it.claim(), Claim::Apart(..)));
        let longest_stride = (1 << (original.module.pointer_bits() - 2)) / width;
        let may_wrap = needs_strips
            && analysis
                .accesses()
                .iter()
                .filter_map(|it| it.stride)
                .any(|stride| stride.abs() > longest_stride);
        let is_invariant = |&inst: &Inst| {
            original.node(inst).is_some_and(|node| original.body[node].variance == Variance::Invariant)
        };
        let always_fails = conditions.iter().any(|&holds| exprs.as_int(holds).is_some());
        if always_fails || may_wrap || !hoisted.iter().all(is_invariant) {
            return Err(DistributeError::Uncheckable);
        }
        Ok(Checks { exprs, count, conditions, claims, hoisted, width, needs_strips })
    }

    /// Whether the loop may be longer than a strip.
    pub(super) fn may_fill_a_strip(&self) -> bool {
        self.exprs.unsigned_range(self.count).1 >= self.width as u128
    }

    /// Emits the count and, if anything is to be checked, whether all of it holds.
    pub(super) fn expand(self, builder: &mut Builder<'_>) -> (Value, Option<Value>) {
        let mut expander = Expander::new(self.exprs);
        for inst in self.hoisted {
            let mut data = builder.function[inst].clone();
            data.meta = data.meta.for_access();
            let copy = builder.insert(data);
            expander.leaves.redirect(builder.function, copy);
            expander.leaves.set(inst, copy.into());
        }
        let count = expander.expand(builder, self.count);
        // The address of an access that never runs may be poison.
        let frozen = self.conditions.into_iter().map(|holds| expander.exprs.freeze(holds)).collect_vec();
        let checks = frozen.into_iter().map(|holds| expander.expand(builder, holds)).collect_vec();
        (count, checks.into_iter().reduce(|all, check| builder.binary(BinaryOp::And, all, check)))
    }
}
