//! Extensions and divisions, which keep a value affine only while it does not wrap.
//!
//! Flags or the loop's trip count often prove that. What they do not prove becomes a [`NoWrap`] assumption.

use lanefold_ir::{Int, IntPredicate};

use super::line::{Form, WIDE};
use super::{Affine, Evolution};
use crate::Expr;
use crate::expr::extremes;

/// The assumption that a sequence never passes either end of the signed or of the unsigned numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NoWrap {
    start: Expr,
    /// Signed in either case.
    step: Expr,
    signed: bool,
}

impl Evolution<'_> {
    /// An `i1` that is true if the assumption holds in iterations `0..=backedges`, which may have any width.
    pub fn holds(&mut self, NoWrap { start, step, signed }: NoWrap, backedges: Expr) -> Expr {
        let exprs = &mut self.exprs;
        let bits = exprs.bits(start);
        let (least, greatest) = extremes(bits, signed);
        let least = exprs.int(least);
        let greatest = exprs.int(greatest);
        let zero = exprs.number(bits, 0);
        let falls = exprs.icmp(IntPredicate::Slt, step, zero);
        let below = exprs.sub(start, least);
        let above = exprs.sub(greatest, start);
        let negated = exprs.sub(zero, step);
        let room = exprs.select(falls, below, above);
        let pace = exprs.select(falls, negated, step);
        // Dividing the room cannot overflow, as multiplying the step could.
        let steps = exprs.udiv(room, pace);
        let width = bits.max(exprs.bits(backedges));
        let backedges = exprs.zext(backedges, width);
        let steps = exprs.zext(steps, width);
        let fits = exprs.icmp(IntPredicate::Ule, backedges, steps);
        let stands = exprs.icmp(IntPredicate::Eq, step, zero);
        exprs.or(fits, stands)
    }

    /// The same formula, resting on not wrapping unless that is proved. `None` if it is known to wrap.
    fn unwrapped(&mut self, line: &Affine, signed: bool) -> Option<Affine> {
        let assumption = NoWrap { start: line.start, step: line.step, signed };
        let mut may_hold = self.bounds.is_empty();
        if self.exprs.is_zero(line.step) {
            return Some(line.clone());
        }
        for at in 0..self.bounds.len() {
            let holds = self.holds(assumption, self.bounds[at]);
            match self.exprs.as_int(holds) {
                Some(known) if !known.is_zero() => return Some(line.clone()),
                known => may_hold |= known.is_none(),
            }
        }
        may_hold.then(|| line.clone().needing(&[assumption]))
    }

    /// The extension or truncation of a formula, without the help of flags.
    pub(crate) fn cast_line(&mut self, line: &Affine, bits: u32, signed: bool) -> Option<Affine> {
        if bits <= self.exprs.bits(line.start) {
            return Some(self.truncated(line, bits));
        }
        let line = self.unwrapped(line, signed)?;
        Some(Affine {
            start: self.exprs.cast(line.start, bits, signed),
            step: self.exprs.sext(line.step, bits),
            ..line
        })
    }

    /// The extension or truncation of a value that rests on the fewest assumptions. Each of `views` says
    /// whether to extend as signed, and all must be right. Flags win a tie, and then the first view.
    pub(super) fn cast(&mut self, form: &Form, bits: u32, views: &[bool]) -> Option<Affine> {
        let is_tracked = (self.exprs.bits(form.wrapping.start) + 1..=WIDE).contains(&bits);
        let from_flags = views.iter().filter_map(|&signed| form.extended[usize::from(signed)].as_ref());
        let fewer = |a: Affine, b: Affine| if b.needs.len() < a.needs.len() { b } else { a };
        let best = from_flags.filter(|_| is_tracked).map(|line| self.truncated(line, bits)).reduce(fewer);
        if best.as_ref().is_some_and(|line| line.needs.is_empty()) {
            return best;
        }
        let unaided = views.iter().filter_map(|&signed| self.cast_line(&form.wrapping, bits, signed));
        best.into_iter().chain(unaided).reduce(fewer)
    }

    /// The extension of the low `low_bits` bits of a value back to its own width.
    pub(super) fn extend_in_place(&mut self, line: &Affine, low_bits: u32, signed: bool) -> Option<Affine> {
        /// A smaller ring is there to wrap, so assuming that it does not would only waste a check.
        const LEAST_ASSUMED_BITS: u32 = 8;
        let low = self.truncated(line, low_bits);
        let extended = self.cast_line(&low, self.exprs.bits(line.start), signed)?;
        (low_bits >= LEAST_ASSUMED_BITS || extended.needs == line.needs).then_some(extended)
    }

    /// The quotient, rounded down, by a constant that divides the step. If `signed`, it is a power of two.
    pub(super) fn quotient(&mut self, line: &Affine, divisor: Int, signed: bool) -> Option<Affine> {
        let bits = divisor.bits();
        let factor = divisor.unsigned();
        let step = self.exprs.factor_out(line.step, factor)?;
        let low_bits = bits - factor.ilog2().min(bits - 1);
        if factor.is_power_of_two()
            && matches!(low_bits, 8 | 16 | 32)
            && let Some(start) = self.exprs.factor_out(line.start, factor)
        {
            // A shift left and back again.
            return self.extend_in_place(&Affine { start, step, ..line.clone() }, low_bits, signed);
        }
        self.exprs.as_int(line.step)?;
        // Moving the least number to zero makes a signed division unsigned.
        let bias = extremes(bits, signed).0.unsigned();
        let biased = self.exprs.offset(line.start, bias as i128);
        let divisor = self.exprs.int(divisor);
        let start = self.exprs.udiv(biased, divisor);
        let start = self.exprs.offset(start, ((bias / factor) as i128).wrapping_neg());
        Some(Affine { start, step, ..self.unwrapped(line, signed)? })
    }
}
