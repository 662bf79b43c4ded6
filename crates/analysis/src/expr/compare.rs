//! Comparisons, and the operations that fold through them: minimum, maximum, logic and selection.

use lanefold_ir::{BinaryOp, IntPredicate, Intrinsic, Op};

use super::{Expr, Exprs, Kind, mask};

/// `low < high` or `low <= high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Ordering {
    low: Expr,
    high: Expr,
    signed: bool,
    strict: bool,
}

impl Ordering {
    fn new(predicate: IntPredicate, a: Expr, b: Expr) -> Option<Ordering> {
        use IntPredicate::*;
        let (low, high) = match predicate {
            Ult | Ule | Slt | Sle => (a, b),
            Ugt | Uge | Sgt | Sge => (b, a),
            _ => return None,
        };
        let strict = matches!(predicate, Ult | Slt | Ugt | Sgt);
        Some(Ordering { low, high, signed: predicate.is_signed(), strict })
    }
}

impl Exprs {
    /// The `i1` result of comparing `a` with `b`.
    pub fn icmp(&mut self, predicate: IntPredicate, a: Expr, b: Expr) -> Expr {
        if self.proves(predicate, a, b) {
            self.number(1, 1)
        } else if self.proves(predicate.inverse(), a, b) {
            self.number(1, 0)
        } else if self.as_int(a).is_some() {
            self.apply(Op::ICmp(predicate.swapped()), 1, &[b, a])
        } else {
            self.apply(Op::ICmp(predicate), 1, &[a, b])
        }
    }

    /// The unsigned minimum.
    pub fn umin(&mut self, a: Expr, b: Expr) -> Expr {
        self.extreme(Intrinsic::UMin, IntPredicate::Ule, a, b)
    }

    /// The unsigned maximum.
    pub fn umax(&mut self, a: Expr, b: Expr) -> Expr {
        self.extreme(Intrinsic::UMax, IntPredicate::Uge, a, b)
    }

    /// The signed minimum.
    pub fn smin(&mut self, a: Expr, b: Expr) -> Expr {
        self.extreme(Intrinsic::SMin, IntPredicate::Sle, a, b)
    }

    /// The signed maximum.
    pub fn smax(&mut self, a: Expr, b: Expr) -> Expr {
        self.extreme(Intrinsic::SMax, IntPredicate::Sge, a, b)
    }

    /// Bitwise `a & b`.
    pub fn and(&mut self, a: Expr, b: Expr) -> Expr {
        let (a, b) = self.commute(a, b);
        let bits = self.bits(a);
        match (self.as_int(a), self.as_int(b).map(|int| int.unsigned())) {
            (Some(a), Some(b)) => self.number(bits, (a.unsigned() & b) as i128),
            (_, Some(low)) if low & low.wrapping_add(1) == 0 && self.unsigned_range(a).1 <= low => a,
            (_, Some(low)) if low & low.wrapping_add(1) == 0 && self.factor_out(a, low + 1).is_some() => {
                self.number(bits, 0)
            }
            _ if a == b => a,
            _ => self.apply(Op::Binary(BinaryOp::And), bits, &[a, b]),
        }
    }

    /// Bitwise `a | b`.
    pub fn or(&mut self, a: Expr, b: Expr) -> Expr {
        let (a, b) = self.commute(a, b);
        match (self.as_int(a), self.as_int(b)) {
            (Some(a), Some(b)) => self.number(a.bits(), a.signed() | b.signed()),
            _ if a == b || self.is_zero(b) => a,
            _ => self.apply(Op::Binary(BinaryOp::Or), self.bits(a), &[a, b]),
        }
    }

    /// `a` with every bit flipped.
    pub fn not(&mut self, a: Expr) -> Expr {
        if let Kind::Op(Op::ICmp(predicate), operands) = self.data[a].kind.clone() {
            return self.icmp(predicate.inverse(), operands[0], operands[1]);
        }
        let negated = self.scale(a, -1);
        self.offset(negated, -1)
    }

