//! Computes the range of bytes that an access covers in a nest, as expressions.
//!
//! Address arithmetic can wrap, so each step also records the bounds under which it does not.

use itertools::Itertools;
use lanefold_ir::{IntPredicate, Type};

use super::{Separator, Walk};
use crate::levels::Levels;
use crate::{Expr, Exprs, InnerLoopId};

/// The offsets `low..high`.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) low: Expr,
    pub(super) high: Expr,
}

impl<'b> Separator<'_, 'b> {
    /// The addresses that a walk touches in the lanes `0..=last_lane`.
    pub(super) fn extent(&mut self, walk: &Walk, last_lane: Expr) -> Option<Span> {
        let ty = Type::int(self.bits);
        let base = self.exprs().value(walk.base, ty);
        let first = self.exprs().add(base, walk.start);
        let mut span = Span { low: first, high: self.exprs().offset(first, walk.size) };
        for &(id, step) in &walk.inner {
            span = self.swept(span, id, step)?;
        }
        let travel = self.travel(walk.lane, last_lane);
        Some(self.sum(span, travel))
    }

    /// What a span covers as an inner loop moves it.
    pub(super) fn swept(&mut self, span: Span, id: InnerLoopId, step: Expr) -> Option<Span> {
        if self.exprs().is_zero(step) {
            return Some(span);
        }
        let most = self.most_of(id)?;
        let travel = self.travel(step, most);
        Some(self.sum(span, travel))
    }

    pub(super) fn most_of(&mut self, id: InnerLoopId) -> Option<Expr> {
        let (most, holds) = self.most[id]?;
        self.conditions.push(holds);
        Some(most)
    }

    /// The greatest value of an inner loop's count. In a triangle, that is at one end of each loop around it.
    pub(super) fn greatest_count(&mut self, levels: &mut Levels<'b>, id: InnerLoopId) -> Option<Expr> {
        let count = levels.backedges(self.evolution, id)?;
        self.conditions = count.conditions;
        for &need in &count.line.needs {
            self.conditions.push(self.evolution.holds(need, self.iterations.backedges));
        }
        let start = count.line.start;
        let mut span = Span { low: start, high: start };
        for (id, step) in count.steps {
            span = self.swept(span, id, step)?;
        }
        let travel = self.travel(count.line.step, self.iterations.backedges);
        let most = self.sum(span, travel).high;
        self.require_small(start);
        // A negative count is that of a loop which its guard keeps from running.
        let zero = self.number(0);
        Some(self.exprs().smax(most, zero))
    }

    /// The least and the greatest of `0..=count` steps. Requires that they are small.
    pub(super) fn travel(&mut self, step: Expr, count: Expr) -> Span {
        let zero = self.number(0);
        if step == zero {
            return Span { low: zero, high: zero };
        }
        let pace = self.magnitude(step);
        let most_count = self.exprs().unsigned_range(count).1.max(1);
        let most_pace = match self.constant(step) {
            Some(step) => step.unsigned_abs(),
            None => (self.small() / most_count).max(self.small().isqrt()),
        };
        for (value, limit) in [(pace, most_pace), (count, self.small() / most_pace)] {
            let limit = self.number(limit as i128);
            self.require(IntPredicate::Ule, value, limit);
        }
        let exprs = self.exprs();
        let fall = exprs.smin(step, zero);
        let rise = exprs.smax(step, zero);
        Span { low: exprs.mul(fall, count), high: exprs.mul(rise, count) }
    }

    /// A bound under which a term for each level of each access adds up without overflow.
    fn small(&self) -> u128 {
        1 << (self.bits - 6)
    }

    pub(super) fn require_small(&mut self, e: Expr) {
        let magnitude = self.magnitude(e);
        let limit = self.number(self.small() as i128);
        self.require(IntPredicate::Ule, magnitude, limit);
    }

    pub(super) fn require_apart(&mut self, a: Span, b: Span) {
        for (first, second) in [(a, b), (b, a)] {
            let length = self.exprs().sub(first.high, first.low);
            let distance = self.exprs().sub(second.low, first.low);
            self.require(IntPredicate::Ule, length, distance);
        }
    }

    pub(super) fn require(&mut self, predicate: IntPredicate, a: Expr, b: Expr) {
        let holds = self.exprs().icmp(predicate, a, b);
        self.conditions.push(holds);
    }

    pub(super) fn all_conditions(&mut self) -> Expr {
        let exprs = &mut self.evolution.exprs;
        let always = exprs.number(1, 1);
        self.conditions.drain(..).sorted().dedup().fold(always, |all, holds| exprs.and(all, holds))
    }

    fn sum(&mut self, a: Span, b: Span) -> Span {
        Span { low: self.exprs().add(a.low, b.low), high: self.exprs().add(a.high, b.high) }
    }

    /// The remainder of a division by a positive number, with the sign of `e`.
    pub(super) fn remainder(&mut self, e: Expr, divisor: Expr) -> Expr {
        let magnitude = self.magnitude(e);
        let zero = self.number(0);
        let exprs = self.exprs();
        let quotient = exprs.udiv(magnitude, divisor);
        let whole = exprs.mul(quotient, divisor);
        let rest = exprs.sub(magnitude, whole);
        let negated = exprs.scale(rest, -1);
        let is_negative = exprs.icmp(IntPredicate::Slt, e, zero);
        exprs.select(is_negative, negated, rest)
    }

    pub(super) fn magnitude(&mut self, e: Expr) -> Expr {
        let negated = self.exprs().scale(e, -1);
        self.exprs().smax(e, negated)
    }

    pub(super) fn constant(&self, e: Expr) -> Option<i128> {
        self.evolution.exprs.as_int(e).map(|int| int.signed())
    }

    pub(super) fn number(&mut self, value: i128) -> Expr {
        self.evolution.exprs.number(self.bits, value)
    }

    pub(super) fn exprs(&mut self) -> &mut Exprs {
        &mut self.evolution.exprs
    }
}
