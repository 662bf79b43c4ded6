//! Derives the conditions under which two accesses of a nest never touch the same byte, or do so only in the same lane, or
//! only in the same iteration of their inner loops. The addresses that one access takes are called its *walk*.

use std::cmp::Ordering;

use itertools::Itertools;
use lanefold_ir::IntPredicate;

use super::spans::Span;
use super::{Meeting, Separator, Walk};
use crate::iterations::is_false;
use crate::{Expr, InnerLoopId};

/// Two addresses are neighbours if they are at most this many steps and this many bytes apart.
const NEAR_STEPS: i128 = 4;
const NEAR_BYTES: i128 = 64;
/// A row of constant length is expected to hold an inner loop of unknown length only if it has this many elements.
const LEAST_ROW: u128 = 8;

impl Separator<'_, '_> {
    /// The best test for two walks from one base. They `are_alike` if they have one type and one block. Checks
    /// that could hardly ever pass are not offered.
    pub(super) fn in_one_array(&mut self, x: &Walk, y: &Walk, are_alike: bool) -> Option<(Meeting, Expr)> {
        let gap = self.exprs().sub(y.start, x.start);
        let start_together = self.exprs().is_zero(gap);
        let apart = self.extents_apart(x, y).filter(|_| !start_together);
        if let Some(holds) = apart.filter(|&holds| self.constant(holds).is_some_and(|bit| bit != 0)) {
            return Some((Meeting::Never, holds));
        }
        if x.lane != y.lane && start_together {
            return Some((Meeting::SameLane, self.apart_after_first_lane(x, y)?));
        }
        if x.lane == y.lane && self.exprs().is_zero(x.lane) && start_together {
            return (are_alike && x.inner == y.inner).then_some(Meeting::SameStep).zip(self.never_returns(x));
        }
        if x.lane != y.lane || self.exprs().is_zero(x.lane) {
            return apart.map(|holds| (Meeting::Never, holds));
        }
        // A row that is made of other rows is mostly not among them, and can then stay in registers.
        let stands = |walk: &Walk| walk.inner.iter().all(|&(_, step)| self.evolution.exprs.is_zero(step));
        if are_alike && stands(x) != stands(y) && apart.is_some() {
            return apart.map(|holds| (Meeting::Never, holds));
        }
        let mut steps = [x.lane].into_iter().chain(x.inner.iter().chain(&y.inner).map(|&(_, step)| step));
        let are_neighbours = steps.any(|step| self.in_steps(gap, step).is_some());
        match (self.cells_apart(x, y, gap), apart.filter(|_| !are_neighbours)) {
            (Some(cells), Some(apart)) => Some((Meeting::SameLane, self.exprs().or(cells, apart))),
            (Some(cells), None) => Some((Meeting::SameLane, cells)),
            (None, apart) => apart.map(|holds| (Meeting::Never, holds)),
        }
    }

    /// A gap as a few steps and a few bytes, if it is that.
    fn in_steps(&mut self, gap: Expr, step: Expr) -> Option<(i128, i128)> {
        let mut splits = Vec::new();
        for count in -NEAR_STEPS..=NEAR_STEPS {
            let whole = self.exprs().scale(step, count);
            let rest = self.exprs().sub(gap, whole);
            splits.extend(
                self.constant(rest).filter(|rest| rest.abs() <= NEAR_BYTES).map(|rest| (count, rest)),
            );
        }
        splits.into_iter().min_by_key(|&(count, rest)| (rest.abs(), count.abs()))
    }

    /// That all the bytes of one walk lie apart from all those of the other.
    pub(super) fn extents_apart(&mut self, x: &Walk, y: &Walk) -> Option<Expr> {
        self.conditions.clear();
        let backedges = self.iterations.backedges;
        let [x, y] = [self.extent(x, backedges)?, self.extent(y, backedges)?];
        self.require_apart(x, y);
        Some(self.all_conditions())
    }

    /// The same for a row and a column that start at one element, but for that element.
    fn apart_after_first_lane(&mut self, x: &Walk, y: &Walk) -> Option<Expr> {
        if !x.inner.is_empty() || !y.inner.is_empty() {
            return None;
        }
        self.conditions.clear();
        let zero = self.number(0);
        let one = self.number(1);
        let backedges = self.iterations.backedges;
        let fewer = self.exprs().umax(backedges, one);
        let fewer = self.exprs().sub(fewer, one);
        let [x_rest, y_rest] =
            [x, y].map(|it| Walk { start: self.exprs().add(it.start, it.lane), ..it.clone() });
        let [x_first, y_first] = [self.extent(x, zero)?, self.extent(y, zero)?];
        let [x_rest, y_rest] = [self.extent(&x_rest, fewer)?, self.extent(&y_rest, fewer)?];
        for (a, b) in [(x_first, y_rest), (x_rest, y_first), (x_rest, y_rest)] {
            self.require_apart(a, b);
        }
        Some(self.all_conditions())
    }

