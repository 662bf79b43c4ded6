//! The iteration at which a comparison of an induction with an invariant changes.

use lanefold_analysis::{Evolution, Expr, Exprs};
use lanefold_ir::{BinaryOp, Inst, Int, IntPredicate, Intrinsic, Op, Value};

use super::EDGE;

/// No loop runs this long, and adding one to it does not wrap.
const NEVER: i128 = 1 << 62;
/// An induction with a longer step, or with fewer bits than these, may well wrap again and again.
const MAX_STEP: u128 = 1024;
const LEAST_BITS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Before,
    After,
}

/// A comparison, put as one of `start + k * step` with `limit`, where the first rises and both are unsigned.
pub(super) struct Turn {
    predicate: IntPredicate,
    start: Expr,
    step: i128,
    limit: Expr,
    /// `limit - start`, in the terms of the source.
    distance: Expr,
    /// The limit in those terms.
    plain_limit: Expr,
    /// The iterations before `start`, in which the induction has yet to wrap.
    lead: i128,
    /// What the induction stays below, after the turn.
    ceiling: Expr,
    /// Whether an unsigned comparison may be LLVM's test of a range, whose induction wraps where that begins.
    pub(super) may_start_below_zero: bool,
}

impl Turn {
    /// The turn of a comparison, or of the one under which an operation gives its first operand or the plain
    /// difference. Also gives the position of the operand that moves.
    pub(super) fn of(
        evolution: &mut Evolution<'_>,
        op: &Op,
        operands: [Value; 2],
        choices: &[(Inst, Value)],
    ) -> Option<(Turn, usize)> {
        use IntPredicate::*;
        let [a, b] = operands.map(|operand| {
            let line = if choices.is_empty() {
                evolution.affine(operand)
            } else {
                evolution.affine_with(operand, choices)
            };
            let line = line.filter(|line| line.base.is_none() && line.needs.is_empty())?;
            Some((line.start, evolution.exprs.as_int(line.step)?.signed()))
        });
        let exprs = &mut evolution.exprs;
        let (moving, (start, step), mut limit) = match (a?, b?) {
            ((_, 0), (_, 0)) => return None,
            (line, (limit, 0)) => (0, line, limit),
            ((limit, 0), line) => (1, line, limit),
            _ => return None,
        };
        let bits = exprs.bits(start);
        if !(LEAST_BITS..=64).contains(&bits) || step.unsigned_abs() > MAX_STEP {
            return None;
        }
        let mut predicate = match *op {
            Op::ICmp(predicate) => predicate,
            // Where the two are equal, either will do, and the one that moves is wanted.
            Op::Intrinsic(Intrinsic::SMin) => [Sle, Slt][moving],
            Op::Intrinsic(Intrinsic::SMax) => [Sge, Sgt][moving],
            Op::Intrinsic(Intrinsic::UMin) => [Ule, Ult][moving],
            Op::Intrinsic(Intrinsic::UMax) => [Uge, Ugt][moving],
            Op::Intrinsic(Intrinsic::USubSat) => Uge,
            Op::Binary(BinaryOp::URem | BinaryOp::SRem) if moving == 0 && step == 1 => Ult,
            _ => return None,
        };
        let plain_limit = limit;
        let is_rising = step > 0;
        let is_natural = exprs.as_int(start).is_some() || exprs.signed_range(start).0 >= 0;
        let may_start_below_zero = is_rising && !predicate.is_signed() && !is_natural;
        let ahead = exprs.sub(limit, start);
        let distance = exprs.scale(ahead, step.signum());
        if *op == Op::Binary(BinaryOp::SRem) {
            let zero = exprs.int(Int::new(bits, 0));
            limit = exprs.smax(limit, zero);
        }
        if (moving == 1) != (step < 0) {
            predicate = predicate.swapped();
        }
        // Adding the sign bit turns the signed order into the unsigned one, and the complement reverses it.
        let bias = if predicate.is_signed() { Int::signed_min(bits).signed() } else { 0 };
        let [start, limit] = [start, limit].map(|e| {
            let oriented = exprs.scale(e, step.signum());
            exprs.offset(oriented, bias - i128::from(!is_rising))
        });
        let step = step.abs();
        let short_of_zero = exprs.as_int(start).map_or(0, |start| -start.signed());
        let lead =
            if (1..=EDGE * step).contains(&short_of_zero) { (short_of_zero + step - 1) / step } else { 0 };
        let start = exprs.offset(start, lead * step);
        let [start, limit] = [start, limit].map(|e| exprs.freeze(e));

        let is_signed_remainder = *op == Op::Binary(BinaryOp::SRem);
        let mut ceiling =
            exprs.int(if is_signed_remainder { Int::signed_max(bits) } else { Int::new(bits, -1) });
        if let Op::Binary(_) = op {
            // A remainder is a difference up to twice its divisor.
            let room = exprs.sub(ceiling, limit);
            let more = exprs.umin(limit, room);
            ceiling = exprs.add(limit, more);
        }
        let turn = Turn {
            predicate,
            start,
            step,
            limit,
            distance,
            plain_limit,
            lead,
            ceiling,
            may_start_below_zero,
        };
        Some((turn, moving))
    }

