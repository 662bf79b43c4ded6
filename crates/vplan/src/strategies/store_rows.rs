//! Stores of neighbouring elements in rows that are far apart, or that only some iterations write. A
//! [transpose](super::transpose) brings each lane's elements together, and the lane stores them at once.
//!
//! ```text
//! store %x, a[i][k] if %m              <a0 a1>, <b0 b1> = transpose of <%x>, <%y>
//! store %y, a[i][k + 1] if %m    =>    store <a0 a1>, (%m[0] ? &a[i][k] : scratch)
//!                                      store <b0 b1>, (%m[1] ? &a[i + 1][k] : scratch)
//! ```
//!
//! Only elements with one mask are stored together, so no byte is written that the scalar loop leaves alone.

use itertools::Itertools;
use lanefold_ir::{Op, Type};

use super::interleave;
use super::masked::Diversion;
use super::transpose::{longest_row, rows, rows_of_columns, tiles};
use crate::outline::{AccessRecipe, InterleaveRecipe};
use crate::{LoopBuilder, Needs, Pace, Role, Site};

pub(super) fn applies(group: &InterleaveRecipe, site: &Site<'_>) -> bool {
    let first = &group.members[0];
    let has_rows =
        first.is_store() && longest_row(first, site) > 1 && runs(group).iter().any(|run| run.len() > 1);
    // A tail is folded to keep the code small, which a test for each lane would undo.
    has_rows && site.pace != Pace::Folded && !interleave::is_never_worse(group, site)
}

/// The stores by address, cut wherever there is a gap or the mask changes.
fn runs(group: &InterleaveRecipe) -> Vec<Vec<&AccessRecipe>> {
    let by_field = group.by_field();
    let runs = by_field.chunk_by(|(a, a_field), (b, b_field)| a_field + 1 == *b_field && a.mask == b.mask);
    runs.map(|run| run.iter().map(|&(store, _)| store).collect()).collect()
}

pub(super) fn expand(group: &InterleaveRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    for run in runs(group) {
        store_run(&run, builder);
    }
    Needs::default()
}

fn store_run(run: &[&AccessRecipe], builder: &mut LoopBuilder<'_>) {
    let first = run[0];
    let mut pieces = Vec::new();
    for tile in tiles(run, longest_row(first, &builder.site())) {
        let columns = tile.iter().map(|store| builder.vector(store.value)).collect_vec();
        pieces.push((
            tile[0],
            rows_of_columns(&mut builder.emit_as(Role::Transpose), columns, first.access.size),
        ));
    }
    let diversion = Diversion::new(first, run.len() as u32, builder);
    for (row, lane) in rows(first, builder, 0).into_iter().zip(0..) {
        let row = diversion.address(&mut builder.emit(), lane, row);
        for (store, rows) in &pieces {
            let elements = rows.take(&mut builder.emit_as(Role::Transpose), lane);
            let emit = &mut builder.emit();
            let offset = emit.number(Type::I32, store.access.offset - first.access.offset);
            let address = emit.advance(row, offset);
            emit.op(Op::Store(store.lane_alignment()), Type::Void, &[elements, address]);
        }
    }
}