    /// That each lane stays in a cell of one lane step. An inner loop either moves within the cell, or by whole rows
    /// that are each as long as the cells of all the lanes.
    fn cells_apart(&mut self, x: &Walk, y: &Walk, gap: Expr) -> Option<Expr> {
        self.conditions.clear();
        let cell = self.magnitude(x.lane);
        let mut rows = Vec::new();
        let mut spans = Vec::new();
        for walk in [x, y] {
            let mut span = Span { low: self.number(0), high: self.number(walk.size) };
            for &(id, step) in &walk.inner {
                match self.compare(step, x.lane) {
                    _ if self.exprs().is_zero(step) => {}
                    Ordering::Less if self.has_room(id, step, x.lane) => span = self.swept(span, id, step)?,
                    Ordering::Greater => rows.push(self.bounded_row(id, step)?),
                    _ => return None,
                }
            }
            spans.push(span);
        }
        self.require_small(gap);
        let offset = match rows.iter().copied().min_by(|&a, &b| self.compare(a, b)) {
            Some(row) => self.within_row(gap, row, &rows, cell),
            None if self.constant(x.lane).is_none()
                && self.in_steps(gap, x.lane).is_some_and(|it| it.0 != 0) =>
            {
                return None;
            }
            None => gap,
        };
        let exprs = self.exprs();
        let moved = Span { low: exprs.add(spans[1].low, offset), high: exprs.add(spans[1].high, offset) };
        let low = exprs.smin(spans[0].low, moved.low);
        let high = exprs.smax(spans[0].high, moved.high);
        let width = exprs.sub(high, low);
        self.require(IntPredicate::Ule, width, cell);
        self.travel(x.lane, self.iterations.backedges);
        Some(self.all_conditions()).filter(|&holds| !is_false(self.exprs(), holds))
    }

    fn has_room(&self, id: InnerLoopId, step: Expr, lane: Expr) -> bool {
        let is_count_known = self.most[id].is_some_and(|(most, _)| self.constant(most).is_some());
        let constants = self.constant(step).zip(self.constant(lane));
        is_count_known
            || constants.is_none_or(|(step, lane)| LEAST_ROW * step.unsigned_abs() <= lane.unsigned_abs())
    }

    /// A step from row to row. An address of 64 bits takes too long to wrap to need a bound on the count.
    fn bounded_row(&mut self, id: InnerLoopId, step: Expr) -> Option<Expr> {
        let most = if self.bits >= 64 { self.number(1 << (self.bits / 2 - 3)) } else { self.most_of(id)? };
        self.travel(step, most);
        Some(step)
    }

    /// What is left of a gap after whole rows. Requires that all `rows` are multiples of `row`, and that it has a cell
    /// for each lane.
    fn within_row(&mut self, gap: Expr, row: Expr, rows: &[Expr], cell: Expr) -> Expr {
        let length = self.magnitude(row);
        let zero = self.number(0);
        for &other in rows.iter().unique().filter(|&&other| other != row) {
            let rest = self.remainder(other, length);
            self.require(IntPredicate::Eq, rest, zero);
        }
        let cells = self.exprs().udiv(length, cell);
        self.require(IntPredicate::Ult, self.iterations.backedges, cells);
        match self.in_steps(gap, row) {
            Some((_, bytes)) => self.number(bytes),
            None => self.remainder(gap, length),
        }
    }

    /// That a walk touches other bytes in each iteration of its inner loops.
    fn never_returns(&mut self, walk: &Walk) -> Option<Expr> {
        self.conditions.clear();
        let steps = walk.inner.iter().copied().sorted_by(|a, b| self.compare(a.1, b.1)).collect_vec();
        if steps.is_empty() || steps.iter().tuple_windows().any(|(a, b)| self.compare(a.1, b.1).is_eq()) {
            return None;
        }
        let mut span = Span { low: self.number(0), high: self.number(walk.size) };
        for (id, step) in steps {
            let width = self.exprs().sub(span.high, span.low);
            let pace = self.magnitude(step);
            self.require(IntPredicate::Ule, width, pace);
            span = self.swept(span, id, step)?;
        }
        Some(self.all_conditions())
    }

    /// A guess at which of two steps is the longer. It only picks the test, which then checks.
    fn compare(&self, a: Expr, b: Expr) -> Ordering {
        let size = |e| (self.evolution.exprs.degree(e), self.constant(e).map(i128::unsigned_abs));
        size(a).cmp(&size(b))
    }
}
