//! The maps `x -> A * x + b` of a recurrence of higher order, such as a biquad's.
//!
//! ```text
//! y = t + a1 * y1 + a2 * y2;  y2 = y1;  y1 = y      =>      A = | a1 a2 |    b = | t |
//!                                                               | 1  0  |        | 0 |
//! ```

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Map, pick};
use crate::outline::CycleRecipe;
use crate::strategies::algebra::{multiply, multiply_add};
use crate::strategies::linear::{Form, coefficient};
use crate::{Emitter, LoopBuilder, RecipeId, Role};

/// For each phi, its next value as a form: a row of `A`, and then its element of `b`.
pub(super) struct Affine(Vec<Form>);

impl Affine {
    /// The map of one iteration, found by taking the forms of the phis through the cycle.
    pub(super) fn of(cycle: &CycleRecipe, builder: &mut LoopBuilder<'_>) -> Affine {
        let order = cycle.phis.len();
        let ty = builder.outline().ty(cycle.phi().value);
        let only = |part: usize, value| (0..=order).map(|at| (at == part).then_some(value)).collect::<Form>();
        let one = builder.emit().number(ty, 1);
        let mut forms: FxHashMap<_, _> =
            cycle.phis.iter().enumerate().map(|(at, phi)| (phi.value, only(at, one))).collect();
        for link in &cycle.operations {
            let form_of = |&operand| {
                forms.get(&operand).cloned().unwrap_or_else(|| only(order, builder.value(operand)))
            };
            let operands = link.operands.iter().map(form_of).collect_vec();
            let emit = &mut builder.emit_as(Role::Linear);
            forms.insert(
                link.result,
                (0..=order).map(|part| coefficient(emit, &link.op, ty, &operands, part)).collect(),
            );
        }
        let mut rows = cycle.phis.iter().map(|phi| forms[&phi.backedge].clone()).collect_vec();
        for entry in rows.iter_mut().flatten().flatten() {
            // A factor of zero would spread poison to a phi that never meets it.
            let is_constant = builder.emit().plan().as_constant(*entry).is_some();
            let frozen = if is_constant { *entry } else { builder.emit().freeze(*entry) };
            *entry = builder.spread(frozen);
        }
        for &phi in &cycle.phis {
            builder.freeze_start(phi);
        }
        Affine(rows)
    }
}

impl Map for Affine {
    fn pick(&self, emit: &mut Emitter<'_>, lanes: &[Option<u32>]) -> Affine {
        let ty = emit.ty(self.0.iter().flatten().find_map(|&entry| entry).expect("a cycle has a factor"));
        let zero = emit.number(ty, 0);
        let mut rows = self.0.clone();
        for (at, row) in rows.iter_mut().enumerate() {
            if lanes.contains(&None) {
                row[at].get_or_insert(zero);
            }
            for (part, entry) in row.iter_mut().enumerate() {
                *entry = entry.map(|vector| pick(emit, vector, lanes, (part == at).into()));
            }
        }
        Affine(rows)
    }

    fn after(&self, emit: &mut Emitter<'_>, earlier: &Affine) -> Affine {
        let order = self.0.len();
        let mut rows = Vec::new();
        for row in &self.0 {
            let column = |part: usize| earlier.0.iter().map(move |row| row[part]);
            let entry = |part| dot(emit, row, column(part), row[part].filter(|_| part == order));
            rows.push((0..=order).map(entry).collect());
        }
        Affine(rows)
    }

    fn apply(&self, emit: &mut Emitter<'_>, state: &[RecipeId]) -> Vec<RecipeId> {
        let next = self.0.iter().map(|row| dot(emit, row, state.iter().copied().map(Some), row[state.len()]));
        next.map(|lanes| lanes.expect("each phi of a cycle depends on one")).collect()
    }
}

/// `start` plus the products of a row of `A` with a column. `None` is zero.
fn dot(
    emit: &mut Emitter<'_>,
    row: &Form,
    column: impl Iterator<Item = Option<RecipeId>>,
    start: Option<RecipeId>,
) -> Option<RecipeId> {
    let mut sum = start;
    for (a, x) in row.iter().zip(column).filter_map(|(&a, x)| a.zip(x)) {
        sum = Some(match sum {
            Some(sum) => multiply_add(emit, a, x, sum),
            None => multiply(emit, a, x),
        });
    }
    sum
}