    /// Whether a loop of `count` backedges runs about as often as the limit says.
    pub(super) fn wraps_once(&self, exprs: &mut Exprs, count: Expr) -> bool {
        let count = exprs.resize(count, exprs.bits(self.plain_limit));
        let excess = exprs.sub(count, self.plain_limit);
        exprs.as_int(excess).is_some_and(|excess| excess.signed() <= 0)
    }

    /// Whether another changes at the same time.
    pub(super) fn is_with(&self, other: &Turn) -> bool {
        let key =
            |turn: &Turn| (turn.start, turn.step, turn.limit, turn.at_limit() == turn.truth_on(Side::Before));
        key(self) == key(other)
    }

    /// What the comparison gives on one side.
    pub(super) fn truth_on(&self, side: Side) -> bool {
        use IntPredicate::*;
        match self.predicate {
            Eq => false,
            Ne => true,
            Ult | Ule | Slt | Sle => side == Side::Before,
            _ => side == Side::After,
        }
    }

    /// What the comparison gives where the two are equal.
    fn at_limit(&self) -> bool {
        use IntPredicate::*;
        matches!(self.predicate, Eq | Ule | Sle | Uge | Sge)
    }

    /// The side on which the comparison gives `truth`. If both do, it is the longer.
    pub(super) fn side_where(&self, truth: bool, exprs: &Exprs) -> Side {
        let is_after = self.truth_on(Side::Before) != truth
            || self.truth_on(Side::After) == truth && self.is_early(exprs);
        if is_after { Side::After } else { Side::Before }
    }

    fn is_early(&self, exprs: &Exprs) -> bool {
        exprs.as_int(self.distance).is_some_and(|distance| distance.signed() <= EDGE * self.step)
    }

    /// What the comparison gives in all but an edge, if it changes near an end of `count` backedges.
    pub(super) fn usual_truth(&self, exprs: &mut Exprs, count: Expr) -> Option<bool> {
        if self.is_early(exprs) {
            return Some(self.truth_on(Side::After));
        }
        let count = exprs.resize(count, exprs.bits(self.distance));
        let travel = exprs.scale(count, self.step);
        let left = exprs.sub(travel, self.distance);
        (exprs.as_int(left)?.signed() <= EDGE * self.step).then(|| self.truth_on(Side::Before))
    }

    /// Whether the comparison gives the same on both sides, and differs in one iteration at most.
    pub(super) fn is_momentary(&self) -> bool {
        self.truth_on(Side::Before) == self.truth_on(Side::After)
    }

    /// The `i64` numbers of the first iteration that is surely on a side, and of the one after the last.
    pub(super) fn bounds(&self, exprs: &mut Exprs, side: Side) -> [Expr; 2] {
        let is_limit_before = (self.at_limit() == self.truth_on(side)) == (side == Side::Before);
        let lead = exprs.int(Int::new(64, self.lead));
        let turn = self.iterations_up_to(exprs, self.limit, is_limit_before);
        let bounds = match side {
            Side::Before => [exprs.int(Int::new(64, 0)), turn],
            Side::After => [turn, self.iterations_up_to(exprs, self.ceiling, false)],
        };
        bounds.map(|bound| exprs.add(bound, lead))
    }

    /// The iterations for which the induction stays below `limit`, or at most at it.
    fn iterations_up_to(&self, exprs: &mut Exprs, limit: Expr, is_inclusive: bool) -> Expr {
        let predicate = if is_inclusive { IntPredicate::Ule } else { IntPredicate::Ult };
        let any = exprs.icmp(predicate, self.start, limit);
        let room = exprs.sub(limit, self.start);
        let room = exprs.offset(room, i128::from(is_inclusive) - 1);
        let room = exprs.zext(room, 64);
        let [zero, step, never] = [0, self.step, NEVER].map(|number| exprs.int(Int::new(64, number)));
        let steps = exprs.udiv(room, step);
        let steps = exprs.umin(steps, never);
        let iterations = exprs.offset(steps, 1);
        exprs.select(any, iterations, zero)
    }
}
