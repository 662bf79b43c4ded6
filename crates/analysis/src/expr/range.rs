//! Intervals on the circle of the integers of one width. Every operation gives a superset of the true result.

use lanefold_ir::{Int, IntPredicate};

/// `first`, and the `span` numbers after it, wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// As for `Int`, the padding that `u128` asks for would only make expressions larger.
#[repr(Rust, packed(8))]
pub(crate) struct Range {
    first: Int,
    span: u128,
}

/// The greatest unsigned number of a width.
pub(crate) fn mask(bits: u32) -> u128 {
    Int::new(bits, -1).unsigned()
}

/// The least and the greatest number of a width in the signed or the unsigned order.
pub(crate) fn extremes(bits: u32, signed: bool) -> (Int, Int) {
    if signed {
        (Int::signed_min(bits), Int::signed_max(bits))
    } else {
        (Int::new(bits, 0), Int::new(bits, -1))
    }
}

/// How far `to` lies after `from`.
fn distance(from: Int, to: Int) -> u128 {
    to.unsigned().wrapping_sub(from.unsigned()) & mask(from.bits())
}

fn advance(from: Int, by: u128) -> Int {
    Int::new(from.bits(), from.unsigned().wrapping_add(by) as i128)
}

impl Range {
    fn new(first: Int, span: Option<u128>) -> Range {
        match span {
            Some(span) if span < mask(first.bits()) => Range { first, span },
            _ => Range::full(first.bits()),
        }
    }

    pub(crate) fn full(bits: u32) -> Range {
        Range { first: Int::new(bits, 0), span: mask(bits) }
    }

    pub(crate) fn single(value: Int) -> Range {
        Range { first: value, span: 0 }
    }

    /// From `first` up to and including `last`.
    pub(crate) fn between(first: Int, last: Int) -> Range {
        Range::new(first, Some(distance(first, last)))
    }

    /// From `first` up to but not including `end`, as LLVM writes ranges.
    pub(crate) fn until(first: Int, end: Int) -> Range {
        Range::between(first, advance(end, u128::MAX))
    }

    pub(crate) fn of_unsigned(bits: u32, low: u128, high: u128) -> Range {
        Range::between(Int::new(bits, low as i128), Int::new(bits, high as i128))
    }

    /// The numbers that stand in the relation `predicate` to some number of `self`.
    pub(crate) fn related(self, predicate: IntPredicate) -> Range {
        use IntPredicate::*;
        let (least, greatest) = extremes(self.bits(), predicate.is_signed());
        let (low, high) = self.bounds(predicate.is_signed());
        match predicate {
            Eq => self,
            Ne if self.span == 0 => Range::until(advance(low, 1), low),
            Ult | Slt => Range::until(least, high),
            Ule | Sle => Range::between(least, high),
            Ugt | Sgt => Range::between(advance(low, 1), greatest),
            Uge | Sge => Range::between(low, greatest),
            _ => Range::full(self.bits()),
        }
    }

    fn bits(self) -> u32 {
        self.first.bits()
    }

    pub(crate) fn as_single(self) -> Option<Int> {
        (self.span == 0).then_some(self.first)
    }

    pub(crate) fn contains(self, value: i128) -> bool {
        distance(self.first, Int::new(self.bits(), value)) <= self.span
    }

    pub(crate) fn is_within(self, other: Range) -> bool {
        distance(other.first, self.first).checked_add(self.span).is_some_and(|reach| reach <= other.span)
    }

    /// The least and the greatest member in the signed or the unsigned order.
    pub(crate) fn bounds(self, signed: bool) -> (Int, Int) {
        let (least, greatest) = extremes(self.bits(), signed);
        let wraps = distance(self.first, greatest) < self.span;
        if wraps { (least, greatest) } else { (self.first, advance(self.first, self.span)) }
    }

    /// The positions of the least and the greatest member in an order, counting from its least number.
    pub(crate) fn ranks(self, signed: bool) -> (u128, u128) {
        let (least, _) = extremes(self.bits(), signed);
        let (low, high) = self.bounds(signed);
        (distance(least, low), distance(least, high))
    }

    pub(crate) fn plus(self, other: Range) -> Range {
        Range::new(advance(self.first, other.first.unsigned()), self.span.checked_add(other.span))
    }

    pub(crate) fn scaled(self, factor: Int) -> Range {
        let end = if factor.signed() < 0 { advance(self.first, self.span) } else { self.first };
        let first = Int::new(self.bits(), end.signed().wrapping_mul(factor.signed()));
        Range::new(first, self.span.checked_mul(factor.signed().unsigned_abs()))
    }

    pub(crate) fn times(self, other: Range) -> Range {
        let (a_low, a_high) = self.ranks(false);
        let (b_low, b_high) = other.ranks(false);
        match a_high.checked_mul(b_high).filter(|&high| high <= mask(self.bits())) {
            Some(high) => Range::of_unsigned(self.bits(), a_low * b_low, high),
            None => Range::full(self.bits()),
        }
    }

    pub(crate) fn extended(self, bits: u32, signed: bool) -> Range {
        let widen = |int: Int| Int::new(bits, if signed { int.signed() } else { int.unsigned() as i128 });
        let (low, high) = self.bounds(signed);
        Range::between(widen(low), widen(high))
    }

    pub(crate) fn truncated(self, bits: u32) -> Range {
        Range::new(Int::new(bits, self.first.signed()), Some(self.span))
    }

    /// The numbers in either range.
    pub(crate) fn union(self, other: Range) -> Range {
        let from = |a: Range, b: Range| {
            Range::new(a.first, distance(a.first, b.first).checked_add(b.span).map(|span| span.max(a.span)))
        };
        from(self, other).smaller(from(other, self))
    }

    /// The numbers in both ranges. If there are none, the code is dead and any answer will do.
    pub(crate) fn intersection(self, other: Range) -> Range {
        // The part of `a` from the start of `b`, if that lies in `a`.
        let from_start = |a: Range, b: Range| {
            let rest = a.span.checked_sub(distance(a.first, b.first))?;
            Some(Range { first: b.first, span: rest.min(b.span) })
        };
        match (from_start(self, other), from_start(other, self)) {
            (Some(one), None) | (None, Some(one)) => one,
            _ => self.smaller(other),
        }
    }

    fn smaller(self, other: Range) -> Range {
        if other.span < self.span { other } else { self }
    }
}