    /// `a` if the `i1` `condition` holds, and `b` if not.
    pub fn select(&mut self, condition: Expr, a: Expr, b: Expr) -> Expr {
        match self.as_int(condition) {
            Some(known) if known.is_zero() => b,
            None if a != b => self.apply(Op::Select, self.bits(a), &[condition, a, b]),
            _ => a,
        }
    }

    /// An `i1` that is true if two ranges of addresses share no byte. Each is its lowest address and its length, which is
    /// positive and less than half of the address space.
    pub fn are_disjoint(&mut self, [a, a_length]: [Expr; 2], [b, b_length]: [Expr; 2]) -> Expr {
        let ahead = self.sub(b, a);
        let behind = self.sub(a, b);
        // Loop bounds often put one range just past the other, as `j > i` does for `a[j]` and `a[i]`.
        let near = 0..1 << (self.bits(a) / 2);
        for (distance, length) in [(ahead, a_length), (behind, b_length)] {
            let gap = self.sub(distance, length);
            if self.as_int(gap).is_some_and(|gap| near.contains(&gap.signed())) {
                return self.number(1, 1);
            }
        }
        let is_ahead = self.icmp(IntPredicate::Uge, ahead, a_length);
        let is_behind = self.icmp(IntPredicate::Uge, behind, b_length);
        self.and(is_ahead, is_behind)
    }

    /// Records that a comparison holds whenever the loop is entered.
    pub(crate) fn assume(&mut self, predicate: IntPredicate, a: Expr, b: Expr) {
        self.restrict(a, self.range(b).related(predicate));
        self.restrict(b, self.range(a).related(predicate.swapped()));
        // Against a constant, a range mostly says it all.
        if self.as_int(b).is_some() && self.range(a).is_within(self.range(b).related(predicate)) {
            return;
        }
        let zero = self.number(self.bits(a), 0);
        let forward = self.sub(a, b);
        let backward = self.sub(b, a);
        let ordering = Ordering::new(predicate, a, b);
        if predicate == IntPredicate::Ne || ordering.is_some_and(|ordering| ordering.strict) {
            let nonzero = self.range(zero).related(IntPredicate::Ne);
            self.restrict(forward, nonzero);
            self.restrict(backward, nonzero);
        }
        let Some(ordering) = ordering else { return };
        let loose = Ordering { strict: false, ..ordering };
        self.orderings.extend([ordering, loose]);
        if ordering.strict {
            let low = self.offset(ordering.low, 1);
            let high = self.offset(ordering.high, -1);
            self.orderings.extend([Ordering { low, ..loose }, Ordering { high, ..loose }]);
        }
    }

    /// Whether a comparison is known to hold.
    pub(crate) fn proves(&mut self, predicate: IntPredicate, a: Expr, b: Expr) -> bool {
        let Some(ordering @ Ordering { low, high, signed, strict }) = Ordering::new(predicate, a, b) else {
            let difference = self.sub(a, b);
            return if predicate == IntPredicate::Eq {
                self.is_zero(difference)
            } else {
                !self.range(difference).contains(0)
            };
        };
        let below = self.range(low).ranks(signed).1;
        let above = self.range(high).ranks(signed).0;
        if below < above || below == above && !strict || self.orderings.contains(&ordering) {
            return true;
        }
        // One is the other plus a gap too small to wrap.
        let gap = self.sub(high, low);
        let (least, greatest) = self.unsigned_range(gap);
        least >= u128::from(strict) && (greatest <= mask(self.bits(a)) - below || greatest <= above)
    }

    fn extreme(&mut self, intrinsic: Intrinsic, wins: IntPredicate, a: Expr, b: Expr) -> Expr {
        let (a, b) = self.commute(a, b);
        if self.proves(wins, a, b) {
            a
        } else if self.proves(wins, b, a) {
            b
        } else {
            self.apply(Op::Intrinsic(intrinsic), self.bits(a), &[a, b])
        }
    }

    /// The canonical order of two operands, with a constant last.
    fn commute(&self, a: Expr, b: Expr) -> (Expr, Expr) {
        let key = |e| (self.as_int(e).is_some(), e);
        if key(a) <= key(b) { (a, b) } else { (b, a) }
    }
}
